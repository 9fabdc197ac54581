//===- Backtrace.cpp - Where a stopped thread is --------------------------===//

#include "runtime/monitor/report/Backtrace.h"
#include "runtime/abi/agent.h"
#include "runtime/arch/x86/Wrapper.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>

namespace mvx::monitor {

using syscalls::escape;

/// As if the function had returned, which has nothing on the stack.
static bool popReturnAddress(FrameState &Frame) {
  if (arch::Register Link = Frame.Machine.Link) {
    Frame.Values.ip() = Frame.Values.*Link;
    return true;
  }
  std::optional<uint64_t> Caller = Frame.load(Frame.Values.sp());
  Frame.Values.ip() = Caller.value_or(0);
  Frame.Values.sp() += Frame.Machine.WordSize;
  return Caller.has_value();
}

/// The agent and the trampolines have no unwind tables. This makes Frame that
/// of the call which they stand for. It fails in the few instructions at which
/// the agent has saved only some of the registers.
static bool leaveAgent(const Variant &V, Remote Own, FrameState &Frame) {
  const arch::Arch &Machine = Frame.Machine;
  const Space &Home = *V.Home;
  arch::Registers &At = Frame.Values;
  if (Home.Agent.contains(At.ip())) {
    uint64_t Saved = Own.Value + MVX_THREAD_SIZE -
                     Machine.SavedByAgent.size() * Machine.WordSize;
    if (At.sp() <= Own.Value || At.sp() > Saved ||
        !loadRegisters(V.Process, Saved, Machine.WordSize, Machine.SavedByAgent,
                       At))
      return false;
    // On i386, glibc calls a small function in the agent.
    if (Home.Agent.contains(At.ip()) && !popReturnAddress(Frame))
      return false;
  }
  if (Home.Trampolines.contains(At.ip())) {
    uint64_t Start =
        At.ip() - (At.ip() - Home.Trampolines.Start) % Machine.TrampolineSize;
    At.ip() = Machine.CallOfTrampoline(
        V.Process.fetch({Start}, Machine.TrampolineSize), Start);
  }
  return true;
}

/// Nor has the code that the monitor puts around a library's generator.
static bool leaveWrapper(FrameState &Frame) {
  unsigned Word = Frame.Machine.WordSize;
  unsigned Depth = depthOfWrapper(Frame.Source, Frame.Values.ip(), Word);
  Frame.Values.sp() += Depth * Word;
  return Depth && popReturnAddress(Frame);
}

CallStack::CallStack(const Variant &V, const arch::Registers &Values,
                     Remote Own, CodeFiles &Files) {
  constexpr unsigned MostSteps = 64;
  FrameState Frame{V.Process.arch(), V.Process, Values};
  arch::Registers &At = Frame.Values;
  // An address after a call may belong to the next line, or function.
  bool IsAfterCall = int32_t(At.number()) >= 0;
  if (!leaveAgent(V, Own, Frame))
    return;
  for (unsigned Steps = 0; Steps != MostSteps; ++Steps) {
    if (Frame.Machine.LeaveHandler(V.Process, At)) {
      IsAfterCall = false;
      continue;
    }
    if (!Files.isCode(V, At.ip() - IsAfterCall)) {
      // Some start-up code marks its frame with a null return address.
      IsComplete = IsAfterCall && !At.ip();
      if (IsComplete)
        break;
      Levels.push_back({At.ip(), {}});
      // A call through a bad pointer has left its return address.
      if (IsAfterCall || hasReturnedHere(Frame.Machine, V.Process, At) ||
          !popReturnAddress(Frame) || !Files.isCode(V, At.ip()))
        break;
      IsAfterCall = true;
      continue;
    }
    uint64_t Address = At.ip() - IsAfterCall;
    auto [File, Offset] = Files.locate(V, Address);
    if (!File && IsAfterCall && !Frame.Machine.Link && leaveWrapper(Frame))
      continue;
    Levels.push_back({Address, {File, Offset}});
    if (!File)
      break;
    File->expect(Offset);
    UnwindTable::Outcome How = File->table().step(Offset, Frame);
    IsComplete = How == UnwindTable::Outermost;
    if (IsComplete || How == UnwindTable::Lost)
      break;
    IsAfterCall = How == UnwindTable::Called;
  }
  if (V.IsReporting)
    dropReporting(V);
}

/// The innermost frames only show how the sanitizer ends the process.
void CallStack::dropReporting(const Variant &V) {
  auto IsRuntime = [&](const Level &Next) {
    return V.Home->Runtime.Whole.contains(Next.Address);
  };
  auto Caller = std::find_if_not(std::ranges::find_if(Levels, IsRuntime),
                                 Levels.end(), IsRuntime);
  if (Caller != Levels.end())
    Levels.erase(Levels.begin(), Caller);
}

Incident::Backtrace CallStack::describe() const {
  Incident::Backtrace Found{{}, IsComplete};
  for (const auto &[Address, Where] : Levels) {
    if (!Where.File) {
      Found.Frames.push_back({Address});
      continue;
    }
    const std::string &Path = Where.File->Path;
    std::vector<SourceLine> Lines = Where.File->linesAt(Where.Address);
    Lines.resize(std::max<size_t>(Lines.size(), 1));
    for (const SourceLine &Next : Lines)
      if (!isOwnCode(Path, Next))
        Found.Frames.push_back({Address, escape(Next.Function),
                                escape(Next.File), Next.Line, escape(Path),
                                Where.Address});
      // Our library names only those of glibc's functions that it replaces.
      else if (!Next.Function.empty() && !isOwnCode("", Next))
        Found.Frames.push_back({Address, escape(Next.Function)});
  }
  return Found;
}

} // namespace mvx::monitor
