"""Prepares everything that the C library's Ninja builds need."""

import argparse
import subprocess
import sys
from pathlib import Path

from . import headers, manifest, ninja, trees


def main() -> int:
    parser = argparse.ArgumentParser(prog="builder", description=__doc__)
    for option in ("work", "output", "downloads", "llvm-bin", "driver", "plugin"):
        parser.add_argument(f"--{option}", type=Path, required=True)
    args = parser.parse_args()
    tools = ninja.Tools(args.llvm_bin, args.driver, args.plugin)
    try:
        trees.unpack_all(args.work, args.downloads)
        headers.write_musl_bits(args.work)
        headers.install(args.work, args.output / "include")
        ninja.write_compile_flags(args.work, args.output)
        for arch in trees.ARCHES:
            units = manifest.units(args.work, arch)
            for direction in ("down", "up"):
                ninja.write(args.work, args.output, tools, arch, direction, units)
    except (trees.BuildError, subprocess.CalledProcessError, OSError) as error:
        print(f"libc-port: error: {error}", file=sys.stderr)
        return 1
    return 0


sys.exit(main())
