"""What `inspect` recorded of the kernels of bench/peers/planted.py, on an H200."""

import json

import pytest
from inspecting import needs_nvdisasm
from peers.planted import PLANTED
from support import FIXTURES, report, warpspy

WARPS = 4096 * 4096 // 32


def recording(name, version):
    return FIXTURES / "inspected" / f"{name}-{version}.wspy"


def findings(path):
    return json.loads(warpspy("explain", "--format", "json", path).stdout)["findings"]


@pytest.mark.parametrize("name", PLANTED)
def test_the_first_finding_is_the_planted_line_and_the_twin_has_none(name):
    planted, path = PLANTED[name], recording(name, "faulty")
    first = findings(path)[0]
    kept = {each["line"]: each["text"] for each in report(path, view="instructions")["text"]}
    assert first["rule"] == planted.rule and planted.words in kept[first["line"]]
    assert [each for each in findings(recording(name, "fixed")) if each["rank"] and each["launch_line"]] == []


@needs_nvdisasm
@pytest.mark.parametrize(("version", "sectors"), [("faulty", 32), ("fixed", 4)])
def test_counts_fall_on_the_loads_and_the_store(version, sectors):
    rows = report(recording("strided_access", version), view="instructions")["instructions"]
    counts = [
        (row["opcode"], row["executed"], row["sectors"], row["ideal_sectors"])
        for row in rows
        if row["sectors"]
    ]
    assert counts == [(opcode, WARPS, sectors * WARPS, 4 * WARPS) for opcode in ("LDG", "LDG", "STG")]


def test_diff_shows_that_the_conflicts_are_gone():
    paths = (recording("bank_conflicts", version) for version in ("faulty", "fixed"))
    rows = json.loads(warpspy("diff", *paths, "--format", "json").stdout)["instructions"]
    changed = {row["measure"]: (row["before"], row["after"]) for row in rows if row["before"] != row["after"]}
    assert changed == {"bank_conflicts": (31 * 8192 * 8192 // 32, 0)}
