//===- ReportFile.cpp - The file that --report names ----------------------===//

#include "runtime/monitor/report/ReportFile.h"
#include "runtime/monitor/lockstep/Incident.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/report/Render.h"
#include "runtime/syscalls/Print.h"

#include <cerrno>
#include <climits>
#include <cstring>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace mvx::monitor {

ReportFile::ReportFile(std::string Given, std::string Program)
    : Path(std::move(Given)), Program(std::move(Program)) {
  // It is the target of a symbolic link that gets replaced.
  if (char Real[PATH_MAX]; realpath(Path.c_str(), Real))
    Path = Real;
}

void ReportFile::add(bool IsAlarm, std::string Json) {
  Alarms += IsAlarm;
  Incidents.push_back(std::move(Json));
  if (Incidents.size() > MaxIncidents)
    Incidents.pop_front();
}

bool ReportFile::addUnsupported(const std::string &Call,
                                const std::string &Error) {
  return Unsupported.size() < MaxUnsupported &&
         Unsupported.emplace(Call, Error).second;
}

std::string ReportFile::describeUnsupported() const {
  std::string Text;
  for (const auto &[Call, Error] : Unsupported)
    Text.append(Text.empty() ? "" : ", ")
        .append(Call)
        .append(" (" + Error + ')');
  return Text;
}

std::string ReportFile::json() const {
  std::string List, Calls;
  for (const auto &[Call, Error] : Unsupported)
    Calls += (Calls.empty() ? "\n    {\"call\": " : ",\n    {\"call\": ") +
             jsonString(Call) + ", \"error\": " + jsonString(Error) + '}';
  for (const std::string &Next : Incidents)
    List += (List.empty() ? "\n    " : ",\n    ") + Next;
  return "{\n  \"version\": " + std::to_string(Version) +
         ",\n  \"program\": " + jsonString(syscalls::escape(Program)) +
         ",\n  \"alarms\": " + std::to_string(Alarms) +
         ",\n  \"restarts\": " + std::to_string(Restarts) +
         ",\n  \"gave_up\": " + (GaveUp ? "true" : "false") +
         (Calls.empty() ? "" : ",\n  \"unsupported\": [" + Calls + "\n  ]") +
         ",\n  \"incidents\": [" + List + (List.empty() ? "" : "\n  ") +
         "]\n}\n";
}

std::optional<std::string> ReportFile::write() const {
  if (!isWanted())
    return std::nullopt;
  if (!Scribe)
    return store(json());
  char Answer[2 * PATH_MAX];
  ssize_t Size =
      sendDescriptor(Scribe, makeMemoryFile("mvx-report", json()))
          ? TEMP_FAILURE_RETRY(read(Scribe.get(), Answer, sizeof(Answer)))
          : -1;
  if (Size <= 0)
    return "cannot write the report " + syscalls::escape(Path) +
           ": its process has ended";
  return Size == 1 ? std::nullopt
                   : std::optional(std::string(Answer, Size - 1));
}

void ReportFile::hireScribe() {
  if (!isWanted() || Scribe)
    return;
  auto [Ours, Theirs] = makeChannel();
  pid_t Child = fork();
  if (Child < 0)
    failWithErrno("cannot create a process");
  if (Child != 0) {
    Scribe = std::move(Ours);
    return;
  }
  setFailureHandler(nullptr);
  closeAllBut({Theirs.get()});
  prctl(PR_SET_NAME, "mvx-scribe");
  Credentials Own = Credentials::own();
  Own.Effective = Own.Permitted &=
      capabilityBit(CAP_DAC_OVERRIDE) | capabilityBit(CAP_FOWNER);
  Own.setCapabilities();
  while (Descriptor Text = receiveDescriptor(Theirs))
    writeAll(Theirs.get(), store(readAll(Text.get())).value_or("") + '\n');
  _exit(0);
}

std::optional<std::string> ReportFile::store(std::string_view Text) const {
  actAsSelf();
  std::string Problem = "cannot write the report " + syscalls::escape(Path);
  struct stat Old;
  bool Exists = lstat(Path.c_str(), &Old) == 0;
  if (Exists && !S_ISREG(Old.st_mode))
    return Problem + ": it is not a regular file";

  // A report quotes the program's data, so a new one is for its owner alone.
  std::string Temporary = Path.substr(0, Path.rfind('/') + 1) + ".mvx-XXXXXX";
  Descriptor File(mkostemp(Temporary.data(), O_CLOEXEC));
  if (File && Exists)
    fchmod(File.get(), Old.st_mode & DEFFILEMODE);
  if (File && writeAll(File.get(), Text) &&
      rename(Temporary.c_str(), Path.c_str()) == 0)
    return std::nullopt;
  Problem += std::string(": ") + std::strerror(errno);
  if (File)
    unlink(Temporary.c_str());
  return Problem;
}

} // namespace mvx::monitor
