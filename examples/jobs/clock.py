"""Lets a job count and time its own steps, for comparison with what warpspy finds.

A job's arguments name the changes to make to it. When it ends, it prints its figures as JSON.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator

WARM_UP = 3
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
starts: list[float] = []


def wants(change: str) -> bool:
    return change in sys.argv[1:]


def await_turn(state: str) -> None:
    """measure.py starts all jobs together, and then lets one at a time use the GPU."""
    if os.environ.get("TAKE_TURNS"):
        print(state, flush=True)
        sys.stdin.readline()


def begin_step() -> None:
    if len(starts) == WARM_UP - 1:
        await_turn("ready")
    starts.append(time.perf_counter())


def finish(runs_ahead: bool = False) -> None:
    """A host that runs ahead of the GPU cannot time a single step, so then the mean stands for the median."""
    bounds = [*starts[WARM_UP:], time.perf_counter()]
    times = [(end - start) * 1e3 for start, end in zip(bounds, bounds[1:], strict=False)]
    mean = statistics.mean(times)
    median = mean if runs_ahead else statistics.median(times)
    print(json.dumps({"steps": len(starts), "steady": len(times), "median_ms": median, "mean_ms": mean}))
    await_turn("done")


def steps(count: int, drain: Callable[[], object] | None = None) -> Iterator[int]:
    """A job that does not wait for the GPU in every step gives the function that does."""
    for step in range(count):
        if drain and step == WARM_UP:
            drain()
        begin_step()
        yield step
    if drain:
        drain()
    finish(runs_ahead=drain is not None)
