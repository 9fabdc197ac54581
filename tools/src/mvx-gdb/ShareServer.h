//===- ShareServer.h - Answers a running variant's loader -------*- C++ -*-===//
//
// Which libraries a program loads is known only as it runs. So its loader asks
// (see Audit.c and Protocol.h), and each share is extracted when it is needed.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_GDB_SHARESERVER_H
#define MVX_TOOLS_MVX_GDB_SHARESERVER_H

#include "tools/src/mvx-gdb/Mirror.h"
#include "tools/src/mvx-gdb/Target.h"
#include "llvm/Support/FileSystem.h"
#include <map>

namespace mvx::gdb {

class ShareServer {
public:
  ShareServer(const Target &Variant, Mirror &Files)
      : Variant(Variant), Files(Files) {}
  ShareServer(const ShareServer &) = delete;
  ~ShareServer();

  llvm::Error listen();
  /// Becomes readable when answer() has work to do.
  int descriptor() const { return Socket; }
  void answer();

  /// The command by which gdb makes the variant's loader ask.
  std::string gdbCommand() const;

private:
  llvm::Expected<std::string> findShare(llvm::StringRef Path);

  const Target &Variant;
  Mirror &Files;
  int Socket = -1;
  /// For each version of a file that was asked about, its share or nothing.
  std::map<std::pair<llvm::sys::fs::UniqueID, llvm::sys::TimePoint<>>,
           std::string>
      Known;
};

} // namespace mvx::gdb

#endif // MVX_TOOLS_MVX_GDB_SHARESERVER_H
