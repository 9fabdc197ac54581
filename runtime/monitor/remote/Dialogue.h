//===- Dialogue.h - The monitor's end of a link ---------------*- C++ -*-===//
//
// Whatever goes wrong with it makes the monitor fail, and so stops the program.
// While that happens, a lost connection sends nothing, and answers with zeros.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REMOTE_DIALOGUE_H
#define MVX_MONITOR_REMOTE_DIALOGUE_H

#include "runtime/monitor/link/Link.h"
#include "runtime/monitor/link/Messages.h"
#include "runtime/monitor/remote/Carrier.h"

namespace mvx::monitor {

class Dialogue {
public:
  /// It is lost after this much silence.
  Dialogue(unsigned Variant, Carrier Through, Seconds Patience);
  Dialogue(const Dialogue &) = delete;
  Dialogue &operator=(const Dialogue &) = delete;

  template <typename... Fields, typename Function>
  void on(link::Notice<Fields...> What, Function Handle) {
    Line.on(What, Handle);
  }

  /// It may stay here until the next question or exchange.
  template <typename... Fields>
  void tell(link::Notice<Fields...> What,
            const std::type_identity_t<Fields> &...All) {
    ++Told;
    if (IsOpen)
      Line.send(What, All...);
    if (Line.Output.size() > link::MaxChunk)
      await([&] { return Line.Output.empty(); });
  }

  template <typename Result, typename... Fields>
  Result ask(link::Question<Result, Fields...> What,
             const std::type_identity_t<Fields> &...All) {
    IsAsking = true;
    tell(What.Asked, All...);
    await([&] { return !IsAsking; });
    link::Reader Bytes(IsOpen ? Answer : std::string_view());
    Result Value;
    Bytes.get(Value);
    if (IsOpen && !Bytes.isExact())
      lose("it sent a malformed answer");
    return Value;
  }

  /// Writes what it can, and adds WatchedCount entries.
  void watch(std::vector<pollfd> &Watched);
  static constexpr size_t WatchedCount = 3;
  /// Handles what poll has found in those.
  void serve(const pollfd *Watched);
  /// Does both, and waits for at most this long between them.
  void exchange(Clock::duration Longest = {});

  /// Counts notices and questions.
  uint64_t Told = 0;

  bool isOpen() const { return IsOpen; }
  /// The deputy then ends its variants, and exits.
  void close();
  [[noreturn]] void lose(const std::string &Reason);

private:
  void await(const std::function<bool()> &IsDone);

  unsigned Variant;
  Carrier Through;
  link::Link Line;
  Seconds Patience;
  Clock::time_point NextPing;
  bool IsOpen = true, IsAsking = false;
  std::string Answer;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_REMOTE_DIALOGUE_H
