//===- Plan.h - The steps that carry out a request ------------------------===//
//
// Planning reads the inputs of a link, but writes nothing and runs nothing. A
// step is a command, or a piece of the driver's own work such as packing the
// variants into one file. Steps write into a private folder; only the last step
// of a job writes an output that the user asked for.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_CC_PLAN_H
#define MVX_TOOLS_MVX_CC_PLAN_H

#include "tools/src/common/Process.h"
#include "tools/src/mvx-cc/Request.h"
#include "llvm/ADT/FunctionExtras.h"
#include "llvm/Support/raw_ostream.h"

namespace mvx::cc {

struct Step {
  Command Words = {};
  /// Where the command's standard input and output go. Its errors are caught.
  Redirects Streams = {};
  /// Files in which it may leave the errors of processes that it forks.
  std::vector<std::string> MoreErrors = {};

  /// Instead of a command: what the driver does, in words and in code.
  std::string Note = {};
  llvm::unique_function<llvm::Error()> Work = {};
};

/// Steps that stop at their first failure, and show each diagnostic once.
struct Job {
  std::vector<Step> Steps;
  /// As in clang, one source's failure stops the link, but no other source.
  bool NeedsEarlierJobs = false;

  void run(Command Words, Redirects Streams = {}) {
    Steps.push_back({std::move(Words), std::move(Streams)});
  }
  void perform(const llvm::Twine &Note,
               llvm::unique_function<llvm::Error()> Work) {
    Steps.push_back({.Note = Note.str(), .Work = std::move(Work)});
  }
};

/// Files in the private folder, and the user's files that they stand for.
using Aliases = std::vector<std::pair<std::string, std::string>>;

struct Plan {
  /// The private folder, which does not exist yet.
  std::string Folder;
  std::vector<std::string> Subfolders;
  Aliases Names;
  std::vector<Job> Jobs;

  /// A new, empty folder inside the private one, with a slash at its end.
  std::string newSubfolder() {
    Subfolders.push_back(Folder + "/" + std::to_string(Subfolders.size()));
    return Subfolders.back() + "/";
  }

  void print(llvm::raw_ostream &OS) const;
};

/// The one command that answers an Action::Ask.
llvm::Expected<Command> planQuestion(const Request &R);

/// The plan for any other action.
llvm::Expected<Plan> makePlan(const Request &R, llvm::StringRef Folder);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_PLAN_H
