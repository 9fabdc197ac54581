"""How to build servers and threaded programs by their own build files."""

from dataclasses import replace
from pathlib import Path

from . import harness, lighttpd
from .harness import Compiler, Context
from .recipes import Purpose, Recipe, Step, copy_of, prepare_sqlite


def no_workload(context: Context, purpose: Purpose) -> list[Step]:
    return []


def prepare_nginx(context: Context, compiler: Compiler, folder: Path) -> None:
    copy_of("nginx")(context, compiler, folder)
    # These need libraries. The newer clang warns, and nginx asks for -Werror.
    options = [
        f"--without-http_{name}_module" for name in ("rewrite", "gzip", "auth_basic")
    ]
    options += [f"--with-cc={compiler}", "--with-cc-opt=-Wno-error"]
    harness.run(["./configure", *options], folder, env=compiler.env)


def prepare_memcached(context: Context, compiler: Compiler, folder: Path) -> None:
    copy_of("memcached")(context, compiler, folder)
    options = ["--disable-docs", "--disable-coverage", f"CC={compiler}"]
    harness.run(["./configure", *options], folder, env=compiler.env)


LIGHTTPD = Recipe(
    "lighttpd",
    "src/lighttpd",
    lighttpd.configure,
    lambda compiler: lighttpd.MAKE,
    no_workload,
)
QUICK_LIGHTTPD = replace(
    LIGHTTPD, name="quick-lighttpd", compile=lambda _: [*lighttpd.MAKE, "CFLAGS=-O0"]
)
NGINX = Recipe(
    "nginx",
    "objs/nginx",
    prepare_nginx,
    lambda compiler: ["make", "-f", "objs/Makefile", "binary"],
    no_workload,
)
REDIS = Recipe(
    "redis",
    "src/redis-server",
    copy_of("redis"),
    # A sanitizer must be the allocator, as in Redis's own SANITIZER=address.
    lambda compiler: [
        *["make", "-C", "src", "redis-server", f"CC={compiler}"],
        *["MALLOC=libc", "USE_SYSTEMD=no", "OPTIMIZATION=-O1", "DEBUG="],
    ],
    no_workload,
)
MEMCACHED = Recipe(
    "memcached",
    "memcached",
    prepare_memcached,
    lambda compiler: ["make", "memcached", "CFLAGS=-O2 -pthread"],
    no_workload,
)
WAL = Recipe(
    "wal",
    "wal",
    prepare_sqlite,
    lambda compiler: [
        *compiler.command,
        *["-I.", "sqlite3.c", str(harness.INPUTS / "wal.c"), "-o", "wal"],
        *["-lpthread", "-ldl", "-lm"],
    ],
    no_workload,
)
