//===- Process.cpp - Running other programs -------------------------------===//

#include "tools/src/common/Process.h"

#include "tools/src/common/TemporaryFile.h"
#include "llvm/Support/Program.h"
#include <unistd.h>

using namespace llvm;

namespace mvx {

static Expected<int> runThroughResponseFile(const Command &Words,
                                            const Redirects &Streams) {
  Expected<TemporaryFile> File = TemporaryFile::scratch("rsp");
  if (!File)
    return File.takeError();
  std::string Text;
  raw_string_ostream OS(Text);
  for (const std::string &Word : drop_begin(Words)) {
    sys::printArg(OS, Word, /*Quote=*/true);
    OS << '\n';
  }
  if (Error E = File->write(Text))
    return E;
  return run({Words[0], "@" + File->path()}, Streams);
}

Expected<int> run(const Command &Words, const Redirects &Streams) {
  std::vector<StringRef> Arguments(Words.begin(), Words.end());
  if (!sys::commandLineFitsWithinSystemLimits(Words[0], Arguments))
    return runThroughResponseFile(Words, Streams);

  std::string Problem;
  int Status = sys::ExecuteAndWait(
      Words[0], Arguments, std::nullopt, {Streams.In, Streams.Out, Streams.Err},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &Problem);
  if (Status < 0)
    return createStringError(Words[0] + ": " + Problem);
  return Status;
}

Expected<int> handOver(const Command &Words) {
  std::vector<char *> Arguments;
  for (const std::string &Word : Words)
    Arguments.push_back(const_cast<char *>(Word.c_str()));
  Arguments.push_back(nullptr);
  execv(Arguments[0], Arguments.data());
  if (errno == E2BIG)
    return runThroughResponseFile(Words, {});
  return createFileError(Words[0], errnoAsErrorCode());
}

} // namespace mvx
