"""--stacks and --cpu-profiling, with the real agent on the stand-in."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import (
    KERNEL_CLASS,
    ROOT,
    interpreter,
    not_sanitized,
    profile,
    report,
    scripted,
    standin,
    warpspy,
)

SCRIPT = """\
import ctypes, sys, threading
sys.path.insert(0, "site-packages")
import package
cuda = ctypes.CDLL("libcuda.so.1")  # Calls through it release the GIL.
context = ctypes.c_void_p()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
def fill():
    cuda.cuCtxSetCurrent(context)
    cuda.cuMemsetD8Async(ctypes.c_size_t(4096), 0, ctypes.c_size_t(64), None)
def größe_测():
    for _ in range(3):
        yield cuda.cuMemsetD8Async(ctypes.c_size_t(4096), 0, ctypes.c_size_t(64), None)
def deep(levels):
    return deep(levels - 1) if levels else fill()
fill()
list(größe_测())
package.call(cuda.cuMemsetD8Async, ctypes.c_size_t(4096), 0, ctypes.c_size_t(64), None)
deep(400)
worker = threading.Thread(target=fill)
worker.start()
worker.join()
for number in range(20):
    exec(compile("\\n" * number + "cuda.cuCtxSynchronize()", "made.py", "exec"))
"""


def profile_script(python, *options):
    Path("site-packages").mkdir()
    Path("site-packages/package.py").write_text("def call(function, *arguments):\n    function(*arguments)\n")
    Path("script.py").write_text(SCRIPT, encoding="utf-8")
    profile(*options, python, "script.py", env=standin())
    return report("profile", view="lines")["lines"]


def query(sql):
    (rows,) = (
        value
        for key, value in json.loads(warpspy("sql", "--format", "json", "profile", sql).stdout).items()
        if key != "notes"
    )
    return rows


@not_sanitized
@pytest.mark.parametrize("minor", range(10, 15))
def test_work_is_tied_to_the_users_python_line(minor):
    lines = profile_script(interpreter(minor), "--stacks")
    assert {
        line["location"]: (line["function"], line["transfers"]) for line in lines if line["transfers"]
    } == {
        "script.py:10": ("fill", 3),
        "script.py:13": ("größe_测", 3),
        "script.py:18": ("<module>", 1),
    }
    # Each of these code objects is freed before the next is made, often at the same address.
    assert sorted(line["line"] for line in lines if line["waits"]) == list(range(1, 21))


PRELUDE = SCRIPT.partition("def größe")[0].replace("import package", "")


def profile_lines(python, script):
    Path("script.py").write_text(PRELUDE + script)
    profile("--stacks", python, "script.py", env=standin())
    return {line["location"]: line["transfers"] for line in report("profile", view="lines")["lines"]}


@not_sanitized
@pytest.mark.parametrize("minor", range(10, 15))
def test_code_at_a_reused_address_has_its_own_file_and_line(minor):
    script = """
work = "cuda.cuMemsetD8Async(ctypes.c_size_t(4096), 0, ctypes.c_size_t(64), None)"
fill()
for number in range(100):
    exec(compile(work, f"case{number}.py", "exec"))
for number in range(1, 4):
    exec(compile("x = 1\\n" * 20 + "\\n" * number + work, "long.py", "exec"))
"""
    expected = [f"case{number}.py:1" for number in range(100)] + [f"long.py:{line}" for line in (22, 23, 24)]
    lines = profile_lines(interpreter(minor), script)
    assert {place: lines.get(place) for place in expected} == dict.fromkeys(expected, 1)


@not_sanitized
@pytest.mark.parametrize("minor", range(10, 15))
def test_frames_that_python_hides_are_skipped(minor):
    script = """
class Layer:
    def __init__(self):
        fill()
def build():
    for _ in range(200):  # Enough for the call to be specialised.
        Layer()
build()
"""
    profile_lines(interpreter(minor), script)
    frames = query("select name, source from frame where kind = 'python'")
    assert {Path(frame["source"]).name for frame in frames} == {"script.py"}
    assert sum(frame["name"].endswith("__init__") for frame in frames) == 1


@not_sanitized
@pytest.mark.parametrize(
    ("work", "names"), [("cuda.cuCtxSynchronize", ("backward", "<module>")), ("hook", ("wait", "backward"))]
)
def test_autograd_work_is_put_down_to_the_backward_call_whatever_other_threads_do(work, names):
    Path("site-packages/torch/autograd").mkdir(parents=True)
    Path("site-packages/torch/autograd/__init__.py").write_text("def backward(step):\n    step()\n")
    script = f"""
import torch.autograd
libc = ctypes.CDLL(None)
{KERNEL_CLASS}
kernel = Kernel(b"seed", 100)
def wait(_):
    cuda.cuCtxSynchronize()
hook = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(wait)
def step():
    cuda.cuCtxSetCurrent(context)
    cuda.cuLaunchKernel(ctypes.byref(kernel), 1, 1, 1, 1, 1, 1, 0, None, None, None)
    loader = threading.Thread(target=fill)
    loader.start()
    loader.join()
    libc.prctl(15, b"pt_autograd_0")  # A new thread has its maker's name.
    worker = ctypes.c_ulong()
    libc.pthread_create(ctypes.byref(worker), None, WORK, None)
    libc.pthread_join(worker, None)
torch.autograd.backward(step)
"""
    profile_lines(sys.executable, script.replace("WORK", work))
    waits = query(
        "select f.name, p.name as caller from api a join frame f on f.id = a.stack"
        " join frame p on p.id = f.parent where a.name = 'cuCtxSynchronize'"
    )
    assert [tuple(wait.values()) for wait in waits] == [names]


@not_sanitized
def test_all_frames_puts_native_ones_inside_python_ones():
    lines = profile_script(sys.executable, "--stack-frames", "all")
    assert "script.py:13" in [line["location"] for line in lines]
    pairs = query("select distinct p.kind as outer_kind, c.kind from frame c join frame p on p.id = c.parent")
    assert {(pair["outer_kind"], pair["kind"]) for pair in pairs} == {
        ("python", "python"),
        ("python", "native"),
        ("native", "native"),
    }


def test_native_names_are_stored_in_the_recording():
    program, *steps = scripted("launch=k,5 sync")
    shutil.copy(program, "copy")
    profile("--stacks", "./copy", *steps, env=standin())
    Path("copy").unlink()
    top = report("profile", view="lines")["lines"][0]
    assert top["kernels"] == 5
    assert top["file"].endswith(".c") and top["line"] > 0
    assert list((ROOT / "tests" / "standin").rglob(Path(top["file"]).name))
    assert query("select count(*) as found from frame where name = 'main'") == [{"found": 1}]


def test_an_unfinished_kernel_is_listed_with_its_line():
    steps = scripted("launch=stuck,1,60s sleep=300ms kill")
    done, summary = profile("--stacks", *steps, env=standin(), status=-9)
    (stuck,) = summary["unfinished"]
    assert re.fullmatch(r"\w+\.c:\d+", stuck["location"]) and stuck["location"] in done.stderr


def test_without_stacks_the_view_says_how_to_get_them():
    profile(*scripted("launch=k sync"), env=standin())
    assert "--stacks" in warpspy("report", "--view", "lines", "profile").stdout


@not_sanitized
def test_threads_too_many_to_sample_are_mentioned():
    steps = scripted("init repeat=1030 { background { sleep=60s } } sleep=300ms")
    assert "over 1024 threads" in profile("--cpu-profiling", *steps, env=standin())[0].stderr


@not_sanitized
def test_running_threads_are_sampled_and_sleeping_ones_left_alone():
    Path("spin.py").write_text(
        "import ctypes, time\n"
        "ctypes.CDLL('libcuda.so.1').cuInit(0)\n"
        "while time.process_time() < 0.5: pass\n"
        "print(ctypes.CDLL(None).usleep(300000))\n"
    )
    done, _ = profile("--cpu-profiling", sys.executable, "spin.py", env=standin())
    assert done.stdout == "0\n"
    (sampled,) = query("select sum(weight_ns) as ns from cpu_sample")
    assert 0.1e9 < sampled["ns"] < 0.6e9
    assert query("select 1 from frame where name = '_PyEval_EvalFrameDefault' limit 1")


@not_sanitized
@pytest.mark.parametrize("minor", range(10, 15))
def test_ops_finds_modules_on_the_stack_and_samples_what_keeps_the_gpu_idle(minor):
    Path("torch/nn/modules").mkdir(parents=True)
    Path("torch/nn/modules/module.py").write_text("def _wrapped_call_impl(self, work):\n    work()\n")
    script = """
import time
from torch.nn.modules.module import _wrapped_call_impl
class Layer: pass
def größe_laden():
    time.sleep(0.3)
def spin(until):
    while time.monotonic() < until:
        exec(compile("[number for number in range(9)]", "made.py", "exec"))
_wrapped_call_impl(Layer(), fill)
größe_laden()
spin(time.monotonic() + 0.3)
"""
    Path("script.py").write_text(PRELUDE + script)
    profile("--ops", interpreter(minor), "script.py", env=standin())
    assert query("select type from frame where kind = 'module'") == [{"type": "Layer"}]
    places = query(
        "select distinct name, line from cpu_sample join frame on frame.id = stack"
        " where idle and source like '%script.py'"
    )
    sleep = (PRELUDE + script).splitlines().index("    time.sleep(0.3)") + 1
    assert {"name": "größe_laden", "line": sleep} in places
    assert {place["line"] for place in places if place["name"] == "spin"} & {sleep + 2, sleep + 3}


PAUSES = """\
import gc, time
class Slow:
    def __del__(self):
        time.sleep(0.1)
def load():
    time.sleep(0.1)
fill()
load()
litter = Slow()
litter.loop = litter
del litter
fill()
gc.collect()
fill()
"""


@not_sanitized
@pytest.mark.parametrize("minor", range(10, 15))
def test_a_pause_is_sampled_and_garbage_collection_is_named(minor):
    Path("script.py").write_text(PRELUDE + PAUSES)
    profile("--ops", interpreter(minor), "script.py", env=standin())
    frames = (
        "cpu_sample join frame inner_ on inner_.id = stack join frame outer_ on outer_.id = inner_.parent"
    )
    seen = {(row["a"], row["b"]) for row in query(f"select outer_.name a, inner_.name b from {frames}")}
    assert {(a.split(".")[-1], b) for a, b in seen} >= {
        ("<module>", "load"),
        ("__del__", "garbage collection"),
    }
    assert ("load", "garbage collection") not in seen
