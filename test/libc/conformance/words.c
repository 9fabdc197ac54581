// RUN: %S/Inputs/compare %s %t
// wordexp, fmtmsg and ulimit.
#include <fmtmsg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <ulimit.h>
#include <wordexp.h>

int main(void) {
  setenv("WORDS", "two words", 1);
  wordexp_t Found;
  printf("%d\n", wordexp("a 'b c' $WORDS", &Found, WRDE_NOCMD));
  for (size_t I = 0; I < Found.we_wordc; ++I)
    puts(Found.we_wordv[I]);
  wordfree(&Found);
  printf("%d\n", wordexp("$(true)", &Found, WRDE_NOCMD) == WRDE_CMDSUB);

  printf("%d\n", fmtmsg(MM_NULLMC, "a:b", MM_INFO, "text", "", "") == MM_OK);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20});
  printf("%ld\n", ulimit(UL_GETFSIZE));
  return 0;
}
