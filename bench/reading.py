"""Reading large profiles on two cores: 10M launches, and 1,024 ranks. Needs no GPU, and 700 MB of disk."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import peers

ROUNDS = peers.rounds(5)


def generate(folder: Path, options: str) -> Path:
    subprocess.run([peers.BUILD / "bench" / "generate-profile", folder, *options.split()], check=True)
    return folder


def measure(title: str, *words: str | Path) -> tuple[float, float]:
    """Runs warpspy; returns its median seconds and its greatest MiB, which is never below this script's."""
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    seconds, cpu_seconds, mib = [], [], 0.0
    for _ in range(ROUNDS):
        start = time.perf_counter()
        pid = os.posix_spawn(peers.WARPSPY, [peers.WARPSPY, *map(str, words)], os.environ, file_actions=quiet)
        _, status, usage = os.wait4(pid, 0)
        assert status == 0
        seconds.append(time.perf_counter() - start)
        cpu_seconds.append(usage.ru_utime + usage.ru_stime)
        mib = max(mib, usage.ru_maxrss / 1024)
    median = statistics.median(seconds)
    spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
    print(f"{title}: {median:.2f} s ({spread}), {statistics.median(cpu_seconds):.2f} CPU s, {mib:.0f} MiB")
    return median, mib


def scan_rate(profile: Path, threads: int) -> float:
    """Millions of launches a second, with every column of their kernel, launch and call rows decoded."""
    command = [str(peers.BUILD / "bench" / "scan-profile"), str(profile), str(threads)]
    scans = [json.loads(subprocess.check_output(command)) for _ in range(ROUNDS)]
    return float(statistics.median(scan["launches"] / scan["took_ns"] * 1e3 for scan in scans))


def launches_in(profile: Path) -> int:
    summary = json.loads(subprocess.check_output([peers.WARPSPY, "report", "--format", "json", profile]))
    return sum(kernel["calls"] for kernel in summary["kernels"])


def long_run(scratch: Path) -> None:
    run = generate(scratch / "run", "--launches 10000000 --streams 4")
    assert launches_in(run) == 10_000_000
    _, mib = measure("Summary of 10M launches", "report", run)
    peers.verdict("Its memory", mib, 256, " MiB")
    one, two = scan_rate(run, 1), scan_rate(run, 2)
    print(f"Full scan: {one:.1f}M launches a second on one thread, {two:.1f}M on two")
    peers.verdict("A launch on two cores", 1e3 / two, 50, " ns")
    measure("Diff of it with itself", "diff", run, run)
    measure(
        "The trace of a tenth of it, as CSV", "report", run, "-v", "trace", "--format", "csv", "--to", "9s"
    )


def light_run(scratch: Path) -> None:
    run = generate(scratch / "light", "--launches 10000000 --streams 4 --light 128")
    assert launches_in(run) == 10_000_000
    seconds, _ = measure("Summary of 10M launches, recorded lightly", "report", run)
    peers.verdict("Its time", seconds, 1, " s")


def wide_job(scratch: Path) -> None:
    shape = "--ranks 1024 --launches 100000 --kernels 200 --killed 5 --hosts 128 --skew 9000 --straggler 700"
    job = generate(scratch / "job", shape)
    assert launches_in(job) == 1024 * 100_000
    seconds, mib = measure("Summary of 1,024 ranks", "report", job)
    peers.verdict("Its time", seconds, 5, " s")
    peers.verdict("Its memory", mib, 512, " MiB")
    measure("Their ranks view", "report", job, "--view", "ranks")


os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
with tempfile.TemporaryDirectory() as folder:
    long_run(Path(folder))
    light_run(Path(folder))
    wide_job(Path(folder))
