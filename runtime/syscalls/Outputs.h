//===- Outputs.h - What a call wrote into its caller's memory ---*- C++ -*-===//

#ifndef MVX_SYSCALLS_OUTPUTS_H
#define MVX_SYSCALLS_OUTPUTS_H

#include "runtime/syscalls/Record.h"

#include <optional>

namespace mvx::syscalls {

/// Results by which the kernel says that a signal interrupted a call. They
/// become EINTR or a restart, and no program sees them.
inline constexpr int64_t RestartUnlessHandled = -514;
constexpr bool isInterruption(int64_t Result) {
  return Result == -512 || Result == -513 || Result == RestartUnlessHandled ||
         Result == -516;
}

using arch::isError;

/// One thing that a call has written, without addresses or word sizes.
struct Output {
  enum PartKind : uint8_t {
    /// Data fills the argument's buffer, as far as that has room. Bytes whose
    /// structure the table does not know, such as an option's, stay as they
    /// are.
    Bytes,
    /// Numbers and Padding are an array of them: see Shape::unpack.
    Structures,
    /// A long at the start of the buffer, such as a System V message's type.
    Word,
    /// Data fills the elements of a Kind::Indirect, and its size is their
    /// count.
    Indirect,
    /// Data fills a vector. The number is the size that the call reported.
    Scattered,

    // The other parts of a message.
    /// Data is the sender's address, of which only the start may have fitted.
    Name,
    /// Each entry has two numbers: the size of its share of Data, and its level
    /// and type.
    Control,
    Flags,
    Length,
  };

  unsigned Argument;
  PartKind Part;
  /// Its place in an array of messages.
  unsigned Message = 0;
  std::vector<int64_t> Numbers = {};
  std::string Padding = {};
  std::shared_ptr<const Payload> Data = {};
};

/// What a call has returned and written, in one form for every ABI.
struct Reply {
  int64_t Result;
  std::vector<Output> Outputs = {};
  /// The row whose arguments the outputs name.
  const Row *Entry = nullptr;
};

/// The reply's payloads are read from Source when they are delivered, so the
/// variant must stay stopped until then.
Reply gatherReply(const Call &Executed, const Memory &Source, int64_t Result);

/// Gives a variant that did not execute a call all that the kernel wrote for
/// one that did. The two calls' records must be equal, but not their ABIs.
/// Returns the index of an argument whose memory the receiver could not take.
std::optional<unsigned> deliver(const Reply &Answer, const Call &Skipped,
                                Memory &To);

} // namespace mvx::syscalls

#endif // MVX_SYSCALLS_OUTPUTS_H
