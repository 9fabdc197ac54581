"""Benchmarks. Each prints Markdown tables of ratios measured side by side.

A benchmark is a module bench_NAME.py in this package, with a docstring,
add_options(parser) and main(context, options).
"""

import argparse
import importlib
from pathlib import Path

from . import harness


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True, metavar="BENCHMARK")
    for file in sorted(Path(__file__).parent.glob("bench_*.py")):
        module = importlib.import_module(f".{file.stem}", __package__)
        summary = str(module.__doc__).splitlines()[0]
        name = file.stem.removeprefix("bench_")
        command = commands.add_parser(name, help=summary, description=summary)
        harness.add_options(command)
        module.add_options(command)
        command.set_defaults(benchmark=module.main)
    options = parser.parse_args()
    return int(options.benchmark(harness.make_context(options), options))
