"""Matching collectives across ranks, their view, and the straggler among several groups."""

import random

import pytest
from exports import read_chrome, read_perfetto
from ranking import MS, Rank, S, findings, simulate
from support import FIXTURES, report, warpspy
from viewing import Viewer, rows

MIB = 1 << 20
PAIR = {1: [0, 1]}


def rows_of(*paths):
    return report(*paths, view="collectives")["collectives"]


@pytest.mark.parametrize(
    ("operation", "bus_bytes"),
    [("all_reduce", 1.5), ("all_gather", 3), ("reduce_scatter", 3), ("all_to_all", 3), ("broadcast", 1)],
)
def test_moving_is_told_from_waiting(operation, bus_bytes):
    """Rank r comes r ms late, and all end 2 ms after the last. Rank 0 computes for 4 of its 5 ms."""
    ranks = [Rank(rank, {7: [0, 1, 2, 3]}) for rank in range(4)]
    for start in range(0, 100 * MS, 10 * MS):
        ranks[0].kernel("gemm", start + MS, start + 9 * MS)
        for rank in ranks:
            rank.collective(7, start + rank.rank * MS, start + 5 * MS, operation, datatype="float16")
    paths = [rank.write(how="exit", status=0) for rank in ranks]
    assert rows_of(*paths) == [
        {
            "operation": operation,
            "communicator": "0x0000000000000007",
            "ranks": 4,
            "members": "0-3",
            "bytes": MIB,
            "datatype": "float16",
            "calls": 10,
            "unfinished": 0,
            "total_ns": 35 * MS,
            "moving_ns": 20 * MS,
            "wait_ns": 15 * MS,
            "hidden_share": pytest.approx(4 / 14),
            "bus_bytes_per_s": pytest.approx(bus_bytes * MIB / 0.002),
            "estimated": False,
        }
    ]
    (own,) = rows_of(*paths, "--rank", 0, "--to", "50ms")
    assert (own["calls"], own["total_ns"], own["wait_ns"]) == (5, 25 * MS, 15 * MS)


def test_one_rank_alone_has_no_known_wait():
    tables = report(Rank(0, PAIR).healthy(1).write(), view="collectives")
    (row,) = tables["collectives"]
    assert (row["calls"], row["total_ns"], row["wait_ns"], row["estimated"]) == (10, 5 * MS, None, True)
    assert row["members"] == "0 (of 2)"
    assert "true bandwidth may be higher" in str(tables["notes"])


def test_a_send_that_returns_before_its_receive_did_not_wait():
    sender, receiver = Rank(0, PAIR), Rank(1, PAIR)
    for start in range(0, 100 * MS, 10 * MS):
        sender.call(1, "send", start, peer=1).call(1, "send", start, peer=1).launch(start, start + MS)
        receiver.call(1, "receive", start, peer=0).call(1, "receive", start, peer=0)
        receiver.launch(start + 5 * MS, start + 6 * MS)
    found = rows_of(sender.write(), receiver.write())
    assert {(row["operation"], row["calls"], row["total_ns"], row["wait_ns"]) for row in found} == {
        ("send", 20, 10 * MS, 0),
        ("receive", 20, 10 * MS, 0),
    }


@pytest.mark.parametrize("shape", [{}, {"graph": 1}, {"light": 4}], ids=str)
def test_each_group_has_its_own_counts(shape):
    simulate(**shape)
    tables = report("job", view="collectives")
    found = tables["collectives"]
    assert {(row["operation"], row["ranks"], row["bytes"], row["calls"]) for row in found} == {
        ("all_reduce", 2, 16 * MIB, 320),
        ("reduce_scatter", 3, 8 * MIB, 10),
        ("all_gather", 3, 8 * MIB, 10),
        ("send", 3, 16 * MIB, 320),
        ("receive", 3, 16 * MIB, 320),
    }
    assert (len(found), len({row["communicator"] for row in found})) == (33, 21)
    assert {row["estimated"] for row in found} == {"light" in shape}
    speeds = {row["operation"]: row["bus_bytes_per_s"] for row in tables["operations"]}
    assert speeds["all_gather"] == pytest.approx(2 * 8 * MIB / 0.003, rel=0.05)
    if "light" not in shape:
        assert speeds["all_reduce"] == pytest.approx(16 * MIB / 0.0001, rel=0.05)
        assert speeds["send"] == pytest.approx(16 * MIB / 0.0004, rel=0.05)


@pytest.mark.parametrize(
    "shape",
    [
        {"killed": 6},
        {"attached": 1},
        {"graph": 1},
        {"graph": 1, "attached": 1},
        {"light": 4, "steps": 60, "stages": 1, "batches": 1},
        {"tensor": 1, "data": 1, "stages": 4},
        {"tensor": 1, "stages": 1},
    ],
    ids=str,
)
def test_the_straggler_is_named_with_its_line(shape):
    simulate(folder="even", **shape)
    assert findings("even") == []
    for seed, fault in enumerate(["slow_host", "slow_gpu"]):
        truth = simulate(fault, fault, seed=seed, **shape)
        (found,) = findings(fault)
        assert (found["rule"], found["pid"], found["line"]) == (
            "straggler",
            1000 + truth["rank"],
            truth["line"],
        )
        assert found["subject"] == ("gemm_backward" if fault == "slow_gpu" else None)


def test_a_wait_is_followed_back_through_another_group():
    """Rank 0 is 4 ms late to rank 1, which then is as late to rank 2."""
    ranks = [Rank(rank, {1: [0, 1], 2: [1, 2]}) for rank in range(3)]
    for start in range(0, 200 * MS, 10 * MS):
        ranks[0].collective(1, start + 4 * MS, start + 5 * MS)
        ranks[1].collective(1, start, start + 5 * MS).collective(2, start + 5 * MS, start + 6 * MS)
        ranks[2].collective(2, start + MS, start + 6 * MS)
    paths = [rank.write() for rank in ranks]
    (found,) = findings(*paths)
    assert found["pid"] == 100
    assert (
        "rank 1 waited for it in the group of ranks 0-1, and so came late to the group of ranks 1-2"
        in found["evidence"]
    )
    table = report(*paths, view="ranks")["ranks"]
    assert [(row["rank"], row["late_ns"], row["passed_on_ns"]) for row in table] == [
        (0, 76 * MS, 0),
        (1, 0, 72 * MS),
        (2, 0, 0),
    ]


def uneven_steps(count):
    """When each ends."""
    chance = random.Random(1)
    return [step * 10 * MS + chance.randrange(MS) for step in range(1, count + 1)]


@pytest.mark.parametrize(("host", "ahead"), [("node", 0), ("other", 25 * MS), ("other", 3600 * S)])
@pytest.mark.parametrize("numbered", [False, True], ids=["both attached", "one launched"])
def test_the_offset_after_an_attach_is_found(host, ahead, numbered):
    first = Rank(0, PAIR, origin="run" if numbered else "attach", numbered=numbered)
    second = Rank(1, PAIR, host, "attach", numbered=False)
    ends = uneven_steps(60)
    for end in ends[:50]:
        first.collective(1, end - 4 * MS, end)
    for end in ends[17:]:
        second.collective(1, end + ahead - MS, end + ahead)
    tables = report(first.write(), second.write(), view="ranks")
    late = tables["ranks"][0]
    assert (late["rank"], late["times_last"], late["late_ns"]) == (1, 32, 32 * 3 * MS)
    assert late["clock_offset_ns"] == (ahead or None)


def test_windows_that_do_not_overlap_are_not_matched():
    ranks = [Rank(rank, PAIR, f"host{rank}", "attach", numbered=False) for rank in range(2)]
    for number, end in enumerate(uneven_steps(60)):
        ranks[number // 30].collective(1, end - MS, end)
    paths = [rank.write() for rank in ranks]
    assert [row["wait_ns"] for row in rows_of(*paths)] == [None]
    assert "clocks are not aligned" in str(report(*paths, view="ranks")["notes"])


@pytest.mark.parametrize("numbered", [True, False])
def test_a_gap_in_one_recording_makes_no_straggler(numbered):
    """Each waits for the other in turn, and rank 1 is not recorded for a third of the time."""
    ranks = [Rank(rank, PAIR, numbered=numbered) for rank in range(2)]
    ranks[1].add("window", time=0, state="recording")
    ranks[1].add("window", time=205 * MS, state="program").add("window", time=405 * MS, state="recording")
    for step, end in enumerate(uneven_steps(60)):
        for rank in ranks:
            if rank.rank and 20 <= step < 40:
                rank.counts[1] += 1
            else:
                rank.collective(1, end - (1 + 3 * ((step + rank.rank) % 2)) * MS, end)
    tables = report(*(rank.write() for rank in ranks), view="ranks")
    assert tables["straggler"] == []
    assert sorted(row["times_last"] for row in tables["ranks"]) == [19, 20]


@pytest.mark.parametrize("seed", [1, 2], ids=["same ids", "new ids"])
def test_a_job_that_is_started_again_is_matched_apart(seed):
    simulate(killed=6, skew=0)
    simulate("slow_gpu", start=60, culprit=5, seed=seed, skew=0)
    assert len({(row["communicator"], row["members"], row["total_ns"]) for row in rows_of("job")}) == 66
    (found,) = findings("job")
    assert found["pid"] == 1000 + 60 * 18 + 5


@pytest.mark.parametrize("shape", [{}, {"attached": 1}, {"tensor": 1, "data": 1, "stages": 5}], ids=str)
def test_clocks_are_aligned_through_groups_and_messages(shape):
    clocks = simulate(**shape)["clocks"]
    for row in report("job", view="ranks")["ranks"]:
        ahead = clocks[int(row["host"].removeprefix("node"))] - clocks[0]
        assert abs(row["clock_offset_ns"] - ahead) <= min(row["clock_error_ns"], 100_000)


def test_hosts_that_share_no_communicator_keep_their_clocks():
    ranks = [Rank(rank, {1: [0, 1], 2: [2, 3]}, f"host{rank // 2}") for rank in range(4)]
    for end in uneven_steps(30):
        for rank in ranks:
            rank.collective(1 + rank.rank // 2, end + rank.rank // 2 * S - MS, end + rank.rank // 2 * S)
    table = report(*(rank.write() for rank in ranks), view="ranks")["ranks"]
    assert {row["host"]: row["clock_offset_ns"] for row in table} == {"host0": 0, "host1": None}


def test_a_recording_without_rows_has_collectives_by_name():
    """Two ranks on one H100."""
    tables = report(FIXTURES / "jobs" / "nccl", view="collectives")
    first = tables["collectives"][0]
    assert (first["calls"], first["ranks"], first["bytes"], first["communicator"]) == (40, 2, None, None)
    assert first["wait_ns"] == pytest.approx(20 * 10 * MS / 2, rel=0.1)
    assert "take turns on one GPU" in str(tables["notes"])


def test_a_profile_without_collectives_says_so():
    assert "No collectives" in warpspy("report", FIXTURES / "jobs" / "resnet", "--view", "collectives").stdout


def test_other_kernels_that_communicate_are_listed_unmatched():
    ranks = [Rank(rank, {}).kernel("ncclDevKernel_SendRecv", 0, (rank + 1) * MS) for rank in range(2)]
    found = rows_of(*(rank.write() for rank in ranks))
    assert [(row["members"], row["total_ns"], row["wait_ns"]) for row in found] == [
        ("1", 2 * MS, None),
        ("0", MS, None),
    ]


@pytest.fixture
def staggered():
    """Rank 2 comes first to each of five all-reduces, and rank 0 last."""
    for rank in range(3):
        process = Rank(rank, {1: [0, 1, 2]})
        for start in range(0, 50 * MS, 10 * MS):
            process.collective(1, start + (2 - rank) * MS, start + 5 * MS)
        process.write()
    return "."


def test_the_exports_join_the_kernels_of_a_collective(staggered):
    flows = {}
    for event in read_chrome(staggered):
        if event.get("cat") == "collective":
            flows.setdefault(event["id"], {})[event["pid"]] = event["ph"]
    assert [sorted(flow.values()) for flow in flows.values()] == [["f", "s", "t"]] * 5
    assert len({tuple(flow.items()) for flow in flows.values()}) == 1
    joined = {}
    for each in read_perfetto(staggered).slices:
        for flow in each.event.flow_ids:
            joined.setdefault(flow, []).append(each.args["correlation"])
    assert sorted(joined.values()) == [[number] * 3 for number in range(1, 6)]


def test_the_timeline_finds_the_other_ranks_of_a_kernel(staggered):
    with Viewer(staggered) as viewer:
        viewer.indexed()
        answer = viewer.get("event", start=21 * MS)
    assert [(row["rank"], row["start_ns"]) for row in rows(answer, "peers")] == [
        (2, 20 * MS),
        (1, 21 * MS),
        (0, 22 * MS),
    ]
    (call,) = rows(answer, "collectives")
    assert (call["operation"], call["bytes"], call["members"], call["wait_ns"]) == (
        "all_reduce",
        MIB,
        "0-2",
        MS,
    )
