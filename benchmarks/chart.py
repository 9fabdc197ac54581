"""Draws slowdowns as groups of bars on a logarithmic axis, in SVG."""

import math
from collections.abc import Mapping, Sequence
from html import escape

COLOURS = ("#0072b2", "#56b4e9", "#e69f00", "#009e73")
WIDTH, LEFT, RIGHT, TOP = 760, 270, 50, 56
BAR, GAP = 13, 12
TICKS = (0.25, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


def draw(
    title: str, series: Sequence[str], groups: Mapping[str, Sequence[float]]
) -> str:
    """Each group has a ratio for each series. Bars start at 1."""
    values = [1.0, 2.0, *(value for group in groups.values() for value in group)]
    low, high = math.log(min(values) / 1.1), math.log(max(values))
    bottom = TOP + len(groups) * (len(series) * BAR + GAP)

    def x_of(value: float) -> float:
        return LEFT + (math.log(value) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
        return f"<text {place}>{escape(words)}</text>"

    def box(x: float, y: float, width: float, height: float, colour: str) -> str:
        size = f'width="{width:.1f}" height="{height:.1f}"'
        return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{colour}"/>'

    parts = [box(0, 0, WIDTH, bottom + 24, "white"), text(12, 20, title)]
    for index, name in enumerate(series):
        parts.append(box(LEFT + 120 * index, 32, 10, 10, COLOURS[index]))
        parts.append(text(LEFT + 120 * index + 15, 41, name))
    for tick in TICKS:
        if low <= math.log(tick) <= high:
            colour = "#333" if tick == 1 else "#ddd"
            parts.append(box(x_of(tick) - 0.5, TOP - 4, 1, bottom - TOP + 4, colour))
            parts.append(text(x_of(tick), bottom + 14, f"{tick:g}", "middle"))
    y = float(TOP)
    for label, group in groups.items():
        parts.append(text(LEFT - 8, y + len(series) * BAR / 2 + 4, label, "end"))
        for colour, value in zip(COLOURS[: len(series)], group, strict=True):
            start, end = sorted((x_of(1), x_of(value)))
            parts.append(box(start, y, end - start, BAR - 2, colour))
            parts.append(text(end + 4, y + BAR - 3, f"{value:.2f}"))
            y += BAR
        y += GAP
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
        f'height="{bottom + 24}" font-family="sans-serif" font-size="12">'
    )
    return "\n".join([opening, *parts, "</svg>", ""])
