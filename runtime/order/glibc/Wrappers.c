//===- Wrappers.c - glibc's functions under ordered locks -----------------===//
//
// Each name in Wrapped.def is a jump through its Wrapper. Until there is a
// second thread that leads straight to glibc.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Streams.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum Lock {
  Stream0,
  Stream1,
  Stream2,
  Stream3,
  Stream4,
  Input,
  Output,
  Errors,
  StreamOrAll,
  All,
  Opens,
  Spawns,
  Closes,
  Reaps,
  Random,
  Library,
  Names,
  Threads,
};

struct Wrapper {
  void *target, *wrapper, *next;
  const char *name;
  enum Lock lock;
};

void enterWrapper(void);

#define WRAP(name, lock) extern struct Wrapper wrapper_##name;
#define CUSTOM(name) WRAP(name, )
#define COMMON_WORD(name) WRAP(name, )
#pragma GCC visibility push(hidden)
#include "runtime/order/glibc/Wrapped.def"
#pragma GCC visibility pop

static unsigned randomLock, libraryLock, namesLock;

void resetWrappersLocks(void) { randomLock = libraryLock = namesLock = 0; }

static void *nextOf(struct Wrapper *wrapper) {
  if (!wrapper->next)
    wrapper->next = findNext(wrapper->name, 0);
  return wrapper->next;
}

/// If \p isHeld, \p release runs however the function is left.
static uint64_t callAndRelease(void *function, const long *arguments,
                               bool isHeld, void (*release)(void *),
                               void *lock) {
  uint64_t result =
      callGuarded(function, arguments, isHeld ? release : 0, lock);
  if (isHeld)
    release(lock);
  return result;
}

static uint64_t withStream(void *function, const long *arguments,
                           FILE *stream) {
  return callAndRelease(function, arguments, lockStream(stream), unlockStream,
                        stream);
}

static uint64_t withLock(void *function, const long *arguments,
                         unsigned *lock) {
  return callAndRelease(function, arguments, isThreaded && takeLock(lock),
                        dropLock, lock);
}

/// pclose changes the list that popen reads, so it needs popen's lock, which it
/// must not hold while the command runs. This lets the command end first.
static void awaitCommand(FILE *stream) {
  // In glibc's stream, the process ID follows the table of methods.
  pid_t command = *(pid_t *)((char *)stream + sizeof(*stream) + sizeof(void *));
  int saved = errno, cancellation;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  fflush(stream);
  int standIn = eventfd(0, EFD_CLOEXEC);
  if (standIn >= 0 && dup3(standIn, fileno(stream), O_CLOEXEC) >= 0) {
    siginfo_t ending;
    while (waitid(P_PID, command, &ending, WEXITED | WNOWAIT) && errno == EINTR)
      continue;
  }
  close(standIn);
  pthread_setcancelstate(cancellation, 0);
  errno = saved;
}

uint64_t callWrapped(struct Wrapper *wrapper, const long *arguments) {
  void *function = nextOf(wrapper);
  switch (wrapper->lock) {
  case Input:
    return withStream(function, arguments, stdin);
  case Output:
    return withStream(function, arguments, stdout);
  case Errors:
    return withStream(function, arguments, stderr);
  case StreamOrAll:
    if (arguments[0])
      return withStream(function, arguments, (FILE *)arguments[0]);
    __attribute__((fallthrough));
  case All:
    return callAndRelease(function, arguments, lockAllStreams(true),
                          unlockAllStreams, 0);
  case Opens:
  case Spawns: {
    // Opening a pipe can wait for another thread, so no lock is held.
    uint64_t result = wrapper->lock == Opens
                          ? callGuarded(function, arguments, 0, 0)
                          : withLock(function, arguments, &libraryLock);
    placeStream((FILE *)(uintptr_t)result);
    return result;
  }
  case Closes:
    withdrawStream((FILE *)arguments[0]);
    return callGuarded(function, arguments, 0, 0);
  case Reaps:
    if (isThreaded)
      awaitCommand((FILE *)arguments[0]);
    withdrawStream((FILE *)arguments[0]);
    return withLock(function, arguments, &libraryLock);
  case Random:
    return withLock(function, arguments, &randomLock);
  case Library:
    return withLock(function, arguments, &libraryLock);
  case Names:
    return withLock(function, arguments, &namesLock);
  case Threads:
    return withLock(function, arguments, &threadsLock);
  default:
    return withStream(function, arguments, (FILE *)arguments[wrapper->lock]);
  }
}

//===----------------------------------------------------------------------===//
// Functions that do not fit in eight words
//===----------------------------------------------------------------------===//

// AArch64's va_list is a struct, which a call passes by its address.
#ifdef __aarch64__
#define AS_ARGUMENT(list) ((long)&(list))
#else
#define AS_ARGUMENT(list) ((long)(list))
#endif

/// Defines a function with 1 to 3 fixed arguments by its twin with a va_list.
#define FORWARD(name, twin, last, parameters, ...)                             \
  static int wrap_##name parameters {                                          \
    va_list list;                                                              \
    va_start(list, last);                                                      \
    long arguments[MaxArguments] = {__VA_ARGS__, AS_ARGUMENT(list)};           \
    int result = (int)callWrapped(&wrapper_##twin, arguments);                 \
    va_end(list);                                                              \
    return result;                                                             \
  }
#define FORWARD1(name, twin) FORWARD(name, twin, a, (long a, ...), a)
#define FORWARD2(name, twin) FORWARD(name, twin, b, (long a, long b, ...), a, b)
#define FORWARD3(name, twin)                                                   \
  FORWARD(name, twin, c, (long a, long b, long c, ...), a, b, c)

FORWARD1(printf, vprintf)
FORWARD1(wprintf, vwprintf)
FORWARD2(fprintf, vfprintf)
FORWARD2(fwprintf, vfwprintf)
FORWARD2(__printf_chk, __vprintf_chk)
FORWARD2(__wprintf_chk, __vwprintf_chk)
FORWARD3(__fprintf_chk, __vfprintf_chk)
FORWARD3(__fwprintf_chk, __vfwprintf_chk)
FORWARD1(scanf, vscanf)
FORWARD1(wscanf, vwscanf)
FORWARD2(fscanf, vfscanf)
FORWARD2(fwscanf, vfwscanf)
FORWARD1(__isoc99_scanf, __isoc99_vscanf)
FORWARD1(__isoc99_wscanf, __isoc99_vwscanf)
FORWARD2(__isoc99_fscanf, __isoc99_vfscanf)
FORWARD2(__isoc99_fwscanf, __isoc99_vfwscanf)
FORWARD1(__isoc23_scanf, __isoc23_vscanf)
FORWARD1(__isoc23_wscanf, __isoc23_vwscanf)
FORWARD2(__isoc23_fscanf, __isoc23_vfscanf)
FORWARD2(__isoc23_fwscanf, __isoc23_vfwscanf)
FORWARD1(warn, vwarn)
FORWARD1(warnx, vwarnx)
FORWARD2(syslog, vsyslog)
FORWARD3(__syslog_chk, __vsyslog_chk)

static long wrap_random(void) {
  return (long)withLock(nextOf(&wrapper_random), (long[MaxArguments]){0},
                        &randomLock);
}

static double wrap_drand48(void) {
  bool isHeld = takeLock(&randomLock);
  double result = ((double (*)(void))nextOf(&wrapper_drand48))();
  if (isHeld)
    dropLock(&randomLock);
  return result;
}

/// error() has no twin, so the message is formatted first. It flushes standard
/// output too. \p arguments lacks the message, which goes in at \p index.
static void reportError(struct Wrapper *wrapper, int status, long *arguments,
                        int index, const char *format, va_list list) {
  char *message;
  int size = NEXT(vasprintf)(&message, format, list);
  if (size < 0)
    message = 0;
  arguments[index] = (long)"%s";
  arguments[index + 1] = (long)(message ? message : format);
  bool hasOutput = lockStream(stdout);
  withStream(nextOf(wrapper), arguments, stderr);
  if (hasOutput)
    unlockStream(stdout);
  free(message);
  if (status)
    exit(status);
}

static void wrap_error(int status, int number, const char *format, ...) {
  va_list list;
  va_start(list, format);
  reportError(&wrapper_error, status, (long[MaxArguments]){0, number}, 2,
              format, list);
  va_end(list);
}

static void wrap_error_at_line(int status, int number, const char *file,
                               int line, const char *format, ...) {
  va_list list;
  va_start(list, format);
  reportError(&wrapper_error_at_line, status,
              (long[MaxArguments]){0, number, (long)file, line}, 4, format,
              list);
  va_end(list);
}

//===----------------------------------------------------------------------===//
// The table
//===----------------------------------------------------------------------===//

#ifdef __x86_64__
#define JUMP(wrapper) "lea " wrapper "(%rip), %r11; jmp *(%r11)"
#define FIRST_VERSION "GLIBC_2.2.5"
#elif defined __aarch64__
#define JUMP(wrapper)                                                          \
  "adrp x9, " wrapper "; add x9, x9, :lo12:" wrapper "; ldr x16, [x9]; br x16"
#define FIRST_VERSION "GLIBC_2.17"
#else
#define JUMP(wrapper)                                                          \
  "call returnAddressInEcx; 1: lea " wrapper "-1b(%ecx), %ecx; jmp *(%ecx)"
#define FIRST_VERSION "GLIBC_2.0"
#endif

#define DEFINE(name, symbol, function, lock)                                   \
  __attribute__((used)) struct Wrapper wrapper_##name = {function, function,   \
                                                         0, #name, lock};      \
  __asm__(".text; .globl " symbol "; .type " symbol ", @function; " symbol     \
          ": " JUMP("wrapper_" #name) "; .size " symbol ", . - " symbol);

// A symbol of an old version serves only references that ask for glibc's.
#define WRAP(name, lock) DEFINE(name, #name, enterWrapper, lock)
#define CUSTOM(name) DEFINE(name, #name, wrap_##name, 0)
#define COMMON_WORD(name)                                                      \
  DEFINE(name, "old_" #name, wrap_##name, 0)                                   \
  __asm__(".symver old_" #name ", " #name "@" FIRST_VERSION ", remove");
#include "runtime/order/glibc/Wrapped.def"

static struct Wrapper *const wrappers[] = {
#define WRAP(name, lock) &wrapper_##name,
#define CUSTOM(name) WRAP(name, )
#define COMMON_WORD(name) WRAP(name, )
#include "runtime/order/glibc/Wrapped.def"
    0};

void bypassWrappers(void) {
  for (struct Wrapper *const *next = wrappers; *next; ++next)
    (*next)->target = nextOf(*next);
}

/// Another library's function of the same name may take anything.
void engageWrappers(void) {
  for (struct Wrapper *const *next = wrappers; *next; ++next) {
    bool inLibc = false;
    findNext((*next)->name, &inLibc);
    if (inLibc)
      (*next)->target = (*next)->wrapper;
  }
}
