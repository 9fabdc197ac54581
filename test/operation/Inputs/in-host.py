"""in-host.py HOST COMMAND...: runs a command under a host's restrictions.

HOST is "docker", for the default seccomp profile and capabilities of Docker
20.10, or the path of a systemd unit. Of a unit, this applies the settings that
the kernel enforces on calls, and neither User= nor any namespace.
"""

import ctypes
import errno
import os
import subprocess
import sys

DOCKER_CAPABILITIES = """chown dac_override fsetid fowner mknod net_raw setgid setuid
    setfcap setpcap net_bind_service sys_chroot kill audit_write"""
DOCKER_DENIES = """syslog uselib ustat sysfs vhangup pivot_root acct settimeofday mount
    umount2 swapon swapoff reboot sethostname setdomainname iopl ioperm init_module
    delete_module quotactl lookup_dcookie clock_settime mbind set_mempolicy
    get_mempolicy kexec_load add_key request_key keyctl migrate_pages unshare
    move_pages perf_event_open fanotify_init name_to_handle_at open_by_handle_at setns
    process_vm_readv process_vm_writev kcmp finit_module kexec_file_load bpf
    userfaultfd pkey_mprotect pkey_alloc pkey_free open_tree move_mount fsopen fsconfig
    fsmount fspick pidfd_getfd process_madvise mount_setattr quotactl_fd"""
FIRST_UNKNOWN_TO_DOCKER = 450
FAMILIES = {"AF_UNIX": 1, "AF_INET": 2, "AF_INET6": 10}

ALLOW, ERRNO, KILL = 0x7FFF0000, 0x50000, 0x80000000
NOT_EQUAL, EQUAL, MASKED = 1, 4, 7

seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p


class Test(ctypes.Structure):
    _fields_ = [
        ("argument", ctypes.c_uint),
        ("how", ctypes.c_uint),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    ]


def install(default, rules, with_i386=False):
    """Each rule is an action, a call's name or number, and any tests."""
    context = ctypes.c_void_p(seccomp.seccomp_init(ctypes.c_uint32(default)))
    if with_i386:
        seccomp.seccomp_arch_add(context, 0x40000003)
    for action, call, *tests in rules:
        if isinstance(call, str):
            call = seccomp.seccomp_syscall_resolve_name(call.encode())
        array = (Test * len(tests))(*tests)
        seccomp.seccomp_rule_add_array(
            context, ctypes.c_uint32(action), call, len(tests), array
        )
    assert seccomp.seccomp_load(context) == 0


def limit_capabilities(names):
    """Comes before the filters, which may forbid it."""
    if os.geteuid() == 0 and "MVX_TEST_LIMITED" not in os.environ:
        os.environ["MVX_TEST_LIMITED"] = "1"
        kept = ",".join(["-all"] + ["+" + name for name in names])
        os.execvp("setpriv", ["setpriv", "--bounding-set", kept, *sys.orig_argv])


def enter_docker():
    limit_capabilities(DOCKER_CAPABILITIES.split())
    denied = [(ERRNO | errno.EPERM, name) for name in DOCKER_DENIES.split()]
    unknown = ["clone3", *range(FIRST_UNKNOWN_TO_DOCKER, 512)]
    install(ALLOW, denied, with_i386=True)
    install(ALLOW, [(ERRNO | errno.ENOSYS, call) for call in unknown], with_i386=True)


def calls_in(names):
    for name in names:
        if not name.startswith("@"):
            yield name
            continue
        listing = subprocess.check_output(
            ["systemd-analyze", "syscall-filter", name], text=True
        )
        lines = [line.strip() for line in listing.splitlines()[1:]]
        yield from calls_in(line for line in lines if line and line[0] != "#")


def enter_unit(path):
    unit = {}
    with open(path) as lines:
        for key, _, value in (line.strip().partition("=") for line in lines):
            unit.setdefault(key, []).extend(value.split())
    limit_capabilities(name[4:].lower() for name in unit["CapabilityBoundingSet"])
    allowed = set(calls_in(["@default", *unit["SystemCallFilter"]]))
    denied = ERRNO | errno.EPERM
    rules = []
    if unit["MemoryDenyWriteExecute"] == ["yes"]:
        rules += [(denied, "mmap", Test(2, MASKED, 6, 6))]
        rules += [(denied, "mprotect", Test(2, MASKED, 4, 4))]
        ctypes.CDLL(None).prctl(65, 1, 0, 0, 0)  # PR_SET_MDWE
    if unit["LockPersonality"] == ["yes"]:
        rules += [(denied, "personality", Test(0, NOT_EQUAL, 0))]
    if unit["RestrictNamespaces"] == ["yes"]:
        rules += [(denied, "unshare"), (denied, "setns")]
    for family in set(range(46)) - {
        FAMILIES[n] for n in unit["RestrictAddressFamilies"]
    }:
        rules += [(ERRNO | errno.EAFNOSUPPORT, "socket", Test(0, EQUAL, family))]
    install(ALLOW, rules)
    install(KILL, [(ALLOW, name) for name in allowed])


if sys.argv[1] == "docker":
    enter_docker()
else:
    enter_unit(sys.argv[1])
os.execvp(sys.argv[2], sys.argv[2:])
