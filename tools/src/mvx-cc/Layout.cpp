//===- Layout.cpp - Links variants that share no address ------------------===//

#include "tools/src/mvx-cc/Layout.h"

#include "tools/src/common/Paths.h"
#include "tools/src/files/Files.h"
#include "tools/src/mvx-cc/LayoutScript.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace clang::options;
using namespace llvm;
using namespace mvx::abi;

namespace mvx::cc {

static Error refuse(const Twine &Flag, const Twine &Reason) {
  return createStringError(
      "'" + Flag + "' cannot be used with '--diversify=layout': " + Reason);
}

/// Whether the linker's option \p Word chooses addresses or an order.
static bool placesSections(StringRef Word) {
  return Word.starts_with("-T") ||
         (Word.starts_with("-") &&
          is_contained({"script", "default-script", "dT", "image-base",
                        "section-start", "symbol-ordering-file",
                        "call-graph-ordering-file", "shuffle-sections",
                        "randomize-section-padding"},
                       Word.ltrim('-').split('=').first));
}

Error checkLayoutLink(const Request &R, const Manifest &Build,
                      const LinkLine &Line) {
  if (!hasLayout(Build) || R.has(OPT_r))
    return Error::success();
  if (const ClangArgument *Found = R.last(OPT_static, OPT_static_pie);
      Found && Build.Variants.front().Libc != "diet")
    return refuse(Found->Words[0], "add '--libc=diet' for a static program");
  const ClangArgument *Linker = R.last(OPT_ld_path_EQ);
  if (!Linker)
    Linker = R.last(OPT_fuse_ld_EQ);
  if (Linker && !sys::path::filename(Linker->Values[0]).contains("lld"))
    return refuse(Linker->Words[0], "it needs lld");
  for (const LinkItem &Item : Line.Items)
    for (const std::string &Word : Item.Spelling)
      if (placesSections(Word))
        return refuse(Word, "it chooses all addresses itself");
  return Error::success();
}

unsigned firstWithSameCode(const Manifest &Build, unsigned Variant) {
  return find(Build.Variants, Build.Variants[Variant]) - Build.Variants.begin();
}

/// The arguments that a variant's trial link has too.
static Words commonArguments(const Manifest &Build, unsigned Variant) {
  // Folding would leave the script's sections in other places than it says.
  Words Out = {"-Wl,--icf=none,--no-call-graph-profile-sort"};
  if (Build.Kind != FileKind::Program)
    return Out;
  const VariantInfo &Traits = Build.Variants[Variant];
  Out.push_back(
      formatv("-Wl,--defsym={0}={1}", ShiftSymbol, shiftOf(Build, Variant)));
  // These two sanitizers replace the allocator and the start of threads.
  if (Traits.Libc != "diet" && Traits.Sanitizer != "asan" &&
      Traits.Sanitizer != "msan")
    append_values(
        Out, "-Xlinker",
        libPath("support/" + architectureOf(Build, Variant) + "/shift.o"));
  return Out;
}

namespace {

/// What the steps of one link share.
struct LayoutWork {
  Manifest Build;
  /// Paths, for each variant.
  Words Trials, Maps, Scripts, Linked;
  std::vector<StringMap<uint8_t>> Promised;

  Error writeOrder(unsigned Variant, const LayoutScript &Script,
                   std::string &Options) const;
  Error writeScripts();
  Error verify(unsigned Variant) const;
};

} // namespace

static std::string optionsFile(const std::string &Script) {
  return Script + ".options";
}

/// Adds the linker's options for it to \p Options.
Error LayoutWork::writeOrder(unsigned Variant, const LayoutScript &Script,
                             std::string &Options) const {
  if (Script.Order.empty())
    return Error::success();
  raw_string_ostream OS(Options);
  auto Add = [&](const Twine &Suffix, StringRef Contents) {
    std::string Path = (Scripts[Variant] + Suffix).str();
    sys::printArg(OS, Path, /*Quote=*/true);
    OS << '\n';
    return writeFile(Path, Contents);
  };
  OS << "--no-warn-symbol-ordering --symbol-ordering-file ";
  if (Error E = Add(".order", Script.Order))
    return E;
  for (auto [Number, Object] :
       enumerate(makePadding(Script.Gaps, architectureOf(Build, Variant))))
    if (Error E = Add("." + Twine(Number) + ".o", Object))
      return E;
  return Error::success();
}

Error LayoutWork::writeScripts() {
  Arranger Places(Build.Seed.value_or(0));
  for (unsigned Variant = 0; Variant < Build.Variants.size(); ++Variant) {
    Expected<Words> Files = readFiles({Trials[Variant], Maps[Variant]});
    if (!Files)
      return Files.takeError();
    Expected<Placement> Trial = Placement::read((*Files)[0]);
    if (!Trial)
      return Trial.takeError();
    Expected<std::vector<MappedOutput>> Map = parseLinkMap((*Files)[1]);
    if (!Map)
      return Map.takeError();
    LayoutScript Script =
        writeLayoutScript(Build, Variant, *Trial, *Map, Places);
    Promised.push_back(std::move(Script.LowBytes));
    // The monitor moves an image that is not fixed.
    std::string Options = Trial->IsFixed
                              ? formatv("--image-base={0:x}\n",
                                        territoryOf(Build, Variant).Low.Start)
                              : std::string();
    if (Error E = writeFile(Scripts[Variant], Script.Text))
      return E;
    if (Error E = writeOrder(Variant, Script, Options))
      return E;
    if (Error E = writeFile(optionsFile(Scripts[Variant]), Options))
      return E;
  }
  return Error::success();
}

Error LayoutWork::verify(unsigned Variant) const {
  Expected<std::string> Bytes = readFile(Linked[Variant]);
  if (!Bytes)
    return Bytes.takeError();
  Expected<Placement> Result = Placement::read(*Bytes);
  if (!Result)
    return Result.takeError();
  AddressRange Own = territoryOf(Build, Variant).Low;
  for (const PlacedSegment &Segment : Result->Segments)
    if (Result->IsFixed &&
        !Own.holds(Segment.Range.Start, Segment.Range.size()))
      return createStringError(formatv(
          "the program is too large for '--diversify=layout': each of {0} "
          "variants has {1} MiB for its code and globals",
          Build.Variants.size(), Own.size() >> 20));
  for (const PlacedSymbol &Symbol : Result->Symbols)
    if (auto It = Promised[Variant].find(Symbol.Identity);
        It != Promised[Variant].end() &&
        It->second != Symbol.Address % LowByteValues)
      return createStringError(formatv(
          "the linker did not put '{0}' where '--diversify=layout' needs it in "
          "variant {1}; does an option or a linker script place {2}?",
          Symbol.Name, Variant, Symbol.Section));
  return Error::success();
}

Words planLayoutLinks(const Manifest &Build, Plan &P, Job &J, PlanLink Link) {
  auto Work = std::make_shared<LayoutWork>();
  Work->Build = Build;
  std::string Folder = P.newSubfolder();
  unsigned Count = Build.Variants.size();
  for (unsigned Variant = 0; Variant < Count; ++Variant) {
    unsigned First = firstWithSameCode(Build, Variant);
    Work->Maps.push_back(Folder + utostr(First) + ".map");
    Work->Scripts.push_back(Folder + utostr(Variant) + ".ld");
    P.Names.emplace_back(Work->Scripts.back(), binPath("mvx-cc"));
    Words More = commonArguments(Build, Variant);
    // These override any option that would remove the symbols.
    append_values(More, "-Wl,--strip-debug,--discard-none", "-Xlinker",
                  "-Map=" + Work->Maps.back());
    Work->Trials.push_back(First == Variant
                               ? Link(Variant, More, /*Quiet=*/true)
                               : Work->Trials[First]);
  }
  J.perform("arrange the variants' sections in " + Folder,
            [Work] { return Work->writeScripts(); });

  for (unsigned Variant = 0; Variant < Count; ++Variant) {
    Words More = commonArguments(Build, Variant);
    append_values(More, "-Xlinker", "--script=" + Work->Scripts[Variant],
                  "-Wl,@" + optionsFile(Work->Scripts[Variant]));
    Work->Linked.push_back(Link(Variant, More, /*Quiet=*/Variant > 0));
  }
  J.perform("check the variants' layouts", [Work, Count]() -> Error {
    for (unsigned Variant = 0; Variant < Count; ++Variant)
      if (Error E = Work->verify(Variant))
        return E;
    return Error::success();
  });
  return Work->Linked;
}

} // namespace mvx::cc
