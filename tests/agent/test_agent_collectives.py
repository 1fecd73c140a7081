"""NCCL's collectives, recorded by the real agent on the stand-in."""

import os
import signal
import sys
from pathlib import Path

import pytest
from attaching import PATIENT, Beside, attach, target
from support import (
    SANITIZED,
    STANDIN,
    Profiling,
    eventually,
    not_sanitized,
    profile,
    ranges,
    report,
    scripted,
    sql,
    standin,
)

both_engines = pytest.mark.parametrize("engine", [[], ["--light"]], ids=["cupti", "light"])
both_ways = pytest.mark.parametrize("way", ["load_nccl", "load_nccl=dlsym"], ids=["imports", "dlsym"])
OLD = 22005

EVERY = """nccl=all_reduce,4K nccl=all_gather,8K,0,bfloat16 nccl=reduce_scatter,12K nccl=all_to_all,16K
    nccl=broadcast,20K,1 nccl=bcast,24K,2 nccl=reduce,28K,3 nccl=gather,32K,1 nccl=scatter,36K,2
    nccl=send,40K,3 nccl=receive,44K,3 nccl=send,48K,3 nccl=send,52K,0"""
# Operation, KiB, datatype, reduction, peer and sequence.
EVERY_ROW = [
    ("all_reduce", 4, "float32", "sum", None, 0),
    ("all_gather", 8, "bfloat16", None, None, 1),
    ("reduce_scatter", 12, "float32", "sum", None, 2),
    ("all_to_all", 16, "float32", None, None, 3),
    ("broadcast", 20, "float32", None, 1, 4),
    ("broadcast", 24, "float32", None, 2, 5),
    ("reduce", 28, "float32", "max", 3, 6),
    ("gather", 32, "float32", None, 1, 7),
    ("scatter", 36, "float32", None, 2, 8),
    ("send", 40, "float32", None, 3, 0),
    ("receive", 44, "float32", None, 3, 0),
    ("send", 48, "float32", None, 3, 1),
    ("send", 52, "float32", None, 0, 0),
]


def id_of(name):
    """The stand-in's for a communicator."""
    value = 0xCBF29CE484222325
    for letter in name.encode():
        value = (value ^ letter) * 0x100000001B3 % 2**64
    return value - (value >> 63 << 64)


def record(steps, *options, env=None, **settings):
    return profile(*options, *scripted(steps), env={**standin(**settings), **(env or {})})


def collectives(count="sequence"):
    columns = f"operation, bytes / 1024, datatype, reduction, peer, {count}"
    return sql(f"SELECT {columns} FROM collective ORDER BY time, batch, bytes")


def without_datatypes(rows):
    return [(*row[:2], None, *row[3:]) for row in rows]


def communicators():
    """The last row of each counts."""
    return list({row[0]: row[1:] for row in sql("SELECT number, id, rank, ranks FROM communicator")}.values())


def carried():
    """For each kernel of NCCL's, in order, the KiB of what it carries."""
    query = """SELECT k.correlation, c.bytes / 1024 FROM kernel k
        LEFT JOIN carrier l ON l.correlation = k.correlation AND l.kind = 'kernel' AND l.stream = k.stream
        LEFT JOIN collective c ON c.batch = l.batch
            AND coalesce(l.communicator, c.communicator) IS c.communicator
        WHERE k.name LIKE '%nccl%' AND k.graph IS NULL ORDER BY 1, 2"""
    kernels = {}
    for correlation, size in sql(query):
        kernels.setdefault(correlation, []).append(size)
    return list(kernels.values())


def outcomes():
    query = (
        "SELECT c.bytes / 1024, l.kind FROM collective c LEFT JOIN carrier l USING (batch) ORDER BY c.time"
    )
    return sql(query)


def warnings():
    return [text for (text,) in sql("SELECT text FROM notice WHERE severity != 'info'")]


@both_engines
@both_ways
def test_each_operation_has_its_arguments_and_its_kernel(engine, way):
    _, summary = record(f"init {way} comm=world,2,4 launch=k {EVERY} launch=k sync", *engine)
    assert collectives() == (without_datatypes(EVERY_ROW) if "dlsym" in way else EVERY_ROW)
    assert communicators() == [(id_of("world"), 2, 4)]
    assert carried() == [[row[1]] for row in EVERY_ROW]
    assert sql("SELECT count(*) FROM carrier") == [(len(EVERY_ROW),)]
    assert sql("SELECT value FROM fact WHERE key = 'nccl'") == [("2.28.9",)] and not warnings()
    assert ranges(summary)["ncclAllReduce"] == (1, 1)


@both_engines
@both_ways
def test_a_group_shares_a_kernel(engine, way):
    steps = "group { nccl=send,1K,1 group { nccl=receive,2K,1 } nccl=send,3K,1 } launch=k nccl=all_reduce,4K"
    record(f"{way} comm=pair,0,2 repeat=2 {{ {steps} }} sync", *engine)
    assert carried() == [[1, 2, 3], [4]] * 2
    assert [row[-1] for row in collectives()] == [0, 0, 1, 0, 2, 1, 3, 1]


@both_engines
def test_a_group_of_two_communicators_has_a_kernel_for_each(engine):
    both = """comm=data stream=1 nccl=all_reduce,1K launch=k
        comm=tensor stream=2 nccl=all_gather,2K nccl=reduce,3K"""
    record(f"comm=data,1,8 comm=tensor,0,2 group {{ {both} }} sync", *engine)
    assert carried() == [[1], [2, 3]]
    assert communicators() == [(id_of("data"), 1, 8), (id_of("tensor"), 0, 2)]
    assert [row[-1] for row in collectives()] == [0, 0, 1]


@both_engines
@both_ways
def test_a_communicator_that_does_not_block_launches_from_another_thread(engine, way):
    steps = "nccl=all_reduce,1K group { nccl=send,2K,1 nccl=receive,3K,1 }"
    record(f"{way} comm=world,0,2,nonblocking stream=1 repeat=20 {{ {steps} }} sync", *engine)
    assert carried() == [[1], [2, 3]] * 20
    assert communicators()[0][0] == id_of("world") and len(communicators()) == 1
    assert sql("SELECT DISTINCT kind FROM carrier") == [("kernel",)]


@both_engines
@both_ways
@pytest.mark.parametrize("blocking", ["", ",nonblocking"])
def test_captured_collectives_are_tied_to_the_nodes_of_replays(engine, way, blocking):
    captured = "launch=k nccl=all_reduce,1K group { nccl=send,2K,1 nccl=receive,3K,1 } launch=k"
    record(f"{way} comm=world,0,2{blocking} graph=5 {{ {captured} }} nccl=all_reduce,4K sync", *engine)
    query = """SELECT n.bytes / 1024, n.member, k.name LIKE '%AllReduce%', count(*)
        FROM collective_node n JOIN kernel k USING (node) GROUP BY 1 ORDER BY 1"""
    assert sql(query) == [(1, 0, 1, 5), (2, 0, 0, 5), (3, 1, 0, 5)]
    assert {size for size, kind in outcomes() if kind == "captured"} == {1, 2, 3}
    assert carried() == [[4]] and collectives()[-1][-1] == 1


def test_counts_and_captures_go_on_outside_the_window():
    before = "comm=world,0,2 repeat=3 { nccl=all_reduce,1K } graph=0 { nccl=all_gather,2K }"
    record(
        f"{before} start nccl=all_reduce,3K replay=2 sync stop nccl=reduce,4K", "--profile-from-start", "off"
    )
    assert collectives() == [("all_reduce", 3, "float32", "sum", None, 4)] and len(communicators()) == 1
    assert sql("SELECT n.bytes FROM collective_node n JOIN kernel USING (node)") == [(2048,)] * 2


@both_ways
def test_calls_that_launch_nothing_take_no_other_s_kernel(way):
    steps = "comm=alone,0,1 nccl=all_reduce,1K comm=world,0,2 nccl=all_reduce,0 nccl=all_reduce,2K sync"
    record(f"{way} {steps}")
    assert outcomes() == [(1, "none"), (0, "none"), (2, "kernel")]


def test_a_call_that_fails_says_so_and_fails_as_before():
    done, _ = record("comm=world,0,2 nccl=send,1K,7 nccl=send,2K,-5 nccl=all_reduce,3K sync")
    assert done.stdout == "NCCL failed: 4\n" * 2
    assert outcomes() == [(1, "failed"), (2, "failed"), (3, "kernel")]


@both_ways
def test_a_communicator_at_a_reused_address_is_another(way):
    record(
        f"{way} repeat=3 {{ comm=a,0,2 nccl=reduce,1K comm_destroy comm=b,1,3 nccl=reduce,1K comm_destroy }}"
    )
    assert communicators() == [(id_of("a"), 0, 2), (id_of("b"), 1, 3)] * 3
    assert sql("SELECT DISTINCT sequence FROM collective") == [(0,)]


def test_one_communicator_is_counted_once_whichever_way_it_is_called():
    ways = "load_nccl=dlsym nccl=reduce,1K load_nccl nccl=reduce,2K " * 2
    record(f"load_nccl=dlsym comm=a,0,2 {ways} comm=b,1,2 {ways} sync")
    assert communicators() == [(id_of("a"), 0, 2), (id_of("b"), 1, 2)]
    assert [row[-1] for row in collectives()] == [0, 1, 2, 3] * 2


@both_engines
def test_threads_that_are_ranks_of_one_communicator(engine):
    # ThreadSanitizer takes NVTX's start, and an import's redirection, for races with other threads' calls.
    first = "comm=first,0,1" if SANITIZED else ""
    rank = "context comm=world,0,4 repeat=300 { nccl=all_reduce,1K launch=k } sync"
    record(f"{first} threads=4 {{ {rank} }}", *engine)
    assert carried() == [[1]] * 1200
    query = "SELECT count(DISTINCT sequence), max(sequence), count(DISTINCT thread) FROM collective"
    assert sql(f"{query} GROUP BY communicator") == [(300, 299, 1)] * 4


@pytest.mark.parametrize(
    "settings", [{"nccl_version": OLD}, {"env": {"NCCL_NVTX_DISABLE": 1}}], ids=["old", "without_nvtx"]
)
def test_ids_are_worked_out_where_nccl_tells_none(settings):
    found = []
    for rank in range(2):
        steps = f"load_nccl comm=world,{rank},4 {EVERY} comm=other,0,2 nccl=reduce,1K sync"
        record(steps, "--force", **settings)
        assert collectives()[:-1] == EVERY_ROW and len(carried()) == len(EVERY_ROW) + 1 and not warnings()
        found.append([row[0] for row in communicators()])
    assert found[0] == found[1] and len(set(found[0]) - {None}) == 2


def test_an_old_nccl_by_dlsym_has_sizes_and_no_communicator():
    record(f"load_nccl=dlsym comm=world,0,4 {EVERY} sync", nccl_version=OLD)
    assert collectives() == [(*row[:2], None, *row[3:5], None) for row in EVERY_ROW] and not communicators()


def test_an_unknown_payload_is_not_read():
    record("load_nccl=dlsym comm=world,0,4 nccl=all_reduce,1K nccl=send,1K,1 sync", nccl_padding=24)
    assert collectives() == [("all_reduce", *[None] * 5), ("send", *[None] * 5)]
    (warning,) = warnings()
    assert "unknown way" in warning


def test_an_unknown_version_is_left_alone():
    _, summary = record("comm=world,0,4 nccl=all_reduce,1K sync", nccl_version=30001)
    assert collectives() == [] and len(summary["kernels"]) == 1
    assert warnings() == ["collectives are missing, since this is NCCL 3.0.1, and 2.10 to 2.x are known"]


def test_they_can_be_switched_off():
    _, summary = record("comm=world,0,4 nccl=all_reduce,1K sync", "--collectives", "off")
    assert collectives() == communicators() == [] and len(summary["kernels"]) == 1 and not warnings()


def test_a_plugin_of_the_user_s_own_keeps_working():
    plugin = {"NCCL_PROFILER_PLUGIN": STANDIN / "libnccl_plugin.so"}
    done, _ = record("comm=world,1,4 repeat=7 { nccl=all_reduce,1K } sync comm_destroy", env=plugin)
    assert done.stdout == f"plugin {id_of('world')} 1 4 7\n" and len(collectives()) == 7


@not_sanitized  # libunwind takes a lock after ThreadSanitizer has forgotten a thread that ends.
def test_a_collective_has_the_program_s_range_and_stack():
    _, summary = record("comm=world,0,2,nonblocking range=step { nccl=all_reduce,1K } sync", "--stacks")
    assert sql("SELECT f.name, stack > 0 FROM collective c JOIN frame f ON f.id = c.range") == [("step", 1)]
    assert not [name for name in ranges(summary) if "Count" in name or "UserRank" in name]


@both_engines
def test_a_collective_s_line_is_the_program_s_and_no_wrapper_is_in_its_stack(engine):
    record("comm=world,0,2 nccl=all_reduce,1K sync", "--stacks", *engine)
    assert sql("SELECT name FROM frame WHERE module LIKE '%libwarpspy%'") == []
    assert [
        Path(line["file"]).name for line in report("profile", view="lines")["lines"] if line["kernels"]
    ] == ["nccl.c"]


def test_segments_repeat_communicators_and_captured_collectives():
    steps = "comm=world,1,2 graph=0 { nccl=all_gather,2K } pid until=stop { nccl=reduce,4 sync }"
    running = Profiling("--segment-size", "1", *scripted(steps), env=standin())
    eventually(lambda: len(list(Path("profile").glob("*.wspy"))) > 2)
    Path("stop").touch()
    running.finish()
    first, *later = sorted(Path("profile").glob("*.wspy"), key=lambda path: ("+" in path.name, path.name))
    for file in [first, *later[:-1]]:
        file.unlink()
    assert later and communicators() == [(id_of("world"), 1, 2)]
    assert sql("SELECT operation FROM collective_node") == [("all_gather",)]


@both_engines
@both_ways
def test_a_call_that_never_returns_survives_a_kill(engine, way):
    """Its other rank never connects."""
    steps = f"{way} pid comm=world,0,2 nccl=all_reduce,1K"
    running = Profiling(*engine, *scripted(steps), env=standin(nccl_folder="."))
    eventually(lambda: list(Path("profile").glob("*.wspy")) and collectives())
    running.kill("warpspy", "program").finish()
    assert outcomes() == [(1, None)] and communicators() == [(id_of("world"), 0, 2)]


@both_engines
def test_a_kill_loses_none(engine):
    steps = scripted("comm=world,0,2 repeat=500 { nccl=all_reduce,1K } kill")
    profile(*engine, *steps, env=standin(), status=None)
    assert outcomes() == [(1, "kernel")] * 500


def attached_for(steps, engine, ready, **settings):
    """Attaches before the steps and leaves after them. The program then does them once more."""
    script = f"until=go {steps} sync touch=done until=stop {steps} sync"
    with target(script, ready=ready, env=standin(**settings)) as job:
        with Beside("attach", job.pid, *engine, "-d", "0", "-o", "profile", *PATIENT) as command:
            command.await_saying("recording process")
            Path("go").touch()
            eventually(Path("done").exists)
            assert "detached" in command.finish(signal.SIGINT)


@not_sanitized
@both_engines
@both_ways
def test_after_an_attach_only_the_sequence_is_unknown(engine, way):
    group = "group { nccl=send,56K,1 nccl=receive,60K,1 }"
    attached_for(f"{EVERY} {group}", engine, f"{way} comm=world,2,4 {EVERY} sync")
    by_dlsym = "dlsym" in way
    assert collectives("ordinal")[:-2] == (without_datatypes(EVERY_ROW) if by_dlsym else EVERY_ROW)
    assert sql("SELECT DISTINCT sequence FROM collective") == [(None,)]
    assert communicators() == [(id_of("world"), *((None, None) if by_dlsym else (2, 4)))]
    assert carried() == [*([row[1]] for row in EVERY_ROW), [56, 60]]
    assert sql("SELECT * FROM range") == []


@not_sanitized
@both_engines
def test_a_communicator_and_a_graph_that_are_made_after_an_attach_are_whole(engine):
    attached_for("comm=new,1,2 nccl=reduce,1K graph=3 { nccl=reduce,2K }", engine, "init load_nccl")
    assert communicators() == [(id_of("new"), 1, 2)] and [row[-1] for row in collectives()] == [0, 1]
    assert sql("SELECT count(*) FROM collective_node JOIN kernel USING (node)") == [(3,)]


@not_sanitized
def test_an_nccl_that_is_loaded_after_an_attach_is_found():
    with target("until=go comm=world,1,2 until=stop { nccl=reduce,1K sync }") as job:
        with Beside("attach", job.pid, "--light", "-d", "0", "-o", "profile") as command:
            command.await_saying("recording process")
            Path("go").touch()
            eventually(lambda: communicators() == [(id_of("world"), 1, 2)])


@not_sanitized
def test_an_old_nccl_has_no_id_after_an_attach():
    attached_for(EVERY, [], "comm=world,2,4", nccl_version=OLD)
    assert collectives("ordinal") == EVERY_ROW and communicators() == [(None, 2, 4)]


@not_sanitized
@both_engines
def test_attaching_again_and_again_to_busy_ranks(engine):
    busy = """comm=world,0,2 stream=1
        until=stop { repeat=20 { group { nccl=all_reduce,1K } launch=k } stream_sync }"""
    with target(f"background {{ {busy} }} {busy}", ready="init load_nccl") as job:
        for _ in range(5):
            attach(job.pid, *engine)
            assert sql("SELECT count(*) FROM collective WHERE bytes != 1024 OR communicator > 2") == [(0,)]
            assert {row[0] for row in communicators()} <= {id_of("world")}


CALLER = """\
import ctypes, sys
from ctypes import c_size_t
ctypes.CDLL("libcuda.so.1").cuInit(0)
nccl = ctypes.CDLL(sys.argv[1])
count, bfloat16, maximum = c_size_t(512), 9, 2
nccl.ncclAllReduce(None, None, count, bfloat16, maximum, None, None)
nccl.ncclAllGather(None, None, count, bfloat16, None, None)
nccl.ncclReduceScatter(None, None, count, bfloat16, maximum, None, None)
nccl.ncclBroadcast(None, None, count, bfloat16, 5, None, None)
nccl.ncclReduce(None, None, count, bfloat16, maximum, 6, None, None)
nccl.ncclSend(None, count, bfloat16, 7, None, None)
nccl.ncclRecv(None, count, bfloat16, 8, None, None)
"""


@not_sanitized
def test_payloads_of_calls_without_a_communicator():
    """WARPSPY_NCCL names a real library to try. The calls fail before they need a GPU."""
    library = os.environ.get("WARPSPY_NCCL", STANDIN / "nccl/libnccl.so.2")
    profile(sys.executable, "-c", CALLER, library, env=standin())
    assert [(row[0], row[1], *row[3:5]) for row in collectives()] == [
        ("all_reduce", 1, "max", None),
        ("all_gather", 1, None, None),
        ("reduce_scatter", 1, "max", None),
        ("broadcast", 1, None, 5),
        ("reduce", 1, "max", 6),
        ("send", 1, None, 7),
        ("receive", 1, None, 8),
    ]
    assert not warnings()
