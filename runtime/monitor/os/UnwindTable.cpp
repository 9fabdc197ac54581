//===- UnwindTable.cpp - From a frame to its caller's ---------------------===//

#include "runtime/monitor/os/UnwindTable.h"
#include "runtime/container/ElfFile.h"

#include <algorithm>
#include <elf.h>

namespace mvx::monitor {

/// Lists the functions of .eh_frame or .debug_frame.
class UnwindTable::Section {
public:
  Section(std::string_view Bytes, uint64_t Address, unsigned WordSize,
          bool IsDebug)
      : Bytes(Bytes), Address(Address), WordSize(WordSize), IsDebug(IsDebug) {}

  void addTo(std::vector<Function> &Functions) const {
    for (DwarfReader All(Bytes); !All.isAtEnd();)
      if (std::optional<Function> Next = readFunction(takeEntry(All)))
        Functions.push_back(*Next);
    std::ranges::sort(Functions, {}, &Function::Start);
  }

private:
  /// The DW_EH_PE_*: a format in the lower half, and a base in the upper.
  enum Encoding : uint8_t {
    Word = 0,
    Unsigned4 = 3,
    Unsigned8 = 4,
    Signed4 = 0xb,
    Signed8 = 0xc,
    FormatMask = 0xf,
    Relative = 0x10,
  };

  static DwarfReader takeEntry(DwarfReader &From) {
    return DwarfReader(From.take(From.fixed(4)));
  }
  uint64_t offsetOf(const DwarfReader &At) const {
    return At.rest().data() - Bytes.data();
  }
  uint64_t idOfCommon() const { return IsDebug ? UINT32_MAX : 0; }

  uint64_t readNumber(DwarfReader &From, uint8_t Encoded) const {
    switch (Encoded & FormatMask) {
    case Word:
      return From.fixed(WordSize);
    case Unsigned4:
      return From.fixed(4);
    case Signed4:
      return From.signedFixed(4);
    case Unsigned8:
    case Signed8:
      return From.fixed(8);
    default:
      From.fail();
      return 0;
    }
  }

  bool readExtras(std::string_view Letters, DwarfReader Data,
                  Common &Found) const {
    for (char Letter : Letters)
      if (Letter == 'R')
        Found.Encoding = Data.fixed(1);
      else if (Letter == 'S')
        Found.IsSignalFrame = true;
      else if (Letter == 'P')
        readNumber(Data, Data.fixed(1));
      else if (Letter == 'L')
        Data.fixed(1);
      else
        return false;
    return !Data.hasFailed() && (Found.Encoding & ~FormatMask) <= Relative;
  }

  std::optional<Common> readCommon(uint64_t Offset) const {
    constexpr size_t MostLetters = 8;
    DwarfReader All(Bytes);
    All.take(Offset);
    DwarfReader Entry = takeEntry(All);
    if (Entry.fixed(4) != idOfCommon())
      return std::nullopt;
    unsigned Version = Entry.fixed(1);
    std::string_view Letters =
        Entry.take(Entry.rest().substr(0, MostLetters).find('\0'));
    // Later versions give the sizes of an address and a segment here.
    Entry.take(Version >= 4 ? 3 : 1);
    Common Found;
    Found.CodeUnit = Entry.uleb();
    Found.DataUnit = Entry.sleb();
    Found.ReturnColumn = Version == 1 ? Entry.fixed(1) : Entry.uleb();
    Found.HasExtras = Letters.starts_with('z');
    DwarfReader Extras(Found.HasExtras ? Entry.block() : "");
    Found.Instructions = Entry.rest();
    if (Entry.hasFailed() ||
        !readExtras(Letters.substr(Found.HasExtras), Extras, Found))
      return std::nullopt;
    return Found;
  }

  std::optional<Function> readFunction(DwarfReader Entry) const {
    uint64_t Field = offsetOf(Entry), Id = Entry.fixed(4);
    if (Entry.hasFailed() || Id == idOfCommon())
      return std::nullopt;
    std::optional<Common> Shared = readCommon(IsDebug ? Id : Field - Id);
    if (!Shared)
      return std::nullopt;
    uint64_t Start =
        Shared->Encoding & Relative ? Address + offsetOf(Entry) : 0;
    Start += readNumber(Entry, Shared->Encoding);
    uint64_t Size = readNumber(Entry, Shared->Encoding);
    if (Shared->HasExtras)
      Entry.block();
    // The linker leaves the address 0 for a function that it has dropped.
    if (Entry.hasFailed() || !Start || !Size)
      return std::nullopt;
    return Function{{Start, Start + Size}, *Shared, Entry.rest()};
  }

  std::string_view Bytes;
  uint64_t Address;
  unsigned WordSize;
  bool IsDebug;
};

namespace {

/// How to find a value. The base is the canonical frame address (CFA).
struct Rule {
  enum KindType {
    Same,
    Undefined,
    /// The base plus the offset, or an expression that starts with the base.
    IsOffset,
    IsExpression,
    /// The word in memory at either of those.
    AtOffset,
    AtExpression,
    /// A register of the callee's, plus the offset.
    InRegister,
  };

  KindType Kind = Same;
  uint64_t Offset = 0, Register = 0;
  std::string_view Expression = {};

  std::optional<uint64_t> apply(const FrameState &Frame,
                                std::optional<uint64_t> Base) const {
    if (Kind == Same || Kind == Undefined)
      return std::nullopt;
    std::optional<uint64_t> Value =
        Kind == InRegister ? Frame.get(Register) : Base;
    if (Kind == AtExpression || Kind == IsExpression)
      Value = Frame.evaluate(Expression, Base);
    else if (Value)
      Value = Frame.cutToWord(*Value + Offset);
    return Value && (Kind == AtOffset || Kind == AtExpression)
               ? Frame.load(*Value)
               : Value;
  }
};

/// The rules for one instruction.
struct Row {
  Rule Base;
  /// The last takes the rules of all higher numbers, which are not needed.
  std::array<Rule, 33> Columns;

  Rule &operator[](uint64_t Number) {
    return Columns[std::min<uint64_t>(Number, Columns.size() - 1)];
  }
};

/// The DW_CFA_*. The last three have an operand in their lower six bits.
enum Instruction : uint8_t {
  Nop = 0x00,
  AdvanceLoc1 = 0x02,
  AdvanceLoc2 = 0x03,
  AdvanceLoc4 = 0x04,
  OffsetExtended = 0x05,
  RestoreExtended = 0x06,
  Undefined = 0x07,
  SameValue = 0x08,
  Register = 0x09,
  RememberState = 0x0a,
  RestoreState = 0x0b,
  DefCfa = 0x0c,
  DefCfaRegister = 0x0d,
  DefCfaOffset = 0x0e,
  DefCfaExpression = 0x0f,
  Expression = 0x10,
  OffsetExtendedSf = 0x11,
  DefCfaSf = 0x12,
  DefCfaOffsetSf = 0x13,
  ValOffset = 0x14,
  ValOffsetSf = 0x15,
  ValExpression = 0x16,
  GnuArgsSize = 0x2e,
  AdvanceLoc = 0x40,
  Offset = 0x80,
  Restore = 0xc0,
};

} // namespace

/// Runs a function's instructions up to an address.
class UnwindTable::Interpreter {
public:
  explicit Interpreter(const Function &Code)
      : Code(Code), Position(Code.Start) {}

  std::optional<Row> rowAt(uint64_t Address) {
    for (std::string_view Part :
         {Code.Shared.Instructions, Code.Instructions}) {
      Initial = Current;
      DwarfReader From(Part);
      while (!From.isAtEnd() && Position <= Address)
        execute(From);
      if (From.hasFailed())
        return std::nullopt;
    }
    return Current;
  }

private:
  uint64_t scaled(uint64_t Count) const { return Count * Code.Shared.DataUnit; }

  void execute(DwarfReader &From) {
    constexpr size_t MostRemembered = 64;
    constexpr uint8_t OperandMask = 0x3f;
    uint8_t Op = From.fixed(1), Operand = Op & OperandMask;
    Rule &Base = Current.Base;
    switch (Op < AdvanceLoc ? Op : Op - Operand) {
    case Nop:
      break;
    case GnuArgsSize:
      From.uleb();
      break;
    case AdvanceLoc:
      Position += Operand * Code.Shared.CodeUnit;
      break;
    case AdvanceLoc1:
    case AdvanceLoc2:
    case AdvanceLoc4:
      Position += From.fixed(1 << (Op - AdvanceLoc1)) * Code.Shared.CodeUnit;
      break;
    case RememberState:
      if (Remembered.size() == MostRemembered)
        return From.fail();
      Remembered.push_back(Current);
      break;
    case RestoreState:
      if (Remembered.empty())
        return From.fail();
      Current = Remembered.back();
      Remembered.pop_back();
      break;
    case DefCfa:
    case DefCfaSf:
    case DefCfaRegister:
      Base.Kind = Rule::InRegister;
      Base.Register = From.uleb();
      if (Op != DefCfaRegister)
        Base.Offset = Op == DefCfa ? From.uleb() : scaled(From.sleb());
      break;
    case DefCfaOffset:
    case DefCfaOffsetSf:
      Base.Offset = Op == DefCfaOffset ? From.uleb() : scaled(From.sleb());
      break;
    case DefCfaExpression:
      Base.Kind = Rule::IsExpression;
      Base.Expression = From.block();
      break;
    case Offset:
      Current[Operand] = readRule(OffsetExtended, Operand, From);
      break;
    case Restore:
      Current[Operand] = Initial[Operand];
      break;
    default:
      uint64_t Number = From.uleb();
      Current[Number] = readRule(Op, Number, From);
    }
  }

  Rule readRule(uint8_t Op, uint64_t Number, DwarfReader &From) {
    switch (Op) {
    case OffsetExtended:
      return {Rule::AtOffset, scaled(From.uleb())};
    case OffsetExtendedSf:
      return {Rule::AtOffset, scaled(From.sleb())};
    case ValOffset:
      return {Rule::IsOffset, scaled(From.uleb())};
    case ValOffsetSf:
      return {Rule::IsOffset, scaled(From.sleb())};
    case Expression:
      return {Rule::AtExpression, 0, 0, From.block()};
    case ValExpression:
      return {Rule::IsExpression, 0, 0, From.block()};
    case Register:
      return {Rule::InRegister, 0, From.uleb()};
    case RestoreExtended:
      return Initial[Number];
    case Undefined:
      return {Rule::Undefined};
    case SameValue:
      return {};
    default:
      From.fail();
      return {};
    }
  }

  const Function &Code;
  uint64_t Position;
  Row Current, Initial;
  std::vector<Row> Remembered;
};

UnwindTable::UnwindTable(std::string_view File) {
  auto Elf = container::ElfFile::parse(File);
  if (!Elf)
    return;
  for (const container::ElfSection &Next : Elf->Sections)
    if (bool IsDebug = Next.Name == ".debug_frame";
        (IsDebug || Next.Name == ".eh_frame") && !(Next.Flags & SHF_COMPRESSED))
      Section(Next.Bytes, Next.Address, Elf->Is64Bit ? 8 : 4, IsDebug)
          .addTo(Functions);
}

UnwindTable::UnwindTable(std::string_view Frames, uint64_t Address,
                         unsigned WordSize) {
  Section(Frames, Address, WordSize, false).addTo(Functions);
}

const UnwindTable::Function *UnwindTable::find(uint64_t Address) const {
  auto Next =
      std::ranges::upper_bound(Functions, Address, {}, &Function::Start);
  return Next != Functions.begin() && Next[-1].contains(Address) ? &Next[-1]
                                                                 : nullptr;
}

std::vector<Range> UnwindTable::functions() const {
  std::vector<Range> Found;
  for (const Function &Next : Functions)
    if (!Next.Shared.IsSignalFrame)
      Found.push_back({Next.Start, Next.End});
  return Found;
}

std::optional<Range> UnwindTable::functionAround(uint64_t Address) const {
  const Function *Code = find(Address);
  return Code ? std::optional(Range{Code->Start, Code->End}) : std::nullopt;
}

UnwindTable::Outcome UnwindTable::step(uint64_t Address,
                                       FrameState &Frame) const {
  const Function *Code = find(Address);
  std::optional<Row> Rules =
      Code ? Interpreter(*Code).rowAt(Address) : std::nullopt;
  if (!Rules)
    return Lost;
  const Rule &Return = (*Rules)[Code->Shared.ReturnColumn];
  if (Return.Kind == Rule::Undefined)
    return Outermost;
  std::optional<uint64_t> Base = Rules->Base.apply(Frame, std::nullopt);
  std::optional<uint64_t> Caller =
      Return.Kind == Rule::Same && Frame.Machine.Link
          ? Frame.Values.*Frame.Machine.Link
          : Return.apply(Frame, Base);
  if (!Base || !Caller)
    return Lost;

  arch::Registers Outer = Frame.Values;
  Outer.sp() = *Base;
  std::span<const arch::Register> Numbered = Frame.Machine.DwarfRegisters;
  for (size_t I = 0; I != Numbered.size(); ++I)
    if (const Rule &Own = (*Rules)[I]; Own.Kind != Rule::Same)
      Outer.*Numbered[I] = Own.apply(Frame, Base).value_or(0);
  Outer.ip() = *Caller;
  Frame.Values = Outer;
  return Code->Shared.IsSignalFrame ? Interrupted : Called;
}

} // namespace mvx::monitor
