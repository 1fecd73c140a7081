"""`watch --keep` with triggers and metrics, through 500 million launches of ever new names and stacks.

In the first quarter `watch` is killed at seeded instants. Throughout, the disk fills now and then, and
snapshots are taken, some by commands that are killed. Memory, disk and descriptors must stay flat, and each
snapshot open whole. It runs on the stand-in, with `unshare -rm` for a small disk. Other arguments go to
`watch`."""

import argparse
import contextlib
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from peers import BUILD, WARPSPY

MIB = 1 << 20
AGENT = BUILD / "lib" / "warpspy" / "libwarpspy-agent.so"
BURST, BURSTS_IN_ROUND = 1000, 10
PATIENCE_S = 300
DISK, FOLDER = Path("disk"), Path("disk/profile")
# By how much the most of the last quarter may pass the most of the quarter before it.
FLAT = {"job MiB": 4, "watch MiB": 16, "job descriptors": 2, "watch descriptors": 4, "disk MiB": 2}


def eventually(check: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not check():
        if time.monotonic() > deadline:
            sys.exit(f"waited in vain; watch said:\n{Path('said').read_text()}")
        time.sleep(0.02)


def output_of(*words: str | Path) -> Any:
    return json.loads(subprocess.check_output([WARPSPY, words[0], "--format=json", *words[1:]]))


def mib_of(pid: int) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) / 1024


def folder_mib() -> float:
    total = 0
    for path in FOLDER.iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size if path.is_file() else 0
    return total / MIB


def faults_of(snapshot: Path) -> list[str]:
    """Rows may have been dropped. Nothing else may be wrong."""
    summary = output_of("report", snapshot)
    warnings = [note["text"] for note in summary["notes"] if note["level"] == "warning"]
    faults = [text for text in warnings if "dropped" not in text]
    if len(summary["snapshot"]) != 1:
        faults.append("it does not say why it was taken")
    names = "SELECT name FROM kernel UNION ALL SELECT name FROM frame"
    query = f"SELECT count(*) n FROM ({names}) WHERE name = '[name lost]'"
    if output_of("sql", snapshot, query)["rows"][0]["n"]:
        faults.append("names are lost")
    return faults


class Soak:
    def __init__(self, options: argparse.Namespace, more: list[str]) -> None:
        self.options, self.chance = options, random.Random(options.seed)
        self.rounds = int(options.millions * 1e6) // (BURST * BURSTS_IN_ROUND)
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.readings: list[tuple[float, dict[str, float]]] = []
        work = f"repeat={BURSTS_IN_ROUND} {{ churn={BURST} }} sync sleep={options.pause} print=."
        steps = f"init echo repeat={self.rounds} {{ {work} }} echo"
        injected = {"CUDA_INJECTION64_PATH": str(AGENT), "NVTX_INJECTION64_PATH": str(AGENT)}
        with Path("progress").open("w") as progress:
            self.job = subprocess.Popen(
                [BUILD / "standin" / "scripted", *steps.split()],
                stdin=subprocess.PIPE,
                stdout=progress,
                env={**os.environ, **injected},
                bufsize=0,
            )
        self.command = [WARPSPY, "watch", f"--under={self.job.pid}", "--light", "--stacks", f"-o{FOLDER}"]
        self.command += ["--keep=10m", f"--keep-size={options.keep_mib}M", "--log-file=/dev/null", *more]
        self.command += [
            "--snapshot-on=slow-step,stall,fault,oom",
            "--snapshot-last=2s",
            "--prometheus=./watch.prom",
        ]
        self.start_watch()

    def start_watch(self) -> None:
        with Path("said").open("w") as said:
            self.watch = subprocess.Popen(self.command, stderr=said)

    def await_recording(self) -> None:
        eventually(lambda: "recording process" in Path("said").read_text() or self.watch.poll() is not None)
        if self.watch.poll() is not None:
            sys.exit(f"watch ended:\n{Path('said').read_text()}")

    def let_job_go_on(self) -> None:
        assert self.job.stdin
        self.job.stdin.write(b"\n")

    def share_done(self) -> float:
        return max(Path("progress").stat().st_size - 1, 0) / 2 / self.rounds

    def pass_time(self) -> None:
        deadline = time.monotonic() + self.chance.uniform(0, 2 * self.options.period)
        while time.monotonic() < deadline and self.share_done() < 1:
            reading = {"disk MiB": folder_mib()}
            for name, process in ("job", self.job), ("watch", self.watch):
                if process.poll() is not None:
                    sys.exit(f"the {name} ended with status {process.returncode}\n{Path('said').read_text()}")
                reading[f"{name} MiB"] = mib_of(process.pid)
                reading[f"{name} descriptors"] = len(os.listdir(f"/proc/{process.pid}/fd"))
            self.readings.append((self.share_done(), reading))
            time.sleep(0.05)

    def kill_watch(self) -> None:
        """Half of the time its successor is killed too, while it starts."""
        for _ in range(self.chance.choice([1, 2])):
            self.watch.kill()
            self.watch.wait()
            self.counts["kills of watch"] += 1
            self.start_watch()
            time.sleep(self.chance.uniform(0, 0.05))
        self.await_recording()

    @contextlib.contextmanager
    def full_disk(self) -> Iterator[None]:
        """A neighbour takes all the room, and whatever becomes free."""
        script = "while :; do cat /dev/zero >> disk/hog 2>/dev/null; sleep 0.05; done"
        with subprocess.Popen(["sh", "-c", script]) as hog:
            try:
                eventually(lambda: not shutil.disk_usage(DISK).free)
                self.counts["full disks"] += 1
                yield
            finally:
                hog.kill()
        (DISK / "hog").unlink()

    def snapshot(self, kill: bool = False) -> None:
        output = Path("snapshots", "one")
        words = [WARPSPY, "snapshot", str(FOLDER), "--last=2s", f"-o{output}"]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as command:
            if kill:
                time.sleep(self.chance.uniform(0.12, 0.16))
                command.kill()
            said = command.communicate()[1]
        if command.returncode > 0:
            self.faults.append(said)
        self.counts["snapshots opened" if output.exists() else "snapshots killed in time"] += 1
        if output.exists():
            self.faults += faults_of(output)
            shutil.rmtree(output)

    def collect_triggered(self) -> None:
        for output in FOLDER.glob("snapshots/[!.]*"):
            self.counts["triggered snapshots opened"] += 1
            self.faults += faults_of(output)
            shutil.rmtree(output)

    def run(self) -> None:
        self.await_recording()
        self.let_job_go_on()
        turn = 0
        while turn < 3 or self.share_done() < 1:
            self.pass_time()
            if not turn or self.share_done() < 0.25:
                self.kill_watch()
            self.snapshot(kill=turn % 3 == 1)
            if turn % self.options.fill_every == 1:
                with self.full_disk():
                    self.pass_time()
                    self.snapshot()
            self.collect_triggered()
            turn += 1
        self.let_job_go_on()
        if self.job.wait(PATIENCE_S) or self.watch.wait(PATIENCE_S) not in (0, 125):
            self.faults.append(
                f"the job ended with {self.job.returncode}, watch with {self.watch.returncode}"
            )

    def judge_flatness(self) -> None:
        print(f"{'Most in each quarter':20}", *(f"{each:>7}" for each in range(1, 5)))
        for name, slack in FLAT.items():
            most = [
                max((each[name] for share, each in self.readings if int(share * 4) == quarter), default=0)
                for quarter in range(4)
            ]
            print(f"{name:20}", *(f"{each:7.1f}" for each in most))
            if most[3] > max(most[:3]) + slack and self.options.millions >= 100:
                self.faults.append(f"{name} grew")

    def conclude(self) -> None:
        self.collect_triggered()
        (whole,) = output_of("report", FOLDER)["lifetime"]
        issued = self.rounds * BURST * BURSTS_IN_ROUND
        print(
            f"{issued:,} launches, of which {whole['launches']:,} were counted and the rest unseen or dropped"
        )
        print(f"{whole['dropped']:,} records dropped; {whole['unwatched_ns'] / 1e9:.1f} s unwatched")
        print(
            f"{whole['deleted_segments']:,} segments deleted;",
            *(f"{n} {what};" for what, n in self.counts.items()),
        )
        self.judge_flatness()
        if whole["launches"] > issued or whole["processes"] != 1 or whole["uncounted_segments"]:
            self.faults.append(f"the totals are wrong: {whole}")
        if folder_mib() > self.options.keep_mib:
            self.faults.append(f"the folder has {folder_mib():.1f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--millions", type=float, default=540, help="of launches; some go unseen")
    parser.add_argument("--keep-mib", type=int, default=64)
    parser.add_argument("--period", type=float, default=5, help="mean seconds between two events")
    parser.add_argument("--fill-every", type=int, default=20, help="events")
    parser.add_argument("--pause", default="0s", help="after each 10,000 launches")
    parser.add_argument("--seed", type=int, default=1)
    options, more = parser.parse_known_args()
    if not os.environ.get("HAS_OWN_MOUNTS"):
        os.execvp("unshare", ["unshare", "-rm", "env", "HAS_OWN_MOUNTS=1", sys.executable, *sys.argv])
    os.environ["LD_LIBRARY_PATH"] = str(BUILD / "standin")
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        DISK.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", f"-osize={4 * options.keep_mib}m", "none", DISK], check=True)
        soak = Soak(options, more)
        try:
            soak.run()
            soak.conclude()
        finally:
            soak.watch.kill()
            soak.job.kill()
            subprocess.run(["umount", "--lazy", DISK], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{time.monotonic() - began:.0f} s, and {used.ru_utime + used.ru_stime:.0f} s of CPU")
    sys.exit("\n".join(dict.fromkeys(soak.faults)) or None)


if __name__ == "__main__":
    main()
