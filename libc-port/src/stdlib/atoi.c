/* On glibc these are strtol, so they saturate on overflow. */
#include <stdlib.h>

weak int atoi(const char *text) { return (int)strtol(text, 0, 10); }
weak long atol(const char *text) { return strtol(text, 0, 10); }
weak long long atoll(const char *text) { return strtoll(text, 0, 10); }
