//===- Disputes.cpp - Alarms about shared mappings ------------------------===//

#include "runtime/monitor/local/shared/SharedMemory.h"
#include "runtime/syscalls/Print.h"

namespace mvx::monitor {

using namespace syscalls;

Incident describeDispute(const Variants &Members, const Dispute &Found) {
  auto [Offset, Words] = Found.Where;
  Incident What{Incident::Divergence, "the variants disagree on a store to " +
                                          Found.Name + ", at offset " +
                                          std::to_string(Offset)};
  for (const Variant &V : Members) {
    uint64_t Word = Words[V.Index];
    What.Members.push_back({V.Index, V.name(), "store",
                            "has " + quote(bytesOf(Word)) + " at offset " +
                                std::to_string(Offset - Offset % 8)});
    What.Samples.push_back({V.Index, std::string(bytesOf(Word)), Offset % 8});
  }
  return What;
}

static std::string describe(const Piece &Part) {
  return std::to_string(Part.size()) + " bytes at offset " +
         std::to_string(Part.Offsets.Start) + " of " + Part.Whole->Name;
}

Incident describeOperands(const Variants &Members,
                          const std::vector<std::optional<Piece>> &Operands) {
  Incident What{Incident::Divergence,
                "the variants disagree on an atomic operation"};
  for (const Variant &V : Members) {
    const std::optional<Piece> &Operand = Operands[V.Index];
    What.Members.push_back({V.Index, V.name(), "store",
                            "makes it on " + (Operand ? describe(*Operand)
                                                      : "no shared mapping")});
  }
  return What;
}

Incident describeTargets(const Variants &Members, SharedMemory &Memory) {
  std::string Name = callName(Members.front().Asked.Reduced);
  Incident What{Incident::Divergence, "the variants disagree on " + Name};
  for (const Variant &V : Members) {
    Targets Aim(V.Made);
    std::string Text;
    for (Range Addresses : {Aim.Used, Aim.Replaced})
      for (const Piece &Next : Memory.find(V.Index, Addresses))
        Text += (Text.empty() ? "" : " and ") + describe(Next);
    if (Text.empty())
      Text = "no shared mapping";
    else if (Aim.Used.End)
      Text += ", with " + hex(V.Made.Args[2]);
    What.Members.push_back(
        {V.Index, V.name(), "call", "calls it on " + Text, Name});
  }
  return What;
}

} // namespace mvx::monitor
