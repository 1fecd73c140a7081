"""--ops, with the real agent and a real PyTorch on the stand-in."""

import json
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from attaching import PATIENT, Beside, thread_names
from support import (
    BUILD,
    ROOT,
    STANDIN,
    environment,
    eventually,
    not_sanitized,
    profile,
    ranges,
    report,
    run,
    scripted,
    sql,
    standin,
)
from torching import ENGINES, Stacks, needs_pytorch, script

pytestmark = [not_sanitized, needs_pytorch]


def record(text, *options):
    """Returns the stack of each kernel in turn, and what the program printed."""
    done, _ = profile("--ops", *(options or ENGINES[0]), "--log-file=log", *script(text), env=standin())
    assert "aoti" not in done.stderr
    assert sql("SELECT text FROM notice WHERE severity != 'info'") == []
    return [stack for (stack,) in sql("SELECT stack FROM kernel ORDER BY correlation")], done.stdout


def line_of(words):
    (number,) = (i for i, line in enumerate(Path("job.py").read_text().splitlines(), 1) if words in line)
    return number


TRAINING = """
class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = torch.nn.Linear(8, 32), torch.nn.Linear(32, 8)
    def forward(self, x):
        x = self.up(x)
        x = x.tanh()
        return self.down(x)
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(Block(), Block())
    def forward(self, x):
        return self.layers(x)
model, batch = Net().bfloat16(), torch.ones(4, 8, dtype=torch.bfloat16)
optimizer = torch.optim.SGD(model.parameters(), 0.1, foreach=True)
gpu.start("aten::addmm aten::mm aten::tanh aten::tanh_backward aten::sum aten::_foreach_add_")
for _ in range(3):
    output = model(batch)
    output.backward(torch.tanh(batch))
    optimizer.step()
"""


@pytest.mark.parametrize("engine", ENGINES)
def test_each_kernel_has_its_operator_and_module_and_backward_has_its_forward(engine):
    kernels, _ = record(TRAINING, *engine)
    stacks = Stacks()
    forward = [
        (*map(stacks.operator(stack).get, ("name", "shapes", "type")), stacks.module(stack))
        for stack in kernels[:7]
    ]
    assert forward == [
        ("aten::addmm", "[[32], [4, 8], [8, 32], [], []]", "bfloat16", "layers.0.up"),
        ("aten::tanh", "[[4, 32]]", "bfloat16", "layers.0"),
        ("aten::addmm", "[[8], [4, 32], [32, 8], [], []]", "bfloat16", "layers.0.down"),
        ("aten::addmm", "[[32], [4, 8], [8, 32], [], []]", "bfloat16", "layers.1.up"),
        ("aten::tanh", "[[4, 32]]", "bfloat16", "layers.1"),
        ("aten::addmm", "[[8], [4, 32], [32, 8], [], []]", "bfloat16", "layers.1.down"),
        ("aten::tanh", "[[4, 8]]", "bfloat16", None),
    ]
    backward = Counter(
        (
            node["name"],
            stacks.operator(stack)["name"],
            stacks.operator(made)["name"],
            stacks.module(made),
            stacks.line(made),
        )
        for stack in kernels
        if (node := stacks.node(stack)) and (made := node["forward"])
    )
    up, tanh, down = line_of("self.up(x)"), line_of("x.tanh()"), line_of("self.down(x)")
    expected = {}
    for layer in ("layers.0", "layers.1"):
        expected["TanhBackward0", "aten::tanh_backward", "aten::tanh", layer, tanh] = 3
        for part, line in ((f"{layer}.up", up), (f"{layer}.down", down)):
            expected["AddmmBackward0", "aten::mm", "aten::addmm", part, line] = (
                3 if part == "layers.0.up" else 6
            )
            expected["AddmmBackward0", "aten::sum", "aten::addmm", part, line] = 3  # For the bias.
    assert backward == expected
    assert [(each["name"], each["type"]) for each in stacks.chain(kernels[-1], "operator")] == [
        ("aten::_foreach_add_", "bfloat16"),
        ("Optimizer.step#SGD.step", None),
    ]
    calls = Counter(stacks.frames[stack]["name"] for (stack,) in sql("SELECT stack FROM operator"))
    assert (calls["aten::linear"], calls["AddmmBackward0"], calls["Optimizer.step#SGD.step"]) == (12, 12, 3)
    assert "aten::t" not in calls


def test_calls_by_operator_and_shape_are_those_of_pytorchs_own_profiler():
    names = "aten::addmm aten::mm aten::bmm aten::add aten::native_layer_norm aten::cat aten::convolution"
    _, printed = record(f"""
import json
layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
encoder = torch.nn.TransformerEncoder(layer, 2)
model = torch.nn.Sequential(torch.nn.Conv1d(5, 6, 3, stride=2, padding=1), encoder)
gpu.start("{names}")
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], record_shapes=True) as theirs:
    torch.cat([model(torch.ones(3, 5, 32)), torch.ones(1, 6, 16)]).sum().backward()
    torch.ones(1, 2, 3, 4, 5, 6, 7) + 1
print(json.dumps([(each.name, str(each.input_shapes)) for each in theirs.events()]))
""")
    stacks = Stacks()
    ours = [stacks.frames[stack] for (stack,) in sql("SELECT stack FROM operator")]
    theirs = Counter((name, shapes) for name, shapes in json.loads(printed) if name in names.split())
    assert Counter((each["name"], each["shapes"]) for each in ours if each["name"] in names.split()) == theirs
    assert {name for name, _ in theirs} == set(names.split())
    (convolution,) = (each for each in ours if each["name"] == "aten::convolution")
    assert convolution["arguments"] == "[[], [], [], [2], [1], [1], [0], [0], [1]]"


def test_modules_keep_their_own_names_when_called_alone_replaced_or_made_anew():
    kernels, printed = record("""
import gc, weakref
def pair(*names):
    return torch.nn.ModuleDict({name: torch.nn.Tanh() for name in names})
class Critic(torch.nn.Sequential): pass
class Temporary(torch.nn.Sequential):
    def forward(self, x):
        return torch.nn.Tanh()(super().forward(x))
x = torch.ones(1)
gpu.start("aten::tanh")
model = Temporary(torch.nn.Sequential(torch.nn.Tanh()))
model[0][0](x)
for number in range(50):  # These take each other's addresses.
    model[0] = torch.nn.Sequential()
    model[0].add_module(f"größe{number}", torch.nn.Tanh())
    model(x)
model[0][0] = torch.nn.Tanh()
model.forward = lambda x: model[0][0](x)
model(x)
del model.forward
critics = [Critic(torch.nn.Tanh()) for _ in range(2)]
for critic in critics:
    critic(x)
watched = weakref.ref(model)
del model
print(watched(), gc.isenabled())
""")
    stacks = Stacks()
    replaced = [name for number in range(50) for name in (f"0.größe{number}", "Tanh")]
    assert [stacks.module(stack) for stack in kernels] == [
        "0.0",
        *replaced,
        "0.größe49",
        "Critic.0",
        "Critic#3.0",
    ]
    assert printed == "None True\n"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_graphs_nodes_keep_what_they_had_at_capture(engine):
    kernels, _ = record(
        """
from ctypes import byref, c_void_p
model, graph, ready = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.Tanh()), c_void_p(), c_void_p()
gpu.start("aten::addmm aten::tanh")
gpu.cuda.cuStreamBeginCapture_v2(gpu.stream, 0)
model(torch.ones(5, 2))
gpu.cuda.cuStreamEndCapture(gpu.stream, byref(graph))
gpu.cuda.cuGraphInstantiateWithFlags(byref(ready), graph, 0)
for _ in range(2):
    gpu.cuda.cuGraphLaunch(ready, gpu.stream)
gpu.cuda.cuCtxSynchronize()
""",
        *engine,
    )
    stacks = Stacks()
    assert Counter((stacks.operator(stack)["name"], stacks.module(stack)) for stack in kernels) == {
        ("aten::addmm", "0"): 2,
        ("aten::tanh", "1"): 2,
    }
    assert sql("SELECT DISTINCT captured FROM operator") == [(1,)]


def test_odd_tensors_errors_threads_and_forks_disturb_nothing():
    kernels, printed = record("""
import os, threading, warnings
warnings.simplefilter("ignore")
nested = torch.nested.nested_tensor([torch.ones(2), torch.ones(3)])
gpu.start("aten::relu aten::neg")
nested.relu()
try:
    torch.ones(2, 3) @ torch.ones(2, 3)
except RuntimeError:
    pass
region = torch.profiler.record_function("é" * 500).__enter__()
torch.ones(1).neg()
ender = threading.Thread(target=region.__exit__, args=[None] * 3)
ender.start()
ender.join()
torch.ones(2).neg()
if not os.fork():
    os._exit(int(torch.nn.Identity()(torch.ones(7)).sum()))
print(os.waitstatus_to_exitcode(os.wait()[1]))
""")
    stacks = Stacks()
    chains = [
        [(each["name"], each["shapes"]) for each in stacks.chain(stack, "operator")] for stack in kernels
    ]
    assert chains[-3:] == [
        [("aten::relu", None)],
        [("aten::neg", "[[1]]"), ("é" * 127, None)],
        [("aten::neg", "[[2]]")],
    ]
    assert printed == "7\n"


TENSORS = """
class Hoarder(torch.nn.Module):
    def forward(self):
        torch.ones(1)
        gpu.report(0x7000, 512, 512, 2048, device=1)
gpu.start()
model = torch.nn.Sequential(Hoarder())
model[0]()
gpu.report(0x7000, -512, 0, 2048, device=1)
gpu.report(None, 1 << 40, 0, 2048)
"""


def test_tensors_have_their_line_and_module():
    record(TENSORS)
    stacks = Stacks()
    rows = sql("SELECT action, bytes, device, allocated, reserved, stack FROM tensor ORDER BY time")
    assert [(*row[:-1], stacks.line(row[-1]), stacks.module(row[-1])) for row in rows] == [
        ("allocate", 512, 1, 512, 2048, line_of("0x7000, 512"), "0"),
        ("release", 512, 1, 0, 2048, None, None),
        ("failure", 1 << 40, 0, 0, 2048, line_of("1 << 40"), None),
    ]


def test_without_ops_only_running_out_of_memory_is_recorded():
    failing = TRAINING + "gpu.report(0x7000, 512, 512, 2048); gpu.report(None, 1 << 40, 512, 2048); exit(1)"
    done, _ = profile(*ENGINES[0], *script(failing), env=standin(), status=1)
    assert "ran out of GPU memory" in done.stderr
    assert sql("SELECT action, bytes FROM tensor") == [("failure", 1 << 40)]
    assert sql("SELECT count(*) FROM operator") == [(0,)]


def test_a_program_without_pytorch_gets_stacks_and_is_told():
    profile("--ops", *scripted("launch=k,1 sync"), env=standin())
    assert ("info", "--ops found no PyTorch in this process") in sql("SELECT severity, text FROM notice")
    assert sql("SELECT count(*) FROM kernel WHERE stack") == [(1,)]


def test_an_unknown_pytorch_is_left_alone_and_named():
    unknown = shutil.copy(BUILD / "injection" / "libguest.so", Path("libtorch_cpu.so").resolve())
    profile("--ops", "env", f"LD_PRELOAD={unknown}", *scripted("launch=k,1 sync"), env=standin(), status=None)
    ((text,),) = sql("SELECT text FROM notice WHERE severity = 'failure'")
    assert "lacks _ZN2at17addGlobalCallback" in text and "2.4 to 2.16" in text
    assert sql("SELECT count(*) FROM kernel") == [(1,)]


def test_a_compiled_kernel_names_what_it_fused():
    Path(f"c{'a2' * 25}z.py").write_text("""\
def call(kernel):
    # Topologically Sorted Source Nodes: [y, z], Original ATen: [aten.add, aten.relu]
    stream0 = 0
    kernel.run(stream0)
    kernel.run(stream0)
""")
    kernels, _ = record(f"""
import c{"a2" * 25}z as generated
class Kernel:
    def run(self, _):
        gpu.glue.launch()
gpu.start()
for _ in range(3):
    with torch.profiler.record_function("region"):
        generated.call(Kernel())
""")
    stacks = Stacks()
    assert [stacks.operator(stack)["name"] for stack in kernels] == [
        "fused(aten.add, aten.relu)",
        "region",
    ] * 3
    calls = Counter(stacks.frames[stack]["name"] for (stack,) in sql("SELECT stack FROM operator"))
    assert calls == {"fused(aten.add, aten.relu)": 3, "region": 3}


def test_energy_is_that_of_nvmls_counter():
    env = {**standin(pci_address="0000:01:00.0"), "LD_LIBRARY_PATH": f"{STANDIN}:{STANDIN}/nvml"}
    profile("--ops", *scripted("launch=k,1 sync sleep=1500ms"), env=env)
    ((device, joules, ns),) = sql(
        "SELECT device, max(value) - min(value), max(time) - min(time) FROM level"
        " WHERE name = 'energy_joules' GROUP BY 1"
    )
    assert (device, joules / ns * 1e9) == (0, pytest.approx(250, rel=0.2))


LOOP = """
import os
torch.manual_seed(0)
def train(going):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1))
    optimizer, losses = torch.optim.SGD(model.parameters(), 1e-3), []
    while going(len(losses)):
        gpu.glue.push(b"step")
        optimizer.zero_grad()
        loss = (model(torch.randn(4, 8)) - 1).square().mean()
        loss.backward()
        optimizer.step()
        gpu.report(0x7000, 512, 512, 2048)
        gpu.cuda.cuCtxSynchronize()
        gpu.glue.pop()
        losses.append(loss.item())
    return losses
gpu.start("aten::addmm aten::mm")
train(lambda done: done < 1)
hooks = gpu.hooks()
print("ready", flush=True)
watched = train(lambda _: not os.path.exists("stop"))
print(watched == train(lambda done: done < len(watched)), gpu.hooks() == hooks, gpu.has_other_observers())
"""


def test_attaches_see_it_all_and_leave_no_trace():
    with subprocess.Popen(script(LOOP), env=environment(standin()), stdout=subprocess.PIPE, text=True) as job:
        try:
            assert job.stdout.readline() == "ready\n"
            for engine in ENGINES * 2:
                words = ("attach", job.pid, "--ops", "-d", "0", "-o", "profile", "--force", *PATIENT, *engine)
                with Beside(*words) as command:
                    command.await_saying("recording process")
                    eventually(lambda: sql("SELECT count(*) FROM kernel")[0][0] > 100)
                    command.finish(signal.SIGINT)
                stacks = Stacks()
                kernels = [stack for (stack,) in sql("SELECT stack FROM kernel ORDER BY correlation")][10:-10]
                assert {
                    (bool(stacks.node(each)), stacks.module(stacks.node(each).get("forward", each)))
                    for each in kernels
                } == {(backward, module) for backward in (False, True) for module in "02"}
                assert set(ranges(report("profile"))) == {"step"}
                assert sql("SELECT DISTINCT bytes FROM tensor") == [(512,)]
            eventually(lambda: not {"warpspy-lulls", "warpspy-energy"} & set(thread_names(job.pid)))
            Path("stop").touch()
            assert job.communicate(timeout=100)[0] == "True True False\n"
        finally:
            job.kill()


def test_a_block_has_its_operators_and_ranges_from_its_first_call():
    command = script(f"""
import warpspy
model, batch = torch.nn.Sequential(torch.nn.Tanh()), torch.ones(3)
gpu.start("aten::tanh")
with warpspy.profile("profile", quiet=True, ops=True, light={ENGINES[0] != []}):
    gpu.glue.push(b"first")
    model(batch)
    gpu.glue.pop()
""")
    run(*command, env={**standin(), "PYTHONPATH": ROOT / "python", "PATH": BUILD / "bin"})
    stacks, ((stack,),) = Stacks(), sql("SELECT stack FROM kernel")
    assert (stacks.operator(stack)["shapes"], stacks.module(stack)) == ("[[3]]", "0")
    assert ranges(report("profile")) == {"first": (1, 1)}


OVERLOADS = """
gpu.start("aten::sum aten::mul aten::arange")
x = torch.ones(2, 3, requires_grad=True)
with torch.profiler.profile(record_shapes=True, activities=[torch.profiler.ProfilerActivity.CPU]) as theirs:
    torch.ops.aten.mul.Scalar(x, 2).sum().backward()
    torch.arange(5)
names = ("aten::sum", "aten::mul", "aten::arange")
print(__import__("json").dumps([(e.name, str(e.input_shapes)) for e in theirs.events() if e.name in names]))
"""


def test_a_call_that_is_passed_on_to_an_overload_counts_as_in_torch_profiler():
    _, printed = record(OVERLOADS)
    stacks = Stacks()
    calls = [stacks.frames[stack] for (stack,) in sql("SELECT stack FROM operator")]
    theirs = Counter(map(tuple, json.loads(printed)))
    assert (
        Counter((each["name"], each["shapes"]) for each in calls if each["name"] in dict(theirs.keys()))
        == theirs
    )
    assert theirs["aten::sum", "[[2, 3], []]"] == 1
    assert {stacks.frames[each["forward"]]["name"] for each in calls if each["forward"]} == {"aten::mul"}
