// Threads' stacks, storage, signals and endings.
// RUN: %flavours %s %t -pthread && (ulimit -s 4096 && %on-each %t)
#include "Inputs/expect.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <threads.h>

static __thread int initialised = 7;
static __thread _Alignas(256) char aligned[1000];
static pthread_key_t key;
static sem_t ready;
static volatile int destroyed;

static pthread_t start(const pthread_attr_t *attr, void *(*function)(void *),
                       void *argument) {
  pthread_t thread;
  EXPECT(pthread_create(&thread, attr, function, argument) == 0);
  return thread;
}

static void *finish(pthread_t thread) {
  void *result;
  EXPECT(pthread_join(thread, &result) == 0);
  return result;
}

static void destroy(void *value) { destroyed += value == &key; }

static void *useOwnStorage(void *kilobytes) {
  expectSoundStack();
  EXPECT(initialised++ == 7 && errno == 0 && !pthread_getspecific(key));
  EXPECT((uintptr_t)opaque(aligned) % 256 == 0 && aligned[999]++ == 0);
  pthread_setspecific(key, &key);
  errno = EDOM;
  useStack((long)kilobytes);

  pthread_attr_t attr;
  void *base;
  size_t size;
  pthread_getattr_np(pthread_self(), &attr);
  pthread_attr_getstack(&attr, &base, &size);
  EXPECT(isWithin(&attr, base, size));
  pthread_exit(base);
}

static void testStacks(void) {
  pthread_key_create(&key, destroy);
  initialised = 0;
  errno = ERANGE;
  finish(start(NULL, useOwnStorage, (void *)3500));

  pthread_attr_t attr;
  pthread_attr_init(&attr);
  pthread_attr_setstacksize(&attr, 16 << 20);
  finish(start(&attr, useOwnStorage, (void *)14000));

  static struct {
    char before[256], stack[65536], after[256];
  } own;
  pthread_attr_setstack(&attr, own.stack, sizeof own.stack);
  EXPECT(finish(start(&attr, useOwnStorage, (void *)55)) == own.stack);
  for (int i = 0; i < 256; ++i)
    EXPECT(!own.before[i] && !own.after[i]);
  EXPECT(destroyed == 3 && initialised == 0 && errno == ERANGE);
}

static void overflow(void) {
  finish(start(NULL, useOwnStorage, (void *)LONG_MAX));
}

static void *post(void *unused) {
  sem_post(&ready);
  return NULL;
}

// Together these stacks exceed i386's address space, so they must be freed.
static void testDetached(void) {
  pthread_attr_t attr;
  pthread_attr_init(&attr);
  pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attr, 32 << 20);
  for (int i = 0; i < 200; ++i) {
    start(&attr, post, NULL);
    sem_wait(&ready);
  }
}

static void testScheduling(void) {
  pthread_t thread;
  pthread_attr_t attr;
  pthread_attr_init(&attr);
  pthread_attr_setinheritsched(&attr, PTHREAD_EXPLICIT_SCHED);
  finish(start(&attr, post, NULL));
  sem_wait(&ready);
  pthread_attr_setschedparam(&attr, &(struct sched_param){.sched_priority = 5});
  EXPECT(pthread_create(&thread, &attr, post, NULL) == EINVAL);
  EXPECT(sem_trywait(&ready) == -1);
}

static __thread void *volatile handlerFrame;

static void onSignal(int number) {
  char local = 0;
  handlerFrame = opaque(&local);
}

static void *awaitSignal(void *unused) {
  sigset_t none;
  sigemptyset(&none);
  sigsuspend(&none);
  EXPECT(handlerFrame && isDeeper(handlerFrame, &none));
  return NULL;
}

static void testSignals(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &set, NULL);
  signal(SIGUSR1, onSignal);
  for (int i = 0; i < 20; ++i) {
    pthread_t thread = start(NULL, awaitSignal, NULL);
    EXPECT(pthread_kill(thread, SIGUSR1) == 0);
    // This runs in every thread, by way of a signal.
    EXPECT(setgid(getgid()) == 0);
    finish(thread);
  }
  EXPECT(!handlerFrame);
}

static void cleanUp(void *text) { destroyed = strcmp(text, "intact") == 0; }

static void *awaitCancel(void *asynchronous) {
  char text[] = "intact";
  pthread_cleanup_push(cleanUp, text);
  if (asynchronous) // NOLINTNEXTLINE(bugprone-*): this is what is tested.
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  sem_post(&ready);
  while (opaque(text))
    asynchronous ? useStack(3) : (void)pause();
  pthread_cleanup_pop(0);
  return NULL;
}

static void testCancellation(void) {
  for (long i = 0; i < 12; ++i) {
    destroyed = 0;
    pthread_t thread = start(NULL, awaitCancel, (void *)(i % 2));
    sem_wait(&ready);
    usleep(i * 100);
    pthread_cancel(thread);
    EXPECT(finish(thread) == PTHREAD_CANCELED && destroyed);
  }
}

static int returnInt(void *unused) { return -3; }

static void *outliveMain(void *mainThread) {
  finish((pthread_t)mainThread);
  _exit(5);
}

static void endMainFirst(void) {
  start(NULL, outliveMain, (void *)pthread_self());
  pthread_exit(NULL);
}

int main(void) {
  sem_init(&ready, 0, 0);
  testStacks();
  EXPECT(statusOfRunning(overflow) == 128 + SIGSEGV);
  EXPECT(statusOfRunning(endMainFirst) == 5);
  testScheduling();
  testSignals();
  testCancellation();
  testDetached();

  thrd_t thread;
  int result;
  EXPECT(thrd_create(&thread, returnInt, NULL) == thrd_success);
  EXPECT(thrd_join(thread, &result) == thrd_success && result == -3);
}
