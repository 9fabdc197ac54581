//===- Channel.cpp - Checked messages in a stream of bytes ----------------===//

#include "runtime/monitor/link/Channel.h"
#include "runtime/monitor/link/Digest.h"

namespace mvx::monitor::link {

static uint32_t sumOf(const Channel::Header &Head, uint64_t Place) {
  return checksum(bytesOf(Head).substr(0, offsetof(Channel::Header, HeaderSum)),
                  Place);
}

void Channel::seal(size_t Start, uint32_t Kind) {
  auto Body = std::string_view(Output).substr(Start + sizeof(Header));
  Header Head{uint32_t(Body.size()), Kind, uint32_t(checksum(Body, 0)), 0};
  Head.HeaderSum = sumOf(Head, Sent++);
  std::memcpy(&Output[Start], &Head, sizeof(Head));
}

/// Returns the size of its frame, or 0 if that is incomplete or bad.
size_t Channel::handleFirst(std::string_view Bytes) {
  Header Head;
  if (Bytes.copy(reinterpret_cast<char *>(&Head), sizeof(Head)) != sizeof(Head))
    return 0;
  std::string_view Body = Bytes.substr(sizeof(Head), Head.Size);
  auto Handler = Handlers.find(Head.Kind);
  if (Head.Size > MaxBodySize)
    Fault = "an oversized message";
  else if (Head.HeaderSum != sumOf(Head, Received))
    Fault = "a garbled message";
  else if (Body.size() != Head.Size)
    return 0;
  else if (Head.BodySum != uint32_t(checksum(Body, 0)))
    Fault = "a garbled or truncated message";
  else if (Handler == Handlers.end() || !Handler->second(Reader(Body)))
    Fault = "a malformed message of kind " + std::to_string(Head.Kind);
  ++Received;
  return Fault ? 0 : sizeof(Head) + Body.size();
}

std::optional<std::string> Channel::receive(std::string_view Bytes) {
  if (Fault)
    return Fault;
  Input += Bytes;
  size_t Used = 0;
  while (size_t Size = handleFirst(std::string_view(Input).substr(Used)))
    Used += Size;
  Input.erase(0, Used);
  return Fault;
}

} // namespace mvx::monitor::link
