// Files are written once, and all variants see them alike.
//
// RUN: %cc %s -o %t && rm -rf %t.dir && mkdir %t.dir && cd %t.dir
// RUN: %pair && test "$(cat log)" = once
// RUN: %cc -m32 %s -o %t && rm -r * && %pair
// RUN: %cc -m32 -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 -static %s -o %t
// RUN: rm -r * && %pair

#include "Inputs/check.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>

static void appendOnce(void) {
  int Fd = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
  EXPECT(write(Fd, "once", 4) == 4 && close(Fd) == 0);
}

static void moveData(int Fd) {
  char A[3], B[8];
  struct iovec Out[] = {{"ab", 2}, {NULL, 0}, {"cdef", 4}};
  struct iovec In[] = {{A, sizeof(A)}, {B, sizeof(B)}};
  EXPECT(writev(Fd, Out, 3) == 6 && preadv(Fd, In, 2, 1) == 5);
  EXPECT(!memcmp(A, "bcd", 3) && !memcmp(B, "ef", 2));

  enum { Large = 3 << 20 };
  char *Sent = malloc(Large), *Got = malloc(Large);
  for (int I = 0; I != Large; ++I)
    Sent[I] = I % 251;
  EXPECT(pwrite(Fd, Sent, Large, 4096) == Large);
  EXPECT(pread(Fd, Got, Large, 4096) == Large && !memcmp(Sent, Got, Large));
  free(Sent);
  free(Got);

  off_t Offset = 2;
  int Pipe[2];
  EXPECT(pipe(Pipe) == 0 && sendfile(Pipe[1], Fd, &Offset, 3) == 3);
  EXPECT(Offset == 5 && read(Pipe[0], B, 8) == 3 && !memcmp(B, "cde", 3));
  EXPECT(lseek(Fd, -1, SEEK_END) == 4096 + Large - 1);
}

static void mapFile(int Fd) {
  char *Private = mmap(NULL, 10, PROT_READ | PROT_WRITE, MAP_PRIVATE, Fd, 4096);
  char *Shared = mmap(NULL, 10, PROT_READ, MAP_SHARED, Fd, 0);
  EXPECT(Private[7] == 7 && Shared[0] == 'a');
  Private[7] = 0;
  EXPECT(pwrite(Fd, "z", 1, 0) == 1 && Shared[0] == 'z');
  EXPECT_ERROR(mmap(NULL, 10, PROT_READ, MAP_PRIVATE, 99, 0), EBADF);
}

static void useStructuresWithPadding(int Fd) {
  struct flock Lock;
  scribble(&Lock, sizeof(Lock));
  Lock.l_type = F_WRLCK;
  Lock.l_whence = SEEK_SET;
  Lock.l_start = Lock.l_len = 1;
  EXPECT(fcntl(Fd, F_SETLK, &Lock) == 0 && fcntl(Fd, F_GETLK, &Lock) == 0);
  EXPECT(Lock.l_type == F_UNLCK);

  struct timespec Times[2];
  scribble(Times, sizeof(Times));
  Times[0].tv_sec &= 0xffff;
  Times[0].tv_nsec = UTIME_OMIT;
  Times[1] = (struct timespec){.tv_sec = 1234, .tv_nsec = 5};
  struct stat Status;
  EXPECT(futimens(Fd, Times) == 0 && fstat(Fd, &Status) == 0);
  EXPECT(Status.st_mtime == 1234);
  // Without O_CREAT, the mode is whatever was in the register.
  EXPECT(open("log", O_RDONLY, (int)(uintptr_t)&Status) >= 0);
}

static void useFolders(void) {
  char Text[4096];
  struct statfs System;
  EXPECT(mkdir("folder", 0700) == 0 && chdir("folder") == 0);
  EXPECT(getcwd(Text, sizeof(Text)) && strstr(Text, "/folder"));
  EXPECT(symlink("../log", "link") == 0 && rename("link", "name") == 0);
  EXPECT(readlink("name", Text, 4) == 4 && !memcmp(Text, "../l", 4));
  EXPECT(statfs("/proc", &System) == 0 && System.f_type == 0x9fa0);
  if (sizeof(off_t) == 8) {
    DIR *Folder = opendir(".");
    int Count = 0;
    while (readdir(Folder))
      ++Count;
    EXPECT(Count == 3 && closedir(Folder) == 0);
  }
}

// One name in twenty makes glibc ask for more random bytes.
static void inventNames(void) {
  for (int I = 0; I != 200; ++I) {
    char File[] = "fileXXXXXX.txt", Folder[] = "folderXXXXXX";
    EXPECT(close(mkstemps(File, 4)) == 0 && unlink(File) == 0);
    EXPECT(mkdtemp(Folder) && rmdir(Folder) == 0);
  }
  FILE *Unnamed = tmpfile();
  EXPECT(fputs(tmpnam(NULL), Unnamed) >= 0 && fclose(Unnamed) == 0);
}

int main(void) {
  int Fd = open("data", O_RDWR | O_CREAT | O_EXCL, 0600);
  appendOnce();
  moveData(Fd);
  mapFile(Fd);
  useStructuresWithPadding(Fd);
  useFolders();
  inventNames();
}
