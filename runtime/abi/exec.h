/*===- exec.h - How a static program shows that it uses exec ------*- C -*-===*/

#ifndef MVX_ABI_EXEC_H
#define MVX_ABI_EXEC_H

/* Our C library has a note section of this name in the object of execve, which
 * all its ways of starting a program call. Only its presence counts. */
#define MVX_EXEC_SECTION ".note.mvx.exec"

#endif
