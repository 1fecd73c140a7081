"""Time added to a step of four real jobs, beside nsys and torch.profiler, and the accuracy of sampled times.

Arguments choose jobs. Rounds go on until the 95% intervals are within ±0.5%, or for at most PEER_SECONDS,
LIGHT_SECONDS and WATCH_SECONDS a job. --light then records until it has RECORD_SECONDS.
With ONLY_WATCH set, only the flight recorder is measured, and WATCH_SECONDS=0 leaves it out.
Its own use of the processor is measured over WATCH_CPU_SECONDS.
KEEP names a folder in which to keep the profiles.
"""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import peers
from peers import accuracy, interval
from peers.watching import Watch

TURN_NS = 100e6
WATCH_TURNS = 10
ONLY_WATCH = bool(os.environ.get("ONLY_WATCH"))
REACH, LEAST_ROUNDS = 0.005, 20
FULL, LIGHT, SAMPLE = "warpspy", "warpspy --light", "warpspy --graphs sample"

# A tool that is named twice gets two processes: one process can be luckier than another by a percent or two.
COMMON = ["bare", FULL, "nsys", "torch.profiler"]
TOOLS = {
    "decode": [*COMMON, "bare", SAMPLE],
    "encoder": [*COMMON, "bare", FULL, "nsys", "warpspy --api all"],
    "generate": [*COMMON, "bare", FULL, "nsys"],
    "finetune": COMMON,
}
LARGE_JOB = "finetune"  # Its processes need some 50 GB on the GPU, and so do all the others.


def seconds(name: str, default: float) -> float:
    return float(os.environ.get(f"{name}_SECONDS") or default)


def rounds(most_seconds: float, intervals: Callable[[], list[interval.Interval]]) -> Iterator[int]:
    deadline = time.monotonic() + most_seconds
    for number in count():
        yield number
        precise = number + 1 >= LEAST_ROUNDS and all(each.reach <= REACH for each in intervals())
        if precise or time.monotonic() > deadline:
            return


class Runner(peers.Contestant):
    """A job under a tool. warpspy records only its steps, which are counted."""

    def __init__(self, job: str, tool: str, folder: Path) -> None:
        folder.mkdir(parents=True)
        options = " --profile-from-start off" if tool.startswith("warpspy") else ""
        super().__init__(
            tool + options, [sys.executable, str(peers.ROOT / "bench/jobs/turns.py"), job], folder
        )
        self.tool = tool
        self.recorded = accuracy.Recorded(folder / "profile", 0)
        self.times: list[float] = []

    def steps(self, number: int) -> float:
        self.recorded.steps += number
        return float(self.ask(f"steps {number}"))


class Job:
    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        tools = ["bare"] if ONLY_WATCH else TOOLS[name]
        self.field = [Runner(name, tool, folder / name / str(i)) for i, tool in enumerate(tools)]
        self.everyone = [*self.field]
        if not ONLY_WATCH:
            self.light = Runner(name, LIGHT, folder / name / "light")
            self.everyone.append(self.light)
        self.turn_steps = 1
        self.replay_ns: float | None = None

    def under(self, tool: str) -> list[Runner]:
        return [runner for runner in self.everyone if runner.tool == tool]

    def measure_bare(self) -> None:
        bare = self.field[0]
        self.turn_steps = max(1, round(TURN_NS / bare.steps(2)))
        self.replay_ns = bare.ask(f"replay_ns {self.turn_steps}")

    def added(self) -> dict[str, interval.Interval]:
        def times(tool: str) -> list[float]:
            return [statistics.mean(each) for each in zip(*(r.times for r in self.under(tool)), strict=True)]

        return {
            tool: interval.added(times(tool), times("bare")) for tool in TOOLS[self.name] if tool != "bare"
        }

    def race_peers(self) -> dict[str, interval.Interval]:
        """Separate processes take turns. Each round begins with another."""
        for runner in self.field:
            runner.ask("window 1")
            runner.steps(1)
        for number in rounds(seconds("PEER", 120), lambda: list(self.added().values())):
            first = number % len(self.field)
            for runner in self.field[first:] + self.field[:first]:
                runner.times.append(runner.steps(self.turn_steps))
        bare, *again = self.under("bare")
        print(f"\n{self.name}: a bare step takes {statistics.median(bare.times) / 1e6:.2f} ms")
        print(f"added, in {len(bare.times)} rounds of {self.turn_steps} steps, with 95% intervals")
        for tool, share in self.added().items():
            print(f"  {tool:24} {share}")
        for runner in again:
            print(f"  {'another bare process':24} {interval.added(runner.times, bare.times)}")
        return self.added()

    def race_light(self) -> interval.Interval:
        """One process switches it on and off: luck between processes is larger than its cost."""
        light, closed = self.light, list[float]()
        for number in rounds(seconds("LIGHT", 120), lambda: [interval.added(light.times, closed)]):
            off, on = light.ask(f"pair {self.turn_steps} {number % 2}")
            closed.append(off)
            light.times.append(on)
            light.recorded.steps += self.turn_steps
        share = interval.added(light.times, closed)
        print(f"  {LIGHT:24} {share}, in {len(closed)} rounds")
        missing = int(seconds("RECORD", 30) * 1e9 / statistics.mean(light.times)) - light.recorded.steps
        if missing > 0:
            light.ask("window 1")
            light.steps(missing)
        return share

    def race_watch(self) -> None:
        """A whole `watch` comes to one bare process and leaves again, in each round."""
        bare, steps = self.field[0], WATCH_TURNS * self.turn_steps
        on, off = list[float](), list[float]()
        for number in rounds(seconds("WATCH", 120), lambda: [interval.added(on, off)]):
            before = bare.steps(steps // 2)
            with Watch(bare.process.pid, bare.folder / f"watch-{number}") as watch:
                watch.await_saying("recording process")
                bare.steps(steps // 2)
                on.append(bare.steps(steps))
            off.append((before + bare.steps(steps // 2)) / 2)
        print(f"  {self.name + ', under watch':24} {interval.added(on, off)}, in {len(on)} rounds")
        peers.verdict("the flight recorder adds", 100 * interval.added(on, off).median, 1.5, "%")
        with Watch(bare.process.pid, bare.folder / "watch") as watch:
            watch.await_saying("recording process")
            cpu_s, began = watch.cpu_s(), time.monotonic()
            while time.monotonic() - began < seconds("WATCH_CPU", 30):
                bare.steps(steps)
            peers.verdict(
                "watch takes, of a core", 100 * (watch.cpu_s() - cpu_s) / (time.monotonic() - began), 5, "%"
            )

    def race(self) -> None:
        self.measure_bare()
        if not ONLY_WATCH:
            self.race_engines()
        if seconds("WATCH", 120):
            self.race_watch()

    def race_engines(self) -> None:
        added = {tool: share.median for tool, share in self.race_peers().items()}
        peers.verdict(f"{LIGHT} adds", 100 * self.race_light().median, 1, "%")
        if SAMPLE in added:
            peers.verdict(f"{SAMPLE} adds", 100 * added[SAMPLE], 12, "%")
            peers.verdict(f"{SAMPLE} adds, of what nsys adds", added[SAMPLE] / added["nsys"], 0.33, "x")
        if self.name in ("encoder", "generate"):
            peers.verdict(f"{FULL} adds, of what nsys adds", added[FULL] / added["nsys"], 0.4, "x")

    def judge_accuracy(self) -> list[bool]:
        full = self.under(FULL)[0].recorded
        for runner in [*self.under(SAMPLE), self.light]:
            took = runner.recorded.steps * statistics.mean(runner.times) / 1e9
            print(f"\n{self.name}, {runner.tool}: {runner.recorded.steps} steps, {took:.0f} s")
            accuracy.check_counts(runner.recorded, full)
            if self.replay_ns:
                ns = accuracy.mean_replay_ns(runner.recorded.profile)
                print(
                    f"a replay: {ns / 1e3:.1f} µs; by the bare program's events, {self.replay_ns / 1e3:.1f}"
                )
                peers.verdict("they differ by", 100 * abs(ns / self.replay_ns - 1), 3, "%")
        for runner in self.under(SAMPLE):
            accuracy.check_kernels(runner.recorded, full)
        return [] if self.replay_ns else accuracy.check_kernels(self.light.recorded, full)


def race_together(jobs: list[Job]) -> None:
    """Builds them side by side, and races one after another."""
    runners = [runner for job in jobs for runner in job.everyone]
    for runner in runners:
        runner.tell("build")
    for runner in runners:
        runner.hear()
    for job in jobs:
        job.race()
    for runner in runners:
        runner.dismiss()
    for runner in runners:
        runner.process.wait(peers.PATIENCE_S)


def main() -> None:
    peers.need_gpu()
    with contextlib.ExitStack() as stack:
        folder = Path(os.environ.get("KEEP") or stack.enter_context(tempfile.TemporaryDirectory()))
        jobs = [Job(name, folder) for name in sys.argv[1:] or TOOLS]
        runners = [runner for job in jobs for runner in job.everyone]
        for runner in runners:
            stack.callback(runner.dismiss)
        for runner in runners:
            runner.await_ready()
        race_together([job for job in jobs if job.name != LARGE_JOB])
        race_together([job for job in jobs if job.name == LARGE_JOB])
        covered = [each for job in jobs if not ONLY_WATCH for each in job.judge_accuracy()]
        if covered:
            print()
            peers.verdict(
                "stated errors that miss the truth", 100 * covered.count(False) / len(covered), 10, "%"
            )


if __name__ == "__main__":
    main()
