import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

# `make test &` and nohup ignore these, which programs would inherit. A handler is not inherited.
for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def end_processes_in(folder):
    """What a failed test leaves running would show in the next one's lists of processes, and take its CPU."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int(process.name) != os.getpid() and (process / "cwd").readlink().is_relative_to(folder):
                os.kill(int(process.name), signal.SIGKILL)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Every test runs in an empty folder, caches nothing in the user's home, and leaves no process."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)  # Reports would be wrapped to it.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    yield
    end_processes_in(tmp_path)


# What set-up cannot provide. With WARPSPY_NO_SKIPS, a test that is skipped for anything else fails.
BEYOND_SETUP = re.compile(
    "GPU|PCI device|a driver is|reference files|sanitizer|root|namespace|the build|this kernel"
)


def refuse_skip(report):
    if report.skipped and os.environ.get("WARPSPY_NO_SKIPS") and not BEYOND_SETUP.search(report.longrepr[2]):
        report.outcome, report.longrepr = (
            "failed",
            f"{report.longrepr[2]}, which `./setup --all` should provide",
        )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    refuse_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    refuse_skip((yield).get_result())


def pytest_collection_modifyitems(items):
    """Tests under tests/gpu, and others marked `gpu`, are skipped where there is none."""
    from support import has_gpu

    items.sort(key=lambda item: item.path.match("gpu/test_python.py"), reverse=True)  # The longest first.
    for item in items:
        if item.path.parent.name == "gpu":
            item.add_marker("gpu")
        if item.get_closest_marker("gpu") and not has_gpu():
            item.add_marker(pytest.mark.skip(reason="needs a GPU"))
