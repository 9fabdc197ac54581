//===- AssemblyScan.cpp - Finds uses of the stack in assembly text --------===//

#include "llvm-passes/X86/AssemblyScan.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include <vector>

using namespace llvm;

namespace mvx::x86 {

/// Splits at newlines and semicolons, and drops comments and strings.
static std::vector<StackUse> splitStatements(StringRef Text) {
  std::vector<StackUse> Statements(1);
  unsigned Line = 0;
  while (!Text.empty()) {
    size_t Length = 1;
    if (Text.starts_with("/*")) {
      Length = std::min(Text.find("*/", 2), Text.size()) + 2;
      Line += Text.take_front(Length).count('\n');
      Statements.back().Statement += ' ';
    } else if (Text.front() == '#' || Text.starts_with("//")) {
      Length = Text.find('\n');
    } else if (Text.front() == '"') {
      while (Length < Text.size() && Text[Length] != '"')
        Length += Text[Length] == '\\' ? 2 : 1;
      ++Length;
    } else if (Text.front() == '\n' || Text.front() == ';') {
      Line += Text.front() == '\n';
      Statements.push_back({"", Line});
    } else {
      Statements.back().Statement += Text.front();
    }
    Text = Text.substr(Length);
  }
  return Statements;
}

static bool isNameCharacter(char C) {
  return isAlnum(C) || C == '_' || C == '.' || C == '$';
}

static bool isPrefix(StringRef Word) {
  return Word.starts_with("rex") || Word.starts_with("{") ||
         is_contained({"lock",   "rep",     "repe", "repz",     "repne",
                       "repnz",  "notrack", "bnd",  "data16",   "data32",
                       "addr16", "addr32",  "cs",   "ds",       "es",
                       "fs",     "gs",      "ss",   "xacquire", "xrelease"},
                      Word);
}

/// Takes labels, prefixes and the mnemonic off the front of \p Rest.
static StringRef takeMnemonic(StringRef &Rest) {
  while (true) {
    Rest = Rest.ltrim();
    StringRef Word = Rest.starts_with("{") ? Rest.take_front(Rest.find('}') + 1)
                                           : Rest.take_while(isNameCharacter);
    Rest = Rest.drop_front(Word.size()).ltrim();
    if (!Rest.consume_front(":") && !isPrefix(Word))
      return Word;
  }
}

static SmallVector<StringRef, 4> splitOperands(StringRef Text) {
  SmallVector<StringRef, 4> Operands;
  int Depth = 0;
  size_t Start = 0;
  for (size_t I = 0; I <= Text.size(); ++I) {
    if (I == Text.size() || (Text[I] == ',' && Depth == 0)) {
      Operands.push_back(Text.slice(Start, I).trim());
      Start = I + 1;
    } else {
      Depth += (Text[I] == '(' || Text[I] == '[') -
               (Text[I] == ')' || Text[I] == ']');
    }
  }
  return Operands;
}

static bool isSP(StringRef Word, bool IntelSyntax) {
  return (Word.consume_front("%") || IntelSyntax) &&
         is_contained({"rsp", "esp", "sp", "spl"}, Word);
}

static bool mentionsSP(StringRef Operand, bool IntelSyntax) {
  SmallVector<StringRef> Words;
  SplitString(Operand, Words, " \t()[],+-*:");
  return any_of(Words, [&](StringRef Word) { return isSP(Word, IntelSyntax); });
}

/// Whether \p Mnemonic is one of \p Stems, with or without a size suffix.
static bool isOneOf(StringRef Mnemonic,
                    std::initializer_list<StringRef> Stems) {
  return any_of(Stems, [&](StringRef Stem) {
    return Mnemonic == Stem || (Mnemonic.drop_back() == Stem &&
                                StringRef("bwldq").contains(Mnemonic.back()));
  });
}

static bool usesStack(StringRef Mnemonic, StringRef OperandText,
                      const ScanOptions &Options) {
  if (Mnemonic.empty() || Mnemonic.starts_with("."))
    return false;
  if (isOneOf(Mnemonic, {"push", "pushf", "pusha", "pushp", "push2", "push2p",
                         "pop", "popf", "popa", "popp", "pop2", "pop2p", "call",
                         "lcall", "enter", "leave", "iret", "lret", "retf"}))
    return true;
  if (isOneOf(Mnemonic, {"ret", "retn"}))
    return !Options.MayReturn;

  SmallVector<StringRef, 4> Operands = splitOperands(OperandText);
  if (Options.IntelSyntax)
    std::reverse(Operands.begin(), Operands.end());
  // `lock; or $0, (%rsp)` is a memory barrier that changes nothing.
  bool ChangesNothing =
      isOneOf(Mnemonic, {"or", "add"}) && Operands.front().ltrim('$') == "0";
  for (auto [Position, Operand] : enumerate(Operands)) {
    if (isSP(Operand, Options.IntelSyntax)) {
      bool IsTarget = Position + 1 == Operands.size() ||
                      isOneOf(Mnemonic, {"xchg", "xadd"});
      if (IsTarget && !isOneOf(Mnemonic, {"cmp", "test"}))
        return true;
    } else if (mentionsSP(Operand, Options.IntelSyntax) && !ChangesNothing &&
               !isOneOf(Mnemonic, {"lea", "nop"})) {
      return true;
    }
  }
  return false;
}

/// Appends the values of a .byte, .word, .long or .quad line.
static bool appendData(StringRef Directive, StringRef Values,
                       std::vector<uint8_t> &Bytes) {
  unsigned Width = Directive == ".byte"                           ? 1
                   : is_contained({".word", ".short"}, Directive) ? 2
                   : is_contained({".long", ".int"}, Directive)   ? 4
                   : Directive == ".quad"                         ? 8
                                                                  : 0;
  if (Width == 0)
    return false;
  for (StringRef Text : splitOperands(Values)) {
    uint64_t Value = 0;
    if (Text.getAsInteger(0, Value))
      Value = 0; // An expression, so most likely some instruction's operand.
    for (unsigned I = 0; I < Width; ++I)
      Bytes.push_back(static_cast<uint8_t>(Value >> (8 * I)));
  }
  return true;
}

std::optional<StackUse> findStackUse(StringRef Text, ScanOptions Options) {
  std::vector<uint8_t> Bytes;
  unsigned BytesLine = 0;
  bool InCode = true;
  std::vector<StackUse> Statements = splitStatements(Text);
  Statements.push_back({".end", 0});

  for (const StackUse &Current : Statements) {
    std::string Lowered = StringRef(Current.Statement).lower();
    StringRef Rest = Lowered;
    StringRef Mnemonic = takeMnemonic(Rest);
    if (Mnemonic.empty())
      continue;
    if (Bytes.empty())
      BytesLine = Current.Line;
    if (InCode && appendData(Mnemonic, Rest, Bytes))
      continue;
    if (!Bytes.empty() && Options.Disassemble)
      if (auto Use = findStackUse(Options.Disassemble(Bytes),
                                  {.MayReturn = Options.MayReturn}))
        return StackUse{Use->Statement, BytesLine};
    Bytes.clear();

    if (Mnemonic == ".intel_syntax" || Mnemonic == ".att_syntax")
      Options.IntelSyntax = Mnemonic == ".intel_syntax";
    else if (Mnemonic == ".section" || Mnemonic == ".pushsection")
      InCode = Rest.starts_with(".text");
    else if (is_contained({".data", ".bss", ".rodata"}, Mnemonic))
      InCode = false;
    else if (is_contained({".text", ".popsection", ".previous"}, Mnemonic))
      InCode = true;
    else if (usesStack(Mnemonic, Rest, Options))
      return StackUse{StringRef(Current.Statement).trim().str(), Current.Line};
  }
  return std::nullopt;
}

} // namespace mvx::x86
