"""Jobs of several ranks: simulated by `generate-job`, or composed call by call."""

import json

from support import BUILD, compose, report, run, warpspy

MS = 1_000_000
S = 1000 * MS
FAULTS = ["none", "slow_host", "slow_gpu", "never_issued", "different", "stuck_kernel", "died", "all_inside"]
SMALL = {"tensor": 2, "data": 3, "stages": 3, "skew": 3 * S}


def simulate(fault="none", folder="job", **options):
    """Returns what is true of the job: the `rank` and `line` of its fault, and each host's clock."""
    options = {**SMALL, "fault": FAULTS.index(fault), **options}
    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    return json.loads(run(BUILD / "bench" / "generate-job", folder, *words).stdout)


def findings(*paths):
    """Those about ranks."""
    found = json.loads(warpspy("explain", "--format", "json", *paths).stdout)["findings"]
    return [each for each in found if each["rule"] in ("hang", "straggler")]


def hang(*paths):
    """The one row of that table, or None."""
    return next(iter(report(*paths, view="collectives")["hang"]), None)


class Rank:
    """One process. `groups` gives the job's ranks in each communicator, by its id."""

    def __init__(self, rank, groups, host="node", origin="run", numbered=True):
        self.rank, self.groups, self.numbered = rank, groups, numbered
        self.counts, self.correlation = {}, 0
        process = {"time": 0, "pid": 100 + rank, "rank": rank, "host": host, "origin": origin}
        lines = [{"kind": "python", "name": "main", "source": "job.py", "line": line} for line in range(1, 5)]
        self.rows = [("process", process), *(("frame", line) for line in lines)]
        self.rows += [
            ("communicator", {"number": id_, "id": id_, "rank": members.index(rank), "ranks": len(members)})
            for id_, members in groups.items()
            if rank in members
        ]

    def kernel(self, name, start, end=None, stream=7, line=2):
        """Without an end, it never finishes."""
        self.correlation += 1
        work = {"correlation": self.correlation, "context": 1, "stream": stream, "name": name, "stack": line}
        self.rows.append(("launch", {**work, "kind": "kernel"}))
        if end is not None:
            self.rows.append(("kernel", {**work, "start": start, "end": end, "device": 0, "flags": 0}))
        return self

    def call(self, group, operation, time, size=1 << 20, line=1, **more):
        """Joins the next launch."""
        lane = (group, operation, more["peer"]) if operation in ("send", "receive") else group
        self.counts[lane] = number = self.counts.get(lane, -1) + 1
        row = {"time": time, "batch": self.correlation + 1, "ordinal": number, "thread": 100 + self.rank}
        row |= {"communicator": group, "operation": operation, "bytes": size, "stack": line, **more}
        self.rows.append(("collective", row | ({"sequence": number} if self.numbered else {})))
        return self

    def launch(self, start, end=None, stream=20):
        carrier = {"time": start, "batch": self.correlation + 1, "correlation": self.correlation + 1}
        self.rows.append(("carrier", {**carrier, "kind": "kernel", "context": 1, "stream": stream}))
        return self.kernel("ncclDevKernel_Generic", start, end, stream)

    def collective(self, group, start, end=None, operation="all_reduce", **more):
        return self.call(group, operation, start, **more).launch(start, end)

    def healthy(self, group, steps=10):
        for step in range(steps):
            self.collective(group, step * MS, step * MS + MS // 2)
        return self

    def add(self, kind, **columns):
        self.rows.append((kind, columns))
        return self

    def write(self, until=S, how="signal", status=9):
        """Returns the path."""
        ending = [("ending", {"how": how, "status": status})] if how else []
        return compose(f"{self.rank}.wspy", *self.rows, ("clock", {"time": until}), *ending)
