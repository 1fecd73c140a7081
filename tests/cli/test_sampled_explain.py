"""explain on a light recording says what it says on the full one that was thinned to make it."""

import json
import re

import pytest
from support import FIXTURES, compose, report, warpspy
from thinning import EXITED, LIGHT, steady, thin_recording


def explain(profile):
    return json.loads(warpspy("explain", "--format", "json", profile).stdout)


@pytest.mark.parametrize("job", ["generate", "finetune", "resnet", "decode", "jax"])
def test_steps_and_the_main_finding_survive_thinning(job):
    full, light = explain(FIXTURES / "jobs" / job), explain(thin_recording("p.wspy", FIXTURES / "jobs" / job))
    truth, found = full["steps"][0], light["steps"][0]
    for key in ("kind", "steps", "operations", "warm_up_steps"):
        assert found[key] == truth[key]
    assert found["median_ns"] == pytest.approx(truth["median_ns"], rel=0.01)
    assert found["busy_share"] == pytest.approx(truth["busy_share"], abs=0.04)
    for finding in full["findings"]:
        if (finding["share"] or 0) > 0.3:
            [same] = [other for other in light["findings"] if other["rule"] == finding["rule"]]
            assert (same["line"], same["share"]) == (
                finding["line"],
                pytest.approx(finding["share"], abs=0.03),
            )


def test_the_critical_path_says_what_it_needs():
    view = report(compose("p.wspy", *LIGHT, *steady("k", 0, 100, 5000), EXITED), view="critical_path")
    assert view["critical_path"] == [] and "without --light" in view["notes"][0]["text"]
    assert "without --light" in warpspy("nvprof", "-i", "p.wspy", "--dependency-analysis").stderr


def test_the_summary_opens_with_estimates_and_their_errors():
    full, light = (
        report(FIXTURES / "jobs/finetune"),
        report(thin_recording("p.wspy", FIXTURES / "jobs/finetune")),
    )
    [truth], [found] = full["outline"], light["outline"]
    assert (truth["estimated"], truth["busy_error"], found["estimated"]) == (False, 0, True)
    assert abs(found["busy_share"] - truth["busy_share"]) <= found["busy_error"]
    assert re.search(
        r"\n12 steady steps of 45\.\d ms, 9\d\.\d% ±\d+\.\d% busy.*\n.*could save about",
        warpspy("report", "p.wspy").stdout,
    )
    steady_kernels = {row["name"]: row for row in light["step_kernels"]}
    for kernel in full["step_kernels"][:10]:
        row = steady_kernels[kernel["name"]]
        assert row["calls_per_step"] == kernel["calls_per_step"]
        assert abs(row["step_ns"] - kernel["step_ns"]) <= row["error_ns"]


def test_kernels_within_whole_replays_have_no_time_in_a_step():
    summary = report(thin_recording("p.wspy", FIXTURES / "jobs/decode"))
    assert {(row["step_ns"], row["share"]) for row in summary["step_kernels"]} == {(None, None)}
    assert sum(row["calls_per_step"] for row in summary["step_kernels"]) == 333
    text = warpspy("report", "p.wspy").stdout
    assert text.index("Graph, timed as a whole") < text.index("Kernel, timed only outside graphs")
    assert "within graphs shows only without --light" in warpspy("explain", "p.wspy").stdout
