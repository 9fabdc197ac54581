//===- Architectures.cpp - One command line for x86-64 and AArch64 --------===//

#include "tools/src/mvx-cc/Architectures.h"

#include "llvm/Support/Path.h"

using namespace clang::options;
using namespace llvm;

namespace mvx::cc {

static constexpr char Target[] = "--target=aarch64-linux-gnu";
static constexpr StringRef HomeFolder = "/x86_64-linux-gnu";

bool mixesArchitectures(const abi::Manifest &Build) {
  return is_contained(Build.Diversify, "arch");
}

std::string architectureFor(const abi::Manifest &Build, unsigned Variant) {
  if (!mixesArchitectures(Build))
    return "";
  return Variant % 2 ? "aarch64" : "x86_64";
}

static bool isForX86(const ClangArgument &Argument) {
  return Argument.is(OPT_m_x86_Features_Group, OPT_m64, OPT_march_EQ,
                     OPT_mtune_EQ, OPT_mcpu_EQ, OPT_mfpmath_EQ, OPT_masm_EQ,
                     OPT_mprefer_vector_width_EQ, OPT_fcf_protection_EQ,
                     OPT_fcf_protection, OPT_target, OPT_fuse_ld_EQ,
                     OPT_ld_path_EQ);
}

/// Build systems spell out where the system keeps x86-64's files.
static std::string translatePath(StringRef Word) {
  auto [Before, After] = Word.split(HomeFolder);
  if (Before == Word || !(After.empty() || After.starts_with("/")))
    return Word.str();
  // Cross packages and multiarch ones have different folders. The linker knows
  // both.
  if ((Before == "/usr/lib" || Before == "/lib") && After.count('/') == 1)
    return ("-l:" + sys::path::filename(After)).str();
  return (Before + "/aarch64-linux-gnu" + After).str();
}

Words forArchitecture(const abi::VariantInfo &Traits, const Words &Arguments) {
  if (Traits.Architecture.empty())
    return Arguments;
  bool IsForeign = Traits.Architecture == "aarch64";
  Words Out;
  // Atomic operations stay inline, where the compiler puts them in order.
  if (IsForeign)
    Out = {Target,
           "--start-no-unused-arguments",
           "-fuse-ld=lld",
           "-fsigned-char",
           "-Xclang",
           "-fwchar-type=int",
           "-Xclang",
           "-fsigned-wchar",
           "-mno-outline-atomics",
           "-Wl,-z,max-page-size=4096,-z,nostart-stop-gc,--undefined-version",
           "--end-no-unused-arguments"};
  // The arguments come from a parse, so they parse again.
  for (const ClangArgument &Argument :
       cantFail(ClangArguments::parse(Arguments)))
    for (const std::string &Word : Argument.Words) {
      if (!IsForeign || Argument.is(OPT_D, OPT_o))
        Out.push_back(Word);
      else if (!isForX86(Argument))
        Out.push_back(translatePath(Word));
    }
  // A fused multiplication and addition rounds once, and x86-64 has none.
  append_values(Out, "--start-no-unused-arguments", "-ffp-contract=off",
                "--end-no-unused-arguments");
  return Out;
}

std::optional<StringRef> explainForeignFailure(const Words &Failed) {
  if (!is_contained(Failed, Target))
    return std::nullopt;
  return "this concerns the AArch64 variant of '--diversify=arch'. It cannot "
         "have x86's intrinsics, assembly or objects, and needs AArch64 builds "
         "of all libraries, starting with the packages libc6-dev-arm64-cross "
         "and libstdc++-12-dev-arm64-cross";
}

} // namespace mvx::cc
