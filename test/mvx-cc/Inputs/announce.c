// Nothing refers to this object, so only its constructor shows it was linked.
#include <stdio.h>

__attribute__((constructor)) static void announce(void) { puts("announced"); }
