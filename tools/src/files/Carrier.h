//===- Carrier.h - The ELF object around a container ----------------------===//
//
// A carrier has no code. It has the container, the first variant's global
// symbols in empty sections, for the sake of nm and ar, and one reference to a
// symbol that nothing defines, which stops any link but ours.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_FILES_CARRIER_H
#define MVX_TOOLS_FILES_CARRIER_H

#include "runtime/abi/manifest.h"
#include "runtime/container/Container.h"
#include "llvm/Support/Error.h"
#include <optional>

namespace mvx {

std::string makeRecord(const abi::Manifest &Manifest,
                       llvm::ArrayRef<std::string> Images);

/// An object that holds \p Images.
llvm::Expected<std::string> makeObject(const abi::Manifest &Manifest,
                                       llvm::ArrayRef<std::string> Images);

/// An object that, linked into a shared library, makes it hold \p Images.
std::string makeLibraryCarrier(const abi::Manifest &Manifest,
                               llvm::ArrayRef<std::string> Images);

/// If a plain `ld -r` merged foreign code into \p Object, an object that has
/// that code and nothing of the carriers.
std::optional<std::string> extractForeignCode(llvm::StringRef Object);

/// Fails if a tool such as objcopy renamed or hid symbols of the carrier
/// \p Object, a change that cannot have reached the variants in \p Records.
llvm::Error checkSymbolsUnchanged(llvm::StringRef Object,
                                  llvm::ArrayRef<container::Record> Records);

} // namespace mvx

#endif // MVX_TOOLS_FILES_CARRIER_H
