//===- Packaging.cpp - Links that are part of a Debian package's build ----===//

#include "tools/src/mvx-cc/Packaging.h"

#include "runtime/container/Imports.h"
#include "tools/src/common/Paths.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace mvx::cc {

Error checkPackaging(ArrayRef<std::string> Images) {
  if (!std::getenv("DEB_HOST_ARCH") ||
      none_of(Images, container::hasHiddenNeeds))
    return Error::success();
  ErrorOr<std::string> Tool = sys::findProgramByName("dpkg-shlibdeps");
  if (!Tool || sys::fs::equivalent(*Tool, libPath("dpkg/dpkg-shlibdeps")))
    return Error::success();
  return createStringError(
      "the package's Depends would lack what i386 or AArch64 "
      "variants need; run dpkg-buildpackage with " +
      libPath("dpkg") + " first in PATH");
}

} // namespace mvx::cc
