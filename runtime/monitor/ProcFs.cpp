//===- ProcFs.cpp - What /proc says about a process -----------------------===//

#include "runtime/monitor/ProcFs.h"
#include "runtime/monitor/Support.h"

#include <cstdlib>
#include <cstring>

namespace mvx::monitor {

std::string procPath(pid_t Pid, const std::string &Name) {
  return "/proc/" + std::to_string(Pid) + '/' + Name;
}

static std::string readProcFile(pid_t Pid, const char *Name) {
  Descriptor File = openToRead(procPath(Pid, Name));
  if (!File)
    failWithErrno("cannot read " + procPath(Pid, Name));
  return readAll(File.get());
}

std::vector<Mapping> readMappings(pid_t Pid) {
  // START-END rwxp OFFSET MAJOR:MINOR INODE   PATH
  std::string Text = readProcFile(Pid, "maps");
  std::vector<Mapping> Mappings;
  for (char *At = Text.data(); char *End = std::strchr(At, '\n');
       At = End + 1) {
    Mapping &Next = Mappings.emplace_back();
    Next.Start = std::strtoull(At, &At, 16);
    Next.End = std::strtoull(At + 1, &At, 16);
    Next.Executable = At[3] == 'x';
    Next.Shared = At[4] == 's';
    Next.Offset = std::strtoull(At + 5, &At, 16);
    Next.Inode = std::strtoull(std::strchr(At + 1, ' '), &At, 10);
    Next.Path.assign(At + std::strspn(At, " "), End);
  }
  return Mappings;
}

SignalSets readSignalSets(pid_t Pid) {
  std::string Text = readProcFile(Pid, "status");
  auto Field = [&](std::string_view Label) -> uint64_t {
    size_t At = Text.find(Label);
    if (At == Text.npos)
      return 0;
    return std::strtoull(Text.c_str() + At + Label.size(), nullptr, 16);
  };
  return {Field("\nSigPnd:") | Field("\nShdPnd:"), Field("\nSigBlk:"),
          Field("\nSigCgt:")};
}

} // namespace mvx::monitor
