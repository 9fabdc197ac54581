//===- Output.c - Checking output before the C library takes it -----------===//
//
// Once fwrite or printf has copied bytes into a buffer, no shadow tells where
// they came from, and they may leave before the function returns. The
// sanitizers check fwrite's afterwards, and those of "%.*s" or dprintf never.
// MSan also checks write and its relatives afterwards, and the monitor cannot
// tell the program's calls of those from the library's own.
//
// So each function of Output.def gets a stub, which checks the arguments and
// jumps on with all registers as they were:
//
//     program -> interceptor -> stub -> C library    if the runtime has one
//     program ----------------> stub -> C library    otherwise
//
// An interceptor calls through a pointer, which is changed at the start. The
// stub's symbol is weak, and so yields to the runtime's and to the program's.
//
// Nothing here may call a function that is intercepted.
//
//===----------------------------------------------------------------------===//

#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <printf.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>

enum Shape {
  /// A pointer, and then its size. System V's messages start with a long.
  Bytes,
  TypedBytes,
  /// A pointer, a size and a count.
  Elements,
  Text,
  WideText,
  /// A pointer and a count, of struct iovec or struct mmsghdr.
  Vector,
  Messages,
  Message,
  /// Followed by its values, or by a va_list.
  Format,
  FormatAndList,
};

struct Function {
  const char *Name;
  enum Shape Given;
  unsigned Argument;
  void *Stub;
  /// Where the address of the interceptor's pointer is, which may be null.
  void **const *Real;
  void *Next;
};

//===----------------------------------------------------------------------===//
// The stubs.
//===----------------------------------------------------------------------===//

#define HIDDEN __attribute__((visibility("hidden")))

// The runtime calls its pointer __interception::real_NAME, and the mangled name
// has the length of that, which only the assembler can count.
__asm__(".pushsection .text\n"
        ".altmacro\n"
        ".macro point_to_real name, length\n"
        "  .weak _ZN14__interception\\length\\()real_\\name\\()E\n"
        "  .dc.a _ZN14__interception\\length\\()real_\\name\\()E\n"
        ".endm\n"
        ".set .Lcount, 0\n"
        ".macro stub name\n"
        "  .weak \\name\n"
        "  .type \\name, @function\n"
        "\\name: __mvx_stub_\\name:\n"
#ifdef __x86_64__
        "  mov $.Lcount, %r11d\n"
#else
        "  mov $.Lcount, %eax\n"
#endif
        "  jmp __mvx_before_output\n"
        "  .set .Lcount, .Lcount + 1\n"
        "  .set .Llength, 0\n"
        "  .irpc letter, real_\\name\n"
        "    .set .Llength, .Llength + 1\n"
        "  .endr\n"
        "  .pushsection .data.rel.ro\n"
        "  .balign 8\n"
        "__mvx_real_\\name:\n"
        "  point_to_real \\name, %.Llength\n"
        "  .popsection\n"
        ".endm\n"
#define CHECK(NAME, SHAPE, ARGUMENT) "stub " #NAME "\n"
#include "Output.def"
        ".noaltmacro\n"
        ".popsection\n");

// With a stub's number in a scratch register. On x86-64 the arguments are saved
// as a variadic function saves them.
__asm__(".pushsection .text\n"
        ".type __mvx_before_output, @function\n"
        "__mvx_before_output:\n"
        "  .cfi_startproc\n"
#ifdef __x86_64__
        "  sub $184, %rsp\n"
        "  .cfi_adjust_cfa_offset 184\n"
        "  .macro each_register move\n"
        "    .set .Lat, 0\n"
        "    .irp register, rdi, rsi, rdx, rcx, r8, r9\n"
        "      \\move movq, \\register\n"
        "      .set .Lat, .Lat + 8\n"
        "    .endr\n"
        "    .irp number, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "      \\move movups, xmm\\number\n"
        "      .set .Lat, .Lat + 16\n"
        "    .endr\n"
        "    \\move movq, rax\n"
        "  .endm\n"
        "  .macro save instruction, register\n"
        "    \\instruction %\\register, .Lat(%rsp)\n"
        "  .endm\n"
        "  .macro restore instruction, register\n"
        "    \\instruction .Lat(%rsp), %\\register\n"
        "  .endm\n"
        "  each_register save\n"
        "  mov %r11d, %edi\n"
        "  mov %rsp, %rsi\n"
        "  lea 192(%rsp), %rdx\n"
        "  call __mvx_check_output\n"
        "  mov %rax, %r11\n"
        "  each_register restore\n"
        "  add $184, %rsp\n"
        "  .cfi_adjust_cfa_offset -184\n"
        "  jmp *%r11\n"
#else
        "  lea 4(%esp), %ecx\n"
        "  .irp register, ecx, ecx, eax\n"
        "    push %\\register\n"
        "    .cfi_adjust_cfa_offset 4\n"
        "  .endr\n"
        "  call __mvx_check_output\n"
        "  add $12, %esp\n"
        "  .cfi_adjust_cfa_offset -12\n"
        "  jmp *%eax\n"
#endif
        "  .cfi_endproc\n"
        ".size __mvx_before_output, . - __mvx_before_output\n"
        ".popsection\n");

#define CHECK(NAME, SHAPE, ARGUMENT)                                           \
  HIDDEN extern char __mvx_stub_##NAME[];                                      \
  HIDDEN extern void **const __mvx_real_##NAME;
#include "Output.def"

static struct Function Functions[] = {
#define CHECK(NAME, SHAPE, ARGUMENT)                                           \
  {#NAME, SHAPE, ARGUMENT, __mvx_stub_##NAME, &__mvx_real_##NAME, NULL},
#include "Output.def"
};

static bool isIntercepted(const struct Function *Called) {
  return *Called->Real && **Called->Real;
}

/// All at once, since a later dlsym could free the text of dlerror just as the
/// program prints it.
static void connectStubs(void) {
  for (size_t I = 0; I != sizeof Functions / sizeof *Functions; ++I) {
    struct Function *Called = &Functions[I];
    if (!isIntercepted(Called)) {
      Called->Next = dlsym(RTLD_NEXT, Called->Name);
    } else if (**Called->Real != Called->Stub) {
      Called->Next = **Called->Real;
      **Called->Real = Called->Stub;
    }
  }
}

//===----------------------------------------------------------------------===//
// The sanitizer.
//===----------------------------------------------------------------------===//

#define INLINE static inline __attribute__((always_inline))

#ifdef MVX_FOR_MSAN

void __msan_init(void);
void __msan_check_mem_is_initialized(uintptr_t Start, size_t Size);
void __msan_scoped_enable_interceptor_checks(void);
void __msan_scoped_disable_interceptor_checks(void);
bool isInInterceptor(void) __asm__("_Z20IsInInterceptorScopev");

__attribute__((constructor(101))) static void start(void) {
  __msan_init();
  connectStubs();
}

/// Within another interceptor, such as in a stream's callback, the buffer may
/// be the C library's. The function's own interceptor does not count.
static bool hasValidShadow(const struct Function *Called) {
  if (!isIntercepted(Called))
    return !isInInterceptor();
  __msan_scoped_enable_interceptor_checks();
  bool IsNested = isInInterceptor();
  __msan_scoped_disable_interceptor_checks();
  return !IsNested;
}

INLINE void checkBytes(uintptr_t Start, size_t Size) {
  __msan_check_mem_is_initialized(Start, Size < INT_MAX ? Size : INT_MAX);
}

#else

void __asan_init(void);
uintptr_t __asan_region_is_poisoned(uintptr_t Start, size_t Size);
void __asan_report_load_n(uintptr_t Address, size_t Size);

static void start(void) {
  __asan_init();
  connectStubs();
}

static void (*const AtStart)(void)
    __attribute__((section(".preinit_array"), used)) = start;

static bool hasValidShadow(const struct Function *Called) {
  (void)Called;
  return true;
}

/// In parts, since ASan rejects a range that ends outside its memory.
INLINE void checkBytes(uintptr_t Start, size_t Size) {
  enum { Part = 1 << 20 };
  for (size_t Left = Size; Left;) {
    size_t Now = Left < Part ? Left : Part;
    uintptr_t Bad = __asan_region_is_poisoned(Start + (Size - Left), Now);
    if (Bad)
      __asan_report_load_n(Bad, Size);
    Left -= Now;
  }
}

#endif

//===----------------------------------------------------------------------===//
// The shapes.
//===----------------------------------------------------------------------===//

/// Up to its end, or to Limit characters.
INLINE void checkText(uintptr_t Start, bool IsWide, size_t Limit) {
  if (!Start)
    return;
  size_t Count = 0;
  for (bool Goes = true; Goes && Count != Limit; ++Count)
    Goes = IsWide ? ((const wchar_t *)Start)[Count] != 0
                  : ((const char *)Start)[Count] != 0;
  checkBytes(Start, Count * (IsWide ? sizeof(wchar_t) : 1));
}

INLINE void checkVector(const struct iovec *Parts, size_t Count) {
  for (size_t I = 0; Parts && Count <= IOV_MAX && I != Count; ++I)
    checkBytes((uintptr_t)Parts[I].iov_base, Parts[I].iov_len);
}

/// A conversion of printf. Its values are counted from 1.
struct Conversion {
  char Letter;
  bool IsLong, IsNumbered;
  size_t Value;
  /// The precision, or the value that has it.
  size_t Precision, PrecisionValue;
};

static size_t readNumber(const char **At) {
  size_t Number = 0;
  for (; **At >= '0' && **At <= '9'; ++*At)
    Number = Number * 10 + (size_t)(**At - '0');
  return Number;
}

/// Reads "N$", if that is there. Otherwise returns 0.
static size_t readPosition(const char **At) {
  const char *End = *At;
  size_t Number = readNumber(&End);
  if (!Number || *End != '$')
    return 0;
  *At = End + 1;
  return Number;
}

/// Reads "*" or "*N$" and returns the value that it stands for, or 0.
static size_t readStar(const char **At, size_t *Used) {
  if (**At != '*')
    return 0;
  ++*At;
  size_t Position = readPosition(At);
  return Position ? Position : ++*Used;
}

static bool isAmong(char Letter, const char *Letters) {
  while (*Letters && *Letters != Letter)
    ++Letters;
  return *Letters;
}

/// Finds the next conversion. Used counts the values so far. Returns false at
/// the end, and at a conversion that the program has defined itself.
static bool readConversion(const char **At, size_t *Used,
                           struct Conversion *Found) {
  while (**At && **At != '%')
    ++*At;
  if (!**At)
    return false;
  ++*At;
  Found->Value = readPosition(At);
  Found->IsNumbered = Found->Value;
  while (isAmong(**At, "-+ #0'I"))
    ++*At;
  if (!readStar(At, Used))
    readNumber(At);
  Found->Precision = SIZE_MAX;
  Found->PrecisionValue = 0;
  if (**At == '.') {
    ++*At;
    Found->PrecisionValue = readStar(At, Used);
    Found->Precision = readNumber(At);
  }
  for (Found->IsLong = false; isAmong(**At, "hlLqjzZt"); ++*At)
    Found->IsLong = **At == 'l';
  Found->Letter = *(*At)++;
  if (!Found->Value && !isAmong(Found->Letter, "%m"))
    Found->Value = ++*Used;
  return isAmong(Found->Letter, "%mdiouxXbBeEfFgGaAcCsSpn");
}

/// Takes Count values from List, of which only ints and pointers are kept.
/// Returns how many it could take.
static size_t takeValues(const char *Pattern, va_list *List, uintptr_t *Values,
                         size_t Count) {
  int Types[Count];
  for (size_t I = 0; I != Count; ++I)
    Types[I] = PA_INT;
  parse_printf_format(Pattern, Count, Types);
  // NOLINTBEGIN(bugprone-branch-clone,clang-analyzer-security.VAList)
  for (size_t I = 0; I != Count; ++I) {
    int Type = Types[I] & ~PA_FLAG_MASK, Flags = Types[I] & PA_FLAG_MASK;
    Values[I] = 0;
    if (Type >= PA_LAST)
      return I;
    if (Type == PA_DOUBLE && Flags == PA_FLAG_LONG_DOUBLE)
      (void)va_arg(*List, long double);
    else if (Type == PA_DOUBLE || Type == PA_FLOAT)
      (void)va_arg(*List, double);
    else if (Flags == PA_FLAG_LONG_LONG)
      (void)va_arg(*List, long long);
    else
      Values[I] = va_arg(*List, uintptr_t);
  }
  // NOLINTEND(bugprone-branch-clone,clang-analyzer-security.VAList)
  return Count;
}

/// An interceptor has checked the format itself, and the plainest strings.
static bool needsCheck(const struct Conversion *Found, bool IsIntercepted) {
  return Found->Letter == 'S' ||
         (Found->Letter == 's' && (!IsIntercepted || Found->IsLong ||
                                   Found->IsNumbered || Found->PrecisionValue));
}

INLINE void checkFormat(const char *Pattern, va_list *List,
                        bool IsIntercepted) {
  if (!IsIntercepted)
    checkText((uintptr_t)Pattern, false, SIZE_MAX);
  struct Conversion Found;
  size_t Count = 0, Used = 0;
  for (const char *At = Pattern; At && readConversion(&At, &Used, &Found);)
    if (needsCheck(&Found, IsIntercepted)) {
      Count = Found.Value > Count ? Found.Value : Count;
      Count = Found.PrecisionValue > Count ? Found.PrecisionValue : Count;
    }
  if (!Count || Count > NL_ARGMAX)
    return;

  uintptr_t Values[Count];
  Count = takeValues(Pattern, List, Values, Count);
  Used = 0;
  for (const char *At = Pattern; readConversion(&At, &Used, &Found);) {
    if (!needsCheck(&Found, IsIntercepted) || Found.Value > Count ||
        Found.PrecisionValue > Count)
      continue;
    if (Found.PrecisionValue) {
      int Given = (int)Values[Found.PrecisionValue - 1];
      Found.Precision = Given < 0 ? SIZE_MAX : (size_t)Given;
    }
    bool IsWide = Found.IsLong || Found.Letter == 'S';
    // The precision is in bytes of output, and a wide character may be several.
    if (IsWide && Found.Precision != SIZE_MAX)
      Found.Precision /= MB_CUR_MAX;
    checkText(Values[Found.Value - 1], IsWide, Found.Precision);
  }
}

/// Makes List that of the values from the argument First on.
static void startList(va_list *List, uintptr_t *Arguments, unsigned First,
                      void *OnStack) {
#ifdef __x86_64__
  (*List)->gp_offset = First * sizeof *Arguments;
  (*List)->fp_offset = 6 * sizeof *Arguments;
  (*List)->overflow_arg_area = OnStack;
  (*List)->reg_save_area = Arguments;
#else
  *List = (char *)OnStack + First * sizeof *Arguments;
#endif
}

static void copyList(va_list *List, uintptr_t *Argument) {
#ifdef __x86_64__
  **List = **(va_list *)*Argument;
#else
  *List = (char *)*Argument;
#endif
}

/// Returns where the stub goes on.
HIDDEN __attribute__((used)) void *
__mvx_check_output(unsigned Number, uintptr_t *Arguments, void *OnStack) {
  const struct Function *Called = &Functions[Number];
  if (!Called->Next)
    start();
  if (!hasValidShadow(Called))
    return Called->Next;

  uintptr_t *Given = Arguments + Called->Argument;
  const struct mmsghdr *Headers = (const void *)Given[0];
  va_list List;
  switch (Called->Given) {
  case Bytes:
    checkBytes(Given[0], Given[1]);
    break;
  case TypedBytes:
    checkBytes(Given[0], sizeof(long) + Given[1]);
    break;
  case Elements:
    checkBytes(Given[0], Given[1] * Given[2]);
    break;
  case Text:
  case WideText:
    checkText(Given[0], Called->Given == WideText, SIZE_MAX);
    break;
  case Vector:
    checkVector((const void *)Given[0], (unsigned)Given[1]);
    break;
  case Message:
  case Messages: {
    unsigned Count = Called->Given == Message ? 1 : (unsigned)Given[1];
    for (unsigned I = 0; Headers && I != Count && I != IOV_MAX; ++I)
      checkVector(Headers[I].msg_hdr.msg_iov, Headers[I].msg_hdr.msg_iovlen);
    break;
  }
  case Format:
  case FormatAndList:
    if (Called->Given == Format)
      startList(&List, Arguments, Called->Argument + 1, OnStack);
    else
      copyList(&List, Given + 1);
    checkFormat((const char *)Given[0], &List, isIntercepted(Called));
    break;
  }
  return Called->Next;
}
