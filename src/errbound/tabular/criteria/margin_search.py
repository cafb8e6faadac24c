"""Making the margin bounds as low as they go. Nothing here needs to be exact."""

import math
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Floats
from errbound.guarantee.evidence.all_rows import Vote
from errbound.tabular.criteria.complexity import charges, leads, vote_terms
from errbound.tabular.learners.classical.additive import Additive
from errbound.tabular.learners.classical.hyperplanes import Hyperplanes, from_real
from errbound.tabular.learners.classical.rows import EncodedRows

# Declared beforehand and paid for. The posterior's own length is free.
THETAS = tuple(step / 2 for step in range(7))
PRIOR_LENGTHS = (0.0, *(4.0**power for power in range(1, 8)))

_LENGTHS = tuple(2 ** (power / 2) for power in range(15))
_VOTERS = (1, 3, 7, 15, 31, 63)
_SAMPLE = 20_000  # scores that steer a search


def _rough_bound(charge: float, nats: float, n: int, theta: float) -> float:
    """Return a smooth stand-in for the bound."""
    from scipy import special

    c = nats / n
    return float((charge + math.sqrt(2 * charge * (1 - charge) * c) + c) / special.ndtr(theta))


def _sample(model: Hyperplanes, rows: EncodedRows) -> tuple[Floats, Floats, Floats]:
    some = slice(None, None, -(-len(rows.y) * rows.classes // _SAMPLE))
    features = rows.features(model.basis)[some]
    return features, np.linalg.norm(features, axis=1), rows.y[some]


def _direction(model: Hyperplanes) -> Floats:
    return np.asarray(model.weights / (np.linalg.norm(model.weights) or 1))


def best_scale(model: Hyperplanes, rows: EncodedRows, nats: float) -> Hyperplanes:
    """Keep the classifier, and choose its length and theta under a prior centred on 0."""
    features, lengths, y = _sample(model, rows)
    unit_leads = leads(features @ _direction(model), lengths, y)

    def bound(length: float, theta: float) -> float:
        charge = charges(length * unit_leads, theta).mean()
        return _rough_bound(charge, nats + length**2 / 2, rows.units, theta)

    length = min(_LENGTHS, key=lambda length: bound(length, 0))
    options = [(length * factor, theta) for factor in (1, 1.5) for theta in THETAS[:4]]
    length, theta = min(options, key=lambda option: bound(*option))
    return replace(model, unit=length / float(np.linalg.norm(model.weights) or 1), theta=theta)


def descend(pilot_model: Hyperplanes, rows: EncodedRows, nats: float) -> Hyperplanes:
    """Minimise the bound over the weights, under a prior along the pilot slice's model."""
    from scipy import optimize

    features, lengths, y = _sample(pilot_model, rows)
    direction = _direction(pilot_model)
    unit_leads = leads(features @ direction, lengths, y)

    def unmoved(length: float, theta: float) -> float:
        return _rough_bound(charges(length * unit_leads, theta).mean(), nats, rows.units, theta)

    starts = sorted(
        min((unmoved(length, theta), length, theta) for theta in THETAS)
        for length in PRIOR_LENGTHS[1:]
    )
    # A long prior is the better start, and a short one leaves the weights room to move.
    shorter = [start for start in starts if start[1] <= 64][:1]
    candidates = []
    for _, length, theta in {starts[0], *shorter, (1.0, 0.0, 0.0)}:
        centre = length * direction
        objective = _objective(features, lengths, y, centre, theta, nats, rows.units)
        start = (centre if length else 4 * direction).ravel()
        best = optimize.minimize(
            objective, start, jac=True, method="L-BFGS-B", options={"maxfun": 25}
        )
        model = from_real(pilot_model.basis, best.x.reshape(centre.shape))
        candidates.append(((best.fun, length), replace(model, centre=centre, theta=theta)))
    return min(candidates, key=lambda pair: pair[0])[1]


def _objective(
    features: Floats, lengths: Floats, y: Floats, centre: Floats, theta: float, nats: float, n: int
) -> Callable[[Floats], tuple[float, Floats]]:
    from scipy import special

    rows, scale = np.arange(len(y)), math.sqrt(2) * np.maximum(lengths, 1e-9)[:, None] * len(y)

    def value_and_gradient(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(centre.shape)
        row_leads = leads(features @ weights, lengths, y)
        row_charges = charges(row_leads, theta)
        q, spent = float(row_charges.mean()), nats + float(np.sum((weights - centre) ** 2)) / 2
        pulls = np.exp(-np.minimum((theta - row_leads) ** 2, 1000) / 2) / math.sqrt(2 * math.pi)
        pulls *= (row_charges < 1)[:, None] / scale
        pulls[rows, y] -= pulls.sum(axis=1)
        root = math.sqrt(2 * q * (1 - q) * spent / n) + 1e-12
        by_charge, by_nats = 1 + (1 - 2 * q) * spent / n / root, (1 + q * (1 - q) / root) / n
        gradient = by_charge * features.T @ pulls + by_nats * (weights - centre)
        # Times n, so that the optimiser's tolerances are in rows.
        return n * _rough_bound(q, spent, n, theta), n * gradient.ravel() / special.ndtr(theta)

    return value_and_gradient


def best_vote(model: Additive, rows: EncodedRows, nats: float) -> Vote:
    """Choose how many voters to draw and their threshold. The theorem pays for both."""
    from scipy import special

    def bound(vote: Vote) -> float:
        spent = nats + vote.voters * vote.kl + 3 * math.log(vote.voters)
        caught = special.bdtr(vote.threshold, vote.voters, 0.5)
        return float(_rough_bound(vote.charge, spent, rows.units, math.inf) / caught)

    pairs = {
        (size, min(size // 2 + extra * math.isqrt(size) // 2, size - 1))
        for size in _VOTERS
        for extra in range(3)
    }
    return min((vote_terms(model, rows, *pair) for pair in sorted(pairs)), key=bound)
