"""The whole of `warpspy inspect`, beside `ncu --set full` on as many launches of the same kernel.
ONLY=NAME runs one."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import peers
from peers.planted import PLANTED

LAUNCHES = 2
FINETUNE = [sys.executable, str(peers.ROOT / "bench" / "jobs" / "real.py"), "finetune", "5"]


def seconds(*command: str | Path) -> float:
    start = time.monotonic()
    subprocess.run(command, capture_output=True, check=True, timeout=peers.PATIENCE_S)
    return time.monotonic() - start


def top_kernel(command: list[str], scratch: Path) -> str:
    seconds(peers.WARPSPY, "-o", scratch / "trace", *command)
    return str(re.split(r"\W", peers.checked_summary(scratch / "trace")["step_kernels"][0]["short_name"])[0])


def compare(title: str, command: list[str], kernel: str | None, scratch: Path) -> None:
    kernel = kernel or top_kernel(command, scratch)
    bare = seconds(*command)  # Also fills the compilers' caches.
    ours = seconds(peers.WARPSPY, "inspect", "--kernels", kernel, "-o", scratch / "ours", *command)
    view = [peers.WARPSPY, "report", "--view", "instructions", "--format", "json", str(scratch / "ours")]
    if not all(
        each["executed"] and each["bound"] for each in json.loads(subprocess.check_output(view))["kernels"]
    ):
        sys.exit(f"{title}: something was not measured")
    chosen = f"--kernel-name regex:{kernel} --launch-skip 2 --launch-count {LAUNCHES} --clock-control none"
    theirs = seconds("ncu", "--set", "full", *chosen.split(), "-o", scratch / "theirs", *command)
    print(f"{title:16} bare {bare:6.1f} s, inspect {ours:6.1f} s, ncu {theirs:6.1f} s: {ours / theirs:.2f}x")


if __name__ == "__main__":
    peers.need_gpu()
    cases = [(name, [*each.command, "faulty"], each.kernel) for name, each in PLANTED.items()]
    for name, command, kernel in [*cases, ("finetune", FINETUNE, None)]:
        if os.environ.get("ONLY", name) == name:
            with tempfile.TemporaryDirectory() as temporary:
                compare(name, command, kernel, Path(temporary))
