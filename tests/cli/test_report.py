"""`warpspy report`: the summary and the other views of one run."""

import csv
import io
import json
import os
import pty
import random
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest
from support import WARPSPY, calls, environment, generate, profile, report, scripted, sql, standin, warpspy

VIEWS = ["summary", "trace", "calls", "api", "nvtx", "graphs", "memory", "ranks"]


def record(steps, *options, status=0):
    return profile(*options, *scripted(steps), env=standin(), status=status)


def text(*words, columns=100):
    return warpspy("report", *words, env={"COLUMNS": columns}).stdout


def notes(tables):
    return " ".join(note["text"] for note in tables["notes"])


def test_summary_has_the_promised_keys():
    done, summary = record("launch=_Z5saxpyifPKfPf,301,13us copy=HtoD,4M memset=1k sync")
    kernel = {"name": "saxpy(int, float, float const*, float*)", "calls": 301, "median_ns": 13_000}
    assert summary["kernels"][0].items() >= {**kernel, "total_ns": 301 * 13_000, "share": 1}.items()
    assert summary["copies"][0].items() >= {"kind": "HtoD", "calls": 1, "bytes": 4 << 20}.items()
    assert summary["memsets"][0]["bytes"] == 1024
    assert summary["unfinished"] == summary["errors"] == summary["unreturned"] == []
    process = {"ended": "exit", "timed": 303, "untimed": 0, "dropped": 0, "api": "work"}
    assert summary["processes"][0].items() >= process.items()
    for expected in ["13.0 us  saxpy\n", "4.00 MiB", "303 timed, 0 untimed", "--api all", "Profile: profile"]:
        assert expected in done.stderr


def test_summary_agrees_with_the_trace():
    summary = report(generate("job", launches=90_000, kernels=30, streams=3))
    trace = report("job", view="trace")["trace"]
    durations, busy, reached = {}, 0, 0
    for row in trace:
        durations.setdefault(row["name"], []).append(row["duration_ns"])
        end = row["start_ns"] + row["duration_ns"]
        busy += max(0, end - max(reached, row["start_ns"]))
        reached = max(reached, end)
    assert [row["start_ns"] for row in trace] == sorted(row["start_ns"] for row in trace)
    assert summary["devices"][0]["busy_ns"] == busy < sum(map(sum, durations.values()))
    assert len(summary["kernels"]) == 30
    for kernel in summary["kernels"]:
        own = durations[kernel["name"]]
        assert (kernel["calls"], kernel["total_ns"], kernel["max_ns"]) == (len(own), sum(own), max(own))
        assert kernel["median_ns"] == pytest.approx(statistics.median(own), rel=0.01)
        assert kernel["p99_ns"] == pytest.approx(statistics.quantiles(own, n=100)[98], rel=0.02)


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_summary_fits_one_screen(columns):
    lines = text(generate("job", launches=2000), columns=columns).splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= columns
    assert "... and 190 more: --all shows them" in lines
    assert len(text("job", "--all", "--table", "kernels").splitlines()) > 200


def test_a_killed_run_names_what_was_stuck():
    steps = "launch=done,3 sync sleep=400ms range=late { launch=stuck,1,60s launch=behind,2 } kill"
    done, summary = record(steps, status=-9)
    (stuck,) = summary["unfinished"]
    assert (stuck["name"], stuck["behind"], stuck["range"]) == ("stuck", 2, "late")
    assert calls(summary) == {"done": 3, "stuck": 1, "behind": 2}
    assert summary["kernels"][-1]["total_ns"] is None
    assert "3 untimed" in done.stderr
    assert "signal 9" in done.stderr


def test_a_hung_run_can_be_read_and_its_last_call_is_named():
    words = [WARPSPY, "-o", "profile", *scripted("init pid launch=stuck,1,60s sync")]
    with subprocess.Popen(words, env=environment(standin()), stdout=subprocess.PIPE) as launcher:
        pid = int(launcher.stdout.readline())
        state = Path(f"/proc/{pid}/status")
        while not (live := report("profile"))["unfinished"] or "(sleeping)" not in state.read_text():
            time.sleep(0.05)
        os.kill(pid, signal.SIGKILL)
    assert (live["processes"][0]["ended"], live["unfinished"][0]["name"]) == ("running", "stuck")
    assert [call["name"] for call in report("profile")["unreturned"]] == ["cudaDeviceSynchronize"]


def test_errors_and_losses_are_named():
    done, summary = record("launch=k alloc=8G alloc=8G drop=7 sync", status=None)
    (error,) = summary["errors"]
    assert (error["name"], error["error"], error["calls"]) == ("cudaMalloc", "cudaErrorMemoryAllocation", 2)
    assert "Warning: 7 records were dropped" in done.stderr
    assert "7 records" in notes(report("profile", view="trace"))


def test_an_empty_profile_says_why():
    Path("nothing").mkdir()
    for view in VIEWS:
        assert "there are no recordings" in notes(report("nothing", view=view))
    done, _ = record("launch=k", "--profile-from-start", "off")
    assert "only work between cudaProfilerStart" in done.stderr
    assert "nothing passes the filters" in notes(report(generate("job", launches=10), "--kernel", "absent"))


def test_filters():
    record(
        "range=outer { launch=_Z5alphaPf,2 range=inner { stream=1 launch=beta,3 } } "
        "launch=gamma,4 copy=HtoD,1k sync sleep=50ms launch=late sync"
    )
    trace = report("profile", view="trace")["trace"]
    late = f"{trace[-1]['start_ns']}ns"
    stream = next(row["stream"] for row in trace if row["name"] == "beta")
    for options, expected in [
        (["--kernel", "ALPH"], {"alpha": 2}),
        (["-k", "b*a", "-k", "alpha(float*)"], {"alpha": 2, "beta": 3}),
        (["--range", "outer"], {"alpha": 2, "beta": 3}),
        (["--range", "in*"], {"beta": 3}),
        (["--stream", f"{stream},999"], {"beta": 3, "gamma": 4, "late": 1}),
        (["--device", 1], {}),
        (["--process", trace[0]["pid"], "--from", late], {"late": 1}),
        (["--to", late], {"alpha": 2, "beta": 3, "gamma": 4}),
        (["--rank", 3], {}),
    ]:
        assert calls(report("profile", *options)) == expected, options


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--view", "tarce"], "did you mean 'trace'"),
        (["--format", "xml"], "text|csv|json"),
        (["--table", "kernel"], "choose from kernels"),
        (["--stream", "7;8"], "a list such as 7,13"),
        (["--from", "2s", "--to", "1s"], "--to must be later"),
        (["absent"], "cannot open absent"),
    ],
)
def test_bad_usage_is_explained(words, message):
    done = warpspy("report", generate("job", launches=10), *words, status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_ranges_hold_the_work_launched_or_captured_inside():
    record(
        "range=all { launch=a,1,5us repeat=2 { range=part { launch=b,3,1us } } "
        "graph=0 { range=layer { launch=c,1,7us } } range=decode { replay=4 } } mark=here sync"
    )
    rows = report("profile", view="nvtx")["ranges"]
    assert [
        (row["path"], row["calls"], row["launches"], row["gpu_ns"]) for row in rows if row["launches"]
    ] in [
        [("all", 1, 11, 39_000), (first, 1, 4, 28_000), (second, 1, 4, 28_000), ("all/part", 2, 6, 6_000)]
        for first, second in [("all/layer", "all/decode"), ("all/decode", "all/layer")]
    ]
    assert (rows[-1]["name"], rows[-1]["total_ns"]) == ("here", None)
    assert calls(report("profile", "--range", "layer")) == {"c": 4}


def test_graphs_are_split_into_replays_and_nodes():
    record("launch=outside graph=5 { launch=first,1,9ms launch=second,1,2ms copy=DtoD,1k } sync")
    tables = report("profile", view="graphs")
    (graph,) = tables["graphs"]
    assert (graph["calls"], graph["nodes"]) == (5, 3)
    assert graph["busy_ns"] == sum(node["total_ns"] for node in tables["nodes"])
    assert graph["busy_ns"] + graph["gap_ns"] == graph["total_ns"]
    assert [(node["position"], node["name"], node["calls"]) for node in tables["nodes"]] == [
        (1, "first", 5),
        (2, "second", 5),
        (3, "[copy DtoD]", 5),
    ]


def test_memory_has_its_peak_and_what_was_held():
    record("alloc=1M alloc=4M free alloc=2M migrate=64k sync")
    tables = report("profile", view="memory")
    (usage,) = tables["memory"]
    assert (usage["peak_bytes"], usage["held_bytes"], usage["allocations"]) == (5 << 20, 3 << 20, 3)
    assert [block["bytes"] for block in tables["held"]] == [2 << 20, 1 << 20]
    assert {row["kind"]: row["bytes"] for row in tables["unified"]} == {"HtoD": 65536, "gpu_fault": None}


def test_names_stay_text_in_every_format():
    name = '=cmd|"x"\n\x1b[2J'
    profile(scripted("")[0], f"range={name}", "{", f"launch={name}", "}", "sync", env=standin())
    assert report("profile")["kernels"][0]["name"] == name
    for view in ["summary", "trace", "nvtx"]:
        assert "\x1b" not in text("profile", "--view", view)
        rows = list(csv.reader(io.StringIO(text("profile", "--view", view, "--format", "csv"))))
        assert '\'=cmd|"x"\\x0a\\x1b[2J' in rows[1]
        assert not any(field.startswith("=") for row in rows for field in row)


def test_csv_of_one_table_is_plain():
    done = warpspy("report", generate("job", launches=400), "--format", "csv", "--table", "kernels")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["name"] for row in rows] == [kernel["name"] for kernel in report("job")["kernels"]]
    assert "402 timed" in done.stderr


def test_csv_of_several_tables_names_each_however_long():
    tables = text(generate("job", launches=5000, kernels=5000), "--format", "csv").split("\n\n")
    assert all(table.startswith("table,") for table in tables)
    assert tables[0].count("\nkernels,") == 5000


def test_damage_anywhere_leaves_every_view_readable():
    (recording,) = Path(generate("job", launches=9000, kernels=5, graph=1)).iterdir()
    whole, chance = recording.read_bytes(), random.Random(1)
    for _ in range(8):
        damaged = bytearray(whole)
        damaged[chance.randrange(16, len(whole))] ^= 0x55
        recording.write_bytes(damaged[: chance.randrange(len(whole) // 2, len(whole))])
        for view in VIEWS:
            assert "is damaged" in text("job", "--view", view, columns=1000)


def test_the_newest_profile_is_the_default():
    generate("warpspy-out/old", launches=1)
    os.utime("warpspy-out/old", (0, 0))
    generate("warpspy-out/new", launches=2)
    assert text().endswith("Profile: warpspy-out/new\n")


def test_a_terminal_gets_styles_unless_asked_not_to():
    generate("job", launches=3)
    for no_color, styled in [("", True), ("1", False)]:
        ours, theirs = pty.openpty()
        env = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
        subprocess.run([WARPSPY, "report", "job"], stdout=theirs, env=env, check=True)
        assert (b"\x1b[1m" in os.read(ours, 200)) == styled
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("again", ["./p", "p/", "p/../p", "link", "p/generated-1000.wspy", "soft", "hard"])
def test_a_recording_counts_once_under_any_name(again):
    generate("p", launches=200)
    Path("link").symlink_to("p")
    Path("soft").symlink_to("p/generated-1000.wspy")
    Path("hard").hardlink_to("p/generated-1000.wspy")
    assert sum(kernel["calls"] for kernel in report("p", again)["kernels"]) == 200
    counted = warpspy("sql", "--format", "json", again, "p", "select count(*) as n from kernel").stdout
    assert json.loads(counted)["rows"] == [{"n": 200}]


def test_namesakes_have_one_number_everywhere():
    profile(*scripted("launch=_ZN1a1kEv,1,1us launch=_ZN1b1kEv,1,9us sync"), env=standin())
    expected = {"a::k()": "k", "b::k()": "k #2"}
    assert {row["name"]: row["short_name"] for row in report("profile")["kernels"]} == expected
    assert dict(sql("SELECT name, short_name FROM kernel")) == expected
    assert calls(report("profile", "-k", "k #2")) == {"b::k": 1}
    for view in ("trace", "occupancy", "ranks"):
        assert "k #2" in warpspy("report", "profile", "-k", "b::", "--view", view).stdout
