"""basketry inside someone else's process, and on a disk that is not as it was left."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import basketry as bk

# A kernel that is quick to compile, and calls a routine in another file.
PROBE = {
    "probe_leaf.py": "from basketry.engine.native.jit import routine\n"
    "@routine\ndef leaf(n):\n    return n + 1\n",
    "probe.py": "from basketry.engine.native.jit import kernel\n"
    "import basketry.probe_leaf as other\n"
    "@kernel\ndef probe(n):\n    return other.leaf(n)\n",
}
SCRIPT = "from basketry.probe import probe; print(probe(1), len(probe.stats.cache_hits))"


@pytest.fixture
def install(tmp_path):
    package = tmp_path / "basketry"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(bk.__file__).parent, package, ignore=ignored)
    for name, text in PROBE.items():
        (package / name).write_text(text)
    return package


def start(package, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    variables = inherited | {"PYTHONPATH": str(package.parent)} | variables
    return subprocess.Popen([sys.executable, "-c", SCRIPT], env=variables, stdout=subprocess.PIPE)


def outcome(process):
    """The probe's answer, and whether it came from the cache."""
    answer, hits = process.communicate(timeout=120)[0].split()
    return int(answer), hits == b"1"


def test_two_first_runs_then_a_damaged_cache_then_an_upgrade(install):
    assert [outcome(run)[0] for run in (start(install), start(install))] == [2, 2]
    assert outcome(start(install)) == (2, True)

    (saved,) = install.rglob("*.kernel")
    damaged = bytearray(saved.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    saved.write_bytes(damaged)
    assert outcome(start(install)) == (2, False)
    assert outcome(start(install)) == (2, True)

    (install / "probe_leaf.py").write_text(PROBE["probe_leaf.py"].replace("n + 1", "n + 41"))
    assert outcome(start(install)) == (42, False)
    assert len(list(install.rglob("*.kernel"))) == 1


def test_an_upgrade_in_a_zip(install, tmp_path):
    def run_from_zip():
        path = shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "basketry")
        return outcome(start(install, PYTHONPATH=path, XDG_CACHE_HOME=str(tmp_path / "home")))

    assert [run_from_zip(), run_from_zip()] == [(2, False), (2, True)]
    (install / "probe_leaf.py").write_text(PROBE["probe_leaf.py"].replace("n + 1", "n + 41"))
    assert run_from_zip() == (42, False)


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME names the cache on Linux")
def test_a_read_only_install(install, tmp_path, capfd):
    # Root may write anywhere, but nobody can make a folder where a file is.
    (install / "__pycache__").touch()
    home = {"XDG_CACHE_HOME": str(tmp_path / "home")}
    assert [outcome(start(install, **home)) for _ in range(2)] == [(2, False), (2, True)]
    assert "NUMBA_CACHE_DIR" not in capfd.readouterr().err
    assert outcome(start(install, XDG_CACHE_HOME=str(install / "probe.py"))) == (2, False)
    assert capfd.readouterr().err.count("NUMBA_CACHE_DIR") == 1


@pytest.fixture(scope="module")
def shop():
    return bk.generate("T10.I4.D5k.N100")


def test_calls_from_several_threads(shop):
    thresholds = [20, 30, 40, 50] * 2
    alone = [bk.closed(shop, min_count=n).to_polars() for n in thresholds]
    with ThreadPoolExecutor(4) as pool:
        together = pool.map(lambda n: bk.closed(shop, min_count=n).to_polars(), thresholds)
        assert all(a.equals(b) for a, b in zip(alone, together, strict=True))


def mined(path):
    baskets = bk.read(path, basket="InvoiceNo", item="StockCode")
    rules = bk.rules(baskets, min_count=20)
    rules.write(saved := path.with_suffix(".parquet"))
    with pytest.raises(bk.BasketryError, match="no file"):
        bk.closed(path.with_suffix(".dat"))
    offers = rules.recommend(baskets).rows()
    return (
        list(bk.closed(baskets, min_count=20)),
        offers,
        len(bk.load(saved)),
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_calls_after_a_fork(tmp_path):
    path = tmp_path / "shop.csv"
    bk.generate("shop.D2k", output=path)
    expected = mined(path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(mined, [path]).get(timeout=60) == expected


def looked_up(baskets, rules):
    return (
        list(bk.closed(baskets, min_count=20, exclude="Olive oil", max_p_value=0.05)),
        bk.share_frequent(baskets, closed=True, min_size=8, top=2).origin.notes,
        baskets.count(["Kitchen", "Batteries"]),
        rules.recommend(["Head torch"]).rows(),
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_names_are_looked_up_after_a_fork(tmp_path):
    bk.generate("shop.D2k", output=tmp_path / "shop.csv")
    columns = {"basket": "InvoiceNo", "item": "StockCode", "label": "Description"}
    baskets = bk.read(tmp_path / "shop.csv", **columns, category="Category")
    given = baskets, bk.rules(baskets, min_count=20, max_size=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(looked_up, given).get(timeout=60) == looked_up(*given)


def test_ctrl_c_stops_a_search_that_would_never_end():
    dense = np.random.default_rng(0).random((2000, 200)) < 0.8
    heard = []

    def progress(fraction, n_found):
        heard.append(n_found)
        assert len(heard) <= 20, "the search went on"
        if len(heard) == 20:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        bk.count(dense, "closed", min_count=2, threads=2, progress=progress)
    assert len(heard) == 20
    assert heard[-1] > 0
