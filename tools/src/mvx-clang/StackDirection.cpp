//===- StackDirection.cpp - Which way the code in a file grows its stack --===//

#include "tools/src/mvx-clang/StackDirection.h"

#include "runtime/abi/crossing.h"
#include "runtime/abi/upward.h"
#include "tools/src/mvx-clang/JoinedObject.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace llvm::object;

namespace mvx {

static constexpr StringLiteral UpwardSymbol = MVX_STRING(MVX_UPWARD_SYMBOL);
static constexpr StringLiteral CrossingSymbol = MVX_STRING(MVX_CROSSING_SYMBOL);

namespace {
enum class Direction { Either, Down, Up, Crossing };
} // namespace

static Expected<Direction> directionOfMarked(const ObjectFile &Object) {
  Expected<std::string> Part =
      findDownwardCode(cast<ELFObjectFileBase>(Object));
  if (!Part)
    return Part.takeError();
  if (Part->empty())
    return Direction::Up;
  return createStringError("a partial link (ld -r) has joined code built with "
                           "-mreverse-stack to " +
                           *Part + ", which was not; no program can have both");
}

static Expected<Direction> directionOfELF(MemoryBufferRef Buffer) {
  auto Object = ObjectFile::createELFObjectFile(Buffer);
  if (!Object)
    return Object.takeError();
  if (none_of((*Object)->sections(), [](const SectionRef &Section) {
        return Section.isText() && Section.getSize() != 0;
      }))
    return Direction::Either;
  for (const SymbolRef &Symbol : (*Object)->symbols()) {
    Expected<StringRef> Name = Symbol.getName();
    if (!Name)
      return Name.takeError();
    if (*Name == UpwardSymbol)
      return directionOfMarked(**Object);
    if (*Name == CrossingSymbol)
      return Direction::Crossing;
  }
  return Direction::Down;
}

static Expected<Direction> directionOf(MemoryBufferRef Buffer) {
  switch (identify_magic(Buffer.getBuffer())) {
  case file_magic::elf_relocatable:
    return directionOfELF(Buffer);
  case file_magic::elf_shared_object:
    return Direction::Down;
  case file_magic::bitcode:
    // Bitcode keeps the names of its symbols as plain text.
    return Buffer.getBuffer().contains(UpwardSymbol)     ? Direction::Up
           : Buffer.getBuffer().contains(CrossingSymbol) ? Direction::Crossing
                                                         : Direction::Down;
  default: // Linker scripts, and data linked with `-b binary`.
    return Direction::Either;
  }
}

Error DirectionChecker::checkObject(MemoryBufferRef Object, const Twine &Name) {
  Expected<Direction> Found = directionOf(Object);
  if (!Found)
    return createFileError(Name, Found.takeError());
  if (Wanted == StackKind::Up && *Found == Direction::Down)
    return createStringError(
        Name + " was not built with -mreverse-stack, so it cannot be linked "
               "into a program whose stack grows upward; add '--libc=system' "
               "to run it downward (ported assembly declares itself with "
               "MVX_UPWARD_OBJECT from <mvx/upward.h>)");
  if (Wanted == StackKind::Up && *Found == Direction::Crossing)
    return createStringError(Name + " was built with '--libc=system', so the "
                                    "link needs that flag too");
  if (Wanted == StackKind::Crossing && *Found == Direction::Up)
    return createStringError(
        Name + " was built or ported for -mreverse-stack on diet libc, so it "
               "cannot be linked with '--libc=system'; give that flag when "
               "compiling too");
  if (Wanted == StackKind::Down && *Found >= Direction::Up)
    return createStringError(
        Name + " was built with -mreverse-stack, so it cannot be linked into "
               "a program whose stack grows downward");
  return Error::success();
}

Error DirectionChecker::checkFile(StringRef Path, const StringSet<> &Members) {
  auto Buffer = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
  if (!Buffer)
    return createFileError(Path, Buffer.getError());
  if (identify_magic((*Buffer)->getBuffer()) != file_magic::archive)
    return checkObject(**Buffer, Path);

  auto Library = Archive::create(**Buffer);
  if (!Library)
    return createFileError(Path, Library.takeError());
  Error Iteration = Error::success();
  for (const Archive::Child &Child : (*Library)->children(Iteration)) {
    Expected<MemoryBufferRef> Member = Child.getMemoryBufferRef();
    if (!Member)
      return createFileError(Path, Member.takeError());
    StringRef Name = sys::path::filename(Member->getBufferIdentifier());
    if (Members.contains(Name))
      if (Error E = checkObject(*Member, Path + "(" + Name + ")"))
        return E;
  }
  return Iteration ? createFileError(Path, std::move(Iteration))
                   : Error::success();
}

void DirectionChecker::check(const LinkedFile &File) {
  auto [Entry, IsNew] = MembersOf.try_emplace(File.Path);
  if (IsNew)
    Paths.push_back(Entry->getKey());
  // Linkers differ in the folder that they give a thin archive's members.
  Entry->second.insert(sys::path::filename(File.Member));
}

Error DirectionChecker::takeErrors() {
  Error All = Error::success();
  for (StringRef Path : Paths)
    All = joinErrors(std::move(All), checkFile(Path, MembersOf[Path]));
  return All;
}

} // namespace mvx
