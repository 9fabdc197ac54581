"""check_time64.py FOLDER: checks the second copies of the functions of time."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]
BUILD = Path(shutil.which("mvx-clang") or "").resolve().parent.parent
INCLUDE = BUILD / "lib/mvx/diet/include"


def symbols(option: str, *objects: Path) -> set[str]:
    command = ["nm", "--extern-only", "--just-symbols", option, *objects]
    return set(subprocess.check_output(command, text=True).split())


def declarations(folder: Path) -> list[Node]:
    headers = sorted([*INCLUDE.glob("*.h"), *INCLUDE.glob("sys/*.h")])
    source = folder / "all.c"
    source.write_text(
        "".join(f"#include <{h.relative_to(INCLUDE)}>\n" for h in headers)
    )
    command = ["mvx-clang", "--libc=diet", "-m32", "-D_GNU_SOURCE", "-D_TIME_BITS=64"]
    command += ["-w", "-fsyntax-only", "-Xclang", "-ast-dump=json", str(source)]
    nodes: list[Node] = json.loads(subprocess.check_output(command))["inner"]
    return nodes


def types_in(node: Node) -> Iterator[str]:
    yield from re.findall(r"\w+", node.get("type", {}).get("qualType", ""))
    for field in node.get("inner", []):
        if field["kind"] in ("FieldDecl", "RecordDecl"):
            yield from types_in(field)


def functions_of_time(nodes: list[Node]) -> dict[str, str]:
    """The symbol of each function whose type depends on time_t."""
    timed, found = {"time_t", "suseconds_t"}, {}
    for node in nodes:
        if "name" in node and timed.intersection(types_in(node)):
            if node["kind"] == "FunctionDecl":
                found[node["name"]] = node["mangledName"]
            else:
                timed.add(node["name"])
    return found


def main() -> None:
    functions = functions_of_time(declarations(Path(sys.argv[1])))
    assert {"time", "stat", "nftw", "wait3", "shmctl"} <= functions.keys()
    defined = symbols("--defined-only", BUILD / "lib/mvx/diet/i386-down/libc.a")
    wrong = {
        name
        for name, symbol in functions.items()
        if name in defined and (symbol == name or symbol not in defined)
    }
    # A second copy must not call a first one.
    second = sorted((BUILD / "libc-port/i386-down").glob("*-time64.o"))
    first = [obj.with_name(obj.name.replace("-time64", "")) for obj in second]
    wrong |= symbols("--undefined-only", *second) & symbols("--defined-only", *first)
    if wrong:
        sys.exit("still with a 32-bit time_t: " + " ".join(sorted(wrong)))


main()
