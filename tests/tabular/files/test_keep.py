"""`predict --keep` copies a cell as its file has it, and a Parquet struct gives columns."""

from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import errbound
from errbound.cli import run


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("keep") / "model"
    X = pl.DataFrame({"x": np.arange(100.0)})
    errbound.save(errbound.CertifiedClassifier(family="bayes").fit(X, X["x"] > 50), path)
    return path


def kept(model, path, name="id"):
    out = path.with_name("out.csv")
    assert run(["predict", str(model), str(path), "--keep", name, "--out", str(out)]) == 0
    return pl.read_csv(out, infer_schema=False)[name].to_list()


@pytest.mark.parametrize(
    ("texts", "convert", "dtype"),
    [
        (["12345678901234567890123", "12345678901234567890124"], Decimal, pl.Decimal(38, 0)),
        (["1.50", "2.00"], Decimal, pl.Decimal(9, 2)),
        (["18446744073709551615", "18446744073709551614"], int, pl.UInt64),
        (["0.1", "0.2"], float, pl.Float32),
        ([" 007 ", "e\u0301"], str, pl.String),
    ],
)
def test_from_parquet(model, tmp_path, texts, convert, dtype):
    ids = pl.Series([convert(text) for text in texts], dtype=dtype)
    pl.DataFrame({"id": ids, "x": [1.0, 99.0]}).write_parquet(tmp_path / "f.parquet")
    assert kept(model, tmp_path / "f.parquet") == texts


@pytest.mark.parametrize("layout", ["{}\n{}\n{}\n", "[{},{},{}]"])
def test_from_json(model, tmp_path, layout):
    texts = ["1.10", "123456789012345678901234567890", "12345678901234567.25"]
    (tmp_path / "f.json").write_text(layout.format(*(f'{{"id": {t}, "x": 1.5}}' for t in texts)))
    assert kept(model, tmp_path / "f.json") == texts


@pytest.mark.parametrize("blank", ["", "\n"])
def test_from_text(model, tmp_path, blank):
    texts = ["007", "1e5", "1.10", "e\u0301.png"]
    (tmp_path / "f.csv").write_text("id,x\n" + "".join(f"{t},1\n{blank}" for t in texts), "utf-8")
    assert kept(model, tmp_path / "f.csv") == texts


def test_from_a_workbook(model, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "f.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(2, 2, ["x", "id"])
        for row, code in enumerate(["00000", "000\\-0000", '"A"0000', "0.00", "00"], 3):
            sheet.write(row, 2, 1.5)
            sheet.write(row, 3, 421, book.add_format({"num_format": code}))
    assert kept(model, tmp_path / "f.xlsx") == ["00421", "000-0421", "A0421", "421", "421"]


def test_a_struct_gives_the_columns_that_json_does(model, tmp_path):
    frame = pl.DataFrame({"x": [1.0, 2.0], "doc": [{"id": "007", "tags": [1]}, None]})
    frame.write_parquet(tmp_path / "f.parquet")
    frame.write_ndjson(tmp_path / "f.jsonl")
    for name in ("f.parquet", "f.jsonl"):
        assert kept(model, tmp_path / name, "doc.id") == ["007", None]


def test_long_decimals_stay_apart_as_groups(tmp_path):
    ids = pl.Series([Decimal(10**22 + row // 2) for row in range(60)], dtype=pl.Decimal(38, 0))
    frame = pl.DataFrame({"cust": ids, "metric": [{"acc": row % 2} for row in range(60)]})
    frame.write_parquet(tmp_path / "f.parquet")
    results = errbound.read_results(tmp_path / "f.parquet")
    certificate = errbound.evaluate("score", results, "metric.acc", groups="cust").main
    assert (certificate.n, certificate.observed) == (30, 0.5)
