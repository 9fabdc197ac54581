"""The code generation flags through which generated programs rotate."""

import random
from dataclasses import dataclass

from .harness import Compiler, Context

LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-Oz")


@dataclass(frozen=True)
class Flags:
    bits: int
    words: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(self.words)

    def upward(self, context: Context) -> Compiler:
        return context.upward(*self.words)

    def stock(self, context: Context) -> Compiler:
        return context.stock(*self.words, "-fuse-ld=lld", "-no-pie")


def rotate(number: int) -> Flags:
    """Any twelve numbers in a row cover both word sizes at all six levels."""
    pick = random.Random(f"flags {number}").choice
    bits = (64, 32)[number % 2]
    words = [
        f"-m{bits}",
        LEVELS[number // 2 % len(LEVELS)],
        pick(["-fomit-frame-pointer", "-fno-omit-frame-pointer"]),
        pick(["-fno-pic", "-fPIE", "-fPIC"]),
        pick(["", "", "", "", "-flto", "-flto=thin"]),
        pick(["", "", "", "-fstack-protector-strong", "-fstack-protector-all"]),
        pick(["", "", "", "-fstack-clash-protection"]),
        pick(["", "", "", "-g"]),
    ]
    return Flags(bits, tuple(word for word in words if word))
