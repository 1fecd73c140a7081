"""No attach can deadlock a program. The stand-in aborts if CUPTI starts or ends beside work that does not
finish, or if a capture is spoilt."""

import signal
from pathlib import Path

import pytest
from attaching import BUSY, PATIENT, WITHOUT_PTRACE, Beside, attach, target, visit
from support import AGENT, eventually, not_sanitized, report

pytestmark = not_sanitized

CAPTURED = "graph { launch=k } sync"
PERSISTENT = (
    "stream=1 launch=persistent,1,100s stream=2 touch=persisting until=stop { launch=k stream_sync } _exit=0"
)
SERVING = "until=stop { replay=5 sync }"
ASLEEP = {"CUDA_INJECTION64_PATH": AGENT}


def refused(job, words="does not finish", **options):
    """Every try must be refused. On a loaded machine, one may give the short hold limit as its reason."""
    eventually(Path("persisting").exists)
    eventually(lambda: words in attach(job.pid, "--hold-limit", "100ms", "--full", status=1, **options))
    return job.poll() is None


@pytest.mark.parametrize(
    "before, refuse",
    [("", ""), (CAPTURED, ""), (CAPTURED, "capture_count"), ("context", "")],
    ids=["plain", "has captured", "another driver", "own context"],
)
def test_a_persistent_kernel_is_refused(before, refuse):
    with target(f"{before} {PERSISTENT}", env={"STANDIN_REFUSE": refuse}) as job:
        assert refused(job)


def test_a_process_with_no_primary_context_is_not_taken_for_one_that_is_starting():
    with target(PERSISTENT.replace("100s", "25s"), ready="context") as job:
        assert refused(job)


def test_a_dormant_process_leaks_no_work_into_the_next_recording():
    with target(
        "until=go { launch=old sync } touch=idle until=stop", env={**ASLEEP, "STANDIN_CUPTI_VERSION": 27}
    ) as job:
        assert "left dormant" in visit(job.pid, wrapper=[WITHOUT_PTRACE])
        Path("go").touch()
        eventually(Path("idle").exists)
        assert "launched nothing" in attach(job.pid) and report("profile")["kernels"] == []


def test_a_persistent_kernel_is_refused_without_ptrace():
    with target(f"{CAPTURED} {PERSISTENT}", env=ASLEEP) as job:
        assert refused(job, wrapper=[WITHOUT_PTRACE])


def test_a_persistent_kernel_that_begins_after_a_detach_is_refused():
    with target(f"{CAPTURED} until=go {{ replay sync }} {CAPTURED} {PERSISTENT}") as job:
        assert "detached;" in visit(job.pid)
        Path("go").touch()
        assert refused(job)


def test_a_persistent_kernel_that_began_while_dormant_keeps_cupti_in():
    with target(f"until=go {{ launch=k sync }} {PERSISTENT}", env=ASLEEP) as job:
        assert "left dormant" in visit(job.pid, wrapper=[WITHOUT_PTRACE])
        Path("go").touch()
        eventually(Path("persisting").exists)
        said = attach(job.pid, "--hold-limit", "400ms")
        assert "left dormant" in said and job.poll() is None


def test_where_nothing_can_be_proved_the_attach_is_refused():
    with target(
        f"{CAPTURED} touch=persisting {SERVING}", env={"STANDIN_REFUSE": "capture_count,checkpoint"}
    ) as job:
        assert refused(job, "cannot show that its GPU work finishes")


def test_a_server_that_keeps_capturing_graphs_is_attached_again_and_again():
    with target("stream=1 until=stop { graph { launch=k } repeat=50 { replay sync sleep=1ms } }") as job:
        assert all("detached;" in visit(job.pid) for _ in range(4))


def test_an_open_capture_is_never_spoilt():
    with target(f"graph {{ launch=k touch=persisting until=go }} {BUSY}") as job:
        eventually(Path("persisting").exists)
        assert "detached;" in attach(job.pid)
        assert refused(job, "being captured")
        Path("go").touch()
        assert "detached;" in visit(job.pid)


def test_without_ptrace_no_launch_comes_between_the_proof_and_cuptis_start():
    """The proof succeeds at the very moment when the program turns to its persistent kernel."""
    with target(f"launch=k,1,2s sync {PERSISTENT}", env=ASLEEP) as job:
        command = Beside("attach", job.pid, "-d", "0", "-o", "profile", *PATIENT, wrapper=[WITHOUT_PTRACE])
        with command:
            eventually(Path("persisting").exists)
            eventually(lambda: command.process.poll() is not None or "recording" in command.log.read_text())
            command.process.send_signal(signal.SIGINT)
            assert command.process.wait(60) in (0, 1) and job.poll() is None


@pytest.mark.parametrize("wrapper", [[], [WITHOUT_PTRACE]], ids=["detached", "dormant"])
def test_pc_sampling_ends_beside_busy_threads(wrapper):
    with target(f"threads=3 {{ stream=1 {BUSY} }}", env=ASLEEP) as job:
        for _ in range(2):
            attach(job.pid, "--pc-sampling", "-d", "300ms", wrapper=wrapper)
            assert report("profile", view="source")["source_kernels"]
