// RUN: rm -rf %t && %S/Inputs/compare %s %t
// Users, groups, shadow passwords, shells and login names, from tidy files and
// from seeded jumbles.
#define _GNU_SOURCE
#include "Inputs/root.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <shadow.h>
#include <string.h>

static char Buffer[1 << 18];

static void showUser(const struct passwd *U) {
  if (!U)
    puts("no user");
  else
    printf("user [%s] [%s] %u %u [%s] [%s] [%s]\n", U->pw_name, U->pw_passwd,
           U->pw_uid, U->pw_gid, U->pw_gecos, U->pw_dir, U->pw_shell);
}

static void showGroup(const struct group *G) {
  if (!G) {
    puts("no group");
    return;
  }
  printf("group [%s] [%s] %u", G->gr_name, G->gr_passwd, G->gr_gid);
  for (char **Member = G->gr_mem; *Member; ++Member)
    printf(" [%s]", *Member);
  puts("");
}

static void showShadow(const struct spwd *S) {
  if (!S)
    puts("no shadow");
  else
    printf("shadow [%s] [%s] %ld %ld %ld %ld %ld %ld %lu\n", S->sp_namp,
           S->sp_pwdp, S->sp_lstchg, S->sp_min, S->sp_max, S->sp_warn,
           S->sp_inact, S->sp_expire, S->sp_flag);
}

static void listAll(void) {
  setpwent(), setgrent(), setspent(), setusershell();
  for (struct passwd *U; (U = getpwent());)
    showUser(U);
  for (struct group *G; (G = getgrent());)
    showGroup(G);
  for (struct spwd *S; (S = getspent());)
    showShadow(S);
  for (char *Shell; (Shell = getusershell());)
    printf("shell [%s]\n", Shell);
  endpwent(), endgrent(), endspent(), endusershell();
}

static void lookUp(const char *Name, unsigned Number) {
  errno = 0;
  showUser(getpwnam(Name));
  showUser(getpwuid(Number));
  showGroup(getgrnam(Name));
  showGroup(getgrgid(Number));
  showShadow(getspnam(Name));
  struct passwd User, *U;
  struct group Group, *G;
  struct spwd Shadow, *S;
  printf("%d ", getpwnam_r(Name, &User, Buffer, sizeof Buffer, &U));
  showUser(U);
  printf("%d ", getpwuid_r(Number, &User, Buffer, sizeof Buffer, &U));
  showUser(U);
  printf("%d ", getgrnam_r(Name, &Group, Buffer + 1, sizeof Buffer - 1, &G));
  showGroup(G);
  printf("%d ", getgrgid_r(Number, &Group, Buffer, sizeof Buffer, &G));
  showGroup(G);
  printf("%d ", getspnam_r(Name, &Shadow, Buffer, sizeof Buffer, &S));
  showShadow(S);
}

// A short buffer, and a lookup, both leave the position where it was.
static void keepPosition(void) {
  struct passwd User, *U;
  struct group Group, *G;
  struct spwd Shadow, *S;
  printf("%d\n", getpwnam_r("ann", &User, Buffer, 4, &U));
  for (size_t Step = 0; Step < 16; ++Step) {
    size_t Size = Step == 2 ? 8 : sizeof Buffer;
    printf("%d ", getpwent_r(&User, Buffer, Size, &U));
    showUser(U);
    printf("%d ", getgrent_r(&Group, Buffer, Size, &G));
    showGroup(G);
    printf("%d ", getspent_r(&Shadow, Buffer, Size, &S));
    showShadow(S);
    getpwnam("last"), getgrnam("last"), getspnam("last");
  }
  endpwent(), endgrent(), endspent();
}

static void manyGroups(void) {
  FILE *File = fopen("/etc/group", "w");
  for (int I = 0; I < 300; ++I)
    fprintf(File, "g%d:x:%d:%s\n", I, I, I % 3 ? "ann,many" : "manyother");
  fputs("crowd:x:999:", File);
  for (int I = 0; I < 9000; ++I)
    fprintf(File, "member%d,", I);
  fputs("many\n", File);
  fclose(File);
  showGroup(getgrnam("crowd"));
  static gid_t List[400];
  for (int Room = 0; Room <= 400; Room = Room * 7 + 1) {
    int Count = Room, Result = getgrouplist("many", 2, List, &Count);
    printf("%d %d:", Result, Count);
    for (int I = 0; I < Count && I < Room; ++I)
      printf(" %u", List[I]);
    puts("");
  }
  for (int I = 0; I < 2; ++I) {
    printf("initgroups %d", initgroups(I ? "absent" : "many", 2));
    printf(" %d\n", getgroups(0, NULL));
  }
}

static void streams(void) {
  FILE *File = fopen("/etc/written", "w+");
  struct passwd Users[] = {{"a", "x", 1, 4000000000, "A:B\nC", "/", "/bin/sh"},
                           {"b", NULL, 2, 2, NULL, NULL, NULL},
                           {"c:d", "x", 3, 3, "", "/", ""},
                           {"e", "x", 3, 3, "", "/", "sh\nroot::0:0:::"}};
  for (int I = 0; I < 4; ++I)
    printf("putpwent %d\n", putpwent(&Users[I], File));
  fseek(File, 0, SEEK_SET);
  for (struct passwd *U; (U = fgetpwent(File));)
    showUser(U);
  fclose(File);
}

static void logins(void) {
  setenv("LOGNAME", "anyone", 1);
  close(STDIN_FILENO);
  const char *Ids[] = {"1000", "4294967295", "77", ""};
  for (int I = 0; I < 4; ++I) {
    writeFile("/proc/self/loginuid", Ids[I]);
    // Versions of glibc differ in the error for a user without a name.
    printf("%s %d", shown(getlogin()), getlogin_r(Buffer, 3) == ERANGE);
    printf(" %d\n", getlogin_r(Buffer, 4) == 0);
  }
  printf("%s %s\n", shown(cuserid(NULL)), cuserid(Buffer));
}

static void writeJumble(const char *Path) {
  const char *Pieces[] = {":", ":", ":", ":",  "1:", "20:", "3:", "7:",  "0",
                          "a", ",", " ", "/b", "#",  "x:",  "\t", "5:6:"};
  FILE *File = fopen(Path, "w");
  for (int Line = 0; Line < 1500; ++Line) {
    fputs("a:", File);
    for (long Count = random() % 12; Count; --Count)
      fputs(Pieces[random() % (sizeof Pieces / sizeof *Pieces)], File);
    fputs("\n", File);
  }
  fclose(File);
}

int main(void) {
  enterPrivateRoot();
  listAll();
  showUser(getpwnam("root"));
  writeFile("/etc/passwd", "root:x:0:0:Root:/root:/bin/sh\n"
                           "#old:x:0:0::/:\n\n"
                           "  ann:x:1000:1000:Ann,,,:/home/ann:/bin/a:b\n"
                           "empty:x::0:::\nword:x:1a:0:::\nshort:x:5:5\n"
                           "big:x:4294967294:4294967294:::\n"
                           "last:x:9:9::/:/bin/no-newline");
  writeFile("/etc/group", "root:x:0:\n#old:x:0:ann\n\nann:x:1000:a, b,,c\n"
                          "empty:x::ann\nshort:x:5\nlast:x:9:no,newline");
  writeFile("/etc/shadow", "root:*:19000:0:99999:7:::\n#old::1:2:3::::\n"
                           "ann:$6$a$b:1:2:3:4:5:6:7\nempty::::::::\n"
                           "short:x:1:2:3\nword:x:a:2:3::::\nlast:!:1::::::");
  writeFile("/etc/shells", "# /bin/comment\n/bin/sh\n\n  /bin/a  # why\n"
                           "screen\n/bin/b#c\n");
  listAll();
  const char *Names[] = {"root",  "ann",  "an",  "#old", "empty", "word",
                         "short", "last", "big", "",     "root:x"};
  const unsigned Numbers[] = {0, 1000, 5, 9, 1, 4294967294};
  for (size_t I = 0; I < sizeof Names / sizeof *Names; ++I)
    lookUp(Names[I], Numbers[I % 6]);
  keepPosition();
  streams();
  logins();
  manyGroups();
  writeJumble("/etc/passwd"), writeJumble("/etc/group");
  writeJumble("/etc/shadow"), writeJumble("/etc/shells");
  listAll();
}
