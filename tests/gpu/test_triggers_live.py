"""Triggers beside a real GPU. The first test takes about a minute of it, and the rest a few seconds each."""

import sys
from pathlib import Path

import pytest
from monitoring import snapshots
from support import PROGRAMS, ROOT, python_with, report, run, sql, warpspy

ENGINES = pytest.mark.parametrize("engine", [[], ["--light"]], ids=["cupti", "light"])


def triggered(*command, **options):
    warpspy("run", "-o", "profile", "--snapshot-on", "stall=1s,fault,oom", *command, **options)
    [snapshot] = snapshots()
    return sql("select value from fact where key = 'snapshot_reason'", snapshot)[0][0], report(snapshot)


@pytest.mark.alone
@pytest.mark.timeout(400)
def test_each_planted_stall_gets_a_snapshot_that_names_its_cause_and_no_other_step_does():
    settings = {"STALLS": 3, "SERVER_SECONDS": 62, "KEEP": Path.cwd(), **python_with("transformers")}
    done = run(sys.executable, ROOT / "bench/triggers.py", env=settings, timeout=380, status=None)
    assert done.returncode == 0 and len(snapshots()) == 3, done.stdout + done.stderr


@ENGINES
def test_a_stuck_kernel(engine):
    reason, summary = triggered(*engine, PROGRAMS / "deaths", "hang", "stuck")
    assert reason == "stall" and "stuck(long long)" in [
        each["name"] for each in summary["unfinished"] + summary["suspects"]
    ]


@ENGINES
def test_a_device_fault(engine):
    reason, summary = triggered(*engine, PROGRAMS / "deaths", "trap", status=1)
    assert reason == "fault" and "faulting()" in [
        each["name"] for each in summary["unfinished"] + summary["suspects"]
    ]


@ENGINES
def test_running_out_of_memory(engine):
    script = "import torch; torch.ones(8, device='cuda').sum().item(); torch.empty(1 << 42, device='cuda')"
    reason, summary = triggered(*engine, sys.executable, "-c", script, env=python_with("torch"), status=1)
    assert reason == "oom" and summary["outline"][0]["finding_rule"] == "out_of_memory"
