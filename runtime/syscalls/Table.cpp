//===- Table.cpp - The words that rows are written in, and look-up --------===//

#include "runtime/syscalls/Table.h"
#include "runtime/abi/agent.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/fsmap.h>
#include <linux/futex.h>
#include <linux/hdreg.h>
#include <linux/if_packet.h>
#include <linux/if_tun.h>
#include <linux/kd.h>
#include <linux/nsfs.h>
#include <linux/random.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <linux/vt.h>
#include <memory>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <vector>

namespace mvx::syscalls {
namespace {

constexpr Argument Int{Kind::Int}, Flags{Kind::Flags}, Fd{Kind::Fd},
    DirFd{Kind::DirFd}, OpenFlags{Kind::OpenFlags}, OpenMode{Kind::OpenMode},
    Long{Kind::Long}, Size{Kind::Size}, Wide{Kind::Wide},
    Milliseconds{Kind::Milliseconds}, Address{Kind::Address},
    ResultCopy{Kind::ResultCopy}, Path{Kind::Path}, String{Kind::String},
    WaitMask{Kind::WaitMask}, WaitMaskPair{Kind::WaitMaskPair},
    Strings{Kind::Strings}, Action{Kind::Action},
    Notification{Kind::Notification}, MessageIn{Kind::Message},
    MessageOut{Kind::Message, Direction::Out};

constexpr Argument one(Direction Flow, const char *Fields) {
  return {Kind::Buffer, Flow, Count::One, 0, Fields};
}
constexpr Argument in(const char *Fields) { return one(Direction::In, Fields); }
constexpr Argument out(const char *Fields) {
  return one(Direction::Out, Fields);
}
constexpr Argument inOut(const char *Fields) {
  return one(Direction::InOut, Fields);
}
constexpr Argument timeLeft(const char *Fields) {
  return one(Direction::Remainder, Fields);
}
constexpr Argument given(uint8_t From, const char *Fields = "b") {
  return {Kind::Buffer, Direction::In, Count::Argument, From, Fields};
}
constexpr Argument updated(uint8_t From, const char *Fields) {
  return {Kind::Buffer, Direction::InOut, Count::Argument, From, Fields};
}
constexpr Argument filled(uint8_t From, const char *Fields = "b") {
  return {Kind::Buffer, Direction::Out, Count::Result, From, Fields};
}
constexpr Argument filledWhole(uint8_t From) {
  return {Kind::Buffer, Direction::Out, Count::Argument, From};
}
constexpr Argument measured(uint8_t From, const char *Fields = "b") {
  return {Kind::Buffer, Direction::Out, Count::Pointer, From, Fields};
}
constexpr Argument sizedByRequest(Direction Flow) {
  return {Kind::Buffer, Flow, Count::Request, 1};
}
constexpr Argument stringWithin(const char *Fields) {
  return {Kind::String, Direction::In, Count::One, 0, Fields};
}
constexpr Argument adjustment(const char *Fields) {
  return {Kind::Adjustment, Direction::InOut, Count::One, 0, Fields};
}
constexpr Argument counted(Direction Flow, Count Length, const char *Fields) {
  return {Kind::Buffer, Flow, Length, 0, Fields};
}
constexpr Argument typed(Argument Text) {
  Text.Typed = true;
  return Text;
}
constexpr Argument indirect(Direction Flow, const char *Fields) {
  return {Kind::Indirect, Flow, Count::One, 0, Fields};
}
constexpr Argument array(Kind What, Direction Flow, uint8_t From) {
  return {What, Flow, Count::Argument, From};
}
constexpr Argument gather(uint8_t From) {
  return array(Kind::Vector, Direction::In, From);
}
constexpr Argument scatter(uint8_t From) {
  return array(Kind::Vector, Direction::Out, From);
}
constexpr Argument peer(uint8_t From) {
  return array(Kind::SocketAddress, Direction::In, From);
}
constexpr Argument timeLimit(const char *Fields) {
  return {Kind::TimeLimit, Direction::In, Count::One, 0, Fields};
}
constexpr Argument fileTimes(const char *Fields) {
  return {Kind::FileTimes, Direction::In, Count::One, 0, Fields};
}

constexpr Argument FdSet = array(Kind::Bits, Direction::InOut, 0),
                   MessagesIn = array(Kind::Messages, Direction::In, 2),
                   MessagesOut = array(Kind::Messages, Direction::Out, 2),
                   Room = inOut("i");

// The kernel's structures. With 32-bit words, half of Time64's tv_nsec is
// padding.
constexpr const char *Time = "ll", *Time64 = "qq|qiI", *Timer = "llll",
                     *Timer64 = "qi4xqi4x", *Stat = "@stat",
                     *Stat64 = "q4x5iq4xqiq6iq", *Statx = "32q",
                     *StatFs = "7lii7l", *StatFs64 = "ii5q9i", *Usage = "18l",
                     *Limit = "ll", *Limit64 = "qq", *SignalSet = "8b",
                     *SignalInfo = "3i4x2ic24i|5ic24i8x",
                     *QueuedInfo = "iiiIiic|iiiiic", *PollFd = "ihH",
                     *Event = "@epoll_event", *OldId = "@old_uid",
                     *Lock = "hhllI", *Lock64 = "hhqqI", *Termios = "4i20b",
                     *Termios2 = "4i20bii", *Interface = "n24B|n16B",
                     *Timex = "i4li8li5l12i", *Timex64 = "i4x4qi4x8qi4x5q12i";

/// A row under construction.
struct Builder : Row {
  constexpr Builder with(unsigned More) const {
    Builder Copy = *this;
    Copy.Traits |= More;
    return Copy;
  }
  constexpr Builder whenBits(uint8_t Index, uint64_t Mask,
                             uint64_t Value) const {
    Builder Copy = *this;
    Copy.Conditions[Conditions[0].Mask != 0] = {Index, Mask, Value};
    return Copy;
  }
  constexpr Builder when(uint8_t Index, uint32_t Value,
                         const char *Label = nullptr) const {
    Builder Copy = whenBits(Index, UINT32_MAX, Value);
    Copy.Request = Label;
    return Copy;
  }
  constexpr Builder whenNull(uint8_t Index) const {
    return whenBits(Index, UINT64_MAX, 0);
  }
  constexpr Builder needing(uint8_t Features) const {
    Builder Copy = *this;
    Copy.Needs = Features;
    return Copy;
  }
  constexpr Builder madeAs(const char *Call) const {
    Builder Copy = *this;
    Copy.MadeAs = Call;
    return Copy;
  }
  constexpr Builder failing(int Code) const {
    Builder Copy = *this;
    Copy.Error = Code;
    return Copy;
  }
  constexpr Builder because(const char *Why) const {
    Builder Copy = *this;
    Copy.Reason = Why;
    return Copy;
  }
};

template <Handling How> struct Verb {
  template <typename... Ts>
  constexpr Builder operator()(const char *Name, Ts... Args) const {
    return {{Name, How, {Args...}}};
  }
};

constexpr Verb<Handling::Private> own;
constexpr Verb<Handling::Absent> absent;
constexpr Verb<Handling::Identity> identity;
constexpr Verb<Handling::Once> once;
constexpr Verb<Handling::Each> each;
constexpr Verb<Handling::Map> map;
constexpr Verb<Handling::Deny> deny;
constexpr Verb<Handling::Exit> end;
constexpr Verb<Handling::Clone> spawn;
constexpr Verb<Handling::Exec> exec;
constexpr Verb<Handling::Meet> meet;
constexpr Verb<Handling::Refuse> refuse;

template <typename... Ts> constexpr Builder lack(const char *Name, Ts... Args) {
  return deny(Name, Args...).failing(ENOSYS);
}

using enum arch::Feature;
constexpr unsigned ChangesFile =
    O_ACCMODE | O_CREAT | O_TRUNC | (O_TMPFILE & ~O_DIRECTORY);
constexpr unsigned Namespaces = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS |
                                CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |
                                CLONE_NEWNET;

constexpr Row Rows[] = {
#include "runtime/syscalls/Calls.def"
#include "runtime/syscalls/Ipc.def"
#include "runtime/syscalls/Requests.def"
#include "runtime/syscalls/Unsupported.def"
};

} // namespace

int Row::number(Abi Which) const {
  return Needs & ~archOf(Which).Features
             ? NoNumber
             : numberOf(Which, MadeAs ? MadeAs : Name);
}

bool Row::matches(const Arguments &Values) const {
  for (const Condition &Test : Conditions)
    if ((Values[Test.Index] & Test.Mask) != Test.Value)
      return false;
  return true;
}

std::span<const Row> allRows() { return Rows; }

std::span<const Row *const> rowsOf(Abi Which, uint64_t Number) {
  using Index = std::array<std::vector<const Row *>, NumberLimit>;
  static std::array<std::unique_ptr<Index>, arch::AllAbis.size()> Indexes;
  std::unique_ptr<Index> &Known = Indexes[unsigned(Which)];
  if (!Known) {
    Known = std::make_unique<Index>();
    for (const Row &Entry : Rows)
      if (int Own = Entry.number(Which); Own != NoNumber)
        Known->at(Own).push_back(&Entry);
  }
  if (Number >= NumberLimit)
    return {};
  return (*Known)[Number];
}

const Row *findRow(Abi Which, uint64_t Number, const Arguments &Values) {
  for (const Row *Entry : rowsOf(Which, Number))
    if (Entry->matches(Values))
      return Entry;
  return nullptr;
}

const Row *findRow(std::string_view Name, const Arguments &Values) {
  for (const Row &Entry : Rows)
    if (Name.starts_with(Entry.Name[0]) && Name == Entry.Name &&
        Entry.matches(Values))
      return &Entry;
  return nullptr;
}

} // namespace mvx::syscalls
