"""Holds a profile that timed a sample against one of the same job that timed everything."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import WARPSPY, checked_summary

TOP = 10
NEAR_SHARE, NEAR_NS = 0.10, 1500


@dataclass
class Recorded:
    profile: Path
    steps: int

    def rows(self) -> dict[str, dict[str, Any]]:
        summary = checked_summary(self.profile)
        return {
            table: {row.get("name") or row.get("kind", ""): row for row in summary[table]} for table in TABLES
        }


TABLES = ("kernels", "copies", "memsets")


def check_counts(sampled: Recorded, full: Recorded) -> None:
    ours, truth = sampled.rows(), full.rows()
    wrong, total = [], 0
    for table in TABLES:
        for name in ours[table].keys() | truth[table].keys():
            mine, real = (rows[table].get(name, {"calls": 0})["calls"] for rows in (ours, truth))
            total += mine
            if mine * full.steps != real * sampled.steps:
                wrong.append(f"  {mine / sampled.steps:g} a step, not {real / full.steps:g}: {name[:80]}")
    print(
        f"counts of {total:,} kernels, copies and memsets: {'WRONG' if wrong else 'exact'}", *wrong, sep="\n"
    )


def check_kernels(sampled: Recorded, full: Recorded) -> list[bool]:
    """Prints the costliest kernels. Returns whether each kernel's stated error covers the truth."""
    ours, truth = sampled.rows()["kernels"], full.rows()["kernels"]
    near, covered = 0, []
    print(f"{'full, µs':>9} {'sampled':>9} {'error':>7} {'samples':>8}")
    for place, real in enumerate(sorted(truth.values(), key=lambda row: -row["total_ns"])):
        mine = ours.get(real["name"], {})
        if mine.get("total_ns") is None:
            continue
        true_ns, ns = (row["total_ns"] / row["calls"] for row in (real, mine))
        error_ns = (mine["error_ns"] or 0) / mine["calls"]
        covered.append(abs(ns - true_ns) <= error_ns)
        if place < TOP:
            near += abs(ns - true_ns) <= max(NEAR_SHARE * true_ns, NEAR_NS)
            figures = f"{true_ns / 1e3:9.2f} {ns / 1e3:9.2f} {error_ns / 1e3:7.2f} {mine['samples']:8}"
            print(figures, real["short_name"][:60])
    print(f"within 10% or 1.5 µs a call: {near} of the top {min(TOP, len(truth))}")
    print(f"stated errors cover the full engine's mean: {sum(covered)} of {len(covered)} kernels")
    return covered


def mean_replay_ns(profile: Path) -> float:
    query = "SELECT avg(duration_ns) AS ns FROM replay"
    rows = json.loads(subprocess.check_output([WARPSPY, "sql", "--format", "json", profile, query]))["rows"]
    return float(rows[0]["ns"])
