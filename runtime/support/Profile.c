//===- Profile.c - Writes a training program's profile --------------------===//
//
// Each source file hands over its counters from a constructor, and takes them
// back from a destructor, which appends them to the profile. Writing resets the
// counters and so does fork, so every execution of a check is written once.
//
// The rules here: no allocation and no lock of the C library, because _exit may
// be called from a signal handler or after fork; no call that a sanitizer
// intercepts; and errno stays as it was.
//
//===----------------------------------------------------------------------===//

#include "runtime/support/PrivateCall.h"
#include "runtime/support/ProfileFormat.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

// Compiled objects hold these two structs (llvm-passes/Checks/Train.cpp), so
// their layout is fixed.
struct MvxProfiledFunction {
  const char *FunctionLine;
  const char *ChecksLine;
  _Atomic uint64_t *Counts;
  uint32_t Runs;
};

struct MvxProfiledFile {
  struct MvxProfiledFile *Next;
  const struct MvxProfiledFunction *Functions;
  uint32_t Size;
  /// Whether the profile has the names of the functions that never ran, or will
  /// get them from the parent process.
  uint32_t Listed;
};

struct Writer {
  long Descriptor;
  bool Failed;
  uint64_t Hash;
  unsigned Used;
  char Buffer[1024];
};

/// The loader runs constructors and destructors one at a time.
static struct MvxProfiledFile *_Atomic Files;
static char Path[2 * PATH_MAX];

static long privateCall(long Number, long A, long B, long C) {
  long Result;
  do
    Result = syscall(Number, A, B, C, 0L, 0L, MVX_PRIVATE_CALL_MARK);
  while (Result < 0 && errno == EINTR);
#ifdef __x86_64__
  // Left in its register, the mark would apply to the program's next calls.
  __asm__ volatile("xor %%r9d, %%r9d" ::: "r9", "cc", "memory");
#endif
  return Result;
}

static void drain(struct Writer *W) {
  for (unsigned Done = 0; Done < W->Used && !W->Failed;) {
    long Written = privateCall(SYS_write, W->Descriptor,
                               (long)(W->Buffer + Done), W->Used - Done);
    W->Failed = Written <= 0;
    Done += Written;
  }
  W->Used = 0;
}

static void putByte(struct Writer *W, char Byte) {
  if (W->Used == sizeof W->Buffer)
    drain(W);
  W->Buffer[W->Used++] = Byte;
  if (Byte != '\n')
    W->Hash = mvxProfileHash(W->Hash, Byte);
}

static void putText(struct Writer *W, const char *Text) {
  while (*Text)
    putByte(W, *Text++);
}

static void putNumber(struct Writer *W, uint64_t Number, unsigned Base) {
  if (Number >= Base)
    putNumber(W, Number / Base, Base);
  putByte(W, "0123456789abcdef"[Number % Base]);
}

static bool functionRan(const struct MvxProfiledFunction *F) {
  for (uint32_t I = 0; I != F->Runs; ++I)
    if (F->Counts[I])
      return true;
  return false;
}

static bool hasNews(const struct MvxProfiledFile *File) {
  for (uint32_t I = 0; I != File->Size; ++I)
    if (functionRan(&File->Functions[I]))
      return true;
  return !File->Listed;
}

static void putRecord(struct Writer *W, struct MvxProfiledFile *File) {
  putText(W, MVX_PROFILE_MAGIC " ");
  putNumber(W, MVX_PROFILE_VERSION, 10);
  for (uint32_t I = 0; I != File->Size; ++I) {
    const struct MvxProfiledFunction *F = &File->Functions[I];
    bool Ran = functionRan(F);
    if (!Ran && File->Listed)
      continue;
    putByte(W, '\n');
    putText(W, F->FunctionLine);
    if (!Ran)
      continue;
    putByte(W, '\n');
    putText(W, F->ChecksLine);
    putText(W, "\ncounts");
    for (uint32_t Run = 0; Run != F->Runs; ++Run) {
      putByte(W, ' ');
      putNumber(W, atomic_exchange(&F->Counts[Run], 0), 10);
    }
  }
  uint64_t Checksum = W->Hash;
  putText(W, "\nend ");
  putNumber(W, Checksum, 16);
  putByte(W, '\n');
  drain(W);
  File->Listed = true;
}

static void complain(void) {
  static atomic_flag Complained = ATOMIC_FLAG_INIT;
  if (atomic_flag_test_and_set(&Complained))
    return;
  struct Writer W = {.Descriptor = STDERR_FILENO};
  putText(&W, "mvx: warning: cannot write profile '");
  putText(&W, Path);
  putText(&W, "'\n");
  drain(&W);
}

static void append(struct MvxProfiledFile *File) {
  // A signal handler that exits would wait for its own thread's lock.
  static _Thread_local bool Appending
      __attribute__((tls_model("initial-exec")));
  if (Appending || !hasNews(File))
    return;
  Appending = true;
  int SavedErrno = errno;
  struct Writer W = {.Hash = MVX_PROFILE_HASH_SEED};
  W.Descriptor = privateCall(SYS_open, (long)Path,
                             O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (W.Descriptor >= 0) {
    privateCall(SYS_flock, W.Descriptor, LOCK_EX, 0);
    long Size = privateCall(SYS_lseek, W.Descriptor, 0, SEEK_END);
    putRecord(&W, File);
    if (W.Failed && Size >= 0)
      privateCall(SYS_ftruncate, W.Descriptor, Size, 0);
    // Closing would not unlock if another thread has forked meanwhile.
    privateCall(SYS_flock, W.Descriptor, LOCK_UN, 0);
    privateCall(SYS_close, W.Descriptor, 0, 0);
  }
  if (W.Descriptor < 0 || W.Failed)
    complain();
  errno = SavedErrno;
  Appending = false;
}

static void forgetParentsCounts(void) {
  for (struct MvxProfiledFile *File = Files; File; File = File->Next) {
    File->Listed = true;
    for (uint32_t I = 0; I != File->Size; ++I)
      for (uint32_t Run = 0; Run != File->Functions[I].Runs; ++Run)
        File->Functions[I].Counts[Run] = 0;
  }
}

/// Runs before main, because the program may change its directory.
static void choosePath(void) {
  const char *Name = getenv("MVX_PROFILE_FILE");
  if (!Name || !*Name)
    Name = "default.mvxprof";
  long Used = 0;
  if (*Name != '/')
    Used = privateCall(SYS_getcwd, (long)Path, PATH_MAX, 0);
  if (Used > 0)
    Path[Used - 1] = '/';
  else
    Used = 0;
  // A name that is cut short here is too long for open, too.
  while (*Name && Used < (long)sizeof Path - 1)
    Path[Used++] = *Name++;
}

void __mvx_profile_add(struct MvxProfiledFile *File) {
  if (!Path[0]) {
    int SavedErrno = errno;
    choosePath();
    pthread_atfork(NULL, NULL, forgetParentsCounts);
    errno = SavedErrno;
  }
  File->Next = Files;
  Files = File;
}

void __mvx_profile_remove(struct MvxProfiledFile *File) {
  append(File);
  if (Files == File)
    Files = File->Next;
  for (struct MvxProfiledFile *Other = Files; Other; Other = Other->Next)
    if (Other->Next == File)
      Other->Next = File->Next;
}

/// Stands in if all code is foreign or assembly, so that there is a profile.
static struct MvxProfiledFile NoFile = {.Listed = true};

__attribute__((constructor)) static void addNoFile(void) {
  if (Files)
    return;
  NoFile.Listed = false;
  __mvx_profile_add(&NoFile);
}

__attribute__((destructor)) static void removeNoFile(void) {
  __mvx_profile_remove(&NoFile);
}

void __mvx_profile_flush(void) {
  for (struct MvxProfiledFile *File = Files; File; File = File->Next)
    append(File);
}
