//===- Logs.h - The files that --uncompared names ---------------*- C++ -*-===//
//
// The leader's bytes go to such a file, whatever the followers write. Their
// lines may be longer or shorter, and then their buffers are full at other
// times, so a variant may also write to it while the others do something else.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LOGS_H
#define MVX_MONITOR_LOCAL_LOGS_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

struct LogFile {
  /// Absolute; or empty for a file without a name, such as a pipe.
  std::string Path;
  /// The file that it was last seen to name, and the one before. A log that is
  /// rotated stays open under another name for a while.
  std::optional<FileIdentity> Latest, Earlier = {};
};

class Logs {
public:
  explicit Logs(std::vector<LogFile> Files = {}) : Files(std::move(Files)) {}

  /// Whether V's call writes to one, by the descriptors of this leader.
  bool areWrittenBy(const Variant &V, pid_t Leader);
  /// The leader's call has succeeded.
  void noteResult(const Variant &Leader, int64_t Result);

private:
  void look();

  std::vector<LogFile> Files;
};

/// What a follower's write to a log returns, if that of the leader has returned
/// Result.
int64_t resultOfLogging(const Variant &V, const Variant &Leader,
                        int64_t Result);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LOGS_H
