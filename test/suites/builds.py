"""Uses mvx-cc as a drop-in compiler in real build systems, and installs mvx.

Each project is configured, built, tested and installed by its own files. Its
workload then runs from the installed tree, with the build folder gone.
"""

import argparse
import json
import re
import shlex
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import debian, engines, harness, installs, lighttpd, recipes, sources
from .harness import Case, Compiler, Context, Failure

# SQLite's whole suite takes hours. These files cover queries, transactions and files.
SQLITE_TESTS = ["main", "select1", "join", "insert", "update", "index", "trigger1"]


class Project:
    """The folders of one project's build, and the environment of its commands."""

    def __init__(self, context: Context, compiler: Compiler, folder: Path) -> None:
        self.folder = folder
        self.build = harness.fresh_folder(folder / "build")
        self.prefix = folder / "installed"
        self.jobs = f"-j{context.jobs}"
        cxx = shlex.join(["mvx-c++", *compiler.command[1:]])
        self.env = {**compiler.env, "CC": str(compiler), "CXX": cxx}

    def run(self, *command: str | Path) -> bytes:
        return harness.run(command, self.build, env=self.env).stdout

    def ninja(self) -> None:
        self.run("ninja", self.jobs)
        if b"no work to do" not in self.run("ninja"):
            raise Failure("a second run of ninja had work to do")

    def cmake(self, source: Path, *options: str) -> None:
        prefix = f"-DCMAKE_INSTALL_PREFIX={self.prefix}"
        run_path = "-DCMAKE_INSTALL_RPATH=$ORIGIN/../lib"
        self.run("cmake", "-GNinja", prefix, run_path, *options, source)
        self.ninja()
        self.run("ctest", "--output-on-failure", "--no-tests=error")
        self.run("cmake", "--install", ".", "--strip")

    def expect_variants(self, *installed: str) -> None:
        for name in installed:
            report = json.loads(self.run("mvx-inspect", "--json", self.prefix / name))
            if any(item.endswith(".o") for item in report["unchecked"]):
                raise Failure(f"{name} has unchecked objects: {report['unchecked']}")

    def remove_build(self) -> None:
        harness.fresh_folder(self.build)


def check_zlib(context: Context, compiler: Compiler, folder: Path) -> None:
    project = Project(context, compiler, folder)
    # Its CMakeLists.txt renames a header in the source tree. It also lists a Windows
    # resource that Debian's tarball leaves out, and that is never compiled here.
    source = Path(shutil.copytree(sources.tree(context, "zlib"), folder / "source"))
    (harness.fresh_folder(source / "win32") / "zlib1.rc").touch()
    project.cmake(source, "-DCMAKE_C_FLAGS=-O2")
    project.expect_variants("lib/libz.so")
    project.remove_build()

    library = project.prefix / "lib"
    flags = [f"-I{project.prefix}/include", f"-L{library}", f"-Wl,-rpath,{library}"]
    compiler.run([source / "test/minigzip.c", *flags, "-lz", "-o", "minigzip"], folder)
    results = recipes.ZLIB.run(context, "train", [folder / "minigzip"], folder)
    text = recipes.TEXTS["train"](context).read_bytes()
    harness.expect_same("the round trip", text, results[-1].stdout)


def check_sqlite(context: Context, compiler: Compiler, folder: Path) -> None:
    harness.require("tclsh", "tcl-dev")
    project = Project(context, compiler, folder)
    source = sources.tree(context, "sqlite")
    # Optimising the amalgamation would take minutes, and prove no more.
    options = ["CFLAGS=-O0", "--disable-static", "--disable-readline"]
    options += [f"TCLLIBDIR={project.prefix}/tcl"]
    project.run(source / "configure", f"--prefix={project.prefix}", *options)
    project.run("make", project.jobs, "all", "testfixture")
    for name in SQLITE_TESTS:
        output = project.run("./testfixture", source / f"test/{name}.test")
        if not re.search(rb"^0 errors out of [1-9]", output, re.MULTILINE):
            raise Failure(f"{name}.test failed: {output[-500:]!r}")
    project.run("make", "install")
    project.expect_variants("lib/libsqlite3.so", "bin/sqlite3")

    # libtool links a program with the library, and later again to install it.
    link = ["./libtool", "--mode=link", "--tag=CC", *compiler.command, "-I."]
    project.run(*link, source / "test/speedtest1.c", "libsqlite3.la", "-o", "speedtest")
    install = ["./libtool", "--mode=install", "install", "-s", "speedtest"]
    project.run(*install, project.prefix / "bin")
    project.remove_build()

    speedtest = project.prefix / "bin/speedtest"
    recipes.verification_hash(project.run(speedtest, "--verify", "--size", "2", "a.db"))
    query = "pragma integrity_check; select sum(value) from generate_series(1, 1000)"
    answer = project.run(project.prefix / "bin/sqlite3", "a.db", query)
    harness.expect_same("the shell's answer", b"ok\n500500\n", answer)


def run_lighttpd_tests(project: Project) -> None:
    """Its FastCGI and SCGI back ends wait only 10 ms for a request.

    A busy machine misses that now and then, so their checks get several tries.
    """
    always_failed: set[str] | None = None
    for _ in range(5):
        command = ["meson", "test", "--timeout-multiplier=10"]
        result = harness.attempt(command, project.build, env=project.env)
        log = project.build / "meson-logs/testlog.json"
        failed = set()
        for test in map(json.loads, log.read_text().splitlines()):
            if test["result"] == "OK":
                continue
            checks = re.findall(r"^not ok .*", test["stdout"], re.MULTILINE)
            is_hasty = test["name"] in ("mod-fastcgi.t", "mod-scgi.t")
            if not (is_hasty and checks) or "mvx: " in test.get("stderr", ""):
                raise Failure(f"{test['name']} failed; see {log}")
            failed |= {f"{test['name']}: {check}" for check in checks}
        if result.status != 0 and not failed:
            raise Failure(f"meson test: {result.ending()}")
        always_failed = failed if always_failed is None else always_failed & failed
        if not always_failed:
            return
    raise Failure("\n".join(sorted(always_failed or ())))


def check_lighttpd(context: Context, compiler: Compiler, folder: Path) -> None:
    harness.require("meson", "meson")
    project = Project(context, compiler, folder)
    options = ["-Dwith_pcre=disabled", "-Dwith_pcre2=false"]
    options += ["--libdir=lib", "--optimization=0", "-Ddebug=false"]
    source = sources.tree(context, "lighttpd")
    project.run("meson", "setup", f"--prefix={project.prefix}", *options, ".", source)
    project.run("ninja", project.jobs)
    run_lighttpd_tests(project)
    project.run("meson", "install")
    project.expect_variants("sbin/lighttpd", "lib/lighttpd/mod_accesslog.so")
    project.remove_build()

    log = folder / "access.log"
    module = f'server.modules = ("mod_accesslog")\naccesslog.filename = "{log}"\n'
    lighttpd.serve(context, project.prefix / "sbin/lighttpd", folder, module)
    if "GET /large" not in log.read_text():
        raise Failure("the module that lighttpd loaded logged no request")


def check_tinyxml2(context: Context, compiler: Compiler, folder: Path) -> None:
    project = Project(context, compiler, folder)
    # Its test writes into the source tree.
    source = Path(shutil.copytree(sources.tree(context, "tinyxml2"), folder / "source"))
    project.cmake(source, "-DBUILD_SHARED_LIBS=ON", "-DCMAKE_INSTALL_LIBDIR=lib")
    project.expect_variants("lib/libtinyxml2.so")
    project.remove_build()

    # A project of its own, which finds the installed library and parses a play.
    found = f"-DCMAKE_PREFIX_PATH={project.prefix}"
    project.run("cmake", "-GNinja", found, source / "test")
    project.ninja()
    project.run("./xmltest", source / "resources/dream.xml")


CHECKS: dict[str, Callable[[Context, Compiler, Path], None]] = {
    "zlib": check_zlib,
    "sqlite": check_sqlite,
    "lighttpd": check_lighttpd,
    "tinyxml2": check_tinyxml2,
    "debian": debian.check,
    "ccache": engines.check_ccache,
    "distcc": engines.check_distcc,
    "install": installs.check_tree,
    "deb": installs.check_deb,
    "clone": installs.check_clone,
}
QUICK_CHECKS = ["zlib", "install"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    harness.add_options(parser)
    add = parser.add_argument
    add("checks", nargs="*", metavar="CHECK", help=f"of: {', '.join(CHECKS)}")
    add("--mode", default="--distribute=asan -n 3", help="mvx-cc's flags")
    options = parser.parse_args()
    for name in options.checks:
        if name not in CHECKS:
            parser.error(f"'{name}' is not one of: {', '.join(CHECKS)}")
    context = harness.make_context(options)

    compiler = context.mvx("mvx-cc", *shlex.split(options.mode))
    names = options.checks or (QUICK_CHECKS if context.quick else list(CHECKS))
    cases = [
        Case(name, partial(CHECKS[name], context, compiler))
        for name in dict.fromkeys(names)
    ]
    return harness.run_cases(context, "builds", cases)
