//===- Meaning.cpp - Calls of different ABIs that mean the same -----------===//

#include "runtime/syscalls/Meaning.h"
#include "runtime/abi/agent.h"

#include <algorithm>
#include <csignal>
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <unordered_map>
#include <utility>

namespace mvx::syscalls {
namespace {

using namespace std::string_view_literals;
using Numbers = std::vector<int64_t>;

/// Where an argument of the general call comes from.
struct Source {
  enum KindType { Nowhere, Own, Constant } Kind = Nowhere;
  int64_t Value = 0;
  Item::FormKind Form = Item::Number;
};

constexpr Source is(int64_t Value) { return {Source::Constant, Value}; }
constexpr Source A{Source::Own, 0}, B{Source::Own, 1}, C{Source::Own, 2},
    D{Source::Own, 3}, E{Source::Own, 4},
    Here = is(AT_FDCWD), Null{Source::Constant, 0, Item::Null},
    NoName{Source::Constant, 0, Item::Text},
    Written{Source::Constant, 0, Item::Output};

/// What moving arguments does not do. Each function gets them in the general
/// call's order.
struct Rewriting {
  /// Returns the name of the call that is meant, if that is another.
  const char *(*Ask)(Record &General) = nullptr;
  /// These turn the call's reply into the general call's, and back.
  void (*Give)(Reply &Answer) = nullptr;
  void (*Take)(Reply &Answer) = nullptr;
};

Item *findItem(Record &Made, unsigned Argument) {
  auto Found = std::ranges::find(Made.Items, Argument, &Item::Argument);
  return Found == Made.Items.end() ? nullptr : &*Found;
}

int64_t &numberIn(Record &Made, unsigned Argument) {
  return findItem(Made, Argument)->Numbers[0];
}

void dropFrom(Record &Made, unsigned First) {
  std::erase_if(Made.Items,
                [&](const Item &Next) { return Next.Argument >= First; });
}

/// The fields of the structure in this argument, which has at least Count.
Numbers &fieldsIn(Reply &Answer, unsigned Argument, size_t Count) {
  auto Found = std::ranges::find(Answer.Outputs, Argument, &Output::Argument);
  Output &Structure = Found != Answer.Outputs.end()
                          ? *Found
                          : Answer.Outputs.emplace_back(Output{Argument, {}});
  Structure.Part = Output::Structures;
  Structure.Padding.clear();
  Structure.Numbers.resize(std::max(Count, Structure.Numbers.size()));
  return Structure.Numbers;
}

/// Those of struct stat. The three times have two each.
enum StatusField {
  Device,
  Inode,
  Mode,
  Links,
  User,
  Group,
  Special,
  Size,
  BlockSize,
  Blocks,
  Times,
  StatusFields = Times + 6
};

const char *askForStatus(Record &General) {
  // These calls imply it.
  numberIn(General, 3) &= ~AT_NO_AUTOMOUNT;
  return nullptr;
}

void giveExtendedStatus(Reply &Answer) {
  struct statx Full;
  Numbers &Fields = fieldsIn(Answer, 2, sizeof(Full) / sizeof(int64_t));
  std::memcpy(&Full, Fields.data(), sizeof(Full));
  Fields = {int64_t(makedev(Full.stx_dev_major, Full.stx_dev_minor)),
            int64_t(Full.stx_ino),
            Full.stx_mode,
            Full.stx_nlink,
            Full.stx_uid,
            Full.stx_gid,
            int64_t(makedev(Full.stx_rdev_major, Full.stx_rdev_minor)),
            int64_t(Full.stx_size),
            Full.stx_blksize,
            int64_t(Full.stx_blocks)};
  for (statx_timestamp Time : {Full.stx_atime, Full.stx_mtime, Full.stx_ctime})
    Fields.insert(Fields.end(), {Time.tv_sec, Time.tv_nsec});
}

void takeExtendedStatus(Reply &Answer) {
  Numbers &Fields = fieldsIn(Answer, 2, StatusFields);
  struct statx Full = {};
  Full.stx_mask = STATX_BASIC_STATS;
  Full.stx_dev_major = major(Fields[Device]);
  Full.stx_dev_minor = minor(Fields[Device]);
  Full.stx_ino = Fields[Inode];
  Full.stx_mode = Fields[Mode];
  Full.stx_nlink = Fields[Links];
  Full.stx_uid = Fields[User];
  Full.stx_gid = Fields[Group];
  Full.stx_rdev_major = major(Fields[Special]);
  Full.stx_rdev_minor = minor(Fields[Special]);
  Full.stx_size = Fields[Size];
  Full.stx_blksize = Fields[BlockSize];
  Full.stx_blocks = Fields[Blocks];
  size_t Next = Times;
  for (auto *Time : {&Full.stx_atime, &Full.stx_mtime, &Full.stx_ctime}) {
    Time->tv_sec = Fields[Next++];
    Time->tv_nsec = Fields[Next++];
  }
  Fields.resize(sizeof(Full) / sizeof(int64_t));
  std::memcpy(Fields.data(), &Full, sizeof(Full));
}

constexpr Rewriting Status = {askForStatus};
constexpr Rewriting ExtendedStatus = {askForStatus, giveExtendedStatus,
                                      takeExtendedStatus};
/// struct stat64 has the whole number of the inode at its end.
constexpr Rewriting WideStatus = {askForStatus,
                                  [](Reply &Answer) {
                                    Numbers &Fields =
                                        fieldsIn(Answer, 2, StatusFields + 1);
                                    Fields[Inode] = Fields.back();
                                    Fields.pop_back();
                                  },
                                  [](Reply &Answer) {
                                    Numbers &Fields =
                                        fieldsIn(Answer, 2, StatusFields);
                                    Fields.push_back(Fields[Inode]);
                                  }};

/// dup3 refuses equal descriptors, so glibc only tests that it is open.
constexpr Rewriting Duplicate = {[](Record &General) -> const char * {
  if (numberIn(General, 0) != numberIn(General, 1))
    return nullptr;
  numberIn(General, 1) = F_GETFL;
  dropFrom(General, 2);
  return "fcntl";
}};

constexpr Rewriting WideLock = {[](Record &General) -> const char * {
  constexpr int GetLock64 = 12, SetLockWaiting64 = 14;
  if (int64_t &Command = numberIn(General, 1);
      Command >= GetLock64 && Command <= SetLockWaiting64)
    Command += F_GETLK - GetLock64;
  return nullptr;
}};

/// The offset comes in two halves, and the result through a pointer.
constexpr Rewriting WideSeek = {
    [](Record &General) -> const char * {
      int64_t &Offset = numberIn(General, 1);
      Offset = uint64_t(Offset) << 32 | uint32_t(numberIn(General, 3));
      dropFrom(General, 3);
      return nullptr;
    },
    [](Reply &Answer) {
      Answer.Result = fieldsIn(Answer, 4, 1)[0];
      Answer.Outputs.clear();
    },
    [](Reply &Answer) {
      fieldsIn(Answer, 4, 1)[0] = std::exchange(Answer.Result, 0);
    }};

constexpr Rewriting PagedOffset = {[](Record &General) -> const char * {
  if (findItem(General, 5))
    numberIn(General, 5) *= archOf(Abi::I386).MapUnit;
  return nullptr;
}};

/// The value is two longs.
constexpr Rewriting SocketTimeout = {[](Record &General) -> const char * {
  int64_t &Option = numberIn(General, 2);
  if (numberIn(General, 1) != SOL_SOCKET)
    return nullptr;
  if ((Option & ~1) == SO_RCVTIMEO_NEW)
    Option += SO_RCVTIMEO_OLD - SO_RCVTIMEO_NEW;
  Item &Value = *findItem(General, 3);
  char Bytes[sizeof(timeval)];
  if ((Option & ~1) != SO_RCVTIMEO_OLD || Value.Form != Item::Data ||
      Value.Content->size() > sizeof(Bytes))
    return nullptr;
  std::string_view Time(Bytes, Value.Content->read(0, Bytes, sizeof(Bytes)));
  unsigned Half = std::max<size_t>(Time.size() / 2, 1);
  Value = {3, Item::Fields, "",
           Numbers{loadSigned(Time, 0, Half), loadSigned(Time, Half, Half)}};
  dropFrom(General, 4);
  return nullptr;
}};

constexpr Rewriting PollTimeout = {[](Record &General) -> const char * {
  int64_t Limit = numberIn(General, 2);
  *findItem(General, 2) =
      Limit < 0 ? Item{2}
                : Item{2, Item::Fields, "",
                       Numbers{Limit / 1000, Limit % 1000 * 1'000'000}};
  return nullptr;
}};

/// See isSleep.
constexpr Rewriting Sleep = {[](Record &General) -> const char * {
  dropFrom(General, 3);
  return nullptr;
}};

constexpr Rewriting Seconds = {
    nullptr,
    [](Reply &Answer) {
      Answer.Outputs.clear();
      fieldsIn(Answer, 1, 2)[0] = std::exchange(Answer.Result, 0);
    },
    [](Reply &Answer) { Answer.Result = fieldsIn(Answer, 1, 1)[0]; }};

constexpr Rewriting Microseconds = {
    nullptr, [](Reply &Answer) { fieldsIn(Answer, 1, 2)[1] *= 1000; },
    [](Reply &Answer) { fieldsIn(Answer, 1, 2)[1] /= 1000; }};

constexpr Rewriting Alarm = {
    [](Record &General) -> const char * {
      *findItem(General,
                1) = {1, Item::Fields, "",
                      Numbers{0, 0, uint32_t(numberIn(General, 1)), 0}};
      return nullptr;
    },
    [](Reply &Answer) {
      fieldsIn(Answer, 2, 4)[2] = std::exchange(Answer.Result, 0);
    },
    [](Reply &Answer) {
      Numbers &Old = fieldsIn(Answer, 2, 4);
      Answer.Result = Old[2] + (Old[3] >= (Old[2] ? 500'000 : 1));
    }};

struct Synonym {
  std::string_view Name;
  const char *General;
  std::array<Source, MaxArguments> Args = {};
  const Rewriting *Rest = nullptr;

  Source sourceOf(unsigned Index) const {
    return Args[0].Kind ? Args[Index] : Source{Source::Own, Index};
  }
  /// Where the general call has one of the call's arguments, if it does.
  std::optional<unsigned> placeOf(unsigned Own) const {
    for (unsigned I = 0; I != MaxArguments; ++I)
      if (Source From = sourceOf(I);
          From.Kind == Source::Own && From.Value == Own)
        return I;
    return std::nullopt;
  }
};

constexpr Synonym Synonyms[] = {
#include "runtime/syscalls/Synonyms.def"
};

const Synonym *findSynonym(const Row &Entry) {
  static const auto ByName = [] {
    std::unordered_map<std::string_view, const Synonym *> All;
    for (const Synonym &Next : Synonyms)
      All[Next.Name] = &Next;
    return All;
  }();
  auto Found = ByName.find(Entry.Name);
  return Found == ByName.end() ? nullptr : Found->second;
}

/// A 32-bit glibc asks in one way for what stat gives. Any other statx is the
/// program's own, which all variants make.
bool standsForItself(Record &Made) {
  return Made.Entry->Name == "statx"sv &&
         (numberIn(Made, 3) != STATX_BASIC_STATS ||
          !(numberIn(Made, 2) & AT_NO_AUTOMOUNT));
}

/// A 32-bit glibc always asks such a call how much time is left.
bool isSleep(const Row &Entry) {
  return std::string_view(Entry.Name).starts_with("clock_nanosleep");
}

/// Removes what differs only because each ABI has a C library of its own.
void dropLocalColour(Record &Made, Abi Which) {
  int64_t LargeFile = archOf(arch::Native).OpenFlags[1];
  std::string Converters = std::string(archOf(Which).LibraryFolder) + "/gconv/";
  for (Item &Next : Made.Items) {
    Kind What = Made.Entry->Args[Next.Argument].What;
    if (What == Kind::OpenFlags)
      Next.Numbers[0] &= ~LargeFile;
    if (What == Kind::Path && Next.Bytes.starts_with(Converters))
      Next.Bytes.replace(0, archOf(Which).LibraryFolder.size(),
                         archOf(arch::Native).LibraryFolder);
    // CMSG_SPACE goes by the size of a word.
    if (Next.Form == Item::Fields && Next.Part == "room"sv &&
        Next.Numbers.size() == 2)
      Next.Numbers[1] = Next.Numbers[1] != 0;
  }
  // So does the size of an option that holds a pointer.
  if (Made.Entry->Name == "setsockopt"sv &&
      Made.Entry->Args[3].What == Kind::Indirect)
    dropFrom(Made, 4);
  if (isSleep(*Made.Entry))
    dropFrom(Made, 3);
}

const Row *rowFor(const char *Name, const Record &General) {
  Arguments Values = {};
  for (const Item &Next : General.Items)
    Values[Next.Argument] =
        Next.Form == Item::Number ? Next.Numbers[0] : Next.Form != Item::Null;
  // A mark that no item keeps: only a call with it is ever compared.
  if (Name == "futex"sv)
    Values[4] = MVX_FUTEX_IN_STEP;
  return findRow(Name, Values);
}

} // namespace

Record meaningOf(Record Made, Abi Which) {
  if (!Made.Entry)
    return Made;
  dropLocalColour(Made, Which);
  const Synonym *Rule = findSynonym(*Made.Entry);
  if (!Rule || standsForItself(Made))
    return Made;

  Record General;
  for (unsigned I = 0; I != MaxArguments; ++I) {
    Source From = Rule->sourceOf(I);
    if (From.Kind == Source::Constant)
      General.Items.push_back(
          {I, From.Form, "", Numbers(From.Form == Item::Number, From.Value)});
    for (Item &Next : Made.Items)
      if (From.Kind == Source::Own && Next.Argument == From.Value)
        General.Items.emplace_back(std::move(Next)).Argument = I;
  }
  bool IsRewritten =
      Rule->Rest && Rule->Rest->Ask && Made.Entry->How != Handling::Deny;
  const char *Other = IsRewritten ? Rule->Rest->Ask(General) : nullptr;
  General.Entry = rowFor(Other ? Other : Rule->General, General);
  return General;
}

Reply translate(Reply Answer, const Call &Skipped) {
  constexpr unsigned Lost = MaxArguments;
  const Row &Entry = *Skipped.Entry;
  if (Entry.Request && Entry.Request == "F_GETFL"sv && !isError(Answer.Result))
    Answer.Result =
        translateFlags(Answer.Result, arch::Native, Skipped.CallAbi);
  std::erase_if(Answer.Outputs, [&](const Output &Next) {
    return isSleep(Entry) && !Skipped.Args[Next.Argument] &&
           isSleep(*Answer.Entry);
  });
  if (std::string_view(Answer.Entry->Name) == Entry.Name)
    return Answer;

  auto Rewrite = [&](const Synonym &Rule, auto Rewriting::*How) {
    if (Rule.Rest && Rule.Rest->*How && !isError(Answer.Result))
      (Rule.Rest->*How)(Answer);
  };
  if (const Synonym *Rule = findSynonym(*Answer.Entry)) {
    for (Output &Next : Answer.Outputs)
      Next.Argument = Rule->placeOf(Next.Argument).value_or(Lost);
    Rewrite(*Rule, &Rewriting::Give);
  }
  if (const Synonym *Rule = findSynonym(Entry)) {
    Rewrite(*Rule, &Rewriting::Take);
    for (Output &Next : Answer.Outputs) {
      Source To =
          Next.Argument == Lost ? Source() : Rule->sourceOf(Next.Argument);
      Next.Argument = To.Kind == Source::Own ? To.Value : Lost;
    }
  }
  std::erase_if(Answer.Outputs, [&](const Output &Next) {
    return Next.Argument == Lost || !Entry.Args[Next.Argument].isPointer();
  });
  if (int Copy = Entry.find(Kind::ResultCopy);
      Copy >= 0 && !isError(Answer.Result))
    Answer.Outputs.push_back(
        {unsigned(Copy), Output::Word, 0, {Answer.Result}});
  Answer.Entry = &Entry;
  return Answer;
}

} // namespace mvx::syscalls
