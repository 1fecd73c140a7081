"""Attaches lightly, over and over, to jobs that check their own results, and shows what memory that leaves.

Arguments choose among the jobs, which run side by side. ROUNDS is the number of attaches to each, 2,000
unless set, and ATTACH_SECONDS ends them sooner.
"""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peers
from peers.jobs import COMMANDS, Job

OPTIONS = ["--light", "-d", "3ms", "--format", "json", "--log-file", os.devnull]
JOBS = {**COMMANDS, "captures": [str(peers.BUILD / "gpu" / "hazards"), "captures"]}


def cycle(job: Job, folder: Path) -> tuple[list[int], list[float]]:
    """Its resident bytes at first and after each attach; and how long each took to start."""
    resident, starts = [job.read().resident_bytes], list[float]()
    deadline = time.monotonic() + float(os.environ.get("ATTACH_SECONDS", "inf"))
    while len(starts) < peers.rounds(2000) and time.monotonic() < deadline:
        visit = job.attach(folder, *OPTIONS)
        if visit.status or not visit.detached:
            sys.exit(visit.said)
        starts.append(visit.start_ns / 1e6)
        resident.append(job.read().resident_bytes)
    return resident, starts


def show(name: str, resident: list[int], starts: list[float]) -> None:
    quarters = [resident[len(starts) * quarter // 4] / 2**20 for quarter in range(5)]
    print(f"\n{name}: {len(starts)} attaches, and right results")
    print(f"median start: {statistics.median(starts):.1f} ms")
    print("MiB resident, at first and after each quarter:", *(f"{each:.1f}" for each in quarters))
    peers.verdict("host memory gained in the second half", quarters[4] - quarters[2], 1, " MiB")


peers.need_gpu()
with contextlib.ExitStack() as stack:
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    jobs = {name: stack.enter_context(Job(*JOBS[name])) for name in sys.argv[1:] or JOBS}
    for job in jobs.values():
        job.await_ready()
    time.sleep(2)  # A job's first graphs take memory of their own.
    before = peers.gpu_mib()
    with ThreadPoolExecutor(len(jobs)) as pool:
        results = list(pool.map(cycle, jobs.values(), [scratch / name for name in jobs]))
    after = peers.gpu_mib()
    for (name, job), result in zip(jobs.items(), results, strict=True):
        job.finish()
        show(name, *result)
    print(f"\nMiB on the GPU: {before} before, {after} after")
    peers.verdict("GPU memory left", after - before, 0, " MiB")
