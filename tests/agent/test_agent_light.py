"""The light engine under `warpspy run`, on the stand-in, which aborts if a tool spoils a capture, waits for
an event or uses one after its context."""

import signal
from pathlib import Path

import pytest
from attaching import attach, target
from support import (
    AGENT,
    BUILD,
    STANDIN,
    api_calls,
    calls,
    copies,
    not_sanitized,
    profile,
    ranges,
    scripted,
    sql,
    standin,
    warpspy,
)


def light(steps, *options, env=None, **more):
    without_cupti = {**standin(), "WARPSPY_CUPTI": "/nowhere", **(env or {})}
    return profile("--light", *options, *scripted(steps), env=without_cupti, **more)


def traces(done):
    """(redirected entry points, events, events ever recorded) for each `traces` step."""
    return [tuple(map(int, line.split())) for line in done.stdout.splitlines()]


def kernel(summary, name):
    (found,) = [each for each in summary["kernels"] if each["name"] == name]
    return found


def test_everything_is_counted():
    step = (
        "range=step { copy=HtoD,4k launch=often,300 stream=1 memset=1k launch=other,7 stream=0 } copy=DtoH,1k"
    )
    _, summary = light(f"alloc=1M repeat=20 {{ {step} }} bad_launch=refused sync free")
    assert calls(summary) == {"often": 6000, "other": 140}
    assert copies(summary) == {"HtoD": (20, 20 * 4096), "DtoH": (20, 20 * 1024)}
    assert [(each["calls"], each["bytes"]) for each in summary["memsets"]] == [(20, 20 * 1024)]
    assert ranges(summary) == {"step": (20, 20 * 309)}
    assert api_calls(summary)["cuLaunchKernel"] == 6141
    shapes = (
        "select name, stream, grid_x, grid_y, block_x, dynamic_shared, count(*) from kernel group by 1, 2"
    )
    assert sql(shapes) == [("often", 7, 4, 2, 128, 512, 6000), ("other", 13, 4, 2, 128, 512, 140)]
    assert sql("select action, count(*), min(bytes) from memory group by 1") == [
        ("allocate", 1, 1 << 20),
        ("release", 1, None),
    ]
    assert sql("select name, sms from device") == [("Stand-in GPU", 132)]
    (process,) = summary["processes"]
    assert (process["engine"], process["dropped"], summary["unfinished"]) == ("light", 0, [])
    assert 0 < process["timed"] < 6000


def test_threads_and_waits():
    steps = "stream=1 launch=a,500 event_record stream=2 launch=b,500 stream_sync"
    _, summary = light(
        f"threads=1 {{ {steps} event_wait event_sync }} threads=4 {{ stream=1 launch=a,2000 stream_sync }}"
    )
    assert calls(summary) == {"a": 8500, "b": 500}
    assert dict(sql("select kind, count(*) from sync group by 1")) == {
        "event": 1,
        "event_record": 1,
        "stream": 5,
        "stream_wait": 1,
    }
    assert sql("select count(distinct correlation), count(distinct stream) from kernel") == [(9000, 6)]


def test_names_stay_right_in_any_order_and_after_strata_are_pushed_out():
    names = [f"k{number * number % 11}" for number in range(60)]
    turn = " ".join(f"launch={name}" for name in names)
    light(f"{turn} shapes=filler,9000 {turn} {turn} sync")
    assert [
        name for (name,) in sql("select name from kernel where name != 'filler' order by correlation")
    ] == 3 * names


def test_a_rare_long_kernel_is_timed_among_many_short_ones():
    _, summary = light("repeat=4 { launch=short,20000,1ns launch=long,1,100ms sync } launch=once,1,30ms sync")
    assert kernel(summary, "short")["samples"] < 2000
    assert kernel(summary, "long")["total_ns"] == pytest.approx(400e6, rel=0.1)
    assert kernel(summary, "once")["total_ns"] == pytest.approx(30e6, rel=0.1)


def test_weights_add_up_to_the_count():
    light("repeat=200 { launch=k,500,2us sync }")
    ((samples, weight),) = sql("select count(*), sum(weight) from kernel where start is not null")
    assert 100 < samples < 10_000 and weight == pytest.approx(100_000, rel=0.7)


def test_samples_lie_on_the_hosts_clock():
    light("repeat=5 { launch=k,1,20ms sync sleep=60ms }")
    waits = "kernel join sync on sync.correlation = kernel.correlation + 1"
    rows = sql(f'select kernel.start - issued, sync."end" - kernel."end" from {waits}')
    assert len(rows) == 5 and all(
        after_call >= 0 and before_return >= -10_000 for after_call, before_return in rows
    )


def test_every_replay_is_timed_and_its_nodes_are_counted():
    done, summary = light("graph=300 { range=made { launch=node,3,1ms } memset=4k copy=DtoH,1k } sync")
    assert calls(summary) == {"node": 900} and copies(summary) == {"DtoH": (300, 300 * 1024)}
    assert ranges(summary) == {"made": (1, 900)}
    times = [ns for (ns,) in sql('select "end" - start from replay order by 1')]
    assert len(times) == 300 and times[150] == pytest.approx(3e6, rel=0.03)


def test_a_graph_with_a_reused_handle_is_another_graph():
    _, summary = light("graph=2 { launch=a } sync destroy graph=3 { launch=b,2 } sync")
    assert calls(summary) == {"a": 2, "b": 6}


def test_a_changed_graph_is_not_taken_for_what_it_was():
    _, summary = light("graph=2 { launch=a launch=b } swap=c replay=3 sync")
    assert calls(summary) == {"a": 2, "b": 2}
    assert sql("select count(start) from replay group by graph") == [(2,), (3,)]


def test_captures_beside_launches_are_left_alone():
    capturing = "stream=1 repeat=5 { launch=before,50 graph { launch=inside,50 sleep=25ms } stream_sync }"
    launching = "stream=1 repeat=40 { launch=beside,9 stream_sync sleep=1ms } touch=over"
    _, summary = light(f"background {{ {launching} }} {capturing} until=over")
    assert calls(summary) == {"before": 250, "inside": 250, "beside": 360}


def test_a_handle_that_is_reused_after_an_unload_gets_its_new_name():
    _, summary = light("module=old,100 module=new,200 sync")
    assert calls(summary) == {"old": 100, "new": 200}


def test_events_end_with_their_context():
    _, summary = light("repeat=3 { launch=k,100,1ms reset sleep=25ms } launch=after,1,1ms sync")
    assert calls(summary) == {"k": 300, "after": 1} and summary["unfinished"] == []
    assert sql("select count(*), count(start) from kernel where name = 'after'") == [(1, 1)]
    assert sql("select count(*) from context") == [(4,)]


def test_a_long_copy_on_one_thread_holds_up_neither_the_others_nor_the_exit():
    """The driver makes no event while it waits, which is for longer than the test may take."""
    stuck = "background { launch=stuck,1,1000s touch=copying copy=DtoH } until=copying sleep=100ms"
    _, summary = light(
        f"{stuck} stream=1 graph=0 {{ launch=node,1,1ms }} repeat=200 {{ replay }} stream_sync"
    )
    assert calls(summary) == {"stuck": 1, "node": 200}
    assert "fewer samples were timed" in str(summary["notes"])


def test_kernels_that_may_wait_for_each_other_get_no_event_on_shared_queues():
    made = " ".join(f"stream={number}" for number in range(1, 13))
    meeting = " ".join(f"stream={number} launch=meet,1,1ms" for number in range(1, 13))
    steps = f"{made} repeat=5 {{ {meeting} sync launch=alone,1,1ms sync launch=queued,2,1ms sync }}"
    _, summary = light(steps)
    assert [kernel(summary, name)["samples"] for name in ("meet", "alone", "queued")] == [0, 4, 9]
    assert "CUDA_DEVICE_MAX_CONNECTIONS" in str(summary["notes"])
    _, summary = light(steps, "--force", env={"CUDA_DEVICE_MAX_CONNECTIONS": 32})
    assert kernel(summary, "meet")["samples"] > 12


def test_a_persistent_kernel_holds_no_queue_that_later_streams_would_share():
    serving = " ".join(f"stream={number} launch=serving,1,1ms" for number in (1, 2))
    turns = " ".join(f"stream={number} launch=turn,1,1ms" for number in (3, 4))
    _, summary = light(f"launch=once,1,1ms {serving} repeat=3 {{ {turns} sync }}")
    assert [kernel(summary, name)["samples"] for name in ("once", "serving", "turn")] == [1, 0, 4]


def test_a_forked_child_has_the_driver_as_it_was():
    done, summary = light("launch=k,10 traces fork { traces } wait launch=k,10 sync")
    parent, child = traces(done)
    assert parent[0] > 0 and child[0] == 0 and calls(summary) == {"k": 20}


def test_only_the_window_is_followed():
    steps = "launch=out traces start launch=in,50 traces stop launch=out,9 traces start launch=in,5 sync"
    done, summary = light(steps, "--profile-from-start", "off")
    before, inside, after = traces(done)
    assert calls(summary) == {"in": 55}
    assert before[0] == after[0] < inside[0] and (before[2], after[2]) == (0, inside[2])


def test_after_the_duration_nothing_is_left():
    done, summary = light("launch=k,10 sync sleep=1s launch=late traces", "-d", "300ms")
    assert calls(summary) == {"k": 10} and traces(done)[0][:2] == (0, 0)


def test_sessions_come_and_go_beside_busy_threads():
    """A sleeping agent needs no injection, which sanitizers do not allow."""
    work = (
        "launch=k,40 copy=DtoD,1k graph=2 { launch=node } stream_sync destroy launch=long,1,20ms stream_sync"
    )
    steps = f"threads=3 {{ stream=1 until=look {{ {work} }} }} traces until=stop"
    with target(steps, env={"CUDA_INJECTION64_PATH": AGENT}) as job:
        for _ in range(10):
            assert "detached" in attach(job.pid, "--light")
        Path("look").touch()
        redirected, events, recorded = map(int, job.stdout.readline().split())
        assert (redirected, events) == (0, 0) and recorded > 0


def test_a_kill_keeps_every_count_and_names_the_stuck_kernel():
    steps = "launch=done,5000,1ns sync launch=stuck,1,60s launch=behind,3"
    steps += " stream=1 launch=fine sleep=1s copy=DtoD,1k kill"
    _, summary = light(steps, status=-signal.SIGKILL)
    assert calls(summary) == {"done": 5000, "stuck": 1, "behind": 3, "fine": 1}
    assert copies(summary) == {"DtoD": (1, 1024)}
    assert [each["name"] for each in summary["unfinished"] if each["stream"] == 7] == ["stuck"]


@pytest.mark.parametrize("wait", ["sync", "stream_sync", "copy=DtoH,1k"])
def test_a_wait_shows_a_hang_that_has_no_event_behind_it(wait):
    """With one hardware queue, no first launch is timed."""
    steps = f"background {{ sleep=2s _exit=0 }} launch=fine sync launch=stuck,1,60s {wait}"
    _, summary = light(steps, env={"CUDA_DEVICE_MAX_CONNECTIONS": 1})
    assert sql("select min(correlation) from progress where not reached") == [(3,)]
    assert [each["name"] for each in summary["unfinished"] + summary["suspects"]].count("stuck") == 1


def test_marks_bound_a_stream_between_samples():
    light("launch=k,4000,1ns sleep=1s kill", status=-signal.SIGKILL)
    seen = "select correlation from kernel where start is not null"
    seen += " union select correlation from progress where reached"
    assert sql(f"select (select max(correlation) from kernel) - max(correlation) < 32 from ({seen})") == [
        (1,)
    ]


def test_a_blocking_launch_that_never_returns_is_named():
    steps = "launch=k,3000,1ns background { sleep=1s kill } launch=stuck,1,60s"
    _, summary = light(steps, env={"CUDA_LAUNCH_BLOCKING": 1}, status=-signal.SIGKILL)
    assert calls(summary) == {"k": 3000, "stuck": 1}
    assert [each["name"] for each in summary["unfinished"]] == ["stuck"]


@pytest.mark.parametrize(
    "env",
    [{}, {"CUDA_DEVICE_MAX_CONNECTIONS": 1}, {"CUDA_LAUNCH_BLOCKING": 1}],
    ids=["timed", "counted", "blocking"],
)
def test_a_device_fault_names_its_kernel_though_the_program_goes_on(env):
    _, summary = light("launch=k,100 sync trap=faulting sync launch=refused", env=env)
    assert calls(summary) == {"k": 100, "faulting": 1}
    assert [each["name"] for each in summary["unfinished"]] == ["faulting"]


def test_the_exit_does_not_wait_for_a_stuck_kernel():
    _, summary = light("launch=stuck,1,600s", timeout=60)
    assert [each["name"] for each in summary["unfinished"]] == ["stuck"]


def test_stacks():
    light("launch=k,3000 sync", "--stacks")
    assert sql("select count(*), count(stack) from kernel") == [(3000, 3000)]


@not_sanitized
def test_memory_is_flat_while_shapes_keep_changing():
    work = "repeat=300 { shapes=k,1000 graph { launch=node,5 } destroy sync } status=VmRSS"
    done, summary = light(f"stream=1 {work} {work} {work}")
    _, second, third = [int(line.split()[1]) for line in done.stdout.splitlines()]
    assert calls(summary)["k"] + summary["processes"][0]["dropped"] >= 900_000 and third - second < 1024


@not_sanitized
def test_the_program_can_still_have_cupti():
    done, summary = light("launch=k subscribe launch=k sync", env={"LD_PRELOAD": STANDIN / "libcupti.so.13"})
    assert done.stdout == "subscribe 0\n" and calls(summary) == {"k": 2}


@not_sanitized
def test_the_tool_that_it_was_started_under_is_loaded_too():
    guest = BUILD / "injection" / "libguest.so"
    _, summary = light(
        "launch=k sync",
        env={"CUDA_INJECTION64_PATH": guest, "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": "loaded"},
    )
    assert calls(summary) == {"k": 1} and any(
        f"calling init: {guest}" in log.read_text() for log in Path().glob("loaded.*")
    )


def test_a_slot_that_another_tool_has_is_a_refusal():
    done, summary = light("redirect launch=k sync traces", status=125)
    assert "cuCtxSynchronize leads out of the driver" in done.stderr and "--light" in done.stderr
    assert summary["kernels"] == [] and traces(done) == [(1, 0, 0)]


@pytest.mark.parametrize("option", [["-m", "ipc"], ["--pc-sampling"], ["--gpu-metrics"], ["--api", "all"]])
def test_what_needs_cupti_is_refused(option):
    said = warpspy("--light", *option, *scripted("launch=k"), env=standin(), status=125).stderr
    assert "needs the full engine" in said


def test_doctor_says_that_it_needs_no_cupti():
    said = warpspy("doctor", env={**standin(), "WARPSPY_CUPTI": "/nowhere"}, status=1).stdout
    assert "ok       Light engine" in said and "only with --light" in said
