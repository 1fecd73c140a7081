"""Steps and findings on recordings of jobs from other people's libraries."""

import json
import shlex

import pytest
from support import (
    FIXTURES,
    REFERENCE,
    compose,
    generate,
    needs_reference,
    profile,
    report,
    scripted,
    standin,
    warpspy,
)

JOBS, LIBRARIES = FIXTURES / "jobs", FIXTURES / "libraries"
MS, MIB = 10**6, 2**20
WITH_STACKS = json.loads((LIBRARIES / "measured.json").read_text())
PLAIN = json.loads((LIBRARIES / "plain/measured.json").read_text())
OWN_FIGURES = {
    **{f"{job}.wspy": runs["record"] for job, runs in WITH_STACKS.items()},
    **{f"plain/{job}.wspy": runs["plain"] for job, runs in PLAIN.items()},
}
CHANGES = {
    "tf32": "tensor_cores_unused",
    "channels_last": "layout_conversion",
    "fused": "unfused",
    "pinned": "pageable_copies",
    "prepared": "host_bound",
    "workers": "host_bound",
    "graph": "launch_bound",
    "padded": "recompilation",
    "no_cudnn_attention": "recompilation",
}
ALL = [*sorted(JOBS.iterdir()), *(LIBRARIES / name for name in OWN_FIGURES), LIBRARIES / "ranks"]


def explain(*words):
    return json.loads(warpspy("explain", "--format", "json", *words).stdout)


def ranked(path):
    return [finding for finding in explain(path)["findings"] if finding["rank"]]


def finding(path, rule):
    return next(each for each in explain(path)["findings"] if each["rule"] == rule)


@pytest.mark.parametrize("recording", OWN_FIGURES)
def test_steps_are_the_programs_own(recording):
    own, loop = OWN_FIGURES[recording], report(LIBRARIES / recording)["steps"][0]
    assert loop["steps"] == pytest.approx(own["steady"], rel=0.1)
    assert own["steps"] - 1 <= loop["steps"] + loop["warm_up_steps"] <= own["steps"]
    assert loop["median_ns"] / MS == pytest.approx(own["median_ms"], rel=0.05)


@pytest.mark.parametrize("job", PLAIN)
def test_the_first_finding_saves_what_it_says(job):
    [change] = CHANGES.keys() & PLAIN[job]
    explained = explain(LIBRARIES / f"plain/{job}.wspy")
    first, saved = explained["findings"][0], PLAIN[job]["bare"]["mean_ms"] - PLAIN[job][change]["mean_ms"]
    assert first["rule"] == CHANGES[change] == ranked(LIBRARIES / f"{job}.wspy")[0]["rule"]
    assert 0.5 < first["saving_ns"] / explained["steps"][0]["steps"] / MS / saved < 2


@pytest.mark.parametrize("job", ["tuned_gpt", "tuned_serving", "triton_norm"])
def test_a_well_tuned_job_has_no_finding(job):
    assert ranked(LIBRARIES / f"{job}.wspy") == []
    assert report(LIBRARIES / f"{job}.wspy")["outline"][0]["busy_share"] > 0.94


@pytest.mark.parametrize("path", ALL, ids=lambda path: str(path.relative_to(FIXTURES)))
def test_a_finding_survives_its_own_evidence_and_leads_the_summary(path):
    explained, summary = explain(path), report(path)
    assert summary["steps"] == explained["steps"]
    findings = [each for each in explained["findings"] if each["rank"]]
    assert summary["outline"][0]["finding_rule"] == (findings[0]["rule"] if findings else None)
    for each in findings:
        loop = next(loop for loop in explained["steps"] if loop["pid"] == each["pid"])
        assert (each["saving_ns"] or 0) / (each["steps"] or 1) < (
            loop["median_ns"] if each["steps"] else loop["end_ns"] - loop["start_ns"]
        )
        assert each["end_ns"] > loop["start_ns"]
        assert (
            each["file"] is None or "-packages/" not in each["file"] and "torchinductor" not in each["file"]
        )


def test_replays_are_steps_and_their_tracing_is_the_profilers():
    explained = explain(JOBS / "decode")
    [loop] = explained["steps"]
    assert (loop["steps"], loop["median_ns"]) == (130, pytest.approx(1.44 * MS, rel=0.01))
    assert explained["idle"][0]["cause"] == "profiler"
    assert explained["idle"][0]["steady_idle_ns"] / 130 == pytest.approx(0.37 * MS, rel=0.15)
    assert [each["rule"] for each in explained["findings"] if each["rank"]] == ["unfused"]
    assert "--graphs sample" in finding(JOBS / "decode", "tracing_cost")["advice"]
    assert "Tracing added an estimated" in warpspy("report", JOBS / "decode").stdout


def test_an_autotuner_is_not_the_loop_and_does_not_lead_the_summary():
    [loop] = report(JOBS / "jax")["steps"]
    assert (loop["steps"] + loop["warm_up_steps"], loop["warm_up_cause"]) == (53, "loading")
    assert loop["median_ns"] == pytest.approx(0.5 * MS, rel=0.1)
    text = warpspy("report", JOBS / "jax").stdout
    assert text.index("s1688gemm") < text.index("Kernel of the whole run") < text.index("Redzone")
    assert "jax.lax.scan" in ranked(JOBS / "jax")[0]["advice"]


def test_a_busy_job_is_told_to_fuse_and_not_that_launches_bound_it():
    explained = explain(JOBS / "finetune")
    [loop] = explained["steps"]
    assert (loop["median_ns"], loop["busy_share"]) == (
        pytest.approx(45 * MS, rel=0.01),
        pytest.approx(0.92, abs=0.01),
    )
    assert [(each["rule"], each["line"]) for each in ranked(JOBS / "finetune")] == [
        ("unfused", 55),
        ("unfused", 57),
    ]
    assert "fused=True" in explained["findings"][1]["advice"]
    assert (explained["idle"][0]["cause"], explained["idle"][0]["location"]) == (
        "synchronisation",
        "real.py:58",
    )


def test_the_summary_opens_with_the_steady_state():
    assert warpspy("report", JOBS / "finetune").stdout.splitlines()[1:4] == [
        "12 steady steps of 45.1 ms, 91.7% busy; peak memory 8.26 GiB; exited normally",
        "First finding: Elementwise operations are not fused, at real.py:55; could save 18.5%",
        "Start-up took 1.77 s, with 1 warm-up step",
    ]
    assert report(JOBS / "finetune")["devices"][0]["busy_share"] == pytest.approx(0.34, abs=0.01)


def test_counters_on_a_few_launches_are_owned_up_to():
    assert "counters on 3 of them" in finding(JOBS / "finetune-counters", "needs_counters")["evidence"]


@pytest.mark.parametrize("job", ["leak", "leak-expandable"])
def test_memory_that_grows_comes_first_with_its_line(job):
    first = ranked(JOBS / job)[0]
    assert (first["rule"], first["line"], first["saving_ns"]) == ("memory_growth", 89, None)
    assert "grew by 48." in first["evidence"] and ".detach()" in first["advice"]


@pytest.mark.parametrize(("second", "rank"), [("CatArrayBatchedCopy", None), ("softmax_backward", 1)])
def test_a_cache_of_keys_and_values_is_not_ranked_as_a_leak(second, rank):
    rows = []
    for step in range(20):
        block = {"address": (step + 1) << 30, "bytes": 2 * MIB, "device": 0}
        rows.append(("memory", {"time": step * MS, "action": "allocate", "memory_kind": "device", **block}))
        for start, name in ((step * MS + 1, "flash_fwd_kernel"), (step * MS + MS // 2, second)):
            rows.append(("kernel", {"start": start, "end": start + MS // 3, "name": name, "device": 0}))
    assert finding(compose("p.wspy", *rows), "memory_growth")["rank"] == rank


def test_running_out_of_memory_comes_before_all():
    hoard = LIBRARIES / "cupy_hoard.wspy"
    assert [(each["rule"], each["line"]) for each in ranked(hoard)[:2]] == [
        ("out_of_memory", 8),
        ("memory_growth", 8),
    ]
    assert report(hoard)["outline"][0]["ending"] == "ran out of GPU memory and exited with status 1"


@pytest.mark.parametrize(("path", "line"), [(JOBS / "nccl", 10), (LIBRARIES / "ranks", 26)])
def test_the_straggler_is_named_with_its_line(path, line):
    explained = explain(path)
    first = explained["findings"][0]
    assert (first["rule"], first["line"]) == ("straggler", line) and "is rank 1." in first["evidence"]
    assert first["saving_ns"] == pytest.approx(20 * 10 * MS, rel=0.1)
    assert [(loop["steps"], loop["warm_up_steps"]) for loop in explained["steps"]] == [(18, 2)] * 2
    assert {each["pid"] for each in explained["findings"]} == {first["pid"]}
    assert not [each for each in explained["findings"] if "nccl" in (each["subject"] or "")]


def test_a_command_keeps_a_launcher_that_was_recorded():
    note = report(LIBRARIES / "ranks", "--rank", "1", view="roofline")["notes"][0]["text"]
    assert note.endswith("torchrun --nproc-per-node 2 ranks.py")


def test_a_command_keeps_a_launcher_that_never_used_cuda():
    command = ["sh", "-c", 'RANK=0 WORLD_SIZE=2 "$@"; true', "sh", *scripted("launch=k,1,5ms sync")]
    profile(*command, env=standin())
    suggested = shlex.split(finding("profile", "needs_counters")["command"])
    assert suggested[suggested.index("--") + 1 :] == [str(word) for word in command]


def test_no_command_is_given_for_one_rank_of_an_unknown_launcher():
    profile(*scripted("launch=k,1,5ms sync"), env={**standin(), "RANK": 0, "WORLD_SIZE": 2})
    assert finding("profile", "needs_counters")["command"] is None


def test_one_recompilation_is_told_once_and_the_other_findings_leave_it_out():
    explained = explain(JOBS / "compiled")
    first, second = explained["findings"][:2]
    assert (first["rule"], first["steps"], first["line"]) == ("recompilation", None, 81)
    assert first["saving_ns"] == pytest.approx(2400 * MS, rel=0.01) and "in step 21," in first["evidence"]
    assert explained["slow_steps"][0]["step"] == 21
    assert explained["steps"][0]["median_ns"] == pytest.approx(6.75 * MS, rel=0.01)
    assert explained["steps"][0]["busy_share"] > 0.8
    assert second["rule"] == "tensor_cores_unused" and "set_float32_matmul_precision" in second["advice"]
    assert not {"slow_steps", "allocation", "loading"} & {each["rule"] for each in explained["findings"]}


def test_compiling_belongs_to_the_step_that_needed_it():
    slow = explain(LIBRARIES / "jax_lengths.wspy")["slow_steps"]
    assert sorted((step["step"], step["cause"]) for step in slow) == [
        (n, "loading") for n in (12, 22, 31, 45)
    ]


def test_a_loader_that_stalls_every_other_step_saves_no_more_than_there_is():
    first = ranked(JOBS / "resnet")[0]
    assert (first["rule"], first["steps"]) == ("host_bound", None) and "num_workers" in first["advice"]
    layout = finding(JOBS / "resnet", "layout_conversion")
    assert layout["rank"] is None and "11.9%" in layout["evidence"]


def test_a_server_without_requests_is_not_blamed_for_waits_or_new_shapes():
    """bench/jobs/server.py sleeps before two requests in five, and its prompts have five lengths."""
    explained = explain(FIXTURES / "sampled/server")
    [idle] = ranked(FIXTURES / "sampled/server")
    assert (idle["rule"], idle["title"]) == ("host_bound", "The GPU is idle between requests")
    assert idle["saving_ns"] == pytest.approx(explained["idle"][0]["steady_idle_ns"], rel=0.05)
    assert (explained["idle"][0]["cause"], explained["steps"][0]["slow_steps"]) == ("host", 0)


def test_start_up_is_unknown_unless_all_of_it_is_seen():
    def start_up(*words):
        return report(*words)["outline"][0]["start_up_ns"]

    vit = FIXTURES / "libraries/vit.wspy"
    assert start_up(vit, "--to", "25s") == start_up(vit) > 24e9
    assert start_up(vit, "--from", "25s") is None
    steps = scripted("launch=a sync sleep=20ms start repeat=20 { launch=a launch=b sync }")
    warpspy("run", "-o", "late", "--profile-from-start", "off", *steps, env=standin())
    assert report("late")["outline"][0]["steps"] and start_up("late") is None


def test_the_summary_of_a_long_recording_takes_early_compiling_for_warm_up():
    """That server loads code for each of its five lengths before it serves."""
    server = FIXTURES / "sampled/stalled-server.wspy"
    assert report(server)["outline"][0]["finding_rule"] == ranked(server)[0]["rule"] == "host_bound"


@pytest.mark.parametrize("job", ["generate", "attach"])
def test_a_request_is_one_prefill_and_its_tokens(job):
    loops = explain(JOBS / job)["steps"]
    assert [(each["kind"], each["depth"], each["per_step"]) for each in loops] == [
        ("request", 0, 1),
        ("prefill", 1, 1),
        ("token", 1, 11),
    ]
    assert [each["median_ns"] / MS for each in loops] == pytest.approx([142, 13.9, 11.4], rel=0.02)
    assert ranked(JOBS / job)[0]["rule"] == "launch_bound"


@pytest.mark.parametrize(
    ("job", "kind", "per_step"),
    [
        ("lora", "inner step", 4),
        ("lightning_epochs", "step with other work", 3 / 57),
        ("cupy_waves", "cycle of 20", 9 / 198),
    ],
)
def test_other_loops_and_kinds_of_step_follow_the_main_one(job, kind, per_step):
    _, other = explain(LIBRARIES / f"{job}.wspy")["steps"]
    assert (other["kind"], other["per_step"]) == (kind, pytest.approx(per_step))


@needs_reference
@pytest.mark.parametrize(
    ("trace", "steps"),
    [
        ("jobs/finetune.pt.trace.json.gz", [3]),
        ("peer-files/kineto/2021-old-categories.pt.trace.json.gz", [6]),
        ("peer-files/kineto/2026-cuda-graph.json.gz", [7]),
        ("peer-files/kineto/2025-h100-stacks-shapes-memory.json.gz", []),
    ],
)
def test_the_steps_of_torch_profilers_traces_are_the_programs(trace, steps):
    assert [loop["steps"] + loop["warm_up_steps"] for loop in report(REFERENCE / trace)["steps"]] == steps


def test_a_long_profile_is_summed_up_from_a_part_and_says_so():
    generate("long", launches=1_000_000)
    summary, whole = report("long"), explain("long")["steps"][0]
    loop = summary["steps"][0]
    assert (loop["estimated"], whole["estimated"]) == (True, False)
    assert (loop["steps"], loop["median_ns"]) == pytest.approx((whole["steps"], whole["median_ns"]), rel=0.02)
    assert any("part of the profile" in note["text"] for note in summary["notes"])
