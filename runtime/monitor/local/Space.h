//===- Space.h - One process of one variant ---------------------*- C++ -*-===//
//
// What the monitor knows of an address space and its descriptors. Threads share
// a Space, and a child process gets a copy.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SPACE_H
#define MVX_MONITOR_LOCAL_SPACE_H

#include "runtime/monitor/local/ForcedSignals.h"
#include "runtime/monitor/os/Binary.h"
#include "runtime/monitor/os/Files.h"
#include "runtime/syscalls/Table.h"

#include <map>
#include <memory>

namespace mvx::monitor {

class CodeCache;

/// A file that one variant has open, and the others know nothing of.
struct OwnFile {
  /// The descriptor that has its contents: a library's share, or the file.
  int Contents = -1;
  std::string Path = {};
  bool IsPipe = false;
  /// For a far variant: the file of this host that it has a copy of.
  std::shared_ptr<Descriptor> Near = {};
};

struct Space {
  /// The executable is loaded Bias above its own addresses.
  uint64_t Entry = 0, Bias = 0;
  Range Loader, Libc;
  /// The code that the monitor has added.
  Range Agent, Trampolines;
  /// The ordering library's function that ends the calling thread, or 0.
  uint64_t EndThread = 0;
  RuntimeCode Runtime;
  /// Null without instruction-set randomization.
  std::shared_ptr<CodeCache> Cache;
  std::map<int, OwnFile> OwnFiles;
  /// What is left to read of each open snapshot: see Snapshots.h.
  std::map<int, std::string> Snapshots;
  /// For descriptors of the program's on which each variant reads a file of its
  /// own: see Views.h.
  std::map<int, std::shared_ptr<Descriptor>> Views;
  /// As the program found it on its stack.
  std::string AuxiliaryVector;
  /// The files that run from memory, by the path that the program knows.
  std::map<std::string, std::shared_ptr<Descriptor>> Images;

  /// See Family::Heritage.
  bool IgnoresEnvironment = false;
  /// Its loader has opened a library that uses exec: see ExecUse.h.
  bool LibraryUsesExec = false;

  /// See layout/CommonZone.h. Until glibc is mapped, what is to replace its
  /// functions.
  bool HasCommonZone = false;
  std::map<std::string, uint64_t> MappingFunctions;

  ForcedSignals Faults = ForcedSignals(0);

  /// Where its struct mvx_process is.
  syscalls::Remote Block;
  /// Room for the arguments of one injected call at a time.
  syscalls::Remote Scratch;
  /// What the agent has been told: see agent::ProcessState.
  uint64_t EventTable = 0;
  bool AgentStandsAside = false, HasTimeouts = false, HasSignalFiles = false;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SPACE_H
