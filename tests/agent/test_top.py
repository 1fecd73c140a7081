"""top, in a real terminal."""

import json
import os
import re
import shlex
import shutil
import uuid
from pathlib import Path

import pytest
from attaching import PATIENT, target, untouched
from support import WARPSPY, eventually, not_sanitized, run, standin, warpspy

pytestmark = [not_sanitized, pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")]
MIXED = (
    "until=stop { launch=slow,1,2ms launch=often,20 "
    "launch=a_name_that_is_far_wider_than_a_small_screen sync }"
)


class Terminal:
    def __init__(self, *words, size=(80, 24)):
        self.tmux = ["tmux", "-f", "/dev/null", "-L", f"warpspy-{uuid.uuid4().hex}"]
        line = shlex.join(map(str, [WARPSPY, "top", *PATIENT, *words])) + "; echo status $?; cat"
        env = {**standin(), "TMPDIR": Path.cwd()}
        run(*self.tmux, "new-session", "-d", "-x", size[0], "-y", size[1], line, env=env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        run(*self.tmux, "kill-server")

    def showing(self, pattern):
        """The screen's lines, once they match."""
        found = eventually(lambda: re.search(pattern, run(*self.tmux, "capture-pane", "-p").stdout, re.S))
        return found.string.splitlines()

    def press(self, *keys):
        run(*self.tmux, "send-keys", *keys)


@pytest.mark.parametrize("size", [(40, 10), (80, 24), (200, 60)])
def test_kernels_fit_the_screen_and_sort(size):
    with target(MIXED) as job, Terminal(job.pid, size=size) as terminal:
        lines = terminal.showing(r"busy [1-9].*launches/s.*Kernel\n[^\n]*slow\n.*q quit[^\n]*\n$")
        assert len(lines) == size[1] and lines[0].startswith(str(job.pid)) and lines[-1].startswith("q quit")
        assert sum("%" in line for line in lines[2:]) == 3
        for key, first in [("l", "often"), ("n", "a_"), ("m", "slow")]:
            terminal.press(key)
            terminal.showing(rf"Kernel\n[^\n]*{first}.*\[{key}\]")
        terminal.press("q")
        terminal.showing("detached;.*status 0")
    assert not list(Path().glob("warpspy-top*"))


def test_it_survives_a_tiny_screen_and_resizing():
    with target(MIXED) as job, Terminal(job.pid, size=(8, 2)) as terminal:
        terminal.showing("q")
        run(*terminal.tmux, "resize-window", "-x", 120, "-y", 30)
        assert len(terminal.showing("a_name_that_is_far_wider_than_a_small_screen.*q quit")) == 30
        terminal.press("C-c")
        terminal.showing("detached;.*status 0")


def test_the_list_touches_nothing_until_it_is_confirmed():
    with target() as first, target() as second, Terminal("--under", os.getpid()) as terminal:
        low, high = sorted([first.pid, second.pid])
        terminal.showing(f"{low}.*{high}")
        terminal.press("Down", "Enter")
        terminal.showing(rf"Attach to {high}\?")
        terminal.press("n")
        terminal.showing("Enter attach")
        assert untouched(low) and untouched(high)
        terminal.press("Enter", "y")
        terminal.showing("launches/s")
        assert untouched(low) and not untouched(high)
        terminal.press("q")
        terminal.showing("status 0")


def test_a_kernel_that_runs_on_is_pointed_out():
    with target("until=go launch=spin,1,50s until=stop _exit=0") as job, Terminal(job.pid) as terminal:
        terminal.showing("busy 0")
        Path("go").touch()
        terminal.showing("busy 100.*Unfinished for over [^\n]*spin")
        Path("stop").touch()
        terminal.showing("has ended.*status 0")


def test_estimates_are_marked_and_replays_have_a_row():
    steps = "graph { launch=node,3,1ms } until=stop { launch=often,2000,2us replay=4 sync }"
    with target(steps) as job, Terminal(job.pid, size=(100, 24)) as terminal:
        terminal.showing(r"busy [\d.]+% ±[\d.]+%.*Error.*\[graph replays, timed as a whole\]")
        terminal.showing(r"% +±[\d.]+% [^\n]*often")


def test_a_stuck_kernel_among_many_is_narrowed_down():
    steps = "until=go { launch=a,90 launch=b,90 sync } launch=a,1,50s launch=b,200 until=stop _exit=0"
    with target(steps) as job, Terminal(job.pid, size=(100, 24)) as terminal:
        terminal.showing("launches/s.*±")
        Path("go").touch()
        terminal.showing(r"Unfinished for over [^\n]*: (a|one of [1-3]?\d launches), stream")
        Path("stop").touch()


def test_without_a_terminal_it_prints_the_list():
    with target() as job:
        listed = json.loads(warpspy("top", "--under", os.getpid(), "--format", "json").stdout)["processes"]
        assert [(each["pid"], each["attachable"]) for each in listed] == [(job.pid, True)]
        assert "need a terminal" in warpspy("top", job.pid, status=2).stderr and untouched(job.pid)
    assert "No process" in warpspy("top", "--under", os.getpid()).stdout
