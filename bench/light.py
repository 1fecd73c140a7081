"""Attaches lightly, over and over, to jobs that check their own results, and shows what memory that leaves.
Arguments choose among the jobs; ROUNDS is the number of attaches, 2,000 unless set."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import peers
from peers.jobs import COMMANDS, Job

WINDOW = "5ms"
JOBS = {"threads": COMMANDS["threads"], "captures": [str(peers.BUILD / "gpu" / "hazards"), "captures"]}


def gpu_mib() -> int:
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query))


def cycle(job: Job, folder: Path) -> tuple[list[int], list[float]]:
    """Its resident bytes before, and after each quarter; and how long each attach took to start."""
    resident, starts = [job.read().resident_bytes], []
    for _ in range(4):
        for _ in range(peers.rounds(2000) // 4):
            visit = job.attach(folder, "--light", "-d", WINDOW, "--format", "json", "--log-file", "/dev/null")
            if visit.status or not visit.detached:
                sys.exit(visit.said)
            starts.append(visit.start_ns / 1e6)
        resident.append(job.read().resident_bytes)
    return resident, starts


peers.need_gpu()
with tempfile.TemporaryDirectory() as scratch:
    for name in sys.argv[1:] or JOBS:
        with Job(*{**COMMANDS, **JOBS}[name]) as job:
            job.await_ready()
            before = gpu_mib()
            resident, starts = cycle(job, Path(scratch, name))
            after = gpu_mib()
            job.finish()
        print(f"\n{name}: {len(starts)} attaches, and right results")
        print(f"median start: {statistics.median(starts):.1f} ms")
        print("MiB resident, before and after each quarter:", *(f"{each / 2**20:.1f}" for each in resident))
        peers.verdict("GPU memory left", after - before, 0, " MiB")
        peers.verdict("host memory gained in the second half", (resident[4] - resident[2]) / 2**20, 1, " MiB")
