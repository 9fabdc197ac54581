// An ioctl whose number gives its size and direction needs no row, unless the
// kernel could get beyond that size.
//
// RUN: %cc %s -o %t && %pair | grep done
// RUN: %cc -DWHO=1 %s -o %t.other
// RUN: %exits 86 mvx-run --variant %t --variant %t.other 2>&1 \
// RUN:   | grep 'disagree on ioctl'
// RUN: mvx-run --trace --variant %t --variant %t 2>&1 | FileCheck %s
// RUN: %cc -m32 %s -o %t && %pair | grep done
// RUN: mvx-cc -D_GNU_SOURCE --distribute=asan -n 2 %s -o %t && %t | grep done
// RUN: mvx-cc -D_GNU_SOURCE --diversify=layout %s -o %t && %t | grep done

#include "Inputs/check.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/random.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

struct Polling {
  uint32_t Microseconds;
  uint16_t Budget;
  uint8_t IsPreferred, Zero;
};
#define SET_POLLING _IOW(0x8a, 1, struct Polling)
#define GET_POLLING _IOR(0x8a, 2, struct Polling)
#define GET_STAMP _IOR(0x89, 6, int64_t[2])

/* The time at which a datagram arrived. */
static void *readStamp(void *Unused) {
  int Socket = socket(AF_INET, SOCK_DGRAM, 0);
  struct sockaddr_in Own = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t Size = sizeof(Own);
  int64_t Stamp[3] = {-1, -1, -1};
  EXPECT_ERROR(ioctl(Socket, GET_STAMP, Stamp), ENOENT);
  EXPECT(Stamp[0] == -1 && Stamp[1] == -1);
  EXPECT(bind(Socket, (struct sockaddr *)&Own, Size) == 0);
  EXPECT(getsockname(Socket, (struct sockaddr *)&Own, &Size) == 0);
  char Byte = 0;
  EXPECT(sendto(Socket, &Byte, 1, 0, (struct sockaddr *)&Own, Size) == 1);
  EXPECT(recv(Socket, &Byte, 1, 0) == 1);
  EXPECT(ioctl(Socket, GET_STAMP, Stamp) == 0);
  EXPECT(llabs(time(NULL) - Stamp[0]) < 1000 && Stamp[2] == -1);
  printf("%lld\n", (long long)Stamp[1]);
  EXPECT_ERROR(ioctl(Socket, GET_STAMP, NULL), EFAULT);
  return Unused;
}

int main(void) {
  pthread_t Thread;
  for (int Round = 0; Round != 2; ++Round)
    EXPECT(!pthread_create(&Thread, NULL, readStamp, NULL) &&
           !pthread_join(Thread, NULL));
  readStamp(NULL);
  fflush(stdout);
  int Status = 0;
  if (fork() == 0)
    _exit(readStamp(NULL) != NULL);
  EXPECT(wait(&Status) > 0 && Status == 0);

  // Linux has had these since 6.9.
  int Epoll = epoll_create1(0);
  struct Polling Set = {5 + WHO, 0, 0, 0}, Got = {0};
  if (ioctl(Epoll, SET_POLLING, &Set) == 0)
    EXPECT(ioctl(Epoll, GET_POLLING, &Got) == 0 && Got.Microseconds == 5);

  // CHECK: ioctl(0x40088a01) = -1 ENOTTY (not supported
  uint64_t Pointer = (uintptr_t)&Got;
  EXPECT_ERROR(ioctl(Epoll, SET_POLLING, &Pointer), ENOTTY);

  // The kernel would go on to read bytes that the number does not cover. They
  // come before any entropy is credited, and only root gets that far.
  int Random = open("/dev/urandom", O_RDONLY);
  int Entropy[4] = {0, 8};
  EXPECT(ioctl(Random, RNDADDENTROPY, Entropy) == -1);
  EXPECT(errno == ENOTTY || errno == EPERM);

  // This one writes an int, if anything, although its number says long.
  int Version[2] = {0};
  scribble(&Version[1], sizeof(int));
  int Before = Version[1];
  int Result = ioctl(open(".", O_RDONLY), FS_IOC_GETVERSION, Version);
  EXPECT(Version[1] == Before);
  printf("%d %d\ndone\n", Result, Version[0]);
}
