"""docs/walkthrough.md, as typed, on a real GPU."""

import json
import shutil

import pytest
from guides import WALKTHROUGH, follow
from support import ROOT, python_with

pytestmark = [pytest.mark.gpu, pytest.mark.alone]


def test_the_first_findings_advice_makes_the_job_faster():
    shutil.copytree(ROOT / "examples" / "jobs", ".", dirs_exist_ok=True)
    printed = follow(WALKTHROUGH, python_with("timm"))
    assert "tensor cores idle" in printed["warpspy explain before"].splitlines()[0]
    before, after = (json.loads(printed[f"python3 vit.py{change}"])["mean_ms"] for change in ("", " tf32"))
    assert after < before and ": -" in printed["warpspy diff before after"].splitlines()[0]
