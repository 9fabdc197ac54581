//===- Stock.h - The files that a deputy need not be sent -------*- C++ -*-===//

#ifndef MVX_DEPUTY_STOCK_H
#define MVX_DEPUTY_STOCK_H

#include "runtime/deputy/Order.h"

namespace mvx::deputy {

/// Executables and libraries, by their contents. A file in the folder counts
/// only once it has been found to match its name.
class CodeCache {
public:
  /// Without a folder, they last only as long as this does.
  explicit CodeCache(std::string Folder);

  bool has(link::Digest Name);
  void add(std::string_view Bytes) { Arriving += Bytes; }
  /// All that was added since the last time.
  void keep(link::Digest Name);
  /// It has an offset of its own. There is none for an empty name.
  Descriptor open(link::Digest Name) const;

private:
  std::string Folder, Arriving;
  std::map<link::Digest, Descriptor> Known;
};

/// Files of this host that equal the monitor's.
class CommonFiles {
public:
  /// Takes long, and calls Meanwhile often.
  bool admit(uint64_t Seed, const std::string &Path, link::Candidate Wanted,
             const std::function<void()> &Meanwhile);

  /// The bytes that these stand for. Fails if a file has changed.
  std::string join(const link::Runs &Pieces, std::string_view Literals);

private:
  std::vector<std::string> Paths;
  uint64_t Seed = 0;
  /// The file that was read last.
  uint32_t Current = 0;
  Descriptor File;
};

} // namespace mvx::deputy

#endif // MVX_DEPUTY_STOCK_H
