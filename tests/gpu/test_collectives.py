"""Real NCCL, with three ranks on one GPU. Recordings are checked against NCCL's own log of its calls."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import SCRIPTS, STANDIN, WARPSPY, environment, eventually, python_with, report, sql, warpspy

JOB = SCRIPTS / "collectives_job.py"
RANKS = range(3)
CALL = re.compile(
    r"(\w+): opCount .* count (\d+) datatype (\d+) op \d+ root (\d+) comm (\w+) \[nranks=(\d+)\]"
)
TYPES = [("int8", 1), ("uint8", 1), ("int32", 4), ("uint32", 4), ("int64", 8), ("uint64", 8)]
TYPES += [("float16", 2), ("float32", 4), ("float64", 8), ("bfloat16", 2)]
PLANTED = {
    ("all_reduce", 4000, 3),
    ("all_gather", 4000, 3),
    ("reduce_scatter", 12000, 3),
    ("broadcast", 32000, 3),
    ("send", 20000, 3),
    ("receive", 20000, 3),
}
HANGS = ["never_issued", "different", "stuck_kernel", "died", "all_inside"]


def lines_of(mark):
    return {
        number for number, line in enumerate(JOB.read_text().splitlines(), 1) if line.endswith(f"# {mark}")
    }


def pids():
    return [int(pid) for pid in Path("pids").read_text().split()]


def await_files(prefix):
    eventually(lambda: all(Path(f"{prefix}.{rank}").exists() for rank in RANKS), patience=200)


@contextlib.contextmanager
def job(mode, *options, recorded=True, env=None):
    """The job's session is killed when the block ends."""
    recorder = [WARPSPY, "run", "-o", "profile", *options] if recorded else []
    env = environment({**python_with("torch"), **(env or {})})
    with Path("out").open("w") as out:
        command = [*recorder, sys.executable, JOB, mode]
        process = subprocess.Popen(command, env=env, stdout=out, start_new_session=True)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextlib.contextmanager
def attached(pid, folder, *options):
    words = [WARPSPY, "attach", str(pid), "-d", "0", "-o", folder, "--hold-limit", "10s", *options]
    with Path("said").open("w") as said, subprocess.Popen(words, stderr=said) as process:
        try:
            eventually(lambda: Path("said").read_text().count("recording process") == len(RANKS))
            yield
        finally:
            process.send_signal(signal.SIGINT)
    assert Path("said").read_text().count("detached") == len(RANKS), Path("said").read_text()


def numbered(rows):
    """With communicators, the last column, numbered in the order of their first use."""
    numbers = {}
    return [(*row[:-1], numbers.setdefault(row[-1], len(numbers))) for row in rows]


def logged(path):
    rows = []
    for name, count, datatype, peer, communicator, ranks in CALL.findall(Path(path).read_text()):
        operation = {"Recv": "receive"}.get(name, re.sub("(?<=.)([A-Z])", r"_\1", name).lower())
        label, size = TYPES[int(datatype)]
        rows.append((operation, int(count) * size, label, int(peer), int(ranks), communicator))
    return numbered(rows)


def recorded(rank, folder):
    query = f"""SELECT operation, bytes, datatype, coalesce(peer, 0),
        (SELECT max(ranks) FROM communicator WHERE process = c.process AND number = c.communicator),
        communicator
        FROM collective c WHERE process = (SELECT process FROM process WHERE rank = {rank}) ORDER BY time"""
    return numbered(sql(query, folder))


def assert_exact(folder, log):
    for rank in RANKS:
        found = recorded(rank, folder)
        assert found == logged(f"{log}.{rank}")
        assert {(row[0], row[1], row[4]) for row in found} >= PLANTED
    members = "SELECT DISTINCT process, id, rank, ranks FROM communicator WHERE id IS NOT NULL"
    groups = sql(f"SELECT count(DISTINCT rank), max(ranks), count(*) FROM ({members}) GROUP BY id", folder)
    assert sorted(groups) == [(2, 2, 2), (2, 2, 2), (3, 3, 3)]
    ran = """SELECT process, batch FROM carrier l WHERE kind = 'captured' OR EXISTS (SELECT 1 FROM kernel k
        WHERE k.process = l.process AND k.correlation = l.correlation AND k.name LIKE '%nccl%')"""
    assert sql(f"SELECT * FROM collective WHERE (process, batch) NOT IN ({ran})", folder) == []
    replayed = "SELECT count(*), max(n.bytes) FROM collective_node n JOIN kernel USING (process, node)"
    captures = sql("SELECT count(*) FROM collective WHERE bytes = 28000", folder)[0][0]
    assert sql(replayed, folder) == [(3 * captures, 28000)]
    assert sql("SELECT * FROM loss", folder) == []
    rows = report(folder, view="collectives")["collectives"]
    pairs = [row for row in rows if row["ranks"] == 2]
    assert sorted(row["bytes"] for row in pairs) == [24000, 24004]
    assert len({row["calls"] for row in pairs}) == 1


@pytest.mark.parametrize("engine", [[], ["--light"]], ids=["cupti", "light"])
def test_launched(engine):
    Path("stop").touch()
    with job("rounds", *engine, env={"NCCL_PROFILER_PLUGIN": STANDIN / "libnccl_plugin.so"}) as process:
        assert process.wait(240) == 0
    assert_exact("profile", "nccl")
    assert sql("SELECT * FROM collective WHERE sequence IS NULL") == []
    ((version,),) = sql("SELECT DISTINCT value FROM fact WHERE key = 'nccl'")
    if int(version.split(".")[1]) >= 27:  # The first to take this plugin.
        told = re.findall(r"plugin (\S+) (\d+) (\d+) [1-9]", Path("out").read_text())
        assert len(told) == 7
        assert {tuple(map(int, each)) for each in told} <= set(
            sql("SELECT id, rank, ranks FROM communicator")
        )


def test_attached():
    with job("rounds", recorded=False) as process:
        await_files("ready")
        for number, engine in enumerate([["--full"], ["--light"]]):
            with attached(process.pid, f"profile{number}", *engine):
                Path(f"go.{number}").touch()
                await_files(f"done.{number}")
            assert_exact(f"profile{number}", f"done.{number}")
        Path("go.2").touch()
        Path("stop").touch()
        assert process.wait(60) == 0


def first_finding():
    return json.loads(warpspy("explain", "--format", "json", "profile").stdout)["findings"][0]


@pytest.mark.alone
@pytest.mark.parametrize("mode", ["straggler", "chain"])
def test_a_straggler_is_named_with_its_line(mode):
    with job(mode, "--stacks") as process:
        assert process.wait(240) == 0
    found = first_finding()
    assert (found["rule"], found["pid"]) == ("straggler", pids()[2]) and found["line"] in lines_of("LATE")


def hang():
    return next(iter(report("profile", view="collectives")["hang"]), None)


def assert_diagnosed(cause):
    found, finding = hang(), first_finding()
    assert (found["cause"], found["rank"]) == (cause, None if cause == "all_inside" else 1), found
    assert finding["rule"] == "hang"
    assert not lines_of(cause.upper()) or finding["line"] in lines_of(cause.upper())


@pytest.mark.parametrize("ending", ["timeout", "kill"])
@pytest.mark.parametrize("cause", HANGS)
def test_a_hang_is_diagnosed_live_and_afterwards(cause, ending):
    with job(cause, "--stacks") as process:
        await_files("ready")
        eventually(hang, patience=10)
        assert_diagnosed(cause)
        assert not Path("statuses").exists(), "it was no longer live"
        if ending == "kill":
            eventually(lambda: hang()["waited_ns"] > 4.5e9)  # A process says once a second that it lives.
            os.killpg(process.pid, signal.SIGKILL)
        process.wait(60)
    if ending == "timeout":
        assert Path("statuses").read_text().split()[0] == str(-signal.SIGALRM)
    eventually(lambda: all(each["ended"] != "running" for each in report("profile")["processes"]))
    assert_diagnosed(cause)


def test_attaching_to_a_hung_job_shows_where_each_rank_waits():
    with job("never_issued", recorded=False, env={"JOB_HANG_S": 25}) as process:
        await_files("ready")
        warpspy("attach", process.pid, "-d", "10s", "-o", "profile")
        rows = [row for row in report("profile")["whereabouts"] if row["thread"] == row["pid"]]
        lines = {(row["rank"], row["line"]): row["call"] for row in rows if row["file"] == str(JOB)}
        assert lines[1, min(lines_of("NEVER_ISSUED"))] is None
        assert all("Synchronize" in lines[rank, min(lines_of("WAITS"))] for rank in (0, 2))
        process.wait(60)
    assert Path("statuses").read_text().split() == [str(-signal.SIGALRM)] * 3
