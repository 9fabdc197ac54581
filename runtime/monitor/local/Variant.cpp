//===- Variant.cpp - One thread of one variant ----------------------------===//

#include "runtime/monitor/local/Variant.h"
#include "runtime/agent/Protocol.h"
#include "runtime/monitor/local/isr/CodeCache.h"
#include "runtime/syscalls/Meaning.h"
#include "runtime/syscalls/Shape.h"

#include <algorithm>
#include <climits>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/socket.h>

namespace mvx::monitor {

using namespace syscalls;

Variant::Variant(unsigned Index, Tracee Process, std::shared_ptr<Space> Home,
                 const Family &Owner, const Spawner &Lender,
                 const FastPath &Agent)
    : Member(Index), Source(*Owner.Common.Source), Agent(Agent),
      Process(std::move(Process)), ProcessId(Owner.pid()),
      Far(Lender.Deputies.find(this->Process.pid())), Home(std::move(Home)),
      Lender(Lender) {
  this->Process.IsFollower = !isLeader();
}

std::optional<int> Variant::ending() const {
  const std::optional<Stop> &End = Process.end();
  return End ? std::optional(End->SignalNumber) : std::nullopt;
}

void Variant::tellAgent(size_t Offset, uint32_t Value) {
  Process.storeNumber(Home->Block + agent::ProcessStateOffset + Offset, Value,
                      sizeof(Value));
}

int64_t Variant::mapPrivate(uint64_t Size, int Access) {
  return Process.injectForCode(Process.arch().MapCall,
                               {0, Size, uint64_t(Access),
                                MAP_PRIVATE | MAP_ANONYMOUS, uint64_t(-1), 0});
}

std::string Variant::fetchCode(uint64_t Address, uint64_t Size) const {
  const CodeCache::Region *In =
      Home->Cache ? Home->Cache->find(Address + Size - 1) : nullptr;
  if (!In && Home->Cache)
    In = Home->Cache->find(Address);
  if (!In)
    return Process.fetch({Address}, Size);
  uint64_t Start = std::max(Address, In->Code->pages().Start);
  return Process.fetch({Address}, Start - Address) +
         Home->Cache->read(*In, {Start, Address + Size});
}

void Variant::patchCode(uint64_t Address, std::string_view Code) {
  if (Home->Cache)
    Home->Cache->patch(Process, Address, Code);
  else
    Process.patch({Address}, Code);
}

std::vector<Mapping> Variant::mappings() const {
  std::string Text = readProcFile(Process.pid(), "maps");
  return parseMappings(Home->Cache ? Home->Cache->disguise(Text) : Text);
}

std::string_view Variant::executable(MappedFile &Keeper) const {
  if (Source.Busy || (Far && Source.Manifest))
    return Source.Members[Index].Image;
  Keeper = MappedFile(openToRead(Far ? Source.Members[Index].Path
                                     : procPath(Process.pid(), "exe")));
  return Keeper.bytes();
}

static Request::NeedKind needOf(const Call &Made) {
  const Row &Entry = *Made.Entry;
  if (Entry.has(Incidental))
    return Request::Incidental;
  // That is how glibc asks for random bytes for its own ends.
  return Entry.has(Entropy) && Entry.Args[1].What == Kind::Size &&
                 Made.Args[1] <= sizeof(uint64_t) &&
                 Made.Args[2] == GRND_NONBLOCK
             ? Request::ForName
             : Request::Needed;
}

/// With MSG_TRUNC, TCP drops the data and leaves the buffer alone.
static bool discardsData(const Call &Made, pid_t Leader) {
  if (!Made.Entry || !std::string_view(Made.Entry->Name).starts_with("recv"))
    return false;
  uint64_t Flags = Made.Args[Made.Entry->find(Kind::Flags)];
  return (Flags & (MSG_TRUNC | MSG_ERRQUEUE)) == MSG_TRUNC &&
         readSocketProtocol(Leader, Made.Args[0]).find("TCP") !=
             std::string::npos;
}

void Variant::readCall(pid_t Leader) {
  Raw = Process.call();
  Made = decode(Raw.CallAbi, Raw.Number, Raw.Registers, Process);
  // select stops at the end of the descriptor table. Programs rely on that when
  // they pass their limit on descriptors with a plain fd_set.
  if (Made.Entry && Made.Entry->find(Kind::Bits) >= 0 &&
      int(Made.Args[0]) > FD_SETSIZE)
    Made.Args[0] = std::clamp<uint64_t>(readDescriptorTableSize(Leader),
                                        FD_SETSIZE, Made.Args[0]);
  if (discardsData(Made, Leader))
    Made.DataLimit = 0;
  Asked = {Asked.Kind};
  reduceCall(Process);
  Asked.IsForeign = Made.CallAbi != Process.abi();
  if (!Made.Entry || Asked.IsForeign)
    return;
  Asked.Need = needOf(Made);
  int Flags = Made.Entry->find(Kind::OpenFlags);
  Asked.MakesName = Made.Entry->has(Creates) &&
                    (Flags < 0 || !(~Made.Args[Flags] & (O_CREAT | O_EXCL)));
}

void Variant::markFutex() {
  Arguments Marked = Raw.Registers;
  Marked[4] = MVX_FUTEX_IN_STEP;
  Made = decode(Raw.CallAbi, Raw.Number, Marked, Process);
  reduceCall(Process);
}

void Variant::reduceCall(const Memory &Contents) {
  Asked.Reduced = reduce(Made, Contents);
  if (Source.isMixed())
    Asked.Meaning = meaningOf(Asked.Reduced, Made.CallAbi);
}

std::optional<unsigned> Variant::accept(const Reply &Answer) {
  if (!Source.isMixed() && Answer.Entry == Made.Entry)
    return deliver(Answer, Made, Process);
  Reply Own = translate(Answer, Made);
  OwnResult = Own.Result;
  return deliver(Own, Made, Process);
}

std::vector<int> Variant::descriptorsOfCall() const {
  std::vector<int> Found;
  for (unsigned I = 0; Made.Entry && I != MaxArguments; ++I)
    if (Kind What = Made.Entry->Args[I].What;
        (What == Kind::Fd || What == Kind::DirFd) && int(Made.Args[I]) >= 0)
      Found.push_back(Made.Args[I]);
  return Found;
}

bool Variant::adoptName(const Variant &Other) {
  const std::string &Name =
      *Other.Asked.Reduced.text(Other.Made.Entry->find(Kind::Path));
  int Path = Made.Entry->find(Kind::Path);
  Process.write(Made.pointer(Path), Name);
  reduceCall(Process);
  const std::string *Own = Asked.Reduced.text(Path);
  return !isPresent() || (Own && *Own == Name);
}

Origin Variant::originOf(uint64_t Address) const {
  if (Home->Loader.contains(Address))
    return Origin::Loader;
  return Home->Runtime.Whole.contains(Address) ? Origin::Runtime
                                               : Origin::Program;
}

/// The 64-bit allocators read the clock through the C library, to know when to
/// give memory back. That call returns to code in the runtime which multiplies
/// by a billion, and which keeps the time right above its return address.
bool Variant::isAllocatorsClock() const {
  constexpr uint64_t MaxFrames = 128, MaxDistance = 32;
  uint64_t Size = Made.Args[1] - Raw.Sp;
  if (!Home->Runtime.Whole.End || Process.arch().WordSize != 8 ||
      Size > MaxFrames)
    return false;
  std::string Stack = Process.fetch({Raw.Sp}, Size);
  for (uint64_t At = 0; At + 8 <= Stack.size(); At += 8) {
    uint64_t Word = loadUnsigned(Stack, At, 8);
    if (At == 0 && Home->Libc.contains(Word))
      return false;
    if (Home->Runtime.Whole.contains(Word) && Size - At <= MaxDistance &&
        usesBillion(Process, Word))
      return true;
  }
  return false;
}

Origin Variant::originOfCall() const {
  uint64_t Site = Raw.Ip;
  const arch::Arch &Machine = Process.arch();
  if (Machine.SiteBehindLoader && Home->Loader.contains(Site))
    Site = Machine.SiteBehindLoader(Process, Site, Raw.Sp);
  Origin Direct = originOf(Site);
  if (Direct != Origin::Program || !Made.Entry->has(ViaLibc))
    return Direct;

  if (int Fd = Made.Entry->find(Kind::Fd); Fd >= 0) {
    auto Found = Home->OwnFiles.find(Made.Args[Fd]);
    return Found != Home->OwnFiles.end() && Found->second.IsPipe
               ? Origin::Runtime
               : Origin::Program;
  }
  if (Made.Entry->has(Entropy))
    return isAllocatorsClock() ? Origin::Runtime : Origin::Program;
  for (unsigned I = Machine.FirstReturnWord; I <= Machine.LastReturnWord; ++I) {
    uint64_t Caller =
        Process.fetchNumber({Raw.Sp + I * Machine.WordSize}, Machine.WordSize);
    if (Home->Runtime.Whole.contains(Caller) &&
        std::ranges::none_of(
            Home->Runtime.Interceptors,
            [&](const Range &Code) { return Code.contains(Caller); }))
      return Origin::Runtime;
  }
  return Origin::Program;
}

uint64_t Variant::stage(std::string_view Text) {
  std::string Bytes(Text.substr(0, PATH_MAX - 1));
  Process.write(Home->Scratch, Bytes + '\0');
  return Home->Scratch.Value;
}

Descriptor Variant::borrow(const OwnFile &File) const {
  return Far ? reopenToRead(*File.Near) : Process.borrow(File.Contents);
}

int64_t Variant::receive(const Descriptor &File, Range Wanted) {
  if (Far)
    Far->Files.offerData(File, Wanted);
  else if (!Lender.Door.offer(File))
    return -errno;
  return takeOffer();
}

int64_t Variant::takeOffer() {
  constexpr size_t ControlSize = CMSG_SPACE(sizeof(int));
  // A msghdr in the variant's word size, followed by its control data.
  unsigned Word = wordSize(Process.abi());
  Remote TheirControl = Home->Scratch + MessageHeader::Words * Word;
  Remote TheirSize = Home->Scratch + MessageHeader::ControlSizeField * Word;
  // qemu receives nothing without a vector, so the zeros after all that are
  // one.
  constexpr size_t Used = sizeof(msghdr) + ControlSize;
  std::string Header(2 * Word, '\0');
  for (uint64_t Field : {Home->Scratch.Value + Used, uint64_t(1),
                         TheirControl.Value, ControlSize})
    Header += arch::encode(Field, Word);
  Header.resize(Used + sizeof(iovec));
  Process.write(Home->Scratch, Header);
  int64_t Result =
      Process.inject("recvmsg", {HatchFd, Home->Scratch.Value, MSG_DONTWAIT});
  if (isError(Result))
    return Result;
  if (!Process.fetchNumber(TheirSize, Word))
    return -EMFILE;
  return Process.fetchNumber(TheirControl + Word + 8, 4);
}

bool Variant::namesOwnExecutable(pid_t Leader) const {
  const Row &Called = *Made.Entry;
  if (!Source.Manifest || !(Called.has(ReadsLink) || Called.has(Follows)))
    return false;
  if (int Flags = Called.find(Kind::Flags);
      Flags >= 0 && (Made.Args[Flags] & AT_SYMLINK_NOFOLLOW))
    return false;
  const std::string *Path = Asked.Reduced.text(Called.find(Kind::Path));
  return Path && Path->ends_with("/exe") &&
         (*Path == "/proc/self/exe" || *Path == "/proc/thread-self/exe" ||
          *Path == "/proc/" + std::to_string(Leader) + "/exe");
}

int64_t Variant::callOnOriginal() {
  int PathIndex = Made.Entry->find(Kind::Path);
  Arguments Changed = Raw.Registers;
  if (Made.Entry->has(Follows))
    Changed[PathIndex] = stage(Source.RealPath);
  int64_t Result = Process.inject(Raw.Number, Changed);
  if (Made.Entry->has(ReadsLink) && !isError(Result)) {
    std::string Target = Source.RealPath.substr(0, Made.Args[PathIndex + 2]);
    // Leave nothing of the memfd's name behind the end of the path.
    std::string Padded = Target;
    Padded.resize(std::max<size_t>(Result, Target.size()));
    bool Fits =
        Process.write(Made.pointer(PathIndex + 1), Padded) == Padded.size();
    Result = Fits ? int64_t(Target.size()) : -EFAULT;
  }
  Process.finish(Result);
  return Result;
}

} // namespace mvx::monitor
