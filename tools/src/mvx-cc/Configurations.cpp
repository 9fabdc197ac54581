//===- Configurations.cpp - From a mode to clang commands -----------------===//

#include "tools/src/mvx-cc/Configurations.h"

#include "llvm-passes/Checks/Profile.h"
#include "runtime/abi/heap.h"
#include "runtime/abi/layout.h"
#include "runtime/abi/plugin.h"
#include "tools/src/common/Paths.h"
#include "tools/src/mvx-cc/Architectures.h"
#include "tools/src/mvx-clang/Plan.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"

using namespace clang::options;
using namespace llvm;
using namespace mvx::abi;

namespace mvx::cc {

static Error checkFlags(const Mode &Flags) {
  if (Flags.Seed && !is_contained(Flags.Diversify, "layout"))
    return createStringError("'--seed' needs '--diversify=layout'");
  if (!Flags.Distribute.empty() &&
      (Flags.Libc == "diet" || is_contained(Flags.Diversify, "stack")))
    return createStringError(
        Twine("'--distribute' cannot be used with '") +
        (Flags.Libc == "diet" ? "--libc=diet" : "--diversify=stack") +
        "': the sanitizers need the system's C library and stack");
  if (is_contained(Flags.Diversify, "heap") &&
      (is_contained(Flags.Distribute, "asan") ||
       is_contained(Flags.Distribute, "msan")))
    return createStringError("'--diversify=heap' cannot be used with ASan or "
                             "MSan, which have allocators of their own");
  if (is_contained(Flags.Diversify, "arch") &&
      (!Flags.Distribute.empty() || Flags.Libc == "diet" ||
       is_contained(Flags.Diversify, "stack")))
    return createStringError(
        "'--diversify=arch' goes only with 'layout' and 'heap': the "
        "sanitizers, "
        "the reverse stack and diet libc are for x86 alone");
  if (Flags.ProfileGenerate && !Flags.ProfileUse.empty())
    return createStringError(
        "'--profile-generate' cannot be used with '--profile-use'");
  const char *NeedsChecks = !Flags.Granularity.empty()  ? "--granularity"
                            : Flags.ProfileGenerate     ? "--profile-generate"
                            : !Flags.ProfileUse.empty() ? "--profile-use"
                                                        : nullptr;
  if (NeedsChecks && Flags.Distribute.empty())
    return createStringError(Twine("'") + NeedsChecks +
                             "' needs '--distribute'");
  return Error::success();
}

/// How many of \p Count variants each of the sanitizers gets.
static Expected<std::vector<unsigned>> splitVariants(const Mode &Flags,
                                                     unsigned Count) {
  size_t Sanitizers = Flags.Distribute.size();
  checks::Profile Recorded;
  if (!Flags.ProfileUse.empty() && Sanitizers > 1 && Count > Sanitizers)
    if (Error E = checks::Profile::read(Flags.ProfileUse).moveInto(Recorded))
      return E;
  std::vector<double> Measured, Typical;
  for (const std::string &Name : Flags.Distribute) {
    checks::Sanitizer Tool = *checks::parseSanitizer(Name);
    Measured.push_back(Recorded.costOf(Tool));
    Typical.push_back(checks::typicalCostOf(Tool));
  }
  // A profile that leaves a sanitizer out cannot compare it with the others.
  bool CoversAll = all_of(Flags.Distribute, [&](const std::string &Name) {
    return Recorded.covers(*checks::parseSanitizer(Name));
  });
  return checks::apportion(CoversAll ? Measured : Typical, Count);
}

Expected<Manifest> describeBuild(const Request &R) {
  const Mode &Flags = R.Flags;
  if (!Flags.isComplete())
    return createStringError(
        "no mode was chosen: give '--distribute=asan' or '--diversify=stack' "
        "(see --help)");
  if (Error E = checkFlags(Flags))
    return E;

  Manifest Build;
  Build.Architecture = R.Architecture;
  Build.Distribute = Flags.Distribute;
  Build.Diversify = Flags.Diversify;
  Build.Seed = Flags.Seed;
  Build.IsRandomized = Flags.IsRandomized;
  Build.Training = Flags.ProfileGenerate;

  bool Opposite = is_contained(Flags.Diversify, "stack");
  bool NeedsPair = !Flags.Diversify.empty() && Flags.Distribute.size() < 2 &&
                   !Build.Training;
  unsigned Fewest =
      NeedsPair ? 2 : std::max<size_t>(Flags.Distribute.size(), 1);
  bool IsSingle = Flags.IsRandomized && Flags.Distribute.empty() && !NeedsPair;
  unsigned Count =
      Build.Training
          ? Fewest
          : Flags.Count.value_or(std::max(Fewest, IsSingle ? 1U : 2U));
  if (Count < Fewest)
    return createStringError(
        "'" +
        (NeedsPair ? "--diversify=" + join(Flags.Diversify, ",")
                   : "--distribute=" + join(Flags.Distribute, ",")) +
        "' needs at least " + Twine(Fewest) + " variants, not " + Twine(Count));

  if (Flags.Distribute.empty()) {
    for (unsigned I = 0; I < Count; ++I)
      Build.Variants.push_back(
          {.Sanitizer = "",
           .Stack = Opposite && I % 2 ? "up" : "down",
           .Libc = Flags.isStaticOnly() ? "diet" : "system",
           .Architecture = architectureFor(Build, I)});
    return Build;
  }
  Build.Granularity = Flags.Granularity.empty() ? "check" : Flags.Granularity;
  Expected<std::vector<unsigned>> Split = splitVariants(Flags, Count);
  if (!Split)
    return Split.takeError();
  for (auto [Sanitizer, Shares] : zip(Flags.Distribute, *Split))
    for (unsigned Share = 0; Share < Shares; ++Share)
      Build.Variants.push_back({Sanitizer, Share, Shares});
  return Build;
}

Error checkBuild(const Request &R, const Manifest &Build) {
  if (R.Architecture != "x86_64" && R.Architecture != "i386")
    return createStringError("'" + R.Architecture +
                             "' is not supported: the targets are x86-64 and "
                             "i386 Linux");
  if (R.Architecture == "i386" && is_contained(Build.Distribute, "msan"))
    return createStringError("'--distribute=msan' cannot be used with '-m32': "
                             "MSan has no 32-bit runtime");
  if (R.Architecture == "i386" && mixesArchitectures(Build))
    return createStringError("'--diversify=arch' cannot be used with '-m32'");
  if (R.Architecture == "i386" && crossesStacks(Build))
    return createStringError("'--diversify=stack --libc=system' is for x86-64 "
                             "only; with '-m32', leave out '--libc=system'");
  if (R.Architecture == "i386" && hasLayout(Build) &&
      Build.Variants.front().Libc != "diet")
    return createStringError(
        "'--diversify=layout' cannot be used with '-m32' on the system's C "
        "library; it needs '--libc=diet'");
  if (const ClangArgument *Found = R.last(OPT_fembed_bitcode_EQ);
      Found && Found->Values[0] != "off" && !Build.Distribute.empty())
    return createStringError("'" + Found->Words[0] + "' cannot be used with " +
                             spellMode(Build));
  if (R.Wanted != Action::Link)
    return Error::success();

  if (const ClangArgument *Found = R.last(OPT_shared, OPT_static_pie);
      Found && Build.Variants.front().Libc == "diet")
    return createStringError(
        "'" + Found->Words[0] + "' cannot be used with " + spellMode(Build) +
        ": it links static programs at fixed addresses" +
        (Found->is(OPT_shared) && is_contained(Build.Diversify, "stack")
             ? "; add '--libc=system'"
             : ""));
  if (const ClangArgument *Found = R.last(OPT_static, OPT_static_pie);
      Found && crossesStacks(Build) && !R.has(OPT_r))
    return createStringError(
        "'" + Found->Words[0] + "' cannot be used with " + spellMode(Build) +
        ": leave out '--libc=system' for a static program");
  if (const ClangArgument *Found = R.last(OPT_static, OPT_static_pie);
      Found && !Build.Distribute.empty() && !R.has(OPT_r))
    return createStringError("'" + Found->Words[0] + "' cannot be used with " +
                             spellMode(Build) +
                             ": the sanitizers need the dynamic loader");
  return Error::success();
}

/// The name of the C++ library that \p Item links, unless MSan has compiled it.
static StringRef uninstrumentedCxxLibrary(const LinkItem &Item) {
  std::string Name = Item.File ? sys::path::filename(Item.File->Path).str()
                               : join(Item.Spelling, "");
  if (StringRef(Name).starts_with("-l"))
    Name.replace(0, 2, "lib");
  if (Item.File && any_of(Item.File->Members, [](const Member &M) {
        return M.Bytes.contains("__msan_init");
      }))
    return "";
  for (StringRef Library : {"libstdc++", "libc++"})
    if (StringRef(Name).split('.').first == Library)
      return Library;
  return "";
}

Error checkLibraries(const Request &R, const Manifest &Build,
                     const LinkLine &Line) {
  if (!is_contained(Build.Distribute, "msan"))
    return Error::success();
  StringRef Library;
  if (R.IsCxx &&
      !R.has(OPT_nostdlibxx, OPT_nostdlib, OPT_nodefaultlibs, OPT_r)) {
    const ClangArgument *Chosen = R.last(OPT_stdlib_EQ);
    Library = Chosen && StringRef(Chosen->Words.back()).ends_with("libc++")
                  ? "libc++"
                  : "libstdc++";
  }
  for (const LinkItem &Item : Line.Items)
    if (Library.empty())
      Library = uninstrumentedCxxLibrary(Item);
  if (Library.empty())
    return Error::success();
  return createStringError(
      "'--distribute=msan' cannot be used with the uninstrumented C++ "
      "library " +
      Library +
      ": MSan would report errors in correct programs. Leave msan out, or give "
      "'-nostdlib++' and a library that was built with '-fsanitize=memory'");
}

std::vector<Configuration> configurationsOf(const Manifest &Build) {
  std::vector<Configuration> Configs;
  for (auto [Index, Variant] : enumerate(Build.Variants)) {
    auto It = find_if(Configs, [&](const Configuration &Config) {
      return Config.Traits.Sanitizer == Variant.Sanitizer &&
             Config.Traits.Stack == Variant.Stack &&
             Config.Traits.Libc == Variant.Libc &&
             Config.Traits.Architecture == Variant.Architecture;
    });
    if (It == Configs.end())
      It = Configs.insert(It, {Variant, {}});
    It->Variants.push_back(Index);
  }
  return Configs;
}

/// The compiler, and the flags that choose its C library and stack.
static Command compilerFor(const Request &R, const VariantInfo &Traits) {
  const char *Suffix = R.IsCxx ? "++" : "";
  if (Traits.Libc != "diet" && Traits.Stack == "up")
    return {binPath(Twine("mvx-clang") + Suffix), "-mreverse-stack",
            "--libc=system", VariantFlag.str()};
  if (Traits.Libc != "diet")
    return {llvmToolPath(Twine("clang") + Suffix)};
  return {binPath(Twine("mvx-clang") + Suffix),
          Traits.Stack == "up" ? "-mreverse-stack" : "--libc=diet"};
}

/// Adds flags of ours, about which clang must not warn if it has no use for
/// them.
static void appendQuietly(Command &To, const Words &Flags) {
  To.push_back("--start-no-unused-arguments");
  append_range(To, Flags);
  To.push_back("--end-no-unused-arguments");
}

Command frontEndCommand(const Request &R, const VariantInfo &Traits,
                        const Words &Arguments) {
  Command Out = compilerFor(R, Traits);
  if (Traits.Sanitizer.empty()) {
    append_range(Out, forArchitecture(Traits, Arguments));
    return Out;
  }
  // The user may turn single kinds of check off, but a failed check is fatal.
  appendQuietly(Out, {StringSwitch<const char *>(Traits.Sanitizer)
                          .Case("asan", "-fsanitize=address")
                          .Case("msan", "-fsanitize=memory")
                          .Default("-fsanitize=undefined")});
  append_range(Out, Arguments);
  appendQuietly(Out, {"-fno-sanitize-recover=all"});
  return Out;
}

/// Makes the plugin write a share of the checks to each of \p Outputs.
static Words slicingFlags(const Request &R, const Manifest &Build,
                          const Configuration &Config, const Words &Outputs) {
  std::string Plugin = libPath("mvx-passes.so");
  Words Flags = {"-Xclang", "-load", "-Xclang", Plugin,
                 "-fpass-plugin=" + Plugin};
  // A fat object's second copy of the code would escape the slicing.
  Flags.push_back("-fno-fat-lto-objects");
  auto Tell = [&](const std::string &Option) {
    append_values(Flags, "-mllvm", "-mvx-" + Option);
  };
  Tell("sanitizer=" + Config.Traits.Sanitizer);
  Tell("granularity=" + Build.Granularity);
  for (const std::string &Output : Outputs)
    Tell("output=" + Output);
  append_values(Flags, "-fno-temp-file", "-o", Outputs.front());
  if (Build.Training)
    Tell("profile-generate");
  if (!R.Flags.ProfileUse.empty())
    Tell("profile-use=" + R.Flags.ProfileUse);
  return Flags;
}

/// Whether clang would hand its output to another process, of which the plugin
/// cannot make one for each share.
static bool compilesInSteps(const Request &R) {
  const ClangArgument *Assembler =
      R.last(OPT_fintegrated_as, OPT_fno_integrated_as);
  return Assembler && Assembler->is(OPT_fno_integrated_as);
}

/// Generates code from a share, which is optimised and instrumented already.
static Command backEndCommand(const Request &R, const VariantInfo &Traits,
                              const Words &Options, const std::string &Stem) {
  Command Out = compilerFor(R, Traits);
  // Options come from a parse, so they parse again.
  for (const ClangArgument &Argument : cantFail(ClangArguments::parse(Options)))
    if (!Argument.is(OPT_Preprocessor_Group, OPT_v, OPT__serialize_diags) &&
        !StringRef(Argument.Words[0]).starts_with("-fsanitize") &&
        !(Argument.is(OPT_mllvm) &&
          StringRef(Argument.Words.back()).starts_with("-mvx-")))
      append_range(Out, Argument.Words);
  // An excerpt from this input would be bytes of bitcode.
  append_values(Out, "-fno-caret-diagnostics", "-Qunused-arguments", "-Xclang",
                "-disable-llvm-passes", "-c", "-x", "ir", Stem + ".bc", "-o",
                Stem + ".o");
  return Out;
}

CompileCommands compileCommands(const Request &R, const Manifest &Build,
                                const Configuration &Config, const Source &File,
                                const Words &Options, const Words &Reading,
                                const std::string &Prefix) {
  Words Arguments = Options;
  append_range(Arguments, Reading);
  Command First = frontEndCommand(R, Config.Traits, Arguments);
  for (const char *Pass : {"-mvx-order-atomics", "-mvx-clear-padding"})
    appendQuietly(First, {"-Xclang", "-mllvm", "-Xclang", Pass});

  if (Config.Traits.Sanitizer.empty() || File.Kind == SourceKind::Unchecked) {
    if (Config.Traits.Stack != "up") // That loads the plugin already.
      appendQuietly(First, {"-fpass-plugin=" + libPath("mvx-passes.so")});
    append_values(First, "-c", "-o", Prefix + ".o");
    return {{First}, Words(Config.Variants.size(), Prefix + ".o")};
  }

  bool InSteps = compilesInSteps(R);
  CompileCommands Result{{First}, {}};
  for (unsigned Share = 0; Share < Config.Variants.size(); ++Share) {
    std::string Stem = Prefix + "." + utostr(Share);
    Result.Objects.push_back(Stem + ".o");
    if (!InSteps)
      continue;
    Result.Commands.push_back(backEndCommand(R, Config.Traits, Options, Stem));
    Result.Bitcode.push_back(Stem + ".bc");
  }
  const Words &Shares = InSteps ? Result.Bitcode : Result.Objects;
  Command &Slicer = Result.Commands.front();
  append_range(Slicer, slicingFlags(R, Build, Config, Shares));
  Slicer.push_back("-c");
  if (InSteps)
    Slicer.push_back("-emit-llvm");
  for (const std::string &Share : drop_begin(Shares))
    Result.MoreErrors.push_back(Share + MVX_ERRORS_SUFFIX);
  return Result;
}

/// The linker's flag for the functions of runtime/support/Heap.def. A library
/// can call only the public ones, which a program therefore exports.
static std::string heapWrappers(StringRef Sanitizer, FileKind Kind) {
  std::string Flag = "-Wl";
  auto Wrap = [&](StringRef Owner, StringRef Symbol) {
    if (Owner == Sanitizer)
      Flag += (",--wrap=" + Symbol).str();
    if (Owner == Sanitizer && Kind == FileKind::Program &&
        !Symbol.starts_with("_Z"))
      Flag += (",--export-dynamic-symbol=__wrap_" + Symbol).str();
  };
#define MAPPING(Symbol) Wrap(Sanitizer, #Symbol);
#define ASAN(Use, Name, Symbol, Ours) Wrap("asan", #Symbol);
#define QUESTION(Symbol) Wrap("asan", #Symbol);
#define MSAN(Use, Name, Symbol) Wrap("msan", #Symbol);
#include "runtime/support/Heap.def"
  return Flag;
}

Command linkCommand(const Request &R, const Manifest &Build, unsigned Variant,
                    FileKind Kind, const Words &Arguments) {
  VariantInfo Traits = Build.Variants[Variant];
  if (Kind == FileKind::Object) // The final link adds the runtime.
    Traits.Sanitizer.clear();
  std::string Support =
      libPath("support/" + architectureOf(Build, Variant) + "/");
  Words All;
  if (Kind == FileKind::Program && crossesStacks(Build) &&
      hasEqualAddresses(Build))
    All = {"-Xlinker", Support + "partner-" + Traits.Stack + ".o"};
  // Before any archive that has a malloc.
  if (Kind == FileKind::Program && is_contained(Build.Diversify, "heap"))
    All = {"-Xlinker",
           Support + "heap-" +
               (Traits.Libc == "diet" ? Traits.Stack : "system") + ".o",
           "-Wl,--defsym=" MVX_HEAP_VARIANT_SYMBOL "=" + utostr(Variant)};
  append_range(All, Arguments);
  Command Out = frontEndCommand(R, Traits, All);
  if (Traits.Sanitizer.empty())
    return Out;

  // A library's runtime is in the program, so --no-undefined cannot hold.
  if (Kind == FileKind::Library)
    Out.push_back("-Wl,-z,undefs");
  else if (Traits.Sanitizer != "ubsan")
    Out.push_back(Support + Traits.Sanitizer + ".o");
  if (Kind == FileKind::Program && Traits.Sanitizer != "ubsan")
    Out.push_back(Support + Traits.Sanitizer + "-output.o");
  if (Kind == FileKind::Program && Traits.Sanitizer == "asan")
    append_values(Out, Support + "creation.o",
                  "-Wl,--export-dynamic-symbol=__mvx_unchecked_*");
  if (Kind == FileKind::Program && Build.Architecture == "x86_64")
    append_values(
        Out, Support + "proc-files.o",
        "-Wl,--wrap=_ZN11__sanitizer16ReadFileToBufferEPKcPPcPmS4_mPi",
        "-Wl,--wrap=_ZN11__sanitizer19MemoryMappingLayoutC1Eb");
  bool WrapsHeap = Traits.Sanitizer != "ubsan" &&
                   Build.Architecture == "x86_64" && !R.has(OPT_shared_libsan);
  if (WrapsHeap)
    Out.push_back(heapWrappers(Traits.Sanitizer, Kind));
  if (WrapsHeap && Kind == FileKind::Program)
    Out.push_back(Support + Traits.Sanitizer + "-heap.o");
  if (WrapsHeap && Kind == FileKind::Program && Traits.Sanitizer == "asan")
    Out.push_back(
        "-Wl,--defsym=_ZN6__asan9FakeStack2GCEm=__mvx_sweep_fake_stack");
  if (Build.Training)
    Out.push_back(Support + "profile.o");
  return Out;
}

bool linksPlainly(const Manifest &Build) {
  return Build.Training && Build.Variants.size() == 1;
}

} // namespace mvx::cc
