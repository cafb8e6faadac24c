"""Routes for whole runs, pass@k, topics, AUC and macro-F1."""

from functools import partial
from pathlib import Path

import numpy as np

from errbound.arrays import Bools
from errbound.audit.comparing import compared_tables, names_no_best, tied_scores
from errbound.audit.metrics import true_metrics
from errbound.audit.route import UNITS, Edge, Generator, Route
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.io.trec import Topics
from errbound.results.certify import certify_auc, certify_pass_at, certify_predictions, certify_run
from errbound.results.comparison import compare
from errbound.results.files.of_metrics import certify_scored_topics
from errbound.simulate.claims import Claim

_SIZES, _RATES = np.array([20, 60, 300]), np.array([0.6, 0.3, 0.05])


def _alike(bad: Bools, delta: float, weighting: str) -> Certificate:
    """Tasks of one mean spread their total most."""
    tasks = np.arange(UNITS) % 4
    return certify_run(bad, tasks, delta, weighting=weighting, overall_only=True).overall


def _unlike(rng: Generator, delta: float, weighting: str) -> list[Claim]:
    """The small tasks are the hard ones, so the weighting matters."""
    tasks = np.repeat(np.arange(3), _SIZES)
    losses = (rng.random(len(tasks)) < _RATES[tasks]) * 0.9 + 0.1
    result = certify_run(losses, tasks, delta, weighting=weighting)
    means = _RATES * 0.9 + 0.1
    average = np.average(means, weights=_SIZES if weighting == "size" else None)
    return [(result.overall, float(average)), *zip(result.tasks.values(), means, strict=True)]


def _shared(rng: Generator, delta: float) -> Claim:
    """Eight tasks are copies of one, as when they ask the same questions."""
    rate = rng.uniform(0.2, 0.5)
    (tasks, items) = np.divmod(np.arange(8 * 40), 40)
    wrong = (rng.random(40) < rate)[items]
    return certify_run(wrong, tasks, delta, items, overall_only=True).overall, rate


def _collapsed_task(rng: Generator, delta: float) -> bool:
    """The challenger gains on average and loses 40 points in one task, so it must not pass."""
    tasks = np.repeat(np.arange(5), 200)
    rates = np.where(tasks[:, None] == 0, [0.7, 0.3], [0.5, 0.75])
    scores = rng.random(rates.shape) < rates
    gate = compare(None, delta, scores=scores, tasks=tasks, baseline=0, margin=0.02).gate
    assert gate is not None
    return not gate.passed


def _tasks_on_the_margin(rng: Generator, delta: float, beyond: float) -> bool:
    """Three tasks are exactly on the margin, and the first is `beyond` it by so much."""
    tasks = np.repeat(np.arange(4), 300)
    margin = rng.uniform(0.01, 0.05)
    rates = 0.4 + np.c_[np.zeros(len(tasks)), margin + beyond * (tasks == 0)]
    losses = rng.random(rates.shape) < rates
    gate = compare(losses, delta, tasks=tasks, baseline=0, margin=margin).gate
    assert gate is not None
    if beyond == 0:
        return gate.outcome != "worse"
    return not gate.passed and all(guard.slice == "0" for guard in gate.failed_guards)


def _users_in_runs(rng: Generator, delta: float) -> bool:
    """Two equal models' runs, in whose two tasks the same users have five items each."""
    user, place, old, new = tied_scores(rng)
    tables = {
        f"{model}/{task}.csv": {"id": np.arange(200), "user_id": user[rows], "score": scores[rows]}
        for model, scores in (("old", old), ("new", new))
        for task, rows in (("a", place < 5), ("b", place >= 5))
    }
    return names_no_best(compared_tables(tables, delta))


def _always_or_never(bad: Bools, delta: float) -> Certificate:
    return certify_pass_at(np.repeat(~bad, 4), np.repeat(np.arange(UNITS), 4), 2, delta)


def _pass_at(rng: Generator, delta: float) -> Claim:
    """An item's chance is uniform, so pass@3 is 3/4."""
    items = np.repeat(np.arange(300), rng.integers(3, 9, 300))
    return certify_pass_at(rng.random(len(items)) < rng.random(300)[items], items, 3, delta), 0.75


def _topics(bad: Bools, delta: float) -> Certificate:
    scores = {"MRR": np.where(bad, 0, 0.5).tolist()}
    topics = Topics([*map(str, range(UNITS))], scores, [], Path())
    return certify_scored_topics(topics, BoundOptions(delta))[0]


def _all_or_no_pairs(bad: Bools, delta: float) -> Certificate:
    """A positive row beats every negative one or none, so further negatives tell nothing."""
    scores = np.append(np.where(bad, -1, 1), np.zeros(10 * UNITS))
    return certify_auc(scores != 0, scores, delta, positive=True)


def _macro_f1(rng: Generator, delta: float) -> Claim:
    """With two classes every error counts for both, so their F1 move together."""
    joint = np.array([[60, 10], [10, 20]]) / 100
    truth, predicted = np.divmod(rng.choice(4, 300, p=joint.ravel()), 2)
    [certificate] = certify_predictions(truth, predicted, delta, metric="macro-f1", classes=[0, 1])
    return certificate, float(true_metrics(joint)["f1"].mean())


ROUTES = {
    "worst-run": Route("four tasks weighted by size", Edge(partial(_alike, weighting="size"))),
    "run-alike": Route("four tasks of equal weight", Edge(partial(_alike, weighting="equal"))),
    "run-equal": Route("small hard tasks, equal weights", partial(_unlike, weighting="equal")),
    "run-size": Route("small hard tasks, weighted by size", partial(_unlike, weighting="size")),
    "run-shared": Route("eight tasks with the same items", _shared),
    "gate-tasks-collapse": Route("1 of 5 tasks has collapsed", _collapsed_task),
    "gate-tasks-worse": Route(
        "4 tasks exactly on the margin", partial(_tasks_on_the_margin, beyond=0)
    ),
    "gate-tasks-pass": Route(
        "1 of 4 tasks just past the margin", partial(_tasks_on_the_margin, beyond=1e-9)
    ),
    "compare-file-runs": Route("2 equal runs of 2 tasks, with 40 users", _users_in_runs),
    "worst-pass-at": Route("items that always or never pass", Edge(_always_or_never, 1, 0)),
    "pass-at": Route("300 items of 3 to 8 samples", _pass_at),
    "worst-topics": Route("topics found second, or not at all", Edge(_topics, 0.5, 0)),
    "metric-auc": Route("positives that win all pairs or none", Edge(_all_or_no_pairs, 1, 0)),
    "worst-auc": Route("the same, nearly all winning", Edge(_all_or_no_pairs, 1, 0, lucky=0)),
    "metric-macro-f1": Route("300 rows, two classes", _macro_f1),
}
