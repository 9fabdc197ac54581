//===- Ledgers.cpp - What built variants say about their checks -----------===//

#include "tools/src/files/Ledgers.h"

#include "runtime/container/ElfFile.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using mvx::checks::Ledger;

namespace mvx {

Expected<Ledger> readLedger(StringRef Image) {
  if (identify_magic(Image) == file_magic::bitcode) {
    LLVMContext Context;
    auto M = getLazyBitcodeModule({Image, "variant"}, Context,
                                  /*ShouldLazyLoadMetadata=*/true);
    if (!M)
      return M.takeError();
    return Ledger::parseAssembly((*M)->getModuleInlineAsm());
  }
  auto Elf = container::ElfFile::parse(Image);
  if (!Elf)
    return createStringError(Elf.message());
  const auto *Section = Elf->findSection(checks::LedgerSection);
  return Ledger::parse(Section ? Section->Bytes : "");
}

Error auditVariants(const abi::Manifest &Build, ArrayRef<std::string> Images) {
  for (const std::string &Sanitizer : Build.Distribute) {
    std::vector<Ledger> Ledgers;
    for (auto [Variant, Image] : zip(Build.Variants, Images))
      if (Variant.Sanitizer == Sanitizer)
        if (Error E = readLedger(Image).moveInto(Ledgers.emplace_back()))
          return E;
    if (Error E = checks::auditLedgers(Ledgers))
      return E;
  }
  return Error::success();
}

} // namespace mvx
