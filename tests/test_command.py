"""The command, as a user runs it."""

import errno
import os
import re
import shlex
import signal
import subprocess
import sys
import time

import polars as pl
import pytest

import basketry as bk
from basketry.cli import main
from basketry.cli.commands import COMMANDS
from basketry.cli.parsing import parse_command
from basketry.errors import is_closed_pipe

ORDERS = "orders.csv --basket Order --item Code --quantity N --price Price --label Name"
BASKETRY = [sys.executable, "-m", "basketry"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a line in a folder with a few files, and give its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "closet.dat").write_text("1 3 4 5 6\n1 2 5\n3 5 6\n1 3 4 6\n3 5 6\n")
    (tmp_path / "wide.dat").write_text(" ".join(map(str, range(2, 62))) + "\n")
    (tmp_path / "orders.csv").write_text(
        "Order,Code,N,Price,Name\n"
        "1,a,2,1000.25,[red]Apple\n1,b,1,4,Bread\x1b[2J\n2,a,1,1000.25,[red]Apple\n2,b,1,4,\n"
    )

    def run(line):
        return main(shlex.split(line)), *capsys.readouterr()

    return run


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_that_parses(run, name):
    status, out, _ = run(f"{name} --help")
    assert status == 0 and COMMANDS[name].example in out
    assert (
        parse_command(shlex.split(COMMANDS[name].example.replace("\\\n", ""))[1:])[1].verb == name
    )


def test_help_and_version_import_nothing_heavy():
    program = (
        "import sys; from basketry.cli import main\n"
        "for line in ['--help'], ['--version'], ['share', '--help']: assert main(line) == 0\n"
        "assert not {'numba', 'numpy', 'polars', 'rich'} & {*sys.modules}"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"basketry {bk.__version__}\n" in done.stdout


def test_a_piped_run_imports_no_display_or_frame_library(run):
    program = (
        "import sys; from basketry.cli import main\n"
        "assert main(['closed', 'closet.dat', '--min-count', '2']) == 0\n"
        "assert not {'rich', 'pandas', 'pyarrow'} & {*sys.modules}"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_piped_output_is_complete_csv(run):
    status, out, err = run("frequent closet.dat --min-count 1")
    assert status == 0
    assert out.splitlines()[:2] == ["items,size,count,support", "3,1,4,0.8"]
    assert len(out.splitlines()) == 1 + 35
    assert "Read 5 baskets and 6 items." in err
    unsorted = run("frequent closet.dat --min-count 1 --unsorted")[1]
    assert sorted(unsorted.splitlines()) == sorted(out.splitlines())


def test_a_terminal_gets_a_table(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "120")
    _, out, err = run(f"share {ORDERS}")
    row = "[red]Apple, Bread\\x1b[2J 2 2 100.00% 3,008.75 100.00%"
    assert row in [" ".join(line.split()) for line in out.splitlines()]
    assert "worth 3,008.75 in all" in err and "top 100" in err
    assert "first 25 of 35 rows" in run("frequent closet.dat --min-count 1")[1]


def test_a_table_of_rules_has_affinity_beside_lift(run, monkeypatch):
    assert "affinity" not in run("rules closet.dat")[1]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "120")
    assert re.search("lift +affinity", run(f"rules {ORDERS}")[1])


def test_saved_itemsets_give_rules_and_are_no_baskets(run):
    assert run("closed closet.dat --min-count 2 -o closed.parquet")[0] == 0
    assert run("rules closed.parquet")[1] == run("rules closet.dat --min-count 2")[1]
    assert len(bk.rules(bk.load("closed.parquet"))) == bk.count("closed.parquet", "rules") > 0
    status, _, err = run("partners closed.parquet")
    assert status == 2 and "These are itemsets, and partners needs the baskets" in err
    with pytest.raises(bk.BasketryError, match="These are rules, and rules needs the baskets"):
        bk.rules(bk.rules("closet.dat"))


def test_count_prints_the_bare_number(run):
    assert run("frequent wide.dat --min-count 1 --count")[:2] == (0, f"{2**60 - 1}\n")
    assert run("rules closet.dat --min-count 2 --basis closed --count")[:2] == (0, "6\n")


def test_a_file_records_the_options(run):
    status, out, err = run(f"share {ORDERS} --min-share 50% -o out.parquet")
    assert (status, out) == (0, "") and "Wrote 2 rows to out.parquet." in err
    options = bk.load("out.parquet").origin.options
    assert (options["price"], options["min_share"]) == ("Price", "50%")


def test_a_classic_algorithm_shows_its_work(run):
    _, out, err = run("frequent closet.dat --min-count 2 --algorithm apriori")
    assert out == run("frequent closet.dat --min-count 2")[1]
    assert "candidates" in err


def test_recommend_and_partners(run):
    assert run("rules closet.dat --min-count 2 --min-confidence 1 -o rules.csv")[0] == 0
    one = run("recommend rules.csv --holding 3")[1]
    assert pl.read_csv(one.encode())["item"].to_list() == [6]
    assert run("generate T3.I2.D50.N6 -o more.dat")[0] == 0
    assert run("recommend rules.csv more.dat -o next.parquet")[0] == 0
    assert pl.read_parquet("next.parquet").equals(bk.load("rules.csv").recommend("more.dat"))
    assert run("partners closet.dat --top 1 --min-count 1 -o pairs.parquet")[0] == 0
    assert pl.read_parquet("pairs.parquet").equals(bk.partners("closet.dat", top=1, min_count=1))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("clsed closet.dat", "Did you mean closed?"),
        ("closed", "closed needs one or more files"),
        ("closed closet.dat --min-sup 1", "Did you mean --min-support?"),
        ("closed closet.dat --min-count", "expected one argument"),
        ("closed closet.dat --top 1 --top 2", "Give --top only once"),
        ("closed missing.dat", "missing.dat"),
        ("closed missing.dat --min-support 5", "--min-support must be above 0 and at most 1"),
        ("closed closet.dat --min-count -1", "--min-count must be a whole number"),
        ("closed orders.csv --basket Invoice --item Code", "Price"),
        ("frequent wide.dat --min-count 1", "Try basketry closed, --top, --max-size"),
        ("frequent closet.dat --min-count 1 --max-results 3 --unsorted -o a.csv", "more than 3"),
        ("closed closet.dat -o closet.dat", "also an input"),
        ("closed 'clos*.dat' -o closet.dat", "also an input"),
        ("closed closet.dat -o nowhere/a.csv", "folder does not exist"),
        ("closed closet.dat -o a.doc", "give --format"),
        ("closed closet.dat --count -o a.csv", "leave out --output"),
        ("recommend orders.csv", "either files of baskets or --holding"),
        ("recommend orders.csv --holding a", "holds no itemsets or rules"),
    ],
)
def test_bad_input_gives_one_message(run, line, words):
    before = sorted(os.listdir())
    status, out, err = run(line)
    assert (status, out, err.count("Error:")) == (2, "", 1)
    assert words in err.partition("Error:")[2]
    assert sorted(os.listdir()) == before


def endless():
    line = "frequent wide.dat --min-count 1 --max-size 8 --unsorted --max-results 100000000000"
    child = subprocess.Popen(
        [*BASKETRY, *line.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert child.stdout.readline() == b"items,size,count,support\n"
    return child


def test_a_closed_pipe_ends_quietly(run):
    with endless() as child:
        child.stdout.close()
        assert b"Error" not in child.stderr.read()
    assert child.returncode == 0


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_signal_leaves_no_partial_file(run, name):
    line = "frequent wide.dat --min-count 1 --max-size 8 --unsorted --max-results 100000000000"
    before = sorted(os.listdir())
    with subprocess.Popen(
        [*BASKETRY, *line.split(), "-o", "out.parquet"],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as child:
        while sorted(os.listdir()) == before and child.poll() is None:
            time.sleep(0.01)
        child.send_signal(getattr(signal, name))
    assert (child.returncode, sorted(os.listdir())) == (128 + getattr(signal, name), before)


def test_a_closed_pipe_on_windows(monkeypatch):
    invalid = OSError(errno.EINVAL, "Invalid argument")
    assert not is_closed_pipe(invalid)
    monkeypatch.setattr(sys, "platform", "win32")
    assert is_closed_pipe(invalid)
    assert not is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a?.csv"))


def test_ctrl_c_ends_quietly(run):
    with endless() as child:
        child.send_signal(signal.SIGINT)
        assert b"Traceback" not in child.communicate(timeout=60)[1]
    assert child.returncode == 130
