// Threads come to the same new code at once, throw, and take signals.
//
// RUN: clang++ -O1 %s -o %t && clang++ -O1 -m32 %s -o %t.32
// RUN: mvx-run --isr --threads=parallel -- %t
// RUN: mvx-run --isr --threads=parallel -- %t.32
// RUN: mvx-run --isr --variant %t --variant %t
// RUN: mvx-c++ -O1 --isr --diversify=stack --libc=system %s -o %t.up && %t.up

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <pthread.h>
#include <stdexcept>
#include <thread>
#include <unistd.h>
#include <vector>

template <unsigned N> [[gnu::noinline]] static unsigned chain(unsigned Value) {
  if constexpr (N == 0)
    throw std::runtime_error(std::to_string(Value));
  else
    return chain<N - 1>(Value * 0x01010101U + N) + 1;
}

static std::atomic<int> Agreeing, Unwound;

static void work() {
  constexpr unsigned Length = 200;
  sigset_t All;
  sigfillset(&All);
  pthread_sigmask(SIG_BLOCK, &All, nullptr);
  unsigned Expected = 1;
  for (unsigned N = Length; N; --N)
    Expected = Expected * 0x01010101U + N;
  try {
    chain<Length>(1);
  } catch (const std::runtime_error &Error) {
    Agreeing += Error.what() == std::to_string(Expected);
  }
}

// Cancellation unwinds through a signal's frame.
static void *sleepForEver(void *) {
  struct Guard {
    ~Guard() { ++Unwound; }
  } Local;
  for (;;)
    pause();
}

int main() {
  signal(SIGSEGV, [](int) { _exit(Agreeing == 4 && Unwound == 1 ? 0 : 1); });
  std::vector<std::thread> Threads(4);
  for (std::thread &Next : Threads)
    Next = std::thread(work);
  for (std::thread &Next : Threads)
    Next.join();

  pthread_t Sleeper;
  pthread_create(&Sleeper, nullptr, sleepForEver, nullptr);
  usleep(20'000);
  pthread_cancel(Sleeper);
  pthread_join(Sleeper, nullptr);
  // The traps have not cost the program its handler.
  raise(SIGSEGV);
  return 2;
}
