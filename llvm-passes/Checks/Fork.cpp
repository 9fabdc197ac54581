//===- Fork.cpp - Lets one compiler finish several variants ---------------===//

#include "llvm-passes/Checks/Fork.h"

#include "runtime/abi/plugin.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <cstring>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace mvx::checks {

static Expected<int> descriptorOf(StringRef Path) {
  sys::fs::file_status Wanted, Open;
  if (!sys::fs::status(Path, Wanted) && Wanted.getSize() == 0)
    for (int FD = 0, End = getdtablesize(); FD < End; ++FD)
      if (!sys::fs::status(FD, Open) && sys::fs::equivalent(Wanted, Open))
        return FD;
  return createStringError("cannot make variants: these flags keep the "
                           "compiler from writing its output in one step");
}

static Error redirect(int FD, const Twine &Path) {
  int File = -1;
  if (std::error_code EC = sys::fs::openFileForWrite(Path, File))
    return createFileError(Path, EC);
  std::error_code EC =
      dup2(File, FD) < 0 ? errnoAsErrorCode() : std::error_code();
  close(File);
  return EC ? createFileError(Path, EC) : Error::success();
}

/// Returns success only if \p Copy did.
static Error waitFor(pid_t Copy) {
  int Status = 0;
  if (sys::RetryAfterSignal(-1, waitpid, Copy, &Status, 0) < 0)
    return createStringError("cannot wait for a variant's compiler: " +
                             errnoAsErrorCode().message());
  if (WIFSIGNALED(Status))
    return createStringError(Twine("a variant's compiler was killed: ") +
                             strsignal(WTERMSIG(Status)));
  if (WEXITSTATUS(Status) != 0) // It has said why.
    _exit(WEXITSTATUS(Status));
  return Error::success();
}

Expected<unsigned> forkForEach(ArrayRef<std::string> Outputs) {
  Expected<int> Output = descriptorOf(Outputs.front());
  if (!Output)
    return Output.takeError();
  outs().flush();
  for (unsigned Index = 1; Index < Outputs.size(); ++Index) {
    pid_t Copy = fork();
    if (Copy < 0)
      return createStringError("cannot start a variant's compiler: " +
                               errnoAsErrorCode().message());
    if (Copy > 0) {
      if (Error E = waitFor(Copy))
        return E;
      continue;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (Error E = redirect(*Output, Outputs[Index]))
      return E;
    if (Error E = redirect(STDERR_FILENO, Outputs[Index] + MVX_ERRORS_SUFFIX))
      return E;
    return Index;
  }
  return 0;
}

} // namespace mvx::checks
