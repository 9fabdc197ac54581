"""Packages that were chosen before they were tried. See docs/packages.md."""

from .packages_builds import Recipe, autoconf, cmake, makefile
from .packages_checks import Package, Tests
from .packages_daemons import Daemon

CTEST = Tests(
    "ctest --test-dir build -N | sed -n 's/^ *Test *#[0-9]*: //p'",
    'ctest --test-dir build -V --no-tests=error -R "^$TEST\\$"',
)
CURL = "curl --disable -sSf"
SAME_PAGE = "/page.html | cmp - root/page.html"
FETCH = f"{CURL} --noproxy '*' http://$HOST:$PORT{SAME_PAGE}"
# The configure scripts of ed and lzip take no variables from the environment.
BY_HAND = './configure CC="$CC" CXX="$CXX" CFLAGS="$CFLAGS" CXXFLAGS="$CXXFLAGS"'


def whole(command: str) -> Tests:
    """A suite that cannot run its tests one by one, or a use of our own."""
    return Tests("echo all", command)


def automake(folder: str) -> Tests:
    return Tests(
        f"make -sC {folder} --eval 'names:; @echo $(TESTS)' names",
        f'cd {folder}; make -s check-TESTS TESTS="$TEST" | grep ^PASS:'
        " || ! cat test-suite.log",
    )


FIRST = {
    "libyaml": Package(cmake(), CTEST),
    "jansson": Package(
        cmake("-DJANSSON_BUILD_DOCS=OFF -DJANSSON_BUILD_SHARED_LIBS=ON"), CTEST
    ),
    "expat": Package(cmake("-S expat -DEXPAT_BUILD_DOCS=OFF"), CTEST),
    "lz4": Package(
        makefile('-C tests CFLAGS="$CFLAGS" lz4 datagen frametest'),
        Tests(
            "echo test-lz4-basic test-lz4-multiple test-lz4-sparse",
            'make -C tests -o lz4 -o datagen -o unlz4 -o lz4cat "$TEST"',
        ),
    ),
    "xz": Package(
        autoconf(
            "--disable-doc --disable-static --disable-nls",
            "all && make -C tests check TESTS=",
        ),
        automake("tests"),
    ),
    "mawk": Package(autoconf(), Tests("echo mawk_test fpe_test", 'make "$TEST"')),
    "ed": Package(Recipe(BY_HAND, "make -j$JOBS"), whole("make check")),
    "make": Package(
        Recipe(
            # Debian's repacking has left this file with a name twice.
            "sed -i 's/Makefile.in Makefile/Makefile.in/' configure.ac; autoreconf -fi; "
            + autoconf("--disable-nls --without-guile").configure,
            "make -j$JOBS -C lib && make -j$JOBS make",
            ("automake", "autopoint"),
        ),
        Tests(
            "cd tests/scripts; echo */*",
            'cd tests; perl -I. run_make_tests.pl -make ../make "$TEST"'
            " || ! cat work/$TEST.diff*",
        ),
    ),
    "libevent": Package(
        cmake("-DEVENT__LIBRARY_TYPE=SHARED -DEVENT__DISABLE_OPENSSL=ON", "regress"),
        # The other groups look up names.
        Tests(
            "build/bin/regress --list-tests | grep -v DISABLED"
            " | grep -E '^ *(main|signal|evbuffer|bufferevent|thread|listener)/'",
            'build/bin/regress "$TEST"',
        ),
    ),
    "rsync": Package(
        Recipe(
            # Debian has removed the bundled libraries, and makes these files too.
            "mkdir zlib popt; touch zlib/dummy.in popt/dummy.in;"
            " ./configure --without-included-zlib --without-included-popt"
            " --disable-md2man --disable-xxhash --disable-zstd --disable-lz4",
            "make -j$JOBS rsync",
            ("libpopt-dev", "libssl-dev"),
        ),
        Daemon(
            'printf "[pages]\\npath=$PWD/root\\n" >conf; exec $BUILD/rsync --daemon'
            " --no-detach --config=conf --address=$HOST --port=$PORT </dev/null",
            "$BUILD/rsync -az rsync://$HOST:$PORT/pages/page.html $RUN;"
            " cmp $RUN root/page.html",
        ),
    ),
    "mini-httpd": Package(
        makefile('CFLAGS="$CFLAGS -std=gnu89" LDLIBS=-lcrypt mini_httpd'),
        Daemon("exec $BUILD/mini_httpd -D -h $HOST -p $PORT -d root", FETCH),
    ),
    "microsocks": Package(
        makefile(),
        Daemon(
            "exec $BUILD/microsocks -i $HOST -p $PORT",
            f"{CURL} --noproxy '' --socks5 $HOST:$PORT http://$ORIGIN{SAME_PAGE}",
        ),
    ),
    "dnsmasq": Package(
        makefile('CFLAGS="$CFLAGS"', "bind9-dnsutils"),
        Daemon(
            "exec $BUILD/src/dnsmasq -k -C /dev/null -R -h -z -a $HOST -p $PORT -x pid"
            " --log-facility=- --address=/test/127.0.0.9",
            "for way in +tcp +notcp; do"
            " dig @$HOST -p $PORT +short $way $RUN.test | grep -x 127.0.0.9; done",
        ),
    ),
    "mosquitto": Package(
        cmake("-DDOCUMENTATION=OFF -DWITH_CJSON=OFF", "", "libssl-dev"),
        Daemon(
            "exec $BUILD/build/src/mosquitto -p $PORT",
            'to="-h $HOST -p $PORT -t $RUN -q 1"; cd $BUILD/build/client;'
            " ./mosquitto_pub $to -r -m $RUN; ./mosquitto_sub $to -C 1 | grep -x $RUN",
        ),
    ),
    "pugixml": Package(cmake("-DPUGIXML_BUILD_TESTS=ON"), CTEST),
    "gperf": Package(
        autoconf('CXXFLAGS="$CXXFLAGS -std=gnu++14"', "-C lib && make -j$JOBS -C src"),
        whole("make -C tests check CC=cc CXX=c++"),
    ),
    "tinyxml2": Package(cmake("-DBUILD_SHARED_LIBS=ON"), CTEST),
    "pbzip2": Package(
        makefile('CXXFLAGS="$CXXFLAGS -std=gnu++98 -pthread"', "libbz2-dev"),
        whole(
            'cd "$TMPDIR"; seq 2000000 >text; "$OLDPWD/pbzip2" -k -p4 text;'
            ' "$OLDPWD/pbzip2" -dc -p4 text.bz2 | cmp - text'
        ),
    ),
    "lzip": Package(Recipe(BY_HAND, "make -j$JOBS"), whole("make check")),
    "muparser": Package(cmake(), CTEST),
}

FRESH = {
    "cjson": Package(cmake("-DENABLE_CUSTOM_COMPILER_FLAGS=OFF"), CTEST),
    "dash": Package(
        autoconf(),
        # Its own configure script is long, and runs many other programs.
        whole(
            'cp -r . "$TMPDIR/copy"; cd "$TMPDIR/copy"; rm config.h;'
            ' CONFIG_SHELL=$OLDPWD/src/dash "$OLDPWD/src/dash" configure CC=cc;'
            " grep 'define HAVE_KILLPG 1' config.h"
        ),
    ),
    "bc": Package(
        autoconf("", "-C lib && make -C bc", "ed"),
        whole(
            "echo 'scale=500; 4*a(1)' | BC_LINE_LENGTH=0 bc/bc -l"
            " | grep '^3.14159265358979.*301194912$'"
        ),
    ),
    "gzip": Package(autoconf(), automake("tests")),
    "socat": Package(
        autoconf("--disable-readline", "socat", "libssl-dev"),
        Daemon(
            "exec $BUILD/socat TCP-LISTEN:$PORT,bind=$HOST,fork,reuseaddr TCP:$ORIGIN",
            FETCH,
        ),
    ),
    "stunnel": Package(
        autoconf("--disable-systemd --disable-libwrap", "-C src", "libssl-dev"),
        Daemon(
            'printf "foreground=yes\\n[web]\\naccept=$HOST:$PORT\\nconnect=$ORIGIN\\n'
            'cert=cert.pem\\nkey=key.pem\\n" >conf; exec $BUILD/src/stunnel conf',
            f"{CURL} --noproxy '*' --cacert cert.pem https://$HOST:$PORT{SAME_PAGE}",
        ),
    ),
    "webfs": Package(
        makefile("SHELL=bash USE_THREADS=yes USE_SSL=no"),
        Daemon("exec $BUILD/webfsd -F -4 -y 4 -i $HOST -p $PORT -r root", FETCH),
    ),
    "jsoncpp": Package(
        cmake("-DJSONCPP_WITH_POST_BUILD_UNITTEST=OFF", "jsoncpp_test"),
        whole("build/bin/jsoncpp_test"),
    ),
    "uchardet": Package(cmake(), CTEST),
    "double-conversion": Package(cmake("-DBUILD_TESTING=ON"), CTEST),
}
