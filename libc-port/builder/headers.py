"""Assembles the public headers, and those that musl's Makefile would generate.

One include folder serves both architectures. It holds diet libc's headers,
then over those the ones listed from musl, then over those include/.
"""

import re
from pathlib import Path

from . import manifest
from .trees import ARCHES, PORT, TOP, BuildError, read_folder, update_folder

KERNEL_FOLDERS = ("linux", "asm", "asm-generic")
DIET_PROLOGUE = b"#include <bits/diet.h>\n"
SYSTEM_INCLUDES = (Path("/usr/include"), Path("/usr/include/x86_64-linux-gnu"))


def expand_alltypes(template: str) -> str:
    """Guards each type, so that it is defined once and only on request."""

    def guard(key: str, definition: str) -> str:
        return (
            f"#if defined(__NEED_{key}) && !defined(__DEFINED_{key})\n"
            f"{definition}\n#define __DEFINED_{key}\n#endif"
        )

    lines = []
    for line in template.splitlines():
        if found := re.fullmatch(r"TYPEDEF (.* (\w+);)", line):
            line = guard(found[2], f"typedef {found[1]}")
        elif found := re.fullmatch(r"(STRUCT|UNION) +(\w+) (.*)", line):
            kind = found[1].lower()
            line = guard(f"{kind}_{found[2]}", f"{kind} {found[2]} {found[3]}")
        lines.append(line)
    return "\n".join(lines) + "\n"


def musl_bits(work: Path, arch: str) -> dict[str, bytes]:
    """musl's bits/ folder for an architecture."""
    musl = work / "musl"
    bits = read_folder(musl / "arch/generic/bits")
    bits |= read_folder(musl / "arch" / arch / "bits")
    types = bits.pop("alltypes.h.in") + (musl / "include/alltypes.h.in").read_bytes()
    bits["alltypes.h"] = expand_alltypes(types.decode()).encode()
    numbers = bits.pop("syscall.h.in")
    # Programs know clock_gettime32 and its kind by their names in the kernel.
    renamed = rb"(?m)^(#define __NR_\w*?)(?:_time32|(?<=time)32)(\s.*\n)"
    numbers = re.sub(renamed, rb"\g<0>\1\2", numbers)
    bits["syscall.h"] = numbers + numbers.replace(b"__NR_", b"SYS_")
    return bits


def write_musl_bits(work: Path) -> None:
    for arch in ARCHES:
        bits = musl_bits(work, arch)
        # musl must see the calls that take a 64-bit time only if time_t is one.
        bits["syscall.h"] = re.sub(
            rb".*_\w*time64\s.*\n",
            rb"#if _TIME_BITS == 64\n\g<0>#endif\n",
            bits["syscall.h"],
        )
        update_folder(work / "generated" / arch / "bits", bits)


def merged_bits(work: Path) -> dict[str, bytes]:
    wide, narrow = (musl_bits(work, arch) for arch in ARCHES)
    return {
        f"bits/{name}": text
        if text == narrow.get(name)
        else b"#ifdef __x86_64__\n%b#else\n%b#endif\n" % (text, narrow.get(name, b""))
        for name, text in wide.items()
    }


def link_kernel_headers(include: Path) -> None:
    for name in KERNEL_FOLDERS:
        found = [base / name for base in SYSTEM_INCLUDES if (base / name).is_dir()]
        if not found:
            raise BuildError(f"no kernel headers <{name}/>: install linux-libc-dev")
        if not (include / name).is_symlink():
            (include / name).symlink_to(found[-1].resolve())


def system_header(name: str) -> bytes:
    """A header of macros alone, which neither diet libc nor musl has."""
    for base in SYSTEM_INCLUDES:
        if (base / name).is_file():
            return (base / name).read_bytes()
    raise BuildError(f"no <{name}>: install libc6-dev")


def install(work: Path, include: Path) -> None:
    omitted = {unit.path for unit in manifest.listed(work, ARCHES[0], "omit")}
    files = merged_bits(work)
    listed = manifest.listed(work, ARCHES[0], "header")
    for unit in sorted(listed, key=lambda unit: unit.tree != "diet"):
        name = unit.path.relative_to(work / unit.tree / "include")
        if unit.path not in omitted and name.parts[0] not in KERNEL_FOLDERS:
            prologue = DIET_PROLOGUE if unit.tree == "diet" else b""
            files[str(name)] = prologue + unit.path.read_bytes()
    files |= read_folder(PORT / "include")
    files["sys/queue.h"] = system_header("sys/queue.h")
    files["mvx/upward.h"] = (TOP / "runtime/abi/upward.h").read_bytes()
    update_folder(include, files)
    link_kernel_headers(include)
