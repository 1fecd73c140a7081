"""The injector and the gate, against programs that notice any harm. INJECTIONS=10000 is the full run."""

import os
import shutil

import pytest
from peers.jobs import Job
from support import AGENT, BUILD, eventually, not_sanitized, run

pytestmark = not_sanitized

TOOLS = BUILD / "injection"
GUEST = TOOLS / "libguest.so"
TRANSFERS = ["writes", "reads", "all"]
HAMMERS = ["malloc", "dlopen", "fork", "signals", "registers", "syscalls", *TRANSFERS]
EACH = -(-int(os.environ.get("INJECTIONS", "270")) // len(HAMMERS))


def intrude(hammer, action, times, seed, kills):
    """Returns the intrusions that succeeded, those that were killed, and the victim's EINTRs."""
    with Job(TOOLS / "victim", hammer, shutil.copy(GUEST, "./libplugin.so")) as victim:
        victim.await_ready()
        library = AGENT if action == "hold" else GUEST
        done = run(TOOLS / "intruder", action, victim.pid, library, times, seed, kills, timeout=None)
        victim.process.stdin.close()
        rounds, interruptions = map(int, victim.line().split())
        assert victim.process.wait() == 0 and rounds > 0
    succeeded, killed = map(int, done.stdout.split())
    succeeded += done.stderr.count("its loader is busy")  # It is in, behind a thread that keeps that lock.
    print(
        f"{hammer}: {succeeded} of {times} done, {killed} killed, {interruptions} EINTR",
        set(done.stderr.split("\n")),
    )
    return succeeded, killed, interruptions


@pytest.mark.parametrize("hammer", HAMMERS)
def test_injections_with_kills_harm_nothing(hammer):
    succeeded, killed, interruptions = intrude(hammer, "inject", EACH, 1 + HAMMERS.index(hammer), "warpspy")
    assert succeeded + killed == EACH and interruptions == 0


@pytest.mark.parametrize("hammer", HAMMERS)
def test_holds_with_kills_harm_nothing(hammer):
    succeeded, _, interruptions = intrude(hammer, "hold", EACH, 11 + HAMMERS.index(hammer), "warpspy")
    assert interruptions == 0
    assert succeeded > 0 or hammer in ("all", "dlopen")  # Those may not be caught outside the loader in time.


@pytest.mark.parametrize("action", ["inject", "hold"])
@pytest.mark.parametrize("hammer", [each for each in HAMMERS if each not in TRANSFERS])
def test_a_thread_finds_its_own_way_back_if_the_tracer_is_killed_too(hammer, action):
    _, killed, interruptions = intrude(hammer, action, EACH, 21 + HAMMERS.index(hammer), "both")
    assert interruptions <= killed


@pytest.mark.parametrize("action", ["inject", "hold"])
@pytest.mark.parametrize("hammer", ["syscalls", "writes", "reads"])
def test_blocked_calls_and_transfers_complete_as_they_would_have(hammer, action):
    succeeded, _, interruptions = intrude(hammer, action, 150, 0, "none")
    assert succeeded > 0 and interruptions == 0


@pytest.mark.parametrize("hammer", ["syscalls", "writes", "reads"])
def test_a_thread_that_is_stopped_again_before_it_has_restarted_its_call_goes_on_unharmed(hammer):
    assert intrude(hammer, "stop", 30, 0, "none") == (30, 0, 0)


def test_a_thread_that_was_late_to_stop_can_be_borrowed():
    assert intrude("syscalls", "late", 100, 0, "none") == (100, 0, 0)


def test_a_write_is_finished_however_long_its_thread_takes_to_map_a_page():
    with Job(TOOLS / "victim", "writes", GUEST) as victim:
        victim.await_ready()
        slow = {"LD_PRELOAD": TOOLS / "libslow_step.so"}
        command = (TOOLS / "intruder", "stop", victim.pid, GUEST, 1, 0, "none")
        eventually(lambda: "slow" in run(*command, env=slow).stderr)
        victim.process.stdin.close()
        assert victim.process.wait() == 0


def test_a_library_that_cannot_be_loaded_is_reported_in_the_loaders_words():
    with Job(TOOLS / "victim", "syscalls", GUEST) as victim:
        victim.await_ready()
        done = run(TOOLS / "intruder", "inject", victim.pid, "/no/such.so", 1, 0, "none")
        assert "/no/such.so: cannot open shared object file" in done.stderr and victim.process.poll() is None
