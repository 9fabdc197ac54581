//===- Packaging.cpp - Links that are part of a Debian package's build ----===//

#include "tools/src/mvx-cc/Packaging.h"

#include "runtime/container/ElfFile.h"
#include "tools/src/common/Paths.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace mvx::cc {

static bool hasHiddenNeeds(const std::string &Image) {
  auto Elf = container::ElfFile::parse(Image);
  return Elf && Elf->Machine != ELF::EM_X86_64 &&
         !Elf->dynamicStrings(ELF::DT_NEEDED).empty();
}

Error checkPackaging(ArrayRef<std::string> Images) {
  if (!std::getenv("DEB_HOST_ARCH") || none_of(Images, hasHiddenNeeds))
    return Error::success();
  ErrorOr<std::string> Tool = sys::findProgramByName("dpkg-shlibdeps");
  if (!Tool || sys::fs::equivalent(*Tool, libPath("dpkg/dpkg-shlibdeps")))
    return Error::success();
  return createStringError(
      "the package's Depends would lack the libraries of i386 or AArch64 "
      "variants; run dpkg-buildpackage with " +
      libPath("dpkg") + " first in PATH");
}

} // namespace mvx::cc
