// A server with two planted bugs. It answers one connection on the port that it
// is given, or else its standard input, line by line:
//
//     read SITE LAST     reads a buffer of 8 bytes, at one of 8 places in the code
//     name LENGTH BYTE   fills a name of 8 bytes, which a function pointer follows

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Their addresses differ only in the low byte.
__attribute__((aligned(256), noinline)) const char *deny(void) {
  return "denied";
}
__attribute__((used, noinline)) const char *grant(void) { return "granted"; }

#define SITE(N)                                                                \
  static const char *read##N(const char *Buffer, int Last) {                   \
    for (int I = 0; I <= Last; ++I)                                            \
      if (Buffer[I] == 'a' + (N))                                              \
        return "found";                                                        \
    return "read";                                                             \
  }
// clang-format off
SITE(0) SITE(1) SITE(2) SITE(3) SITE(4) SITE(5) SITE(6) SITE(7)
static const char *(*const Sites[])(const char *, int) = {
    read0, read1, read2, read3, read4, read5, read6, read7};
// clang-format on

static const char *setName(int Length, int Byte) {
  static struct {
    char Name[8];
    const char *(*volatile Decide)(void);
  } User;
  User.Decide = deny;
  memset(&User, Byte, Length);
  return User.Decide();
}

int main(int Count, char **Words) {
  if (Count > 1) {
    struct sockaddr_in Address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(Words[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int Listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(Listener, (struct sockaddr *)&Address, sizeof(Address)) ||
        listen(Listener, 1))
      return 1;
    int Client = accept(Listener, NULL, NULL);
    dup2(Client, STDIN_FILENO);
    dup2(Client, STDOUT_FILENO);
  }
  char *Buffer = calloc(8, 1), Line[64] = "";
  for (char *Rest; fgets(Line, sizeof(Line), stdin); fflush(stdout)) {
    int First = (int)strtol(Line + strlen("read"), &Rest, 10);
    int Second = (int)strtol(Rest, NULL, 10);
    puts(*Line == 'r' ? Sites[First & 7](Buffer, Second)
                      : setName(First, Second));
  }
  free(Buffer);
}
