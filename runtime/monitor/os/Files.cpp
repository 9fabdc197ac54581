//===- Files.cpp - Descriptors and files ----------------------------------===//

#include "runtime/monitor/os/Files.h"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

namespace mvx::monitor {

namespace {
/// A message of one byte and one descriptor.
struct Parcel {
  explicit Parcel(int Fd) : Fd(Fd) {
    Control->cmsg_len = CMSG_LEN(sizeof(Fd));
    Control->cmsg_level = SOL_SOCKET;
    Control->cmsg_type = SCM_RIGHTS;
    Whole.msg_iov = &Data;
    Whole.msg_iovlen = 1;
    Whole.msg_control = Control;
    Whole.msg_controllen = CMSG_SPACE(sizeof(Fd));
  }

  alignas(cmsghdr) char Header[sizeof(cmsghdr)] = {};
  int Fd;
  char Byte = 0;
  cmsghdr *Control = reinterpret_cast<cmsghdr *>(Header);
  iovec Data{&Byte, 1};
  msghdr Whole = {};
};
} // namespace

static bool ToleratesShortage = false;

void tolerateShortage(bool Does) { ToleratesShortage = Does; }

Descriptor::Descriptor(int Fd) : Fd(Fd) {
  if (Fd < 0 && (errno == EMFILE || errno == ENFILE) && !ToleratesShortage)
    failWithErrno("the monitor has no descriptor left (see ulimit -n)");
}

Descriptor::~Descriptor() {
  if (Fd >= 0)
    close(Fd);
}

Descriptor openToRead(const std::string &Path) {
  return Descriptor(open(Path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

Descriptor reopenToRead(const Descriptor &File) {
  return openToRead("/proc/self/fd/" + std::to_string(File.get()));
}

Descriptor aboveStandard(Descriptor File) {
  if (!File || File.get() > STDERR_FILENO)
    return File;
  return Descriptor(fcntl(File.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

std::pair<Descriptor, Descriptor> makeChannel() {
  int Ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, Ends) != 0)
    failWithErrno("cannot create a socket");
  return {aboveStandard(Descriptor(Ends[0])),
          aboveStandard(Descriptor(Ends[1]))};
}

void post(const Descriptor &Channel) {
  send(Channel.get(), "", 1, MSG_NOSIGNAL);
}

bool awaitPost(const Descriptor &Channel) {
  char Byte;
  return TEMP_FAILURE_RETRY(read(Channel.get(), &Byte, 1)) == 1;
}

bool sendDescriptor(const Descriptor &Channel, const Descriptor &File) {
  Parcel Message(File.get());
  return sendmsg(Channel.get(), &Message.Whole, MSG_NOSIGNAL) >= 0;
}

Descriptor receiveDescriptor(const Descriptor &Channel) {
  Parcel Message(-1);
  if (recvmsg(Channel.get(), &Message.Whole, MSG_CMSG_CLOEXEC) <= 0)
    return Descriptor();
  return Descriptor(Message.Fd);
}

bool Hatch::offer(const Descriptor &File) const {
  // A variant may have died before it took the last one.
  for (char Byte; recv(Theirs.get(), &Byte, 1, MSG_DONTWAIT) > 0;)
    continue;
  return sendDescriptor(Ours, File);
}

std::optional<FileIdentity> identify(const Descriptor &File) {
  struct stat Status;
  if (fstat(File.get(), &Status) != 0)
    return std::nullopt;
  return FileIdentity(Status.st_dev, Status.st_ino);
}

std::optional<FileIdentity> identify(const std::string &Path) {
  return identify(Descriptor(open(Path.c_str(), O_PATH | O_CLOEXEC)));
}

FileVersion versionOf(const struct stat &Status) {
  return {Status.st_dev, Status.st_ino, Status.st_ctim.tv_sec,
          Status.st_ctim.tv_nsec};
}

MappedFile::MappedFile(const Descriptor &File) {
  struct stat Status;
  if (fstat(File.get(), &Status) != 0 || !S_ISREG(Status.st_mode))
    return;
  void *Start =
      mmap(nullptr, Status.st_size, PROT_READ, MAP_PRIVATE, File.get(), 0);
  if (Start != MAP_FAILED)
    Bytes = {static_cast<const char *>(Start), size_t(Status.st_size)};
  else if (errno == ENOMEM && !ToleratesShortage)
    failWithErrno("the monitor cannot map a file (see ulimit -v)");
}

MappedFile::~MappedFile() {
  if (!Bytes.empty())
    munmap(const_cast<char *>(Bytes.data()), Bytes.size());
}

bool writeAll(int Fd, std::string_view Bytes) {
  while (!Bytes.empty()) {
    ssize_t Done = write(Fd, Bytes.data(), Bytes.size());
    pollfd Writable{Fd, POLLOUT, 0};
    if (Done >= 0)
      Bytes.remove_prefix(Done);
    else if (errno == EAGAIN)
      poll(&Writable, 1, -1);
    else if (errno != EINTR)
      return false;
  }
  return true;
}

std::string readAll(int Fd) {
  std::string Bytes;
  char Chunk[4096];
  for (;;) {
    ssize_t Done = read(Fd, Chunk, sizeof(Chunk));
    if (Done > 0)
      Bytes.append(Chunk, Done);
    else if (Done == 0 || errno != EINTR)
      return Bytes;
  }
}

std::string readLink(const std::string &Path) {
  char Target[PATH_MAX];
  ssize_t Size = readlink(Path.c_str(), Target, sizeof(Target));
  return Size < 0 ? "" : std::string(Target, Size);
}

bool fillAndSeal(int Fd, std::string_view Bytes,
                 const std::vector<Range> &Holes) {
  // The limit on the size of files is not meant for these.
  rlimit Usual = {};
  getrlimit(RLIMIT_FSIZE, &Usual);
  rlimit Raised = {Usual.rlim_max, Usual.rlim_max};
  if (Bytes.size() > Raised.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  setrlimit(RLIMIT_FSIZE, &Raised);
  bool Written = true;
  uint64_t At = 0;
  for (const Range &Hole : Holes) {
    Written &= writeAll(Fd, Bytes.substr(At, Hole.Start - At)) &&
               lseek(Fd, Hole.End, SEEK_SET) >= 0;
    At = Hole.End;
  }
  Written &= writeAll(Fd, Bytes.substr(At)) && ftruncate(Fd, Bytes.size()) == 0;
  setrlimit(RLIMIT_FSIZE, &Usual);
  return Written && lseek(Fd, 0, SEEK_SET) == 0 &&
         fcntl(Fd, F_ADD_SEALS,
               F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) == 0;
}

Descriptor makeEmptyMemoryFile(const std::string &Name) {
  std::string Label = Name.substr(0, MaxMemoryFileName);
  Descriptor File(memfd_create(Label.c_str(), ExecutableFileFlags));
  if (!File && errno == EINVAL)
    File = Descriptor(memfd_create(Label.c_str(), MemoryFileFlags));
  return File;
}

Descriptor makeMemoryFile(const std::string &Name, std::string_view Bytes) {
  Descriptor File = makeEmptyMemoryFile(Name);
  if (File && fillAndSeal(File.get(), Bytes))
    return File;
  return Descriptor();
}

bool isAtOrBelow(const std::string &Path,
                 const std::vector<std::string> &List) {
  return std::ranges::any_of(List, [&](const std::string &Next) {
    return Path == Next ||
           Path.starts_with(Next.ends_with('/') ? Next : Next + '/');
  });
}

std::string baseName(const std::string &Path) {
  return Path.substr(Path.rfind('/') + 1);
}

std::string findProgram(const std::string &Name) {
  if (Name.find('/') != Name.npos)
    return Name;
  const char *Variable = std::getenv("PATH");
  std::string Folders = Variable ? Variable : "/usr/local/bin:/usr/bin:/bin";
  for (size_t Start = 0; Start <= Folders.size();) {
    size_t End = std::min(Folders.find(':', Start), Folders.size());
    std::string Path = End == Start ? "." : Folders.substr(Start, End - Start);
    (Path += '/') += Name;
    struct stat Status;
    if (stat(Path.c_str(), &Status) == 0 && S_ISREG(Status.st_mode) &&
        access(Path.c_str(), X_OK) == 0)
      return Path;
    Start = End + 1;
  }
  return "";
}

} // namespace mvx::monitor
