"""`warpspy inspect` on a real GPU."""

import functools
import json
import shutil
from collections import Counter

import pytest
from counters import holding_counters
from peers.planted import PLANTED
from support import PROGRAMS, SCRIPTS, python_with, report, run, sql, warpspy

pytestmark = pytest.mark.alone
WARPS = 4096 * 4096 // 32


@pytest.fixture(autouse=True)
def _counters():
    with holding_counters():
        yield


@pytest.fixture(scope="module")
def inspected(tmp_path_factory):
    @functools.cache
    def inspect(name, version):
        folder, env = tmp_path_factory.mktemp(version), python_with("triton") if "triton" in name else {}
        warpspy("inspect", "-o", folder / name, *PLANTED[name].command, version, env=env)
        return folder / name

    return inspect


def findings(folder):
    return json.loads(warpspy("explain", "--format", "json", folder).stdout)["findings"]


def test_executions_and_sectors_are_those_of_the_arithmetic(inspected):
    folder = inspected("strided_access", "faulty")
    view = report(folder, view="instructions")
    counts = [
        (each["opcode"], each["executed"], each["sectors"], each["ideal_sectors"])
        for each in view["instructions"]
        if each["sectors"]
    ]
    assert Counter(counts) == {
        ("LDG", WARPS, 32 * WARPS, 4 * WARPS): 2,
        ("STG", WARPS, 32 * WARPS, 4 * WARPS): 1,
    }
    assert view["kernels"][0]["samples"] > 0 and sql(
        "SELECT count(duration_ns), max(flags) FROM kernel", folder
    ) == [(18, 0)]


@pytest.mark.parametrize("name", PLANTED)
def test_the_first_finding_is_the_planted_line_and_the_twin_has_none(inspected, name):
    planted, first = PLANTED[name], findings(inspected(name, "faulty"))[0]
    assert first["rule"] == planted.rule and first["file"].endswith(planted.source.name)
    assert planted.words in planted.source.read_text().splitlines()[first["line"] - 1]
    assert [
        each["rule"] for each in findings(inspected(name, "fixed")) if each["rank"] and each["launch_line"]
    ] == []


@pytest.mark.skipif(not shutil.which("ncu"), reason="needs ncu")
@pytest.mark.parametrize("name", ["bank_conflicts", "divergence", "triton_strided"])
def test_counts_are_those_of_ncus_source_counters(inspected, name):
    names = {
        "executed": "inst_executed",
        "sectors": "memory_l2_theoretical_sectors_global",
        "ideal_sectors": "memory_l2_theoretical_sectors_global_ideal",
    }
    chosen = (
        f"--kernel-name regex:{PLANTED[name].kernel} --launch-skip 2 --launch-count 1 --clock-control none"
    )
    run(
        "ncu",
        "--metrics",
        ",".join(names.values()),
        *chosen.split(),
        "-o",
        "theirs",
        *PLANTED[name].command,
        "faulty",
    )
    theirs = dict(sql("SELECT name, sum(value) FROM counter GROUP BY 1", "theirs.ncu-rep"))
    ours = [
        each
        for each in report(inspected(name, "faulty"), view="instructions")["instructions"]
        if PLANTED[name].kernel in each["kernel"]
    ]
    assert {key: sum(each[key] for each in ours) for key in names} == {
        key: theirs[name] for key, name in names.items()
    }


def test_each_of_several_kernels_is_counted():
    warpspy("inspect", "--kernels", ".", "-o", "profile", PROGRAMS / "steps", 100)
    kernels = report("profile", view="instructions")["kernels"]
    assert len(kernels) == 4 and all(each["executed"] and each["bound"] for each in kernels)


def test_numba():
    done = warpspy("inspect", "-o", "profile", SCRIPTS / "use_numba.py", env=python_with("numba"))
    assert done.stdout == "True\n" * 3
    assert any(
        each["file"].endswith("use_numba.py") and each["executed"]
        for each in report("profile", view="instructions")["kernel_lines"]
    )
