//===- ParcelsTest.cpp - Stand-ins in a simulated channel -----------------===//

#include "runtime/monitor/lockstep/Parcels.h"
#include "runtime/arch/Memory.h"

#include <gtest/gtest.h>
#include <random>

using namespace mvx::monitor;
using mvx::arch::encode;

namespace {

constexpr unsigned VariantCount = 3;

/// A pipe, and what each variant's own would hold.
class Simulation {
public:
  explicit Simulation(unsigned Seed) : Dice(Seed) {}

  void write() {
    Versions Written(VariantCount, draw(4 + Dice() % 40));
    std::string Sent = Written[0];
    if (Dice() % 4) {
      for (unsigned Left = 1 + Dice() % 3; Left; --Left)
        Written[1 + Dice() % (VariantCount - 1)][Dice() % Sent.size()] ^=
            char(1 << Left);
      Sent = Unread->add(Written).value_or("");
      ASSERT_EQ(Sent.size(), Written[0].size());
      if (Dice() % 8 == 0)
        return Unread->withdraw(Sent);
    }
    Pipe += Sent;
    for (unsigned I = 0; I != VariantCount; ++I)
      Own[I] += Written[I];
  }

  void read() {
    std::string Got = Pipe.substr(0, 1 + Dice() % (Dice() % 2 ? 4 : 80));
    bool IsPeek = Dice() % 5 == 0;
    Versions Claimed = Unread->claim(Got, IsPeek, [&](size_t Size) {
      return Pipe.substr(Got.size(), Size);
    });
    Claimed.resize(VariantCount, Got);
    size_t Taken = IsPeek ? 0 : Got.size();
    Pipe.erase(0, Taken);
    for (unsigned I = 0; I != VariantCount; ++I) {
      ASSERT_EQ(Claimed[I], Own[I].substr(0, Got.size()));
      Own[I].erase(0, Taken);
    }
  }

  std::string draw(size_t Size) {
    std::string Bytes;
    while (Bytes.size() != Size)
      Bytes += char(Dice());
    return Bytes;
  }

  std::mt19937 Dice;
  std::unique_ptr<Parcels> Unread =
      makeStreamParcels([this](size_t Size) { return draw(Size); });
  std::string Pipe;
  Versions Own = Versions(VariantCount);
};

TEST(Parcels, EachVariantReadsWhatItWroteInAnyPieces) {
  for (unsigned Seed = 0; Seed != 60 && !HasFailure(); ++Seed) {
    SCOPED_TRACE(Seed);
    Simulation Run(Seed);
    for (unsigned Step = 0; Step != 200 && !HasFailure(); ++Step)
      Run.Dice() % 2 ? Run.write() : Run.read();
    while (!Run.Pipe.empty() && !HasFailure())
      Run.read();
    EXPECT_TRUE(Run.Unread->isEmpty());
  }
}

TEST(Parcels, ReadsMayBeSeenInAnyOrder) {
  Simulation Run(1);
  std::string Sent =
      Run.Unread->add({"aaaaaaaabbbbbbbb", "AAAAAAAABBBBBBBB"}).value_or("");
  auto Nothing = [](size_t) { return ""; };
  EXPECT_EQ(Run.Unread->claim(Sent.substr(8), false, Nothing),
            Versions({"bbbbbbbb", "BBBBBBBB"}));
  EXPECT_EQ(Run.Unread->claim(Sent.substr(0, 8), false, Nothing),
            Versions({"aaaaaaaa", "AAAAAAAA"}));
  EXPECT_TRUE(Run.Unread->isEmpty());
}

TEST(Parcels, TooFewBytesCannotBeToldFromOthers) {
  EXPECT_FALSE(Simulation(1).Unread->add({"abc", "abd"}));
}

TEST(Parcels, CounterRefusesWhatItCannotAddUp) {
  std::unique_ptr<Parcels> Unread = makeCounterParcels();
  EXPECT_FALSE(Unread->add({encode(1, 8), encode(0, 8)}));
  EXPECT_FALSE(Unread->add({encode(1, 8), encode(uint64_t(1) << 60, 8)}));
  for (unsigned I = 0; I != 8; ++I)
    EXPECT_TRUE(Unread->add({encode(1, 8), encode(2, 8)}));
  EXPECT_FALSE(Unread->add({encode(1, 8), encode(2, 8)}));
  EXPECT_EQ(Unread->claim(encode(0xff00000000000005, 8), false, nullptr),
            Versions({encode(13, 8), encode(21, 8)}));
  EXPECT_TRUE(Unread->isEmpty());
}

} // namespace
