"""Real machine code for the tests of `inspect`, with counts that are worked out and not measured."""

import ctypes
import functools
import re
import struct
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from support import BUILD, ROOT, compose, run, scripted, standin, warpspy

NVCC = re.search(r"^WARPSPY_NVCC:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
NVDISASM = next((ROOT / ".tools/python").glob("lib/*/site-packages/nvidia/*/bin/nvdisasm"), None)
needs_nvdisasm = pytest.mark.skipif(not NVDISASM or not Path(NVCC).exists(), reason="needs nvcc and nvdisasm")

SOURCE = """\
__device__ __noinline__ float slow(float x) { return x * x + 1; }
__device__ float fetch(const float *table, int at)
{
    return __ldg(table + at); // <b>gathers</b>
}
extern "C" __global__ void gather(const float *table, float *out, int stride)
{
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    out[at] = slow(fetch(table, at * stride));
}
extern "C" __global__ void fill(float *out) { out[threadIdx.x] = 1; }
"""
COUNTS = (
    "executed",
    "threads",
    "enabled_threads",
    "sectors",
    "ideal_sectors",
    "wavefronts",
    "ideal_wavefronts",
    "divergent",
    "local_sectors",
)
WARPS = 1000


class Instruction(NamedTuple):
    kernel: str
    function: str
    offset: int  # In the function.
    opcode: str


@functools.cache
def compiled(source, *flags):
    """A cubin and its instructions, as nvdisasm lists them without any source lines."""
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "cubin")
        run(NVCC, "-cubin", "-O1", "-arch=sm_90", f"-I{ROOT}/tests/gpu/programs", *flags, "-o", cubin, source)
        found, start = [], None
        for line in run(NVDISASM, "-c", cubin).stdout.splitlines():
            if match := re.match(r"\s*\.section\s+\.text\.([^,]+)", line):
                kernel = match[1]
            elif match := re.match(r"([^.\s/]\S*):$", line):
                function, start = match[1], None
            elif (match := re.match(r"\s*/\*(\w+)\*/\s+(?:@\S+ )?(\w+)", line)) and match[2] != "NOP":
                start = int(match[1], 16) if start is None else start
                found.append(Instruction(kernel, function, int(match[1], 16) - start, match[2]))
        return cubin.read_bytes(), found


@functools.cache
def source_folder():
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "kernels.cu").write_text(SOURCE)
    return folder


def counts_of(instruction, by_opcode):
    """Each warp executes each instruction once, with all its threads, and is sampled there once."""
    plain = {"samples": 1, "executed": WARPS, "threads": 32 * WARPS, "enabled_threads": 32 * WARPS}
    return {**dict.fromkeys(COUNTS, 0), **plain, **by_opcode.get(instruction.opcode, {})}


STRIDED = {
    "LDG": {"sectors": 32 * WARPS, "ideal_sectors": 4 * WARPS},
    "STG": {"sectors": 4 * WARPS, "ideal_sectors": 4 * WARPS},
    "FFMA": {"samples": 80},
}
LOOP = "repeat=10 { launch=gather,1,2ms launch=fill,1,10us sync }"


def inspect(
    steps=LOOP, *options, folder="profile", by_opcode=STRIDED, flags=("-lineinfo",), refuse="", **more
):
    """Inspects the stand-in while it runs the kernels of SOURCE. Returns the finished command."""
    cubin, instructions = compiled(f"{source_folder().name}/kernels.cu", *flags)
    Path("kernels.cubin").write_bytes(cubin)
    with open("counts.txt", "w") as file:
        for each in instructions:
            counts = counts_of(each, by_opcode)
            print(
                each.kernel,
                each.function,
                len(cubin),
                each.offset,
                *(counts[key] for key in ("samples", *COUNTS)),
                file=file,
            )
    env = {**standin(instructions="counts.txt", refuse=refuse), **more.pop("env", {})}
    return warpspy(
        "inspect", "-o", folder, *options, *scripted(f"cubin=kernels.cubin {steps}"), env=env, **more
    )


def picks_key(symbol):
    """XXH3's 64 bits, as protocol/picks.h has them."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    return xxh3(symbol.encode(), ctypes.c_size_t(len(symbol)))


def code_rows(cubin, kernel, code):
    """For compose(): a module, and the fact that this kernel of it was picked."""
    yield "fact", {"key": "picks", "value": f"{picks_key(kernel)} 1 0 1"}
    for position in range(0, len(cubin), 64):
        words = struct.unpack("<8q", cubin[position : position + 64].ljust(64, b"\0"))
        yield (
            "code",
            {
                "code": code,
                "size": len(cubin),
                "position": position,
                **{f"word{n}": word for n, word in enumerate(words)},
            },
        )


def with_code(source, kernel, by_opcode=None, code=7):
    """A recording of only that kernel's code and, with `by_opcode`, its counts."""
    cubin, instructions = compiled(source, "-lineinfo")
    (symbol,) = {each.kernel for each in instructions if kernel in each.kernel}
    rows = [
        (
            "instruction",
            {"kernel": each.function, "offset": each.offset, "code": code, **counts_of(each, by_opcode)},
        )
        for each in instructions
        if by_opcode and each.kernel == symbol
    ]
    for _, row in rows:
        del row["samples"]
    return compose("code.wspy", *code_rows(cubin, symbol, code), *rows)
