"""A large block that skips the cell-by-cell check reads exactly as one that gets it."""

import pytest

from errbound import InputError
from errbound.data import table
from errbound.io.tables import block_parser
from errbound.io.tables.dialect import Dialect
from errbound.tabular.files.training import Roles, read_to_fit

ROWS = [f"{i % 97},{i / 8},new town {i % 5},{'ab'[i % 2]}\n" for i in range(8000)]
COMMAS = Dialect(",", '"')
ODD = [
    *("007,1.5,x,a\n", " 7,1.5,x,a\n", "7,1.5,x ,a\n", "7,1.5,\tx,a\n", '7,1.5,"x,",a\n'),
    *("7,1.5,x\n", "7,1.5,x,a,b\n", "7,1.5,x\n7,1.5,x,a,b\n", "7,1.5,x,\n", ",,,\n", "\n"),
    *("n,x,town,y\n", "7,soon,x,a\n", "7,,,a\n", "7,1.5,\u00a0x,a\n"),
]


def outcome(path):
    try:
        found = read_to_fit(path, Roles("y"))
    except InputError as error:
        return str(error)
    return table.digest([*found.table.columns.values(), found.labels]), found.guesses


@pytest.mark.parametrize("odd", ["", *ODD])
def test_an_odd_row_has_the_same_effect_either_way(odd, tmp_path, monkeypatch):
    path = tmp_path / "table.csv"
    path.write_bytes("".join(["n,x,town,y\n", *ROWS[:7000], odd, *ROWS[7000:]]).encode())
    quick = outcome(path)
    monkeypatch.setattr(block_parser, "plain_line_ends", lambda *_: None)
    assert quick == outcome(path)


@pytest.mark.parametrize("size", [1, 2, 3, 5, 1000])
def test_odd_cells_are_seen_wherever_a_slice_ends(size, monkeypatch):
    monkeypatch.setattr(block_parser, "_SLICE", size)
    ends = block_parser.plain_line_ends(b"0,0.5,a b\n100,,c\n", COMMAS, 3)
    assert ends.tolist() == [[9], [16]]
    for odd in (b"01,2,c\n", b"1,02,c\n", b" 1,2,c\n", b"1,2,c \n", b"1,2\n", b"1,2,3,4\n"):
        for block in (odd, b"1,2,c\n" + odd):
            assert block_parser.plain_line_ends(block, COMMAS, 3) is None
