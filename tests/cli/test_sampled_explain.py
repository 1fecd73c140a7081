"""explain on a light recording says what it says on the full one that was thinned to make it."""

import json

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
