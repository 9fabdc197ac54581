/*===- Audit.c - Gives a lone variant its shares of libraries -------------===*\
|*
|* A module for LD_AUDIT (see rtld-audit(7)). It asks mvx-gdb about each file
|* that the loader is about to open, so it also covers dlopen. It uses no C
|* library, because gdb would put every breakpoint into that second copy too.
|* The loader holds its lock while it calls these functions.
|*
\*===----------------------------------------------------------------------===*/

#define _GNU_SOURCE
#include "tools/src/mvx-gdb/Protocol.h"

#include <link.h>
#include <linux/limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum { MaxShares = 1024 };

/* A library that is loaded, and whose name we have replaced. */
struct Renamed {
  struct link_map *Map;
  char *Original;
  char Share[PATH_MAX];
};

static struct sockaddr_un Server = {.sun_family = AF_UNIX};
static struct Renamed Libraries[MaxShares];

static long call(long Number, long A, long B, long C) {
#ifdef __x86_64__
  __asm__ volatile("syscall"
                   : "+a"(Number)
                   : "D"(A), "S"(B), "d"(C)
                   : "rcx", "r11", "memory");
#else
  __asm__ volatile("int $0x80"
                   : "+a"(Number)
                   : "b"(A), "c"(B), "d"(C)
                   : "memory");
#endif
  return Number;
}

static int startsWith(const char *Text, const char *Prefix) {
  while (*Prefix && *Text == *Prefix)
    ++Text, ++Prefix;
  return !*Prefix;
}

/* Returns whether Path has a share, whose path is then in Share. */
static int findShare(const char *Path, char Share[PATH_MAX]) {
  long Length = 0;
  int HasFolder = 0;
  while (Path[Length])
    HasFolder |= Path[Length++] == '/';
  long Fd = HasFolder
                ? call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)
                : -1;
  if (Fd < 0)
    return 0;
  long Got = 0;
  if (call(SYS_connect, Fd, (long)&Server, sizeof Server) == 0 &&
      call(SYS_write, Fd, (long)Path, Length) == Length)
    Got = call(SYS_read, Fd, (long)Share, PATH_MAX - 1);
  call(SYS_close, Fd, 0, 0);
  if (Got > 0)
    Share[Got] = '\0';
  return Got > 0;
}

/* NOLINTBEGIN(readability-identifier-naming) */

/* The programs that a variant starts inherit LD_AUDIT. There this returns 0,
 * and the loader drops the module. */
unsigned la_version(unsigned Version) {
  char *Path = Server.sun_path;
  call(SYS_readlink, (long)"/proc/self/exe", (long)Path,
       sizeof Server.sun_path - 1);
  for (; *Path; ++Path) {
    if (!startsWith(Path, MVX_GDB_MIRROR "/"))
      continue;
    for (unsigned I = 0; I != sizeof MVX_GDB_SOCKET; ++I)
      Path[I] = MVX_GDB_SOCKET[I];
    return 1;
  }
  return 0;
}

char *la_objsearch(const char *Name, uintptr_t *Cookie, unsigned Flag) {
  static char Share[PATH_MAX];
  return findShare(Name, Share) ? Share : (char *)Name;
}

/* After a search the loader keeps the name that it tried, and gdb would take
 * its symbols from that file. */
unsigned la_objopen(struct link_map *Map, Lmid_t Space, uintptr_t *Cookie) {
  struct Renamed *Free = Libraries;
  while (Free != Libraries + MaxShares - 1 && Free->Map)
    ++Free;
  *Cookie = 0;
  if (!Free->Map && findShare(Map->l_name, Free->Share)) {
    Free->Map = Map;
    Free->Original = Map->l_name;
    Map->l_name = Free->Share;
    *Cookie = (uintptr_t)Free;
  }
  return 0;
}

/* The loader is about to free the name. */
unsigned la_objclose(uintptr_t *Cookie) {
  for (struct Renamed *Next = Libraries; Next != Libraries + MaxShares; ++Next)
    if (*Cookie == (uintptr_t)Next) {
      Next->Map->l_name = Next->Original;
      Next->Map = 0;
    }
  return 0;
}

/* NOLINTEND(readability-identifier-naming) */
