//===- ShareServer.cpp - Answers a running variant's loader ---------------===//

#include "tools/src/mvx-gdb/ShareServer.h"

#include "tools/src/common/Paths.h"
#include "tools/src/mvx-gdb/Protocol.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"
#include <climits>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

using namespace llvm;

namespace mvx::gdb {

ShareServer::~ShareServer() {
  if (Socket >= 0)
    close(Socket);
}

Error ShareServer::listen() {
  sockaddr_un Address{AF_UNIX, {}};
  // Audit.c looks for the mirror's name in a buffer of that size.
  if (Files.root().size() + 1 >= sizeof(Address.sun_path))
    return createStringError("the name of the temporary folder '" +
                             Files.folder() +
                             "' is too long for a socket; change TMPDIR");
  std::string Path = Files.folder() + MVX_GDB_SOCKET;
  Path.copy(Address.sun_path, Path.size());
  Socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (Socket < 0 ||
      bind(Socket, reinterpret_cast<sockaddr *>(&Address), sizeof Address) ||
      ::listen(Socket, SOMAXCONN))
    return createFileError(Path, errnoAsErrorCode());
  return Error::success();
}

std::string ShareServer::gdbCommand() const {
  // `set environment` would also reach the shell that gdb starts it with.
  std::string Command = "set exec-wrapper env LD_AUDIT='";
  for (char C :
       libPath(Variant.elf().Is64Bit ? "gdb-audit-64.so" : "gdb-audit-32.so"))
    Command += C == '\'' ? "'\\''" : std::string(1, C);
  return Command + "'";
}

Expected<std::string> ShareServer::findShare(StringRef Path) {
  SmallString<128> Folder;
  if (sys::fs::real_path(sys::path::parent_path(Path), Folder))
    return "";
  StringRef Original = Folder;
  Original.consume_front(Files.root());
  std::string Library = (Original + "/" + sys::path::filename(Path)).str();
  sys::fs::file_status Status;
  if (sys::fs::status(Library, Status))
    return "";

  auto [Entry, IsNew] = Known.try_emplace(
      {Status.getUniqueID(), Status.getLastModificationTime()});
  if (!IsNew)
    return Entry->second;
  Expected<std::string> Share = Variant.shareOf(Library);
  if (!Share || Share->empty())
    return Share;
  if (Error E = Files.place(Library, *Share).moveInto(Entry->second))
    return E;
  return Entry->second;
}

void ShareServer::answer() {
  int Client = accept4(Socket, nullptr, nullptr, SOCK_CLOEXEC);
  if (Client < 0)
    return;
  ucred Peer = {};
  socklen_t Size = sizeof Peer;
  char Asked[PATH_MAX];
  ssize_t Got = read(Client, Asked, sizeof Asked);
  if (Got > 0 && !getsockopt(Client, SOL_SOCKET, SO_PEERCRED, &Peer, &Size)) {
    std::string Path(Asked, Got);
    if (Path[0] != '/')
      Path = "/proc/" + std::to_string(Peer.pid) + "/cwd/" + Path;
    Expected<std::string> Share = findShare(Path);
    if (!Share)
      warn(toString(Share.takeError()));
    else if (!Share->empty())
      send(Client, Share->data(), Share->size(), MSG_NOSIGNAL);
  }
  close(Client);
}

} // namespace mvx::gdb
