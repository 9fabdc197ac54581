//===- Lender.h - Files of this host, for a variant on another --*- C++ -*-===//
//
// Code goes to the deputy's cache, unless it is there. A file of the program's
// that a variant maps is data, and reaches only the deputy's memory.
//
// After an offer, the variant can take a descriptor from its hatch.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REMOTE_LENDER_H
#define MVX_MONITOR_REMOTE_LENDER_H

#include "runtime/monitor/remote/CommonFiles.h"
#include "runtime/monitor/remote/Dialogue.h"

#include <memory>
#include <set>

namespace mvx::monitor {

class Lender {
public:
  explicit Lender(Dialogue &Line) : Line(Line) {}

  link::Digest sendCode(const Descriptor &File);
  void offerCode(const Descriptor &File);
  /// Only this range of it has its bytes.
  void offerData(const Descriptor &File, Range Wanted);
  /// A memory file of this host with these bytes; the same, while it is in use.
  std::shared_ptr<Descriptor> hold(const std::string &Name,
                                   std::string_view Bytes);

  link::MemoryId makeMemory(uint64_t Size, link::Digest Name = {});
  void store(link::MemoryId Id, uint64_t Offset, std::string_view Bytes);

  /// Makes a far variant's maps name this host's files instead of their copies.
  std::string restoreNames(std::string_view Maps) const;

  CommonFiles Common;

private:
  void noteOrigin(link::Digest Name, const Descriptor &File);

  Dialogue &Line;
  link::MemoryId LastId = 0;
  /// The device, inode and path of each file, by the name of its copy.
  std::map<std::string, std::string, std::less<>> Origins;
  std::map<FileVersion, link::Digest> Digests;
  std::set<link::Digest> Sent;
  std::map<link::Digest, std::weak_ptr<Descriptor>> Held;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_REMOTE_LENDER_H
