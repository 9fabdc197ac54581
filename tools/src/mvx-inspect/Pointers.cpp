//===- Pointers.cpp - What a changed code pointer can reach ---------------===//

#include "tools/src/mvx-inspect/Pointers.h"

#include "tools/src/files/Placement.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace mvx::inspect {
namespace {

class Decoder {
public:
  Decoder(const Target &Kind, const Triple &Machine)
      : Registers(Kind.createMCRegInfo(Machine)),
        Syntax(Kind.createMCAsmInfo(*Registers, Machine, {})),
        Features(Kind.createMCSubtargetInfo(Machine, "",
                                            Machine.isAArch64() ? "+all" : "")),
        Opcodes(Kind.createMCInstrInfo()),
        Context(Machine, Syntax.get(), Registers.get(), Features.get()),
        Reader(Kind.createMCDisassembler(*Features, Context)) {}

  /// The size of the first instruction, or 0, and whether it is a call.
  std::pair<uint64_t, bool> decode(StringRef Code) const {
    MCInst Next;
    uint64_t Size = 0;
    if (!Reader->getInstruction(Next, Size, {Code.bytes_begin(), Code.size()},
                                0, nulls()))
      return {0, false};
    return {Size, Opcodes->get(Next.getOpcode()).isCall()};
  }

private:
  std::unique_ptr<MCRegisterInfo> Registers;
  std::unique_ptr<MCAsmInfo> Syntax;
  std::unique_ptr<MCSubtargetInfo> Features;
  std::unique_ptr<MCInstrInfo> Opcodes;
  MCContext Context;
  std::unique_ptr<MCDisassembler> Reader;
};

/// One variant's functions.
struct Code {
  bool hasInstructionAt(uint64_t Address) const {
    return Address - Base < Starts.size() && Starts[Address - Base];
  }
  void add(const PlacedSymbol &Function, StringRef Bytes,
           const Decoder &Reader);
  static Expected<Code> read(StringRef Image);

  uint64_t Base = 0;
  BitVector Starts;
  /// By a function's identity: its address, and then its return addresses.
  StringMap<std::vector<uint64_t>> Pointers;
};

void Code::add(const PlacedSymbol &Function, StringRef Bytes,
               const Decoder &Reader) {
  std::vector<uint64_t> &Own = Pointers[Function.Identity] = {Function.Address};
  Starts.resize(std::max<uint64_t>(Starts.size(),
                                   Function.Address - Base + Bytes.size()));
  for (uint64_t At = 0; At < Bytes.size();) {
    auto [Size, IsCall] = Reader.decode(Bytes.substr(At));
    if (!Size)
      break;
    Starts.set(Function.Address - Base + At);
    At += Size;
    if (IsCall)
      Own.push_back(Function.Address + At);
  }
}

Expected<Code> Code::read(StringRef Image) {
  Expected<Placement> Linked = Placement::read(Image);
  if (!Linked)
    return Linked.takeError();
  auto File = object::ObjectFile::createELFObjectFile({Image, ""});
  if (!File)
    return File.takeError();
  std::string Problem;
  Triple Machine = (*File)->makeTriple();
  const Target *Kind = TargetRegistry::lookupTarget(Machine, Problem);
  if (!Kind)
    return createStringError(Problem);
  Decoder Reader(*Kind, Machine);

  Code Found;
  for (object::SectionRef Section : (*File)->sections()) {
    if (!Section.isText())
      continue;
    // Sections come in the order of their addresses, and near each other.
    if (Found.Starts.empty())
      Found.Base = Section.getAddress();
    if (Section.getAddress() - Found.Base > INT32_MAX)
      continue;
    StringRef Bytes = expectedToOptional(Section.getContents()).value_or("");
    for (const PlacedSymbol &Symbol : Linked->Symbols)
      if (uint64_t At = Symbol.Address - Section.getAddress();
          At < Bytes.size())
        Found.add(Symbol, Bytes.substr(At, Symbol.Size), Reader);
  }
  return Found;
}

/// Counts for one way of changing a pointer.
struct Tally {
  /// Change gives what becomes of a pointer, for each number from First to
  /// Last.
  template <typename Function>
  void add(ArrayRef<Code> All, ArrayRef<uint64_t> Pointer, int First, int Last,
           Function Change) {
    uint64_t Before = Kept;
    for (int How = First; How <= Last; ++How) {
      auto Lands = [&](size_t Variant) {
        return All[Variant].hasInstructionAt(Change(Pointer[Variant], How));
      };
      if (Change(Pointer[0], How) == Pointer[0] || !Lands(0))
        continue;
      ++Changes;
      Kept += all_of(seq(size_t(1), All.size()), Lands);
    }
    Exposed += Kept != Before;
  }

  json::Object describe() const {
    return json::Object{
        {"exposed", Exposed}, {"compared", Changes}, {"kept", Kept}};
  }

  uint64_t Exposed = 0, Changes = 0, Kept = 0;
};

} // namespace

Expected<json::Object> comparePointers(ArrayRef<std::string> Images) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86Disassembler();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64Disassembler();
  std::vector<Code> All(Images.size());
  for (auto [Variant, Image] : zip_equal(All, Images))
    if (Error E = Code::read(Image).moveInto(Variant))
      return E;

  uint64_t Count = 0;
  Tally LowByte, Offset;
  for (StringRef Function : All[0].Pointers.keys())
    // The nth call of a function stands for its nth call in each variant.
    for (size_t Nth = 0;; ++Nth, ++Count) {
      SmallVector<uint64_t> Pointer;
      for (const Code &Variant : All)
        if (auto Found = Variant.Pointers.find(Function);
            Found != Variant.Pointers.end() && Nth < Found->second.size())
          Pointer.push_back(Found->second[Nth]);
      if (Pointer.size() != All.size())
        break;
      LowByte.add(All, Pointer, 0, UINT8_MAX, [](uint64_t Old, int Byte) {
        return (Old & ~uint64_t(UINT8_MAX)) | Byte;
      });
      Offset.add(All, Pointer, -MaxOffset, MaxOffset, std::plus<>());
    }
  return json::Object{{"pointers", Count},
                      {"low_byte", LowByte.describe()},
                      {"offset", Offset.describe()}};
}

} // namespace mvx::inspect
