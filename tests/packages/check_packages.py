"""The wheel, a git URL, the .deb and the tarball each give a warpspy that works outside the checkout.

`make package-test` builds them and runs this; it is too slow for `make test`."""

import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from support import BUILD, FIXTURES, ROOT, run, scripted, standin

pytestmark = pytest.mark.timeout(1800)


def package(pattern):
    (path,) = (BUILD / "dist").glob(pattern)
    return path


def pip_install(what):
    run(sys.executable, "-m", "venv", "prefix")
    run("prefix/bin/pip", "install", what, timeout=1700)
    count = (
        "import warpspy; print(warpspy.open('made.wspy').sql('select count(*) n from kernel').rows[0]['n'])"
    )
    assert run("prefix/bin/python", "-c", count).stdout == "301\n"


def install(kind):
    if kind == "wheel":
        pip_install(package("*.whl"))
    elif kind == "git":
        pip_install(f"git+file://{ROOT}")
    elif kind == "deb":
        run("dpkg-deb", "--extract", package("*.deb"), "root")
        Path("root/usr").rename("prefix")
    else:
        Path("prefix").mkdir()
        run("tar", "-xf", package("*.tar.gz"), "-C", "prefix", "--strip-components=1")
    return Path("prefix").absolute()


@pytest.mark.parametrize("kind", ["wheel", "git", "deb", "tarball"])
def test_it_reports_records_and_serves_the_page(kind):
    shutil.copy(FIXTURES / "matrixMul.wspy", "made.wspy")
    prefix = install(kind)
    command = prefix / "bin" / "warpspy"
    assert "matrixMul" in run(command, "report", "made.wspy").stdout
    assert "matrixMul" in run(prefix / "lib/warpspy/bin/nvprof", "-i", "made.wspy").stderr
    assert "3 timed" in run(command, *scripted("launch=k,3 sync"), env=standin()).stderr
    assert (prefix / "share/man/man1/warpspy.1").read_text().startswith(".TH WARPSPY")
    assert {"alerts.yml", "queries.yml", "warpspy@.service"} <= {
        each.name for each in (prefix / "share/warpspy").iterdir()
    }
    with subprocess.Popen(
        [command, "view", "--no-open", "made.wspy"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"<html" in direct.open(server.stdout.readline().strip()).read()
        finally:
            server.terminate()
