//===- Exec.cpp - Starting a program in a process that exists -------------===//
//
// Only the leader executes an exec, so the kernel alone decides what a path,
// a descriptor or a #! line means, and what the error is. The new program is
// judged before its first instruction. If it has variants, the leader goes on
// to execute variant 0, and new followers start with the same arguments.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/local/Confinement.h"
#include "runtime/monitor/local/Seal.h"
#include "runtime/monitor/local/load/Image.h"
#include "runtime/monitor/local/load/InPlace.h"
#include "runtime/monitor/local/load/Startup.h"
#include "runtime/monitor/os/Glance.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/os/Privileges.h"
#include "runtime/monitor/session/Session.h"
#include "runtime/monitor/trace/Lane.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"
#include "runtime/syscalls/Shape.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <elf.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/random.h>

namespace mvx::monitor {

using namespace syscalls;

/// The path that was given to exec: a script's, if the process runs one.
static std::string nameOfProgram(const Tracee &Process) {
  unsigned Word = wordSize(Process.abi());
  std::string Vector =
      readAll(openToRead(procPath(Process.pid(), "auxv")).get());
  for (size_t At = 0; At < Vector.size(); At += 2 * Word)
    if (loadUnsigned(Vector, At, Word) == AT_EXECFN) {
      std::string Name =
          Process.fetch({loadUnsigned(Vector, At + Word, Word)}, PATH_MAX);
      return Name.substr(0, Name.find('\0'));
    }
  return "";
}

static std::string resolve(const std::string &Path) {
  Descriptor File(open(Path.c_str(), O_PATH | O_CLOEXEC));
  return readLink("/proc/self/fd/" + std::to_string(File.get()));
}

static bool isListed(const std::vector<std::string> &List, pid_t Pid,
                     const std::string &CalledAs) {
  std::string Executable = readLink(procPath(Pid, "exe"));
  std::string Named =
      procPath(Pid, CalledAs.starts_with('/') ? "root" : "cwd") + '/' +
      CalledAs;
  // A script counts as itself, and as its interpreter.
  std::string Script = isScript(openToRead(Named)) ? resolve(Named) : "";
  return std::ranges::count(List, "all") || isAtOrBelow(Executable, List) ||
         isAtOrBelow(Script, List);
}

void Session::admitHelper(pid_t Pid, const std::string &CalledAs,
                          bool UsesExec) const {
  const auto &List = Settings.AllowedPrograms;
  if (List ? isListed(*List, Pid, CalledAs) : UsesExec)
    return;
  refuse("the program executed " + quote(CalledAs) + ", which has no variants" +
         (List ? " and which --allow-exec does not name"
               : ", although neither it nor its libraries use system, popen, "
                 "posix_spawn or an exec function") +
         "; --allow-exec=" + escape(CalledAs) + " lets it run unchecked");
}

void Session::refuseForeignProgram(const Tracee &Process,
                                   const std::string &CalledAs) {
  Descriptor File(
      open(procPath(Process.pid(), "exe").c_str(), O_PATH | O_CLOEXEC));
  if (auto Objection =
          File ? OwnCode.objectTo(File, Process.pid()) : std::nullopt) {
    stop([&] {
      return Incident{
          .Kind = Incident::Foreign,
          .Headline = "the program executed " + quote(CalledAs) +
                      ", which is foreign code",
          .Notes = {*Objection + "; --trust-code would let it run"}};
    });
  }
}

/// The process is at the first instruction of a launcher, whose stack holds the
/// arguments and the environment as exec takes them. Executes Path in Folder.
static void executeAgain(Tracee &Process, const Program &Source, int64_t Folder,
                         const std::string &Path) {
  unsigned Word = wordSize(Process.abi());
  uint64_t Sp = Process.sp();
  uint64_t Argv = Sp + Word, Name = Sp - Path.size() - 1;
  uint64_t Environment = Argv + (Process.fetchNumber({Sp}, Word) + 1) * Word;
  Process.write({Name}, Path + '\0');
  int64_t Result = Process.injectExec(
      {uint64_t(Folder), Name, Argv, Environment, AT_EMPTY_PATH});
  if (isError(Result) && Process.isStillStopped())
    fail("cannot run " + escape(Source.CalledAs) + ": " +
         std::strerror(-Result));
  Process.enterNewProgram();
}

/// Turns such a process into one at the first instruction of variant 0.
void Session::executeLeader(Tracee &Process, const Program &Source) {
  // The kernel has laid out the address space by the limit before.
  if (limitStackAsMSanWould(Process.pid(), Source) && Source.RunsInPlace)
    executeAgain(Process, Source, AT_FDCWD, "/proc/self/exe");
  std::string Name = Source.RealPath.substr(0, MaxMemoryFileName) + '\0';
  Remote Room{Process.sp() - Name.size()};
  Process.write(Room, Name);
  int64_t Fd = Process.makeMemoryFile(Room.Value, true);
  if (Fd == -EACCES)
    failForMemoryFile(Source);
  if (!isError(Fd) && !writeImage(Process.borrow(Fd).get(), Source, 0))
    Fd = -errno;
  if (isError(Fd) && Process.isStillStopped())
    fail("cannot run " + escape(Source.CalledAs) + ": " + std::strerror(-Fd));
  if (Source.RunsInPlace)
    loadInPlace(Process, Source, Fd);
  else
    executeAgain(Process, Source, Fd, "");
}

/// The linked program whose leader runs from this memory file, if any. One
/// process can name it as /proc/PID/exe of another.
std::shared_ptr<const Program>
Session::programOf(const std::string &Executable) const {
  std::optional<FileIdentity> Wanted = identify(Executable);
  for (const Group &Next : groups())
    if (const Family::Heritage &Common = Next.Owner->Common;
        Wanted && Common.Source->Manifest && Common.Executable == Wanted)
      return Common.Source;
  return nullptr;
}

void Session::onExec(const Tracee &Executed, const Family::Heritage *Before) {
  pid_t Pid = Executed.pid();
  Ending.erase(Executed.otherThread());
  Tracee &Process = Lone.insert_or_assign(Pid, Executed).first->second;
  if (isVeiled(Pid))
    fail(std::string("a helper executed a program") + VeilAdvice);
  Process.enterNewProgram();
  Current = nullptr;
  Executing = Pid;
  if (Before)
    ignoreSignals(Process, Before->IgnoredFaults);
  if (Before)
    Inner.noteExec(Pid);
  std::string Executable = procPath(Pid, "exe");
  std::string CalledAs = nameOfProgram(Process);
  refuseIfPrivileged(Executable, CalledAs, Pid);

  std::shared_ptr<const Program> Source =
      Before && identify(Executable) == Before->Executable
          ? Before->Source
          : programOf(Executable);
  // Under a name of its own, the file starts afresh.
  if (Source && Source->RunsInPlace && !CalledAs.ends_with("/exe"))
    Source = nullptr;
  bool IsLauncher = !Source && Program::hasVariants(Executable);
  if (Before && Before->IsEncrypted && !Source)
    refuseForeignProgram(Process, CalledAs);
  // Where there are no variants, one program is as much the run's as another.
  if (Before && !Source && !IsLauncher && Before->IsEncrypted &&
      !Before->Source->Manifest && Before->Source->Members.size() == 1) {
    admitHelper(Pid, CalledAs, Before->UsesExec);
    Source = std::make_shared<Program>(Program{
        .Members = {{CalledAs, readLink(Executable), {}, Process.abi()}}});
  }
  Inheritance Given =
      Source || IsLauncher ? Inheritance::of(Pid) : Inheritance();
  if (IsLauncher)
    Source =
        std::make_shared<Program>(Program::fromContainer(Executable, CalledAs));
  if (IsLauncher || (Source && Source->RunsInPlace))
    executeLeader(Process, *Source);
  if (!Process.isStillStopped()) {
    Lone.erase(Pid);
    return;
  }

  bool HidesSeal =
      Before && Before->HidSeal && hideSealAgain(Process, bool(Source));
  if (Source) {
    Process.inject("prctl", {PR_SET_TSC, PR_TSC_SIGSEGV});
    return beginProgram(Process, Source, Followers.spawn(*Source, Given),
                        Before ? Before->ErrorFile : Output.original(),
                        HidesSeal);
  }
  if (Before) {
    admitHelper(Pid, CalledAs, Before->UsesExec);
    Process.inject("prctl", {PR_SET_TSC, PR_TSC_ENABLE});
  }
  if (Before)
    renewConfinement(Process);
  moveLoaderToLane(Process);
  Process.finish(0);
  Process.resume();
}

void Session::leadRoot(const Program &Source, Stop::KindType Until) {
  Tracee &Root = Lone.at(RootPid);
  for (bool IsThere = false; !IsThere;) {
    Stop Why = Root.wait();
    if (int Code = Root.stepToExec(Why, true).value_or(0))
      fail("cannot run " + Source.nameOf(0) + ": " + std::strerror(Code));
    IsThere = Why.Kind == Until;
  }
}

void Session::admitRoot(const Program &Source, int ImageFd) {
  // It is busy with its filter and then with exec, so there is time.
  for (unsigned I = 0; Source.Manifest && I != Source.Members.size(); ++I)
    Source.codeOf(I);
  if (Agent.isOn())
    Agent.rules(arch::Native);
  leadRoot(Source, Stop::Call);
  if (Agent.isOn())
    studyUsualLibc(Agent);
  leadRoot(Source, Stop::Exec);
  Lone.at(RootPid).enterNewProgram();
  if (Source.RunsInPlace)
    loadInPlace(Lone.at(RootPid), Source, ImageFd);
}

void Session::start(std::shared_ptr<const Program> Source,
                    const std::vector<Tracee> &Others) {
  beginProgram(Lone.at(RootPid), std::move(Source), Others, Output.original());
}

void Session::beginProgram(Tracee &Leader,
                           std::shared_ptr<const Program> Source,
                           std::vector<Tracee> Others,
                           std::optional<FileIdentity> ErrorFile,
                           bool HidesSeal) {
  auto Owner = std::make_shared<Family>();
  Family::Heritage &Common = Owner->Common;
  Common.Source = std::move(Source);
  Common.Executable = identify(procPath(Leader.pid(), "exe"));
  Common.ErrorFile = ErrorFile;
  const std::optional<abi::Manifest> &Build = Common.Source->Manifest;
  Common.Zone = Build && Settings.Addresses == AddressMode::Equal
                    ? CommonZone::choose(*Build)
                    : std::nullopt;
  Common.IsEncrypted = Settings.Encrypts || (Build && Build->IsRandomized);
  Common.IgnoresEnvironment = Settings.IgnoresEnvironment ||
                              (Build && ignoresEnvironment(Build->RunOptions));
  if (getrandom(Common.Random.data(), Common.Random.size(), 0) < 0)
    failWithErrno("cannot get random bytes");

  Others.insert(Others.begin(), Leader);
  Lone.erase(Leader.pid());
  Variants Members;
  for (const Tracee &Process : Others) {
    Owner->Pids.push_back(Process.pid());
    Members
        .emplace_back(Members.size(), Process, std::make_shared<Space>(),
                      *Owner, Followers, Agent)
        .HidesSeal = HidesSeal;
  }
  Current = &addGroup(Owner, std::move(Members));
  Startup(*Current).begin(Conductors.size() == 1 && Lone.empty());
  // A helper may have dropped privileges for it, unseen.
  if (Executing)
    noteCredentials();
}

} // namespace mvx::monitor
