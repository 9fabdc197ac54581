//===- Symbols.h - The global symbols of an object ------------------------===//

#ifndef MVX_TOOLS_FILES_SYMBOLS_H
#define MVX_TOOLS_FILES_SYMBOLS_H

#include "llvm/Support/Error.h"
#include <string>
#include <vector>

namespace mvx {

struct Symbol {
  enum Place { Undefined, Common, Text, ReadOnly, Data, Zeroed, PerThread };

  std::string Name;
  Place Where = Undefined;
  /// Whether another object may define it too.
  bool Weak = false;
  uint8_t Visibility = 0;
  uint64_t Size = 0;
  /// Known for an undefined symbol too, because `ld -r` compares it.
  bool IsPerThread = false;
};

/// \p Object is ELF or LLVM bitcode.
llvm::Expected<std::vector<Symbol>> readGlobalSymbols(llvm::StringRef Object);

/// Lets LLVM find the symbols in the file-level assembly of bitcode.
void prepareToReadBitcode();

} // namespace mvx

#endif // MVX_TOOLS_FILES_SYMBOLS_H
