//===- Placer.h - Keeps mappings in a variant's territory -------*- C++ -*-===//
//
// The kernel never chooses an address for a variant with layout diversity. Its
// Tracee hands every call that makes a mapping to the placer, whether it is the
// program's or the monitor's, and the placer names an address in the territory.
//
// It does not watch munmap. It takes a range for used until it reads the
// process's mappings again, which it does often enough to reuse addresses, and
// seldom enough to cost a constant time for each call. MAP_FIXED_NOREPLACE
// makes the kernel check each choice.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LAYOUT_PLACER_H
#define MVX_MONITOR_LOCAL_LAYOUT_PLACER_H

#include "runtime/monitor/local/layout/Gaps.h"
#include "runtime/monitor/trace/Tracee.h"

namespace mvx::monitor {

class Placer final : public Interposer {
public:
  /// Mappings go as high as they can in the first of Areas that has room.
  Placer(const abi::Manifest &Build, unsigned Index, std::string Name,
         std::vector<AddressRange> Areas);

  /// The numbers of the calls that make mappings.
  static std::vector<uint32_t> numbers(Abi Which);
  bool takes(Abi Which, uint32_t Number) const override {
    return std::ranges::count(numbers(Which), Number);
  }
  std::shared_ptr<Interposer> copy() const override {
    return std::make_shared<Placer>(*this);
  }

  /// Injects such a call, changed so that it stays in the territory. Fails if
  /// it insists on an address outside.
  int64_t perform(Tracee &Process, uint64_t Number,
                  const Arguments &Registers) override;

private:
  int64_t map(Tracee &Process, Arguments Args);
  int64_t remap(Tracee &Process, const syscalls::Call &Made);
  int64_t attach(Tracee &Process, const syscalls::Call &Made);
  /// Finds an address, and calls Attempt with it until that gives no EEXIST.
  int64_t place(Tracee &Process, uint64_t Size, uint64_t Flags, uint64_t Hint,
                const std::function<int64_t(uint64_t)> &Attempt);
  int64_t reserve(Tracee &Process, uint64_t Size);
  bool isNearMappings(uint64_t Address, uint64_t Size) const;
  bool mayUse(uint64_t Address, uint64_t Size) const;
  void insistOn(const char *Call, uint64_t Address, uint64_t Size) const;
  int64_t note(int64_t Result, uint64_t Size);
  void reread(const Tracee &Process);

  abi::Territory Own;
  std::vector<abi::CommonRegion> Common;
  std::string Name;
  std::vector<AddressRange> Areas;
  UsedRanges Used;
  /// How much may be mapped before the mappings are read again.
  int64_t CallsLeft = 0, BytesLeft = 0;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LAYOUT_PLACER_H
