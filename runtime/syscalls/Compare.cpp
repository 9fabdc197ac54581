//===- Compare.cpp - Do two records mean the same? ------------------------===//

#include "runtime/syscalls/Compare.h"

#include <algorithm>
#include <cstring>

namespace mvx::syscalls {

template <typename Range>
static std::optional<uint64_t> firstMismatch(const Range &A, const Range &B) {
  if (A == B)
    return std::nullopt;
  return std::ranges::mismatch(A, B).in1 - A.begin();
}

static std::optional<uint64_t> compareData(const Payload &A, const Payload &B) {
  constexpr size_t ChunkSize = 128 << 10;
  static char ChunkA[ChunkSize], ChunkB[ChunkSize];
  for (uint64_t Offset = 0;; Offset += ChunkSize) {
    std::string_view FromA(ChunkA, A.read(Offset, ChunkA, ChunkSize));
    std::string_view FromB(ChunkB, B.read(Offset, ChunkB, ChunkSize));
    if (auto At = firstMismatch(FromA, FromB))
      return Offset + *At;
    if (FromA.size() != ChunkSize)
      return std::nullopt;
  }
}

/// One call can have several rows, and several numbers.
static bool isSameCall(const Record &A, const Record &B) {
  if (!A.Entry || !B.Entry)
    return A.Entry == B.Entry && A.Number == B.Number;
  return A.Entry == B.Entry ||
         (std::strcmp(A.Entry->Name, B.Entry->Name) == 0 &&
          A.Entry->How == B.Entry->How);
}

std::optional<Difference> compare(const Record &A, const Record &B) {
  if (!isSameCall(A, B))
    return Difference{};
  for (size_t I = 0; I != std::min(A.Items.size(), B.Items.size()); ++I) {
    const Item &InA = A.Items[I], &InB = B.Items[I];
    if (InA.Form != InB.Form || InA.Argument != InB.Argument ||
        std::strcmp(InA.Part, InB.Part) != 0)
      return Difference{I};
    std::optional<uint64_t> At;
    if (InA.Form == Item::Data)
      At = compareData(*InA.Content, *InB.Content);
    else if (InA.Form == Item::Text)
      At = firstMismatch(InA.Bytes, InB.Bytes);
    else
      At = firstMismatch(InA.Numbers, InB.Numbers);
    if (At)
      return Difference{I, *At};
  }
  if (A.Items.size() != B.Items.size())
    return Difference{};
  return std::nullopt;
}

std::string excerpt(const Item &Part, uint64_t Offset, size_t Size) {
  if (Part.Form == Item::Text)
    return Part.Bytes.substr(std::min(Offset, Part.Bytes.size()), Size);
  std::string Bytes(Size, '\0');
  Bytes.resize(Part.Content->read(Offset, Bytes.data(), Size));
  return Bytes;
}

} // namespace mvx::syscalls
