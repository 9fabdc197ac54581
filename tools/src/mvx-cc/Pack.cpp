//===- Pack.cpp - Wraps linked variants in one file -----------------------===//

#include "tools/src/mvx-cc/Pack.h"

#include "runtime/container/DebugInfo.h"
#include "runtime/container/Launcher.h"
#include "runtime/container/ManifestText.h"
#include "tools/src/common/Paths.h"
#include "tools/src/files/Carrier.h"
#include "tools/src/files/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

using namespace llvm;
using namespace mvx::abi;

namespace mvx::cc {

/// As long as the SHA-1 that linkers use.
constexpr size_t BuildIdSize = 20;

/// Covers all that the program is made of. The launcher's ID stands for it.
static std::string buildIdOf(StringRef Launcher, const Manifest &Build,
                             ArrayRef<std::string> Images) {
  BLAKE3 Hash;
  if (auto Elf = container::ElfFile::parse(Launcher))
    Hash.update(StringRef(Elf->buildId()));
  Hash.update(container::printManifest(Build));
  for (const std::string &Image : Images)
    Hash.update(Image);
  return toStringRef(Hash.final<BuildIdSize>()).str();
}

Expected<std::string> makeProgram(const Manifest &Build,
                                  std::vector<std::string> &Images) {
  std::string Path = libPath("launcher");
  Expected<std::string> Launcher = readFile(Path);
  if (!Launcher)
    return Launcher;
  std::string BuildId = buildIdOf(*Launcher, Build, Images);
  std::string DebugInfo = container::takeDebugInfo(Build, Images);
  auto Program = container::embedInLauncher(
      *Launcher, {Build, {Images.begin(), Images.end()}}, BuildId);
  if (Program)
    Program = container::addDebugSection(std::move(*Program), DebugInfo);
  if (!Program)
    return createFileError(Path, createStringError(Program.message()));
  return std::move(*Program);
}

Error packLibrary(const Manifest &Build, std::vector<std::string> &Images,
                  StringRef Carrier, StringRef DebugInfo) {
  if (Error E = writeFile(DebugInfo, container::takeDebugInfo(Build, Images)))
    return E;
  return writeFile(Carrier, makeLibraryCarrier(Build, Images));
}

Error copyLinked(StringRef From, StringRef DebugInfo, StringRef To) {
  std::string Linked, Section;
  if (Error E = readFile(From).moveInto(Linked))
    return E;
  if (!DebugInfo.empty())
    if (Error E = readFile(DebugInfo).moveInto(Section))
      return E;
  auto Whole = container::addDebugSection(std::move(Linked), Section);
  if (!Whole)
    return createFileError(To, createStringError(Whole.message()));
  return writeFile(To, *Whole, /*Executable=*/true);
}

} // namespace mvx::cc
