//===- Link.cpp - A channel on descriptors that never block ---------------===//

#include "runtime/monitor/link/Link.h"

#include <fcntl.h>
#include <unistd.h>

namespace mvx::monitor::link {

using namespace std::chrono_literals;

Link::Link(Descriptor From, Descriptor To)
    : From(std::move(From)), To(std::move(To)) {
  for (int Fd : {this->From.get(), this->To.get()})
    fcntl(Fd, F_SETFL, fcntl(Fd, F_GETFL) | O_NONBLOCK);
}

void Link::write() {
  if (Output.empty())
    return;
  // If the other side is gone, its end of the stream follows, and says more.
  ssize_t Done = ::write(To.get(), Output.data(), Output.size());
  if (Done >= 0 || (errno != EAGAIN && errno != EINTR))
    Output.erase(0, Done);
}

std::optional<std::string> Link::read() {
  static char Bytes[128 << 10];
  ssize_t Got = ::read(From.get(), Bytes, sizeof(Bytes));
  if (Got < 0 && (errno == EAGAIN || errno == EINTR))
    return std::nullopt;
  if (Got <= 0)
    return isInsideMessage() ? "it ended with a truncated message"
                             : "the connection was closed";
  Silence = 0s;
  LastLook = Clock::now();
  std::optional<std::string> Fault = receive({Bytes, size_t(Got)});
  return Fault ? "it sent " + *Fault : Fault;
}

void Link::watch(std::vector<pollfd> &Watched) const {
  Watched.push_back({From.get(), POLLIN, 0});
  Watched.push_back({Output.empty() ? -1 : To.get(), POLLOUT, 0});
}

Seconds Link::silence() {
  Clock::time_point Before = std::exchange(LastLook, Clock::now());
  return Silence += std::min<Seconds>(LastLook - Before, 500ms);
}

bool awaitAny(std::vector<pollfd> &Watched, Clock::duration Longest) {
  Longest = std::max(Longest, Clock::duration());
  timespec Limit{Longest / 1s, (Longest % 1s) / 1ns};
  return ppoll(Watched.data(), Watched.size(), &Limit, nullptr) >= 0;
}

} // namespace mvx::monitor::link
