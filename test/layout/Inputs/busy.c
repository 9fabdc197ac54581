// Makes memory of every kind, in several threads and in a child process. Then
// it says "ready", and waits for the end of its input.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB (1 << 20)
enum { Threads = 3, Private = MAP_PRIVATE | MAP_ANONYMOUS };

static int Started[2];

static char *map(void *Hint, size_t Size, int Access, int Flags, int Fd) {
  char *Start = mmap(Hint, Size, Access, Flags, Fd, 0);
  assert(Start != MAP_FAILED);
  return Start;
}

static void makeMemory(void) {
  void *volatile Small = malloc(100), *volatile Large = malloc(MIB);
  assert(Small && Large);
  stack_t Signals = {map(NULL, MIB, PROT_READ | PROT_WRITE, Private, -1), 0,
                     MIB};
  assert(sigaltstack(&Signals, NULL) == 0);
  map((void *)0x10000000, 4096, PROT_READ, Private, -1);
  char *Growing = map(NULL, 8192, PROT_READ | PROT_WRITE, Private, -1);
  map(Growing + 4096, 4096, PROT_NONE, Private | MAP_FIXED, -1);
  Growing[0] = 'x';
  Growing = mremap(Growing, 4096, MIB, MREMAP_MAYMOVE);
  assert(Growing != MAP_FAILED && Growing[0] == 'x');
}

static void *run(void *Unused) {
  makeMemory();
  write(Started[1], "", 1);
  pause();
  return NULL;
}

int main(int Count, char **Words) {
  char Byte = 0;
  pipe(Started);
  assert(map(NULL, 4096, PROT_READ, MAP_PRIVATE, open(Words[0], O_RDONLY))[1] ==
         'E');
  map(NULL, 4096, PROT_READ | PROT_EXEC, Private, -1);
#ifdef __x86_64__
  assert((size_t)map(NULL, 4096, PROT_READ, Private | MAP_32BIT, -1) >> 31 ==
         0);
#endif
#ifndef __dietlibc__
  assert(dlopen("libresolv.so.2", RTLD_NOW));
#endif
  pid_t Child = fork();
  if (Child == 0) {
    makeMemory();
    write(Started[1], "", 1);
    _exit(read(0, &Byte, 1) != 0);
  }
  read(Started[0], &Byte, 1);
  for (int I = 0; I != Threads; ++I) {
    pthread_t Thread;
    assert(pthread_create(&Thread, NULL, run, NULL) == 0);
    read(Started[0], &Byte, 1);
  }
  write(1, "ready\n", 6);
  int Status = 1;
  _exit(read(0, &Byte, 1) != 0 || waitpid(Child, &Status, 0) != Child ||
        Status);
}
