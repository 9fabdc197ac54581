//===- Shortcut.h - One call of the leader's, and the outbox ----*- C++ -*-===//
//
// Decides whether the call's output is held, and whether it takes input from a
// connection of the program's own. Outbox.h has the idea.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_AGENT_SHORTCUT_H
#define MVX_AGENT_SHORTCUT_H

#include "runtime/agent/Dispatcher.h"

namespace mvx::agent {

class Shortcut {
public:
  Shortcut(const mvx_thread &Thread, const Rule &Applies,
           const uint64_t *Registers)
      : Thread(Thread), Applies(Applies), Registers(Registers),
        Fd(Registers[0]),
        Box(at<Outbox>(at<ThreadState>(Thread.self + ThreadStateOffset)->Box)),
        IsOpen(Box && peek(Box->IsOpen)) {
    // Any other call's first argument is no socket, or is of no interest.
    if (Box && Box->HighestFd && !Box->IsBarred &&
        (Applies.Use >= Traffic::Receives ||
         Applies.Effect >= FileEffect::Copies))
      Peer = Box->find(Fd);
  }

  bool isOpen() const { return IsOpen; }
  /// Nothing is held, or about to be.
  bool isIdle() const {
    return !IsOpen && (!Box || Box->hasSent(peek(Box->Held)));
  }
  bool mayBeBrief() const { return IsOpen && agent::mayBeBrief(Applies.Use); }

  bool needsMonitor() {
    if (!Peer)
      return false;
    // From here on, no other thread's write is held for it.
    if (Applies.Effect == FileEffect::Closes)
      Peer->reset(false);
    return Peer->Owed || (!IsOpen && sendsOwn() && sender().asksToOpen(Fd));
  }

  bool readsOwn() const {
    return Applies.Use == Traffic::Receives && Peer && Peer->IsOwn;
  }
  bool readsOwnAtOnce() { return readsOwn() && sender().canOvertake(Fd); }

  bool opensRegularFile() const {
    constexpr int Here = -100;
    bool HasFolder = Applies.Operands[1].What == Form::Path;
    char Status[StatusSize];
    return gateCall(CallStatAt, HasFolder ? int(Fd) : Here,
                    Registers[HasFolder], Status, 0) == 0 &&
           isRegularFile(Status);
  }

  /// What hold() needs in the ring, after the call's own bytes.
  uint32_t room() const {
    return Applies.Use == Traffic::SendsFile && IsOpen && sendsOwn() &&
                   Registers[3] <= Outbox::LargestParcel
               ? Registers[3]
               : 0;
  }

  /// Input is the call's in the ring, and is followed by OutputRoom. Returns
  /// the call's result if its output is now held, and otherwise 0.
  long hold(uint32_t Goal, char *Input, uint32_t InputSize,
            uint32_t OutputRoom) {
    if (!IsOpen || !sendsOwn())
      return 0;
    uint32_t Flags = Applies.Flags ? Registers[Applies.Flags] : 0;
    Parcel Label = {Thread.self, Goal, Fd, Flags, 0};
    if (Applies.Use == Traffic::SendsFile)
      return holdFile(Label, Input, Input + InputSize + OutputRoom);
    Payload Data = payloadOf(Input, InputSize);
    bool IsHeld = Data.Size && Data.Size <= Outbox::LargestParcel &&
                  !(Flags & ~(DontWait | NoSignal | MoreToCome)) &&
                  sender().hold(Label, Data);
    return IsHeld ? Data.Size : 0;
  }

  /// Returns false to decline. Sending may have met an error that is this
  /// call's.
  bool drain() { return !Box || (sender().drain() && (!Peer || !Peer->Owed)); }

  /// The call has been made. Returns the result that the program gets.
  long note(long Result) {
    if (Applies.Use == Traffic::Accepts && Box && Result >= 0)
      Box->adopt(Result);
    if (!Peer || Result == NotMade)
      return Result;
    if (Applies.Use == Traffic::Tunes || Applies.Effect == FileEffect::Alters)
      Peer->IsExamined = false;
    if (Applies.Use != Traffic::Receives || Result > 0 || Result == TryAgain)
      return Result;
    // The program has learnt that the connection is over.
    Peer->RoomLeft = 0;
    return Result ? Result : sender().explainEnd(*Peer);
  }

private:
  Dispatcher sender() const { return {*Box, Thread}; }

  bool sendsOwn() const {
    return (Applies.Use == Traffic::Sends ||
            Applies.Use == Traffic::SendsFile) &&
           Peer && Peer->IsOwn;
  }

  /// It has no bytes if the call names an address.
  Payload payloadOf(const char *Input, uint32_t Size) const {
    Form What = Applies.Operands[1].What;
    if (What == Form::Array || !Size)
      return {Input, Size, 0};
    if (What == Form::Message && (--Size, *Input++))
      return {};
    Payload Data = {Input, 0, 0};
    for (uint32_t At = 0; At != Size; ++Data.Pieces) {
      uint32_t Part = OwnMemory::load(uintptr_t(Input + At + sizeof(long)), 4);
      Data.Size += Part;
      At += Payload::Heading + Part;
    }
    return Data;
  }

  /// The file may change or be closed, so its bytes are read now. Without an
  /// offset of the call's own, that would have an effect.
  [[gnu::noinline]] long holdFile(Parcel Label, const char *Input, char *Room) {
    if (!room() || !Registers[2] || Applies.Operands[2].Size != 8)
      return 0;
    uint64_t Offset = OwnMemory::load(uintptr_t(Input), 8);
    // If this faults, the agent can still decline.
    *at<volatile char>(Registers[2]) = char(Offset);
    char Status[StatusSize];
    if (gateCall(CallStat, uint32_t(Registers[1]), Status) != 0 ||
        !isRegularFile(Status))
      return 0;
    long Size = gateCall(CallReadAt, uint32_t(Registers[1]), Room, room(),
                         Offset, Offset >> 32);
    if (Size <= 0 || !sender().hold(Label, {Room, uint32_t(Size), 0}))
      return 0;
    OwnMemory::store(Registers[2], Offset + Size, 8);
    return Size;
  }

  const mvx_thread &Thread;
  const Rule &Applies;
  const uint64_t *Registers;
  uint32_t Fd;
  /// Either may be null.
  Outbox *Box;
  Connection *Peer = nullptr;
  bool IsOpen;
};

} // namespace mvx::agent

#endif // MVX_AGENT_SHORTCUT_H
