//===- FakeMember.h - Members without a process behind them -----*- C++ -*-===//

#ifndef MVX_TEST_UNIT_MONITOR_FAKEMEMBER_H
#define MVX_TEST_UNIT_MONITOR_FAKEMEMBER_H

#include "runtime/monitor/lockstep/Member.h"

#include <algorithm>
#include <gtest/gtest.h>

namespace mvx::monitor {

/// Its memory is a string, at an address of its own.
struct FakeMember final : Member, syscalls::Memory {
  using Member::Member;

  uint64_t start() const { return 0x10000 * (Index + 1); }
  /// Arrives at a call. The argument Here stands for the address of Contents.
  static constexpr uint64_t Here = 0xadd;
  void call(const char *Name, syscalls::Arguments Args = {},
            const std::string &Contents = "") {
    Bytes = Contents + std::string(64, '\0');
    std::ranges::replace(Args, Here, start());
    Made = syscalls::decode(Abi, syscalls::findRow(Name, Args)->number(Abi),
                            Args, *this);
    Asked = {Request::Call, reduce(Made, *this)};
  }
  void crash(const Crash &How) {
    Asked = {.Kind = Request::Crashed, .Fatal = How};
  }

  size_t read(syscalls::Remote From, char *To, size_t Size) const override {
    uint64_t At = From.Value - start();
    return At < Bytes.size() ? Bytes.copy(To, Size, At) : 0;
  }
  size_t write(syscalls::Remote To, std::string_view New) override {
    uint64_t At = To.Value - start();
    if (IsReadOnly || At > Bytes.size() || New.size() > Bytes.size() - At)
      return 0;
    Bytes.replace(At, New.size(), New);
    return New.size();
  }

  bool isPresent() const override { return !IsDying && !Ending; }
  std::optional<int> ending() const override { return Ending; }
  bool isAsleep() const override { return IsAsleep; }
  Seconds processorTime() const override { return Used; }
  RunTimes runTimes() const override { return {Used, Delay}; }
  uint64_t position() const override { return start(); }
  SignalSets signalSets() const override { return Sets; }
  void send(int Signal) override { Sent.push_back(Signal); }
  std::optional<unsigned> accept(const syscalls::Reply &Answer) override {
    return deliver(Answer, Made, *this);
  }

  syscalls::Abi Abi = syscalls::Abi::X86_64;
  syscalls::Call Made;
  std::string Bytes;
  bool IsReadOnly = false, IsDying = false, IsAsleep = false;
  std::optional<int> Ending;
  Seconds Used{}, Delay{};
  SignalSets Sets = {.Caught = UINT64_MAX};
  std::vector<int> Sent;
};

struct ThreeMembers : testing::Test {
  FakeMember Leader{0}, Second{1}, Third{2};
  std::array<FakeMember *, 3> All = {&Leader, &Second, &Third};
  std::array<Member *, 3> Roll = {&Leader, &Second, &Third};
  Clock::time_point Now{std::chrono::hours(1)};
};

} // namespace mvx::monitor

#endif // MVX_TEST_UNIT_MONITOR_FAKEMEMBER_H
