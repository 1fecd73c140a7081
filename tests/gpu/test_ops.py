"""--ops on real jobs, against PyTorch's own profiler and allocator. $OUT, if set, gets the profiles."""

import contextlib
import json
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from peers.jobs import COMMANDS, Job
from support import ROOT, SCRIPTS, WARPSPY, environment, profile, python_with, report, sql, warpspy
from torching import Stacks

JOBS = SCRIPTS / "ops_jobs.py"
EAGER = ("finetune", "resnet", "generate")
PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm")
BATCH_COPY = ("aten::copy_", "[[64, 3, 224, 224], [64, 3, 224, 224], []]")


def job_environment():
    python_with("torchvision")
    path = {
        "PYTHONPATH": f"{ROOT}/python:{ROOT}/bench/jobs",
        "PATH": f"{WARPSPY.parent}:{os.environ['PATH']}",
    }
    return {**python_with("transformers"), **path}


def keep(folder):
    if "OUT" in os.environ and any(folder.iterdir()):
        shutil.copytree(folder, Path(os.environ["OUT"], "ops", folder.name), dirs_exist_ok=True)


@pytest.fixture(autouse=True)
def _kept(tmp_path):
    yield
    keep(tmp_path)


def line_of(text):
    (number,) = (number for number, line in enumerate(JOBS.read_text().splitlines(), 1) if text in line)
    return number


@pytest.fixture(scope="module")
def eager(tmp_path_factory):
    """The folder with each job's profile, and torch.profiler's operators in JOB.json. The jobs are built
    side by side, and measured in turn."""
    folder, env = tmp_path_factory.mktemp("eager"), environment(job_environment())
    with contextlib.ExitStack() as stack:
        stack.callback(keep, folder)
        jobs = {
            name: stack.enter_context(Job(sys.executable, JOBS, name, env=env, cwd=folder)) for name in EAGER
        }
        for job in jobs.values():
            job.await_ready()
        for name, job in jobs.items():
            (folder / f"{name}.json").write_bytes(job.process.communicate(b"\n", timeout=180)[0])
    return folder


def theirs(folder, job, key="operators"):
    return json.loads((folder / f"{job}.json").read_text())[key]


def shares_with_module(folder, work="SELECT stack, duration_ns FROM kernel"):
    """Of the kernels' time, by phase. The forward pass is what a `forward` runs, and the loss after it."""
    stacks, whole, named = Stacks(folder), Counter(), Counter()
    with_backward = {frame["forward"] for frame in stacks.frames.values()}
    for stack, ns in sql(f"SELECT stack, sum(duration_ns) FROM ({work}) GROUP BY 1", folder):
        node = stacks.node(stack)
        is_forward = any(each["name"].endswith("forward") for each in stacks.chain(stack, "python"))
        if node or is_forward or any(each["id"] in with_backward for each in stacks.chain(stack, "operator")):
            phase = "backward" if node else "forward"
            whole[phase] += ns
            named[phase] += ns if stacks.module(node.get("forward", stack)) else 0
    return {phase: named[phase] / whole[phase] for phase in whole}


def by_operator_and_shape(folder, key):
    totals = Counter()
    for each in report(folder, view="operators")["operators"]:
        if (each["name"] or "").startswith("aten::"):
            totals[each["name"], each["shapes"]] += each[key]
    return totals


@pytest.mark.alone
@pytest.mark.parametrize("job", EAGER)
def test_calls_by_operator_and_shape_are_torch_profilers(eager, job):
    expected = Counter((name, shapes) for name, shapes, ns, _ in theirs(eager, job) if ns)
    assert by_operator_and_shape(eager / job, "calls") == expected


@pytest.mark.alone
@pytest.mark.parametrize("job", EAGER)
def test_the_top_ten_have_torch_profilers_gpu_time(eager, job):
    """The two cannot record the same steps, and a pageable copy goes at the host's pace, which drifts by more
    than the tolerance. So that one is compared at equal pace, by the job's own clock."""
    ours, expected = by_operator_and_shape(eager / job, "gpu_ns"), Counter()
    for name, shapes, ns, _ in theirs(eager, job):
        expected[name, shapes] += ns
    top = dict(expected.most_common(10))
    if job == "resnet":
        under_ours, under_theirs = theirs(eager, job, "batch_copies_ns")
        top[BATCH_COPY] *= under_ours / under_theirs
    assert {key: ours[key] for key in top} == pytest.approx(top, rel=0.05)


@pytest.mark.alone
@pytest.mark.parametrize("job", EAGER)
def test_flops_of_matrix_products_are_exact(eager, job):
    operators = report(eager / job, view="operators")["operators"]
    expected = sum(flops for name, _, _, flops in theirs(eager, job) if name in PRODUCTS)
    assert sum(each["flops"] for each in operators if each["name"] in PRODUCTS) == expected > 0


@pytest.mark.alone
@pytest.mark.parametrize("job", EAGER)
def test_after_an_attach_nearly_all_work_has_a_module(eager, job):
    shares = shares_with_module(eager / job)
    assert set(shares) == ({"forward"} if job == "generate" else {"forward", "backward"})
    assert min(shares.values()) >= 0.95, shares


@pytest.mark.alone
def test_resnets_finding_names_the_line_that_awaits_its_batch(eager):
    findings = json.loads(warpspy("explain", "--format", "json", eager / "resnet-loop").stdout)["findings"]
    assert findings[0]["line"] == line_of("next(batches)")


@pytest.mark.parametrize("engine", [[], ["--light"]], ids=["cupti", "light"])
def test_a_graphs_nodes_have_modules(engine):
    profile("--ops", *engine, JOBS, "decode", env=job_environment())
    stacks, nodes = Stacks(), "SELECT stack, duration_ns FROM kernel WHERE graph IS NOT NULL"
    assert "model.layers.3.mlp.up_proj" in {stacks.module(stack) for stack, _ in sql(nodes)}
    assert engine or shares_with_module("profile", nodes)["forward"] >= 0.95


@pytest.mark.parametrize("expandable", [False, True])
def test_a_leak_has_the_line_and_bytes_of_pytorchs_snapshot(expandable):
    env = {**job_environment(), "PYTORCH_CUDA_ALLOC_CONF": f"expandable_segments:{expandable}"}
    done, _ = profile("--ops", JOBS, "leak", env=env)
    line, held = line_of("history.append"), report("profile", view="memory")["held"]
    assert held[0]["line"] == line
    ours = sum(each["bytes"] for each in held if each["line"] == line)
    assert ours == pytest.approx(json.loads(done.stdout)[str(line)], rel=0.01)


def test_running_out_of_memory_is_recorded_without_ops():
    profile(JOBS, "leak", env=job_environment())
    assert sql("SELECT action, bytes FROM tensor") == [("failure", 1024 * 4096 * 4)]


def test_200_attaches_leave_the_losses_as_they_were():
    python_with("torch")
    with Job(*COMMANDS["pytorch"]) as job:
        job.await_ready()
        for number in range(200):
            options = ["-d", "200ms"] if number % 40 == 39 else ["-d", "5ms", "--light"]
            done = job.attach("profile", "--ops", "--hold-limit", "10s", *options)
            assert done.status == 0 and done.detached, done.said
        job.finish()
    stacks = Stacks()
    assert {"0", "1", "2", "3"} <= {stacks.module(stack) for (stack,) in sql("SELECT stack FROM kernel")}
