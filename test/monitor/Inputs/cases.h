/* For programs that each-case.py runs. Without arguments such a program lists
 * its cases. "N bad" commits error N, and "N good" runs its clean twin. */
#ifndef MVX_TEST_CASES_H
#define MVX_TEST_CASES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int Wanted;
/* 1 for the error, and 0 for its twin. */
static volatile int Bad;
static volatile long Result;

static inline void chooseCase(int Argc, char **Argv) {
  Wanted = Argc == 3 ? (int)strtol(Argv[1], NULL, 10) : 0;
  Bad = Wanted && !strcmp(Argv[2], "bad");
}

static inline int isChosen(int Line, const char *Report) {
  if (!Wanted)
    printf("%d %s\n", Line, Report);
  return Line == Wanted;
}

/* Report is a regular expression that the alarm must match. */
#define CASE(Report, ...)                                                      \
  if (isChosen(__LINE__, Report))                                              \
  Result = (long)(__VA_ARGS__)

#endif
