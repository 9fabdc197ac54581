//===- Unpack.cpp - Gives each variant its own copy of an input -----------===//

#include "tools/src/mvx-cc/Unpack.h"

#include "runtime/container/ElfFile.h"
#include "tools/src/files/Carrier.h"
#include "tools/src/files/Files.h"
#include "tools/src/files/Symbols.h"
#include "tools/src/mvx-cc/Architectures.h"
#include "tools/src/mvx-cc/Configurations.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace mvx::cc {
namespace {

class Unpacker {
public:
  Unpacker(const Request &R, const abi::Manifest &Build,
           std::shared_ptr<InputFile> File, Plan &P, Job &J)
      : R(R), Build(Build), File(std::move(File)), P(P), J(J) {}

  Words unpack(unsigned Variant) {
    return File->isArchive() ? Words{unpackArchive(Variant)}
                             : unpackMember(File->Members[0], Variant);
  }

private:
  std::string newPath(const std::string &Original, StringRef Name);
  Words unpackMember(const Member &M, unsigned Variant);
  std::string mergeMember(const Member &M, unsigned Variant);
  std::string unpackArchive(unsigned Variant);

  const Request &R;
  const abi::Manifest &Build;
  /// Steps hold it too, since their bytes are its bytes.
  std::shared_ptr<InputFile> File;
  Plan &P;
  Job &J;
};

} // namespace

/// The file keeps its own name, which linker scripts and --exclude-libs match.
std::string Unpacker::newPath(const std::string &Original, StringRef Name) {
  std::string Path = P.newSubfolder() + sys::path::filename(Name).str();
  P.Names.emplace_back(Path, Original);
  return Path;
}

Words Unpacker::unpackMember(const Member &M, unsigned Variant) {
  std::string Name = File->nameOf(M);
  Words Paths;
  auto AddPath = [&] {
    return Paths.emplace_back(
        newPath(Name, File->isArchive() ? M.Name : File->Path));
  };
  for (const container::Record &Contents : M.Records) {
    std::string Path = AddPath();
    J.perform("unpack variant " + Twine(Variant) + " of " + Name + " to " +
                  Path,
              [Path, Image = Contents.Images[Variant], Owner = File] {
                return writeFile(Path, Image);
              });
  }
  if (M.Records[0].Manifest.Kind != abi::FileKind::Object)
    return Paths;
  if (std::optional<std::string> Foreign = extractForeignCode(M.Bytes)) {
    std::string Path = AddPath();
    J.perform("unpack the foreign code of " + Name + " to " + Path,
              [Path, Object = std::move(*Foreign)] {
                return writeFile(Path, Object);
              });
  }
  return Paths;
}

/// A member that `ld -r` made is linked whole or not at all, so its parts must
/// become one object again.
std::string Unpacker::mergeMember(const Member &M, unsigned Variant) {
  Words Arguments = {"-r", "-nostdlib", "-fuse-ld=lld",
                     Build.Architecture == "i386" ? "-m32" : "-m64"};
  for (const std::string &Part : unpackMember(M, Variant))
    append_values(Arguments, "-Xlinker", Part);
  std::string Path = newPath(File->nameOf(M), M.Name);
  append_values(Arguments, "-o", Path);
  J.run(linkCommand(R, Build, Variant, abi::FileKind::Object, Arguments));
  return Path;
}

/// \p Merged has, for each member, the file that replaces it or nothing.
static Error writeVariantArchive(const InputFile &File, unsigned Variant,
                                 const Words &Merged, const std::string &Path) {
  std::vector<NewArchiveMember> Members;
  for (auto [M, Replacement] : zip_equal(File.Members, Merged)) {
    StringRef Bytes =
        M.Records.empty() ? M.Bytes : StringRef(M.Records[0].Images[Variant]);
    std::string Contents;
    if (!Replacement.empty()) {
      if (Error E = readFile(Replacement).moveInto(Contents))
        return E;
      Bytes = Contents;
    }
    NewArchiveMember &New = Members.emplace_back();
    New.Buf = MemoryBuffer::getMemBufferCopy(Bytes, File.nameOf(M));
    New.MemberName = sys::path::filename(M.Name);
  }
  prepareToReadBitcode();
  auto Archive = writeArchiveToBuffer(Members, SymtabWritingMode::NormalSymtab,
                                      object::Archive::K_GNU,
                                      /*Deterministic=*/true, /*Thin=*/false);
  if (!Archive)
    return createFileError(File.Path, Archive.takeError());
  return writeFile(Path, (*Archive)->getBuffer());
}

std::string Unpacker::unpackArchive(unsigned Variant) {
  Words Merged;
  for (const Member &M : File->Members) {
    bool HasParts = M.Records.size() > 1 ||
                    (!M.Records.empty() && extractForeignCode(M.Bytes));
    Merged.push_back(HasParts ? mergeMember(M, Variant) : "");
  }
  std::string Path = newPath(File->Path, File->Path);
  J.perform("unpack variant " + Twine(Variant) + " of " + File->Path + " to " +
                Path,
            [File = File, Variant, Merged, Path] {
              return writeVariantArchive(*File, Variant, Merged, Path);
            });
  return Path;
}

static bool hasSoname(StringRef Library) {
  auto Elf = container::ElfFile::parse(Library);
  return Elf && !Elf->dynamicStrings(ELF::DT_SONAME).empty();
}

/// The outside of a library is x86-64's. An AArch64 variant needs its own
/// image, under the same name, and the linker records a bare name only for what
/// it has searched for.
static Expected<std::vector<Words>>
planNamelessLibrary(const Request &R, const abi::Manifest &Build,
                    const std::shared_ptr<InputFile> &File, bool IsSearched,
                    Plan &P, Job &J) {
  if (!IsSearched && sys::path::has_parent_path(File->Path))
    return createFileError(
        File->Path, createStringError("with '--diversify=arch', a library that "
                                      "has no soname must be linked with -l"));
  Unpacker U(R, Build, File, P, J);
  std::vector<Words> Arguments(Build.Variants.size());
  for (unsigned Variant = 0; Variant < Build.Variants.size(); ++Variant) {
    if (architectureOf(Build, Variant) == Build.Architecture)
      continue;
    std::string Path = U.unpack(Variant)[0];
    // With its private folder in the name, no other -L can have it. lld leaves
    // the folder off.
    Arguments[Variant] = {
        "-L" + sys::path::parent_path(sys::path::parent_path(Path)).str(),
        "-l:" + (sys::path::filename(sys::path::parent_path(Path)) + "/" +
                 sys::path::filename(Path))
                    .str()};
  }
  return Arguments;
}

Expected<std::vector<Words>>
planUnpacking(const Request &R, const abi::Manifest &Build,
              const std::shared_ptr<InputFile> &File, bool IsSearched, Plan &P,
              Job &J) {
  for (const Member &M : File->Members) {
    if (M.Records.empty())
      continue;
    abi::FileKind Kind = M.Records[0].Manifest.Kind;
    if (Kind == abi::FileKind::Program)
      return createFileError(File->nameOf(M),
                             createStringError("cannot link with a program"));
    if (Kind == abi::FileKind::Object)
      if (Error E = checkSymbolsUnchanged(M.Bytes, M.Records))
        return createFileError(File->nameOf(M), std::move(E));
    // Without a soname the linker records the path that it was given, so it
    // must be given the library itself. That exports the same symbols.
    if (Kind == abi::FileKind::Library && !hasSoname(M.Bytes))
      return mixesArchitectures(Build)
                 ? planNamelessLibrary(R, Build, File, IsSearched, P, J)
                 : std::vector<Words>();
  }

  Unpacker U(R, Build, File, P, J);
  std::vector<Words> Paths;
  Paths.reserve(Build.Variants.size());
  for (unsigned Variant = 0; Variant < Build.Variants.size(); ++Variant)
    Paths.push_back(U.unpack(Variant));
  return Paths;
}

} // namespace mvx::cc
