"""The agent's memory over ten million launches, beside CUPTI's own, and the memory of their summary."""

import os
import subprocess
import tempfile
from pathlib import Path

import peers

MIB = 1 << 20


def resident(tool: str, output: Path) -> list[float]:
    """MiB after each million launches."""
    command = [*peers.prefix(tool, output), peers.LAUNCH_COST, "long"]
    done = subprocess.run(command, capture_output=True, check=True)
    sizes = [int(line) / MIB for line in done.stdout.split()]
    print(f"{tool:8}", *(f"{size:7.1f}" for size in sizes), flush=True)
    return sizes


peers.need_gpu()
with tempfile.TemporaryDirectory() as scratch:
    profile = Path(scratch, "profile")
    print("Resident MiB after each million launches")
    floor, agent = resident("cupti", profile), resident("warpspy", profile)
    launches = peers.checked_summary(profile)["kernels"][0]["calls"]
    reader = os.spawnv(os.P_NOWAIT, peers.WARPSPY, [peers.WARPSPY, "report", str(profile)])
    _, _, usage = os.wait4(reader, 0)
added = [ours - own for ours, own in zip(agent, floor, strict=True)]
peers.verdict("The agent adds to CUPTI's own", max(added), 64, " MiB")
print(f"From the first million to the last, that changes by {added[-1] - added[0]:+.1f} MiB")
peers.verdict(f"The summary of {launches:,} launches takes", usage.ru_maxrss / 1024, 256, " MiB")
