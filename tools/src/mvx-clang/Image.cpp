//===- Image.cpp - The last step of a link with --libc=system -------------===//
//
// The compiler sends each call of a global function through the runtime, since
// only the linker knows which definition wins. Afterwards most need not:
//
//     lea  f(%rip), %r11       nop                   if f is upward
//     call __mvx_call          call f + 16
//
//     lea  f@PLT(%rip), %r11   mov f@GOT(%rip), %r11     so that the runtime
//     call __mvx_call          call __mvx_call           sees what f is
//
// A call that stays as it was is only slower.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-clang/Image.h"

#include "runtime/abi/crossing.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace llvm::object;
using namespace llvm::support::endian;

namespace mvx {
namespace {

using Bytes = MutableArrayRef<uint8_t>;

struct Code {
  uint64_t Address;
  Bytes Contents;
};

} // namespace

static constexpr uint8_t MarkedLea[] = {MVX_MARKED_LEA};
static constexpr uint8_t Signature[] = {MVX_ENTRY_SIGNATURE};
static constexpr uint8_t BranchTarget[] = {MVX_ENDBR};
static constexpr uint8_t JumpThroughMemory[] = {0xff, 0x25};
static constexpr uint8_t LongNop[] = {0x0f, 0x1f, 0x80, 0, 0, 0, 0};
enum : uint8_t { Call = 0xe8, Jump = 0xe9, Load = 0x8b, Bound = 0xf2 };
enum { LeaSize = 7, BranchSize = 5, SiteSize = LeaSize + BranchSize };

static bool startsWith(ArrayRef<uint8_t> Text, ArrayRef<uint8_t> Start) {
  return Text.take_front(Start.size()) == Start;
}

/// The code from \p Address to the end of its segment.
static ArrayRef<uint8_t> codeAt(ArrayRef<Code> Segments, uint64_t Address) {
  for (const Code &Segment : Segments)
    if (Address - Segment.Address < Segment.Contents.size())
      return Segment.Contents.drop_front(Address - Segment.Address);
  return {};
}

/// What an instruction that ends at \p End, in \p Field, refers to.
static uint64_t relative(uint64_t End, const uint8_t *Field) {
  return End + static_cast<int32_t>(read32le(Field));
}

/// The word through which the PLT entry at \p Address jumps.
static std::optional<uint64_t> slotOf(ArrayRef<uint8_t> Entry,
                                      uint64_t Address) {
  size_t At = startsWith(Entry, BranchTarget) ? sizeof BranchTarget : 0;
  At += startsWith(Entry.drop_front(At), Bound);
  size_t End = At + sizeof JumpThroughMemory + 4;
  if (Entry.size() < End ||
      !startsWith(Entry.drop_front(At), JumpThroughMemory))
    return std::nullopt;
  return relative(Address + End, &Entry[End - 4]);
}

static void shorten(ArrayRef<Code> Segments, uint64_t Address, Bytes Site) {
  uint8_t Opcode = Site[LeaSize];
  if ((Opcode != Call && Opcode != Jump) ||
      codeAt(Segments, relative(Address + SiteSize, &Site[LeaSize + 1]))
          .empty())
    return;
  uint64_t Target = relative(Address + LeaSize, &Site[sizeof MarkedLea]);
  ArrayRef<uint8_t> Found = codeAt(Segments, Target);
  if (startsWith(Found, Signature)) {
    // A return address must stay where it is; nothing follows a jump.
    size_t Branch = Opcode == Call ? LeaSize : 0;
    copy(LongNop, &Site[Opcode == Call ? 0 : BranchSize]);
    Site[Branch] = Opcode;
    write32le(&Site[Branch + 1],
              Target + MVX_ENTRY_SIZE - (Address + Branch + BranchSize));
  } else if (std::optional<uint64_t> Slot = slotOf(Found, Target);
             Slot && isInt<32>(static_cast<int64_t>(*Slot - Address))) {
    Site[1] = Load;
    write32le(&Site[sizeof MarkedLea], *Slot - (Address + LeaSize));
  }
}

static void shortenCalls(ArrayRef<Code> Segments) {
  for (auto [Address, Contents] : Segments)
    for (size_t At = 0; At + SiteSize <= Contents.size(); ++At)
      if (Contents[At] == MarkedLea[0] &&
          startsWith(Contents.drop_front(At), MarkedLea))
        shorten(Segments, Address + At, Contents.slice(At, SiteSize));
}

/// Libraries must get the runtime's sigaction, or their handlers would write
/// over upward frames.
static Error checkExports(const ELFObjectFileBase &Program) {
  for (StringRef Wanted : {"sigaction", "__mvx_upward_enter"})
    if (none_of(Program.getDynamicSymbolIterators(), [&](ELFSymbolRef Symbol) {
          return expectedToOptional(Symbol.getName()) == Wanted &&
                 expectedToOptional(Symbol.getValue()).value_or(0) != 0;
        }))
      return createStringError(
          "with '-mreverse-stack --libc=system' a program must export '" +
          Wanted +
          "' and the rest of its runtime; does a version script hide "
          "them?");
  return Error::success();
}

static Error finish(WriteThroughMemoryBuffer &File) {
  Expected<ELF64LEObjectFile> Object = ELF64LEObjectFile::create(File);
  if (!Object)
    return Object.takeError();
  auto Headers = Object->getELFFile().program_headers();
  if (!Headers)
    return Headers.takeError();
  Bytes All(reinterpret_cast<uint8_t *>(File.getBufferStart()),
            File.getBufferSize());
  SmallVector<Code> Segments;
  for (const ELF64LE::Phdr &Header : *Headers)
    if (Header.p_type == ELF::PT_LOAD && Header.p_flags & ELF::PF_X)
      Segments.push_back(
          {Header.p_vaddr, All.slice(Header.p_offset, Header.p_filesz)});
  shortenCalls(Segments);
  bool HasRuntime = any_of(Object->sections(), [](const SectionRef &Section) {
    return expectedToOptional(Section.getName()) == "mvx_relocate";
  });
  return HasRuntime ? checkExports(*Object) : Error::success();
}

Error finishImage(StringRef Path, StringRef Name) {
  auto File = WriteThroughMemoryBuffer::getFile(Path);
  if (!File)
    return createFileError(Name, File.getError());
  if (Error E = finish(**File))
    return createFileError(Name, std::move(E));
  return Error::success();
}

} // namespace mvx
