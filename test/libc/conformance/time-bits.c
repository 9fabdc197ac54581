// RUN: %S/Inputs/compare %s %t.64 -pthread -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64
// RUN: %S/Inputs/compare %s %t.32 -pthread -D_FILE_OFFSET_BITS=64
// Times after 2038 work with a 64-bit time_t, and are an error with a 32-bit one.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))

static const time_t Late =
    (time_t)(sizeof(time_t) == 8 ? 5000000000 : 2000000000);

static void calendar(void) {
  setenv("TZ", "EST5EDT,M3.2.0,M11.1.0", 1);
  struct tm Day = {.tm_year = 140, .tm_mday = 1};
  SHOW(sizeof(time_t));
  SHOW(timegm(&Day));
  SHOW(timegm(&Day) == -1 ? errno : 0);
  SHOW(mktime(&Day));
  SHOW(timelocal(&Day));
  printf("%s%g\n", ctime(&Late), difftime(Late, 1));
  SHOW(gmtime(&Late)->tm_year);
  SHOW(localtime_r(&Late, &Day)->tm_hour);
  char Text[32];
  sprintf(Text, "%lld", (long long)Late);
  SHOW(strptime(Text, "%s", &Day) ? Day.tm_year : -1);
}

static int visit(const char *Path, const struct stat *Status, int Kind,
                 struct FTW *Walk) {
  SHOW(Status->st_mtime);
  return 0;
}

static void files(void) {
  int File = open("file", O_CREAT | O_RDWR, 0600);
  struct stat Status;
  futimens(File, (struct timespec[]){{1, 2}, {Late, 4}});
  SHOW(fstat(File, &Status) ? -1 : Status.st_mtime + Status.st_mtim.tv_nsec);
  utimes("file", (struct timeval[]){{Late + 1, 2}, {3, 4}});
  SHOW(lstat("file", &Status) ? -1 : Status.st_atime);
  utime("file", &(struct utimbuf){1, Late + 2});
  SHOW(stat("file", &Status) ? -1 : Status.st_mtime);
  nftw("file", visit, 1, 0);
  // NOLINTNEXTLINE(bugprone-command-processor)
  SHOW(system("touch -d @3000000000 file"));
  SHOW(stat("file", &Status) ? errno : Status.st_mtime);

  struct shmid_ds Segment;
  int Id = shmget(IPC_PRIVATE, 1, 0600);
  SHOW(shmctl(Id, IPC_STAT, &Segment));
  SHOW(llabs(Segment.shm_ctime - time(NULL)) < 1000);
  shmctl(Id, IPC_RMID, NULL);
}

static void clocks(void) {
  struct timespec Now = {-1, -1};
  struct timeval Also = {-1, -1};
  clock_gettime(CLOCK_REALTIME, &Now);
  gettimeofday(&Also, NULL);
  SHOW(Now.tv_sec > 1600000000 && llabs(Also.tv_sec - Now.tv_sec) < 1000);
  struct itimerspec Timer = {{Late, 0}, {Late, 0}};
  int Descriptor = timerfd_create(CLOCK_REALTIME, 0);
  SHOW(timerfd_settime(Descriptor, TFD_TIMER_ABSTIME, &Timer, NULL));
  SHOW(timerfd_gettime(Descriptor, &Timer) ? -1 : Timer.it_interval.tv_sec);
  struct itimerval Alarm = {{7, 8}, {1000, 0}};
  setitimer(ITIMER_REAL, &Alarm, NULL);
  SHOW(getitimer(ITIMER_REAL, &Alarm) ? -1 : Alarm.it_interval.tv_usec);
  SHOW(alarm(0) > 900);

  struct rusage Usage = {.ru_stime = {-1, -1}};
  if (fork() == 0)
    _exit(0);
  SHOW(wait3(NULL, 0, &Usage) > 0 && Usage.ru_minflt > 0);
  SHOW(Usage.ru_stime.tv_sec >= 0 && Usage.ru_stime.tv_sec < 1000);
}

static pthread_mutex_t Mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t Condition = PTHREAD_COND_INITIALIZER;
static sem_t Semaphore;
static int Woken;

static void *wake(void *Unused) {
  usleep(10000);
  sem_post(&Semaphore);
  pthread_mutex_lock(&Mutex);
  Woken = 1;
  pthread_cond_signal(&Condition);
  pthread_mutex_unlock(&Mutex);
  return NULL;
}

static void waits(void) {
  struct timespec Brief = {0, 1000000}, Past = {1, 0}, Far = {Late, 0};
  struct timeval Short = {0, 1000};
  SHOW(nanosleep(&Brief, NULL));
  SHOW(thrd_sleep(&Brief, NULL));
  SHOW(ppoll(NULL, 0, &Brief, NULL));
  sigset_t None;
  sigemptyset(&None);
  SHOW(sigtimedwait(&None, NULL, &Brief) < 0 ? errno : 0);
  int Pair[2];
  char Byte;
  socketpair(AF_UNIX, SOCK_STREAM, 0, Pair);
  SHOW(setsockopt(Pair[0], SOL_SOCKET, SO_RCVTIMEO, &Short, sizeof Short));
  SHOW(recv(Pair[0], &Byte, 1, 0) < 0 ? errno : 0);
  SHOW(select(0, NULL, NULL, NULL, &Short));

  pthread_t Thread;
  sem_init(&Semaphore, 0, 0);
  pthread_mutex_lock(&Mutex);
  SHOW(pthread_mutex_timedlock(&Mutex, &Past));
  SHOW(pthread_cond_timedwait(&Condition, &Mutex, &Past));
  pthread_create(&Thread, NULL, wake, NULL);
  SHOW(sem_timedwait(&Semaphore, &Far));
  int Error = 0;
  while (!Woken && !Error)
    Error = pthread_cond_timedwait(&Condition, &Mutex, &Far);
  SHOW(Error);
  pthread_mutex_unlock(&Mutex);
  SHOW(pthread_timedjoin_np(Thread, NULL, &Far));
}

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  calendar();
  files();
  clocks();
  waits();
}
