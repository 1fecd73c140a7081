"""Operators, modules and tensors on the page."""

from training import leaking, training


def test_the_timeline_has_operators_and_modules(visit):
    tab = visit(training("a.wspy"), page="timeline", time="5010000_5050000")
    labels = tab(".row-label .name").all_inner_texts()
    assert {"Operators", "Phase", "Module, depth 3", "Operator", "Power, W"} <= set(labels)
    tab.page.mouse.click(*tab.point("Module, depth 3", 0.5))
    tab.settle()
    assert tab(".details h2").inner_text() == "layers.0.up"
    tab.page.mouse.click(*tab.point("Stream 7", 0.5))
    assert {
        "Operator": "aten::mm",
        "Module": "layers.0.up",
        "Phase": "forward",
    }.items() <= tab.properties().items()


def test_the_timeline_has_tensors_against_what_is_reserved(visit):
    tab = visit(leaking("a.wspy"), page="timeline")
    assert tab.row("Tensors").locator(".detail").inner_text() == "peak 161 MiB"
    assert tab.row("Reserved for tensors").locator(".detail").inner_text() == "peak 512 MiB"


def test_the_views_show_rates_and_folded_layers(visit):
    tab = visit(training("a.wspy"), page="analysis", view="operators")
    assert tab.column("operators", "Rate")[0] == "172 TFLOP/s"
    tab.go(page="analysis", view="modules")
    assert tab.column("folded_modules", "Module")[:3] == ["Net", "layers.*", "layers.*.up"]
    assert "layers.1.up" in tab.column("modules", "Module")
