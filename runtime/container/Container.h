//===- Container.h - Reads and writes files with variants inside *- C++ -*-===//
//
// runtime/abi/container.h defines the format. Nothing here opens a file. An
// image is valid while both its Record and the bytes that were read are.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CONTAINER_CONTAINER_H
#define MVX_CONTAINER_CONTAINER_H

#include "runtime/abi/container.h"
#include "runtime/abi/manifest.h"
#include "runtime/container/Result.h"

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace mvx::container {

struct Record {
  abi::Manifest Manifest;
  /// One whole file for each of Manifest.Variants.
  std::vector<std::string_view> Images;
  /// Owns the images whose run path an installer changed (see RunPath.h).
  std::vector<std::shared_ptr<const std::string>> EditedImages = {};
  /// Of a record that was read: the images as stored, and their checksums.
  std::vector<std::pair<std::string_view, uint32_t>> Stored = {};

  std::optional<Failure> verifyImage(unsigned Variant) const;
};

/// Which checksums a reader verifies. Those of the images take the most time,
/// so a caller can leave them to verifyImage().
enum class Verify { All, AllButImages };

/// The records in a whole file. A file that is not ELF, or is sound ELF without
/// a container, has none. A program or library has one, and an object has one
/// for each object that `ld -r` merged into it.
Result<std::vector<Record>> readContainer(std::string_view File,
                                          Verify Which = Verify::All);

/// The records in the contents of a container section.
Result<std::vector<Record>> readRecords(std::string_view Section,
                                        Verify Which = Verify::All);

std::string writeRecord(const Record &Contents);

} // namespace mvx::container

#endif // MVX_CONTAINER_CONTAINER_H
