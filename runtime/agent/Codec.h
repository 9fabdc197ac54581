//===- Codec.h - A call's data, as one run of bytes -------------*- C++ -*-===//
//
// One walk over a call's operands serves to measure its input, to write that
// into the ring and to compare it with the ring; another copies its output
// either way. So the sides cannot disagree on the order of the bytes. The agent
// walks its own memory, and the monitor a follower's. Memory has
//
//     unsigned wordSize()
//     uint64_t load(Address, Size)        void store(Address, Value, Size)
//     void read(Address, To, Size)        void write(Address, From, Size)
//     bool equals(Address, Bytes, Size)   uint64_t length(Address, Limit)
//     bool isUsable(Address, Size)        false for what only the monitor may
//     use
//
//===----------------------------------------------------------------------===//

#ifndef MVX_AGENT_CODEC_H
#define MVX_AGENT_CODEC_H

#include "runtime/agent/Events.h"
#include "runtime/agent/Paths.h"
#include "runtime/agent/Protocol.h"

namespace mvx::agent {

enum class Pass { Measure, Write, Compare };

template <typename Memory> class Codec {
public:
  Codec(Memory &Own, const Rule &Applies, const uint64_t *Registers)
      : Own(Own), Applies(Applies), Registers(Registers) {}

  /// False if the call is not for the agent. Afterwards size() is that of the
  /// input, and room() the most that the output can take.
  bool measure() {
    Limit = MaxCallSize;
    return walkInput<Pass::Measure>(nullptr) && Used + Room <= MaxCallSize;
  }
  uint32_t size() const { return Used; }
  uint32_t room() const { return Room; }

  /// False if another thread has changed the input since it was measured.
  bool post(Entry &Call, char *Bytes) {
    Limit = Call.InputSize = Used;
    Stream = Bytes;
    return walkInput<Pass::Write>(Call.Arguments) && Used == Limit;
  }

  bool matches(Entry &Call, char *Bytes) {
    Limit = Call.InputSize;
    Stream = Bytes;
    return Limit <= MaxCallSize && walkInput<Pass::Compare>(Call.Arguments) &&
           Used == Limit;
  }

  /// Both come after the input, and return the size of input and output.
  uint32_t give(const Entry &Call) {
    Limit = Used + Room;
    return walkOutput<true>(Call);
  }
  uint32_t take(const Entry &Call) {
    Limit = MaxCallSize;
    return walkOutput<false>(Call);
  }

  unsigned findOutput() const {
    unsigned Index = 0;
    while (Index + 1 != RegisterCount && !Applies.Operands[Index].IsWritten)
      ++Index;
    return Index;
  }

private:
  static constexpr uint64_t MaxPath = 4096, MaxVectorSize = 1024;
  /// The fields of struct msghdr, each in a word of its own.
  enum { Name, NameSize, Vector, VectorSize, ControlSize = 5, Flags };

  static uint64_t least(uint64_t A, uint64_t B) { return A < B ? A : B; }
  uint64_t word(uint64_t Array, unsigned Index) const {
    return Own.load(Array + Index * Own.wordSize(), Own.wordSize());
  }
  uint64_t number(unsigned Index) const {
    return Registers[Index] & Applies.Masks[Index];
  }

  //===--------------------------------------------------------------------===//
  // Input.
  //===--------------------------------------------------------------------===//

  template <Pass Now> bool bytes(uint64_t Address, uint64_t Size) {
    if (Size > Limit - Used)
      return false;
    char *At = Stream + Used;
    Used += Size;
    if (Now == Pass::Measure)
      return Own.isUsable(Address, Size);
    if (Now == Pass::Compare)
      return Own.equals(Address, At, Size);
    Own.read(Address, At, Size);
    return true;
  }

  template <Pass Now> bool value(uint64_t Value, unsigned Size) {
    if (Size > Limit - Used)
      return false;
    uint64_t Found = Value;
    if (Now == Pass::Write)
      __builtin_memcpy(Stream + Used, &Value, Size);
    if (Now == Pass::Compare)
      __builtin_memcpy(&Found, Stream + Used, Size);
    Used += Size;
    return Found == Value;
  }

  template <Pass Now>
  bool elements(const Operand &Array, uint64_t Address, uint64_t Size) {
    if (Now != Pass::Compare || !~Array.Compared)
      return bytes<Now>(Address, Size);
    if (Size > Limit - Used)
      return false;
    for (uint32_t At = 0, Byte = 0; At != Size; ++At) {
      if ((Array.Compared >> Byte & 1) &&
          char(Own.load(Address + At, 1)) != Stream[Used + At])
        return false;
      Byte = Byte + 1 == Array.Size ? 0 : Byte + 1;
    }
    Used += Size;
    return true;
  }

  bool reserve(uint64_t Address, uint64_t Size) {
    if (Size > MaxCallSize - Room)
      return false;
    Room += Size;
    return Own.isUsable(Address, Size);
  }

  /// The lengths are written as an array of struct iovec.
  template <Pass Now> bool vector(uint64_t Array, uint64_t Count, bool IsRead) {
    unsigned Word = Own.wordSize();
    if (Count > MaxVectorSize || !Own.isUsable(Array, Count * 2 * Word))
      return false;
    for (unsigned I = 0; I != Count; ++I) {
      uint64_t Start = word(Array, 2 * I), Size = word(Array, 2 * I + 1);
      if (!value<Now>(0, Word) || !value<Now>(Size, Word) ||
          !(IsRead ? bytes<Now>(Start, Size) : reserve(Start, Size)))
        return false;
    }
    return true;
  }

  uint32_t nameSize(uint64_t Header) const {
    return word(Header, Name) ? uint32_t(word(Header, NameSize)) : 0;
  }

  /// Control data can hold descriptors and credentials, and is for the monitor.
  template <Pass Now> bool message(uint64_t Header, bool IsRead) {
    uint64_t Start = word(Header, Name), Size = nameSize(Header);
    return !word(Header, ControlSize) && value<Now>(Start != 0, 1) &&
           reserve(Header, (Flags + 1) * Own.wordSize()) &&
           (IsRead ? bytes<Now>(Start, Size) : reserve(Start, Size)) &&
           vector<Now>(word(Header, Vector), word(Header, VectorSize), IsRead);
  }

  bool isForMonitor(uint64_t Path, uint64_t Size) const {
    // With its NUL, a path of seven characters has eight bytes.
    return isPathForMonitor(Size >= 7 ? Own.load(Path, 8) : 0,
                            Size >= 4 ? Own.load(Path + Size - 4, 4) : 0);
  }

  /// Sets Mark to what stands for a pointer among an entry's arguments: one
  /// more than the place of its input, or than a size that the call will
  /// overwrite.
  template <Pass Now> bool pointer(unsigned Index, uint64_t &Mark) {
    const Operand &Next = Applies.Operands[Index];
    uint64_t Address = Registers[Index];
    Mark = Used + 1;
    switch (Next.What) {
    case Form::Path: {
      uint64_t Size = Own.length(Address, MaxPath);
      return Size != MaxPath && !isForMonitor(Address, Size) &&
             bytes<Now>(Address, Size + 1);
    }
    case Form::Vector:
      return vector<Now>(Address, number(Next.From), Next.IsRead);
    case Form::Message:
      Mark = uint64_t(nameSize(Address)) + 1;
      return message<Now>(Address, Next.IsRead);
    case Form::Event:
      return Own.isUsable(Address, EventSize) &&
             bytes<Now>(Address, EventDataOffset);
    case Form::Array:
    case Form::Events:
      break;
    default:
      return false;
    }

    uint64_t Count = Next.Count == Amount::One ? 1 : number(Next.From);
    if (Next.Count == Amount::Pointer) {
      Count = Own.load(Registers[Next.From], 4);
      Mark = Count + 1;
    }
    if (Count > MaxCallSize)
      return false;
    uint64_t Size = uint64_t(uint32_t(Count)) * Next.Size;
    return (!Next.IsRead || elements<Now>(Next, Address, Size)) &&
           (!Next.IsWritten ||
            (reserve(Address, Size) && (Next.Count != Amount::Pointer ||
                                        reserve(Registers[Next.From], 4))));
  }

  template <Pass Now> bool walkInput(uint64_t *Arguments) {
    Used = Room = 0;
    uint64_t Difference = 0;
    for (unsigned I = 0; I != RegisterCount; ++I)
      if (Now == Pass::Write)
        Arguments[I] = number(I);
      else if (Now == Pass::Compare)
        Difference |= (Arguments[I] ^ Registers[I]) & Applies.Masks[I];
    if (Difference)
      return false;
    for (unsigned Left = Applies.Pointers; Left; Left &= Left - 1) {
      unsigned I = __builtin_ctz(Left);
      uint64_t Mark = 0;
      if (Applies.Operands[I].What == Form::ResultCopy
              ? !Own.isUsable(Registers[I], Own.wordSize())
              : Registers[I] && !pointer<Now>(I, Mark))
        return false;
      if (Now == Pass::Write)
        Arguments[I] = Mark;
      if (Now == Pass::Compare && Arguments[I] != Mark)
        return false;
    }
    return true;
  }

  //===--------------------------------------------------------------------===//
  // Output.
  //===--------------------------------------------------------------------===//

  template <bool Gives> void move(uint64_t Address, uint64_t Size) {
    Size = least(Size, Limit - Used);
    if (Gives)
      Own.read(Address, Stream + Used, Size);
    else
      Own.write(Address, Stream + Used, Size);
    Used += Size;
  }

  /// An int that says how much there is, and then what of it fitted.
  template <bool Gives>
  void moveMeasured(uint64_t Address, uint64_t SizeAt, uint64_t Before) {
    move<Gives>(SizeAt, 4);
    move<Gives>(Address, least(Before, Own.load(SizeAt, 4)));
  }

  template <bool Gives>
  void moveVector(uint64_t Array, uint64_t Count, uint64_t Size) {
    for (unsigned I = 0; I != least(Count, MaxVectorSize) && Size; ++I) {
      uint64_t Part = least(Size, word(Array, 2 * I + 1));
      move<Gives>(word(Array, 2 * I), Part);
      Size -= Part;
    }
  }

  template <bool Gives>
  void moveMessage(uint64_t Header, uint64_t Size, uint64_t NameRoom) {
    unsigned Word = Own.wordSize();
    moveVector<Gives>(word(Header, Vector), word(Header, VectorSize), Size);
    if (uint64_t Start = word(Header, Name))
      moveMeasured<Gives>(Start, Header + NameSize * Word, NameRoom);
    move<Gives>(Header + Flags * Word, 4);
  }

  template <bool Gives> uint32_t walkOutput(const Entry &Call) {
    uint64_t Result = Call.Result;
    bool Failed = Call.Result < 0 && Call.Result > -4096;
    for (unsigned Left = Applies.Outputs; Left; Left &= Left - 1) {
      unsigned I = __builtin_ctz(Left);
      const Operand &Next = Applies.Operands[I];
      uint64_t Address = Registers[I];
      if (!Address || (Failed && !Next.IsRead))
        continue;
      if (Next.What == Form::ResultCopy) {
        if (!Gives)
          Own.store(Address, Result, Own.wordSize());
      } else if (Next.What == Form::Vector) {
        moveVector<Gives>(Address, number(Next.From), Result);
      } else if (Next.What == Form::Message) {
        moveMessage<Gives>(Address, Result, Call.Arguments[I] - 1);
      } else if (Next.Count == Amount::Pointer) {
        moveMeasured<Gives>(Address, Registers[Next.From],
                            Call.Arguments[I] - 1);
      } else {
        uint64_t Count = Next.Count == Amount::One ? 1 : number(Next.From);
        if (Next.Count == Amount::Result)
          Count = least(Count, Result);
        move<Gives>(Address, uint64_t(uint32_t(Count)) * Next.Size);
      }
    }
    return Used;
  }

  Memory &Own;
  const Rule &Applies;
  const uint64_t *Registers;
  char *Stream = nullptr;
  uint32_t Used = 0, Limit = 0, Room = 0;
};

} // namespace mvx::agent

#endif // MVX_AGENT_CODEC_H
