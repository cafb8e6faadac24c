"""Routes for what a model's review asks: ranking, probabilities, weights, shares and fairness."""

from functools import partial

import numpy as np
from scipy import special

from errbound.arrays import Array, Bools, Floats
from errbound.audit.route import UNITS, Edge, Generator, Route
from errbound.guarantee.certificate import Certificate
from errbound.results.evaluation import evaluate
from errbound.results.sampling import sample
from errbound.simulate.claims import Claim


def _rare_class(rng: Generator, delta: float, steps: int = 0) -> Claim:
    """Negative scores are uniform on [0, 1], and positive ones on [0, 2]. The rows are sorted."""
    scores = np.append(2 * rng.random(100), rng.random(1000))
    truth = np.arange(1100) < 100
    if steps:
        scores = np.floor(scores * steps)
    order = np.argsort(scores)
    return evaluate("auc", truth[order], scores[order], delta=delta).main, 0.75


def _ranked_groups(rng: Generator, delta: float) -> Claim:
    """A patient has one class. Large groups are easy, and count no more than small, hard ones."""
    is_large = rng.random(400) < 0.5
    is_sick = rng.random(400) < 0.3
    groups = np.repeat(np.arange(400), np.where(is_large, 8, 1))
    levels = rng.normal(size=400) + is_sick * np.where(is_large, 3.0, 0.0)
    certificate = evaluate("auc", is_sick[groups], levels[groups], groups=groups, delta=delta).main
    return certificate, (0.5 + special.ndtr(3 / 2**0.5)) / 2


def _wins_or_loses(rng: Generator, delta: float) -> Claim:
    """A sick patient outscores every healthy one, or none. Sizes differ, so dealing counts."""
    area = rng.uniform(0.6, 0.9)
    is_sick = rng.random(1000) < 0.5
    groups = np.repeat(np.arange(1000), rng.integers(1, 6, 1000))
    levels = is_sick * np.where(rng.random(1000) < area, 1, -1)
    return evaluate("auc", is_sick[groups], levels[groups], groups=groups, delta=delta).main, area


def _brier(rng: Generator, delta: float) -> Claim:
    probabilities = rng.random(400)
    truth = rng.random(400) < probabilities
    return evaluate("brier", truth, probabilities, delta=delta).main, 1 / 6


def _top_k(rng: Generator, delta: float) -> Claim:
    """The true class ranks at random among five."""
    truth = rng.integers(5, size=400)
    return evaluate("top-3-error", truth, rng.random((400, 5)), delta=delta).main, 0.4


def _selection_rate(rng: Generator, delta: float) -> Claim:
    truth, selected = rng.random((2, 400)) < 0.3
    return evaluate("selection-rate", truth, selected, positive=True, delta=delta).main, 0.3


def _fairness(rng: Generator, delta: float) -> list[Claim]:
    """Three segments differ in their share of positives, and in both kinds of mistake."""
    positives = np.array([0.5, 0.3, 0.4])
    rates = {"recall": np.array([0.9, 0.7, 0.8]), "false-positive rate": np.array([0.1, 0.3, 0.2])}
    rates["selection rate"] = positives * rates["recall"]
    rates["selection rate"] += (1 - positives) * rates["false-positive rate"]
    segment = rng.choice(3, 1500, p=[0.6, 0.3, 0.1])
    truth = rng.random(1500) < positives[segment]
    chance = np.where(truth, rates["recall"][segment], rates["false-positive rate"][segment])
    results = evaluate("fairness", truth, rng.random(1500) < chance, by=segment, delta=delta)
    claims: list[Claim] = []
    for name, values in rates.items():
        claims.append((results[f"gap in {name}"], float(np.ptp(values))))
        claims.append((results[f"ratio of {name}"], float(values.min() / values.max())))
        claims += [(results[str(place)][name], float(values[place])) for place in range(3)]
    return claims


def _heavy_mistakes(rng: Generator, delta: float, grouped: bool) -> Claim:
    """One row in 50 weighs 20 times as much as the others, and is wrong far more often."""
    heavy = rng.random(600) < 0.02
    wrong = rng.random(600) < np.where(heavy, 0.8, 0.05)
    rows = np.repeat(np.arange(600), rng.integers(1, 4, 600)) if grouped else np.arange(600)
    certificate = evaluate(
        "loss",
        wrong[rows],
        groups=rows if grouped else None,
        sample_weight=np.where(heavy, 20, 1)[rows],
        max_weight=20,
        delta=delta,
    ).main
    return certificate, (0.4 * 0.8 + 0.98 * 0.05) / (0.4 + 0.98)


def _at_the_limit(bad: Bools, delta: float) -> Certificate:
    weights = np.full(len(bad), 3.0)
    return evaluate("loss", bad, sample_weight=weights, max_weight=3, delta=delta).main


def _from_a_pool(rng: Generator, delta: float, misleading: bool) -> list[Claim]:
    """A tenth of the pool is wrong: the rows that the model is least sure of, or most."""
    confidence = np.linspace(0.5, 1, 2000)
    is_right = confidence < 0.95 if misleading else confidence > 0.55
    drawn = sample(confidence, 200, seed=int(rng.integers(2**40)))
    results = evaluate(
        "score", is_right[drawn.rows], sample_weight=drawn, delta=delta, two_sided=True
    )
    return [(results.main, float(is_right.mean()))]


def _tasks(rng: Generator, delta: float, sizes: Floats, shares: Floats, graded: bool) -> Claim:
    """The tasks differ in difficulty, and their rows are sorted by their results."""
    means = np.linspace(0.1, 0.6, len(sizes))
    task = np.repeat(np.arange(len(sizes)), sizes.astype(int))
    losses: Array = rng.beta(2 * means[task], 2 - 2 * means[task])
    if not graded:
        losses = rng.random(len(task)) < means[task]
    order = np.lexsort((losses, task))
    results = evaluate(
        "loss",
        losses[order],
        by=task[order],
        overall=dict(enumerate(shares.tolist())),
        overall_only=True,
        delta=delta,
    )
    return results.main, float(means @ shares / shares.sum())


def _one_share(bad: Bools, delta: float) -> Certificate:
    """Shares in proportion to the sizes, too small for blocks."""
    task = np.arange(UNITS) % 20
    shares = dict.fromkeys(range(20), 1.0)
    return evaluate("loss", bad, by=task, overall=shares, overall_only=True, delta=delta).main


_SIZES = np.array([200, 250, 300, 350, 400])
_SHARES = np.array([1.0, 1, 2, 2, 4])
ROUTES = {
    "auc-blocks": Route("100 positives in 1,100 sorted rows", _rare_class),
    "auc-blocks-coarse": Route("the same, with four scores", partial(_rare_class, steps=2)),
    "auc-groups": Route("400 patients, the easy ones larger", _ranked_groups),
    "auc-groups-extreme": Route("1,000 patients who win all pairs or none", _wins_or_loses),
    "metric-brier": Route("400 rows", _brier),
    "metric-top-k-error": Route("400 rows of five classes", _top_k),
    "metric-selection-rate": Route("400 rows", _selection_rate),
    "metric-fairness": Route("15 claims on three segments at once", _fairness),
    "weights": Route("a few heavy rows, mostly wrong", partial(_heavy_mistakes, grouped=False)),
    "weights-groups": Route("the same, in groups", partial(_heavy_mistakes, grouped=True)),
    "worst-weights": Route("100 outcomes of the greatest weight", Edge(_at_the_limit)),
    "sample": Route("200 draws from a pool", partial(_from_a_pool, misleading=False)),
    "sample-misled": Route(
        "the same, sure of its mistakes", partial(_from_a_pool, misleading=True)
    ),
    "run-blocks": Route(
        "five sorted tasks of graded losses, with declared shares",
        partial(_tasks, sizes=_SIZES, shares=_SHARES, graded=True),
    ),
    "run-blocks-binary": Route(
        "the same, of 0 and 1", partial(_tasks, sizes=_SIZES, shares=_SHARES, graded=False)
    ),
    "worst-shares": Route("20 small tasks with rare errors", Edge(_one_share, lucky=0)),
}
