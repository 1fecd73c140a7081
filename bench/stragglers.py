"""Plants a straggler or a hang in each of 100 simulated jobs of 1,024 ranks, and checks that `explain`
names it. Then times jobs with ten times the collectives. Needs no GPU. ROUNDS=14 makes fewer jobs."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import peers

SEEDS = peers.rounds(100)
SHAPE = "--tensor 8 --data 16 --stages 8 --killed 5 --skew 3000000000"
# By the generator's number: the rule, and words of its title.
FAULTS = {
    1: ("straggler", "waiting"),
    2: ("straggler", "waiting"),
    3: ("hang", "never issued"),
    4: ("hang", "different collectives"),
    5: ("hang", "stuck in a kernel"),
    6: ("hang", "died"),
    7: ("hang", "all ranks are inside"),
}
DIED, ALL_INSIDE = 6, 7


class Trial(NamedTuple):
    named: bool
    seconds: float
    cpu_seconds: float
    mib: float


def is_named(fault: int, truth: dict[str, Any], finding: dict[str, Any]) -> bool:
    """No one rank is to blame where all are inside, and a death has no line of its own."""
    rule, words = FAULTS[fault]
    return (
        finding["rule"] == rule
        and words in finding["title"]
        and (fault == ALL_INSIDE or finding["pid"] == 1000 + truth["rank"])
        and (fault == DIED or finding["line"] == truth["line"])
    )


def try_job(scratch: Path, seed: int, fault: int, steps: int) -> Trial:
    job, output = scratch / "job", scratch / "explained.json"
    options = f"{SHAPE} --seed {seed} --fault {fault} --steps {steps}".split()
    truth = json.loads(subprocess.check_output([peers.BUILD / "bench" / "generate-job", job, *options]))
    start = time.perf_counter()
    pid = os.posix_spawn(
        peers.WARPSPY,
        [peers.WARPSPY, "explain", "--format", "json", str(job)],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_OPEN, 1, output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)],
    )
    _, status, usage = os.wait4(pid, 0)
    seconds = time.perf_counter() - start
    assert status == 0
    shutil.rmtree(job)
    first = json.loads(output.read_text())["findings"][0]
    if not (named := is_named(fault, truth, first)):
        print(f"Missed with {' '.join(options)}: {first['evidence']}")
    return Trial(named, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def many_seeds(scratch: Path) -> None:
    trials = [try_job(scratch, seed, 1 + seed % len(FAULTS), 10) for seed in range(SEEDS)]
    print(f"Named in {sum(trial.named for trial in trials)} of {SEEDS} jobs")
    print(f"Most CPU time: {max(trial.cpu_seconds for trial in trials):.2f} s")
    peers.verdict("Misses", sum(not trial.named for trial in trials), 0, "")
    peers.verdict("Longest time", max(trial.seconds for trial in trials), 10, " s")
    peers.verdict("Most memory", max(trial.mib for trial in trials), 512, " MiB")


def growth(scratch: Path, fault: int) -> None:
    short, long = (try_job(scratch, 1, fault, steps) for steps in (10, 100))
    assert short.named and long.named
    for steps, trial in ((10, short), (100, long)):
        cost = f"{trial.seconds:.2f} s, {trial.cpu_seconds:.2f} CPU s, {trial.mib:.0f} MiB"
        print(f"A {FAULTS[fault][0]} in {steps} steps: {cost}")
    peers.verdict("Ten times the collectives take", long.seconds / short.seconds, 12, " times as long")


os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
with tempfile.TemporaryDirectory() as folder:
    many_seeds(Path(folder))
    growth(Path(folder), 2)
    growth(Path(folder), 3)
