"""The views and exports, on recordings that time only a sample."""

import collections
import gzip
import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, WARPSPY, compose, report, warpspy
from thinning import EXITED, LIGHT, MS, node, replay, sampled_graph, steady


@pytest.fixture
def light():
    """400 ms of a GEMM from line 10, 100 ms of a softmax from line 20, and 50 ms of replays from line 30."""
    lines = [
        ("frame", {"kind": "python", "name": "main", "source": "app.py", "line": line})
        for line in (10, 20, 30)
    ]
    rows = [*steady("sgemm", 0, 1000, 400_000, stack=1), *steady("softmax", 1000, 1000, 100_000, stack=2)]
    rows += [node(1, "attend", stack=3), *(replay(call, stack=3) for call in range(2000, 2100))]
    return compose("p.wspy", *LIGHT, *lines, *rows, EXITED)


def figures(rows, key, time):
    return {
        row[key]: (row[time], row["estimated"], row["error_ns"] and row["error_ns"] < row[time] / 20)
        for row in rows
    }


def test_lines_and_stacks_add_up_estimates(light):
    assert figures(report(light, view="lines")["lines"], "line", "gpu_ns") == {
        10: (400 * MS, True, True),
        20: (100 * MS, True, True),
        30: (50 * MS, False, 0),
    }
    assert figures(report(light, view="stacks")["stacks"], "name", "gpu_ns") == {
        "main": (550 * MS, True, True),
        "sgemm": (400 * MS, True, True),
        "softmax": (100 * MS, True, True),
        "Graph replay, as a whole": (50 * MS, False, 0),
        "attend": (None, False, None),
    }


def test_kinds_leave_room_for_whole_replays(light):
    view = report(light, view="kinds")
    gemm = view["kinds"][0]
    assert (gemm["kind"], gemm["total_ns"], gemm["estimated"]) == ("gemm", 400 * MS, True)
    assert gemm["share"] == pytest.approx(400 / 550)
    assert any("the other 9.1%" in note["text"] for note in view["notes"])


def test_counted_launches_take_their_resources_from_samples():
    rows = [
        (kind, {**row, "registers": 40} if kind == "kernel" else row)
        for kind, row in steady("k", 0, 100, 5000)
    ]
    [kernel] = report(compose("p.wspy", *LIGHT, *rows, EXITED), view="occupancy")["occupancy"]
    assert [kernel[key] for key in ("calls", "registers", "total_ns", "estimated")] == [
        100,
        40,
        500_000,
        True,
    ]


def test_the_trace_is_in_the_order_of_the_calls(light):
    rows = report(light, view="trace")["trace"]
    assert [row["correlation"] for row in rows[:2000]] == list(range(2000))
    assert [(row["issued_ns"], row["duration_ns"], row["counted"]) for row in rows[10:12]] == [
        (10 * MS, 400_000, False),
        (11 * MS, None, True),
    ]
    assert collections.Counter((row["name"], row["duration_ns"]) for row in rows[2000:]) == {
        ("[graph replay]", MS // 2): 100,
        ("attend", None): 100,
    }


def test_graphs_count_every_replay(light):
    view = report(light, view="graphs")
    assert [(row["calls"], row["nodes"], row["total_ns"], row["gap_ns"]) for row in view["graphs"]] == [
        (100, 1, 50 * MS, None)
    ]
    assert [(row["name"], row["calls"], row["total_ns"]) for row in view["nodes"]] == [("attend", 100, None)]
    view = report(compose("g.wspy", *sampled_graph(100)), view="graphs")
    assert [(row["calls"], row["total_ns"], row["gap_share"]) for row in view["graphs"]] == [
        (100, 49 * MS, 0)
    ]
    assert figures(view["nodes"], "name", "total_ns").keys() == {"gemm", "attend"}
    assert [(row["calls"], row["samples"], row["total_ns"]) for row in view["nodes"]] == [
        (100, 10, 30 * MS),
        (100, 10, 10 * MS),
    ]


def rank(number, ns, every):
    process = ("process", {"time": 0, "pid": 50 + number, "rank": number, "ranks": 2, "origin": "run"})
    return compose(f"{number}.wspy", process, *LIGHT, *steady("k", 0, 1000, ns, every), EXITED)


@pytest.mark.parametrize(("every", "stragglers"), [(2, [1]), (250, [])])
def test_a_straggler_must_stand_out_from_the_error(every, stragglers):
    view = report(rank(0, 100_000, every), rank(1, 120_000, every), view="ranks")
    assert [(row["compute_ns"], row["estimated"]) for row in view["ranks"]] == [
        (120 * MS, True),
        (100 * MS, True),
    ]
    assert [row["rank"] for row in view["straggler"]] == stragglers


def test_a_timeline_export_gives_counted_launches_no_length(light):
    assert "only a sample" in warpspy("export", light, "-o", "t.json").stderr
    events = [event for event in json.loads(Path("t.json").read_text())["traceEvents"] if event["ph"] in "Xi"]
    assert collections.Counter((event["cat"], event["name"], event.get("dur", 0)) for event in events) == {
        ("kernel", "sgemm", 400): 100,
        ("counted", "sgemm", 0): 900,
        ("kernel", "softmax", 100): 100,
        ("counted", "softmax", 0): 900,
        ("graph_replay", "Graph replay", 500): 100,
    }
    assert {event["args"]["sample weight"] for event in events if event["cat"] == "kernel"} == {10}
    assert len({event["ts"] for event in events}) == len(events)


def test_pprof_and_the_database_hold_estimates(light):
    warpspy("export", light, "-o", "t.pprof")
    assert "estimated from samples: 550 ms ±2%".encode() in gzip.decompress(Path("t.pprof").read_bytes())
    warpspy("export", light, "-o", "t.db")
    query = "SELECT count(*), count(start), sum(estimate_ns) FROM kernel"
    assert sqlite3.connect("t.db").execute(query).fetchall() == [(2100, 200, 500 * MS)]


def test_nvprofs_summary_has_exact_calls_and_says_that_it_estimates(light):
    text = warpspy("nvprof", "-i", light).stderr
    assert "GPU times are estimates, of 550 ms ±2% in all" in text and "100 launches were counted" in text
    rows = [line.split()[-7:] for line in text.splitlines() if line.endswith(("sgemm", "replay]"))]
    assert rows[0][1:3] == ["400.00ms", "1000"] and "50.000ms       100" in text


def test_python_warns_of_a_sum_of_samples(light):
    code = "import warpspy; print(warpspy.open('p.wspy').sql('SELECT sum(gpu_ns) AS ns FROM kernel').rows)"
    env = {"PYTHONPATH": ROOT / "python", "PATH": WARPSPY.parent}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True)
    assert str(50 * MS) in done.stdout and "Only a sample" in done.stderr
