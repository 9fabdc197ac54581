// A daemon that greets each client by name, with a bug: a long name overflows a
// heap block. It listens on the socket that systemd passes, or else on port
// 7070.

#include <netinet/in.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int openListener(void) {
  enum { FirstPassed = 3, Port = 7070 };
  const char *owner = getenv("LISTEN_PID");
  if (owner && strtol(owner, NULL, 10) == getpid())
    return FirstPassed;
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(Port)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
      listen(listener, SOMAXCONN) != 0) {
    perror("greeter");
    exit(1);
  }
  return listener;
}

static void announceReadiness(void) {
  const char *path = getenv("NOTIFY_SOCKET");
  struct sockaddr_un manager = {.sun_family = AF_UNIX};
  if (!path || strlen(path) >= sizeof manager.sun_path)
    return;
  memcpy(manager.sun_path, path, strlen(path) + 1);
  if (path[0] == '@')
    manager.sun_path[0] = 0;
  int out = socket(AF_UNIX, SOCK_DGRAM, 0);
  sendto(out, "READY=1", 7, 0, (struct sockaddr *)&manager,
         offsetof(struct sockaddr_un, sun_path) + strlen(path));
  close(out);
}

static void greet(int client) {
  char request[128] = "";
  if (read(client, request, sizeof request - 1) <= 0)
    return;
  char *name = calloc(16, 1);
  memcpy(name, request, strcspn(request, "\r\n"));
  dprintf(client, "hello %s\n", name);
  free(name);
}

int main(void) {
  int listener = openListener();
  signal(SIGCHLD, SIG_IGN);
  announceReadiness();
  for (;;) {
    int client = accept(listener, NULL, NULL);
    if (client >= 0 && fork() == 0) {
      greet(client);
      return 0;
    }
    close(client);
  }
}
