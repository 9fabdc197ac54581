//===- Plan.cpp - From our flags to a stock clang command -----------------===//
//
// `--libc=diet` swaps the system's headers and libraries for ours and sends the
// link through mvx-ld. `-mreverse-stack` does that too, and loads the plugin.
// With `--libc=system` it keeps the system's, and adds runtime/upward instead.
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
  /// Whether mvx-cc is building a variant, which only its own programs load.
  bool IsVariant = false;

  /// Whether upward code runs beside prebuilt code.
  bool crosses() const { return Upward && !Diet; }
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
         Word.starts_with("--libc=") || Word == VariantFlag;
}

bool usesOurFlags(const ClangArguments &Arguments) {
  return any_of(Arguments, isOurs);
}

static Expected<Request> readRequest(const ClangArguments &Arguments) {
  Request Result;
  StringRef Library;
  for (const ClangArgument &Argument : make_filter_range(Arguments, isOurs)) {
    StringRef Word = Argument.Words[0];
    if (Word == VariantFlag)
      Result.IsVariant = true;
    else if (!Word.consume_front("--libc="))
      Result.Upward = Word == "-mreverse-stack";
    else if (Word == "diet" || Word == "system")
      Library = Word;
    else
      return createStringError("unknown C library '" + Word +
                               "'; the choices are diet and system");
  }
  Result.Diet = Library.empty() ? Result.Upward : Library == "diet";
  return Result;
}

bool usesDietLibc(const ClangArguments &Arguments) {
  std::optional<Request> Wanted = expectedToOptional(readRequest(Arguments));
  return Wanted && Wanted->Diet;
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
  if (Is32Bit && Wanted.crosses())
    return createStringError("'-mreverse-stack --libc=system' is for x86-64 "
                             "only; on i386, leave out '--libc=system'");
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

static bool usesLTO(const ClangArguments &Arguments) {
  const ClangArgument *Choice = Arguments.last(OPT_flto_EQ, OPT_fno_lto);
  return Choice && !Choice->is(OPT_fno_lto);
}

static Error checkDietLink(const ClangArguments &Arguments,
                           const Request &Wanted) {
  const char *Cure = Wanted.Upward ? "; add '--libc=system'" : "";
  if (const ClangArgument *Found = Arguments.last(OPT_shared, OPT_static_pie))
    return conflict(*Found, Wanted,
                    Twine("it links static programs at fixed addresses only") +
                        (Found->is(OPT_shared) ? Cure : ""));
  if (const ClangArgument *Found = Arguments.last(
          OPT_pg, OPT_coverage, OPT_fprofile_arcs, OPT_fprofile_generate,
          OPT_fprofile_generate_EQ, OPT_fprofile_instr_generate,
          OPT_fprofile_instr_generate_EQ))
    return conflict(*Found, Wanted,
                    Twine("its run-time library needs glibc") +
                        (Found->is(OPT_pg) ? "" : Cure));
  return Error::success();
}

static Error checkCrossingLink(const ClangArguments &Arguments,
                               const Request &Wanted) {
  if (const ClangArgument *Found = Arguments.last(OPT_static, OPT_static_pie);
      Found && !Arguments.has(OPT_r))
    return conflict(*Found, Wanted,
                    "'--libc=system' needs the dynamic loader; leave that flag "
                    "out for a static program");
  if (const ClangArgument *Found = Arguments.last(OPT_pg))
    return conflict(*Found, Wanted, "mcount would not find its caller");
  return Error::success();
}

static Error checkCombinations(const ClangArguments &Arguments,
                               const Request &Wanted) {
  if (!Arguments.links())
    return Error::success();
  if (Error E = Wanted.Diet ? checkDietLink(Arguments, Wanted)
                            : checkCrossingLink(Arguments, Wanted))
    return E;
  const ClangArgument *Linker = otherLinker(Arguments);
  if (Wanted.Upward && Linker && usesLTO(Arguments))
    return conflict(*Linker, Wanted, "link-time optimisation needs lld");
  return Error::success();
}

/// With the system's library, the default is clang's.
static bool usesLLD(const ClangArguments &Arguments, const Request &Wanted) {
  return !otherLinker(Arguments) &&
         (Wanted.Diet || usesLTO(Arguments) ||
          Arguments.has(OPT_ld_path_EQ, OPT_fuse_ld_EQ));
}

static Expected<std::string> findLinker(const ClangArguments &Arguments,
                                        const Request &Wanted) {
  if (usesLLD(Arguments, Wanted))
    return llvmToolPath("ld.lld");
  const ClangArgument *Choice = otherLinker(Arguments);
  std::string Name = Choice ? Choice->Values[0] : "ld";
  if (Choice && Choice->is(OPT_fuse_ld_EQ) && !StringRef(Name).contains('/'))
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

static bool preprocessesAssembly(const ClangArguments &Arguments) {
  return any_of(Arguments, [](const ClangArgument &Argument) {
    return (Argument.is(OPT_INPUT) &&
            sys::path::extension(Argument.Values[0]) == ".S") ||
           (Argument.is(OPT_x) && Argument.Values[0] == "assembler-with-cpp");
  });
}

/// These go before the user's arguments, which can override them.
static void addCompileArguments(Words &Out, const ClangArguments &Arguments,
                                const Request &Wanted) {
  Out.push_back("--start-no-unused-arguments");
  if (Wanted.Diet)
    append(Out, {"-nostdlibinc", "-D__dietlibc__", "-fno-pie"});
  if (Wanted.Diet && !Arguments.has(OPT_nostdinc, OPT_nostdlibinc))
    append(Out, {"-idirafter", libPath("diet/include"),
                 "-fplugin=" + libPath("mvx-hints.so")});
  // Beside the system's library, assembly files run downward.
  if (Wanted.crosses() && preprocessesAssembly(Arguments))
    append(Out, {"-imacros", libPath("upward/macros.h")});
  else if (Wanted.Upward)
    Out.push_back("-D__REVERSE_STACK__");
  // A bare -mllvm would reach the assembler too, which loads no plugin.
  if (Wanted.Upward)
    append(Out, {"-fpass-plugin=" + libPath("mvx-passes.so"), "-Xclang",
                 "-mllvm", "-Xclang", "-mvx-reverse-stack"});
  if (Wanted.crosses())
    append(Out, {"-Xclang", "-mllvm", "-Xclang", "-mvx-system-libc"});
  // Asking for remarks makes clang keep lines in the IR even without -g.
  if (Wanted.Diet && Wanted.Upward && needsSourceLines(Arguments))
    append(Out, {"-Xclang", "-Rpass=^$"});
  Out.push_back("--end-no-unused-arguments");
}

/// Sends the link through mvx-ld.
static Error addLinker(Words &Out, const ClangArguments &Arguments,
                       const Request &Wanted) {
  Expected<std::string> Linker = findLinker(Arguments, Wanted);
  if (!Linker)
    return Linker.takeError();
  append(Out, {"--ld-path=" + libPath(LinkerWrapperName), "-Xlinker",
               RealLinkerFlag.str() + *Linker});
  if (Wanted.Upward)
    append(Out, {"-Xlinker",
                 UpwardLinkFlag.str() + (Wanted.Diet ? "diet" : "system")});
  if (usesLLD(Arguments, Wanted))
    Out.push_back("-fuse-ld=lld");
  if (usesLLD(Arguments, Wanted) && Wanted.Upward)
    append(Out, {"-Xlinker", "--load-pass-plugin=" + libPath("mvx-passes.so")});
  return Error::success();
}

static void addRuntime(Words &Out, const ClangArguments &Arguments,
                       const Request &Wanted) {
  if (Arguments.has(OPT_r))
    return;
  if (!Arguments.has(OPT_shared)) {
    append(Out, {"-Xlinker", libPath("upward/program.o")});
    for (const char *Name : {"thread", "enter", "enter_copying", "landed",
                             "note_wide_calls", "wrap_handler"})
      Out.push_back(std::string("-Wl,--export-dynamic-symbol=__mvx_upward_") +
                    Name);
    return;
  }
  append(Out, {"-Xlinker", libPath("upward/library.o")});
  if (!Wanted.IsVariant)
    append(Out, {"-Xlinker", "-f", "-Xlinker", libPath("upward/filter.so")});
}

static Error addDietLibc(Words &Before, Words &After,
                         const ClangArguments &Arguments, const Request &Wanted,
                         StringRef Architecture) {
  std::string Libc =
      libPath("diet/" + Architecture + (Wanted.Upward ? "-up" : "-down"));
  // Without this, -lc would find the system's library.
  if (!Arguments.has(OPT_r, OPT_nostdlib) && !sys::fs::exists(Libc + "/libc.a"))
    return createStringError("the C library " + Libc + "/libc.a is not built");

  append(Before, {"-static", "-nostdlib", "-L" + Libc});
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
  bool IsStock = !Wanted->Diet && !Wanted->Upward;
  bool OwnsLink = !IsStock && Arguments.links();
  if (!IsStock) {
    Expected<StringRef> Architecture = architecture(Arguments, *Wanted);
    if (!Architecture)
      return Architecture.takeError();
    if (Error E = checkCombinations(Arguments, *Wanted))
      return E;
    addCompileArguments(Out, Arguments, *Wanted);
    if (OwnsLink)
      if (Error E = addLinker(Out, Arguments, *Wanted))
        return E;
    if (OwnsLink && Wanted->crosses())
      addRuntime(Out, Arguments, *Wanted);
    else if (OwnsLink)
      if (Error E = addDietLibc(Out, After, Arguments, *Wanted, *Architecture))
        return E;
  }

  for (const ClangArgument &Argument : Arguments) {
    // Build systems add -pie and -rdynamic unasked; a static link needs
    // neither.
    if (isOurs(Argument) ||
        (OwnsLink && Argument.is(OPT_fuse_ld_EQ, OPT_ld_path_EQ)) ||
        (OwnsLink && Wanted->Diet &&
         Argument.is(OPT_pie, OPT_no_pie, OPT_rdynamic)))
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
