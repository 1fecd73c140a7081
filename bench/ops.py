"""What --ops adds to a step, and writes, beside torch.profiler with shapes, memory and stacks; the agent's
memory over 10,000 steps; and a job's speed after 200 attaches."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peers
from peers import interval
from peers.jobs import COMMANDS, Job

OURS, LIGHT, PEER = "warpspy --ops", "warpspy --ops --light", "torch.profiler"
TURN_STEPS = {"encoder": 5, "generate": 1}
ATTACHES, SOAK_STEPS = 200, 10000


@contextlib.contextmanager
def field(job: str, tools: Sequence[str]) -> Iterator[list[peers.Contestant]]:
    """The job, built under each tool. warpspy records nothing yet."""
    command = [sys.executable, str(peers.ROOT / "bench/jobs/turns.py"), job]
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        runners = []
        for tool in tools:
            words = f"{tool} --profile-from-start off" if tool.startswith("warpspy") else "bare"
            runners.append(peers.Contestant(words, command, Path(tempfile.mkdtemp(dir=scratch))))
            stack.callback(runners[-1].process.wait, peers.PATIENCE_S)
            stack.callback(runners[-1].dismiss)
        for runner in runners:
            runner.await_ready()
            runner.tell("build")
        for runner in runners:
            runner.hear()
        yield runners


def take_turns(runners: Sequence[peers.Contestant], steps: int) -> list[list[float]]:
    times: list[list[float]] = [[] for _ in runners]
    for number in range(peers.rounds(20)):
        for place in range(len(runners)):
            turn = (number + place) % len(runners)
            times[turn].append(runners[turn].ask(f"steps {steps}"))
    return times


def race(job: str) -> None:
    tools = ["bare", OURS, LIGHT, PEER]
    with field(job, tools) as runners:
        _, ours, light, peer = runners
        ours.ask("window 1")
        light.ask("window 1")
        peer.ask("profile_everything")
        samples = dict(zip(tools, take_turns(runners, TURN_STEPS[job]), strict=True))
        peers.compare(f"A step of {job}", samples, "ms", {OURS: 0.4, LIGHT: 0.4}, peer=PEER)
        ours.dismiss()
        ours.process.wait(peers.PATIENCE_S)
        peers.checked_summary(ours.folder / "profile")
        written = sum(path.stat().st_size for path in (ours.folder / "profile").glob("*.wspy"))
        trace = peer.ask("trace_bytes")
        print(f"{OURS} wrote {written:,} bytes, and {PEER} {trace:,}")
        peers.verdict("that is", 100 * written / trace, 5, "%")


def resident_mib(pid: int) -> tuple[float, float]:
    """In the agent's static tables, whose pages count once they are first used; and elsewhere."""
    tables, rest, name, is_table = 0.0, 0.0, "", False
    for words in map(str.split, Path(f"/proc/{pid}/smaps").read_text().splitlines()):
        if not words[0].endswith(":"):
            is_table, name = "libwarpspy-agent" in name and len(words) == 5, words[-1]
        elif words[0] == "Rss:" and is_table:
            tables += int(words[1]) / 1024
        elif words[0] == "Rss:":
            rest += int(words[1]) / 1024
    return tables, rest


def soak_under(tool: str) -> list[tuple[float, float]]:
    resident: list[tuple[float, float]] = []
    with tempfile.TemporaryDirectory() as scratch:
        profile = Path(scratch, "profile")
        is_ours = tool.startswith("warpspy")
        options = f" --log-file {os.devnull}" if is_ours else ""
        shell = ["sh", "-c", 'echo $$; exec "$@"', "sh"]
        with Job(*peers.prefix(tool + options, profile), *shell, *COMMANDS["pytorch"]) as job:
            pid = int(job.line())
            job.await_ready()
            while len(resident) < 10:
                time.sleep(0.05)
                if job.read().steps >= (len(resident) + 1) * SOAK_STEPS // 10:
                    resident.append(resident_mib(pid))
            job.finish()
        if is_ours:
            peers.checked_summary(profile)
    return resident


def soak() -> None:
    """A small training loop, side by side under each tool."""
    tools = ["bare", "cupti", "warpspy", OURS, LIGHT]
    with ThreadPoolExecutor(len(tools)) as pool:
        results = dict(zip(tools, pool.map(soak_under, tools), strict=True))
    print(f"\nResident MiB after each {SOAK_STEPS // 10} steps, in the agent's fixed tables and elsewhere")
    for tool, resident in results.items():
        print(f"{tool:22}", *(f"{tables:.1f}+{rest:.1f}" for tables, rest in resident))
    growth = {tool: resident[-1][1] - resident[0][1] for tool, resident in results.items()}
    peers.verdict("growth elsewhere, beyond the bare job's", growth[OURS] - growth["bare"], 1, " MiB")


def attach_often() -> None:
    with field("encoder", ["bare", "bare"]) as runners:
        visited = runners[1]
        before = interval.added(*reversed(take_turns(runners, TURN_STEPS["encoder"])))
        options = "--ops -d 30ms --hold-limit 10s --force -o"
        command = [peers.WARPSPY, "attach", str(visited.process.pid), *options.split()]
        for _ in range(ATTACHES):
            with subprocess.Popen(
                [*command, visited.folder / "profile"], stderr=subprocess.DEVNULL
            ) as attach:
                while attach.poll() is None:
                    visited.ask("steps 1")
            if attach.returncode:
                sys.exit("an attach failed")
        after = interval.added(*reversed(take_turns(runners, TURN_STEPS["encoder"])))
    print(
        f"\nA step, against an untouched process's: {before} before {ATTACHES} attaches, {after} after them"
    )


if __name__ == "__main__":
    peers.need_gpu()
    for name in TURN_STEPS:
        race(name)
    soak()
    attach_often()
