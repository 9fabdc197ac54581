//===- Replaced.h - Standing in for glibc's functions -----------*- C -*-===//

#ifndef MVX_UPWARD_REPLACED_H
#define MVX_UPWARD_REPLACED_H

#include "runtime/upward/Runtime.h"

#pragma GCC visibility push(hidden)

/// The functions that would have been called. They are all looked up at the
/// start, since dlsym() takes a lock and changes dlerror().
#define REPLACE(name) extern void *__mvx_next_##name;
#define ALIAS(name, other)
#include "runtime/upward/Replaced.def"

#define NEXT(name) ((__typeof__(&(name)))__mvx_next_##name)
#define REPLACEMENT(name) __mvx_replace_##name

/// Sets those from \p scope, which is as for dlsym().
void __mvx_find_next(void *scope);

#pragma GCC visibility pop

#endif // MVX_UPWARD_REPLACED_H
