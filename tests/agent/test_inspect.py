"""`warpspy inspect`, with the real agent on the stand-in and real machine code."""

import json
import os
import signal
from pathlib import Path

import pytest
from counters import prose
from inspecting import LOOP, NVDISASM, STRIDED, WARPS, inspect, needs_nvdisasm
from support import calls, report, scripted, sql, standin, warpspy

pytestmark = needs_nvdisasm


def view(folder="profile", **options):
    return report(folder, view="instructions", **options)


def said(folder="profile", **options):
    return " ".join(note["text"] for note in view(folder, **options)["notes"])


def test_three_runs_leave_one_profile_with_undisturbed_times():
    done = inspect(f"pid {LOOP}")
    assert len(done.stdout.split()) == 3 and done.stderr.startswith(
        "warpspy: inspect runs the program up to 3 times"
    )
    assert "run 2 of 3: counters and code of gather\n" in done.stderr
    assert "change kernels.cu:4, which has 8.0x the sectors needed" in done.stderr
    assert len(os.listdir("profile")) == len(report("profile")["processes"]) == 1
    assert calls(report("profile")) == {"gather": 10, "fill": 10}
    assert sql("SELECT count(duration_ns), max(flags) FROM kernel") == [(20, 0)]
    first, second = sql("SELECT DISTINCT correlation FROM counter ORDER BY 1")
    gathers = sql("SELECT correlation FROM kernel WHERE name = 'gather' ORDER BY 1")
    assert gathers.index(first) > 0 and gathers.index(second) == gathers.index(first) + 1


def test_counts_and_samples_meet_at_the_users_line_through_inlining_and_calls():
    inspect()
    tables = view()
    by_opcode = {each["opcode"]: each for each in tables["instructions"]}
    load, called = by_opcode["LDG"], by_opcode["FFMA"]
    assert (load["line"], load["executed"], load["sectors"], load["ideal_sectors"]) == (
        4,
        WARPS,
        32 * WARPS,
        4 * WARPS,
    )
    assert load["inlining"].endswith(" in kernels.cu:4 in kernels.cu:9") and load["rule"] == "uncoalesced"
    assert (called["kernel"], called["line"], called["samples"]) == ("gather", 1, 800)
    assert called["stalls"] == {"long_scoreboard": 800} and called["offset"] > by_opcode["EXIT"]["offset"]
    assert all(each["text"] and each["executed"] == WARPS for each in tables["instructions"])
    assert sql("SELECT count(*) FROM instruction") == [(len(tables["instructions"]),)]
    first = tables["kernel_lines"][0]
    assert (first["line"], first["source"]) == (4, "return __ldg(table + at); // <b>gathers</b>")
    assert {each["opcode"]: each["executed"] for each in tables["mix"]}["STG"] == WARPS
    assert sum(each["share"] for each in tables["mix"]) == pytest.approx(1)


def test_kernels_names_the_ones_to_inspect():
    inspect(LOOP, "--kernels", "^fil", "--kernels", "absent")
    assert [each["kernel"] for each in view()["kernels"]] == ["fill"]
    assert (
        "no kernel that can be inspected matches"
        in inspect(LOOP, "--kernels", "absent", folder="none", status=125).stderr
    )
    assert "only a pattern" in inspect(LOOP, "--kernels", "::fill:2", folder="bad", status=125).stderr


def test_the_steady_steps_choose_and_not_the_start():
    inspect("launch=fill,1,200ms sync repeat=20 { launch=gather,1,1ms copy=DtoH,1k }")
    assert [each["kernel"] for each in view()["kernels"]] == ["gather"]


def test_kernels_that_wait_for_peers_are_left_alone():
    done = inspect("repeat=70 { launch=ncclDevKernel_AllReduce,1,1ms launch=gather,1,100us sync }")
    assert "are left alone" in done.stderr and "rotated" in str(
        report("profile", view="kernel_metrics")["notes"]
    )
    assert sql("SELECT DISTINCT kernel FROM instruction WHERE kernel NOT LIKE '$%'") == [("gather",)]


def test_a_kernel_of_a_graph_has_samples_and_code():
    inspect("repeat=5 { graph { launch=gather,1,1ms } sync }")
    assert "runs only in CUDA graphs" in said()
    assert all(
        each["text"] and each["samples"] and each["executed"] is None for each in view()["instructions"]
    )


def test_a_count_that_the_chip_lacks_is_unknown():
    inspect(refuse="sectors_mem_global_ideal")
    (load,) = (each for each in view()["instructions"] if each["opcode"] == "LDG")
    assert (load["sectors"], load["ideal_sectors"], load["trouble"]) == (32 * WARPS, None, None)


def test_a_refusal_of_counts_leaves_the_rest():
    done = inspect(refuse="cuptiSassMetricsEnable", status=125)
    assert "counts by instruction could not be collected" in prose(done.stderr)
    assert view()["kernel_lines"][0]["line"] == 1 and view()["kernels"][0]["bound"]


def test_without_permission_the_program_runs_once():
    done = inspect(f"pid {LOOP}", refuse="cuptiPCSamplingEnable", status=125)
    assert len(done.stdout.split()) == 1 and "ERR_NVGPUCTRPERM" in done.stderr


def test_a_program_that_is_killed_is_not_run_again():
    assert len(inspect(f"{LOOP} pid kill", status=-signal.SIGKILL).stdout.split()) == 1


def test_a_later_run_that_differs_is_said_to():
    (program,) = scripted("")
    Path("job.sh").write_text(f"[ -e ran ] && n=1; touch ran; {program} launch=k,${{n:-9}} sync")
    done = warpspy("inspect", "-o", "profile", "sh", "job.sh", env=standin(), status=125)
    assert "k has no counters: the later run did not launch it as often" in prose(done.stderr)
    assert sql("SELECT count(*) FROM counter") == [(0,)]


def test_each_run_reads_the_input_from_its_start():
    Path("input").write_text("seen\n")
    with open("input") as file:
        done = warpspy(
            "inspect",
            "-o",
            "profile",
            "sh",
            "-c",
            f"cat; exec {scripted('')[0]} launch=k,3 sync",
            env=standin(),
            stdin=file,
            status=None,
        )
    assert done.stdout == "seen\n" * 3


def test_without_nvdisasm_or_lines_the_rest_is_given_with_the_fix():
    inspect(flags=())
    assert "-lineinfo" in said() and all(each["text"] for each in view()["instructions"])
    env = {"WARPSPY_NVDISASM": "/none"}
    assert "pip install nvidia-cuda-nvdisasm" in said(env=env)
    assert sum(each["sectors"] for each in view(env=env)["instructions"]) == 36 * WARPS
    assert "/bin/false could not read it" in said(env={"WARPSPY_NVDISASM": "/bin/false"})


def test_kernels_without_lines_share_one_note():
    inspect(LOOP, "--kernels", "gather|fill", flags=())
    (note,) = (each["text"] for each in view()["notes"] if "-lineinfo" in each["text"])
    assert "and 1 more have no source lines" in note


def test_nvdisasm_runs_once_for_a_kernel_unless_what_it_printed_is_damaged():
    Path("nvdisasm").write_text(f'#!/bin/sh\necho >>{Path.cwd()}/runs\nexec {NVDISASM} "$@"\n')
    Path("nvdisasm").chmod(0o755)
    env = {"WARPSPY_NVDISASM": Path.cwd() / "nvdisasm", "XDG_CACHE_HOME": Path.cwd() / "cache"}
    inspect()
    first = view(env=env)
    assert view(env=env) == first == view() and Path("runs").read_text() == "\n"
    (kept,) = Path("cache/warpspy/listings").iterdir()
    assert kept.stat().st_mode & 0o077 == 0
    kept.write_bytes(kept.read_bytes()[:-900])
    assert view(env=env) == first and Path("runs").read_text() == "\n\n"


def test_diff_shows_what_an_edit_changed():
    inspect(folder="before")
    inspect(folder="after", by_opcode={**STRIDED, "LDG": STRIDED["STG"]})
    rows = json.loads(warpspy("diff", "before", "after", "--format", "json").stdout)["instructions"]
    changed = {row["measure"]: (row["before"], row["after"]) for row in rows if row["before"] != row["after"]}
    assert changed == {"sectors": (36 * WARPS, 8 * WARPS), "excess_sectors": (28 * WARPS, 0)}
