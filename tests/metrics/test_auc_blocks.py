"""The AUC by blocks and by groups, against sums over every pair."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import errbound
from errbound import evaluate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.dealing import DEALT, deal
from errbound.metrics.auc import _half_wins
from errbound.results.files.legacy import without_blocks


def rare(rng, positives=100, rows=10_000):
    truth = np.arange(rows) < positives
    return truth, rng.normal(size=rows) + 1.81 * truth


def grouped(rng, count=301):
    groups = np.repeat(np.arange(count), rng.integers(1, 5, count))
    truth = rng.random(len(groups)) < 0.3
    return truth, (rng.normal(size=len(groups)) + truth).round(1), groups


def test_blocks_halve_the_margin_where_positives_are_rare():
    rng = np.random.default_rng(0)
    margins = []
    for _ in range(10):
        blocks = evaluate("auc", *rare(rng)).main
        pairs = without_blocks(evidence_of(blocks)).issue(0.05)
        margins.append([blocks.observed - blocks.lower, pairs.observed - pairs.lower])
    with_blocks, without = np.mean(margins, axis=0)
    assert with_blocks < 0.55 * without
    assert DEALT in blocks.assumptions
    assert errbound.verify(blocks)


def test_only_the_sizes_decide_on_blocks():
    rng = np.random.default_rng(0)
    assert "blocks" not in evaluate("auc", *rare(rng, 100, 299)).main.inputs
    assert "blocks" in evaluate("auc", *rare(rng, 100, 300)).main.inputs
    assert "blocks" in evaluate("auc", *rare(rng, 200, 300)).main.inputs


def test_cells_are_counted_apart_with_ties_as_halves():
    rng = np.random.default_rng(1)
    positives, negatives = rng.integers(9, size=40), rng.integers(9, size=70)
    cells = rng.integers(6, size=40), rng.integers(6, size=70)
    wins = np.sign(positives[:, None] - negatives) + 1
    expected = [wins[cells[0] == k][:, cells[1] == k].sum() for k in range(7)]
    assert _half_wins(positives, negatives, cells, 7).tolist() == expected


def test_every_unit_is_dealt_and_blocks_differ_by_one_at_most():
    assert sorted(set(np.bincount(deal(103, 10, key=5)))) == [10, 11]


def test_neither_the_order_nor_the_scale_of_scores_matters():
    rng = np.random.default_rng(2)
    truth, scores, groups = grouped(rng)
    order = rng.permutation(len(truth))
    for given in (None, groups):
        first = evaluate("auc", truth, scores, groups=given).main
        moved = None if given is None else 1000 - given[order]
        second = evaluate("auc", truth[order], np.exp(scores[order]), groups=moved).main
        assert evidence_of(first) == evidence_of(second)


def test_coarse_scores_get_no_tighter_bound_than_without_blocks():
    truth = np.arange(2000) < 100
    certificate = evaluate("auc", truth, (np.arange(2000) < 80) * 1.0).main
    evidence = evidence_of(certificate)
    assert evidence.coarse
    assert certificate.lower <= without_blocks(evidence).issue(0.05).lower


def test_with_groups_the_area_is_over_rows_of_different_groups():
    truth, scores, groups = grouped(np.random.default_rng(3))
    certificate = evaluate("auc", truth, scores, groups=groups, two_sided=True).main
    weights = 1 / np.bincount(groups)[groups]
    pairs = np.outer(weights[truth], weights[~truth]) * (groups[truth, None] != groups[~truth])
    wins = (np.sign(scores[truth, None] - scores[~truth]) + 1) / 2
    assert certificate.observed == pytest.approx((pairs * wins).sum() / pairs.sum())
    assert certificate.lower < certificate.observed < certificate.upper
    assert (certificate.n, certificate.unit) == (301, "group")


def test_pairs_of_groups_that_win_or_lose_get_the_binomial_bound():
    rng = np.random.default_rng(4)
    groups = np.repeat(np.arange(600), rng.integers(2, 30, 600))
    is_sick = rng.random(600) < 0.5
    levels = is_sick * np.where(rng.random(600) < 0.8, 1.0, -1.0)
    certificate = evaluate("auc", is_sick[groups], levels[groups], groups=groups).main
    a, b, counts = evidence_of(certificate).pairs.unpack()
    assert set(b) == {1}
    wins, pairs = a @ counts, counts.sum()
    assert 120 < pairs < 180
    assert certificate.lower == pytest.approx(beta.ppf(0.05, wins, pairs - wins + 1), abs=1e-6)


def test_copying_a_patients_rows_proves_nothing_more():
    truth, scores, groups = grouped(np.random.default_rng(5))
    once = evaluate("auc", truth, scores, groups=groups).main
    often = evaluate("auc", np.tile(truth, 9), np.tile(scores, 9), groups=np.tile(groups, 9)).main
    assert often.observed == pytest.approx(once.observed)
    assert often.observed - often.lower > 0.02


@pytest.mark.parametrize("truth", [[1, 0, 1], [1, 1, 0]])
def test_one_or_two_groups_prove_next_to_nothing(truth):
    assert evaluate("auc", truth, [3, 1, 2], groups=[0, 0, 0]).lower == 0
    assert evaluate("auc", truth, [3, 1, 2], groups=[0, 0, 1]).lower <= 0.05


def test_the_command_finds_the_group_and_recounts(command):
    truth, scores, groups = grouped(np.random.default_rng(6))
    table = pd.DataFrame({"y": truth, "p": 1 / (1 + np.exp(-scores)), "patient_id": groups})
    line = "certify t --truth y --score p --metric auc --metric brier --json --out o"
    auc, brier = command(line, t=table.to_csv(index=False)).json["certificates"]
    assert auc["lower"] == evaluate("auc", truth, scores, groups=groups, delta=0.025).lower
    assert (auc["unit"], brier["unit"]) == ("group", "group")
    assert command("verify o t --json").json["scope"] == "recounted"
