//===- SourceLines.cpp - Asking a symbolizer ------------------------------===//

#include "runtime/monitor/report/SourceLines.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::monitor {

std::vector<std::string> splitLines(std::string_view Text) {
  std::vector<std::string> Lines;
  while (!Text.empty()) {
    size_t End = std::min(Text.find('\n'), Text.size());
    Lines.emplace_back(Text.substr(0, End));
    Text.remove_prefix(std::min(End + 1, Text.size()));
  }
  return Lines;
}

/// Both tools take addr2line's options, given the right name.
static std::pair<std::string, const char *> findTool() {
  for (const char *Name :
       {"llvm-symbolizer-" MVX_LLVM_MAJOR, "llvm-symbolizer"})
    if (std::string Path = findProgram(Name); !Path.empty())
      return {Path, "llvm-addr2line"};
  return {findProgram("addr2line"), "addr2line"};
}

static std::string runTool(int File, const std::set<uint64_t> &Addresses) {
  using std::chrono::seconds;
  static const Clock::time_point Due = Clock::now() + seconds(20);
  auto SecondsLeft = std::chrono::ceil<seconds>(Due - Clock::now()).count();
  auto [Path, Name] = findTool();
  int Pipe[2];
  if (SecondsLeft <= 0 || Path.empty() || File < 0 ||
      pipe2(Pipe, O_CLOEXEC) != 0)
    return "";
  Descriptor Reader(Pipe[0]), Writer(Pipe[1]);

  std::vector<std::string> Words = {Name, "-a", "-f", "-i", "-C", "-e"};
  Words.emplace_back("/proc/self/fd/0");
  for (uint64_t Address : Addresses)
    Words.push_back(syscalls::hex(Address));
  std::vector<char *> Argv(Words.size() + 1);
  std::ranges::transform(Words, Argv.begin(),
                         [](std::string &Word) { return Word.data(); });

  pid_t Child = fork();
  if (Child == 0) {
    dup2(File, STDIN_FILENO);
    dup2(Writer.get(), STDOUT_FILENO);
    alarm(SecondsLeft);
    // Nothing of the program's environment, such as LD_PRELOAD or a server for
    // debug information, is meant for the tool.
    char *Environment[] = {nullptr};
    execve(Path.c_str(), Argv.data(), Environment);
    _exit(FailureStatus);
  }
  Writer = Descriptor();
  std::string Answer = readAll(Reader.get());
  while (Child > 0 && waitpid(Child, nullptr, 0) < 0 && errno == EINTR)
    continue;
  return Answer;
}

SourceLines lookUpLines(const Descriptor &File,
                        const std::set<uint64_t> &Addresses) {
  SourceLines Found;
  std::vector<std::string> Lines = splitLines(runTool(File.get(), Addresses));
  uint64_t Address = 0;
  for (size_t I = 0; I + 1 < Lines.size(); ++I) {
    if (Lines[I].starts_with("0x")) {
      Address = std::strtoull(Lines[I].c_str(), nullptr, 16);
      continue;
    }
    SourceLine Next{Lines[I]};
    // FILE:LINE, and perhaps " (discriminator N)".
    const std::string &Place = Lines[++I];
    if (size_t Colon = Place.rfind(':');
        Colon != Place.npos && !Place.starts_with("??")) {
      Next.Line = std::strtoul(&Place[Colon + 1], nullptr, 10);
      Next.File = Place.substr(0, Next.Line ? Colon : 0);
    }
    if (Next.Function != "??")
      Found[Address].push_back(Next);
  }
  return Found;
}

} // namespace mvx::monitor
