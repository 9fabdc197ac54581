"""Plants heap errors that change a plain build's output, for --diversify=heap.

An error is stopped if the program ends with an alarm and has printed nothing
wrong. It is harmless if the program prints what its clean twin does. Otherwise it
is missed. Linear overflows and uses after reuse must all be stopped.
"""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

from . import harness, heap_errors
from .harness import Context, Failure

ALARM = 86
QUIET = {"PATH": "/nonexistent"}
OUTCOMES = ("stopped", "crashed", "harmless", "missed")
MAY_PASS = ("distant write", "distant read")


def judge(folder: Path, number: int) -> str | None:
    """Nothing for an error that leaves the plain build's output as it was."""

    def run(name: str, *more: str) -> harness.Result:
        return harness.attempt([folder / name, str(number), *more], folder, env=QUIET)

    right = run("plain", "clean").stdout
    if run("plain").stdout == right:
        return None
    clean = run("diverse", "clean")
    if clean.status != 0 or clean.stdout != right:
        raise Failure(f"the clean twin of error {number} in {folder}: {clean.ending()}")
    result = run("diverse")
    if result.stdout not in (b"", right):
        return "missed"
    return {ALARM: "stopped", 0: "harmless"}.get(result.status, "crashed")


def survey(context: Context, flags: list[str], wanted: int) -> dict[str, Counter[str]]:
    counts = {kind: Counter[str]() for kind in heap_errors.KINDS}
    seed = context.seed
    while sum(count.total() for count in counts.values()) < wanted:
        folder = harness.fresh_folder(context.work / "planted-heap" / str(seed))
        source, kinds = heap_errors.generate(seed, min(wanted, 150))
        (folder / "errors.c").write_text(source)
        context.stock("-O1", "-w").run(["errors.c", "-o", "plain"], folder)
        context.mvx("mvx-cc", *flags).run(
            ["-O1", "-w", "errors.c", "-o", "diverse"], folder
        )
        jobs = [partial(judge, folder, number) for number in range(len(kinds))]
        for number, outcome in enumerate(harness.parallel(context.jobs, jobs)):
            if outcome:
                counts[kinds[number]][outcome] += 1
            if outcome in OUTCOMES[1:]:
                print(f"{outcome}: {kinds[number]}: {folder}/diverse {number}")
        seed += 1
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    harness.add_options(parser)
    add = parser.add_argument
    add(
        "--errors",
        type=harness.positive,
        help="at least (default: 500; 20 with --quick)",
    )
    add("--flags", default="--diversify=heap", help="for mvx-cc (default: %(default)s)")
    options = parser.parse_args()
    context = harness.make_context(options)
    wanted = options.errors or (20 if context.quick else 500)
    counts = survey(context, options.flags.split(), wanted)

    print(f"| Error | {' | '.join(OUTCOMES)} |\n|---|{'---:|' * len(OUTCOMES)}")
    failed = 0
    for kind, count in counts.items():
        print(f"| {kind} | {' | '.join(str(count[each]) for each in OUTCOMES)} |")
        failed += 0 if kind in MAY_PASS else count["harmless"] + count["missed"]
    total = sum(count.total() for count in counts.values())
    print(f"{total - failed} passed, {failed} failed")
    return 1 if failed else 0
