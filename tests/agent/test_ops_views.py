"""What the views make of a real PyTorch that ran on the stand-in."""

import json

import pytest
from support import not_sanitized, profile, report, standin, warpspy
from torching import ENGINES, needs_pytorch, script

pytestmark = [not_sanitized, needs_pytorch]

TRAINING = """
import time
from torch.utils.flop_counter import FlopCounterMode
class Slow(torch.utils.data.IterableDataset):
    def __iter__(self):
        while True:
            time.sleep(0.03)
            yield torch.ones(3, 9, 9)
block = lambda: torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh())
model = torch.nn.Sequential(torch.nn.Conv2d(3, 6, 3, stride=2), block(), block())
batches = iter(torch.utils.data.DataLoader(Slow(), num_workers=1))
gpu.start("aten::addmm aten::mm aten::tanh aten::convolution_backward")
for _ in range(20):
    batch = next(batches)
    model(batch).sum().backward()
gpu.has_other_observers()  # Nothing is launched from here on.
with FlopCounterMode(display=False) as counter:
    model(torch.ones(1, 3, 9, 9)).sum().backward()
print(*(f"{name}={flops}" for name, flops in counter.get_flop_counts()["Global"].items()))
"""


@pytest.mark.parametrize("engine", ENGINES)
def test_flops_are_pytorchs_own_and_a_gap_is_on_the_loaders_line(engine):
    done, _ = profile("--ops", *engine, *script(TRAINING), env=standin())
    theirs = dict(word.removeprefix("aten.").split("=") for word in done.stdout.split())
    operators = report("profile", view="operators")["operators"]
    for name in ("addmm", "mm", "convolution_backward"):
        assert sum(row["flops"] for row in operators if row["name"] == f"aten::{name}") == 20 * int(
            theirs[name]
        )
    modules = {row["path"]: row["launches"] for row in report("profile", view="modules")["modules"]}
    assert (modules["0"], modules["1.0"], modules["2"]) == (20, 60, 80)
    findings = json.loads(warpspy("explain", "--format", "json", "profile").stdout)["findings"]
    (gap,) = (finding for finding in findings if finding["rule"] == "host_bound")
    assert TRAINING.splitlines()[gap["line"] - 1].strip() == "batch = next(batches)"
    assert "dataloader.py" in gap["evidence"]
