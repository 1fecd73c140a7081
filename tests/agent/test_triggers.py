"""--snapshot-on, on the stand-in driver. Stalls are long, so that a loaded machine's own do not count."""

import json
import os
import shlex
import signal
from pathlib import Path

import pytest
from attaching import PATIENT, Beside, target
from monitoring import Endpoint, snapshots
from support import calls, eventually, not_sanitized, report, scripted, sql, standin, warpspy

STEP = "launch=embed launch=layer,4,2ms copy=DtoH,64 sync"
ENGINES = pytest.mark.parametrize("engine", [[], ["--light"]], ids=["cupti", "light"])
SLOW = ("--snapshot-on", "slow-step=1s", "--snapshot-gap", "0", "--prometheus", "0", "-o", "profile")


def findings(snapshot):
    return json.loads(warpspy("explain", "--format", "json", snapshot).stdout)["findings"]


def reason(snapshot):
    return dict(sql("select key, value from fact where key like 'snapshot%'", snapshot))


def triggered(steps, *options, status=0):
    done = warpspy("run", "-o", "profile", *options, *scripted(steps), env=standin(), status=status)
    return done.stderr, snapshots()


@ENGINES
def test_each_slow_step_gets_a_snapshot_that_names_its_cause(engine):
    steps = f"until=a {{ {STEP} }} sleep=1500ms until=b {{ {STEP} }}"
    steps += f" launch=spin,1,1500ms sync until=c {{ {STEP} }}"
    with Beside("run", *engine, "--stacks", *SLOW, *scripted(steps)) as command:
        Endpoint(command).await_warm_up()
        for count, name in enumerate("ab", 1):
            Path(name).touch()
            command.await_saying("Snapshot: ", times=count)
        Path("c").touch()
        assert "2 snapshots are in profile/snapshots" in command.finish()
    paused, spun = (findings(snapshot)[0] for snapshot in snapshots())
    assert (paused["rule"], spun["rule"], spun["subject"]) == ("slow_step_host", "slow_step_kernel", "spin")
    assert paused["file"].endswith("cuda.c") and spun["line"]
    assert "a step took 1." in reason(snapshots()[0])["snapshot_why"]
    after = f"select count(*) from api where start > (select min(start) from api) + {spun['end_ns']}"
    assert sql(after, snapshots()[1])[0][0] > 0
    assert len(report("profile")["processes"]) == 1


@not_sanitized
def test_a_job_s_ranks_share_a_snapshot_and_a_full_trace():
    def rank(number, port, steps=""):
        return target(
            f"{steps} until=stop {{ {STEP} }}", env={"RANK": number, "WORLD_SIZE": 2, "MASTER_PORT": port}
        )

    with (
        rank(0, 1) as first,
        rank(1, 1, f"until=a {{ {STEP} }} sleep=1500ms") as late,
        rank(0, 2) as stranger,
        Beside(
            "watch", "--light", "--under", os.getpid(), *SLOW, *PATIENT, "--snapshot-traces", 1
        ) as command,
    ):
        endpoint = Endpoint(command)
        endpoint.await_warm_up(processes=3)
        [before] = endpoint.values("kernel_launches_total", rank="1")
        Path("a").touch()
        command.await_saying("was traced in full", times=2)
        command.await_saying("recording process", times=5)
        assert len(endpoint.values("process_info")) == 3
        eventually(lambda: endpoint.values("process_recording") == [1, 1, 1])
        assert endpoint.values("kernel_launches_total", rank="1", job_id="1")[0] > before
        assert f"process {stranger.pid} was traced" not in command.finish(signal.SIGTERM)
    snapshot = snapshots()[0]
    for folder, engine in (snapshot, "light"), (f"{snapshot}-trace", "cupti"):
        assert {(each["pid"], each["engine"]) for each in report(folder)["processes"]} == {
            (first.pid, engine),
            (late.pid, engine),
        }
    assert calls(report(f"{snapshot}-trace"))["layer"] > 0
    assert reason(snapshot)["snapshot_why"].startswith("In rank 1, a step took")
    assert (findings(snapshot)[0]["rule"], findings(snapshot)[0]["pid"]) == ("slow_step_host", late.pid)


@ENGINES
def test_a_stuck_kernel_gets_one_snapshot(engine):
    steps = "launch=k,500 sync pid launch=stuck,1,60s launch=queued,3 sync"
    with Beside(
        "run", *engine, "-o", "profile", "--snapshot-on", "stall=1s", "--prometheus", 0, *scripted(steps)
    ) as command:
        command.await_saying("Snapshot: ")
        Endpoint(command).await_total("unfinished_seconds", 2.5)
        assert "work is stuck. Unfinished for over" in command.finish(signal.SIGTERM, status=-signal.SIGTERM)
    [snapshot] = snapshots()
    assert [each["name"] for each in report(snapshot)["unfinished"]] == ["stuck"]


def test_its_launch_is_in_the_snapshot_although_the_limit_is_longer_than_that():
    options = ("--snapshot-on", "stall=3s", "--snapshot-last", "1s", "-o", "profile")
    steps = "launch=k sync stream=1 launch=stuck,1,60s stream=2 until=never { launch=k stream_sync }"
    with Beside("run", *options, *scripted(steps)) as command:
        command.await_saying("Snapshot: ")
        command.finish(signal.SIGTERM, status=-signal.SIGTERM)
    assert "stuck" in [each["name"] for each in report(snapshots()[0])["unfinished"]]


def test_a_process_that_is_killed_while_stuck_gets_one_before_the_limit():
    steps = "launch=k sync launch=stuck,1,60s until=never"
    with Beside(
        "run", "-o", "profile", "--snapshot-on", "stall=1h", "--prometheus", 0, *scripted(steps)
    ) as command:
        Endpoint(command).await_total("unfinished_seconds", 2)
        command.finish(signal.SIGTERM, status=-signal.SIGTERM)
    assert [reason(snapshot)["snapshot_reason"] for snapshot in snapshots()] == ["stall"]


@ENGINES
@pytest.mark.parametrize(
    ("steps", "kind"), [("trap=faulty sync sync", "fault"), ("alloc=1G alloc=8G", "oom")]
)
def test_a_failure_gets_a_snapshot_although_the_process_dies_at_once(engine, steps, kind):
    said, [snapshot] = triggered(
        f"launch=k,100 sync {steps} kill", *engine, "--snapshot-on", " Fault; OOM ", status=-9
    )
    assert reason(snapshot)["snapshot_reason"] == kind and str(snapshot) in said
    summary = report(snapshot)
    assert calls(summary)["k"] == 100 and summary["processes"][0]["ended"] == "signal"
    if kind == "oom":
        assert findings(snapshot)[0]["rule"] == "out_of_memory"
    else:
        assert [each["name"] for each in summary["unfinished"]] == ["faulty"]


@pytest.mark.parametrize(("steps", "wanted"), [("alloc=8G alloc=1G", "oom"), ("alloc=8G", "fault,stall")])
def test_a_refusal_that_is_overcome_or_not_asked_about_gets_none(steps, wanted):
    assert triggered(steps, "--snapshot-on", wanted)[1] == []


def test_the_processes_of_a_run_share_a_snapshot_whatever_their_groups():
    waiting = shlex.join(map(str, scripted("launch=k sync touch=ready until=a")))
    failing = shlex.join(map(str, scripted("launch=k sync until=ready { sleep=1ms } alloc=8G until=a")))
    script = f"setsid {waiting} & setsid {failing} & wait"
    with Beside("run", "-o", "profile", "--snapshot-on", "oom", "sh", "-c", script) as command:
        command.await_saying("Snapshot: ")
        Path("a").touch()
        command.finish()
    assert [len(report(snapshot)["processes"]) for snapshot in snapshots()] == [2]


def test_snapshots_that_come_too_soon_are_counted_and_shown():
    options = ("--snapshot-on", "oom", "--snapshot-gap", "1h", "--prometheus", 0)
    with Beside("run", "-o", "profile", *options, *scripted("alloc=8G until=a alloc=8G until=b")) as command:
        command.await_saying("Snapshot: ")
        Path("a").touch()
        Endpoint(command).await_total("snapshots_skipped_total", 1, why="rate")
        Path("b").touch()
        assert "1 snapshot was skipped, since another came too shortly before" in command.finish()
    assert len(snapshots()) == 1


@pytest.mark.parametrize("taken", [0, 2000])
def test_the_room_is_never_exceeded_and_nothing_in_it_is_deleted(taken):
    Path("profile/snapshots").mkdir(parents=True)
    Path("profile/snapshots/notes").write_bytes(bytes(taken))
    said, found = triggered("new_ranges=500 alloc=8G", "--snapshot-on", "oom", "--snapshot-size", "1k")
    assert not found and "1 snapshot was skipped, since there is no room" in said
    assert os.listdir("profile/snapshots") == ["notes"]


def test_a_snapshot_that_cannot_be_written_costs_the_run_nothing():
    said, found = triggered("touch=profile/snapshots alloc=8G", "--snapshot-on", "oom")
    assert not found and "it could not be written" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--snapshot-on slowsteps", "did you mean slow-step?"),
        ("--snapshot-on ,", "name some of"),
        ("--snapshot-on oom=5s", "oom takes no time"),
        ("--snapshot-on stall=soon", "at least 1s, not 'soon'"),
        ("--snapshot-gap 5s", "--snapshot-gap needs --snapshot-on"),
        ("--snapshot-on oom --snapshot-size big", "not a size"),
        ("--snapshot-on SLOW_STEP --api none", "leave out --api none"),
        ("--snapshot-on slow-step --snapshot-traces 2", "with --light"),
    ],
)
def test_bad_options_are_explained(options, message):
    assert message in warpspy("watch", "--under", os.getpid(), *options.split(), status=2).stderr
    assert not os.listdir()
