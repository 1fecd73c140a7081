"""The light engine under `attach` and `watch`, on the stand-in."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from attaching import BUSY, WITHOUT_PTRACE, Beside, attach, has_kernels, target, visit
from support import AGENT, BUILD, STANDIN, calls, eventually, not_sanitized, report, sql, standin

pytestmark = not_sanitized
THEN_TRACES = "until=look { launch=k,50 sync } traces until=stop"
NO_CUPTI = {**standin(), "WARPSPY_CUPTI": "/nowhere"}


def engine_of(folder="profile"):
    return report(folder)["processes"][0]["engine"]


def traces_of(job):
    """Redirected entry points, and events."""
    Path("look").touch()
    return tuple(map(int, job.stdout.readline().split()[:2]))


def visit_lightly(pid):
    with Beside("attach", pid, "--light", "-d", "0", "-o", "profile", "--force") as command:
        command.await_saying("recording process")
        eventually(lambda: calls(report("profile")))
        return command.finish(signal.SIGINT)


def test_leaving_puts_everything_back():
    with target(f"background {{ stream=1 {BUSY} }} {THEN_TRACES}") as job:
        for _ in range(20):
            assert "detached" in attach(job.pid, "--light", env=NO_CUPTI)
        visit_lightly(job.pid)
        assert engine_of() == "light" and set(calls(report("profile"))) == {"k"}
        assert traces_of(job) == (0, 0) and "libcupti" not in Path(f"/proc/{job.pid}/maps").read_text()


def test_it_leaves_by_itself_when_warpspy_is_killed():
    with target(THEN_TRACES) as job:
        with Beside("attach", job.pid, "--light", "-d", "0", "-o", "profile") as command:
            command.await_saying("recording process")
            eventually(has_kernels)
        eventually(lambda: report("profile")["processes"][0]["ended"] == "detached")
        assert traces_of(job) == (0, 0)


def test_it_holds_no_thread_and_needs_no_ptrace_for_a_sleeping_agent():
    with target(env={"CUDA_INJECTION64_PATH": AGENT}) as job:
        assert "no thread was held longer than 0 ns" in attach(job.pid, "--light", wrapper=[WITHOUT_PTRACE])


def test_leaving_does_not_wait_for_a_stuck_kernel_or_a_thread_in_a_call():
    with target("until=go launch=stuck,1,50s sync", status=-9) as job:
        with Beside("attach", job.pid, "--light", "-d", "0", "-o", "profile") as command:
            command.await_saying("recording process")
            Path("go").touch()
            eventually(lambda: sql("select * from progress where not reached"))
            assert "detached" in command.finish(signal.SIGINT)
        assert [each["name"] for each in report("profile")["unfinished"]] == ["stuck"]
        assert "detached" in attach(job.pid, "--light")
        job.kill()


def test_threads_whose_copies_overlap_are_timed_and_left_whole():
    """The driver makes and destroys no event while any such copy waits."""
    steps = "threads=4 { until=look { repeat=20 { launch=k,1,2ms copy=DtoH } } } traces until=stop"
    with target(steps, env={"CUDA_INJECTION64_PATH": AGENT}) as job:
        with Beside("attach", job.pid, "--light", "-d", "0", "-o", "profile") as command:
            command.await_saying("recording process")
            eventually(lambda: sql("select * from copy where start is not null"))
            said = command.finish(signal.SIGINT)
        assert re.search(r"detached; no thread was held longer than [\d.]+ [um]s", said), said
        assert traces_of(job) == (0, 0)


def test_a_thread_that_is_in_a_timed_call_keeps_its_events_until_it_returns():
    steps = "until=go launch=k,1,8s copy=DtoH print=back until=look traces until=stop"
    with target(steps) as job:
        with Beside("attach", job.pid, "--light", "-d", "0", "-o", "profile") as command:
            command.await_saying("recording process")
            Path("go").touch()
            eventually(lambda: sql("select * from progress where not reached"))
            assert "left dormant" in command.finish(signal.SIGINT)
        assert job.stdout.readline() == "back\n"
        assert "detached;" in attach(job.pid, "--light") and traces_of(job) == (0, 0)


@pytest.mark.parametrize("function", ["cuEventElapsedTime", "cuEventDestroy"])
def test_the_job_goes_on_while_the_driver_keeps_the_agent_waiting(function):
    steps = f"until=go launch=k,500 touch=done until=on launch=later,500 sync print=on {THEN_TRACES}"
    with target(steps, env=standin(held_call=function)) as job:
        with Beside("attach", job.pid, "--light", "-d", "0", "-o", "profile") as command:
            command.await_saying("recording process")
            Path("go").touch()
            eventually(Path("done").exists)
            assert "left dormant" in command.finish(signal.SIGINT)
        Path("on").touch()
        assert job.stdout.readline() == "on\n"
        Path("release").touch()
        eventually(lambda: report("profile")["processes"][0]["ended"] == "detached")
        assert calls(report("profile")) == {"k": 500}
        assert "detached;" in visit_lightly(job.pid) and traces_of(job) == (0, 0)


def test_contexts_may_end_between_attaches_and_during_them():
    with target("repeat=40 { launch=k,20,100us sleep=20ms reset } touch=over until=stop") as job:
        while not Path("over").exists():
            attach(job.pid, "--light")


def test_a_capture_that_began_before_is_left_alone():
    with target("stream=1 graph=0 { until=go { launch=inside,40 } } until=stop { replay sync }") as job:
        attach(job.pid, "--light")
        assert calls(report("profile")) == {}
        Path("go").touch()


def test_the_engines_take_turns():
    with target() as job:
        for _ in range(2):
            visit_lightly(job.pid)
            assert engine_of() == "light"
            assert "detached" in visit(job.pid) and engine_of() == "cupti"


@pytest.mark.parametrize(
    ("steps", "env", "why"),
    [
        ("subscribe", {"LD_PRELOAD": STANDIN / "libcupti.so.13"}, "another profiler"),
        ("stream=1 launch=persistent,1,50s stream=2 print=", {}, "does not finish"),
        ("print=", {"CUDA_INJECTION64_PATH": BUILD / "injection" / "libguest.so"}, "another CUDA tool"),
    ],
    ids=["held", "unsafe", "rival"],
)
def test_attach_records_lightly_where_cupti_cannot_start(steps, env, why):
    with target(f"{steps} until=stop {{ launch=k stream_sync }}", env=env) as job:
        job.stdout.readline()
        said = attach(job.pid, "--hold-limit", "100ms")
        assert f"process {job.pid} is recorded lightly, because" in said and why in said
        assert engine_of() == "light" and why in str(report("profile")["notes"])
        assert why in attach(job.pid, "--hold-limit", "100ms", "--pc-sampling", status=1)


def test_a_driver_that_cannot_be_followed_is_refused_with_the_reason():
    with target(f"redirect print= {BUSY}") as job:
        job.stdout.readline()
        assert "leads out of the driver" in attach(job.pid, "--light", status=1)
        assert not list(Path("profile").glob("*.wspy"))


def test_watch_sees_a_new_process_from_its_first_launch():
    command = '"$0" launch=k,300 sync; read line'
    env = {"LD_LIBRARY_PATH": str(STANDIN), "CUDA_INJECTION64_PATH": str(AGENT)}
    with (
        subprocess.Popen(
            ["/bin/sh", "-c", f"read line; {command}", STANDIN / "scripted"], env=env, stdin=subprocess.PIPE
        ) as shell,
        Beside("watch", "--light", "--under", shell.pid, "-o", "profile") as watch,
    ):
        watch.await_saying("watching")
        shell.stdin.write(b"\n")
        shell.stdin.flush()
        watch.await_saying("has ended")
        watch.finish(signal.SIGINT)
    assert engine_of() == "light" and calls(report("profile")) == {"k": 300}
