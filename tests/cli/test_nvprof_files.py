"""nvprof's files, read into the model and written from it."""

import json
import sqlite3
import struct
from pathlib import Path

import pytest
from nvprof_files import EPOCH, LAUNCH, MEMCPY, THREAD, Profile
from nvprof_text import summary_calls
from support import calls, copies, each_nvprof_reference, profile, ranges, report, scripted, standin, warpspy

KIND = "CUPTI_ACTIVITY_KIND_"


def query(path, sql):
    rows = json.loads(warpspy("sql", "--format", "json", path, sql).stdout)
    return [tuple(row.values()) for row in next(iter(rows.values()))]


def stored(path, sql):
    db = sqlite3.connect(path)
    try:
        return db.execute(sql).fetchall()
    finally:
        db.close()


def launch(file, name, at, **values):
    return file.kernel(name, at + 1000, at + 1100, file.call(LAUNCH, at, at + 5, **values))


def test_work_belongs_to_the_innermost_range_around_its_call():
    with Profile("p.nvvp") as file:
        file.range("inner", 20, 40)
        file.range("outer", 10, 100)
        file.range("overlaps", 90, 150)
        file.range("elsewhere", 0, 500, thread=-9)
        file.range("open", 200, None)
        for name, at in {"before": 1, "a": 15, "b": 20, "c": 41, "after": 120, "late": 300}.items():
            launch(file, name, at)
        launch(file, "other", 30, threadId=-9)
        file.add(
            "MEMCPY", copyKind=1, bytes=64, start=5000, end=5010, correlationId=file.call(MEMCPY, 30, 35)
        )
    summary = report("p.nvvp")
    assert copies(summary) == {"HtoD": (1, 64)} and len(calls(summary)) == 7
    launches = {path: count for path, (_, count) in ranges(summary).items()}
    assert launches == {"outer": 4, "outer/inner": 2, "overlaps": 0, "elsewhere": 1, "open": 1}


def test_counters_get_their_old_names_and_types():
    with Profile("p.nvvp") as file:
        correlation = file.kernel("k", 1, 5, table="KERNEL")
        file.add("EVENT", id=67108865, value=12, correlationId=correlation)
        file.add("METRIC", id=1005, value=struct.pack("<d", 1.25), correlationId=correlation)
        file.add("METRIC", id=1172, value=struct.pack("<Q", 7), correlationId=correlation)
        file.add("METRIC", id=1001, flags=2, correlationId=correlation)
        file.add("METRIC", id=17, value=struct.pack("<d", 0.5), correlationId=correlation)
    (measured,) = report("p.nvvp", view="metrics")["launches"]
    assert measured["metrics"] == {
        "tex0_cache_sector_queries": 12,
        "ipc": 1.25,
        "inst_executed": 7,
        "l1_cache_global_hit_rate": None,
        "metric_17": 0.5,
    }


@each_nvprof_reference
def test_every_timed_kernel_of_other_peoples_files_is_counted(path):
    tables = (f"SELECT end - start AS ns FROM {KIND}{name}" for name in ("KERNEL", "CONCURRENT_KERNEL"))
    present = [
        sql for sql in tables if stored(path, f"SELECT 1 FROM sqlite_master WHERE name = '{sql.split()[-1]}'")
    ]
    expected = sum(ns for sql in present for (ns,) in stored(path, sql) if ns > 0)
    assert sum(kernel["total_ns"] or 0 for kernel in report(path)["kernels"]) == expected


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("UPDATE Version SET version = 29", "version 29"),
        ("DELETE FROM Version", "did not finish"),
        ("DROP TABLE StringTable", "not an nvprof profile"),
        (None, "damaged or cut short"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(damage, cause):
    with Profile("p.nvvp") as file:
        launch(file, "k", 1)
        if damage:
            file.db.execute(damage)
    if not damage:
        Path("p.nvvp").write_bytes(Path("p.nvvp").read_bytes()[:20000])
    assert cause in warpspy("report", "p.nvvp", status=2).stderr
    assert cause in warpspy("nvprof", "-i", "p.nvvp", status=20).stderr


def test_missing_tables_and_columns_are_unknown():
    with Profile("p.nvvp?x") as file:
        launch(file, "k", 1)
        file.db.execute(f"DROP TABLE {KIND}MARKER")
        file.db.execute(f"ALTER TABLE {KIND}CONCURRENT_KERNEL DROP COLUMN registersPerThread")
    Path("p.nvvp?x").rename("file:p.nvvp?x")
    assert query("file:p.nvvp?x", "select registers, grid_x from kernel") == [(None, 1)]


def test_an_export_meets_the_other_readers_assumptions():
    steps = "range=step { range= { launch=a,2 } graph { launch=g } mark=m } driver launch=b copy=HtoD,4k sync"
    profile("--api", "all", *scripted(steps), env=standin())
    warpspy("export", "profile", "-o", "p.nvvp")
    for table in ("CDP_KERNEL", "KERNEL", "MEMCPY2", "OPENACC_DATA", "OVERHEAD", "UNIFIED_MEMORY_COUNTER"):
        assert stored("p.nvvp", f"SELECT start, end FROM {KIND}{table} WHERE end < start") == []
    markers = stored(
        "p.nvvp", f"SELECT flags, name != 0, timestamp, id, objectId FROM {KIND}MARKER ORDER BY _id_"
    )
    assert [marker[:2] for marker in markers] == [(2, 1), (2, 1), (4, 0), (1, 1), (4, 0)]
    assert [marker[2] for marker in markers] == sorted(marker[2] for marker in markers)
    assert markers[0][3] == markers[4][3] != markers[1][3] == markers[2][3]
    launches = stored(
        "p.nvvp",
        f"SELECT cbid, processId, threadId, call.start, call.end FROM {KIND}CONCURRENT_KERNEL JOIN"
        f" (SELECT * FROM {KIND}RUNTIME UNION ALL SELECT * FROM {KIND}DRIVER) AS call USING (correlationId)",
    )
    inside = [each for each in launches if markers[0][2] < each[3] < each[4] < markers[4][2]]
    assert len(launches) == 4 and [each[0] for each in inside] == [LAUNCH] * 3
    assert markers[0][4] == struct.pack("<iq", *inside[0][1:3])
    assert "cudaGraphLaunch" in summary_calls(warpspy("nvprof", "-i", "p.nvvp").stderr, "API calls")


def test_processes_share_one_export_without_sharing_ids():
    profile(
        *scripted("fork { range=child { launch=a,3 } } wait range=parent { launch=b,2 } sync"), env=standin()
    )
    warpspy("export", "profile", "-o", "p.nvvp")
    assert stored("p.nvvp", f"SELECT count(*) FROM {KIND}DEVICE") == [(1,)]
    assert ranges(report("p.nvvp")) == {"child": (1, 3), "parent": (1, 2)}


def test_counters_without_an_old_id_come_back():
    with Profile("p.nvvp") as file:
        correlation = file.kernel("k", 1, 5)
        file.add("METRIC", id=1005, value=struct.pack("<d", 1.25), correlationId=correlation)
        file.db.execute("CREATE TABLE WARPSPY_COUNTER(name, value, correlationId)")
        file.db.execute(
            "INSERT INTO WARPSPY_COUNTER VALUES (?, 4096, ?)", (file.string("dram__bytes.sum"), correlation)
        )
        file.range("r", 0, 9, thread=THREAD)
    warpspy("export", "p.nvvp", "-o", "q.nvvp")
    assert report("q.nvvp", view="metrics")["launches"][0]["metrics"] == {
        "ipc": 1.25,
        "dram__bytes.sum": 4096,
    }
    assert stored("q.nvvp", f"SELECT start FROM {KIND}CONCURRENT_KERNEL") == [(EPOCH + 1,)]
