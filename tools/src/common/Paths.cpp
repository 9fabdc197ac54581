//===- Paths.cpp - Where the parts of mvx and LLVM are --------------------===//

#include "tools/src/common/Paths.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace mvx {

/// The folder above bin/. Links to the program are resolved first.
static StringRef treeRoot() {
  static const std::string Program = sys::fs::getMainExecutable("", nullptr);
  return sys::path::parent_path(sys::path::parent_path(Program));
}

std::string binPath(const Twine &Name) {
  return (treeRoot() + "/bin/" + Name).str();
}

std::string libPath(const Twine &Name) {
  return (treeRoot() + "/lib/mvx/" + Name).str();
}

std::string llvmToolPath(const Twine &Name) {
  return (MVX_LLVM_BIN "/" + Name).str();
}

} // namespace mvx
