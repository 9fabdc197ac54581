//===- ProcFs.cpp - What /proc says about a process -----------------------===//

#include "runtime/monitor/os/ProcFs.h"
#include "runtime/monitor/os/Files.h"
#include "runtime/monitor/os/Identity.h"

#include <cctype>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sys/xattr.h>
#include <unistd.h>

namespace mvx::monitor {

static std::function<std::string(pid_t, const std::string &)> FarReader;

void setFarReader(
    std::function<std::string(pid_t Id, const std::string &Name)> Describe) {
  FarReader = std::move(Describe);
}

std::string procPath(pid_t Pid, const std::string &Name) {
  pid_t Through = actFor(Pid);
  // These describe the thread itself, and are open to all.
  for (const char *Own : {"stat", "schedstat", "comm"})
    if (Name.starts_with(Own))
      Through = Pid;
  return "/proc/" + std::to_string(Through) + '/' + Name;
}

std::string readProcFile(pid_t Pid, const char *Name) {
  if (isFar(Pid))
    return FarReader(Pid, Name);
  Descriptor File = openToRead(procPath(Pid, Name));
  // A process that has been killed and reaped has nothing more to say.
  if (!File && errno == EACCES && isVeiled(Pid))
    fail("cannot read " + procPath(Pid, Name) + VeilAdvice);
  if (!File && kill(Pid, 0) == 0)
    failWithErrno("cannot read " + procPath(Pid, Name));
  return readAll(File.get());
}

std::vector<Mapping> readMappings(pid_t Pid) {
  return parseMappings(readProcFile(Pid, "maps"));
}

std::vector<Mapping> parseMappings(std::string Text) {
  // START-END rwxp OFFSET MAJOR:MINOR INODE   PATH
  std::vector<Mapping> Mappings;
  for (char *At = Text.data(); char *End = std::strchr(At, '\n');
       At = End + 1) {
    *End = '\0';
    Mapping Next;
    Next.Start = std::strtoull(At, &At, 16);
    Next.End = std::strtoull(At + (*At == '-'), &At, 16);
    if (End - At < 6)
      continue;
    Next.Accessible = std::strncmp(At + 1, "---", 3) != 0;
    Next.Writable = At[2] == 'w';
    Next.Executable = At[3] == 'x';
    Next.Shared = At[4] == 's';
    Next.Offset = std::strtoull(At + 5, &At, 16);
    At += *At == ' ';
    Next.Device.assign(At, std::strcspn(At, " "));
    Next.Inode = std::strtoull(At + Next.Device.size(), &At, 10);
    Next.Path.assign(At + std::strspn(At, " "), End);
    Mappings.push_back(std::move(Next));
  }
  return Mappings;
}

static uint64_t findField(const std::string &Status, std::string_view Label,
                          int Base) {
  size_t At = Status.find(Label);
  if (At == Status.npos)
    return 0;
  return std::strtoull(Status.c_str() + At + Label.size(), nullptr, Base);
}

SignalSets readSignalSets(pid_t Pid) {
  std::string Status = readProcFile(Pid, "status");
  auto Set = [&](const char *Label) { return findField(Status, Label, 16); };
  return {Set("\nSigPnd:") | Set("\nShdPnd:"), Set("\nSigBlk:"),
          Set("\nSigCgt:"), Set("\nSigIgn:"), Set("\nSigPnd:")};
}

std::vector<uint64_t> readStatusLine(pid_t Pid, const std::string &Label) {
  std::string Status = readProcFile(Pid, "status");
  std::vector<uint64_t> Values;
  size_t Start = Status.find('\n' + Label + ':');
  if (Start == Status.npos)
    return Values;
  for (char *At = &Status[Start + Label.size() + 2];
       std::isdigit(At[std::strspn(At, " \t")]);)
    Values.push_back(std::strtoull(At, &At, 10));
  return Values;
}

static std::vector<pid_t> numbersInFolder(const std::string &Path) {
  std::vector<pid_t> Numbers;
  std::error_code Ignored;
  for (std::filesystem::directory_iterator At(Path, Ignored), End; At != End;
       At.increment(Ignored))
    if (long Id = std::strtol(At->path().filename().c_str(), nullptr, 10))
      Numbers.push_back(Id);
  return Numbers;
}

/// A field of /proc/PID/stat, counted from 1, that comes after the name.
static std::optional<int> readStatField(pid_t Pid, unsigned Number) {
  std::string Text = readAll(openToRead(procPath(Pid, "stat")).get());
  size_t At = Text.rfind(')');
  for (unsigned Field = 2; Field != Number && At != Text.npos; ++Field)
    At = Text.find(' ', At + 1);
  if (At == Text.npos)
    return std::nullopt;
  return std::strtol(&Text[At], nullptr, 10);
}

std::vector<pid_t> readThreads(pid_t Process) {
  std::vector<pid_t> Threads;
  if (!isFar(Process)) {
    Threads = numbersInFolder(procPath(Process, "task"));
    std::erase_if(Threads, isStandIn);
    return Threads;
  }
  std::string Text = FarReader(Process, "task");
  for (char *At = Text.data(); std::isdigit(*At); At += *At == ' ')
    Threads.push_back(
        farId(variantOf(Process), ownId(pid_t(std::strtol(At, &At, 10)))));
  return Threads;
}

std::vector<pid_t> readChildren(pid_t Process, pid_t Thread) {
  constexpr unsigned ParentField = 4;
  std::vector<pid_t> Children;
  if (Descriptor List = openToRead(
          procPath(Process, "task/" + std::to_string(Thread) + "/children"))) {
    std::string Text = readAll(List.get());
    for (char *At = Text.data(); std::isdigit(*At); At += *At == ' ')
      Children.push_back(pid_t(std::strtol(At, &At, 10)));
    return Children;
  }
  // A kernel may be built without that list. Those of all threads must do then.
  for (pid_t Any : numbersInFolder("/proc"))
    if (readStatField(Any, ParentField) == Process)
      Children.push_back(Any);
  return Children;
}

std::optional<int> readExitSignal(pid_t Process) {
  constexpr unsigned ExitSignalField = 38;
  return readStatField(Process, ExitSignalField);
}

RunTimes readRunTimes(pid_t Pid) {
  // TIME-RUN TIME-WAITED TIMES-RUN
  std::string Text =
      isFar(Pid) ? FarReader(Pid, "schedstat")
                 : readAll(openToRead(procPath(Pid, "schedstat")).get());
  using std::chrono::nanoseconds;
  return {nanoseconds(std::strtoull(Text.c_str(), nullptr, 10)),
          nanoseconds(findField(Text, " ", 10))};
}

Seconds readProcessorTime(pid_t Process) {
  clockid_t Own;
  timespec Used = {};
  if (clock_getcpuclockid(Process, &Own) == 0)
    clock_gettime(Own, &Used);
  return std::chrono::seconds(Used.tv_sec) +
         std::chrono::nanoseconds(Used.tv_nsec);
}

bool isSleeping(pid_t Pid) {
  return readProcFile(Pid, "status").find("\nState:\tS") != std::string::npos;
}

std::vector<std::string> readStrings(pid_t Pid, const char *Name) {
  std::string Text = readProcFile(Pid, Name);
  std::vector<std::string> Strings;
  for (size_t At = 0; At < Text.size(); At += Strings.back().size() + 1)
    Strings.emplace_back(&Text[At]);
  return Strings;
}

std::string readSocketProtocol(pid_t Pid, int Fd) {
  char Name[32] = {};
  getxattr(procPath(Pid, "fd/" + std::to_string(Fd)).c_str(),
           "system.sockprotoname", Name, sizeof(Name) - 1);
  return Name;
}

uint64_t readDescriptorTableSize(pid_t Pid) {
  return findField(readProcFile(Pid, "status"), "\nFDSize:", 10);
}

} // namespace mvx::monitor
