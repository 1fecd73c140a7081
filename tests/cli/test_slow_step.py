"""The triggers on recordings from real GPUs, and what explain says of a snapshot's slow step."""

import json

import pytest
from support import BUILD, FIXTURES, compose, report, run, warpspy

MS = 10**6
REAL = sorted(
    path for folder in ("jobs", "libraries", "sampled") for path in (FIXTURES / folder).rglob("*.wspy")
)


def follow(recording):
    """With a sixth of the usual warm-up, since these jobs are short."""
    lines = run(BUILD / "tests/follow/follow", recording, "0.5s").stdout.splitlines()
    *triggers, steps = map(json.loads, lines)
    return [trigger["kind"] for trigger in triggers], steps


@pytest.mark.parametrize("recording", REAL, ids=lambda path: str(path.relative_to(FIXTURES)))
def test_real_jobs_raise_no_false_alarm(recording):
    planted = {"cupy_hoard": ["oom"], "stalled-server": ["slow-step"]}
    assert follow(recording)[0] == planted.get(recording.stem, [])


@pytest.mark.parametrize(
    ("recording", "kind"), [("fault.wspy", "fault"), ("ops/leak-without-ops.wspy", "oom")]
)
def test_real_failures_trigger(recording, kind):
    assert follow(FIXTURES / recording)[0] == [kind]


@pytest.mark.parametrize(
    ("recording", "step_ms"),
    [
        ("sampled/decode-light.wspy", 0.987),
        ("jobs/generate/vm.1358.wspy", 11.4),  # Its tokens.
        ("sampled/stalled-server.wspy", 0.98),  # The same, after the loops of its start.
        ("libraries/bert_trainer.wspy", 61.4),
        ("libraries/lora.wspy", 70.1),  # Of four batches each.
        ("libraries/vgg.wspy", 30.7),  # After the autotuner's loops.
    ],
)
def test_live_steps_are_those_of_the_summary(recording, step_ms):
    assert follow(FIXTURES / recording)[1]["usual_ns"] == pytest.approx(step_ms * MS, rel=0.05)


def snapshot(name="p.wspy", pid=42, fact=None, kernel="gemm", **slow):
    """200 steps of 6 ms, of which the 190th has so many more milliseconds in each part."""
    rows = [
        ("process", {"time": 0, "pid": pid, "command": "app", "origin": "run"}),
        *[
            ("frame", {"kind": "python", "name": "step", "source": "serve.py", "line": line})
            for line in (10, 20, 30, 40)
        ],
    ]
    now, calls = MS, 0

    def call(function, stack, ns):
        nonlocal now, calls
        calls += 1
        rows.append(
            (
                "api",
                {
                    "start": now,
                    "end": now + ns,
                    "correlation": calls,
                    "thread": 1,
                    "name": function,
                    "stack": stack,
                    "result": 0,
                },
            )
        )
        now += ns
        return {"correlation": calls, "device": 0, "stream": 7, "stack": stack}

    for step in range(200):
        more = {
            part: slow.get(part, 0) * MS * (step == 190)
            for part in ("kernel_ms", "copy", "call", "wait", "pause", "other_call")
        }
        began, launch = now, call("cudaLaunchKernel", 1, 10_000 + more["other_call"])
        done = now + 4 * MS + more["kernel_ms"]
        rows.append(("kernel", {"start": now, "end": done, "name": kernel, **launch}))
        copy = call("cudaMemcpyAsync", 2, 10_000)
        rows.append(
            (
                "copy",
                {
                    "start": done,
                    "end": (done := done + MS + more["copy"]),
                    "kind": "DtoH",
                    "bytes": 64,
                    **copy,
                },
            )
        )
        call("cudaStreamSynchronize", 3, done - now + more["wait"])
        now += 980_000 + more["pause"]
        call("cudaMalloc", 4, 10_000 + more["call"])
        if step == 190:
            rows.append(
                (
                    "fact",
                    {
                        "key": "slow_step",
                        "value": fact or f"{began + 17 * 10**17} {now + 17 * 10**17} {6 * MS}",
                    },
                )
            )
    return compose(name, *rows)


def findings(*words):
    return json.loads(warpspy("explain", "--format", "json", *words).stdout)["findings"]


@pytest.mark.parametrize(
    ("part", "rule", "subject", "line", "evidence"),
    [
        ("kernel_ms", "kernel", "gemm", 10, "The kernel gemm at serve.py:10 took 54.0 ms, against 4.0"),
        ("copy", "copy", None, 20, "Copying DtoH at serve.py:20 took 51.0 ms, against 99"),
        (
            "wait",
            "wait",
            "cudaStreamSynchronize",
            30,
            "The call cudaStreamSynchronize at serve.py:30 took 55.0 ms",
        ),
        (
            "pause",
            "host",
            "cudaMalloc",
            40,
            "The host's time before cudaMalloc at serve.py:40 took 51.0 ms, against 97",
        ),
        ("call", "call", "cudaMalloc", 40, "The call cudaMalloc at serve.py:40 took 50.0 ms"),
    ],
)
def test_the_cause_is_named_with_its_line(part, rule, subject, line, evidence):
    first = findings(snapshot(**{part: 50}))[0]
    assert (first["rule"], first["subject"], first["line"]) == (f"slow_step_{rule}", subject, line)
    assert first["evidence"].startswith("The step took 56.0 ms, against the usual 6.00 ms. " + evidence[:-3])
    [outline] = report("p.wspy")["outline"]
    assert (
        outline["finding_rule"] == first["rule"]
        and outline["finding_end_ns"] - outline["finding_start_ns"] == 56 * MS
    )
    assert outline["finding"].endswith(f"{subject or 'slow'}, at serve.py:{line}")


def test_a_step_that_is_slow_throughout_blames_no_one_part():
    first = findings(snapshot(call=15, pause=15, wait=15, other_call=15))[0]
    assert (first["rule"], first["line"]) == ("slow_step_spread", None)
    assert first["evidence"].count(" took ") == 3


@pytest.mark.parametrize(
    ("part", "rule"), [("kernel_ms", "collective"), ("other_call", "launch"), ("wait", "wait")]
)
def test_the_rank_that_paused_comes_before_those_that_waited_for_it(part, rule):
    waited = snapshot("a.wspy", 1, kernel="ncclDevKernel_AllReduce_Sum_f32_RING_LL", **{part: 51})
    found = findings(waited, snapshot("b.wspy", 2, pause=50))
    assert [(each["rule"], each["pid"]) for each in found[:2]] == [
        ("slow_step_host", 2),
        (f"slow_step_{rule}", 1),
    ]


@pytest.mark.parametrize("fact", ["soon", "1 2", "5 4 1", "1 9 0", f"1 {2**63} 5", "1 900 5"])
def test_a_fact_that_makes_no_sense_gives_no_finding(fact):
    assert not [
        each for each in findings(snapshot(fact=fact, pause=50)) if each["rule"].startswith("slow_step_")
    ]


def test_a_filter_that_leaves_the_step_out_does_so_with_its_finding():
    rules = [each["rule"] for each in findings(snapshot(pause=50), "--to", "500ms")]
    assert "slow_step_host" not in rules
