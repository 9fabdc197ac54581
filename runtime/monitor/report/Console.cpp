//===- Console.cpp - Where reports go -------------------------------------===//

#include "runtime/monitor/report/Console.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cstdlib>
#include <fcntl.h>
#include <ranges>
#include <sys/socket.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;

static std::string linkTo(pid_t Pid, int Fd) {
  return procPath(Pid, "fd/" + std::to_string(Fd));
}

static Descriptor openToWrite(const std::string &Path) {
  return Descriptor(
      open(Path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

std::optional<FileIdentity> Outlet::afterRedirection() const {
  struct stat Now, Null;
  if (stat(linkTo(Process->pid(), STDERR_FILENO).c_str(), &Now) != 0 ||
      (S_ISCHR(Now.st_mode) && stat("/dev/null", &Null) == 0 &&
       Now.st_rdev == Null.st_rdev))
    return File;
  return FileIdentity(Now.st_dev, Now.st_ino);
}

std::optional<int> Outlet::find() const {
  for (int Fd : {STDERR_FILENO, STDOUT_FILENO})
    if (File && identify(linkTo(Process->pid(), Fd)) == File)
      return Fd;
  return std::nullopt;
}

/// Whether a process's File is a connection that is its standard input too, as
/// under inetd. A report would tell the client addresses and data.
static bool leadsToClient(const Descriptor &File, pid_t Pid) {
  sockaddr Own = {};
  socklen_t Size = sizeof(Own);
  return identify(File) == identify(linkTo(Pid, STDIN_FILENO)) &&
         getsockname(File.get(), &Own, &Size) == 0 && Own.sa_family != AF_UNIX;
}

/// No descriptor if the process has closed the file, or it cannot be had.
static Descriptor borrow(const Outlet &From) {
  std::optional<int> Fd = From.find();
  Descriptor Borrowed =
      Fd ? From.Process->borrowFor(*Fd, O_WRONLY | O_APPEND) : Descriptor();
  if (identify(Borrowed) != From.File ||
      leadsToClient(Borrowed, From.Process->pid()))
    return {};
  return Borrowed;
}

bool mayCloseOutlet(const Call &Made) {
  const Row &Entry = *Made.Entry;
  uint32_t Fd = Made.Args[Entry.has(Replaces) ? 1 : 0];
  if (Entry.has(ClosesRange))
    return Fd <= STDERR_FILENO;
  return (Entry.has(Closes) || Entry.has(Replaces)) &&
         (Fd == STDOUT_FILENO || Fd == STDERR_FILENO);
}

Console::Console(Descriptor Trace) : Trace(std::move(Trace)) {
  struct stat Status;
  if (fstat(STDERR_FILENO, &Status) != 0 ||
      (fcntl(STDERR_FILENO, F_GETFL) & O_PATH))
    return;
  Descriptor File(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (leadsToClient(File, getpid()))
    return;
  Original = identify(File);
  if (S_ISFIFO(Status.st_mode))
    Pipe = Descriptor(
        open(linkTo(getpid(), STDERR_FILENO).c_str(), O_PATH | O_CLOEXEC));
  bool HasPeer = S_ISFIFO(Status.st_mode) || S_ISSOCK(Status.st_mode);
  (HasPeer ? Kept : Lasting) = std::move(File);
}

void Console::review(const std::vector<Outlet> &Outlets) {
  for (const Outlet &Next : Outlets) {
    if (!Next.File || Next.File == identify(Lasting))
      continue;
    if (Next.File != identify(Kept)) {
      if (Descriptor Borrowed = borrow(Next)) {
        Kept = std::move(Borrowed);
        return;
      }
    } else if (Next.find() || !readDescriptorTableSize(Next.Process->pid())) {
      // A process that has just been killed may yet be the subject of a report.
      return;
    }
  }
  Kept = Descriptor();
}

/// Whether a process has sent its standard error to /dev/null, or closed it.
static bool hasNoErrorFile(const Outlet &From) {
  return !From.find() || From.File == identify("/dev/null");
}

void sendToSystemLog(std::string_view Text) {
  openlog(nullptr, 0, LOG_DAEMON);
  for (auto Line : Text | std::views::split('\n'))
    if (!Line.empty())
      syslog(LOG_CRIT, "%s", std::string(Line.begin(), Line.end()).c_str());
  closelog();
}

static bool isAtEnd(const Descriptor &File) {
  struct stat Status;
  return fstat(File.get(), &Status) == 0 && S_ISREG(Status.st_mode) &&
         lseek(File.get(), 0, SEEK_CUR) == Status.st_size;
}

bool Console::write(std::string_view Text,
                    const std::vector<Outlet> &Outlets) const {
  auto WriteTo = [&](const Descriptor &File) {
    return File && writeAll(File.get(), Text);
  };
  auto WriteThrough = [&](const Outlet &Next) {
    // A file that is opened again has an offset of its own, so the program
    // would write over the text.
    if (Next.File == identify(Lasting) && isAtEnd(Lasting))
      return WriteTo(Lasting);
    return Next.File == identify(Kept) ? WriteTo(Kept) : WriteTo(borrow(Next));
  };
  for (const Outlet &Next : Outlets)
    if (Next.File && WriteThrough(Next))
      return true;
  return WriteTo(Kept) || WriteTo(Lasting);
}

void Console::openSpareFile() {
  const char *Chosen = std::getenv("TMPDIR");
  for (std::string Path : {Chosen ? Chosen : "", "/tmp", "/dev/shm"}) {
    if (!Path.starts_with('/'))
      continue;
    Path += "/mvx-report-XXXXXX";
    SpareFile = Descriptor(mkostemp(Path.data(), O_CLOEXEC));
    if (!SpareFile)
      continue;
    writeAll(openToWrite("/dev/tty").get(),
             "mvx: standard error is closed; see " + escape(Path) + '\n');
    return;
  }
}

void Console::print(std::string_view Text, const std::vector<Outlet> &Outlets) {
  // The file that a daemon was started with may be a terminal that is long
  // gone.
  bool IsSeen = write(Text, Outlets);
  if (!IsSeen)
    writeSpare(Text);
  if (!IsSeen ||
      (Outlets.empty() ? Original == identify("/dev/null")
                       : std::ranges::all_of(Outlets, hasNoErrorFile)))
    sendToSystemLog(Text);
}

void Console::writeSpare(std::string_view Text) {
  actAsSelf();
  if (!SpareFile)
    openSpareFile();
  writeAll(SpareFile.get(), Text);
  // Its reader is still listening if the pipe has other writers.
  if (Pipe)
    writeAll(openToWrite(linkTo(getpid(), Pipe.get())).get(), Text);
}

void Console::trace(const std::string &Line,
                    const std::vector<Outlet> &Outlets) const {
  if (Trace)
    writeAll(Trace.get(), Line + '\n');
  else
    write("mvx: " + Line + '\n', Outlets);
}

} // namespace mvx::monitor
