// RUN: %S/Inputs/compare %s %t
// Headers and functions beyond POSIX that programs written for glibc expect.
#define _GNU_SOURCE
#include <fnmatch.h>
#include <glob.h>
#include <locale.h>
#include <netinet/in.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <tgmath.h>
#include <time.h>
#include <unistd.h>

struct Item {
  int Value;
  TAILQ_ENTRY(Item) Link;
};

static void leave(int Signal) { _exit(0); }

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  TAILQ_HEAD(, Item) Queue = TAILQ_HEAD_INITIALIZER(Queue);
  struct Item Only = {.Value = IPV6_V6ONLY};
  TAILQ_INSERT_TAIL(&Queue, &Only, Link);
  printf("%d %d\n", TAILQ_FIRST(&Queue)->Value, accept4(-1, NULL, NULL, 0));
  printf("%zu %g\n", sizeof(sqrt(2.0f)), fabs(-1.5));
  printf("%s %s\n", canonicalize_file_name("/dev/../dev"),
         (char *)rawmemchr("needle", 'd'));
  printf("%ld %d\n", strtol_l("12", NULL, 8, newlocale(LC_ALL_MASK, "C", NULL)),
         arc4random_uniform(5) < 5);

  regex_t Pattern;
  regmatch_t Groups[2];
  regcomp(&Pattern, "^[[:alpha:]]+(a|ab|[0-9]{2})$", REG_EXTENDED);
  int Status = regexec(&Pattern, "item42", 2, Groups, 0);
  printf("%d %d %d\n", Status, (int)Groups[1].rm_so,
         fnmatch("*.[ch]", "a.c", 0));
  glob_t Found;
  glob("/dev/nul?", 0, NULL, &Found);
  puts(Found.gl_pathv[0]);

  char Text[8];
  volatile size_t Room = sizeof Text;
  __builtin___sprintf_chk(Text, 0, Room, "%d", 1234);
  puts(__builtin___strcat_chk(Text, "567", Room));
  signal(SIGABRT, leave);
  __builtin___strcat_chk(Text, "8", Room);
  return 1;
}
