//===- Main.cpp - mvx-run -------------------------------------------------===//

#include "runtime/monitor/os/Privileges.h"
#include "runtime/monitor/session/Aftermath.h"
#include "runtime/monitor/session/Launch.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <unistd.h>

using namespace mvx::monitor;

static constexpr const char *Usage =
    R"(Usage: mvx-run [OPTIONS] -- PROGRAM [ARGUMENTS]
       mvx-run [OPTIONS] --variant A --variant B ... -- [ARGUMENTS]

Runs the variants of a program in lockstep, and stops them all if they diverge.
PROGRAM is one that mvx-cc linked, or with --isr any executable.

Options:
  --variant FILE     Run this executable as a variant. The first is the leader.
  --isr              Encrypt all code, and let nothing else run. Code that is
                     injected or generated is an alarm.
  --trust-code=PATH  With --isr: let this file, or any below this folder, run
                     even if it was written after the start. May be repeated.
  --remote N=COMMAND Run variant N on the host that COMMAND reaches, such as
                     'ssh host' or 'docker exec -i name'. May be repeated.
  --common-files=PATH  Let those hosts read this file, or the files below this
                     folder, from their own copies where those are equal.
  --lockstep=MODE    strict: no call with an outside effect runs until all
                     variants agree on it. This is the default.
                     selective: output waits, but the leader may read ahead.
                     isolated: the monitor checks every call itself, and trusts
                     no code inside the variants.
  --batching=WHEN    When the leader holds a socket's output and goes on, until
                     all agree: busy, which is the default; always; or never.
  --threads=MODE     turns: one thread runs at a time unless it computes, so
                     that most races end alike. This is the default.
                     parallel: all run at once, and must be free of races.
  --allow-exec=PATH  The only programs without variants that may be executed:
                     this file, any below this folder, this name on PATH, "all"
                     or "none". May be repeated. The default is all if the
                     program or its libraries use system, popen, posix_spawn or
                     an exec function, and otherwise none.
  --uncompared=PATH  Write the leader's bytes to this file, such as a log with
                     addresses in it, without comparing them. May be repeated.
  --addresses=MODE   equal: the variants of one sanitizer have the same
                     addresses for their data. This is the default.
                     own: each has its own, and threads allocate in parallel.
  --on-alarm=ACTION  stop: end the whole program. This is the default.
                     process: end only the process concerned, as a crash would.
                     restart: start the program again, after a pause that grows
                     if alarms keep coming.
                     continue: go on with the leader alone, without protection.
  --stay-dumpable    Let PR_SET_DUMPABLE succeed even where other processes of
                     the user can still read the program's memory.
  --report=FILE      Keep a report of alarms and failures in FILE, as JSON.
  --timeout SECONDS  Raise an alarm if a variant keeps the others waiting for
                     this long; 0 waits for ever. The default is 30 seconds plus
                     30 times what the first variant took to reach the call,
                     or under a second if the late variant stands still.
  --trace[=FILE]     Print every call, to standard error or to FILE.
  --ignore-environment  Ignore MVX_OPTIONS, and ASAN_OPTIONS and its relatives.
  --help             Print this text.
  --version          Print the version.

MVX_OPTIONS may hold all options but --variant, --help and --version, also for a
program that is started without mvx-run. It overrides the options that the
program was linked with (mvx-cc --run-options), and the command line overrides
both.

The exit status is the program's own, 86 after an alarm, or 125 if the monitor
fails or refuses a call.
)";

static Program findVariants(const Options &Settings, const std::string &Path) {
  if (!Settings.Variants.empty())
    return Program::fromExecutables(Settings.Variants);
  if (Path.empty())
    fail(mvx::syscalls::escape(Settings.Rest[0]) + ": not found on PATH");
  if (Settings.Encrypts && !Program::hasVariants(Path))
    return Program::fromExecutables({Settings.Rest[0]});
  Program Found = Program::fromContainer(Path, Path);
  if (access(Path.c_str(), X_OK) != 0)
    failWithErrno("cannot run " + mvx::syscalls::escape(Path));
  refuseIfPrivileged(Path, Path, getpid());
  return Found;
}

int main(int Argc, char **Argv) {
  // The command line comes last, but names the program, whose options are
  // first.
  std::vector<std::string> Words(Argv + std::min(Argc, 1), Argv + Argc);
  auto Settings = parseOptions(Words, {});
  std::string Path;
  if (Settings && Settings->Variants.empty() && !Settings->Rest.empty())
    Path = findProgram(Settings->Rest[0]);
  if (Settings) {
    Options Base;
    Base.IgnoresEnvironment = Settings->IgnoresEnvironment;
    Settings =
        parseOptions(Words, gatherOptions(Program::fixedOptions(Path), Base));
  }
  if (!Settings)
    fail(Settings.message() + "; see mvx-run --help");
  if (Settings->Help || Settings->Version) {
    if (!writeAll(STDOUT_FILENO,
                  Settings->Help ? Usage : "mvx-run " MVX_VERSION "\n"))
      failWithErrno("cannot write to standard output");
    return 0;
  }

  const auto &Names =
      Settings->Variants.empty() ? Settings->Rest : Settings->Variants;
  if (Names.empty())
    fail("no program to run; see mvx-run --help");
  arrangeAftermath(*Settings, Names[0]);
  Program Source = findVariants(*Settings, Path);
  char **Arguments = Argv + Argc - Settings->Rest.size();
  // All variants get the first one's name, which programs like to print.
  if (!Settings->Variants.empty())
    *--Arguments = Settings->Variants[0].data();
  launch(Source, Path, *Settings, Arguments);
}
