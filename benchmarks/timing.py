"""Statistics for timings on a machine whose speed changes from second to second.

Runs that are to be compared follow each other closely, in a round. A round gives
one value of each figure, and the figure is the median over many rounds. Slow
changes cancel within a round, and the median ignores the rounds that a change hit.
"""

import contextlib
import math
import os
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A figure, and an interval that holds its true value with CONFIDENCE."""

    value: float
    low: float
    high: float

    def show(self, form: str) -> str:
        margin = (self.high - self.low) / 2
        if margin == 0 or math.isinf(margin):
            return format(self.value, form)
        return f"{self.value:{form}} ± {margin:{form}}"

    def verdict(self, limit: float) -> str:
        if math.isinf(self.high):
            return "too few rounds"
        if self.high <= limit:
            return "met"
        if self.low > limit:
            return "missed"
        return f"{'met' if self.value <= limit else 'missed'}, within the noise"


def exact(value: float) -> Estimate:
    return Estimate(value, value, value)


def median_of(values: Sequence[float]) -> Estimate:
    """The interval is the sign test's, which assumes no distribution."""
    ordered, count = sorted(values), len(values)
    outside = tail = 0
    while (tail := tail + math.comb(count, outside)) / 2**count <= (1 - CONFIDENCE) / 2:
        outside += 1
    if outside == 0:
        return Estimate(statistics.median(ordered), -math.inf, math.inf)
    return Estimate(statistics.median(ordered), ordered[outside - 1], ordered[-outside])


def largest_of(parts: Sequence[Estimate]) -> Estimate:
    return Estimate(
        max(part.value for part in parts),
        max(part.low for part in parts),
        max(part.high for part in parts),
    )


@contextlib.contextmanager
def pinned(core: int) -> Iterator[None]:
    """Keeps this thread, and the processes that it starts, on one core."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
