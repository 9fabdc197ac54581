//===- RunPath.h - Lets installers edit the variants' run path --*- C++ -*-===//
//
// `cmake --install` and `meson install` overwrite a file's DT_RUNPATH in place,
// and cannot see into the container. So the outer file shows the run path that
// its variants were linked with, and whatever it shows when it is read is what
// the variants get.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CONTAINER_RUNPATH_H
#define MVX_CONTAINER_RUNPATH_H

#include "runtime/container/Container.h"
#include "runtime/container/ElfFile.h"

namespace mvx::container {

/// DT_RUNPATH, or else DT_RPATH, or else nothing.
std::string_view runPathOf(const ElfFile &File);

/// Gives the images of Contents the run path that Outer shows.
std::optional<Failure> applyRunPath(const ElfFile &Outer, Record &Contents);

} // namespace mvx::container

#endif // MVX_CONTAINER_RUNPATH_H
