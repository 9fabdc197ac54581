//===- ForeignCode.cpp - The report of an alarm under --isr ---------------===//

#include "runtime/monitor/report/ForeignCode.h"
#include "runtime/monitor/local/isr/CodeCache.h"
#include "runtime/monitor/report/Symbolize.h"
#include "runtime/monitor/trace/CodeRequests.h"
#include "runtime/syscalls/Print.h"

namespace mvx::monitor {

using namespace syscalls;
using Cause = Incident::Cause;

std::string describeForeign(const Variant &V) {
  static constexpr const char *Deeds[] = {
      "has come to foreign code at ", "has overwritten its own code at ",
      "has jumped into the middle of an instruction, at ",
      "has tried to read its own code at "};
  return Deeds[V.Foreign->Kind] + hex(V.Foreign->Address);
}

static std::string describePlace(const Variant &V, CodeFiles &Files) {
  uint64_t Address = V.Foreign->Address;
  if (V.Foreign->Kind != ForeignCode::Outside)
    return escape(describeCode(V, Address));
  for (const Mapping &Next : Files.mappingsOf(V))
    if (Next.contains(Address))
      return Next.contains(V.Process.sp()) ? "the stack"
             : Next.Path == "[heap]"       ? "the heap"
             : Next.Path.empty()           ? "anonymous memory"
                                           : escape(Next.Path);
  return "unknown memory";
}

static std::string describeWay(const Variant &V, CodeFiles &Files) {
  const Tracee &Process = V.Process;
  arch::Registers At = Process.registers();
  if (At.ip() != V.Foreign->Address)
    return "the thread is in " + escape(describeCode(V, At.ip()));
  if (hasReturnedHere(Process.arch(), Process, At))
    return "control got there by a return, through the word at " +
           hex(At.sp() - Process.arch().WordSize);
  constexpr uint64_t LongestCall = 8;
  uint64_t Caller = Process.fetchNumber({At.sp()}, Process.arch().WordSize);
  if (Files.isCode(V, Caller) &&
      arch::endsInCall(V.fetchCode(Caller - LongestCall, LongestCall),
                       Process.abi()))
    return "control got there by a call in " +
           escape(describeCode(V, Caller - 1));
  return "control got there by a jump or a signal";
}

static std::vector<std::string> listInstructions(const Variant &V) {
  constexpr unsigned MostShown = 8;
  uint64_t Address = V.Foreign->Address, Size = 64;
  bool IsOwn = V.Foreign->Kind >= ForeignCode::Misaligned;
  std::string Code =
      IsOwn ? V.fetchCode(Address, Size) : V.Process.fetch({Address}, Size);
  std::vector<std::string> Lines;
  for (size_t At = 0; At < Code.size() && Lines.size() != MostShown;) {
    std::string_view Rest = std::string_view(Code).substr(At);
    std::string Bytes;
    for (uint8_t Byte : Rest.substr(
             0, std::max(arch::sizeOfInstruction(Rest, V.Process.abi()), 1U)))
      Bytes += hex(0x100 | Byte).substr(3) + ' ';
    size_t Length = Bytes.size() / 3;
    Bytes.resize(std::max<size_t>(Bytes.size(), 24), ' ');
    Lines.push_back(hex(Address + At) + ":  " + Bytes +
                    arch::disassemble(Rest, Address + At, V.Process.abi()));
    At += Length;
  }
  return Lines;
}

namespace {

struct Generator {
  /// Part of the name of its file, or of one of its functions.
  std::string_view Mark;
  const char *Name, *Remedy;
};

} // namespace

constexpr Generator Generators[] = {
    {"pcre", "PCRE's JIT compiler",
     "turn the JIT off: do not call pcre2_jit_compile, or start the pattern "
     "with (*NO_JIT)"},
    {"ffi", "libffi, for a closure",
     "pass ordinary functions as callbacks, in place of closures"},
    {"luajit", "LuaJIT's compiler", "turn the JIT off, with luajit -joff"},
};

/// Looks among the callers that have asked for the memory.
static const Generator *findGenerator(const Variant &V, std::string_view Stack,
                                      CodeFiles &Files) {
  unsigned Word = V.Process.arch().WordSize;
  for (size_t At = 0; At + Word <= Stack.size(); At += Word) {
    uint64_t Caller = loadUnsigned(Stack, At, Word);
    auto [File, Offset] = Files.isCode(V, Caller) ? Files.locate(V, Caller)
                                                  : CodeFiles::Location();
    if (!File)
      continue;
    std::string Function = readableNameAt(File->bytes(), Offset);
    for (const Generator &Next : Generators)
      if (baseName(File->Path).starts_with("lib" + std::string(Next.Mark)) ||
          Function.starts_with(Next.Mark))
        return &Next;
  }
  return nullptr;
}

static std::optional<Cause> findCause(const Variant &V, CodeFiles &Files) {
  constexpr const char *LastResort =
      "build and run this program without --isr, which allows no code that is "
      "made at run time";
  uint64_t Address = V.Foreign->Address;
  if (V.Foreign->Kind == ForeignCode::Read)
    return Cause{
        Cause::Generated,
        false,
        "the program reads its instructions on purpose, as a self-test "
        "or a profiler does",
        {"build and run this program without --isr"}};
  const CodeRequests::Request *Asked = V.Process.Withheld->find(Address);
  if (!Asked || V.Foreign->Kind == ForeignCode::Misaligned)
    return std::nullopt;
  if (const Generator *Known = findGenerator(V, Asked->Stack, Files))
    return Cause{Cause::Generated,
                 true,
                 std::string("the program generates code on purpose: this "
                             "memory was made executable by ") +
                     Known->Name,
                 {Known->Remedy, LastResort}};

  const auto &Rejected = V.Home->Cache->Rejected;
  if (auto Next = std::make_reverse_iterator(Rejected.upper_bound(Address));
      Next != Rejected.rend() && Address < Next->second.first)
    return Cause{Cause::Generated,
                 false,
                 Next->second.second +
                     ", so it is not the program's own; it "
                     "may have been upgraded, or be generated "
                     "on purpose",
                 {"start the program again, or name the file or its folder "
                  "with --trust-code"}};
  return Cause{Cause::Generated,
               false,
               "the program has asked for this memory to be executable, so it "
               "may generate code on purpose, as a JIT compiler does",
               {"turn the JIT off, if there is one", LastResort}};
}

void noteForeignCode(Incident &What, const Variant &V) {
  CodeFiles Files;
  What.Headline = V.name() + ' ' + describeForeign(V);
  What.Code = {V.Index, V.Foreign->Address, describePlace(V, Files),
               describeWay(V, Files), listInstructions(V)};
  if (std::optional<Cause> Found = findCause(V, Files))
    What.Causes.push_back(*Found);
}

} // namespace mvx::monitor
