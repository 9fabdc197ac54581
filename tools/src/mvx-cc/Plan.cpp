//===- Plan.cpp - The steps that carry out a request ----------------------===//

#include "tools/src/mvx-cc/Plan.h"

#include "tools/src/mvx-cc/Compile.h"
#include "tools/src/mvx-cc/Configurations.h"
#include "tools/src/mvx-cc/Link.h"
#include "llvm/Support/Program.h"

using namespace clang::options;
using namespace llvm;

namespace mvx::cc {

void Plan::print(raw_ostream &OS) const {
  for (const Job &J : Jobs)
    for (const Step &S : J.Steps) {
      for (const std::string &Word : S.Words) {
        OS << ' ';
        sys::printArg(OS, Word, /*Quote=*/true);
      }
      OS << (S.Work ? " # " + S.Note : "") << '\n';
    }
}

/// Clang names these flags' files after its own output, which here is one of
/// several temporary files.
static Error refuseSideOutputs(const Request &R) {
  if (const ClangArgument *Found =
          R.last(OPT_coverage, OPT_ftest_coverage, OPT_fprofile_arcs,
                 OPT_save_temps_EQ, OPT_save_stats_EQ, OPT_fstack_usage,
                 OPT_ftime_trace, OPT_ftime_trace_EQ, OPT_MJ,
                 OPT_fsave_optimization_record,
                 OPT_fsave_optimization_record_EQ, OPT_fmodule_output))
    return createStringError("'" + Found->Words[0] +
                             "' is not supported: it writes a file for one "
                             "compilation, and each variant has its own");
  return Error::success();
}

Expected<Command> planQuestion(const Request &R) {
  abi::VariantInfo Traits;
  if (R.Flags.isComplete()) {
    Expected<abi::Manifest> Build = describeBuild(R);
    if (!Build)
      return Build.takeError();
    Traits = Build->Variants.front();
  }
  Words Arguments;
  for (const ClangArgument &Argument : R.Arguments)
    append_range(Arguments, Argument.Words);
  return frontEndCommand(R, Traits, Arguments);
}

static Error planEachSource(const Request &R, Plan &P) {
  Expected<abi::Manifest> Build = describeBuild(R);
  if (!Build)
    return Build.takeError();
  if (Error E = checkBuild(R, *Build))
    return E;
  if (R.Output && R.Sources.size() > 1)
    return createStringError(
        "cannot specify -o when generating multiple output files");
  for (const Source &File : R.Sources) {
    Error E = R.Wanted == Action::Preprocess
                  ? planPreprocessing(R, *Build, File, P)
                  : planObject(R, *Build, File, P);
    if (E)
      return E;
  }
  return Error::success();
}

Expected<Plan> makePlan(const Request &R, StringRef Folder) {
  if (R.Wanted != Action::Preprocess)
    if (Error E = refuseSideOutputs(R))
      return E;
  Plan P;
  P.Folder = Folder;
  if (Error E =
          R.Wanted == Action::Link ? planLink(R, P) : planEachSource(R, P))
    return E;
  return P;
}

} // namespace mvx::cc
