"""--prometheus, on the stand-in driver, against Prometheus itself. All addresses are this test's own."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import urllib.error
import urllib.parse
from pathlib import Path

import pytest
from attaching import PATIENT, Beside
from monitoring import PROMETHEUS, Endpoint, fetch, samples, values
from support import (
    FIXTURES,
    ROOT,
    WARPSPY,
    eventually,
    not_sanitized,
    report,
    run,
    scripted,
    standin,
    warpspy,
)

needs_prometheus = pytest.mark.skipif(not PROMETHEUS.is_dir(), reason="needs Prometheus")
ENGINES = pytest.mark.parametrize("engine", [[], ["--light"]], ids=["cupti", "light"])
ODD_NAME = b'say "a\\b"\n} 1\nwarpspy_forged 1 \xff'
WORK = "alloc=1G repeat=60 { launch=sgemm,5,200us launch=softmax,2,100us copy=HtoD,1M memset=4k sync }"


def written(steps, *options):
    warpspy(
        "run", "-o", "profile", "--prometheus", "m.prom", *options, *scripted(steps), env=standin(devices=2)
    )
    return Path("m.prom").read_text()


@contextlib.contextmanager
def prometheus(url):
    """Gives a function that answers a query, with values by their labels."""
    scrape = {"job_name": "gpus", "static_configs": [{"targets": [urllib.parse.urlsplit(url).netloc]}]}
    rules = [str(ROOT / "deploy" / name) for name in ("alerts.yml", "queries.yml")]
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": rules,
        "scrape_configs": [scrape],
    }
    Path("prometheus.yml").write_text(json.dumps(settings))
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"]
    with (
        open("log", "w") as log,
        subprocess.Popen([PROMETHEUS / "prometheus", *options], stderr=log) as server,
    ):
        try:
            eventually(lambda: "Server is ready" in Path("log").read_text())
            address = re.search(r'"Listening on" address=(127.0.0.1:\d+)', Path("log").read_text())[1]

            def ask(query, label="none"):
                reply = json.loads(fetch(f"http://{address}/api/v1/query?query={urllib.parse.quote(query)}"))
                return {
                    each["metric"].get(label): float(each["value"][1]) for each in reply["data"]["result"]
                }

            yield ask
        finally:
            server.kill()


@needs_prometheus
@not_sanitized
def test_prometheus_gets_the_report_s_totals_back():
    odd = [b"launch=" + ODD_NAME + b",3,5ms", "sync"]
    words = [*scripted(f"mark=--api-key=hunter2 print=ready launch=first until=a {WORK}"), *odd, "until=b"]
    job = {**os.environ, **standin(), "RANK": "3", "WORLD_SIZE": "4", "SLURM_JOB_ID": "77"}
    with (
        Beside(
            "watch", "--full", "--under", os.getpid(), "-o", "profile", "--prometheus", 0, *PATIENT
        ) as command,
        prometheus(Endpoint(command).url) as ask,
        subprocess.Popen(words, env=job, stdout=subprocess.DEVNULL) as program,
    ):
        command.await_saying(f"recording process {program.pid}")
        Path("a").touch()
        eventually(lambda: ask("sum(warpspy_kernel_launches_total)").get(None, 0) >= 423)
        assert ask("warpspy_memory_bytes") == {None: 2**30}
        for rule in re.findall(r"record: (\S+)", (ROOT / "deploy/queries.yml").read_text()):
            assert re.search("step|collective", rule) or eventually(lambda rule=rule: ask(rule))
        Path("b").touch()
        eventually(lambda: ask("warpspy_process_recording") == {None: 0})
        summary, kinds = report("profile"), report("profile", view="kinds")["kinds"]
        own = '{job="gpus", job_name="scripted", job_id="77", rank="3", gpu="0"}'
        kernels = [each for each in summary["kernels"] if each["name"] != "first"]
        assert ask(f"warpspy_top_kernel_launches_total{own}", "kernel") == {
            each["name"]: each["calls"] for each in kernels
        }
        assert len(kernels) == 3 and ODD_NAME.decode(errors="backslashreplace") in ask(
            "warpspy_top_kernel_seconds_total", "kernel"
        )
        seconds = ask(f"warpspy_kernel_seconds_total{own}", "kind")
        assert seconds == pytest.approx(
            {each["kind"]: each["total_ns"] / 1e9 for each in kinds if each["total_ns"]}
        )
        assert ask("sum(warpspy_kernel_launches_total)")[None] == sum(
            each["calls"] for each in summary["kernels"]
        )
        assert ask("warpspy_copy_bytes_total", "direction") == {"HtoD": 60 << 20, "memset": 60 << 12}
        assert ask("warpspy_gpu_busy_seconds_total")[None] == pytest.approx(
            summary["devices"][0]["busy_ns"] / 1e9
        )
        assert ask("sum(warpspy_lost_records_total)") == {None: 0} and ask("warpspy_forged") == {}
        [masked] = ask("warpspy_process_info", "command")
        assert "<masked>" in masked and "hunter2" not in masked
        command.finish(signal.SIGTERM)


@needs_prometheus
@ENGINES
def test_promtool_accepts_the_metrics(engine):
    words = [
        *scripted(f"{WORK} graph=3 {{ launch=node }} device=1"),
        b"launch=" + ODD_NAME + b",1,9ms",
        "sync",
    ]
    command = [WARPSPY, "run", *engine, "--snapshot-on", "oom", "--prometheus", "./m", *words]
    subprocess.run(command, env={**os.environ, **standin(devices="2")}, check=True, capture_output=True)
    text = Path("m").read_text()
    assert run(PROMETHEUS / "promtool", "check", "metrics", input=text).stderr == ""
    assert values(text, "kernel_launches_total", gpu="1") == [1]
    documented = (ROOT / "docs/prometheus.md").read_text()
    assert all(f"`{name}`" in documented for name in re.findall(r"# TYPE warpspy_(\w+)", text))


@needs_prometheus
def test_promtool_accepts_the_rules_and_the_alerts_fire_when_they_should():
    run(PROMETHEUS / "promtool", "check", "rules", ROOT / "deploy/alerts.yml", ROOT / "deploy/queries.yml")
    run(PROMETHEUS / "promtool", "test", "rules", FIXTURES / "alerts_test.yml")


def test_the_unit_s_command_is_one_that_watch_takes():
    unit = (ROOT / "deploy/warpspy@.service").read_text().replace("\\\n", "")
    command = re.search("ExecStart=warpspy (.*)", unit)[1]
    command = (
        command.replace("${KEEP}", "10m").replace("${PROMETHEUS}", "0").replace("%S/warpspy/%i", "state")
    )
    assert (
        "metrics are at http://127.0.0.1:"
        in warpspy(*command.split(), "--under", os.getpid(), "-d", "1ms").stderr
    )
    if shutil.which("systemd-analyze"):
        Path("warpspy@.service").write_text(unit.replace("ExecStart=warpspy", f"ExecStart={WARPSPY}"))
        assert "warpspy@" not in run("systemd-analyze", "verify", "--man=no", "./warpspy@.service").stderr


def test_estimates_say_so_and_what_is_unknown_is_absent():
    text = written(
        "repeat=300 { launch=sgemm,100,3us sync } graph=20 { launch=flash_attention,5,100us } sync", "--light"
    )
    summary = report("profile")
    [gemm] = [each for each in summary["kernels"] if each["name"] == "sgemm"]
    assert values(text, "kernel_launches_total") == [30000, 100]
    [seconds], [error] = (
        values(text, "kernel_seconds_total", estimated="true"),
        values(text, "kernel_error_seconds"),
    )
    assert abs(seconds * 1e9 - gemm["total_ns"]) <= gemm["error_ns"] + error * 1e9 and error > 0
    assert values(text, "kernel_untimed_launches_total") == [100] and values(text, "graph_replays_total") == [
        20
    ]
    assert 'estimated="false"' not in text and not values(text, "memory_bytes") and "rank=" not in text


def test_busy_time_is_the_union_of_the_streams():
    text = written(
        "stream=1 launch=long,1,900ms stream=2 repeat=50 { launch=short,4,1ms stream_sync sleep=20ms } sync"
    )
    assert values(text, "gpu_busy_seconds_total") == [
        pytest.approx(report("profile")["devices"][0]["busy_ns"] / 1e9)
    ]


@not_sanitized
def test_counts_stay_exact_and_series_bounded_while_names_and_segments_come_and_go():
    names = [" ".join(f"launch=k{turn}_{i},500,0us" for i in range(300)) for turn in range(9)]
    steps = " ".join(f"{some} sync sleep=600ms" for some in names) + " until=a"
    options = ("--light", "--segment-size", "100k", "--prometheus", 0, "-o", "profile")
    highest = {}

    def look():
        text = fetch(endpoint.url)
        for name, labels, value in samples(text):
            if name.endswith(("_total", "_bucket", "_sum", "_count")):
                assert value >= highest.get((name, str(labels)), 0)
                highest[name, str(labels)] = value
        assert len(values(text, "top_kernel_seconds_total")) <= 20
        return sum(values(text, "kernel_launches_total")), sum(
            values(text, "lost_records_total", where="recording")
        )

    with Beside("run", *options, *scripted(steps)) as command:
        endpoint = Endpoint(command)
        eventually(lambda: sum(look()) >= 9 * 300 * 500)
        launches, lost = look()
        Path("a").touch()
        command.finish()
    assert launches == sum(each["calls"] for each in report("profile")["kernels"]) or lost


def test_it_serves_nothing_else():
    Path("secret").write_text("secret")
    with Beside("run", "--prometheus", " localhost:0 ", *scripted("launch=k until=a")) as command:
        url = Endpoint(command).url
        assert url.startswith("http://127.0.0.1:")
        for path, options, status in [
            ("", {}, 404),
            ("secret", {}, 404),
            ("metrics/../secret", {}, 404),
            ("metrics", {"method": "PUT", "data": b"x"}, 405),
            ("metrics", {"headers": {"Host": "rebound.example"}}, 403),
        ]:
            with pytest.raises(urllib.error.HTTPError) as refusal:
                fetch(url.removesuffix("metrics") + path, **options)
            assert refusal.value.code == status
        Path("a").touch()
        command.finish()


def test_the_program_inherits_neither_the_socket_nor_its_signals():
    probe = ["sh", "-c", "grep '^Sig[IB]' /proc/self/status; ls /proc/self/fd"]
    assert warpspy("run", "--light", "--prometheus", 0, *probe, env=standin()).stdout == run(*probe).stdout


def test_the_file_is_replaced_by_renaming_and_no_other_is():
    written("launch=k")
    old = Path("m.prom").stat().st_ino
    with open("m.prom"):
        assert values(written("launch=k,2", "--force"), "kernel_launches_total") == [2]
        assert Path("m.prom").stat().st_ino != old and sorted(os.listdir()) == ["m.prom", "profile"]
    Path("m.prom").write_text("node_load1 1\n")
    assert "holds something else" in warpspy("run", "--prometheus", "m.prom", "true", status=125).stderr
    assert Path("m.prom").read_text() == "node_load1 1\n"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("metrics", "neither a port, such as 9464, nor clearly a file, such as ./metrics"),
        (":9464", "names no host"),
        ("70000", "a port is from"),
        ("http://localhost:9464", "not a URL"),
        ("./", "not a plain file"),
        ("missing/m.prom", "cannot write missing/m.prom"),
        ("{taken}", "Address already in use"),
    ],
)
def test_a_bad_place_is_refused_before_the_program_starts(given, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        given = given.format(taken=taken.getsockname()[1])
        assert message in warpspy("run", "--prometheus", given, "touch", "ran", status=125).stderr
    assert not os.listdir()


@ENGINES
def test_ranks_wait_for_the_one_that_is_late(engine):
    def rank(number, work):
        steps = f"comm=world,{number},2 until=stop {{ launch=k,1,{work} nccl=all_reduce,4k sync }}"
        return f"RANK={number} WORLD_SIZE=2 MASTER_PORT=1 {shlex.join(map(str, scripted(steps)))}"

    Path("meeting").mkdir()
    job = f"export STANDIN_NCCL_FOLDER=meeting; {rank(0, '1ms')} & {rank(1, '80ms')} & wait"
    with Beside("run", *engine, "--prometheus", 0, "sh", "-c", job) as command:
        endpoint = Endpoint(command)
        try:
            eventually(lambda: sum(endpoint.values("collective_wait_ratio", rank="0")) > 0.5)
            text = fetch(endpoint.url)
        finally:
            for pid in [
                labels["pid"] for name, labels, _ in samples(fetch(endpoint.url)) if name == "process_info"
            ]:
                os.kill(int(pid), signal.SIGKILL)
        command.finish()
    [waited], [late] = (values(text, f"collective_{name}_ratio", rank="1") for name in ("wait", "late"))
    assert waited < 0.25 and late > 0.5
