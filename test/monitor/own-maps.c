// The files of /proc that list addresses are each variant's own, under every
// name, and however they are read. Counts of pages add up alike in all.
//
// RUN: %cc %s -o %t && %t && %pair
// RUN: %cc -m32 %s -o %t && %pair

#include "Inputs/check.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/wait.h>

static char Text[1 << 18];

static char *readFile(int Fd) {
  size_t Size = 0;
  for (ssize_t Got; (Got = read(Fd, Text + Size, 1000)); Size += Got)
    EXPECT(Got > 0);
  Text[Size] = 0;
  return Text;
}

static void expectOwn(int Fd) {
  unsigned long Start, End, Address = (uintptr_t)&expectOwn;
  int Found = 0;
  for (char *Line = strtok(readFile(Fd), "\n"); Line; Line = strtok(0, "\n")) {
    Start = strtoul(Line, &Line, 16);
    End = *Line == '-' ? strtoul(Line + 1, NULL, 16) : 0;
    Found += Start <= Address && Address < End;
  }
  EXPECT(Found == 1 && close(Fd) == 0);
}

static int openFor(const char *Format, int Id) {
  char Path[64];
  sprintf(Path, Format, Id);
  return open(Path, O_RDONLY);
}

static void *byEachName(void *Unused) {
  expectOwn(open("/proc/self/maps", O_RDONLY));
  expectOwn(open("/proc/thread-self/smaps", O_RDONLY | O_CLOEXEC));
  expectOwn(openFor("/proc/%d/maps", getpid()));
  expectOwn(openFor("/proc/self/task/%d/maps", gettid()));
  expectOwn(openat(open("/proc/self", O_DIRECTORY), "maps", O_RDONLY));
  return NULL;
}

static void byEachCall(void) {
  char First[16], Again[16];
  struct iovec Parts[] = {{Again, 5}, {Again + 5, 11}};
  int Fd = open("/proc/self/maps", O_RDONLY);
  EXPECT(pread(Fd, First, 16, 0) == 16 && readv(Fd, Parts, 2) == 16);
  EXPECT(!memcmp(First, Again, 16) && lseek(Fd, 0, SEEK_CUR) == 16);
  EXPECT_ERROR(sendfile(STDOUT_FILENO, Fd, NULL, 16), EINVAL);
  EXPECT(dup2(Fd, 30) == 30 && lseek(Fd, 0, SEEK_SET) == 0 && !close(Fd));
  expectOwn(30);
  EXPECT(open("/dev/null", O_RDONLY) == Fd && read(Fd, First, 1) == 0);
}

static void checkVector(void) {
  unsigned long *Next = (void *)readFile(open("/proc/self/auxv", O_RDONLY));
  int Found = 0;
  for (; *Next; Next += 2)
    if (*Next == AT_EXECFN || *Next == AT_PHDR || *Next == AT_RANDOM ||
        *Next == AT_SYSINFO_EHDR) {
      EXPECT(Next[1] == getauxval(*Next));
      ++Found;
    }
  EXPECT(Found >= 3);
}

static void printUsage(void) {
  // Its address makes each variant touch another number of pages.
  size_t Pages = (uintptr_t)&Pages >> 12 & 255;
  memset(malloc(1 << 20), 1, Pages << 12);
  long Sum = 0;
  for (char *At = readFile(open("/proc/self/smaps", O_RDONLY));
       (At = strstr(At, "\nPrivate_Dirty:"));)
    Sum += strtol(strchr(At, ':') + 1, &At, 10);
  EXPECT(Sum > 0 && printf("%ld kB\n", Sum) > 0);
}

int main(void) {
  byEachName(NULL);
  byEachCall();
  checkVector();
  if (!fork()) {
    expectOwn(openFor("/proc/%d/maps", getppid()));
    _exit(0);
  }
  int Status = 1;
  EXPECT(wait(&Status) > 0 && Status == 0);
  pthread_t Other;
  EXPECT(!pthread_create(&Other, NULL, byEachName, NULL));
  EXPECT(!pthread_join(Other, NULL));
  printUsage();
  return 0;
}
