//===- Parcels.cpp - Each variant's own bytes in one channel --------------===//

#include "runtime/monitor/lockstep/Parcels.h"
#include "runtime/arch/Memory.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace mvx::monitor {
namespace {

using arch::encode, arch::loadUnsigned;

class StreamParcels final : public Parcels {
public:
  explicit StreamParcels(RandomSource Random) : Random(std::move(Random)) {}

  std::optional<std::string> add(const Versions &Written) override;
  void withdraw(const std::string &Sent) override;
  Versions claim(const std::string &Read, bool IsPeek,
                 const Lookahead &Next) override;
  bool isEmpty() const override { return ByKey.empty(); }

private:
  /// A key has the size of the smallest address. A longer stand-in is less
  /// likely to be among other bytes by chance.
  static constexpr size_t KeySize = 4, GoodSize = 8;
  /// More than any channel holds, unless messages were cut off unread.
  static constexpr size_t MaxKeys = 1 << 20;

  struct Parcel {
    std::string StandIn;
    Versions Own;
    size_t Unread;
  };
  struct Place {
    std::shared_ptr<Parcel> Whole;
    size_t Offset = 0;

    std::string_view rest() const {
      return std::string_view(Whole->StandIn).substr(Offset);
    }
  };
  /// Size bytes from At on are those From a parcel.
  struct Match {
    size_t At, Size;
    Place From;
  };

  static uint32_t keyAt(std::string_view Bytes, size_t At) {
    return loadUnsigned(Bytes, At, KeySize);
  }
  bool enter(const std::shared_ptr<Parcel> &New);
  void remove(const Parcel &Old);
  std::optional<Place> find(std::string_view Bytes, bool IsFirst) const;
  std::vector<Match> take(std::string_view Read, bool IsPeek,
                          const Lookahead &Next);

  RandomSource Random;
  std::unordered_map<uint32_t, Place> ByKey;
  /// Where the latest read ended, if that was within a parcel.
  std::optional<Place> Cut;
};

/// Draws the stand-in. Returns false if it must try again.
bool StreamParcels::enter(const std::shared_ptr<Parcel> &New) {
  std::string &StandIn = New->StandIn = Random(New->Unread);
  for (size_t At = 0; At + KeySize <= StandIn.size(); ++At)
    if (!ByKey.try_emplace(keyAt(StandIn, At), Place{New, At}).second) {
      remove(*New);
      return false;
    }
  return true;
}

void StreamParcels::remove(const Parcel &Old) {
  for (size_t At = 0; At + KeySize <= Old.StandIn.size(); ++At)
    if (auto Found = ByKey.find(keyAt(Old.StandIn, At));
        Found != ByKey.end() && Found->second.Whole.get() == &Old)
      ByKey.erase(Found);
}

std::optional<std::string> StreamParcels::add(const Versions &Written) {
  std::string Sent = Written[0];
  if (Sent.size() < KeySize || ByKey.size() > MaxKeys)
    return std::nullopt;
  size_t Start = Sent.size(), End = 0;
  for (const std::string &Own : Written)
    for (size_t At = 0; At != Sent.size(); ++At)
      if (Own[At] != Sent[At]) {
        Start = std::min(Start, At);
        End = std::max(End, At + 1);
      }
  // What comes first stays, for a reader that drops the rest. Whole words are
  // replaced, for threads that each read one word of an array.
  Start = std::min(Start / KeySize * KeySize, Sent.size() - KeySize);
  End = std::max((End + KeySize - 1) / KeySize * KeySize, Start + GoodSize);
  End = std::min(End, Sent.size());

  auto New = std::make_shared<Parcel>(Parcel{"", {}, End - Start});
  for (const std::string &Own : Written)
    New->Own.push_back(Own.substr(Start, End - Start));
  while (!enter(New))
    ;
  return Sent.replace(Start, End - Start, New->StandIn);
}

void StreamParcels::withdraw(const std::string &Sent) {
  for (size_t At = 0; At != Sent.size(); ++At)
    if (std::optional<Place> Found =
            find(std::string_view(Sent).substr(At), false))
      return remove(*Found->Whole);
}

/// The place of the stand-in that Bytes start with. Only the first of a read
/// can be from the middle of one.
std::optional<StreamParcels::Place> StreamParcels::find(std::string_view Bytes,
                                                        bool IsFirst) const {
  auto Fits = [&](const Place &There) {
    return Bytes.starts_with(There.rest().substr(0, Bytes.size()));
  };
  if (auto Found = ByKey.find(keyAt(Bytes, 0));
      Bytes.size() >= KeySize && Found != ByKey.end() &&
      (IsFirst || !Found->second.Offset) && Fits(Found->second))
    return Found->second;
  return IsFirst && Cut && Fits(*Cut) ? Cut : std::nullopt;
}

std::vector<StreamParcels::Match>
StreamParcels::take(std::string_view Read, bool IsPeek, const Lookahead &Next) {
  std::vector<Match> Matches;
  std::optional<std::string> Ahead;
  for (size_t At = 0; At != Read.size() && !isEmpty();) {
    std::string_view Rest = Read.substr(At);
    std::optional<Place> From = find(Rest, At == 0);
    // The last few bytes are too few to tell by.
    if (!From && Rest.size() < KeySize) {
      if (!Ahead)
        Ahead = Next(GoodSize);
      From = find(std::string(Rest) + *Ahead, At == 0);
    }
    if (!From) {
      ++At;
      continue;
    }
    size_t Size = std::min(Rest.size(), From->rest().size());
    Matches.push_back({At, Size, *From});
    At += Size;
    if (IsPeek)
      continue;
    Parcel &Whole = *From->Whole;
    Whole.Unread -= std::min(Size, Whole.Unread);
    if (Whole.Unread && Size != From->rest().size())
      Cut = Place{From->Whole, From->Offset + Size};
    else if (Cut && Cut->Whole == From->Whole)
      Cut.reset();
    if (!Whole.Unread)
      remove(Whole);
  }
  return Matches;
}

Versions StreamParcels::claim(const std::string &Read, bool IsPeek,
                              const Lookahead &Next) {
  Versions Own;
  for (const auto &[At, Size, From] : take(Read, IsPeek, Next)) {
    Own.resize(From.Whole->Own.size(), Read);
    for (size_t I = 0; I != Own.size(); ++I)
      Own[I].replace(At, Size, From.Whole->Own[I], From.Offset, Size);
  }
  return Own;
}

class CounterParcels final : public Parcels {
public:
  std::optional<std::string> add(const Versions &Written) override;
  void withdraw(const std::string &Sent) override {
    ByBit.erase(valueOf(Sent));
  }
  Versions claim(const std::string &Read, bool, const Lookahead &) override;
  bool isEmpty() const override { return ByBit.empty(); }

private:
  static constexpr unsigned Size = sizeof(uint64_t);
  static constexpr uint64_t FirstBit = uint64_t(1) << 56;
  static uint64_t valueOf(const std::string &Bytes) {
    return loadUnsigned(Bytes, 0, Size);
  }

  std::map<uint64_t, Versions> ByBit;
};

std::optional<std::string> CounterParcels::add(const Versions &Written) {
  // Writing 0 wakes nobody, so it is another deed than writing a number.
  if (std::ranges::any_of(Written, [](const std::string &Own) {
        return Own.size() != Size || !valueOf(Own) || valueOf(Own) >= FirstBit;
      }))
    return std::nullopt;
  for (uint64_t Bit = FirstBit; Bit; Bit <<= 1)
    if (ByBit.try_emplace(Bit, Written).second)
      return encode(Bit, Size);
  return std::nullopt;
}

Versions CounterParcels::claim(const std::string &Read, bool,
                               const Lookahead &) {
  Versions Sums;
  std::erase_if(ByBit, [&](const auto &Entry) {
    const auto &[Bit, Own] = Entry;
    if (!(valueOf(Read) & Bit))
      return false;
    Sums.resize(Own.size(), Read);
    for (size_t I = 0; I != Own.size(); ++I)
      Sums[I] = encode(valueOf(Sums[I]) - Bit + valueOf(Own[I]), Size);
    return true;
  });
  return Sums;
}

} // namespace

std::unique_ptr<Parcels> makeStreamParcels(RandomSource Random) {
  return std::make_unique<StreamParcels>(std::move(Random));
}

std::unique_ptr<Parcels> makeCounterParcels() {
  return std::make_unique<CounterParcels>();
}

} // namespace mvx::monitor
