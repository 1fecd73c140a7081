"""What a newcomer first sees of real jobs, from the server and in the exported page."""

import math
import re
from pathlib import Path

import pytest
from support import FIXTURES, compose, report, sql, warpspy
from thinning import thin_recording

JOBS = FIXTURES / "jobs"


@pytest.fixture(params=["served", "exported"])
def show(request, visit):
    def open_job(job, **state):
        if request.param == "served":
            return visit(JOBS / job, **state)
        warpspy("export", JOBS / job, "-o", "job.html")
        return visit(file=Path("job.html"), **state)

    return open_job


def labels(tab):
    return tab(".row-label .name").all_inner_texts()


def test_metrics_are_folded_and_then_have_words_and_units(show):
    tab = show("finetune", page="timeline")
    assert "Metrics" in labels(tab) and "Power" not in labels(tab)
    tab.row("Metrics").click()
    tab.settle()
    first = labels(tab).index("Metrics") + 1
    assert labels(tab)[first : first + 3] == ["SMs active", "Tensor cores active", "Memory reads"]
    peaks = dict(sql("SELECT name, max(value) FROM sample GROUP BY 1", JOBS / "finetune"))
    assert tab.row("Power").locator(".detail").inner_text() == f"peak {peaks['power_mw'] / 1000:.0f} W"
    assert tab.row("SM clock").locator(".detail").inner_text() == f"peak {peaks['sm_clock_mhz']:,.0f} MHz"


def test_a_metric_is_drawn_over_the_period_that_it_measured(show):
    samples = sql("SELECT time, value FROM sample WHERE name = 'sm_active_percent'", JOBS / "finetune")
    jumps = zip(samples, samples[1:], samples[2:], strict=False)
    start, end, value = next((a[0], b[0], b[1]) for a, b, c in jumps if b[1] > max(a[1], c[1]) + 20)
    tab = show("finetune", page="timeline", time=f"{start}_{end}", flipped="0.device0.samples")
    tab.page.mouse.move(*tab.point("SMs active", 0.5))
    assert tab(".tip span").inner_text() == f"{value:.1f}%"
    last = samples[-1][0]
    tab.go(page="timeline", time=f"{last - 10**7}_{last + 10**7}", flipped="0.device0.samples")
    for place, measured in (0.4, True), (0.6, False):
        tab.page.mouse.move(*tab.point("SMs active", place))
        assert tab(".tip").is_visible() == measured


def test_ranks_stand_side_by_side(show):
    tab = show("nccl", page="timeline")
    rows = labels(tab)
    assert rows[0] == "Rank 0" and tab(".row-label .detail").last.inner_text() == "no GPU work"
    first, second = rows[1 : rows.index("Rank 1")], rows[rows.index("Rank 1") + 1 : -1]
    assert first == second and {"CUDA calls", "Stream 7"} <= set(first)
    tab.row("Rank 0").click()
    tab.settle()
    assert any(re.fullmatch(r"Thread \d+ · main", label) for label in labels(tab))


def test_a_gpu_is_as_busy_at_any_zoom_as_its_kernels_say(show):
    kernel = max(report(JOBS / "decode", view="trace")["trace"][-300:], key=lambda row: row["duration_ns"])
    start = kernel["start_ns"]
    tab = show("decode", page="timeline", time=f"{start}_{start + kernel['duration_ns']}")
    tab.page.mouse.move(*tab.point("Busy", 0.5))
    assert tab(".tip span").inner_text() == "100.0% busy here"


FIGURES = "td:is(.ns, .count, .share, .bytes, .bytes_per_s):not(.unknown)"


def assert_tables_agree(tab, text):
    """Each row's figures are on one line of the terminal's text, in the same order."""
    lines = [" ".join(line.split()) for line in text.splitlines()]
    rows = tab("[data-table]:not([data-table=processes]) tbody tr").evaluate_all(
        "(rows, cells) => rows.map((row) => [...row.querySelectorAll(cells)].map((td) => td.textContent))",
        FIGURES,
    )
    for figures in rows:
        pattern = r"(?<!\S)" + r" (?:.* )?".join(re.escape(each.replace("µ", "u")) for each in figures)
        assert any(re.search(pattern, line) for line in lines), figures
    return len(rows)


@pytest.mark.parametrize("job", ["finetune", "jax", "leak", "nccl"])
def test_the_page_and_the_terminal_give_the_same_figures(show, job):
    tab, text = show(job), warpspy("report", JOBS / job).stdout
    assert assert_tables_agree(tab, text) > 10
    step, busy, memory, ending = (each.replace("µ", "u") for each in tab(".tile b").all_inner_texts())
    count = re.match(r"median of (\d+ steady \w+)", tab(".tile .hint").first.inner_text())[1]
    _, steady, finding, start_up = text.splitlines()[:4]
    assert steady.startswith(f"{count} of {step}")
    assert steady.endswith(f", {busy} busy; peak memory {memory}; {ending.lower()}")
    assert " ".join(tab(".first-finding").inner_text().split()) == finding
    assert tab(".aside").first.inner_text() == start_up
    explained = warpspy("explain", JOBS / job).stdout
    savings = [each.replace("µ", "u").split("\n") for each in tab(".saving").all_inner_texts()]
    assert savings and all(f"{words} {time} ({share})" in explained for words, time, share in savings)


def test_they_round_halves_alike(visit):
    kernels = [
        ("kernel", {"start": i * 10**6, "end": i * 10**6 + ns, "name": f"k{i}", "device": 0, "stream": 7})
        for i, ns in enumerate([1005, 1125, 1375, 9995, 45_250, 99_950, 100_500, 999_500])
    ]
    recording = compose("halves.wspy", *kernels)
    assert assert_tables_agree(visit(recording), warpspy("report", recording).stdout) >= 8


def test_a_thread_without_a_name_is_called_after_its_job(show):
    threads = [label for label in labels(show("finetune", page="timeline")) if label.startswith("Thread")]
    assert threads == ["Thread 1536 · main", "Thread 1556 · backward"]


def test_the_overview_shows_kinds_of_kernel_and_who_holds_memory(show):
    tab = show("finetune")
    kinds = report(JOBS / "finetune", view="kinds")["kinds"]
    assert tab("[data-view=kinds] .name").all_inner_texts()[:2] == ["Elementwise", "Matrix products (GEMM)"]
    shares = tab("[data-view=kinds] .figure:not(.hint)").all_inner_texts()
    assert shares == [f"{kind['steady_share']:.1%}" for kind in kinds]
    tab = show("leak")
    assert tab("[data-view=memory] .name").all_inner_texts() == ["real.py:89", "real.py:87"]
    assert tab("[data-view=memory] .figure").first.inner_text() == "2.30 GiB"
    tab.press("More: GPU memory held at the peak, by line")
    assert tab("[data-table=held] td").first.inner_text()


def step_at(tab, share, lane=0):
    x, y = tab.point("Steps", share)
    tab.page.mouse.move(x, y + 18 * lane)
    return tab(".tip b").inner_text()


@pytest.mark.parametrize("job", ["decode", "jax", "finetune", "compiled", "nccl"])
def test_the_timeline_opens_on_three_steady_steps_with_their_kernels(show, job):
    loop = report(JOBS / job, view="steps")["steps"][0]
    tab = show(job, page="timeline")
    start, end = tab.state("time")
    assert loop["start_ns"] - loop["median_ns"] < start and end < loop["end_ns"] + loop["median_ns"]
    assert end - start == pytest.approx(3 * loop["median_ns"], rel=0.1)
    first, *others = (int(step_at(tab, share).removeprefix("Step ")) for share in (0.2, 0.5, 0.8))
    assert first > loop["warm_up_steps"] and others == [first + 1, first + 2]
    stream = next(label for label in labels(tab) if label.startswith("Stream "))
    assert tab.row(stream).bounding_box()["y"] < 600
    tab.page.keyboard.press("0")
    assert tab.state("time") is None
    tab.press("Steady steps")
    assert tab.state("time") == [start, end]


def test_a_request_has_its_prefill_and_tokens_under_it(show):
    tab = show("generate", page="timeline")
    assert re.fullmatch(r"Request [2-7]", step_at(tab, 0.25))
    assert [step_at(tab, share, lane=1) for share in (0.04, 0.085, 0.48)] == [
        "Prefill",
        "Token 1",
        "Token 11",
    ]
    assert tab.row("Steps").locator(".detail").inner_text() == "prefill, token"


def test_a_slow_step_has_the_programs_number_and_a_click_totals_it(visit):
    slow = report(JOBS / "compiled", view="steps")["slow_steps"][0]
    span = [slow["start_ns"], slow["start_ns"] + slow["duration_ns"]]
    tab = visit(JOBS / "compiled", page="timeline", time=f"{span[0]}_{span[1]}")
    assert step_at(tab, 0.5).startswith("Step 21, slow")
    tab.page.mouse.click(*tab.point("Steps", 0.5))
    assert tab.state("range") == span and tab(".range h2").first.inner_text().startswith("Step 21, slow")
    assert tab.column("kernels", "Calls")


def test_what_only_start_up_used_is_folded(show):
    rows = labels(show("jax", page="timeline"))
    assert [row for row in rows if row.startswith("Thread")] == ["Thread 700 · main"]
    assert [row for row in rows if row.startswith("Stream ")] == ["Stream 14 · Compute"]
    assert "Other threads" in rows and not any("redzone" in row.lower() for row in rows)


@pytest.mark.parametrize("link", [".first-finding button", ".finding button"])
def test_a_findings_link_lands_on_its_evidence(show, link):
    finding = report(JOBS / "resnet", view="findings")["findings"][0]
    tab = show("resnet")
    tab(link).first.click()
    span, view = tab.state("range") or tab.state("event"), tab.state("time")
    assert span[:2] == [finding["start_ns"], finding["end_ns"]]
    assert view[0] <= span[0] and span[1] <= view[1] and view[1] - view[0] <= 10 * (span[1] - span[0])
    assert tab(".caption").inner_text().startswith(f"Evidence: {finding['title']}")


def test_frequent_slow_steps_are_in_the_opening_view(visit):
    slow = report(JOBS / "resnet", view="steps")["slow_steps"]
    start, end = visit(JOBS / "resnet", page="timeline").state("time")
    assert any(start <= step["start_ns"] and step["start_ns"] + step["duration_ns"] <= end for step in slow)


def test_what_is_not_known_is_a_dash_with_its_reason(visit):
    tiles = [tile.split("\n") for tile in visit(JOBS / "finetune-counters")(".tile").all_inner_texts()]
    assert tiles[:2] == [["Step time", "–", "counters change the times"], ["GPU busy", "–", "not measured"]]
    tab = visit(JOBS / "attach")
    assert tab(".tile b").nth(2).inner_text() == "–" and tab(".failed").count() == 0


def test_a_killed_job_stands_out(visit):
    assert "signal 9" in visit(FIXTURES / "killed.wspy")(".tile.failed b").inner_text()


def test_a_sampled_job_says_what_is_estimated_and_gives_no_shares_of_samples(visit):
    thin_recording("light.wspy", JOBS / "finetune")
    tab = visit("light.wspy")
    assert tab(".tile b").nth(1).inner_text() == f"~{report('light.wspy')['outline'][0]['busy_share']:.1%}"
    tab.go(page="timeline")
    assert tab.row("Kernels").locator(".detail").inner_text() == "timed samples"
    assert not any("%" in detail for detail in tab(".row-label .detail").all_inner_texts())


def test_what_tracing_costs_stands_near_the_step_time(visit):
    (note,) = (note["text"] for note in report(JOBS / "decode")["notes"] if "racing" in note["text"])
    assert visit(JOBS / "decode")(".aside").last.inner_text() == note


def test_an_empty_stretch_says_what_the_finding_saw_in_it(visit):
    tab = visit(JOBS / "resnet")
    evidence = tab(".finding p").first.inner_text()
    tab(".finding button").first.click()
    assert tab(".range .note").inner_text() == evidence


def test_a_failed_call_names_its_error(visit):
    call = {"start": 0, "end": 900, "thread": 5, "name": "cudaMalloc", "layer": "runtime", "result": 2}
    tab = visit(compose("failed.wspy", ("api", call)), page="timeline", named="cudaMalloc")
    assert tab.properties()["Failed"] == "cudaErrorMemoryAllocation"


def test_kernels_with_names_alike_show_where_they_differ(visit):
    tab = visit(JOBS / "compiled", page="timeline")
    names = tab(".row-label .split").filter(has_text="sm80_xmma").locator(":scope > :last-child")
    assert len({name[:6] for name in names.all_inner_texts()}) == names.count() >= 3


def test_estimates_have_the_terminals_marks(visit):
    tab = visit(thin_recording("light.wspy", JOBS / "finetune"))
    top = report("light.wspy")["kernels"][0]
    mark = f"±{math.ceil(100 * top['error_ns'] / top['total_ns'])}%"
    assert tab.column("kernels", "Total")[0].endswith(mark) and mark in warpspy("report", "light.wspy").stdout
    assert "±" in tab("[data-view=kinds] .figure").nth(1).inner_text()
    assert tab(".finding .saving").first.inner_text().startswith("could save about")


def test_it_opens_where_a_host_that_runs_ahead_is_still_calling(visit):
    job = JOBS / "leak-expandable"
    start, end = visit(job, page="timeline").state("time")
    assert sql(f"SELECT count(*) > 10 FROM api WHERE start BETWEEN {start} AND {end}", job) == [(1,)]
