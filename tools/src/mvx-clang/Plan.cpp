//===- Plan.cpp - From our flags to a stock clang command -----------------===//
//
// `--libc=diet` swaps the system's headers and libraries for ours and sends the
// link through mvx-ld. `-mreverse-stack` does that too, and loads the plugin.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-clang/Plan.h"

#include "tools/src/common/Paths.h"
#include "tools/src/mvx-clang/Link.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/TargetParser/Triple.h"

using namespace clang::options;
using namespace llvm;

namespace mvx {
namespace {

using Words = std::vector<std::string>;

/// What our own flags ask for.
struct Request {
  bool Upward = false;
  bool Diet = false;

  /// The flag to blame in a message.
  StringRef flag() const { return Upward ? "-mreverse-stack" : "--libc=diet"; }
};

} // namespace

static void append(Words &To, std::initializer_list<std::string> More) {
  To.insert(To.end(), More);
}

static bool isOurs(const ClangArgument &Argument) {
  StringRef Word = Argument.Words[0];
  return Word == "-mreverse-stack" || Word == "-mno-reverse-stack" ||
         Word.starts_with("--libc=");
}

bool usesOurFlags(const ClangArguments &Arguments) {
  return any_of(Arguments, isOurs);
}

static Expected<Request> readRequest(const ClangArguments &Arguments) {
  Request Result;
  for (const ClangArgument &Argument : make_filter_range(Arguments, isOurs)) {
    StringRef Word = Argument.Words[0];
    if (!Word.consume_front("--libc="))
      Result.Upward = Word == "-mreverse-stack";
    else if (Word == "diet")
      Result.Diet = true;
    else
      return createStringError("unknown C library '" + Word +
                               "'; the only choice is --libc=diet");
  }
  Result.Diet |= Result.Upward;
  return Result;
}

static Error conflict(const ClangArgument &Argument, const Request &Wanted,
                      const Twine &Reason) {
  return createStringError("'" + join(Argument.Words, " ") +
                           "' cannot be used with '" + Wanted.flag() +
                           "': " + Reason);
}

/// The architecture as the C library's folders spell it.
static Expected<StringRef> architecture(const ClangArguments &Arguments,
                                        const Request &Wanted) {
  const char *Reason = "the targets are x86-64 and i386 Linux";
  bool Is32Bit = false;
  if (const ClangArgument *Target = Arguments.last(OPT_target)) {
    Triple Parsed(Triple::normalize(Target->Values[0]));
    if (!Parsed.isX86() || !Parsed.isOSLinux() || Parsed.isX32())
      return conflict(*Target, Wanted, Reason);
    Is32Bit = Parsed.isArch32Bit();
  }
  if (const ClangArgument *Size =
          Arguments.last(OPT_m16, OPT_m32, OPT_mx32, OPT_m64)) {
    if (Size->is(OPT_m16, OPT_mx32))
      return conflict(*Size, Wanted, Reason);
    Is32Bit = Size->is(OPT_m32);
  }
  return StringRef(Is32Bit ? "i386" : "x86_64");
}

/// The last -fuse-ld= or --ld-path=, unless it names lld.
static const ClangArgument *otherLinker(const ClangArguments &Arguments) {
  const ClangArgument *Choice = Arguments.last(OPT_ld_path_EQ);
  if (!Choice)
    Choice = Arguments.last(OPT_fuse_ld_EQ);
  if (!Choice || Choice->Values[0] == "lld" ||
      sys::path::filename(Choice->Values[0]).starts_with("ld.lld"))
    return nullptr;
  return Choice;
}

static Error checkCombinations(const ClangArguments &Arguments,
                               const Request &Wanted) {
  if (!Arguments.links())
    return Error::success();
  if (const ClangArgument *Found = Arguments.last(OPT_shared, OPT_static_pie))
    return conflict(*Found, Wanted,
                    "it links static programs at fixed addresses only");
  if (const ClangArgument *Found = Arguments.last(
          OPT_pg, OPT_coverage, OPT_fprofile_arcs, OPT_fprofile_generate,
          OPT_fprofile_generate_EQ, OPT_fprofile_instr_generate,
          OPT_fprofile_instr_generate_EQ))
    return conflict(*Found, Wanted, "its run-time library needs glibc");

  const ClangArgument *LTO = Arguments.last(OPT_flto_EQ, OPT_fno_lto);
  const ClangArgument *Linker = otherLinker(Arguments);
  if (Wanted.Upward && Linker && LTO && !LTO->is(OPT_fno_lto))
    return conflict(*Linker, Wanted, "link-time optimisation needs lld");
  return Error::success();
}

static Expected<std::string> findLinker(const ClangArguments &Arguments) {
  const ClangArgument *Choice = otherLinker(Arguments);
  if (!Choice)
    return llvmToolPath("ld.lld");
  std::string Name = Choice->Values[0];
  if (Choice->is(OPT_fuse_ld_EQ) && !StringRef(Name).contains('/'))
    Name = Name.empty() || Name == "ld" ? "ld" : "ld." + Name;
  if (ErrorOr<std::string> Path = sys::findProgramByName(Name))
    return *Path;
  return createStringError("cannot find the linker '" + Name + "'");
}

/// Whether the command may bring exceptions or sanitizer checks, which the
/// plugin refuses. Plain C is spared the cost of tracking their source lines.
static bool needsSourceLines(const ClangArguments &Arguments) {
  return any_of(Arguments, [](const ClangArgument &Argument) {
    if (Argument.is(OPT_INPUT))
      return !is_contained({".c", ".i", ".S", ".s", ".o", ".a"},
                           sys::path::extension(Argument.Values[0]));
    return Argument.is(OPT_fsanitize_EQ, OPT_fexceptions, OPT_x);
  });
}

/// These go before the user's arguments, which can override them.
static void addCompileArguments(Words &Out, const ClangArguments &Arguments,
                                const Request &Wanted) {
  append(Out, {"--start-no-unused-arguments", "-nostdlibinc", "-D__dietlibc__",
               "-fno-pie"});
  if (!Arguments.has(OPT_nostdinc, OPT_nostdlibinc))
    append(Out, {"-idirafter", libPath("diet/include")});
  // A bare -mllvm would reach the assembler too, which loads no plugin.
  if (Wanted.Upward)
    append(Out,
           {"-D__REVERSE_STACK__", "-fpass-plugin=" + libPath("mvx-passes.so"),
            "-Xclang", "-mllvm", "-Xclang", "-mvx-reverse-stack"});
  // Asking for remarks makes clang keep lines in the IR even without -g.
  if (Wanted.Upward && needsSourceLines(Arguments))
    append(Out, {"-Xclang", "-Rpass=^$"});
  Out.push_back("--end-no-unused-arguments");
}

static Error addLinkArguments(Words &Before, Words &After,
                              const ClangArguments &Arguments,
                              const Request &Wanted, StringRef Architecture) {
  Expected<std::string> Linker = findLinker(Arguments);
  if (!Linker)
    return Linker.takeError();
  std::string Libc =
      libPath("diet/" + Architecture + (Wanted.Upward ? "-up" : "-down"));
  // Without this, -lc would find the system's library.
  if (!Arguments.has(OPT_r, OPT_nostdlib) && !sys::fs::exists(Libc + "/libc.a"))
    return createStringError("the C library " + Libc + "/libc.a is not built");

  append(Before,
         {"--ld-path=" + libPath(LinkerWrapperName), "-Xlinker",
          RealLinkerFlag.str() + *Linker, "-static", "-nostdlib", "-L" + Libc});
  if (Wanted.Upward)
    append(Before, {"-Xlinker", UpwardLinkFlag.str()});
  if (!otherLinker(Arguments)) {
    Before.push_back("-fuse-ld=lld");
    if (Wanted.Upward)
      append(Before,
             {"-Xlinker", "--load-pass-plugin=" + libPath("mvx-passes.so")});
  }
  if (Arguments.has(OPT_r, OPT_nostdlib))
    return Error::success();
  if (!Arguments.has(OPT_nostartfiles))
    append(Before, {"-Xlinker", Libc + "/crt1.o"});
  if (!Arguments.has(OPT_nodefaultlibs, OPT_nolibc))
    After.push_back("-lc");
  return Error::success();
}

Expected<Words> planClangArguments(const ClangArguments &Arguments) {
  Expected<Request> Wanted = readRequest(Arguments);
  if (!Wanted)
    return Wanted.takeError();

  Words Out, After;
  if (Wanted->Diet) {
    Expected<StringRef> Architecture = architecture(Arguments, *Wanted);
    if (!Architecture)
      return Architecture.takeError();
    if (Error E = checkCombinations(Arguments, *Wanted))
      return E;
    addCompileArguments(Out, Arguments, *Wanted);
    if (Arguments.links())
      if (Error E =
              addLinkArguments(Out, After, Arguments, *Wanted, *Architecture))
        return E;
  }

  // Build systems add -pie and -rdynamic unasked; a static link needs neither.
  bool OwnsLink = Wanted->Diet && Arguments.links();
  for (const ClangArgument &Argument : Arguments) {
    if (isOurs(Argument) ||
        (OwnsLink && Argument.is(OPT_pie, OPT_no_pie, OPT_rdynamic,
                                 OPT_fuse_ld_EQ, OPT_ld_path_EQ)))
      continue;
    if (Argument.is(OPT__DASH_DASH)) { // Only files can follow `--`.
      for (const std::string &File : Argument.Values)
        Out.push_back(File.size() > 1 && File[0] == '-' ? "./" + File : File);
      continue;
    }
    append_range(Out, Argument.Words);
  }
  append_range(Out, After);
  return Out;
}

} // namespace mvx
