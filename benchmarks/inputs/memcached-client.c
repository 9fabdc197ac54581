// Usage: memcached-client PORT CONNECTIONS SECONDS
//
// Each connection sets a key, gets it nine times, and checks every reply.
// Prints the requests, the seconds, and the 50th, 95th and 99th percentiles of
// latency.

#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum { MostConnections = 256, MostRequests = 1 << 22, LineSize = 256 };

struct Client {
  int socket;
  unsigned requests;
  double asked;
  char expected[LineSize];
};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + ((double)time.tv_nsec / 1e9);
}

static void ask(struct Client *client) {
  char line[LineSize];
  unsigned round = client->requests / 10;
  unsigned key = (client->socket * 1000) + (round % 300);
  int size = 0;
  if (client->requests++ % 10 == 0) {
    size = snprintf(line, LineSize, "set %u 0 0 100\r\n%0100u\r\n", key, round);
    snprintf(client->expected, LineSize, "STORED\r\n");
  } else {
    size = snprintf(line, LineSize, "get %u\r\n", key);
    snprintf(client->expected, LineSize, "VALUE %u 0 100\r\n%0100u\r\nEND\r\n",
             key, round);
  }
  client->asked = now();
  if (write(client->socket, line, size) != size)
    err(1, "write");
}

static void takeReply(const struct Client *client) {
  char reply[LineSize];
  size_t size = strlen(client->expected);
  if (recv(client->socket, reply, size, MSG_WAITALL) != (ssize_t)size ||
      memcmp(reply, client->expected, size) != 0)
    errx(1, "a wrong reply");
}

static int compare(const void *a, const void *b) {
  float first = *(const float *)a, second = *(const float *)b;
  return (first > second) - (first < second);
}

int main(int count, char **words) {
  static struct Client clients[MostConnections];
  static float latencies[MostRequests];
  long connections = count == 4 ? strtol(words[2], NULL, 10) : 0;
  if (connections < 1 || connections > MostConnections)
    errx(2, "bad arguments");
  struct sockaddr_in server = {.sin_family = AF_INET,
                               .sin_port = htons(strtol(words[1], NULL, 10)),
                               .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int poller = epoll_create1(0);
  for (struct Client *next = clients; next != clients + connections; ++next) {
    next->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (next->socket < 0 ||
        connect(next->socket, (struct sockaddr *)&server, sizeof server))
      err(1, "connect");
    epoll_ctl(poller, EPOLL_CTL_ADD, next->socket,
              &(struct epoll_event){EPOLLIN, {next}});
  }
  double start = now(), end = start + strtod(words[3], NULL);
  for (int i = 0; i < connections; ++i)
    ask(&clients[i]);
  size_t done = 0;
  while (!done || (now() < end && done < MostRequests - MostConnections)) {
    struct epoll_event events[MostConnections];
    int ready = epoll_wait(poller, events, MostConnections, -1);
    for (int i = 0; i < ready; ++i) {
      struct Client *client = events[i].data.ptr;
      takeReply(client);
      latencies[done++] = (float)(now() - client->asked);
      ask(client);
    }
  }
  double seconds = now() - start;
  qsort(latencies, done, sizeof *latencies, compare);
  printf("%zu %f %f %f %f\n", done, seconds, latencies[done / 2],
         latencies[done * 95 / 100], latencies[done * 99 / 100]);
}
