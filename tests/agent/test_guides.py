"""The walk-through and the skill file, followed with a real PyTorch on the stand-in."""

import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import imports
import pytest
from guides import SKILL, WALKTHROUGH, commands, follow
from support import FIXTURES, ROOT, environment, eventually, not_sanitized, scripted, standin, warpspy
from torching import PYTHON, needs_pytorch, script

pytestmark = [not_sanitized, needs_pytorch, pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")]

TRAINING = """
import time
gpu.start("aten::addmm aten::mm aten::tanh")
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Tanh())
gpu.report(4096, 512, 512, 1 << 21)
for _ in range(20):
    time.sleep(0.01)
    model(torch.ones(4, 8)).sum().backward()
    gpu.cuda.cuCtxSynchronize()
"""


def with_script(name):
    Path(script(TRAINING)[1]).rename(name)
    return {**standin(), "PATH": f"{PYTHON.parent}:{os.environ['PATH']}"}


def test_the_walkthrough_runs_as_typed():
    printed = follow(WALKTHROUGH, with_script("vit.py"))
    assert printed["warpspy diff before after"].startswith("A step went from")
    assert "vit.py:" in printed["warpspy explain after"]


def test_the_skill_runs_as_typed_and_names_only_what_exists():
    Path("trace.json.gz").write_bytes(gzip.compress(imports.TORCH.read_bytes()))
    words = scripted("launch=k sync touch=ready repeat=100000 { launch=k,10 sync sleep=1ms }")
    with subprocess.Popen(words, env=environment(standin())) as job:
        try:
            eventually(Path("ready").exists)
            printed = follow(SKILL, {**with_script("train.py"), "PID": str(job.pid)})
        finally:
            job.kill()
    selected = [text for line, text in printed.items() if "| jq" in line]
    assert selected and all(text.startswith(("{\n", "[\n  {")) for text in selected), selected
    known = set(re.findall(r"[\w-]+", (ROOT / "tests" / "interface.txt").read_text()))
    keys = re.search(r"map\(\{(.*?)\}", SKILL.read_text())[1].split(", ")
    assert {*keys, *re.findall(r"`([a-z_]+|--[a-z-]+)[` ]", SKILL.read_text())} - known <= {
        "null",
        "warpspy",
        "inspect",
        "view",
        "top",
        "watch",
    }


@pytest.mark.parametrize("page", [ROOT / "README.md", WALKTHROUGH], ids=["readme", "walkthrough"])
def test_the_output_that_is_shown_is_that_of_the_real_recording(page):
    shown = [(line.split(), lines) for line, lines in commands(page) if lines]
    assert shown
    for (_, verb, *rest), lines in shown:
        words = ["report"] if verb.startswith("-") else [verb, *(word for word in rest if word != "before")]
        printed = warpspy(*words, FIXTURES / "libraries" / "vit.wspy").stdout
        assert [line for line in lines if line.removesuffix("...") not in printed] == []
