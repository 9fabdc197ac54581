// OpenSSL and libgcrypt keep tables among their instructions.
//
// RUN: %cc %s -lcrypto -lgcrypt -o %t && %t > %t.native
// RUN: %isr %t | diff %t.native -
// Other code is used on a processor without extensions.
// RUN: env OPENSSL_ia32cap=0:0 %isr %t | diff %t.native -

#include "../monitor/Inputs/check.h"

#include <gcrypt.h>
#include <openssl/evp.h>

static unsigned char Data[4096],
    Key[64] = "0123456789abcdefghijklmnopqrstuvwxyz";

static void print(const char *Name, const unsigned char *Bytes, size_t Size) {
  printf("%s ", Name);
  for (size_t I = 0; I != Size; ++I)
    printf("%02x", Bytes[I]);
  puts("");
}

int main(void) {
  static const char *const Digests[] = {"MD5", "SHA1", "SHA256", "SHA512",
                                        "SHA3-256"};
  static const char *const Ciphers[] = {"AES-128-CBC", "AES-256-GCM",
                                        "AES-128-XTS", "CAMELLIA-128-CBC",
                                        "ChaCha20-Poly1305"};
  unsigned char Out[sizeof Data + 64];
  for (unsigned I = 0; I != 5; ++I) {
    size_t Size = 0;
    EXPECT(EVP_Q_digest(NULL, Digests[I], NULL, Data, sizeof Data, Out, &Size));
    print(Digests[I], Out, Size);
    gcry_md_hash_buffer(gcry_md_map_name(Digests[I]), Out, Data, sizeof Data);
    print(Digests[I], Out, Size);

    int Length = 0;
    EVP_CIPHER_CTX *Context = EVP_CIPHER_CTX_new();
    EXPECT(
        EVP_EncryptInit(Context, EVP_get_cipherbyname(Ciphers[I]), Key, Key));
    EXPECT(EVP_EncryptUpdate(Context, Out, &Length, Data, sizeof Data));
    print(Ciphers[I], Out + Length - 16, 16);
  }

  size_t Size = sizeof Out;
  EVP_PKEY *Pair = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
  EVP_MD_CTX *Context = EVP_MD_CTX_new();
  EXPECT(EVP_DigestSignInit(Context, NULL, EVP_sha256(), NULL, Pair));
  EXPECT(EVP_DigestSign(Context, Out, &Size, Data, sizeof Data));
  EXPECT(EVP_DigestVerifyInit(Context, NULL, EVP_sha256(), NULL, Pair));
  EXPECT(EVP_DigestVerify(Context, Out, Size, Data, sizeof Data) == 1);
}
