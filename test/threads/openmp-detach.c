// A detached task cannot run where it is made, so its program keeps libomp's
// queues of tasks.
//
// LOCKSTEP: own
// RUN: env WAYS=asan %every-way %s %t -fopenmp

#include "../monitor/Inputs/check.h"

#include <omp.h>

int main(void) {
  int runs = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    omp_event_handle_t event = 0;
#pragma omp task detach(event) shared(runs)
    ++runs;
    omp_fulfill_event(event);
  }
  EXPECT(runs == 1);
  puts("passed");
}
