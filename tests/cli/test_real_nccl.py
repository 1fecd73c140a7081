"""Three ranks of tests/gpu/scripts/collectives_job.py, with NCCL 2.28 on one H200."""

import json

import pytest
from support import FIXTURES, report, warpspy

JOBS = FIXTURES / "nccl"


def first_finding(job):
    return json.loads(warpspy("explain", "--format", "json", JOBS / job).stdout)["findings"][0]


def test_each_planted_collective_has_its_size_and_its_group():
    rows = report(JOBS / "rounds", view="collectives")["collectives"]
    assert {(row["operation"], row["bytes"], row["ranks"], row["calls"]) for row in rows} >= {
        ("all_reduce", 4000, 3, 1),
        ("all_gather", 4000, 3, 1),
        ("reduce_scatter", 12000, 3, 1),
        ("broadcast", 32000, 3, 1),
        ("all_reduce", 24000, 2, 1),
        ("all_reduce", 24004, 2, 1),
        ("all_reduce", 28000, 3, 3),  # Captured once, and replayed.
    }


def test_a_straggler_is_followed_through_two_groups():
    found = first_finding("chain")
    assert (found["rule"], found["line"]) == ("straggler", 127)
    assert "The straggler is rank 2" in found["evidence"]
    assert "rank 1 waited for it in the group of ranks 1-2" in found["evidence"]


@pytest.mark.parametrize(
    ("cause", "rank", "line"),
    [
        ("never_issued", 1, 152),
        ("different", 1, 162),
        ("stuck_kernel", 1, 156),
        ("died", 1, 158),
        ("all_inside", None, 162),
    ],
)
def test_a_hang_after_all_ranks_were_killed(cause, rank, line):
    (hang,) = report(JOBS / cause, view="collectives")["hang"]
    assert (hang["cause"], hang["rank"], hang["sequence"]) == (cause, rank, 5)
    found = first_finding(cause)
    assert (found["rule"], found["line"]) == ("hang", line)
