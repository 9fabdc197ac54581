"""Generates C programs with many planted errors, each beside its clean twin.

`program N` commits error N between two lines of output. `program` runs all clean
twins: the same code, with `bad` set to 0. Most errors are a single operation, so
that only one check can see them, and the functions that take part in one are
scattered over the program's files.

Some errors are in the buffer of a call. A stock sanitizer checks that after the
call or never, so its build defines STOCK, which adds a check before the call.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

FILES = 3
TYPES = ("char", "short", "int", "long long", "float", "double")

PRELUDE = """\
#include <alloca.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
extern int noise[16], zeros, sockets[2];
void escape(void *), spell(char *, size_t);
char *letters(size_t);
#ifndef STOCK
#define PROBE(b, n)
#elif __has_feature(memory_sanitizer)
#include <sanitizer/msan_interface.h>
#define PROBE(b, n) __msan_check_mem_is_initialized(b, n)
#else
#define PROBE(b, n) for (size_t k = 0; k != n; ++k) ((volatile char *)b)[k]
#endif
"""

MAIN = """\
#include <fcntl.h>
int noise[16], zeros, sockets[2];
void *volatile escaped;
__attribute__((noinline)) void escape(void *p) { escaped = p; }
__attribute__((noinline, no_sanitize("address"))) void spell(char *b, size_t n) {
  for (volatile char *k = b; n--; ++k) *k = n ? 'a' : 0;
}
char *letters(size_t n) {
  static char text[999];
  spell(text, n);
  return text;
}
int main(int argc, char **argv) {
  int count = sizeof cases / sizeof *cases;
  int first = argc > 1 ? atoi(argv[1]) : 0, last = argc > 1 ? first : count - 1;
  setvbuf(stdout, NULL, _IONBF, 0);
  zeros = open("/dev/zero", O_RDONLY);
  if (zeros < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets))
    return 1;
  for (int i = first; i <= last; ++i) {
    printf("before\\n");
    printf("after %lld\\n", cases[i](argc > 1));
  }
  return 0;
}
"""


@dataclass
class Program:
    rng: random.Random
    # What each error is, for reports.
    errors: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    bodies: list[list[str]] = field(default_factory=lambda: [[] for _ in range(FILES)])
    home: int = 0
    names: int = 0

    PLACES: ClassVar = ("static", "other file", "other file", "pointer")

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def noise(self) -> str:
        """Harmless checks, which move the important one from variant to variant."""
        pick = self.rng.randrange
        return " ".join(
            f"noise[(noise[{pick(16)}] + {pick(16)}) & 15] ^= {pick(1, 99)};"
            for _ in range(pick(3))
        )

    def function(self, result: str, parameters: str, body: str) -> str:
        """Defines a function somewhere, and returns how the current case calls it."""
        name = self.name("f")
        place = self.rng.choice(self.PLACES)
        head = f"{result} {name}({parameters})"
        definition = f"{head} {{\n  {self.noise()}\n  {body}\n}}"
        if place == "static":
            self.bodies[self.home].append(f"static {definition}")
            return name
        self.declarations.append(f"{head};")
        other = (self.home + self.rng.randrange(1, FILES)) % FILES
        self.bodies[other].append(definition)
        if place == "other file":
            return name
        pointer = f"static __typeof__({name}) *volatile to_{name} = {name};"
        self.bodies[self.home].append(pointer)
        return f"to_{name}"

    def variable(self, kind: str, suffix: str = "") -> str:
        name = self.name("g")
        self.declarations.append(f"extern {kind} {name}{suffix};")
        self.rng.choice(self.bodies).append(f"{kind} {name}{suffix};")
        return name

    def add_error(self, plant: "Planter") -> None:
        self.home = self.rng.randrange(FILES)
        what, body = plant(self)
        head = f"long long case{len(self.errors)}(int bad)"
        self.declarations.append(f"{head};")
        self.bodies[self.home].append(
            f"/* {what} */\n{head} {{\n  long long r = 0; {self.noise()}\n"
            f"  {body}\n  return r;\n}}"
        )
        self.errors.append(what)

    def files(self) -> dict[str, str]:
        include = '#include "planted.h"\n'
        cases = ", ".join(f"case{i}" for i in range(len(self.errors)))
        table = f"static long long (*const cases[])(int) = {{{cases}}};\n"
        return {
            "planted.h": PRELUDE + "\n".join(self.declarations) + "\n",
            "main.c": include + table + MAIN,
            **{
                f"part{i}.c": include + "\n".join(body) + "\n"
                for i, body in enumerate(self.bodies)
            },
        }


# Returns a description, and statements that leave a result in `r`.
Planter = Callable[[Program], tuple[str, str]]

# Ways to touch p[i], and nothing after it.
ACCESSES = {
    "read": "return p[i];",
    "write": "p[i] = 7; return 0;",
    "update": "return p[i] += 2;",
    "reading loop": "long long s = 0; for (long k = i > 0 ? 0 : i; k <= i; ++k)"
    " s += p[k]; return s;",
    "writing loop": "for (long k = i > 0 ? 0 : i; k <= i; ++k) p[k] = k * 3; return 0;",
    "memset": "memset(p + (i < 0 ? i : 0), 0, (i < 0 ? 1 : i + 1) * sizeof *p);"
    " return 0;",
    "memcpy": "T t[48] = {0}; memcpy(t, p + (i < 0 ? i : 0),"
    " (i < 0 ? 1 : i + 1) * sizeof *p); escape(t); return t[0];",
    "struct copy": "struct S { T a[3]; } s = *(struct S *)(p + i - (i > 1 ? 2 : 0));"
    " escape(&s); return s.a[0];",
    "packed read": "struct __attribute__((packed)) P { T a; };"
    " return ((struct P *)(p + i))->a;",
    "atomic": "return __atomic_fetch_add((char *)(p + i), 1, __ATOMIC_RELAXED);",
}

# String functions on the n bytes at b. All but the last of those are letters.
STRING_CALLS = {
    "strlen()": "strlen(b)",
    "strnlen()": "strnlen(b, n)",
    "strchr()": "strchr(b, 0) - b",
    "strrchr()": "strrchr(b, '!') != 0",
    "strstr()": 'strstr(b, "!?") != 0',
    "strcspn()": 'strcspn(b, "!?")',
    "strcmp()": "strcmp(b, letters(n))",
    "strncmp()": "strncmp(letters(n + 1), b, n)",
    "memchr()": "memchr(b, '!', n) != 0",
    "memcmp()": "memcmp(b, letters(n + 1), n)",
    "strcpy()": "strcpy(b, letters(n)) - b",
    "strncpy()": 'strncpy(b, "a", n) - b',
    "strcat()": "(*b = 0, strcat(b, letters(n)) - b)",
}
SHARE_OF_STRINGS = 0.2

# Calls on the n bytes at b, which the vector `parts` has too.
SENDING_CALLS = {
    "write()": "write(1, b, n)",
    "writev()": "writev(1, parts, 2)",
    "send()": "send(sockets[0], b, n, 0)",
    "sendmsg()": "sendmsg(sockets[0], &message, 0)",
    "fwrite()": "fwrite(b, 1, n, stdout)",
    "raw write()": "syscall(SYS_write, 1, b, n)",
    "raw writev()": "syscall(SYS_writev, 1, parts, 2)",
}
FILLING_CALLS = {
    "read()": "read(zeros, b, n)",
    "pread()": "pread(zeros, b, n, 0)",
    "readv()": "readv(zeros, parts, 2)",
    "recvmsg()": "recvmsg(sockets[0], &message, 0)",
    "raw read()": "syscall(SYS_read, zeros, b, n)",
}
SHARE_OF_CALLS = 0.2


def call_on(start: str, size: str, call: str) -> str:
    return (
        f"char *b = (char *)({start}); size_t n = {size};"
        " struct iovec parts[] = {{b, n / 2}, {b + n / 2, n - n / 2}};"
        " struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};"
        f" PROBE(b, n); return {call} > 0;"
    )


def plant_asan(program: Program) -> tuple[str, str]:
    rng = program.rng
    kind, size = rng.choice(TYPES), rng.randrange(4, 40)
    accesses = ACCESSES
    if rng.random() < SHARE_OF_CALLS:
        accesses = {
            name: call_on(
                "p + (i < 0 ? i : 0)", "(i < 0 ? 1 : i + 1) * sizeof *p", call
            )
            for name, call in (SENDING_CALLS | FILLING_CALLS).items()
        }
    elif rng.random() < SHARE_OF_STRINGS:
        accesses = {
            name: "char *b = (char *)(p + (i < 0 ? i : 0));"
            " size_t n = (i < 0 ? 1 : i + 1) * sizeof *p; spell(b, n);"
            f" return {call};"
            for name, call in STRING_CALLS.items()
        }
    access = rng.choice(list(accesses))
    body = f"typedef {kind} T; {accesses[access]}"
    touch = program.function("long long", f"{kind} *p, long i", body)
    clear = f"memset(p, 0, {size} * sizeof *p); escape(p);"
    heap = f"{kind} *p = calloc({size}, sizeof *p); escape(p);"
    inside = rng.randrange(size)
    fault = rng.choices(
        ["overflow", "underflow", "free", "realloc", "return", "scope", "double free"],
        [10, 4, 3, 1, 2, 2, 0.3],
    )[0]

    if fault in ("overflow", "underflow"):
        storages = {
            "heap": heap,
            "stack": f"{kind} p[{size}]; {clear}",
            "VLA": f"{kind} p[{size} + bad / 2]; {clear}",
            "alloca": f"{kind} *p = alloca(({size} + bad / 2) * sizeof *p); {clear}",
        }
        if fault == "overflow":
            storages["global"] = f"{kind} *p = {program.variable(kind, f'[{size}]')};"
        storage = rng.choice(list(storages))
        index = f"{size - 1} + bad" if fault == "overflow" else "-bad"
        code = f"{storages[storage]} r = {touch}(p, {index});"
        return f"{storage} {fault}, {access} of {kind}", code

    use = f"r = {touch}(p, {inside});"
    if fault == "free":
        release = program.function("void", "void *p", "free(p);")
        code = f"{heap} if (bad) {release}(p); {use}"
    elif fault == "realloc":
        code = f"{heap} if (bad) escape(realloc(p, 999)); {use}"
    elif fault == "return":
        leak = program.function(
            "__attribute__((noinline)) void",
            f"{kind} **out, int bad",
            f"{kind} p[{size}]; {clear} if (bad) *out = p;",
        )
        code = f"{heap} {leak}(&p, bad); {use}"
    elif fault == "scope":
        inner = f"{kind} q[{size}] = {{0}}; escape(q); if (bad) p = q;"
        code = f"{heap} {{ {inner} }} {use}"
    else:
        return fault, f"{heap} {use} free(p); if (bad) free(p);"
    return f"use after {fault}, {access} of {kind}", code


def plant_msan(program: Program) -> tuple[str, str]:
    rng = program.rng
    kind = rng.choice(TYPES[:4])
    size = rng.randrange(2, 20)
    hole = rng.randrange(size)
    sources = {
        "heap": f"{kind} *p = malloc({size} * sizeof *p);",
        "stack": f"{kind} p[{size}];",
        "realloc": f"{kind} *p = realloc(malloc(1), {size} * sizeof *p);",
        "VLA": f"{kind} p[{size} + bad / 2];",
    }
    source = rng.choice(list(sources))
    fill = program.function(
        "void",
        f"{kind} *p, int skip",
        f"for (int k = 0; k < {size}; ++k) if (k != skip) p[k] = k + 1;",
    )
    code = f"{sources[source]} escape(p); {fill}(p, bad ? {hole} : -1);"
    code += f" {kind} *v = p + {hole};"

    # Each of these moves the value without using it.
    flows = {
        "copy": "*to = *from;",
        "memcpy": "memcpy(to, from, sizeof *to);",
        "sum": "*to = *from + 3;",
        "xor": "*to = *from ^ 32;",
    }
    path = rng.choices(list(flows), k=rng.randrange(3))
    for flow in path:
        move = program.function("void", f"{kind} *to, {kind} *from", flows[flow])
        target = program.variable(kind)
        code += f" {move}(&{target}, v); v = &{target};"

    uses = {
        "branch": "if (*v & 2) escape(v); return 0;",
        "index": "escape(&noise[noise[*v & 15] & 15]); noise[*v & 15] = 1; return 0;",
        "switch": "switch (*v) { case 1: escape(0); break; case 5: escape(v); break;"
        " case 9: return 4; } return 0;",
        "loop bound": "for (int k = 0; k < (*v & 7); ++k) escape(v); return 0;",
        "argument": "escape((void *)(intptr_t)*v); return 0;",
        "result": "return *v;",
        "divisor": "noise[3] = 1000 / (*v | 64); return 0;",
    }
    if rng.random() < SHARE_OF_CALLS:
        uses = {
            name: call_on("v", "sizeof *v", call)
            for name, call in SENDING_CALLS.items()
        }
    use = rng.choice(list(uses))
    reader = program.function("long long", f"{kind} *v", uses[use])
    return " -> ".join([f"{source} {kind}", *path, use]), f"{code} r = {reader}(v);"


def plant_ubsan(program: Program) -> tuple[str, str]:
    rng = program.rng
    kind, limit, bits = rng.choice([("int", "INT", 32), ("long long", "LLONG", 64)])
    most, least = f"{limit}_MAX", f"{limit}_MIN"
    k = rng.randrange(2, 30)
    # An operation on `x`, a value that is fine, and one that is not.
    errors = {
        "addition": (f"return x + {k};", f"{most} - {k}", f"{most} - {k - 1}"),
        "subtraction": (f"return x - {k};", f"{least} + {k}", f"{least} + {k - 1}"),
        "multiplication": (f"return x * {k};", f"{most} / {k}", f"{most} / {k} + 1"),
        "negation": ("return -x;", most, least),
        "sum in a loop": (
            f"for (int i = 0; i < {k}; ++i) x += (noise[i & 15] & 0) + 1; return x;",
            f"{most} - {k}",
            f"{most} - {k - 1}",
        ),
        "division by zero": (f"return {k} / x;", "1", "0"),
        "remainder by zero": (f"return {k} % x;", "3", "0"),
        "division overflow": (f"return {least} / x;", "1", "-1"),
        "shift exponent": (f"return ({kind}){k} >> x;", f"{bits - 1}", f"{bits}"),
        "shift base": (f"return x << {k};", "1", "-1"),
        "array index": (
            f"static struct {{ int a[{k}], b; }} s; escape(&s); return s.a[x];",
            f"{k - 1}",
            f"{k}",
        ),
        "null pointer": (
            "int *volatile p = x ? noise : 0; return *p & 0;",
            "1",
            "0",
        ),
        "alignment": ("return *(int *)((char *)noise + x);", "4", "1"),
        "pointer overflow": (
            "char *volatile p = (char *)-8; escape(p + x); return 0;",
            "1",
            "16",
        ),
        "bool": (
            "union { char c; _Bool b; } u = {x}; escape(&u); return u.b;",
            "1",
            f"{k}",
        ),
        "float cast": ("return (short)(x * 1000.0);", "32", "33"),
        "VLA bound": ("char a[x]; escape(a); return 0;", "1", "0"),
        "nonnull argument": (
            "void *volatile p = x ? noise : 0; memset(p, 0, x); return 0;",
            "1",
            "0",
        ),
        "unreachable": (
            f"if (x == {k}) __builtin_unreachable(); return 1;",
            "0",
            f"{k}",
        ),
        "builtin": ("return __builtin_ctz(x);", f"{k}", "0"),
        "function type": (
            "void (*volatile f)(void *) = escape; if (x) ((void (*)(int *, int))f)(0, 0);"
            " else f(0); return 0;",
            "0",
            "1",
        ),
    }
    what = rng.choice(list(errors))
    body, fine, wrong = errors[what]
    operate = program.function("long long", f"{kind} x", body)
    choose = program.function(kind, "int bad", f"return bad ? {wrong} : {fine};")
    return f"{what} of {kind}", f"r = {operate}({choose}(bad));"


PLANTERS: dict[str, Planter] = {
    "asan": plant_asan,
    "msan": plant_msan,
    "ubsan": plant_ubsan,
}


def generate(sanitizer: str, seed: str, errors: int) -> Program:
    program = Program(random.Random(seed))
    for _ in range(errors):
        program.add_error(PLANTERS[sanitizer])
    return program
