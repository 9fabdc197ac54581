"""Draws the charts of docs/performance.md again, each from the table above it."""

import argparse
import re
from pathlib import Path

from suites.harness import Context

from . import chart

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"
ILLUSTRATED = re.compile(r"((?:^\|.*\n)+)\n!\[(.*)\]\((.*)\)", re.MULTILINE)
RATIO = re.compile(r"(\d+(?:\.\d+)?)(?: ± .*)?")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("page", nargs="?", type=Path, default=PAGE)


def draw(title: str, table: str) -> str:
    """Rows and columns with anything but ratios, such as times, are left out."""
    lines = [re.sub(r"[`*]", "", line).split("|")[1:-1] for line in table.splitlines()]
    heading, _, *rows = [[cell.strip() for cell in line] for line in lines]
    rows = [row for row in rows if any(map(RATIO.fullmatch, row[1:]))]
    columns = [
        index
        for index in range(1, len(heading))
        if all(RATIO.fullmatch(row[index]) for row in rows)
    ]
    groups = {row[0]: [float(row[i].split()[0]) for i in columns] for row in rows}
    return chart.draw(title, [heading[index] for index in columns], groups)


def main(context: Context, options: argparse.Namespace) -> int:
    found = ILLUSTRATED.findall(options.page.read_text())
    for table, title, name in found:
        (options.page.parent / name).write_text(draw(title, table))
    print(f"{len(found)} passed, 0 failed")
    return 0
