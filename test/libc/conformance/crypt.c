// RUN: env ONE_REFERENCE=1 %S/Inputs/compare %s %t -lcrypt
// Password hashes, against libxcrypt.
#define _GNU_SOURCE
#include <crypt.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __GLIBC__
// libxcrypt keeps these for old programs alone.
void setkey(const char *Key);
void encrypt(char *Block, int Decrypt);
__asm__(".symver setkey, setkey@GLIBC_2.2.5\n"
        ".symver encrypt, encrypt@GLIBC_2.2.5");
#else
#include <unistd.h>
#endif

static void show(const char *Key, const char *Setting) {
  static struct crypt_data Data;
  errno = 0;
  const char *Hash = crypt(Key, Setting);
  printf("%zu [%s] %s %d", strlen(Key), Setting, Hash,
         *Hash == '*' ? errno : 0);
  printf(" %d\n", *Hash == '*' || !strcmp(crypt_r(Key, Hash, &Data), Hash));
}

static void hashes(void) {
  const char *Valid[] = {"ab",
                         "abcdefghijklm",
                         "abcdefghijklmn",
                         "_J9..salt",
                         "$1$salt$",
                         "$5$rounds=1000$salt",
                         "$6$rounds=1000$$",
                         "$2a$04$abcdefghijklmnopqrstuu",
                         "$2b$04$abcdefghijklmnopqrstuu",
                         "$2x$04$abcdefghijklmnopqrstuu",
                         "$2y$04$abcdefghijklmnopqrstuv"};
  const size_t Lengths[] = {0, 8, 9, 73, 511, 512};
  for (size_t I = 0; I < sizeof Valid / sizeof *Valid; ++I)
    for (size_t K = 0; K < sizeof Lengths / sizeof *Lengths; ++K) {
      char Key[513] = "";
      for (size_t N = 0; N < Lengths[K]; ++N)
        Key[N] = (char)(1 + random() % 255);
      show(Key, Valid[I]);
    }

  const char *Odd[] = {"",
                       "a",
                       "!",
                       "*",
                       "*0",
                       "*1",
                       "x",
                       "!ab",
                       "a-",
                       "ab:",
                       "ab-",
                       "a\xe4",
                       "ab c",
                       "$",
                       "$$",
                       "$1",
                       "$1$",
                       "$1$a-b$",
                       "$1$longer.than.eight$x",
                       "$1$a;b",
                       "$9$salt$",
                       "$5$",
                       "$6$a.salt.of.more.than.16.letters$",
                       "$5$rounds=999$a",
                       "$5$rounds=01000$a",
                       "$6$rounds=1000",
                       "$6$rounds=$a",
                       "$6$rounds=1000000000$a",
                       "$6$rounds=1000x$a",
                       "$6$a\nb",
                       "_",
                       "_J9..sal",
                       "_J9..sal-",
                       "_/...salt",
                       "$2$04$abcdefghijklmnopqrstuu",
                       "$2c$04$abcdefghijklmnopqrstuu",
                       "$2b$03$abcdefghijklmnopqrstuu",
                       "$2b$32$abcdefghijklmnopqrstuu",
                       "$2b$04$short"};
  for (size_t I = 0; I < sizeof Odd / sizeof *Odd; ++I)
    show("password", Odd[I]);
}

// A hash that the library lacks fails as an unknown one does in libxcrypt.
static void lackedHashes(void) {
  const char *Lacked[] = {
      "$y$j9T$saltsalt$", "$gy$j9T$saltsalt$", "$7$CU..../....salt$",
      "$sha1$4$salt$",    "$md5$salt$",        "$3$",
      "_....salt"};
  for (size_t I = 0; I < sizeof Lacked / sizeof *Lacked; ++I) {
#ifdef __GLIBC__
    Lacked[I] = "$unknown$";
#endif
    errno = 0;
    printf("%s", crypt("password", Lacked[I]));
    printf(" %d\n", errno);
  }
}

int main(void) {
  hashes();
  lackedHashes();
  char Key[64], Block[64];
  for (int I = 0; I < 64; ++I)
    Key[I] = (char)(random() % 2), Block[I] = (char)(random() % 2);
  setkey(Key);
  for (int Decrypt = 0; Decrypt < 2; ++Decrypt) {
    encrypt(Block, Decrypt);
    for (int I = 0; I < 64; ++I)
      putchar('0' + Block[I]);
    puts("");
  }
}
