"""The packages that mvx was tuned for. Each name is also a row of tools/sources.txt."""

from . import packages_checks as checks
from .packages_builds import Recipe, autoconf, cmake
from .packages_checks import Package, Tests
from .packages_survey import automake

OTHER_HOST = "names another host"
GLIB_TESTS = """1bit-mutex asyncqueue atomic bitlock cond mutex once onceinit private
    rec-mutex rwlock thread thread-deprecated thread-pool""".split()
LEVELDB_TESTS = """c_test corruption_test env_posix_test env_test fault_injection_test
    recovery_test""".split()
# With no PATH, only zlib can decompress.
FILE_TESTS = """if [ "$TEST" = own ]; then exec make -C tests check; fi
    ldd src/.libs/libmagic.so | grep libz; echo words | gzip >"$TMPDIR/f"
    PATH= LD_LIBRARY_PATH=src/.libs src/.libs/file -m magic/magic.mgc -z "$TMPDIR/f" |
        grep 'ASCII text'"""

PACKAGES = {
    "tinyproxy": Package(autoconf("--disable-manpage-support"), checks.tinyproxy),
    "memcached": Package(
        autoconf(
            "--disable-docs --disable-coverage",
            'memcached CFLAGS="$CFLAGS -pthread"',
            "libevent-dev",
        ),
        checks.memcached,
    ),
    "sed": Package(
        autoconf("", "SUBDIRS=. all testsuite/get-mb-cur-max testsuite/test-mbrtowc"),
        Tests(
            "make -s --eval 'names:; @echo $(TESTS)' names",
            'make -s check-TESTS TESTS="$TEST" | grep ^PASS: || ! cat test-suite.log',
        ),
    ),
    "libuv": Package(
        cmake("-DLIBUV_BUILD_BENCH=OFF", "uv_run_tests_a"),
        Tests(
            "UV_RUN_AS_ROOT=1 build/uv_run_tests_a --list | cut -d' ' -f1",
            'UV_RUN_AS_ROOT=1 UV_TEST_TIMEOUT_MULTIPLIER=4 build/uv_run_tests_a "$TEST"',
            left_out={
                "getaddrinfo_fail*": OTHER_HOST,
                "getnameinfo_basic_ip6": "may ask a name server",
                "tcp_bind_error_addrnotavail_*": OTHER_HOST,
                "tcp_close_while_connecting": OTHER_HOST,
                "tcp_connect_timeout": OTHER_HOST,
                "threadpool_cancel_get*info": OTHER_HOST,
                "udp_connect*": OTHER_HOST,
                "udp_multicast_*": OTHER_HOST,
                "udp_send_hang_loop": OTHER_HOST,
            },
            differ_by_layout={"tty_pty": "gives openpty an uninitialised size"},
        ),
    ),
    "dropbear": Package(
        autoconf("", "PROGRAMS='dropbear dbclient dropbearkey'"),
        checks.dropbear,
    ),
    "tmux": Package(
        autoconf("", "", "bison", "libevent-dev", "libncurses-dev"),
        # The release has no tests of its own.
        Tests('sh "$INPUTS/tmux.sh"', 'sh "$INPUTS/tmux.sh" "$TEST"'),
    ),
    "nginx": Package(
        Recipe(
            './configure --with-cc="$CC" --with-http_ssl_module',
            "make -j$JOBS -f objs/Makefile binary",
            ("libpcre2-dev", "libssl-dev", "openssl", "wrk"),
        ),
        checks.nginx,
    ),
    "ninja": Package(
        cmake("", "ninja ninja_test"),
        Tests(
            "echo ./ninja_test ../misc/output_test.py",
            'cd build; "$TEST"',
        ),
    ),
    "curl": Package(
        cmake(
            "-DHTTP_ONLY=ON -DBUILD_TESTING=OFF -DPICKY_COMPILER=OFF -DENABLE_MANUAL=OFF",
            "curl",
            "libssl-dev",
            "openssl",
        ),
        checks.curl,
    ),
    "glib": Package(
        Recipe(
            "meson setup build --wrap-mode=nodownload --buildtype=plain -Db_lundef=false"
            " -Dnls=disabled -Dselinux=disabled -Dlibmount=disabled -Dlibelf=disabled",
            "ninja -C build -j$JOBS " + " ".join(f"glib/tests/{n}" for n in GLIB_TESTS),
            ("libffi-dev", "libpcre2-dev", "meson"),
        ),
        Tests("echo " + " ".join(GLIB_TESTS), '"build/glib/tests/$TEST"'),
    ),
    "file": Package(
        autoconf("--enable-zlib --disable-libseccomp", "", "zlib1g-dev"),
        Tests("echo own; echo gzip", FILE_TESTS),
    ),
    "libsodium": Package(
        Recipe(
            "autoreconf -fi; " + autoconf("--disable-static").configure,
            "make -j$JOBS && make -j$JOBS -C test/default check TESTS=",
            ("automake", "libtool"),
        ),
        automake("test/default"),
    ),
    "leveldb": Package(
        Recipe(
            # The tarball has empty folders for these two libraries.
            'cp "$INPUTS/leveldb.cmake" third_party/googletest/CMakeLists.txt\n'
            "touch third_party/benchmark/CMakeLists.txt\n"
            + cmake("-DLEVELDB_BUILD_BENCHMARKS=OFF", "").configure,
            "ninja -C build -j$JOBS " + " ".join(LEVELDB_TESTS),
            ("libgmock-dev",),
        ),
        Tests(
            "echo " + " ".join(LEVELDB_TESTS),
            'TEST_TMPDIR=$TMPDIR "build/$TEST"',
            differ_by_layout=dict.fromkeys(
                ["c_test", "fault_injection_test", "recovery_test"],
                "logs pthread_self(), which is an address",
            ),
        ),
    ),
}
