"""Lines inside kernels, from an H100's samples and counters, and code built from the same source."""

import json

import pytest
from inspecting import WARPS, code_rows, needs_nvdisasm, with_code
from support import FIXTURES, ROOT, compose, report, warpspy

SAMPLED = FIXTURES / "pc-sampling.wspy"
FAULTS = FIXTURES / "faults"


def as_json(*words):
    return json.loads(warpspy(*words, "--format", "json").stdout)


def test_samples_alone_give_lines_and_offsets():
    view = report(SAMPLED, view="instructions")
    assert (view["kernel_lines"][0]["line"], view["kernel_lines"][0]["samples"]) == (47, 4_556_851)
    assert {(each["executed"], each["opcode"]) for each in view["instructions"]} == {(None, None)}
    assert "warpspy inspect" in view["notes"][0]["text"]


@needs_nvdisasm
def test_real_samples_fall_on_the_instructions_that_use_a_load():
    code = with_code(ROOT / "tests/gpu/programs/counted.cu", "chase", code=-1)
    instructions = as_json("report", "--view", "instructions", SAMPLED, code)["instructions"]
    loaded, waiting = None, []
    for each in instructions:
        if each["stalls"]["long_scoreboard"] > 10_000:
            waiting.append(loaded in each["text"].replace(",", " ").split()[2:])
        if each["opcode"] == "LDG":
            loaded = each["text"].split()[1].rstrip(",")
    assert len(waiting) >= 16 and all(waiting)
    assert {each["line"] for each in instructions if each["opcode"] == "LDG"} == {47}


PLANTED = {
    "strided_access": (
        "add_matrices",
        "uncoalesced",
        "sum[at] =",
        {"LDG": {"sectors": 32 * WARPS, "ideal_sectors": 4 * WARPS}},
    ),
    "bank_conflicts": (
        "row_sumsILi32",
        "bank_conflicts",
        "sum = sum *",
        {"LDS": {"wavefronts": 32 * WARPS, "ideal_wavefronts": WARPS}},
    ),
    "divergence": ("iterate", "divergence", "for (int i", {"BRA": {"divergent": WARPS}}),
    "local_memory": ("filterILi4", "local_memory", "value = state", {"LDL": {"local_sectors": 4 * WARPS}}),
}


@needs_nvdisasm
@pytest.mark.parametrize("example", PLANTED)
def test_a_finding_names_the_line_inside_the_kernel_and_that_of_its_launch(example):
    kernel, rule, words, by_opcode = PLANTED[example]
    source, recording = ROOT / "examples/faults" / f"{example}.cu", FAULTS / f"{example}-faulty.wspy"
    code = with_code(source, kernel, by_opcode)
    alone, first = (as_json("explain", *paths)["findings"][0] for paths in ([recording], [recording, code]))
    assert alone["command"].startswith("warpspy inspect --kernels ") and alone["launch_line"] is None
    assert (first["rule"], first["launch_line"], first["command"]) == (rule, alone["line"], None)
    assert words in source.read_text().splitlines()[first["line"] - 1]
    assert f"at {example}.cu:{first['line']};" in as_json("report", recording, code)["outline"][0]["finding"]


def test_traffic_is_that_of_the_arithmetic():
    view = report(FAULTS / "strided_access-faulty.wspy", view="units")
    (traffic,) = view["traffic"]
    elements = 4096 * 4096
    assert (traffic["global_read_bytes"], traffic["global_write_bytes"]) == (2 * 32 * elements, 32 * elements)
    assert (
        traffic["dram_read_bytes"] == pytest.approx(2 * 4 * elements, rel=0.02)
        and traffic["l2_read_bytes"] is None
    )
    shares = {each["unit"]: each["share"] for each in view["units"]}
    assert (shares["dram"], shares["fp64"]) == (pytest.approx(0.1215, abs=0.001), None)


@pytest.mark.parametrize("size", [0, 64, 10**12])
def test_code_that_is_damaged_or_incomplete_leaves_the_counts(size):
    rows = [
        (kind, {**row, "size": size} if kind == "code" else row)
        for kind, row in code_rows(b"\x7fELF" * 16, "k", 7)
    ]
    view = report(
        compose("p.wspy", *rows, ("instruction", {"kernel": "k", "offset": 0, "code": 7, "executed": 5})),
        view="instructions",
    )
    assert [(each["executed"], each["text"]) for each in view["instructions"]] == [(5, None)]
    assert "without its machine code" in view["notes"][0]["text"]
