"""Each compiled trainer against a plain statement of it, or against another library."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from errbound import CandidateLists
from errbound.rerank import boosting, loglinear, maxmargin, perceptron
from errbound.rerank.model import probabilities


def blocks(lists):
    X = lists.features.toarray()
    return [(X[a:b], lists.losses[a:b]) for a, b in pairwise(lists.starts)]


def test_loglinear_over_the_label_set_is_logistic_regression(design_of):
    X, y = load_iris(return_X_y=True)
    features = sparse.kron(X, sparse.eye(3))  # one copy of the columns for each class
    wrong = (y[:, None] != np.arange(3)).ravel()
    design = design_of(CandidateLists(features, np.arange(0, 451, 3), wrong))
    [weights] = loglinear.path(design, [0.5], tolerance=1e-14)
    peer = LogisticRegression(C=1.0, fit_intercept=False, tol=1e-10, max_iter=5000).fit(X, y)
    np.testing.assert_allclose(weights.reshape(4, 3).T, peer.coef_, atol=2e-3)
    shares = probabilities(design.scores(weights), design.starts).reshape(-1, 3)
    np.testing.assert_allclose(shares, peer.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_perceptron_returns_the_mean_of_its_weights(design_of, ragged, seed):
    lists = ragged(seed, indicators=True, levels=(0, 1.0))
    weights, history = np.zeros(8), []
    for X, losses in blocks(lists) * 3:
        if len(set(losses)) > 1:
            scores = X @ weights
            best, rival = (np.where(losses == k, scores, -np.inf).argmax() for k in (0, 1))
            weights = weights + (X[best] - X[rival]) * (scores[rival] >= scores[best])
        history.append(weights)
    [found] = perceptron.path(design_of(lists), [3])
    np.testing.assert_allclose(found, np.mean(history, axis=0), atol=1e-12)


def pairs_of(lists, design):
    """Return each rival's difference from its list's reference, and its regret."""
    X, rivals = lists.features.toarray(), np.flatnonzero(design.regrets > 0)
    return X[design.each_row(design.references())[rivals]] - X[rivals], design.regrets[rivals]


@pytest.mark.parametrize("seed", range(3))
def test_the_sparse_update_boosts_as_recomputing_everything_does(design_of, ragged, seed):
    lists = ragged(seed, count=200, width=150, indicators=True)
    gaps, regrets = pairs_of(lists, design := design_of(lists))
    weights = np.zeros(150)
    for _ in range(40):
        losses = regrets * np.exp(-gaps @ weights)
        up, down, extra = losses @ (gaps > 0), losses @ (gaps < 0), boosting.SMOOTHING * sum(losses)
        best = np.abs(np.sqrt(up) - np.sqrt(down)).argmax()
        weights[best] += np.log((up[best] + extra) / (down[best] + extra)) / 2
    [found] = boosting.path(design, [40])
    np.testing.assert_allclose(found, weights, atol=1e-5)


def test_boosting_real_features_reaches_the_least_exponential_loss(design_of, ragged):
    gaps, regrets = pairs_of(lists := ragged(0, count=150), design := design_of(lists))

    def loss(weights):
        return regrets @ np.exp(-gaps @ weights)

    losses = [loss(weights) for weights in boosting.path(design, [1, 4, 16, 256])]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] == pytest.approx(optimize.minimize(loss, np.zeros(8)).fun, rel=1e-4)


def test_maxmargin_solves_the_quadratic_program(design_of, ragged):
    gaps, regrets = pairs_of(lists := ragged(1, count=25), design := design_of(lists))
    owners = np.eye(25)[design.each_row(np.arange(25))[design.regrets > 0]]
    constraint = optimize.LinearConstraint(np.hstack([gaps, owners]), lb=regrets)
    peer = optimize.minimize(
        lambda v: 0.5 * v[:8] @ v[:8] + v[8:].sum(),
        np.r_[np.zeros(8), np.ones(25)],
        bounds=[(None, None)] * 8 + [(0, None)] * 25,
        constraints=constraint,
        method="SLSQP",
        tol=1e-12,
    )
    [found] = maxmargin.path(design, [0.5], tolerance=1e-12, epochs=5000)
    np.testing.assert_allclose(found, peer.x[:8], atol=1e-4)
