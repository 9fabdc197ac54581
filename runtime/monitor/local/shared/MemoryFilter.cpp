//===- MemoryFilter.cpp - The second seccomp filter -----------------------===//
//
// Calls on memory cost nothing until a process has a shared mapping. Then it
// gets this filter on top of the first:
//
//     another architecture's calls                          TRACE
//     munmap, mremap, mprotect, madvise, msync, mlock       TRACE
//     private calls that fill a buffer, such as getrlimit   TRACE
//     mmap with MAP_FIXED                                   TRACE
//     futex that is not private, sched_yield, from libc     TRACE
//
// The agent and the ordering code make the last two as well, far too often to
// trace, but with instructions of their own.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/local/shared/SharedMemory.h"

#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

namespace mvx::monitor {
namespace {

using Code = std::vector<sock_filter>;

constexpr sock_filter Trace = BPF_STMT(BPF_RET, SECCOMP_RET_TRACE),
                      Allow = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);

constexpr sock_filter load(uint32_t Offset) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, Offset);
}

constexpr sock_filter loadArgument(unsigned Index) {
  return load(offsetof(seccomp_data, args) + 8 * Index);
}

constexpr sock_filter skip(uint16_t Test, uint32_t Value, uint8_t IfSo,
                           uint8_t IfNot) {
  return {uint16_t(BPF_JMP | Test), IfSo, IfNot, Value};
}

/// Returns Action if the calling instruction lies below Limit.
void addIfBelow(Code &To, uint64_t Limit, sock_filter Action) {
  constexpr uint32_t Low = offsetof(seccomp_data, instruction_pointer);
  To.insert(To.end(), {load(Low + 4), skip(BPF_JGT, Limit >> 32, 4, 0),
                       skip(BPF_JEQ, Limit >> 32, 0, 2), load(Low),
                       skip(BPF_JGE, Limit, 1, 0), Action});
}

/// Where the C library makes its calls.
Range libraryCode(const Variant &V) {
  if (V.Home->Libc.End)
    return V.Process.arch().SiteBehindLoader ? V.Home->Loader : V.Home->Libc;
  // A static program with ordering code marks its own futex calls.
  Remote Entry = V.Home->Block + offsetof(mvx_process, order_begin);
  return V.Process.fetchNumber(Entry, sizeof(uint64_t)) ? Range() : Everything;
}

Code buildFilter(Abi Which, Range Library, Range Agent) {
  Code Filter = {load(offsetof(seccomp_data, arch)),
                 skip(BPF_JEQ, archOf(Which).Audit, 1, 0), Trace,
                 load(offsetof(seccomp_data, nr))};
  auto Add = [&](const char *Name, const Code &Body) {
    int Number = numberOf(Which, Name);
    if (Number == syscalls::NoNumber)
      return;
    Filter.push_back(skip(BPF_JEQ, Number, 0, Body.size()));
    Filter.insert(Filter.end(), Body.begin(), Body.end());
  };
  for (const char *Name :
       {"munmap", "mremap", "mprotect", "madvise", "msync", "mlock", "mlock2"})
    Add(Name, {Trace});
  for (const syscalls::Row &Entry : syscalls::allRows())
    if (Entry.has(syscalls::Fills))
      Add(Entry.Name, {Trace});
  Add(archOf(Which).MapCall,
      {loadArgument(3), skip(BPF_JSET, MAP_FIXED, 0, 1), Trace, Allow});

  Code FromLibrary;
  addIfBelow(FromLibrary, Library.Start, Allow);
  if (overlap(Library, Agent)) {
    addIfBelow(FromLibrary, Agent.Start, Trace);
    addIfBelow(FromLibrary, Agent.End, Allow);
  }
  addIfBelow(FromLibrary, Library.End, Trace);
  FromLibrary.push_back(Allow);
  Add("sched_yield", FromLibrary);
  FromLibrary.insert(
      FromLibrary.begin(),
      {loadArgument(1), skip(BPF_JSET, FUTEX_PRIVATE_FLAG, 0, 1), Allow});
  Add("futex", FromLibrary);
  Add("futex_time64", FromLibrary);
  Filter.push_back(Allow);
  return Filter;
}

} // namespace

void traceMemoryCalls(Variant &V) {
  Code Filter = buildFilter(V.Process.abi(), libraryCode(V), V.Home->Agent);
  // A positive result names a thread that could not follow.
  int64_t Result =
      V.Process.addFilter(Filter, V.Home->Scratch, SECCOMP_FILTER_FLAG_TSYNC);
  require(V, Result > 0 ? -ESRCH : Result);
}

} // namespace mvx::monitor
