"""Free text and dates, beside the other columns."""

import json
import re
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, InputError
from errbound.data import frames
from errbound.data.free_text import is_free_text
from errbound.data.sparse_rows import to_sparse
from errbound.data.table import Categories
from errbound.tabular.learners.calendar import Calendar
from errbound.tabular.learners.text_encoding import fit_text
from errbound.tabular.reporting.readable import describe_model

STORED = Path(__file__).parents[1] / "fixtures" / "text"
FILLER = [
    a + b for a in ("lo", "mi", "ta", "ru", "ve", "so") for b in ("n", "ka", "pi", "x", "del")
]


def tickets(rows, seed=0):
    """Return notes, whether each has one of many angry words, and a number beside them."""
    rng = np.random.default_rng(seed)
    angry = rng.random(rows) < 0.5
    notes = [
        " ".join([*rng.choice(FILLER, 5), ("furious", "pleased")[not a] + str(rng.integers(99))])
        for a in angry
    ]
    return pd.DataFrame({"note": notes, "days": rng.normal(size=rows)}), angry


def types(model):
    return {column.name: column.type for column in model.state_.schema.columns}


def test_text_is_learnt_from_beside_the_other_columns():
    (X, angry), (new, truth) = tickets(450), tickets(300, 1)
    model = CertifiedClassifier().fit(X, angry & (X.days > 0))
    assert types(model) == {"note": "text", "days": "numeric"}
    assert not any("Identifier" in notice for notice in model.certificate_.notices)
    assert model.score(new, truth & (new.days > 0)) > 0.9
    blind = CertifiedClassifier(text=False, family="bayes").fit(X, angry)
    assert types(blind)["note"] == "categorical"
    assert blind.score(new, truth) < 0.65


def test_a_number_is_predicted_from_text(tmp_path):
    (X, angry), (new, truth) = tickets(360), tickets(200, 1)
    model = CertifiedRegressor().fit(X, y := 3 * angry + X.days)
    assert model.score(new, 3 * truth + new.days) > 0.85
    errbound.save(model, tmp_path / "m")
    assert errbound.verify(errbound.load(tmp_path / "m"), X, y).recounted


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([f"call me at {n} tonight" for n in range(60)], True),
        ([f"请在今天晚上{n}点给我打电话" for n in range(60)], True),
        ([f"Braund{n}, Mr. Owen" for n in range(60)], True),
        ([f"a{n}f-77c1-be09-d{n}" for n in range(60)], False),
        ([f"{n} 555 0100 12" for n in range(60)], False),
        ([f"Ward number {n % 25} east" for n in range(600)], False),
        ([None] * 60, False),
    ],
)
def test_recognition(values, expected):
    assert is_free_text(Categories.of(values)) == expected


def test_the_counts_are_those_of_scikit_learn():
    notes = [*tickets(40)[0].note, "Ünï  ça\tva!", "ça va!"]
    text, (_, blocks) = fit_text("note", Categories.of(notes), np.arange(42), sparse=True)
    peers = (
        CountVectorizer(token_pattern=r"\w+", ngram_range=(1, 2)),
        CountVectorizer(analyzer="char_wb", ngram_range=(1, 4)),
    )
    again = text(Categories.of(notes))[1]
    for part, block, later, peer in zip(text.parts, blocks, again, peers, strict=True):
        every, terms = peer.fit_transform(notes).toarray(), peer.get_feature_names_out()
        common = (every > 0).sum(axis=0) >= 5
        assert part.vocabulary == tuple(terms[common])
        assert part.buckets == np.sum(~common) // 6 > 0
        buckets = [zlib.crc32(term.encode()) % part.buckets for term in terms[~common]]
        hashed = every[:, ~common] @ np.eye(part.buckets)[buckets]
        counts = to_sparse(np.hstack([every[:, common], hashed]))
        assert np.allclose(block.toarray(), part.weights(counts)[1].toarray())
        assert np.array_equal(block.toarray(), later.toarray())


@pytest.mark.parametrize("key", ["note", 0, ["note"]])
def test_one_word_is_text_if_declared(key):
    X, angry = tickets(150)
    X["note"] = X.note.str.split().str[-1]
    assert types(CertifiedClassifier(family="bayes").fit(X, angry))["note"] == "categorical"
    assert CertifiedClassifier(text=key, family="discriminant").fit(X, angry).estimated_error_ == 0


@pytest.mark.parametrize(("key", "said"), [("notes", "no column 'notes'"), ("days", "numbers")])
def test_a_wrong_declaration(key, said):
    with pytest.raises(InputError, match=said):
        CertifiedClassifier(text=key).fit(*tickets(60))


@pytest.mark.parametrize("notes", [["!"] * 60, [None] * 59 + ["a"], [" ", "é"] * 30])
def test_text_with_nothing_in_it(notes):
    X, angry = tickets(60)
    model = CertifiedClassifier(text="note", family="discriminant").fit(X.assign(note=notes), angry)
    assert len(model.predict(X)) == 60


def test_a_rows_prediction_is_its_own():
    X, angry = tickets(150)
    model = CertifiedClassifier(family="discriminant").fit(X, angry)
    new = pd.DataFrame({"note": [None, "NA", "", "?!", *X.note[:3]], "days": 0.0})
    together = model.predict_proba(new)
    assert np.allclose(together, [model.predict_proba(new.iloc[[k]])[0] for k in range(7)])
    assert np.allclose(together[:3], together[0])
    assert model.predict(new[:0]).shape == (0,)


def test_a_readable_model_names_its_words():
    X, angry = tickets(400)
    X["note"] = X.note.str.replace(r"\d", "", regex=True)
    model = CertifiedClassifier(all_rows=True, family="tree").fit(X, angry)
    assert model.certificate_.upper < 0.15
    assert errbound.verify(model, X, angry).recounted
    assert 'count of "' in "".join(describe_model(model.state_.core))


def test_copies_of_a_text_do_not_make_its_words_common():
    X, angry = tickets(90)
    X["note"] += [f" secret{n}z" for n in range(90)]
    model = CertifiedClassifier(family="discriminant", text="note", independent=True)
    model.fit(pd.concat([X] * 9), np.tile(angry, 9))
    assert not re.search(r"secret\d", json.dumps(model.to_archive().manifest))


def test_the_command(command):
    X, angry = tickets(150)
    X["tag"], y = X.note.str.split().str[-1], np.where(angry, "a", "b")
    X.assign(y=y).to_csv("t.csv", index=False)
    fit = "fit t.csv --target y --family discriminant"
    assert "1 text ('note')" in command(fit).err
    found = json.loads(command(f"{fit} --categorical note --json").out)["columns"]
    assert found["note"] == "categorical"
    found = json.loads(command(f"{fit} --text tag --out m --json").out)["columns"]
    assert found == {"note": "text", "days": "numeric", "tag": "text"}
    said = [line.split(",")[0] for line in command("predict m t.csv").out.split()[1:]]
    assert said == list(errbound.load("m").predict(X)) == list(y)
    assert command("verify m t.csv")[0] == 0
    assert command(f"{fit} --text tag --numeric tag")[0] == 2


def test_neither_text_nor_dates_are_identifiers_even_if_unread():
    X, angry = tickets(90)
    X["day"] = pd.date_range("2024-01-01", periods=90)
    model = CertifiedClassifier(text=False, family="bayes").fit(X, angry)
    assert not any("Identifier" in notice for notice in model.certificate_.notices)


def dated_tickets():
    rows = np.arange(90)
    notes = [f"{FILLER[n % 7]} Ça {FILLER[n % 11]} don't {'ab'[n % 2]}{n % 5}!" for n in rows]
    days = pd.to_datetime(rows * 1_000_003, unit="s")
    return pd.DataFrame({"note": notes, "day": days}), (rows % 2 == 0) | (days.day_of_week > 4)


def test_a_stored_model_cuts_text_and_dates_as_it_did():
    model, (X, y) = errbound.load(STORED / "model.errbound"), dated_tickets()
    expected = json.loads((STORED / "probabilities.json").read_text())
    assert np.allclose(model.predict_proba(X)[:, 1], expected, atol=1e-5)
    assert errbound.verify(model, X, y).recounted


def test_the_calendar_is_that_of_pandas():
    seconds = np.random.default_rng(0).integers(-4e9, 4e9, 500)
    dates = pd.Series(pd.to_datetime([*seconds, None], unit="s"))
    found = Calendar("t")(frames.to_table(dates.to_frame("t")).columns["t"])
    for ours, theirs in zip(
        found.values(), (dates.dt.day_of_week + 1, dates.dt.month, dates.dt.hour), strict=True
    ):
        assert np.array_equal(ours, theirs, equal_nan=True)


def test_dates_give_the_same_model_from_files_and_frames(tmp_path, command):
    seconds = np.random.default_rng(0).integers(1.6e9, 1.7e9, 400)
    X = pd.DataFrame({"t": pd.to_datetime(seconds, unit="s")})
    y = np.where((X.t.dt.day_of_week > 4) | (X.t.dt.hour < 6), "shut", "open")
    model = CertifiedClassifier(family="boosting").fit(X, y)
    assert model.estimated_error_ < 0.03
    other = pl.DataFrame({"t": X.t.to_numpy().astype("datetime64[us]")})
    assert CertifiedClassifier(family="boosting").fit(other, y).digest() == model.digest()
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    other.with_columns(y=y).write_parquet(tmp_path / "t.parquet")
    for name in ("t.csv", "t.parquet"):
        ran = command(f"fit {name} --target y --family boosting --json")
        assert json.loads(ran.out)["certificate"]["model_digest"] == model.digest()
    hours = X.t.dt.day_of_week + X.t.dt.hour / 4
    assert CertifiedRegressor(family="boosting").fit(X, hours + 0.1).estimates_["r2"] > 0.9
