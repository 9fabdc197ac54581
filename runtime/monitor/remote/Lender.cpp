//===- Lender.cpp - Files of this host, for a variant on another ----------===//

#include "runtime/monitor/remote/Lender.h"

#include <sys/sysmacros.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace link;

constexpr size_t MostRemembered = 4096;

void Lender::noteOrigin(Digest Name, const Descriptor &File) {
  struct stat Status = {};
  fstat(File.get(), &Status);
  char Device[32];
  std::snprintf(Device, sizeof(Device), "%02x:%02x ", major(Status.st_dev),
                minor(Status.st_dev));
  if (Origins.size() == MostRemembered)
    std::erase_if(Origins,
                  [](const auto &Next) { return Next.first[0] == '0'; });
  Origins[Name.text()] =
      Device + std::to_string(Status.st_ino) + ' ' +
      readLink("/proc/self/fd/" + std::to_string(File.get()));
}

Digest Lender::sendCode(const Descriptor &File) {
  struct stat Status = {};
  fstat(File.get(), &Status);
  if (Digests.size() == MostRemembered)
    Digests.clear();
  Digest &Name = Digests[versionOf(Status)];
  if (!Name) {
    MappedFile Contents(File);
    std::string_view Bytes = Contents.bytes();
    Name = Digest::of(Bytes);
    if (Sent.insert(Name).second && !Line.ask(HasCode, Name)) {
      for (size_t At = 0; At < Bytes.size(); At += MaxChunk)
        Line.tell(AddCode, Bytes.substr(At, MaxChunk));
      Line.tell(KeepCode, Name);
    }
  }
  noteOrigin(Name, File);
  return Name;
}

void Lender::offerCode(const Descriptor &File) {
  Line.tell(OfferCode, sendCode(File));
}

void Lender::offerData(const Descriptor &File, Range Wanted) {
  struct stat Status = {};
  fstat(File.get(), &Status);
  bool IsRegular = S_ISREG(Status.st_mode);
  // Names of data start with 0, and are the first to be forgotten.
  Digest Name = Digest::of(bytesOf(std::array{Status.st_dev, Status.st_ino}));
  Name.High >>= 4;
  noteOrigin(Name, File);
  MemoryId Id = makeMemory(IsRegular ? Status.st_size : Wanted.End, Name);
  // The only device that a variant may map is /dev/zero.
  uint64_t End = IsRegular ? std::min<uint64_t>(Status.st_size, Wanted.End) : 0;
  std::string Bytes;
  for (uint64_t At = Wanted.Start; At < End; At += Bytes.size()) {
    Bytes.resize(std::min<uint64_t>(End - At, MaxChunk));
    ssize_t Got = pread(File.get(), Bytes.data(), Bytes.size(), At);
    if (Got <= 0)
      break;
    Bytes.resize(Got);
    if (Bytes.find_first_not_of('\0') != Bytes.npos)
      store(Id, At, Bytes);
  }
  Line.tell(OfferMemory, Id, 0);
  Line.tell(DropMemory, Id);
}

std::shared_ptr<Descriptor> Lender::hold(const std::string &Name,
                                         std::string_view Bytes) {
  std::weak_ptr<Descriptor> &Known = Held[Digest::of(Bytes)];
  if (std::shared_ptr<Descriptor> File = Known.lock())
    return File;
  auto File = std::make_shared<Descriptor>(makeMemoryFile(Name, Bytes));
  if (!*File)
    failWithErrno("cannot put " + Name + " in memory");
  Known = File;
  return File;
}

MemoryId Lender::makeMemory(uint64_t Size, Digest Name) {
  Line.tell(MakeMemory, ++LastId, Size, Name);
  return LastId;
}

void Lender::store(MemoryId Id, uint64_t Offset, std::string_view Bytes) {
  if (Common.isEmpty())
    return Line.tell(Store, Id, Offset, {}, Bytes);
  auto [Pieces, Literals] = Common.split(Bytes);
  Line.tell(Store, Id, Offset, Pieces, Literals);
}

std::string Lender::restoreNames(std::string_view Maps) const {
  constexpr std::string_view Deleted = " (deleted)";
  std::string Text;
  for (size_t End = 0; (End = Maps.find('\n')) != Maps.npos;
       Maps.remove_prefix(End + 1)) {
    // START-END rwxp OFFSET MAJOR:MINOR INODE   PATH
    std::string_view Entry = Maps.substr(0, End), Name = Entry;
    Name.remove_suffix(Name.ends_with(Deleted) ? Deleted.size() : 0);
    Name.remove_prefix(Name.size() - std::min(Name.size(), Digest::TextSize));
    if (auto Found = Origins.find(Name); Found != Origins.end())
      Text.append(Entry.substr(0, Entry.rfind(' ', Entry.find(':')) + 1))
          .append(Found->second);
    else
      Text += Entry;
    Text += '\n';
  }
  return Text;
}

} // namespace mvx::monitor
