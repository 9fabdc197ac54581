//===- Outputs.cpp - What a call wrote into its caller's memory -----------===//
//
// Lengths that the kernel overwrites, such as accept's, are still intact in the
// variant that skipped the call. That is where the room for an output comes
// from, so data always comes ahead of its length.
//
//===----------------------------------------------------------------------===//

#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Shape.h"

#include <algorithm>
#include <cerrno>

namespace mvx::syscalls {
namespace {

/// Where a message's header is, in an array of struct mmsghdr.
Remote headerAt(Remote Array, unsigned Message, unsigned Word) {
  return Array + uint64_t(Message) * MessageHeader::WordsWithLength * Word;
}

/// Reads the outputs from the variant that executed a call.
class Gatherer {
public:
  Gatherer(const Call &Made, const Memory &Source, Reply &Answer)
      : Made(Made), Source(Source), Answer(Answer), Result(Answer.Result),
        Word(wordSize(Made.CallAbi)) {}

  void addArgument(unsigned Which);

private:
  Output &add(Output::PartKind Part) {
    return Answer.Outputs.emplace_back(Output{Index, Part, Message});
  }
  void addNumber(Output::PartKind Part, uint64_t Value) {
    add(Part).Numbers = {int64_t(Value)};
  }
  void addData(Output::PartKind Part, Extent Where) {
    add(Part).Data = payloadIn(Source, {Where});
  }

  bool wasWritten(const Argument &Arg) const;
  void addBuffer(const Argument &Arg, Remote From);
  void addVector(Extent Entries, uint64_t Size);
  void addControl(Extent Where);
  void addMessage(Remote From, uint64_t Size);
  void addMessages(const Argument &Arg, Remote From);

  const Call &Made;
  const Memory &Source;
  Reply &Answer;
  int64_t Result;
  unsigned Word;
  unsigned Index = 0, Message = 0;
};

bool Gatherer::wasWritten(const Argument &Arg) const {
  switch (Arg.Flow) {
  case Direction::In:
    return false;
  case Direction::Out:
    return !isError(Result);
  case Direction::InOut:
    // These errors mean that an array's size was never accepted.
    return (Result != -EINVAL && Result != -EFAULT) || Arg.Length == Count::One;
  case Direction::Remainder:
    return isInterruption(Result);
  }
  return false;
}

void Gatherer::addBuffer(const Argument &Arg, Remote From) {
  uint64_t Count = Arg.Length == Count::Result
                       ? std::min<uint64_t>(Result, Made.Args[Arg.From])
                       : std::min(capacityOf(Arg, Made, Source), MaxTransfer);
  if (Arg.Length == Count::Result || Arg.Length == Count::Request)
    Count = std::min(Count, Made.DataLimit);
  if (Arg.Typed) {
    addNumber(Output::Word, loadSigned(Source.fetch(From, Word), 0, Word));
    From = From + Word;
  }
  const Shape &Element = Shape::get(Arg.Fields, Made.CallAbi);
  if (Element.isPlainBytes())
    return addData(Output::Bytes, {From, Count * Element.size()});
  Output &Array = add(Output::Structures);
  Element.unpack(
      Source.fetch(From, std::min(Count, MaxElements) * Element.size()),
      Array.Numbers, Array.Padding);
}

void Gatherer::addVector(Extent Entries, uint64_t Size) {
  std::vector<Extent> Parts;
  readVector(Source, Made.CallAbi, Entries.Start, Entries.Size, Parts);
  Size = std::min(Size, Made.DataLimit);
  uint64_t Left = Size;
  for (Extent &Part : Parts) {
    Part.Size = std::min(Part.Size, Left);
    Left -= Part.Size;
  }
  Output &Whole = add(Output::Scattered);
  Whole.Numbers = {int64_t(Size)};
  Whole.Data = payloadIn(Source, std::move(Parts));
}

void Gatherer::addControl(Extent Where) {
  // Each entry is a length, a level and a type, then data, then padding.
  std::string Bytes =
      Source.fetch(Where.Start, std::min(Where.Size, MaxControlSize));
  uint64_t HeaderSize = Word + 8;
  std::vector<int64_t> Headers;
  std::vector<Extent> Parts;
  for (uint64_t At = 0; At + HeaderSize <= Bytes.size();) {
    uint64_t Length = loadUnsigned(Bytes, At, Word);
    if (Length < HeaderSize || Length > Bytes.size() - At)
      break;
    Parts.push_back({Where.Start + At + HeaderSize, Length - HeaderSize});
    Headers.push_back(Length - HeaderSize);
    Headers.push_back(loadSigned(Bytes, At + Word, 8));
    At += (Length + Word - 1) / Word * Word;
  }
  Output &Whole = add(Output::Control);
  Whole.Numbers = std::move(Headers);
  Whole.Data = payloadIn(Source, std::move(Parts));
}

void Gatherer::addMessage(Remote From, uint64_t Size) {
  MessageHeader Header;
  Header.read(Source, Made.CallAbi, From);
  addVector(Header.Vector, Size);
  if (Header.Name.Start)
    addData(Output::Name, Header.Name);
  addControl(Header.Control);
  addNumber(Output::Flags,
            Source.fetchNumber(From + MessageHeader::FlagsField * Word, 4));
}

void Gatherer::addMessages(const Argument &Arg, Remote From) {
  for (Message = 0; Message < Result; ++Message) {
    Remote Header = headerAt(From, Message, Word);
    uint64_t Size = Source.fetchNumber(Header + MessageHeader::Words * Word, 4);
    if (!Arg.isInput())
      addMessage(Header, Size);
    addNumber(Output::Length, Size);
  }
  Message = 0;
}

void Gatherer::addArgument(unsigned Which) {
  Index = Which;
  const Argument &Arg = Made.Entry->Args[Index];
  Remote From = Made.pointer(Index);
  if (Arg.What == Kind::ResultCopy && !isError(Result))
    return addNumber(Output::Word, Result);
  if (!Arg.isPointer() || !From)
    return;
  if (Arg.What == Kind::Messages)
    return addMessages(Arg, From);
  if (!wasWritten(Arg))
    return;
  switch (Arg.What) {
  case Kind::Vector:
    return addVector({From, Made.Args[Arg.From]}, Result);
  case Kind::Message:
    return addMessage(From, Result);
  case Kind::Indirect:
    return addData(Output::Indirect,
                   readIndirect(Arg, Source, Made.CallAbi, From));
  case Kind::Bits:
    return addData(Output::Bytes,
                   {From, sizeOfBits(Made.Args[Arg.From], Made.CallAbi)});
  default:
    return addBuffer(Arg, From);
  }
}

/// Writes one output into a variant that skipped the call.
class Writer {
public:
  Writer(const Output &Given, const Call &Skipped, Memory &To)
      : Given(Given), Skipped(Skipped), To(To),
        Arg(Skipped.Entry->Args[Given.Argument]),
        Word(wordSize(Skipped.CallAbi)),
        Start(headerAt(Skipped.pointer(Given.Argument), Given.Message, Word)) {}

  bool write();

private:
  Remote field(unsigned Index) const { return Start + Index * Word; }
  bool copy(Extent Room, uint64_t Offset = 0);
  bool writeBytes();
  bool writeStructures();
  bool writeVector(Extent Entries);
  bool writeControl(Extent Room);
  bool writeThroughHeader();

  const Output &Given;
  const Call &Skipped;
  Memory &To;
  const Argument &Arg;
  unsigned Word;
  Remote Start;
};

/// Fills as much of Room as there is data from Offset on.
bool Writer::copy(Extent Room, uint64_t Offset) {
  constexpr size_t ChunkSize = 128 << 10;
  static char Chunk[ChunkSize];
  for (uint64_t Done = 0; Done < Room.Size; Done += ChunkSize) {
    size_t Got = Given.Data->read(Offset + Done, Chunk,
                                  std::min(Room.Size - Done, ChunkSize));
    if (Got && To.write(Room.Start + Done, {Chunk, Got}) != Got)
      return false;
    if (Got != ChunkSize)
      break;
  }
  return true;
}

bool Writer::writeBytes() {
  if (Arg.What == Kind::Bits)
    return copy({Start, sizeOfBits(Skipped.Args[Arg.From], Skipped.CallAbi)});
  if (Arg.Typed)
    return copy({Start + Word, Skipped.Args[Arg.From]});
  return copy({Start, std::min(capacityOf(Arg, Skipped, To), MaxTransfer) *
                          Shape::get(Arg.Fields, Skipped.CallAbi).size()});
}

bool Writer::writeStructures() {
  const Shape &Element = Shape::get(Arg.Fields, Skipped.CallAbi);
  std::string Bytes = Element.pack(Given.Numbers, Given.Padding);
  if (Arg.Length == Count::Pointer)
    Bytes.resize(
        std::min(Bytes.size(), capacityOf(Arg, Skipped, To) * Element.size()));
  return Bytes.empty() || To.write(Start, Bytes) == Bytes.size();
}

bool Writer::writeVector(Extent Entries) {
  std::vector<Extent> Parts;
  if (!readVector(To, Skipped.CallAbi, Entries.Start, Entries.Size, Parts))
    return false;
  uint64_t Done = 0;
  for (Extent Part : Parts) {
    Part.Size = std::min<uint64_t>(Part.Size, Given.Numbers[0] - Done);
    if (!copy(Part, Done))
      return false;
    Done += Part.Size;
  }
  // Some is missing if the data has landed on the leader's own vector.
  return Done <= Given.Data->size();
}

bool Writer::writeControl(Extent Room) {
  uint64_t HeaderSize = Word + 8, Used = 0, Offset = 0;
  for (size_t I = 0; I + 1 < Given.Numbers.size(); I += 2) {
    if (Room.Size - Used < HeaderSize)
      break;
    uint64_t Length = std::min(HeaderSize + Given.Numbers[I], Room.Size - Used);
    Remote Entry = Room.Start + Used;
    if (To.write(Entry, arch::encode(Length, Word) +
                            arch::encode(Given.Numbers[I + 1], 8)) !=
            HeaderSize ||
        !copy({Entry + HeaderSize, Length - HeaderSize}, Offset))
      return false;
    Offset += Given.Numbers[I];
    Used = std::min(Used + (Length + Word - 1) / Word * Word, Room.Size);
  }
  return To.storeNumber(field(MessageHeader::ControlSizeField), Used, Word);
}

bool Writer::writeThroughHeader() {
  MessageHeader Header;
  if (!Header.read(To, Skipped.CallAbi, Start))
    return false;
  if (Given.Part == Output::Scattered)
    return writeVector(Header.Vector);
  if (Given.Part == Output::Control)
    return writeControl(Header.Control);
  return copy(Header.Name) &&
         To.storeNumber(field(MessageHeader::NameSizeField), Given.Data->size(),
                        4);
}

bool Writer::write() {
  switch (Given.Part) {
  case Output::Bytes:
    return writeBytes();
  case Output::Structures:
    return writeStructures();
  case Output::Word:
    return !Start || To.storeNumber(Start, Given.Numbers[0], Word);
  case Output::Indirect: {
    Extent Room = readIndirect(Arg, To, Skipped.CallAbi, Start);
    return (!Room.Start || copy(Room)) &&
           To.storeNumber(Start, Given.Data->size(), 4);
  }
  case Output::Scattered:
    if (Arg.What == Kind::Vector)
      return writeVector({Start, Skipped.Args[Arg.From]});
    [[fallthrough]];
  case Output::Name:
  case Output::Control:
    return writeThroughHeader();
  case Output::Flags:
    return To.storeNumber(field(MessageHeader::FlagsField), Given.Numbers[0],
                          4);
  case Output::Length:
    return To.storeNumber(field(MessageHeader::Words), Given.Numbers[0], 4);
  }
  return false;
}

} // namespace

Reply gatherReply(const Call &Executed, const Memory &Source, int64_t Result) {
  Reply Answer{Result, {}, Executed.Entry};
  Gatherer Worker(Executed, Source, Answer);
  for (unsigned I = 0; I != MaxArguments; ++I)
    Worker.addArgument(I);
  return Answer;
}

std::optional<unsigned> deliver(const Reply &Answer, const Call &Skipped,
                                Memory &To) {
  for (const Output &Next : Answer.Outputs)
    // select, for one, accepts a timeout that it cannot write back.
    if (!Writer(Next, Skipped, To).write() &&
        Skipped.Entry->Args[Next.Argument].Flow != Direction::InOut)
      return Next.Argument;
  return std::nullopt;
}

} // namespace mvx::syscalls
