//===- Channel.h - Checked messages in a stream of bytes --------*- C++ -*-===//
//
// Each message is a frame: its size, its kind, a checksum of its body, and one
// of those three and of its place in the stream. So a bad size is found before
// anything waits or allocates for it, and no frame can be lost or repeated.
//
// A channel does no input or output. Link.h joins it to descriptors.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LINK_CHANNEL_H
#define MVX_MONITOR_LINK_CHANNEL_H

#include "runtime/monitor/link/Wire.h"

#include <map>
#include <optional>
#include <tuple>

namespace mvx::monitor::link {

/// A kind of message, with the types of its fields.
template <typename... Fields> struct Notice {
  uint32_t Kind;
};

/// One to which the other side sends an Answer, before it reads any further.
template <typename Result, typename... Fields> struct Question {
  Notice<Fields...> Asked;
};
inline constexpr Notice<std::string_view> Answer{0};

/// A program's arguments and environment fit.
inline constexpr uint32_t MaxBodySize = 8 << 20;

class Channel {
public:
  struct Header {
    uint32_t Size, Kind, BodySum, HeaderSum;
  };

  template <typename... Fields>
  void send(Notice<Fields...> What,
            const std::type_identity_t<Fields> &...All) {
    size_t Start = Output.size();
    Output.resize(Start + sizeof(Header));
    (put(Output, All), ...);
    seal(Start, What.Kind);
  }

  /// Views among the fields last until Handle returns.
  template <typename... Fields, typename Function>
  void on(Notice<Fields...> What, Function Handle) {
    Handlers[What.Kind] = [Handle](Reader Body) {
      std::tuple<Fields...> All;
      std::apply([&](auto &...Each) { (Body.get(Each), ...); }, All);
      if (Body.isExact())
        std::apply(Handle, All);
      return Body.isExact();
    };
  }

  template <typename Result, typename... Fields, typename Function>
  void on(Question<Result, Fields...> What, Function Handle) {
    on(What.Asked, [this, Handle](const Fields &...All) {
      std::string Bytes;
      put(Bytes, Result(Handle(All...)));
      send(Answer, Bytes);
    });
  }

  /// Handles each message that these bytes complete. After the first bad one,
  /// it only says what was wrong with that.
  std::optional<std::string> receive(std::string_view Bytes);
  bool isInsideMessage() const { return !Input.empty(); }

  /// What is still to be written to the other side.
  std::string Output;

private:
  void seal(size_t Start, uint32_t Kind);
  size_t handleFirst(std::string_view Bytes);

  std::map<uint32_t, std::function<bool(Reader)>> Handlers;
  std::string Input;
  uint64_t Sent = 0, Received = 0;
  std::optional<std::string> Fault;
};

} // namespace mvx::monitor::link

#endif // MVX_MONITOR_LINK_CHANNEL_H
