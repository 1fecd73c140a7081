"""Seeds for the targets in tests/fuzz. Run as a script, it fuzzes: see `make fuzz` in docs/testing.md."""

import contextlib
import gzip
import os
import resource
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import imports
import nvprof_random
from support import BUILD, FIXTURES, ROOT, environment, run, warpspy

FUZZ = ROOT / "tests" / "fuzz"
TARGETS = sorted(source.stem for source in (FUZZ / "targets").glob("*.c"))
REPLAY = BUILD / "tests" / "fuzz" / "fuzz_replay"
# Their first byte chooses who reads the profile.
WITH_READER = ("recording", "rows", "nvprof", "log", "trace", "nsys", "xplane", "ncu")
READERS = 48  # At least as many as examine.c has.


def _recordings():
    return [path for path in sorted(FIXTURES.rglob("*.wspy")) if path.stat().st_size < 8_000]


def _databases():
    for seed in range(8):
        nvprof_random.write(f"{seed}.nvvp", seed)
        yield Path(f"{seed}.nvvp")
    for name in ("nvtx", "graphs"):
        warpspy("export", FIXTURES / f"{name}.wspy", "-o", f"{name}.nvvp")
        yield Path(f"{name}.nvvp")


def _as_text(database):
    def cell(value):
        return f"x{value.hex()}" if isinstance(value, bytes) else "" if value is None else str(value)[:60]

    lines = []
    with contextlib.closing(sqlite3.connect(database)) as db:
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            query = db.execute(f"SELECT * FROM {table} LIMIT {40 if table.startswith('String') else 6}")
            if rows := query.fetchall():
                lines += [[f"#{table}", *(column[0] for column in query.description)], *rows]
    return "".join("\t".join(map(cell, line)) + "\n" for line in lines).encode()


def seeds(target):
    """Made from our own fixtures, in the current folder. In seeds/TARGET.txt, a line of dashes parts them."""
    written = FUZZ / "seeds" / f"{target}.txt"
    found = written.read_bytes().removesuffix(b"\n").split(b"\n----\n") if written.exists() else []
    if target == "recording":
        found += [path.read_bytes() for path in _recordings()]
    elif target == "rows":
        profiles = [*_recordings(), FIXTURES / "pytorch.wspy", FIXTURES / "compare" / "ranks", *_databases()]
        found += [run(REPLAY, "--rows-of", profile).stdout.encode() for profile in profiles]
    elif target == "nvprof":
        found += [*map(_as_text, _databases()), Path("0.nvvp").read_bytes()]
    elif target == "trace":
        torch = imports.TORCH.read_bytes()
        warpspy("export", FIXTURES / "killed.wspy", FIXTURES / "nvtx.wspy", "--to", "1ms", "-o", "ours.json")
        found += [torch, imports.XLA.read_bytes(), Path("ours.json").read_bytes(), gzip.compress(torch)]
        found += [
            torch.replace(b"wgrad", b'C:\\w("a", 1)').replace(b": 330,", b": nan,"),
            torch[torch.index(b"[\n") :],
        ]
    elif target == "nsys":
        found += [_as_text(imports.nsys()), imports.nsys("raw.sqlite").read_bytes()]
    elif target in ("xplane", "ncu"):
        found += [getattr(imports, target)().read_bytes()]
    return [b"\0" + seed for seed in found] if target in WITH_READER else found


def fuzz(fuzzer, target, seconds):
    """Keeps what it learns, and what it finds, beside the fuzzer. Returns whether it found nothing."""
    corpus = fuzzer.parent / "corpus" / target
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if not corpus.is_dir():
            corpus.mkdir(parents=True)
            made = seeds(target)
            if target in WITH_READER:
                made = [bytes([n % READERS]) + made[n % len(made)][1:] for n in range(4 * READERS)]
            for number, seed in enumerate(made):
                (corpus / f"seed-{number}").write_bytes(seed)
        limits = [f"-max_total_time={seconds}", "-timeout=60", "-malloc_limit_mb=1024", "-rss_limit_mb=4096"]
        words = [
            fuzzer,
            corpus,
            *limits,
            "-len_control=0",
            "-print_funcs=0",
            f"-artifact_prefix={fuzzer.parent}/{target}-",
        ]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        settings = {"WARPSPY_FUZZ": target, "XDG_CACHE_HOME": folder, "UBSAN_OPTIONS": "print_stacktrace=1"}
        status = subprocess.run(words, env=environment(settings), check=False).returncode
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        os.chdir(ROOT)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{target}: {'FAILED' if status else 'nothing found'} after {used:.0f} s of CPU time", flush=True)
    return status == 0


if __name__ == "__main__":
    fuzzer, seconds, *parts = sys.argv[1:]
    if not set(parts) <= set(TARGETS):
        sys.exit(f"the parts are {', '.join(TARGETS)}")
    program = Path(fuzzer).resolve()
    passed = [fuzz(program, target, seconds) for target in parts or TARGETS]
    sys.exit(0 if all(passed) else 1)
