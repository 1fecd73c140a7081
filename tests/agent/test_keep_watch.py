"""A watch that stays on: many processes, restarts, upgrades and full disks."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from attaching import PATIENT, Beside, target
from support import (
    AGENT,
    ROOT,
    calls,
    eventually,
    not_sanitized,
    report,
    rings_of,
    run,
    scripted,
    standin,
    warpspy,
)

SLEEPING = {"CUDA_INJECTION64_PATH": AGENT, "NVTX_INJECTION64_PATH": AGENT}
ENGINES = pytest.mark.parametrize("engine", [("--full", *PATIENT), ("--light",)], ids=["cupti", "light"])
BUSY = "until=stop { launch=k,300 sync }"


def watch(*options, under=None, output="profile", **more):
    return Beside(
        "watch", "--under", under or os.getpid(), *(["-o", output] if output else []), *options, **more
    )


def whole(folder="profile"):
    return (report(folder)["lifetime"] or [{"deleted_segments": 0, "launches": 0}])[0]


def notes(summary):
    return " ".join(note["text"] for note in summary["notes"])


@pytest.fixture
def small_disk():
    """A disk of 2 MiB, in a mount namespace that commands enter through `wrapper`."""
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("needs a mount namespace of its own")
    Path("disk").mkdir()
    script = "mount -t tmpfs -o size=2m none disk && echo ready && read -r _"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script], **pipes) as holder:
        assert holder.stdout.readline() == b"ready\n"

        class Disk:
            wrapper = ("nsenter", "-t", holder.pid, "-U", "-m", "--preserve-credentials", "-w")
            path = Path(f"/proc/{holder.pid}/cwd/disk")

            def fill(self):
                with contextlib.suppress(OSError), (self.path / "hog").open("ab", buffering=0) as hog:
                    while hog.write(bytes(1 << 16)):
                        pass

        yield Disk()


def test_the_folder_is_bounded_over_many_short_processes():
    env = {**standin(), **SLEEPING}
    with watch("--light", "--keep", "1s") as watcher:
        watcher.await_saying("watching")
        run(*scripted("launch=victim,9 kill"), env=env, status=-signal.SIGKILL)
        for _ in range(12):
            run(*scripted("launch=short,10 sync"), env=env)
        watcher.await_saying("has ended", 13)
        with target("until=stop { launch=long sync sleep=10ms }", env=SLEEPING):
            eventually(lambda: "short" not in calls(report("profile")))
            summary = report("profile")
        watcher.finish(signal.SIGTERM)
    totals = {each["name"]: each["calls"] for each in summary["since_start"]}
    assert (totals["short"], totals["victim"], calls(summary)["victim"]) == (120, 9, 9)
    assert summary["lifetime"][0]["processes"] == 14 and len(summary["processes"]) == 2
    assert next(Path("profile").glob(".warpspy-totals-*")).read_text().count('"host"') <= 2


@ENGINES
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_a_new_watch_takes_up_the_process_and_the_folder(engine, ending):
    with target(BUSY, env=SLEEPING) as job:
        with watch(*engine, "--keep-size", "256K", under=job.pid, output=None) as first:
            first.await_saying("recording process")
            (folder,) = Path("warpspy-out").iterdir()
            eventually(lambda: whole(folder)["deleted_segments"])
            second = warpspy("watch", "--under", job.pid, "--keep", "1m", status=2)
            assert "another run is recording" in second.stderr
            first.finish(ending, status=-ending if ending == signal.SIGKILL else 0)
        before, old = whole(folder), list(folder.glob("*.wspy"))
        with watch(*engine, "--keep-size", "256K", under=job.pid, output=None) as second:
            second.await_saying("recording process")
            eventually(lambda: not any(path.exists() for path in old))
            assert "going on with" in second.finish(signal.SIGTERM)
    after = whole(folder)
    assert after["launches"] > before["launches"] and after["start_unix_ns"] == before["start_unix_ns"]
    assert (after["processes"], after["uncounted_segments"]) == (1, 0) and after["unwatched_ns"] > 0
    assert "unseen while no warpspy watched" in notes(report(folder))


def test_a_watch_goes_on_only_in_a_folder_that_such_a_watch_left():
    warpspy("run", "-o", "profile", "--keep", "1m", *scripted("launch=k sync"), env=standin())
    words = ["watch", "--under", os.getpid(), "-o", "profile", "--keep", "1m"]
    assert "holds another run's profile" in warpspy(*words, status=2).stderr
    assert calls(report("profile")) == {"k": 1}


def test_attach_keeps_the_latest_part():
    with (
        target(BUSY, env=SLEEPING) as job,
        Beside("attach", job.pid, "--light", "-d", "0", "-o", "profile", "--keep-size", "256K") as command,
    ):
        command.await_saying("recording process")
        eventually(lambda: whole()["deleted_segments"])
        assert "Since the start" in command.finish(signal.SIGINT)


def test_an_older_agent_records_what_it_can_and_refuses_the_rest():
    older = Path(AGENT.name).absolute()
    older.write_bytes(AGENT.read_bytes().replace(b"WARPSPY_KEEPER\0", b"WARPSPY_FORMER\0"))
    with target(BUSY, env={"CUDA_INJECTION64_PATH": older}) as job:
        older.unlink()
        with watch("--light", "--keep", "1m", under=job.pid) as watcher:
            watcher.await_saying("agent of an older warpspy")
            watcher.finish(signal.SIGTERM, status=125)
        assert not list(Path("profile").glob("*.wspy"))
        with watch("--light", under=job.pid) as watcher:
            watcher.await_saying("recording process")
            eventually(lambda: calls(report("profile")))
            watcher.finish(signal.SIGTERM)


def starve(disk, folder, job):
    """Fills the disk until rows are lost, as a snapshot shows."""

    def has_lost():
        disk.fill()
        shutil.rmtree("probe", ignore_errors=True)
        warpspy("snapshot", folder, "-o", "probe")
        return "the disk was full" in notes(report("probe"))

    eventually(has_lost)
    eventually(lambda: has_lost() and "the disk was full" in notes(report(folder)))
    assert job.poll() is None


@ENGINES
def test_recording_goes_on_after_a_full_disk_and_counts_the_loss(small_disk, engine):
    folder = small_disk.path / "profile"
    steps = (
        "until=full { launch=before,300 sync } alloc=8M launch=after,1 until=stop { launch=after,300 sync }"
    )
    with (
        target(steps, wrapper=small_disk.wrapper, env=SLEEPING) as job,
        watch(
            *engine, "--keep", "10m", under=job.pid, output="disk/profile", wrapper=small_disk.wrapper
        ) as watcher,
    ):
        watcher.await_saying("recording process")
        eventually(lambda: calls(report(folder)))
        starve(small_disk, folder, job)
        Path("full").touch()
        (small_disk.path / "hog").unlink()
        eventually(lambda: calls(report(folder)).get("after") and whole(folder)["dropped"])
        watcher.finish(signal.SIGTERM)
    summary = report(folder)
    assert set(calls(summary)) <= {"before", "after"} and "records were dropped" in notes(summary)
    assert "the disk was full" in notes(summary) and "Segments are missing" not in notes(summary)
    assert "damaged" not in notes(summary) and summary["lifetime"][0]["uncounted_segments"] == 0
    assert report(folder, view="memory")["memory"][0]["held_bytes"] == 8 << 20


@pytest.mark.parametrize("ending", ["exit", "abrupt"])
def test_a_job_that_ends_on_a_full_disk_is_completed_later(small_disk, ending):
    folder = small_disk.path / "profile"
    steps, status = (BUSY, 0) if ending == "exit" else (f"{BUSY} kill", -signal.SIGKILL)
    with watch("--light", "--keep", "10m", output="disk/profile", wrapper=small_disk.wrapper) as watcher:
        watcher.await_saying("watching")
        with target(steps, wrapper=small_disk.wrapper, env=SLEEPING, status=status) as job:
            starve(small_disk, folder, job)
        watcher.await_saying("has ended")
        watcher.await_saying("is full")
        (small_disk.path / "hog").unlink()
        eventually(lambda: report(folder)["processes"][0]["ended"] == ending)
    summary = report(folder)
    assert "the disk was full" in notes(summary) and "damaged" not in notes(summary) and not rings_of(folder)


def test_a_process_that_starts_on_a_full_disk_is_recorded_once_there_is_room(small_disk):
    with watch("--light", "--keep", "10m", output="disk/profile", wrapper=small_disk.wrapper) as watcher:
        watcher.await_saying("watching")
        small_disk.fill()
        with target(BUSY, wrapper=small_disk.wrapper, env=SLEEPING):
            watcher.await_saying("tried again when the disk has room")
            (small_disk.path / "hog").unlink()
            watcher.await_saying("recording process")
            eventually(lambda: calls(report(small_disk.path / "profile")))


def test_a_small_disk_is_shared_with_others(small_disk):
    folder = small_disk.path / "profile"
    steps = "until=stop { launch=k,3000 sync }"
    with (
        target(steps, wrapper=small_disk.wrapper, env=SLEEPING) as job,
        watch(
            "--light",
            "--keep",
            "10m",
            "--segment-size",
            "32K",
            under=job.pid,
            output="disk/profile",
            wrapper=small_disk.wrapper,
        ) as watcher,
    ):
        watcher.await_saying("recording process")
        eventually(lambda: whole(folder)["deleted_segments"])
        watcher.finish(signal.SIGTERM)
    assert sum(path.stat().st_size for path in folder.glob("*.wspy")) <= 1 << 20


@not_sanitized
def test_a_short_soak(small_disk):
    options = ["--millions=1", "--keep-mib=1", "--period=0.2", "--fill-every=3", "--pause=20ms"]
    assert "snapshots opened" in run(sys.executable, ROOT / "bench/always_on.py", *options).stdout
