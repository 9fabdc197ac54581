//===- CommonFiles.h - Bytes that a deputy can read for itself --*- C++ -*-===//
//
// Whatever is sent is looked up, block by block, among the files that both
// hosts were found to have. So nothing here knows which call has read which
// file, and a follower gets exactly the leader's bytes even if a file has
// changed since.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REMOTE_COMMONFILES_H
#define MVX_MONITOR_REMOTE_COMMONFILES_H

#include "runtime/monitor/link/Messages.h"

#include <unordered_map>

namespace mvx::monitor {

class Dialogue;

class CommonFiles {
public:
  /// Compares a file, or all that are below a folder, with the deputy's.
  void compare(const std::string &Path, Dialogue &Line);
  bool isEmpty() const { return Blocks.empty(); }

  /// Bytes, as pieces of those files and the literal rest.
  std::pair<link::Runs, std::string> split(std::string_view Bytes) const;

private:
  void compareFile(const std::string &Path, Dialogue &Line);

  struct Place {
    uint32_t File;
    uint64_t Offset;
  };
  /// It is random, so that nobody can prepare bytes with a block's checksum.
  uint64_t Seed = arch::loadUnsigned(randomBytes(8), 0, 8);
  std::unordered_map<uint64_t, Place> Blocks;
  uint32_t Count = 0;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_REMOTE_COMMONFILES_H
