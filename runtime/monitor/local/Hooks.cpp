//===- Hooks.cpp - The program's code during a sanitizer's report ---------===//

#include "runtime/monitor/local/Hooks.h"

namespace mvx::monitor {

using namespace syscalls;

/// Removes the direct calls of Function, and tail calls, from the code in
/// Callers. Returns whether there were any.
static bool removeCalls(Tracee &Process, Range Callers, uint64_t Function) {
  std::string Code =
      Process.fetch({Callers.Start}, Callers.End - Callers.Start);
  bool HasFound = false;
  for (size_t At = 0; At != Code.size(); ++At) {
    uint64_t Site = Callers.Start + At;
    auto Patch =
        arch::withoutCall({&Code[At], Code.size() - At}, Site, Function);
    if (Patch.empty())
      continue;
    Process.patch({Site}, Patch);
    HasFound = true;
  }
  return HasFound;
}

void disableHooks(Tracee &Process, const RuntimeCode &Code) {
  // The program may call a function of its own too, perhaps by another name.
  for (Range Hook : Code.Hooks)
    if (Code.Whole.contains(Hook.Start) ||
        !removeCalls(Process, Code.Whole, Hook.Start))
      Process.patch({Hook.Start}, arch::ReturnInstruction);
}

bool failCallOfHook(Variant &V) {
  constexpr unsigned MostCalls = 4096;
  // After these, UBSan may have returned to the program.
  for (const char *Mark : {"SUMMARY: ", "runtime error:"})
    if (V.Message.find(Mark) != std::string::npos)
      return false;
  if (!V.Made.Entry || V.Made.Entry->How == Handling::Exit ||
      V.Made.Entry->has(Resumes) || V.originOfCall() != Origin::Program ||
      ++V.FailedCalls > MostCalls)
    return false;
  V.Process.skip(-EIO);
  return true;
}

} // namespace mvx::monitor
