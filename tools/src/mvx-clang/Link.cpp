//===- Link.cpp - mvx-ld, which keeps the two stack directions apart ------===//
//
// Which archive members a link needs is for the linker to say, so we ask it
// with --trace and then look at each file that it names. That also works when
// the link fails, as it often does on a foreign library, with messages about
// missing symbols that hide the cause.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-clang/Link.h"

#include "runtime/abi/plugin.h"
#include "tools/src/common/Paths.h"
#include "tools/src/common/Process.h"
#include "tools/src/common/TemporaryFile.h"
#include "tools/src/mvx-clang/Image.h"
#include "tools/src/mvx-clang/StackDirection.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace mvx {
namespace {

struct LinkRequest {
  /// The real linker and its arguments, without the output.
  Command Linker = {""};
  std::string Output = "a.out";
  std::string DependencyFile;
  StackKind Stack = StackKind::Down;
  std::string Library;
  bool UserWantsTrace = false;
  bool OnlyPrints = false;
};

} // namespace

static LinkRequest readRequest(ArrayRef<std::string> Words) {
  LinkRequest Request;
  for (size_t I = 0; I < Words.size(); ++I) {
    StringRef Word = Words[I];
    bool HasNext = I + 1 < Words.size();
    if (Word.consume_front(RealLinkerFlag)) {
      Request.Linker[0] = Word;
    } else if (Word.consume_front(UpwardLinkFlag)) {
      Request.Library = Word;
      Request.Stack = Word == "diet" ? StackKind::Up : StackKind::Crossing;
    } else if (Word == "-o" && HasNext) {
      Request.Output = Words[++I];
    } else {
      Request.Linker.push_back(Words[I]);
      Request.UserWantsTrace |= Word == "-t" || Word == "--trace";
      Request.OnlyPrints |= Word == "--version" || Word == "--help";
      if (Word == "--dependency-file" && HasNext)
        Request.DependencyFile = Words[I + 1];
      else if (Word.consume_front("--dependency-file="))
        Request.DependencyFile = Word;
    }
  }
  return Request;
}

/// The file that a line of a trace names: `FILE`, `ARCHIVE(MEMBER)` from lld
/// and gold, or `(ARCHIVE)MEMBER` from bfd. Names may hold brackets too.
static std::optional<LinkedFile> parseTraceLine(StringRef Line) {
  if (sys::fs::is_regular_file(Line))
    return LinkedFile{Line, ""};
  for (size_t I = 1; I < Line.size(); ++I) {
    LinkedFile File;
    if (Line[I] == '(' && Line.back() == ')')
      File = {Line.take_front(I), Line.slice(I + 1, Line.size() - 1)};
    else if (Line[I] == ')' && Line.front() == '(')
      File = {Line.slice(1, I), Line.drop_front(I + 1)};
    else
      continue;
    if (sys::fs::is_regular_file(File.Path))
      return File;
  }
  return std::nullopt;
}

/// Checks the files in the linker's standard output, and passes on the rest.
static Error checkTrace(StringRef Trace, const LinkRequest &Request,
                        StringRef OutputName) {
  std::string OurLibc = libPath("diet/");
  StringRef Flavour = Request.Stack == StackKind::Up ? "-up" : "-down";
  DirectionChecker Checker(Request.Stack);
  while (!Trace.empty()) {
    StringRef Line;
    std::tie(Line, Trace) = Trace.split('\n');
    std::optional<LinkedFile> File = parseTraceLine(Line);
    // What LTO generates is named after the output, and never reaches a disk.
    bool IsTrace = File || (Line.contains(OutputName) && Line.ends_with(".o"));
    if (!IsTrace || Request.UserWantsTrace)
      outs() << Line << '\n';
    if (File && !(File->Path.starts_with(OurLibc) &&
                  sys::path::parent_path(File->Path).ends_with(Flavour)))
      Checker.check(*File);
  }
  return Checker.takeErrors();
}

/// The linker names its temporary output as the target; put the real one there.
static Error retargetDependencyFile(const LinkRequest &Request,
                                    StringRef Temporary) {
  auto Old = MemoryBuffer::getFile(Request.DependencyFile);
  if (!Old)
    return createFileError(Request.DependencyFile, Old.getError());
  auto [Folder, Rest] =
      (*Old)->getBuffer().split(sys::path::filename(Temporary));
  return writeToOutput(Request.DependencyFile, [&](raw_ostream &OS) {
    OS << Folder;
    for (char C : sys::path::filename(Request.Output))
      OS << (C == ' ' || C == '#' ? "\\" : C == '$' ? "$" : "") << C;
    OS << Rest;
    return Error::success();
  });
}

Expected<int> linkAndCheck(ArrayRef<std::string> Words) {
  LinkRequest Request = readRequest(Words);
  if (Request.Linker[0].empty())
    return createStringError("only mvx-clang runs " + LinkerWrapperName);
  if (Request.OnlyPrints)
    return handOver(Request.Linker);

  Expected<TemporaryFile> Output = TemporaryFile::output(Request.Output);
  if (!Output)
    return Output.takeError();
  Expected<TemporaryFile> TraceFile = TemporaryFile::scratch("trace");
  if (!TraceFile)
    return TraceFile.takeError();

  if (Request.Stack != StackKind::Down)
    setenv(MVX_UPWARD_LINK_VARIABLE, Request.Library.c_str(), /*replace=*/1);
  // bfd names archive members only if asked twice.
  append_values(Request.Linker, "--trace", "--trace", "-o", Output->path());
  Expected<int> Status = run(Request.Linker, {.Out = TraceFile->path()});
  if (!Status)
    return Status;

  auto Trace = MemoryBuffer::getFile(TraceFile->path());
  if (!Trace)
    return createFileError(TraceFile->path(), Trace.getError());
  if (Error E = checkTrace((*Trace)->getBuffer(), Request,
                           sys::path::filename(Output->path())))
    return E;
  if (*Status != 0 && Request.Stack == StackKind::Up)
    WithColor::note(errs(), LinkerWrapperName)
        << "if this needs the system's libraries, add '--libc=system'\n";
  if (*Status != 0)
    return Status;
  if (Request.Stack == StackKind::Crossing)
    if (Error E = finishImage(Output->path(), Request.Output))
      return E;
  if (!Request.DependencyFile.empty())
    if (Error E = retargetDependencyFile(Request, Output->path()))
      return E;
  if (Error E = Output->commit())
    return E;
  return 0;
}

} // namespace mvx
