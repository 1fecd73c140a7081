"""Kinds, names, lines and memory, on recordings of real jobs."""

import pytest
from support import FIXTURES, compose, report, sql, warpspy

JOBS = FIXTURES / "jobs"


def kinds(job):
    return {kind["kind"]: kind for kind in report(JOBS / job, view="kinds")["kinds"]}


@pytest.mark.parametrize(
    ("job", "kind", "share"),
    [("finetune", "elementwise", 0.44), ("finetune", "gemm", 0.38), ("resnet", "layout", 0.12)],
)
def test_the_share_of_a_kind(job, kind, share):
    assert kinds(job)[kind]["share"] == pytest.approx(share, abs=0.02)


def test_kinds_lead_with_the_steady_steps():
    """The autotuner's kernels take most of the whole run."""
    found = kinds("jax")
    nodes = report(JOBS / "jax", view="graphs")["nodes"]
    gemm_ns = sum(node["mean_ns"] for node in nodes if "gemm" in node["name"])
    assert next(iter(found)) == "gemm" and found["gemm"]["step_ns"] == pytest.approx(gemm_ns, rel=0.01)
    assert found["other"]["share"] > 0.5 and found["other"]["steady_share"] == 0
    assert kinds("compiled")["gemm"]["steady_share"] > 0.9 > kinds("compiled")["gemm"]["share"]
    assert found["gemm"]["top_kernel"] == "cutlass_80_tensorop_s1688gemm_128x64_32x6_nt_align4"
    filtered = report(JOBS / "jax", "--kernel", "gemm", view="kinds")["kinds"]
    assert [kind["steady_share"] for kind in filtered] == [None]


@pytest.mark.parametrize(
    ("job", "kind"), [("vgg", "convolution"), ("tuned_gpt", "gemm"), ("cupy_waves", "elementwise")]
)
def test_the_leading_kind_of_other_libraries_jobs(job, kind):
    assert report(FIXTURES / f"libraries/{job}.wspy", view="kinds")["kinds"][0]["kind"] == kind


def test_nccl_sets_up_in_a_range_that_ends():
    ranges = report(FIXTURES / "libraries/ranks", view="nvtx")["ranges"]
    (setup,) = (each for each in ranges if each["name"] == "ncclCommInitRankConfig")
    assert setup["timed_calls"] == 2 and not [each for each in ranges if each["depth"]]


def test_kinds_add_up_to_the_kernels():
    kernels = report(JOBS / "resnet")["kernels"]
    for key in ("total_ns", "calls"):
        assert sum(kind[key] for kind in kinds("resnet").values()) == sum(kernel[key] for kernel in kernels)


def test_fp32_without_tensor_cores_is_told_from_tf32_and_bf16():
    assert kinds("compiled")["gemm"]["plain_fp32_ns"] == kinds("compiled")["gemm"]["total_ns"]
    assert kinds("jax")["gemm"]["plain_fp32_ns"] == kinds("resnet")["gemm"]["plain_fp32_ns"] == 0


def test_a_compiled_job_has_only_its_own_lines():
    assert [line["location"] for line in report(JOBS / "compiled", view="lines")["lines"]] == [
        "real.py:81",
        "real.py:78",
    ]


@pytest.mark.parametrize("job", ["compiled", "generate"])
def test_stacks_leave_out_wrappers_and_generated_files(job):
    nodes = report(JOBS / job, view="stacks")["stacks"]
    frames = [node for node in nodes if node["kind"] == "python"]
    assert not [node for node in frames if "_call_impl" in node["name"] or "wrapper" in node["name"]]
    assert not [node for node in frames if "torchinductor" in node["source"] or node["source"][0] == "<"]
    assert f"{job}.<locals>.step" in [node["name"] for node in frames]
    assert sum(node["share"] for node in nodes if node["parent"] is None) == pytest.approx(1)


def own_line(*stacks):
    """The line shown for a kernel under the last of these stacks of (file, function), outermost first."""
    rows = []
    for stack in stacks:
        for depth, (file, name) in enumerate(stack):
            parent = len(rows) if depth else 0
            rows.append(
                ("frame", {"parent": parent, "kind": "python", "name": name, "source": file, "line": 1})
            )
    kernel = ("kernel", {"start": 1, "end": 2, "name": "k", "stack": len(rows)})
    return report(compose("a.wspy", *rows, kernel), view="lines")["lines"][0]["file"]


TORCH = "/venv/site-packages/torch/"
MAIN = ("train.py", "<module>")


@pytest.mark.parametrize(
    ("stack", "file"),
    [
        ([MAIN, ("<eval_with_key>.3", "forward")], "train.py"),
        ([MAIN, ("/cache/ab/c" + "ab2" * 17 + ".py", "call")], "train.py"),
        (
            [MAIN, (TORCH + "_inductor/runtime/triton_heuristics.py", "run"), ("<string>", "launcher")],
            "train.py",
        ),
        ([MAIN, ("/src/pytorch/torch/nn/modules/module.py", "Module._call_impl")], "train.py"),
        ([MAIN, ("/tmp/torch_geometric.nn.conv.sage_conv_propagate_om9zco29.py", "collect")], "train.py"),
        ([MAIN, ("timing.py", "timed.<locals>.wrapper")], "timing.py"),
        ([("<string>", "<module>"), (TORCH + "nn/functional.py", "relu")], "<string>"),
        ([MAIN, ("<ipython-input-3-1f>", "<module>")], "<ipython-input-3-1f>"),
        (
            [
                ("<string>", "<module>"),
                ("/usr/lib/python3.12/multiprocessing/spawn.py", "spawn_main"),
                ("/venv/site-packages/server/engine.py", "step"),
                ("/venv/site-packages/server/tools.py", "timed.<locals>.wrapper"),
            ],
            "/venv/site-packages/server/engine.py",
        ),
    ],
)
def test_the_own_line_of_a_stack(stack, file):
    assert own_line(stack) == file


def test_an_autograd_stack_is_not_given_to_one_of_several_callers():
    backward = (TORCH + "autograd/__init__.py", "backward")
    worker = [(TORCH + "autograd/function.py", "apply")]
    assert own_line([MAIN, backward], worker) == "train.py"
    assert own_line([MAIN, backward], [("other.py", "<module>"), backward], worker) == worker[0][0]


@pytest.mark.parametrize(("job", "mib"), [("leak", 2352), ("leak-expandable", 2344)])
def test_a_leak_is_held_by_its_line(job, mib):
    tables = report(JOBS / job, view="memory")
    top = tables["held"][0]
    assert (top["location"], top["line"], top["moment"], top["bytes"] >> 20) == (
        "real.py:89",
        89,
        "peak",
        mib,
    )
    assert sum(row["bytes"] for row in tables["held"]) == sum(row["peak_bytes"] for row in tables["memory"])


def allocations(*steps):
    """Each step is (line, address, bytes): an allocation, a release if bytes is 0, or a failure if None."""
    rows = [("frame", {"kind": "python", "name": "f", "source": "a.py", "line": line}) for line in (1, 2, 3)]
    for number, (line, address, size) in enumerate(steps, 1):
        call = {"start": 10 * number, "end": 10 * number + 5, "correlation": number, "stack": line}
        rows.append(("api", {**call, "name": "cudaMalloc", "result": 2 if size is None else 0}))
        block = {"time": 10 * number + 1, "correlation": number, "address": address, "bytes": size}
        action = {"action": "allocate" if size else "release", "memory_kind": "device", "device": 0}
        rows += [] if size is None else [("memory", {**block, **action})]
    return compose("a.wspy", *rows)


def held(*words):
    rows = report(*words, view="memory")["held"]
    return [(row["moment"], row["line"], row["bytes"], row["blocks"], row["end_bytes"]) for row in rows]


GROWTH = [(1, 16, 100), (2, 32, 500), (1, 48, 200), (3, 32, 0), (3, 64, 50)]


def test_held_memory_is_that_of_the_peak():
    assert held(allocations(*GROWTH)) == [
        ("peak", 2, 500, 1, 0),
        ("peak", 1, 300, 2, 300),
        ("peak", 3, 0, 0, 50),
    ]
    assert held("a.wspy", "--from", "45ns") == [("peak", 1, 300, 2, 300), ("peak", 3, 50, 1, 50)]


def test_held_memory_is_that_of_a_failure_unless_the_program_got_over_it():
    failed = [*GROWTH, (2, 0, None), (1, 16, 0)]
    assert held(allocations(*failed)) == [("failure", 1, 300, 2, 200), ("failure", 3, 50, 1, 50)]
    assert held(allocations(*failed, (2, 80, 1)))[0] == ("peak", 2, 500, 1, 1)


def test_a_blocking_asynchronous_copy_is_time_waited():
    (line,) = [line for line in report(JOBS / "decode", view="lines")["lines"] if line["line"] == 46]
    calls = {call["name"]: call["total_ns"] for call in report(JOBS / "decode")["api"]}
    assert line["waits"] == 2 * 130
    assert line["wait_ns"] == pytest.approx(
        calls["cudaMemcpyAsync"] + calls["cudaStreamSynchronize"], rel=0.01
    )


def text(*words, columns=""):
    return warpspy("report", *words, env={"COLUMNS": columns}).stdout


def test_a_harmless_probe_is_kept_out_of_the_summary():
    (error,) = report(JOBS / "leak-expandable")["errors"]
    assert (error["name"], error["harmless"]) == ("cuMemCreate", True)
    assert "NOT_PERMITTED" not in text(JOBS / "leak-expandable")
    assert "CUDA_ERROR_NOT_PERMITTED  a harmless probe" in text(JOBS / "leak-expandable", "--view", "api")


@pytest.mark.parametrize("results", [[800], [800, 800, 0], [2, 0]])
def test_other_failures_are_shown(results):
    calls = [("api", {"start": 1, "end": 2, "name": "cuMemCreate", "result": each}) for each in results]
    assert "Calls that failed" in text(compose("a.wspy", *calls))


@pytest.mark.parametrize("view", ["nvtx", "graphs"])
def test_nodes_without_a_range_are_mentioned(view):
    nodes = report(JOBS / "jax", view="graphs")["nodes"]
    share = sum(node["total_ns"] for node in nodes if not node["range"]) / sum(
        node["total_ns"] for node in nodes
    )
    assert f"take {share:.1%} of their graphs' time have no range" in text(JOBS / "jax", "--view", view)
    assert "no range" not in text(JOBS / "decode", "--view", view)


def test_a_short_name_has_the_type_of_the_data():
    for kernel in report(JOBS / "finetune")["kernels"]:
        arguments = kernel["name"].rpartition(">(")[0]
        assert "bfloat16" not in arguments.lower() or "bfloat16" in kernel["short_name"].lower()


def test_a_kernel_has_one_short_name_of_its_own_everywhere():
    job = JOBS / "finetune-counters"
    names = {kernel["short_name"]: kernel["name"] for kernel in report(job)["kernels"]}
    assert len(names) == len(report(job)["kernels"]) and any(name.endswith(" #2") for name in names)
    assert dict(sql("SELECT DISTINCT short_name, name FROM kernel", job)) == names
    for view, table in [("ranks", "kernels"), ("kinds", "kernel_kinds")]:
        rows = [row for row in report(job, view=view)[table] if row["name"][0] != "["]
        assert {row["short_name"]: row["name"] for row in rows} == names
    assert {
        line.rpartition("  ")[2] for line in text(job, "--view", "occupancy", "--all").splitlines()
    } >= set(names)
    assert {node["name"] for node in report(job, view="stacks")["stacks"] if node["kind"] == "kernel"} <= set(
        names
    )


def test_a_number_does_not_depend_on_which_kernel_is_asked_for_first():
    names = ["void a::scale(float*)", "scale", "void b::scale(float*)"]
    compose(
        "a.wspy",
        *[("kernel", {"start": 1, "end": 2 + i, "name": name, "stream": i}) for i, name in enumerate(names)],
    )
    for stream, short in enumerate(["scale", "scale #3", "scale #2"]):
        assert [kernel["short_name"] for kernel in report("a.wspy", "--stream", stream)["kernels"]] == [short]


def test_names_that_are_cut_stay_apart():
    lines = text(JOBS / "compiled", "--table", "kernels", "--kernel", "xmma", columns=80).splitlines()
    names = [line.split()[-1] for line in lines if "_cublas" in line or line.endswith("blas")]
    assert len(set(names)) == len(names) == 4 and max(map(len, lines)) <= 80


def test_counters_come_by_cost_and_fit_a_screen():
    summary = report(JOBS / "finetune-counters")
    assert summary["kernel_metrics"][0]["name"] == summary["kernels"][0]["name"]
    lines = text(JOBS / "finetune-counters", "--table", "kernel_metrics").splitlines()
    assert sum("nvjet" in line or "elementwise" in line for line in lines) == 4 * 7
    assert f"... and {len(summary['kernel_metrics']) - 28} more: --all shows them" in lines


@pytest.mark.parametrize(
    ("job", "view", "table"), [("jax", "nvtx", "ranges"), ("finetune", "stacks", "stacks")]
)
def test_a_long_tree_shows_its_costliest_rows(job, view, table):
    rows = report(JOBS / job, view=view)[table]
    shown = text(JOBS / job, "--view", view)
    assert f"... and {len(rows) - 40:,} more: --all shows them" in shown
    assert all(row["name"] in shown for row in sorted(rows, key=lambda row: -row["gpu_ns"])[:35])
    assert len(text(JOBS / job, "--view", view, "--all").splitlines()) > len(rows)


def test_a_line_that_only_waits_is_not_cut_off():
    frames = [("frame", {"kind": "python", "name": "f", "source": "a.py", "line": n}) for n in range(1, 32)]
    kernels = [
        ("kernel", {"start": 10 * n, "end": 10 * n + 5, "name": "k", "stack": n}) for n in range(1, 31)
    ]
    wait = ("api", {"start": 1, "end": 400, "name": "cudaDeviceSynchronize", "stack": 31, "thread": 1})
    shown = text(compose("a.wspy", *frames, *kernels, wait), "--view", "lines")
    assert "a.py:31" in shown and "... and 5 more" in shown


def test_a_native_line_has_no_parameters():
    frame = ("frame", {"kind": "native", "name": "xla::Run<void (int)>(std::function<void ()>) const"})
    compose("a.wspy", frame, ("kernel", {"start": 1, "end": 2, "name": "k", "stack": 1}))
    assert report("a.wspy", view="lines")["lines"][0]["location"] == "xla::Run<void (int)>"
