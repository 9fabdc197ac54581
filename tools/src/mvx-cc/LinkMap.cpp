//===- LinkMap.cpp - Reads the map that lld writes ------------------------===//
//
// After four numbers, a line's indentation says what it describes:
//
//        VMA    LMA   Size Align Out     In      Symbol
//     201120 201120     2e    16 .text
//     201120 201120      8    16         a.o:(.text.main)
//     201120 201120      8     1                 main
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-cc/LinkMap.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace mvx::cc {

static constexpr size_t OutputIndent = 1, InputIndent = 9;

Expected<std::vector<MappedOutput>> parseLinkMap(StringRef Text) {
  auto [Heading, Body] = Text.split('\n');
  if (!Heading.ltrim().starts_with("VMA"))
    return createStringError("the linker's map is not in lld's format");

  std::vector<MappedOutput> Outputs;
  for (StringRef Line : split(Body, '\n')) {
    auto Number = [&](unsigned Radix, uint64_t &Value) {
      Line = Line.ltrim(' ');
      return !Line.consumeInteger(Radix, Value);
    };
    MappedSection Section;
    uint64_t LoadAddress = 0;
    if (!Number(16, Section.Address) || !Number(16, LoadAddress) ||
        !Number(16, Section.Size) || !Number(10, Section.Alignment))
      continue;
    size_t Indent = Line.find_first_not_of(' ');
    Line = Line.ltrim(' ');
    if (Indent == OutputIndent)
      Outputs.push_back({Line, {}});
    else if (Indent == InputIndent && !Outputs.empty() &&
             isPowerOf2_64(Section.Alignment) && Line.contains(":(") &&
             Line.consume_back(")")) {
      std::tie(Section.File, Section.Name) = Line.rsplit(":(");
      Outputs.back().Inputs.push_back(Section);
    }
  }
  return Outputs;
}

} // namespace mvx::cc
