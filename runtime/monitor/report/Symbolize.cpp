//===- Symbolize.cpp - From addresses to functions and lines --------------===//

#include "runtime/monitor/report/Symbolize.h"
#include "runtime/monitor/report/CodeFiles.h"
#include "runtime/syscalls/Print.h"

namespace mvx::monitor {
namespace {

using syscalls::hex;

constexpr const char *OwnCodeName = "mvx's run-time code";

/// A "(FILE+0xOFFSET)" in a line of a sanitizer's message.
struct Reference {
  size_t Start = 0;
  std::string File;
  uint64_t Offset = 0;
};

std::optional<Reference> findReference(const std::string &Line) {
  size_t Open = Line.find(" ("), Plus = Line.find("+0x", Open);
  bool IsFrame = Line.starts_with("    #") || Line.starts_with("SUMMARY: ");
  if (!IsFrame || Plus == Line.npos)
    return std::nullopt;
  return Reference{Line.find_last_not_of(' ', Open) + 1,
                   Line.substr(Open + 2, Plus - Open - 2),
                   std::strtoull(&Line[Plus + 1], nullptr, 16)};
}

std::string print(const SourceLine &Where, const std::string &File,
                  uint64_t Offset) {
  if (isOwnCode(File, Where))
    return OwnCodeName;
  return Where.Function + ' ' +
         (Where.Line ? Where.File + ':' + std::to_string(Where.Line)
                     : '(' + File + '+' + hex(Offset) + ')');
}

} // namespace

std::string symbolizeMessage(const Variant &V, std::string_view Message) {
  std::vector<std::string> Lines = splitLines(Message);
  std::map<std::string, std::set<uint64_t>> Wanted;
  for (const std::string &Line : Lines)
    if (auto Found = findReference(Line))
      Wanted[Found->File].insert(Found->Offset);
  std::map<std::string, SourceLines> Known;
  for (const auto &[File, Offsets] : Wanted)
    if (isOwnCode(File, {}))
      for (uint64_t Offset : Offsets)
        Known[File][Offset].emplace_back();
    else
      Known[File] = lookUpLines(openImage(V, File), Offsets);

  std::string Text;
  for (const std::string &Line : Lines) {
    std::optional<Reference> Found = findReference(Line);
    if (!Found || !Known[Found->File].contains(Found->Offset)) {
      Text += Line + '\n';
      continue;
    }
    for (const SourceLine &Where : Known[Found->File][Found->Offset]) {
      Text += Line.substr(0, Found->Start) + " in " +
              print(Where, Found->File, Found->Offset) + '\n';
      if (Line.starts_with("SUMMARY"))
        break;
    }
  }
  return Text;
}

std::string describeCode(const Variant &V, uint64_t Address) {
  CodeFiles Files;
  auto [File, Offset] = Files.locate(V, Address);
  if (!File)
    return "code at " + hex(Address);
  if (const auto &Lines = File->linesAt(Offset); !Lines.empty())
    return print(Lines.front(), File->Path, Offset);
  return isOwnCode(File->Path, {}) ? OwnCodeName
                                   : File->Path + '+' + hex(Offset);
}

} // namespace mvx::monitor
