/* Copies 512-byte blocks from one file to another, starting again after each
 * MiB, and prints the seconds that a block took. Arguments: FROM TO SECONDS */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
  struct timespec Time;
  clock_gettime(CLOCK_MONOTONIC, &Time);
  return (double)Time.tv_sec + (double)Time.tv_nsec * 1e-9;
}

int main(int Argc, char **Argv) {
  if (Argc != 4)
    return 2;
  int From = open(Argv[1], O_RDONLY);
  int To = open(Argv[2], O_WRONLY | O_CREAT, 0600);
  double Start = now(), Limit = strtod(Argv[3], NULL), Blocks = 0;
  do {
    char Block[512];
    for (int I = 0; I != 2048; ++I, ++Blocks)
      if (read(From, Block, sizeof(Block)) != sizeof(Block) ||
          write(To, Block, sizeof(Block)) != sizeof(Block))
        return 1;
    lseek(From, 0, SEEK_SET);
    lseek(To, 0, SEEK_SET);
  } while (now() - Start < Limit);
  printf("%g\n", (now() - Start) / Blocks);
}
