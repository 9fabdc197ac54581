//===- Debugger.cpp - Runs gdb to its end ---------------------------------===//

#include "tools/src/mvx-gdb/Debugger.h"

#include "tools/src/mvx-gdb/ShareServer.h"
#include "llvm/Support/Program.h"
#include <csignal>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace mvx::gdb {

static Expected<pid_t> start(const Command &Words) {
  ErrorOr<std::string> Path = sys::findProgramByName(Words[0]);
  if (!Path)
    return createStringError("'" + Words[0] +
                             "' is not on PATH; install the package gdb");
  std::string Problem;
  pid_t Child = sys::ExecuteNoWait(
                    *Path, std::vector<StringRef>(Words.begin(), Words.end()),
                    std::nullopt, {}, /*MemoryLimit=*/0, &Problem)
                    .Pid;
  if (!Child)
    return createStringError(*Path + ": " + Problem);
  return Child;
}

Expected<int> runDebugger(const Command &Words, ShareServer *Server) {
  // If that were ignored, gdb's status would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  Expected<pid_t> Child = start(Words);
  if (!Child)
    return Child.takeError();

  sigset_t Signals;
  sigemptyset(&Signals);
  for (int Signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP})
    sigaddset(&Signals, Signal);
  sigprocmask(SIG_BLOCK, &Signals, nullptr);
  pollfd Events[] = {{signalfd(-1, &Signals, SFD_CLOEXEC), POLLIN, 0},
                     {Server ? Server->descriptor() : -1, POLLIN, 0}};
  if (Events[0].fd < 0)
    return createStringError("signalfd: " + errnoAsErrorCode().message());

  int Status = 0;
  while (waitpid(*Child, &Status, WNOHANG) == 0) {
    if (poll(Events, std::size(Events), -1) <= 0)
      continue;
    if (Server && Events[1].revents)
      Server->answer();
    // The terminal sends its signals to gdb too.
    if (signalfd_siginfo Info;
        Events[0].revents && read(Events[0].fd, &Info, sizeof Info) > 0 &&
        Info.ssi_signo != SIGCHLD && Info.ssi_code != SI_KERNEL)
      kill(*Child, int(Info.ssi_signo));
  }
  close(Events[0].fd);
  return WIFSIGNALED(Status) ? 128 + WTERMSIG(Status) : WEXITSTATUS(Status);
}

} // namespace mvx::gdb
