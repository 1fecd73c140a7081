"""Paths and helpers that every command test shares."""

import functools
import importlib.util
import json
import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WARPSPY_BUILD", ROOT / "build")).resolve()
WARPSPY = BUILD / "bin" / "warpspy"
AGENT = BUILD / "lib" / "warpspy" / "libwarpspy-agent.so"
FIXTURES = ROOT / "tests" / "fixtures"
PROGRAMS = BUILD / "gpu"  # Built from tests/gpu/programs.
SCRIPTS = ROOT / "tests" / "gpu" / "scripts"
STANDIN = BUILD / "standin"
# Other people's profiles and logs, which are not part of the project.
REFERENCE = Path(os.environ.get("WARPSPY_REFERENCE", ROOT.parent / "shared"))

# For scripts that launch on the stand-in: its `struct CUfunc_st`, with room for the members that stay zero.
KERNEL_CLASS = """\
class Kernel(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("ns", ctypes.c_int64), ("rest", ctypes.c_int64 * 8)]"""

_cache = BUILD / "CMakeCache.txt"
SANITIZED = _cache.exists() and "WARPSPY_SANITIZE:STRING=\n" not in _cache.read_text()

needs_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason=f"no reference files in {REFERENCE}")
each_nvprof_reference = pytest.mark.parametrize(
    "path",
    [pytest.param(path, id=path.stem) for path in sorted(REFERENCE.glob("nvprof/*/*.nvvp"))]
    or [pytest.param(None, marks=needs_reference)],
)
not_sanitized = pytest.mark.skipif(SANITIZED, reason="a sanitizer's runtime is in the way")


def environment(additions):
    return {**os.environ, **{name: str(value) for name, value in (additions or {}).items()}}


def run(*command, status=0, env=None, timeout=120, **options):
    """Runs a command with `env` added to the environment; checks its status unless that is None."""
    done = subprocess.run(
        [str(word) for word in command],
        env=environment(env),
        capture_output=True,
        text=True,
        errors="backslashreplace",
        timeout=timeout,
        check=False,
        **options,
    )
    assert status is None or done.returncode == status, f"status {done.returncode}\n{done.stderr[-4000:]}"
    return done


def warpspy(*words, **options):
    return run(WARPSPY, *words, **options)


def report(*words, view="summary", **options):
    """A view of a profile, parsed from JSON."""
    return json.loads(warpspy("report", "--view", view, "--format", "json", *words, **options).stdout)


def sql(query, folder="profile"):
    """The rows of a query, as tuples."""
    return [
        tuple(row.values())
        for row in json.loads(warpspy("sql", "--format", "json", folder, query).stdout)["rows"]
    ]


@functools.cache
def has_gpu():
    """Whether a real driver finds a GPU."""
    return shutil.which("nvidia-smi") is not None and "GPU" in run("nvidia-smi", "-L", status=None).stdout


def calls(summary):
    """Launches by kernel, under its name without arguments."""
    return {kernel["name"].partition("(")[0]: kernel["calls"] for kernel in summary["kernels"]}


def copies(summary):
    """(calls, bytes) by kind of copy."""
    return {copy["kind"]: (copy["calls"], copy["bytes"]) for copy in summary["copies"]}


def cupti_of(summary):
    """The version that recorded its first process, such as (13, 0, 1)."""
    return tuple(map(int, summary["processes"][0]["cupti_version"].split(".")))


def api_calls(summary):
    return {function["name"]: function["calls"] for function in summary["api"]}


def ranges(summary):
    """(calls, launches inside) by the path of each NVTX range."""
    return {each["path"]: (each["calls"], each["launches"]) for each in summary["ranges"]}


def profile(*command, folder="profile", **options):
    """Runs `warpspy run` with these options and program; returns the finished command and the summary."""
    done = warpspy("run", "-o", folder, *command, **options)
    return done, report(folder)


def generate(folder, **options):
    """Writes a generated profile; `generate-profile` lists the options."""
    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    run(BUILD / "bench" / "generate-profile", folder, *words)
    return folder


def compose(path, *rows):
    """Writes a recording of these (kind, columns) rows. Times count from a moment in 2023."""
    times = ("time", "start", "end", "issued")
    moved = [
        (kind, {name: value + 17 * 10**17 if name in times else value for name, value in columns.items()})
        for kind, columns in [("process", {"time": 0, "pid": 42, "command": "app", "origin": "run"}), *rows]
    ]
    with open(path, "wb") as file:
        subprocess.run(
            BUILD / "tests/compose/compose", input=json.dumps(moved).encode(), stdout=file, check=True
        )
    return path


def standin(**settings):
    """The environment in which scripted() and warpspy use the stand-in, with these STANDIN_ settings."""
    chosen = {f"STANDIN_{name.upper()}": value for name, value in settings.items()}
    return {"LD_LIBRARY_PATH": STANDIN, "WARPSPY_CUPTI": STANDIN / "libcupti.so.13", **chosen}


def scripted(steps):
    """The command that runs steps such as "launch=k,10 threads=2 { copy=HtoD,4k }" on the stand-in."""
    return [STANDIN / "scripted", *shlex.split(steps)]


def assert_complete(summary):
    """Every process ran to its end, and nothing is untimed or lost."""
    assert summary["processes"] and summary["unfinished"] == []
    for process in summary["processes"]:
        assert (process["ended"], process["untimed"], process["dropped"]) == ("exit", 0, 0)


def eventually(check, patience=60):
    """Polls until `check` returns something true, and returns that."""
    deadline = time.monotonic() + patience
    while not (found := check()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def segments():
    """The id of each System V shared memory segment, by key."""
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return {int(row[0]): int(row[1]) for row in rows}


def rings_of(folder):
    """The keys of the rings that belong to recordings in this folder."""
    nonces = {
        file: int.from_bytes(file.read_bytes()[12:16], "little") for file in Path(folder).glob("*.wspy")
    }
    keys = {0x57 << 24 | (nonce >> 1 ^ file.stat().st_ino) & 0xFFFFFF for file, nonce in nonces.items()}
    return sorted(keys & segments().keys())


class Profiling:
    """`warpspy run -o profile` in the background, from when its program has printed its pid."""

    def __init__(self, *command, env=None, **options):
        words = [str(word) for word in (WARPSPY, "run", "-o", "profile", *command)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.launcher = subprocess.Popen(words, env=environment(env), text=True, **pipes, **options)
        self.pids = {"warpspy": self.launcher.pid, "program": int(self.launcher.stdout.readline())}
        self.program = os.pidfd_open(self.pids["program"])

    def kill(self, *victims, number=signal.SIGKILL):
        """The victims are "warpspy" and "program"."""
        for victim in victims:
            os.kill(self.pids[victim], number)
        return self

    def finish(self):
        """Waits until both are gone. Returns warpspy's status and the rest of the output."""
        stdout, stderr = self.launcher.communicate(timeout=120)
        select.select([self.program], [], [], 120)
        os.close(self.program)
        return subprocess.CompletedProcess(self.launcher.args, self.launcher.returncode, stdout, stderr)


def interpreter(minor):
    """The system's, or that of `./setup --all`."""
    if sys.version_info.minor == minor:
        return sys.executable
    found = shutil.which(f"python3.{minor}", path=f"/usr/bin:{ROOT}/.tools/python3.{minor}/bin")
    return found or pytest.skip(f"needs Python 3.{minor}")


def python_with(package):
    """The environment for a script that needs this package; skips the test if it is missing. Numba and PyCUDA
    may need other packages than the rest do: the folder WARPSPY_TEST_SITE then comes first on their path."""
    site = os.environ.get("WARPSPY_TEST_SITE", "") if package in ("numba", "pycuda") else ""
    if not importlib.util.find_spec(package) and not (site and Path(site, package).is_dir()):
        pytest.skip(f"needs {package}")
    return {
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "TORCHINDUCTOR_COMPILE_THREADS": 1,
        **({"PYTHONPATH": site} if site else {}),
    }
