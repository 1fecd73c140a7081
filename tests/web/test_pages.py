"""The overview, the analyses, other tools' files, live profiles, the launch form and the exported page."""

import operator
from pathlib import Path

import pytest
from support import (
    FIXTURES,
    REFERENCE,
    ROOT,
    Profiling,
    eventually,
    generate,
    needs_reference,
    profile,
    report,
    scripted,
    standin,
    warpspy,
)

HEAT = ROOT / "examples" / "heat.wspy"
LOADER = FIXTURES / "faults" / "slow_loader-faulty.wspy"
MARKUP = "</script><img/src/onerror=console.error(1)><b>&amp;"


# Clicks from inside the page: waiting for a frame after each of some thirty would take ten times as long.
TOUR = """async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const seen = [];
  const click = async (element) => {
    element.click();
    do await new Promise((done) => setTimeout(done, 5));
    while (all("[aria-busy=true], .waiting").length);
    const [wrong] = all(".note.error, main img");
    if (wrong) throw new Error(wrong.outerHTML);
    seen.push(document.querySelector("main").textContent);
  };
  const button = (text) => all("button").find((each) => each.textContent === text);
  await click(button("Overview"));
  await click(all("[data-table=kernels] tbody tr")[0]);
  if (!all(".details h2").length) throw new Error("no kernel is selected");
  await click(button("Launches"));
  await click(button("Analysis"));
  for (let i = 0; i < all(".menu button").length; i++) await click(all(".menu button")[i]);
  return seen.join("\\n");
}"""


def tour(tab):
    """Opens every page and view, none of which may fail; returns all the text seen."""
    return tab.page.evaluate(TOUR)


def test_the_overview_leads_to_the_timeline(visit):
    findings, kernels = report(LOADER, view="findings")["findings"], report(LOADER)["kernels"]
    tab = visit(LOADER)
    assert tab(".finding header :is(button, b)").all_inner_texts() == [
        finding["title"] for finding in findings
    ]
    assert tab.column("kernels", "Kernel") == [kernel["short_name"] for kernel in kernels[:10]]
    tab.press(findings[0]["title"])
    span = tab.state("range") or tab.state("event")
    view = tab.state("time")
    assert (
        span[:2] == [findings[0]["start_ns"], findings[0]["end_ns"]]
        and view[0] <= span[0] < span[1] <= view[1]
    )
    tab.page.go_back()
    tab("[data-table=kernels] tbody tr").nth(1).click()
    tab.settle()
    assert tab(".details h2").inner_text() == kernels[1]["short_name"]


def test_every_view_of_a_finished_and_a_killed_process(visit):
    assert "NVIDIA H100" in tour(visit(FIXTURES / "pytorch.wspy", FIXTURES / "killed.wspy"))


def test_an_nvprof_file_and_a_log(visit):
    warpspy("export", HEAT, "-o", "heat.nvvp")
    assert "diffuse" in tour(visit("heat.nvvp"))
    Path("cuda_profile.log").write_text(
        "# CUDA_PROFILE_LOG_VERSION 2.0\n# CUDA_DEVICE 0 Tesla C2050\nmethod,gputime,cputime,occupancy\n"
        "method=[ memcpyHtoD ] gputime=[ 80.640 ] cputime=[ 278.000 ]\n"
        "method=[ _Z5scalePf ] gputime=[ 12.500 ] cputime=[ 20.000 ] occupancy=[ 0.667 ]"
        " gld_request=[ 4242 ]\n"
    )
    seen = tour(visit("cuda_profile.log"))
    assert "12,500 ns" in seen and "4,242" in seen


@needs_reference
@pytest.mark.parametrize(
    "name",
    ["nvprof/real/v11-k80-metrics.nvvp", "command-line-profiler/samples/v20-csv-rtx2080-all-columns.log"],
)
def test_files_that_the_old_tools_wrote(visit, name):
    assert "Duration" in tour(visit(REFERENCE / name))


def test_markup_in_names_stays_text(visit):
    names = f"'name_thread={MARKUP}' stream=1 'name_stream={MARKUP}'"
    steps = f"{names} 'range={MARKUP}' {{ 'launch={MARKUP},3' }} sync"
    profile(*scripted(steps), env=standin())
    warpspy("export", "profile", "-o", "page.html")
    for tab in visit("profile"), visit(file=Path("page.html")):
        assert MARKUP in tab.page.title() and tour(tab).count(MARKUP) > 10


def test_the_flame_graph(visit):
    nodes = report(LOADER, view="stacks")["stacks"]
    kernels = [node for node in nodes if node["kind"] == "kernel"]
    assert sum(node["gpu_ns"] for node in kernels) == sum(
        row["total_ns"] for row in report(LOADER)["kernels"]
    )
    (backward,) = (node for node in nodes if node["name"] == "Tensor.backward")
    tab = visit(LOADER, page="analysis", view="stacks")
    whole = tab(".flame").bounding_box()["width"]
    bar = tab(".flame").get_by_text("Tensor.backward")
    assert bar.bounding_box()["width"] / whole == pytest.approx(backward["share"], abs=0.005)
    bar.click()
    assert bar.bounding_box()["width"] == whole


def test_source_lines_and_occupancy(visit):
    tab = visit(LOADER, "--source-root", ROOT / "examples", page="analysis", view="lines")
    line = report(LOADER, view="lines")["lines"][0]["line"]
    code = (ROOT / "examples" / "faults" / "slow_loader.py").read_text().splitlines()[line - 1]
    assert code in tab(".listing code").all_text_contents()
    tab.press("Occupancy")
    tab.settle()
    shares = [row["occupancy"] for row in report(LOADER, view="occupancy")["occupancy"]]
    bars = [(bar.bounding_box(), bar.locator("span").last.bounding_box()) for bar in tab(".stacked").all()]
    assert [part["width"] / whole["width"] for whole, part in bars] == pytest.approx(shares, abs=0.005)


def test_stall_reasons_by_line(visit):
    stalls = FIXTURES / "pc-sampling.wspy"
    worst = report(stalls, view="source")["source_lines"][0]
    tab = visit(stalls, page="analysis", view="source")
    widest = max(tab(".listing .stacked span").all(), key=lambda part: part.bounding_box()["width"])
    assert widest.get_attribute("title") == f"long_scoreboard: {worst['stalls']['long_scoreboard']:,}"
    assert widest.evaluate("(part) => part.parentElement.nextElementSibling.textContent") == str(
        worst["line"]
    )


def test_the_roofline(visit):
    counters = [FIXTURES / "counters.wspy", FIXTURES / "faults" / "strided_access-faulty.wspy"]
    kernels = [row for row in report(*counters, view="roofline")["roofline"] if row["flops_per_s"]]
    tab = visit(*counters, page="analysis", view="roofline")
    dots = {dot.text_content().split("\n")[0]: dot for dot in tab(".roofline circle").all()}
    for key, attribute, sign in [("flops_per_byte", "cx", 1), ("flops_per_s", "cy", -1)]:
        drawn = sorted((sign * float(dot.get_attribute(attribute)), name) for name, dot in dots.items())
        expected = sorted(kernels, key=operator.itemgetter(key))
        assert all(name in row["name"] for (_, name), row in zip(drawn, expected, strict=True))
    dots["add_matrices"].click()
    tab.settle()
    assert tab(".details h2").inner_text() == "add_matrices"


def test_each_launch_of_an_exported_nvprof_file_shows_its_counters(visit):
    counters = FIXTURES / "counters-301.wspy"
    values = [row["metrics"]["gld_transactions"] for row in report(counters, view="metrics")["launches"]]
    warpspy("export", counters, "-o", "application.prof")
    tab = visit("application.prof", page="timeline", panel="launches")
    assert "of 301" in tab(".pager").inner_text()
    assert tab.column("launches", "gld_transactions") == [f"{value:,.0f}" for value in values[:100]]
    tab(".launches tbody tr").nth(3).click()
    tab.settle()
    tab.press("Selection")
    assert tab.properties()["gld_transactions"] == f"{values[3]:,.0f}"


def test_comparison(visit):
    compare = FIXTURES / "compare"
    tab = visit(compare / "slower.wspy", "--baseline", compare / "same1.wspy", page="analysis", view="diff")
    assert (
        tab(".bars .name").first.inner_text() == "iterate"
        and tab(".bars .hint").first.inner_text() == "slower"
    )


def test_the_heat_map_marks_the_straggler(visit):
    ranks = FIXTURES / "compare" / "ranks"
    (straggler,) = report(ranks, view="ranks")["straggler"]
    tab = visit(ranks, page="analysis", view="ranks")
    (hot,) = tab(".name:text-is('Late by') + .heat [style*=danger]").all()
    assert hot.get_attribute("title").startswith(f"rank {straggler['rank']} ")


def test_one_straggler_among_many_ranks_keeps_a_cell(visit):
    tab = visit(
        generate("job", ranks=150, launches=40, kernels=4, straggler=100), page="analysis", view="ranks"
    )
    cells = tab(".name:text-is('Kernels') + .heat span")
    assert cells.count() == 50 and cells.nth(33).get_attribute("title").startswith("rank 100 ")


def test_sql(visit):
    tab = visit(HEAT, page="sql")
    for example in ["Time by kernel", "Longest launches"]:
        tab.press(example)
        tab.settle()
        assert "diffuse" in tab.column("rows", "short_name")
    tab("tbody tr").first.click()
    assert tab.state("event")
    tab.press("SQL")
    tab.page.get_by_label("Query").fill("select nothing from kernel")
    tab.page.keyboard.press("Control+Enter")
    assert "nothing" in tab(".note.error").inner_text()
    tab.press("Tables and columns")
    assert tab("[data-table=columns] td").first.inner_text()


def test_both_themes(visit):
    tab = visit(HEAT, page="timeline")
    light = tab.colour(".lanes", tab.point("Streams", 0.51))
    tab.press("Light or dark")
    assert min(light[:3]) > 200 > 60 > max(tab.colour(".lanes", tab.point("Streams", 0.51))[:3])


def test_a_growing_profile_updates_in_place(visit):
    job = Profiling(
        *scripted("launch=first sync pid until=more launch=second,5 sync until=end"), env=standin()
    )
    try:
        tab = visit("profile", page="timeline")
        tab.row("first").wait_for()
        assert tab(".live").count() == 1 and tab.row("second").count() == 0
        Path("more").touch()
        tab.row("second").wait_for()
        tab.press("Overview")
        eventually(lambda: "second" in tab(".overview").inner_text())
    finally:
        Path("more").touch()
        Path("end").touch()
        job.finish()
    tab(".live").wait_for(state="detached")


def test_the_form_starts_a_script_and_opens_its_profile(visit):
    Path("work").mkdir()
    command = f"[{str(scripted('')[0])!r}, 'launch=' + sys.argv[1] + ',' + os.environ['COUNT'], 'sync']"
    Path("work/script.py").write_text(
        f"import os, subprocess, sys\nprint('<i>hello')\nsubprocess.run({command})\n"
    )
    tab = visit("--allow-run", env=standin())
    form = {
        "Program or script": "script.py",
        "Arguments": "bump",
        "Working folder": "work",
        "Environment": "COUNT=9",
    }
    for label, text in {**form, "Counters": "achieved_occupancy", "Project file": "demo.project"}.items():
        tab.page.get_by_label(label).fill(text)
    tab.press("Start")
    tab("[data-table=kernels]").wait_for()
    assert (tab.column("kernels", "Kernel"), tab.column("kernels", "Calls")) == (["bump"], ["9"])
    assert "achieved_occupancy" in Path("demo.project").read_text()
    tab.go(page="timeline", panel="launches")
    assert len(tab.column("launches", "achieved_occupancy")) == 9
    tab.press("Run")
    assert "<i>hello" in tab(".output").inner_text()


def test_an_exported_page_needs_no_server(visit):
    warpspy("export", HEAT, "--format", "html", "-o", "heat.page.html")
    launch = [row for row in report(HEAT, view="trace")["trace"] if row["name"].startswith("to_grey")][0]
    tab = visit(file=Path("heat.page.html"))
    assert "Findings" in tour(tab)
    tab.go(page="timeline", whole=1, search="to_grey")
    tab.press("Next match")
    assert tab.properties()["Duration"] == f"{launch['duration_ns']:,} ns"
    assert tab(".matches").inner_text() == "10 events"
    assert tab.page.evaluate("performance.getEntriesByType('resource').length") == 0


def test_a_large_export_is_capped_and_says_so(visit):
    generate("large", launches=700_000, kernels=4)
    warpspy("export", "large", "-o", "large.html")
    assert Path("large.html").stat().st_size < 20 << 20
    tab = visit(file=Path("large.html"))
    assert "density and long events only" in tab("main").inner_text()
    tab.press("Timeline")
    tab.settle()
    tab.page.mouse.move(*tab.point("CUDA calls", 0.5))
    assert tab(".tip b").inner_text().startswith("cuda")  # Where it opens, it has every event.
    tab.page.keyboard.press("0")
    tab.settle()
    tab.page.mouse.move(*tab.point("CUDA calls", 0.4))
    assert "busy here" in tab(".tip").inner_text()
