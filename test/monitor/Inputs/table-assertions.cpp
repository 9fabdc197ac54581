// Prints C that compiles only if the table agrees with the kernel's headers.

#include "runtime/syscalls/Shape.h"

#include <cstdio>
#include <cstring>
#include <numeric>
#include <sys/ipc.h>

using namespace mvx::syscalls;

namespace {
struct Structure {
  /// A call, or the name of a request.
  const char *Name;
  unsigned Argument;
  const char *Type;
  /// What the row's first condition asks for, unless 0.
  uint64_t Command = 0;
};
} // namespace

static constexpr Structure Structures[] = {
    {"fstat", 1, "struct stat"},
    {"fstat64", 1, "struct stat64"},
    {"statx", 4, "struct statx"},
    {"statfs", 1, "struct statfs"},
    {"statfs64", 2, "struct statfs64"},
    {"poll", 0, "struct pollfd"},
    {"epoll_wait", 1, "struct epoll_event"},
    {"gettimeofday", 0, "struct __kernel_old_timeval"},
    {"gettimeofday", 1, "struct timezone"},
    {"clock_gettime", 1, "struct __kernel_old_timespec"},
    {"clock_gettime64", 1, "struct __kernel_timespec"},
    {"setitimer", 1, "struct __kernel_old_itimerval"},
    {"timer_settime64", 2, "struct __kernel_itimerspec"},
    {"times", 0, "struct tms"},
    {"utime", 1, "struct utimbuf"},
    {"getrusage", 1, "struct rusage"},
    {"waitid", 2, "siginfo_t"},
    {"uname", 0, "struct new_utsname"},
    {"sysinfo", 0, "struct sysinfo"},
    {"getresuid", 0, "__kernel_uid_t"},
    {"capset", 1, "struct __user_cap_data_struct"},
    {"mq_getsetattr", 2, "struct mq_attr"},
    {"F_GETLK", 2, "struct flock"},
    {"F_OFD_GETLK", 2, "struct flock64"},
    {"F_GETOWN_EX", 2, "struct f_owner_ex"},
    {"TCGETS", 2, "struct termios"},
    {"TCGETS2", 2, "struct termios2"},
    {"TIOCGWINSZ", 2, "struct winsize"},
    {"FICLONERANGE", 2, "struct file_clone_range"},
    {"FS_IOC_FSGETXATTR", 2, "struct fsxattr"},
    {"SIOCGIFNAME", 2, "struct ifreq"},
    {"SIOCGIFINDEX", 2, "struct ifreq"},
    {"TCGETA", 2, "struct termio"},
    {"adjtimex", 0, "struct timex"},
    {"clock_adjtime64", 1, "struct __kernel_timex"},
    {"TIOCGICOUNT", 2, "struct serial_icounter_struct"},
    {"HDIO_GETGEO", 2, "struct hd_geometry"},
    {"VT_GETMODE", 2, "struct vt_mode"},
    {"VT_GETSTATE", 2, "struct vt_stat"},
    {"TUNSETIFF", 2, "struct ifreq"},
    {"TUNGETIFF", 2, "struct ifreq"},
    {"semop", 1, "struct sembuf"},
    {"semctl", 3, "struct semid64_ds", IPC_STAT},
    {"semctl", 3, "struct seminfo", IPC_INFO},
    {"msgctl", 2, "struct msqid64_ds", IPC_STAT},
    {"msgctl", 2, "struct msginfo", IPC_INFO},
    {"shmctl", 2, "struct shmid64_ds", IPC_STAT},
    {"shmctl", 2, "struct shminfo64", IPC_INFO},
};

static void assertFlagsAndFields(Abi Which) {
  const char *Flags[] = {"DIRECT", "LARGEFILE", "DIRECTORY", "NOFOLLOW"};
  for (unsigned I = 0; I != std::size(Flags); ++I)
    std::printf("_Static_assert(O_%s == %u, \"\");\n", Flags[I],
                archOf(Which).OpenFlags[I]);

  // Each byte is its own offset, so a field's value tells where it is.
  const Shape Status(findRow("fstat")->Args[1].Fields, Which);
  std::string Bytes(Status.size(), '\0'), Padding;
  std::iota(Bytes.begin(), Bytes.end(), '\0');
  std::vector<int64_t> Values;
  Status.unpack(Bytes, Values, Padding);
  const int64_t *Next = Values.data();
  for (const char *Field : {"dev", "ino", "mode", "nlink", "uid", "gid", "rdev",
                            "size", "blksize", "blocks", "atime", "atime_nsec",
                            "mtime", "mtime_nsec", "ctime", "ctime_nsec"})
    std::printf(
        "_Static_assert(__builtin_offsetof(struct stat, st_%s) == %u, \"\");\n",
        Field, uint8_t(*Next++));
}

int main(int, char **Argv) {
  Abi Which = !std::strcmp(Argv[1], "64")   ? Abi::X86_64
              : !std::strcmp(Argv[1], "32") ? Abi::I386
                                            : Abi::AArch64;
  std::puts("struct sockaddr { short Family; char Data[14]; };");
  // linux/if.h would otherwise include the C library's definitions.
  std::puts("#define _SYS_SOCKET_H");
  for (const char *Header :
       {"asm/unistd",     "asm/stat",         "asm/statfs",      "asm/siginfo",
        "asm/termios",    "linux/capability", "linux/eventpoll", "linux/fcntl",
        "linux/fs",       "linux/if",         "linux/mqueue",    "linux/poll",
        "linux/resource", "linux/stat",       "linux/sysinfo",   "linux/time",
        "linux/times",    "linux/utime",      "linux/utsname",   "linux/sem",
        "linux/msg",      "linux/shm",        "linux/timex",     "linux/serial",
        "linux/hdreg",    "linux/vt"})
    std::printf("#include <%s.h>\n", Header);

  assertFlagsAndFields(Which);
  for (const Row &Entry : allRows()) {
    if (Entry.number(Which) == NoNumber)
      continue;
    // The headers may be older than the table.
    std::printf(
        "#ifdef __NR_%s\n_Static_assert(__NR_%s == %d, \"\");\n#endif\n",
        Entry.Name, Entry.Name, Entry.number(Which));
    for (const Structure &Next : Structures)
      if (Entry.How != Handling::Private &&
          !std::strcmp(Next.Name, Entry.Request ? Entry.Request : Entry.Name) &&
          (!Next.Command || Next.Command == Entry.Conditions[0].Value))
        std::printf("_Static_assert(sizeof(%s) == %u, \"%s\");\n", Next.Type,
                    Shape(Entry.Args[Next.Argument].Fields, Which).size(),
                    Next.Name);
  }
}
