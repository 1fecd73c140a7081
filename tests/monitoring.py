"""Reads what --prometheus serves, and drives stand-in programs from one phase to the next."""

import re
import urllib.request
from pathlib import Path

from support import ROOT, eventually

PROMETHEUS = ROOT / ".tools/prometheus/usr/bin"
SAMPLE = re.compile(r"warpspy_(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, **options):
    with DIRECT.open(urllib.request.Request(url, **options), timeout=60) as reply:
        return reply.read().decode()


def samples(text):
    """(name, labels, value) of each."""
    found = [SAMPLE.fullmatch(line) for line in text.split("\n") if line and line[0] != "#"]
    return [(each[1], dict(LABEL.findall(each[2] or "")), float(each[3])) for each in found]


def values(text, name, **labels):
    return [value for each, own, value in samples(text) if each == name and labels.items() <= own.items()]


class Endpoint:
    """That of a Beside command which was given `--prometheus 0`."""

    def __init__(self, command):
        command.await_saying("metrics are at")
        self.url = re.search(r"metrics are at (\S+)", command.log.read_text())[1]

    def values(self, name, **labels):
        return values(fetch(self.url), name, **labels)

    def await_total(self, name, least, **labels):
        eventually(lambda: sum(self.values(name, **labels)) >= least)

    def await_warm_up(self, processes=1):
        """Until slow steps are looked for."""

        def warm():
            text = fetch(self.url)
            steps = zip(values(text, "step_seconds_count"), values(text, "usual_step_seconds"), strict=False)
            return sum(count * usual > 4 for count, usual in steps) == processes

        eventually(warm)


def snapshots(folder="profile"):
    return sorted(path for path in Path(folder).glob("snapshots/[0-9]*") if not path.name.endswith("-trace"))
