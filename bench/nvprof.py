"""`warpspy nvprof -i` beside NVIDIA's nvprof, on a file of 1M launches. Needs nvprof, and no GPU."""

import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import peers


def measure(words: list[str], log: Path) -> tuple[float, float]:
    """Seconds, and the most memory in MiB."""
    with log.open("w") as stderr, tempfile.TemporaryDirectory() as empty_cache:
        env = {**os.environ, "XDG_CACHE_HOME": empty_cache}
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(words, stderr=stderr, env=env).pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{words[0]} failed:\n{log.read_text()}")
    return seconds, usage.ru_maxrss / 1024


def compare(title: str, tools: dict[str, list[str]], file: Path, rounds: int) -> None:
    seconds: peers.Samples = {tool: [] for tool in tools}
    memory: peers.Samples = {tool: [] for tool in tools}
    for tool, _ in peers.turns(list(tools), rounds):
        took, held = measure([*tools[tool], "-i", str(file), "--demangling", "off"], file.with_name(tool))
        seconds[tool].append(took)
        memory[tool].append(held)
    if len({file.with_name(tool).read_text() for tool in tools}) != 1:
        sys.exit("the two summaries differ")
    print(f"\n{title}, {file.stat().st_size / 2**20:.0f} MiB, {rounds} rounds")
    for tool, times in seconds.items():
        spread = f"{min(times):.2f} to {max(times):.2f}"
        print(f"{tool:8} {statistics.median(times):.2f} s ({spread}), {max(memory[tool]):.0f} MiB")
    share = statistics.median(seconds["warpspy"]) / statistics.median(seconds["nvprof"])
    peers.verdict("Time, of nvprof's", share, 0.5, "x")
    peers.verdict("Memory, of nvprof's", max(memory["warpspy"]) / max(memory["nvprof"]), 0.25, "x")


nvprof = os.environ.get("NVPROF") or shutil.which("nvprof")
if not nvprof or b"NVIDIA (R)" not in subprocess.check_output([nvprof, "-V"]):
    print("skipped: needs NVIDIA's nvprof on PATH or in NVPROF")
    sys.exit(0)
both = {"nvprof": [nvprof], "warpspy": [peers.WARPSPY, "nvprof"]}
with tempfile.TemporaryDirectory() as scratch:
    recording, big = Path(scratch, "profile"), Path(scratch, "big.nvvp")
    subprocess.run(
        [peers.BUILD / "bench" / "generate-profile", recording, "--launches", "1000000"], check=True
    )
    subprocess.run([peers.WARPSPY, "export", recording, "-o", big], check=True)
    compare("1M launches in NVTX ranges", both, big, 1)
    sqlite3.connect(big, isolation_level=None).execute(
        "DELETE FROM CUPTI_ACTIVITY_KIND_MARKER"
    ).connection.close()
    compare("1M launches", both, big, peers.rounds(5))
