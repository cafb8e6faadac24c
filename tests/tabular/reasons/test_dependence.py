"""The report's plots of how the leading columns move the prediction."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from msgspec import structs
from sklearn.preprocessing import StandardScaler

from errbound import CertifiedClassifier, CertifiedRegressor
from errbound.data.sample import read_sample
from errbound.report.blocks import Beside, Picture
from errbound.tabular.reasons.dependence import partial_dependence

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=400), "town": rng.choice(["$a$", "b", None], 400)})
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=400), "D")
    return X, 3 * X["size"] + 2 * (X["town"] == "b") + 2 * (X["day"] > "2021-03-01")


@pytest.mark.parametrize("stored", [True, False])
def test_a_curve_is_the_mean_prediction_with_the_column_set_to_each_value(stored):
    X, y = table()
    model = CertifiedRegressor(family="ridge", folds=1).fit(X, y)
    if not stored:
        model.state_ = structs.replace(model.state_, background=None)
    sample = read_sample(X, y, None, False, numeric=True)
    views = list(partial_dependence(model.fitted_, sample, list(X)))
    assert [len(view.values) for view in views] == [16, 3, 16]
    assert not np.isin(views[0].values, X["size"]).any()
    for view in views[:2]:
        means = [model.predict(X[:200].assign(**{view.column: v})).mean() for v in view.values]
        assert view.lines["prediction"] == pytest.approx(means)


def drawn(model, X, y):
    (section,) = [s for s in model.describe(X, y).sections if s.title == "Which columns matter"]
    *_, plots = (block for block in section.blocks if isinstance(block, Beside))
    axes = []
    for picture in plots.blocks:
        assert isinstance(picture, Picture)
        axes.append(Figure().subplots())
        picture.draw(ax=axes[-1])
    return axes


def test_the_report_draws_each_leading_column_on_one_scale():
    X, y = table()
    labels = np.digitize(y, [0, 3])
    axes = drawn(CertifiedClassifier(family="discriminant", folds=1).fit(X, labels), X, labels)
    assert axes[0].get_xlabel() == "size"
    assert {ax.get_xlabel() for ax in axes} == set(X)
    assert {len(ax.lines) for ax in axes} == {3}
    assert len({ax.get_ylim() for ax in axes}) == 1


def test_it_draws_them_through_a_preprocessor():
    X, y = table()
    model = CertifiedClassifier(family="discriminant", folds=1, preprocessor=StandardScaler())
    (ax,) = drawn(model.fit(X[["size"]], y > 1), X[["size"]], y > 1)
    assert ax.get_ylabel().startswith("probability of")
    assert np.all(np.diff(ax.lines[0].get_ydata()) > 0)
