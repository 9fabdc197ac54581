//===- Machine.h - The agent's memory, calls and waits ----------*- C++ -*-===//

#ifndef MVX_AGENT_MACHINE_H
#define MVX_AGENT_MACHINE_H

#include "runtime/agent/Events.h"
#include "runtime/agent/Protocol.h"
#include "runtime/agent/Shadow.h"

// In Entry.S.
extern "C" {
/// Copies bytes. The monitor can cut this short after a fault.
void agentCopy(void *To, const void *From, size_t Size);
/// Makes the call in Words, a number and six arguments, unless Attention tells
/// of a signal. Only this instruction gets the program's calls past seccomp.
long agentGate(const unsigned long *Words, const uint32_t *Attention);
/// A call that every variant may make.
long agentOwnCall(long Number, const void *A, long B, long C, const void *D);
[[gnu::visibility("hidden")]] extern const mvx::agent::RuleIndex AgentRules;
}

namespace mvx::agent {

inline constexpr bool Is64Bit = sizeof(long) == 8;
#ifdef __aarch64__
/// Such a variant is always a follower.
inline constexpr bool CanLead = false;
inline void relax() { __builtin_arm_yield(); }
#else
inline constexpr bool CanLead = true;
inline void relax() { __builtin_ia32_pause(); }
#endif

constexpr long byAbi(long X86_64, long I386, long AArch64 = -1) {
  return !CanLead ? AArch64 : Is64Bit ? X86_64 : I386;
}
inline constexpr long CallFutex = byAbi(202, 240, 98),
                      CallYield = byAbi(24, 158, 124),
                      CallClock = byAbi(228, 265, 113),
                      CallWrite = byAbi(1, 4, 64), CallStat = byAbi(5, 197),
                      CallStatAt = byAbi(262, 300), CallReadAt = byAbi(17, 180),
                      CallControl = byAbi(72, 221),
                      CallOwnName = byAbi(51, 367),
                      CallPeersName = byAbi(52, 368), CallSend = byAbi(44, 369),
                      CallGetOption = byAbi(55, 365);
inline constexpr long Interrupted = -4, TimedOut = -110;

template <typename T> T *at(uint64_t Address) {
  return reinterpret_cast<T *>(uintptr_t(Address));
}

inline uint32_t peek(const uint32_t &Word) {
  return __atomic_load_n(&Word, __ATOMIC_ACQUIRE);
}

/// There is no fence, which would wait for the other processor's cache. A
/// later load of IsAsleep may therefore pass this store: see sleep().
inline void publish(uint32_t &Word, uint32_t Value) {
  __atomic_store_n(&Word, Value, __ATOMIC_RELEASE);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/// The variant's memory, for a Codec. A bad address faults, and the monitor
/// makes the agent decline.
class OwnMemory {
public:
  explicit OwnMemory(const mvx_process &Process) : Process(Process) {}

  static constexpr unsigned wordSize() { return sizeof(long); }
  /// An agent on AArch64 declines the calls of epoll.
  static constexpr unsigned eventDataOffset() { return EventDataOffset; }

  static uint64_t load(uint64_t Address, unsigned Size) {
    uint64_t Value = 0;
    __builtin_memcpy(&Value, at<char>(Address), Size);
    return Value;
  }
  static void store(uint64_t Address, uint64_t Value, unsigned Size) {
    __builtin_memcpy(at<char>(Address), &Value, Size);
  }
  static void read(uint64_t Address, char *To, size_t Size) {
    agentCopy(To, at<char>(Address), Size);
  }
  static void write(uint64_t Address, const char *From, size_t Size) {
    agentCopy(at<char>(Address), From, Size);
  }

  static bool equals(uint64_t Address, const char *Bytes, size_t Size) {
    constexpr size_t Word = sizeof(long), Line = 64;
    auto Difference = [&](size_t At, unsigned Width) {
      return size_t(load(Address + At, Width) ^
                    load(uintptr_t(Bytes + At), Width));
    };
    size_t At = 0, Found = 0;
    for (; Size - At >= Line; At += Line)
      for (size_t Part = 0; Part != Line; Part += Word)
        Found |= Difference(At + Part, Word);
    for (; Size - At >= Word; At += Word)
      Found |= Difference(At, Word);
    for (; At != Size; ++At)
      Found |= Difference(At, 1);
    return !Found;
  }

  static uint64_t length(uint64_t Address, size_t Limit) {
    size_t Size = 0;
    while (Size != Limit && at<char>(Address)[Size])
      ++Size;
    return Size;
  }

  /// The pages of a shared mapping come and go at the monitor's will.
  bool isUsable(uint64_t Address, uint64_t Size) const {
    for (uint32_t I = 0; I != Process.shared_count; ++I)
      if (Address < Process.shared[I].end &&
          Process.shared[I].start < Address + Size)
        return false;
    if (!HeedsShadow)
      return true;
    const char *Shadow = at<char>(shadowOf(uintptr_t(Address), wordSize()));
    return countAddressable(Shadow, Address, Size) == Size;
  }

  /// Memory that ASan has poisoned is not usable either.
  bool HeedsShadow = false;

private:
  const mvx_process &Process;
};

/// Returns the processor's number, which Linux keeps in the limit of a segment.
inline uint32_t notePlace(Party &Self) {
  uint32_t Limit = 0;
#ifndef __aarch64__
  __asm__ volatile("lsl %1, %0" : "+r"(Limit) : "r"(0x7b) : "cc");
#endif
  // Others read this line, so it is written only when it changes.
  if (Self.Processor != Limit)
    Self.Processor = Limit;
  return Limit;
}

/// A call of the leader's agent itself, which does not block. So it is made
/// even if the monitor closes the gate for a signal.
template <typename... Types> long gateCall(long Number, Types... Arguments) {
  const uint32_t NoAttention = 0;
  unsigned long Words[1 + RegisterCount] = {(unsigned long)Number,
                                            (unsigned long)Arguments...};
  long Result = NotMade;
  while (Result == NotMade)
    Result = agentGate(Words, &NoAttention);
  return Result;
}

/// Of struct stat, or stat64 on i386.
inline constexpr uint32_t StatusSize = Is64Bit ? 144 : 96;

/// The low half of the number of the file with this Status.
inline uint32_t inodeOf(const char *Status) {
  return OwnMemory::load(uintptr_t(Status + (Is64Bit ? 8 : 88)), 4);
}

/// Of struct stat.
inline constexpr uint32_t ModeOffset = Is64Bit ? 24 : 16, TypeMask = 0170000;

/// A file of /proc, which may be a stream of messages, has the size 0 and does
/// not count.
inline bool isRegularFile(const char *Status) {
  constexpr uint32_t Regular = 0100000, Size = Is64Bit ? 48 : 44;
  return (OwnMemory::load(uintptr_t(Status + ModeOffset), 4) & TypeMask) ==
             Regular &&
         OwnMemory::load(uintptr_t(Status + Size), 8);
}

/// Whether reading the file with this Status takes nothing from anybody else.
inline bool isUnchangedByReading(const char *Status) {
  constexpr uint32_t Characters = 0020000, Device = Is64Bit ? 40 : 32;
  constexpr uint64_t Null = 0x103, Zero = 0x105, Random = 0x108,
                     URandom = 0x109;
  if ((OwnMemory::load(uintptr_t(Status + ModeOffset), 4) & TypeMask) !=
      Characters)
    return isRegularFile(Status);
  uint64_t Which = OwnMemory::load(uintptr_t(Status + Device), 8);
  return Which == Null || Which == Zero || Which == Random || Which == URandom;
}

struct Time {
  long Seconds, Nanoseconds;
};

/// The result wraps round.
inline uint32_t inMicroseconds(Time Given) {
  return uint32_t(Given.Seconds) * 1'000'000 +
         uint32_t(Given.Nanoseconds) / 1000;
}

inline Time readClock() {
  constexpr int Monotonic = 1;
  Time Now = {};
  gateCall(CallClock, Monotonic, &Now);
  return Now;
}

inline void wake(const uint32_t &Word) {
  constexpr long Wake = 1, Everyone = 0x7fffffff;
  agentOwnCall(CallFutex, &Word, Wake, Everyone, nullptr);
}

/// Sleeps while Word is Seen. Returns false after a tenth of a second, if that
/// IsLimit.
///
/// The other side may have just missed IsAsleep, with its new value still on
/// the way. So the word is watched for far longer than a store takes, and even
/// an endless sleep starts with a limited one. Whoever writes a copy of the
/// word always wakes, so that needs no Looks.
inline bool sleep(Party &Self, const uint32_t &Word, uint32_t Seen,
                  bool IsLimit, unsigned Looks = 200) {
  constexpr long Tenth[] = {0, 100'000'000}, Wait = 0;
  __atomic_fetch_add(&Self.IsAsleep, 1, __ATOMIC_SEQ_CST);
  for (unsigned I = 0; I != Looks && peek(Word) == Seen; ++I)
    relax();
  long Result = agentOwnCall(CallFutex, &Word, Wait, int(Seen), Tenth);
  if (Result == TimedOut && !IsLimit)
    Result = agentOwnCall(CallFutex, &Word, Wait, int(Seen), nullptr);
  __atomic_fetch_sub(&Self.IsAsleep, 1, __ATOMIC_RELAXED);
  notePlace(Self);
  return Result != TimedOut;
}

/// Has this party's news sent to one that is Apart from it: by the monitor, or
/// else by the deputy that holds the other end of descriptor 0.
inline void knock(Distance Apart) {
  if (Apart == Distance::FarFollower)
    agentOwnCall(MVX_MEET_CALL, at<void>(MVX_MEET_MARK + MVX_MEET_KNOCK), 0, 0,
                 nullptr);
  else
    agentOwnCall(CallWrite, nullptr, long(&Apart), 1, at<void>(MVX_MEET_KNOCK));
}

enum class Patience { Bounded, Endless };

/// Waits until Other has reached Goal. A Bounded wait gives up if Other is in
/// the monitor, if Attention is set, or after a tenth of a second.
///
/// Spinning pays only while Other runs, which it cannot on this processor. It
/// lasts longer than waking a sleeper takes, or two variants would keep putting
/// each other to sleep. Sleeping has a further cost: a virtual machine often
/// wakes a thread on the waker's processor, so that the two then share one. So
/// a variant that is only a little ahead stays awake for some milliseconds, and
/// yields to whatever else wants the processor. In a busy server it never
/// spins, since other threads and the peers have work to do.
[[gnu::noinline]] inline bool keepWaiting(Party &Self, const Party &Other,
                                          uint32_t Goal, Patience Kind,
                                          const uint32_t &Attention) {
  constexpr unsigned Spins = 6000, SpinsPerLook = 16, SpinsPerYield = 128;
  constexpr int YieldBudget = 1024, CostWhenNear = 32;
  bool IsBounded = Kind == Patience::Bounded, IsNear = false;
  bool IsCrowded = peek(Self.IsBatching) | peek(Other.IsBatching);
  int Budget = YieldBudget;
  for (unsigned Spun = 0, SpinUntil = Spins;;) {
    uint32_t Seen = peek(Other.Progress);
    if (hasReached(Seen, Goal))
      return true;
    if (IsBounded && ((Seen & Away) || peek(Attention)))
      return false;

    if (Other.Apart != Distance::Near) {
      if (peek(Self.Told) != peek(Self.Progress))
        knock(Other.Apart);
      if (!sleep(Self, Other.Progress, Seen, IsBounded, 0))
        return hasReached(peek(Other.Progress), Goal);
      continue;
    }
    if (IsCrowded && Budget > 0) {
      Budget -= IsBounded ? 1 : CostWhenNear;
      SpinUntil = Spun;
      agentOwnCall(CallYield, nullptr, 0, 0, nullptr);
      continue;
    }
    if (Spun % SpinsPerLook == 0)
      IsNear = peek(Other.Processor) == notePlace(Self);
    if (!IsNear && Spun != SpinUntil) {
      ++Spun;
      relax();
    } else if ((IsNear || IsBounded) && Budget > 0) {
      Budget -= IsNear ? CostWhenNear : 1;
      SpinUntil += IsNear ? 0 : SpinsPerYield;
      agentOwnCall(CallYield, nullptr, 0, 0, nullptr);
    } else if (!sleep(Self, Other.Progress, Seen, IsBounded)) {
      return hasReached(peek(Other.Progress), Goal);
    }
  }
}

inline bool await(Party &Self, const Party &Other, uint32_t Goal, Patience Kind,
                  const uint32_t &Attention) {
  return hasReached(peek(Other.Progress), Goal) ||
         keepWaiting(Self, Other, Goal, Kind, Attention);
}

} // namespace mvx::agent

#endif // MVX_AGENT_MACHINE_H
