//===- Linkage.cpp - Keeps the union whole through the link ---------------===//

#include "llvm-passes/Checks/Linkage.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace mvx::checks {

void keepPureCalls(Module &M) {
  // LLVM deletes an unused call only if it is sure to return, and infers that
  // again from `mustprogress`.
  for (Function &F : M) {
    if (F.isIntrinsic())
      continue;
    F.removeFnAttr(Attribute::WillReturn);
    F.removeFnAttr(Attribute::MustProgress);
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallBase>(&I); Call && !isa<IntrinsicInst>(I))
        Call->removeFnAttr(Attribute::WillReturn);
  }
}

void forbidInliningOfMergedFunctions(Module &M) {
  for (Function &F : M) {
    if (F.isDeclaration() || !F.isWeakForLinker())
      continue;
    F.removeFnAttr(Attribute::AlwaysInline);
    F.addFnAttr(Attribute::NoInline);
  }
}

void fixOrderOfUndefinedSymbols(Module &M) {
  // The assembler lists symbols as it meets them, and meets this text first.
  // The flag "e" makes the linker discard the section.
  std::string Text = ".pushsection .mvx.order,\"e\",@progbits\n";
  for (const GlobalObject &G : M.global_objects()) {
    StringRef Name = GlobalValue::dropLLVMManglingEscape(G.getName());
    bool IsPlainName = all_of(
        Name, [](char C) { return isAlnum(C) || C == '_' || !isASCII(C); });
    // A sanitizer's runtime is linked whole, whoever asks for it.
    bool IsRuntime = Name.starts_with("__asan_") ||
                     Name.starts_with("__msan_") ||
                     Name.starts_with("__ubsan_");
    if (!IsRuntime && G.isDeclaration() && G.hasExternalLinkage() &&
        !G.use_empty() && !G.isThreadLocal() && IsPlainName)
      Text += (".dc.a \"" + Name + "\"\n").str();
  }
  M.appendModuleInlineAsm(Text + ".popsection");
}

void renameOptionsHook(Module &M, Sanitizer Tool) {
  if (Tool == Sanitizer::UBSan)
    return;
  StringRef Hook = Tool == Sanitizer::ASan ? "__lsan_default_options"
                                           : "__ubsan_default_options";
  if (Function *F = M.getFunction(Hook); F && !F->isDeclaration())
    F->setName("__mvx_user" + Hook.drop_front());
}

} // namespace mvx::checks
