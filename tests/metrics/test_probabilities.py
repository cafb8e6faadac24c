"""The Brier score and top-k error, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn.metrics import brier_score_loss, top_k_accuracy_score

from errbound import InputError, evaluate, metrics

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(4, size=300)
SCORES = RNG.random((300, 4)) + 0.4 * np.eye(4)[TRUTH]
NAMES = np.array(["ant", "bee", "cat", "dog"])


def test_brier_is_scikit_learns():
    truth, probabilities = TRUTH == 0, SCORES[:, 0] / 1.4
    certificate = evaluate("brier", truth, probabilities).main
    assert certificate.observed == pytest.approx(brier_score_loss(truth, probabilities))
    assert certificate.guessing == pytest.approx(truth.var())
    with pytest.raises(InputError, match="from 0 to 1"):
        evaluate("brier", truth, SCORES[:, 0])


@pytest.mark.parametrize("name", ["top-2-error", "top2", "top-k-error@2", metrics.TopKError(2)])
def test_top_k_is_scikit_learns_with_the_binomial_bound(name):
    certificate = evaluate(name, TRUTH, SCORES).main
    assert certificate.observed == pytest.approx(1 - top_k_accuracy_score(TRUTH, SCORES, k=2))
    errors = round(300 * certificate.observed)
    assert certificate.upper == pytest.approx(beta.ppf(0.95, errors + 1, 300 - errors))


def test_columns_go_by_name_by_classes_or_by_sorted_labels():
    expected = evaluate("top2", TRUTH, SCORES).upper
    backwards = pd.DataFrame(SCORES[:, ::-1], columns=NAMES[::-1])
    assert evaluate("top2", NAMES[TRUTH], backwards).upper == expected
    assert evaluate("top2", NAMES[TRUTH], SCORES[:, ::-1], classes=NAMES[::-1]).upper == expected
    assert evaluate("top2", NAMES[TRUTH], SCORES).upper == expected
    assert evaluate("top2", TRUTH + 8, SCORES).upper == expected
    with pytest.raises(InputError, match="classes="):
        evaluate("top2", NAMES[TRUTH % 3], SCORES)
    with pytest.raises(InputError, match="smaller k"):
        evaluate("top4", TRUTH, SCORES)


def test_a_tie_counts_against_the_model():
    assert evaluate("top2", TRUTH, np.ones((300, 4))).main.observed == 1


def test_a_class_that_no_row_has_still_competes_in_a_file(command):
    table = pd.DataFrame(SCORES, columns=["p_" + name for name in NAMES])
    table["p_eel"] = 9.0
    table["label"] = NAMES[TRUTH]
    line = "certify t --truth label --probabilities p_ --metric top-3-error --json --out o"
    stated = command(line, t=table.to_csv(index=False)).json["certificate"]
    assert stated["upper"] == evaluate("top2", TRUTH, SCORES).upper
    assert command("verify o t --json").json["scope"] == "recounted"


def test_slices_of_top_k_share_delta():
    results = evaluate("top2", TRUTH, SCORES, by=np.arange(300) // 150)
    assert results["0"].upper == pytest.approx(
        evaluate("top2", TRUTH[:150], SCORES[:150], delta=0.025).upper
    )


@pytest.mark.parametrize(
    ("prefix", "column", "error"), [("p_", "p_other", 1), ("p", "p-1", 1), ("p", "pred", 0)]
)
def test_numbered_labels_hide_no_class_of_another_name(command, prefix, column, error):
    table = f"y,{prefix}0,{prefix}1,{column}\n0,0.3,0.1,0.6\n1,0.1,0.3,0.6\n"
    line = f"certify t --truth y --probabilities {prefix} --metric top-1-error --json"
    assert command(line, t=table).json["certificate"]["observed"] == error
