//===- Host.h - A deputy as a platform --------------------------*- C++ -*-===//
//
// The monitor treats a follower that a deputy holds like any other, and this
// makes that quick enough. A stop comes with the thread's registers, and what
// returns nothing is sent without waiting. Threads have far IDs: see ProcFs.h.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REMOTE_HOST_H
#define MVX_MONITOR_REMOTE_HOST_H

#include "runtime/monitor/remote/Lender.h"

namespace mvx::monitor {

/// Memory of the monitor's of which the deputy has a copy, or the reverse.
class Twin {
public:
  virtual ~Twin() = default;
  /// Sends what has changed here, and returns whether anything had.
  virtual bool push() = 0;
  virtual void receive(const link::Standing &) {}
  /// Whether the monitor still calls push() often by itself.
  virtual void setWatched(bool) {}
};

class Host final : public Platform {
public:
  Host(unsigned Variant, Carrier Through, Seconds Patience);

  /// It is about to stop at its exec.
  pid_t spawn(const link::Launch &Settings,
              const std::vector<sock_filter> &Filter,
              const link::Strings &Arguments, const link::Strings &Environment);

  /// Pushes all twins.
  void settle();
  /// Whether there was anything to push, or a thread was resumed, since this
  /// was last asked.
  bool hasMoved() { return std::exchange(HasMoved, false); }
  /// Changes whenever the follower may have written to its memory.
  uint64_t Epoch = 1;

  void resume(pid_t Thread, Resumption How, int Signal) override;
  void interrupt(pid_t Thread) override;
  void send(pid_t Process, pid_t Thread, int Signal) override;
  RawCall call(pid_t Thread) override { return stateOf(Thread).Call; }
  arch::Registers registers(pid_t Thread) override {
    return stateOf(Thread).Values;
  }
  uint64_t signalMask(pid_t Thread) override { return stateOf(Thread).Mask; }
  siginfo_t signalInfo(pid_t Thread) override { return stateOf(Thread).Info; }
  pid_t otherThread(pid_t Thread) override { return stateOf(Thread).Other; }
  void setRegisters(pid_t Thread, const arch::Registers &Values) override;
  void setSignalMask(pid_t Thread, uint64_t Mask) override;
  void setSignalInfo(pid_t Thread, const siginfo_t &Info) override;
  bool setAgentSegment(pid_t Thread, arch::Registers &At,
                       uint64_t Base) override;
  size_t read(pid_t Thread, uint64_t From, char *To, size_t Size) override;
  size_t write(pid_t Thread, uint64_t To, std::string_view Bytes) override;
  void patch(pid_t Thread, uint64_t At, std::string_view Code) override;
  Seconds processorTime(pid_t Process) override;
  std::string describe(pid_t Thread, const std::string &Name) override;

  Dialogue Line;
  Lender Files{Line};
  /// Each adds itself, under the ID of its memory, and removes itself.
  std::map<link::MemoryId, Twin *> Twins;

private:
  struct Stopped : link::Halt {
    bool HasNewRegisters = false;
  };

  void onHalt(link::Halt Told);
  Stopped *findStopped(pid_t Thread);
  const link::Halt &stateOf(pid_t Thread);
  const std::string &pageAt(pid_t Thread, uint64_t Start);

  unsigned Variant;
  std::unordered_map<pid_t, Stopped> Halts;
  /// How many more events the deputy may report. Each request allows a few.
  uint32_t Credit;
  bool HasMoved = false;
  std::map<std::pair<pid_t, uint64_t>, std::string> Pages;
  std::pair<uint64_t, uint64_t> PagesAsOf;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_REMOTE_HOST_H
