/* crypt_r. It accepts the settings that libxcrypt does, for the hashes that
 * musl has, and fails as libxcrypt does on all others: with a text that starts
 * with `*` and differs from the setting, so that it matches no stored hash. */
#define _GNU_SOURCE
#include <crypt.h>
#include <errno.h>
#include <string.h>

#define LONGEST_KEY 511
#define DES_KEY_SIZE 8
#define DES_HASH_SIZE 11
#define DES_SALT_SIZE 2
#define MOST_DES_BLOCKS 16

static const char digits[] = "0123456789";
static const char base64[] =
    "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

static int startsWith(const char *text, const char *prefix) {
  return !strncmp(text, prefix, strlen(prefix));
}

static int suitsPasswordFile(const char *setting) {
  for (const unsigned char *next = (const void *)setting; *next; ++next)
    if (*next <= ' ' || *next > '~' || strchr("!*:;\\", *next))
      return 0;
  return 1;
}

/* musl would raise too few rounds to its minimum. */
static int hasValidRounds(const char *salt) {
  if (!startsWith(salt, "rounds="))
    return 1;
  const char *count = strchr(salt, '=') + 1;
  size_t length = strspn(count, digits);
  return *count != '0' && length >= 4 && length <= 9;
}

/* "bigcrypt": each further block of the key is salted by the last one's hash.
 */
static char *chainDes(const char *key, const char *salt, char *output) {
  char *end = mempcpy(output, salt, DES_SALT_SIZE);
  size_t length = strnlen(key, DES_KEY_SIZE * MOST_DES_BLOCKS);
  for (size_t done = 0; done < length; done += DES_KEY_SIZE) {
    char block[32];
    if (*__crypt_des(key + done, salt, block) == '*')
      return 0;
    salt = end;
    end = stpcpy(end, block + DES_SALT_SIZE);
  }
  return output;
}

static char *hash(const char *key, const char *setting, char *output) {
  if (!suitsPasswordFile(setting))
    return 0;
  if (startsWith(setting, "$1$"))
    return __crypt_md5(key, setting, output);
  if (startsWith(setting, "$2") && setting[2] && setting[3] == '$')
    return __crypt_blowfish(key, setting, output);
  if (startsWith(setting, "$5$") && hasValidRounds(setting + 3))
    return __crypt_sha256(key, setting, output);
  if (startsWith(setting, "$6$") && hasValidRounds(setting + 3))
    return __crypt_sha512(key, setting, output);
  if (*setting == '_' && strspn(setting + 1, base64) >= 8)
    return __crypt_des(key, setting, output);
  if (strspn(setting, base64) < DES_SALT_SIZE)
    return 0;
  if (strlen(key) > DES_KEY_SIZE &&
      strlen(setting) > DES_SALT_SIZE + DES_HASH_SIZE)
    return chainDes(key, setting, output);
  return __crypt_des(key, setting, output);
}

char *__crypt_r(const char *key, const char *setting, struct crypt_data *data) {
  /* The setting may be the last result. */
  char output[sizeof data->__buf];
  int tooLong = key && strnlen(key, LONGEST_KEY + 1) > LONGEST_KEY;
  const char *result =
      key && setting && !tooLong ? hash(key, setting, output) : 0;
  if (!result || *result == '*') {
    errno = setting && tooLong ? ERANGE : EINVAL;
    result = setting && startsWith(setting, "*0") ? "*1" : "*0";
  }
  return strcpy(data->__buf, result);
}

weak_alias(__crypt_r, crypt_r);
