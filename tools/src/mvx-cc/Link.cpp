//===- Link.cpp - Plans a link --------------------------------------------===//
//
// Each variant is linked by the user's own command line, with every input
// replaced by that variant's part of it. The results are then wrapped:
//
//     a program           in a copy of the launcher
//     a shared library    in the first variant, linked again with a carrier, so
//                         that its soname, symbols and versions are real
//     an object (-r)      in a carrier
//
// The inputs say what the variants are. Mode flags need only agree with them.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-cc/Link.h"

#include "runtime/abi/layout.h"
#include "runtime/container/ElfFile.h"
#include "tools/src/common/Paths.h"
#include "tools/src/files/Carrier.h"
#include "tools/src/files/Files.h"
#include "tools/src/files/Ledgers.h"
#include "tools/src/mvx-cc/Compile.h"
#include "tools/src/mvx-cc/Configurations.h"
#include "tools/src/mvx-cc/DefaultVersion.h"
#include "tools/src/mvx-cc/DependencyFile.h"
#include "tools/src/mvx-cc/Diagnostics.h"
#include "tools/src/mvx-cc/Layout.h"
#include "tools/src/mvx-cc/LinkLine.h"
#include "tools/src/mvx-cc/Pack.h"
#include "tools/src/mvx-cc/Packaging.h"
#include "tools/src/mvx-cc/Unpack.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"
#include <map>

using namespace clang::options;
using namespace llvm;
using namespace mvx::abi;

namespace mvx::cc {

/// Calls \p Visit with each member of each input file.
static void
forEachMember(const LinkLine &Line,
              function_ref<void(const InputFile &, const Member &)> Visit) {
  for (const LinkItem &Item : Line.Items)
    if (Item.File)
      for (const Member &M : Item.File->Members)
        Visit(*Item.File, M);
}

/// The variants of the inputs, which must agree with each other and the flags.
static Expected<Manifest> chooseBuild(const Request &R, const LinkLine &Line) {
  std::vector<std::pair<std::string, const Manifest *>> Inputs;
  forEachMember(Line, [&](const InputFile &File, const Member &M) {
    for (const container::Record &Contents : M.Records)
      Inputs.emplace_back("'" + File.nameOf(M) + "' was built with " +
                              spellMode(Contents.Manifest),
                          &Contents.Manifest);
  });
  if (Inputs.empty())
    return describeBuild(R);

  auto [FirstOrigin, First] = Inputs.front();
  for (const auto &[Origin, Other] : Inputs)
    if (!areCompatible(*First, *Other))
      return createStringError(Twine(Origin) + ", but " + FirstOrigin);
  if (First->Architecture != R.Architecture)
    return createStringError(FirstOrigin + ", but this link is for " +
                             R.Architecture);
  if (!satisfies(*First, R.Flags)) {
    Request Asked = R;
    if (!R.Flags.namesKind()) {
      Asked.Flags.Distribute = First->Distribute;
      Asked.Flags.Diversify = First->Diversify;
    }
    Expected<Manifest> Wanted = describeBuild(Asked);
    if (!Wanted)
      return Wanted.takeError();
    return createStringError(FirstOrigin + ", but this link asks for " +
                             spellMode(*Wanted));
  }

  Manifest Build = *First;
  Build.Unchecked.clear();
  if (R.Flags.Seed && !hasLayout(Build))
    return createStringError(FirstOrigin +
                             ", but '--seed' needs '--diversify=layout'");
  Build.Seed = R.Flags.Seed;
  Build.IsRandomized = R.Flags.IsRandomized;
  for (const auto &[Origin, Other] : Inputs) {
    if (!Build.Seed && Other->Kind == FileKind::Object)
      Build.Seed = Other->Seed;
    Build.IsRandomized |= Other->IsRandomized;
  }
  if (!R.Flags.Granularity.empty() && !R.Sources.empty() &&
      !Build.Distribute.empty())
    Build.Granularity = R.Flags.Granularity;
  return Build;
}

/// Whether the linker script \p Text may add files to the link.
static bool namesFiles(StringRef Text) {
  std::string Commands;
  while (!Text.empty()) {
    auto [Before, Comment] = Text.split("/*");
    Commands += Before.str() + ' ';
    Text = Comment.split("*/").second;
  }
  return Regex("(^|[^[:alnum:]_.])((INPUT|GROUP|STARTUP)[[:space:]]*[(]|"
               "INCLUDE[[:space:]])")
      .match(Commands);
}

/// Whether \p M, which has no variants, brings code into the link.
static bool bringsCode(const InputFile &File, const Member &M) {
  return container::ElfFile::hasMagic(M.Bytes) ||
         identify_magic(M.Bytes) == file_magic::bitcode ||
         (!File.isArchive() && namesFiles(M.Bytes));
}

/// Lists the inputs whose code has no checks, or runs downward. Folders are
/// left off, so that a build does not depend on where it is made.
static void noteUnchecked(const Request &R, const LinkLine &Line,
                          Manifest &Build) {
  if (Build.Distribute.empty() && !crossesStacks(Build))
    return;
  for (const Source &File : R.Sources)
    noteIfUnchecked(R, File, Build);
  append_range(Build.Unchecked, Line.OtherLibraries);
  // The linker reports a script that cannot be read.
  for (const std::string &Path : Line.Scripts)
    if (namesFiles(expectedToOptional(readFile(Path)).value_or("")))
      Build.Unchecked.push_back(sys::path::filename(Path).str());
  for (const LinkItem &Item : Line.Items) {
    if (!Item.File)
      continue;
    std::string Name = sys::path::filename(Item.File->Path).str();
    bool Mixed = Item.File->isArchive() && Item.File->hasVariants();
    for (const Member &M : Item.File->Members) {
      bool IsObject =
          !M.Records.empty() && M.Records[0].Manifest.Kind == FileKind::Object;
      if (IsObject)
        for (const container::Record &Contents : M.Records)
          append_range(Build.Unchecked, Contents.Manifest.Unchecked);
      if (M.Records.empty() ? bringsCode(*Item.File, M)
                            : IsObject && extractForeignCode(M.Bytes))
        Build.Unchecked.push_back(
            Mixed ? (Name + "(" + sys::path::filename(M.Name) + ")").str()
                  : Name);
    }
  }
  sort(Build.Unchecked);
  Build.Unchecked.erase(unique(Build.Unchecked), Build.Unchecked.end());
}

/// Whether the linker, given \p Library, may come upon the outside of a library
/// with variants, and so upon its undefined guard symbol.
static bool mayExposeGuard(StringRef Library) {
  auto Elf = container::ElfFile::parse(Library);
  if (!Elf || Elf->dynamicStrings(ELF::DT_SONAME).empty())
    return true;
  return any_of(Elf->dynamicStrings(ELF::DT_NEEDED), [](StringRef Needed) {
    return !Needed.starts_with("ld-linux") &&
           !is_contained({"libc", "libm", "libgcc_s", "libstdc++", "libresolv"},
                         Needed.split('.').first);
  });
}

/// Our additions to the user's arguments, which follow and so override them.
static Words leadingArguments(const Request &R, const Manifest &Build,
                              const LinkLine &Line) {
  bool HasBitcode = R.usesLTO(), ExposesGuard = false;
  forEachMember(Line, [&](const InputFile &, const Member &M) {
    for (const container::Record &Contents : M.Records) {
      HasBitcode |= identify_magic(Contents.Images[0]) == file_magic::bitcode;
      ExposesGuard |= Contents.Manifest.Kind == FileKind::Library &&
                      mayExposeGuard(M.Bytes);
    }
  });
  Words Out;
  if (!R.Sources.empty())
    Out.push_back("-Qunused-arguments");
  if ((HasBitcode || hasLayout(Build)) &&
      !R.has(OPT_fuse_ld_EQ, OPT_ld_path_EQ))
    Out.push_back("-fuse-ld=lld");
  const ClangArgument *Linker = R.last(OPT_fuse_ld_EQ, OPT_ld_path_EQ);
  if (HasBitcode && !Build.Distribute.empty() &&
      (!Linker || StringRef(Linker->Values[0]).contains("lld")))
    append_values(Out, "-Xlinker",
                  "--load-pass-plugin=" + libPath("mvx-passes.so"));
  // The user has not asked for lld, so it must accept what GNU ld does.
  if (hasLayout(Build))
    Out.push_back("-Wl,-z,nostart-stop-gc,--undefined-version");
  if (ExposesGuard)
    Out.push_back("-Wl,--allow-shlib-undefined");
  return Out;
}

namespace {

class LinkPlanner {
public:
  LinkPlanner(const Request &R, LinkLine Line, Manifest Build, Plan &P)
      : R(R), Line(std::move(Line)), Build(std::move(Build)), P(P),
        Output(R.Output.value_or("a.out")) {}

  Error plan();

private:
  Error planInputs();
  std::string planOneLink(unsigned Variant, const Words &More, bool Quiet);
  void planWrapping(const Words &Linked);
  void planCopy(const std::string &From, const std::string &DebugInfo = "");
  void planDependencyFile();

  const Request &R;
  LinkLine Line;
  Manifest Build;
  Plan &P;
  std::string Output;
  Job J;
  /// For each variant, the arguments of its link.
  std::vector<Words> Arguments;
};

} // namespace

Error LinkPlanner::planInputs() {
  Arguments.assign(Build.Variants.size(), leadingArguments(R, Build, Line));
  std::map<const InputFile *, std::vector<Words>> Unpacked;
  for (const LinkItem &Item : Line.Items) {
    if (Item.Code) {
      Expected<Words> Objects = planVariantObjects(R, Build, *Item.Code, P);
      if (!Objects)
        return Objects.takeError();
      for (auto [List, Object] : zip(Arguments, *Objects))
        List.push_back(Object);
      continue;
    }

    auto [Entry, IsNew] = Unpacked.try_emplace(Item.File.get());
    std::vector<Words> &Paths = Entry->second;
    if (IsNew && Item.File && Item.File->hasVariants())
      if (Error E = planUnpacking(R, Build, Item.File,
                                  Item.Spelling.back() != Item.File->Path, P, J)
                        .moveInto(Paths))
        return E;
    for (auto [Variant, List] : enumerate(Arguments)) {
      if (Paths.empty() || Paths[Variant].empty())
        append_range(List, Item.Spelling);
      else // With -Xlinker, clang does not go by the file's extension.
        for (const std::string &Path : Paths[Variant])
          append_values(List, "-Xlinker", Path);
    }
  }
  return Error::success();
}

/// Returns the linked file. A quiet link prints nothing but its diagnostics.
std::string LinkPlanner::planOneLink(unsigned Variant, const Words &More,
                                     bool Quiet) {
  std::string Path = P.newSubfolder() + sys::path::filename(Output).str();
  P.Names.emplace_back(Path, Output);
  Words List;
  for (const ClangArgument &Argument :
       cantFail(ClangArguments::parse(Arguments[Variant])))
    if (!Quiet || !Argument.is(OPT_v))
      append_range(List, Argument.Words);
  append_range(List, More);
  append_values(List, "-o", Path);
  J.run(linkCommand(R, Build, Variant, Build.Kind, List),
        Quiet ? Redirects{.Out = "/dev/null"} : Redirects{});
  return Path;
}

/// \p DebugInfo names a file from packLibrary(), or is empty.
void LinkPlanner::planCopy(const std::string &From,
                           const std::string &DebugInfo) {
  J.perform("copy " + From + " to " + Output, [From, DebugInfo, To = Output] {
    return copyLinked(From, DebugInfo, To);
  });
}

static Error packVariants(const Manifest &Build, const Words &Linked,
                          const std::string &Path,
                          const std::string &DebugInfo) {
  Expected<Words> Images = readFiles(Linked);
  if (!Images)
    return Images.takeError();
  if (Error E = auditVariants(Build, *Images))
    return E;
  if (Error E = checkPackaging(*Images))
    return E;
  if (Build.Kind == FileKind::Library)
    return packLibrary(Build, *Images, Path, DebugInfo);
  bool IsProgram = Build.Kind == FileKind::Program;
  Expected<std::string> Packed =
      IsProgram ? makeProgram(Build, *Images) : makeObject(Build, *Images);
  return Packed ? writeFile(Path, *Packed, IsProgram) : Packed.takeError();
}

void LinkPlanner::planWrapping(const Words &Linked) {
  if (Build.Kind != FileKind::Object && linksPlainly(Build))
    return planCopy(Linked[0]);

  bool IsLibrary = Build.Kind == FileKind::Library;
  std::string Path = IsLibrary ? P.newSubfolder() + "variants.o" : Output;
  std::string DebugInfo = IsLibrary ? Path + ".debug" : "";
  J.perform("pack the variants into " + Path,
            [Build = Build, Linked, Path, DebugInfo] {
              return packVariants(Build, Linked, Path, DebugInfo);
            });
  if (!IsLibrary)
    return;
  P.Names.emplace_back(Path, binPath("mvx-cc")); // For --dependency-file.
  // The outer code never runs, and dwz refuses Clang's DWARF 5. Of the options
  // that strip, the last one counts.
  if (!R.has(OPT_s))
    Arguments[0].insert(Arguments[0].begin(), "-Wl,--strip-debug");
  planCopy(planOneLink(0, {Path, "-Wl,-z,undefs"}, /*Quiet=*/true), DebugInfo);
}

/// The linker has listed our temporary files, which are about to go.
void LinkPlanner::planDependencyFile() {
  Aliases Names;
  for (const auto &[Temporary, Original] : P.Names)
    for (const std::string &Spelling : {Temporary, escapeForMake(Temporary)})
      Names.emplace_back(Spelling, escapeForMake(Original));
  J.perform("name the real files in " + Line.DependencyFile,
            [Names, Path = Line.DependencyFile]() -> Error {
              Expected<std::string> Text = readFile(Path);
              return Text ? writeFile(Path, restoreNames(*Text, Names))
                          : Text.takeError();
            });
}

Error LinkPlanner::plan() {
  if (hasLayout(Build))
    replaceDefaultVersion(Line, Output, P, J);
  if (Error E = planInputs())
    return E;
  Words Linked;
  if (hasLayout(Build) && Build.Kind != FileKind::Object)
    Linked = planLayoutLinks(
        Build, P, J, [&](unsigned Variant, const Words &More, bool Quiet) {
          Arguments[Variant] = Arguments[firstWithSameCode(Build, Variant)];
          return planOneLink(Variant, More, Quiet);
        });
  else
    for (unsigned Variant = 0; Variant < Build.Variants.size(); ++Variant)
      Linked.push_back(planOneLink(Variant, {}, /*Quiet=*/Variant > 0));
  planWrapping(Linked);
  if (!Line.DependencyFile.empty())
    planDependencyFile();
  J.NeedsEarlierJobs = true;
  P.Jobs.push_back(std::move(J));
  return Error::success();
}

Error planLink(const Request &R, Plan &P) {
  bool Static = R.Flags.isStaticOnly();
  Expected<LinkLine> Line = readLinkLine(R, Static);
  if (!Line)
    return Line.takeError();
  Expected<Manifest> Build = chooseBuild(R, *Line);
  if (!Build)
    return Build.takeError();
  // Only now may it be known whether -l should have found archives alone.
  if (Static != (Build->Variants.front().Libc == "diet")) {
    Request Again = R;
    Again.Flags.Diversify = Build->Diversify;
    Again.Flags.Libc = Build->Variants.front().Libc;
    return planLink(Again, P);
  }

  if (Error E = checkBuild(R, *Build))
    return E;
  if (Error E = checkLibraries(R, *Build, *Line))
    return E;
  if (Error E = checkLayoutLink(R, *Build, *Line))
    return E;
  Build->Kind = R.has(OPT_r)        ? FileKind::Object
                : R.has(OPT_shared) ? FileKind::Library
                                    : FileKind::Program;
  Build->RunOptions =
      Build->Kind == FileKind::Program ? R.Flags.RunOptions : "";
  noteUnchecked(R, *Line, *Build);
  return LinkPlanner(R, std::move(*Line), std::move(*Build), P).plan();
}

} // namespace mvx::cc
