//===- Compare.cpp - Do two records mean the same? ------------------------===//

#include "runtime/syscalls/Compare.h"

#include <algorithm>
#include <cstring>

namespace mvx::syscalls {

/// Reads from the extents as if they were one. Like the kernel, it stops at
/// the first byte that cannot be read.
static size_t readData(const Memory &Source, const std::vector<Extent> &Extents,
                       uint64_t Offset, char *To, size_t Size) {
  size_t Done = 0;
  for (const Extent &Next : Extents) {
    if (Offset >= Next.Size) {
      Offset -= Next.Size;
      continue;
    }
    size_t Wanted = std::min(Next.Size - Offset, Size - Done);
    size_t Got = Source.read(Next.Start + Offset, To + Done, Wanted);
    Done += Got;
    Offset = 0;
    if (Got != Wanted || Done == Size)
      break;
  }
  return Done;
}

template <typename Range>
static std::optional<uint64_t> firstMismatch(const Range &A, const Range &B) {
  if (A == B)
    return std::nullopt;
  return std::ranges::mismatch(A, B).in1 - A.begin();
}

static std::optional<uint64_t> compareData(const Record &A, const Item &InA,
                                           const Record &B, const Item &InB) {
  constexpr size_t ChunkSize = 128 << 10;
  static char ChunkA[ChunkSize], ChunkB[ChunkSize];
  for (uint64_t Offset = 0;; Offset += ChunkSize) {
    std::string_view FromA(
        ChunkA, readData(*A.Source, InA.Extents, Offset, ChunkA, ChunkSize));
    std::string_view FromB(
        ChunkB, readData(*B.Source, InB.Extents, Offset, ChunkB, ChunkSize));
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
      At = compareData(A, InA, B, InB);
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

std::string excerpt(const Record &Whole, const Item &Part, uint64_t Offset,
                    size_t Size) {
  if (Part.Form == Item::Text)
    return Part.Bytes.substr(std::min(Offset, Part.Bytes.size()), Size);
  std::string Bytes(Size, '\0');
  Bytes.resize(
      readData(*Whole.Source, Part.Extents, Offset, Bytes.data(), Size));
  return Bytes;
}

} // namespace mvx::syscalls
