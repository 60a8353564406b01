"""Every row of ../shared/expected/answers.tsv, through the command."""

import csv
import shlex
from decimal import Decimal

import pytest
from conftest import SHARED, missing

import basketry as bk
from basketry.cli import main

ANSWERS = SHARED / "expected" / "answers.tsv"


def answers():
    if not ANSWERS.is_file():
        return [None]
    rows = csv.DictReader(ANSWERS.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [pytest.param(row, id="{command} {file} {options}".format(**row)) for row in rows]


@pytest.mark.parametrize("answer", answers())
def test_answer(answer, data, tmp_path):
    if answer is None:
        missing("the right answers are not in ../shared/expected")
    path = tmp_path / "result.parquet"
    command = [answer["command"], str(data / answer["file"]), *shlex.split(answer["options"])]
    assert main([*command, "-o", str(path)]) == 0
    result = bk.load(path)
    path.unlink()

    assert len(result) == int(answer["rows"])
    assert sum(len(sets.items) for sets in result._sets().values()) == int(answer["sum_size"])
    assert result.found.counts.sum() == int(answer["sum_count"])
    if answer["sum_value"]:
        total = result.origin.context.amount(sum(result.found.values.tolist()))
        assert total == Decimal(answer["sum_value"])
