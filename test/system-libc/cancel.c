// Cancellation runs every kind of cleanup, innermost first.
// RUN: %mixed %t %s
// RUN: %mixed %t %s -fexceptions

#include "Inputs/both.h"
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

void note(void *Name), theirCleanup(Action *Next);
extern char Order[8];

#ifdef PREBUILT
char Order[8];
void note(void *Name) { strcat(Order, Name); } // NOLINT

void theirCleanup(Action *Next) {
  pthread_cleanup_push(note, "b");
  Next();
  pthread_cleanup_pop(0);
}
#else
static sem_t Ready;
static int Way;
static volatile int Spinning;

static void ourNote(void *Name) {
  scribble();
  note(Name);
}

static void inner(void) {
  pthread_cleanup_push(ourNote, "a");
  if (Way == 2)
    pthread_exit(PTHREAD_CANCELED);
  sem_post(&Ready);
  for (;;)
    pause();
  pthread_cleanup_pop(0);
}

APART static void spin(void) {
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT
  sem_post(&Ready);
  while (!Spinning) {
  }
}

static void innerSpinning(void) {
  Action *volatile Spin = spin;
  pthread_cleanup_push(ourNote, "a");
  Spin();
  pthread_cleanup_pop(0);
}

APART static void middle(void) {
  pthread_cleanup_push(ourNote, "c");
  theirCleanup(Way == 1 ? innerSpinning : inner);
  pthread_cleanup_pop(0);
}

static void *run(void *Unused) {
  pthread_cleanup_push(ourNote, "d");
  middle();
  pthread_cleanup_pop(0);
  return NULL;
}

int main(void) {
  for (Way = 0; Way < 3; ++Way) {
    pthread_t Thread;
    void *Result = NULL;
    Order[0] = 0;
    sem_init(&Ready, 0, Way == 2);
    pthread_create(&Thread, NULL, run, NULL);
    sem_wait(&Ready);
    if (Way != 2)
      pthread_cancel(Thread);
    pthread_join(Thread, &Result);
    EXPECT(Result == PTHREAD_CANCELED && !strcmp(Order, "abcd"));
  }
  return 0;
}
#endif
