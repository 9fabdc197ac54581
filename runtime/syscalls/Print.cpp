//===- Print.cpp - Calls in words -----------------------------------------===//

#include "runtime/syscalls/Print.h"
#include "runtime/syscalls/Compare.h"

#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <fcntl.h>

namespace mvx::syscalls {

constexpr size_t ShownBytes = 48, ShownNameBytes = 256, ShownFields = 12;

static std::string escape(std::string_view Bytes, bool Quoted) {
  std::string Text;
  for (unsigned char Byte : Bytes) {
    char Code[8];
    if (Byte == '\n')
      Text += "\\n";
    else if (Byte == '\t')
      Text += "\\t";
    else if (Byte == '\r')
      Text += "\\r";
    else if (Byte == '\\' || (Byte == '"' && Quoted))
      (Text += '\\') += Byte;
    else if (Byte >= ' ' && Byte <= '~')
      Text += Byte;
    else
      Text.append(Code, std::snprintf(Code, sizeof(Code), "\\x%02x", Byte));
  }
  return Text;
}

std::string escape(std::string_view Bytes) { return escape(Bytes, false); }

std::string quote(std::string_view Bytes) {
  return '"' + escape(Bytes, true) + '"';
}

std::string hex(uint64_t Value) {
  char Text[24];
  std::snprintf(Text, sizeof(Text), "%#" PRIx64, Value);
  return Text;
}

std::string signalName(int Signal) {
  if (const char *Name = sigabbrev_np(Signal))
    return std::string("SIG") + Name;
  return "signal " + std::to_string(Signal);
}

std::string callName(const Record &Made) {
  if (!Made.Entry)
    return "number " + std::to_string(int64_t(Made.Number));
  // The program knows nothing of this call, which mvx's code in it makes.
  if (Made.Entry->How == Handling::Meet)
    return "synchronize";
  std::string Name = Made.Entry->Name;
  return Made.Entry->Request ? Name + '(' + Made.Entry->Request + ')' : Name;
}

static std::string printNumber(const Row &Entry, unsigned Index,
                               int64_t Value) {
  if (Entry.Request && Entry.Conditions[0].Index == Index)
    return Entry.Request;
  char Octal[24];
  switch (Entry.Args[Index].What) {
  case Kind::DirFd:
    return Value == AT_FDCWD ? "AT_FDCWD" : std::to_string(Value);
  case Kind::Flags:
  case Kind::OpenFlags:
    return hex(Value);
  case Kind::OpenMode:
    std::snprintf(Octal, sizeof(Octal), "%#" PRIo64, Value);
    return Octal;
  case Kind::Size:
    return std::to_string(uint64_t(Value));
  default:
    return std::to_string(Value);
  }
}

std::string requestName(const Record &Made) {
  const Row *Entry = Made.Entry;
  if (!Entry)
    return "system call " + std::to_string(int64_t(Made.Number));
  if (Entry->Request)
    return callName(Made);
  std::string Numbers;
  for (const Item &Part : Made.Items)
    if (Part.Form == Item::Number &&
        Entry->Args[Part.Argument].What != Kind::Fd)
      Numbers += (Numbers.empty() ? "" : ", ") +
                 printNumber(*Entry, Part.Argument, Part.Numbers[0]);
  if (Numbers.empty() && Entry->Conditions[0].Mask)
    Numbers = std::to_string(Entry->Conditions[0].Value);
  return Numbers.empty() ? Entry->Name : Entry->Name + ('(' + Numbers + ')');
}

std::string errorName(int Error) {
  const char *Name = strerrorname_np(Error);
  return Name ? Name : std::to_string(Error);
}

/// Where to start so that Offset is shown, with something before it.
static uint64_t windowStart(uint64_t Offset, size_t Size) {
  return Offset < Size * 2 / 3 ? 0 : Offset - Size / 3;
}

static std::string printFields(const std::vector<int64_t> &Values,
                               uint64_t Offset) {
  uint64_t Start = windowStart(Offset, ShownFields);
  std::string Text = Start ? "{..., " : "{";
  for (uint64_t I = Start; I < Values.size(); ++I) {
    if (I != Start)
      Text += ", ";
    if (I == Start + ShownFields)
      return Text + "...}";
    Text += std::to_string(Values[I]);
  }
  return Text + '}';
}

std::string printItem(const Record &Made, const Item &Part, uint64_t Offset) {
  switch (Part.Form) {
  case Item::Number:
    return printNumber(*Made.Entry, Part.Argument, Part.Numbers[0]);
  case Item::Fields:
    return printFields(Part.Numbers, Offset);
  case Item::Text:
  case Item::Data: {
    size_t Size = Part.Form == Item::Text ? ShownNameBytes : ShownBytes;
    uint64_t Start = windowStart(Offset, Size);
    std::string Bytes = excerpt(Part, Start, Size + 1);
    return (Start ? "..." : "") + quote(Bytes.substr(0, Size)) +
           (Bytes.size() > Size ? "..." : "");
  }
  case Item::Null:
    return "NULL";
  case Item::Output:
    return "<out>";
  case Item::Invalid:
    return "<invalid>";
  }
  return "";
}

std::string printCall(const Record &Made) {
  if (!Made.Entry)
    return "system call " + callName(Made);
  if (Made.Entry->How == Handling::Meet)
    return callName(Made);
  std::string Text = std::string(Made.Entry->Name) + '(';
  for (size_t I = 0; I != Made.Items.size(); ++I) {
    if (I)
      Text += ", ";
    if (I == ShownFields)
      return Text + "...)";
    Text += printItem(Made, Made.Items[I], 0);
  }
  return Text + ')';
}

std::string printOutcome(const Record &Reduced, const Reply &Answer) {
  int64_t Result = Answer.Result;
  if (isInterruption(Result))
    return printCall(Reduced) + " = ? (interrupted)";
  if (isError(Result))
    return printCall(Reduced) + " = -1 " + errorName(-Result);
  Record After = Reduced;
  for (Item &Part : After.Items)
    for (const Output &Filled : Answer.Outputs)
      if (Part.Form == Item::Output && Filled.Argument == Part.Argument &&
          Filled.Part == Output::Bytes &&
          Reduced.Entry->Args[Part.Argument].Length == Count::Result) {
        Part.Form = Item::Data;
        Part.Content = Filled.Data;
      }
  bool IsAddress =
      Reduced.Entry->Args[0].What == Kind::Address && Result > 4096;
  return printCall(After) + " = " +
         (IsAddress ? hex(Result) : std::to_string(Result));
}

std::string describeRefusal(const Record &Made, bool IsForeign) {
  std::string Text = "the program called ";
  if (IsForeign)
    return Text + (Made.Entry ? Made.Entry->Name : callName(Made)) +
           " through another architecture's interface, which the monitor "
           "does not support";
  return Text + callName(Made) + ", which the monitor does not support; " +
         Made.Entry->Reason;
}

} // namespace mvx::syscalls
