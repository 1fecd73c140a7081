"""`warpspy explain` and its views, on real recordings of programs with planted faults."""

import csv
import io
import json
import shlex

import pytest
from support import FIXTURES, REFERENCE, needs_reference, profile, report, scripted, standin, warpspy

FAULTS = FIXTURES / "faults"
MEASURED = json.loads((FAULTS / "measured.json").read_text())
RECORDINGS = sorted(FAULTS.glob("*.wspy"))
TIMED = [each for each in RECORDINGS if not MEASURED[each.stem.partition("-")[0]]["counters"]]


def explain(*words):
    return json.loads(warpspy("explain", "--format", "json", *words).stdout)


def faulty(name):
    return FAULTS / f"{name}-faulty.wspy"


def test_there_are_twelve_examples_or_more_and_half_use_pytorch():
    assert len(MEASURED) >= 12
    assert 2 * sum(each["source"].endswith(".py") for each in MEASURED.values()) >= len(MEASURED)


@pytest.mark.parametrize("name", MEASURED)
def test_the_planted_fault_comes_first_with_its_line_and_saving(name):
    example, first = MEASURED[name], explain(faulty(name))["findings"][0]
    assert (first["rank"], first["rule"]) == (1, example["rule"])
    assert first["file"].endswith("/" + example["source"]) and first["line"] in example["lines"]
    assert 0.5 <= first["saving_ns"] / 1e6 / (example["faulty_ms"] - example["fixed_ms"]) <= 2
    assert first["evidence"] and first["threshold"] and first["advice"]
    assert 0 <= first["start_ns"] <= first["end_ns"]


@pytest.mark.parametrize("name", MEASURED)
def test_the_fixed_twin_is_cleared(name):
    findings = explain(FAULTS / f"{name}-fixed.wspy")["findings"]
    assert MEASURED[name]["rule"] not in [finding["rule"] for finding in findings]


@pytest.mark.parametrize("recording", TIMED, ids=lambda path: path.stem)
def test_the_causes_of_idle_time_sum_to_it(recording):
    explained = explain(recording)
    [gpu] = explained["gpu_time"]
    for column in ("idle_ns", "steady_idle_ns"):
        assert sum(cause[column] for cause in explained["idle"]) == gpu[column]


def test_steps_are_found_and_the_slow_ones_set_apart():
    steps = report(faulty("periodic_stall"), view="steps")
    [loop] = steps["steps"]
    assert (loop["steps"] + loop["warm_up_steps"], loop["operations"]) == (
        39 * 3,
        3,
    )  # Only equal layers repeat.
    assert [step["cause"] for step in steps["slow_steps"] if step["duration_ns"] > 10e6] == ["host"] * 3
    [training] = report(faulty("slow_loader"), view="steps")["steps"]
    assert (training["steps"], training["warm_up_steps"], training["operations"]) == (18, 1, 23)


def test_four_training_steps_win_over_their_layers():
    [loop] = report(FIXTURES / "pytorch.wspy", view="steps")["steps"]
    assert loop["steps"] + loop["warm_up_steps"] == 4 and loop["warm_up_steps"] >= 1
    assert loop["operations"] >= 313  # The kernels of a step, and its memsets.


def test_the_critical_path_is_unbroken_and_its_summary_adds_up():
    segments = report(faulty("item_in_loop"), view="critical_segments")["critical_segments"]
    assert [each["start_ns"] for each in segments[1:]] == [each["end_ns"] for each in segments[:-1]]
    assert {"kernel", "copy", "api", "host", "latency"} <= {each["kind"] for each in segments}
    path = report(faulty("item_in_loop"), view="critical_path")["critical_path"]
    assert sum(each["critical_ns"] for each in path) == segments[-1]["end_ns"] - segments[0]["start_ns"]
    assert max(path, key=lambda each: each["waiting_ns"])["name"] == "cudaStreamSynchronize"


def test_occupancy_names_its_limiter():
    [before] = report(faulty("low_occupancy"), view="occupancy")["occupancy"]
    [after] = report(FAULTS / "low_occupancy-fixed.wspy", view="occupancy")["occupancy"]
    assert (before["occupancy"], before["limiter"], before["blocks_per_sm"]) == (0.25, "shared_memory", 4)
    assert (after["occupancy"], after["limiter"]) == (1, "warps")


@pytest.mark.parametrize(
    ("name", "roof", "flops_per_launch"),
    [("strided_access", "memory", 4096**2), ("local_memory", "compute", 2**20 * (16 * 32 * 2 + 32))],
)
def test_a_kernel_is_placed_on_the_roofline(name, roof, flops_per_launch):
    recording = FAULTS / f"{name}-fixed.wspy"
    [kernel] = report(recording, view="roofline")["roofline"]
    assert (kernel["roof"], kernel["bound"], kernel["precision"]) == (roof, roof, "single")
    assert 0.5 < kernel["roof_share"] < 1
    assert kernel["peak_flops_per_s"] == pytest.approx(66.9e12, rel=0.01)
    seconds_per_launch = kernel["total_ns"] / kernel["calls"] / 1e9
    assert kernel["flops_per_s"] * seconds_per_launch == pytest.approx(flops_per_launch, rel=0.2)
    assert explain(recording)["findings"][0]["rule"] == f"{roof}_bound"


def test_without_counters_the_command_that_would_tell_is_given():
    hint = explain(faulty("small_grid"))["findings"][-1]
    assert (hint["rule"], hint["rank"], hint["saving_ns"]) == ("needs_counters", None, None)
    words = shlex.split(hint["command"])
    assert words[:4] == ["warpspy", "run", "--metrics", "explain"]
    assert words[-5:-2] == ["--kernels", "smooth", "--"]
    assert words[-2].endswith("/small_grid") and words[-1] == "faulty"
    roofline = report(faulty("small_grid"), view="roofline")
    assert roofline["roofline"] == [] and "--metrics roofline" in roofline["notes"][0]["text"]


def test_with_counters_the_command_that_goes_deeper_is_given():
    (hint,) = explain(FIXTURES / "faults" / "strided_access-fixed.wspy")["findings"]
    *options, program, argument = shlex.split(hint["command"])
    assert options == ["warpspy", "inspect", "--kernels", "add_matrices", "--"]
    assert program.endswith("/strided_access") and argument == "fixed"


def test_text_gives_each_finding_in_full_within_the_terminal():
    lines = warpspy("explain", faulty("item_in_loop"), env={"COLUMNS": 80}).stdout.splitlines()
    assert lines[0].startswith("1. The host waits for the GPU")
    labels = [line.split()[0] for line in lines[1 : lines.index("")] if line[3] != " "]
    assert labels[-5:] == ["Line", "In", "Seen", "Looks", "Try"]
    assert "Repeating steps" in lines and "Why no kernel runs" in lines
    assert all(len(line) <= 80 for line in lines if not line.startswith(("   Line", "   Run")))


def test_one_table_as_csv():
    text = warpspy("explain", "--format", "csv", "--table", "findings", faulty("slow_loader")).stdout
    assert next(csv.DictReader(io.StringIO(text)))["rule"] == "host_bound"


def test_processes_that_share_a_finding_are_told_once(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.wspy").write_bytes(faulty("slow_loader").read_bytes())
    explained = explain(tmp_path)
    assert [each["processes"] for each in explained["findings"] if each["rule"] == "host_bound"] == [2]
    assert len(explained["steps"]) == 2


def test_a_filter_that_hides_work_gives_no_idle_time():
    explained = explain("--kernel", "smooth", faulty("small_grid"))
    assert explained["idle"] == [] and "the filter hides" in explained["notes"][0]["text"]
    assert explained["findings"][0]["rule"] == "small_grid"


def test_a_profile_without_gpu_work_says_so():
    profile(*scripted("init"), env=standin())
    assert "nothing to analyse" in warpspy("explain", "profile").stdout


def test_a_kernel_name_cannot_drive_the_terminal():
    profile(*scripted("launch=evil\x1b[2J\\;rm,1,5ms sync"), env=standin())
    text = warpspy("explain", "profile").stdout
    assert "--kernels evil -- " in text and "\x1b" not in text


def test_the_suggested_command_keeps_each_argument_whole():
    command = [*scripted("launch=k,1,5ms sync"), "print=it's $(a b); c"]
    profile(*command, env=standin())
    suggested = shlex.split(explain("profile")["findings"][-1]["command"])
    assert suggested[suggested.index("--") + 1 :] == [str(word) for word in command]


@needs_reference
def test_an_nvprof_profile_is_explained():
    findings = explain(REFERENCE / "nvprof" / "real" / "v26-t4-vecadd.nvvp")["findings"]
    assert findings[0]["rule"] == "pageable_copies"
