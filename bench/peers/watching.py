"""The flight recorder as it is meant to be left on, beside a benchmark's processes."""

import os
import signal
import subprocess
import time
from pathlib import Path

from peers import PATIENCE_S, WARPSPY

TRIGGERS = "slow-step,stall,fault,oom"


class Watch:
    """From when it is watching, until the `with` ends."""

    def __init__(self, under: int, folder: Path, keep: str = "10m") -> None:
        self.folder, self.log = folder, folder.with_suffix(".log")
        options = f"--light --keep {keep} --snapshot-on {TRIGGERS} --prometheus 0 --under {under}"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([WARPSPY, "watch", *options.split(), "-o", folder], stderr=log)
        self.await_saying("watching")

    def __enter__(self) -> "Watch":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.send_signal(signal.SIGTERM)
        self.process.wait(PATIENCE_S)

    def await_saying(self, text: str) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while text not in self.log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"watch never said '{text}':\n{self.log.read_text()}")
            time.sleep(0.02)

    def cpu_s(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def resident_mib(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20
