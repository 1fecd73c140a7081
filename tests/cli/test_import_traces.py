"""Trace-event JSON: torch.profiler's, XLA's and our own."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from imports import EPOCH, TORCH, TOTALS, XLA, said
from support import FIXTURES, calls, report, sql, warpspy

TORCH_TOTALS = [(6, 46_499, 1, 768, 2, 8)]


def everything(path):
    return [
        sorted(sql(f"SELECT * FROM {table}", path), key=repr)
        for table in ("kernel", "api", "tensor", "range")
    ]


def write(trace, path="trace.json"):
    Path(path).write_text(json.dumps(trace))
    return path


def stack_of(path, correlation):
    """Outermost first."""
    query = f"""WITH RECURSIVE up(id, depth) AS (
                  SELECT stack, 0 FROM kernel WHERE correlation = {correlation}
                  UNION ALL SELECT parent, depth + 1 FROM frame JOIN up USING (id))
                SELECT kind, coalesce(name, type) FROM up JOIN frame USING (id) ORDER BY depth DESC"""
    return sql(query, path)


def test_work_and_its_process():
    assert sql(TOTALS, TORCH) == TORCH_TOTALS
    (process,) = report(TORCH)["processes"]
    assert (process["pid"], process["rank"], process["engine"]) == (40, 1, "torch.profiler")
    assert sql("SELECT kind, source_kind, target_kind FROM copy", TORCH) == [("HtoD", "pageable", "device")]
    assert sql("SELECT DISTINCT grid_x, grid_y, block_x, registers FROM kernel", TORCH) == [(8, 2, 128, 32)]
    assert sql("SELECT name, sms, warps_per_sm FROM device", TORCH) == [("Example GPU", 132, 64)]
    assert sql("SELECT kind, stream FROM sync", TORCH) == [("stream", 7)]


def test_work_gets_the_stack_of_its_call():
    step = ("python", "step")
    assert stack_of(TORCH, 2) == [
        step,
        ("module", "Conv2d"),
        ("python", "forward"),
        ("operator", "aten::conv2d"),
    ]
    assert stack_of(TORCH, 3) == [
        step,
        ("python", "backward"),
        ("backward", "ConvolutionBackward0"),
        ("operator", "aten::convolution_backward"),
    ]
    assert stack_of(TORCH, 4) == [step, ("operator", "Optimizer.step#SGD.step"), ("operator", "aten::add_")]


def test_a_backward_node_knows_its_forward_operator_and_its_inputs():
    query = "SELECT f.name, f.shapes, f.type, f.arguments FROM frame b JOIN frame f ON f.id = b.forward"
    assert sql(query, TORCH) == [
        (
            "aten::conv2d",
            "[[2, 3, 8, 8], [4, 3, 3, 3], [], [], [], [], []]",
            "bfloat16",
            "[[], [], [], [2, 2], [1, 1], [1, 1], [1]]",
        )
    ]


def test_ranges_tensors_collectives_and_graphs():
    query = "SELECT r.name, p.name FROM kernel JOIN frame r ON r.id = range JOIN frame p ON p.id = r.parent"
    assert sql(query, TORCH) == [("Optimizer.step#SGD.step", "ProfilerStep#3")]
    assert sql("SELECT action, bytes, allocated FROM tensor", TORCH) == [
        ("allocate", 512, 4608),
        ("release", 512, 4096),
    ]
    assert sql("SELECT id, value FROM arg WHERE key = 'Message size'", TORCH) == [(5, 432)]
    assert sql("SELECT correlation, graph FROM kernel WHERE graph", TORCH) == [(6, 1), (7, 1)]
    assert sql("SELECT name FROM span", TORCH) == [("aten::empty",)]
    assert "Not imported: allocations and releases of tensors on the host (1)" in said(TORCH)


def test_times_keep_digits_that_a_double_lacks():
    event = '{"ph": "X", "cat": "kernel", "name": "k", "ts": %s, "dur": 1e-3}'
    times = ["1712195495505582.988", "1.712195495505582991E+15"]
    Path("trace.json").write_text('{"traceEvents": [' + ",".join(event % time for time in times) + "]}")
    assert sql('SELECT start, "end" FROM kernel ORDER BY 1', "trace.json") == [(0, 1), (3, 4)]


def test_the_base_time_may_follow_the_events():
    exported = json.loads(warpspy("export", TORCH, "--format", "chrome", "-o", "-").stdout)
    assert exported["baseTimeNanoseconds"] == EPOCH + 100_000


@pytest.mark.parametrize("source", [TORCH, XLA], ids=["torch", "xla"])
@pytest.mark.parametrize(
    "save",
    [
        lambda trace: json.dumps(trace, indent=4, sort_keys=True).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda trace: gzip.compress(json.dumps(trace, separators=(",", ":")).encode()),
        lambda trace: json.dumps(trace | {"traceEvents": trace["traceEvents"][::-1]}).encode(),
    ],
    ids=["sorted", "gzipped", "reversed"],
)
def test_json_that_was_saved_again_reads_the_same(source, save):
    Path("saved").write_bytes(save(json.loads(source.read_text())))
    assert everything("saved") == everything(source)


@pytest.mark.parametrize(
    "raw, name",
    [
        (b'f("a", "b")', 'f("a", "b")'),
        (rb"C:\new\Users\k", r"C:\new\Users\k"),
        (b"a\x01\tb", "a\x01\tb"),
    ],
)
def test_broken_strings_are_mended(raw, name):
    Path("trace.json").write_bytes(TORCH.read_bytes().replace(b"wgrad", raw))
    assert sql(TOTALS, "trace.json") == TORCH_TOTALS
    assert sql("SELECT symbol FROM kernel WHERE correlation = 3", "trace.json") == [(name,)]
    assert "Broken strings were mended: 1." in said("trace.json")


def test_bad_utf8_and_a_broken_path_after_the_events_lose_nothing():
    text = TORCH.read_bytes().replace(b"wgrad", b"w\xff").replace(b'Name": "planted', rb'Name": "C:\Users\x')
    Path("trace.json").write_bytes(text)
    assert sql(TOTALS, "trace.json") == TORCH_TOTALS
    assert report("trace.json")["processes"][0]["rank"] == 1


def test_an_event_beyond_mending_is_counted_and_the_rest_are_read():
    Path("trace.json").write_bytes(TORCH.read_bytes().replace(b'"ts": 240,', b'"ts": nan,'))
    assert sql(TOTALS, "trace.json") == [(5, 26_499, 1, 768, 2, 8)]
    assert "1 dropped" in said("trace.json")


@pytest.mark.parametrize("pack", [bytes, lambda text: gzip.compress(text, 0)], ids=["plain", "gzipped"])
def test_a_trace_that_is_cut_short_gives_its_whole_events(pack):
    packed = pack(TORCH.read_bytes())
    Path("trace.json").write_bytes(packed[: packed.index(b"ncclDev")])
    assert sql("SELECT count(*) FROM kernel", "trace.json") == [(3,)]
    assert "cut short or damaged. Its first 27 events are shown" in said("trace.json")


@pytest.mark.parametrize(
    "content, message",
    [
        (b'{"traceEvents": [' + b"[" * 100, "nested more than 64 deep"),
        (b'{"traceEvents": [{"name": "' + b"x" * (17 << 20), "more than the 16 MiB"),
        (
            gzip.compress(b'{"traceEvents": [') + gzip.compress(b"[]," + b" " * (1 << 20)) * 200,
            "more than 200 times its size",
        ),
        (b'{"deviceProperties": [', "before its first event"),
        (b'{"deviceProperties": []}', "no list of traceEvents"),
    ],
    ids=["deep", "long", "bomb", "stump", "other"],
)
def test_limits_and_stumps_are_refused(content, message):
    Path("trace.json").write_bytes(content)
    assert message in warpspy("report", "trace.json", status=2).stderr


def test_xla():
    assert sql(TOTALS, XLA) == [(1, 1920, 1, 4096, 0, 2)]
    query = (
        "SELECT device, stream, grid_x, dynamic_shared, (SELECT name FROM frame WHERE id = range) FROM kernel"
    )
    assert sql(query, XLA) == [(1, 13, 4, 64, "PjitFunction(step)")]
    assert stack_of(XLA, 2) == [("python", "step")]
    assert sql("SELECT source_kind, stream FROM copy", XLA) == [("pinned", 14)]
    assert sql("SELECT category, name, device FROM span", XLA) == [("XLA Modules", "jit_step", 1)]


def test_a_folder_of_ranks_counts_each_once():
    os.mkdir("ranks")
    trace = json.loads(TORCH.read_text())
    write(trace | {"distributedInfo": {"rank": 0, "world_size": 2}}, "ranks/0.json")
    write({"learning_rate": 0.1}, "ranks/config.json")
    shutil.copy(TORCH, "ranks/1.json")
    Path("ranks/1.json.gz").write_bytes(gzip.compress(TORCH.read_bytes()))
    warpspy("export", TORCH, "-o", "ranks/export.json")
    assert [process["rank"] for process in report("ranks")["processes"]] == [0, 1]


@pytest.mark.parametrize(
    "name", ["compare/ranks", "graphs.wspy", "killed.wspy", "nvtx.wspy", "jobs/finetune"]
)
def test_our_export_reads_back(name):
    warpspy("export", FIXTURES / name, "-o", "trace.json")
    ours, back = report(FIXTURES / name), report("trace.json")
    assert sql(TOTALS, "trace.json") == sql(TOTALS, FIXTURES / name)
    assert calls(back) == calls(ours)
    for key in ("pid", "rank", "command"):
        assert [each[key] for each in back["processes"]] == [each[key] for each in ours["processes"]]


def many_steps(steps):
    trace = json.loads(TORCH.read_text())
    events = [
        event for event in trace["traceEvents"] if event.get("cat") in ("kernel", "cuda_runtime", "cpu_op")
    ]
    lines = [
        json.dumps(event | {"ts": 0, "args": {"correlation": 0}})
        .replace('"ts": 0', '"ts": %f')
        .replace(": 0}", ": %d}")
        for event in events
    ]
    text = ",".join(
        line % (event["ts"] + 1000 * step, event["args"].get("correlation", 0) + 10 * step)
        for line, event in zip(lines, events, strict=True)
        for step in range(steps)
    )
    Path("trace.json").write_text('{"traceEvents": [' + text + "]}")


def test_more_events_than_are_sorted_in_memory():
    many_steps(30_000)
    query = "SELECT f.name, count(*) FROM kernel JOIN frame f ON f.id = stack GROUP BY 1"
    names = ("aten::add_", "aten::conv2d", "aten::convolution_backward")
    assert sql(query, "trace.json") == [(name, 30_000) for name in names]


def test_a_conversion_is_cached_until_the_file_changes(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("cache"))
    many_steps(200)
    first = everything("trace.json")
    (cached,) = Path("cache/warpspy/imports").iterdir()
    inode = cached.stat().st_ino
    assert everything("trace.json") == first
    assert (cached.stat().st_ino, cached.stat().st_mode & 0o077) == (inode, 0)
    cached.write_bytes(cached.read_bytes()[:100] + bytes(50) + cached.read_bytes()[150:])
    assert everything("trace.json") == first
    Path("trace.json").write_text(Path("trace.json").read_text().replace("wgrad", "dgrad"))
    assert "dgrad" in calls(report("trace.json"))
