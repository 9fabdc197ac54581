//===- Assembly.cpp - x86 assembly inside IR ------------------------------===//

#include "llvm-passes/X86/Assembly.h"

#include "llvm-c/Disassembler.h"
#include "llvm-c/Target.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include <array>

using namespace llvm;

namespace mvx::x86 {

/// The instructions in \p Bytes, as far as they are whole.
static std::string disassemble(const Module &M, ArrayRef<uint8_t> Bytes) {
  LLVMInitializeX86Disassembler();
  LLVMDisasmContextRef Context =
      LLVMCreateDisasm(M.getTargetTriple().isArch32Bit() ? "i386" : "x86_64",
                       nullptr, 0, nullptr, nullptr);
  std::string Text;
  std::array<char, 128> Line;
  while (size_t Length =
             LLVMDisasmInstruction(Context, const_cast<uint8_t *>(Bytes.data()),
                                   Bytes.size(), 0, Line.data(), Line.size())) {
    Text += std::string(Line.data()) + "\n";
    Bytes = Bytes.drop_front(Length);
  }
  LLVMDisasmDispose(Context);
  return Text;
}

static bool isBoundToSP(const InlineAsm::ConstraintInfoVector &Operands,
                        size_t Number) {
  if (Number >= Operands.size())
    return false;
  return any_of(Operands[Number].Codes, [&](StringRef Code) {
    size_t Tied = 0;
    if (!Code.getAsInteger(10, Tied))
      return Tied < Number && isBoundToSP(Operands, Tied);
    return is_contained({"{rsp}", "{esp}", "{sp}"}, Code);
  });
}

/// Fills in the template as far as the scan cares: an operand bound to SP by a
/// register variable gets SP's name, and of `{att|intel}` one side is kept.
static std::string expandTemplate(const InlineAsm &Assembly) {
  InlineAsm::ConstraintInfoVector Operands = Assembly.ParseConstraints();
  int Wanted = Assembly.getDialect() == InlineAsm::AD_Intel ? 1 : 0;
  int Alternative = -1;
  std::string Text;
  for (StringRef Rest = Assembly.getAsmString(); !Rest.empty();) {
    std::string Piece;
    if (Rest.consume_front("$(")) {
      Alternative = 0;
    } else if (Rest.consume_front("$|")) {
      ++Alternative;
    } else if (Rest.consume_front("$)")) {
      Alternative = -1;
    } else if (Rest.consume_front("$$")) {
      Piece = "$";
    } else if (Rest.consume_front("$")) {
      bool Braced = Rest.consume_front("{");
      size_t Number = Operands.size();
      Rest.consumeInteger(10, Number);
      StringRef Modifier;
      if (Braced)
        std::tie(Modifier, Rest) = Rest.split('}');
      // A size suffix (`push%z0`) or a label's unique number adds nothing.
      if (Modifier != ":z" && Modifier != ":uid")
        Piece = isBoundToSP(Operands, Number) ? "%sp" : "%" + utostr(Number);
    } else {
      Piece = Rest.front();
      Rest = Rest.drop_front();
    }
    if (Alternative < 0 || Alternative == Wanted)
      Text += Piece;
  }
  return Text;
}

static std::optional<StackUse> scan(const Module &M, StringRef Text,
                                    bool IntelSyntax, bool MayReturn) {
  auto Disassemble = [&](ArrayRef<uint8_t> Bytes) {
    return disassemble(M, Bytes);
  };
  return findStackUse(Text, {IntelSyntax, MayReturn, Disassemble});
}

std::optional<StackUse> findStackUse(const CallBase &Call) {
  const auto &Assembly = cast<InlineAsm>(*Call.getCalledOperand());
  return scan(*Call.getModule(), expandTemplate(Assembly),
              Assembly.getDialect() == InlineAsm::AD_Intel,
              Call.getFunction()->hasFnAttribute(Attribute::Naked));
}

std::optional<StackUse> findStackUse(const Module &M) {
  return scan(M, M.getModuleInlineAsm(), /*IntelSyntax=*/false,
              /*MayReturn=*/true);
}

void probeUpward(IRBuilderBase &Build, Value *Start, Value *Size,
                 int64_t Interval) {
  Type *Word = Start->getType();
  std::string Loop = "xor $0, $0\n"
                     "1:\ttestb $$0, ($1,$0)\n"
                     "\tadd $$" +
                     itostr(Interval) +
                     ", $0\n"
                     "\tcmp $2, $0\n"
                     "\tjbe 1b";
  Build.CreateCall(InlineAsm::get(FunctionType::get(Word, {Word, Word}, false),
                                  Loop, "=&r,r,r,~{flags},~{memory}",
                                  /*hasSideEffects=*/true),
                   {Start, Size});
}

} // namespace mvx::x86
