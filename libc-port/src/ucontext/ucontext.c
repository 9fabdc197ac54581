/* User contexts. Assembly saves and restores the registers; the signal mask,
 * the floating-point modes and a new context's stack are handled here. */
#define _GNU_SOURCE
#include "stack.h"
#include "syscall.h"

#include <stdarg.h>
#include <stdlib.h>
#include <ucontext.h>

hidden _Noreturn void __restore_registers(const greg_t *registers);

/* Calls the function in RegFunction, then __finish_context(RegLink). */
hidden void __start_context(void);

#ifdef __x86_64__
enum { RegSp = REG_RSP, RegPc = REG_RIP, RegFp = REG_RBP };
enum { RegFunction = REG_R12, RegLink = REG_RBX, RegisterArguments = 6 };
#define X87_CONTROL cwd
#else
enum { RegSp = REG_ESP, RegPc = REG_EIP, RegFp = REG_EBP };
enum { RegFunction = REG_ESI, RegLink = REG_EBX, RegisterArguments = 0 };
#define X87_CONTROL cw
#endif

static void saveModes(ucontext_t *context) {
  fpregset_t state = (fpregset_t)context->__fpregs_mem;
  context->uc_mcontext.fpregs = state;
  __asm__ volatile("fnstcw %0" : "=m"(state->X87_CONTROL));
#ifdef __x86_64__
  __asm__ volatile("stmxcsr %0" : "=m"(state->mxcsr));
#endif
}

static _Noreturn void resume(const ucontext_t *context) {
  const struct _fpstate *state = context->uc_mcontext.fpregs;
  __asm__ volatile("fldcw %0" : : "m"(state->X87_CONTROL));
#ifdef __x86_64__
  __asm__ volatile("ldmxcsr %0" : : "m"(state->mxcsr));
#endif
  __restore_registers(context->uc_mcontext.gregs);
}

static int exchangeMask(const sigset_t *wanted, sigset_t *old) {
  return syscall(SYS_rt_sigprocmask, SIG_SETMASK, wanted, old, _NSIG / 8);
}

/* getcontext ends by jumping here. */
hidden int __finish_getcontext(ucontext_t *context) {
  saveModes(context);
  return exchangeMask(0, &context->uc_sigmask);
}

/* swapcontext ends by jumping here. */
hidden int __finish_swapcontext(ucontext_t *old, const ucontext_t *next) {
  saveModes(old);
  if (exchangeMask(&next->uc_sigmask, &old->uc_sigmask))
    return -1;
  resume(next);
}

static int enter(const ucontext_t *context) {
  if (exchangeMask(&context->uc_sigmask, 0))
    return -1;
  resume(context);
}

weak_alias(enter, setcontext);

hidden _Noreturn void __finish_context(const ucontext_t *link) {
  exit(link ? enter(link) : 0);
}

static void setArgument(greg_t *registers, greg_t *sp, int index,
                        greg_t value) {
#ifdef __x86_64__
  static const int order[] = {REG_RDI, REG_RSI, REG_RDX,
                              REG_RCX, REG_R8,  REG_R9};
  if (index < RegisterArguments) {
    registers[order[index]] = value;
    return;
  }
#endif
  sp[index - RegisterArguments] = value;
}

weak void makecontext(ucontext_t *context, void (*function)(), int count, ...) {
  greg_t *registers = context->uc_mcontext.gregs;
  struct Stack stack = {context->uc_stack.ss_sp, context->uc_stack.ss_size};
  size_t size = ENTRY_ARGUMENTS_SIZE + count * sizeof(greg_t);
  greg_t *sp = (greg_t *)firstCallSp(stack, size);

  /* As in glibc, an argument can be as wide as a pointer. */
  va_list arguments;
  va_start(arguments, count);
  for (int index = 0; index < count; ++index)
    setArgument(registers, sp, index, va_arg(arguments, greg_t));
  va_end(arguments);

  registers[RegSp] = (greg_t)sp;
  registers[RegFp] = 0;
  registers[RegPc] = (greg_t)__start_context;
  registers[RegFunction] = (greg_t)function;
  registers[RegLink] = (greg_t)context->uc_link;
}
