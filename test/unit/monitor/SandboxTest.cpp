//===- SandboxTest.cpp - The program's own seccomp filters ----------------===//

#include "runtime/monitor/trace/Sandbox.h"

#include "runtime/monitor/os/Child.h"

#include "gtest/gtest.h"

#include <random>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace mvx;
using namespace mvx::monitor;

namespace {

constexpr uint16_t Load = BPF_LD | BPF_W | BPF_ABS;
constexpr int Rejected = 255;

/// Lets all but getppid pass. That fails with 7 bits of what random code leaves.
Sandbox::Code randomFilter(std::mt19937 &Random) {
  Sandbox::Code Rules = {{Load, 0, 0, offsetof(seccomp_data, nr)},
                         {BPF_JMP | BPF_JEQ, 1, 0, SYS_getppid},
                         {BPF_RET, 0, 0, SECCOMP_RET_ALLOW}};
  for (unsigned Count = Random() % 6; Count--;) {
    sock_filter Next = {uint16_t(Random() % 256), uint8_t(Random() % 3),
                        uint8_t(Random() % 3), uint32_t(Random() % 4)};
    if (Random() % 4 == 0)
      Next = {Load, 0, 0, uint32_t(16 + Random() % 14 * 4)};
    else if (Random() % 2)
      Next.code = (Next.code & 0xf8) | (Random() % 2 ? BPF_ALU : BPF_JMP);
    // A division by a register of 0, and a return, would kill.
    if (BPF_CLASS(Next.code) != BPF_RET &&
        Next.code != (BPF_ALU | BPF_DIV | BPF_X))
      Rules.push_back(Next);
  }
  Rules.insert(Rules.end(), {{BPF_ALU | BPF_AND, 0, 0, 127},
                             {BPF_ALU | BPF_OR, 0, 0, SECCOMP_RET_ERRNO},
                             {BPF_ALU | BPF_AND, 0, 0, SECCOMP_RET_ERRNO | 127},
                             {BPF_ALU | BPF_OR, 0, 0, SECCOMP_RET_ERRNO},
                             {BPF_RET | BPF_A, 0, 0, 0}});
  return Rules;
}

int askKernel(const Sandbox::Code &Rules, const arch::Arguments &Args) {
  pid_t Child = fork();
  if (Child == 0) {
    if (installFilter(Rules) != 0)
      _exit(Rejected);
    errno = 0;
    syscall(SYS_getppid, Args[0], Args[1], Args[2], Args[3], Args[4], Args[5]);
    _exit(errno);
  }
  int Status = 0;
  waitpid(Child, &Status, 0);
  return WIFEXITED(Status) ? WEXITSTATUS(Status) : -1;
}

TEST(Sandbox, AgreesWithTheKernel) {
  std::mt19937 Random(1); // NOLINT(bugprone-random-generator-seed)
  unsigned Valid = 0;
  for (unsigned Round = 0; Round != 1000; ++Round) {
    Sandbox::Code Rules = randomFilter(Random);
    RawCall Made = {};
    Made.CallAbi = arch::Native;
    Made.Number = SYS_getppid;
    for (uint64_t &Argument : Made.Registers)
      Argument = Random() % 2 ? Random() % 4 : Random() * Random();
    int Expected = askKernel(Rules, Made.Registers);
    ASSERT_EQ(Sandbox::isValid(Rules), Expected != Rejected) << Round;
    if (Expected == Rejected)
      continue;
    ++Valid;
    Sandbox Filter(Rules, nullptr);
    ASSERT_EQ(Filter.judge(Made), SECCOMP_RET_ERRNO | Expected) << Round;
    ASSERT_FALSE(Filter.alwaysAllows(arch::Native, SYS_getppid));
    ASSERT_TRUE(Filter.alwaysAllows(arch::Native, SYS_read));
  }
  EXPECT_GT(Valid, 200U);
}

} // namespace
