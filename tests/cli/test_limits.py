"""Input past a stated limit is refused, and input just within one is read, in little memory and time."""

import ctypes
import re
import resource
import struct
import sys
from pathlib import Path

import pytest
from nvprof_files import Profile
from support import FIXTURES, WARPSPY, generate, not_sanitized, report, run, warpspy
from viewing import Viewer, rows

pytestmark = not_sanitized
MIB = 1 << 20
DEVICE, LAUNCH = 8, 13  # Kinds of row.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def cap(pid=0):
    """The time is CPU time, so that a busy machine changes nothing."""
    resource.prlimit(pid, resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))
    resource.prlimit(pid, resource.RLIMIT_CPU, (20, 20))


def capped(*words, status=2, **options):
    return warpspy(*words, status=status, preexec_fn=cap, **options).stderr


def chunk(kind, rows, body=b""):
    """One with no columns, so that all its values are unknown."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint32
    head = struct.pack("<4sHHIIqqI", b"WSck", kind, 0, rows, len(body), -1, -1, xxh3(body, len(body)))
    return head + struct.pack("<I", xxh3(head, len(head))) + body


def strings(count, size):
    """A chunk of long strings in a few bytes: a zstd frame of raw and repeated blocks."""
    frame = struct.pack("<IBI", 0xFD2FB528, 0xA0, count * (8 + size))
    for number in range(1, count + 1):
        frame += (8 << 3).to_bytes(3, "little") + struct.pack("<II", number, size)
        frame += (size << 3 | 2 | (number == count)).to_bytes(3, "little") + b"x"
    return chunk(0, count, frame)


def recording(chunks):
    Path("a.wspy").write_bytes(b"WARPSPY\n" + struct.pack("<II", 1, 0) + chunks)
    return "a.wspy"


@pytest.mark.parametrize("kind", ["devices", "launches", "names"])
def test_a_small_recording_cannot_ask_for_much_memory(kind):
    one = {"devices": chunk(DEVICE, 8192), "launches": chunk(LAUNCH, 8192), "names": strings(120, 65535)}
    assert "more than 256 MiB" in capped(
        "report", recording(one[kind] * (200 if kind == "names" else 20_000))
    )


@pytest.mark.parametrize(
    "oversized", [(DEVICE, 8193), (DEVICE, 1, bytes(8 * MIB + 1))], ids=["rows", "bytes"]
)
def test_an_oversized_chunk_is_damage(oversized):
    notes = report(recording(chunk(*oversized) + chunk(DEVICE, 1)), preexec_fn=cap)["notes"]
    assert "damaged" in str(notes)


def test_strings_that_unpack_past_the_limit_are_damage():
    assert "damaged" in str(report(recording(strings(20_000, 65535)), preexec_fn=cap)["notes"])


def test_ranges_of_any_depth_are_read():
    with Profile("a.nvvp") as profile:
        for depth in range(1, 20_000):
            profile.range("deep", depth, 50_000 - depth)
    ranges = report("a.nvvp", view="nvtx", preexec_fn=cap)["ranges"]
    assert sum(each["calls"] for each in ranges) == 19_999


def test_an_nvprof_file_cannot_have_us_compute():
    with Profile("a.nvvp") as profile:
        profile.kernel("k", 1, 2)
        profile.db.executescript(
            "ALTER TABLE StringTable RENAME value TO stored_value;"
            "ALTER TABLE StringTable ADD value AS (hex(zeroblob(40000000)) || _id_)"
        )
    assert "computed column" in capped("report", "a.nvvp")


def test_counters_that_no_two_launches_share():
    with Profile("a.nvvp") as profile:
        for event in range(1, 400):
            launch = profile.kernel("k", event, event + 1)
            profile.add("EVENT_INSTANCE", id=event, instance=1000, value=1, correlationId=launch)
    assert "too few events/metrics in common" in capped("nvprof", "-i", "a.nvvp", status=0)


def test_an_oversized_value_in_an_nvprof_file():
    with Profile("a.nvvp") as profile:
        profile.kernel("k" * 17 * MIB, 1, 2)
    assert "more than 16 MiB" in capped("report", "a.nvvp")


@pytest.mark.parametrize(
    ("row", "count", "message"),
    [("x", 2 * MIB, "longer than"), ("method=[ k ] gputime=[ 1 ] c{}=[ 1 ]\n", 5000, "4096 different")],
)
def test_logs(row, count, message):
    Path("log").write_text("# CUDA_PROFILE_LOG_VERSION 2.0\n" + "".join(map(row.format, range(count))))
    assert message in capped("report", "log")


@pytest.mark.parametrize(
    ("line", "count", "message"),
    [
        ("x", 2 * MIB, "longer than"),
        ("timestamp\n", 20_000, "at most 10000 lines"),
        ("tpyo\n", 9000, "100 mistakes"),
    ],
)
def test_configs(line, count, message):
    Path("config").write_text(line * count)
    config = {"CUDA_PROFILE_CONFIG": "config"}
    assert message in capped("cuda-profile", FIXTURES / "matrixMul.wspy", status=0, env=config)


@pytest.mark.parametrize(
    ("line", "count", "message"),
    [
        ("x", 2 * MIB, "longer than"),
        ("env = A=1\n", 200_000, "at most 100000 lines"),
        ('argument = "\\', 1, "JSON"),
    ],
)
def test_projects(line, count, message):
    Path("project").write_text("program = true\n" + line * count)
    assert message in capped("run", "--project", "project", status=125)


def test_text_without_end():
    assert "zero byte" in capped("run", "--project", "/dev/zero", status=125)


@pytest.mark.parametrize(("names", "message"), [("a__" + "b" * 300, "255"), ("ipc," * 3000, "longer than")])
def test_counter_names(names, message):
    assert message in capped("run", "--metrics", names, "true", status=125)


def test_nested_sql():
    query = "SELECT " + "(" * 50_000 + "1" + ")" * 50_000
    assert re.search("parser stack|Recursion limit", capped("sql", FIXTURES / "nvtx.wspy", query))


def test_requests():
    with Viewer(FIXTURES / "nvtx.wspy") as viewer:
        viewer.indexed()
        cap(viewer.process.pid)
        assert viewer.send("api/sql", "", **{"Content-Length": str(MIB + 1)}).status == 413
        assert viewer.send("api/sql", "[" * 3000 + "]" * 3000).status == 400
        assert rows(viewer.post("sql", query="SELECT 1" + "+1" * 990 + " AS n"), "rows") == [{"n": 991}]
        assert "too large" in viewer.post("sql", query="SELECT 1" + "+1" * 2000)["failure"]
        assert "too big" in viewer.post("sql", query="SELECT hex(zeroblob(900000000))")["failure"]
        assert "100000" in viewer.get("view", name="trace", sort="name", offset=10**15)["failure"]
        assert viewer.get("view", name="trace", limit=10**15)["tables"]


@pytest.mark.parametrize(("words", "most"), [(["--table", "kernels"], 250), ([], 350), (["-k", "gemm"], 380)])
def test_numbered_range_names_take_few_bytes_each(words, most):
    def peak(folder):
        done = run(sys.executable, "-c", PEAK, WARPSPY, "report", folder, *words)
        return int(done.stdout) << 10

    names = 300_000
    numbered, plain = generate("numbered", launches=names, numbered=1), generate("plain", launches=names)
    assert (peak(numbered) - peak(plain)) / names < most


@pytest.mark.parametrize("shape", [{}, {"streams": 4}, {"graph": 1}], ids=str)
def test_explain_takes_few_bytes_for_each_launch(shape):
    """At 25 bytes, 10M launches fit in 256 MiB. The search for loops has a sample of 400,000 besides."""
    few, many = (
        int(run(sys.executable, "-c", PEAK, WARPSPY, "explain", generate(str(n), launches=n, **shape)).stdout)
        << 10
        for n in (400_000, 1_400_000)
    )
    assert (many - few) / 1_000_000 < 25
