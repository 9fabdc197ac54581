//===- Record.cpp - A call, reduced to what it means ----------------------===//

#include "runtime/syscalls/Record.h"
#include "runtime/abi/agent.h"
#include "runtime/syscalls/Shape.h"

#include <algorithm>
#include <climits>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/if_packet.h>
#include <linux/ioctl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timex.h>

namespace mvx::syscalls {
namespace {

constexpr uint64_t AddressSpaceSize = uint64_t(1) << 47;

uint64_t trueValue(Kind What, uint64_t Value, Abi Which) {
  switch (What) {
  case Kind::Int:
  case Kind::Milliseconds:
  case Kind::Fd:
  case Kind::DirFd:
    return int32_t(Value);
  case Kind::Flags:
  case Kind::OpenMode:
    return uint32_t(Value);
  case Kind::OpenFlags:
    return translateFlags(uint32_t(Value), Which, arch::Native);
  case Kind::Long:
    return wordSize(Which) == 4 ? int32_t(Value) : Value;
  default:
    return Value;
  }
}

/// Builds the items of one call.
class Reducer {
public:
  Reducer(const Call &Made, const Memory &Source, Record &Result)
      : Made(Made), Source(Source), Result(Result),
        Word(wordSize(Made.CallAbi)) {}

  void addArgument(unsigned Which);

private:
  Item &add(Item::FormKind Form, const char *Part = "") {
    return Result.Items.emplace_back(Item{Index, Form, Part});
  }
  void addFields(std::vector<int64_t> Values, const char *Part = "") {
    add(Item::Fields, Part).Numbers = std::move(Values);
  }
  /// Reads exactly Size bytes, or adds an Invalid item.
  bool fetchAll(Remote From, uint64_t Size, std::string &Bytes) {
    Bytes = Source.fetch(From, Size);
    if (Bytes.size() != Size)
      add(Item::Invalid);
    return Bytes.size() == Size;
  }

  void addString(Remote From, size_t Limit);
  void addStrings(Remote From);
  void addData(std::vector<Extent> Extents, const char *Part);
  void addBuffer(const Argument &Arg, Remote From, uint64_t Count);
  void addVector(Remote From, uint64_t Count, bool IsInput);
  void addSocketAddress(Extent Where);
  void addControl(Extent Where);
  bool addMessage(Remote From, bool IsInput);
  void addBits(Remote From, int64_t Count);
  void addFileTimes(const Argument &Arg, Remote From);
  void addNotification(Remote From);
  void addAdjustment(const Argument &Arg, Remote From);

  const Call &Made;
  const Memory &Source;
  Record &Result;
  unsigned Word;
  unsigned Index = 0;
  uint64_t ControlSize = 0;
};

void Reducer::addString(Remote From, size_t Limit) {
  // Most strings are short, and a short read is much cheaper.
  for (size_t Size : {std::min<size_t>(Limit, 256), Limit}) {
    std::string Bytes = Source.fetch(From, Size);
    size_t End = Bytes.find('\0');
    if (End != Bytes.npos || Bytes.size() == Limit) {
      add(Item::Text).Bytes = Bytes.substr(0, End);
      return;
    }
  }
  add(Item::Invalid);
}

void Reducer::addStrings(Remote From) {
  // The kernel takes no longer string, and no more in all.
  constexpr size_t MaxStringSize = 128 << 10, MaxSize = 6 << 20;
  std::string Joined;
  for (; Joined.size() <= MaxSize; From = From + Word) {
    Remote Next{Source.fetchNumber(From, Word)};
    if (!Next)
      break;
    addString(Next, MaxStringSize);
    if (Result.Items.back().Form != Item::Text)
      return;
    Joined += Result.Items.back().Bytes + '\0';
    Result.Items.pop_back();
  }
  add(Item::Text).Bytes = std::move(Joined);
}

void Reducer::addData(std::vector<Extent> Extents, const char *Part) {
  uint64_t Left = MaxTransfer;
  for (Extent &Next : Extents) {
    if (Next.Size >= AddressSpaceSize) {
      Result.Oversized = Index;
      add(Item::Invalid, Part);
      return;
    }
    Next.Size = std::min(Next.Size, Left);
    Left -= Next.Size;
  }
  add(Item::Data, Part).Content = payloadIn(Source, std::move(Extents));
}

void Reducer::addBuffer(const Argument &Arg, Remote From, uint64_t Count) {
  const Shape &Element = Shape::get(Arg.Fields, Made.CallAbi);
  if (Element.isPlainBytes()) {
    // The kernel refuses a negative int before it reads anything.
    if (Arg.Length == Count::Argument && int64_t(Count) < 0 &&
        Made.Entry->Args[Arg.From].What == Kind::Int)
      add(Item::Invalid);
    else
      addData({{From, Count * Element.size()}}, "");
    return;
  }
  std::string Bytes;
  if (Count > MaxElements)
    add(Item::Invalid);
  else if (fetchAll(From, Count * Element.size(), Bytes))
    addFields(Element.values(Bytes));
}

void Reducer::addVector(Remote From, uint64_t Count, bool IsInput) {
  std::vector<Extent> Extents;
  if (!readVector(Source, Made.CallAbi, From, Count, Extents)) {
    add(Item::Invalid);
    return;
  }
  std::vector<int64_t> Lengths;
  Lengths.reserve(Extents.size());
  for (const Extent &Next : Extents)
    Lengths.push_back(Next.Size);
  if (IsInput)
    addData(std::move(Extents), "data");
  addFields(std::move(Lengths), "lengths");
}

void Reducer::addSocketAddress(Extent Where) {
  std::string Bytes;
  if (Where.Size > sizeof(sockaddr_storage)) {
    add(Item::Invalid, "address");
    return;
  }
  if (!fetchAll(Where.Start, Where.Size, Bytes))
    return;
  constexpr size_t FamilySize = sizeof(sa_family_t);
  size_t Used = Bytes.size();
  switch (loadUnsigned(Bytes, 0, FamilySize)) {
  case AF_INET:
    Used = offsetof(sockaddr_in, sin_zero);
    break;
  case AF_INET6:
    Used = sizeof(sockaddr_in6);
    break;
  case AF_UNIX:
    // An abstract name starts with a NUL, and all of it counts.
    if (Used > FamilySize && Bytes[FamilySize] != '\0')
      Used = Bytes.find('\0', FamilySize);
    break;
  case AF_PACKET:
    // Only the kernel fills in the kinds of hardware and packet.
    if (constexpr size_t At = offsetof(sockaddr_ll, sll_hatype); Used > At + 3)
      Bytes.replace(At, 3, 3, '\0');
    break;
  case AF_NETLINK:
    Bytes.erase(std::min(FamilySize, Used), 2); // nl_pad
    break;
  default:
    break;
  }
  add(Item::Text, "address").Bytes = Bytes.substr(0, Used);
}

void Reducer::addControl(Extent Where) {
  std::string Bytes;
  if (Where.Size > MaxControlSize) {
    add(Item::Invalid, "control data");
    return;
  }
  // Many messages could hold a gigabyte of it, which is not worth keeping.
  ControlSize += Where.Size;
  if (ControlSize > MaxControlSize)
    return addData({Where}, "control data");
  if (!fetchAll(Where.Start, Where.Size, Bytes))
    return;
  // Each entry is a length, a level and a type, then data, then padding.
  std::string Reduced;
  uint64_t HeaderSize = Word + 8;
  for (uint64_t At = 0; At + HeaderSize <= Bytes.size();) {
    uint64_t Length = loadUnsigned(Bytes, At, Word);
    if (Length < HeaderSize || Length > Bytes.size() - At) {
      add(Item::Invalid, "control data");
      return;
    }
    Reduced += std::to_string(Length - HeaderSize) + ':';
    Reduced += Bytes.substr(At + Word, Length - Word);
    At += (Length + Word - 1) / Word * Word;
  }
  add(Item::Text, "control data").Bytes = std::move(Reduced);
}

bool Reducer::addMessage(Remote From, bool IsInput) {
  MessageHeader Header;
  if (!Header.read(Source, Made.CallAbi, From)) {
    add(Item::Invalid);
    return false;
  }
  addVector(Header.Vector.Start, Header.Vector.Size, IsInput);
  if (!IsInput) {
    addFields({int64_t(Header.Name.Size), int64_t(Header.Control.Size)},
              "room");
    return true;
  }
  if (Header.Name.Size) {
    Header.Name.Size = std::min(Header.Name.Size, sizeof(sockaddr_storage));
    addSocketAddress(Header.Name);
  }
  if (Header.Control.Size)
    addControl(Header.Control);
  return true;
}

void Reducer::addBits(Remote From, int64_t Count) {
  std::string Bytes = Source.fetch(From, sizeOfBits(Count, Made.CallAbi));
  std::vector<int64_t> Members;
  for (int64_t I = 0; I < Count && size_t(I / 8) < Bytes.size(); ++I)
    if (Bytes[I / 8] >> (I % 8) & 1)
      Members.push_back(I);
  addFields(std::move(Members));
}

void Reducer::addFileTimes(const Argument &Arg, Remote From) {
  addBuffer(Arg, From, 2);
  std::vector<int64_t> &Values = Result.Items.back().Numbers;
  for (size_t I = 0; I + 1 < Values.size(); I += 2)
    if (Values[I + 1] == UTIME_NOW || Values[I + 1] == UTIME_OMIT)
      Values[I] = 0;
}

void Reducer::addNotification(Remote From) {
  std::string Bytes;
  if (!fetchAll(From, Word + 12, Bytes))
    return;
  int64_t Signal = loadSigned(Bytes, Word, 4);
  int64_t Method = loadSigned(Bytes, Word + 4, 4);
  int64_t Thread = loadSigned(Bytes, Word + 8, 4);
  addFields({Method, Method == SIGEV_NONE ? 0 : Signal,
             Method == SIGEV_THREAD_ID ? Thread : 0});
}

void Reducer::addAdjustment(const Argument &Arg, Remote From) {
  // For each of the first fields, the modes in which the kernel reads it.
  constexpr unsigned ReadFor[] = {UINT_MAX,
                                  ADJ_OFFSET,
                                  ADJ_FREQUENCY,
                                  ADJ_MAXERROR,
                                  ADJ_ESTERROR,
                                  ADJ_STATUS,
                                  ADJ_TIMECONST | ADJ_TAI,
                                  0,
                                  0,
                                  ADJ_SETOFFSET,
                                  ADJ_SETOFFSET,
                                  ADJ_TICK};
  addBuffer(Arg, From, 1);
  std::vector<int64_t> &Values = Result.Items.back().Numbers;
  Values.resize(std::min(Values.size(), std::size(ReadFor)));
  for (size_t I = 1; I < Values.size(); ++I)
    if (!(Values[0] & ReadFor[I]) || Values[0] == ADJ_OFFSET_SS_READ)
      Values[I] = 0;
}

void Reducer::addArgument(unsigned Which) {
  Index = Which;
  const Argument &Arg = Made.Entry->Args[Index];
  if (Arg.What == Kind::None || Arg.What == Kind::Address ||
      Arg.What == Kind::ResultCopy)
    return;
  if (Arg.What == Kind::OpenMode) {
    uint64_t Flags = Made.Args[Index - 1];
    if (!(Flags & O_CREAT) && (Flags & O_TMPFILE) != O_TMPFILE)
      return;
  }
  if (!Arg.isPointer()) {
    add(Item::Number).Numbers = {int64_t(Made.Args[Index])};
    return;
  }

  Remote From = Made.pointer(Index);
  uint64_t Count = capacityOf(Arg, Made, Source);
  if (!From) {
    add(Item::Null);
    return;
  }
  std::string Bytes;
  switch (Arg.What) {
  case Kind::Path:
  case Kind::String:
    return addString(From, limitOfString(Arg, Made.CallAbi));
  case Kind::Strings:
    return addStrings(From);
  case Kind::Vector:
    return addVector(From, Count, Arg.isInput());
  case Kind::SocketAddress:
    return addSocketAddress({From, Count});
  case Kind::Message:
    addMessage(From, Arg.isInput());
    return;
  case Kind::Messages:
    for (uint64_t I = 0; I != std::min(Count, MaxVectorSize); ++I)
      if (!addMessage(From + I * MessageHeader::WordsWithLength * Word,
                      Arg.isInput()))
        break;
    return;
  case Kind::Bits:
    return addBits(From, Count);
  case Kind::WaitMask:
  case Kind::WaitMaskPair:
    if (Remote Mask = waitMask(Made, Source); !Mask)
      add(Item::Null);
    else if (fetchAll(Mask, 8, Bytes))
      addFields({loadSigned(Bytes, 0, 8)});
    return;
  case Kind::Action:
    if (fetchAll(From, Word, Bytes)) {
      uint64_t Handler = loadUnsigned(Bytes, 0, Word);
      add(Item::Text).Bytes = Handler == 0   ? "default"
                              : Handler == 1 ? "ignore"
                                             : "handler";
    }
    return;
  case Kind::FileTimes:
    return addFileTimes(Arg, From);
  case Kind::Notification:
    return addNotification(From);
  case Kind::Adjustment:
    return addAdjustment(Arg, From);
  case Kind::Indirect: {
    Extent Elements = readIndirect(Arg, Source, Made.CallAbi, From);
    if (!Elements.Start)
      add(Item::Null);
    else if (Arg.isInput())
      addBuffer(Arg, Elements.Start, Elements.Size);
    else
      addFields({int64_t(Elements.Size)}, "room");
    return;
  }
  default:
    if (Arg.isInput())
      addBuffer(Arg, From, Count);
    else
      add(Item::Output);
  }
}

} // namespace

Call decode(Abi Which, uint64_t Number, const Arguments &Registers,
            const Memory &Source) {
  const arch::Arch &Machine = archOf(Which);
  Arguments Values = Registers;
  if (Machine.WordSize == 4)
    for (uint64_t &Value : Values)
      Value = uint32_t(Value);

  Call Made{Which, Number, findRow(Which, Number, Values)};
  if (const char *Name =
          Machine.Unpack ? Machine.Unpack(Number, Source, Values) : nullptr) {
    Made.Entry = findRow(Name, Values);
  } else if (Made.Entry && Made.Entry->has(Packed)) {
    Values = Source.fetchArguments({Values[0]}, Machine.WordSize);
    Made.Entry = findRow(Which, Number, Values);
  }
  if (!Made.Entry)
    return Made;

  for (unsigned I = 0, Next = 0; Next < MaxArguments; ++I) {
    Kind What = Made.Entry->Args[I].What;
    Made.Args[I] = trueValue(What, Values[Next++], Which);
    if (What == Kind::Wide && Machine.WordSize == 4)
      Made.Args[I] |= Values[Next++] << 32;
  }
  if (int Flags = Made.Entry->find(Kind::OpenFlags);
      Flags >= 0 && Made.Args[Flags] != uint32_t(Values[Flags]))
    Made.Entry = findRow(Which, Number, Made.Args);
  if (Made.Entry->How == Handling::Meet)
    Made.Args[0] &= MVX_MEET_REASONS;
  return Made;
}

Record reduce(const Call &Made, const Memory &Source) {
  Record Result;
  Result.Entry = Made.Entry;
  Result.Number = Made.Number;
  if (!Made.Entry)
    return Result;
  Result.Items.reserve(MaxArguments);
  Reducer Builder(Made, Source, Result);
  for (unsigned I = 0; I != MaxArguments; ++I)
    Builder.addArgument(I);
  return Result;
}

const std::string *Record::text(int Argument) const {
  for (const Item &Next : Items)
    if (int(Next.Argument) == Argument && Next.Form == Item::Text)
      return &Next.Bytes;
  return nullptr;
}

bool readVector(const Memory &Source, Abi Which, Remote From, uint64_t Count,
                std::vector<Extent> &Extents) {
  unsigned Word = wordSize(Which);
  if (Count > MaxVectorSize)
    return false;
  std::string Bytes = Source.fetch(From, Count * 2 * Word);
  if (Bytes.size() != Count * 2 * Word)
    return false;
  for (size_t At = 0; At != Bytes.size(); At += 2 * Word) {
    int64_t Size = loadSigned(Bytes, At + Word, Word);
    if (Size < 0)
      return false;
    Extents.push_back({{loadUnsigned(Bytes, At, Word)}, uint64_t(Size)});
  }
  return true;
}

bool MessageHeader::read(const Memory &Source, Abi Which, Remote From) {
  unsigned Word = wordSize(Which);
  std::string Bytes = Source.fetch(From, Words * Word);
  auto Field = [&](unsigned I) { return loadUnsigned(Bytes, I * Word, Word); };
  Name = {{Field(0)}, Field(0) ? uint32_t(Field(NameSizeField)) : 0};
  Vector = {{Field(2)}, Field(3)};
  Control = {{Field(4)}, Field(ControlSizeField)};
  return Bytes.size() == Words * Word;
}

uint64_t capacityOf(const Argument &Arg, const Call &Made,
                    const Memory &Source) {
  uint64_t Value = Made.Args[Arg.From];
  switch (Arg.Length) {
  case Count::One:
    return 1;
  case Count::Argument:
  case Count::Result:
    return Arg.Typed && Value < AddressSpaceSize
               ? Value + wordSize(Made.CallAbi)
               : Value;
  case Count::Pointer:
    return Source.fetchNumber({Value}, 4);
  case Count::Capabilities:
    return Source.fetchNumber({Value}, 4) == _LINUX_CAPABILITY_VERSION_1 ? 1
                                                                         : 2;
  case Count::Request:
    return _IOC_SIZE(Value);
  case Count::Semaphores: {
    semid_ds Set = {};
    return semctl(Value, 0, IPC_STAT, &Set) == 0 ? Set.sem_nsems : 0;
  }
  }
  return 0;
}

uint64_t limitOfString(const Argument &Arg, Abi Which) {
  unsigned Size = Shape::get(Arg.Fields, Which).size();
  return Size > 1 ? Size : PATH_MAX;
}

Extent readIndirect(const Argument &Arg, const Memory &Source, Abi Which,
                    Remote From) {
  unsigned Word = wordSize(Which);
  return {{Source.fetchNumber(From + Word, Word)},
          Source.fetchNumber(From, Arg.isInput() ? 2 : 4)};
}

Remote waitMask(const Call &Made, const Memory &Source) {
  if (int Index = Made.Entry->find(Kind::WaitMask); Index >= 0)
    return Made.pointer(Index);
  if (int Index = Made.Entry->find(Kind::WaitMaskPair); Index >= 0)
    return {Source.fetchNumber(Made.pointer(Index), wordSize(Made.CallAbi))};
  return {};
}

uint64_t sizeOfBits(int64_t Count, Abi Which) {
  uint64_t Bits = std::clamp<int64_t>(Count, 0, MaxElements);
  unsigned Word = wordSize(Which);
  return (Bits + 8 * Word - 1) / (8 * Word) * Word;
}

} // namespace mvx::syscalls
