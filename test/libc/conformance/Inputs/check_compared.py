"""check_compared.py SOURCE FOLDER: SOURCE uses all of diet libc's.

Excepted are helpers, which no header declares and another of its files uses.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path


def symbols(option: str, *objects: Path) -> set[str]:
    command = ["nm", "--extern-only", "--just-symbols", option, *objects]
    return set(subprocess.check_output(command, text=True).split())


def main() -> None:
    source, folder = sys.argv[1:]
    build = Path(shutil.which("mvx-clang") or "").resolve().parent.parent
    headers = (build / "lib/mvx/diet/include").glob("*.h")
    declared = set(re.findall(r"\w+", "".join(h.read_text("latin-1") for h in headers)))
    missing: set[str] = set()
    for arch, size in (("x86_64", "-m64"), ("i386", "-m32")):
        archive = build / f"lib/mvx/diet/{arch}-down/libc.a"
        members = subprocess.check_output(["ar", "t", archive], text=True).split()
        objects = [build / f"libc-port/{arch}-down" / member for member in members]
        objects = [
            obj
            for obj in objects
            if obj.with_suffix(".c").exists()
            and "/libc-port/diet/" in obj.with_suffix(".c").read_text()
        ]
        test = Path(folder, "compared.o")
        compiler = ["mvx-clang", "--libc=diet", size, "-fno-builtin", "-w"]
        subprocess.check_call([*compiler, "-c", source, "-o", test])
        helpers = symbols("--undefined-only", *objects) - declared
        missing |= symbols("--defined-only", *objects) - helpers
        missing -= symbols("--undefined-only", test)
    if missing:
        sys.exit("not compared with glibc: " + " ".join(sorted(missing)))


main()
