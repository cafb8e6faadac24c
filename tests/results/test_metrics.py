import numpy as np
import pytest
from scipy import stats

import errbound
from errbound import InputError, bounds

# 80 hits, 20 misses, 10 false alarms and 90 right rejections.
TRUTH = ["sick"] * 100 + ["well"] * 100
SAID = ["sick"] * 80 + ["well"] * 20 + ["sick"] * 10 + ["well"] * 90
COSTS = {"sick": {"sick": 0, "well": 10}, "well": {"sick": 1, "well": 0}}


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("recall", stats.beta.ppf(0.05, 80, 21)),
        ("precision", stats.beta.ppf(0.05, 80, 11)),
        ("f1", 0.78695876797949183),
        ("fpr", stats.beta.isf(0.05, 11, 90)),
    ],
)
def test_a_metric_of_one_class(metric, expected):
    (found,) = errbound.certify_predictions(TRUTH, SAID, metric=metric, positive="sick")
    assert found.worst == pytest.approx(expected)


@pytest.mark.parametrize("names", [("sick", "well"), (1, 2)])
def test_without_a_positive_class_every_class_is_reported_and_paid_for(names):
    truth, said = ([names[label == "well"] for label in column] for column in (TRUTH, SAID))
    found = errbound.certify_predictions(truth, said, metric="recall")
    assert [c.subject for c in found] == [f"of class '{name}'" for name in names]
    assert found[0].lower == pytest.approx(bounds.binomial_lower(80, 100, 0.025))


def test_balanced_error_averages_the_classes_and_an_absent_one_counts_as_missed():
    (found,) = errbound.certify_predictions(TRUTH, SAID, metric="balanced-error", two_sided=True)
    assert found.upper == pytest.approx(bounds.balanced_error_upper([10, 20], [100, 100], 0.025))
    assert 1 - found.lower == pytest.approx(
        bounds.balanced_error_upper([90, 80], [100, 100], 0.025)
    )
    (found,) = errbound.certify_predictions(TRUTH, SAID, metric="balanced-error", bound="betting")
    assert found.upper == pytest.approx(
        np.mean([bounds.binomial_upper(k, 100, 0.025) for k in (10, 20)])
    )
    classes = ["sick", "well", "dead"]
    assert (
        errbound.certify_predictions(TRUTH, SAID, metric="balanced", classes=classes)[0].upper
        > 1 / 3
    )


def test_costs_take_their_range_from_the_matrix():
    (found,) = errbound.certify_predictions(TRUTH, TRUTH, costs=COSTS)
    assert (found.range, found.observed) == ((0, 10), 0)
    assert found.upper == pytest.approx(10 * (1 - 0.05 ** (1 / 200)))
    assert errbound.certify_predictions(TRUTH, SAID, costs=COSTS)[0].observed == 1.05


def test_by_groups_only_groups_with_the_class_count():
    groups = np.arange(200) // 10
    (found,) = errbound.certify_predictions(
        TRUTH, SAID, 0.05, groups, metric="recall", positive="sick"
    )
    assert (found.n, found.unit, found.observed) == (10, "group", 0.8)


def test_spellings_of_a_label():
    assert errbound.certify_predictions(["1", "0"], ["1.0", "0.0"])[0].observed == 0
    assert errbound.certify_predictions([1, 0], [True, False])[0].observed == 0
    assert errbound.certify_predictions(["1", "1.0"], ["1.0", "1"])[0].observed == 1
    assert errbound.certify_predictions(["007", "7"], ["7", "7"])[0].observed == 0.5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": "f1", "groups": np.arange(200) // 2, "bound": "mixture"}, "F1 by groups"),
        ({"metric": "recal"}, "did you mean 'recall'"),
        ({"metric": "recall", "positive": "sik"}, "did you mean 'sick'"),
        ({"positive": "sick"}, "does not go with the metric 'error'"),
        ({"metric": "cost"}, "cost matrix"),
        ({"costs": {"sick": COSTS["sick"]}}, "no cost"),
        ({"classes": ["sick"]}, "not among"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        errbound.certify_predictions(TRUTH, SAID, **options)


@pytest.mark.parametrize("target", [{"recall": 0.8}, {"false_positive_rate": 0.2}])
@pytest.mark.parametrize("steps", [7, 10**6])
def test_a_threshold_misses_its_target_within_delta_even_with_ties(target, steps):
    rng, truth, missed = np.random.default_rng(0), np.arange(120) % 2, 0
    for scores in rng.integers(steps, size=(200, 120)):
        found = errbound.certify_threshold(truth, scores, 0.2, positive=1, **target)
        flagged = (steps - found.threshold - (found.rule == ">")) / steps
        missed += flagged < 0.8 if "recall" in target else flagged > 0.2
    assert missed / 200 <= 0.2
    assert steps == 7 or missed > 0


def test_a_threshold_is_the_last_to_pass_and_claims_only_the_target():
    found = errbound.certify_threshold([1] * 100, np.arange(100), positive=1, recall=0.89)
    assert bounds.binomial_upper(5, 100, 0.05) < 0.11 < bounds.binomial_upper(6, 100, 0.05)
    assert found.threshold == 4.5
    assert "at least 89.0%" in str(found.certificate)
    with pytest.raises(InputError, match="at least 59"):
        errbound.certify_threshold([1] * 58, np.arange(58), positive=1, recall=0.95)


def test_a_slice_that_lacks_a_class_claims_nothing_for_it():
    found = errbound.certify_predictions(TRUTH, TRUTH, metric="balanced-error", by=TRUTH)
    assert [certificate.upper > 0.5 for certificate in found] == [True, True]


def test_a_label_that_is_only_predicted_is_no_class():
    assert len(errbound.certify_predictions(TRUTH, [*SAID[1:], "unsure"], metric="recall")) == 2


def test_free_form_answers_are_not_set_beside_guessing():
    answers = np.arange(200) // 2
    (found,) = errbound.certify_predictions(answers, answers[::-1])
    assert (found.guessing, "guessing" in str(found)) == (None, False)
