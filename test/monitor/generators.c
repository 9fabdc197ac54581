// The system's cryptographic libraries give all variants the same random bytes,
// and others in each call, thread and process.
//
// RUN: %cc %s -o %t -DOPENSSL -lcrypto && %pair
// RUN: %cc %s -o %t -DOPENSSL -l:libcrypto.a -l:libz.so.1 -l:libzstd.so.1 \
// RUN:   && %pair
// RUN: %cc %s -o %t -DGNUTLS -lgnutls && %pair
// RUN: %cc %s -o %t -DGCRYPT -lgcrypt && %pair
// RUN: %cc %s -o %t && %pair

#include "Inputs/check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>

enum { Size = 32, Kinds = 2 };

#if defined(OPENSSL)
#include <openssl/core_names.h>
#include <openssl/rand.h>

static void draw(unsigned char *Bytes, int Kind) {
  EXPECT((Kind ? RAND_priv_bytes : RAND_bytes)(Bytes, Size) == 1);
}

/// A generator with a fixed seed keeps its results, and a failure its own.
static void checkLibrary(void) {
  unsigned char Seed[Size] = "a known answer", Bytes[Size];
  unsigned Strength = 128;
  OSSL_PARAM Settings[] = {
      OSSL_PARAM_uint(OSSL_RAND_PARAM_STRENGTH, &Strength),
      OSSL_PARAM_octet_string(OSSL_RAND_PARAM_TEST_ENTROPY, Seed, Size),
      OSSL_PARAM_END};
  EVP_RAND_CTX *Fixed =
      EVP_RAND_CTX_new(EVP_RAND_fetch(NULL, "TEST-RAND", NULL), NULL);
  EXPECT(EVP_RAND_instantiate(Fixed, 0, 0, NULL, 0, Settings) == 1);
  EXPECT(EVP_RAND_generate(Fixed, Bytes, Size, 0, 0, NULL, 0) == 1);
  EXPECT(!memcmp(Bytes, Seed, Size));
  EXPECT(EVP_RAND_generate(Fixed, Bytes, Size, 0, 0, NULL, 0) == 0);

  static unsigned char Many[200000];
  EXPECT(RAND_bytes(Many, sizeof(Many)) == 1);
  EXPECT(write(open("/dev/null", O_WRONLY), Many, sizeof(Many)) > 0);
}
#elif defined(GNUTLS)
#include <gnutls/crypto.h>

static void draw(unsigned char *Bytes, int Kind) {
  EXPECT(!gnutls_rnd(Kind ? GNUTLS_RND_KEY : GNUTLS_RND_NONCE, Bytes, Size));
}

static void checkLibrary(void) { EXPECT(gnutls_check_version(NULL)); }
#elif defined(GCRYPT)
#include <gcrypt.h>

static void draw(unsigned char *Bytes, int Kind) {
  if (Kind)
    gcry_randomize(Bytes, Size, GCRY_VERY_STRONG_RANDOM);
  else
    gcry_create_nonce(Bytes, Size);
}

/// Only the library sees what the monitor adds to its settings.
static void checkLibrary(void) {
  const char *Settings = "/etc/gcrypt/hwf.deny";
  EXPECT(gcry_check_version(NULL));
  EXPECT((open(Settings, O_RDONLY) < 0) == (access(Settings, R_OK) < 0));
}
#else
static int (*Generate)(unsigned char *, int);

static void draw(unsigned char *Bytes, int Kind) {
  EXPECT(Generate(Bytes, Size) == 1);
}

static void checkLibrary(void) {
  void *Library = dlopen("libcrypto.so", RTLD_NOW | RTLD_DEEPBIND);
  EXPECT(Library && (Generate = dlsym(Library, "RAND_bytes")));
}
#endif

/// Leaves the comparison to the monitor, as the bytes are written.
static void *writeSome(void *Fd) {
  unsigned char Bytes[Size];
  for (int Kind = 0; Kind != Kinds; ++Kind) {
    draw(Bytes, Kind);
    EXPECT(write(*(int *)Fd, Bytes, Size) == Size);
  }
  return NULL;
}

int main(void) {
  enum { Threads = 2, Count = (Threads + 3) * Kinds };
  int Fd = fileno(tmpfile()), Status = 1;
  EXPECT(fcntl(Fd, F_SETFL, O_APPEND) == 0);
  checkLibrary();
  writeSome(&Fd);
  pid_t Child = fork();
  writeSome(&Fd);
  if (!Child)
    _exit(0);
  EXPECT(waitpid(Child, &Status, 0) == Child && Status == 0);
  pthread_t Others[Threads];
  for (int I = 0; I != Threads; ++I)
    EXPECT(pthread_create(&Others[I], NULL, writeSome, &Fd) == 0);
  for (int I = 0; I != Threads; ++I)
    EXPECT(pthread_join(Others[I], NULL) == 0);

  unsigned char All[Count][Size];
  EXPECT(pread(Fd, All, sizeof(All), 0) == sizeof(All));
  for (int I = 0; I != Count; ++I)
    for (int J = 0; J != I; ++J)
      EXPECT(memcmp(All[I], All[J], Size) != 0);
  return 0;
}
