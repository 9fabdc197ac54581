//===- Target.cpp - The variant that is to be debugged --------------------===//

#include "tools/src/mvx-gdb/Target.h"

#include "runtime/container/DebugFile.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace mvx::gdb {

void warn(const Twine &Message) {
  WithColor::warning(errs(), "mvx-gdb") << Message << '\n';
}

/// The record of a linked file of this kind, or null.
static const container::Record *recordOf(const InputFile &File,
                                         abi::FileKind Kind) {
  if (File.isArchive() || !File.hasVariants())
    return nullptr;
  const container::Record &First = File.Members[0].Records[0];
  return First.Manifest.Kind == Kind ? &First : nullptr;
}

std::string Target::extractFrom(const InputFile &Whole) const {
  const Member &M = Whole.Members[0];
  std::string_view Bare = M.Records[0].Images[Index];
  auto Complete = container::DebugFile(M.Bytes, Whole.Path, DebugRoots)
                      .complete(Index, Bare);
  if (Complete)
    return std::move(*Complete);
  warn(Whole.Path + ": " + Complete.message());
  return std::string(Bare);
}

Expected<Target> Target::open(StringRef Name, unsigned Index,
                              std::vector<std::string> DebugRoots) {
  std::string Path = Name.str();
  if (!Name.empty() && !sys::fs::exists(Name))
    if (ErrorOr<std::string> OnPath = sys::findProgramByName(Name))
      Path = *OnPath;
  SmallString<128> Real;
  if (std::error_code EC = sys::fs::real_path(Path, Real))
    return createFileError(Name, EC);

  Target Made;
  Made.Index = Index;
  Made.DebugRoots = std::move(DebugRoots);
  if (Error E = InputFile::open(Real).moveInto(Made.File))
    return E;
  auto Fail = [&](const Twine &Why) {
    return createFileError(Name, createStringError(Why));
  };
  const container::Record *Own = recordOf(*Made.File, abi::FileKind::Program);
  if (!Own)
    return Fail("is not a program with variants");
  if (Index >= Own->Images.size())
    return Fail("has no variant " + Twine(Index) + "; its last is " +
                Twine(Own->Images.size() - 1));
  Made.Image = std::make_unique<std::string>(Made.extractFrom(*Made.File));
  auto Elf = container::ElfFile::parse(*Made.Image);
  if (!Elf)
    return Fail("variant " + Twine(Index) + ": " + Elf.message());
  if (Elf->Machine == ELF::EM_AARCH64)
    return Fail("variant " + Twine(Index) +
                " is for AArch64; take it out with 'mvx-inspect --extract', "
                "and run it with 'qemu-aarch64 -g PORT'");
  Made.Elf = std::move(*Elf);
  return Made;
}

Expected<std::string> Target::shareOf(StringRef Library) const {
  if (!sys::fs::is_regular_file(Library))
    return "";
  auto Whole = InputFile::open(Library);
  if (!Whole)
    return Whole.takeError();
  const container::Record *Theirs = recordOf(**Whole, abi::FileKind::Library);
  const abi::Manifest &Ours = File->Members[0].Records[0].Manifest;
  if (!Theirs || Theirs->Manifest.Architecture != Ours.Architecture)
    return "";
  if (Theirs->Manifest.Variants != Ours.Variants ||
      Theirs->Manifest.Diversify != Ours.Diversify ||
      Theirs->Manifest.Training != Ours.Training)
    return createFileError(
        Library, createStringError("its variants are not the program's; build "
                                   "both with the same mvx-cc options"));
  return extractFrom(**Whole);
}

} // namespace mvx::gdb
