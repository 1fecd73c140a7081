"""The timeline and its details, on recordings from a real GPU unless the stand-in is named."""

import csv

import pytest
from support import FIXTURES, ROOT, compose, generate, profile, report, scripted, standin

HEAT = ROOT / "examples" / "heat.wspy"
LOADER = FIXTURES / "faults" / "slow_loader-faulty.wspy"


@pytest.fixture(scope="module")
def launch():
    """One launch in the middle of HEAT."""
    return [row for row in report(HEAT, view="trace")["trace"] if row["name"].startswith("diffuse")][125]


def around(launch, margin=1):
    start, length = launch["start_ns"], launch["duration_ns"]
    return f"{start - margin * length}_{start + (1 + margin) * length}"


def stream_of(launch):
    return f"Stream {launch['stream']}"


def test_rows(visit, launch):
    tab = visit(HEAT, page="timeline")
    labels = tab(".row-label .name").all_inner_texts()
    labels.remove("Steps")
    expected = [
        "NVTX",
        "CUDA calls",
        "Busy",
        stream_of(launch),
        "Allocated memory",
        "Copies and memsets",
        "diffuse",
    ]
    assert [label for label in labels if label in expected] == expected
    assert [label.split()[0] for label in labels[:2]] == [
        "Process",
        "Thread",
    ] and "GPU 0 · NVIDIA H100 80GB HBM3" in labels
    tab.row("Kernels").click()
    tab.row("Copies and memsets").click()
    tab.settle()
    assert [tab.row(label).count() for label in ("diffuse", "Memcpy DtoH", "Memset")] == [0, 1, 1]


def test_a_click_gives_exact_times_a_histogram_and_the_launching_call(visit, launch):
    tab = visit(HEAT, page="timeline", time=around(launch))
    point = tab.point(stream_of(launch), 0.5)
    tab.page.mouse.move(*point)
    assert tab(".tip b").inner_text() == "diffuse"
    tab.page.mouse.click(*point)
    shown = tab.properties()
    assert shown["Duration"] == f"{launch['duration_ns']:,} ns"
    assert int("".join(filter(str.isdigit, shown["Start"]))) == launch["start_ns"]
    assert tab(".durations h3").inner_text() == "Durations of 500 events of this name"
    assert tab(".histogram .marked").count() == 1 and "simulate" in tab(".frames").inner_text()
    x, y = tab.point(stream_of(launch), 1 / 3)
    assert tab.colour(".overlay", (x - 5, y))[3] > 0  # The arrow's head.
    tab.page.keyboard.press("[")
    assert tab.properties()["Correlation"] == shown["Correlation"]
    assert tab(".details h2").inner_text() == "cudaLaunchKernel"
    tab.page.keyboard.press("]")
    assert tab.properties() == shown


def test_a_selection_shows_its_python_stack(visit):
    tab = visit(LOADER, page="timeline", named="Memcpy HtoD")
    assert "slow_loader.py:" in tab(".frames").inner_text() and "Throughput" in tab.properties()


def test_keys_wheel_drag_and_minimap(visit):
    tab = visit(HEAT, page="timeline", time="100000000_200000000")
    mouse, keyboard, middle = tab.page.mouse, tab.page.keyboard, tab.point("Busy", 0.5)
    mouse.move(*middle)

    def change(action):
        """The signs of the changes in the view's middle and in its length."""
        before = tab.state("time")
        action()
        after = tab.state("time")
        moves = (sum(after) - sum(before), after[1] - after[0] - before[1] + before[0])
        return tuple((move > 1e6) - (move < -1e6) for move in moves)

    def holding(key, action):
        keyboard.down(key)
        action()
        keyboard.up(key)

    assert [change(lambda key=key: keyboard.press(key)) for key in "wsda"] == [
        (0, -1),
        (0, 1),
        (1, 0),
        (-1, 0),
    ]
    assert change(lambda: holding("Control", lambda: mouse.wheel(0, -100))) == (0, -1)
    assert change(lambda: mouse.wheel(100, 0)) == (1, 0)
    assert change(lambda: holding("Shift", lambda: tab.drag(middle, tab.point("Busy", 0.7)))) == (-1, 0)
    keyboard.press("0")
    tab.settle()
    tab.page.reload()
    assert tab.state("time") is None
    box, duration = tab(".minimap").bounding_box(), tab.viewer.get("state")["duration_ns"]
    tab.drag(*[(box["x"] + share * box["width"], box["y"] + 9) for share in (0.25, 0.5)])
    assert tab.state("time") == pytest.approx([duration / 4, duration / 2], rel=0.01)


def test_a_ruler_snaps_to_an_event_and_all_state_survives_a_reload(visit, launch):
    tab = visit(HEAT, page="timeline", time=around(launch))
    y = tab(".axis").bounding_box()["y"] + 20
    tab.drag((tab.point("Busy", 1 / 3)[0] + 2, y), (tab.point("Busy", 2 / 3)[0] - 2, y))
    assert tab.state("rulers") == [launch["start_ns"], launch["start_ns"] + launch["duration_ns"]]
    tab.page.mouse.click(*tab.point("diffuse", 0.5))
    tab.row("diffuse").hover()
    tab.press("Pin diffuse")
    tab.row("Streams").click()
    before = (
        tab.properties(),
        tab(".row-label .name").all_inner_texts(),
        tab.state("time"),
        tab.state("rulers"),
    )
    steps = tab.row("Steps").bounding_box()
    assert steps["y"] == tab(".overlay").bounding_box()["y"]
    assert tab.row("diffuse").bounding_box()["y"] == steps["y"] + steps["height"]
    tab.page.reload()
    assert (
        tab.properties(),
        tab(".row-label .name").all_inner_texts(),
        tab.state("time"),
        tab.state("rulers"),
    ) == before
    tab.page.keyboard.press("Delete")
    assert tab.state("rulers") is None


def test_search_steps_through_matches_and_goes_round(visit):
    starts = [row["start_ns"] for row in report(HEAT, view="trace")["trace"] if "to_grey" in row["name"]]
    tab = visit(HEAT, page="timeline", whole=1)
    tab.page.keyboard.press("/")
    tab.page.keyboard.type("TO_gr")
    visited = []
    for key in ["Enter", "Enter", "Shift+Enter", "Shift+Enter"]:
        tab.page.keyboard.press(key)
        visited.append(tab.state("event")[0])
    assert visited == [starts[0], starts[1], starts[0], starts[-1]]
    assert tab(".matches").inner_text() == "10 events"


def test_a_dragged_range_is_totalled(visit, launch):
    tab = visit(HEAT, page="timeline", time=around(launch, 40))
    tab.drag(tab.point("Busy", 0.2), tab.point("Busy", 0.8))
    start, end = tab.state("range")
    kernels = report(HEAT, "--from", f"{start}ns", "--to", f"{end}ns")["kernels"]
    assert tab.column("kernels", "Calls") == [str(kernel["calls"]) for kernel in kernels] != []
    tab.press("Analyse this range")
    tab.press("Summary")
    tab.settle()
    assert tab.column("kernels", "Calls") == [str(kernel["calls"]) for kernel in kernels]


def test_the_launch_table_is_tied_both_ways_sorts_and_downloads(visit):
    trace = report(HEAT, view="trace")["trace"]
    tab = visit(HEAT, page="timeline", panel="launches")
    tab(".launches tbody tr").nth(7).click()
    assert tab.state("event")[0] == trace[7]["start_ns"]
    for row in trace[300], trace[-5]:  # On another page, and beyond the rows that were fetched.
        tab.go(page="timeline", panel="launches", time=around(row))
        tab.page.mouse.click(*tab.point(stream_of(row), 0.5))
        tab.settle()
        assert (
            int("".join(filter(str.isdigit, tab(".launches .selected td").first.inner_text())))
            == row["start_ns"]
        )
    tab.press("Show all")
    tab.settle()
    tab.press("Duration")
    tab.settle()
    tab(".launches tbody tr").first.click()
    assert tab.state("event")[0] == max(trace, key=lambda row: row["duration_ns"])["start_ns"]
    with tab.page.expect_download() as download:
        tab(".launches a").click()
    with open(download.value.path(), newline="") as file:
        assert [int(row["start_ns"]) for row in csv.DictReader(file)] == [row["start_ns"] for row in trace]


def test_the_critical_path(visit):
    longest = max(
        (
            row
            for row in report(HEAT, view="critical_segments")["critical_segments"]
            if row["kind"] == "kernel"
        ),
        key=lambda row: row["end_ns"] - row["start_ns"],
    )
    tab = visit(HEAT, page="timeline", time=f"{longest['start_ns']}_{longest['end_ns']}")
    tab.press("Critical path")
    tab.settle()
    x, y = tab.point(stream_of(longest), 0.9)
    for point in tab.point("Critical path", 0.9), (x, y + 9):
        red, green, blue, _ = tab.colour(".lanes", point)
        assert red > green + 50 and red > blue + 50


def test_zoomed_out_it_shows_the_true_busy_share(visit):
    summary = report(generate("many", launches=400_000, kernels=4))
    tab = visit("many", page="timeline", whole=1)
    kernel = summary["kernels"][1]
    shares = []
    for place in range(10, 90, 8):
        tab.page.mouse.move(*tab.point(kernel["short_name"], place / 100))
        shares.append(float(tab(".tip span").inner_text().partition("%")[0]))
    assert sum(shares) / len(shares) == pytest.approx(
        100 * kernel["total_ns"] / summary["devices"][0]["span_ns"], rel=0.1
    )


def test_sampled_quantities_are_curves(visit):
    samples = FIXTURES / "gpu-metrics.wspy"
    kernels = [row for row in report(samples, view="trace")["trace"] if row["kind"] == "kernel"]
    first, last = kernels[0]["start_ns"], kernels[-1]["start_ns"]
    tab = visit(samples, page="timeline", time=f"{first}_{2 * last - first}")
    tab.row("Metrics").click()
    tab.settle()
    activity = []
    for place in 0.25, 0.75:
        tab.page.mouse.move(*tab.point("SMs active", place))
        activity.append(float(tab(".tip span").inner_text().removesuffix("%")))
    assert activity[0] > 50 and activity[1] < 5


def test_lost_records_and_unified_memory_on_the_stand_in(visit):
    profile(*scripted("launch=k sync sleep=300ms migrate=4k drop=7 launch=k sync sleep=300ms"), env=standin())
    tab = visit("profile", page="timeline")
    assert tab.row("Unified HtoD").count() == 1
    outline = tab.viewer.get("tracks")
    (loss,) = outline["processes"][0]["losses"]
    tab.go(page="timeline", time=f"{loss['start'] - 10}_{loss['end'] + 10}")
    point = tab.point("Streams", 0.51)
    tab.page.mouse.move(*point)
    red, green, _, _ = tab.colour(".lanes", point)
    assert tab(".tip b").inner_text() == "7 records lost" and red > green


def test_time_that_was_not_recorded_says_so(visit):
    steps = scripted("init start launch=k sync stop sleep=300ms start launch=k sync stop")
    profile("--profile-from-start", "off", *steps, env=standin())
    tab = visit("profile", page="timeline")
    gap = tab.viewer.get("tracks")["processes"][0]["gaps"][1]
    assert gap["end"] - gap["start"] >= 300e6
    tab.go(page="timeline", time=f"{gap['start'] - 10}_{gap['end'] + 10}")
    tab.page.mouse.move(*tab.point("Streams", 0.51))
    assert tab(".tip b").inner_text() == "Not recorded"


def test_many_ranks_have_one_row_each_and_open_on_demand(visit):
    tab = visit(generate("job", ranks=9, launches=40, kernels=2), page="timeline")
    assert tab(".row-label .name").all_inner_texts() == [f"Rank {rank}" for rank in range(9)]
    tab.row("Rank 5").click()
    tab.settle()
    assert tab.row("CUDA calls").count() == 1


def test_rows_follow_the_table_of_tracks(visit):
    whole = {"start": 0, "end": 9000}
    recording = compose(
        "kinds.wspy",
        ("kernel", {**whole, "name": "gemm", "device": 0, "stream": 7}),
        ("span", {**whole, "id": 1, "name": "linear", "category": "operator", "thread": 5}),
        ("arg", {"time": 0, "owner": "span", "id": 1, "key": "<b>name", "value": 2048, "unit": "bytes"}),
        ("openmp", {**whole, "thread": 5, "event": 1}),
        ("frame", {"kind": "native", "name": "solve", "parent": 0}),
        ("cpu_sample", {"time": 4000, "thread": 5, "stack": 1, "weight_ns": 1000}),
        ("level", {"time": 0, "name": "queue", "value": 3}),
        ("level", {"time": 0, "name": "tensors", "value": 4096, "unit": "bytes", "device": 0}),
    )
    tab = visit(recording, page="timeline")
    assert tab(".row-label .name").all_inner_texts() == [
        *("Process 42", "Thread 5", "OpenMP", "operator", "CPU samples", "queue"),
        *("GPU 0", "Busy", "Streams", "Stream 7", "tensors", "Kernels", "gemm"),
    ]
    assert tab.row("tensors").locator(".detail").inner_text() == "peak 4.00 KiB"
    tab.page.mouse.click(*tab.point("operator", 0.5))
    assert tab.properties()["<b>name"] == "2.00 KiB"
    tab.page.mouse.click(*tab.point("CPU samples", 0.5))
    assert tab.properties()["Weight"] == "1,000 ns" and tab(".event h2").inner_text() == "solve"


def test_a_long_recording_has_steps_in_parts_and_opens_on_numbered_ones(visit):
    tab = visit(generate("long", launches=2_400_000, kernels=8), page="timeline")
    assert tab.row("Steps").locator(".detail").inner_text() == "at start, middle, end"
    tab.page.mouse.move(*tab.point("Steps", 0.5))
    assert tab(".tip b").inner_text().split()[-1].isdigit()
