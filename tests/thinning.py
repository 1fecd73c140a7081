"""Sampled recordings whose truth is known: of made-up launches, or of those in a full recording."""

import collections
import functools
import random
import sqlite3
from pathlib import Path

from support import FIXTURES, compose, sql, warpspy

Launch = collections.namedtuple("Launch", "name ns grid start stream range", defaults=(1, None, 7, None))

GPU = [
    ("device", {"id": 0, "name": "H100"}),
    ("context", {"time": 0, "id": 1, "device": 0, "null_stream": 7}),
]
LIGHT = [("fact", {"key": "engine", "value": "light"}), *GPU]
EXITED = ("ending", {"how": "exit", "status": 0})
MS = 1_000_000
COUNTED = 32
BLOCK = 128 | 1 << 12 | 1 << 24


def grid(x):
    return x | 1 << 31 | 1 << 47


def counted(correlation, name, time=0, blocks=1, **columns):
    place = {"correlation": correlation, "context": 1, "stream": 7}
    return "counted", {"time": time, "name": name, "grid": grid(blocks), "block": BLOCK, **place, **columns}


def work(kind, correlation, start, ns, /, **columns):
    place = {"correlation": correlation, "device": 0, "context": 1, "stream": 7, "flags": 0}
    return kind, {"start": start, "end": start + ns, **place, **columns}


def timed(correlation, name, start, ns, blocks=1, **columns):
    shape = {"grid_x": blocks, "grid_y": 1, "grid_z": 1, "block_x": 128, "block_y": 1, "block_z": 1}
    return work("kernel", correlation, start, ns, name=name, dynamic_shared=0, **shape, **columns)


def steady(name, first, launches, ns, every=10, blocks=1, **columns):
    """Launches 1 ms apart, of which one in `every` is timed."""
    return [
        timed(call, name, call * MS, ns, blocks, issued=call * MS, weight=every, **columns)
        if call % every == 0
        else counted(call, name, call * MS, blocks, **columns)
        for call in range(first, first + launches)
    ]


def replay(call, ns=MS // 2, graph=3, **columns):
    return work("replay", call, call * MS, ns, graph=graph, issued=call * MS, weight=1, **columns)


def node(number, name, **columns):
    shape = {"grid": grid(4), "block": BLOCK}
    return "node", {"graph": 3, "node": number, "kind": "kernel", "name": name, **shape, **columns}


def mark(call, reached):
    return "progress", {"time": call * MS, "context": 1, "stream": 7, "correlation": call, "reached": reached}


def sampled_graph(replays, second=lambda call: True):
    rows = [
        ("fact", {"key": "graphs", "value": "sample"}),
        *GPU,
        ("frame", {"kind": "range", "name": "step"}),
    ]
    for call in range(replays):
        of = {"graph": 3, "weight": 10, "range": 1}
        if call % 10:
            rows.append(replay(call, range=1))
            continue
        rows.append(timed(call, "attend", call * MS, 100_000, node=1, **of))
        if second(call):
            rows.append(timed(call, "gemm", call * MS + 100_000, 300_000, node=2, **of))
    return [*rows, timed(replays, "eager", replays * MS, 5000), EXITED]


def adaptive(seen, mean_ns):
    """The first few of a shape, then ever fewer; and more of the long ones."""
    return min(1, max(4 / (seen + 1), mean_ns / 2e6, 1 / 128))


def fixed(_seen, _mean_ns):
    return 1 / 32


def thin(path, launches, seed, policy=adaptive, noise_ns=0, bias_ns=0):
    """Records the launches as the light engine would. Events measure with this noise, and this bias."""
    chance = random.Random(seed)
    seen, sampled, total = collections.Counter(), collections.Counter(), collections.Counter()
    rows, frames, now = list(LIGHT), {None: 0}, 1000
    for number, launch in enumerate(launches, 1):
        if launch.range not in frames:
            frames[launch.range] = len(frames)
            rows.append(("frame", {"kind": "range", "name": launch.range}))
        start = now if launch.start is None else launch.start
        now = start + launch.ns + 1000
        shape = launch.name, launch.grid
        place = {"blocks": launch.grid, "stream": launch.stream, "range": frames[launch.range]}
        probability = policy(seen[shape], total[shape] / max(sampled[shape], 1))
        seen[shape] += 1
        if chance.random() >= probability:
            rows.append(counted(number, launch.name, start, **place))
            continue
        ns = max(round(launch.ns + chance.gauss(bias_ns, noise_ns)), 0)
        sampled[shape] += 1
        total[shape] += ns
        sampling = {"issued": start, "weight": 1 / probability, "excess_error_ns": abs(bias_ns)}
        rows.append(timed(number, launch.name, start, ns, **place, **sampling))
    return compose(path, *rows, EXITED)


@functools.cache
def launches_of(job):
    """The kernels of a full recording, named as its summary names them."""
    query = """SELECT k.name, gpu_ns, grid_x * grid_y * grid_z, k.start, stream, f.name AS range
        FROM kernel k LEFT JOIN frame f ON f.id = k.range WHERE k.start NOT NULL ORDER BY correlation"""
    return [Launch(*row) for row in sql(query, FIXTURES / "jobs" / job)]


def totals(launches, key="name"):
    sums = collections.Counter()
    for launch in launches:
        sums[getattr(launch, key)] += launch.ns
    return sums


def stored_rows(profile, kinds):
    """A full recording's rows of these kinds, as compose takes them."""
    warpspy("export", profile, "-o", "full.db")
    database = sqlite3.connect("full.db")
    database.row_factory = sqlite3.Row
    for kind, columns in kinds.items():
        for row in database.execute(f"SELECT {columns} FROM {kind}"):
            yield kind, {key: value for key, value in dict(row).items() if value is not None}
    Path("full.db").unlink()


PLACE = "start, end, correlation, device, context, stream, graph, node, range, capture_range, stack, flags"
SHAPE = "grid_x, grid_y, grid_z, block_x, block_y, block_z, dynamic_shared"
KEPT = {
    "process": "time, pid, command, origin",
    "frame": "id, parent, kind, name, source, line, address, module",
    "device": "id, name, major, minor, sms, warps_per_sm, blocks_per_sm, registers_per_sm, shared_per_sm",
    "context": "time, id, device",
    "api": "start, end, correlation, thread, name, result, range, stack",
    "sync": "start, end, correlation, kind, context, stream, event",
    "range": "start, end, thread, frame, kind",
    "kernel": f"{PLACE}, symbol AS name, {SHAPE}, registers",
    "copy": f"{PLACE}, bytes, kind, source_kind, target_kind",
    "memset": f"{PLACE}, bytes",
}


def as_counted(kind, row):
    if kind != "kernel":
        kept = {key: value for key, value in row.items() if key not in ("start", "end")}
        return kind, {**kept, "flags": row["flags"] | COUNTED}
    kept = {
        key: row[key] for key in ("correlation", "name", "context", "stream", "range", "stack") if key in row
    }
    blocks = row["grid_x"] | row["grid_y"] << 31 | row["grid_z"] << 47
    threads = row["block_x"] | row["block_y"] << 12 | row["block_z"] << 24 | row["dynamic_shared"] << 36
    return "counted", {**kept, "time": row["issued"], "grid": blocks, "block": threads}


def as_replays(nodes, calls):
    """A whole replay for each launch of a graph, and the nodes of its first."""
    replays, listed = collections.defaultdict(list), {}
    for kind, row in nodes:
        replays[row["correlation"]].append(row)
        named = {key: row[key] for key in ("graph", "node", "name", "stack", "bytes") if key in row}
        listed[row["graph"], row["node"]] = "node", {**named, "kind": kind}
    yield from listed.values()
    for call, rows in replays.items():
        start, end = min(row["start"] for row in rows), max(row["end"] for row in rows)
        place = {key: rows[0][key] for key in ("graph", "stream", "range") if key in rows[0]}
        yield work("replay", call, start, end - start, issued=calls[call], weight=1, **place)


def thin_recording(path, profile, seed=0, policy=adaptive):
    """What the light engine would have recorded of a full recording's one process."""
    chance, rows = random.Random(seed), list(stored_rows(profile, KEPT))
    calls = {row["correlation"]: row["start"] for kind, row in rows if kind == "api"}
    kinds = ("kernel", "copy", "memset")
    done = [
        (kind, row) for kind, row in rows if kind in kinds and "start" in row and row["correlation"] in calls
    ]
    thinned = [LIGHT[0], *((kind, row) for kind, row in rows if kind not in kinds)]
    thinned += as_replays([(kind, row) for kind, row in done if "graph" in row], calls)
    seen, total = collections.Counter(), collections.Counter()
    for kind, row in done:
        if "graph" in row:
            continue
        shape = (
            kind,
            *(
                row.get(key)
                for key in (
                    "name",
                    "grid_x",
                    "grid_y",
                    "grid_z",
                    "block_x",
                    "dynamic_shared",
                    "bytes",
                    "kind",
                    "source_kind",
                    "target_kind",
                )
            ),
        )
        probability = policy(seen[shape], total[shape] / max(seen[shape], 1))
        seen[shape] += 1
        total[shape] += row["end"] - row["start"]
        row["issued"] = calls[row["correlation"]]
        picked = chance.random() < probability
        thinned.append((kind, {**row, "weight": 1 / probability}) if picked else as_counted(kind, row))
    return compose(path, *thinned, EXITED)
