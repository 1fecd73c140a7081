"""Time added to a program that launches one kernel, with warpspy's summary."""

import subprocess
import tempfile
import time
from pathlib import Path

import peers


def run_once(tool: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "profile")
        command = [*peers.prefix(tool, output), peers.LAUNCH_COST, "trivial"]
        start = time.perf_counter_ns()
        subprocess.run(command, capture_output=True, check=tool != "nsys")
        elapsed = time.perf_counter_ns() - start
        if tool == "warpspy":
            peers.checked_summary(output)
        elif tool == "nsys" and not any(Path(scratch).iterdir()):
            raise SystemExit("nsys recorded nothing")
        return elapsed


peers.need_gpu()
samples: peers.Samples = {"bare": [], "cupti": [], "warpspy": [], "nsys": []}
run_once("warpspy")  # Its check of CUPTI is cached from here on.
for tool, _ in peers.turns(list(samples), peers.rounds(10)):
    samples[tool].append(run_once(tool))
peers.compare("Trivial program", samples, "ms", {"warpspy": 0.2})
