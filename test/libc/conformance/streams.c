// RUN: %S/Inputs/compare %s %t
// Streams: positions, pushing back, errors, and when output leaves the buffer.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  // Both streams go to one file, so the order shows stdout's buffering.
  printf("%d\n", puts("buffered"));
  fputs("unbuffered\n", stderr);
  if (fork() == 0)
    exit(0);
  wait(NULL);

  char Name[] = "streamXXXXXX", Text[64] = "";
  FILE *File = fdopen(mkstemp(Name), "w+");
  printf("%d\n", fputs("one\ntwo\nthree\n", File));
  fseek(File, 0, SEEK_SET);
  fgetc(File);
  ungetc('O', File);
  printf("%zu %s\n", fread(Text, 1, 5, File), Text);
  fputs("WO", File);
  printf("%ld\n", ftell(File));
  fclose(File);

  File = fopen(Name, "a");
  printf("%ld\n", ftell(File));
  int Got = fgetc(File);
  printf("%d %d %s\n", Got, ferror(File) != 0, strerror(errno));
  static char Buffer[BUFSIZ];
  File = freopen(Name, "r", File);
  setvbuf(File, Buffer, _IOFBF, sizeof Buffer);
  char *Line = NULL;
  size_t Size = 0;
  while (getline(&Line, &Size, File) > 0)
    printf("%s", Line);
  printf("%d %d\n", feof(File) != 0, fopen(Name, "wx") == NULL);
  fclose(File);
  printf("%d\n", remove(Name));

  File = open_memstream(&Line, &Size);
  fprintf(File, "%05d", 42);
  fclose(File);
  File = fmemopen(Line, Size, "r");
  printf("%s\n", fgets(Text, 5, File));
  File = popen("echo piped; exit 3", "r"); // NOLINT(bugprone-command-processor)
  printf("%s", fgets(Text, sizeof Text, File));
  printf("%d\n", WEXITSTATUS(pclose(File)));
  File = fopen("/dev/full", "w");
  fputs("lost", File);
  printf("%d\n", fflush(File));
  perror("full");
  return 0;
}
