"""Snapshots of recordings that go on, have stalled or have died."""

import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import (
    FIXTURES,
    WARPSPY,
    Profiling,
    calls,
    eventually,
    profile,
    ranges,
    report,
    rings_of,
    run,
    scripted,
    sql,
    standin,
    warpspy,
)

SMALL = ("--segment-size", "1")
ENGINES = pytest.mark.parametrize("engine", [(), ("--light",)], ids=["cupti", "light"])
RANKS = FIXTURES / "compare" / "ranks"


def take(*options, folder="profile", output="snap"):
    assert warpspy("snapshot", folder, "-o", output, *options).stdout == f"{output}\n"
    return report(output)


def warnings_of(summary):
    return [note["text"] for note in summary["notes"] if note["level"] == "warning"]


@ENGINES
@pytest.mark.parametrize("form", [(), SMALL], ids=["file", "segments"])
def test_a_snapshot_has_the_past_and_the_recording_goes_on(engine, form):
    steps = "push=whole launch=early,300 sync pid until=go launch=late,200 sync pop"
    job = Profiling(*engine, *form, *scripted(steps), env=standin())
    summary = take("--why", 'the "odd"\nstep')
    Path("go").touch()
    assert job.finish().returncode == 0
    assert calls(summary) == {"early": 300} and ranges(summary)["whole"] == (1, 300)
    assert summary["processes"][0]["ended"] == "detached" and not warnings_of(summary)
    (reason,) = summary["snapshot"]
    assert (reason["reason"], reason["why"]) == ("manual", 'the "odd"\nstep')
    assert abs(reason["time_unix_ns"] / 1e9 - time.time()) < 300
    assert "Snapshot taken by hand at " in warpspy("report", "snap").stdout
    assert report("snap") == summary and calls(report("profile")) == {"early": 300, "late": 200}
    assert len(report("snap", "profile")["processes"]) == 2 and report("profile")["snapshot"] == []


@pytest.mark.parametrize("form", [(), SMALL], ids=["file", "segments"])
def test_the_last_stretch_keeps_names_objects_and_held_memory(form):
    early = "alloc=8M alloc=64M free stream=3 name_stream=main range=step { launch=k,500 sync }"
    steps = f"{early} launch=early sync pid until=go range=step {{ launch=k,70 sync }}"
    job = Profiling(*form, *scripted(steps), env=standin())
    eventually(lambda: sql("SELECT count(end) FROM kernel") == [(501,)])
    time.sleep(0.3)
    Path("go").touch()
    job.finish()
    ((since,),) = sql("SELECT min(start) FROM range WHERE start > (SELECT min(start) FROM range)")
    ((until,),) = sql("SELECT time FROM ending WHERE time IS NOT NULL")
    summary = take("--last", f"{until - since + 100_000_000}ns")
    assert calls(summary) == {"k": 70} and ranges(summary) == {"step": (1, 70)}
    assert summary["processes"][0]["ended"] == "exit" and not warnings_of(summary)
    assert sql("SELECT name FROM label", "snap") == [("main",)]
    (usage,) = report("snap", view="memory")["memory"]
    assert usage["peak_bytes"] == usage["held_bytes"] == 8 << 20


def test_a_stopped_process_gives_what_is_in_its_ring_and_open():
    job = Profiling(*SMALL, *scripted("pid push=open launch=k,40 kill=19 launch=k,2 sync"), env=standin())
    eventually(lambda: "(stopped)" in Path(f"/proc/{job.pids['program']}/status").read_text())
    summary = take()
    job.kill("program", number=signal.SIGCONT).finish()
    assert calls(summary) == {"k": 40} and ranges(summary)["open"] == (1, 40)
    assert calls(report("profile")) == {"k": 42}


def test_a_process_that_has_long_been_stuck_gives_the_stretch_before():
    job = Profiling(*scripted("launch=k,5 sync launch=stuck,1,600s pid sync"), env=standin())
    eventually(lambda: take(output=f"probe{time.time_ns()}")["unreturned"])
    time.sleep(0.3)
    summary = take("--last", "200ms")
    job.kill("program").finish()
    assert [each["name"] for each in summary["unfinished"]] == ["stuck"]


@ENGINES
def test_after_a_kill_of_both_the_last_launches_are_there(engine):
    job = Profiling(*engine, *SMALL, *scripted("init pid until=go launch=last,25 kill"), env=standin())
    job.kill("warpspy")
    Path("go").touch()
    job.finish()
    summary = take("--last", "30s")
    assert calls(summary) == {"last": 25} and summary["processes"][0]["ended"] == "abrupt"
    assert not rings_of("profile")


def test_no_row_comes_twice_while_the_writer_is_busy():
    steps = "init pid until=stop { range=step { launch=k,50 sync } }"
    job = Profiling(*SMALL, *scripted(steps), env=standin())
    for number in range(5):
        summary = take(output=f"snap{number}")
        query = (
            "SELECT count(*), count(DISTINCT correlation), max(correlation) - min(correlation) + 1 FROM api"
        )
        ((rows, different, span),) = sql(f"{query} WHERE end IS NOT NULL", f"snap{number}")
        assert rows == different == (span or 0) and not warnings_of(summary)
    Path("stop").touch()
    job.finish()


@pytest.mark.parametrize("folder", [RANKS, FIXTURES / "format-2"], ids=["version 1", "version 2"])
def test_a_snapshot_of_all_of_a_finished_profile_equals_it(folder):
    summary, whole = take(folder=folder), report(folder)
    for table in "kernels", "copies", "api", "ranges", "devices":
        assert summary[table] == whole[table]
    again = take("--why", "again", folder="snap", output="second")
    assert again["kernels"] == whole["kernels"] and [each["why"] for each in again["snapshot"]] == ["again"]


def test_nothing_is_written_over():
    Path("full").mkdir()
    Path("empty").mkdir()
    Path("full/notes").write_text("mine")
    Path("file").write_text("mine")
    Path("link").symlink_to("nowhere")
    for taken in "full", "file", "link", ".":
        assert "replaces nothing" in warpspy("snapshot", RANKS, "-o", taken, status=1).stderr
    assert Path("full/notes").read_text() == Path("file").read_text() == "mine"
    assert take(folder=RANKS, output="empty/")["kernels"]
    names = [warpspy("snapshot", RANKS).stdout.strip() for _ in range(2)]
    assert sorted(names) == sorted(map(str, Path("warpspy-out").iterdir())) and names[0] != names[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name the folder"),
        (["absent"], "cannot open absent"),
        (["."], "holds no recording"),
        ([__file__], "is not a warpspy recording"),
        ([RANKS, "--last", "soon"], "--last"),
        ([RANKS, "--last", "0"], "more than 0"),
        ([RANKS, "-o", ""], "needs a folder"),
    ],
)
def test_bad_usage_is_explained(words, cause):
    assert cause in warpspy("snapshot", *words, status=2).stderr
    assert not os.listdir()


def test_a_killed_command_leaves_a_whole_snapshot_or_none():
    profile(*SMALL, *scripted("repeat=6 { launch=k,400 sync sleep=110ms }"), env=standin())
    began = time.monotonic()
    warpspy("snapshot", "profile", "-o", "out/first")
    span, chance = time.monotonic() - began, random.Random(1)
    for number in range(25):
        with subprocess.Popen([WARPSPY, "snapshot", "profile", "-o", f"out/{number}"]) as command:
            time.sleep(chance.uniform(0, span))
            command.kill()
    warpspy("snapshot", "profile", "-o", "out/last")
    for folder in Path("out").iterdir():
        assert not os.listdir(folder) if folder.name.startswith(".") else calls(report(folder)) == {"k": 2400}


def test_a_full_disk_leaves_no_snapshot():
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("needs a mount namespace of its own")
    shutil.copytree(RANKS, "ranks")
    script = 'mkdir small && mount -t tmpfs -o size=4k none small && "$@"; s=$?; ls -A small; exit $s'
    command = [WARPSPY, "snapshot", "ranks", "-o", "small/snap"]
    done = run("unshare", "-rm", "sh", "-c", script, "sh", *command, status=1)
    assert "cannot write small/snap: No space left" in done.stderr and done.stdout == ""
