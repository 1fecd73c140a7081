"""Recordings in segments, from the real agent on the stand-in."""

import random
import shutil
import struct
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest
from support import (
    FIXTURES,
    Profiling,
    assert_complete,
    calls,
    eventually,
    not_sanitized,
    profile,
    ranges,
    report,
    rings_of,
    scripted,
    sql,
    standin,
    warpspy,
)

SMALL = ("--segment-size", "1")
MIB = 1 << 20


def files_of(folder="profile"):
    return sorted(Path(folder).glob("*.wspy"), key=lambda path: ("+" in path.name, path.name))


def start_of(segment):
    return struct.unpack_from("<q", segment.read_bytes(), 72)[0]


def copy_of(files, folder="part"):
    shutil.rmtree(folder, ignore_errors=True)
    Path(folder).mkdir()
    for file in files:
        shutil.copy(file, folder)
    return folder


def first_with_work(files):
    """On a busy machine, the first segments can be full before any GPU work is written."""
    return next(i for i, file in enumerate(files) if report(copy_of([file]))["processes"][0]["timed"])


def phase(number, launches=400):
    return f"range=phase{number} {{ launch=kernel{number % 3},{launches} sync }} sleep=120ms"


def phases(count):
    return " ".join(map(phase, range(count)))


KERNELS = """SELECT correlation, k.name, f.path, device, stream, end - start
FROM kernel k LEFT JOIN frame f ON f.id = k.range WHERE start IS NOT NULL"""


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_segments_has_every_name_and_says_its_period(seed):
    chance = random.Random(seed)
    steps = ["stream=9 name_stream=main alloc=64M push=whole"]
    for number in range(8):
        steps += [chance.choice(["", "alloc=1M", "graph=3 { launch=node }", f"stream={number}"])]
        steps += [phase(chance.randrange(5), chance.randrange(400, 900))]
    _, whole = profile(*SMALL, *scripted(" ".join([*steps, "pop"])), env=standin())
    assert_complete(whole)
    files, kernels = files_of(), set(sql(KERNELS))
    assert len(files) >= 3 and len(whole["processes"]) == 1 and ranges(whole)["whole"][0] == 1
    each = [sql(KERNELS, copy_of([file])) for file in files]
    assert sorted(row for rows in each for row in rows) == sorted(sql(KERNELS))
    for first in range(first_with_work(files) + 1, len(files)):
        last = chance.choice([len(files), chance.randrange(first, len(files)) + 1])
        part = copy_of(files[first:last])
        summary = report(part)
        assert sorted(sql(KERNELS, part)) == sorted(row for rows in each[first:last] for row in rows)
        assert set(sql(KERNELS, part)) <= kernels
        (process,) = summary["processes"]
        for key in "pid", "command", "host", "cupti_version":
            assert process[key] == whole["processes"][0][key]
        assert process["ended"] == ("exit" if last == len(files) else "detached")
        assert sql("SELECT name FROM device", part) == sql("SELECT name FROM device")
        assert sql("SELECT name FROM label", part) == [("main",)]
        assert report(part, view="memory")["memory"][0]["held_bytes"] >= 64 * MIB
        if summary["kernels"]:
            assert ranges(summary)["whole"][0] == 1
        (period,) = summary["periods"]
        assert start_of(files[first - 1]) - 10**9 < period["start_unix_ns"] <= start_of(files[first])
        began = datetime.fromtimestamp(period["start_unix_ns"] // 10**9, timezone.utc)
        said = " ".join(warpspy("report", part).stdout.split())
        assert f"Covers {began:%F %T}." in said
        assert f"earlier {'' if last == len(files) else 'and later '}segments are not included" in said


def test_joined_segments_give_what_one_file_gives():
    steps = scripted(f"alloc=3M push=whole {phases(5)} free alloc=1M pop")
    _, joined = profile(*SMALL, *steps, env=standin())
    _, single = profile(*steps, folder="single", env=standin())
    assert len(files_of()) > 2 and len(files_of("single")) == 1
    assert (calls(joined), ranges(joined)) == (calls(single), ranges(single))
    for table in "process", "device", "context", "stream", "memory", "api", "range", "fact":
        query = f"SELECT count(*) FROM {table}"
        assert sql(query) == sql(query, "single"), table
    (usage,) = report("profile", view="memory")["memory"]
    assert (usage["peak_bytes"], usage["held_bytes"], usage["allocations"]) == (3 * MIB, MIB, 2)


def test_segments_are_joined_however_they_are_named():
    _, whole = profile(*SMALL, *scripted(phases(5)), env=standin())
    files = files_of()
    for names in [files[0]], files[::-1], ["profile", files[1]]:
        assert {**report(*names), "notes": []} == {**whole, "notes": []}
    for number, file in enumerate(reversed(files)):
        shutil.copy(file, f"{number}.wspy")
    assert calls(report(".")) == calls(whole)
    assert sum(calls(report(files[1])).values()) < 2000
    files[0].unlink()
    assert report(files[0])["kernels"] == report("profile")["kernels"]
    assert "earlier segments are not included" in warpspy("report", files[0]).stdout
    before = files[2].read_bytes()
    warpspy("export", "profile", "--format", "chrome", "--force", "-o", files[2], status=2)
    assert files[2].read_bytes() == before


def test_missing_segments_are_not_idle_time():
    profile(
        *SMALL,
        *scripted(f"launch=a,900,20us sync sleep=150ms {phases(8)} launch=a,900,20us sync"),
        env=standin(),
    )
    files = files_of()
    gap = first_with_work(files) + 1
    part = copy_of([*files[:gap], *files[gap + 2 :]])
    summary, whole = report(part), report("profile")
    assert [period["state"] for period in summary["periods"]] == ["recording", "missing", "recording"]
    missing = summary["periods"][1]["end_ns"] - summary["periods"][1]["start_ns"]
    assert summary["devices"][0]["span_ns"] == whole["devices"][0]["span_ns"] - missing
    assert "Segments are missing between" in warpspy("report", part).stdout
    assert sql("SELECT count(*) FROM process", part) == [(1,)]


def test_memory_is_right_again_after_missing_segments():
    steps = f"alloc=1M alloc=8M {phases(2)} {phase(2)} free alloc=2M {phases(4)} alloc=16M"
    profile(*SMALL, *scripted(steps), env=standin())
    files = files_of()
    (usage,) = report(copy_of([files[0], files[-1]]), view="memory")["memory"]
    assert len(files) > 3 and usage["held_bytes"] == usage["peak_bytes"] == 19 * MIB


@pytest.mark.parametrize("seed", range(4))
def test_a_kill_at_any_instant_loses_and_doubles_nothing(seed):
    job = Profiling(
        *SMALL, *scripted("init pid push=open during=60s { launch=k,50 sync sleep=1ms }"), env=standin()
    )
    eventually(lambda: len(files_of()) > 2)
    time.sleep(random.Random(seed).random() / 5)
    job.kill("warpspy", "program").finish()
    files_of()[0].unlink()
    summary = report("profile")
    assert (summary["processes"][0]["ended"], set(calls(summary))) == ("abrupt", {"k"})
    assert ranges(summary)["open"][0] == 1 and rings_of("profile") == []
    ((count, distinct, span),) = sql(
        "SELECT count(*), count(DISTINCT correlation), max(correlation) - min(correlation) + 1 FROM api"
    )
    assert count == distinct == span and not list(Path("profile").glob(".*.next"))


def test_a_running_recording_is_read_across_its_segments():
    job = Profiling(*SMALL, *scripted(f"push=open {phases(4)} pid until=go kill"), env=standin())
    eventually(lambda: report("profile")["processes"][0]["timed"] == 1600)
    assert report("profile")["processes"][0]["ended"] == "running"
    files_of()[0].unlink()
    Path("go").touch()
    assert job.finish().returncode == -9
    assert report("profile")["processes"][0]["ended"] == "signal"


def test_the_size_limit_counts_all_segments():
    steps = "during=3s { launch=k,500 sync sleep=10ms } print=done"
    done, _ = profile(*SMALL, "--max-size", "60k", *scripted(steps), env=standin())
    assert done.stdout == "done\n" and "--max-size" in done.stderr
    assert len(files_of()) > 1 and sum(file.stat().st_size for file in files_of()) <= 60 * 1024


def test_a_segment_that_cannot_be_made_costs_nothing():
    job = Profiling(*SMALL, *scripted(f"init pid until=go {phases(4)}"), env=standin())
    first = files_of()[0]
    blocked = first.with_name(f".{first.name}.next")
    blocked.mkdir()
    Path("go").touch()
    assert "The segment before it has all the rest" in " ".join(job.finish().stderr.split())
    assert_complete(report("profile"))
    assert sum(calls(report("profile")).values()) == 1600


@not_sanitized
def test_names_that_keep_changing_leave_memory_flat_and_the_last_segment_whole():
    half = "repeat=100 { new_ranges=5000 launch=k sync sleep=5ms } status=VmRSS"
    steps = scripted(f"init push=whole {half} {half} sleep=1s new_ranges=100 launch=last sync pop")
    done = warpspy("run", "-o", "profile", "--segment-size", "1", "--log-file", "log", *steps, env=standin())
    first, last = (int(line.split()[1]) for line in done.stdout.splitlines())
    assert last - first < 12 << 10
    part = copy_of(files_of()[-2:])
    assert sql("SELECT f.name FROM kernel k JOIN frame f ON f.id = k.range WHERE k.name = 'last'", part) == [
        ("whole",)
    ]
    ((count, named),) = sql("SELECT count(*), sum(name GLOB 'range [0-9]*') FROM range", part)
    dropped = report("profile")["processes"][0]["dropped"]  # Names too, if the writer is starved.
    assert 0 < named < count < 10**6 and count - 1 - named <= dropped


def test_native_frames_are_named_in_any_run():
    profile(*SMALL, "--stack-frames", "native", *scripted(phases(4)), env=standin())
    query = "SELECT DISTINCT name FROM frame WHERE kind = 'native' ORDER BY 1"
    names = sql(query)
    assert ("main",) in names
    assert sql(query, copy_of(files_of()[1:])) == sql(query, copy_of(files_of()[1:2])) == names


def test_cut_or_damaged_segments_give_what_is_intact():
    chance = random.Random(1)
    for _ in range(40):
        part = copy_of(files_of(FIXTURES / "format-2"))
        victim = chance.choice(files_of(part))
        data = bytearray(victim.read_bytes())
        place = chance.randrange(12, len(data))
        data[place] ^= 0xFF
        victim.write_bytes(data[: chance.choice([place, len(data)])])
        assert 800 <= sum(calls(report(part)).values()) <= 1200


def test_the_second_version_of_the_format_still_reads():
    summary = report(FIXTURES / "format-2")
    assert calls(summary) == {"kernel0": 400, "kernel1": 400, "kernel2": 400}
    assert ranges(summary)["whole"] == (1, 1200)
    assert_complete(summary)
    later = report(*files_of(FIXTURES / "format-2")[1:])
    assert set(calls(later)) == {"kernel1", "kernel2"} and "whole/phase2" in ranges(later)


def test_a_light_recordings_last_segment_knows_its_graph():
    steps = "graph { launch=node,3,100us } repeat=12 { launch=k,300,2us replay=5 sync sleep=120ms }"
    warpspy("run", "--light", *SMALL, "-o", "profile", *scripted(steps), env=standin())
    assert calls(report("profile")) == {"node": 183, "k": 3600}
    files = sorted(Path("profile").glob("*.wspy"), key=start_of)
    part = report(*files[len(files) // 2 :])
    assert 0 < calls(part)["node"] == 3 * part["replays"][0]["calls"] < 183
