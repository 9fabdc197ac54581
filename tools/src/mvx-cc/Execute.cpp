//===- Execute.cpp - Carries out a plan -----------------------------------===//
//
// The steps run in a child process. The parent only waits, passes signals on
// and removes the private folder, which a signal handler could not do safely.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-cc/Execute.h"

#include "tools/src/files/Files.h"
#include "tools/src/mvx-cc/Architectures.h"
#include "tools/src/mvx-cc/Diagnostics.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/WithColor.h"
#include <csignal>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace mvx::cc {

void report(Error Problem, StringRef ProgramName) {
  handleAllErrors(std::move(Problem), [&](const ErrorInfoBase &Info) {
    WithColor::error(errs(), ProgramName) << Info.message() << '\n';
  });
}

static Expected<int> runStep(Step &S, const Plan &P, DiagnosticFilter &Filter) {
  if (S.Work) {
    if (Error E = S.Work())
      return E;
    return 0;
  }
  Redirects Streams = S.Streams;
  Streams.Err = P.Folder + "/errors";
  std::ignore = sys::fs::remove(*Streams.Err); // run() does not truncate.
  Expected<int> Status = run(S.Words, Streams);
  auto Show = [&](const std::string &Path) {
    std::string Said = expectedToOptional(readFile(Path)).value_or("");
    errs() << Filter.keepNew(restoreNames(Said, P.Names));
    return Said;
  };
  std::string Said = Show(*Streams.Err);
  for_each(S.MoreErrors, Show);
  if (Status && *Status != 0 && missesRuntimeName(Said))
    return createStringError(
        "the sanitizer's runtime does not match: variants need the private "
        "functions above, which that of LLVM " LLVM_VERSION_STRING " has");
  if (auto Note = explainForeignFailure(S.Words);
      Note && Status && *Status != 0)
    WithColor::note() << *Note << '\n';
  return Status;
}

static int runJob(Job &J, const Plan &P, StringRef ProgramName) {
  DiagnosticFilter Filter;
  for (Step &S : J.Steps) {
    Expected<int> Status = runStep(S, P, Filter);
    if (!Status) {
      report(Status.takeError(), ProgramName);
      return 1;
    }
    if (*Status != 0)
      return *Status;
  }
  return 0;
}

static int runJobs(Plan &P, StringRef ProgramName) {
  for (const std::string &Folder : P.Subfolders)
    if (std::error_code EC = sys::fs::create_directory(Folder)) {
      report(createFileError(Folder, EC), ProgramName);
      return 1;
    }
  // Clang's own temporary files then go with ours.
  setenv("TMPDIR", P.Folder.c_str(), /*replace=*/1);
  int Worst = 0;
  for (Job &J : P.Jobs)
    if (Worst == 0 || !J.NeedsEarlierJobs)
      Worst = std::max(Worst, runJob(J, P, ProgramName));
  return Worst;
}

/// Returns the status from waitpid(). \p Signals are blocked.
static int waitAndForward(pid_t Worker, const sigset_t &Signals) {
  int Status = 0;
  while (waitpid(Worker, &Status, WNOHANG) == 0) {
    int Signal = sigwaitinfo(&Signals, nullptr);
    if (Signal > 0 && Signal != SIGCHLD)
      kill(Worker, Signal);
  }
  return Status;
}

Expected<int> execute(Plan &P, StringRef ProgramName) {
  sigset_t Signals, Original;
  sigemptyset(&Signals);
  for (int Signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    struct sigaction Current = {};
    sigaction(Signal, nullptr, &Current);
    if (Signal == SIGCHLD || Current.sa_handler != SIG_IGN) // As under nohup.
      sigaddset(&Signals, Signal);
  }
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &Signals, &Original);

  if (std::error_code EC = sys::fs::create_directory(
          P.Folder, /*IgnoreExisting=*/false, sys::fs::owner_all))
    return createStringError("cannot make the temporary folder '" + P.Folder +
                             "': " + EC.message());
  pid_t Worker = fork();
  if (Worker == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, &Original, nullptr);
    _exit(runJobs(P, ProgramName));
  }
  std::error_code ForkError = errnoAsErrorCode();
  int Status = Worker > 0 ? waitAndForward(Worker, Signals) : 0;

  // A compiler that outlives an interrupted worker may still be adding a file.
  for (int Tries = 0; Tries < 3 && sys::fs::exists(P.Folder); ++Tries)
    std::ignore = sys::fs::remove_directories(P.Folder);
  sigprocmask(SIG_SETMASK, &Original, nullptr);
  if (Worker < 0)
    return createStringError("cannot start a process: " + ForkError.message());
  if (!WIFSIGNALED(Status))
    return WEXITSTATUS(Status);
  raise(WTERMSIG(Status));
  return 128 + WTERMSIG(Status);
}

} // namespace mvx::cc
