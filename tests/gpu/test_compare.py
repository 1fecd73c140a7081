"""`diff` and the `ranks` view, on real runs."""

import itertools
import json
import shutil

import pytest
from support import PROGRAMS, SCRIPTS, WARPSPY, profile, python_with, report, run, warpspy


@pytest.mark.alone
def test_diff_passes_unchanged_runs_and_catches_a_planted_slowdown():
    """The host's part of a step can differ by 10 us between processes, so the step must be far longer."""
    runs = [f"same{number}" for number in range(5)]
    for folder in runs:
        profile(PROGRAMS / "steps", 400, folder=folder)
    profile(PROGRAMS / "steps", 440, folder="slower")
    for before, after in itertools.combinations(runs, 2):
        done = warpspy("diff", before, after, "--fail-above", "5%", status=None)
        assert done.returncode == 0, done.stdout
    for before in runs:
        done = warpspy("diff", before, "slower", "--fail-above", "5%", "--format", "json", status=1)
        (failed,) = (kernel for kernel in json.loads(done.stdout)["kernels"] if kernel["fails"])
        assert failed["short_name"] == "iterate"
        assert failed["change"] == pytest.approx(0.10, abs=0.025)


@pytest.mark.alone
@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs mpirun")
def test_two_ranks_name_their_straggler():
    env = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}
    env |= python_with("cupy") | python_with("mpi4py")
    profiler = [WARPSPY, "--annotate-mpi", "-o", "profile"]
    run("mpirun", "-np", 2, *profiler, SCRIPTS / "ranks.py", 1, "kernels", env=env)
    (named,) = report("profile", view="ranks")["straggler"]
    assert (named["rank"], named["evidence"]) == (1, "collectives")
    calls = {row["name"]: row["calls"] for row in report("profile", view="nvtx")["ranges"]}
    assert calls["MPI_Allreduce"] == 100
