"""Operators, modules and tensors, in every output."""

import json
import re
from collections import Counter

import pytest
from support import FIXTURES, REFERENCE, needs_reference, report, sql, warpspy
from training import GEMM, H100, LOADER, MIB, MODEL, PRODUCT, STEP_NS, STEPS, US, Job, leaking, training


def rows(table, *keys):
    return [tuple(row[key] for key in keys) for row in table]


def printed(*words):
    return json.loads(warpspy(*words, "--format", "json").stdout)


def test_operators_have_their_shapes_phase_and_rate():
    view = report(training("a.wspy"), view="operators")
    assert rows(
        view["operators"], "name", "phase", "shapes", "dtype", "calls", "gpu_ns", "step_ns", "flops"
    ) == [
        (
            "aten::mm",
            "backward",
            "[[2048, 1024], [1024, 4096]]",
            "bfloat16",
            40,
            4000 * US,
            200 * US,
            40 * PRODUCT,
        ),
        (
            "aten::mm",
            "forward",
            "[[1024, 2048], [2048, 4096]]",
            "bfloat16",
            40,
            1600 * US,
            80 * US,
            40 * PRODUCT,
        ),
        (
            "aten::add_",
            "optimizer",
            "[[2048, 4096], [2048, 4096], []]",
            "bfloat16",
            20,
            400 * US,
            20 * US,
            None,
        ),
    ]
    assert view["operators"][0]["flops_per_s"] == pytest.approx(PRODUCT / 100e-6)
    assert view["operators"][0]["peak_share"] == pytest.approx(PRODUCT / 100e-6 / 989e12)
    assert rows(view["operator_names"], "name", "calls_per_step") == [("aten::mm", 4), ("aten::add_", 1)]
    assert "aten::mm 2048x1024, 1024x4096" in warpspy("report", "--view", "operators", "a.wspy").stdout


def test_a_step_has_its_utilisation_and_energy():
    (step,) = report(training("a.wspy"), view="operators")["utilisation"]
    assert (step["forward_ns"], step["backward_ns"], step["optimizer_ns"]) == (80 * US, 200 * US, 20 * US)
    assert step["flops"] == 4 * PRODUCT
    assert step["mfu"] == pytest.approx(4 * PRODUCT / (step["step_ns"] / 1e9) / 989e12)
    assert step["step_ns"] == pytest.approx(STEP_NS, rel=0.05)
    assert step["covered_share"] == pytest.approx(280 / 300)
    assert step["watts"] == pytest.approx(300)
    assert step["joules"] == pytest.approx(1.5, rel=0.05)


def test_repeated_layers_are_folded_until_asked_for():
    view = report(training("a.wspy"), view="modules")
    assert rows(view["folded_modules"], "path", "type", "layers", "step_forward_ns", "step_backward_ns") == [
        ("Net", "Net", 1, 80 * US, 200 * US),
        ("layers.*", "Block", 2, 80 * US, 200 * US),
        ("layers.*.up", "Linear", 2, 80 * US, 200 * US),
        (None, None, None, 0, 0),
    ]
    assert ("layers.1.up", "Linear", 600 * US, 2000 * US) in rows(
        view["modules"], "path", "type", "forward_ns", "backward_ns"
    )
    assert "layers.1" not in warpspy("report", "--view", "modules", "a.wspy").stdout
    assert "layers.1.up" in warpspy("report", "--view", "modules", "--all", "a.wspy").stdout
    assert "layers.1.up" in warpspy("report", "--view", "modules", "--table", "modules", "a.wspy").stdout


IMAGE, FILTER, RESULT = [2, 3, 32, 32], [8, 3, 3, 3], [2, 8, 16, 16]
CONVOLUTION = 2 * 2 * 8 * 16 * 16 * 27
HEADS, SEQUENCES = [2, 4, 16, 8], [2, 16, 4, 8]


def only(count, **values):
    return [values.get(f"at{place}", []) for place in range(count)]


@pytest.mark.parametrize(
    ("name", "shapes", "arguments", "flops"),
    [
        ("addmm", [[7], [3, 5], [5, 7], [], []], None, 210),
        ("bmm", [[2, 3, 5], [2, 5, 7]], None, 420),
        ("addmv_", [[3], [3, 5], [5]], None, 30),
        ("cudnn_convolution", [IMAGE, FILTER], only(6, at2=[1, 1], at3=[2, 2], at4=[1, 1]), CONVOLUTION),
        ("cudnn_convolution", [IMAGE, FILTER], None, None),
        ("cudnn_convolution_transpose", [RESULT, FILTER], None, CONVOLUTION),
        ("convolution_backward", [RESULT, IMAGE, FILTER], only(11, at7=[0], at10=[1, 1, 0]), 2 * CONVOLUTION),
        ("convolution_backward", [RESULT, IMAGE, FILTER], only(11, at7=[0], at10=[0, 1, 0]), CONVOLUTION),
        ("_cudnn_attention_forward", [HEADS] * 3, only(13, at10=[0]), 4 * 8 * 256 * 8),
        ("_flash_attention_forward", [SEQUENCES] * 3, only(10, at8=[1]), 4 * 8 * 136 * 8),
        ("_efficient_attention_backward", [SEQUENCES] * 4, only(16, at14=[0]), 8 * 8 * 256 * 8),
        ("_flash_attention_forward", [SEQUENCES] * 3, None, None),
        ("mm", "[[3, 5], [", None, None),
    ],
)
def test_flops_follow_from_shapes(name, shapes, arguments, flops):
    job = Job()
    job.run(job.operator(0, f"aten::{name}", shapes, arguments=arguments), US)
    assert rows(report(job.write("a.wspy"), view="operators")["operators"], "flops") == [(flops,)]


@pytest.mark.parametrize(
    ("device", "dtype", "kernel", "peak"),
    [
        (H100, "float32", "sm90_xmma_gemm_f32f32_tf32f32_f32_nn_n_tilesize64x256x32", 494.5e12),
        (H100, "float32", "ampere_sgemm_128x64_nn", 2 * 128 * 132 * 1.98e9),
        ({**H100, "name": "NVIDIA H100 PCIe", "sms": 114}, "float16", GEMM, 756e12),
        ({**H100, "name": "NVIDIA H100 80GB HBM3 MIG 3g.40gb", "sms": 66}, "float16", GEMM, 494.5e12),
        ({**H100, "name": "Another"}, "float16", GEMM, None),
    ],
)
def test_the_peak_is_that_of_the_product_and_the_dtype(device, dtype, kernel, peak):
    job = Job(device)
    job.run(job.operator(0, "aten::mm", [[3, 5], [5, 7]], dtype), US, kernel)
    (row,) = report(job.write("a.wspy"), view="operators")["operators"]
    assert row["peak_flops_per_s"] == pytest.approx(peak)


def test_a_replay_repeats_the_calls_that_were_captured():
    job = Job()
    job.run(job.layer(0), 50 * US, GEMM)
    job.rows.append(
        ("operator", {"start": job.now, "end": job.now, "thread": 42, "stack": job.layer(0), "captured": 1})
    )
    for _ in range(5):
        job.call("cudaGraphLaunch", job.line(LOADER))
        for node in (1, 2):
            job.kernel(job.layer(0), f"part{node}", job.now + 10 * node * US, 10 * US, graph=3, node=node)
        job.now += 100 * US
    (row,) = report(job.write("a.wspy"), view="operators")["operators"]
    assert (row["calls"], row["launches"], row["flops"]) == (6, 11, 6 * PRODUCT)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_an_operator_that_autocast_passes_on_is_called_once(dtype):
    job, shapes = Job(), [[3, 5], [5, 7]]
    outer = job.operator(0, "aten::mm", shapes, dtype)
    job.rows.append(("operator", {"start": job.now - 2 * US, "end": job.now + 6 * US, "stack": outer}))
    job.run(job.operator(outer, "aten::mm", shapes), US)
    found = report(job.write("a.wspy"), view="operators")["operators"]
    assert rows(found, "dtype", "calls", "flops") == [("bfloat16", 1, 210)]


def test_a_filter_keeps_the_calls_of_the_work_that_it_keeps():
    (row,) = report(training("a.wspy"), "--kernel", GEMM + "2", view="operators")["operators"]
    assert (row["calls"], row["gpu_ns"]) == (STEPS, STEPS * 30 * US)


def test_a_light_profile_has_exact_calls_and_marked_estimates():
    view = report(training("a.wspy", light=True), view="operators")
    assert rows(view["operators"], "calls", "gpu_ns", "estimated", "samples")[0] == (40, 4000 * US, True, 20)
    assert rows(view["utilisation"], "flops", "estimated") == [(4 * PRODUCT, True)]
    assert rows(report("a.wspy", view="modules")["modules"], "backward_ns", "estimated")[0] == (
        4000 * US,
        True,
    )


def test_backward_work_belongs_to_the_line_and_module_of_its_forward():
    training("a.wspy")
    assert rows(report("a.wspy", view="lines")["lines"], "line", "gpu_ns")[0] == (MODEL, STEPS * 280 * US)
    assert rows(report("a.wspy", view="stacks")["stacks"], "kind", "name", "gpu_ns")[1:7] == [
        ("module", "Net", 5600 * US),
        ("module", "layers.*", 5600 * US),
        ("module", "layers.*.up", 5600 * US),
        ("operator", "aten::linear", 5600 * US),
        ("operator", "aten::mm", 5600 * US),
        ("backward", "MmBackward0", 4000 * US),
    ]
    query = "SELECT operator, phase, sum(gpu_ns) FROM kernel WHERE module = 'layers.1.up' GROUP BY 1, 2"
    assert sql(query, "a.wspy") == [("aten::mm", "backward", 2000 * US), ("aten::mm", "forward", 600 * US)]


def test_diff_says_where_in_the_model_a_step_changed():
    changes = printed("diff", training("a.wspy"), training("b.wspy", backward_us=130))
    assert rows(changes["operators"], "name", "phase", "before_ns", "added_ns")[0] == (
        "aten::mm",
        "backward",
        200 * US,
        60 * US,
    )
    assert rows(changes["modules"], "path", "added_ns") == [("layers.*.up", 60 * US), (None, 0)]


def test_an_export_has_operators_modules_and_power():
    warpspy("export", training("a.wspy"), "-o", "a.json")
    with open("a.json") as file:
        events = json.load(file)["traceEvents"]
    names = Counter((event.get("cat"), event["name"]) for event in events if event["ph"] == "X")
    assert names["cpu_op", "aten::mm"] == 4 * STEPS
    assert (names["span", "backward"], names["span", "layers.1.up"]) == (STEPS, 2 * STEPS)
    kernel = next(event["args"] for event in events if event.get("cat") == "kernel")
    assert (kernel["operator"], kernel["module"], kernel["phase"]) == ("aten::mm", "layers.0.up", "forward")
    levels = {value for event in events if event["ph"] == "C" for value in event["args"].values()}
    assert levels == {300}


@pytest.mark.parametrize("light", [False, True])
def test_a_gap_is_put_on_the_line_that_samples_show(light):
    finding = printed("explain", training("a.wspy", light=light))["findings"][0]
    assert (finding["rule"], finding["line"], finding["operator"]) == ("host_bound", LOADER, None)
    assert "Samples show the host in __next__ (dataloader.py)" in finding["evidence"]
    assert printed("explain", training("b.wspy", light=light, samples=False))["findings"][0]["line"] == MODEL


@pytest.mark.parametrize("older", [0, 64 * MIB])
def test_tensors_are_held_by_line_and_module(older):
    view = report(leaking("a.wspy", older=older), view="memory")
    assert rows(view["held"], "moment", "location", "module", "bytes", "blocks") == [
        ("failure", f"train.py:{MODEL}", "layers.*.up", 160 * MIB, 40),
        *[("failure", "(before recording)", None, older, None)] * bool(older),
    ]
    assert rows(view["allocator"], "peak_bytes", "peak_reserved_bytes", "failures") == [
        (older + 161 * MIB, 512 * MIB, 1)
    ]


def test_running_out_inside_the_allocator_is_the_first_finding():
    failure, growth, *_ = printed("explain", leaking("a.wspy"))["findings"]
    assert rows([failure, growth], "rule", "line") == [("out_of_memory", MODEL), ("memory_growth", MODEL)]
    assert failure["evidence"] == (
        "PyTorch found no room for 2.00 MiB at train.py:12. It had reserved 512 MiB, "
        "and tensors held 160 MiB, 160 MiB of it from this line."
    )
    assert "8.00 MiB a step" in growth["evidence"]


def test_the_ending_needs_only_the_failure_and_a_caught_one_does_not_count():
    assert report(leaking("a.wspy", tensors=False))["outline"][0]["ending"].startswith(
        "ran out of GPU memory"
    )
    job = Job()
    job.tensor("failure", 0, MIB, MIB, MIB)
    job.now += US
    job.run(0, US)
    assert report(job.write("b.wspy", status=1))["outline"][0]["ending"] == "exited with status 1"


def test_jax_fills_the_same_views():
    flax = FIXTURES / "libraries" / "flax_cnn.wspy"
    top = report(flax, view="operators")["operators"][:2]
    assert rows(top, "name", "phase") == [
        ("conv_general_dilated", "backward"),
        ("conv_general_dilated", "forward"),
    ]
    modules = report(flax, view="modules")
    (layer,) = (row for row in modules["modules"] if row["path"] == "train.Net.Conv_1")
    ranged = """FROM {} w JOIN frame f ON f.id = coalesce(w.capture_range, w.range)
        WHERE f.name LIKE '%/transpose(jvp(Net))/Conv_1/%'"""
    times = {"kernel": "gpu_ns", "copy": "duration_ns", "memset": "duration_ns"}
    assert layer["backward_ns"] == sum(
        sql(f"SELECT total({time}) {ranged.format(kind)}", flax)[0][0] for kind, time in times.items()
    )
    assert ("train.Net.Conv_*", 2) in rows(modules["folded_modules"], "path", "layers")
    assert ("loss.layer*", 4) in rows(
        report(FIXTURES / "jobs" / "jax", view="modules")["folded_modules"], "path", "layers"
    )


@needs_reference
def test_calls_times_and_flops_are_those_of_torch_profilers_own_table():
    view = report(REFERENCE / "jobs" / "finetune.pt.trace.json.gz", view="operators")
    printed_rows = (REFERENCE / "jobs" / "finetune.torch-profiler.txt").read_text().splitlines()
    theirs = {cells[0]: cells for cells in (re.split(r"\s{2,}", row.strip()) for row in printed_rows)}
    ours = {row["name"]: row for row in view["operator_names"]}
    assert len([name for name in theirs if name in ours]) == 8
    for name in theirs.keys() & ours.keys():
        assert ours[name]["gpu_ns"] / 1e6 == pytest.approx(
            float(theirs[name][6].removesuffix("ms")), abs=0.001
        )
        # Its counts of these include calls on the CPU's tensors.
        assert name in ("aten::copy_", "aten::add_") or ours[name]["calls"] == int(theirs[name][14])
    flops = sum(row["flops"] for row in view["operators"] if row["name"] == "aten::mm")
    assert flops == round(1000 * float(theirs["aten::mm"][15]))


def test_without_operators_the_views_say_how_to_get_them():
    for view in ("operators", "modules"):
        assert "--ops" in report(FIXTURES / "fault.wspy", view=view)["notes"][0]["text"]
