// RUN: %S/Inputs/compare %s %t
// getopt and its long forms on seeded command lines: results, messages and the
// order in which they leave argv.
#include <getopt.h>
#include <stdio.h>

static unsigned pick(unsigned Count) {
  static unsigned State = 1;
  State = State * 1664525 + 1013904223;
  return (State >> 16) % Count;
}

int main(void) {
  static char *const Words[] = {
      "-a",      "-ab",        "-b",     "-bx",   "-c",      "-cx",
      "-x",      "-",          "--",     "file",  "other",   "--all",
      "--all=1", "--al",       "--size", "--s=3", "--size=", "--colour",
      "--co",    "--colour=x", "--no",   "-size", "-al",     "--flag"};
  static const char *const Shorts[] = {"ab:c::", ":ab:c::", "+ab:", "-ab:"};
  int Flag = 0;
  const struct option Longs[] = {{"all", no_argument, NULL, 'a'},
                                 {"size", required_argument, NULL, 's'},
                                 {"colour", optional_argument, NULL, 'c'},
                                 {"count", required_argument, NULL, 'n'},
                                 {"flag", no_argument, &Flag, 7},
                                 {NULL, 0, NULL, 0}};
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int Round = 0; Round < 1500; ++Round) {
    char *Argv[8] = {"tool"};
    int Argc = 1 + (int)pick(7);
    const char *Short = Shorts[pick(4)];
    printf("\n%d %s", Round % 3, Short);
    for (int I = 1; I < Argc; ++I)
      printf(" %s", Argv[I] = Words[pick(sizeof Words / sizeof Words[0])]);
    optind = Flag = 0;
    for (int Result = 0; Result != -1;) {
      int Index = -1;
      Result = Round % 3 == 0 ? getopt(Argc, Argv, Short)
               : Round % 3 == 1
                   ? getopt_long(Argc, Argv, Short, Longs, &Index)
                   : getopt_long_only(Argc, Argv, Short, Longs, &Index);
      printf(" [%d %d %d %s %d]", Result, optind, Index, optarg ? optarg : "",
             Result == '?' || Result == ':' ? optopt : Flag);
    }
    for (int I = 1; I < Argc; ++I)
      printf(" %s", Argv[I]);
  }
  return 0;
}
