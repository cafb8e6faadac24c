"""Every parser, fed damaged input, returns or raises the project's own error."""

import gzip
import io
import json
import warnings
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings, strategies as st

import errbound
from errbound import InputError
from errbound.io.live import Ending, open_live
from errbound.io.tables.options import ReadOptions
from errbound.language.ngram.files import read_corpus
from errbound.results.files.certifying import certify_file
from errbound.results.files.comparing import compare_files
from errbound.results.files.monitor_state import read_state
from errbound.results.files.request import ComparisonRequest, Request
from errbound.tabular.files.training import Roles, read_to_fit

FIXTURES = Path(__file__).parents[1] / "fixtures"
FRAME = pl.DataFrame({"x": [0.5, None, 1.0], "t": ["a", 'b "c"', "é"], "y": ["p", "q", "p"]})
SAMPLE = {"id": 1, "input": "q", "scores": {"match": {"value": "C"}}}
BITS = [
    *(bytes([b]) for b in b"\0\r\n\t \"',;:|(){}[]#%?=@\\.-09e\xff\xc3"),
    b"",
    b"1e999",
    b"9" * 30,
]
BITS += [b"null", b"NaN", b"\xef\xbb\xbf", b"\n\n", b"{}", b"[]", b"qid:", b"|||", b"\\ud800"]


def parquet():
    FRAME.write_parquet(file := io.BytesIO())
    return file.getvalue()


def workbook():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet().add_table(
            "A1:C4", {"data": FRAME.rows(), "columns": [{"header": n} for n in "xty"]}
        )
    return file.getvalue()


def table(path):
    return read_to_fit(path, Roles("y"))


def lists(path):
    return errbound.read_lists(
        path, references=[FIXTURES / "harbour.txt"] * (b"|||" in path.read_bytes())
    )


def live(path):
    dataset = open_live(path, [path.read_bytes()], ReadOptions(), "x", Ending())
    return list(dataset.source([dataset.require("x")], ()))


def model(path):
    return errbound.verify(errbound.load(path))


def stored(name):
    return (FIXTURES / name).read_bytes()


PARSERS = {
    "csv": (table, FRAME.write_csv()),
    "german": (table, "Titel\n\nx;d;y\n1.000,5;13.04.2026;a\n2,5 €;01.05.2026 10:30;b\n(3);NA;a\n"),
    "spaces": (table, 'x  t y\n1 "a b" p\n007 c  q\n'),
    "gzip": (table, gzip.compress(FRAME.write_csv().encode(), mtime=0)),
    "utf-16": (table, FRAME.write_csv().encode("utf-16")),
    "parquet": (table, parquet()),
    "xlsx": (table, workbook()),
    "json lines": (table, FRAME.write_ndjson()),
    "json": (table, FRAME.write_json()),
    "arff": (
        table,
        "@relation r\n@attribute x real\n@attribute 'y' {a,'b c'}\n@data\n1,a\n?,'b c'\n{0 2}\n",
    ),
    "libsvm": (table, "+1 1:0.5 3:1 # c\n-1 qid:2 2:1\n"),
    "results": (lambda path: certify_file(path, Request(loss="x"), 0.05), "id,x\n1,0.5\n2,yes\n"),
    "inspect": (
        lambda path: certify_file(path, Request(), 0.05),
        json.dumps({"status": "success", "eval": {"model": "m"}, "samples": [SAMPLE]}),
    ),
    "harness": (
        lambda path: certify_file(path, Request(), 0.05),
        '{"doc_id": 0, "filter": "a", "metrics": ["acc"], "acc": 1}\n',
    ),
    "leaderboard": (
        lambda path: compare_files([path], ComparisonRequest(losses=True)),
        "model,id,v\na,1,0\na,2,1\nb,1,1\nb,2,0.5\n",
    ),
    "live": (live, "id,x\n1,0\n2,1\n"),
    "letor": (lists, "1 qid:1 1:0.5 2:1 # a\n0 qid:1 1:2\n0 qid:2 3:1\n"),
    "json lists": (
        lists,
        '{"id": 1, "candidates": [{"features": {"a": 1}, "loss": 0, "base": 1}]}\n',
    ),
    "moses": (lists, "0 ||| a b ||| d: 1 lm=2 ||| -1\n1 ||| c ||| d: 3 ||| -2\n"),
    "treebank": (errbound.read_treebank, "( (S (NP-1 (N a)) (V b) (X (-NONE- *))) )\n(S (N c))\n"),
    "corpus": (read_corpus, "a b c\n\nd é\n"),
    "certificate": (
        lambda path: errbound.verify(errbound.Certificate.from_json(path.read_bytes())),
        stored("certificate.json"),
    ),
    "monitor state": (read_state, stored("monitor.json")),
    "model": (model, stored("reranker.errbound")),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damage") / "file"


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=50)
@given(
    st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 12), st.sampled_from(BITS)), max_size=3)
)
def test_damage(path, name, edits):
    read, content = PARSERS[name]
    content = content if isinstance(content, bytes) else content.encode()
    for place, removed, added in edits:
        at = place % (len(content) + 1)
        content = content[:at] + added + content[at + removed if removed < 12 else len(content) :]
    path.write_bytes(content)
    with warnings.catch_warnings(), suppress(*[InputError] * bool(edits)):
        warnings.simplefilter("ignore", errbound.Notice)
        assert read(path) is not None
