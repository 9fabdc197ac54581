// Each C library chooses its own calls, flags and structures for these.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: clang %s -o x64 && clang -m32 %s -o x32 && %arm %s -o arm
// RUN: clang -m32 -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 %s -o wide
// RUN: for mode in strict isolated; do for pair in "x64 arm" "x64 x32" "wide x64" "x32 arm"; do \
// RUN:   set -- $pair; mvx-run --lockstep=$mode --variant ./$1 --variant ./$2 \
// RUN:   | FileCheck %s || exit 1; done; done
// CHECK: size 5, mode 100640, folder 1
// CHECK: event 4242424242424242
//
// The room for control data goes by the size of a word.
// RUN: clang -D_GNU_SOURCE %S/../monitor/sockets.c -o sockets64
// RUN: clang -D_GNU_SOURCE -m32 %S/../monitor/sockets.c -o sockets32
// RUN: mvx-run --variant ./sockets64 --variant ./sockets32
//
// Calls that differ in meaning are still an alarm.
// RUN: %arm -DWHO=1 %s -o other
// RUN: %exits 86 mvx-run --variant ./x64 --variant ./other 2>&1 \
// RUN:   | grep 'variant 1.*unlinkat.*0x200'

#include "../monitor/Inputs/check.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

static void files(void) {
  struct stat File, Folder;
  char Target[8];
  int Fd = creat("a", 0600);
  EXPECT(write(Fd, "hello", 5) == 5 && lseek(Fd, -2, SEEK_END) == 3);
  EXPECT(dup2(Fd, Fd) == Fd && dup2(Fd, 9) == 9 && !chmod("a", 0640));
  EXPECT(!rename("a", "b") && !symlink("b", "c") && !access("c", R_OK));
  EXPECT(readlink("c", Target, sizeof(Target)) == 1 && !mkdir("d", 0700));
  EXPECT_ERROR(open("c", O_RDONLY | O_NOFOLLOW), ELOOP);
  int Opened = open("d", O_RDONLY | O_DIRECTORY);
  EXPECT(fcntl(Opened, F_GETFL) & O_DIRECTORY);
  EXPECT(!stat("c", &File) && !fstat(Opened, &Folder));
  printf("size %d, mode %o, folder %d, changed at %ld\n", (int)File.st_size,
         File.st_mode, S_ISDIR(Folder.st_mode), (long)File.st_mtime);
  EXPECT(!(WHO ? rmdir : unlink)("b") && !unlink("c") && !rmdir("d"));
}

static void waiting(void) {
  int Ends[2], Status = 0, Events = epoll_create(1);
  EXPECT(!pipe(Ends));
  struct pollfd Ready = {Ends[0], POLLIN, 0};
  struct epoll_event Event = {EPOLLIN, {.u64 = 0x4242424242424242}}, Got[2];
  EXPECT(!poll(&Ready, 1, 1) &&
         !epoll_ctl(Events, EPOLL_CTL_ADD, Ends[0], &Event));
  EXPECT(!select(0, NULL, NULL, NULL, &(struct timeval){0, 100}));
  if (fork() == 0)
    _exit(usleep(1000) + (int)write(Ends[1], "x", 1));
  EXPECT(epoll_wait(Events, Got, 2, -1) == 1 && poll(&Ready, 1, -1) == 1);
  EXPECT(wait(&Status) > 0 && WEXITSTATUS(Status) == 1);
  struct timeval Now;
  EXPECT(!alarm(100) && alarm(0) == 100 && !gettimeofday(&Now, NULL));
  printf("event %llx at %ld.%ld, %ld\n", (unsigned long long)Got[0].data.u64,
         (long)Now.tv_sec, (long)Now.tv_usec, (long)time(NULL));
}

int main(void) {
  files();
  waiting();
}
