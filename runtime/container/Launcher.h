//===- Launcher.h - Makes a program out of the launcher ---------*- C++ -*-===//

#ifndef MVX_CONTAINER_LAUNCHER_H
#define MVX_CONTAINER_LAUNCHER_H

#include "runtime/container/Container.h"

namespace mvx::container {

/// A copy of Launcher that holds Contents. The launcher must be linked with the
/// CMake target mvx-container-slot. BuildId replaces the launcher's own.
Result<std::string> embedInLauncher(std::string_view Launcher,
                                    const Record &Contents,
                                    std::string_view BuildId = {});

} // namespace mvx::container

#endif // MVX_CONTAINER_LAUNCHER_H
