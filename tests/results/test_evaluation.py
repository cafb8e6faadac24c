"""`evaluate`, its metrics and its result."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn import metrics as sklearn_metrics

import errbound
from errbound import InputError, evaluate, metrics

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=400)
PREDICTION = np.where(RNG.random(400) < 0.8, TRUTH, 0)
NUMBERS, BLOCKS = RNG.random(400), np.arange(400) // 4
SITES = np.repeat(["east", "west"], 200)
LABELS = TRUTH, PREDICTION
CASES = {
    metrics.Cost: ({"costs": {a: {b: abs(a - b) for b in range(3)} for a in range(3)}}, LABELS),
    metrics.AUC: ({"positive": 2}, (TRUTH, NUMBERS)),
    metrics.Brier: ({"positive": 2}, (TRUTH, NUMBERS)),
    metrics.Coverage: ({}, (NUMBERS, NUMBERS**2)),
    metrics.Quantile: ({"q": 0.5}, (NUMBERS,)),
    metrics.PassAt: ({"k": 2}, (TRUTH == PREDICTION, BLOCKS)),
    metrics.Judged: ({}, (np.where(BLOCKS % 4, np.nan, NUMBERS), NUMBERS)),
}


def case_of(kind):
    """A new metric needs a line in `CASES` only if it reads something other than these."""
    if kind in CASES:
        return CASES[kind]
    options = {"cap": 1} if "cap" in kind.__struct_fields__ else {}
    flags = [column.flag for column in kind(**options).columns]
    given = {"truth": TRUTH, "prediction": PREDICTION, "item": BLOCKS}
    return options, [given.get(flag, NUMBERS) for flag in flags]


# One of these needs slices, and the other a table. Their own tests cover the same ground.
@pytest.mark.parametrize(
    "kind", [kind for kind in metrics.METRICS if kind not in (metrics.Fairness, metrics.TopKError)]
)
def test_every_metric_has_slices_that_share_delta_and_the_command_agrees(kind, command):
    options, columns = case_of(kind)
    results = evaluate(kind.names[0], *columns, by=SITES, **options)
    east = evaluate(kind(**options), *(column[:200] for column in columns), delta=0.025)
    assert {key.slice for key in results.keys} == {"east", "west"}
    for key in east.keys:
        assert results[key._replace(slice="east")].worst == pytest.approx(east[key].worst)
    assert errbound.verify(results)

    flags = [column.flag for column in kind(**options).columns]
    table = pd.DataFrame(dict(zip("ab", columns, strict=False)) | {"site": SITES})
    line = f"certify t --metric {kind.names[0]} --by site --json --out o"
    line += "".join(f" --{flag} {name}" for flag, name in zip(flags, "ab", strict=False))
    for name, value in options.items():
        line += (
            f" --{kind.flags.get(name, name).replace('_', '-')} {'c' if name == 'costs' else value}"
        )
    costs = "truth,0,1,2\n0,0,1,2\n1,1,0,1\n2,2,1,0\n"
    stated = command(line, t=table.to_csv(index=False), c=costs).json["certificates"]
    assert [(c["lower"], c["upper"]) for c in stated] == [(c.lower, c.upper) for c in results]
    assert command("verify o t --json").json["scope"] == "recounted"


def test_several_metrics_hold_together_and_are_found_by_their_keys():
    results = evaluate(["error", "recall"], *LABELS, by=SITES)
    assert len(results) == 8
    assert len(results["west"]) == 4
    recall = results["west"]["1"]
    assert recall is results[metrics.Key("recall", "1", "west")]
    inside = (SITES == "west") & (TRUTH == 1)
    right, rows = (PREDICTION[inside] == 1).sum(), inside.sum()
    assert recall.lower == pytest.approx(beta.ppf(0.05 / 8, right, rows - right + 1))
    with pytest.raises(KeyError, match="did you mean 'west'"):
        results["wets"]


def test_two_metrics_of_one_kind_are_both_kept():
    results = evaluate([metrics.Quantile(0.5), metrics.Quantile(0.9)], NUMBERS)
    assert [certificate.quantity for certificate in results] == [
        "median loss",
        "90th-percentile loss",
    ]


def test_the_result_prints_reports_and_stores_itself(command, tmp_path):
    results = evaluate("accuracy", *LABELS, tasks=SITES)
    assert results.keys[0] == metrics.Key("accuracy")
    assert results.main is results[0]
    assert "over 2 tasks" in repr(results)
    assert "\n" not in repr(results)
    assert str(results).startswith("All 3 bounds hold together")
    assert len(json.loads(results.to_json())["certificates"]) == 3
    assert command("verify r", r=results.to_json()).status == 0
    errbound.write_report(results, tmp_path / "page.html")
    assert command("verify page.html").status == 0


def test_an_item_in_two_slices_makes_them_dependent():
    results = evaluate("pass@2", TRUTH == PREDICTION, BLOCKS % 50, by=SITES, overall="equal")
    assert not results.main.inputs["independent"]


def test_a_function_of_each_row_or_its_mean_is_a_metric():
    expected = evaluate("accuracy", *LABELS, groups=BLOCKS).lower
    for function in (sklearn_metrics.accuracy_score, lambda y_true, y_pred: y_true == y_pred):
        results = evaluate(function, *LABELS, groups=BLOCKS, higher_is_better=True)
        assert results.lower == pytest.approx(expected)
        assert errbound.verify(results)


def test_a_function_of_texts_has_its_name_and_its_range_in_the_claim():
    def length_gap(y_true, y_pred):
        return [abs(len(a) - len(b)) / 10 for a, b in zip(y_true, y_pred, strict=True)]

    claim = str(evaluate(length_gap, ["one", "three"] * 50, ["two", "four"] * 50))
    assert "True length gap is at most" in claim
    assert "lies in 0 to 1" in claim


@pytest.mark.parametrize(
    "function", [sklearn_metrics.f1_score, sklearn_metrics.balanced_accuracy_score]
)
def test_a_function_that_is_no_mean_of_rows_is_refused(function):
    truth, prediction = [0, 1] * 50, [0, 1] * 40 + [0, 0] * 10  # equal classes hide the second
    with pytest.raises(InputError, match="no mean"):
        evaluate(function, truth, prediction, higher_is_better=True)


def test_a_metric_cannot_claim_more_than_it_pays_for():
    class Greedy(metrics.Metric, frozen=True):
        columns = (metrics.Column("losses", "loss", "numbers"),)

        def figures(self, data, part):
            for label in "ab":
                yield metrics.Figure(part.mean("loss", [part.tally(data.columns[0])]), label)

    with pytest.raises(InputError, match="counts"):
        evaluate(Greedy(), NUMBERS)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (("recal", *LABELS), {}, "did you mean 'recall'"),
        ((TRUTH, PREDICTION), {}, "give the metric first"),
        (("recall", TRUTH), {}, "reads 2 columns"),
        (("error", TRUTH, PREDICTION[:5]), {}, "5 values for 400 rows"),
        (("error", *LABELS), {"cap": 3}, "cap= does not go"),
        (("auc", *LABELS), {"bound": "betting"}, "bound= does not go"),
        ((["error", "auc"], *LABELS), {}, "different columns"),
        (("recall", *LABELS), {"by": SITES, "overall": "size"}, "average of the slices"),
        (("mae", *LABELS), {}, "a cap is needed"),
        (("pass@x", *LABELS), {}, "follows its @"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(*arguments, **options)


def test_each_of_several_metrics_states_its_own_range():
    def gap(y_true, y_pred):
        return abs(y_true - y_pred)

    def miss(y_true, y_pred):
        return gap(y_true, y_pred) > 0.1

    declared = metrics.make_metric(gap, range=(0, 5), name="declared")
    results = evaluate([miss, gap, declared], NUMBERS, NUMBERS**2)
    assert [bool(certificate.condition) for certificate in results] == [False, True, False]


def test_a_function_named_as_a_score_is_bounded_from_below():
    assert evaluate(sklearn_metrics.accuracy_score, *LABELS).main.sides == "lower"


def test_a_function_that_looks_at_other_rows_is_refused():
    with pytest.raises(InputError, match="depends on other rows"):
        evaluate(lambda y_true, y_pred: y_pred > np.quantile(y_pred, 0.9), NUMBERS, NUMBERS)


def test_an_index_that_names_a_source_is_the_group():
    wrong = pd.Series(TRUTH != PREDICTION, index=pd.Index(BLOCKS, name="user_id"))
    certificate = errbound.certify(wrong)
    assert certificate.upper == errbound.certify(wrong.to_numpy(), groups=BLOCKS).upper
    assert "groups of 'user_id'" in str(certificate)
    assert errbound.verify(certificate)
    assert evaluate("loss", wrong, independent=True).main.n == 400
    assert errbound.certify(wrong.rename_axis("week")).n == 400
