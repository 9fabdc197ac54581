// RUN: rm -rf %t && %S/Inputs/compare %s %t
// utmp and wtmp: a seeded series of calls, and the files that it leaves.
#define _GNU_SOURCE
#include "Inputs/root.h"

#include <errno.h>
#include <string.h>
#include <utmp.h>
#include <utmpx.h>

static void show(const void *Record) {
  const struct utmp *U = Record;
  if (U)
    printf("%d %d %s %.4s %d\n", U->ut_type, U->ut_pid, U->ut_line, U->ut_id,
           (int)U->ut_tv.tv_sec);
  else
    printf("none %d\n", errno);
}

static void dump(const char *Path) {
  FILE *File = fopen(Path, "r");
  unsigned Hash = 0, Size = 0;
  for (int Byte; (Byte = getc(File)) != EOF; ++Size)
    Hash = Hash * 31 + Byte;
  printf("%s: %u bytes, %x\n", Path, Size, Hash);
  fclose(File);
}

static void step(int Number) {
  struct utmp U;
  memset(&U, 0, sizeof U);
  U.ut_type = (short)(1 + random() % 8);
  U.ut_pid = U.ut_session = U.ut_addr_v6[3] = U.ut_tv.tv_sec = Number;
  sprintf(U.ut_line, "tty%ld", random() % 4);
  strcpy(U.ut_id, &"abc"[random() % 4]);
  struct utmpx X;
  memset(&X, 0, sizeof X);
  getutmpx(&U, &X);
  getutmp(&X, &U);
  int Extended = random() % 2 == 0;
  errno = 0;
  switch (random() % 8) {
  case 0:
    return show(Extended ? (void *)getutxent() : getutent());
  case 1:
    return show(Extended ? (void *)getutxid(&X) : getutid(&U));
  case 2:
    return show(Extended ? (void *)getutxline(&X) : getutline(&U));
  case 3:
    return show(Extended ? (void *)pututxline(&X) : pututline(&U));
  case 4:
    return Extended ? updwtmpx("/log", &X) : updwtmp("/log", &U);
  case 5:
    return Extended ? endutxent() : endutent();
  default:
    return Extended ? setutxent() : setutent();
  }
}

int main(void) {
  enterPrivateRoot();
  printf("%zu %zu %zu\n", sizeof(struct utmp), sizeof(struct utmpx),
         sizeof(struct lastlog));
  show(getutent());
  char Name[] = "/records";
  writeFile(Name, "part of a record");
  writeFile("/log", "part of a record");
  printf("%d", utmpxname("/other"));
  printf(" %d\n", utmpname(Name));
  Name[1] = 0;
  for (int I = 0; I < 1000; ++I)
    step(I);
  dump("/records");
  dump("/log");

  writeFile(_PATH_WTMP, "");
  logwtmp("tty1", "ann", "host");
  logwtmp("tty1", "", "");
  utmpname(_PATH_WTMP);
  for (struct utmp *U; (U = getutent());)
    printf("%d %s [%s] [%s] %d %d\n", U->ut_type, U->ut_line, U->ut_user,
           U->ut_host, U->ut_pid == getpid(), U->ut_tv.tv_sec > 1600000000);
}
