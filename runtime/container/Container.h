//===- Container.h - Reads and writes files with variants inside *- C++ -*-===//
//
// runtime/abi/container.h defines the format. Nothing here copies an image or
// opens a file: a Record refers to the bytes that it was read from.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CONTAINER_CONTAINER_H
#define MVX_CONTAINER_CONTAINER_H

#include "runtime/abi/container.h"
#include "runtime/abi/manifest.h"
#include "runtime/container/Result.h"

#include <string_view>
#include <vector>

namespace mvx::container {

struct Record {
  abi::Manifest Manifest;
  /// One whole file for each of Manifest.Variants.
  std::vector<std::string_view> Images;
};

/// The records in a whole file, with every checksum verified. A file that is
/// not ELF, or is sound ELF without a container, has none. A program or library
/// has one, and an object has one for each object that `ld -r` merged into it.
Result<std::vector<Record>> readContainer(std::string_view File);

/// The records in the contents of a container section.
Result<std::vector<Record>> readRecords(std::string_view Section);

std::string writeRecord(const Record &Contents);

/// A copy of Launcher whose container section holds Section. The launcher must
/// be linked with the CMake target mvx-container-slot.
Result<std::string> embedInLauncher(std::string_view Launcher,
                                    std::string_view Section);

} // namespace mvx::container

#endif // MVX_CONTAINER_CONTAINER_H
