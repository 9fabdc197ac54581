// Harmless calls that few programs make give what they give natively, whatever
// lies in the bytes that the kernel ignores.
//
// RUN: %cc %s -o %t && %as_native %t && %t | grep done
// RUN: %cc -m32 %s -o %t && %as_native %t && %t | grep done
// RUN: mvx-cc -D_GNU_SOURCE --distribute=asan -n 2 %s -o %t && %t | grep done

#include "Inputs/check.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timex.h>

static struct sockaddr_in internet(uint32_t Address) {
  return (struct sockaddr_in){AF_INET, 0, {htonl(Address)}};
}

static void filters(void) {
  struct sock_filter Rules[] = {BPF_STMT(BPF_LD | BPF_IMM, 3),
                                BPF_STMT(BPF_RET | BPF_K, 71)},
                     Back[2] = {0};
  struct sock_fprog Program;
  scribble(&Program, sizeof(Program));
  Program.len = 2;
  Program.filter = Rules;
  int Socket = socket(AF_INET, SOCK_DGRAM, 0);
  socklen_t Count = 2;
  EXPECT(!setsockopt(Socket, SOL_SOCKET, SO_ATTACH_FILTER, &Program,
                     sizeof(Program)));
  EXPECT(!getsockopt(Socket, SOL_SOCKET, SO_GET_FILTER, Back, &Count));
  EXPECT(Count == 2 && Back[1].k == 71);
  EXPECT(setsockopt(Socket, SOL_PACKET, PACKET_FANOUT_DATA, &Program,
                    sizeof(Program)) == -1);

  // No interface has this number, so nothing is joined.
  struct group_source_req Join;
  scribble(&Join, sizeof(Join));
  Join.gsr_interface = 1 << 30;
  *(struct sockaddr_in *)&Join.gsr_group = internet(0xe8000001);
  *(struct sockaddr_in *)&Join.gsr_source = internet(INADDR_LOOPBACK);
  EXPECT_ERROR(setsockopt(Socket, IPPROTO_IP, MCAST_JOIN_SOURCE_GROUP, &Join,
                          sizeof(Join)),
               ENODEV);
}

static void discard(void) {
  int Listener = socket(AF_INET, SOCK_STREAM, 0);
  int Client = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in Own = internet(INADDR_LOOPBACK);
  socklen_t Size = sizeof(Own);
  EXPECT(!bind(Listener, (struct sockaddr *)&Own, Size));
  EXPECT(!getsockname(Listener, (struct sockaddr *)&Own, &Size));
  EXPECT(!listen(Listener, 1));
  EXPECT(!connect(Client, (struct sockaddr *)&Own, Size));
  int Server = accept(Listener, NULL, NULL);
  EXPECT(write(Client, "0123456789abcdefghijklmn", 24) == 24);

  // TCP leaves the buffer as it is.
  char Buffer[8], Before[8];
  scribble(Buffer, sizeof(Buffer));
  memcpy(Before, Buffer, sizeof(Buffer));
  struct iovec Part = {Buffer, sizeof(Buffer)};
  struct msghdr Message = {.msg_iov = &Part, .msg_iovlen = 1};
  EXPECT(recv(Server, Buffer, 8, MSG_TRUNC) == 8);
  EXPECT(recvmsg(Server, &Message, MSG_TRUNC) == 8);
  EXPECT(syscall(SYS_recvfrom, Server, NULL, INT32_MAX, MSG_TRUNC, 0, 0) == 8);
  EXPECT(!memcmp(Before, Buffer, sizeof(Buffer)));

  // A datagram's start is written.
  int Pair[2];
  EXPECT(!socketpair(AF_UNIX, SOCK_DGRAM, 0, Pair));
  EXPECT(write(Pair[0], "datagram's end", 14) == 14);
  EXPECT(syscall(SYS_recvfrom, Pair[1], Buffer, 8, MSG_TRUNC, 0, 0) == 14);
  EXPECT(!memcmp(Buffer, "datagram", 8));
}

static void notify(void) {
  char Name[32];
  snprintf(Name, sizeof(Name), "/mvx-test-%d", getpid());
  struct mq_attr Small = {.mq_maxmsg = 1, .mq_msgsize = 1};
  mqd_t Queue = mq_open(Name, O_CREAT | O_RDWR, 0600, &Small);
  if (Queue < 0 && errno == ENOSYS)
    return;
  mq_unlink(Name);
  sigset_t Set;
  sigemptyset(&Set);
  sigaddset(&Set, SIGUSR1);
  sigprocmask(SIG_BLOCK, &Set, NULL);
  struct sigevent Event = {.sigev_notify = SIGEV_SIGNAL,
                           .sigev_signo = SIGUSR1,
                           .sigev_value.sival_ptr = &Event};
  siginfo_t Info;
  EXPECT(!mq_notify(Queue, &Event) && !mq_send(Queue, "x", 1, 0));
  EXPECT(sigwaitinfo(&Set, &Info) == SIGUSR1 && Info.si_ptr == &Event);
}

static void *wander(void *Unused) {
  EXPECT(!unshare(CLONE_FS) && !chdir("/"));
  return Unused;
}

int main(void) {
  filters();
  discard();
  notify();

  char Name[24];
  scribble(Name, sizeof(Name));
  memset(Name, 'n', 15);
  EXPECT(!syscall(SYS_prctl, PR_SET_NAME, Name, 0, 0, 0));

  struct timex Clock;
  scribble(&Clock, sizeof(Clock));
  Clock.modes = 0;
  EXPECT(adjtimex(&Clock) >= 0 && Clock.tick > 0);
  struct ntptimeval Time;
  EXPECT(ntp_gettime(&Time) >= 0 && Time.time.tv_sec >= Clock.time.tv_sec);

  pthread_t Thread;
  EXPECT(!pthread_create(&Thread, NULL, wander, NULL));
  EXPECT(!pthread_join(Thread, NULL));
  char Folder[4096];
  EXPECT(getcwd(Folder, sizeof(Folder)) && strcmp(Folder, "/") != 0);
  puts("done");
}
