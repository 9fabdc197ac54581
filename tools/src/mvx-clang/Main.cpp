//===- Main.cpp - mvx-clang: stock clang plus our flags -------------------===//

#include "tools/src/common/Paths.h"
#include "tools/src/common/Process.h"
#include "tools/src/common/StaticOnly.h"
#include "tools/src/mvx-clang/Link.h"
#include "tools/src/mvx-clang/Plan.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace mvx;

static Expected<int> runAsLinker(ArrayRef<const char *> Given) {
  Expected<std::vector<std::string>> Words = expandResponseFiles(Given);
  if (!Words)
    return Words.takeError();
  return linkAndCheck(*Words);
}

static Expected<int> runAsCompiler(StringRef Name,
                                   ArrayRef<const char *> Given) {
  Command Clang = {llvmToolPath(Name.contains("++") ? "clang++" : "clang")};

  Expected<std::vector<std::string>> Words = expandResponseFiles(Given);
  Expected<ClangArguments> Arguments =
      Words ? ClangArguments::parse(*Words) : Words.takeError();
  if (!Arguments)
    return Arguments.takeError();

  if (!usesOurFlags(*Arguments)) {
    append_range(Clang, Given);
    return handOver(Clang);
  }
  if (usesDietLibc(*Arguments))
    if (std::optional<Expected<int>> Status =
            standInForSharedLibraries(Arguments->all(), Name))
      return std::move(*Status);
  Expected<std::vector<std::string>> Planned = planClangArguments(*Arguments);
  if (!Planned)
    return Planned.takeError();
  append_range(Clang, *Planned);
  return handOver(Clang);
}

int main(int Argc, const char **Argv) {
  StringRef Name = sys::path::filename(Argv[0]);
  ArrayRef<const char *> Given(Argv + 1, Argv + Argc);
  Expected<int> Status = Name == LinkerWrapperName ? runAsLinker(Given)
                                                   : runAsCompiler(Name, Given);
  if (Status)
    return *Status;
  handleAllErrors(Status.takeError(), [&](const ErrorInfoBase &Problem) {
    WithColor::error(errs(), Name) << Problem.message() << '\n';
  });
  return 1;
}
