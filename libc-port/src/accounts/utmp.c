/* <utmp.h> and <utmpx.h>. The files are locked as glibc locks them. */
#define _GNU_SOURCE
#include "login_record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define RECORD_SIZE ((off_t)sizeof(struct Login))

typedef int Matcher(const struct Login *wanted, const struct Login *found);

static char *path;
static int file = -1, isWritable;
static off_t position;
static struct Login lastRead;

static int lockFile(int descriptor, short type) {
  struct flock whole = {.l_type = type};
  int result;
  do
    result = fcntl(descriptor, F_SETLKW, &whole);
  while (result && errno == EINTR);
  return result;
}

static void closeFile(void) {
  if (file >= 0)
    close(file);
  file = -1;
  isWritable = 0;
  position = 0;
}

static int openFile(int forWriting) {
  if (file >= 0 && isWritable >= forWriting)
    return 1;
  int opened = open(path ? path : UTMP_PATH,
                    (forWriting ? O_RDWR : O_RDONLY) | O_CLOEXEC);
  if (opened < 0)
    return 0;
  if (file >= 0)
    close(file);
  file = opened;
  isWritable = forWriting;
  return 1;
}

static void rewindFile(void) {
  openFile(0);
  position = 0;
}

static int setPath(const char *name) {
  char *copy = strdup(name ? name : UTMP_PATH);
  if (!copy)
    return -1;
  closeFile();
  free(path);
  path = copy;
  return 0;
}

static int isProcess(const struct Login *login) {
  return login->type >= InitProcess && login->type <= DeadProcess;
}

static int hasLine(const struct Login *wanted, const struct Login *found) {
  return !strncmp(wanted->line, found->line, sizeof found->line);
}

static int matchesAny(const struct Login *wanted, const struct Login *found) {
  return 1;
}

static int matchesLine(const struct Login *wanted, const struct Login *found) {
  return isLoggedIn(found) && hasLine(wanted, found);
}

static int matchesId(const struct Login *wanted, const struct Login *found) {
  if (wanted->type >= RunLevel && wanted->type <= OldTime)
    return wanted->type == found->type;
  return isProcess(wanted) && isProcess(found) &&
         (*wanted->id && *found->id
              ? !strncmp(wanted->id, found->id, sizeof found->id)
              : hasLine(wanted, found));
}

/* Moves past the next record that matches. The file must be locked. */
static int advance(Matcher *matches, const struct Login *wanted) {
  struct Login next;
  while (pread(file, &next, RECORD_SIZE, position) == RECORD_SIZE) {
    position += RECORD_SIZE;
    lastRead = next;
    if (matches(wanted, &next))
      return 1;
  }
  return 0;
}

static struct Login *find(Matcher *matches, const struct Login *wanted) {
  /* `wanted` may be the last result. */
  static struct Login result;
  if (!openFile(0) || lockFile(file, F_RDLCK))
    return 0;
  int isFound = advance(matches, wanted);
  lockFile(file, F_UNLCK);
  if (isFound)
    return memcpy(&result, &lastRead, sizeof result);
  if (wanted)
    errno = ESRCH;
  return 0;
}

static struct Login *findNext(void) { return find(matchesAny, 0); }

static struct Login *findByLine(const struct Login *wanted) {
  return find(matchesLine, wanted);
}

static struct Login *findById(const struct Login *wanted) {
  if (wanted->type >= RunLevel && wanted->type <= DeadProcess)
    return find(matchesId, wanted);
  errno = EINVAL;
  return 0;
}

/* Writes after the last whole record, and leaves no part of one. Returns where
 * the record ends, or 0. The file must be locked. */
static off_t append(int descriptor, const struct Login *login) {
  off_t end = lseek(descriptor, 0, SEEK_END) / RECORD_SIZE * RECORD_SIZE;
  ssize_t written = pwrite(descriptor, login, RECORD_SIZE, end);
  if (written == RECORD_SIZE)
    return end + RECORD_SIZE;
  if (written >= 0) {
    ftruncate(descriptor, end);
    errno = ENOSPC;
  }
  return 0;
}

static struct Login *put(const struct Login *login) {
  if (!openFile(1) || lockFile(file, F_WRLCK))
    return 0;
  /* The search includes the record that was read last. */
  if (position && matchesId(login, &lastRead))
    position -= RECORD_SIZE;
  off_t end = 0;
  if (!advance(matchesId, login))
    end = append(file, login);
  else if (pwrite(file, login, RECORD_SIZE, position - RECORD_SIZE) ==
           RECORD_SIZE)
    end = position;
  lockFile(file, F_UNLCK);
  position = end ? end : position;
  return end ? (struct Login *)login : 0;
}

static void addToLog(const char *name, const struct Login *login) {
  int descriptor = open(name, O_WRONLY | O_CLOEXEC);
  if (descriptor < 0)
    return;
  if (!lockFile(descriptor, F_WRLCK))
    append(descriptor, login);
  close(descriptor);
}

weak void logwtmp(const char *line, const char *user, const char *host) {
  struct Login login;
  memset(&login, 0, sizeof login);
  struct timespec now;
  __clock_gettime(CLOCK_REALTIME, &now);
  login.type = *user ? UserProcess : DeadProcess;
  login.pid = getpid();
  login.seconds = (int32_t)now.tv_sec;
  login.microseconds = (int32_t)(now.tv_nsec / 1000);
  strncpy(login.line, line, sizeof login.line);
  strncpy(login.user, user, sizeof login.user);
  strncpy(login.host, host, sizeof login.host);
  addToLog(WTMP_PATH, &login);
}

static void copy(const struct Login *from, struct Login *to) { *to = *from; }

#define BOTH(function, name, extendedName)                                     \
  weak_alias(function, name);                                                  \
  weak_alias(function, extendedName)

BOTH(rewindFile, setutent, setutxent);
BOTH(closeFile, endutent, endutxent);
BOTH(setPath, utmpname, utmpxname);
BOTH(findNext, getutent, getutxent);
BOTH(findById, getutid, getutxid);
BOTH(findByLine, getutline, getutxline);
BOTH(put, pututline, pututxline);
BOTH(addToLog, updwtmp, updwtmpx);
BOTH(copy, getutmp, getutmpx);
