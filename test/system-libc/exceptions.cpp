// Exceptions pass any mix of frames, and leave both stacks where they were.
// RUN: %mixed %t %s -std=c++20

#include "Inputs/both.h"
#include <coroutine>
#include <cstdarg>
#include <future>
#include <sstream>
#include <stdexcept>
#include <vector>

struct Counted {
  static inline int Alive;
  Counted() { ++Alive; }
  ~Counted() {
    through([] { scribble(), --Alive; });
  }
};

// Each bit of Path says on which side the next frame is. Frame Catcher catches.
int ourFrame(unsigned Path, int Depth, int Catcher);
int theirFrame(unsigned Path, int Depth, int Catcher);

#ifdef PREBUILT
#define FRAME theirFrame
#else
#define FRAME ourFrame
#endif

int FRAME(unsigned Path, int Depth, int Catcher) {
  Counted Object;
  if (Depth == 0)
    throw std::range_error("bottom");
  auto *Next = Path & 1 ? ourFrame : theirFrame;
  if (Depth != Catcher)
    return Next(Path >> 1, Depth - 1, Catcher);
  uintptr_t Ours = 0, Theirs = 0;
  for (int Round = 0; Round < 3; ++Round) {
    GUARDED(
        try {
          Next(Path >> 1, Depth - 1, Catcher);
        } catch (const std::runtime_error &Error) {
          EXPECT(!strcmp(Error.what(), "bottom"));
        });
    static uintptr_t Called;
    through([] { Called = deeperFrame(); });
    EXPECT(Round == 0 || (Ours == Called && Theirs == prebuiltDepth()));
    Ours = Called;
    Theirs = prebuiltDepth();
  }
  return Depth;
}

struct First {
  virtual ~First() = default;
};

struct Second {
  virtual ~Second() = default;
  virtual long sum(int Count, ...) = 0;
};

// A call through Second needs a thunk, which passes on unknown arguments.
struct Theirs : First, Second {
  long sum(int Count, ...) override;
};
long sumFromPrebuilt(Second &Object);

#define TWENTY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10

#ifdef PREBUILT
long Theirs::sum(int Count, ...) {
  va_list List;
  va_start(List, Count);
  long Sum = 0;
  while (Count--)
    Sum += va_arg(List, int);
  va_end(List);
  return Sum;
}

long sumFromPrebuilt(Second &Object) { return Object.sum(40, TWENTY, TWENTY); }
#else
struct Padding {
  virtual ~Padding() = default;
};
struct Ours : Padding, Theirs {};

struct Task {
  struct promise_type {
    std::exception_ptr Error;
    Task get_return_object() {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { Error = std::current_exception(); }
  };
  std::coroutine_handle<promise_type> Handle;
};

static Task countThenThrow(int &Steps) {
  for (; Steps < 3; ++Steps)
    co_await std::suspend_always();
  theirFrame(2, 3, -1);
}

// NOLINTNEXTLINE(bugprone-exception-escape): that would fail the test.
int main() {
  for (unsigned Path = 0; Path < 64; ++Path)
    for (int Catcher = 1; Catcher <= 6; ++Catcher)
      EXPECT(ourFrame(Path, 6, Catcher) == Catcher && Counted::Alive == 0);

  Ours Object;
  auto *volatile Base = static_cast<Second *>(&Object);
  EXPECT(dynamic_cast<Ours *>(Base) == &Object);
  EXPECT(Base->sum(10, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10) == 55);
  EXPECT(Base->sum(40, TWENTY, TWENTY) == 220);
  EXPECT(sumFromPrebuilt(Object) == 220);

  int Steps = 0;
  static Task Counting = countThenThrow(Steps);
  while (!Counting.Handle.done())
    through([] { Counting.Handle.resume(); });
  EXPECT(Steps == 3 && Counting.Handle.promise().Error);
  Counting.Handle.destroy();

  std::ostringstream Text;
  try {
    std::async(std::launch::async, [] {
      return std::vector<int>().at(1);
    }).get();
  } catch (const std::out_of_range &) {
    Text << "caught " << 1.5;
  }
  EXPECT(Text.str() == "caught 1.5");
}
#endif
