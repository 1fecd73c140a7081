"""Recordings that time only a sample: what the summary and SQL make of them."""

import pytest
from support import FIXTURES, calls, compose, copies, report, sql, warpspy
from thinning import (
    COUNTED,
    EXITED,
    LIGHT,
    MS,
    counted,
    mark,
    node,
    replay,
    sampled_graph,
    steady,
    timed,
    work,
)

KILLED = ("ending", {"how": "signal", "status": 9})


def by_name(rows, key="name"):
    return {row[key]: row for row in rows}


def warnings(summary):
    return [note["text"] for note in summary["notes"] if note["level"] == "warning"]


def test_counts_are_exact_and_totals_are_marked_as_estimates():
    compose("p.wspy", *LIGHT, *steady("gemm", 0, 1000, 400_000), counted(1000, "rare", 1000 * MS), EXITED)
    summary = report("p.wspy")
    gemm, rare = summary["kernels"]
    assert (gemm["calls"], gemm["samples"], gemm["estimated"], gemm["total_ns"]) == (
        1000,
        100,
        True,
        400 * MS,
    )
    assert (gemm["mean_ns"], gemm["median_ns"]) == (400_000, 400_000)
    assert 0 < gemm["error_ns"] < 10 * MS
    assert (rare["calls"], rare["samples"], rare["total_ns"], rare["error_ns"], rare["share"]) == (
        1,
        0,
        None,
        None,
        None,
    )
    [process] = summary["processes"]
    assert [process[key] for key in ("engine", "timed", "counted", "untimed", "dropped")] == [
        "light",
        100,
        901,
        0,
        0,
    ]
    assert summary["unfinished"] == warnings(summary) == []
    text = warpspy("report", "p.wspy").stdout
    assert "400 ms  ±2%" in text and "at least 40.0% busy" in text and "Recorded lightly" in text


def test_a_full_recording_has_no_estimates():
    summary = report(FIXTURES / "jobs/compiled")
    assert {(k["estimated"], k["error_ns"], k["samples"] - k["calls"]) for k in summary["kernels"]} == {
        (False, 0, 0)
    }
    assert {process["engine"] for process in summary["processes"]} == {"cupti"}
    assert "Error" not in warpspy("report", FIXTURES / "jobs/compiled").stdout


def test_each_shape_is_estimated_from_its_own_samples():
    rows = [*steady("k", 0, 900, 10_000, every=100), *steady("k", 900, 100, 900_000, every=2, blocks=512)]
    [kernel] = report(compose("p.wspy", *LIGHT, *rows, EXITED))["kernels"]
    assert (kernel["total_ns"], kernel["samples"]) == (900 * 10_000 + 100 * 900_000, 59)
    assert kernel["median_ns"] == pytest.approx(10_000, rel=0.01)  # Most samples are of the long shape.


def test_a_large_shape_that_borrows_from_one_block_is_not_thousands_of_times_as_long():
    large = [counted(call, "k", call * MS, blocks=8192) for call in range(101, 201)]
    path = compose("p.wspy", *LIGHT, *steady("k", 1, 100, 2000), *large, EXITED)
    (kernel,) = report(path)["kernels"]
    assert 200 * 2000 < kernel["total_ns"] < 200 * 2000 * 10
    assert kernel["total_ns"] + kernel["error_ns"] >= 100 * 2000 * 8192
    assert ">±999%" in warpspy("report", path).stdout


def test_a_cold_first_launch_stands_only_for_itself():
    rows = [timed(0, "k", 0, 900_000, weight=1), *steady("k", 1, 1000, 10_000)]
    [kernel] = report(compose("p.wspy", *LIGHT, *rows, EXITED))["kernels"]
    assert kernel["total_ns"] == pytest.approx(900_000 + 1000 * 10_000, abs=10)


def test_the_events_excess_adds_to_the_error():
    rows = [
        timed(call, "k", call * MS, 3000, weight=1, excess_ns=5500, excess_error_ns=400) for call in range(10)
    ]
    [kernel] = report(compose("p.wspy", *LIGHT, *rows, EXITED))["kernels"]
    assert (kernel["total_ns"], kernel["estimated"], kernel["error_ns"]) == (30_000, False, 4000)


def test_copies_keep_their_bytes_and_get_a_throughput():
    size = {"bytes": 10**6, "kind": "HtoD"}
    place = {"device": 0, "context": 1, "stream": 7, "flags": COUNTED}
    rows = [
        work("copy", call, call * MS, 100_000, weight=5, **size)
        if call % 5 == 0
        else ("copy", {"correlation": call, "issued": call * MS, **place, **size})
        for call in range(100)
    ]
    in_flight = (
        "launch",
        {"correlation": 100, "kind": "copy", "context": 1, "stream": 7, "node": 64 << 4 | 2},
    )
    summary = report(compose("p.wspy", *LIGHT, *rows, in_flight, mark(99, 1), KILLED))
    assert copies(summary) == {"HtoD": (100, 10**8), "DtoH": (1, 64)}
    assert (summary["copies"][0]["total_ns"], summary["copies"][0]["bytes_per_s"]) == (10 * MS, 1e10)


def test_filters_keep_counted_launches_by_the_time_of_their_call():
    compose("p.wspy", *LIGHT, *steady("k", 0, 1000, 400_000), EXITED)
    [kernel] = report("p.wspy", "--from", "100ms", "--to", "300ms")["kernels"]
    assert (kernel["calls"], kernel["samples"], kernel["total_ns"]) == (200, 20, 80 * MS)


def test_busy_time_on_two_streams_allows_for_any_overlap():
    rows = [*steady("a", 0, 1000, 400_000), *steady("b", 0, 1000, 200_000, stream=8)]
    [gpu] = report(compose("p.wspy", *LIGHT, *rows, EXITED))["devices"]
    assert gpu["estimated"] and gpu["span_ns"] == 999 * MS
    assert 390 * MS < gpu["busy_ns"] - gpu["error_ns"] <= 400 * MS
    assert 580 * MS <= gpu["busy_ns"] + gpu["error_ns"] < 600 * MS  # The samples were seen to overlap.


def test_whole_replays_count_their_nodes_and_do_not_time_them():
    nodes = [node(1, "attend"), node(2, "attend"), node(3, "gemm")]
    nodes += [("node", {"graph": 3, "node": 4, "kind": "copy", "bytes": 16, "copy_kind": "DtoD"})]
    step = ("frame", {"kind": "range", "name": "step"})
    replays = [replay(call, range=1) for call in range(1, 10_001)]
    rows = [step, timed(0, "gemm", 0, 1000, weight=1), *nodes, *replays, replay(10_001, graph=4)]
    summary = report(compose("p.wspy", *LIGHT, *rows, EXITED))
    assert calls(summary) == {"attend": 20_000, "gemm": 10_001} and copies(summary) == {
        "DtoD": (10_000, 160_000)
    }
    kernels = by_name(summary["kernels"])
    assert kernels["attend"]["total_ns"] is None
    assert [kernels["gemm"][key] for key in ("total_ns", "estimated", "error_ns")] == [1000, True, None]
    assert [(r["graph"], r["calls"], r["total_ns"], r["nodes_counted"]) for r in summary["replays"]] == [
        (3, 10_000, 5000 * MS, True),
        (4, 1, MS // 2, False),
    ]
    assert [(r["gpu_ns"], r["launches"], r["error_ns"]) for r in summary["ranges"]] == [
        (5000 * MS, 40_000, 0)
    ]
    assert summary["devices"][0]["busy_share"] == pytest.approx(0.5, abs=0.001)
    assert "1.00 us  or more" in warpspy("report", "p.wspy").stdout
    assert sql(
        "SELECT count(*), count(DISTINCT correlation), max(grid_x) FROM kernel WHERE graph = 3", "p.wspy"
    ) == [(30_000, 10_000, 4)]


def test_sampled_replays_stand_for_the_nodes_of_the_others():
    summary = report(compose("p.wspy", *sampled_graph(1000)))
    assert [
        (k["name"], k["calls"], k["samples"], k["total_ns"], k["estimated"]) for k in summary["kernels"]
    ] == [
        ("gemm", 1000, 100, 300 * MS, True),
        ("attend", 1000, 100, 100 * MS, True),
        ("eager", 1, 1, 5000, False),
    ]
    assert summary["replays"] == warnings(summary) == [] and summary["ranges"][0]["gpu_ns"] == 400 * MS
    [gpu] = summary["devices"]
    assert gpu["busy_ns"] - gpu["error_ns"] == 400 * MS + 5000  # Were the gaps in whole replays idle.


def test_sampled_replays_that_differ_are_warned_of():
    [warning] = warnings(report(compose("p.wspy", *sampled_graph(1000, lambda call: call < 500))))
    assert "ran different nodes" in warning


QUEUE = [counted(call, name, call * MS) for call, name in enumerate("aaaabcbddd", 1)]


def test_a_hang_is_narrowed_to_the_launches_between_two_marks():
    summary = report(compose("p.wspy", *LIGHT, *QUEUE, mark(4, 1), mark(7, 0), KILLED))
    assert [(row["name"], row["stream"], row["among"]) for row in summary["unfinished"]] == [(None, 7, 3)]
    assert [(row["name"], row["calls"]) for row in summary["suspects"]] == [("b", 2), ("c", 1)]
    assert [summary["processes"][0][key] for key in ("counted", "untimed")] == [4, 6]
    assert "one of the 3 launches below" in warpspy("report", "p.wspy").stdout


def test_a_hang_in_a_known_launch_is_named():
    summary = report(compose("p.wspy", *LIGHT, *QUEUE, mark(5, 1), mark(6, 0), KILLED))
    assert [(row["name"], row["correlation"], row["behind"]) for row in summary["unfinished"]] == [
        ("c", 6, 4)
    ]
    assert summary["suspects"] == []


def test_a_death_without_a_later_mark_suspects_all_since_the_last():
    summary = report(compose("p.wspy", *LIGHT, *QUEUE, mark(2, 0), mark(7, 1), KILLED))
    assert [(row["name"], row["among"]) for row in summary["unfinished"]] == [("d", 3)]


@pytest.mark.parametrize("ending", [EXITED, ("ending", {"how": "detached"})])
def test_the_last_launches_of_a_sound_run_are_no_suspects(ending):
    assert report(compose("p.wspy", *LIGHT, *QUEUE, mark(4, 1), ending))["unfinished"] == []


def test_sql_gives_no_duration_to_what_was_not_timed():
    compose("p.wspy", *LIGHT, *steady("k", 0, 100, 4000, blocks=70_000), EXITED)
    query = """SELECT count(*), count(duration_ns), count(issued), sum(estimate_ns), min(grid_x), max(block_x)
        FROM kernel"""
    assert sql(query, "p.wspy") == [(100, 10, 100, 400_000, 70_000, 128)]
    assert "sum estimate_ns" in warpspy("sql", "p.wspy", "SELECT sum(gpu_ns) FROM kernel").stdout
    assert "Warning" not in warpspy("sql", "p.wspy", "SELECT sum(estimate_ns) FROM kernel").stdout


@pytest.mark.parametrize("ranges", [3, 70_000])
def test_the_summary_is_the_same_from_folded_launches_and_from_rows(ranges):
    """A window of time makes it read the rows; so do too many different launches."""
    frames = [("frame", {"kind": "range", "name": f"r{number}"}) for number in range(ranges)]
    rows = [
        row
        for call in range(70_000)
        for row in steady(f"k{call % 7}", call, 1, 1000 + call, range=1 + call % ranges)
    ]
    compose("p.wspy", *LIGHT, *frames, *rows, EXITED)
    for table in ("kernels", "devices"):
        folded, read = (report("p.wspy", "--table", table, *words)[table] for words in ([], ["--to", "80s"]))
        assert folded == [pytest.approx(row) for row in read]
        assert table == "devices" or sum(row["calls"] for row in folded) == 70_000
