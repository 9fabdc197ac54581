/* What -finstrument-functions calls unless the program has hooks of its own. */
#include <features.h>

weak void __cyg_profile_func_enter(void *function, void *caller) {}

weak void __cyg_profile_func_exit(void *function, void *caller) {}
