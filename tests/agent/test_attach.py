"""attach, with the real injector and agent on the stand-in driver. Its cuptiFinalize aborts if any thread is
in the driver meanwhile."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from attaching import (
    BUSY,
    PATIENT,
    WITHOUT_PTRACE,
    Beside,
    attach,
    has_kernels,
    target,
    thread_names,
    untouched,
    visit,
)
from support import (
    AGENT,
    BUILD,
    STANDIN,
    WARPSPY,
    calls,
    eventually,
    not_sanitized,
    report,
    run,
    standin,
    warpspy,
)

pytestmark = not_sanitized
needs_root = pytest.mark.skipif(
    run("unshare", "--mount", "--pid", "--fork", "true", status=None).returncode != 0,
    reason="needs the right to make namespaces",
)
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.mark.parametrize(
    "steps",
    [BUSY, "threads=8 { graph { launch=k } until=stop { repeat=20 { launch=k replay } stream_sync } }"],
)
def test_cycles_record_kernels_and_leave_nothing_running(steps):
    with target(steps) as job:
        descriptors = []
        for _ in range(4):
            said = visit(job.pid)
            assert f"process {job.pid} detached;" in said and "late start" in said
            summary = report("profile")
            assert set(calls(summary)) == {"k"}
            assert [(each["ended"], each["untimed"]) for each in summary["processes"]] == [("detached", 0)]
            descriptors.append(len(os.listdir(f"/proc/{job.pid}/fd")))
            assert [name for name in thread_names(job.pid) if "warpspy" in name] == ["warpspy-control"]
        assert len(set(descriptors)) == 1


def test_cycles_give_their_memory_back():
    def anonymous_kib_after_a_cycle(pid):
        assert "detached;" in visit(pid)
        return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0])

    with target() as job:
        first, *later = (anonymous_kib_after_a_cycle(job.pid) for _ in range(8))
    assert max(later) - first < 512


def test_threads_that_come_and_go_stay_out_of_the_driver():
    with target("until=stop { repeat=20 { threads=3 { launch=k,3 } } sync }") as job:
        assert all("detached;" in attach(job.pid) for _ in range(10))


def test_an_idle_process_sleeps_its_full_time_and_the_summary_says_why_it_is_empty():
    with target("until=stop") as job:
        said = attach(job.pid)
        assert "detached;" in said and "launched nothing" in said


def test_descendants_are_attached_and_forked_copies_are_not():
    with target(f"repeat=2 {{ fork {{ exec {{ {BUSY} }} }} }} wait", ready="") as parent:
        eventually(
            lambda: warpspy("top", "--under", parent.pid, "--format", "json").stdout.count('"pid"') == 2
        )
        assert attach(parent.pid).count("detached;") == 2 and untouched(parent.pid)
    with target(f"fork {{ pid until=stop }} {BUSY} wait") as job:
        copy = int(job.stdout.readline())
        assert "cannot attach" not in attach(job.pid) and untouched(copy)
        assert len(report("profile")["processes"]) == 1


@pytest.mark.parametrize("ending, status, ended", [("exit=3", 3, "exit"), ("kill", -9, "abrupt")])
def test_a_process_that_ends_in_the_window(ending, status, ended):
    with target(f"until=go launch=last,7 sync sleep=300ms {ending}", status=status) as job:
        with Beside("attach", job.pid, "-d", "1h", "-o", "profile") as command:
            command.await_saying("recording process")
            Path("go").touch()
            assert "has ended" in command.finish()
    summary = report("profile")
    assert calls(summary) == {"last": 7} and summary["processes"][0]["ended"] == ended


def test_when_warpspy_dies_the_agent_goes_dormant_and_a_later_attach_detaches():
    with target() as job:
        with Beside("attach", job.pid, "-d", "1h", "-o", "first"):
            eventually(lambda: has_kernels("first"))
        eventually(lambda: "warpspy-write" not in thread_names(job.pid))
        assert report("first")["processes"][0]["ended"] == "detached"
        assert "detached;" in visit(job.pid)


def test_warpspy_killed_at_any_stage_leaves_a_process_that_can_be_detached():
    chance = random.Random(5)
    with target("threads=3 { until=stop { launch=k,20 stream_sync } }") as job:
        for number in range(25):
            with Beside("attach", job.pid, "-d", "10ms", "-o", f"killed{number}"):
                time.sleep(chance.uniform(0, 0.06))
        assert "detached;" in visit(job.pid)
    assert all(report(recording)["processes"] for recording in Path().glob("killed*/*.wspy"))


@pytest.mark.parametrize(
    "steps, obstacle",
    [
        ("launch=k,1,50s touch=stuck until=stop _exit=0", "GPU did not finish its queued work"),
        ("launch=k,1,50s touch=stuck sync", "stays inside the CUDA driver"),
        ("graph { launch=k touch=stuck until=stop }", "being captured"),
    ],
)
def test_finalizing_is_never_forced(steps, obstacle):
    """The limit is waited out four times. Under a short one, the obstacle can be a thread that got no CPU."""
    with target(f"until=go {steps}", status=-9) as job:
        with Beside("attach", job.pid, "-d", "0", "-o", "profile", "--hold-limit", "2s") as command:
            command.await_saying("recording process")
            Path("go").touch()
            eventually(Path("stuck").exists)
            said = command.finish(signal.SIGTERM)
        assert "left dormant" in said and obstacle in said and job.poll() is None
        job.kill()


def test_cupti_is_not_started_beside_work_that_does_not_finish():
    with target("launch=k,1,50s print=stuck sync", status=-9) as job:
        job.stdout.readline()
        eventually(lambda: "(scripted) S" in Path(f"/proc/{job.pid}/stat").read_text())
        eventually(lambda: "does not finish" in attach(job.pid, "--hold-limit", "100ms", "--full", status=1))
        assert job.poll() is None and not list(Path("profile").glob("*.wspy"))
        job.kill()


def test_a_second_attach_is_refused():
    with target() as job, Beside("attach", job.pid, "-d", "0", "-o", "first", *PATIENT) as first:
        first.await_saying("recording process")
        assert "another warpspy is attached" in attach(job.pid, status=1)
        assert "detached;" in first.finish(signal.SIGHUP)


def test_a_sleeping_agent_is_attached_without_ptrace():
    with target(env={"CUDA_INJECTION64_PATH": AGENT}) as job:
        said = visit(job.pid, wrapper=[WITHOUT_PTRACE])
        assert "left dormant" in said and "seccomp" in said
        assert "detached;" in visit(job.pid)


def test_hundreds_of_libraries_and_one_that_was_replaced():
    copies = [shutil.copy(BUILD / "injection" / "libguest.so", f"./lib{n}.so") for n in range(300)]
    libc = shutil.copy(run("cc", "-print-file-name=libc.so.6").stdout.strip(), "./libc.so.6")
    with target(env={"LD_PRELOAD": " ".join([libc, *copies])}) as job:
        os.remove(libc)
        assert "detached;" in visit(job.pid)


@needs_root
def test_other_mount_pid_and_network_namespaces():
    scratch = "/var/tmp" if BUILD.is_relative_to("/tmp") else "/tmp"
    hide = f'for p in {AGENT.parent} /dev/shm {scratch}; do mount -t tmpfs none $p || exit; done; exec "$@"'
    box = [
        "unshare",
        "--mount",
        "--pid",
        "--net",
        "--fork",
        "--kill-child",
        "--mount-proc",
        "sh",
        "-c",
        hide,
        "sh",
    ]
    with target(wrapper=box) as job:
        for _ in range(2):
            assert "detached;" in visit(job.pid)
            assert [process["pid"] for process in report("profile")["processes"]] == [1]
        attach(job.pid, "-d", "700ms", "--segment-size", "1")
        assert len(list(Path("profile").glob("*+*.wspy"))) > 1
        assert [period["state"] for period in report("profile")["periods"]].count("recording") == 1
        with Beside("attach", job.pid, "-d", "0", "-o", "kept", "--keep", "1s", *PATIENT) as command:
            command.await_saying("recording process")
            eventually(lambda: any(each["deleted_segments"] for each in report("kept")["lifetime"]))
            warpspy("snapshot", "kept", "-o", "snap")
            assert "Since the start" in command.finish(signal.SIGINT) and has_kernels("snap")
        inner = int(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text())
        assert not list(Path(f"/proc/{inner}/root/tmp").glob("warpspy.*"))


@needs_root
def test_root_attaches_to_another_user_who_cannot_attach_back():
    if run(*NOBODY, "test", "-x", WARPSPY, status=None).returncode:
        pytest.skip("the build is private")
    with target("during=60s { launch=k sync sleep=1ms }", wrapper=NOBODY, status=-9) as job:
        assert "detached;" in visit(job.pid)
        job.kill()
    with target() as job:
        said = run(*NOBODY, WARPSPY, "top", "--under", job.pid, "--format", "json").stdout
        assert "belongs to another user" in said and "sudo" in said


def refusal(job, *words, **options):
    said = attach(job.pid, *words, status=1, **options)
    assert untouched(job.pid) and not list(Path("profile").glob("*.wspy"))
    return said


def test_refusals_for_a_process_without_cuda():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as job:
        assert "nor any of its descendants uses CUDA" in refusal(job)
    with target("until=stop", ready="") as job:
        assert "CUDA is not running in it" in refusal(job)
    assert "there is no process" in attach(job.pid, status=1)


def test_refusal_without_ptrace_names_the_fix():
    with target() as job:
        said = refusal(job, wrapper=[WITHOUT_PTRACE])
        assert "seccomp filter" in said and "SYS_PTRACE" in said and "warpspy env" in said


def test_refusal_of_a_stopped_process():
    with target() as job:
        job.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, job.pid, os.WSTOPPED)
        assert f"kill -CONT {job.pid}" in refusal(job)
        job.send_signal(signal.SIGCONT)


def test_refusal_of_a_traced_process():
    seize = (
        "import ctypes, sys; "
        "print(ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with target() as job, subprocess.Popen([sys.executable, "-c", seize, str(job.pid)], **pipes) as tracer:
        assert tracer.stdout.readline() == b"0\n"
        assert f"traced by process {tracer.pid}" in refusal(job)
        tracer.communicate(b"\n")


@pytest.mark.parametrize(
    "flags, words",
    [([], "another C library"), (["-m32"], "not a 64-bit x86-64")],
    ids=["libc", "architecture"],
)
def test_refusal_of_a_foreign_program(flags, words):
    run(
        "cc",
        *flags,
        "-static",
        "-nostdlib",
        "-x",
        "c",
        "-o",
        "foreign",
        "-",
        input="void _start(void) { for (;;); }",
    )
    try:
        job = subprocess.Popen(["nice", "./foreign"])
        eventually(lambda: job.poll() is not None or thread_names(job.pid) == ["foreign"])
        if job.poll() is not None:
            pytest.skip("this kernel cannot run it")
        assert words in refusal(job)
    finally:
        job.kill()
        job.wait()


def test_refusal_when_no_cupti_suits_the_driver():
    with target() as job:
        old = {**standin(driver_version=12040), "XDG_CACHE_HOME": Path.cwd()}
        said = refusal(job, "--full", env=old)
        assert "needs a CUDA 13 driver" in said and "pip install" in said


def test_refusal_under_another_tool():
    with target(env={"CUDA_INJECTION64_PATH": BUILD / "injection" / "libguest.so"}) as job:
        assert "another CUDA tool" in refusal(job, "--full")


def test_refusal_when_the_program_holds_cupti_leaves_no_recording():
    with target(f"subscribe {BUSY}", env={"LD_PRELOAD": STANDIN / "libcupti.so.13"}) as job:
        job.stdout.readline()
        for _ in range(2):
            assert "another profiler in the process" in attach(job.pid, "--full", status=1)
        assert not list(Path("profile").glob("*.wspy"))


def test_refusal_under_warpspy_run():
    with target(wrapper=[WARPSPY, "run", "-o", "whole"]) as job:
        assert "being recorded already" in attach(job.pid, status=1)


@pytest.mark.parametrize(
    "words, complaint",
    [
        ([], "name one process"),
        (["python"], "not a process id"),
        (["-1"], "-1"),
        (["SELF", "--hold-limit", "1ms"], "--hold-limit must be"),
        (["SELF", "-m", "ipc", "--replay-mode", "kernel"], "never replayed"),
    ],
)
def test_bad_usage(words, complaint):
    words = [os.getpid() if word == "SELF" else word for word in words]
    assert complaint in warpspy("attach", *words, status=2).stderr


def test_doctor_covers_attach():
    said = run(WITHOUT_PTRACE, WARPSPY, "doctor", env=standin(), status=None).stdout
    assert "Attach" in said and "seccomp filter forbids ptrace" in said


def test_the_agent_loads_under_an_older_glibc():
    versions = run("objdump", "-p", AGENT).stdout.split()
    assert max(int(word.split(".")[1]) for word in versions if word.startswith("GLIBC_2.")) <= 27
