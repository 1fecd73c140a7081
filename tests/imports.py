"""Small files in other tools' formats. All have PLANTED where such a file has its author's environment."""

import contextlib
import sqlite3
import struct
from pathlib import Path

from support import FIXTURES, warpspy

TORCH = FIXTURES / "imports" / "torch.json"
XLA = FIXTURES / "imports" / "xla.json"
EPOCH = 1_790_000_000_000_000_000
PLANTED = "planted-value"
TOTALS = """SELECT (SELECT count(*) FROM kernel), (SELECT coalesce(sum("end" - start), 0) FROM kernel),
                   (SELECT count(*) FROM copy), (SELECT coalesce(sum(bytes), 0) FROM copy),
                   (SELECT count(*) FROM memset), (SELECT count(*) FROM api)"""


def said(path):
    """The summary, on one line."""
    done = warpspy("report", path)
    return " ".join((done.stdout + done.stderr).split())


def nsys(path="run.sqlite", changes=""):
    with contextlib.closing(sqlite3.connect(path)) as db:
        script = (FIXTURES / "imports" / "nsys.sql").read_text()
        db.executescript(f"PRAGMA page_size = 512; BEGIN; {script}; {changes}; COMMIT")
    return Path(path)


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def message(*fields):
    """Protobuf, from pairs of a field's number and its value."""
    out = b""
    for number, value in fields:
        if isinstance(value, int):
            out += _varint(number << 3) + _varint(value)
        elif isinstance(value, float):
            out += _varint(number << 3 | 1) + struct.pack("<d", value)
        else:
            data = value.encode() if isinstance(value, str) else value
            out += _varint(number << 3 | 2) + _varint(len(data)) + data
    return out


def _plane(name, lines, **stats):
    """A line is its id, its name and events, each a name, a start and a duration in ps, and stats."""
    kinds, keys = {}, {}

    def stat(key, value):
        return message((1, keys.setdefault(key, len(keys) + 1)), (5 if isinstance(value, str) else 3, value))

    def event(kind, start, duration, values):
        own = [(4, stat(*pair)) for pair in values.items()]
        return message((1, kinds.setdefault(kind, len(kinds) + 1)), (2, start), (3, duration), *own)

    def entries(field, names):
        return [(field, message((1, key), (2, message((2, text))))) for text, key in names.items()]

    fields = [
        (3, message((1, number), (2, title), (3, 1000), *((4, event(*each)) for each in events)))
        for number, title, events in lines
    ] + [(6, stat(*pair)) for pair in stats.items()]
    return message((1, message((2, name), *fields, *entries(4, kinds), *entries(5, keys))))


def xplane(path="host.xplane.pb"):
    launch = {"correlation_id": 2, "kernel_details": "regs:16 shm:0 grid:4,1,1 block:128,1,1"}
    copy = {"correlation_id": 1, "memcpy_details": "size:4096 dest:1 async:1"}
    work = [("MemcpyH2D", 12_000_000, 2_000_000, copy), ("loop_add_fusion", 30_000_000, 1_919_999, launch)]
    host = [
        ("PjitFunction(step)", 20_000_000, 10_000_000, {}),
        ("loop_add_fusion", 22_000_000, 4_000_000, launch),
    ]
    Path(path).write_bytes(
        _plane(
            "/device:GPU:1",
            [(13, "Stream #13(Compute)", work)],
            core_count=132,
            gpu_device_name="Example GPU",
        )
        + _plane("/host:CPU", [(55, "python3", host)])
        + _plane("Task Environment", [], profile_start_time=EPOCH, command_line_args=PLANTED)
        + message((3, "3 events were dropped"))
    )
    return Path(path)


def ncu(path="run.ncu-rep"):
    """Two launches, each in a block of its own. Only the first block has strings."""
    metrics = {
        "launch__registers_per_thread": (4, 30),
        "device__attribute_display_name": (1, "Example GPU"),
        "device__attribute_multiprocessor_count": (4, 82),
        "sm__throughput.avg.pct_of_peak_sustained_elapsed": (3, 12.5),
        "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed": (3, 90.0),
    }

    def sized(data):
        return struct.pack("<I", len(data)) + data

    def block(symbol, ns, *more):
        values = [*metrics.values(), (3, ns)]
        results = [(13, message((1, place), (2, message(value)))) for place, value in enumerate(values)]
        shape = [(10, message((1, 32), (2, 4), (3, 1))), (11, message((1, 256), (2, 1), (3, 1)))]
        payload = sized(message((2, PLANTED))) + sized(message((5, symbol), *shape, *results, (23, 13)))
        return sized(message((1, 1), (2, 1), (5, len(payload)), *more)) + payload

    strings = message(*((1, name) for name in [*metrics, "gpu__time_duration.sum"]))
    first = (3, message((9, message((4, PLANTED))))), (4, strings), (6, message((1, 40), (3, "./app")))
    head = b"NVR\0" + sized(message((1, 7)))
    Path(path).write_bytes(head + block("_Z5scalePf", 9000.0, *first) + block("_Z3addPf", 1000.0))
    return Path(path)
