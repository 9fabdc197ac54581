//===- Channels.h - Pipes that stay within the program ----------*- C++ -*-===//
//
// A pipe, a socket pair or an eventfd is a *channel* from when the program
// makes it until another program could get hold of it: by exec, in a message,
// or by connect. What the program writes there is no output, so the variants
// may write different bytes, such as a pointer, and each reads back its own.
//
// The kernel never gets those bytes, only a stand-in (lockstep/Parcels.h). So
// they cannot leave by any way, seen or unseen. If a stand-in can leave in a
// way that the monitor sees, that is an alarm.
//
// Channels cost nothing while the variants write the same. While one holds a
// stand-in, the leaders' agents leave what is taken from it to the monitor.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_CHANNELS_H
#define MVX_MONITOR_LOCAL_CHANNELS_H

#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/lockstep/Parcels.h"

namespace mvx::monitor {

class Surroundings;

/// The argument with a descriptor that may be a channel, from which the call
/// takes bytes; or -1.
int findSource(const syscalls::Row &Entry);

/// Those of the whole run.
class Channels {
public:
  explicit Channels(Surroundings &Run) : Run(Run) {}

  /// Before the leader executes a call, and after that has succeeded.
  void foresee(const Variant &Leader);
  void noteResult(const Variant &Leader, int64_t Result);
  /// A process has entered a new program, with the descriptors that it kept.
  void noteExec(pid_t Pid);

  struct Consignment {
    std::string To, Sent;
  };
  /// Keeps what the variants write to the leader's Fd, and returns its
  /// stand-in. Nothing if that is no channel, or cannot take one.
  std::optional<Consignment> consign(const Variant &Leader, int Fd,
                                     const Versions &Written);
  void withdraw(const Consignment &Unsent);
  /// All have the results of the leader's call. Each gets its own bytes there.
  void restore(Variants &Members, int64_t Result);

private:
  /// The end of a channel that is read.
  struct End {
    /// The name of the end that gets what is written to this one.
    std::string Peer;
    uint64_t Inode;
    std::shared_ptr<Parcels> Unread;
  };

  void add(const Variant &Leader, int Fd, int PeerFd,
           std::shared_ptr<Parcels> Unread);
  std::shared_ptr<Parcels> unreadIn(const std::string &Name) const;
  void expose(const std::string &Name, const std::string &How);
  void exposeRights(const Variant &Leader, uint64_t MessageCount);
  void forbidDraining(const Variant &Leader);
  void forgetClosed();
  void tellAgents(const std::string &Changed);

  Surroundings &Run;
  /// By what /proc calls them, such as "pipe:[123]".
  std::map<std::string, End> Ends;
  /// The inodes of those that hold a stand-in.
  std::map<std::string, uint64_t> Holding;
  /// The monitor does not see most calls of close. It looks which ends are left
  /// when this many have been made, or other files read in their place.
  size_t UntilReview = 256;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_CHANNELS_H
