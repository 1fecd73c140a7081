"""--graphs sample on a real GPU. programs/replayed.cu states the answers."""

import pytest
from peers.jobs import STEADY, Job
from support import PROGRAMS, assert_complete, calls, cupti_of, profile, report, run, sql

REPLAYED = PROGRAMS / "replayed"
NODES = 200


def sampled(mode):
    done, summary = profile("--graphs", "sample", REPLAYED, mode)
    if cupti_of(summary) < (13, 0, 1):
        pytest.skip("this CUPTI cannot be switched off")
    assert_complete(summary)
    return done, summary


def wholes():
    return sql("SELECT count(*) FROM replay")[0][0]


@pytest.mark.alone
def test_replays_take_as_long_as_without_the_profiler():
    bare_ns = float(run(REPLAYED, "timed").stdout)
    _, summary = sampled("timed")
    assert calls(summary)["node"] == 1000 * NODES and 950 < wholes() < 1000
    assert sql("SELECT avg(duration_ns) FROM replay")[0][0] == pytest.approx(bare_ns, rel=0.05)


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
    assert sql("SELECT count(DISTINCT correlation) FROM kernel WHERE duration_ns > 0") == [(400,)]


def test_attaching_again_and_again():
    with Job(STEADY, "threads") as job:
        job.await_ready()
        for _ in range(3):
            done = job.attach("profile", "-d", "200ms", "--graphs", "sample", "--hold-limit", "10s")
            assert done.status == 0 and done.detached, done.said
            summary = report("profile")
            assert set(calls(summary)) == {"add", "add_in_graph"}
            assert [(each["untimed"], each["dropped"]) for each in summary["processes"]] == [(0, 0)]
        job.finish()
