//===- Outputs.cpp - What a call wrote into its caller's memory -----------===//
//
// Lengths that the kernel overwrites, such as accept's, are still intact in the
// variant that skipped the call. That is where the "before" values come from,
// so data is always copied ahead of its length.
//
//===----------------------------------------------------------------------===//

#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Shape.h"

#include <algorithm>
#include <cerrno>

namespace mvx::syscalls {
namespace {

class Copier {
public:
  Copier(const Call &Executed, const Memory &From, const Call &Skipped,
         Memory &To, int64_t Result)
      : Executed(Executed), Skipped(Skipped), From(From), To(To),
        Result(Result), Which(Executed.CallAbi), Word(wordSize(Which)) {}

  bool copyArgument(unsigned Index);

private:
  bool copy(Remote Source, Remote Target, uint64_t Size);
  bool copyVector(Extent Source, Extent Target, uint64_t Size);
  bool copyMessage(Remote Source, Remote Target, uint64_t Size);
  bool copyMessages(const Argument &Arg, Remote Source, Remote Target);
  bool copyIndirect(const Argument &Arg, Remote Source, Remote Target);
  uint64_t countOf(const Argument &Arg) const;

  const Call &Executed, &Skipped;
  const Memory &From;
  Memory &To;
  int64_t Result;
  Abi Which;
  unsigned Word;
};

bool Copier::copy(Remote Source, Remote Target, uint64_t Size) {
  constexpr size_t ChunkSize = 128 << 10;
  static char Chunk[ChunkSize];
  for (uint64_t Done = 0; Done < Size; Done += ChunkSize) {
    size_t Got =
        From.read(Source + Done, Chunk, std::min(Size - Done, ChunkSize));
    if (To.write(Target + Done, {Chunk, Got}) != Got)
      return false;
    if (Got != ChunkSize)
      break;
  }
  return true;
}

bool Copier::copyVector(Extent Source, Extent Target, uint64_t Size) {
  std::vector<Extent> Sources, Targets;
  // The receiver's vector is the one to trust: the data that was read may have
  // landed on the other.
  if (!readVector(To, Which, Target.Start, Target.Size, Targets) ||
      !readVector(From, Which, Source.Start, Target.Size, Sources))
    return false;
  for (size_t I = 0; I != Targets.size() && Size; ++I) {
    uint64_t Part = std::min(Size, Targets[I].Size);
    if (!copy(Sources[I].Start, Targets[I].Start, Part))
      return false;
    Size -= Part;
  }
  return true;
}

bool Copier::copyMessage(Remote Source, Remote Target, uint64_t Size) {
  MessageHeader After, Before;
  if (!After.read(From, Which, Source) || !Before.read(To, Which, Target))
    return false;
  auto CopyPart = [&](Extent Filled, Extent Room) {
    return copy(Filled.Start, Room.Start, std::min(Filled.Size, Room.Size));
  };
  auto CopyField = [&](unsigned Index, unsigned Width) {
    return copy(Source + Index * Word, Target + Index * Word, Width);
  };
  return copyVector(After.Vector, Before.Vector, Size) &&
         CopyPart(After.Name, Before.Name) &&
         CopyPart(After.Control, Before.Control) &&
         (!Before.Name.Start || CopyField(MessageHeader::NameSizeField, 4)) &&
         CopyField(MessageHeader::ControlSizeField, Word) &&
         CopyField(MessageHeader::FlagsField, 4);
}

bool Copier::copyMessages(const Argument &Arg, Remote Source, Remote Target) {
  for (int64_t I = 0; I < Result; ++I) {
    uint64_t Header = I * MessageHeader::WordsWithLength * Word;
    uint64_t Length = Header + MessageHeader::Words * Word;
    if (!Arg.isInput() && !copyMessage(Source + Header, Target + Header,
                                       From.fetchNumber(Source + Length, 4)))
      return false;
    if (!copy(Source + Length, Target + Length, 4))
      return false;
  }
  return true;
}

bool Copier::copyIndirect(const Argument &Arg, Remote Source, Remote Target) {
  Extent Filled = readIndirect(Arg, From, Which, Source);
  Extent Room = readIndirect(Arg, To, Which, Target);
  return (!Room.Start ||
          copy(Filled.Start, Room.Start, std::min(Filled.Size, Room.Size))) &&
         copy(Source, Target, 4);
}

uint64_t Copier::countOf(const Argument &Arg) const {
  switch (Arg.Length) {
  case Count::One:
  case Count::Capabilities:
  case Count::Semaphores:
    return capacityOf(Arg, Executed, From);
  case Count::Argument:
    return std::min(Executed.Args[Arg.From], MaxTransfer);
  case Count::Result:
    return std::min<uint64_t>(Result, Executed.Args[Arg.From]) +
           (Arg.Typed ? Word : 0);
  case Count::Pointer:
    return std::min(From.fetchNumber(Executed.pointer(Arg.From), 4),
                    To.fetchNumber(Skipped.pointer(Arg.From), 4));
  }
  return 0;
}

bool Copier::copyArgument(unsigned Index) {
  const Argument &Arg = Executed.Entry->Args[Index];
  Remote Source = Executed.pointer(Index), Target = Skipped.pointer(Index);
  if (Arg.What == Kind::ResultCopy)
    return !Target || isError(Result) || To.storeNumber(Target, Result, Word);
  if (!Arg.isPointer() || !Source)
    return true;
  if (Arg.What == Kind::Messages)
    return copyMessages(Arg, Source, Target);

  switch (Arg.Flow) {
  case Direction::In:
    return true;
  case Direction::Out:
    if (isError(Result))
      return true;
    break;
  case Direction::InOut:
    // These errors mean that an array's size was never accepted.
    if ((Result == -EINVAL || Result == -EFAULT) && Arg.Length != Count::One)
      return true;
    break;
  case Direction::Remainder:
    if (!isInterruption(Result))
      return true;
    break;
  }

  bool Copied;
  if (Arg.What == Kind::Vector)
    Copied = copyVector({Source, countOf(Arg)}, {Target, countOf(Arg)}, Result);
  else if (Arg.What == Kind::Message)
    Copied = copyMessage(Source, Target, Result);
  else if (Arg.What == Kind::Indirect)
    Copied = copyIndirect(Arg, Source, Target);
  else if (Arg.What == Kind::Bits)
    Copied = copy(Source, Target, sizeOfBits(Executed.Args[Arg.From], Which));
  else
    Copied = copy(Source, Target,
                  countOf(Arg) * Shape::get(Arg.Fields, Which).size());
  // select, for one, accepts a timeout that it cannot write back.
  return Copied || Arg.Flow == Direction::InOut;
}

} // namespace

std::optional<unsigned> deliver(const Reply &Answer, const Call &Skipped,
                                Memory &To) {
  Copier Worker(Answer.Executed, *Answer.Source, Skipped, To, Answer.Result);
  for (unsigned I = 0; I != MaxArguments; ++I)
    if (!Worker.copyArgument(I))
      return I;
  return std::nullopt;
}

} // namespace mvx::syscalls
