"""--graphs sample: the real agent, on the stand-in."""

import signal
from pathlib import Path

import pytest
from attaching import target
from support import (
    Profiling,
    assert_complete,
    calls,
    copies,
    eventually,
    not_sanitized,
    profile,
    report,
    scripted,
    sql,
    standin,
    warpspy,
)

GRAPH = "{ launch=a,3,100us launch=b,1,700us memset=1k copy=DtoD,1k }"


def sampled(steps, *options, status=0, **settings):
    env = standin(**{"traced_node_us": 1000, **settings})
    return profile("--graphs", "sample", *options, *scripted(steps), env=env, status=status)[1]


def count(table, where="1"):
    return sql(f"SELECT count(*) FROM {table} WHERE {where}")[0][0]


def notes(summary):
    return " ".join(note["text"] for note in summary["notes"])


def test_every_replay_is_counted_and_timed_and_few_have_their_nodes_timed():
    summary = sampled(f"range=step {{ graph=0 {GRAPH} repeat=400 {{ replay launch=eager sync }} }}")
    assert_complete(summary)
    assert calls(summary) == {"a": 1200, "b": 400, "eager": 400}
    assert copies(summary) == {"DtoD": (400, 400 << 10)} and count("memset") == 400
    assert count("kernel", "name = 'eager' AND duration_ns = 1000") == 400
    by_node = count("kernel", "name = 'b' AND duration_ns = 700000")
    assert 2 <= by_node < 40 and by_node + count("replay", "duration_ns > 0") == 400
    assert sql("SELECT DISTINCT f.name FROM replay r JOIN frame f ON f.id = r.range") == [("step",)]
    (b,) = (kernel for kernel in summary["kernels"] if kernel["name"] == "b")
    assert b["estimated"] and b["samples"] == by_node
    assert b["total_ns"] == pytest.approx(400 * 700_000, rel=0.01)


def test_nodes_weigh_as_much_as_their_replay_was_rare():
    sampled("graph=600 { launch=a } sync")
    query = """SELECT weight,
                   (SELECT count(*) FROM launch l WHERE kind = 'graph' AND l.correlation < k.correlation)
               FROM kernel k WHERE duration_ns IS NOT NULL ORDER BY correlation"""
    rows = sql(query)
    assert rows[:2] == [(1, 0), (1, 1)]
    assert all(weight == min(1 + earlier // 2, 200) for weight, earlier in rows)


def test_a_snapshot_counts_the_nodes_that_were_timed_only_before_it():
    sampled(f"graph=600 {GRAPH} sync sleep=4s replay=10 sync", traced_node_us=200)
    warpspy("snapshot", "profile", "--last", "3s", "-o", "recent")
    summary = report("recent")
    assert calls(summary) == {"a": 30, "b": 10} and copies(summary) == {"DtoD": (10, 10 << 10)}


def test_counted_nodes_have_all_that_timed_ones_tell():
    sampled(f"graph=100 {GRAPH} sync")
    assert count("replay") > 0 and count("node") == 6
    assert len(sql("SELECT DISTINCT registers, static_shared, grid_x, block_x FROM kernel")) == 1
    assert len(sql("SELECT DISTINCT kind, source_kind, target_kind, bytes FROM copy")) == 1


def test_a_replay_begins_partway_through_a_call_that_cupti_slows():
    sampled(
        "graph=0 { launch=a,2,20ms } repeat=12 { replay sync }", traced_node_us=20000, untraced_node_us=4000
    )
    ((excess, error),) = sql("SELECT avg(excess_ns), avg(excess_error_ns) FROM replay")
    assert excess > 4e6 and error > 2.5e6


def test_the_default_times_every_node():
    _, summary = profile(*scripted(f"graph=50 {GRAPH} sync"), env=standin(traced_node_us=100))
    assert count("replay") == 0 and count("kernel", "duration_ns > 0") == 200
    assert not any(kernel["estimated"] for kernel in summary["kernels"])


@pytest.mark.parametrize("untraced_node_us", [20, 300], ids=["waiting", "ending the pause"])
def test_other_threads_lose_nothing(untraced_node_us):
    others = "threads=3 { stream=1 repeat=300 { launch=beside memset=64 sleep=3ms } }"
    replays = f"threads=2 {{ stream=1 graph=0 {GRAPH} repeat=50 {{ replay stream_sync sleep=20ms }} }}"
    steps = f"init background {{ {others} touch=done }} {replays} until=done sync"
    summary = sampled(steps, untraced_node_us=untraced_node_us)
    assert_complete(summary)
    assert calls(summary) == {"a": 300, "b": 100, "beside": 900}
    assert count("kernel", "name = 'beside' AND duration_ns > 0") == 900
    assert count("memset", "bytes = 64 AND duration_ns > 0") == 900 and count("memset", "bytes = 1024") == 100
    assert count("replay") > 0


def test_a_graph_too_small_to_gain_has_its_nodes_timed():
    summary = sampled("graph=100 { launch=a } sync", traced_node_us=0, switch_us=2000)
    assert calls(summary) == {"a": 100} and 9 <= count("replay") < 30


def test_a_changed_graph_is_counted_as_it_then_is():
    summary = sampled(f"graph=100 {GRAPH} swap=c replay=100 repeat=10 {{ swap=d replay swap=e replay }} sync")
    assert calls(summary) == {"a": 540, "b": 220, "c": 100, "d": 10, "e": 10}
    assert sql("SELECT count(DISTINCT graph) FROM replay") == [(2,)]
    assert_complete(summary)
    assert [note for note in summary["notes"] if note["level"] == "warning"] == []


def test_a_conditional_node_ends_the_sampling():
    summary = sampled(f"graph=50 {GRAPH} conditional replay=50 sync")
    assert calls(summary) == {"a": 300, "b": 100} and "conditional graph node" in notes(summary)
    assert count("replay") > 0 and count("kernel", "name = 'b' AND duration_ns > 0") >= 52


def test_replays_still_queued_at_exit_get_their_times():
    sampled("graph=30 { launch=a,1,10ms }")
    assert count("replay", "duration_ns > 0") + count("kernel", "duration_ns > 0") == 30


def test_a_reset_leaves_the_counts_exact():
    summary = sampled("repeat=2 { graph=30 { launch=a,1,1ms } reset } sync")
    assert calls(summary) == {"a": 60}


@not_sanitized
def test_counts_survive_a_kill():
    summary = sampled("graph=60 { launch=a,2 } sync sleep=300ms replay=20 kill", status=-signal.SIGKILL)
    assert count("launch", "kind = 'graph'") == 80 and calls(summary)["a"] >= 120


def test_only_replays_in_the_window_count():
    steps = f"graph=20 {GRAPH} repeat=2 {{ start replay=30 stop replay=10 }} sync"
    summary = sampled(steps, "--profile-from-start", "off")
    assert calls(summary) == {"a": 180, "b": 60} and count("replay") > 20


def test_later_replays_leave_the_ends_of_timed_nodes_alone():
    sampled("graph=300 { launch=a,2,2ms } sync", traced_node_us=200)
    assert sql("SELECT DISTINCT duration_ns FROM kernel WHERE duration_ns > 0") == [(2_000_000,)]


@pytest.mark.parametrize("graphs", ["nodes", "sample"])
def test_so_do_replays_after_the_window(graphs):
    steps = scripted("graph=0 { launch=a,1,400ms } start replay stop sleep=250ms replay sync")
    profile("--graphs", graphs, "--profile-from-start", "off", *steps, env=standin())
    assert sql("SELECT duration_ns FROM kernel") == [(400_000_000,)]


@not_sanitized
@pytest.mark.parametrize("command", ["attach", "watch --under"])
def test_it_is_refused_where_cupti_would_be_taken_out(command):
    with target() as job:
        done = warpspy(*command.split(), job.pid, "--graphs", "sample", env=standin(), status=2)
    assert "only for `warpspy run`" in " ".join(done.stderr.split())


@not_sanitized
def test_cupti_stays_in_a_process_that_was_sampled():
    steps = scripted(f"graph=20 {GRAPH} sync sleep=1s pid until=stop {{ replay sync }}")
    job = Profiling("--graphs", "sample", "-d", "200ms", *steps, env=standin())
    try:
        eventually(lambda: report("profile")["processes"][0]["ended"] == "detached")
        words = ("attach", job.pids["program"], "--full", "-d", "30ms", "-o", "later", "--hold-limit", "1s")
        said = " ".join(warpspy(*words, env=standin()).stderr.split())
    finally:
        Path("stop").touch()
        job.finish()
    assert "left dormant, because it was started with --graphs sample" in said


@pytest.mark.parametrize("version", [27, 130300])
def test_other_versions_of_cupti_time_every_node_and_say_so(version):
    summary = sampled(f"graph=20 {GRAPH} sync", cupti_version=version, traced_node_us=0)
    assert "needs CUPTI 13.0 Update 1" in notes(summary)
    assert count("replay") == 0 and count("kernel", "duration_ns > 0") == 80


def test_it_is_refused_with_counters():
    done = warpspy("run", "--graphs", "sample", "--pc-sampling", "true", env=standin(), status=125)
    assert "leave out --graphs sample" in done.stderr
