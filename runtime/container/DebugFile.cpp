//===- DebugFile.cpp - Finds separate debug files -------------------------===//

#include "runtime/container/DebugFile.h"

#include "runtime/container/Bytes.h"
#include "runtime/container/DebugInfo.h"
#include "runtime/container/ElfFile.h"

#include <climits>
#include <cstdlib>
#include <fcntl.h>
#include <sys/stat.h>
#include <tuple>
#include <unistd.h>
#include <zlib.h>

namespace mvx::container {
namespace {

/// A file's path and contents.
using Found = std::pair<std::string, std::string>;

/// Empty unless Path is a regular file that can be read.
std::string contentsOf(const std::string &Path) {
  int Fd = open(Path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (Fd < 0)
    return "";
  struct stat Status = {};
  bool IsRegular = fstat(Fd, &Status) == 0 && S_ISREG(Status.st_mode);
  std::string Bytes(IsRegular ? Status.st_size : 0, '\0');
  size_t Size = 0;
  while (Size != Bytes.size()) {
    ssize_t Got = read(Fd, &Bytes[Size], Bytes.size() - Size);
    if (Got <= 0)
      break;
    Size += Got;
  }
  close(Fd);
  Bytes.resize(Size);
  return Bytes;
}

std::string inHex(std::string_view Bytes) {
  std::string Text;
  for (unsigned char Byte : Bytes)
    Text += {"0123456789abcdef"[Byte >> 4], "0123456789abcdef"[Byte & 15]};
  return Text;
}

std::optional<Found> findById(const ElfFile &Elf,
                              const std::vector<std::string> &Roots) {
  std::string_view Id = Elf.buildId();
  if (Id.empty())
    return std::nullopt;
  std::string Name = "/.build-id/" + inHex(Id).insert(2, "/") + ".debug";
  for (const std::string &Root : Roots) {
    std::string Bytes = contentsOf(Root + Name);
    if (auto Other = ElfFile::parse(Bytes); Other && Other->buildId() == Id)
      return Found(Root + Name, std::move(Bytes));
  }
  return std::nullopt;
}

std::optional<Found> findByLink(const ElfFile &Elf, const std::string &Path,
                                const std::vector<std::string> &Roots) {
  const ElfSection *Link = Elf.findSection(".gnu_debuglink");
  char Real[PATH_MAX];
  if (!Link || !realpath(Path.c_str(), Real))
    return std::nullopt;
  // The name is padded to four bytes, and the checksum follows.
  std::string Name(Link->Bytes.substr(0, Link->Bytes.find('\0')));
  auto Checksum = load<uint32_t>(Link->Bytes, Name.size() / 4 * 4 + 4);

  std::string Folder(Real, std::string_view(Real).rfind('/') + 1);
  std::vector<std::string> Places = {Folder, Folder + ".debug/"};
  for (const std::string &Root : Roots)
    Places.push_back(Root + Folder);
  for (const std::string &Place : Places) {
    std::string Bytes = contentsOf(Place + Name);
    if (!Bytes.empty() &&
        crc32_z(0, reinterpret_cast<const Bytef *>(Bytes.data()),
                Bytes.size()) == Checksum)
      return Found(Place + Name, std::move(Bytes));
  }
  return std::nullopt;
}

} // namespace

DebugFile::DebugFile(std::string_view File, const std::string &Path,
                     std::vector<std::string> Roots)
    : File(File) {
  Result<ElfFile> Elf = ElfFile::parse(File);
  if (!Elf || findDebugSection(*Elf))
    return;
  Roots.emplace_back(SystemDebugRoot);
  std::optional<Found> Other = findById(*Elf, Roots);
  if (!Other)
    Other = findByLink(*Elf, Path, Roots);
  if (Other)
    std::tie(SeparatePath, Separate) = std::move(*Other);
}

Result<std::string> DebugFile::complete(unsigned Index,
                                        std::string_view Image) const {
  if (Separate.empty())
    return withDebugInfo(File, Index, Image);
  Result<std::string> Whole = withDebugInfo(Separate, Index, Image);
  if (!Whole)
    return Failure{SeparatePath + ": " + Whole.message()};
  return Whole;
}

} // namespace mvx::container
