"""Weighted means, and overall figures with declared shares or by blocks."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.stats import beta
from sklearn import metrics as sklearn_metrics

import errbound
from errbound import InputError, evaluate
from errbound.bounds.balanced import weighted_rates_upper
from errbound.guarantee.breakdown import NATURAL_SHARES
from errbound.guarantee.claims import evidence_of
from errbound.results.files.legacy import without_blocks

RNG = np.random.default_rng(0)
TRUTH = RNG.random(500) < 0.4
PREDICTION = TRUTH ^ (RNG.random(500) < 0.2)
WEIGHTS = RNG.uniform(0, 4, 500).round(3)
LOSSES = RNG.random(500) ** 2
WEIGHTED = {"sample_weight": WEIGHTS, "max_weight": 4}


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("error", sklearn_metrics.zero_one_loss),
        ("recall", sklearn_metrics.recall_score),
        ("precision", sklearn_metrics.precision_score),
        ("f1", sklearn_metrics.f1_score),
    ],
)
def test_the_observed_figure_is_scikit_learns_and_the_claim_says_weighted(name, oracle):
    options = {} if name == "error" else {"positive": True}
    certificate = evaluate(name, TRUTH, PREDICTION, **WEIGHTED, **options).main
    assert certificate.observed == pytest.approx(oracle(TRUTH, PREDICTION, sample_weight=WEIGHTS))
    assert "(weighted, with weights up to 4)" in str(certificate)
    assert certificate.guessing is None
    assert errbound.verify(certificate)


def test_the_bound_is_a_quantile_of_the_randomly_weighted_ratio():
    """The extra unit has the greatest weight, and the worst loss for each side."""
    certificate = evaluate("loss", LOSSES, **WEIGHTED, two_sided=True).main
    draws = np.random.default_rng(1).exponential(size=(20_000, 501))
    total = draws @ np.append(WEIGHTS, 4)
    upper = np.quantile(draws @ np.append(WEIGHTS * LOSSES, 4) / total, 0.975)
    lower = np.quantile(draws @ np.append(WEIGHTS * LOSSES, 0) / total, 0.025)
    assert (certificate.lower, certificate.upper) == pytest.approx((lower, upper), abs=0.001)


def test_rounding_only_widens_the_binomial_bound():
    errors = int(np.sum(TRUTH != PREDICTION))
    exact = beta.ppf(0.95, errors + 1, 500 - errors)
    upper = evaluate("error", TRUTH, PREDICTION, sample_weight=[3] * 500, max_weight=3).upper
    assert exact < upper < exact + 1e-4


def test_a_group_counts_once_however_often_its_rows_repeat():
    groups = np.repeat(np.arange(500), 4)
    options = {"sample_weight": WEIGHTS[groups], "max_weight": 4, "groups": groups}
    repeated = evaluate("loss", LOSSES[groups], **options).upper
    assert repeated == pytest.approx(evaluate("loss", LOSSES, **WEIGHTED).upper, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": WEIGHTS}, "--max-weight"),
        ({"max_weight": 4}, "limit of sample_weight"),
        ({"sample_weight": WEIGHTS, "max_weight": 3}, "outside 0 to 3"),
        ({"sample_weight": -WEIGHTS, "max_weight": 4}, "outside 0 to 4"),
        ({"sample_weight": WEIGHTS * np.nan, "max_weight": 4}, "nan"),
        ({"sample_weight": 0 * WEIGHTS, "max_weight": 4}, "every weight is zero"),
        ({**WEIGHTED, "bound": "betting"}, "gaffke"),
    ],
)
def test_bad_weights_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate("loss", LOSSES, **options)


def test_a_metric_that_would_ignore_the_weights_is_refused():
    with pytest.raises(InputError, match="takes no weights"):
        evaluate(["brier", "auc"], TRUTH, LOSSES, **WEIGHTED)


def test_the_command_weighs_alike_and_a_changed_weight_fails_the_recount(command):
    table = pd.DataFrame({"loss": LOSSES, "w": WEIGHTS})
    line = "certify t --loss loss --weight w --max-weight 4 --json --out o"
    stated = command(line, t=table.to_csv(index=False)).json["certificate"]
    assert stated["upper"] == evaluate("loss", LOSSES, **WEIGHTED).upper
    assert command("verify o t").status == 0
    table.loc[0, "w"] += 1e-9
    assert command("verify o u", u=table.to_csv(index=False)).status != 0


def test_the_weighted_chernoff_bound_is_the_worst_case_over_the_rates():
    totals, sizes, weights = np.array([4.0, 30.0]), np.array([40.0, 100.0]), np.array([0.8, 0.2])
    observed = weights @ (totals / sizes)

    def log_tail(rates):
        def exponent(tilt):
            return tilt * observed + sizes @ np.log1p(rates * np.expm1(-tilt * weights / sizes))

        return optimize.minimize_scalar(exponent, bounds=(0, 1e3), method="bounded").fun

    upper = weighted_rates_upper(totals, sizes, weights, 0.05, 0.0)
    second = np.linspace(0, 0.6, 200)
    worst = max(log_tail(np.array([(upper - 0.2 * rate) / 0.8, rate])) for rate in second)
    assert np.exp(worst) == pytest.approx(0.05, rel=1e-3)
    assert np.exp(worst) <= 0.05


def test_declared_shares_come_from_a_file_or_a_mapping(command):
    site = np.where(np.arange(500) < 400, "east", "west")
    results = evaluate("loss", LOSSES, by=site, overall={"west": 70, "east": 30})
    assert results.main.observed == pytest.approx(
        0.3 * LOSSES[:400].mean() + 0.7 * LOSSES[400:].mean()
    )
    table = pd.DataFrame({"loss": LOSSES, "site": site}).to_csv(index=False)
    line = "certify t --loss loss --by site --overall s --json --out o"
    for shares in ("site,share\nwest,70\neast,30\nnorth,0\n", "West;0,7\nEast;0,3\n"):
        stated = command(line, t=table, s=shares).json["certificate"]
        assert stated["upper"] == pytest.approx(results.upper)
        assert command("verify o t --json").json["scope"] == "recounted"
    with pytest.raises(InputError, match="lack 1 slice"):
        evaluate("loss", LOSSES, by=site, overall={"west": 1})
    with pytest.raises(InputError, match="no row is in the slice 'north'"):
        evaluate("loss", LOSSES, by=site, overall={"west": 1, "east": 1, "north": 1})


def test_classes_can_be_given_their_population_shares(command):
    table = pd.DataFrame({"y": TRUTH * 1, "said": PREDICTION * 1}).to_csv(index=False)
    line = "certify t --truth y --prediction said --by y --overall s --independent --json"
    stated = command(line, t=table, s="y,share\n0,0.99\n1,0.01\n").json["certificate"]
    expected = 0.99 * PREDICTION[~TRUTH].mean() + 0.01 * (~PREDICTION[TRUTH]).mean()
    assert stated["observed"] == pytest.approx(expected)
    assert NATURAL_SHARES not in stated["assumptions"]


def test_blocks_narrow_the_overall_figure_whatever_the_order():
    rng = np.random.default_rng(2)
    task = np.repeat(np.arange(5), 200)
    scores = rng.beta(2 + task, 3)
    blocks = evaluate("score", scores, tasks=task).main
    totals = without_blocks(evidence_of(blocks)).issue(0.05)
    assert blocks.observed - blocks.lower < 0.5 * (totals.observed - totals.lower)
    order = rng.permutation(1000)
    assert evaluate("score", scores[order], tasks=task[order]).lower == blocks.lower
    assert errbound.verify(blocks)


def test_rare_losses_cost_little_and_many_small_tasks_get_no_blocks():
    none = evaluate("loss", np.zeros(1000), tasks=np.arange(1000) % 5, overall_only=True)
    assert none.upper == pytest.approx(np.log(80) / 1000, rel=0.01)
    assert "blocks" not in evaluate("loss", LOSSES, tasks=np.arange(500) % 20).main.theorem


def test_weighted_slices_are_not_averaged_by_their_numbers_of_rows():
    with pytest.raises(InputError, match="not its share of the population"):
        evaluate("error", TRUTH, PREDICTION, by=TRUTH, overall="size", **WEIGHTED)


def test_a_weighted_claim_refuses_copies_that_its_weights_may_undo(command):
    table = pd.DataFrame({"x": WEIGHTS, "loss": LOSSES, "w": np.where(TRUTH, 0.2, 1)})
    oversampled = pd.concat([table, *[table[TRUTH]] * 4]).to_csv(index=False)
    line = "certify t --loss loss --weight w --max-weight 1"
    assert "whole weight" in command(line, t=oversampled).err
    assert command(f"{line} --independent").status == 0
