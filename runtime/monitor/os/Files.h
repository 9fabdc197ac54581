//===- Files.h - Descriptors and files --------------------------*- C++ -*-===//

#ifndef MVX_MONITOR_OS_FILES_H
#define MVX_MONITOR_OS_FILES_H

#include "runtime/monitor/os/Basics.h"

#include <optional>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <tuple>
#include <utility>
#include <vector>

namespace mvx::monitor {

class Descriptor {
public:
  Descriptor() = default;
  /// Takes the result of a call. If that lacked a free descriptor, this fails,
  /// since callers would take it for a fact about the file.
  explicit Descriptor(int Fd);
  Descriptor(Descriptor &&Other) noexcept : Fd(std::exchange(Other.Fd, -1)) {}
  Descriptor &operator=(Descriptor &&Other) noexcept {
    std::swap(Fd, Other.Fd);
    return *this;
  }
  ~Descriptor();

  int get() const { return Fd; }
  explicit operator bool() const { return Fd >= 0; }

private:
  int Fd = -1;
};

/// From now on a want of descriptors or address space is no failure: the
/// monitor is reporting, and must keep its first reason.
void tolerateShortage(bool Does = true);

Descriptor openToRead(const std::string &Path);

/// The same file again, with an offset of its own.
Descriptor reopenToRead(const Descriptor &File);

/// Moves a descriptor out of the way of a standard one that the user closed.
Descriptor aboveStandard(Descriptor File);

/// Two connected sockets, for messages.
std::pair<Descriptor, Descriptor> makeChannel();
void post(const Descriptor &Channel);
/// Returns false if the other end is closed instead.
bool awaitPost(const Descriptor &Channel);

bool sendDescriptor(const Descriptor &Channel, const Descriptor &File);
Descriptor receiveDescriptor(const Descriptor &Channel);

/// A channel of which all followers have one end, as HatchFd.
struct Hatch {
  Hatch() { std::tie(Ours, Theirs) = makeChannel(); }

  /// Puts a file where any follower can receive it. False if that fails.
  bool offer(const Descriptor &File) const;

  Descriptor Ours, Theirs;
};
inline constexpr int HatchFd = 0;

using FileIdentity = std::pair<dev_t, ino_t>;
std::optional<FileIdentity> identify(const Descriptor &File);
std::optional<FileIdentity> identify(const std::string &Path);

/// A whole file, mapped. It is empty unless the file is a regular one.
class MappedFile {
public:
  MappedFile() = default;
  explicit MappedFile(const Descriptor &File);
  MappedFile(MappedFile &&Other) noexcept
      : Bytes(std::exchange(Other.Bytes, {})) {}
  MappedFile &operator=(MappedFile &&Other) noexcept {
    std::swap(Bytes, Other.Bytes);
    return *this;
  }
  ~MappedFile();

  std::string_view bytes() const { return Bytes; }

private:
  std::string_view Bytes;
};

/// Waits if the descriptor is non-blocking and full.
bool writeAll(int Fd, std::string_view Bytes);
std::string readAll(int Fd);
std::string readLink(const std::string &Path);

/// Tells a file from others, and from its own earlier contents.
using FileVersion = std::tuple<dev_t, ino_t, time_t, long>;
FileVersion versionOf(const struct stat &Status);

inline constexpr size_t MaxMemoryFileName = 200;
inline constexpr unsigned MemoryFileFlags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
/// Since Linux 6.3 a memfd may have to say that it will be executed.
inline constexpr unsigned ExecutableFileFlags = MemoryFileFlags | 0x10;

/// Makes an empty memfd hold Bytes for ever, but zeros in the Holes, which are
/// in order.
bool fillAndSeal(int Fd, std::string_view Bytes,
                 const std::vector<Range> &Holes = {});
/// Both return no descriptor if they fail.
Descriptor makeEmptyMemoryFile(const std::string &Name);
Descriptor makeMemoryFile(const std::string &Name, std::string_view Bytes);

std::string baseName(const std::string &Path);
/// Whether Path is one of these, or lies in a folder that is.
bool isAtOrBelow(const std::string &Path, const std::vector<std::string> &List);

/// Name if it has a slash, or else the first executable of that name on PATH.
/// Empty if there is none.
std::string findProgram(const std::string &Name);

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_FILES_H
