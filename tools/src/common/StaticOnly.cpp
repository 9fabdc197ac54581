//===- StaticOnly.cpp - Build systems that expect shared libraries --------===//
//
// Other build systems try -shared, and go without it when it is refused.
// libtool asks the linker instead. CMake asks nothing, but it links a library
// by its path, so an archive can take the library's place under the same name.
//
//===----------------------------------------------------------------------===//

#include "tools/src/common/StaticOnly.h"

#include "tools/src/common/Paths.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Support/xxhash.h"
#include <set>

using namespace clang::options;
using namespace llvm;

namespace mvx {

/// A module for dlopen() has no soname, and an archive is no use for it.
static bool isLibraryOfCMake(ArrayRef<ClangArgument> Arguments) {
  auto Has = [&](auto Option, StringRef Part = "") {
    return any_of(Arguments, [&](const ClangArgument &Argument) {
      return Argument.is(Option) &&
             (Part.empty() || StringRef(Argument.Values[0]).contains(Part));
    });
  };
  return Has(OPT_shared) && Has(OPT_Wl_COMMA, "-soname") &&
         Has(OPT_INPUT, "CMakeFiles/") && Has(OPT_o);
}

namespace {

/// CMake does not tell a program what a shared library needs, so that goes into
/// the archive too.
class Members {
public:
  Error addFile(StringRef Path);
  Error write(StringRef Path) const {
    return writeArchive(Path, List, SymtabWritingMode::NormalSymtab,
                        object::Archive::K_GNU, /*Deterministic=*/true,
                        /*Thin=*/false);
  }

private:
  void add(MemoryBufferRef Object);

  std::vector<NewArchiveMember> List;
  std::set<uint64_t> Digests;
};

} // namespace

void Members::add(MemoryBufferRef Object) {
  if (!Digests.insert(xxh3_64bits(Object.getBuffer())).second)
    return;
  NewArchiveMember &Member = List.emplace_back();
  Member.Buf = MemoryBuffer::getMemBufferCopy(
      Object.getBuffer(), sys::path::filename(Object.getBufferIdentifier()));
  Member.MemberName = Member.Buf->getBufferIdentifier();
}

Error Members::addFile(StringRef Path) {
  auto File = MemoryBuffer::getFile(Path);
  if (!File)
    return errorCodeToError(File.getError());
  file_magic Kind = identify_magic((*File)->getBuffer());
  if (Kind == file_magic::elf_relocatable || Kind == file_magic::bitcode) {
    add(**File);
    return Error::success();
  }
  if (Kind != file_magic::archive)
    return createStringError("diet libc can link only objects and archives; "
                             "add '--libc=system' for a shared library");
  auto Library = object::Archive::create(**File);
  if (!Library)
    return Library.takeError();
  Error Iteration = Error::success();
  for (const object::Archive::Child &Child : (*Library)->children(Iteration)) {
    Expected<MemoryBufferRef> Member = Child.getMemoryBufferRef();
    if (!Member)
      return Member.takeError();
    add(*Member);
  }
  return Iteration;
}

static Expected<int> writeArchiveInstead(ArrayRef<ClangArgument> Arguments,
                                         StringRef Name) {
  Members Contents;
  StringRef Output;
  for (const ClangArgument &Argument : Arguments)
    if (Argument.is(OPT_o))
      Output = Argument.Values[0];
    else if (Argument.is(OPT_INPUT))
      if (Error E = Contents.addFile(Argument.Values[0]))
        return createFileError(Argument.Values[0], std::move(E));
  if (Error E = Contents.write(Output))
    return createFileError(Output, std::move(E));
  WithColor::warning(errs(), Name)
      << Output
      << " is an archive, since diet libc has no shared libraries; add "
         "'--libc=system' for a real one\n";
  return 0;
}

std::optional<Expected<int>>
standInForSharedLibraries(ArrayRef<ClangArgument> Arguments, StringRef Name) {
  for (const ClangArgument &Argument : Arguments)
    if (Argument.is(OPT_print_prog_name_EQ) && Argument.Values[0] == "ld") {
      outs() << libPath("static-only/ld") << '\n';
      return 0;
    }
  if (isLibraryOfCMake(Arguments))
    return writeArchiveInstead(Arguments, Name);
  return std::nullopt;
}

} // namespace mvx
