"""Steps and savings against the jobs' own figures, for the recordings that the tests hold. Needs no GPU."""

import json
import subprocess
from pathlib import Path
from typing import Any

import peers

LIBRARIES = peers.ROOT / "tests" / "fixtures" / "libraries"


def explain(recording: Path) -> Any:
    return json.loads(subprocess.check_output([peers.WARPSPY, "explain", "--format", "json", str(recording)]))


def is_right(own: dict[str, float], loop: dict[str, float]) -> bool:
    return (
        abs(loop["steps"] / own["steady"] - 1) <= 0.1
        and abs(loop["median_ns"] / 1e6 / own["median_ms"] - 1) <= 0.05
    )


for folder, version in ((LIBRARIES, "record"), (LIBRARIES / "plain", "plain")):
    jobs = json.loads((folder / "measured.json").read_text())
    loops = {job: explain(folder / f"{job}.wspy")["steps"] for job in jobs}
    wrong = [
        job for job, runs in jobs.items() if not loops[job] or not is_right(runs[version], loops[job][0])
    ]
    print(f"{version}: steps are right in {len(jobs) - len(wrong)} of {len(jobs)} jobs", *wrong)

ratios = []
print("| Job | First finding | Change | Before | After | Predicted | Ratio |\n|---|---|---|--:|--:|--:|--:|")
for job, runs in json.loads((LIBRARIES / "plain" / "measured.json").read_text()).items():
    [change] = runs.keys() - {"plain", "bare"}
    explained = explain(LIBRARIES / "plain" / f"{job}.wspy")
    first, before, after = explained["findings"][0], runs["bare"]["mean_ms"], runs[change]["mean_ms"]
    predicted = first["saving_ns"] / explained["steps"][0]["steps"] / 1e6
    ratio = predicted / (before - after)
    times = " | ".join(f"{ms:.2f}" for ms in (before, after, predicted, ratio))
    print(f"| `{job}` | `{first['rule']}` | `{change}` | {times} |")
    ratios.append(max(ratio, 1 / ratio))
peers.verdict("Worst error", max(ratios), 2, "x")
