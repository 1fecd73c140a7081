"""Importing a torch.profiler trace and an Nsight Systems database, beside those tools' own readers.

Needs no GPU. TRACE_MB and KERNELS set the sizes, and HTA_MB the size for Holistic Trace Analysis.
"""

import contextlib
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import peers

TRACE_MB = int(os.environ.get("TRACE_MB", 2000))
HTA_MB = int(os.environ.get("HTA_MB", 200))
KERNELS = int(os.environ.get("KERNELS", 5_000_000))
LAUNCHES_A_STEP = 1000
NAMES = [
    f"void at::native::vectorized_elementwise_kernel<4, Functor{n}<float>, std::array<char*, 3ul> >(int)"
    for n in range(200)
]
PROCESS = 1 << 48 | 40 << 24


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mib: float


def measure(title: str, *words: str | Path) -> Cost:
    """The peak memory is never below this script's."""
    start = time.perf_counter()
    child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0, title
    cost = Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
    print(f"{title}: {cost.seconds:.2f} s, {cost.cpu_seconds:.2f} CPU s, {cost.mib:.0f} MiB")
    return cost


def launches(count: int) -> Iterator[tuple[int, int, int]]:
    """Each one's number, when its call began, and how long its kernel ran, in ns."""
    jitter = random.Random(1)
    for number in range(1, count + 1):
        yield number, 10**9 + number * 20_000 + jitter.randrange(2000), 5000 + jitter.randrange(9000)


def event(category: str, name: str, on_gpu: bool, start: int, ns: int, args: str) -> str:
    """Laid out as PyTorch does."""
    place = '"pid": 0, "tid": 7' if on_gpu else '"pid": 40, "tid": 40'
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", {place},\n'
        f'    "ts": {start / 1000:.3f}, "dur": {ns / 1000:.3f},\n'
        f'    "args": {{\n      {args}\n    }}\n  }},\n'
    )


def operators(number: int, start: int) -> str:
    shapes = f"[[8, {64 * (number % 20 + 1)}, 768], [768]]"
    args = '"Record function id": 0, "Concrete Inputs": ["", ""], "Input type": ["float", "float"], '
    args += f'"Input Strides": [[786432, 768, 1], [1]], "Input Dims": {shapes}, "Ev Idx": {number}'
    text = event(
        "cpu_op", "aten::linear", False, start - 3000, 12_000, f'"External id": {2 * number}, {args}'
    )
    text += event(
        "cpu_op", "aten::addmm", False, start - 2000, 10_000, f'"External id": {2 * number + 1}, {args}'
    )
    if number % LAUNCHES_A_STEP == 1:
        step = f"ProfilerStep#{number // LAUNCHES_A_STEP}"
        text += event(
            "user_annotation", step, False, start - 4000, LAUNCHES_A_STEP * 20_000 - 4000, '"Ev Idx": 0'
        )
    return text


def work(number: int, start: int, ns: int) -> str:
    ids = f'"External id": {2 * number + 1}, "correlation": {number + 100_000}'
    shape = (
        '"queued": 0, "device": 0, "context": 1, "stream": 7, "registers per thread": 32, "shared memory": 0'
    )
    shape += ', "blocks per SM": 7.75, "warps per SM": 31.03, "grid": [1024, 1, 1], "block": [128, 1, 1]'
    flow = f'  {{\n    "ph": "%s", "id": {number + 100_000}, "pid": %d, "tid": %d, "ts": %.3f,\n'
    flow += '    "cat": "ac2g", "name": "ac2g"\n  },\n'
    return (
        event("kernel", NAMES[number % len(NAMES)], True, start + 6000, ns, f"{ids}, {shape}")
        + flow % ("f", 0, 7, start / 1000 + 6)
        + event("cuda_runtime", "cudaLaunchKernel", False, start, 4000, f'{ids}, "cbid": 211')
        + flow % ("s", 40, 40, start / 1000)
    )


def write_trace(folder: Path, megabytes: int) -> int:
    """Returns how many kernels it has. All operators come first, as in PyTorch's."""
    count = megabytes * 10**6 // len(operators(500_000, 10**10) + work(500_000, 10**10, 9000))
    folder.mkdir()
    with (folder / "trace.json").open("w") as file:
        file.write('{\n  "schemaVersion": 1,\n  "distributedInfo": {"rank": 0},\n  "traceEvents": [\n')
        file.writelines(operators(number, start) for number, start, _ in launches(count))
        file.writelines(work(*launch) for launch in launches(count))
        file.write(
            '  {"ph": "M", "name": "process_name", "pid": 40, "tid": 0, "args": {"name": "python3"}}\n]}\n'
        )
    return count


def write_database(path: Path, count: int) -> None:
    kernel = "deviceId contextId streamId globalPid registersPerThread gridX gridY gridZ blockX blockY blockZ"
    kernel += " staticSharedMemory dynamicSharedMemory localMemoryPerThread sharedMemoryExecuted"
    own = "?2 + 6000, ?2 + 6000 + ?3, ?1, ?1 % 200, ?1 % 200"
    same = f"0, 1, 7, {PROCESS}, 32, 1024, 1, 1, 128, 1, 1, 0, 0, 0, 32768"
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        for table, columns in (
            ("KERNEL", f"demangledName shortName {kernel}"),
            ("RUNTIME", "eventClass globalTid nameId returnValue"),
        ):
            names = ", ".join(f'"{name}" INTEGER' for name in f"start end correlationId {columns}".split())
            db.execute(f"CREATE TABLE CUPTI_ACTIVITY_KIND_{table}({names})")
        db.execute("CREATE TABLE StringIds(id INTEGER PRIMARY KEY, value TEXT)")
        db.executemany("INSERT INTO StringIds VALUES (?, ?)", enumerate([*NAMES, "cudaLaunchKernel_v7000"]))
        db.executemany(
            f"INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES ({own}, {same})",
            launches(count),
        )
        db.execute(
            f"""INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT start - 6000, start - 2000, correlationId, 0,
                {PROCESS | 40}, {len(NAMES)}, 0 FROM CUPTI_ACTIVITY_KIND_KERNEL"""
        )


def summarise(title: str, path: Path, kernels: int) -> Cost:
    cost = measure(title, peers.WARPSPY, "report", path)
    measure("  again, from the cache", peers.WARPSPY, "report", path)
    summary = json.loads(subprocess.check_output([peers.WARPSPY, "report", "--format", "json", path]))
    assert sum(kernel["calls"] for kernel in summary["kernels"]) == kernels
    return cost


def compare(title: str, more: Cost, less: Cost) -> None:
    clock, cpu = more.seconds / less.seconds, more.cpu_seconds / less.cpu_seconds
    print(f"{title}: {clock:.1f}x by the clock, {cpu:.1f}x in CPU time")


def traces(scratch: Path) -> None:
    costs = {}
    for megabytes in sorted({TRACE_MB // 10, HTA_MB, TRACE_MB}):
        folder = scratch / str(megabytes)
        costs[megabytes] = summarise(f"A trace of {megabytes} MB", folder, write_trace(folder, megabytes))
        if megabytes == HTA_MB:
            load = "import sys, hta.trace_analysis as hta; hta.TraceAnalysis(trace_dir=sys.argv[1])"
            theirs = measure("Holistic Trace Analysis loads it", sys.executable, "-c", load, folder)
            compare("It takes", theirs, costs[megabytes])
        shutil.rmtree(folder)
    compare("Ten times the trace takes", costs[TRACE_MB], costs[TRACE_MB // 10])


def databases(scratch: Path) -> None:
    costs = []
    for count in (KERNELS // 10, KERNELS):
        path = scratch / f"{count}.sqlite"
        write_database(path, count)
        costs.append(summarise(f"A database of {count:,} kernels", path, count))
    compare("Ten times the database takes", costs[1], costs[0])
    reports = "cuda_gpu_kern_sum,cuda_api_sum"
    compare("It takes", measure("nsys stats", peers.find_nsys(), "stats", "-r", reports, path), costs[1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["XDG_CACHE_HOME"] = temporary
        traces(Path(temporary))
        databases(Path(temporary))
