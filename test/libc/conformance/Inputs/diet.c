// What comes from diet libc. Where glibc lacks a function, an equivalent stands in.
#define _GNU_SOURCE
#define SYSLOG_NAMES
#include <crypt.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#ifdef __GLIBC__
#define strlcpy(to, from, size) (size_t)snprintf(to, size, "%s", from)
#define timingsafe_bcmp memcmp
#define timingsafe_memcmp memcmp
#define md5crypt crypt
#define __write1(text) write(1, text, strlen(text))
#define __write2(text) write(2, text, strlen(text))
#else
#include <md5.h>
#include <write12.h>
int timingsafe_bcmp(const void *, const void *, size_t);
int timingsafe_memcmp(const void *, const void *, size_t);
#endif

static const char Letters[] = "ab,\x01\x80\xff";

static char letter(void) { return Letters[random() % (sizeof Letters - 1)]; }

static void fill(char *Text, long Length) {
  for (long I = 0; I < Length; ++I)
    Text[I] = letter();
  Text[Length] = 0;
}

static void dump(const char *Bytes, size_t Size) {
  while (Size--)
    printf("%02x", *Bytes++ & 255);
  puts("");
}

static long at(const char *Found, const char *Start) {
  return Found ? Found - Start : -1;
}

static void strings(void) {
  char A[32] = "", B[32] = "", Cuts[4], *Rest;
  fill(A, random() % 12), fill(B, random() % 12), fill(Cuts, random() % 3);
  int Byte = random() % 8 ? (int)(letter() + 256 * (random() % 3)) : 0;
  size_t Size = random() % 12;
  printf("%ld %ld ", at(strrchr(A, Byte), A), at(rindex(B, Byte), B));
  int Order = timingsafe_memcmp(A, B, Size);
  printf("%d %d ", (Order > 0) - (Order < 0), !timingsafe_bcmp(A, B, Size));
  char *Copy = Rest = strdup(A);
  for (char *Word; (Word = strsep(&Rest, Cuts));)
    printf("%ld,", at(Word, Copy));
  strcpy(Copy, A);
  for (char *Word = Copy; (Word = strtok(Word, Cuts)); Word = NULL)
    printf("%ld+%zu,", at(Word, Copy), strlen(Word));
  strcpy(Copy, A);
  for (char *Word = Copy; (Word = strtok_r(Word, Cuts, &Rest)); Word = NULL)
    printf("%ld+%ld,", at(Word, Copy), at(Rest, Copy));
  free(Copy);
  printf(" %ld", at(strcat(A, B), A));
  printf(" %zu ", strlcpy(B, A, Size));
  bcopy(A + 2, A + Size / 2, Size); // NOLINT(bugprone-unsafe-functions)
  bzero(A + 1, Size / 4);           // NOLINT(bugprone-unsafe-functions)
  explicit_bzero(B + 2, Size / 3);
  dump(A, sizeof A), dump(B, sizeof B);
}

static int compare(const void *A, const void *B) {
  return *(const char *)A - *(const char *)B;
}

static void numbers(void) {
  int Values[] = {0, 1, -1, 7, -7, 100, INT_MAX, -INT_MAX};
  for (int I = 0; I < 8; ++I) {
    int N = Values[I];
    long long Wide = N * 1000003LL;
    printf("%d %ld %lld %jd\n", abs(N), labs(N), llabs(Wide), imaxabs(Wide));
    for (int K = 1; K < 8; ++K) {
      div_t A = div(N, Values[K]);
      ldiv_t B = ldiv(N, Values[K]);
      lldiv_t C = lldiv(Wide, Values[K]);
      imaxdiv_t D = imaxdiv(Wide, Values[K]);
      printf("%d %d %ld %ld %lld %lld %jd %jd\n", A.quot, A.rem, B.quot, B.rem,
             C.quot, C.rem, D.quot, D.rem);
    }
  }
  const char Sorted[] = "bbbdffffhjj";
  for (size_t Count = 0; Count < sizeof Sorted; ++Count)
    for (char Key = 'a'; Key != 'l'; ++Key)
      printf("%ld ", at(bsearch(&Key, Sorted, Count, 1, compare), Sorted));
}

static void hashes(void) {
  for (long Length = 0; Length < 150; Length += 1 + Length / 3) {
    char Key[150];
    fill(Key, Length);
    puts(md5crypt(Key, Length % 2 ? "$1$salt$" : "$1$a.longer.salt"));
  }
#ifdef __GLIBC__
  puts("f96b697d7cb7938d525a2f31aaf161d0"); // From RFC 1321.
#else
  MD5_CTX Context;
  uint8_t Digest[16];
  MD5Init(&Context);
  MD5Update(&Context, (const uint8_t *)"message ", 8);
  MD5Update(&Context, (const uint8_t *)"digest", 6);
  MD5Final(Digest, &Context);
  dump((char *)Digest, sizeof Digest);
#endif
}

// diet libc's fgetpwent_r takes a descriptor.
static void users(void) {
  FILE *File = fopen("users", "w+");
  fputs("a:x:1:2:A:/a:/bin/sh\nbad:x:y:2:::\nb::4000000000:0:::\n", File);
  fseek(File, 0, SEEK_SET);
  struct passwd User, *Found;
  char Text[100];
#ifdef __GLIBC__
  FILE *Input = File;
#else
  int Input = fileno(File);
  fsetpwent(Input);
#endif
  while (fgetpwent_r(Input, &User, Text, sizeof Text, &Found) == 0)
    printf("%s %u %s\n", User.pw_name, User.pw_uid, User.pw_shell);
  fclose(File);
}

static void processes(void) {
  struct stat Status, Null;
  umask(022);
  unlink("fifo");
  printf("%d", mkfifo("fifo", 0666));
  printf(" %d", mkfifo("fifo", 0666) ? errno : 0);
  printf(" %o\n", stat("fifo", &Status) ? 0 : Status.st_mode);
  for (int Keep = 0; Keep < 2; ++Keep) {
    int Pipe[2], Ending;
    char Text[PATH_MAX];
    pipe(Pipe);
    if (fork() == 0) {
      int Result = daemon(Keep, Keep);
      fstat(STDOUT_FILENO, &Status), stat("/dev/null", &Null);
      dprintf(Pipe[1], "%d %d %d %d\n", Result, getsid(0) == getpid(),
              !strcmp(getcwd(Text, sizeof Text), "/"),
              Status.st_rdev == Null.st_rdev);
      _exit(1);
    }
    printf("%d", wait(&Ending) > 0);
    printf(" %d %d ", Ending, wait(NULL) < 0 ? errno : 0);
    fwrite(Text, 1, read(Pipe[0], Text, sizeof Text), stdout);
  }
}

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int I = 0; I < 300; ++I)
    strings();
  numbers();
  hashes();
  users();
  processes();
  for (const CODE *Code = facilitynames; Code->c_name; ++Code)
    printf("%s %d\n", Code->c_name, Code->c_val);
  for (const CODE *Code = prioritynames; Code->c_name; ++Code)
    printf("%s %d\n", Code->c_name, Code->c_val);
  printf("%zd\n", __write1("one "));
  printf("%zd\n", __write2("two "));
}
