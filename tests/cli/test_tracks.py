"""Each kind of row reaches the page and both timeline exports."""

import json

import pytest
from exports import read_chrome, read_perfetto
from support import compose, report, sql, warpspy
from viewing import Viewer, rows

MIB = 1 << 20
ODD = 'q"uote\\ </script>\n'


def span(start, end, name, **columns):
    return "span", {"start": start, "end": end, "name": name, "category": "operator", **columns}


def arg(time, owner, id_, key, **columns):
    return "arg", {"time": time, "owner": owner, "id": id_, "key": key, **columns}


def level(time, name, value, **columns):
    return "level", {"time": time, "name": name, "value": value, **columns}


def sample(time, thread, stack):
    return "cpu_sample", {"time": time, "thread": thread, "stack": stack, "weight_ns": 1000}


@pytest.fixture
def general():
    kernel = {"start": 3000, "end": 4000, "name": "gemm", "device": 0, "stream": 7, "correlation": 2}
    return compose(
        "general.wspy",
        span(2000, 3000, "addmm", id=2, thread=5),
        span(1000, 5000, "linear", id=1, thread=5),
        span(2000, 2500, "read", id=3, thread=6, category="system call"),
        span(3000, 4000, "all_reduce", id=4, device=0, stream=7, category="collective"),
        span(8000, 9000, "relu", id=5, thread=5),
        ("span", {"start": 8500, "name": "stuck", "thread": 6}),
        ("kernel", kernel),
        arg(2000, "span", 2, "shapes", text="[8, 16]"),
        arg(2000, "span", 2, ODD, text=ODD),
        arg(2000, "span", 3, "name", value=4096, unit="bytes"),
        *(arg(3000, "kernel", 2, f"size {number}", value=number - 1) for number in range(100)),
        level(1000, "queue", 3),
        level(4000, "queue", 5),
        level(2000, "tensors", 8 * MIB, device=0, unit="bytes"),
    )


@pytest.fixture
def host():
    """Frames 1 to 4 are main > solve > solve > a library without symbols."""
    names = [
        {"name": "main"},
        {"name": "solve"},
        {"name": "solve"},
        {"address": 0x40, "module": "/l/libm.so"},
    ]
    frames = [
        ("frame", {"kind": "native", "parent": parent, "module": "/app", **names[parent]})
        for parent in range(4)
    ]
    return compose(
        "host.wspy",
        *frames,
        ("label", {"object": "thread", "id": 5, "name": "main"}),
        *(sample(1000, 5, 3), sample(2000, 5, 3), sample(3000, 5, 4), sample(1500, 6, 1)),
        ("openmp", {"start": 2000, "end": 3000, "thread": 5, "event": 5}),
        ("openmp", {"start": 1000, "end": 6000, "thread": 5, "event": 1}),
    )


def on_the_page(profile, kind):
    with Viewer(profile) as viewer:
        return sorted(event for track in viewer.tracks(kind) for event in viewer.events(track))


def in_exports(profile, category):
    """What both have."""
    slices = sorted(
        (each.name, each.start, each.end)
        for each in read_perfetto(profile).slices
        if each.category == category
    )
    events = [each for each in read_chrome(profile) if each.get("cat") == category]
    assert slices == sorted(
        (each["name"], round(each["ts"] * 1000), round((each["ts"] + each["dur"]) * 1000)) for each in events
    )
    return slices


def test_cpu_samples_are_drawn_for_the_time_that_they_stand_for(host):
    samples = [
        ("libm.so+0x40", 3000, 4000),
        ("main", 1500, 2500),
        ("solve", 1000, 2000),
        ("solve", 2000, 3000),
    ]
    assert on_the_page(host, "cpu_samples") == in_exports(host, "cpu_sample") == samples


def test_openmp_ranges_are_named_and_nested(host):
    ranges = [("omp_parallel", 1000, 6000), ("omp_wait_barrier", 2000, 3000)]
    assert on_the_page(host, "openmp") == in_exports(host, "openmp") == ranges
    (inner,) = (each for each in read_perfetto(host).slices if each.name == "omp_wait_barrier")
    assert (inner.track, inner.around) == ("thread 5 main: OpenMP", ["omp_parallel"])


def test_the_cpu_view_counts_recursion_once(host):
    view = report(host, view="cpu")
    assert [(row["name"], row["module"], row["own_ns"], row["total_ns"]) for row in view["functions"]] == [
        ("solve", "/app", 2000, 3000),
        ("main", "/app", 1000, 4000),
        (None, "/l/libm.so", 1000, 1000),
    ]
    assert [(row["thread"], row["name"], row["cpu_ns"], row["share"]) for row in view["threads"]] == [
        (5, "main", 3000, 0.75),
        (6, None, 1000, 0.25),
    ]
    assert [row["samples"] for row in report(host, "--from", "2us", view="cpu")["threads"]] == [2]


def test_the_cpu_view_says_how_to_get_samples(general):
    assert "--cpu-profiling" in json.dumps(report(general, view="cpu")["notes"])


def test_spans_have_a_track_for_each_category(general):
    spans = sorted(sql("SELECT name, start, coalesce(end, 9000) FROM span", general))
    assert len(spans) == 6 and spans == in_exports(general, "span")
    assert spans == sorted(on_the_page(general, "spans") + on_the_page(general, "gpu_spans"))
    with Viewer(general) as viewer:
        tracks = viewer.tracks("spans") + viewer.tracks("gpu_spans")
    assert [(track["owner_label"], track["label"], track["lanes"]) for track in tracks] == [
        ("Thread 5", "operator", 2),
        ("Thread 6", "system call", 1),
        ("Thread 6", "spans", 1),
        ("GPU 0", "collective", 1),
    ]
    named = {each.name: each for each in read_perfetto(general).slices}
    assert named["addmm"].around == ["linear"] and named["all_reduce"].track == "GPU 0 collective"
    assert named["stuck"].args["never ended"] == 1


def test_arguments_stay_with_their_own_row(general):
    joined = "SELECT key FROM arg JOIN span USING (process, id) WHERE owner = 'span' AND span.name = 'addmm'"
    assert sql(joined, general) == [("shapes",), (ODD,)]
    sizes = {f"size {number}": number - 1 for number in range(100)}
    for named in (
        {each.name: each.args for each in read_perfetto(general).slices},
        {each["name"]: each["args"] for each in read_chrome(general)},
    ):
        assert named["addmm"] == {"category": "operator", "thread": 5, "shapes": "[8, 16]", ODD: ODD}
        assert named["read"] == {"category": "system call", "thread": 6, "name": 4096}
        assert named["gemm"].items() > sizes.items() and "size 0" not in named["all_reduce"]
    with Viewer(general) as viewer:
        viewer.indexed()
        answer = viewer.get("event", start=2000, end=2500)
        (event,), (kernel,) = rows(answer, "event"), rows(viewer.get("event", start=3000), "event")
    assert (event["name"], event["arg:name"]) == ("read", 4096) and "arg:shapes" not in event
    assert [(each["title"], each["unit"]) for each in answer["tables"][0]["columns"] if each["group"]] == [
        ("name", "bytes")
    ]
    assert {key: kernel[f"arg:{key}"] for key in sizes} == sizes


def test_levels_keep_their_values_and_units(general):
    assert sql("SELECT name, max(value), unit FROM level GROUP BY 1", general) == [
        ("queue", 5, None),
        ("tensors", 8 * MIB, "bytes"),
    ]
    assert read_perfetto(general).levels == {"queue": [3, 5], "GPU 0 tensors": [8 * MIB]}
    counters = [
        (each["name"], each["ts"], each["args"]["value"])
        for each in read_chrome(general)
        if each["ph"] == "C"
    ]
    assert counters == [("queue", 1, 3), ("queue", 4, 5), ("tensors", 2, 8 * MIB)]
    with Viewer(general) as viewer:
        tracks = viewer.tracks("levels") + viewer.tracks("gpu_levels")
        assert viewer.lanes(tracks[0], pixels=3)["lanes"][0]["values"] == [3, 5, 5]
    assert [(track["label"], track["scope"], track["peak"], track["unit"]) for track in tracks] == [
        ("queue", "process", 5, "plain"),
        ("tensors", "device", 8 * MIB, "bytes"),
    ]


def test_filters_find_the_new_columns_by_their_role(general):
    kept = warpspy("sql", "--format=csv", "--stream", 7, general, "SELECT name FROM span").stdout
    assert kept.split() == ["name", "all_reduce"]
    assert read_perfetto(general, "--device", 0).levels == {"GPU 0 tensors": [8 * MIB]}


def test_exports_mark_the_time_that_was_not_recorded():
    profile = compose(
        "paused.wspy",
        ("window", {"time": 0, "state": "recording"}),
        span(0, 1000, "before", thread=5),
        ("window", {"time": 2000, "state": "program"}),
        ("window", {"time": 6000, "state": "recording"}),
        span(7000, 9000, "after", thread=5),
    )
    assert in_exports(profile, "window") == [("Not recorded", 2000, 6000)]
    (gap,) = (each for each in read_perfetto(profile, "--from", "3us").slices if each.category == "window")
    assert (gap.track, gap.start, gap.end, gap.args) == ("not recorded", 3000, 6000, {"state": "program"})
    assert [each.name for each in read_perfetto(profile, "--from", "6500ns").slices] == ["after"]


def test_each_kind_of_gpu_memory_has_its_own_level():
    blocks = [("device", 100), ("managed", 200), ("pinned", 30), ("device_static", 8)]
    columns = {"time": 10, "action": "allocate", "device": 0}
    profile = compose(
        "kinds.wspy",
        *(
            ("memory", {**columns, "memory_kind": kind, "address": size, "bytes": size})
            for kind, size in blocks
        ),
    )
    assert read_perfetto(profile).levels == {
        "GPU 0 allocated_bytes": [100],
        "GPU 0 allocated_managed_bytes": [200],
    }
    with Viewer(profile) as viewer:
        peaks = {track["label"]: track["peak"] for track in viewer.tracks("memory")}
    assert peaks == {"Allocated memory": 100, "Memory · managed": 200}


def test_a_python_thread_is_named_after_the_function_that_it_runs():
    stack = [("Thread.run", "/lib/threading.py"), ("prefetch", "/src/load.py"), ("upload", "/src/load.py")]
    profile = compose(
        "worker.wspy",
        *(
            ("frame", {"kind": "python", "parent": parent, "name": name, "source": source})
            for parent, (name, source) in enumerate(stack)
        ),
        ("api", {"start": 10, "end": 20, "thread": 5, "name": "cudaMemcpy", "stack": 3}),
        ("api", {"start": 10, "end": 20, "thread": 6, "name": "cudaMemcpy"}),
    )
    with Viewer(profile) as viewer:
        assert sorted(track["owner_label"] for track in viewer.tracks("api")) == [
            "Thread 5 · prefetch",
            "Thread 6",
        ]
