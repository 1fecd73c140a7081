"""A median with its 95% interval, which assumes nothing of how the values are spread."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class Interval:
    median: float
    low: float
    high: float

    @property
    def reach(self) -> float:
        return max(self.median - self.low, self.high - self.median)

    def __str__(self) -> str:
        return f"{self.median:+.2%} ({self.low:+.2%} to {self.high:+.2%})"


def of_median(values: Sequence[float]) -> Interval:
    """Each value falls below the true median as a coin falls heads. Under six values bound nothing."""
    ordered, count = sorted(values), len(values)
    outside, ways, newest = 0, 1, 1
    while ways * 40 <= 2**count:
        newest = newest * (count - outside) // (outside + 1)
        outside += 1
        ways += newest
    low, high = (ordered[outside - 1], ordered[-outside]) if outside else (-math.inf, math.inf)
    return Interval(statistics.median(ordered), low, high)


def added(ours: Sequence[float], bare: Sequence[float]) -> Interval:
    """What each round adds to its own bare time, as a share of that."""
    return of_median([mine / base - 1 for mine, base in zip(ours, bare, strict=True)])
