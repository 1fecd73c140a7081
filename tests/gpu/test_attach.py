"""Attaching to real jobs, which check their own results. bench/attach.py does many more cycles."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from attaching import WITHOUT_PTRACE
from counters import holding_counters
from peers.jobs import COMMANDS, STEADY, Job
from support import AGENT, PROGRAMS, SCRIPTS, calls, environment, python_with, report, sql

# Other tests share the GPU and the driver's locks, so these allow for slow turns.
PATIENT = ("--hold-limit", "10s")
ASLEEP = {"CUDA_INJECTION64_PATH": AGENT}
NODES_WITHOUT_THEIR_LAUNCH = (
    "select correlation, start from kernel where graph is not null and correlation not in "
    "(select correlation from launch where kind = 'graph')"
)


def visit(job, duration="200ms", *options):
    done = job.attach("profile", "-d", duration, *options)
    assert done.status == 0, done.said
    return done, report("profile")


@pytest.mark.parametrize(
    "mode, kernels",
    [("loop", {"add"}), ("threads", {"add", "add_in_graph"}), ("callbacks", {"add"}), ("idle", set())],
)
def test_cycles(mode, kernels):
    with Job(STEADY, mode) as job:
        job.await_ready()
        for _ in range(3):
            done, summary = visit(job, "200ms", *PATIENT)
            assert done.detached and "late start" in done.said, done.said
            assert set(calls(summary)) == kernels
            assert [(each["untimed"], each["dropped"]) for each in summary["processes"]] == [(0, 0)]
        job.finish()


def test_pytorch_with_loader_workers():
    python_with("torch")
    with Job(*COMMANDS["pytorch"]) as job:
        job.await_ready()
        for _ in range(3):
            done, summary = visit(job, "300ms", "--stacks", *PATIENT)
            assert done.detached and "cannot attach" not in done.said, done.said
            assert len(summary["kernels"]) > 5 and len(summary["processes"]) == 1
        job.finish()


def test_a_deep_queue_is_left_dormant_unless_the_limit_is_raised():
    with Job(STEADY, "deep") as job:
        job.await_ready()
        done, _ = visit(job, "100ms", "--hold-limit", "50ms")
        assert "left dormant" in done.said
        done, summary = visit(job, "1s", *PATIENT)
        assert done.detached and calls(summary)["add"] > 0
        job.finish()


def test_a_job_blocked_on_a_long_kernel():
    with Job(STEADY, "stuck") as job:
        job.await_ready()
        done = job.attach("profile", "-d", "100ms", *PATIENT)
        assert done.detached, done.said
        job.finish()


@pytest.mark.alone
@pytest.mark.parametrize("way", ["persistent", "own", "later", "no ptrace"])
def test_a_job_with_a_persistent_kernel_and_a_graph_is_refused_and_runs_on(way):
    asleep = way == "no ptrace"
    with Job(STEADY, "persistent" if asleep else way, env=environment(ASLEEP if asleep else {})) as job:
        job.await_ready()
        if way == "later":
            assert visit(job, "100ms", *PATIENT)[0].detached
            job.read()
            time.sleep(0.1)
        done = job.attach("refused", "-d", "100ms", "--full", wrapper=[WITHOUT_PTRACE] if asleep else [])
        assert done.status == 1 and "does not finish" in done.said, done.said
        job.finish()


@pytest.mark.parametrize("mode", ["graphs", "threads"])
def test_a_server_that_replays_graphs_is_attached_without_ptrace_too(mode):
    with Job(STEADY, mode, env=environment(ASLEEP)) as job:
        job.await_ready()
        done = job.attach("first", "-d", "200ms", *PATIENT, wrapper=[WITHOUT_PTRACE])
        assert done.status == 0 and "left dormant" in done.said, done.said
        assert calls(report("first"))["add_in_graph"] > 0
        for number in range(3):
            done, _ = visit(job, "200ms", *PATIENT)
            assert done.detached, done.said
            assert sql(NODES_WITHOUT_THEIR_LAUNCH) == [], number
        job.finish()


def test_a_graph_that_was_made_during_an_attach_runs_on_after_it():
    with Job(PROGRAMS / "replayed", "serving") as job, ThreadPoolExecutor() as pool:
        job.await_ready()
        attach = pool.submit(visit, job, "3s", "--full", *PATIENT)
        job.await_recording("profile")
        job.read()
        done, summary = attach.result()
        assert done.detached and calls(summary)["hold"] > 0, done.said
        job.finish()


def test_a_capture_that_began_earlier_survives():
    with Job(STEADY, "capture") as job:
        job.await_ready()
        assert visit(job, "200ms", *PATIENT)[0].detached
        done = job.attach("again", "--full", "-d", "100ms", "--hold-limit", "2s")
        assert done.status == 1 and "being captured" in done.said, done.said
        job.finish()


def test_two_hundred_attaches_lose_no_byte_of_large_writes():
    python_with("cupy")
    with Job(sys.executable, SCRIPTS / "steady_frames.py") as job:
        job.await_ready()
        visits = [job.attach("profile", "-d", "10ms", *PATIENT) for _ in range(200)]
        job.finish()
    assert [done.said for done in visits if done.status or not done.detached] == []


@pytest.mark.parametrize("delay", [0.02, 0.1, 0.2])
def test_in_the_middle_of_cudas_start(delay):
    with Job(STEADY, "loop") as job:
        time.sleep(delay)
        while (done := job.attach("profile", "-d", "1s", *PATIENT)).status:
            assert "CUDA" in done.said and job.process.poll() is None, done.said
        job.await_ready()
        job.finish()


def test_a_job_that_exits_in_the_window():
    with Job(STEADY, "loop") as job, ThreadPoolExecutor() as pool:
        job.await_ready()
        attach = pool.submit(visit, job, "60s")
        job.await_recording("profile")
        job.finish()
        done, summary = attach.result()
    assert "has ended" in done.said and summary["processes"][0]["ended"] == "exit"
    assert calls(summary)["add_in_graph"] == 4  # Its very last work.


def test_two_attaches_at_once():
    with Job(STEADY, "loop") as job, ThreadPoolExecutor() as pool:
        job.await_ready()
        both = list(pool.map(lambda folder: job.attach(folder, "-d", "2s", *PATIENT), ["a", "b"]))
        assert sorted(done.status for done in both) == [0, 1], both
        assert any(done.detached for done in both) and any("another warpspy" in done.said for done in both)
        job.finish()


def test_a_server_by_its_parents_pid():
    with Job(sys.executable, SCRIPTS / "steady_server.py", STEADY, "graphs") as job:
        job.await_ready()
        done, summary = visit(job, "300ms", *PATIENT)
        assert done.said.count(" detached;") == 3 and set(calls(summary)) == {"add_in_graph"}
        assert [process["timed"] > 0 for process in summary["processes"]] == [True] * 3
        job.finish()


@pytest.mark.alone
@pytest.mark.parametrize("metrics", ["inst_executed", "inst_executed,flop_count_sp,gld_transactions"])
def test_counters(metrics):
    with holding_counters(), Job(STEADY, "loop") as job:
        job.await_ready()
        for _ in range(2):  # Setting the counters up can take a second of the window.
            done, _ = visit(job, "2s", "-m", metrics, "--batch-size", "32", *PATIENT)
            launches = report("profile", view="metrics")["launches"]
            assert done.detached and any(launch["metrics"]["inst_executed"] for launch in launches), done.said
        job.finish()  # A replayed kernel would have spoilt its sums.


@pytest.mark.alone
@pytest.mark.parametrize("option, table", [("--pc-sampling", "pc_sample"), ("--gpu-metrics", "sample")])
def test_sampling_ends_beside_busy_threads(option, table):
    with holding_counters(), Job(STEADY, "threads") as job:
        job.await_ready()
        for _ in range(2):
            done, _ = visit(job, "600ms", option, *PATIENT)
            assert done.detached and sql(f"select count(*) from {table}") != [(0,)], done.said
        job.finish()
