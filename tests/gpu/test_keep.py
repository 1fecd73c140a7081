"""--keep and snapshots on a real GPU. They should take under a minute."""

from pathlib import Path

import pytest
from support import PROGRAMS, Profiling, calls, profile, report, warpspy

ENGINES = pytest.mark.parametrize("engine", [(), ("--light",)], ids=["cupti", "light"])


@ENGINES
def test_totals_since_the_start_are_exact(engine):
    replays = 100_000 if engine else 8000
    _, summary = profile(*engine, "--keep", "1s", "--keep-size", "1M", PROGRAMS / "known", "graphs", replays)
    totals = {each["name"].partition("(")[0]: each["calls"] for each in summary["since_start"]}
    assert (totals["first"], totals["second"]) == (60 * replays, 40 * replays)
    assert 0 < calls(summary)["first"] < 60 * replays
    assert (summary["lifetime"][0]["dropped"], summary["lifetime"][0]["uncounted_segments"]) == (0, 0)
    assert sum(path.stat().st_size for path in Path("profile").iterdir()) <= 1 << 20


@ENGINES
def test_a_snapshot_of_a_stuck_program_and_of_its_remains(engine):
    job = Profiling(*engine, "--keep", "30s", PROGRAMS / "deaths", "wait", "stuck")
    warpspy("snapshot", "profile", "-o", "alive")
    job.kill("warpspy", "program").finish()
    warpspy("snapshot", "profile", "--last", "30s", "-o", "dead")
    for folder in "alive", "dead":
        assert calls(report(folder))["finished"] == 1000 and calls(report(folder))["stuck"] == 1
    assert report("dead")["unfinished"]
