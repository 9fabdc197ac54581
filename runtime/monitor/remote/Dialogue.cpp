//===- Dialogue.cpp - The monitor's end of a link -------------------------===//

#include "runtime/monitor/remote/Dialogue.h"
#include "runtime/syscalls/Print.h"

namespace mvx::monitor {

using namespace std::chrono_literals;

Dialogue::Dialogue(unsigned Variant, Carrier Started, Seconds Patience)
    : Variant(Variant), Through(std::move(Started)),
      Line(std::move(Through.From), std::move(Through.To)), Patience(Patience) {
  on(link::Pong, [] {});
  on(link::Failed, [this](link::Bytes Reason) {
    constexpr size_t Longest = 1024;
    lose(syscalls::escape(Reason.substr(0, Longest)));
  });
  on(link::Answer, [this](link::Bytes Given) {
    if (!std::exchange(IsAsking, false))
      lose("it sent an answer to no question");
    Answer = Given;
  });
}

void Dialogue::watch(std::vector<pollfd> &Watched) {
  if (Clock::time_point Now = Clock::now(); IsOpen && Now >= NextPing) {
    NextPing = Now + 500ms;
    // The monitor's error should be the first, since only it can be reported.
    Line.send(link::Ping, uint32_t(2 * Patience / 1ms));
  }
  Line.write();
  Line.watch(Watched);
  Watched.push_back({Through.Errors.get(), POLLIN, 0});
}

void Dialogue::serve(const pollfd *Watched) {
  if (!IsOpen)
    return;
  if (Watched[2].revents)
    Through.listen();
  if (auto Fault = Watched[0].revents ? Line.read() : std::nullopt)
    lose(*Fault);
  if (Line.silence() > Patience)
    lose("it has not answered for " + std::to_string(int(Patience / 1s)) +
         " seconds");
}

void Dialogue::exchange(Clock::duration Longest) {
  std::vector<pollfd> Watched;
  watch(Watched);
  link::awaitAny(Watched, Longest);
  serve(Watched.data());
}

void Dialogue::await(const std::function<bool()> &IsDone) {
  for (Line.write(); IsOpen && !IsDone(); Line.write())
    exchange(100ms);
}

void Dialogue::close() {
  if (!std::exchange(IsOpen, false))
    return;
  Line.Output.clear();
  Line.close();
  Through.end();
}

void Dialogue::lose(const std::string &Reason) {
  close();
  std::string Who = "variant " + std::to_string(Variant);
  fail((Through.Name.empty()
            ? "cannot run " + Who
            : "lost " + Who + " on the host behind " + Through.Name) +
       ": " + Reason + Through.end());
}

} // namespace mvx::monitor
