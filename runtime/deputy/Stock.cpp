//===- Stock.cpp - The files that a deputy need not be sent ---------------===//

#include "runtime/deputy/Stock.h"
#include "runtime/monitor/link/Blocks.h"

#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

namespace mvx::deputy {

namespace fs = std::filesystem;

CodeCache::CodeCache(std::string Where) : Folder(std::move(Where)) {
  constexpr std::chrono::days Unused(30);
  std::error_code Ignored;
  for (fs::directory_iterator Next(Folder, Ignored), End; Next != End;
       Next.increment(Ignored))
    if (Next->last_write_time(Ignored) + Unused <
        fs::file_time_type::clock::now())
      fs::remove(*Next, Ignored);
}

bool CodeCache::has(link::Digest Name) {
  if (Known.contains(Name) || Folder.empty())
    return Known.contains(Name);
  Descriptor File = openToRead(Folder + '/' + Name.text());
  if (!File || link::Digest::of(MappedFile(File).bytes()) != Name)
    return false;
  futimens(File.get(), nullptr);
  Known[Name] = std::move(File);
  return true;
}

void CodeCache::keep(link::Digest Name) {
  std::string Bytes = std::exchange(Arriving, {});
  if (Folder.empty()) {
    Known[Name] = makeMemoryFile(Name.text(), Bytes);
    if (!Known[Name])
      failWithErrno("cannot keep a variant's code in memory");
    return;
  }
  std::string Path = Folder + '/' + Name.text(), Draft = Path + ".XXXXXX";
  Descriptor File(mkostemp(Draft.data(), O_CLOEXEC));
  Known[Name] = openToRead(Draft);
  if (!File || !writeAll(File.get(), Bytes) ||
      fchmod(File.get(), S_IRWXU) != 0 || !Known[Name] ||
      rename(Draft.c_str(), Path.c_str()) != 0) {
    std::string Reason = std::strerror(errno);
    unlink(Draft.c_str());
    fail("cannot write " + Path + ": " + Reason);
  }
}

Descriptor CodeCache::open(link::Digest Name) const {
  if (!Name)
    return Descriptor();
  auto Found = Known.find(Name);
  if (Found == Known.end())
    fail("the monitor has named code that it has not sent");
  return reopenToRead(Found->second);
}

bool CommonFiles::admit(uint64_t NewSeed, const std::string &Path,
                        link::Candidate Wanted,
                        const std::function<void()> &Meanwhile) {
  Seed = NewSeed;
  struct stat Status = {};
  if (stat(Path.c_str(), &Status) != 0 || !S_ISREG(Status.st_mode) ||
      uint64_t(Status.st_size) != Wanted.Size ||
      link::digestOf(link::sumBlocks(openToRead(Path), Seed, Meanwhile)) !=
          Wanted.Contents)
    return false;
  Paths.push_back(Path);
  return true;
}

std::string CommonFiles::join(const link::Runs &Pieces,
                              std::string_view Literals) {
  std::string Bytes;
  for (auto [Number, Size, Offset, Checksum] : Pieces) {
    size_t At = Bytes.size();
    if (Number > Paths.size() || At + Size > link::MaxChunk)
      fail("the monitor has sent a malformed list of pieces");
    if (!Number) {
      Bytes += Literals.substr(0, Size);
      Literals.remove_prefix(Bytes.size() - At);
      continue;
    }
    if (std::exchange(Current, Number) != Number)
      File = openToRead(Paths[Number - 1]);
    Bytes.resize(At + Size);
    if (pread(File.get(), &Bytes[At], Size, Offset) != Size ||
        link::checksum(std::string_view(Bytes).substr(At), Seed) != Checksum)
      fail(Paths[Number - 1] + " has changed since it was compared");
  }
  return Bytes += Literals;
}

} // namespace mvx::deputy
