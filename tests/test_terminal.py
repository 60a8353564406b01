"""What a person sees in a real terminal and in a notebook."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

import basketry as bk
from basketry.present.terminal import money, result_view
from basketry.support import progress

NAMES = ["GREEN REGENCY TEACUP AND SAUCER", "ROSES REGENCY TEACUP AND SAUCER"]


def in_terminal(*words, columns):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    command = [sys.executable, "-m", "basketry", *map(str, words)]
    environment = {name: own for name, own in os.environ.items() if name != "COLUMNS"}
    shown = b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        # Linux ends a terminal's output with an error.
        with suppress(OSError), open(screen, "rb", buffering=0) as output:
            while more := output.read(4096):
                shown += more
    assert process.returncode == 0
    return [line for line in shown.decode().splitlines() if "Compiling" not in line]


@pytest.mark.parametrize("columns", [50, 80])
def test_next_items_fit_the_terminal(saved, tmp_path, columns):
    lines = "".join(f"{order},{code},{NAMES[code]}\n" for order in range(3) for code in (0, 1))
    orders = saved(f"order,code,name\n{lines}")
    bk.rules(orders, basket="order", item="code", label="name").write(tmp_path / "rules.parquet")
    shown = in_terminal("recommend", tmp_path / "rules.parquet", "--holding", 0, columns=columns)
    assert max(map(len, shown)) <= columns
    assert {"GREEN", "ROSES", "100.00%"} <= {word for line in shown for word in line.split()}


@pytest.mark.parametrize("words", [("closed", "--min-count", 1), ("inspect", "--seconds", 1)])
def test_long_notes_break_between_words(saved, words):
    orders = saved("order,code,quantity\n1,tea,2\n1,Tea,1\n,jam,1\n2,,1\n", "a")
    shown = in_terminal(*words, orders, "--basket", "order", "--item", "code", columns=60)
    assert "Left out 1 line with no item" in " ".join(shown)
    assert all(len(line) <= 60 or " " not in line for line in shown if "\x1b" not in line)


def test_a_wide_table_names_the_columns_that_it_drops():
    view = result_view(bk.rules([dict.fromkeys(NAMES, 1000.25)] * 2))
    assert "share" in view.text(200).splitlines()[1]
    *table, footer = view.text(70).splitlines()
    assert footer == "There is no room for support, share." and max(map(len, table)) <= 70


def test_long_work_shows_a_bar_and_short_work_none(monkeypatch, capsys):
    for quiet_seconds, shows in (3600, False), (0, True):
        monkeypatch.setattr(progress, "_QUIET_SECONDS", quiet_seconds)
        monkeypatch.setenv("TERM", "xterm")
        with progress.progress_bar() as advance:
            advance(0.25, 1234)
        out, err = capsys.readouterr()
        assert out == "" and ("1,234 found" in err and "25%" in err) == shows


def test_a_long_search_says_what_to_try(monkeypatch, capsys):
    baskets = bk.read([["a", "b"]])
    bk.closed(baskets)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "_LONG_SECONDS", 0)
    bk.closed(baskets, progress=False)
    assert capsys.readouterr().err == ""
    bk.count(baskets, "closed", min_count=1)
    assert "with 1 found so far. For a quicker answer" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("values", "total"),
    [
        ([1.25] * 100 + [4.4e-15], "125.00"),
        ([1.25] * 100 + [1 / 3], "125.333"),
        ([0.00001234] * 3, "0.00003702"),
        ([1000, 2], "1,002"),
    ],
)
def test_totals_have_the_usual_decimals(values, total):
    assert f"worth {total} in all" in repr(bk.read([{"a": value} for value in values]))


def test_compiling_is_announced_once(capsys):
    import numba

    with progress.compile_notice(lambda: True):
        double = numba.njit(lambda number: 2 * number)
        assert (double(1), double(1.5)) == (2, 3)
    assert capsys.readouterr().err.count("Compiling") == 1


def test_a_notebook_gets_tables_in_which_names_stay_text():
    baskets = bk.read([["<i>", "b"]] * 2)
    for shown in baskets, bk.closed(baskets), bk.rules(baskets):
        table = shown._repr_html_()
        assert "<table>" in table and "&lt;i&gt;" in table and "<i>" not in table
        assert "value" not in table


def test_money():
    assert money(1234.5678) == "1,235"
    assert money(-12.5) == "\N{MINUS SIGN}12.50"
    assert "worth 1.50 in all" in repr(bk.read([{"a": 1.5}]))
