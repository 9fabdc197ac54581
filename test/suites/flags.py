"""The code generation flags through which generated programs rotate."""

import argparse
import random
from dataclasses import dataclass

from .harness import Compiler, Context

LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-Oz")
LIBRARIES = ("diet", "system")


@dataclass(frozen=True)
class Flags:
    bits: int
    words: tuple[str, ...]
    library: str

    def __str__(self) -> str:
        return " ".join([*self.words, f"--libc={self.library}"])

    def upward(self, context: Context) -> Compiler:
        return context.upward(*self.words, f"--libc={self.library}", *self.linking())

    def stock(self, context: Context) -> Compiler:
        return context.stock(*self.words, "-fuse-ld=lld", "-no-pie")

    def linking(self) -> list[str]:
        return ["-no-pie"] if "-fno-pic" in self.words else []


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--libc", action="append", choices=LIBRARIES, help="default: both"
    )


def rotate(number: int, library: str) -> Flags:
    """Any twelve numbers in a row cover all word sizes at all six levels."""
    pick = random.Random(f"flags {number}").choice
    bits = (64, 32)[number % 2 if library == "diet" else 0]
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
    if library == "system":
        words += [pick(["", "", "-fcf-protection"]), pick(["", "", "-fno-plt"])]
    return Flags(bits, tuple(word for word in words if word), library)
