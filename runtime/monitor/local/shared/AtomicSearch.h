//===- AtomicSearch.h - Finding a process's atomic instructions -*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_SHARED_ATOMICSEARCH_H
#define MVX_MONITOR_LOCAL_SHARED_ATOMICSEARCH_H

#include "runtime/arch/x86/Atomic.h"
#include "runtime/monitor/os/ProcFs.h"

#include <map>

namespace mvx::monitor {

using arch::Atomic;
struct Variant;

/// An executable or library in a process.
struct Module {
  /// Its first mapping, which has the ELF header.
  Mapping Head;
  bool IsExecutable = false;
  /// How many of its mappings are code. That changes while it is being loaded.
  unsigned CodeCount = 0;

  /// Whether mvx-cc may have compiled some of it.
  bool mayBeOurs() const {
    return IsExecutable || Head.Path.starts_with("/memfd:");
  }
  bool operator==(const Module &Other) const {
    return Head.Start == Other.Head.Start && Head.Inode == Other.Head.Inode &&
           CodeCount == Other.CodeCount;
  }
};

/// Whether V's code at Address keeps its atomic operations to private memory,
/// or leaves them to the ordering code: that of glibc, its loader, a sanitizer
/// and the agent.
bool isSystemCode(const Variant &V, uint64_t Address);

/// All others.
std::vector<Module> findModules(const Variant &V);

/// Decodes every function that has an unwind entry or a symbol.
std::map<uint64_t, Atomic> findAtomics(const Variant &V, const Module &In);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SHARED_ATOMICSEARCH_H
