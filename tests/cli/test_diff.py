"""`warpspy diff`."""

import itertools
import json
from pathlib import Path

import pytest
from support import FIXTURES, compose, generate, scripted, standin, warpspy

KERNELS_ONLY = ("--kernel", "*")  # The stand-in's kernels take exact times, but its host does not.


def diff(*words, status=0):
    return json.loads(warpspy("diff", *words, "--format", "json", status=status).stdout)


def why(*words, limit="5%"):
    """The reasons for which the check fails."""
    tables = diff(*words, "--fail-above", limit, status=1)
    assert tables["total"][0]["failed"]
    return " ".join(note["text"] for note in tables["notes"] if note["text"].startswith("The check failed"))


def record(folder, steps):
    warpspy("run", "-o", folder, *scripted(f"{steps} sync"), env=standin(), status=None)
    return folder


def verdicts(tables):
    return {kernel["name"]: kernel["verdict"] for kernel in tables["kernels"]}


def test_runs_recorded_on_an_h100():
    """Of tests/gpu/programs/steps.cu: five unchanged, and one in which a kernel loops 10% longer."""
    runs = sorted(FIXTURES.glob("compare/same*.wspy"))
    pairs = list(itertools.combinations(runs, 2))
    assert len(pairs) == 10
    for before, after in pairs:
        assert set(verdicts(diff(before, after, "--fail-above", "5%")).values()) == {"same"}
    for before in runs:
        tables = diff(before, FIXTURES / "compare/slower.wspy", "--fail-above", "5%", status=1)
        assert [kernel["short_name"] for kernel in tables["kernels"] if kernel["fails"]] == ["iterate"]


def test_jitter_is_not_change():
    runs = [generate(f"run{seed}", launches=10_000, seed=seed) for seed in range(4)]
    for after in runs[1:]:
        assert set(verdicts(diff(runs[0], after, "--fail-above", "1%")).values()) == {"same"}
    assert "noise is too great to tell" in why(runs[0], runs[1], limit="0%")


def test_one_slower_kernel_of_many_fails_the_check():
    before, after = generate("a", launches=10_000), generate("b", launches=10_000, seed=2, slower=10)
    tables = diff(before, after, "--fail-above", "5%", status=1)
    first, second, *_ = tables["kernels"]
    assert (first["verdict"], first["fails"], second["verdict"]) == ("slower", True, "same")
    assert first["change"] == pytest.approx(0.10, abs=0.01)
    assert (
        "The check failed: sm90_xmma_gemm"
        in warpspy("diff", before, after, "--fail-above", 5, status=1).stdout
    )
    diff(before, after)
    diff(before, after, "--fail-above", "15 %")
    diff(before, after, "--fail-above", "5%", "--kernel", "triton")
    assert diff(after, before, "--fail-above", "5%")["kernels"][0]["verdict"] == "faster"


def test_new_vanished_renamed_and_more_frequent_kernels():
    before = record("a", "launch=kept,9,50us launch=old_1,9 launch=triton_poi_add_3,9 launch=busy,9,50us")
    after = record("b", "launch=kept,9,50us launch=old_2,9 launch=triton_poi_add_14,9 launch=busy,18,50us")
    tables = diff(before, after, "--fail-above", "5%", status=1)
    assert verdicts(tables) == {
        "busy": "more calls",
        "old_1": "vanished",
        "old_2": "new",
        "kept": "same",
        "triton_poi_add_14": "same",
    }
    assert tables["kernels"][-1]["old_name"] == "triton_poi_add_3"
    assert tables["total"][0].items() >= {"verdict": "slower", "failed": True}.items()


def test_warm_up_is_ignored_and_a_recurring_slow_case_is_not():
    steady = record("a", "launch=k,2000,10us")
    diff(steady, record("b", "launch=k,1,20ms launch=k,1999,10us"), "--fail-above", "5%", *KERNELS_ONLY)
    tail = record("c", "repeat=125 { launch=k,15,10us launch=k,1,50us }")
    diff(steady, tail, "--fail-above", "5%", status=1)


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ("launch=k,560,100us launch=k,440,300us", "k takes 88.0% more"),
        ("launch=k,20,1ms launch=k,980,100us", "18.0%"),
        ("repeat=10 { launch=k,99,100us launch=k,1,10ms }", "k takes 99.0% more"),
        ("launch=k,999,100us launch=k,1,20100us", "20.0%"),
        ("launch=k,1100,100us", "kernel time grew by 10.0%"),
        ("launch=renamed,1000,110us", "kernel time grew by 10.0%"),
        ("launch=k,1000,100us " + " ".join(f"launch=small{n},1,100us" for n in range(100)), "by 10.0%"),
        ("launch=k,1000,100us repeat=20 { copy=HtoD,64M }", "time in kernels and copies grew"),
        ("repeat=20 { launch=k,50,100us sync sleep=50ms }", "elapsed time grew"),
    ],
    ids=["late", "early", "recurring", "last", "more", "renamed", "many small", "copies", "host"],
)
def test_a_slowdown_of_any_shape_fails(steps, reason):
    assert reason in why(record("a", "launch=k,1000,100us"), record("b", steps))


def test_slower_communication_fails():
    before, after = (record(time, f"launch=ncclDevKernel_AllReduce,50,{time}") for time in ("1ms", "9ms"))
    assert "elapsed time grew" in why(before, after)
    assert "ncclDevKernel_AllReduce takes 800.0% more" in why(before, after, "--kernel", "nccl")


def test_more_launches_fail_although_the_start_is_left_out():
    before, after = record("a", "launch=k,1000,1ms"), record("b", "launch=k,1300,1ms")
    assert "kernel time grew by" in why(before, after, "--from", "100ms")


def test_more_steps_pass():
    before, after = generate("a", launches=10_000), generate("b", launches=12_000)
    for window in ([], ["--from", "10ms"], ["--from", "10ms", "--to", "200ms"]):
        diff(before, after, *window, "--fail-above", "5%")


def test_a_long_run_is_compared_by_all_of_its_steps():
    """Only parts of it are searched for steps."""
    short, long = generate("a", launches=20_000), generate("b", launches=1_000_000)
    tables = diff(short, long, "--fail-above", "2%")
    assert set(verdicts(tables).values()) == {"same"}
    assert "sm90_xmma_gemm" in why(short, generate("c", launches=1_000_000, slower=10))


def looped(path, steps, step, first=()):
    """Each part lists (kernel, us), and ("host", us) for time that the host takes after a wait."""
    rows, now = [], 0
    for number, (name, us) in enumerate([*first, *(step * steps)], 1):
        call = {"start": now, "end": now + 1, "correlation": number, "thread": 1}
        rows.append(
            ("api", {**call, "name": "cudaDeviceSynchronize" if name == "host" else "cudaLaunchKernel"})
        )
        work = {"start": now + 1, "end": now + us * 1000, "correlation": number, "name": name}
        rows += [] if name == "host" else [("kernel", {**work, "device": 0, "stream": 7})]
        now += us * 1000
    return compose(path, *rows, ("ending", {"time": now, "how": "exit", "status": 0}))


def step_of(tables):
    (step,) = (time for time in tables["times"] if time["measure"] == "step")
    return step["verdict"], round(step["before_ns"] / 1000), round(step["after_ns"] / 1000)


WORK = [("gemm", 100), ("gemm", 2000), ("gemm", 400), ("norm", 500)]
STEP = [*WORK, ("host", 7000)]


@pytest.mark.parametrize("lengths", [(20, 200), (200, 20), (20, 20)])
def test_steps_are_compared_whatever_their_number(lengths):
    def run(step, first=("fill", 20_000)):
        return looped("b.wspy", lengths[1], step, [first])

    before = looped("a.wspy", lengths[0], STEP, [("fill", 20_000)])
    tables = diff(before, run(STEP), "--fail-above", "1%")
    assert step_of(tables) == ("same", 10_000, 10_000) and set(verdicts(tables).values()) == {"same"}
    assert [
        (row["before_calls"], row["after_calls"]) for row in tables["kernels"] if row["name"] == "norm"
    ] == [lengths]
    assert "a step's elapsed time grew by 10.0%" in why(before, run([*WORK, ("host", 8000)]))
    assert step_of(diff(before, run([*WORK, ("host", 2000)]), "--fail-above", "5%")) == (
        "faster",
        10_000,
        5000,
    )
    assert "kernel time grew" in why(before, run([*WORK, ("norm", 500), ("host", 6500)]))
    assert "fill takes 100.0% more" in why(before, run(STEP, ("fill", 40_000)))
    diff(before, run(STEP), "--fail-above", "1%", *KERNELS_ONLY)


def test_a_step_that_does_everything_twice_fails():
    before = looped("a.wspy", 200, STEP)
    for steps in (20, 200):
        assert "kernel time grew" in why(before, looped("b.wspy", steps, [*WORK, *WORK, ("host", 4000)]))


def test_waits_that_cut_a_step_into_many_do_not_make_it_look_short():
    before = looped("a.wspy", 100, [("k", 500)] * 8 + [("host", 500)])
    for steps in (100, 20):
        assert "elapsed time grew by 77.8%" in why(
            before, looped("b.wspy", 8 * steps, [("k", 500), ("host", 500)])
        )


def test_a_rare_slow_step_of_both_runs_is_no_slowdown():
    cycle = STEP * 9 + [*WORK, ("host", 12_000)]
    diff(looped("a.wspy", 3, cycle), looped("b.wspy", 30, cycle), "--fail-above", "5%")


def test_a_run_and_an_attach_of_one_job_have_equal_steps():
    tables = diff(FIXTURES / "jobs/generate", FIXTURES / "jobs/attach", "--fail-above", "5%")
    assert step_of(tables) == ("same", pytest.approx(142_000, rel=0.01), pytest.approx(142_000, rel=0.01))
    assert abs(tables["total"][0]["change"]) < 0.05
    assert not {"new", "vanished", "more calls", "fewer calls"} & set(verdicts(tables).values())


def test_a_faster_data_loader_shows():
    runs = [FIXTURES / f"faults/slow_loader-{version}.wspy" for version in ("faulty", "fixed")]
    assert step_of(diff(*runs)) == ("faster", pytest.approx(9600, rel=0.03), pytest.approx(3700, rel=0.03))
    assert warpspy("diff", *runs).stdout.startswith("A step went from 9.")


def test_a_recompilation_is_no_part_of_the_step():
    assert step_of(diff(*[FIXTURES / "jobs/compiled"] * 2))[1] < 9000


def test_kernels_of_the_two_runs_never_share_a_short_name():
    before, after = (looped(f"{name}.wspy", 1, [(f"void {name}::scale(float*)", 5)]) for name in "ab")
    assert sorted(row["short_name"] for row in diff(before, after)["kernels"]) == ["scale", "scale (in A)"]


def test_problems_of_several_sizes_are_not_noise():
    def mixed(folder, percent):
        return record(folder, f"repeat=4 {{ launch=gemm,4,{percent}us launch=gemm,4,{percent * 10}us }}")

    before = mixed("a", 100)
    diff(before, mixed("b", 104), "--fail-above", "5%", *KERNELS_ONLY)
    assert "gemm takes 6.0% more" in why(before, mixed("c", 106))


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ("exit=3", "exited with status 3"),
        ("segv", "ended on signal 11"),
        ("launch=stuck,1,60s kill=15", "no usable time for 1 of its launches"),
        ("trap=bad", "cudaDeviceSynchronize failed"),
        ("drop=5", "lost 5 records"),
    ],
)
def test_a_run_that_went_wrong_fails_on_either_side(steps, reason):
    good, bad = record("a", "launch=k,100,100us"), record("b", f"launch=k,100,100us sync sleep=500ms {steps}")
    assert reason in why(good, bad) and reason in why(bad, good) and reason in why(bad, bad)
    assert reason in str(diff(good, bad)["notes"])


def test_a_launch_that_is_newly_refused_fails():
    good, bad = record("a", "launch=k,9,1ms"), record("b", "launch=k,8,1ms bad_launch=k")
    assert "in B, cudaLaunchKernel failed" in why(good, bad)
    diff(bad, bad, "--fail-above", "5%")


def test_workers_that_always_leave_abruptly_pass():
    def pool(folder, ending):
        return record(folder, f"repeat=2 {{ fork {{ launch=k,50,1ms sync sleep=300ms {ending} }} }} wait")

    abrupt = pool("a", "_exit=0")
    diff(abrupt, abrupt, "--fail-above", "5%")
    assert "ended abruptly" in why(pool("b", ""), pool("c", "segv"))


def test_a_recording_that_is_cut_short_fails():
    whole = FIXTURES / "compare/same1.wspy"
    Path("cut.wspy").write_bytes(whole.read_bytes()[:-10])
    assert "a recording of B is damaged" in why(whole, "cut.wspy")


def test_a_range_has_only_the_idle_time_inside_it():
    def loop(folder, inside, outside):
        step = f"range=step {{ launch=k,1,1ms sync sleep={inside} }} sleep={outside}"
        return record(folder, f"repeat=20 {{ {step} }}")

    def elapsed(folder):
        times = diff(folder, folder, "--range", "step")["times"]
        return next(time["after_ns"] for time in times if time["measure"] == "elapsed")

    assert elapsed(loop("a", "0ms", "50ms")) < 19 * 50e6 <= elapsed(loop("b", "50ms", "0ms"))


@pytest.mark.parametrize(
    "example", ["empty_cache", "item_in_loop", "malloc_in_loop", "periodic_stall", "slow_loader", "small_ops"]
)
def test_faults_of_the_host_recorded_on_an_h100(example):
    """Each waits for seconds after its first step, and its loop takes milliseconds."""
    faulty, fixed = (FIXTURES / f"faults/{example}-{version}.wspy" for version in ("faulty", "fixed"))
    times = diff(fixed, faulty, "--fail-above", "5%", status=1)["times"]
    (elapsed,) = (time for time in times if time["measure"] == "elapsed")
    timed = json.loads((FIXTURES / "faults/measured.json").read_text())[example]["faulty_recorded_ms"]
    assert elapsed["fails"] and timed <= elapsed["after_ns"] / 1e6 <= 1.35 * timed
    diff(faulty, fixed, "--fail-above", "5%")


def test_a_check_of_nothing_is_an_error():
    before, after = record("a", "launch=k"), record("b", "copy=HtoD,1k")
    assert verdicts(diff(before, after)) == {"k": "vanished"}
    assert "nothing to check" in warpspy("diff", before, after, "--fail-above", "5%", status=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a"], "name two profiles"),
        (["a", "a", "--fail-above", "lots"], "not a percentage"),
        (["a", "a", "--fail-above", "0.05"], "write 5% or 0.05%"),
    ],
)
def test_bad_usage_is_explained(words, message):
    assert message in warpspy("diff", *words, status=2).stderr
