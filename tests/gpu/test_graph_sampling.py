"""--graphs sample on a real GPU. programs/replayed.cu states the answers."""

import pytest
from support import PROGRAMS, assert_complete, calls, cupti_of, profile, run, sql

REPLAYED = PROGRAMS / "replayed"
NODES = 200


def assert_nodes_end_before_later_replays():
    """Nothing but its own replay may write a node's end, though CUPTI leaves it where the graph has it."""
    for kind in ("kernel", "copy", "memset"):
        query = f"""SELECT count(*) FROM {kind} WHERE graph IS NOT NULL AND duration_ns IS NULL
                    AND correlation NOT IN (SELECT correlation FROM replay)"""
        assert sql(query) == [(0,)]


def assert_nodes_are_listed_once():
    """Segments and snapshots in which no node was timed count by this list."""
    for kind in ("kernel", "copy", "memset"):
        query = "SELECT {} graph, node FROM {} AND graph IN (SELECT graph FROM replay) ORDER BY 1, 2"
        timed = sql(query.format("DISTINCT", f"{kind} WHERE duration_ns IS NOT NULL"))
        assert sql(query.format("", f"node WHERE kind = '{kind}'")) == timed


def sampled(mode):
    done, summary = profile("--graphs", "sample", REPLAYED, mode)
    if not (13, 0, 1) <= cupti_of(summary) < (13, 3):
        pytest.skip("this CUPTI times every node")
    assert_complete(summary)
    assert_nodes_end_before_later_replays()
    assert_nodes_are_listed_once()
    return done, summary


def wholes():
    return sql("SELECT count(*) FROM replay")[0][0]


@pytest.mark.alone
def test_replays_take_as_long_as_without_the_profiler():
    bare_ns = float(run(REPLAYED, "timed").stdout)
    _, summary = sampled("timed")
    assert calls(summary)["node"] == 1000 * NODES and 950 < wholes() < 1000
    assert sql("SELECT avg(duration_ns) FROM replay")[0][0] == pytest.approx(bare_ns, rel=0.05)
    for kind in ("kernel", "copy", "memset"):
        assert sql(f"SELECT max(duration_ns) FROM {kind} WHERE graph IS NOT NULL")[0][0] < bare_ns / 4


def test_other_threads_lose_nothing():
    _, summary = sampled("threads")
    assert calls(summary)["node"] == 2000 * NODES and wholes() > 200
    assert sql("SELECT count(*), count(duration_ns) FROM kernel WHERE name LIKE 'beside%'") == [(9000, 9000)]
    assert sql("SELECT count(*), count(duration_ns) FROM memset WHERE bytes = 64") == [(900, 900)]
    assert sql("SELECT count(*) FROM memset WHERE bytes = 1024") == [(2000,)]


def test_a_launch_that_blocks_does_not_hold_up_the_thread_that_it_waits_for():
    _, summary = sampled("blocked")
    assert calls(summary)["node"] == 3000 * NODES
    assert sql("SELECT count(duration_ns) FROM kernel WHERE name LIKE 'release%'") == [(2,)]


def test_events_hold_up_no_stream_that_shares_a_hardware_queue():
    assert int(sampled("crowded")[0].stdout) <= int(run(REPLAYED, "crowded").stdout)


def test_a_graph_that_is_changed_is_counted_as_it_then_is():
    _, summary = sampled("changed")
    assert (calls(summary)["node"], calls(summary)["other"]) == (300 * (4 * NODES - 3), 600)
    assert sql("SELECT count(DISTINCT graph) FROM replay") == [(4,)]


def test_a_reset_with_replays_queued():
    _, summary = sampled("reset")
    assert calls(summary)["node"] == 600 * NODES


def test_conditional_nodes_are_all_timed():
    _, summary = sampled("conditional")
    assert wholes() == 0 and any("conditional graph node" in note["text"] for note in summary["notes"])
    assert calls(summary)["node"] == 1000
