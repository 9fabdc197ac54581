/* Becomes a daemon, executes itself again, and writes its ID to a file. */

#include "../../monitor/Inputs/check.h"

int main(int Argc, char **Argv) {
  if (Argc == 1) {
    EXPECT(daemon(1, 0) == 0);
    return execl(Argv[0], Argv[0], "pid", NULL);
  }
  FILE *File = fopen("new", "w");
  EXPECT(fprintf(File, "%d\n", getpid()) > 0 && fclose(File) == 0);
  EXPECT(rename("new", Argv[1]) == 0);
  return (int)sleep(60);
}
