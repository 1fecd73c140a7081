"""Sampled recordings from a real GPU, an H200."""

import json

import pytest
from support import FIXTURES, report, sql, warpspy

SAMPLED = FIXTURES / "sampled"


def test_a_light_decode_loop_is_its_replays():
    summary = report(SAMPLED / "decode-light.wspy")
    [graph] = summary["replays"]
    assert (graph["calls"], graph["nodes_counted"]) == (530, True) and graph["share"] > 0.99
    assert graph["median_ns"] == pytest.approx(966_200, rel=0.03)  # By the program's own events.
    assert sql(
        "SELECT count(*), count(start) FROM kernel WHERE graph NOT NULL", SAMPLED / "decode-light.wspy"
    ) == [(530 * 333, 0)]
    assert [summary["steps"][0][key] for key in ("steps", "operations")] == [510, 334]
    assert summary["unfinished"] == [] and summary["processes"][0]["untimed"] == 0


def test_a_light_training_loop_has_the_steps_and_the_fault_of_a_full_one():
    light, full = report(SAMPLED / "finetune-light.wspy"), report(FIXTURES / "jobs/finetune")
    assert light["steps"][0]["operations"] == full["steps"][0]["operations"]
    assert light["outline"][0]["finding_rule"] == full["outline"][0]["finding_rule"] == "unfused"
    assert all(kernel["error_ns"] > 0 for kernel in light["kernels"])


def test_sampled_nodes_have_the_shares_that_timing_all_gives():
    summary = report(SAMPLED / "decode-sample.wspy")
    assert max(kernel["max_ns"] for kernel in summary["kernels"]) < 200_000
    with_every_node_timed = [0.234, 0.123, 0.090]  # On the same machine.
    assert [kernel["share"] for kernel in summary["kernels"][:3]] == pytest.approx(
        with_every_node_timed, abs=0.005
    )
    assert summary["kernels"][0]["calls"] == 1210 * 32


@pytest.mark.parametrize("name", ["decode-light", "finetune-light", "decode-sample"])
def test_the_views_agree_on_the_launches(name):
    path = SAMPLED / f"{name}.wspy"
    launches = sum(kernel["calls"] for kernel in report(path)["kernels"])
    assert sum(kind["calls"] for kind in report(path, view="kinds")["kinds"]) == launches
    assert sum(group["calls"] for group in report(path, view="occupancy")["occupancy"]) == launches
    assert sql("SELECT count(*) FROM kernel", path) == [(launches,)]
    compared = json.loads(warpspy("diff", path, path, "--format", "json").stdout)["kernels"]
    assert sum(row["after_calls"] for row in compared if row["name"] != "[graph replay]") == launches
    assert {row["verdict"] for row in compared} <= {"same", "untimed"}
