"""The compiled charges against the bound's own formula, and against plain simulation."""

from itertools import pairwise

import numpy as np
import pytest

from errbound import bounds
from errbound.rerank import charges


def each_list(lists, rivals, weights):
    """Yield the reference's loss, all losses, and the unit vectors toward the reference."""
    X = lists.features.toarray()
    for (low, high), reference in zip(pairwise(lists.starts), rivals.references, strict=True):
        gaps = X[reference] - X[low:high]
        lengths = np.linalg.norm(gaps, axis=1)
        units = gaps / np.where(lengths > 0, lengths, 1)[:, None]
        margins = np.where(lengths > 0, units @ weights, -np.inf)
        yield (lists.losses[reference] if high > low else 1), lists.losses[low:high], units, margins


@pytest.mark.parametrize("winner", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_row_terms_are_never_below_the_formula(design_of, ragged, seed, winner):
    lists, weights = ragged(seed, width=4), np.random.default_rng(seed).normal(0, 3, 4)
    design = design_of(lists)
    rivals = (
        charges.against_winner(design, weights)
        if winner
        else charges.against_best(design, -weights)
    )
    terms, _ = rivals.terms(rivals.margins(design.scores(weights)), 0.75)
    plain = [
        bounds.candidate_row_term(least, losses, margins, 0.75)
        for least, losses, _, margins in each_list(lists, rivals, weights)
    ]
    assert np.all((terms >= np.array(plain) - 1e-11) & (terms <= np.array(plain) + 2e-3))
    assert rivals.mean(terms) >= terms.mean()


def test_the_slope_is_that_of_the_mean_row_term(design_of, ragged):
    design, weights = design_of(ragged(0, width=4)), np.array([2.0, -3, 1, 4])
    rivals = charges.against_best(design, weights)

    def terms(at):
        return rivals.terms(rivals.margins(design.scores(at)), 0.5)

    steps = [terms(weights + s)[0].mean() - terms(weights - s)[0].mean() for s in 1e-6 * np.eye(4)]
    np.testing.assert_allclose(rivals.pulled_back(terms(weights)[1]), np.array(steps) / 2e-6, 1e-4)


def test_the_sampled_charge_is_that_of_gaussian_weights(design_of, ragged):
    lists, weights = ragged(2, width=4), np.array([2.0, -3, 1, 0.5])
    rivals = charges.against_best(design := design_of(lists), weights)
    drawn = weights + np.random.default_rng(0).normal(size=(20_000, 4))
    plain = [
        np.where(drawn @ units.T <= 1.25, losses, least).max(axis=1, initial=least).mean()
        for least, losses, units, _ in each_list(lists, rivals, weights)
    ]
    draws = charges.noises(rivals, 1000, 0, charges.FINAL)
    [found] = charges.mean_charges(rivals, rivals.margins(design.scores(weights)), draws, [1.25])
    assert found == pytest.approx(np.mean(plain), abs=0.004)


def test_tuning_and_the_certificate_draw_different_weights(design_of, ragged):
    rivals = charges.against_best(design_of(ragged(0)), np.ones(8))
    tuning, final = (next(charges.noises(rivals, 1, 0, p)) for p in (charges.TUNING, charges.FINAL))
    assert abs(np.corrcoef(tuning, final)[0, 1]) < 0.4
