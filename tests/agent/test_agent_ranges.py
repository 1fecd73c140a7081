"""Which NVTX ranges work belongs to: across threads, in graphs, and when there are very many."""

import pytest
from support import (
    assert_complete,
    calls,
    not_sanitized,
    profile,
    ranges,
    report,
    scripted,
    sql,
    standin,
    warpspy,
)

AUTOGRAD = "rename=pt_autograd_0"


def traced(steps, *options, **settings):
    return profile(*options, *scripted(steps), env=standin(), **settings)[1]


def inside(name):
    return calls(report("profile", "--range", name))


def notes(*filters):
    return warpspy("report", "profile", *filters).stdout


def lacking():
    return sql("SELECT total(records) FROM loss WHERE cause = 'origin'")[0][0]


def test_a_started_range_covers_every_thread():
    summary = traced(
        "launch=before begin=whole launch=own,2 threads=3 { launch=helper,7 range=r { launch=nested } } "
        "threads { end } launch=after threads { launch=after } sync"
    )
    assert ranges(summary) == {"whole": (1, 26), "whole/r": (3, 3)}
    assert "Left out" not in notes("--range", "whole")


def test_a_range_that_another_thread_starts_and_ends_is_seen_at_once():
    traced("range=r { launch=a threads { begin=s } launch=b,2 threads { end } launch=c,4 } sync")
    assert (inside("r"), inside("s")) == ({"a": 1, "b": 2, "c": 4}, {"b": 2})


def test_open_ranges_of_one_name_hold_a_launch_once():
    summary = traced("repeat=5000 { begin=request } launch=k,3 end launch=k sync")
    assert ranges(summary) == {"request": (5000, 4)}
    assert lacking() == 0


def test_a_pushed_range_says_what_other_threads_did_meanwhile():
    traced(
        "threads { launch=early } repeat=2 { range=r { launch=own threads { launch=helper,5 } } } "
        "threads { launch=late } sync"
    )
    assert inside("r") == {"own": 2}
    assert "Left out: 10 launches that other threads made" in notes("--range", "r")


@pytest.mark.parametrize("own", [0, 1])
def test_a_pushed_range_covers_the_autograd_threads(own):
    backward = f"threads {{ {AUTOGRAD} copy=HtoD,4k launch=grad,5 range=hook {{ launch=clip }} }}"
    summary = traced(
        f"begin=whole repeat=3 {{ range=step {{ launch=forward,{own} range=backward {{ {backward} }} }} }} "
        f"end threads {{ {AUTOGRAD} launch=outside }} sync"
    )
    assert ranges(summary) == {
        "whole": (1, 21 + 3 * own),
        "whole/step": (3, 21 + 3 * own),
        "whole/step/backward": (3, 21),
        "whole/step/backward/hook": (3, 3),
    }
    assert "Left out" not in notes("--range", "backward")


def test_one_autograd_thread_follows_each_backward_pass():
    passes = ["first", "second"]
    worker = " ".join(f"until={name} launch={name},3 touch={name}.done" for name in passes)
    caller = " ".join(f"launch=k range={name} {{ touch={name} until={name}.done }}" for name in passes)
    traced(f"init background {{ {AUTOGRAD} {worker} }} {caller} sync")
    assert [inside(name) for name in passes] == [{name: 3} for name in passes]


@pytest.mark.parametrize("loader", ["copy=HtoD,4k", "stream=1 launch=augment"])
def test_a_loader_does_not_take_the_backward_pass(loader):
    traced(
        f"launch=forward push=backward background {{ push=load {loader} touch=loaded until=never }} "
        f"until=loaded threads {{ {AUTOGRAD} launch=grad,5 }} pop sync"
    )
    assert inside("backward") == {"grad": 5}
    assert "grad" not in inside("load")


def test_a_launch_during_the_backward_pass_does_not_take_it():
    other = "background { until=begun push=other launch=k touch=launched until=never }"
    worker = f"threads {{ {AUTOGRAD} launch=grad touch=begun until=launched launch=grad,4 }}"
    traced(f"launch=forward {other} range=backward {{ {worker} }} sync")
    assert (inside("backward"), inside("other")) == ({"grad": 5}, {"k": 1})


def test_a_range_that_ends_during_the_backward_pass_lets_go_of_it():
    traced(f"begin=s range=backward {{ launch=k threads {{ {AUTOGRAD} launch=a end launch=b }} }} sync")
    assert (inside("s"), inside("backward")) == ({"k": 1, "a": 1}, {"k": 1, "a": 1, "b": 1})


def test_threads_start_and_end_ranges_all_at_once():
    loop = "repeat=200 {{ begin={0},{0} range=r {{ launch=k{0} }} end={0} }}"
    others = " ".join(f"background {{ {loop.format(n)} touch={n} }}" for n in (1, 2))
    worker = f"threads {{ {AUTOGRAD} repeat=200 {{ launch=grad }} }}"
    traced(f"init {others} {worker} until=1 until=2 launch=after sync")
    assert (inside("1")["k1"], inside("2")["k2"]) == (200, 200)
    assert "after" not in inside("*")


def begin_many(count):
    return " ".join(f"begin=r{n},{n}" for n in range(count))


def test_launches_are_in_all_of_many_open_ranges():
    traced(f"{begin_many(1000)} launch=a,2 end=500 push=p launch=b sync kill", status=-9)
    assert [inside(f"r{n}") for n in (0, 500, 999)] == [{"a": 2, "b": 1}, {"a": 2}, {"a": 2, "b": 1}]
    assert sql("SELECT name FROM range WHERE kind = 'push_pop'") == [("p",)]


def test_launches_in_too_many_ranges_are_counted():
    ends = " ".join(f"end={n}" for n in range(1024, 1030))
    summary = traced(f"{begin_many(1030)} launch=a,7 {ends} launch=b sync")
    assert inside("r1023") == {"a": 7, "b": 1}
    assert lacking() == 7
    assert "7 launches may lack an NVTX range" in notes()
    assert_complete(summary)


def test_many_ranges_that_keep_ending_cost_no_work():
    ends = " ".join(f"end={n} launch=k" for n in range(1000))
    summary = traced(f"{begin_many(1000)} {ends} sync")
    assert calls(summary) == {"k": 1000}
    assert sql("SELECT count(*) FROM frame")[0][0] < 40_000
    assert inside("r999")["k"] + lacking() == 999
    assert_complete(summary)


def test_counters_follow_a_range_to_the_autograd_thread():
    steps = f"launch=forward range=backward {{ threads {{ {AUTOGRAD} launch=grad,2 }} }} sync"
    traced(steps, "-m", "inst_executed", "--nvtx-range", "backward")
    assert [row["name"] for row in report("profile", view="metrics")["launches"]] == ["grad"] * 2


@not_sanitized
def test_a_million_graph_nodes_keep_their_ranges():
    layer = "graph=0 { range=attention { launch=a,30000,1ns } range=mlp { launch=m,20000,1ns } } keep"
    summary = traced(f"repeat=20 {{ {layer} }} repeat=20 {{ unkeep replay sync }}", "--api", "none")
    assert ranges(summary) == {"attention": (20, 600_000), "mlp": (20, 400_000)}
    assert lacking() == 0


def test_nodes_keep_their_range_when_the_graph_is_destroyed_before_it_has_run():
    summary = traced("launch=slow,1,300ms repeat=50 { graph { range=r { launch=k,10 } } destroy } sync")
    assert ranges(summary) == {"r": (50, 500)}


def test_a_node_is_not_in_the_range_around_its_instantiation():
    summary = traced("graph=0 { launch=k push=late } pop replay sync")
    assert ranges(summary) == {"late": (1, 0)}


@not_sanitized
def test_destroyed_graphs_give_their_memory_back():
    """Their nodes take over 200 MiB. Up to 64 stay for a while, so the machine's speed decides how many."""
    churn = "repeat=900 { graph=0 { range=r { launch=k,15000 } } destroy } status=RssAnon"
    done, _ = profile("--api", "none", *scripted(churn), env=standin(), timeout=300)
    assert int(done.stdout.split()[1]) < 128 << 10


@not_sanitized
def test_work_that_outlives_the_entry_of_its_call_is_counted():
    later = "stream=1 range=later { repeat=550 { copy=DtoD,4 launch=k,1000,1ns stream_sync } }"
    traced(f"range=r {{ launch=slow,1,60s }} {later}", "--api", "none")
    assert lacking() == 1


def test_a_range_is_popped_by_the_payload_extension_as_nccls_is():
    summary = traced("domain=NCCL push=ncclCommInitRankConfig launch=set_up payload=pop launch=job,9 sync")
    assert ranges(summary) == {"ncclCommInitRankConfig": (1, 1)}
    assert sql("SELECT count(*) FROM range WHERE end IS NULL") == [(0,)]


@pytest.mark.parametrize(
    ("member", "name"),
    [("pointer", "exchange1"), ("handle", "exchange1"), ("embedded", "exchange"), ("none", "schema")],
)
@pytest.mark.parametrize(
    "steps",
    ["push,{} launch=k,2 pop", "begin,{} launch=k,2 payload=end", "mark,{}"],
    ids=lambda text: text[:4],
)
def test_the_payload_extension_names_its_ranges(member, name, steps):
    summary = traced(f"domain=lib payload={steps.format(f'exchange1,{member}')} launch=after sync")
    assert ranges(summary) == {name: (1, 2 if "launch" in steps else 0)}
