/* Greets each client on the loopback interface from a thread of its own. A name
 * of more than 15 bytes overflows a buffer. Arguments: PORT [daemon] */

#include "check.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/socket.h>

static void *greet(void *Argument) {
  int Client = *(int *)Argument;
  char Request[128], *Name = malloc(16);
  ssize_t Size = read(Client, Request, sizeof(Request) - 1);
  Request[Size > 0 ? Size : 0] = 0;
  for (int I = 0; (Name[I] = Request[I]); ++I)
    continue;
  if (!strcmp(Request, "quit"))
    exit(0);
  dprintf(Client, "hello %s from %d", Name, getpid());
  close(Client);
  free(Name);
  free(Argument);
  return NULL;
}

int main(int Argc, char **Argv) {
  struct sockaddr_in Address = {.sin_family = AF_INET,
                                .sin_port = htons(strtol(Argv[1], NULL, 10)),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int Listener = socket(AF_INET, SOCK_STREAM, 0), On = 1;
  EXPECT(setsockopt(Listener, SOL_SOCKET, SO_REUSEADDR, &On, sizeof(On)) == 0);
  EXPECT(bind(Listener, (struct sockaddr *)&Address, sizeof(Address)) == 0);
  EXPECT(listen(Listener, 8) == 0);
  if (Argc > 2) {
    EXPECT(daemon(0, 0) == 0);
    EXPECT(getuid() != 0 || (setgid(65534) == 0 && setuid(65534) == 0));
  }
  alarm(120);
  for (;;) {
    pthread_t Thread;
    int *Client = malloc(sizeof(int));
    EXPECT((*Client = accept(Listener, NULL, NULL)) >= 0);
    EXPECT(pthread_create(&Thread, NULL, greet, Client) == 0);
    pthread_detach(Thread);
  }
}
