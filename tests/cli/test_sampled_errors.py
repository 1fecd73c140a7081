"""The stated errors of estimates cover the truth nine times in ten."""

import random
import statistics

import pytest
from support import FIXTURES, compose, report, sql
from thinning import EXITED, GPU, Launch, adaptive, fixed, launches_of, thin, timed, totals, work

KERNELS, LAUNCHES = 100, 600

# Each gives the time and the blocks of a kernel's n-th launch.
PROGRAMS = {
    "steady": lambda chance, n: (chance.gauss(20_000, 500), 1),
    "long tail": lambda chance, n: (20_000 * chance.lognormvariate(0, 1), 1),
    "longer tail": lambda chance, n: (20_000 * chance.lognormvariate(0, 1.5), 1),
    "two sizes in one shape": lambda chance, n: (90_000 if n % 4 == 3 else 10_000, 1),
    "drift": lambda chance, n: (5000 + 50 * n, 1),
    "a new shape each time": lambda chance, n: (5000 + 50 * n, 10 + n),
    "mixed shapes": lambda chance, n: (
        lambda blocks: ((3000 + 2000 * blocks) * chance.uniform(0.9, 1.1), blocks)
    )(chance.choice([1] * 20 + [8] * 5 + [512])),
}


def outcomes(rows, truth, time="total_ns"):
    """Whether each estimate is within its error, and that error as a share of the truth."""
    return [
        (abs(row[time] - truth[row["name"]]) <= row["error_ns"], row["error_ns"] / truth[row["name"]])
        for row in rows
        if row["estimated"] and row["error_ns"] is not None
    ]


def coverage(found):
    """`pytest -s` shows the figures."""
    share = statistics.mean(covered for covered, _ in found)
    width = statistics.median(error for _, error in found)
    print(f"{share:.0%} of {len(found)} covered; median error ±{width:.0%}")
    return share


def made_up(program):
    chance = random.Random(1)
    drawn = [(kernel, *PROGRAMS[program](chance, n)) for n in range(LAUNCHES) for kernel in range(KERNELS)]
    return [Launch(f"k{kernel}", round(ns), blocks) for kernel, ns, blocks in drawn]


@pytest.mark.parametrize(
    ("program", "policy"),
    [
        (name, policy)
        for name in PROGRAMS
        for policy in (adaptive, fixed)
        if (name, policy) != ("a new shape each time", adaptive)
    ],
)
def test_made_up_kernels(program, policy):
    launches = made_up(program)
    found = outcomes(report(thin("p.wspy", launches, 2, policy))["kernels"], totals(launches))
    assert len(found) == KERNELS and coverage(found) >= 0.9
    if program == "steady":
        assert statistics.median(error for _, error in found) < 0.25  # From some 20 samples.


def test_noisy_and_biased_events():
    launches = [launch._replace(ns=launch.ns // 8) for launch in made_up("steady")]
    summary = report(thin("p.wspy", launches, 3, noise_ns=1500, bias_ns=300))
    assert coverage(outcomes(summary["kernels"], totals(launches))) >= 0.9
    [gpu] = summary["devices"]
    assert abs(gpu["busy_ns"] - sum(totals(launches).values())) <= gpu["error_ns"]


def test_ranges_that_hold_different_launches_of_one_shape():
    """The range's own samples must tell what the shape's mean does not."""
    launches = [
        Launch(f"k{kernel}", 60_000 if n % 2 else 20_000, range=f"{kernel} {n % 2}")
        for n in range(4000)
        for kernel in range(20)
    ]
    truth = totals(launches, "range")
    rows = report(thin("p.wspy", launches, 4, fixed))["ranges"]
    assert coverage(outcomes(rows, truth, "gpu_ns")) >= 0.9
    assert statistics.median(abs(row["gpu_ns"] / truth[row["name"]] - 1) for row in rows) < 0.15


@pytest.mark.parametrize("job", ["generate", "finetune", "resnet", "compiled"])
def test_real_jobs_thinned(job):
    launches, found, top = launches_of(job), [], []
    truth = totals(launches)
    for seed in range(3):
        summary = report(thin("p.wspy", launches, seed))
        assert sum(kernel["calls"] for kernel in summary["kernels"]) == len(launches)
        found += outcomes(summary["kernels"], truth)
        top += [abs(kernel["total_ns"] / truth[kernel["name"]] - 1) for kernel in summary["kernels"][:10]]
        [gpu] = summary["devices"]
        assert abs(gpu["busy_ns"] - sum(truth.values())) <= gpu["error_ns"]
    assert coverage(found) >= 0.9 and statistics.median(top) < 0.03


def test_a_real_graph_thinned():
    query = (
        """SELECT correlation, node, name, start, gpu_ns FROM kernel WHERE graph NOT NULL ORDER BY start"""
    )
    replays = {}
    for call, *row in sql(query, FIXTURES / "jobs/decode"):
        replays.setdefault(call, []).append(row)
    truth = totals(Launch(name, ns) for nodes in replays.values() for _, name, _, ns in nodes)
    found = []
    for seed in range(5):
        chance, rows = random.Random(seed), []
        for number, (call, nodes) in enumerate(replays.items()):
            if number and chance.random() >= 1 / 16:
                rows.append(work("replay", call, nodes[0][2], nodes[-1][2] - nodes[0][2], graph=1))
                continue
            weight = 16 if number else 1
            rows += [
                timed(call, name, start, ns, graph=1, node=node, weight=weight)
                for node, name, start, ns in nodes
            ]
        kernels = report(compose("p.wspy", *GPU, *rows, EXITED))["kernels"]
        assert sum(kernel["calls"] for kernel in kernels) == sum(map(len, replays.values()))
        found += outcomes(kernels, truth)
    assert coverage(found) >= 0.9
