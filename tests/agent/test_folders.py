"""Runs never mix in a folder, restarts start, and old results go only once there are new ones."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from attaching import PATIENT, target
from support import (
    WARPSPY,
    Profiling,
    calls,
    environment,
    not_sanitized,
    profile,
    report,
    run,
    scripted,
    standin,
    warpspy,
)

NEW = scripted("launch=new sync")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def job(kernel, ranks, *options, order=None, **variables):
    """Runs warpspy in each rank. None ends before all have started. Returns what they said."""
    env = {**standin(), "WORLD_SIZE": ranks, "MASTER_PORT": 29500, "TORCHELASTIC_RUN_ID": "none", **variables}
    command = [WARPSPY, "run", *options, *scripted(f"launch={kernel} sync print=up echo")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    started = []
    for rank in order or range(ranks):
        started.append(subprocess.Popen(command, env=environment({**env, "RANK": rank}), text=True, **pipes))
        assert started[-1].stdout.readline() == "up\n", started[-1].stderr.read()
    said = "".join(each.communicate("\n", timeout=100)[1] for each in started)
    assert [each.returncode for each in started] == [0] * len(started), said
    return said


def test_a_rerun_with_more_ranks_gets_its_own_folder():
    job("first", 2)
    job("second", 4, order=[3, 2, 1, 0])
    job("third", 4)
    found = [calls(report(folder)) for folder in sorted(Path("warpspy-out").iterdir())]
    assert found == [{"first": 2}, {"second": 4}, {"third": 4}]


@pytest.mark.parametrize(("before", "after"), [(2, 4), (4, 2), (2, 2)])
def test_a_forced_rerun_replaces_every_rank(before, after):
    job("old", before, "-o", "job")
    job("new", after, "-f", "-o", "job", order=range(after)[::-1])
    assert calls(report("job")) == {"new": after}


def test_a_rank_of_another_run_is_refused():
    job("old", 2, "-o", "job")
    env = {**standin(), "RANK": 3, "WORLD_SIZE": 4, "MASTER_PORT": 29500, "TORCHELASTIC_RUN_ID": "none"}
    assert "--force" in warpspy("-o", "job", *NEW, env=env, status=125).stderr
    assert calls(report("job")) == {"old": 2}


@pytest.mark.parametrize("force", [[], ["-f"]])
def test_a_folder_in_use_is_refused_even_before_cuda_starts(force):
    first = Profiling(*scripted("pid until=go launch=first sync"), env=standin())
    said = warpspy(*force, "-o", "profile", *NEW, env=standin(), status=125).stderr
    Path("go").touch()
    assert "another run is recording" in said and first.finish().returncode == 0
    assert calls(report("profile")) == {"first": 1}


@pytest.mark.parametrize("force", [[], ["-f"]])
@pytest.mark.parametrize("count", ["TORCHELASTIC_RESTART_COUNT", "SLURM_RESTART_COUNT"])
@pytest.mark.parametrize("ranks", [1, 2])
def test_each_restart_starts_and_has_a_subfolder(ranks, count, force):
    for attempt in range(3):
        said = job(f"try{attempt}", ranks, *force, "-o", "job", SLURM_JOB_ID=7, **{count: attempt})
        assert said.count(f"try{attempt}\n") == 1
    found = [calls(report(folder)) for folder in ("job", "job/restart-1", "job/restart-2")]
    assert found == [{f"try{attempt}": ranks} for attempt in range(3)]
    assert "the last is in job/restart-2" in warpspy("report", "job").stdout
    job("anew", ranks, "-f", "-o", "job", SLURM_JOB_ID=8)
    assert calls(report("job")) == {"anew": ranks} and not list(Path("job").glob("restart*"))


def test_a_restart_without_a_named_folder_counts_no_rank_twice():
    for attempt in range(2):
        job(f"try{attempt}", 2, TORCHELASTIC_RESTART_COUNT=attempt)
    assert calls(report()) == {"try1": 2}


def test_a_host_that_did_not_fail_restarts_without_counting():
    for attempt in range(2):
        file = f"/tmp/torchelastic_x/none_y/attempt_0/{attempt}/error.json"
        job(f"try{attempt}", 2, "-o", "job", TORCHELASTIC_RESTART_COUNT=0, TORCHELASTIC_ERROR_FILE=file)
    assert [calls(report(folder)) for folder in ("job", "job/restart-1")] == [{"try0": 2}, {"try1": 2}]


TORCHRUN = """
import os, subprocess, sys
for attempt, count in enumerate(sys.argv[2]):
    env = dict(os.environ, WORLD_SIZE="2", TORCHELASTIC_MAX_RESTARTS="3", TORCHELASTIC_RESTART_COUNT=count)
    command = [sys.argv[1], f"launch=try{attempt}", "sync"]
    workers = [subprocess.Popen(command, env={**env, "RANK": rank}, start_new_session=True) for rank in "01"]
    [worker.wait() for worker in workers]
"""


@pytest.mark.parametrize("counts", ["01", "00"])
def test_torchrun_restarts_its_workers_under_one_warpspy(counts):
    done, first = profile(sys.executable, "-c", TORCHRUN, *scripted(""), counts, env=standin())
    assert (calls(first), calls(report("profile/restart-1"))) == ({"try0": 2}, {"try1": 2})
    assert "try1" in done.stderr and "was restarted" in done.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["run", "./mistyped"],
        ["run", "./no-interpreter"],
        ["run", "--cupti", "/no/libcupti.so", *NEW],
        ["run", "-m", "no_such_counter", *NEW],
        ["run", "sh", "-c", "exit 1"],
        ["run", "sh", "-c", "kill $$"],
        ["attach", os.getpid()],
        ["watch", "--under", os.getpid(), "--match", "("],
        ["watch", "--under", os.getpid(), "-d", "20ms"],
    ],
    ids=lambda words: "-".join(str(word)[-9:] for word in words if not isinstance(word, int)),
)
def test_a_run_that_records_nothing_destroys_nothing(words):
    profile("--log-file", "summary", *scripted("launch=old sync"), env=standin())
    Path("no-interpreter").write_text("#!/no/such/shell\n")
    Path("no-interpreter").chmod(0o755)
    before = files()
    warpspy(words[0], "-f", "-o", "profile", "--log-file", "summary", *words[1:], env=standin(), status=None)
    assert files() == before


@pytest.mark.parametrize("program", [["./mistyped"], ["-m", "ipc", "./mistyped"]])
def test_an_nvprof_that_never_starts_destroys_nothing(program):
    options = ["nvprof", "-f", "-o", "old.nvvp", "--log-file", "log"]
    warpspy(*options, *scripted("launch=old sync"), env=standin())
    before = files()
    assert "Error" in warpspy(*options, *program, env=standin(), status=None).stderr
    assert files() == before


def test_old_results_come_back_after_a_kill_before_the_new_run_recorded():
    profile(*scripted("launch=old sync"), env=standin())
    Profiling("-f", *scripted("pid sleep=60s"), env=standin()).kill("warpspy", "program").finish()
    assert calls(report("profile")) == {"old": 1}
    assert "--force" in warpspy("-o", "profile", *NEW, env=standin(), status=125).stderr


@not_sanitized
def test_a_forced_attach_replaces_the_old_run():
    profile(*scripted("launch=old sync"), env=standin())
    with target() as program:
        warpspy("attach", "-f", "-o", "profile", "-d", "200ms", *PATIENT, program.pid, env=standin())
    assert list(calls(report("profile"))) == ["k"]


def test_force_deletes_only_what_a_run_made():
    profile(*scripted("launch=old sync"), env=standin())
    (recording,) = Path("profile").glob("*.wspy")
    Path("profile/notes.txt").write_text("mine")
    Path("profile/baseline.wspy").write_bytes(recording.read_bytes())
    before = files()
    assert "baseline.wspy" in warpspy("-f", "-o", "profile", *NEW, env=standin(), status=125).stderr
    assert files() == before
    Path("profile/baseline.wspy").unlink()
    assert calls(profile("-f", *NEW, env=standin())[1]) == {"new": 1}
    assert Path("profile/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("option", [["run", "--log-file"], ["nvprof", "--log-file"], ["nvprof", "-f", "-o"]])
@pytest.mark.parametrize(
    "program", [["cat", "data"], ["cat", "link"], ["true", "--input=./data"], ["./data"]]
)
def test_no_output_replaces_the_programs_input(option, program):
    Path("data").write_text("true\n")
    Path("data").chmod(0o755)
    Path("link").symlink_to("data")
    done = warpspy(*option, "data", *program, env=standin(), status=None)
    assert done.returncode and "also an input" in done.stderr and Path("data").read_text() == "true\n"


def test_nvprofs_log_never_replaces_the_profile_that_it_reads():
    warpspy("nvprof", "-o", "old.nvvp", *NEW, env=standin())
    before = files()
    assert "also an input" in warpspy("nvprof", "-i", "old.nvvp", "--log-file", "old.nvvp", status=4).stderr
    assert files() == before


def test_a_log_keeps_what_the_program_wrote_to_it():
    run("sh", "-c", '"$@" >>log', "sh", WARPSPY, "--log-file", "log", *NEW, "print=mine", env=standin())
    assert Path("log").read_text().startswith("mine\n") and "new" in Path("log").read_text()


@pytest.mark.parametrize("name", ["out.nvvp", "out.%p.nvvp"])
def test_nvprof_keeps_a_file_for_each_image(name):
    steps = scripted("launch=first sync exec { launch=second sync }")
    warpspy("nvprof", "-f", "-o", name, *steps, env=standin())
    second, first = sorted(Path().glob("*.nvvp"))
    assert (list(calls(report(first))), calls(report(second))) == (["first"], {"second": 1})


@pytest.mark.parametrize("force", [[], ["-f"]])
def test_nvprof_starts_in_a_restarted_job_and_keeps_each_attempt(force):
    for attempt in range(2):
        env = {**standin(), "TORCHELASTIC_RESTART_COUNT": attempt}
        warpspy(
            "nvprof",
            *force,
            "-s",
            "-o",
            "p.nvvp",
            "--log-file",
            "log",
            *scripted(f"launch=try{attempt} sync"),
            env=env,
        )
    assert [calls(report(name)) for name in ("p.nvvp", "p-2.nvvp")] == [{"try0": 1}, {"try1": 1}]
    assert Path("log").read_text().count("Profiling result") == 2


def test_each_rank_and_each_attempt_has_its_own_totals():
    job("k", 2, "-o", "job", "--keep-size", "1M")
    assert len(list(Path("job").glob(".warpspy-totals-*"))) == 2
    assert [(each["launches"], each["processes"]) for each in report("job")["lifetime"]] == [(2, 2)]
    profile("--keep", "1m", sys.executable, "-c", TORCHRUN, *scripted(""), "01", env=standin())
    for folder, name in ("profile", "try0"), ("profile/restart-1", "try1"):
        assert [(each["name"], each["calls"]) for each in report(folder)["since_start"]] == [(name, 2)]
