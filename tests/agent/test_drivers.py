"""The light engine on the files of real drivers. They find no GPU, so every call fails, but only after
passing the entry point."""

import re
import shutil
import struct
import sys
from pathlib import Path

import pytest
from support import AGENT, ROOT, not_sanitized, report, run, sql

DRIVERS = {
    version: ROOT / ".tools/drivers" / version / "cuda-compat/libcuda.so.1"
    for version in ("575.57.08", "595.45.04")
}
# Calls that put work on a GPU, wait for it or allocate. Those of CUDA 3.1, with 32-bit addresses, have a _v2.
WORK = re.compile(
    r"cu(Launch|GraphLaunch|GraphInstantiate|Memcpy|Memset|MemAlloc|MemFree|MemHostAlloc|MemCreate|MemRelease"
    r"|(Ctx|Stream|Event)Synchronize|EventRecord|StreamWaitEvent|StreamBeginCapture|CtxDestroy)\w*"
)
CALL_EACH = """
import ctypes, sys
driver = ctypes.CDLL("libcuda.so.1")
ctypes.CDLL(sys.argv[1]).InitializeInjection()
zeros = ctypes.create_string_buffer(256)
print(*(getattr(driver, name)(zeros if "3DPeer" in name else None, *[None] * 10) for name in sys.argv[2:]))
"""
pytestmark = not_sanitized


@pytest.fixture(params=DRIVERS)
def driver(request):
    if not DRIVERS[request.param].exists():
        pytest.skip("needs the drivers in .tools")
    return DRIVERS[request.param]


def functions_of(driver):
    """The place of each in the file, which is its address too."""
    listed = [line.split() for line in run("nm", "-D", "--defined-only", driver).stdout.splitlines()]
    return {name: int(address, 16) for address, kind, name in listed if kind == "T"}


def call_each(driver, names, output="profile"):
    Path("profile").mkdir(exist_ok=True)
    env = {"LD_LIBRARY_PATH": driver.parent, "WARPSPY_LIGHT": "on", "WARPSPY_OUTPUT": output}
    return run(sys.executable, "-c", CALL_EACH, AGENT, *names, env=env).stdout.split()


def test_every_entry_point_is_followed(driver):
    functions = functions_of(driver)
    old = re.compile(r"cuMem(cpy(?!3DBatch|Batch)|set|Alloc|Free)")
    names = [
        name
        for name in functions
        if WORK.fullmatch(name) and not (old.match(name) and f"{name}_v2" in functions)
    ]
    assert len(names) > 120 and {"cuLaunchKernel_ptsz", "cuMemcpyHtoD_v2_ptds"} < set(names)
    results = call_each(driver, names)
    assert results == call_each(driver, names, output="")
    seen = sql("select name, result from api order by correlation")
    plain = [re.sub(r"(_v\d)?(_pt(sz|ds))?$", "", name) for name in names]
    assert seen == list(zip(plain, map(int, results), strict=True))


def find(code, start, pattern):
    return code.index(bytes.fromhex(pattern), start, start + 96)


def without_the_flag(code, start):
    code[find(code, start, "00ba1c32")] ^= 1


def with_a_jump_first(code, start):
    code[start : start + 5] = bytes.fromhex("e900000000")


def with_a_direct_call(code, start):
    at = find(code, start, "ff15")
    code[at : at + 2] = bytes.fromhex("90e8")


def with_arguments_changed(code, start):
    at = find(code, start, "4889e5")
    code[at : at + 3] = bytes.fromhex("4889f7")


def with_the_slot_in_code(code, start):
    at = find(code, start, "ff15") + 2
    struct.pack_into("<i", code, at, -(at + 4) % 8)


def with_the_flag_for_a_slot(code, start):
    flag = find(code, start, "813d")
    place = (flag + 10 + struct.unpack_from("<i", code, flag + 2)[0]) & ~7
    at = find(code, start, "ff15") + 2
    struct.pack_into("<i", code, at, place - (at + 4))


def with_stack_arguments_mixed_up(code, start):
    code[find(code, start, "ff7528") + 2] = 0x20


@pytest.mark.parametrize(
    ("name", "alter", "reason"),
    [
        ("cuLaunchKernel", without_the_flag, "code of a form"),
        ("cuMemcpyDtoHAsync_v2_ptsz", with_a_jump_first, "code of a form"),
        ("cuGraphLaunch", with_a_direct_call, "code of a form"),
        ("cuStreamSynchronize", with_arguments_changed, "code of a form"),
        ("cuMemAlloc_v2", with_the_slot_in_code, "not in the driver's writable data"),
        ("cuCtxDestroy_v2", with_the_flag_for_a_slot, "leads out of the driver"),
        ("cuLaunchKernel", with_stack_arguments_mixed_up, "did not arrive as it was made"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_an_altered_driver_is_refused(driver, name, alter, reason):
    code = bytearray(driver.read_bytes())
    alter(code, functions_of(driver)[name])
    altered = Path("altered/libcuda.so.1").absolute()
    altered.parent.mkdir()
    altered.write_bytes(code)
    assert call_each(altered, ["cuCtxSynchronize"]) == ["3"]
    shutil.rmtree(altered.parent)
    ((severity, text),) = sql("select severity, text from notice")
    assert severity == "failure" and name in text and reason in text
    assert report("profile")["api"] == []
