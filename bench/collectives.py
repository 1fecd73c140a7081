"""Time that recording adds to each collective, against `--collectives off`. No data moves: it runs on the
stand-in, and with a GPU also on one rank of PyTorch's NCCL, or of that in the folder NCCL_FOLDER."""

import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import peers

STANDIN = peers.BUILD / "standin"
WORKLOAD = str(peers.BUILD / "bench" / "collective_cost")
CALLS = 3 * 151 * 200


def real_nccl() -> Path | None:
    if "NCCL_FOLDER" in os.environ:
        return Path(os.environ["NCCL_FOLDER"])
    wheels = importlib.util.find_spec("nvidia")
    folders = [Path(each, "nccl/lib") for each in (wheels and wheels.submodule_search_locations) or []]
    return next((folder for folder in folders if folder.is_dir()), None)


def measure(options: str, ranks: int, env: dict[str, str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        profile = Path(scratch) / "profile"
        command = [
            *peers.prefix(f"warpspy {options}", profile),
            WORKLOAD,
            str(ranks),
        ]
        done = subprocess.run(command, env={**os.environ, **env}, capture_output=True, check=True)
        query = "SELECT (SELECT count(*) FROM collective) AS rows, (SELECT count(*) FROM loss) AS lost"
        found = json.loads(
            subprocess.check_output([peers.WARPSPY, "sql", "--format", "json", profile, query])
        )
    if found["rows"] != [{"rows": 0 if "off" in options else CALLS, "lost": 0}]:
        raise SystemExit(f"the profile is incomplete: {found['rows']}")
    times: dict[str, float] = json.loads(done.stdout.splitlines()[-1])
    return times


def compare(title: str, ranks: int, env: dict[str, str]) -> None:
    for engine in ("", "--light"):
        off = f"{engine} --collectives off"
        samples: dict[str, list[dict[str, float]]] = {engine: [], off: []}
        for options, _ in peers.turns([off, engine], peers.rounds(5)):
            samples[options].append(measure(options, ranks, env))
        for way in samples[off][0]:
            without, recorded = (
                statistics.median(each[way] for each in samples[key]) for key in (off, engine)
            )
            what = f"{title}, {engine or 'CUPTI'}, {way}: {without:.0f} ns become {recorded:.0f}; added"
            peers.verdict(what, (recorded - without) / 1000, 1, " µs")


compare("Stand-in", 2, {"LD_LIBRARY_PATH": str(STANDIN), "WARPSPY_CUPTI": str(STANDIN / "libcupti.so.13")})
if shutil.which("nvidia-smi") and (folder := real_nccl()):
    peers.need_gpu()
    compare("NCCL", 1, {"LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"})
else:
    print("skipped for a real NCCL: needs that and a GPU")
