"""Operators and modules, on recordings that --ops made on an H200."""

import json

import pytest
from support import FIXTURES, report, warpspy

OPS = FIXTURES / "ops"


def test_products_lead_and_have_a_rate_below_the_peak():
    view = report(OPS / "finetune.wspy", view="operators")
    assert [each["name"] for each in view["operator_names"][:4]] == [
        "aten::mm",
        "aten::mul",
        "aten::copy_",
        "aten::add_",
    ]
    top = view["operators"][0]
    assert (top["shapes"], top["phase"], top["dtype"]) == (
        "[[8192, 5632], [5632, 2048]]",
        "backward",
        "bfloat16",
    )
    assert top["flops"] == top["calls"] * 2 * 8192 * 5632 * 2048 and 0.4 < top["peak_share"] < 1


def test_a_layers_backward_pass_takes_about_twice_its_forward():
    modules = {each["path"]: each for each in report(OPS / "finetune.wspy", view="modules")["modules"]}
    assert modules["lm_head"]["backward_ns"] / modules["lm_head"]["forward_ns"] == pytest.approx(2, rel=0.2)


def test_a_gap_is_put_on_the_line_that_awaits_its_batch():
    first = json.loads(warpspy("explain", "--format", "json", OPS / "resnet.wspy").stdout)["findings"][0]
    assert (first["rule"], first["line"]) == ("host_bound", 26) and "DataLoader" in first["evidence"]


def test_a_failed_tensor_that_the_program_got_over_is_not_its_ending():
    [outline] = report(OPS / "leak-without-ops.wspy")["outline"]
    assert (outline["ending"], outline["finding_rule"]) == ("exited normally", "memory_growth")
