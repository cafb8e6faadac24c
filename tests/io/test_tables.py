import gzip

import numpy as np
import pytest

from errbound import InputError, table
from errbound.io.tables import read_to_fit
from errbound.selection.fitted import Source

CLEAN = "size,town,y\n1.5,Köln,a\n,Bonn,b\n-3e2,,a\n"
NUMBERS = "x,y\n" + "".join(f"{i}.5,a\n" for i in range(30))


@pytest.fixture
def read(tmp_path):
    def read(content, na=(), **options):
        path = tmp_path / "table"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_to_fit(path, Source("y", na=na), **options)

    return read


def values(labelled):
    return labelled.table.schema, table.digest([*labelled.table.columns.values(), labelled.labels])


def test_clean_file(read):
    columns = read(CLEAN).table.columns
    np.testing.assert_array_equal(columns["size"], [1.5, np.nan, -300])
    assert (columns["town"].levels, columns["town"].codes.tolist()) == (
        ("Köln", "Bonn"),
        [0, 1, -1],
    )


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CLEAN.encode()),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("Bonn", '"Bonn"'),
        CLEAN.replace("\n,", "\nNA,"),
        CLEAN.rstrip(),
    ],
)
def test_other_forms_of_the_same_table(read, content):
    assert values(read(content)) == values(read(CLEAN))


def test_text_stays_text(read):
    labelled = read('code,note,y\n007,NA,01\n7,"a,\n""b""",1\n7,None,NA\n')
    assert labelled.table.columns["code"].levels == ("007", "7")
    assert labelled.table.columns["note"].levels == ("NA", 'a,\n"b"', "None")
    assert labelled.labels.levels == ("01", "1")  # among numbers, NA is a gap


def test_guesses_are_said(read):
    assert "'NA' in 'y' is a name" in read(CLEAN + "1,a,NA\n").guesses[0]
    assert "first on line 5" in read(CLEAN + '1,"a,b\n2,c",a\n').guesses[0]
    assert read("x,y\n1,None\n2,1\n").labels.levels == ("None", "1")
    assert read(NUMBERS + "05,a\n").table.schema == {"x": "numeric"}


def test_a_stray_word_is_named_and_both_cures_work(read):
    with pytest.raises(InputError, match="line 32, column 'x': 'broken' is not a number"):
        read(NUMBERS + "broken,b\n")
    assert read(NUMBERS + "broken,b\n", na=("broken",)).table.schema == {"x": "numeric"}
    assert read(NUMBERS + "broken,b\n", categorical=["x"]).table.schema == {"x": "categorical"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (CLEAN + "1,a\n", "line 5 has 2 cells"),
        (CLEAN + "1,a,b,c\n", "line 5 has 4 cells"),
        (CLEAN + "1,a\n1,a,b,c\n", "line 5 has 2 cells"),
        (CLEAN + "1,a\n1,a,b,", "line 5 has 2 cells"),
        (NUMBERS.replace("\n1", "\n\u22121").replace("\n2", "\n\u22122"), "not a plain number"),
        (CLEAN + '1,"a,b\n', "line 5.*unclosed quote"),
        (CLEAN + "\n-inf,a,b\n", "line 6, column 'size': '-inf' is infinite"),
        (CLEAN.replace("town", "size"), "several columns named 'size'"),
        (CLEAN.replace(",y", ",Y"), "no column 'y'.*did you mean 'Y'"),
        ("y\na\nb\n", "no column left"),
        (NUMBERS.replace(",", ";").replace(".", ","), "not a plain number"),
        (gzip.compress(CLEAN.encode())[:-9], "gzip"),
        (b"PK\x03\x04\0\0", "not a text file"),
    ],
)
def test_faults_are_named(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
