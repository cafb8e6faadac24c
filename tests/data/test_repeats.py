import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from errbound.data.repeats import comparable_columns, distinct_rows, find_copies


def zipf(rng, values, rows):
    chances = 1 / np.arange(1, values + 1)
    return rng.choice(values, rows, p=chances / chances.sum())


def noisy_views(rng, levels, views, rows, kept):
    hidden = rng.integers(levels, size=(rows, 1))
    other = rng.integers(levels, size=(rows, views))
    seen = np.where(rng.random((rows, views)) < kept, hidden, other)
    return pd.DataFrame(seen).astype(str), hidden[:, 0] % 2


def table(kind, rng, rows):
    """Return independent rows, with the label last."""
    hidden = rng.normal(size=(rows, 1))
    y, near = hidden[:, 0] + rng.normal(size=rows) > 0, hidden + rng.normal(size=(rows, 12))
    p, code = rng.beta(2, 2, rows), zipf(rng, 200, rows)
    match kind:
        case "continuous":
            X = near
        case "one column":
            X = hidden
        case "rounded":
            X = near[:, :5].round(1)
        case "sentences":
            X = {"text": [f"a longer note that is about {v}" for v in hidden[:, 0]]}
        case "short texts":
            X = {"text": [f"note {v}" for v in rng.integers(10**9, size=rows)]}
        case "mixed":
            X = {"age": rng.integers(18, 80, rows), "code": code.astype(str)}
            X["pay"] = np.exp(7 + hidden[:, 0]).round(2)
        case "many categories":
            X = rng.integers(6, size=(rows, 14)).astype(str)
        case "votes":
            X = (3 * hidden + near > 0) * 1.0
        case "few levels":
            X = near[:, :4].round()
        case "one whole number":
            X = (15 * hidden).round()
        case "one-hot":
            X = pd.get_dummies(pd.DataFrame(rng.integers(12, size=(rows, 3))).astype(str))
        case "code and name":
            X = {"code": code, "name": [f"kind {c}" for c in code], "day": near[:, 0].round()}
        case "code fixes the label":
            X, y = {"code": code, "name": [f"kind {c}" for c in code]}, code % 2
        case "two catalogues":
            one, other = rng.integers(5, size=(2, 40, 8))
            X = np.c_[one[rng.integers(40, size=rows)], other[rng.integers(40, size=rows)]]
        case "priced products":
            X = np.c_[rng.random((200, 4))[code], rng.integers(3, size=rows)]
        case "p and 1 - p":
            X, y = np.c_[p.round(2), (1 - p).round(2)], rng.random(rows) < p
        case "p fixes the label":
            X, y = np.c_[p.round(3), (1 - p).round(3)], p > 0.5
        case "three probabilities":
            X = rng.dirichlet([0.3] * 3, rows).round(2)
            y = X.argmax(axis=1)
        case "price times quantity":
            price, quantity = rng.integers(100, 200, rows) / 10, rng.integers(1, 30, rows)
            X = np.c_[price, quantity, price * quantity]
        case "large catalogue":
            X = np.c_[rng.random(3000), rng.integers(30, size=(3000, 3))][zipf(rng, 3000, rows)]
        case "log counts fix the label":
            X, y = np.log1p(np.exp(3 + 1.5 * hidden).round()), hidden[:, 0] > 0
        case "coarse catalogue":
            code = rng.integers(200, size=rows)
            X, y = rng.integers(5, size=(200, 8))[code], code % 2 ^ (rng.random(rows) < 0.2)
        case "many flags":
            X = rng.random((rows, 30)) < 0.5
        case "dependent":
            X, y = noisy_views(rng, 5, 10, rows, 0.9)
        case "dependent, many levels":
            X, y = noisy_views(rng, 100, 3, rows, 0.9)
        case "counts":
            X = rng.poisson(np.exp(hidden - 1), (rows, 10))
        case "log counts":
            X = np.log1p(np.exp(3 + 1.5 * hidden).round())
        case "fractions":
            totals = rng.integers(1, 150, rows)
            X, y = rng.binomial(totals, p) / totals, np.zeros(rows)
        case "small set of texts":
            code = rng.integers(60, size=rows)
            X, y = [f"thank you {c}" for c in code], code % 2
        case "words":
            code = zipf(rng, 5000, rows)
            X, y = [f"w{c}" for c in code], code % 2
        case "default row":
            X = np.where(rng.random((rows, 1)) < 0.3, 0, near)
        case "often zero":
            X = np.c_[np.maximum(hidden, 0), near[:, :3].round()]
    return pd.DataFrame(X).rename(columns=str).assign(y=y)


FINE = ["continuous", "one column", "rounded", "sentences", "short texts", "mixed"]
FINE += ["many categories", "many flags"]
COARSE = ["votes", "few levels", "one whole number", "one-hot", "code and name"]
COARSE += ["code fixes the label", "two catalogues", "priced products", "p and 1 - p"]
COARSE += ["p fixes the label", "three probabilities", "dependent", "dependent, many levels"]
COARSE += ["counts", "log counts", "fractions", "small set of texts", "words", "default row"]
COARSE += ["often zero", "price times quantity", "large catalogue", "log counts fix the label"]
COARSE += ["coarse catalogue"]
WAYS = ["2%", "10%", "twice", "bootstrap", "oversampled"]


def copied(frame, way, rng):
    every = np.arange(len(frame))
    if way == "twice":
        rows = np.r_[every, every]
    elif way == "bootstrap":
        rows = rng.choice(every, len(frame))
    elif way == "oversampled":
        rows = np.r_[every, rng.choice(every[: len(frame) // 10], len(frame) * 8 // 10)]
    else:
        rows = np.r_[every, rng.choice(every, len(frame) * int(way[:-1]) // 100)]
    return frame.iloc[rng.permutation(rows)]


def found(frame, ids=False, units=None):
    if ids:
        frame = frame.assign(id=np.arange(len(frame)))
    units = np.arange(len(frame)) if units is None else units
    return find_copies(comparable_columns(frame), units, ["id"] if "id" in frame else [])


@pytest.mark.parametrize("kind", FINE + COARSE)
def test_independent_draws_are_not_taken_for_copies(kind):
    for rows in (100, 400, 2000):
        frame = table(kind, np.random.default_rng(rows), rows)
        assert (found(frame), found(frame, ids=True)) == (None, None)


@pytest.mark.parametrize("kind", FINE)
@pytest.mark.parametrize("way", WAYS)
def test_copies_are_found_with_or_without_fresh_identifiers(kind, way):
    rng = np.random.default_rng(0)
    frame = copied(table(kind, rng, 1000), way, rng)
    assert (found(frame), found(frame, ids=True)) == ((), ("id",))


@pytest.mark.parametrize("kind", ["votes", "few levels", "one-hot", "p and 1 - p", "words"])
@pytest.mark.parametrize("times", [2, 3, 7])
def test_a_coarse_table_whose_rows_all_stand_equally_often_has_copies(kind, times):
    frame = pd.concat([table(kind, np.random.default_rng(0), 500)] * times)
    assert (found(frame), found(frame, ids=True)) == ((), ("id",))


def test_copies_that_kept_their_identifiers_are_told_by_them():
    rng = np.random.default_rng(0)
    frame = copied(table("few levels", rng, 1000).assign(id=np.arange(1000)), "2%", rng)
    assert found(frame) == ()
    assert len(distinct_rows(comparable_columns(frame), np.arange(1020), ())) == 1000


def test_copies_within_a_group_are_left_alone():
    rows = np.r_[:500, :200]
    assert found(table("continuous", np.random.default_rng(0), 500).iloc[rows], units=rows) is None


def test_one_copy_is_found_unless_it_would_take_a_default_row_with_it():
    rng = np.random.default_rng(0)
    assert found(table("continuous", rng, 3000).iloc[np.r_[:3000, 0]], ids=True) == ("id",)
    frame = table("default row", rng, 3000)
    assert found(pd.concat([frame, frame[frame["0"] != 0][:1]])) is None


def test_the_order_of_the_rows_decides_nothing():
    """With these shares of copies in a coarse table, the verdict is on the edge."""
    rng, verdicts = np.random.default_rng(0), set()
    frame = pd.DataFrame(rng.integers(4, size=(1500, 9))).astype(str).rename(columns=str)
    for share in range(1, 12):
        some = copied(frame, f"{share}%", rng)
        [verdict] = {found(some.iloc[rng.permutation(len(some))]) for _ in range(3)}
        verdicts.add(verdict)
    assert verdicts == {None, ()}


def test_sparse_rows_are_compared_by_their_entries():
    rng = np.random.default_rng(0)
    one_hot = sparse.csr_array(table("one-hot", rng, 1000).to_numpy(float))
    assert find_copies(comparable_columns(one_hot), np.arange(1000)) is None
    words = sparse.csr_array(rng.random((300, 2000)) < 0.02)[np.r_[:300, :10]]
    columns = comparable_columns(words)
    assert find_copies(columns, np.arange(310)) == ()
    assert len(distinct_rows(columns, np.arange(310), ())) == 300


def test_coarse_rows_that_every_group_has_are_no_copies():
    frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=(8000, 3)))
    for groups in (2, 10):
        assert found(frame, units=np.arange(8000) % groups) is None
