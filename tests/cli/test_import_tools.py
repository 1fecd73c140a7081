"""The files of Nsight Systems, Nsight Compute and XLA, and what holds for every imported file."""

import csv
import gzip
import json
import os
import shutil
import signal
from pathlib import Path

import imports
import pytest
from imports import EPOCH, PLANTED, TOTALS, said
from support import (
    FIXTURES,
    REFERENCE,
    ROOT,
    STANDIN,
    WARPSPY,
    calls,
    eventually,
    needs_reference,
    report,
    run,
    sql,
    warpspy,
)

VIEWS = sorted(path.stem for path in (ROOT / "src" / "analysis" / "views").glob("*.c"))
EXPORTS = ["chrome", "html", "perfetto", "pprof", "sqlite", "nvprof"]
MAKERS = {
    "torch": lambda: imports.TORCH,
    "xla": lambda: imports.XLA,
    "nsys": imports.nsys,
    "xplane": imports.xplane,
    "ncu": imports.ncu,
}
NSYS_TOTALS = [(3, 4000, 2, 69_632, 1, 5)]


def epoch_of(path):
    return json.loads(warpspy("export", path, "--format", "chrome", "-o", "-").stdout)["baseTimeNanoseconds"]


def test_nsys_processes_and_their_gpus():
    path = imports.nsys()
    assert sql(TOTALS, path) == NSYS_TOTALS
    processes = [
        (each["pid"], each["command"], each["rank"], each["engine"]) for each in report(path)["processes"]
    ]
    assert processes == [(40, "train", None, "nsys"), (50, "serve", 1, "nsys")]
    query = "SELECT process, name, clock_khz FROM device WHERE id = 0"
    assert sql(query, path) == [(0, "Example GPU", 1_980_000), (1, "Other GPU", 1_410_000)]
    assert sql("SELECT id, urgency, flags FROM stream", path) == [(7, 1, 2)]
    assert epoch_of(path) == EPOCH - 1


def test_nsys_work():
    path = imports.nsys()
    query = """SELECT name, grid_y, block_x, registers, static_shared, dynamic_shared, graph
               FROM kernel WHERE process = 0"""
    assert sql(query, path) == [("scale(float*)", 2, 64, 16, 128, 256, graph) for graph in (None, 2)]
    query = "SELECT kind, source_kind, target_kind, correlation FROM copy ORDER BY start"
    assert sql(query, path) == [("HtoD", "pageable", "device", 1), ("DtoH", "managed", "managed", None)]
    assert sql("SELECT graph, duration_ns FROM replay", path) == [(5, 3000)]
    assert "times each graph as a whole" in said(path)
    assert sql("SELECT kind, stream, event FROM sync", path) == [("stream", 7, None)]
    assert sql("SELECT action, memory_kind, bytes FROM memory", path) == [("allocate", "device", 1024)]


def test_nsys_calls_ranges_and_operators():
    path = imports.nsys()
    assert sql("SELECT name, layer FROM api WHERE process = 0", path) == [
        ("cuMemcpyHtoDAsync", "driver"),
        ("cudaLaunchKernel", "runtime"),
        ("cudaGraphLaunch", "runtime"),
    ]
    query = "SELECT f.name, f.source, r.kind FROM range r JOIN frame f ON f.id = r.frame ORDER BY start"
    assert sql(query, path) == [
        ("step", "app", "push_pop"),
        ("request", None, "start_end"),
        ("aten::mul", None, "push_pop"),
        ("done", None, "mark"),
        ("MPI_Allreduce", "MPI", "push_pop"),
    ]
    query = """SELECT r.name, o.name AS operator, o.shapes FROM kernel k LEFT JOIN frame r ON r.id = k.range
               LEFT JOIN frame o ON o.id = k.stack WHERE correlation = 2 ORDER BY k.process"""
    assert sql(query, path) == [("aten::mul", "aten::mul", "[[2, 3], []]"), (None, None, None)]
    assert sql("SELECT name, category, thread FROM span", path) == [("pthread_cond_wait", "OS calls", 41)]
    assert sql("SELECT kind FROM overhead", path) == [("function_loading",)]
    assert "neither CUDA nor NVTX (1), context switches (2)." in said(path)


def test_kernels_that_overlap_keep_the_times_that_nsys_gives():
    path = imports.nsys(changes="UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET start = 4000 WHERE start = 6500")
    assert sum(kernel["total_ns"] for kernel in report(path)["kernels"]) == 1500 + 3000 + 2000
    assert sql("SELECT sum(gpu_ns) FROM kernel", path) == [(6500,)]


def test_nsys_tables_and_columns_may_be_missing():
    changes = (
        "DROP TABLE TARGET_INFO_SESSION_START_TIME; ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN gridY"
    )
    path = imports.nsys(changes=changes)
    assert sql(TOTALS, path) == NSYS_TOTALS
    assert sql("SELECT DISTINCT grid_y FROM kernel", path) == [(None,)]


def test_a_database_that_is_cut_short_is_refused():
    whole = imports.nsys().read_bytes()
    for cut in (whole[:-2000], gzip.compress(whole)[:-100]):
        Path("cut").write_bytes(cut)
        assert "damaged or cut short" in warpspy("report", "cut", status=2).stderr


def with_nsys(script):
    os.makedirs("bin", exist_ok=True)
    Path("bin/nsys").write_text(f"#!/bin/sh\nPATH={os.environ['PATH']}\n{script}\n")
    Path("bin/nsys").chmod(0o755)
    return {"PATH": os.path.abspath("bin"), "TMPDIR": os.path.abspath("bin")}


def test_a_report_of_nsys_goes_through_the_users_own():
    database = imports.nsys("made.db").resolve()
    Path("my run").write_text("NVIDIA Tegra Profiler Report 1.")
    assert (
        "Run `nsys export -t sqlite 'my run'`"
        in warpspy("report", "my run", status=2, env={"PATH": "/none"}).stderr
    )
    env = with_nsys(f'[ "$1 $2 $3 $4" = "export -t sqlite -o" ] && grep -q Tegra "$6" && cp {database} "$5"')
    assert report("my run", env=env)["kernels"] == report(database)["kernels"]
    env = with_nsys("echo too new >&2; exit 1")
    assert "It said: too new" in warpspy("report", "my run", status=2, env=env).stderr
    assert os.listdir("bin") == ["nsys"]


@pytest.mark.parametrize("how", ["INT", "KILL"])
def test_a_conversion_that_is_killed_leaves_no_copy(how):
    Path("run").write_text("NVIDIA Tegra Profiler Report 1.")
    env = with_nsys(f'echo SECRET >"$5"; kill -{how} 0')
    env |= {"LD_PRELOAD": STANDIN / "liblate_setsid.so", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    done = run(WARPSPY, "report", "run", env=env, status=None, start_new_session=True)
    assert done.returncode == -signal.Signals[f"SIG{how}"]
    eventually(lambda: os.listdir("bin") == ["nsys"])


def test_a_folder_counts_a_run_once():
    os.mkdir("nsys")
    imports.nsys("nsys/run.sqlite")
    Path("nsys/run.nsys-rep").write_text("NVIDIA Tegra Profiler Report 1.")
    assert sql(TOTALS, "nsys") == NSYS_TOTALS
    os.mkdir("jax")
    imports.xplane("jax/host.xplane.pb")
    for name in ("host.trace.json.gz", "perfetto_trace.json.gz"):
        Path("jax", name).write_bytes(gzip.compress(imports.XLA.read_bytes()))
    assert calls(report("jax")) == {"loop_add_fusion": 1}


def test_xplane():
    path = imports.xplane()
    assert sql(TOTALS, path) == [(1, 1920, 1, 4096, 0, 1)]
    query = "SELECT device, stream, grid_x, registers, (SELECT name FROM frame WHERE id = range) FROM kernel"
    assert sql(query, path) == [(1, 13, 4, 16, "PjitFunction(step)")]
    assert sql("SELECT id, name, sms FROM device", path) == [(1, "Example GPU", 132)]
    assert epoch_of(path) == EPOCH + 13_000
    assert "XLA's profiler said: 3 events were dropped" in said(path)


def test_ncu():
    path = imports.ncu()
    query = "SELECT name, duration_ns, grid_x, block_x, registers, stream FROM kernel"
    assert sql(query, path) == [
        ("scale(float*)", 9000, 32, 256, 30, 13),
        ("add(float*)", 1000, 32, 256, 30, 13),
    ]
    assert sql("SELECT name, sms FROM device", path) == [("Example GPU", 82)]
    assert sql("SELECT DISTINCT value FROM counter WHERE name LIKE 'sm__throughput%'", path) == [(12.5,)]
    assert "busy" not in said(path)
    assert "A kernel is bound by memory" in warpspy("explain", path).stdout


@pytest.mark.parametrize("name, mark", [("xplane", b"/host:CPU"), ("ncu", b"_Z3addPf")])
def test_protobuf_that_is_cut_short_gives_its_whole_parts(name, mark):
    whole = MAKERS[name]().read_bytes()
    Path("cut").write_bytes(whole[: whole.index(mark)])
    assert sql("SELECT count(*) FROM kernel", "cut") == [(1,)]
    assert "cut short or damaged" in said("cut")
    Path("cut").write_bytes(whole[:40])
    assert "cut short" in warpspy("report", "cut", status=2).stderr


def test_a_message_past_the_limit_is_refused():
    Path("huge").write_bytes(b"NVR\0" + bytes(4) + b"\xff" * 4)
    assert "more than the 512 MiB" in warpspy("report", "huge", status=2).stderr


def read_in_every_way(path):
    """Returns all that was written."""
    commands = [["report", "--all", "--view", view, path] for view in VIEWS]
    commands += [["explain", path], ["diff", path, path]]
    text = b"".join(run(WARPSPY, *words).stdout.encode() for words in commands)
    for name in EXPORTS:
        warpspy("export", path, "--format", name, "-o", f"exports/{name}")
    for written in Path("exports").iterdir():
        content = written.read_bytes()
        text += gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    return text


@pytest.mark.parametrize("name", MAKERS)
def test_every_command_reads_it_gzipped_and_none_shows_the_environment(name):
    source = MAKERS[name]()
    Path("packed").write_bytes(gzip.compress(source.read_bytes()))
    os.mkdir("exports")
    assert sql(TOTALS, "packed") == sql(TOTALS, source)
    assert PLANTED.encode() not in read_in_every_way("packed")
    assert (
        "name another file"
        in warpspy("export", FIXTURES / "nvtx.wspy", "--format", "chrome", "-o", "packed", status=2).stderr
    )


def test_diff_pairs_kernels_across_tools():
    shutil.copy(imports.nsys(changes="DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE mangledName IS NULL"), "a")
    Path("b").write_text(imports.TORCH.read_text().replace('"wgrad"', '"scale(float*)"'))
    rows = json.loads(warpspy("diff", "--format", "json", "a", "b").stdout)["kernels"]
    assert len([row for row in rows if row["name"].startswith("scale")]) == 1


@needs_reference
def test_other_peoples_files_give_their_totals():
    with (REFERENCE / "peer-files" / "SOURCES.tsv").open() as file:
        rows = [
            row
            for row in csv.DictReader(file, delimiter="\t")
            if row["kernels"] and ".csv" not in row["file"]
        ]
    assert len(rows) > 20
    for row in rows:
        expected = tuple(int(row[key]) for key in ("kernels", "kernel_ns", "copies", "copy_bytes"))
        path = REFERENCE / "peer-files" / row["file"]
        assert sql(TOTALS, path)[0][:4] == expected, path
        if not row["file"].startswith("nvprof"):
            assert sum(kernel["total_ns"] for kernel in report(path)["kernels"]) == expected[1], path


@needs_reference
def test_real_files_give_the_findings_that_they_should():
    def first(path):
        return json.loads(warpspy("explain", "--format", "json", path).stdout)["findings"][0]["rule"]

    assert (
        first(REFERENCE / "jobs" / "finetune.pt.trace.json.gz")
        == first(FIXTURES / "jobs" / "finetune")
        == first(FIXTURES / "ops" / "finetune-h100.wspy")
        == "unfused"
    )
    assert first(REFERENCE / "peer-files" / "ncu" / "2023-gemm-rtx3090.ncu-rep") == "uncoalesced"


@needs_reference
def test_a_trace_and_a_recording_of_one_job_rank_its_operators_alike():
    """Both are of an H100. On an H200 the fifth and sixth change places."""
    theirs, ours = (
        [each["name"] for each in report(path, view="operators")["operator_names"][:5]]
        for path in (
            REFERENCE / "jobs" / "finetune.pt.trace.json.gz",
            FIXTURES / "ops" / "finetune-h100.wspy",
        )
    )
    assert (
        ours
        == theirs
        == ["aten::mm", "aten::mul", "aten::copy_", "aten::add_", "aten::_log_softmax_backward_data"]
    )
