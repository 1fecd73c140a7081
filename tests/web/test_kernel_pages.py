"""The pages about the inside of a kernel."""

import pytest
from inspecting import LOOP, inspect, needs_nvdisasm, with_code
from support import FIXTURES, ROOT

expect = pytest.importorskip("playwright.sync_api").expect
CHOSEN = '[aria-label="{}"] [aria-pressed="true"]'


@needs_nvdisasm
def test_a_line_and_its_instructions_are_chosen_together(visit):
    inspect(LOOP, "--kernels", "gather|fill")
    tab = visit("profile", page="analysis", view="instructions")
    source, machine = tab(CHOSEN.format("Source")), tab(CHOSEN.format("Machine code"))
    expect(source).to_contain_text("// <b>gathers</b>")
    expect(tab(CHOSEN.format("Machine code") + ".troubled")).to_contain_text("LDG")
    expect(tab(".card [role=status]")).to_contain_text("32,000 sectors, and at best 4,000")
    tab('[aria-label="Machine code"] button:has-text("FFMA")').click()
    expect(source).to_contain_text("float slow(float x)")
    tab('[aria-label="Source"] button:has-text("out[at] =")').click()
    assert any("STG" in text for text in machine.all_inner_texts())
    tab('select[aria-label="Kernel"]').select_option("fill")
    expect(source).to_contain_text("void fill(")


@needs_nvdisasm
def test_real_samples_beside_their_code(visit):
    code = with_code(ROOT / "tests/gpu/programs/counted.cu", "chase", code=-1)
    tab = visit(FIXTURES / "pc-sampling.wspy", code, page="analysis", view="instructions")
    expect(tab(CHOSEN.format("Source"))).to_contain_text("99.8%47")
    assert sum("LDG" in text for text in tab(CHOSEN.format("Machine code")).all_inner_texts()) >= 16


@needs_nvdisasm
@pytest.mark.parametrize(
    ("name", "words", "opcode", "status"),
    [
        ("bank_conflicts", "// PLANTED", "LDS", "32.0-way"),
        ("triton_strided", "# PLANTED: strided", "LDG", "16,777,216 sectors, and at best 2,097,152"),
    ],
)
def test_an_inspected_kernel_opens_on_its_planted_line(visit, name, words, opcode, status):
    tab = visit(FIXTURES / "inspected" / f"{name}-faulty.wspy", page="analysis", view="instructions")
    expect(tab(CHOSEN.format("Source"))).to_contain_text(words)
    troubled = tab(CHOSEN.format("Machine code") + ".troubled").all_inner_texts()
    assert troubled and all(opcode in text for text in troubled)
    expect(tab(".card [role=status]")).to_contain_text(status)


def test_an_inspected_kernel_has_all_of_the_diagram(visit):
    tab = visit(FIXTURES / "inspected" / "strided_access-faulty.wspy", page="analysis", view="units")
    expect(tab("svg.memory")).to_contain_text("global 1.00 GiB")
    expect(tab("svg.memory")).not_to_contain_text("not recorded")


def test_the_memory_diagram_and_the_units(visit):
    tab = visit(FIXTURES / "faults" / "strided_access-faulty.wspy", page="analysis", view="units")
    for text in ("global 1.00 GiB", "global 512 MiB", "92.2% hits", "129 MiB", "not recorded"):
        expect(tab("svg.memory")).to_contain_text(text)
    expect(tab(".bars")).to_contain_text("DRAM12.2%")
