//===- Shadow.h - Reading ASan's shadow memory ------------------*- C++ -*-===//
//
// ASan keeps one byte of shadow for each granule of eight bytes: 0 if all of
// them may be used, 1 to 7 if only that many at its start, and a negative value
// if none. A block of 19 bytes and its red zone are 00 00 03 fa.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_AGENT_SHADOW_H
#define MVX_AGENT_SHADOW_H

#include <stddef.h>
#include <stdint.h>

namespace mvx::agent {

inline constexpr size_t GranuleSize = 8;

constexpr uint64_t shadowOf(uint64_t Address, unsigned WordSize) {
  return Address / GranuleSize + (WordSize == 4 ? 0x2000'0000 : 0x7fff'8000);
}

/// How many of the Size bytes at Address may be used, up to the first that may
/// not. Shadow is that of Address, or a copy of it.
inline size_t countAddressable(const char *Shadow, uint64_t Address,
                               size_t Size) {
  auto Word = [&](size_t At) {
    size_t Value;
    __builtin_memcpy(&Value, Shadow + At, sizeof(Value));
    return Value;
  };
  constexpr size_t Step = sizeof(size_t);
  size_t Skipped = Address % GranuleSize, End = Skipped + Size;
  size_t Whole = End / GranuleSize, At = 0;
  while (Whole - At >= 4 * Step && !(Word(At) | Word(At + Step) |
                                     Word(At + 2 * Step) | Word(At + 3 * Step)))
    At += 4 * Step;
  while (Whole - At >= Step && !Word(At))
    At += Step;
  while (At != Whole && !Shadow[At])
    ++At;
  if (!Size || At * GranuleSize == End || !Shadow[At])
    return Size;
  auto Part = int8_t(Shadow[At]);
  size_t Limit = At * GranuleSize + (Part > 0 ? Part : 0);
  if (Limit >= End)
    return Size;
  return Limit > Skipped ? Limit - Skipped : 0;
}

} // namespace mvx::agent

#endif // MVX_AGENT_SHADOW_H
