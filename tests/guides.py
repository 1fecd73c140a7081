"""The commands in a page of the manual, and the output that it shows."""

import os
import re

from support import ROOT, WARPSPY, run

WALKTHROUGH = ROOT / "docs" / "walkthrough.md"
SKILL = ROOT / "skills" / "warpspy" / "SKILL.md"


def commands(page):
    """Each with the lines that are shown after it."""
    found = []
    for language, block in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text(), re.M | re.S):
        for line in block.splitlines():
            if language == "sh" or line.startswith("$ "):
                found.append((line.removeprefix("$ "), []))
            else:
                found[-1][1].append(line)
    return found


def follow(page, env):
    """Runs each as typed, in turn. Returns what each printed."""
    env = {**env, "PATH": f"{WARPSPY.parent}:{env.get('PATH', os.environ['PATH'])}"}
    return {line: run("bash", "-o", "pipefail", "-c", line, env=env).stdout for line, _ in commands(page)}
