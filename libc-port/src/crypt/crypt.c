/* musl's has too little room for the longest hash. */
#include <crypt.h>

char *crypt(const char *key, const char *setting) {
  static struct crypt_data data;
  return __crypt_r(key, setting, &data);
}
