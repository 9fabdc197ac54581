//===- Target.h - The variant that is to be debugged ------------*- C++ -*-===//

#ifndef MVX_TOOLS_MVX_GDB_TARGET_H
#define MVX_TOOLS_MVX_GDB_TARGET_H

#include "runtime/container/ElfFile.h"
#include "tools/src/files/InputFile.h"

namespace mvx::gdb {

class Target {
public:
  /// Like gdb, this tries \p Name as a file and then looks on PATH.
  static llvm::Expected<Target> open(llvm::StringRef Name, unsigned Index,
                                     std::vector<std::string> DebugRoots);

  /// The program's file, without links.
  const std::string &path() const { return File->Path; }
  llvm::StringRef fileBytes() const { return File->Members[0].Bytes; }
  unsigned index() const { return Index; }

  /// The variant's executable, with its debug information.
  const std::string &image() const { return *Image; }
  const container::ElfFile &elf() const { return Elf; }

  /// Likewise its share of a library. Empty for a file that is not a library
  /// with variants for this architecture.
  llvm::Expected<std::string> shareOf(llvm::StringRef Library) const;

private:
  Target() = default;
  std::string extractFrom(const InputFile &Whole) const;

  std::unique_ptr<InputFile> File;
  unsigned Index = 0;
  std::vector<std::string> DebugRoots;
  /// Elf refers to it, so it must not move.
  std::unique_ptr<std::string> Image;
  container::ElfFile Elf;
};

void warn(const llvm::Twine &Message);

} // namespace mvx::gdb

#endif // MVX_TOOLS_MVX_GDB_TARGET_H
