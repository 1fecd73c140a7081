"""The cause of a hang."""

import pytest
from ranking import FAULTS, MS, Rank, S, findings, hang, simulate
from support import report

HANGS = FAULTS[3:]
ALL = {1: [0, 1, 2]}
SHAPES = [{}, {"attached": 1}, {"graph": 1}, {"tensor": 1, "data": 2, "stages": 4}]


def healthy(groups=ALL, **options):
    return [Rank(rank, groups, **options).healthy(1) for rank in range(3)]


def waiting(**options):
    """Ranks 0 and 1 are in a collective that rank 2 has not issued."""
    ranks = healthy(**options)
    for rank in ranks[:2]:
        rank.collective(1, 20 * MS)
    return ranks


def written(ranks, until=10 * S, **ending):
    return [rank.write(until, **ending) for rank in ranks]


@pytest.mark.parametrize(
    ("cause", "shape"),
    [(cause, shape) for cause in HANGS for shape in SHAPES if cause != "different" or "graph" not in shape]
    + [(cause, {"light": 8}) for cause in ("never_issued", "different", "died")],
    ids=str,
)
def test_a_planted_hang_is_followed_back_to_its_cause(cause, shape):
    truth = simulate(cause, killed=12, steps=8, seed=len(str(shape)) + len(cause), **shape)
    found = hang("job")
    assert (found["cause"], found["rank"]) == (cause, None if cause == "all_inside" else truth["rank"])
    assert found["waited_ns"] == pytest.approx(12 * S, rel=0.1)
    (first,) = findings("job")
    assert (first["rank"], first["rule"], first["evidence"]) == (1, "hang", found["evidence"])
    assert cause == "died" or first["line"] == truth["line"]


@pytest.mark.parametrize("cause", ["stuck_kernel", "all_inside"])
def test_the_light_engine_says_what_it_cannot_tell(cause):
    simulate(cause, light=8, steps=5)
    assert (hang("job")["cause"], hang("job")["rank"]) == ("unknown", None)


@pytest.mark.parametrize("shape", [*SHAPES, {"light": 8}], ids=str)
def test_a_job_that_is_killed_in_mid_step_is_not_hung(shape):
    simulate(killed=30, steps=5, **shape)
    assert any(row["unfinished"] for row in report("job", view="collectives")["collectives"])
    assert hang("job") is None


def test_the_summary_opens_with_the_hang():
    ranks = waiting()
    ranks[2].add("whereabouts", time=2 * S, thread=102, stack=3)
    ranks[2].add("api", start=3 * S, end=3 * S, thread=999, name="cudaEventQuery", stack=4)
    (outline,) = report(*written(ranks))["outline"]
    assert outline["finding"] == "The job hangs: a rank never issued a collective; see rank 2, at job.py:3"
    assert hang(*written(ranks)) == {
        "cause": "never_issued",
        "rank": 2,
        "pid": 102,
        "host": "node",
        "communicator": "0x0000000000000001",
        "operation": "all_reduce",
        "sequence": 10,
        "waiting_ranks": 2,
        "waited_ns": 10 * S - 20 * MS,
        "evidence": "Ranks 0-1 had waited for 9.98 s in all_reduce of 1.00 MiB at job.py:1, in the group of "
        "ranks 0-2. Rank 2 never issued it. It was at job.py:3.",
    }


def test_a_filter_hides_no_rank_from_the_search():
    assert findings(*written(waiting()), "--rank", 0)[0]["pid"] == 102


def test_a_short_wait_is_no_hang():
    assert hang(*written(waiting(), until=2 * S)) is None


def test_a_wait_like_an_earlier_one_is_no_hang():
    ranks = healthy()
    for rank in ranks:
        rank.collective(1, 8 * S if rank.rank == 2 else 20 * MS, 8 * S + MS)
    for rank in ranks[:2]:
        rank.collective(1, 9 * S)
    assert hang(*written(ranks, until=20 * S)) is None
    assert hang(*written(ranks, until=30 * S))["cause"] == "never_issued"


def test_a_receive_that_is_posted_early_is_no_hang():
    ranks = healthy()
    ranks[0].collective(1, 20 * MS, operation="receive", peer=1).kernel("gemm", 9 * S, 9 * S + MS)
    assert hang(*written(ranks)) is None


def test_a_rank_that_exits_early_has_died():
    ranks = waiting()
    found = hang(*written(ranks[:2]), ranks[2].write(30 * MS, "exit", 0))
    assert found["cause"] == "died" and "Rank 2 exited, before it had issued it" in found["evidence"]


def test_a_recording_that_just_stops_may_be_of_a_lost_host():
    ranks = waiting()
    found = hang(*written(ranks[:2], how=None), ranks[2].write(30 * MS, how=None))
    assert (found["cause"], found["rank"]) == ("died", 2) and "host goes down" in found["evidence"]


def test_a_rank_that_was_not_recorded_is_not_blamed():
    assert hang(*written(waiting()[:2]))["cause"] == "unseen"
    ranks = waiting()
    ranks[2].add("window", time=15 * MS, state="program")
    assert hang(*written(ranks))["cause"] == "unseen"


@pytest.mark.parametrize(
    ("odd", "said"),
    [
        ({"operation": "all_gather"}, "rank 1 issued all_gather of 1,048,576 bytes"),
        ({"datatype": "int32"}, "(sum of int32) at job.py:3, where ranks 0, 2 issued"),
        ({"reduction": "max"}, "(max of float32)"),
    ],
)
def test_how_ranks_differ_is_said(odd, said):
    ranks = healthy()
    for rank in ranks:
        own = {**odd, "line": 3} if rank.rank == 1 else {}
        rank.collective(1, 20 * MS, **{"datatype": "float32", "reduction": "sum", **own})
    found = hang(*written(ranks))
    assert (found["cause"], found["rank"]) == ("different", 1) and said in found["evidence"]


def test_ranks_that_got_through_a_difference_are_shown_it():
    ranks = healthy()
    for rank in ranks:
        rank.collective(1, 20 * MS, 21 * MS, size=8 if rank.rank else 4).collective(1, 22 * MS)
    found = hang(*written(ranks))
    assert (found["cause"], found["rank"], found["sequence"]) == ("different", 0, 10)


def test_ranks_that_wait_for_each_other():
    ranks = healthy({**ALL, 2: [0, 1, 2]})
    for rank in ranks:
        for group in (2, 1) if rank.rank else (1, 2):
            rank.collective(group, 20 * MS, line=group)
    found = hang(*written(ranks))
    assert found["cause"] == "order" and "job.py:1" in found["evidence"] and "job.py:2" in found["evidence"]


def test_a_kernel_that_runs_beside_the_collectives_is_not_blamed():
    ranks = [
        Rank(rank, ALL).kernel("server", 0, stream=30).healthy(1).collective(1, 20 * MS) for rank in range(3)
    ]
    assert hang(*written(ranks))["cause"] == "all_inside"


def test_a_host_that_waits_for_a_stuck_kernel():
    ranks = waiting()
    ranks[2].kernel("spin", 15 * MS, line=4)
    (found,) = findings(*written(ranks))
    assert (found["subject"], found["line"]) == ("spin", 4) and "did not get to it" in found["evidence"]


def test_calls_that_never_return():
    ranks = [rank.call(1, "all_reduce", 20 * MS) for rank in healthy()]
    assert "unable to connect" in hang(*written(ranks))["evidence"]


@pytest.mark.parametrize("joins", [False, True])
def test_a_watchdog_that_ends_the_kernels_hides_no_hang(joins):
    ranks = healthy()
    for rank in ranks[:2]:
        rank.collective(1, 20 * MS, 9 * S)
    if joins:
        ranks[2].collective(1, 9 * S - MS, 9 * S)
    found = hang(*written(ranks, status=6))
    assert found is None if joins else (found["cause"], found["rank"]) == ("never_issued", 2)
