//===- Privileges.cpp - Programs that would gain privileges ---------------===//

#include "runtime/monitor/os/Privileges.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/syscalls/Print.h"

#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace mvx::monitor {

/// What about the file gives the process privileges, or null.
static const char *privilegeOf(const std::string &Path, pid_t Pid) {
  struct stat File;
  if (stat(Path.c_str(), &File) != 0)
    return nullptr;
  auto IsOtherThan = [&](const char *Line, uint64_t Effective) {
    std::vector<uint64_t> Ids = readStatusLine(Pid, Line);
    return Ids.size() > 1 && Ids[1] != Effective;
  };
  if ((File.st_mode & S_ISUID) && IsOtherThan("Uid", File.st_uid))
    return "is set-user-ID";
  if (!(~File.st_mode & (S_ISGID | S_IXGRP)) && IsOtherThan("Gid", File.st_gid))
    return "is set-group-ID";
  if (getxattr(Path.c_str(), "security.capability", nullptr, 0) > 0 &&
      IsOtherThan("Uid", 0))
    return "has file capabilities";
  return nullptr;
}

/// Whether the file's privileges would not count without the monitor either.
static bool isDisarmed(const std::string &Path) {
  struct statvfs System;
  return (statvfs(Path.c_str(), &System) == 0 && (System.f_flag & ST_NOSUID)) ||
         startedWithoutNewPrivileges();
}

void refuseIfPrivileged(const std::string &Path, const std::string &Name,
                        pid_t Pid) {
  if (const char *Why = privilegeOf(Path, Pid); Why && !isDisarmed(Path))
    refuse(syscalls::escape(Name) + ' ' + Why +
           ", but no program gains privileges under the monitor");
}

} // namespace mvx::monitor
