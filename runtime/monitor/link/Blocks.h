//===- Blocks.h - A file as the checksums of its blocks ---------*- C++ -*-===//

#ifndef MVX_MONITOR_LINK_BLOCKS_H
#define MVX_MONITOR_LINK_BLOCKS_H

#include "runtime/monitor/link/Messages.h"
#include "runtime/monitor/os/Files.h"

#include <unistd.h>

namespace mvx::monitor::link {

/// The last block may be short. Meanwhile is called after each megabyte.
inline std::vector<uint64_t> sumBlocks(const Descriptor &File, uint64_t Seed,
                                       const std::function<void()> &Meanwhile) {
  std::vector<uint64_t> Sums;
  static char Chunk[MaxChunk];
  for (ssize_t Got = 0; (Got = pread(File.get(), Chunk, sizeof(Chunk),
                                     Sums.size() * BlockSize)) > 0;) {
    for (ssize_t At = 0; At < Got; At += BlockSize)
      Sums.push_back(
          checksum(std::string_view(Chunk, Got).substr(At, BlockSize), Seed));
    Meanwhile();
  }
  return Sums;
}

inline Digest digestOf(const std::vector<uint64_t> &Sums) {
  return Digest::of({reinterpret_cast<const char *>(Sums.data()),
                     Sums.size() * sizeof(uint64_t)});
}

} // namespace mvx::monitor::link

#endif // MVX_MONITOR_LINK_BLOCKS_H
