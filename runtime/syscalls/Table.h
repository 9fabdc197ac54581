//===- Table.h - Linux's system calls, as data ------------------*- C++ -*-===//
//
// One row says all that there is to know about a call: who executes it, and
// what each argument is. Comparing, copying results, printing and the seccomp
// filter are all derived from it. For example
//
//     once("read", Fd, filled(2), Size)
//
// says that the leader alone executes read, and that its second argument
// receives as many bytes as it returns, but at most as many as argument 2
// (counting from 0) allows. A call whose meaning depends on an argument, such
// as ioctl, has several rows with conditions; the first that matches applies.
// The calls' numbers are in runtime/arch.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SYSCALLS_TABLE_H
#define MVX_SYSCALLS_TABLE_H

#include "runtime/arch/Arch.h"

#include <cerrno>
#include <span>

namespace mvx::syscalls {

using arch::Abi, arch::Arguments, arch::Extent, arch::Memory, arch::Remote;
using arch::loadSigned, arch::loadUnsigned, arch::MaxArguments, arch::NoNumber;
using arch::wordSize;

/// Who executes a call. All but Private, Absent and Identity wait until every
/// variant has made the same call.
enum class Handling : uint8_t {
  /// Concerns only the caller's own memory or thread: executed at once.
  Private,
  /// Fails at once with ENOSYS, unseen by the monitor.
  Absent,
  /// Executed at once, but returns the leader's process or thread ID.
  Identity,
  /// The leader executes it, and the followers get its results.
  Once,
  /// Changes state that each process has for itself: all execute it.
  Each,
  /// Maps the leader's file into each variant.
  Map,
  /// Fails with Row::Error, as on a kernel or device without it, and is named.
  Deny,
  Exit,
  /// Makes a process or thread in each variant.
  Clone,
  Exec,
  /// Only brings the variants together: see runtime/abi/agent.h.
  Meet,
  /// Stops the program with an error that names the call: to fail is unsafe.
  Refuse,
};

enum Trait : uint32_t {
  /// Changes nothing outside, provided that its descriptors are private to the
  /// variant. A loader or a sanitizer's runtime may make it alone.
  Alone = 1 << 0,
  /// Sanitizers' runtimes make it through the C library.
  ViaLibc = 1 << 1,
  /// May send or unblock a signal, which must arrive before it returns.
  Signals = 1 << 2,
  /// Returns a descriptor for its path.
  Opens = 1 << 3,
  /// Closes its first argument.
  Closes = 1 << 4,
  /// Makes its second argument a copy of its first.
  Replaces = 1 << 5,
  /// Closes the descriptors from its first argument to its second.
  ClosesRange = 1 << 6,
  /// Follows a symbolic link at the end of its path, to read the target.
  Follows = 1 << 7,
  /// Returns the target of the symbolic link at its path.
  ReadsLink = 1 << 8,
  /// C libraries invent names for it, from the results of Entropy calls.
  Creates = 1 << 9,
  Entropy = 1 << 10,
  /// Restores all registers, so that it has no result.
  Resumes = 1 << 11,
  /// Its one argument points to an array of the real ones.
  Packed = 1 << 12,
  /// Returns two new descriptors through its first argument.
  MakesPipe = 1 << 13,
  /// Reads or measures a file's contents rather than its attributes.
  Contents = 1 << 15,
  /// Returns a copy of its descriptor.
  Copies = 1 << 16,
  /// Changes the working directory.
  ChangesFolder = 1 << 17,
  /// A mere question, which the C library asks on a sanitizer's behalf. A
  /// variant makes it alone if the others are at another call.
  Incidental = 1 << 18,
  /// Shows or sets a thread's processors, which the monitor must have released.
  Affinity = 1 << 23,
  /// It is private, and fills a buffer that its row does not describe.
  Fills = 1 << 14,
  /// It is private, but may wait for a thread that needs the caller's turn.
  Sleeps = 1 << 27,

  /// Concerns the caller's own restrictions: see monitor/local/Hardening.h.
  Hardens = 1 << 26,

  // These three are for agent/Descriptors.h.
  /// Changes what it means to read or close its descriptor.
  Alters = 1 << 19,
  /// Takes a lock that closing any descriptor of the file releases.
  Locks = 1 << 22,
  /// Fills a struct stat, for its descriptor unless it has a path.
  Describes = 1 << 24,

  // These three are for agent/Outbox.h.
  /// Returns a socket that no other process has.
  MakesSocket = 1 << 20,
  /// Appends bytes to its first argument, if that is a socket.
  Sends = 1 << 21,
  /// Sets an option of a socket.
  Tunes = 1 << 25,

  // The agent handles calls with one of these, without the monitor.
  /// Changes nothing that can be seen outside. The leader may run ahead.
  Query = 1 << 28,
  /// Only takes input, or waits for it. The leader may run ahead with
  /// --lockstep=selective, or on the Contents of a file that is its own.
  Input = 1 << 29,
  Frequent = 1 << 30,
};

enum class Kind : uint8_t {
  None,
  // Numbers. Only the bits that the kernel looks at are compared.
  Int,
  Flags,
  Fd,
  /// A descriptor or AT_FDCWD.
  DirFd,
  /// A Call has them as the native ABI spells them.
  OpenFlags,
  /// A mode that counts only if the OpenFlags before it create a file.
  OpenMode,
  Long,
  Size,
  /// A timeout in milliseconds that the kernel does not count down in place.
  Milliseconds,
  /// 64 bits, which take two registers if words have 32.
  Wide,
  /// An address in the variant's own memory, or anything else that may differ.
  Address,

  /// Null, or where a copy of the result goes. Sanitizers replace a null.
  ResultCopy,

  // Pointers. What they point to is compared or copied.
  /// A file name.
  Path,
  /// The kernel reads no more of it than Argument::Fields, if that is given.
  String,
  /// An array of elements of Argument::Fields.
  Buffer,
  /// An array of struct iovec.
  Vector,
  SocketAddress,
  /// A struct msghdr, or an array of struct mmsghdr.
  Message,
  Messages,
  /// An fd_set.
  Bits,
  /// A signal mask that applies during the call, or pselect's pointer to one.
  WaitMask,
  WaitMaskPair,
  /// A struct sigaction, of which only the kind of handler is compared.
  Action,
  /// A timeout that the kernel does not count down in place.
  TimeLimit,
  /// The two times of utimensat.
  FileTimes,
  /// An array of strings that ends in a null pointer.
  Strings,
  /// A struct sigevent.
  Notification,
  /// A struct timex, whose first field says which of the others count.
  Adjustment,
  /// A count and a pointer to the elements: struct sock_fprog, which is read,
  /// or struct ifconf, which is filled.
  Indirect,
};

enum class Direction : uint8_t {
  In,
  /// Written if the call succeeds.
  Out,
  /// Read, and perhaps written whether or not the call succeeds.
  InOut,
  /// Written if a signal interrupts the call.
  Remainder,
};

/// Where the number of elements comes from.
enum class Count : uint8_t {
  One,
  /// The argument Argument::From.
  Argument,
  /// The result, but at most the argument Argument::From.
  Result,
  /// The int that the argument Argument::From points to: the lesser of its
  /// values before and after the call.
  Pointer,
  /// One or two, by the version in the header that Argument::From points to.
  Capabilities,
  /// The size of the set of semaphores that the argument Argument::From names.
  Semaphores,
  /// The size in the number of an ioctl, which is the argument Argument::From.
  Request,
};

struct Argument {
  Kind What = Kind::None;
  Direction Flow = Direction::In;
  Count Length = Count::One;
  uint8_t From = 0;
  /// See Shape.h.
  const char *Fields = "b";
  /// A long that is not counted comes first: a System V message's type.
  bool Typed = false;

  constexpr bool isPointer() const { return What >= Kind::Path; }
  constexpr bool isInput() const {
    return Flow == Direction::In || Flow == Direction::InOut;
  }
};

/// Holds if (argument Index & Mask) == Value. The default always holds.
struct Condition {
  uint8_t Index = 0;
  uint64_t Mask = 0;
  uint64_t Value = 0;
};

struct Row {
  const char *Name;
  Handling How;
  std::array<Argument, MaxArguments> Args = {};
  std::array<Condition, 2> Conditions = {};
  uint32_t Traits = 0;
  /// The name of the value that the first condition asks for.
  const char *Request = nullptr;
  /// For Handling::Refuse: why it must not just fail.
  const char *Reason = nullptr;
  /// For Handling::Deny.
  int Error = EPERM;
  /// The arch::Features without which it does not apply.
  uint8_t Needs = 0;
  /// The call whose number it shares, if it has none of its own.
  const char *MadeAs = nullptr;

  int number(Abi Which) const;
  constexpr bool has(Trait Which) const { return Traits & Which; }
  constexpr bool isFrequent() const {
    return Traits & (Query | Input | Frequent);
  }

  /// The index of the first argument of this kind, or -1.
  constexpr int find(Kind What) const {
    for (unsigned I = 0; I != MaxArguments; ++I)
      if (Args[I].What == What)
        return I;
    return -1;
  }

  bool matches(const Arguments &Values) const;
};

std::span<const Row> allRows();

/// The rows of a number, in order. Those from NumberLimit on have none.
std::span<const Row *const> rowsOf(Abi Which, uint64_t Number);
inline constexpr unsigned NumberLimit = 512;

/// The row for a call, or null if Linux had no such call when this was written.
const Row *findRow(Abi Which, uint64_t Number, const Arguments &Values);

/// The first row of this name whose conditions hold, or null.
const Row *findRow(std::string_view Name, const Arguments &Values = {});

} // namespace mvx::syscalls

#endif // MVX_SYSCALLS_TABLE_H
