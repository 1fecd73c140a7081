"""The light engine on a real GPU, with jobs that check their own results. bench/light.py attaches far more
often."""

import json
import signal
from pathlib import Path

import pytest
from peers import find_nsys
from peers.jobs import COMMANDS, STEADY, Job
from support import PROGRAMS, SCRIPTS, WARPSPY, calls, copies, profile, python_with, ranges, report, run, sql

HAZARDS = PROGRAMS / "hazards"
KNOWN = PROGRAMS / "known"
MODES = {
    "captures": 30,
    "dependent": 30,
    "per_thread": 10,
    "unload": 12,
    "reset": 3,
    "fork": 10,
    "meeting": 30,
}
KERNELS = {"torch": "sin_kernel", "jax": "sine", "triton": "bump", "cupy": "bump"}


def visit(job, *options):
    done = job.attach("profile", "-d", "100ms", *options)
    assert done.status == 0 and done.detached, done.said
    return done, report("profile")


@pytest.mark.parametrize("mode", MODES)
def test_hazards_under_run(mode):
    done, summary = profile("--light", HAZARDS, mode, MODES[mode], env={"WARPSPY_CUPTI": "/nowhere"})
    _, verdict, ran = done.stdout.splitlines()
    assert verdict == "right" and calls(summary) == json.loads(ran)
    assert [(each["engine"], each["dropped"]) for each in summary["processes"]] == [("light", 0)]
    assert summary["unfinished"] == []
    assert mode == "meeting" or summary["processes"][0]["timed"] > 0


@pytest.mark.parametrize("mode", MODES)
def test_hazards_while_attaching(mode):
    with Job(HAZARDS, mode) as job:
        job.await_ready()
        for _ in range(5):
            visit(job, "--light")
        job.finish()


@pytest.mark.parametrize("mode", ["crowded", "late"])
def test_events_hold_up_no_stream_that_shares_a_hardware_queue(mode):
    program = [PROGRAMS / "replayed", mode]
    assert int(profile("--light", *program)[0].stdout) <= int(run(*program).stdout)


def test_a_copy_that_waits_holds_up_no_other_thread():
    _, summary = profile("--light", PROGRAMS / "replayed", "copying")
    assert calls(summary)["node"] == 100 * 200


@pytest.mark.alone
def test_threads_whose_copies_overlap_are_timed_and_left_whole():
    with Job(*COMMANDS["threads"]) as job:
        job.await_ready()
        for _ in range(5):
            assert visit(job, "--light")[0].held_ns < 100e6
            assert sql("select count(*) > 100, count(start) > 0.9 * count(*) from replay") == [(1, 1)]
        job.finish()


def test_copies_and_memory_are_those_of_the_full_engine():
    queries = [
        "select kind, source_kind, target_kind, sum(coalesce(copies, 1)), sum(bytes) "
        "from copy group by 1, 2, 3",
        "select bytes, value, count(*) from memset group by 1, 2",
        "select memory_kind, bytes from memory where action = 'allocate' "
        "and memory_kind != 'array' order by time",
    ]
    profile(HAZARDS, "copies", 2, folder="full")
    profile("--light", HAZARDS, "copies", 2)
    assert [sql(query) for query in queries] == [sql(query, "full") for query in queries]


def test_shapes_and_the_device_are_those_of_the_full_engine():
    shapes = "select grid_x, grid_y, grid_z, block_x, block_y, block_z, count(*) from kernel"
    resources = "select distinct registers, static_shared from kernel where start is not null"
    device = "select name, uuid, major, sms, memory_bytes, memory_bytes_per_s, warps_per_sm from device"
    profile(PROGRAMS / "matrixMul", folder="full")
    profile("--light", PROGRAMS / "matrixMul")
    for query in shapes, resources, device:
        assert sql(query) == sql(query, "full")


def test_graphs_are_timed_whole_and_their_nodes_counted():
    _, summary = profile("--light", KNOWN, "graphs", 8)
    assert calls(summary) == {"first": 480, "second": 320}
    assert copies(summary) == {"HtoD": (8, 8 * 4096), "DtoH": (8, 8 * 2048)}
    assert ranges(summary) == {"tail": (1, 320)}
    assert sql("select count(start) from replay") == [(8,)]


@pytest.mark.alone
def test_durations():
    done, _ = profile("--light", KNOWN, "durations", 9)
    own = sorted(map(int, done.stdout.split()))
    ours = [ns for (ns,) in sql('select "end" - start from kernel where start is not null order by 1')]
    assert len(ours) == len(own)
    for middle in range(4, len(own), 9):
        assert ours[middle] == pytest.approx(own[middle], rel=0.01, abs=3000)


@pytest.mark.parametrize("name", KERNELS)
def test_frameworks(name):
    done, summary = profile("--light", SCRIPTS / f"use_{name}.py", env=python_with(name))
    assert done.stdout == "True\n"
    assert [kernel["calls"] for kernel in summary["kernels"] if KERNELS[name] in kernel["name"]] == [100]
    assert copies(summary)["HtoD"] == copies(summary)["DtoH"] == (1, 4 << 20)


def test_torch_profiler_keeps_its_data_under_run():
    done, summary = profile("--light", SCRIPTS / "own_profiler.py", env=python_with("torch"))
    assert done.stdout == "10\n"
    assert [kernel["calls"] for kernel in summary["kernels"] if "sin_kernel" in kernel["name"]] == [10]


def test_attach_beside_torch_profiler_records_lightly():
    python_with("torch")
    with Job(*COMMANDS["pytorch"], "profiler") as job:
        job.await_ready()
        done, summary = visit(job, "--hold-limit", "10s")
        assert "--light" in done.said and "another profiler" in done.said
        assert len(summary["kernels"]) > 5
        job.finish()


def test_attach_beside_a_persistent_kernel_waits_for_nothing():
    with Job(STEADY, "persistent") as job:
        job.await_ready()
        assert calls(visit(job, "--light")[1])["add"] > 0
        job.finish()


@pytest.fixture
def nsys():
    try:
        return [find_nsys(), "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "-o"]
    except SystemExit:
        pytest.skip("needs nsys")


def size_of(name):
    return sum(path.stat().st_size for path in Path().glob(f"{name}.*"))


def test_under_nsys(nsys):
    """Its report cannot be read everywhere, but grows with the kernels that it gets."""
    light = [WARPSPY, "--light", "-o", "profile", "--force"]
    run(*nsys, "none", *light, KNOWN, "launches", 1, status=None)
    run(*nsys, "alone", KNOWN, "launches", 100_000, status=None)
    run(*nsys, "both", *light, KNOWN, "launches", 100_000, status=None)
    assert calls(report("profile")) == {"first": 100_000}
    assert size_of("both") - size_of("none") > 0.8 * (size_of("alone") - size_of("none")) > 100_000


def test_attach_under_nsys(nsys):
    with Job(*nsys, "theirs", STEADY, "loop") as job:
        while job.line() != "ready":
            pass
        done, summary = visit(job)
        job.process.communicate(timeout=60)  # A kill would leave nsys's own agent running, with the GPU open.
    assert "another CUDA tool" in done.said and calls(summary)["add"] > 0


def suspects(summary):
    return [kernel["name"] for kernel in summary["unfinished"] + summary["suspects"]]


@pytest.mark.parametrize(("how", "status"), [("kill", -signal.SIGKILL), ("_exit", 3)])
def test_a_stuck_kernel_is_named_after_a_death(how, status):
    _, summary = profile("--light", PROGRAMS / "deaths", how, "stuck", status=status)
    assert calls(summary) == {"finished": 1000, "stuck": 1, "queued": 5}
    assert "stuck(long long)" in suspects(summary)


def test_a_device_fault_names_its_kernel():
    _, summary = profile("--light", PROGRAMS / "deaths", "trap", status=1)
    assert calls(summary) == {"finished": 1000, "faulting": 1}
    assert "faulting()" in suspects(summary)
