"""diff neither passes nor fails on sampling error."""

import collections
import json
import random

import pytest
from support import FIXTURES, compose, warpspy
from thinning import EXITED, LIGHT, MS, Launch, node, replay, sampled_graph, thin, thin_recording


def diff(before, after, limit="5%"):
    done = warpspy("diff", before, after, "--fail-above", limit, "--format", "json", status=None)
    return done.returncode, json.loads(done.stdout)


def said(result):
    return " ".join(note["text"] for note in result["notes"])


def run(name, seed, slower=1.0, launches=3000, one_in=8, spread=0.3):
    """The host sets the pace, so only the kernel's estimate can show a change."""
    chance = random.Random(seed)
    times = [round(slower * 50_000 * chance.lognormvariate(0, spread)) for _ in range(launches)]
    return thin(
        name, [Launch("k", ns, start=n * MS) for n, ns in enumerate(times)], seed, lambda *_: 1 / one_in
    )


def statuses(slower, **shape):
    pairs = ((run("a.wspy", seed, **shape), run("b.wspy", 100 + seed, slower, **shape)) for seed in range(10))
    return collections.Counter(diff(*pair, limit="10%")[0] for pair in pairs)


def test_with_few_samples_it_says_that_it_cannot_tell():
    unchanged, slower = statuses(1, one_in=200), statuses(1.15, one_in=200)
    assert unchanged[1] == 0 and unchanged[2] >= 8
    assert slower[0] == 0 and slower[2] >= 8
    status, result = diff(run("a.wspy", 1, one_in=200), run("b.wspy", 2, one_in=200))
    assert (status, result["total"][0]["failed"], result["kernels"][0]["verdict"]) == (2, None, "same")
    assert result["kernels"][0]["estimated"] and "with sampling" in said(result)


def test_with_enough_samples_it_decides():
    assert statuses(1, one_in=2, spread=0.1) == {0: 10}
    assert statuses(1.2, one_in=2, spread=0.1) == {1: 10}


def replays(name, ns, nodes=("attend",)):
    listed = [node(number, each) for number, each in enumerate(nodes)]
    return compose(name, *LIGHT, *listed, *(replay(call, ns) for call in range(200)), EXITED)


def test_whole_replays_are_held_to_the_limit():
    assert diff(replays("a.wspy", 500_000), replays("b.wspy", 510_000))[0] == 0
    status, result = diff("a.wspy", replays("b.wspy", 600_000, ("attend", "extra")))
    assert status == 1 and "[graph replay] takes 20.0% more" in said(result)
    assert {row["name"]: row["verdict"] for row in result["kernels"]} == {
        "[graph replay]": "slower",
        "extra": "new",
        "attend": "untimed",
    }


def test_sampled_graphs_are_compared_by_their_nodes():
    status, result = diff(compose("a.wspy", *sampled_graph(1000)), compose("b.wspy", *sampled_graph(1000)))
    assert status == 0
    assert [(row["name"], row["after_calls"], row["after_total_ns"]) for row in result["kernels"][:2]] == [
        ("gemm", 1000, 300 * MS),
        ("attend", 1000, 100 * MS),
    ]


def test_two_draws_from_one_real_run_never_fail():
    full = FIXTURES / "jobs/finetune"
    status, result = diff(thin_recording("a.wspy", full, 1), thin_recording("b.wspy", full, 2))
    assert status != 1 and {row["verdict"] for row in result["kernels"]} == {"same"}
    [step] = [row for row in result["times"] if row["measure"] == "step"]
    assert step["change"] == pytest.approx(0, abs=0.002)
    status, result = diff(full, "b.wspy")
    assert status == 2 and "A was recorded in full and B with --light" in said(result)
