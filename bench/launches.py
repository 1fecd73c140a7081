"""Time added to an empty launch, a graph node and an NVTX range. Arguments are further tools to compare, such
as "warpspy --api none"."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import peers
from peers import interval

LIGHT = "warpspy --light"


def light_adds() -> interval.Interval:
    """Switched on and off in one process: luck between processes is larger than its cost."""
    with tempfile.TemporaryDirectory() as scratch:
        prefix = peers.prefix(f"{LIGHT} --profile-from-start off", Path(scratch) / "profile")
        done = subprocess.run([*prefix, peers.LAUNCH_COST, "windows"], capture_output=True, check=True)
        peers.checked_summary(Path(scratch) / "profile")
    pairs = [line.split() for line in done.stdout.splitlines()]
    return interval.of_median([float(on) - float(off) for off, on in pairs])


peers.need_gpu()
tools = ["bare", "cupti", "warpspy", LIGHT, "nsys", *sys.argv[1:]]
results = peers.take_turns(tools, peers.rounds(10), [peers.LAUNCH_COST], passes=3)
peers.compare("Empty launch", results["launch"], "µs", {"warpspy": 1.0})
light = light_adds()
print(f"{LIGHT} adds {light.median:.0f} ns in one process ({light.low:.0f} to {light.high:.0f})")
nsys_ns = statistics.median(results["launch"]["nsys"]) - statistics.median(results["launch"]["bare"])
peers.verdict(f"{LIGHT} adds, of what nsys adds", light.median / nsys_ns, 0.1, "x")
peers.compare("Graph node", results["node"], "µs", {"warpspy": 1.25})
peers.compare("NVTX range", results["range"], "ns", {"warpspy": 0.2})
