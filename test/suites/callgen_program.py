"""Writes a random program that does nothing but pass values between functions.

Whoever hands over a value adds its hash to `sent`, and whoever gets it adds its
hash to `received`. A function does the same with its own locals before and after
a call. The two sums are equal only if nothing was lost or overwritten on the way.
Neighbouring functions are in different files, and a function calls only later ones.
"""

import random
from dataclasses import dataclass, field

from . import callgen_types as types
from .callgen_types import INT, POINTER, Type

FUNCTIONS = 14
FILES = ("even.c", "odd.c")
CONVENTIONS = ("stdcall", "fastcall", "thiscall", "regparm(1)", "regparm(3)")


@dataclass
class Function:
    index: int
    result: Type | None
    parameters: list[Type]
    convention: str = ""
    # For a variadic function, the lists of further arguments that it accepts.
    # Its last parameter says which one follows.
    tails: list[list[Type]] = field(default_factory=list)
    unprototyped: bool = False
    must_tail_call: "Function | None" = None

    @property
    def name(self) -> str:
        return f"f{self.index}"

    def heading(self) -> str:
        words = [f"{kind.name} p{i}" for i, kind in enumerate(self.parameters)]
        listed = ", ".join(words + ["..."] * bool(self.tails)) or "void"
        attributes = ", ".join(filter(None, ["noinline", self.convention]))
        result = self.result.name if self.result else "void"
        return f"__attribute__(({attributes})) {result} {self.name}({listed})"


def send(kind: Type, value: str, position: int) -> str:
    return f"sent += hash_{kind.name}(&{value}, {position});"


def receive(kind: Type, value: str, position: int) -> str:
    return f"received += hash_{kind.name}(&{value}, {position});"


class Generator:
    def __init__(self, seed: int, bits: int, avx: bool) -> None:
        self.rng = random.Random(f"callgen {seed}")
        self.bits = bits
        self.scalars = types.scalars(bits, avx)
        self.records = types.records(self.rng, self.scalars)
        self.names = 0
        self.functions: list[Function] = []
        while len(self.functions) < FUNCTIONS:
            self.add_function()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def local(self) -> str:
        self.names += 1
        return f"v{self.names}"

    def some_types(self, promoted: bool = False) -> list[Type]:
        pool = self.rng.choice(
            [
                types.PLAIN,
                self.scalars,
                self.scalars + self.records[:-2],
                self.scalars + self.records,
            ]
        )
        pool = [kind for kind in pool if not (promoted and kind.promotes)]
        count = self.rng.choice([0, 1, 2, 3, 4, 6, 7, 9, 12, 18, 27])
        return self.rng.choices(pool, k=count)

    def add_function(self) -> None:
        rng = self.rng
        # Few result types, so that a function often has another to end with.
        results = [None, INT, rng.choice(self.scalars), rng.choice(self.records)]
        function = Function(len(self.functions), rng.choice(results), [])
        self.functions.append(function)
        if self.chance(0.3):
            function.parameters = [*self.some_types()[: rng.randint(0, 9)], INT]
            function.tails = [self.some_types(True) for _ in range(rng.randint(1, 3))]
            return
        function.unprototyped = self.chance(0.2)
        function.parameters = self.some_types(function.unprototyped)
        if function.unprototyped:
            return
        if self.bits == 32 and self.chance(0.6):
            function.convention = rng.choice(CONVENTIONS)
            if function.convention == "thiscall":
                function.parameters.insert(0, POINTER)
        if self.chance(0.25):
            function.must_tail_call = Function(
                len(self.functions),
                function.result,
                function.parameters,
                function.convention,
            )
            self.functions.append(function.must_tail_call)

    def value(self, kind: Type, code: list[str]) -> str:
        name = self.local()
        seed = f"{self.rng.randrange(1 << 20)}{self.rng.choice(['', ' + salt'])}"
        code.append(f"{kind.name} {name}; fill_{kind.name}(&{name}, {seed});")
        return name

    def call(
        self, callee: Function, scope: list[tuple[Type, str]], code: list[str]
    ) -> tuple[str, list[tuple[Type, str]]]:
        """Prepares a call; returns its expression and the arguments that it sends."""
        arguments = []
        shape = self.rng.randrange(len(callee.tails)) if callee.tails else 0
        tail = callee.tails[shape] if callee.tails else []
        for position, kind in enumerate(callee.parameters + tail):
            known = [name for other, name in scope if other is kind]
            if callee.tails and position == len(callee.parameters) - 1:
                name = self.local()
                code.append(f"int {name} = {shape};")
            elif known and self.chance(0.7):
                name = self.rng.choice(known)
            else:
                name = self.value(kind, code)
            code.append(send(kind, name, position))
            arguments.append((kind, name))
        names = [name for _, name in arguments]
        target = callee.name
        if (callee.unprototyped or callee.tails) and self.chance(0.4):
            names += [self.value(kind, code) for kind in self.some_types(True)]
        if callee.unprototyped:
            target = f"{callee.name}_unprototyped"
        elif self.chance(0.3):
            target = f"{callee.name}_pointer"
        return f"{target}({', '.join(names)})", arguments

    def whole_call(self, callee: Function, scope: list[tuple[Type, str]]) -> list[str]:
        """A call, after which the caller's copies must be what they were."""
        code: list[str] = []
        expression, arguments = self.call(callee, scope, code)
        kept = self.rng.sample(arguments, min(len(arguments), self.rng.randint(0, 5)))
        code += [send(kind, name, 99) for kind, name in kept]
        if callee.result:
            name = self.local()
            code.append(f"{callee.result.name} {name} = {expression};")
            code.append(receive(callee.result, name, 100))
        else:
            code.append(f"{expression};")
        return code + [receive(kind, name, 99) for kind, name in kept]

    def with_frame(self, body: list[str]) -> list[str]:
        """Surrounds code with locals that make its frame unusual."""
        for _ in range(self.rng.choice([0, 0, 0, 1, 1, 2, 3])):
            name = self.local()
            size = self.rng.choice([1, 7, 24, 100, 129, 1000, 5000])
            alignment = self.rng.choice([32, 64, 256, 4096])
            aligned = f"__attribute__((aligned({alignment})))"
            amount = f"{size} + salt"
            declaration, alignment = self.rng.choice(
                [
                    (f"char {name}[{size} + 1]", 1),
                    (f"char {name}[{size} + 1] {aligned}", alignment),
                    (f"char {name}[{amount}]", 1),
                    (f"char {name}[{amount}] {aligned}", alignment),
                    (f"char *{name} = __builtin_alloca({amount})", 16),
                ]
            )
            loop = ""
            if self.chance(0.2):
                loop = f"for (int {name}_i = 0; {name}_i <= salt; {name}_i++) "
                body = [f"if ({name}_i == salt) {{", *body, "}"]
            body = [
                f"{loop}{{ {declaration};",
                f"paint({name}, {amount}, {alignment});",
                *body,
                f"inspect({name}, {amount}); }}",
            ]
        return body

    def read_tail(self, function: Function, cursor: str) -> list[str]:
        code = [f"switch (p{len(function.parameters) - 1}) {{"]
        for shape, tail in enumerate(function.tails):
            code.append(f"case {shape}:")
            for position, kind in enumerate(tail, len(function.parameters)):
                code.append(
                    f"{{ {kind.name} a = va_arg({cursor}, {kind.name}); "
                    f"{receive(kind, 'a', position)} }}"
                )
            code.append("break;")
        return [*code, "}"]

    def variadic_part(self, function: Function, helpers: list[str]) -> list[str]:
        last = f"p{len(function.parameters) - 1}"
        code = [f"va_list list; va_start(list, {last});"]
        if self.chance(0.5):
            code.append("scribble();")
        if self.chance(0.4):
            # Reading a copy receives everything again, so count it as sent.
            code += ["va_list copy; va_copy(copy, list); u32 before = received;"]
            code += self.read_tail(function, "copy")
            code += ["sent += received - before; va_end(copy);"]
        if self.chance(0.4):
            name = f"{function.name}_list"
            helpers.append(
                f"__attribute__((noinline)) void {name}(int {last}, va_list list) {{"
            )
            helpers += [*self.with_frame(self.read_tail(function, "list")), "}"]
            code.append(f"{name}({last}, list);")
        else:
            code += self.read_tail(function, "list")
        return ["{", *code, "va_end(list); }"]

    def ending(self, function: Function, scope: list[tuple[Type, str]]) -> list[str]:
        code: list[str] = []
        if function.must_tail_call:
            # Only simple values change places: stock clang garbles the others.
            names = []
            for position, (kind, name) in enumerate(scope):
                if kind in types.PLAIN:
                    name = self.rng.choice([n for k, n in scope if k is kind])
                code.append(send(kind, name, position))
                names.append(name)
            target = function.must_tail_call.name + self.rng.choice(["", "_pointer"])
            call = f"{target}({', '.join(names)})"
            return [*code, f"MUST_TAIL return {call};"]
        siblings = [
            other
            for other in self.functions[function.index + 1 :]
            if other.result is function.result
        ]
        if siblings and self.chance(0.5):
            expression, _ = self.call(self.rng.choice(siblings), scope, code)
            return [*code, f"return {expression};"]
        for kind, name in scope:
            if kind.aggregate and self.chance(0.3):
                code.append(f"paint((char *)&{name}, sizeof {name}, 1);")
                code.append(f"inspect((char *)&{name}, sizeof {name});")
        if function.result:
            name = self.value(function.result, code)
            code += [send(function.result, name, 100), f"return {name};"]
        return code

    def define(self, function: Function) -> list[str]:
        scope = [(kind, f"p{i}") for i, kind in enumerate(function.parameters)]
        helpers: list[str] = []
        steps = [[receive(kind, name, i) for i, (kind, name) in enumerate(scope)]]
        if function.tails:
            steps.append(self.variadic_part(function, helpers))
        if self.chance(0.4):
            steps.append(["scribble();"])
        later = self.functions[function.index + 1 :]
        if later and self.chance(0.4):
            steps.append(self.whole_call(self.rng.choice(later), scope))
        self.rng.shuffle(steps)
        body = self.with_frame([line for step in steps for line in step])
        ending = self.ending(function, scope)
        return [*helpers, f"{function.heading()} {{", *body, *ending, "}"]

    def files(self) -> dict[str, str]:
        header = ['#include "callgen.h"']
        header += [kind.source() for kind in self.scalars + self.records]
        code = [['#include "types.h"'] for _ in FILES]
        for function in self.functions:
            name, home = function.name, function.index % 2
            header.append(f"{function.heading()};")
            pointer = f"__typeof__({name}) *volatile {name}_pointer"
            if function.unprototyped:
                result = function.result.name if function.result else "void"
                pointer = f"{result} (*const {name}_unprototyped)()"
            header.append(f"extern {pointer};")
            code[home].append(f"{pointer} = (void *){name};")
            code[home] += self.define(function)
            calls = [
                line
                for _ in range(self.rng.randint(1, 2))
                for line in self.whole_call(function, [])
            ]
            header.append(f"void test{function.index}(void);")
            code[1 - home] += [f"void test{function.index}(void) {{"]
            code[1 - home] += [*self.with_frame(calls), "}"]
        tests = "".join(f"test{function.index}, " for function in self.functions)
        code[0].append(f"void (*const tests[])(void) = {{{tests}}};")
        texts = zip(("types.h", *FILES), (header, *code), strict=True)
        return {name: "\n".join(lines) + "\n" for name, lines in texts}
