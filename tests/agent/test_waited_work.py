"""Work that the program has waited for keeps its times and is no suspect, however the process ends."""

import sys
from pathlib import Path

import pytest
from support import KERNEL_CLASS, Profiling, eventually, not_sanitized, profile, report, scripted, standin

WAITS = ["sync", "stream_sync", "event_record event_sync", "copy=DtoH,4"]
POOL = f"""
import ctypes, multiprocessing, sys

{KERNEL_CLASS}

def task(_):
    cuda, context, kernel = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), Kernel(b"k", 1000)
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    for _ in range(5):
        cuda.cuLaunchKernel(ctypes.byref(kernel), 1, 1, 1, 1, 1, 1, 0, None, None, None)
    cuda.cuCtxSynchronize()

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        pool.map(task, range(3000))
"""


def kernels(summary):
    """Timed launches, untimed ones, and the suspects."""
    untimed = sum(process["untimed"] for process in summary["processes"])
    launches = sum(kernel["calls"] for kernel in summary["kernels"])
    return launches - untimed, untimed, [each["name"] for each in summary["unfinished"]]


@not_sanitized
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pools(method):
    Path("pool.py").write_text(POOL)
    _, summary = profile(sys.executable, "pool.py", method, env=standin())
    assert kernels(summary) == (15000, 0, [])


@pytest.mark.parametrize("wait", [*WAITS, "poll"])
@pytest.mark.parametrize("death", ["kill", "kill=15", "segv"])
def test_a_worker_that_is_killed_after_many_waits(wait, death):
    steps = f"fork {{ repeat=5000 {{ launch=k,2 {wait} }} {death} }} wait"
    assert kernels(profile(*scripted(steps), env=standin())[1]) == (10000, 0, [])


@pytest.mark.parametrize("before", ["init", ""], ids=["after CUDA started", "from the start"])
def test_a_worker_that_had_a_handler_for_a_while(before):
    busy = "init sleep=120ms repeat=99 { launch=k,100 sync }"
    steps = f"fork {{ {before} handling {{ {busy} }} launch=k,100 sync kill=15 }} wait"
    assert kernels(profile(*scripted(steps), env=standin())[1]) == (10000, 0, [])


@pytest.mark.parametrize("wait", WAITS)
def test_any_process_that_is_killed_after_a_wait(wait):
    _, summary = profile(*scripted(f"launch=k,100 {wait} kill"), env=standin(), status=-9)
    assert kernels(summary) == (100, 0, [])


@pytest.mark.parametrize("ending", ["_exit=0", "exec { sleep=1ms }"])
def test_an_end_that_runs_no_exit_handlers(ending):
    _, summary = profile(*scripted(f"repeat=20000 {{ launch=k poll }} {ending}"), env=standin())
    assert kernels(summary) == (20000, 0, [])


@pytest.mark.parametrize("wait", [*WAITS, "event_record stream=2 event_wait stream_sync stream=0"])
def test_waited_work_that_lost_its_times_is_no_suspect(wait):
    steps = f"stream=1 launch=stuck,1,100s stream=0 launch=k,10 {wait} kill"
    if wait == "sync":
        steps = "launch=k,10 sync launch=stuck,1,100s kill"
    env = standin(cupti_version=130900, refuse="cuptiActivityFlushAll")
    _, summary = profile(*scripted(steps), env=env, status=None)
    assert kernels(summary) == (0, 11, ["stuck"])


def hang(version):
    steps = "launch=finished,1000 launch=stuck,1,100s launch=queued sleep=300ms pid until=go"
    return Profiling(*scripted(steps), env=standin(cupti_version=version, driver_version=13090))


@pytest.mark.parametrize("version", [24, 27, 130001, 130200, 130500])
def test_a_stuck_kernel_behind_finished_ones_is_named(version):
    job = hang(version)
    eventually(lambda: kernels(report("profile")) == (1000, 2, ["stuck"]))
    job.kill("program").finish()
    assert kernels(report("profile")) == (1000, 2, ["stuck"])


def test_with_an_unknown_cupti_it_cannot_be_told():
    said = hang(130900).kill("program").finish().stderr
    assert kernels(report("profile")) == (0, 1002, [None])
    assert "cannot be told" in said and "one of the last 1002" in said


def test_without_pinned_buffers_a_faulting_kernel_cannot_be_told():
    steps = "launch=finished,1000,1ms trap=faulting sync exit=1"
    done, summary = profile(*scripted(steps), env=standin(refuse="cuptiActivitySetAttribute"), status=1)
    assert "refused buffers in host memory" in done.stderr
    assert kernels(summary)[2] in ([None], ["faulting"])
