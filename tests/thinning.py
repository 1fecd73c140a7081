"""Sampled recordings whose truth is known: of made-up launches, or of those in a full recording."""

import collections
import functools
import random

from support import FIXTURES, compose, sql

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
