//===- Logs.cpp - The files that --uncompared names -----------------------===//

#include "runtime/monitor/local/Logs.h"
#include "runtime/monitor/local/Guard.h"
#include "runtime/monitor/local/Remainder.h"

#include <algorithm>

namespace mvx::monitor {

using namespace syscalls;

constexpr std::string_view Writes[] = {"write", "writev", "pwrite64", "pwritev",
                                       "pwritev2"};

static std::optional<FileIdentity> fileOf(pid_t Pid, int Fd) {
  return identify(procPath(Pid, "fd/" + std::to_string(Fd)));
}

void Logs::look() {
  for (LogFile &Next : Files)
    if (auto Now = identify(Next.Path); Now && Now != Next.Latest)
      Next.Earlier = std::exchange(Next.Latest, Now);
}

bool Logs::areWrittenBy(const Variant &V, pid_t Leader) {
  if (Files.empty() || !V.Made.Entry || V.Asked.IsForeign ||
      !std::ranges::count(Writes, V.Made.Entry->Name))
    return false;
  look();
  std::optional<FileIdentity> File = fileOf(Leader, V.Made.Args[0]);
  return File && std::ranges::any_of(Files, [&](const LogFile &Next) {
           return File == Next.Latest || File == Next.Earlier;
         });
}

void Logs::noteResult(const Variant &Leader, int64_t Result) {
  const Row &Entry = *Leader.Made.Entry;
  if (Files.empty() || !opensPath(Entry) || Entry.isFrequent())
    return;
  // A new file can get the inode of a log that was removed. So a file that is
  // opened to write is a log only if it has the name now.
  std::optional<FileIdentity> File = fileOf(Leader.Process.pid(), Result);
  for (LogFile &Next : Files)
    for (std::optional<FileIdentity> *Known : {&Next.Latest, &Next.Earlier})
      if (*Known == File && !Next.Path.empty())
        Known->reset();
  look();
}

int64_t resultOfLogging(const Variant &V, const Variant &Leader,
                        int64_t Result) {
  int64_t Own = sizeOfData(V);
  return Result == int64_t(sizeOfData(Leader)) ? Own : std::min(Result, Own);
}

} // namespace mvx::monitor
