"""Runs a workload bare, under warpspy and under its peers, and compares what each adds."""

import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARPSPY_BUILD", ROOT / "build")).resolve()
WARPSPY = str(BUILD / "bin" / "warpspy")
LAUNCH_COST = str(BUILD / "bench" / "launch_cost")
TRAIN = str(ROOT / "bench" / "workloads" / "train.py")
NSYS_OPTIONS = "-t cuda,nvtx -s none --cpuctxsw=none --cuda-graph-trace=node"
PATIENCE_S = 300

Samples = dict[str, list[float]]  # One value a round, by tool.


def need_gpu() -> None:
    """Names the GPU, or ends the benchmark."""
    if not shutil.which("nvidia-smi"):
        print("skipped: needs a GPU")
        sys.exit(0)
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=True)


def rounds(default: int) -> int:
    return int(os.environ.get("ROUNDS") or default)


def gpu_mib() -> int:
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query))


def find_nsys() -> str:
    bundled = sorted(Path("/opt/nvidia").glob("nsight-compute/*/host/target-linux-*/nsys"))
    found = os.environ.get("NSYS") or shutil.which("nsys") or (bundled and str(bundled[-1]))
    return found or sys.exit("nsys was not found: put it on PATH, or give its path as NSYS")


def prefix(tool: str, output: Path) -> list[str]:
    """What comes before a command to run it under "bare", "cupti", "nsys", "warpspy [OPTIONS]", another
    build's "PATH [OPTIONS]" or, for PyTorch's jobs, "torch.profiler"."""
    if tool == "bare":
        return ["env"]
    if tool == "cupti":
        return ["env", f"CUDA_INJECTION64_PATH={BUILD / 'bench' / 'libcupti_floor.so'}"]
    if tool == "torch.profiler":
        return ["env", "WITH_TORCH_PROFILER=1"]
    if tool == "nsys":
        return [find_nsys(), "profile", *NSYS_OPTIONS.split(), "-o", str(output)]
    command, *options = tool.split()
    return [WARPSPY if command == "warpspy" else command, "run", *options, "-o", str(output)]


def turns(tools: Sequence[str], count: int) -> Iterator[tuple[str, int]]:
    """Each tool in each round; every round begins with another."""
    for number in range(count):
        for place in range(len(tools)):
            yield tools[(number + place) % len(tools)], number


def checked_summary(profile: Path) -> dict[str, Any]:
    """A profile's summary. A profiler that loses records is cheap for the wrong reason, so loss is fatal."""
    summary: dict[str, Any] = json.loads(
        subprocess.check_output([WARPSPY, "report", "--format", "json", profile])
    )
    processes = summary["processes"]
    if not processes or any(
        each["dropped"] or each["untimed"] or not (each["timed"] or each["replays"]) for each in processes
    ):
        sys.exit(f"the profile is incomplete: {processes}")
    return summary


class Contestant:
    """One process under one tool, which waits on a socket for its turn."""

    def __init__(self, tool: str, command: Sequence[str], folder: Path) -> None:
        self.tool, self.folder = tool, folder
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(folder / "turn"))
        self.listener.listen()
        self.listener.settimeout(0.5)
        self.connection: socket.socket | None = None
        words = [*prefix(tool, folder / "profile"), *command, str(folder / "turn")]
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def await_ready(self) -> None:
        while not self.connection:
            if self.process.poll() is not None:
                self.give_up()
            with contextlib.suppress(TimeoutError):
                self.connection, _ = self.listener.accept()

    def tell(self, line: str) -> None:
        assert self.connection
        self.connection.sendall(f"{line}\n".encode())

    def hear(self) -> Any:
        assert self.connection
        with self.connection.makefile() as reply:
            return json.loads(reply.readline() or self.give_up())

    def ask(self, line: str) -> Any:
        self.tell(line)
        return self.hear()

    def give_up(self) -> NoReturn:
        sys.exit(f"the workload failed under {self.tool}:\n{(self.folder / 'log').read_text()}")

    def dismiss(self) -> None:
        self.listener.close()
        if self.connection:
            self.connection.close()


def take_turns(
    tools: Sequence[str], count: int, command: Sequence[str], passes: int = 1
) -> dict[str, Samples]:
    """Starts a process for each tool and round, all at once, and lets them run one at a time. A process of
    its own for each round keeps luck out of the median, and its sample is the median of `passes` turns.
    Returns samples by what was measured."""
    results: dict[str, Samples] = {}
    with tempfile.TemporaryDirectory() as scratch:
        field = [
            Contestant(tool, command, Path(tempfile.mkdtemp(dir=scratch))) for tool, _ in turns(tools, count)
        ]
        try:
            for contestant in field:
                contestant.await_ready()
            replies = [[contestant.ask("") for contestant in field] for _ in range(passes)]
            for contestant, own in zip(field, zip(*replies, strict=True), strict=True):
                for name in own[0]:
                    value = statistics.median(reply[name] for reply in own)
                    results.setdefault(name, {}).setdefault(contestant.tool, []).append(value)
        finally:
            for contestant in field:
                contestant.dismiss()
        for contestant in field:
            contestant.process.wait(PATIENCE_S)
            if contestant.tool.startswith("warpspy"):
                checked_summary(contestant.folder / "profile")
    return results


def verdict(what: str, value: float, most: float, unit: str) -> None:
    print(f"{what}: {value:.2f}{unit}; target at most {most:g}{unit}: {'met' if value <= most else 'MISSED'}")


def compare(title: str, samples: Samples, unit: str, targets: dict[str, float], peer: str = "nsys") -> None:
    """Prints each tool's median and spread, what it adds, and that as a share of what the peer adds."""
    scale = {"ns": 1, "µs": 1e3, "ms": 1e6}[unit]
    added = {
        tool: statistics.median(each) - statistics.median(samples["bare"]) for tool, each in samples.items()
    }
    width = max(map(len, samples))
    print(f"\n{title}, {unit}, {len(samples['bare'])} rounds")
    print(f"{'':{width}} {'median':>9} {'least':>9} {'most':>9} {'added':>9} {'of peer':>9}")
    for tool, values in samples.items():
        figures = (statistics.median(values), min(values), max(values), added[tool])
        print(
            f"{tool:{width}}",
            *(f"{ns / scale:9.3f}" for ns in figures),
            f"{added[tool] / added[peer]:8.2f}x",
        )
    for ours, target in targets.items():
        verdict(f"{ours} adds, of what {peer} adds", added[ours] / added[peer], target, "x")
