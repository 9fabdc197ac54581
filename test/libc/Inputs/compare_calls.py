"""Fails unless two programs make the same system calls."""

import difflib
import re
import subprocess
import sys

OWN_AFFAIRS = "mmap,?mmap2,munmap,mprotect,madvise,mremap,brk,sigaltstack,execve"


def calls(program):
    log = program + ".calls"
    options = ["-qq", "-e", "signal=none", "-e", f"trace=!{OWN_AFFAIRS}", "-o", log]
    subprocess.run(["strace", *options, program], check=True, capture_output=True)
    with open(log) as file:
        text = file.read()
    # Every call that gives or takes a process id would differ.
    for pid in re.findall(r"(?m)^(?:set_tid_address|clone)\(.*= (\d+)$", text):
        text = re.sub(rf"\b{pid}\b", "PID", text)
    # What rt_sigreturn "returns" is whatever a register held.
    text = re.sub(r"(?m)^(rt_sigreturn.*?) += .*", r"\1", text)
    return [" ".join(line.split()) for line in re.sub(r"0x\w+", "@", text).split("\n")]


down, up = calls(sys.argv[1]), calls(sys.argv[2])
assert sum("rt_sigreturn" in call for call in down) == 2, down
assert down == up, "\n".join(difflib.unified_diff(down, up, lineterm=""))
