//===- Compile.cpp - Plans the work on one source file --------------------===//
//
// Every front-end configuration reads the source. Their dependency files are
// merged. -E can show only the first configuration's text, so where the others
// differ it ends that text with a comment that holds their hash. A compiler
// cache then notices a change in any configuration, and we refuse to compile
// that text, which would give every variant the first one's branches.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-cc/Compile.h"

#include "runtime/abi/layout.h"
#include "tools/src/files/Carrier.h"
#include "tools/src/files/Files.h"
#include "tools/src/mvx-cc/Configurations.h"
#include "tools/src/mvx-cc/DependencyFile.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/xxhash.h"

using namespace clang::options;
using namespace llvm;

namespace mvx::cc {

static constexpr StringLiteral OneSidedMark =
    "/* mvx: other variants preprocess differently: ";

static std::string withExtension(StringRef Path, StringRef Extension) {
  SmallString<128> Result(Path);
  sys::path::replace_extension(Result, Extension);
  return Result.str().str();
}

/// What clang calls an output for \p File when there is no -o.
static std::string defaultName(const Source &File, StringRef Extension) {
  return withExtension(sys::path::filename(File.Path), Extension);
}

static bool isXclang(const ClangArgument &Argument, StringRef Value) {
  return Argument.is(OPT_Xclang) && Argument.Values[0] == Value;
}

/// A precompiled header holds the first configuration's parse. The others read
/// the header itself, which -include names.
static Error checkPrecompiledHeader(const Request &R) {
  auto Has = [&](ID Option, StringRef Spelling) {
    return R.has(Option) || any_of(R.Arguments, [&](const ClangArgument &A) {
             return isXclang(A, Spelling);
           });
  };
  if (Has(OPT_include_pch, "-include-pch") && !Has(OPT_include, "-include"))
    return createStringError(
        "'-include-pch' cannot serve variants that preprocess differently; "
        "name the header with '-include'");
  return Error::success();
}

/// The user's options for a compilation: no input, action or output.
static Words compileOptions(const Request &R, bool IsFirstConfiguration) {
  Words Out;
  // Clang's errors go to a file, so it cannot see the terminal.
  if (sys::Process::StandardErrHasColors() && !sys::Process::GetEnv("NO_COLOR"))
    Out.push_back("-fcolor-diagnostics");
  if (R.Wanted == Action::Link)
    Out.push_back("-Qunused-arguments");

  for (size_t I = 0; I < R.Arguments.size(); ++I) {
    const ClangArgument &Argument = R.Arguments[I];
    // With -c, clang sees the linker's inputs, and warns that they are unused.
    if (Argument.is(OPT_INPUT) &&
        (R.Wanted != Action::Compile ||
         any_of(R.Sources, [&](const Source &S) { return S.Position == I; })))
      continue;
    if (Argument.is(OPT_x, OPT_o, OPT_c, OPT_MF, OPT__HASH_HASH_HASH) ||
        isIgnored(Argument))
      continue;
    if (!IsFirstConfiguration) {
      if (Argument.is(OPT_include_pch, OPT_v, OPT_H, OPT__serialize_diags))
        continue;
      if (isXclang(Argument, "-include-pch")) {
        ++I;
        continue;
      }
      if (Argument.is(OPT_include)) { // This way, clang looks for no FILE.pch.
        append_values(Out, "-Xclang", "-include", "-Xclang",
                      Argument.Values[0]);
        continue;
      }
    }
    append_range(Out, Argument.Words);
  }
  return Out;
}

namespace {

/// What compiling and preprocessing a source have in common.
class SourceJob {
public:
  SourceJob(const Request &R, const abi::Manifest &Build, const Source &File,
            Plan &P)
      : Configs(configurationsOf(Build)), J(P.Jobs.emplace_back()), R(R),
        File(File), Folder(P.newSubfolder()) {}

  /// Plans what comes before any configuration reads the source.
  Error begin();

  /// How the names of a configuration's files start.
  std::string prefix(size_t Config) const { return Folder + utostr(Config); }

  /// The arguments that make a configuration read the source.
  Words reading(size_t Config);

  Redirects input() const;
  void mergeDependencyFiles();

  const std::vector<Configuration> Configs;
  Job &J;

private:
  bool onlyDependencies() const { return R.has(OPT_M, OPT_MM); }
  std::string dependencyOutput() const;

  const Request &R;
  const Source &File;
  std::string Folder;
  Words DependencyFiles;
};

} // namespace

Redirects SourceJob::input() const {
  return File.Path == "-" ? Redirects{.In = Folder + "stdin"} : Redirects{};
}

Error SourceJob::begin() {
  std::string Text = input().In.value_or(File.Path);
  if (File.Path == "-")
    J.perform("keep the standard input", [Text]() -> Error {
      Expected<std::string> Contents = readFile("-");
      return Contents ? writeFile(Text, *Contents) : Contents.takeError();
    });
  if (Configs.size() == 1)
    return Error::success();

  if (File.Path != "-" &&
      sys::fs::get_file_type(File.Path) == sys::fs::file_type::fifo_file)
    return createStringError("'" + File.Path +
                             "' is a pipe, but each variant must read it; use "
                             "'-' for the standard input");
  if (File.Kind == SourceKind::Preprocessed ||
      File.Kind == SourceKind::Unchecked)
    J.perform("check that " + File.Path + " suits every variant",
              [Text, Name = File.Path]() -> Error {
                Expected<std::string> Contents = readFile(Text);
                if (!Contents)
                  return Contents.takeError();
                if (!StringRef(*Contents).contains(OneSidedMark))
                  return Error::success();
                return createStringError(
                    "'" + Name +
                    "' was preprocessed for the first variant, and others "
                    "preprocess differently; compile the source itself");
              });
  return checkPrecompiledHeader(R);
}

Words SourceJob::reading(size_t Config) {
  Words Out;
  if (R.has(OPT_M, OPT_MM, OPT_MD, OPT_MMD)) {
    DependencyFiles.push_back(prefix(Config) + ".d");
    append_values(Out, "--start-no-unused-arguments", "-MF",
                  DependencyFiles.back());
    if (!R.has(OPT_MT, OPT_MQ))
      append_values(Out, "-MQ",
                    R.Output && !onlyDependencies() ? *R.Output
                                                    : defaultName(File, "o"));
    Out.push_back("--end-no-unused-arguments");
  }
  if (File.Language != "none")
    append_values(Out, "-x", File.Language);
  Out.push_back(File.Path);
  return Out;
}

std::string SourceJob::dependencyOutput() const {
  if (const ClangArgument *Named = R.last(OPT_MF))
    return Named->Values[0];
  if (onlyDependencies() && !R.has(OPT_MD, OPT_MMD))
    return R.Output.value_or("-");
  return R.Output ? withExtension(*R.Output, "d") : defaultName(File, "d");
}

void SourceJob::mergeDependencyFiles() {
  if (DependencyFiles.empty())
    return;
  Words More;
  if (!R.Flags.ProfileUse.empty() && File.Kind != SourceKind::Unchecked)
    More.push_back(R.Flags.ProfileUse);
  std::string Output = dependencyOutput();
  J.perform("merge the dependencies into " + Output,
            [Files = DependencyFiles, More, Output,
             Phony = R.has(OPT_MP)]() -> Error {
              if (!sys::fs::exists(Files[0])) // Nothing was preprocessed.
                return Error::success();
              Expected<Words> Texts = readFiles(Files);
              if (!Texts)
                return Texts.takeError();
              return writeFile(Output, mergeDependencies(*Texts, More, Phony));
            });
}

Expected<Words> planVariantObjects(const Request &R, const abi::Manifest &Build,
                                   const Source &File, Plan &P) {
  // Makefiles hand headers to the link along with their other prerequisites.
  if (File.Kind == SourceKind::Header && R.Wanted == Action::Link)
    return Words();
  if (File.Kind == SourceKind::Header) {
    Words Arguments = compileOptions(R, /*IsFirstConfiguration=*/true);
    append_values(Arguments, "-c", "-x", File.Language, File.Path);
    P.Jobs.emplace_back().run(frontEndCommand(R, Build.Variants[0], Arguments));
    return Words();
  }

  SourceJob Job(R, Build, File, P);
  if (Error E = Job.begin())
    return E;
  Words Objects(Build.Variants.size());
  for (auto [Index, Config] : enumerate(Job.Configs)) {
    Words Options = compileOptions(R, Index == 0);
    if (abi::hasLayout(Build)) // The linker can move only whole sections.
      append_values(Options, "--start-no-unused-arguments",
                    "-ffunction-sections", "-fdata-sections",
                    "-funique-section-names", "--end-no-unused-arguments");
    CompileCommands Planned = compileCommands(
        R, Build, Config, File, Options, Job.reading(Index), Job.prefix(Index));
    size_t First = Job.J.Steps.size();
    for (Command &Words : Planned.Commands)
      Job.J.run(std::move(Words), Job.input());
    Job.J.Steps[First].MoreErrors = Planned.MoreErrors;
    for (auto [Variant, Object] : zip_equal(Config.Variants, Planned.Objects)) {
      Objects[Variant] = Object;
      P.Names.emplace_back(Object, File.Path);
    }
    for (const std::string &Bitcode : Planned.Bitcode)
      P.Names.emplace_back(Bitcode, File.Path);
  }
  Job.mergeDependencyFiles();
  return Objects;
}

static bool isAssembly(const Source &File) {
  return File.Kind == SourceKind::Unchecked && File.Language != "ir" &&
         (File.Language != "none" ||
          !is_contained({".ll", ".bc"}, sys::path::extension(File.Path)));
}

void noteIfUnchecked(const Request &R, const Source &File,
                     abi::Manifest &Build) {
  // LLVM IR gets no checks, but it does get upward frames.
  if (crossesStacks(Build) && isAssembly(File))
    Build.Unchecked.push_back(sys::path::filename(File.Path).str());
  if (Build.Distribute.empty())
    return;
  if (File.Kind == SourceKind::Unchecked)
    Build.Unchecked.push_back(sys::path::filename(File.Path).str());
  bool NamesBitcode = false;
  for (const ClangArgument &Argument : R.Arguments) {
    if (!Argument.is(OPT_Xclang))
      continue;
    if (NamesBitcode)
      Build.Unchecked.push_back(sys::path::filename(Argument.Values[0]).str());
    NamesBitcode = isXclang(Argument, "-mlink-bitcode-file") ||
                   isXclang(Argument, "-mlink-builtin-bitcode");
  }
}

Error planObject(const Request &R, const abi::Manifest &Build,
                 const Source &File, Plan &P) {
  Expected<Words> Objects = planVariantObjects(R, Build, File, P);
  if (!Objects || Objects->empty())
    return Objects.takeError();

  abi::Manifest Manifest = Build;
  noteIfUnchecked(R, File, Manifest);
  std::string Output = R.Output.value_or(defaultName(File, "o"));
  P.Jobs.back().perform(
      "pack the variants into " + Output,
      [Manifest, Output, Objects = *Objects]() -> Error {
        Expected<Words> Images = readFiles(Objects);
        Expected<std::string> Object =
            Images ? makeObject(Manifest, *Images) : Images.takeError();
        return Object ? writeFile(Output, *Object) : Object.takeError();
      });
  return Error::success();
}

/// The first of \p Texts, and then what else the object will depend on.
static Expected<std::string> finishPreprocessedText(const Words &Texts,
                                                    StringRef Profile) {
  std::string Text = Texts.front();
  if (!all_equal(Texts))
    Text += OneSidedMark.str() + utohexstr(xxh3_64bits(join(Texts, "\n"))) +
            " */\n";
  if (Profile.empty())
    return Text;
  // ccache takes the files that it watches from the line markers.
  Expected<std::string> Contents = readFile(Profile);
  if (!Contents)
    return Contents.takeError();
  raw_string_ostream OS(Text);
  OS << "# 1 \"";
  OS.write_escaped(Profile);
  OS << "\"\n/* mvx: profile " << utohexstr(xxh3_64bits(*Contents)) << " */\n";
  return Text;
}

Error planPreprocessing(const Request &R, const abi::Manifest &Build,
                        const Source &File, Plan &P) {
  SourceJob Job(R, Build, File, P);
  if (Error E = Job.begin())
    return E;
  Words Outputs;
  for (auto [Index, Config] : enumerate(Job.Configs)) {
    Words Arguments = compileOptions(R, Index == 0);
    append_range(Arguments, Job.reading(Index));
    Outputs.push_back(Job.prefix(Index) + ".i");
    Redirects Streams = Job.input();
    Streams.Out = Outputs.back();
    Job.J.run(frontEndCommand(R, Config.Traits, Arguments), Streams);
  }
  Job.mergeDependencyFiles();
  if (R.has(OPT_M, OPT_MM) && !R.has(OPT_MD, OPT_MMD))
    return Error::success();

  // A list of macros is read by build systems, and is never compiled.
  if (R.has(OPT_dM))
    Outputs.resize(1);
  std::string Profile = R.has(OPT_dM, OPT_P) ? "" : R.Flags.ProfileUse;
  std::string Output = R.Output.value_or("-");
  Job.J.perform("write the first configuration's text to " + Output,
                [Outputs, Profile, Output]() -> Error {
                  Expected<Words> Texts = readFiles(Outputs);
                  Expected<std::string> Text =
                      Texts ? finishPreprocessedText(*Texts, Profile)
                            : Texts.takeError();
                  return Text ? writeFile(Output, *Text) : Text.takeError();
                });
  return Error::success();
}

} // namespace mvx::cc
