"""The background is like the training rows, and holds none of them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

from errbound import CertifiedClassifier
from errbound.data import frames, state
from errbound.tabular.reasons.background import RARE

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")


def background_of(X, y, groups=None, sample_weight=None, **options):
    model = CertifiedClassifier(family="bayes", folds=1, independent=True, **options)
    model.fit(X, y, groups, sample_weight=sample_weight)
    table = model.state_.background.table(model.state_.schema)
    return pd.DataFrame({name: frames.to_array(column) for name, column in table.columns.items()})


def test_it_keeps_spreads_shares_gaps_and_what_goes_together():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 4000))
    X = pd.DataFrame({"a": a, "b": a + b, "c": np.where(b > 1, np.nan, c)})
    X["side"] = np.where(a > 0.5, "high", "low")
    X.loc[:399, "side"] = [f"one of {n}" for n in range(400)]
    made = background_of(X, a > 0)
    assert list(made[["a", "b"]].std()) == pytest.approx(list(X[["a", "b"]].std()), rel=0.05)
    assert made.a.corr(made.b) == pytest.approx(X.a.corr(X.b), abs=0.08)
    assert made.c.isna().mean() == pytest.approx(X.c.isna().mean(), abs=0.02)
    assert (made.side == RARE).mean() == pytest.approx(0.1, abs=0.02)
    assert made.a[made.side == "high"].min() > 0
    assert not np.isin(made.a, a).any()


def test_rows_count_by_their_weights():
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=900)
    X = pd.DataFrame({"a": rng.normal(100 * kind), "side": np.array(["p", "q", "void"])[kind]})
    weights = np.array([1.0, 4.0, 0.0])[kind]
    weights[np.argmin(kind)] = 1e6  # which is lowered, as it is for the model
    made = background_of(X, rng.random(900) < 0.5, sample_weight=weights)
    assert set(made.side) == {"p", "q"}
    assert made.a.max() < 110
    assert (made.side == "q").mean() == pytest.approx(0.8, abs=0.05)
    assert not np.isin(made.a, X.a).any()


def test_it_repeats_and_owes_nothing_to_the_certifying_rows(patients):
    X, y = patients(400)
    X["day"] = np.arange(400)
    changed = X.assign(age=X.age + 100 * (X.day >= 300))
    made = [background_of(rows, y, time="day") for rows in (X, changed)]
    assert made[0].equals(made[1])


def test_no_row_of_categories_is_one_that_few_people_have():
    rng = np.random.default_rng(1)
    people = pd.DataFrame(rng.choice(list("abc"), (200, 7))).add_prefix("c")
    X = people.loc[people.index.repeat(6)]
    made = background_of(X, X.c0 == "a", X.index.to_numpy())
    assert len(made) > 100
    assert made.merge(people).empty


def test_a_text_is_made_of_common_words_and_is_nobodys():
    rng = np.random.default_rng(2)
    names = ["ann", "bo", "cy", "di", "ed", "flo", "gus", "hal", "ida"]
    X = pd.DataFrame({"name": [" ".join(rng.choice(names, 3)) for _ in range(300)]})
    X.loc[::90, "name"] = "zed zed zed"
    X["age"] = rng.normal(size=300)
    made = background_of(X, X.name.str.contains("ann"), text="name")
    assert set(" ".join(made.name).split()) == set(names)
    assert made.name.isin(X.name).mean() < 0.1  # those of the certifying rows, by chance


def test_a_full_grid_has_a_background_too():
    X = pd.DataFrame(product("abcd", repeat=4)).add_prefix("c")
    made = background_of(X, X.c0 == "a")
    assert len(made) == 128
    assert (made == "a").mean().between(0.18, 0.32).all()


def test_it_is_outside_the_digest_and_a_damaged_one_is_refused(fitted):
    assert fitted.state_.background is not None
    assert fitted.certificate_.model_digest == state.digest(fitted.state_.core)
    other = structs.replace(fitted.state_.background, categories={"age": ("a",) * 128})
    with pytest.raises(ValueError, match="background"):
        structs.replace(fitted.state_, background=other)
