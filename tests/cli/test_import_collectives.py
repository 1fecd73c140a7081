"""Collectives in the files of torch.profiler and Nsight Systems."""

import json
import random
import sqlite3
import struct
from pathlib import Path

import pytest
from ranking import findings
from support import REFERENCE, needs_reference, report

CHANCE = random.Random(1)
ENDS_US = [step * 1000 + CHANCE.randrange(100) for step in range(1, 31)]


def torch_trace(rank, calls):
    """`calls` are the start, the end and the arguments of each kernel."""
    group = {"dtype": "Float", "Group size": 2, "Process Group Name": "3", "Process Group Ranks": "[0, 1]"}
    events = [
        {
            "ph": "X",
            "cat": "kernel",
            "name": "ncclDevKernel_Generic",
            "pid": 0,
            "tid": 7,
            "ts": start,
            "dur": end - start,
        }
        | {"args": {"device": 0, "context": 1, "stream": 7, "correlation": number + 1, **group, **args}}
        for number, (start, end, args) in enumerate(calls)
    ]
    path = Path(f"rank{rank}.json")
    path.write_text(json.dumps({"distributedInfo": {"rank": rank, "world_size": 2}, "traceEvents": events}))
    return path


def described(name, given, taken, **more):
    return {"Collective name": name, "In msg nelems": given, "Out msg nelems": taken, **more}


@pytest.mark.parametrize(
    ("name", "given", "taken", "operation", "size"),
    [
        ("allreduce", 10, 10, "all_reduce", 40),
        ("_allgather_base", 10, 20, "all_gather", 40),
        ("reduce_scatter_tensor_coalesced", 20, 10, "reduce_scatter", 40),
        ("all_to_allv", 20, 20, "all_to_all", 40),
        ("reduce", 10, 10, "reduce", 40),
    ],
)
def test_sizes_are_those_of_nccls_call(name, given, taken, operation, size):
    path = torch_trace(0, [(0, 5, described(name, given, taken))])
    (row,) = report(path, view="collectives")["collectives"]
    assert (row["operation"], row["bytes"], row["datatype"], row["ranks"]) == (operation, size, "float32", 2)


@pytest.mark.parametrize("names", [("allreduce", "allreduce"), ("recv", "send")])
def test_traces_that_begin_at_different_steps_are_matched(names):
    paths = [
        torch_trace(0, [(end - 400, end, described(names[0], 10, 10, Rank=1)) for end in ENDS_US]),
        torch_trace(1, [(end - 100, end, described(names[1], 10, 10, Rank=0)) for end in ENDS_US[7:]]),
    ]
    (found,) = findings(*paths)
    assert "is rank 1. It came last to 22 of 22" in found["evidence"]


def nsys_export(path="job.sqlite"):
    """Two processes all-reduce, and then exchange a message in a group. The second comes 300 us later."""
    database = sqlite3.connect(path)
    database.executescript(
        """CREATE TABLE StringIds(id INTEGER PRIMARY KEY, value TEXT);
        INSERT INTO StringIds VALUES (1, 'ncclAllReduce'), (2, 'ncclGroupStart'), (3, 'ncclSend'),
          (4, 'ncclRecv'), (5, 'ncclGroupEnd'), (6, 'ncclDevKernel_Generic'), (7, 'cuLaunchKernelEx');
        CREATE TABLE NVTX_PAYLOAD_SCHEMA_ENTRIES(name TEXT);
        INSERT INTO NVTX_PAYLOAD_SCHEMA_ENTRIES VALUES ('NCCL communicator ID');
        CREATE TABLE NVTX_EVENTS(globalTid, start, "end", textId, binaryData TEXT, eventType DEFAULT 59);
        CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME(globalTid, start, "end", correlationId, nameId DEFAULT 7);
        CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL(globalPid, start, "end", correlationId, shortName DEFAULT 6);
        """
    )

    def add(table, *values):
        columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")][: len(values)]
        names, marks = ", ".join(f'"{name}"' for name in columns), ", ".join("?" * len(values))
        database.execute(f"INSERT INTO {table}({names}) VALUES ({marks})", values)

    def payload(size, last):
        return struct.pack("<4Q2Qi4x", 1, 0, 24, 56, 0xFEDCBA9876543210, size, last)

    for rank in range(2):
        process = (50 + rank) << 24
        thread = process + 50 + rank
        for step, end in enumerate(1000 * end for end in ENDS_US):
            start = end - 400_000 + 300_000 * rank
            add("NVTX_EVENTS", thread, start - 900, start - 800, 1, payload(4096, 0))
            for number, name in enumerate([2, 3, 4, 5]):
                data = payload(512, 1 - rank) if name in (3, 4) else None
                add("NVTX_EVENTS", thread, start - 700 + 100 * number, start - 610 + 100 * number, name, data)
            for number, (call, times) in enumerate([(850, (start, end)), (350, (end + 10, end + 50_010))]):
                add(
                    "CUPTI_ACTIVITY_KIND_RUNTIME",
                    thread,
                    start - call,
                    start - call + 9,
                    2 * step + number + 1,
                )
                add("CUPTI_ACTIVITY_KIND_KERNEL", process, *times, 2 * step + number + 1)
    database.commit()
    database.close()
    return path


def test_the_payloads_of_nccls_ranges():
    path = nsys_export()
    rows = report(path, view="collectives")["collectives"]
    assert [
        (row["operation"], row["bytes"], row["calls"], row["total_ns"], row["wait_ns"]) for row in rows
    ] == [
        ("all_reduce", 4096, 30, 30 * 250_000, 30 * 150_000),
        ("send", 512, 60, 60 * 25_000, 0),
        ("receive", 512, 60, 60 * 25_000, 0),
    ]
    assert {(row["communicator"], row["members"]) for row in rows} == {("0xfedcba9876543210", "50-51")}
    assert findings(path)[0]["pid"] == 51


@needs_reference
def test_a_real_trace_of_one_rank():
    path = REFERENCE / "peer-files" / "kineto" / "2024-nccl-collectives.json.gz"
    rows = report(path, view="collectives")["collectives"]
    elements = [6637568, 2431040, 2049000, 7875584, 6563840]
    assert {(row["bytes"], row["calls"]) for row in rows if row["operation"] == "all_reduce"} == {
        (4 * each, 3) for each in elements
    }
    assert sum(row["calls"] for row in rows) == 21
