//===- Parcels.h - Each variant's own bytes in one channel ------*- C++ -*-===//
//
// The kernel carries one copy of what the variants write. Where they differ, it
// gets a *stand-in*, and the monitor keeps what each variant wrote:
//
//     variant 0 writes   07 00 10 2a 5c 13 55 00 00 09
//     variant 1 writes   07 00 80 e1 03 a9 7f 00 00 09
//     the pipe holds     07 00 d4 6b 11 f0 92 3e c7 58
//
// A stand-in is known by its contents when it is read. So it does not matter in
// which order the monitor learns of the calls of several threads, nor that it
// never learns of those with equal bytes.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCKSTEP_PARCELS_H
#define MVX_MONITOR_LOCKSTEP_PARCELS_H

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace mvx::monitor {

/// One string for each variant, all of one size.
using Versions = std::vector<std::string>;

/// What the variants have written to one channel, and have not read yet.
class Parcels {
public:
  virtual ~Parcels() = default;

  /// Returns what the channel is to get instead of these, which differ; or
  /// nothing if no stand-in could be told from other bytes.
  virtual std::optional<std::string> add(const Versions &Written) = 0;
  /// The channel has not taken what add() returned.
  virtual void withdraw(const std::string &Sent) = 0;

  /// Returns up to so many of the bytes that the next read will get.
  using Lookahead = std::function<std::string(size_t)>;
  /// What each variant is to have for the bytes that the channel gave; empty if
  /// those are right for all. After a peek, they are still in the channel.
  virtual Versions claim(const std::string &Read, bool IsPeek,
                         const Lookahead &Next) = 0;

  virtual bool isEmpty() const = 0;
};

using RandomSource = std::function<std::string(size_t)>;

/// For a pipe or a socket, which can be read in pieces of any size. Stand-ins
/// are random, and any four bytes in a row are those of only one place.
std::unique_ptr<Parcels> makeStreamParcels(RandomSource Random);

/// For an eventfd, which adds up what is written. Each stand-in is one bit,
/// above those of any address.
std::unique_ptr<Parcels> makeCounterParcels();

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCKSTEP_PARCELS_H
