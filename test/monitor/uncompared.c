// A file that --uncompared names gets the leader's bytes, even if the variants
// write different amounts at different times, and after it has been rotated.
// Other files are compared, and the sanitizer still checks the buffer.
//
// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %cc %s -o %t && %cc %s -o %t.other -DWHO=1
// DEFINE: %{run} = env PATH=/nonexistent %mvx_build/bin/mvx-run
// DEFINE: %{both} = --variant %t --variant %t.other --
// RUN: %t lines && mv log expected
// RUN: %{run} --uncompared=log %{both} lines && cmp log expected && rm log
// RUN: %{run} --uncompared=log --variant %t.other %{both} lines && rm log
// RUN: %exits 86 %{run} --uncompared=other %{both} lines && rm log
// RUN: %{run} --uncompared=log %{both} rotate && grep 0x log && grep 0x log.1
// RUN: %exits 86 %{run} --uncompared=log %{both} replace && not test -s data
// RUN: %{run} --uncompared=/dev/stderr %{both} stderr 2>&1 >out | grep 0x
// RUN: %exits 125 %{run} --uncompared=. %{both} 2>&1 | grep 'is a folder'
//
// RUN: %cc %s -o %t.other -fsanitize=address && rm -f log
// RUN: %exits 86 %{run} --uncompared=log %{both} overread 2>&1 | grep overflow
// RUN: not test -s log

#include "Inputs/check.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <time.h>

static int create(const char *Path) {
  return open(Path, O_WRONLY | O_CREAT | O_APPEND, 0600);
}

static void logAddress(int Fd) { EXPECT(dprintf(Fd, "%p\n", &Fd) > 0); }

static void writeLines(int Fd) {
  char *Line = WHO ? "a line that is a good deal longer\n" : "a line\n";
  ssize_t Size = (ssize_t)strlen(Line);
  struct iovec Parts[] = {{Line, Size}, {Line, Size}};
  EXPECT(write(Fd, Line, Size) == Size && writev(Fd, Parts, 2) == 2 * Size);
  FILE *Log = fdopen(dup(Fd), "a");
  for (int I = 0; I != 1500; ++I) {
    EXPECT(fputs(Line, Log) >= 0 && time(NULL) > 0);
    if (I % 100 == 0)
      EXPECT(write(STDOUT_FILENO, ".", 1) == 1);
  }
  EXPECT(fclose(Log) == 0);
}

int main(int Argc, char **Argv) {
  int Fd = create("log");
  if (!strcmp(Argv[1], "lines"))
    writeLines(Fd);
  if (!strcmp(Argv[1], "rotate")) {
    EXPECT(rename("log", "log.1") == 0);
    logAddress(create("log"));
    logAddress(Fd);
  }
  if (!strcmp(Argv[1], "replace")) {
    // The new file is likely to get the log's inode.
    EXPECT(close(Fd) == 0 && unlink("log") == 0);
    logAddress(create("data"));
  }
  if (!strcmp(Argv[1], "stderr"))
    logAddress(STDERR_FILENO);
  if (!strcmp(Argv[1], "overread"))
    write(Fd, calloc(8, 1), 8 + Argc);
  return 0;
}
