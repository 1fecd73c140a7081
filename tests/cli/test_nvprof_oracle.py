"""Our nvprof against NVIDIA's: the same text from the same file, and our exports in its hands."""

import gzip
import os
import re
import subprocess
from pathlib import Path

import nvprof_random
import pytest
from nvprof_files import NVPROF, Profile, needs_nvprof
from support import FIXTURES, REFERENCE, WARPSPY, each_nvprof_reference, needs_reference, sql, warpspy

MODES = [
    *("", "--csv", "-u us", "-u col", "--csv -u ms", "--print-gpu-summary", "--print-api-summary"),
    *("--print-summary-per-gpu", "--print-gpu-trace", "--print-gpu-trace --csv", "--print-gpu-trace -u ns"),
    *("--print-api-trace", "--print-api-trace --csv", "--print-gpu-trace --print-api-trace"),
    *("--print-api-summary --csv -u col", "--csv -u col"),
    "--print-openacc-trace --print-openacc-constructs --csv",
    "--print-nvlink-topology --print-pci-topology --openacc-summary-mode inclusive -u s",
]
# Of a sampled recording warpspy prints estimates, and the export has only what was timed.
RECORDINGS = sorted(path for path in FIXTURES.rglob("*.wspy") if "sampled" not in path.parts)
SEEDS = range(int(os.environ.get("NVPROF_SEEDS", 16)))


def printed(tool, path, mode):
    words = [*tool, "-i", path, "--demangling", "off", *mode.split()]
    return subprocess.run(words, capture_output=True, check=True).stderr.decode().splitlines()


def ours(path, mode=""):
    """With quotes inside CSV fields as nvprof leaves them."""
    return [re.sub(r'(?<=\w)""(?=\w)', '"', line) for line in printed([WARPSPY, "nvprof"], path, mode)]


def theirs(path, mode=""):
    return printed([NVPROF], path, mode)


@needs_nvprof
@each_nvprof_reference
def test_other_peoples_profiles_print_alike(path):
    for mode in MODES:
        assert ours(path, mode) == theirs(path, mode), mode


@needs_nvprof
@pytest.mark.parametrize("seed", SEEDS)
def test_random_profiles_print_alike(seed):
    parts = nvprof_random.write("random.nvvp", seed)
    for mode in MODES:
        # There nvprof gives some unified-memory rows to whichever device it finds in unset memory.
        if not ("per-gpu" in mode and "unified" in parts):
            assert ours("random.nvvp", mode) == theirs("random.nvvp", mode), mode


@needs_nvprof
def test_an_untimed_kernel_takes_its_counters_with_it():
    with Profile("p.nvvp") as file:
        for value, times in enumerate([(None, None), (5, 9)]):
            file.add(
                "EVENT", id=67108865, value=value, correlationId=file.kernel("k", *times, table="KERNEL")
            )
    assert ours("p.nvvp") == theirs("p.nvvp") and "can't be associated" in ours("p.nvvp")[-1]


def stalls_sorted(lines):
    """nvprof's order of instructions changes from run to run, and it always demangles the kernel."""
    start = lines.index("======== PC SAMPLING SUMMARY:") if "PC SAMPLING" in "".join(lines) else len(lines)
    return lines[:start] + sorted(line for line in lines[start:] if "forward_kernel" not in line)


@needs_nvprof
@needs_reference
@pytest.mark.parametrize("name", ["v08-memset.nvvp", "v11-pc-samples.nvprof"])
def test_old_memsets_and_real_pc_samples_print_alike(name):
    Path(name).write_bytes(gzip.decompress((REFERENCE / "peer-files" / "nvprof" / f"{name}.gz").read_bytes()))
    for mode in MODES:
        assert stalls_sorted(ours(name, mode)) == stalls_sorted(theirs(name, mode)), mode


def tables(lines):
    return [line for line in lines if "Warning" not in line]


def assert_export_prints_alike(path):
    warpspy("export", path, "--format", "nvprof", "-o", "copy.nvvp")
    for mode in ("--print-gpu-summary", "--print-gpu-trace --csv"):
        exported = theirs("copy.nvvp", mode)
        assert exported == ours("copy.nvvp", mode) and tables(exported) == tables(theirs(path, mode)), mode


@needs_nvprof
@each_nvprof_reference
def test_an_export_keeps_what_was_imported(path):
    assert_export_prints_alike(path)


@needs_nvprof
@pytest.mark.parametrize("seed", SEEDS)
def test_an_export_keeps_a_random_profile(seed):
    nvprof_random.write("random.nvvp", seed)
    assert_export_prints_alike("random.nvvp")


@needs_nvprof
@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: str(path.relative_to(FIXTURES)))
def test_nvprof_summarises_a_real_recording_as_we_do(path):
    warpspy("export", path, "-o", "real.nvvp")
    exported, own = (
        tables(theirs("real.nvvp", "--print-gpu-summary")),
        tables(ours(path, "--print-gpu-summary")),
    )
    if sql("SELECT count(*) FROM api WHERE name = 'cuGraphLaunch' AND range IS NOT NULL", path) != [(0,)]:
        # nvprof gives a range only one node of a graph that the driver's API launched.
        exported, own = (
            lines[: next(n for n, line in enumerate(lines) if "NVTX result" in line)]
            for lines in (exported, own)
        )
    if not any("Invocations" in line for line in own):
        assert exported == own
        return
    # nvprof lacks the counters that have no old id, and weighs a mean by times that replay made up.
    counters = [
        {tuple(line.split()[:-1]) for line in lines if re.match(r" +\d+  ", line)}
        for lines in (exported, own)
    ]
    assert counters[0] <= counters[1] and bool(counters[0]) == any("Invocations" in line for line in exported)
