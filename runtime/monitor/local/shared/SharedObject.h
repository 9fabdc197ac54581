//===- SharedObject.h - The monitor's own mapping of an object --*- C++ -*-===//
//
// Another process can truncate a file at any time, and a disk can fill up. So
// each access survives SIGBUS, and says whether it worked.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SHARED_SHAREDOBJECT_H
#define MVX_MONITOR_LOCAL_SHARED_SHAREDOBJECT_H

#include "runtime/monitor/os/OwnMapping.h"

#include <memory>
#include <span>
#include <vector>

namespace mvx::monitor {

/// A range of a file or of anonymous memory. Offsets are the object's own.
///
/// Only the program's processes can see anonymous memory, and they keep
/// addresses in it. So it has a layer for each variant, and a file only one.
struct SharedObject {
  uint64_t Begin = 0;
  std::vector<OwnMapping> Layers;
  bool IsWritable = false;

  uint64_t end() const { return Begin + Layers.front().size(); }
  bool contains(uint64_t Offset) const {
    return Begin <= Offset && Offset < end();
  }
  char *at(uint64_t Offset, unsigned Layer = 0) const {
    return Layers[Layer].at(Offset - Begin);
  }

  /// Reads whole words, from the lowest address up.
  bool read(unsigned Layer, uint64_t Offset, std::span<uint64_t> Words) const;

  enum Outcome { Done, Changed, Failed };
  /// Atomically gives the bits in Mask of a word those of New, unless one of
  /// the bits in Checked is not as in Old.
  Outcome replace(unsigned Layer, uint64_t Offset, uint64_t Mask, uint64_t New,
                  uint64_t Checked = 0, uint64_t Old = 0) const;

  /// The bits in Mask of the word at Offset, which the variants had seen as
  /// Old.
  struct Store {
    uint64_t Offset, Mask, Value, Old;
  };
  /// Makes them in their order. They lie in one page.
  bool write(unsigned Layer, std::span<const Store> Stores) const;

  /// Fails, and sets errno, if the file was not opened for writing.
  bool makeWritable();
  /// The same object from Offset on, which may reach further. Null on failure.
  std::shared_ptr<SharedObject> remap(uint64_t Offset, uint64_t Size) const;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SHARED_SHAREDOBJECT_H
