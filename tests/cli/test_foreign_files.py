"""Files that warpspy does not read are named for what they are."""

import gzip
import os
import shutil
from pathlib import Path

import pytest
from support import FIXTURES, REFERENCE, calls, needs_reference, report, warpspy

TABLE = b'"ID","Process ID","Process Name","Host Name"\n'


def refusal(*paths):
    return warpspy("report", *paths, status=2).stderr


@pytest.mark.parametrize(
    "content, kind",
    [
        (b'<?xml version="1.0"?>\n<session version="2" name="run.nvvp"/>', "a Visual Profiler session"),
        (TABLE, "a table of Nsight Compute's"),
        (gzip.compress(TABLE, mtime=0), "a table of Nsight Compute's"),
        ('{"traceEvents": []}'.encode("utf-16"), "JSON in UTF-16"),
        (gzip.compress((FIXTURES / "matrixMul.wspy").read_bytes(), mtime=0), "packed with gzip"),
        (b'Notes on "traceEvents" and <session version=', "not a profile"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_named_by_its_content(content, kind):
    Path("run.nvvp").write_bytes(content)
    assert kind in refusal("run.nvvp")
    assert kind in warpspy("nvprof", "-i", "run.nvvp", status=20).stderr


@pytest.mark.parametrize("name", ["html", "perfetto", "pprof", "sqlite"])
def test_our_own_exports_are_named(name):
    warpspy("export", FIXTURES / "matrixMul.wspy", "--format", name, "-o", "file")
    assert "that warpspy exported" in refusal("file")


@needs_reference
@pytest.mark.parametrize(
    "pattern, kind",
    [
        ("ncu/*.csv", "Nsight Compute"),
        ("nsys/*.csv", "nsys stats"),
        ("nvprof/pre-*", "before CUDA 7.5"),
    ],
)
def test_other_peoples_files_are_named(pattern, kind):
    paths = list((REFERENCE / "peer-files").glob(pattern))
    assert paths
    for path in paths:
        Path("file").write_bytes((gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()))
        assert kind in refusal("file"), path


def test_a_folder_without_a_profile_is_no_success():
    os.makedirs("logs/plugins/profile")
    assert calls(report("logs")) == {}
    Path("logs/notes").write_text("text")
    assert "only other files" in refusal("logs")
    Path("logs/plugins/profile/rank0.csv").write_bytes(TABLE)
    for words in (["explain"], ["export", "-o", "x.json"], ["view"], ["diff", FIXTURES / "matrixMul.wspy"]):
        assert "profile/rank0.csv is a table of" in warpspy(*words, "logs", status=2).stderr
    assert "Nsight Compute" in refusal(FIXTURES / "matrixMul.wspy", "logs")
    assert "Nsight Compute" in warpspy("nvprof", "-i", "logs", status=20).stderr


def test_a_folder_of_runs_points_to_one():
    os.makedirs("runs/first")
    shutil.copy(FIXTURES / "matrixMul.wspy", "runs/first")
    assert refusal("runs").endswith("such as runs/first\n")
