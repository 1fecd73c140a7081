"""Scripts for a real PyTorch on the CPU, whose operators launch kernels on the stand-in."""

import os
from pathlib import Path

import pytest
from support import ROOT, STANDIN, sql

# `./setup --all` installs the oldest that is supported. WARPSPY_PYTORCH names the Python of another.
PYTHON = Path(os.environ.get("WARPSPY_PYTORCH", ROOT / ".tools/pytorch2.4/bin/python"))
needs_pytorch = pytest.mark.skipif(not PYTHON.exists(), reason="needs PyTorch")
# A wheel that has CUDA brings a real CUPTI, which does not work on the stand-in.
ENGINES = [["--light"]] if "WARPSPY_PYTORCH" in os.environ else [[], ["--light"]]

GPU = f'''\
"""Gives PyTorch a stand-in for a GPU."""
import ctypes, os, torch
from ctypes import byref, c_int64, c_void_p

def loaded(name):
    path = next(line.split()[-1] for line in open("/proc/self/maps") if line.endswith(f"/{{name}}\\n"))
    return ctypes.CDLL(path, os.RTLD_GLOBAL)

torch.set_num_threads(1)
library, _ = loaded("libtorch_cpu.so"), loaded("libc10.so")
cuda, glue = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("{STANDIN}/torch/libc10_cuda.so")
context, stream, observer = c_void_p(), c_void_p(), c_void_p()

def start(operators=""):
    """Each of these operators will launch one kernel."""
    add = library["_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"]
    glue.launch_in.restype = c_void_p
    observer.value = glue.launch_in(add, library["_ZNK2at14RecordFunction4nameEv"], operators.encode())
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    cuda.cuStreamCreate(byref(stream), 0)
    glue.launch_on(context, stream)

def hooks():
    """What an attach changes, and must put back."""
    glue.import_of.restype = c_void_p
    return glue.push(b"unheard"), glue.pop(), glue.import_of(0), glue.import_of(1)

def has_other_observers():
    library["_ZN2at14removeCallbackEm"](observer)
    return bool(library["_ZN2at18hasGlobalCallbacksEv"]() & 0xFF)

def report(address, size, allocated, reserved, device=0):
    glue.report(c_void_p(address), c_int64(size), c_int64(allocated), c_int64(reserved), device)
'''


def script(text):
    """The command that runs this, which can `import gpu`."""
    Path("site-packages").mkdir(exist_ok=True)
    Path("site-packages/gpu.py").write_text(GPU)
    Path("job.py").write_text('import sys; sys.path.insert(0, "site-packages"); import gpu, torch' + text)
    return [PYTHON, "job.py"]


class Stacks:
    """The frames of a profile, read without any view."""

    def __init__(self, folder="profile"):
        columns = "id, parent, kind, name, source, line, shapes, type, arguments, forward"
        rows = sql(f"SELECT {columns} FROM frame", folder)
        self.frames = {row[0]: dict(zip(columns.split(", "), row, strict=True)) for row in rows}

    def chain(self, frame, *kinds):
        """Innermost first."""
        while frame:
            if self.frames[frame]["kind"] in kinds:
                yield self.frames[frame]
            frame = self.frames[frame]["parent"]

    def operator(self, frame):
        return next(self.chain(frame, "operator"), {})

    def module(self, frame):
        """Its path, or else its class."""
        return next((each["name"] or each["type"] for each in self.chain(frame, "module")), None)

    def line(self, frame):
        lines = (each for each in self.chain(frame, "python") if each["source"].endswith("job.py"))
        return next(lines, {}).get("line")

    def node(self, frame):
        return next(self.chain(frame, "backward"), {})
