"""Installs mvx elsewhere, and uses nothing but what was installed."""

import os
import re
import shutil
from pathlib import Path

from . import harness
from .harness import Compiler, Context, Failure

HELLO = '#include <stdio.h>\nint main(void) { puts("hello"); }\n'

PROJECT = """\
cmake_minimum_required(VERSION 3.21)
project(hello C)
find_package(mvx 0.1 REQUIRED)
add_executable(hello hello.c)
mvx_add_variants(hello DISTRIBUTE asan COUNT 3)
"""

COMPILERS = [
    ["mvx-clang", "-mreverse-stack"],
    ["mvx-cc", "--diversify=stack"],
    ["mvx-cc", "--distribute=asan", "-n", "3"],
]


def use(context: Context, prefix: Path, folder: Path) -> None:
    env = {"PATH": os.pathsep.join([str(prefix / "bin"), os.defpath])}
    (folder / "hello.c").write_text(HELLO)

    def expect_hello(*command: str | Path) -> None:
        output = harness.run(command, folder, env=env).stdout
        harness.expect_same("the greeting", b"hello\n", output)

    # diet libc borrows the kernel's headers from the system.
    homes = (prefix, Path("/usr/include"))
    for link in filter(Path.is_symlink, prefix.rglob("*")):
        if not link.exists() or not any(map(link.resolve().is_relative_to, homes)):
            raise Failure(f"{link} leads out of the installed tree")

    for compiler in COMPILERS:
        command = [*compiler, "hello.c", "-o", "hello"]
        plan = harness.run([*command, "-###"], folder, env=env).stderr.decode()
        for tree in ("bin", "lib"):
            if str(context.build / tree) in plan:
                raise Failure(f"{compiler} uses the build tree:\n{plan}")
        harness.run(command, folder, env=env)
        expect_hello("./hello")
    expect_hello("mvx-run", "--", "./hello")

    (folder / "CMakeLists.txt").write_text(PROJECT)
    harness.run(["cmake", "-GNinja", "-B", "build", "."], folder, env=env)
    harness.run(["ninja", "-C", "build"], folder, env=env)
    harness.run(["mvx-inspect", "build/hello"], folder, env=env)
    expect_hello("build/hello")

    for program in (prefix / "bin").iterdir():
        for flag in ("--help", "--version"):
            harness.run([program, flag], folder)
        if not (prefix / f"share/man/man1/{program.name}.1").exists():
            raise Failure(f"{program.name} has no manual page")


def check_tree(context: Context, compiler: Compiler, folder: Path) -> None:
    first = folder / "first"
    command: harness.Command = ["cmake", "--install", context.build, "--prefix", first]
    harness.run([*command, "--strip"], folder)
    use(context, first.rename(folder / "moved élsewhere"), folder)


def check_deb(context: Context, compiler: Compiler, folder: Path) -> None:
    """Installs the package into a root of its own, and removes it again."""
    harness.require("dpkg-shlibdeps", "dpkg-dev")
    config = context.build / "CPackConfig.cmake"
    harness.run(["cpack", "--config", config, "-B", folder], folder)
    package = next(folder.glob("mvx_*.deb"))
    depends = harness.run(
        ["dpkg-deb", "-f", package, "Depends"], folder
    ).stdout.decode()
    for name in ("clang", "lld", "libclang-rt", "libc6"):
        if not re.search(rf"(^|, ){name}\b", depends):
            raise Failure(f"the package does not depend on {name}: {depends}")

    # With this machine's list of packages, dpkg checks the dependencies.
    root = folder / "root"
    shutil.copy("/var/lib/dpkg/status", harness.fresh_folder(root / "var/lib/dpkg"))
    dpkg = ["dpkg", f"--root={root}", f"--log={folder}/dpkg.log", "--force-not-root"]
    dpkg += ["--path-include=*"]  # Small system images leave manuals out.
    # The root has no shell for the package's scripts. They only call ldconfig, which
    # must not touch this machine.
    dpkg += ["--force-script-chrootless"]
    stand_ins = harness.fresh_folder(folder / "stand-ins")
    (stand_ins / "ldconfig").symlink_to("/bin/true")
    env = {"PATH": f"{stand_ins}:{os.environ['PATH']}:/usr/sbin:/sbin"}
    harness.run([*dpkg, "--install", package], folder, env=env)
    use(context, root / "usr", folder)
    harness.run([*dpkg, "--purge", "mvx"], folder, env=env)
    if left := [path for path in root.glob("usr/**/*") if not path.is_dir()]:
        raise Failure(f"removing the package leaves {left[0]}")


def check_clone(context: Context, compiler: Compiler, folder: Path) -> None:
    """Builds and installs the last commit from a clone, which it then deletes."""
    clone, prefix = folder / "clone", folder / "installed"
    harness.run(["git", "clone", "--depth=1", harness.ROOT.as_uri(), clone], folder)
    # It shares the tarballs, the LLVM and any compiler cache of the tested build.
    shared = re.findall(
        r"^(?:MVX_DOWNLOADS|MVX_LLVM_CONFIG|CMAKE_\w+_COMPILER_LAUNCHER):.+$",
        (context.build / "CMakeCache.txt").read_text(),
        re.MULTILINE,
    )
    harness.run(["cmake", "-GNinja", "-Bbuild", *(f"-D{s}" for s in shared)], clone)
    harness.run(["ninja", "-Cbuild", f"-j{context.jobs}"], clone)
    harness.run(["cmake", "--install", "build", "--prefix", prefix], clone)
    shutil.rmtree(clone)
    use(context, prefix, folder)
