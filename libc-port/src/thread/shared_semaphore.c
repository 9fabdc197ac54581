/* Process-shared semaphores, by glibc's protocol: see shared_locks.h. */
#include "shared_locks.h"

#include <string.h>

void __shared_sem_init(sem_t *semaphore, unsigned value) {
  *semaphore = (sem_t){{(int)(value * SEM_ONE)}};
  semaphore->__val[IS_WIDE ? 2 : 1] = 128;
}

/* The semaphore may be unmapped as soon as it is posted, so it is too late then
 * to look for waiters. */
int __shared_sem_post(sem_t *semaphore) {
  unsigned seen;
  do {
    seen = semaphore->__val[0];
    if (seen / SEM_ONE == SEM_VALUE_MAX) {
      errno = EOVERFLOW;
      return -1;
    }
  } while (a_cas(semaphore->__val, (int)seen, (int)(seen + SEM_ONE)) !=
           (int)seen);
  __wake(semaphore->__val, 1, 0);
  return 0;
}

int __shared_sem_trywait(sem_t *semaphore) {
  for (unsigned seen; (seen = semaphore->__val[0]) >= SEM_ONE;)
    if (a_cas(semaphore->__val, (int)seen, (int)(seen - SEM_ONE)) == (int)seen)
      return 0;
  errno = EAGAIN;
  return -1;
}

char *__sem_mapname(const char *name, char *buffer) {
  static const char prefix[] = {'s', 'e', 'm', '.'};
  if (!__shm_mapname(name, buffer))
    return 0;
  char *file = strrchr(buffer, '/') + 1;
  size_t length = strlen(file);
  if (length + sizeof prefix > NAME_MAX) {
    errno = ENAMETOOLONG;
    return 0;
  }
  memmove(file + sizeof prefix, file, length + 1);
  memcpy(file, prefix, sizeof prefix);
  return buffer;
}
