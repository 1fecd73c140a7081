"""Where the threads of a stuck process are: when an attach finds it so, and when its collectives stop."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
from attaching import WITHOUT_PTRACE, Beside, target
from support import (
    AGENT,
    KERNEL_CLASS,
    Profiling,
    environment,
    eventually,
    interpreter,
    not_sanitized,
    report,
    scripted,
    sql,
    standin,
)

STUCK = f"""\
import ctypes, sys, threading
from ctypes import byref, c_void_p
{KERNEL_CLASS}
cuda, context, done = ctypes.CDLL("libcuda.so.1"), c_void_p(), threading.Event()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
def train():
    cuda.cuCtxSetCurrent(context)
    cuda.cuLaunchKernel(byref(kernel), 1, 1, 1, 1, 1, 1, 0, None, None, None)
    print("ready", flush=True)
    cuda.cuCtxSynchronize()
def load():
    done.wait()
kernel = Kernel(b"stuck", 100 * 10**9)
threading.Thread(target=load).start()
threading.Thread(target=train, daemon=True).start()
print(sys.stdin.readline(), end="")
done.set()
"""


def looks():
    return list(Path("profile").glob("*.wspy")) and sql("SELECT call FROM whereabouts ORDER BY time, call")


def look_at(pid, *options, until=looks, **beside):
    with Beside("attach", pid, *options, "-d", "0", "-o", "profile", "--force", **beside) as command:
        command.await_saying("recording process")
        eventually(until)
        return command.finish(signal.SIGINT)


def threads():
    """(call, [(function, line) in the script, innermost first]) for each."""
    found = {}
    for row in report("profile")["whereabouts"]:
        _, frames = found.setdefault(row["thread"], (row["call"], []))
        frames += [(row["function"], row["line"])] * (row["file"] or "").endswith("stuck.py")
    return found


@not_sanitized
@pytest.mark.parametrize("minor", range(10, 15))
def test_an_attach_shows_each_thread_s_python_stack_and_call(minor):
    Path("stuck.py").write_text(STUCK)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([interpreter(minor), "stuck.py"], env=environment(standin()), **pipes) as job:
        try:
            assert job.stdout.readline() == "ready\n"
            said = look_at(job.pid, "--light")
            found = threads()
            assert set(found) <= {int(task.name) for task in Path(f"/proc/{job.pid}/task").iterdir()}
            assert found.pop(job.pid) == (None, [("<module>", 18)])
            assert list(found.values()) == [("cuCtxSynchronize", [("train", 12)]), (None, [("load", 14)])]
            assert "detached" in said and "cuCtxSynchronize  stuck.py:12" in said
            assert job.communicate("unharmed\n", timeout=60)[0] == "unharmed\n" and job.returncode == 0
        finally:
            job.kill()


@not_sanitized
def test_the_default_engine_gives_way_and_the_calls_are_still_named():
    steps = "background { comm=world,0,2 nccl=all_reduce,1K } launch=stuck,1,100s stream_sync"
    with target(steps, env=standin(nccl_folder="."), status=-9) as job:
        assert "recorded lightly" in look_at(job.pid)
        assert [call for call, _ in threads().values()] == ["cuStreamSynchronize", "ncclAllReduce"]
        job.kill()


@not_sanitized
def test_a_thread_of_the_agent_that_waits_in_the_driver_is_not_shown():
    """It is making events for the memsets."""
    steps = "background { stream=1 until=stop { memset } } launch=stuck,1,100s copy=DtoH"
    with target(steps, status=-9) as job:
        time.sleep(0.5)
        look_at(job.pid, "--light")
        assert {call for call, _ in threads().values()} - {"cuMemsetD8Async"} == {"cuMemcpyDtoH"}
        job.kill()


@not_sanitized
def test_a_thread_that_finishes_its_sleep_in_the_agent_waits_in_no_call():
    Path("stuck.py").write_text(
        STUCK.replace("100 * 10**9", "1").replace("done.wait()", "__import__('time').sleep(100)")
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([interpreter(12), "stuck.py"], env=environment(standin()), **pipes) as job:
        try:
            job.stdout.readline()
            look_at(job.pid, "--full")
            assert [call for call, _ in threads().values()] == [None] * 2
        finally:
            job.kill()


@not_sanitized
def test_without_ptrace_no_earlier_call_is_known():
    Path("stuck.py").write_text(STUCK)
    env = environment({**standin(), "CUDA_INJECTION64_PATH": AGENT})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([interpreter(12), "stuck.py"], env=env, **pipes) as job:
        try:
            job.stdout.readline()
            look_at(job.pid, "--light", wrapper=[WITHOUT_PTRACE])
            assert [call for call, _ in threads().values()] == [None] * 3
        finally:
            job.kill()


@not_sanitized
def test_no_thread_is_stopped_in_a_process_that_launches():
    def has_lasted():
        return sql("SELECT max(start) - min(start) > 1.5e9 FROM api") == [(1,)]

    with target(env={"CUDA_INJECTION64_PATH": AGENT}) as job:
        assert "no thread was held longer than 0 ns" in look_at(job.pid, "--light", until=has_lasted)
        assert looks() == []


@pytest.mark.parametrize("engine", [[], ["--light"]])
def test_a_silent_rank_says_where_it_is_once_and_that_it_lives_each_second(engine):
    stuck = "launch=stuck,1,100s background { stream_sync } comm=world,0,2 pid nccl=all_reduce,1K"
    running = Profiling(*engine, *scripted(stuck), env=standin(nccl_folder="."))
    eventually(lambda: len(looks() or []) > 1)
    eventually(
        lambda: sql("SELECT count(*) > 1 FROM clock WHERE time > (SELECT max(time) FROM whereabouts)")[0][0]
    )
    running.kill("warpspy", "program").finish()
    latest = "SELECT call FROM whereabouts WHERE time = (SELECT max(time) FROM whereabouts) ORDER BY call"
    assert sql(latest) == [
        ("cuStreamSynchronize" if engine else "cudaStreamSynchronize",),
        ("ncclAllReduce",),
    ]
    assert report("profile")["whereabouts"] == []


@not_sanitized
def test_a_rank_that_never_issues_a_collective_has_its_communicator_and_its_line():
    script = """import ctypes, os, time
class Token(ctypes.Structure):
    _fields_ = [("text", ctypes.c_char * 128)]
ctypes.CDLL("libcuda.so.1").cuInit(0)
ctypes.CDLL("nccl/libnccl.so.2").ncclCommInitRank(ctypes.byref(ctypes.c_void_p()), 4, Token(b"world"), 3)
print(os.getpid(), flush=True)
time.sleep(100)"""
    Path("nccl").symlink_to(standin()["LD_LIBRARY_PATH"] / "nccl")
    running = Profiling(interpreter(12), "-c", script, env=standin())
    eventually(looks)
    running.kill("warpspy", "program").finish()
    assert sql("SELECT line FROM whereabouts w JOIN frame f ON f.id = w.stack")[-1] == (7,)
    assert sql("SELECT rank, ranks FROM communicator") == [(3, 4)]
