"""`ops_jobs.py JOB` runs a real job for test_ops.py, and prints as JSON what PyTorch itself says of it."""

import contextlib
import json
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import real
import torch

STEPS = 3
RESNET_STEPS = 24
# By resnet's own clock. The GPU is idle before each copy, and the call waits for it.
batch_copies_ns: list[int] = []


def resnet() -> real.Step:
    import torchvision
    from torchvision import transforms

    crop = transforms.Compose([transforms.RandomResizedCrop(224), transforms.ToTensor()])
    data = torchvision.datasets.FakeData(100000, (3, 256, 256), 1000, crop)
    batches = iter(torch.utils.data.DataLoader(data, 64, num_workers=2))
    model = torchvision.models.resnet50().cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)

    def step() -> object:
        images, labels = next(batches)
        began = time.perf_counter_ns()
        on_gpu = images.cuda()
        batch_copies_ns.append(time.perf_counter_ns() - began)
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(on_gpu), labels.cuda())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def leak() -> dict[str, int]:
    """The bytes that each line of this file holds when memory runs out."""
    torch.cuda.memory._record_memory_history(stacks="python", max_entries=1)
    torch.cuda.set_per_process_memory_fraction(0.03)
    layers = [torch.nn.Linear(4096, 4096), torch.nn.Tanh(), torch.nn.Linear(4096, 4096)]
    model, history = torch.nn.Sequential(*layers).cuda(), []
    held = Counter[str]()

    def count_held(*_: int) -> None:
        """At the failure itself, since the exception frees the tensors that only its expression held."""
        for block in (block for segment in torch.cuda.memory_snapshot() for block in segment["blocks"]):
            lines = [frame["line"] for frame in block.get("frames", []) if frame["filename"] == __file__]
            if block["state"] == "active_allocated" and lines:
                held[str(lines[0])] += block["size"]

    torch._C._cuda_attach_out_of_memory_observer(count_held)
    with contextlib.suppress(torch.cuda.OutOfMemoryError):
        while True:
            history.append(model(torch.randn(1024, 4096, device="cuda")).square().mean())
    return held


def repeat(step: real.Step, count: int) -> int:
    """Returns how long its batches took to copy."""
    batch_copies_ns.clear()
    torch.cuda.synchronize()
    for _ in range(count):
        step()
    torch.cuda.synchronize()
    return sum(batch_copies_ns)


def await_turn() -> None:
    print("ready", flush=True)
    sys.stdin.readline()


def compare(name: str, build: Callable[[], real.Step]) -> dict[str, Any]:
    """Records steps with an attach, and as many with torch.profiler. Lists its operators with GPU work."""
    import warpspy

    step, steps = build(), RESNET_STEPS if name == "resnet" else STEPS
    repeat(step, 3)
    await_turn()
    if name == "resnet":  # For its finding, which needs a loop, and batches that are not ready.
        with warpspy.profile("resnet-loop", quiet=True, ops=True):
            repeat(step, 16)
    with warpspy.profile(name, quiet=True, ops=True, hold_limit="10s"):
        under_ours = repeat(step, steps)
    with torch.profiler.profile(record_shapes=True, with_flops=True) as theirs:
        under_theirs = repeat(step, steps)
    operators = [
        (each.name, str(each.input_shapes), each.self_device_time_total * 1000, each.flops)
        for each in theirs.events()
        if each.name.startswith("aten::") and each.device_time_total
    ]
    return {"operators": operators, "batch_copies_ns": [under_ours, under_theirs]}


if __name__ == "__main__":
    torch.manual_seed(0)
    job = sys.argv[1]
    if job == "leak":
        print(json.dumps(leak()))
    elif job == "decode":
        repeat(real.decode(), STEPS)
    else:
        print(json.dumps(compare(job, {**real.JOBS, "resnet": resnet}[job])))
