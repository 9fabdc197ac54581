//===- CodeRequests.cpp - Calls that ask for executable memory ------------===//

#include "runtime/monitor/trace/CodeRequests.h"
#include "runtime/monitor/trace/Tracee.h"
#include "runtime/syscalls/Outputs.h"

#include <ranges>
#include <sys/mman.h>
#include <sys/shm.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

/// mmap, mprotect and shmat agree on this.
constexpr unsigned AccessIndex = 2;

bool CodeRequests::isOne(Abi Which, uint64_t Number,
                         const Arguments &Registers) {
  const Row *Entry = findRow(Which, Number, Registers);
  if (!Entry)
    return false;
  // Arguments in memory could change after they have been looked at.
  if (std::string_view(Entry->Name).starts_with("mmap") ||
      Entry->Name == "mprotect"sv)
    return Entry->has(Packed) || (Registers[AccessIndex] & PROT_EXEC);
  return Entry->Name == "shmat"sv && (Registers[AccessIndex] & SHM_EXEC);
}

int64_t CodeRequests::perform(Tracee &Process, uint64_t Number,
                              const Arguments &Registers) {
  constexpr size_t MostKept = 1024, StackSize = 256;
  Call Made = decode(Process.abi(), Number, Registers, Process);
  bool IsPacked = Made.Entry && Made.Entry->has(Packed);
  Arguments Args = IsPacked ? Made.Args : Registers;
  uint64_t Access = Args[AccessIndex];
  if (Made.Entry && Made.Entry->Name == "shmat"sv) {
    Args[AccessIndex] &= ~uint64_t(SHM_EXEC);
    return Process.inject(Number, Args);
  }
  if (!Made.Entry || (IsPacked && Args[5] % PageSize)) {
    Process.inject("getpid", {});
    return Made.Entry ? -EINVAL : -EFAULT;
  }

  std::string Stack = Process.fetch({Process.sp()}, StackSize);
  if (Access & PROT_EXEC)
    Args[AccessIndex] = (Access & ~uint64_t(PROT_EXEC)) | PROT_READ;
  if (IsPacked)
    Args[5] /= PageSize;
  int64_t Result = IsPacked ? Process.map(Args) : Process.inject(Number, Args);
  if (isError(Result) || !(Access & PROT_EXEC))
    return Result;
  uint64_t Start = Result ? Result : Args[0];
  Latest.push_front({{Start, Start + roundToPages(Args[1])},
                     bool(Access & PROT_WRITE),
                     std::move(Stack)});
  if (Latest.size() > MostKept)
    Latest.pop_back();
  return Result;
}

const CodeRequests::Request *CodeRequests::find(uint64_t Address) const {
  for (const Request &Next : Latest)
    if (Next.contains(Address))
      return &Next;
  return nullptr;
}

} // namespace mvx::monitor
