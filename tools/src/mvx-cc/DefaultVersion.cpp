//===- DefaultVersion.cpp - GNU ld's --default-symver, for lld ------------===//

#include "tools/src/mvx-cc/DefaultVersion.h"

#include "tools/src/common/Paths.h"
#include "tools/src/files/Files.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace mvx::cc {

/// If \p Item is the linker's option \p Name, its value, which may be empty.
static std::optional<StringRef> valueOf(const LinkItem &Item, StringRef Name) {
  const Words &Spelling = Item.Spelling;
  if (Spelling.size() < 2 || Spelling[0] != "-Xlinker" ||
      !Spelling[1].starts_with('-'))
    return std::nullopt;
  auto [Option, Value] = StringRef(Spelling[1]).ltrim('-').split('=');
  if (Option != Name)
    return std::nullopt;
  return Spelling.size() > 2 ? StringRef(Spelling.back()) : Value;
}

static std::string withoutComments(StringRef Text) {
  std::string Commands;
  while (!Text.empty())
    if (Text.consume_front("/*")) {
      Text = Text.split("*/").second;
    } else if (Text.consume_front("#")) {
      Text = Text.substr(Text.find('\n'));
    } else {
      Commands += Text.front();
      Text = Text.drop_front();
    }
  return Commands;
}

static Error writeScript(const std::string &Version, const Words &Given,
                         StringRef Path) {
  Expected<Words> Scripts = readFiles(Given);
  if (!Scripts)
    return Scripts.takeError();
  std::string Text;
  for (const std::string &Script : *Scripts)
    Text += withoutComments(Script) + '\n';
  if (StringRef(Text).ltrim().starts_with("{"))
    return writeFile(Path, Version + " " + Text);
  bool CoversAll = Regex("[{:;][[:space:]]*[*][[:space:]]*;").match(Text);
  return writeFile(
      Path, Version + (CoversAll ? " {};\n" : " { global: *; };\n") + Text);
}

void replaceDefaultVersion(LinkLine &Line, StringRef Output, Plan &P, Job &J) {
  auto IsOption = [](const LinkItem &Item) {
    return valueOf(Item, "default-symver").has_value();
  };
  if (!std::erase_if(Line.Items, IsOption))
    return;
  std::string Version = sys::path::filename(Output).str();
  Words Given;
  std::erase_if(Line.Items, [&](const LinkItem &Item) {
    for (StringRef Name : {"soname", "h"})
      Version = valueOf(Item, Name).value_or(Version).str();
    std::optional<StringRef> Script = valueOf(Item, "version-script");
    if (Script)
      Given.push_back(Script->str());
    return Script.has_value();
  });
  std::string Path = P.newSubfolder() + "versions.map";
  // For diagnostics and --dependency-file.
  P.Names.emplace_back(Path, Given.empty() ? binPath("mvx-cc") : Given.front());
  Line.Items.push_back({{"-Xlinker", "--version-script=" + Path}});
  J.perform(
      "write " + Path + " in place of --default-symver",
      [Version, Given, Path] { return writeScript(Version, Given, Path); });
}

} // namespace mvx::cc
