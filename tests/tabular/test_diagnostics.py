"""The estimates in a report, on tables where the answer is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score

from errbound import CertifiedClassifier, CertifiedRegressor, goals
from errbound.data.rungs import comparable
from errbound.data.sample import read_sample
from errbound.report import plots
from errbound.report.text import as_text
from errbound.tabular.answers import answers_of
from errbound.tabular.reporting import diagnostics
from errbound.tabular.reporting.shared import describe_ladder


def table(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["noise", "strong", "weak"])
    signal = 2 * X["strong"] + X["weak"] - 1.5
    return X, signal + rng.logistic(size=rows) > 0, signal + rng.normal(size=rows)


@pytest.mark.parametrize("numeric", [False, True])
def test_columns_are_ranked_by_what_they_carry(numeric):
    X, *targets = table(900, 0)
    model = CertifiedRegressor(family="ridge") if numeric else CertifiedClassifier(family="bayes")
    rows = read_sample(X, targets[numeric], None, False, numeric=numeric)
    rises = diagnostics.importances(model.fit(X, targets[numeric]).fitted_.model, rows)
    assert rises["strong"] > 2 * rises["weak"] > 10 * abs(rises["noise"])


def test_the_chosen_point_is_what_predict_gives_and_calibration_is_near_the_line():
    model = CertifiedClassifier(family="discriminant", goal=goals.Recall(0.8, True))
    X, y, _ = table(5000, 1)
    model.fit(*table(3000, 0)[:2])
    answers = answers_of(model.fitted_.model, read_sample(X, y, None, False))
    curve, said = diagnostics.trade_off(answers)[0], model.predict(X)
    assert curve.chosen == pytest.approx((recall_score(y, said), precision_score(y, said)))
    assert np.interp(curve.chosen[0], curve.x, curve.y) == pytest.approx(curve.chosen[1], abs=0.02)
    bands = diagnostics.calibration(answers)
    assert bands.y == pytest.approx(bands.x, abs=0.08)
    assert bands.y.mean() == pytest.approx(y.mean())


def test_the_curve_has_the_best_precision_at_each_recall():
    X, _, _ = table(600, 0)
    model = CertifiedClassifier(family="discriminant").fit(X, y := X["strong"] > 0.5)
    curve, _ = diagnostics.trade_off(
        answers_of(model.fitted_.model, read_sample(X, y, None, False))
    )
    assert curve.x[-1] == pytest.approx(1, abs=0.005)
    assert curve.y[-1] > 0.8 > y.mean()


def test_nothing_is_estimated_without_the_data(fitted):
    assert "Which columns matter" not in [section.title for section in fitted.describe().sections]


def test_screened_rungs_are_not_shown_beside_the_rest():
    from matplotlib.figure import Figure

    model = CertifiedClassifier(family="kernel", folds=1).fit(*table(3000, 0)[:2])
    rungs = model.ladder_view().rungs
    rivals = comparable(rungs)
    assert len(rivals) < len(rungs)
    assert len({rung.rows for rung in rivals}) == 1
    lines = plots.ladder(model, ax=Figure().subplots()).lines
    assert sum(len(line.get_xdata()) for line in lines) == len(rivals)
    main, screened = describe_ladder(model.fitted_).split("\n\n")
    assert len(main.splitlines()) == 2 + len(rivals)
    assert all(" +0." in line for line in screened.splitlines()[2:])


def test_a_constant_on_all_rows_says_what_to_try():
    X, y, _ = table(300, 0)
    for labels, constant in ((y, False), (np.arange(300) % 5 == 0, True)):
        said = as_text(CertifiedClassifier(all_rows=True).fit(X, labels).describe())
        assert ("The model is a constant" in said) == constant
