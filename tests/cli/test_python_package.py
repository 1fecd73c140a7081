"""The Python package, over the built command."""

import os
import sys
from pathlib import Path

import pytest
from support import (
    AGENT,
    FIXTURES,
    ROOT,
    WARPSPY,
    calls,
    eventually,
    not_sanitized,
    profile,
    report,
    run,
    scripted,
    sql,
    standin,
)

PACKAGE = {"PYTHONPATH": ROOT / "python", "PATH": f"{WARPSPY.parent}:{os.environ['PATH']}"}
RANKS = FIXTURES / "compare" / "ranks"

PRELUDE = """\
import ctypes, os, warnings, warpspy
warnings.simplefilter("error")
def start():
    global cuda
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
def fill(times):
    for _ in range(times):
        cuda.cuMemsetD8Async(ctypes.c_size_t(4096), 0, ctypes.c_size_t(64), None)
def count(recording):
    print(recording.sql("select count(*) n from memset").rows[0]["n"])
"""


@pytest.fixture
def package(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "python")
    monkeypatch.setenv("PATH", PACKAGE["PATH"])
    return __import__("warpspy")


def script(text, **options):
    return run(sys.executable, "-c", PRELUDE + text, env={**standin(), **PACKAGE}, **options)


def test_views_and_queries_are_tables(package):
    pytest.importorskip("pyarrow")
    opened = package.open(FIXTURES / "killed.wspy")
    assert (
        opened.view("summary", "kernels").to_arrow().to_pylist()
        == report(FIXTURES / "killed.wspy")["kernels"]
    )
    frame = opened.sql("select start from kernel").to_pandas()
    assert (len(frame), frame["start"].isna().sum(), str(frame["start"].dtype)) == (1006, 6, "int64[pyarrow]")
    assert len(opened.view("trace", kernel=["stuck", "queued"])) == 6
    assert "1,000 timed" in str(opened)


def test_errors_are_the_commands_own(package):
    with pytest.raises(package.Error, match="cannot open .*-missing"):
        package.open("-missing")
    with pytest.raises(package.Error, match="did you mean 'trace'"):
        package.open(RANKS).view("trase")
    with pytest.raises(package.Error, match="choose from .*kernels"):
        package.open(RANKS).view("summary", "kernel")


def test_duckdb_reads_our_parquet_and_gets_our_totals(package):
    duckdb = pytest.importorskip("duckdb")
    package.open(RANKS).to_parquet("out")
    rows = duckdb.sql(
        "select rank, name, count(*), sum(duration_ns) from 'out/kernel/*/*.parquet' group by all"
    ).fetchall()
    assert sorted(rows) == sorted(
        (rank, kernel["name"], kernel["calls"], kernel["total_ns"])
        for rank in (0, 1)
        for kernel in report(RANKS, "--rank", rank)["kernels"]
    )
    with pytest.raises(package.Error, match="not empty"):
        package.open(RANKS).to_parquet("out")


def test_parquet_keeps_odd_names_across_batches(package):
    duckdb = pytest.importorskip("duckdb")
    name = '=a"\n  {b'
    profile(*scripted(f"repeat=40 {{ launch='{name}',1000,1ns sleep=10ms }} sync"), env=standin())
    package.open("profile").to_parquet("out", ["kernel"])
    found = duckdb.sql("select name, count(*) from 'out/kernel/rank=0/*.parquet' group by 1").fetchall()
    assert found == [(name, 40000)]


@not_sanitized
def test_a_block_is_profiled_twice_after_cuda_has_started():
    done = script(
        "start(); fill(1)\n"
        "with warpspy.profile() as first: fill(3)\n"
        "fill(10)\n"
        "with warpspy.profile('second', quiet=True, stacks=True) as second: fill(5)\n"
        "count(first); count(second); print(second.view('lines').rows[0]['function'])\n"
    )
    assert done.stdout == "3\n5\nfill\n"
    assert done.stderr.count("timed") == 2 and "3 timed, 0 untimed" in done.stderr


@not_sanitized
def test_cuda_may_start_inside_the_block_and_the_block_may_raise():
    done = script(
        "try:\n"
        "    with warpspy.profile() as block: start(); fill(4); 1 / 0\n"
        "except ZeroDivisionError: count(block)\n"
        "print('CUDA_INJECTION64_PATH' in os.environ)\n"
    )
    assert done.stdout == "4\nFalse\n"


def recorded_script(text, *around, env=None):
    Path("script.py").write_text(PRELUDE + text)
    return run(*around, sys.executable, "script.py", env={**standin(), **PACKAGE, **(env or {})})


BLOCKS = (
    "with warpspy.profile(quiet=True) as first: start(); fill(3)\n"
    "fill(10)\n"
    "with warpspy.profile('second') as second: fill(5)\n"
    "fill(20); count(first); count(second)\n"
)


@not_sanitized
def test_blocks_of_a_recorded_script_have_their_own_work_and_the_run_has_all():
    done = recorded_script(BLOCKS, WARPSPY, "-o", "profile")
    assert done.stdout == "3\n5\n" and "5 timed, 0 untimed" in done.stderr
    assert sql("SELECT count(*) FROM memset") == [(38,)]
    assert sql("SELECT name, count(*) FROM api GROUP BY 1", "second") == [("cuMemsetD8Async", 5)]


@not_sanitized
@pytest.mark.parametrize(
    ("around", "env"),
    [
        ([WARPSPY, "nvprof"], {}),
        ([WARPSPY, "nvprof", "sh", "-c", '"$@"; true', "sh"], {}),
        ([], {"CUDA_PROFILE": 1, "CUDA_INJECTION64_PATH": AGENT}),
    ],
    ids=["nvprof", "nvprofs-child", "cuda-profile"],
)
def test_blocks_under_the_older_interfaces(around, env):
    assert recorded_script(BLOCKS, *around, env=env).stdout == "3\n5\n"


@not_sanitized
def test_a_block_of_a_recorded_script_spans_segments():
    text = (
        "import time; start()\n"
        "def slowly():\n"
        "    for _ in range(4): fill(500); time.sleep(0.15)\n"
        "slowly()\n"
        "with warpspy.profile() as block: slowly()\n"
        "count(block)\n"
    )
    assert recorded_script(text, WARPSPY, "-o", "profile", "--segment-size", "1").stdout == "2000\n"
    assert len(list(Path("profile").glob("*.wspy"))) > 3


@not_sanitized
def test_a_block_of_a_recorded_script_has_its_children_and_no_one_elses():
    text = (
        f"import subprocess; program = {str(scripted('')[0])!r}\n"
        "subprocess.run([program, 'launch=before', 'sync'])\n"
        "with warpspy.profile('block'):\n"
        "    subprocess.run([program, 'launch=child,2', 'sync', 'touch=begun', 'until=done'])\n"
        "    late = subprocess.Popen([program, 'launch=slow,1,400ms', 'pid', 'echo'], stdin=-1, stdout=-1)\n"
        "    late.stdout.readline()\n"
        "late.communicate(b'\\n')\n"
    )
    line = f'{scripted("")[0]} until=begun launch=sibling sync touch=done & "$@"; wait'
    recorded_script(text, WARPSPY, "-o", "profile", "sh", "-c", line, "sh")
    block = report("block")
    assert calls(block) == {"child": 2, "slow": 1} and block["unfinished"] == []
    assert calls(report("profile")) == {"before": 1, "child": 2, "slow": 1, "sibling": 1}


@not_sanitized
def test_a_block_of_a_recorded_script_is_read_as_it_runs_and_names_idle_options():
    text = (
        "import time; start(); fill(1)\n"
        "try:\n"
        "    with warpspy.profile(stacks=True) as block:\n"
        "        fill(2)\n"
        "        while len(block.sql('select 1 from memset')) < 2: time.sleep(0.05)\n"
        "except UserWarning as warning: count(block); print(warning)\n"
    )
    assert recorded_script(text, WARPSPY).stdout.startswith("2\nwarpspy: --stacks has no effect")


@not_sanitized
def test_a_bad_option_is_raised_before_the_block():
    done = script("with warpspy.profile(stack=True, apy=1): print('ran')", status=1)
    assert done.stdout == "" and "warpspy._command.Error: warpspy: there is no option" in done.stderr


@not_sanitized
def test_the_watcher_goes_when_the_script_is_killed():
    done = script(
        "start()\n"
        "with warpspy.profile('left'):\n"
        "    fill(2); print(open(f'/proc/self/task/{os.getpid()}/children').read(), flush=True)\n"
        "    os.kill(os.getpid(), 9)\n",
        status=-9,
    )
    stat = Path("/proc", done.stdout.strip(), "stat")
    eventually(lambda: not stat.exists() or ") Z " in run("cat", stat, status=None).stdout)
    assert report("left")["processes"][0]["ended"] == "abrupt"


@not_sanitized
@pytest.mark.parametrize("recorder", ["run", "watch"])
def test_a_program_takes_a_snapshot_of_itself(recorder):
    body = """
    start()
    fill(3)
    cuda.cuCtxSynchronize()
    taken = warpspy.snapshot(output="snap", last=600, why="a slow batch")
    fill(2)
    assert taken.view(table="snapshot").rows[0]["why"] == "a slow batch"
    print(taken.sql("select count(*) n from api where name like 'cuMemset%'").rows[0]["n"])
"""
    Path("script.py").write_text(
        PRELUDE + ("if True:" if recorder == "run" else "with warpspy.profile():") + body
    )
    command = [WARPSPY] if recorder == "run" else []
    assert run(*command, sys.executable, "script.py", env={**standin(), **PACKAGE}).stdout == "3\n"


def test_a_snapshot_needs_a_recording(package):
    with pytest.raises(package.Error, match="is not being recorded"):
        package.snapshot()
    assert package.snapshot(RANKS).view(table="kernels").rows == report(RANKS)["kernels"]
