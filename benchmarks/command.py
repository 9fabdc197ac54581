"""Benchmarks. Each prints Markdown tables of ratios measured side by side.

A benchmark is a module in this package, with a docstring,
add_options(parser) and main(context, options).
"""

import argparse

from suites import harness

from . import (
    charts,
    checks,
    driver,
    heap,
    hosts,
    isr,
    layout,
    modes,
    monitor,
    shared,
    stack,
    threads,
)

MODULES = (
    *(modes, checks, driver, heap, hosts, isr, layout),
    *(monitor, shared, stack, threads, charts),
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True, metavar="BENCHMARK")
    for module in MODULES:
        summary = str(module.__doc__).splitlines()[0]
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=summary, description=summary)
        harness.add_options(command)
        module.add_options(command)
        command.set_defaults(benchmark=module.main)
    options = parser.parse_args()
    return int(options.benchmark(harness.make_context(options), options))
