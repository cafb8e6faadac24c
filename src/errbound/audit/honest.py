"""Samples as honest users have them: sorted, with copied rows, or with rounded scores.

Under the default options none of these may do harm, and no notice excuses a false claim. `invalid`
runs the same trials with the user vouching that there is no such thing.
"""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

from errbound import goals
from errbound.arrays import Floats, Ints
from errbound.audit.fitting import coin_flips, rows_of_patients
from errbound.audit.goals import COST, true_value_on_scores
from errbound.audit.route import PATIENT_ERROR, Generator, Route, patients
from errbound.data.candidates import CandidateLists
from errbound.goals.decision import AnyGoal
from errbound.goals.from_scores import certify_goal, certify_threshold
from errbound.guarantee.certificate import Certificate
from errbound.rerank.reranker import CertifiedReranker
from errbound.results.estimators import certify_estimator, certify_search
from errbound.simulate.claims import Claims
from errbound.tabular.classifier import CertifiedClassifier

Issued = tuple[Certificate, float]
_RARE = 0.1


def _sorted_labels(rng: Generator, rows: int) -> Ints:
    return np.sort(rng.random(rows) < _RARE).astype(int)


def _searched(estimator: Any, X: Any, y: Any, delta: float) -> Certificate:
    split = ShuffleSplit(n_splits=1, test_size=0.3, random_state=0)
    search = GridSearchCV(estimator, {}, cv=split, refit=False).fit(X, y)
    return certify_search(search, X, y, delta).certificate


def _sorted_search(rng: Generator, delta: float) -> Issued:
    """Of 1,850 rows, the search's own split holds out too few of the last tenth."""
    y = _sorted_labels(rng, 1850)
    always_zero = DummyClassifier(strategy="constant", constant=0)
    return _searched(always_zero, rng.standard_normal((1850, 1)), y, delta), _RARE


def _sorted_texts(rng: Generator, delta: float) -> Issued:
    """A key that ignored the texts would have few values, and at 360 rows they are unlucky."""
    texts = np.array([[f"note {number}"] for number in rng.integers(2**60, size=361)], object)
    model = CertifiedClassifier(delta, family="bayes").fit(texts[1:], _sorted_labels(rng, 360))
    return model.certificate_, 1 - _RARE if model.predict(texts[:1])[0] else _RARE


def _with_copies(rng: Generator) -> tuple[Any, Any]:
    X, y = coin_flips(rng, 5, rows=2730)
    rows = rng.permutation(np.arange(3000) % 2730)
    return X[rows], y[rows]


def copies(rng: Generator, delta: float, independent: bool = False) -> Issued:
    model = CertifiedClassifier(delta, family="forest", independent=independent)
    return model.fit(*_with_copies(rng)).certificate_, 0.5


def _copies_in_search(rng: Generator, delta: float) -> Issued:
    return _searched(KNeighborsClassifier(1), *_with_copies(rng), delta), 0.5


def _patients_in_search(rng: Generator, delta: float) -> Issued:
    """A patient's label is a coin flip, which only their own rows tell."""
    table, y, patient = rows_of_patients(rng, int(rng.integers(20, 60)))
    table = table.with_columns(patient_id=patient)
    return _searched(KNeighborsClassifier(1), table, y, delta), 0.5


def _always_zero() -> Any:
    return DummyClassifier().fit([[0]], [0])


def _copied_test_rows(rng: Generator, delta: float) -> Issued:
    X, y = coin_flips(rng, 3, rows=60)
    rows = rng.permutation(np.repeat(np.arange(60), 5))
    table = pl.DataFrame(X[rows]).with_row_index("id")
    return certify_estimator(_always_zero(), table, y[rows], delta), 0.5


def _patients_in_test(rng: Generator, delta: float) -> Issued:
    losses, patient = patients(rng)
    table = pl.DataFrame({"patient_id": patient, "x": rng.random(len(patient))})
    return certify_estimator(_always_zero(), table, losses.astype(int), delta), PATIENT_ERROR


def _copied_lists(rng: Generator, delta: float) -> Issued:
    """One of a list's two candidates is wrong, at random. There are features enough to memorise."""
    wrong = np.eye(2)[rng.integers(2, size=40)].ravel()
    lists = CandidateLists(rng.standard_normal((80, 60)), np.arange(0, 81, 2), wrong, binary=True)
    model = CertifiedReranker(delta, method="perceptron", setting=3)
    return model.fit(lists.take(rng.permutation(np.arange(200) % 40))).certificate_, 0.5


def _to_steps(scores: Floats, rng: Generator) -> Floats:
    """Round scores from 1 to 4 in one of the ways that files have them."""
    match rng.integers(4):
        case 0:
            return scores.round(2)
        case 1:
            return np.asarray(np.rint(scores * 16) / 16)
        case 2:
            return np.asarray(np.rint(scores / 0.05) * 0.05)
    return scores.astype(np.float16)


def rounded_scores(rng: Generator, delta: float, exact: bool = False) -> Issued:
    """The scores are uniform, and those in use are not rounded. The wider, the fewer ties."""
    low = rng.uniform(1, 1.1)
    width = 10 ** rng.uniform(-1, 0.4)
    scores = _to_steps(low + width * rng.random(300), rng)
    truth = np.ones(300, bool)
    result = certify_threshold(truth, scores, delta, positive=True, recall=0.99, exact=exact)
    return result.certificate, min(1 - (result.threshold - low) / width, 1)


def _rounded_alarms(rng: Generator, delta: float) -> Issued:
    low = rng.uniform(1, 1.1)
    width = 10 ** rng.uniform(-1, 0.4)
    scores = _to_steps(low + width * rng.random(301), rng)
    truth = np.arange(301) == 0
    result = certify_threshold(truth, scores, delta, positive=True, false_positive_rate=0.01)
    return result.certificate, max(1 - (result.threshold - low) / width, 0)


def _rounded_for_goal(rng: Generator, delta: float, goal: AnyGoal) -> Claims:
    """Scores have one decimal, and class 1 is likely in the lower half of each step alone.

    So a threshold on a step itself loses the best half of the rows that were counted there.
    """
    scores = (np.arange(400) + 0.5) / 400
    chance = np.where(scores < scores.round(1), np.sqrt(scores), scores**3)
    points = rng.integers(400, size=3000)
    y = (rng.random(3000) < chance[points]).astype(int)
    with suppress(goals.Unproven):
        result = certify_goal(goal, y, scores[points].round(1), delta, positive=1)
        return [(result.certificate, true_value_on_scores(goal, result, scores, chance))]
    return True  # a refusal claims nothing


_ROUNDED_GOALS: dict[str, AnyGoal] = {
    "precision": goals.Precision(0.75, 1),
    "abstain": goals.Abstain(0.22),
    "sets": goals.Sets(0.9),
    "cost": COST,
}
ROUTES = {
    "search-sorted": Route("ShuffleSplit on 1,850 rows sorted by label", _sorted_search),
    "fit-sorted-texts": Route("360 distinct texts sorted by label", _sorted_texts),
    "fit-copies": Route("9% of 3,000 rows are copies", copies),
    "search-copies": Route("9% of 3,000 rows are copies", _copies_in_search),
    "search-found-group": Route("20 to 59 patients, known only by patient_id", _patients_in_search),
    "estimator-copies": Route("60 rows in five numbered copies", _copied_test_rows),
    "estimator-found-group": Route("50 patients, known only by patient_id", _patients_in_test),
    "rerank-copies": Route("40 lists of noise in five copies", _copied_lists),
    "threshold-rounded": Route("recall on 300 scores, rounded in four ways", rounded_scores),
    "threshold-rounded-fpr": Route("false positives on such scores", _rounded_alarms),
    **{
        f"goal-{name}-rounded": Route(
            "3,000 scores with one decimal", partial(_rounded_for_goal, goal=goal)
        )
        for name, goal in _ROUNDED_GOALS.items()
    },
}
