#!/usr/bin/env python3
"""Runs the jobs on this GPU, and adds their own figures to OUT/measured.json.

A RUN is JOB, or JOB+CHANGE; or JOB+record or JOB+plain, which leave OUT/JOB.wspy, with stacks or without.
Jobs start together, because their libraries are slow to load and compile, and then go on one at a time.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("WARPSPY_BUILD", HERE.parent.parent / "build")).resolve()
RECORDINGS = {"record": ["--stacks"], "plain": []}
ENVIRONMENT = {"TAKE_TURNS": "1", "OMP_NUM_THREADS": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


class Run:
    def __init__(self, name: str, scratch: Path):
        self.job, _, change = name.partition("+")
        self.version, self.folder = change or "bare", scratch / name
        self.figures: object = None
        command = [sys.executable, f"{self.job}.py"]
        if change in RECORDINGS:
            warpspy = [str(BUILD / "bin" / "warpspy"), "run", *RECORDINGS[change], "-o", str(self.folder)]
            command = [*warpspy, "--log-file", os.devnull, "--", *command]
        elif change:
            command.append(change)
        self.process = subprocess.Popen(
            command,
            cwd=HERE,
            env=os.environ | ENVIRONMENT | {"CUDA_CACHE_PATH": f"{self.folder}.cache"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def read_until(self, state: bytes) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            if line.strip() == state:
                return
            if line.startswith(b'{"steps"'):
                self.figures = json.loads(line)
                print(self.job, self.version, self.figures, flush=True)

    def go_on(self) -> None:
        if self.process.stdin and self.process.poll() is None:
            self.process.stdin.write(b"\n")

    def collect(self, out: Path) -> bool:
        if status := self.process.wait():
            print(f"{self.job} {self.version} ended with status {status}", file=sys.stderr)
        if recordings := list(self.folder.glob("*.wspy")):
            shutil.copy(max(recordings, key=os.path.getsize), out / f"{self.job}.wspy")
        return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    path = arguments.out / "measured.json"
    results = json.loads(path.read_text()) if path.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        runs = [Run(name, Path(scratch)) for name in arguments.runs]
        for run in runs:
            run.read_until(b"ready")
        for run in runs:
            run.go_on()
            run.read_until(b"done")
            run.go_on()
            if run.figures:
                results.setdefault(run.job, {})[run.version] = run.figures
                path.write_text(json.dumps(results, indent=2, sort_keys=True) + "\n")
        return 0 if all([run.collect(arguments.out) for run in runs]) else 1


if __name__ == "__main__":
    sys.exit(main())
