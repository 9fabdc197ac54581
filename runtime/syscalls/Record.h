//===- Record.h - A call, reduced to what it means --------------*- C++ -*-===//
//
// A Call is what a variant put in its registers. Its Record is a list of items
// that says the same without addresses, padding or word sizes, so that two
// variants mean the same exactly if their records are equal. For
//
//     writev(1, {{"ab", 2}, {"c", 1}}, 2)
//
// the items are the number 1, the lengths {2, 1}, the data "abc" and the number
// 2. Data can be gigabytes long, so an item holds it as a Payload.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SYSCALLS_RECORD_H
#define MVX_SYSCALLS_RECORD_H

#include "runtime/syscalls/Payload.h"

#include <optional>
#include <vector>

namespace mvx::syscalls {

struct Call {
  Abi CallAbi = arch::Native;
  uint64_t Number = 0;
  /// Null for a number that the table lacks.
  const Row *Entry = nullptr;
  /// One for each of the row's arguments, cut or extended to its true width.
  Arguments Args = {};
  /// It writes no more of its data than this, whatever its row says. Only what
  /// knows the call's descriptor can tell.
  uint64_t DataLimit = UINT64_MAX;

  Remote pointer(unsigned Index) const { return {Args[Index]}; }
};

Call decode(Abi Which, uint64_t Number, const Arguments &Registers,
            const Memory &Source);

struct Item {
  enum FormKind : uint8_t {
    /// In Numbers.
    Number,
    Fields,
    /// In Bytes.
    Text,
    /// In Content.
    Data,
    Null,
    /// A pointer to memory that the call will write.
    Output,
    /// A pointer that the kernel will refuse.
    Invalid,
  };

  unsigned Argument = 0;
  FormKind Form = Null;
  /// Names a part of a compound argument, or is empty.
  const char *Part = "";
  std::vector<int64_t> Numbers = {};
  std::string Bytes = {};
  std::shared_ptr<const Payload> Content = {};
};

struct Record {
  const Row *Entry = nullptr;
  /// Counts only without a row.
  uint64_t Number = 0;
  std::vector<Item> Items;
  /// An argument that names more data than any address space holds. That data
  /// is not compared, so the kernel must not get to read it.
  std::optional<unsigned> Oversized;

  /// The string or file name that is this argument, or null.
  const std::string *text(int Argument) const;
};

Record reduce(const Call &Made, const Memory &Source);

/// The kernel moves at most this much in one call.
inline constexpr uint64_t MaxTransfer = 0x7ffff000;
inline constexpr uint64_t MaxVectorSize = 1024;
/// The most descriptors that a process can have unless fs.nr_open is raised,
/// and so the longest array of structures that a call accepts.
inline constexpr uint64_t MaxElements = 1 << 20;
/// Above net.core.optmem_max, which limits a message's control data.
inline constexpr uint64_t MaxControlSize = 1 << 20;

/// The Count entries of an iovec array. False if the kernel would refuse it.
bool readVector(const Memory &Source, Abi Which, Remote From, uint64_t Count,
                std::vector<Extent> &Extents);

/// A struct msghdr. It has seven fields, each in a word of its own.
struct MessageHeader {
  enum FieldIndex { NameSizeField = 1, ControlSizeField = 5, FlagsField = 6 };
  static constexpr unsigned Words = 7;
  /// A struct mmsghdr adds the length.
  static constexpr unsigned WordsWithLength = 8;

  Extent Name, Vector, Control;

  bool read(const Memory &Source, Abi Which, Remote From);
};

/// How many elements a Buffer or Vector argument has room for, before the call.
uint64_t capacityOf(const Argument &Arg, const Call &Made,
                    const Memory &Source);

/// The most of a string that the kernel reads.
uint64_t limitOfString(const Argument &Arg, Abi Which);

/// The elements that the Kind::Indirect argument at From points to.
Extent readIndirect(const Argument &Arg, const Memory &Source, Abi Which,
                    Remote From);

/// The mask that applies while the call waits, or null.
Remote waitMask(const Call &Made, const Memory &Source);

/// The bytes of an fd_set that the kernel looks at.
uint64_t sizeOfBits(int64_t Count, Abi Which);

} // namespace mvx::syscalls

#endif // MVX_SYSCALLS_RECORD_H
