"""lit's configuration. Run the tests with tools/check, or `lit build/test`."""

# ruff: noqa: F821 (lit defines `config` and `lit_config`)

import ctypes
import os
import shutil
import sys

import lit.formats

sys.path.insert(0, os.path.dirname(__file__))
import lockstep

config.name = "mvx"
config.test_format = lit.formats.ShTest(execute_external=True)
# For the folders whose tests run programs under the monitor.
config.in_every_mode = lockstep.InEveryMode(execute_external=True)
config.suffixes = [".c", ".cpp", ".ll", ".S", ".test"]
config.excludes = ["Inputs", "suites"]
config.test_source_root = os.path.join(config.mvx_source, "test")
config.test_exec_root = os.path.join(config.mvx_build, "test")

# mvx's programs, then LLVM's: `clang` is the stock compiler, `mvx-clang` ours.
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.mvx_build, "bin"), config.llvm_bin, os.environ["PATH"]]
)

plugin = os.path.join(config.mvx_build, "lib", "mvx", "mvx-passes.so")
config.substitutions += [
    ("%plugin", plugin),
    ("%python", sys.executable),
    ("%mvx_build", config.mvx_build),
    ("%mvx_source", config.mvx_source),
    # `%exits 86 COMMAND...` passes if the command ends with that status.
    ("%exits", os.path.join(config.test_source_root, "Inputs", "exits")),
]

# Linux has had it since 6.10. An empty range seals nothing.
if ctypes.CDLL(None).syscall(*map(ctypes.c_long, (462, 0, 0, 0))) == 0:
    config.available_features.add("mseal")

# A few tests count on limits or messages that this option changes.
if "--isr" in lit_config.params.get("options", ""):
    config.available_features.add("isr")

if shutil.which("dpkg-shlibdeps"):
    config.available_features.add("dpkg-shlibdeps")

if shutil.which("clang-tidy-22") and shutil.which("clang-format-22"):
    config.available_features.add("linters")
