//===- layout.h - Which addresses belong to which variant -------*- C++ -*-===//
//
// With --diversify=layout, the address space is a few zones, and each zone is
// cut into one slice for each variant. A variant's slices are its territory.
// Variant 0 has the highest ones, where the kernel would put its stack anyway:
//
//     x86-64   low    images at fixed addresses, and MAP_32BIT
//              wide   other images, the heap, and what the top has no room for
//              top    the stack, libraries and mappings
//     i386     one zone for everything
//
// The gaps between the zones are where ASan and MSan need their shadows. The
// linker, the audit and the monitor all compute territories here, from the
// manifest, so any change needs a new LayoutVersion.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ABI_LAYOUT_H
#define MVX_ABI_LAYOUT_H

#include "manifest.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace mvx::abi {

inline constexpr unsigned LayoutVersion = 1;

/// The number of values of an address's low byte.
inline constexpr uint64_t LowByteValues = 256;

/// An absolute symbol whose value is shiftOf() the variant. The C library adds
/// it to the heap and to the stacks that it maps.
inline constexpr char ShiftSymbol[] = "__mvx_layout_shift";

struct AddressRange {
  uint64_t Start = 0, End = 0;

  uint64_t size() const { return End - Start; }
  bool holds(uint64_t Address, uint64_t Size) const {
    return Address >= Start && Address <= End && Size <= End - Address;
  }
  bool overlaps(const AddressRange &Other) const {
    return std::max(Start, Other.Start) < std::min(End, Other.End);
  }
  bool operator==(const AddressRange &) const = default;
};

struct Territory {
  /// On i386 all three are the same. With MSan, Wide is Top.
  AddressRange Low, Wide, Top;
  /// The whole gateZone() for variant 0, and empty for the others.
  AddressRange Gate = {};

  /// Each range once, in ascending order.
  std::vector<AddressRange> ranges() const {
    std::vector<AddressRange> All = {Low, Wide, Top};
    All.erase(std::unique(All.begin(), All.end()), All.end());
    if (Gate.size())
      All.push_back(Gate);
    std::ranges::sort(All, {}, &AddressRange::Start);
    return All;
  }
  bool holds(uint64_t Address, uint64_t Size) const {
    return Low.holds(Address, Size) || Wide.holds(Address, Size) ||
           Top.holds(Address, Size) ||
           (Gate.size() && Gate.holds(Address, Size));
  }
};

inline bool hasLayout(const Manifest &Build) {
  return std::ranges::count(Build.Diversify, "layout") != 0;
}

/// The opposite, for data: see addresses.h.
inline bool hasEqualAddresses(const Manifest &Build) {
  if (Build.Variants.size() < 2 || Build.Architecture != "x86_64")
    return false;
  if (Build.Diversify.empty())
    return Build.Distribute.size() == 1;
  return Build.Diversify == std::vector<std::string>{"stack"} &&
         Build.Variants.front().Libc == "system";
}

/// The largest alignment that leaves each variant a low byte of its own.
inline uint64_t shiftStep(const Manifest &Build) {
  return LowByteValues / std::bit_ceil(Build.Variants.size());
}

inline uint64_t shiftOf(const Manifest &Build, unsigned Variant) {
  return Variant * shiftStep(Build);
}

/// Where the monitor puts variant 0's agent, whose address is the same in all
/// programs of a run, whatever their number of variants.
constexpr AddressRange gateZone(bool IsI386) {
  return IsI386 ? AddressRange{0x20'0000, 0x40'0000}
                : AddressRange{0x7400'1000'0000, 0x7401'0000'0000};
}

inline Territory territoryOf(const Manifest &Build, unsigned Variant) {
  auto Slice = [&](uint64_t Start, uint64_t End, uint64_t Unit) {
    uint64_t Size = (End - Start) / Build.Variants.size() / Unit * Unit;
    return AddressRange{End - (Variant + 1) * Size, End - Variant * Size};
  };
  constexpr uint64_t MiB = uint64_t(1) << 20, GiB = MiB << 10;
  bool IsI386 = Build.Architecture == "i386";
  AddressRange Gate = Variant == 0 ? gateZone(IsI386) : AddressRange();
  if (IsI386) {
    AddressRange All = Slice(4 * MiB, 4 * GiB, 4 * MiB);
    All.End = std::min<uint64_t>(All.End, 0xffff'e000);
    return {All, All, All, Gate};
  }
  Territory Own = {Slice(4 * MiB, 2 * GiB - 4 * MiB, 2 * MiB),
                   Slice(0x1100'0000'0000, 0x7000'0000'0000, GiB),
                   Slice(0x7401'0000'0000, 0x8000'0000'0000, GiB), Gate};
  Own.Top.End = std::min<uint64_t>(Own.Top.End, 0x7fff'ffff'f000);
  if (Build.Variants[Variant].Sanitizer == "msan")
    Own.Wide = Own.Top;
  return Own;
}

/// Addresses that a sanitizer's runtime takes in every variant that has it.
struct CommonRegion {
  AddressRange Range;
  const char *Purpose;
};

inline std::vector<CommonRegion> commonRegionsOf(const Manifest &Build,
                                                 unsigned Variant) {
  const std::string &Sanitizer = Build.Variants[Variant].Sanitizer;
  if (Sanitizer == "asan")
    return {{{0x7fff'7000, 0x1000'7fff'8000}, "ASan's shadow"}};
  if (Sanitizer == "msan")
    return {{{0x0100'0000'0000, 0x5100'0000'0000}, "MSan's shadow"},
            {{0x6000'0000'0000, 0x7000'0000'0000}, "MSan's shadow"},
            {{0x7000'0000'0000, 0x7400'1000'0000}, "MSan's heap"}};
  return {};
}

} // namespace mvx::abi

#endif // MVX_ABI_LAYOUT_H
