"""The flight recorder on a decode server with planted stalls: which get a snapshot, and what `watch` costs.

`triggers.py` takes five minutes of a GPU. `triggers.py standin` plays the same server on the stand-in, and
`triggers.py cost` measures `watch` there beside a job that launches as fast as a host can.
STALLS (8) and SERVER_SECONDS (300) shorten it, and SEED moves the stalls.
KEEP names a folder in which to keep the profiles.
"""

import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import peers
from peers.watching import Watch

LEAST_APART_S, MARGIN_S, KEEP_S = 20, 10, 30
STANDIN = peers.BUILD / "standin"
RULES = {"host": "slow_step_host", "kernel": "slow_step_kernel", "copy": "slow_step_copy"}
SCRIPTED_STALLS = {"host": "sleep=50ms", "kernel": "launch=spin_kernel,1,50ms", "copy": "copy=DtoD,1200M"}
TOKEN_S = 0.006
MOMENT = "select value from fact where key = 'snapshot_time'"

Plan = list[tuple[float, str]]


def plan_stalls(count: int, seconds: float) -> Plan:
    slack = seconds - 2 * MARGIN_S - LEAST_APART_S * (count - 1)
    if slack < 0:
        sys.exit(f"{count} stalls need {seconds - slack:.0f} SERVER_SECONDS")
    shifts = sorted(random.uniform(0, slack) for _ in range(count))
    return [
        (MARGIN_S + shift + LEAST_APART_S * i, list(RULES)[i % len(RULES)]) for i, shift in enumerate(shifts)
    ]


def scripted_server(plan: Plan, seconds: float) -> list[str]:
    """As bench/jobs/server.py. Its times are those that the work is meant to take."""

    def tokens(count: int) -> str:
        return f"repeat={count} {{ replay copy=DtoH,64 stream_sync }}"

    steps = ["graph=1 { launch=gemv,40,100us launch=attention,20,100us } sync print=serving"]
    now, planned = 0.0, plan[:]
    while now < seconds + 60:
        idle_ms, layer_us = random.choice([0, 0, 0, 30, 300]), random.choice([100, 400, 1600])
        count = random.randint(30, 300)
        steps.append(f"sleep={idle_ms}ms repeat=30 {{ launch=gemm,1,{layer_us}us launch=norm,1,10us }} sync")
        steps.append(tokens(count))
        now += idle_ms / 1e3 + 30 * layer_us / 1e6 + count * TOKEN_S
        if planned and now >= planned[0][0]:
            steps.append(f"now {SCRIPTED_STALLS[planned.pop(0)[1]]} {tokens(10)}")
    return [str(STANDIN / "scripted"), *" ".join(steps).split()]


def read(*words: str | Path) -> Any:
    return json.loads(subprocess.check_output([peers.WARPSPY, *words, "--format", "json"]))


def judge_snapshots(folder: Path, planted: list[tuple[int, str]]) -> int:
    """Prints what each snapshot says, and returns how many stalls were missed or steady steps taken."""
    missed, false = dict(planted), 0
    for snapshot in sorted(folder.glob("snapshots/*")):
        moment = read("sql", snapshot, MOMENT)["rows"][0]["value"]
        finding: dict[str, Any] = [*read("explain", snapshot)["findings"], {}][0]
        stall = next((at for at in missed if abs(at - int(moment)) < 1e8), None)
        named = stall is not None and finding.get("rule") == RULES[missed[stall]]
        print(f"{'named' if named else 'MISNAMED' if stall else 'NOT PLANTED':12}{finding.get('evidence')}")
        false += stall is None
        missed = {at: cause for at, cause in missed.items() if at != stall or not named}
    peers.verdict(f"of {len(planted)} stalls, missed or misnamed", len(missed), 0, "")
    peers.verdict("snapshots of other steps", false, 0, "")
    return len(missed) + false


def serve(folder: Path, on_standin: bool) -> int:
    seconds = float(os.environ.get("SERVER_SECONDS") or 300)
    plan = plan_stalls(int(os.environ.get("STALLS") or 8), seconds)
    real = [
        sys.executable,
        str(peers.ROOT / "bench/jobs/server.py"),
        json.dumps({"seconds": 2 * seconds, "stalls": plan}),
    ]
    with (
        Watch(os.getpid(), folder, f"{KEEP_S}s") as watch,
        subprocess.Popen(
            scripted_server(plan, seconds) if on_standin else real, stdout=subprocess.PIPE
        ) as server,
    ):
        try:
            assert server.stdout and server.stdout.readline() == b"serving\n"
            cpu_s, began = watch.cpu_s(), time.monotonic()
            planted = [(int(server.stdout.readline()), cause) for _, cause in plan]
            time.sleep(max(began + seconds - time.monotonic(), MARGIN_S / 2))
            peers.verdict(
                "watch takes, of a core", 100 * (watch.cpu_s() - cpu_s) / (time.monotonic() - began), 5, "%"
            )
        finally:
            server.kill()
        killed = time.monotonic()
        watch.await_saying("has ended")
    span = "select (max(start) - min(start)) / 1e9 as s from api"
    lacking = min(KEEP_S, killed - began) - read("sql", folder, span)["rows"][0]["s"]
    peers.verdict(f"after kill -9, of the last {KEEP_S} s there lack", max(lacking, 0), 0.5, " s")
    return judge_snapshots(folder, planted) + int(lacking > 0.5)


def measure_cost(folder: Path) -> None:
    """A step has 900 launches of 30 kernels."""
    layer = " ".join(f"launch=kernel_{i},1,1us" for i in range(30))
    for pause_ms in (8, 3):
        steps = (
            f"until=never {{ launch=embed repeat=30 {{ {layer} }} copy=DtoH,64 sync sleep={pause_ms - 1}ms }}"
        )
        profile = folder.with_name(f"cost-{pause_ms}")
        with (
            Watch(os.getpid(), profile) as watch,
            subprocess.Popen([STANDIN / "scripted", *steps.split()]) as job,
        ):
            watch.await_saying("recording process")
            cpu_s, began = watch.cpu_s(), time.monotonic()
            time.sleep(45)
            took, used_s, mib = time.monotonic() - began, watch.cpu_s() - cpu_s, watch.resident_mib()
            job.kill()
        launches = sum(kernel["calls"] for kernel in read("report", profile)["kernels"])
        print(f"{launches / took:,.0f} launches/s: {used_s:.2f} s of CPU in {took:.0f} s; {mib:.0f} MiB")
        peers.verdict("watch takes, of a core", 100 * used_s / took, 5, "%")


def main() -> None:
    part = "".join(sys.argv[1:2])
    if part:
        os.environ["LD_LIBRARY_PATH"] = str(STANDIN)
    else:
        peers.need_gpu()
    random.seed(int(os.environ.get("SEED") or 0))
    with contextlib.ExitStack() as stack:
        folder = (
            Path(os.environ.get("KEEP") or stack.enter_context(tempfile.TemporaryDirectory())) / "profile"
        )
        folder.parent.mkdir(parents=True, exist_ok=True)
        if part == "cost":
            measure_cost(folder)
        else:
            sys.exit(serve(folder, part == "standin") > 0)


if __name__ == "__main__":
    main()
