"""`turns.py JOB SOCKET` runs a job of real.py for bench/steps.py and bench/ops.py.

Each line from the socket is a method of `Turns` and its numbers, and is answered with a line of JSON.
"""

import json
import os
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import real
import torch

WARM_UP_STEPS = 5


class Turns:
    def __init__(self, job: str) -> None:
        self.job = job

    def build(self) -> None:
        torch.manual_seed(0)
        self.step = real.JOBS[self.job]()
        self.steps(WARM_UP_STEPS)
        if os.environ.get("WITH_TORCH_PROFILER"):
            self.profiler = torch.profiler.profile()
            self.profiler.start()  # Never stopped: only its cost for each step counts.

    def profile_everything(self) -> None:
        self.profiler = torch.profiler.profile(record_shapes=True, profile_memory=True, with_stack=True)
        self.profiler.start()

    def trace_bytes(self) -> int:
        self.profiler.stop()
        with tempfile.TemporaryDirectory() as scratch:
            self.profiler.export_chrome_trace(f"{scratch}/trace.json")
            return Path(scratch, "trace.json").stat().st_size

    def window(self, opened: int) -> None:
        torch.cuda.synchronize()
        (torch.cuda.profiler.start if opened else torch.cuda.profiler.stop)()

    def steps(self, count: int) -> float:
        """The mean nanoseconds of a step. Every job's step waits for the GPU."""
        start = time.perf_counter_ns()
        for _ in range(count):
            self.step()
        return (time.perf_counter_ns() - start) / count

    def pair(self, count: int, opened_first: int) -> list[float]:
        """A step with the profiler's window closed, and with it open."""
        times = [0.0, 0.0]
        for opened in (opened_first, 1 - opened_first):
            self.window(opened)
            times[opened] = self.steps(count)
        return times

    def replay_ns(self, count: int) -> float | None:
        """The mean replay of a graph in so many steps, by the program's own events."""
        replay, pairs = torch.cuda.CUDAGraph.replay, []

        def between_events(graph: object) -> None:
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            end.record()  # PyTorch makes an event at its first use.
            start.record()
            replay(graph)
            end.record()
            pairs.append((start, end))

        with mock.patch.object(torch.cuda.CUDAGraph, "replay", between_events):
            self.steps(count)
        torch.cuda.synchronize()
        return statistics.mean(start.elapsed_time(end) for start, end in pairs) * 1e6 if pairs else None


if __name__ == "__main__":
    if sys.argv[1] != "encoder":
        from transformers import LlamaForCausalLM  # noqa: F401  While nothing is being timed.
    turns = Turns(sys.argv[1])
    with socket.socket(socket.AF_UNIX) as harness:
        harness.connect(sys.argv[2])
        for line in harness.makefile():
            method, *numbers = line.split()
            harness.sendall(json.dumps(getattr(turns, method)(*map(int, numbers))).encode() + b"\n")
    if os.environ.get("WITH_TORCH_PROFILER"):
        os._exit(0)
