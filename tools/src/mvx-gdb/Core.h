//===- Core.h - What a core file says of its process ------------*- C++ -*-===//

#ifndef MVX_TOOLS_MVX_GDB_CORE_H
#define MVX_TOOLS_MVX_GDB_CORE_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"
#include <map>

namespace mvx::gdb {

class Core {
public:
  struct Mapping {
    uint64_t Start, End, Offset;
    llvm::StringRef Path;
  };

  /// A core that a limit has cut short is accepted, as gdb accepts it.
  static llvm::Expected<Core> open(llvm::StringRef Path);

  /// Fewer than \p Size bytes if the core does not hold them all.
  llvm::StringRef read(uint64_t Address, uint64_t Size) const;

  /// The variant that left it. A follower's command line names that.
  unsigned Variant = 0;
  /// The executable's entry point, or 0.
  uint64_t Entry = 0;
  /// Those of files.
  std::vector<Mapping> Mappings;

private:
  template <typename ELFT> llvm::Error parse();
  void takeNote(uint32_t Type, llvm::StringRef Bytes, uint8_t WordSize);

  std::unique_ptr<llvm::MemoryBuffer> Buffer;
  /// By address.
  std::map<uint64_t, llvm::StringRef> Memory;
};

} // namespace mvx::gdb

#endif // MVX_TOOLS_MVX_GDB_CORE_H
