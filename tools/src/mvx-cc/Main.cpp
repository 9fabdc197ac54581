//===- Main.cpp - mvx-cc and mvx-c++: parse, plan, execute ----------------===//

#include "tools/src/common/StaticOnly.h"
#include "tools/src/mvx-cc/Execute.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace clang::options;
using namespace llvm;
using namespace mvx;
using namespace mvx::cc;

static constexpr char Help[] = R"( MODE [CLANG'S OPTIONS] FILE...

A drop-in compiler that builds several variants of a program into one file.
The program runs them in lockstep, and stops if they disagree.

Modes:
  --distribute=LIST   Spread the checks of asan, msan or ubsan over the variants
  --diversify=stack   Give the variants opposite stack directions
  --diversify=layout  Give them disjoint addresses; goes with the other modes
  --diversify=heap    Let them place and reuse heap blocks differently; goes with
                      the other two, as in --diversify=stack,layout,heap
  --diversify=arch    Build for x86-64 and AArch64; goes with layout and heap
  -n N                Number of variants, 1 to 16; by default the fewest that the
                      mode needs, and at least 2. Alone: identical variants
  --isr               Encrypt the code at run time, and let no other code run;
                      goes with any mode. Alone: one variant
  --libc=diet         Identical variants, on diet libc

With --diversify=stack:
  --libc=system       Link with glibc and any library, not with diet libc. For
                      C++ and shared libraries; prebuilt code is not reversed

With --distribute:
  --granularity=UNIT  What is dealt out: check (default), function or sanitizer
  --profile-generate  Build a program that records what its checks cost
  --profile-use=FILE  Balance the variants by that record

With --diversify=layout:
  --seed=N            Choose the order of functions and globals; by default 0

Other options:
  --run-options=TEXT  Options of mvx-run that the linked program starts with
  -###                Print the plan, and run nothing
  --help, --version

A link takes the mode from its inputs. Every other option is clang's.
)";

static Expected<int> answer(const Request &R, StringRef Name) {
  if (R.has(OPT_help)) {
    outs() << "Usage: " << Name << Help;
    return 0;
  }
  Expected<Command> Question = planQuestion(R);
  if (!Question)
    return Question.takeError();

  if (!R.has(OPT__version))
    return handOver(*Question);
  // Build systems read the first line, and must find clang there.
  Expected<int> Status = run(*Question);
  outs() << Name << " (mvx) " MVX_VERSION "\n";
  return Status;
}

static Expected<int> drive(StringRef Name, ArrayRef<const char *> Given) {
  Expected<Words> Expanded = expandResponseFiles(Given);
  if (!Expanded)
    return Expanded.takeError();
  Expected<Request> R = parseRequest(*Expanded, Name.contains("++"));
  if (!R)
    return R.takeError();
  if (R->Flags.isStaticOnly())
    if (std::optional<Expected<int>> Status =
            standInForSharedLibraries(R->Arguments, Name))
      return std::move(*Status);
  if (R->Wanted == Action::Ask)
    return answer(*R, Name);

  SmallString<128> Folder, Unique;
  sys::path::system_temp_directory(/*erasedOnReboot=*/true, Folder);
  sys::fs::createUniquePath("mvx-%%%%%%%%%%%%", Unique, /*MakeAbsolute=*/false);
  sys::path::append(Folder, Unique);
  Expected<Plan> P = makePlan(*R, Folder);
  if (!P)
    return P.takeError();
  if (!R->has(OPT__HASH_HASH_HASH))
    return execute(*P, Name);
  P->print(errs());
  return 0;
}

int main(int Argc, const char **Argv) {
  StringRef Name = sys::path::filename(Argv[0]);
  Expected<int> Status = drive(Name, {Argv + 1, Argv + Argc});
  if (Status)
    return *Status;
  report(Status.takeError(), Name);
  return 1;
}
