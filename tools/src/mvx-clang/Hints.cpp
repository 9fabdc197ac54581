//===- Hints.cpp - Says when a header is missing only from diet libc ------===//
//
// A plugin for clang's front end. Clang's own error follows, but cannot tell
// the user that the header is installed.
//
//===----------------------------------------------------------------------===//

#include "clang/AST/ASTConsumer.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/FileSystem.h"

using namespace clang;

namespace {

class MissingHeaders : public PPCallbacks {
public:
  explicit MissingHeaders(Preprocessor &Reader) : Reader(Reader) {}

  bool FileNotFound(StringRef Name) override {
    bool IsOfCxx =
        Reader.getLangOpts().CPlusPlus && Name.find_first_of("./") == Name.npos;
    auto IsIn = [&](StringRef Folder) {
      return llvm::sys::fs::exists(Folder + Name);
    };
    DiagnosticsEngine &Engine = Reader.getDiagnostics();
    if (!Reader.GetSuppressIncludeNotFoundError() &&
        (IsOfCxx || IsIn("/usr/include/") || IsIn("/usr/local/include/") ||
         IsIn("/usr/include/x86_64-linux-gnu/")))
      Engine.Report(Engine.getCustomDiagID(
          DiagnosticsEngine::Error,
          "diet libc has no <%0>; add '--libc=system' to use the system's "
          "headers and libraries"))
          << Name;
    return false;
  }

private:
  Preprocessor &Reader;
};

class Hints : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler,
                                                 StringRef) override {
    Preprocessor &Reader = Compiler.getPreprocessor();
    Reader.addPPCallbacks(std::make_unique<MissingHeaders>(Reader));
    return std::make_unique<ASTConsumer>();
  }

  bool ParseArgs(const CompilerInstance &,
                 const std::vector<std::string> &) override {
    return true;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }
};

} // namespace

static const FrontendPluginRegistry::Add<Hints>
    Registered("mvx-hints", "explains missing headers");
