/* Read first by musl's math files. It moves the functions that can fail out of
 * the way of the wrappers in src/math/math_errno.c. */
#ifndef MVX_MATH_RENAME_H
#define MVX_MATH_RENAME_H

#define MVX_PRAGMA(text) _Pragma(#text)
#define MVX_RENAME_ONE(name) MVX_PRAGMA(redefine_extname name __musl_##name)
#define MVX_RENAME(name, shape, check)                                         \
  MVX_RENAME_ONE(name) MVX_RENAME_ONE(name##f) MVX_RENAME_ONE(name##l)

#define MVX_MATH_FUNCTION MVX_RENAME
#include "math_functions.def"

#endif /* MVX_MATH_RENAME_H */
