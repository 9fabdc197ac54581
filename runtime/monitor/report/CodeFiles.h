//===- CodeFiles.h - The files behind the variants' code --------*- C++ -*-===//

#ifndef MVX_MONITOR_REPORT_CODEFILES_H
#define MVX_MONITOR_REPORT_CODEFILES_H

#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/os/UnwindTable.h"
#include "runtime/monitor/report/SourceLines.h"

namespace mvx::monitor {

/// An executable or a library, with its debug information. Addresses are the
/// file's own.
class CodeFile {
public:
  CodeFile(std::string Path, Descriptor Opened)
      : Path(std::move(Path)), File(std::move(Opened)), Contents(File) {}

  std::string_view bytes() const { return Contents.bytes(); }
  const UnwindTable &table();

  /// Announces a call of linesAt(), so that one run of the symbolizer does.
  void expect(uint64_t Address) { Expected.insert(Address); }
  /// Empty if not even the function is known.
  const std::vector<SourceLine> &linesAt(uint64_t Address);

  /// As the program knows it.
  const std::string Path;

private:
  Descriptor File;
  MappedFile Contents;
  std::optional<UnwindTable> Table;
  std::set<uint64_t> Expected;
  SourceLines Known;
};

/// For the variants of one process. Those that run the same file share it.
class CodeFiles {
public:
  struct Location {
    /// Null for code that comes from no file, or from one that is gone.
    CodeFile *File = nullptr;
    uint64_t Address = 0;
  };

  Location locate(const Variant &V, uint64_t Address);
  bool isCode(const Variant &V, uint64_t Address);
  const std::vector<Mapping> &mappingsOf(const Variant &V);

private:
  const Mapping *find(const Variant &V, uint64_t Address);

  std::map<unsigned, std::vector<Mapping>> Mappings;
  /// By path, and by variant if each has its own.
  std::map<std::pair<std::string, unsigned>, CodeFile> Files;
};

/// The file that V knows by this path, with its debug information.
Descriptor openImage(const Variant &V, const std::string &Path);

/// Whether code is mvx's own, which reports do not name. Where may be empty.
bool isOwnCode(std::string_view Path, const SourceLine &Where);

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_CODEFILES_H
