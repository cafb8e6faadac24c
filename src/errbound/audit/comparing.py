"""The statements of a comparison, each of which spends its own delta."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import NormalDist
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from errbound.arrays import Array, Bools, Floats
from errbound.audit.defaults import as_csv
from errbound.audit.route import UNITS, Edge, Generator, Route, any_rate
from errbound.errors import InputError
from errbound.guarantee.certificate import IF_IN_RANGE, Certificate
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.results.comparison import compare
from errbound.results.standings import Comparison
from errbound.results.unit_matrix import UnitMatrix
from errbound.simulate.claims import Claim, Claims


def _leaderboard(rng: Generator, delta: float, kind: str, means: Floats) -> Comparison:
    """Model j is named "j". The models err independently, which makes a leader flatter most."""
    if kind == "groups":
        groups = np.repeat(np.arange(60), 4)
        rates = rng.beta(means, 1 - means, (60, len(means)))[groups]
        return compare(rng.random(rates.shape) < rates, delta, groups)
    shape = (200, len(means))
    losses = rng.beta(means, 1 - means, shape) if kind == "graded" else rng.random(shape) < means
    return compare(losses, delta)


def _verdict(rng: Generator, delta: float, kind: str) -> bool:
    """Two models are equally good, so naming either the better is false."""
    return _leaderboard(rng, delta, kind, np.full(2, any_rate(rng))).best is None


def _best(rng: Generator, delta: float, kind: str) -> bool:
    """All are equally good, so any given one is a best model and must stay."""
    given = str(rng.integers(3))
    return given in _leaderboard(rng, delta, kind, np.full(3, any_rate(rng))).may_be_best


def _intervals(rng: Generator, delta: float, kind: str, differences: bool = False) -> Claims:
    means = any_rate(rng) + rng.uniform(0, 0.04, 3)
    standings = _leaderboard(rng, delta, kind, means).standings
    claims = list[Claim]()
    leader = means[int(standings[0].name)]
    for standing in standings:
        mean = means[int(standing.name)]
        if not differences:
            claims.append((standing.certificate, mean))
        elif standing.difference:
            claims.append((standing.difference, mean - leader))
    return claims


def _ranks(rng: Generator, delta: float, kind: str) -> bool:
    """All are equally good, so any of them may be given any rank."""
    standings = _leaderboard(rng, delta, kind, np.full(3, any_rate(rng))).standings
    return all(standing.ranks == (1, 3) for standing in standings)


def _slice_verdicts(rng: Generator, delta: float) -> bool:
    result = compare(rng.random((1200, 2)), delta, by=np.arange(1200) % 3)
    return all(part.best is None for part in result.slices.values())


def _tasks(rng: Generator, delta: float, weighting: str) -> Claims:
    """Each model is much the better at one of two tasks, whose sizes are fixed."""
    means = np.repeat([[0.1, 0.4], [rng.uniform(0.5, 0.6), 0.1]], [180, 120], axis=0)
    losses = rng.random(means.shape) < means
    tasks = np.arange(300) >= 180
    leader, other = compare(losses, delta, tasks=tasks, weighting=weighting).standings
    truth = (means if weighting == "size" else means[[0, -1]]).mean(axis=0)
    assert other.difference is not None
    return other.difference, truth[int(other.name)] - truth[int(leader.name)]


def _gate(rng: Generator, delta: float, beyond: tuple[float, ...], graded: bool = False) -> bool:
    """In each slice, the challenger is worse by the margin and that much more.

    At 0 it is exactly on the margin, and "proven worse" is false. A hair above, a pass is.
    """
    by = np.repeat(np.arange(len(beyond)), 600)
    margin = rng.uniform(0.01, 0.05)
    means = rng.uniform(0.3, 0.5) + np.c_[np.zeros(len(by)), margin + np.array(beyond)[by]]
    losses = rng.beta(means, 1 - means) if graded else rng.random(means.shape) < means
    gate = compare(losses, delta, baseline=0, margin=margin, by=by if by[-1] else None).gate
    assert gate is not None
    checks = zip(gate.checks, beyond, strict=True)
    wrongly_failed = any(check.outcome == "worse" and more <= 0 for check, more in checks)
    return not (wrongly_failed or (gate.passed and max(beyond) > 0))


def _on_the_margin(rng: Generator, delta: float, hair: float) -> bool:
    """The tasks' average is on the margin, or a `hair` past it.

    For a pass, the tasks differ, though too little for one to fail the gate. For a failure, every
    one is on the margin.
    """
    sizes = [150, 60, 100, 40]
    tasks = np.repeat(np.arange(4), sizes)
    shortfalls = 0.03 + hair + (np.array([0.02, -0.03, -0.02, 0.03]) if hair else np.zeros(4))
    rates = rng.uniform(0.3, 0.6, 4)
    losses = rng.binomial(5, np.c_[rates, rates + shortfalls][tasks]) / 5
    gate = compare(losses, delta, baseline=0, margin=0.03, tasks=tasks).gate
    assert gate is not None
    return gate.outcome != ("passed" if hair else "worse")


def _suite(rng: Generator, delta: float, fall: float) -> bool:
    """The gate is to be right nine times in ten, at the usual delta, on a usual suite.

    A miss counts with probability 10 delta, so this is caught if over a tenth of the trials miss.
    """
    tasks = np.repeat(np.arange(8), 100)
    chances = np.repeat(rng.beta(0.09, 0.06, (800, 1)), 2, axis=1)  # 0.6, and seldom in between
    chances[(tasks == 0) & (rng.random(800) < fall / 0.6), 1] = 0
    scores = rng.binomial(5, chances) / 5
    gate = compare(scores=scores, baseline=0, margin=0.02, tasks=tasks).gate
    assert gate is not None
    return gate.outcome == ("worse" if fall else "passed") or rng.random() >= 10 * delta


def _picked(rng: Generator, delta: float) -> bool:
    """Thirty candidates are just past the margin, and the luckiest is gated."""
    baseline = rng.random(400) < 0.05
    candidates = rng.random((30, 400)) < 0.15 + _HAIR
    losses = {"old": baseline, "new": candidates[candidates.sum(axis=1).argmin()]}
    return not compare(losses, delta, baseline="old", margin=0.1, candidates=30)


def _areas(rng: Generator, delta: float, rate: float, gated: bool) -> Claims:
    """Scores are normal in each class, so their true areas are known."""
    truth = rng.random(600) < rate
    areas = [0.8, 0.77 - _HAIR]
    shifts = np.sqrt(2) * np.array([NormalDist().inv_cdf(area) for area in areas])
    noise = 0.8 * rng.normal(size=(600, 1)) + 0.6 * rng.normal(size=(600, 2))
    options: dict[str, Any] = {"scores": truth[:, None] * shifts + noise, "truth": truth}
    if gated:
        return not compare(None, delta, metric="auc", baseline=0, margin=0.03, **options)
    standings = compare(None, delta, metric="auc", **options).standings
    return [(standing.certificate, areas[int(standing.name)]) for standing in standings]


def _brier(rng: Generator, delta: float) -> bool:
    """Both models have a Brier score of a third."""
    truth = rng.random(300) < 0.3
    return compare(rng.random((300, 2)), delta, truth=truth, metric="brier").best is None


def _judged(rng: Generator, delta: float) -> bool:
    """The challenger is just past the margin, and the judge passes half of its wrong answers."""
    right = rng.random((1500, 2)) < [0.8, 0.75 - _HAIR]
    judge = right | (rng.random((1500, 2)) < [0, 0.5])
    labels = np.where(rng.random((1500, 1)) < 0.2, right, np.nan)
    return not compare(None, delta, scores=labels, judge=judge, baseline=0, margin=0.05)


def _weighted(rng: Generator, delta: float, declared: bool) -> bool:
    """The challenger is better on most rows, and with weights just past the margin."""
    is_heavy = np.arange(800) < 160 if declared else rng.random(800) < 0.2
    rates = np.where(is_heavy[:, None], [0.3, 0.5 + _HAIR], [0.3, 0.2])
    options: dict[str, Any] = {"sample_weight": np.where(is_heavy, 4, 1), "max_weight": 4}
    if declared:
        options = {"tasks": is_heavy.astype(int), "weighting": {0: 0.5, 1: 0.5}}
    return not compare(rng.random((800, 2)) < rates, delta, baseline=0, margin=0.05, **options)


def _shown_interval(rng: Generator, delta: float) -> bool:
    """The challenger is 0.1 worse, a hair from the margin, so either bound may be the false one.

    This reads the gate's table as a user does.
    """
    margin = 0.1 + float(rng.choice([-_HAIR, _HAIR]))
    losses = rng.beta([0.08, 0.1], [0.12, 0.1], (600, 2))
    gate = compare(losses, delta, baseline=0, margin=margin, range=(0, 1)).gate
    assert gate is not None
    heads, row = gate.table()
    _, lower, _, upper = row[heads.index("truly")].split()
    return float(lower) <= 0.1 <= float(upper)


def _with_gaps(rng: Generator, rates: list[float], lost: list[float]) -> Floats:
    """Return 1,000 scores of 0 or 1 for each model, of which some share is lost at random."""
    scores = (rng.random((1000, len(rates))) < rates).astype(np.float64)
    return np.where(rng.random(scores.shape) < lost, np.nan, scores)


def _gaps_pass(rng: Generator, delta: float) -> bool:
    """The challenger is four points worse, and the baseline lost a tenth of its results."""
    scores = _with_gaps(rng, [0.8, 0.76], [0.1, 0])
    gate = compare(None, delta, scores=scores, missing="worst", baseline=0, margin=0.02).gate
    assert gate is not None
    return not gate.passed


def _gaps_worse(rng: Generator, delta: float) -> bool:
    """The challenger is as good as the baseline, and lost a tenth of its results."""
    scores = _with_gaps(rng, [0.8, 0.8], [0, 0.1])
    gate = compare(None, delta, scores=scores, missing="worst", baseline=0).gate
    assert gate is not None
    return gate.outcome != "worse"


def _gaps_best(rng: Generator, delta: float) -> bool:
    """The best model has the most gaps."""
    scores = _with_gaps(rng, [0.6, 0.55, 0.5], [0.4, 0.3, 0])
    return "0" in compare(None, delta, scores=scores, missing="worst").may_be_best


def _gaps_intervals(rng: Generator, delta: float, differences: bool = False) -> Claims:
    """The first model loses only right answers and the second only wrong ones, so ends are met."""
    rates = np.array([0.6, 0.5, 0.55])
    scores = _with_gaps(rng, rates.tolist(), [0, 0, 0])
    scores[(scores == [1, 0, -1]) & (rng.random(scores.shape) < 0.2)] = np.nan
    standings = compare(None, delta, scores=scores, missing="worst").standings
    if not differences:
        return [(standing.certificate, rates[int(standing.name)]) for standing in standings]
    leader = rates[int(standings[0].name)]
    return [(s.difference, rates[int(s.name)] - leader) for s in standings if s.difference]


def _gaps_hide_errors(bad: Bools, delta: float) -> Certificate:
    """Every error is missing. Only the bad side can then fail, so it is given all of delta."""
    units = UnitMatrix(["model"], bad[None], (0, 1), False, at_best=np.zeros((1, UNITS), bool))
    return units.interval(0, BoundOptions(delta)).issue(delta)


def _common_items(rng: Generator, delta: float) -> bool:
    """The challenger gives no result where it fails, so it is good only on the common items."""
    scores = _with_gaps(rng, [0.8, 0.7], [0, 0])
    scores[scores[:, 1] == 0, 1] = np.nan
    result = compare(None, delta, scores=scores, missing="common", baseline=0)
    return not result or "on items that every model has" in str(result)


def compared_tables(
    tables: Mapping[str, Mapping[str, Array]], delta: float, **options: Any
) -> Comparison | None:
    """Compare files of scores as the command does by default. A refusal gives None.

    A table that is named "old/a.csv" is a task in the run "old".
    """
    from errbound.results.files.comparing import compare_files
    from errbound.results.files.request import ComparisonRequest

    request = ComparisonRequest(scores=True, delta=delta, **options)
    with TemporaryDirectory() as folder:
        for name, columns in tables.items():
            path = Path(folder, name)
            path.parent.mkdir(exist_ok=True)
            path.write_text(as_csv(columns), encoding="utf-8")
        paths = list(dict.fromkeys(Path(folder, Path(name).parts[0]) for name in tables))
        try:
            return compare_files(paths, request)
        except InputError:
            return None


def tied_scores(rng: Generator) -> tuple[Array, Array, Array, Array]:
    """Return 400 rows' sources, their places within those, and two equal models' scores."""
    source, place = np.divmod(np.arange(400), 10)
    rates = rng.beta(0.5, 0.5, (2, 40))[:, source]
    old, new = (rng.random(rates.shape) < rates).astype(int)
    return source, place, old, new


def names_no_best(result: Comparison | None) -> bool:
    return result is None or result.best is None


def _languages(rng: Generator, delta: float, by: str | None) -> bool:
    question, language, old, new = tied_scores(rng)
    columns = {"question_id": question, "lang": np.array(list("abcdefghij"))[language]}
    table = columns | {"old": old, "new": new}
    return names_no_best(compared_tables({"all.csv": table}, delta, by=by))


def _users_in_a_long_table(rng: Generator, delta: float) -> bool:
    user, _, old, new = tied_scores(rng)
    table = {
        "model": np.repeat(["old", "new"], 400),
        "id": np.tile(np.arange(400), 2),
        "user_id": np.tile(user, 2),
        "score": np.append(old, new),
    }
    return names_no_best(compared_tables({"all.csv": table}, delta))


def _epochs_in_two_files(rng: Generator, delta: float) -> bool:
    prompt, epoch, old, new = tied_scores(rng)
    tables = {
        name: {"prompt": prompt, "epoch": epoch, "score": scores}
        for name, scores in (("old.csv", old), ("new.csv", new))
    }
    return names_no_best(compared_tables(tables, delta, value="score"))


def _lost_samples(rng: Generator, delta: float) -> bool:
    """The models are equal, and a third of the baseline's samples have no result."""
    old, new = (rng.random((2, 400)) < 0.6).astype(np.float64)
    old[rng.random(400) < 1 / 3] = np.nan
    table = {"id": np.arange(400) // 4, "old": old, "new": new}
    options = {"pass_at": 1, "binary": True, "missing": "worst"}
    return names_no_best(compared_tables({"all.csv": table}, delta, **options))


def _samples_twice(rng: Generator, delta: float) -> Claims:
    """Two samples that are each listed twice look like four that agree more than they do."""
    problem, sample = np.divmod(np.arange(800), 2)
    old, new = (rng.random((2, 800)) < 0.5).astype(int)
    columns = {"problem": problem, "sample_id": sample, "old": old, "new": new}
    table = {name: np.tile(column, 2) for name, column in columns.items()}
    result = compared_tables({"all.csv": table}, delta, item="problem", pass_at=2, binary=True)
    return True if result is None else (result.certificate, 0.75)


def _rare_large_value(rng: Generator, delta: float, column: str) -> bool:
    """One value in 200 is 50, so a bound that takes them for shares must say that it does."""
    values = np.where(rng.random((2, 100)) < 0.005, 50, rng.uniform(0, 0.02, (2, 100)))
    tables = {"old.csv": {column: values[0]}, "new.csv": {column: values[1]}}
    result = compared_tables(tables, delta)
    if result is None or result.certificate.upper >= 0.005 * 50 + 0.995 * 0.01:
        return True
    return column != "cost_usd" and IF_IN_RANGE in str(result)


_HAIR = 1e-9
_KINDS = {"": "200 outcomes", "graded": "200 losses", "groups": "60 groups of 4"}
_STATEMENTS: dict[str, tuple[str, Callable[..., Claims]]] = {
    "verdict": ("2 equal models", _verdict),
    "best": ("3 equal models", _best),
    "intervals": ("3 close models", _intervals),
    "differences": ("3 close models", partial(_intervals, differences=True)),
    "ranks": ("3 equal models", _ranks),
}
ROUTES = {
    "-".join(filter(None, ("compare", kind, statement))): Route(
        f"{models}, {items}", partial(trial, kind=kind)
    )
    for kind, items in _KINDS.items()
    for statement, (models, trial) in _STATEMENTS.items()
}
ROUTES |= {
    "compare-slices": Route("2 equal models, 3 slices of 400 losses", _slice_verdicts),
    "compare-tasks": Route("2 models, 2 tasks by size", partial(_tasks, weighting="size")),
    "compare-tasks-equal": Route("2 models, 2 tasks alike", partial(_tasks, weighting="equal")),
    "gate-pass": Route("just past the margin, 600 outcomes", partial(_gate, beyond=(_HAIR,))),
    "gate-graded-pass": Route(
        "just past the margin, 600 losses", partial(_gate, beyond=(_HAIR,), graded=True)
    ),
    "gate-worse": Route("exactly on the margin, 600 outcomes", partial(_gate, beyond=(0,))),
    "gate-slices-pass": Route(
        "1 of 3 slices just past the margin", partial(_gate, beyond=(_HAIR, -0.25, -0.25))
    ),
    "gate-slices-worse": Route("4 slices exactly on the margin", partial(_gate, beyond=(0,) * 4)),
    "gate-tasks-pass": Route(
        "4 tasks whose average is just past the margin", partial(_on_the_margin, hair=_HAIR)
    ),
    "gate-tasks-worse": Route("4 tasks exactly on the margin", partial(_on_the_margin, hair=0)),
    "gate-suite-unchanged": Route("8 tasks pass nine times in ten", partial(_suite, fall=0)),
    "gate-suite-fall": Route("1 of 8 tasks falls 20 points", partial(_suite, fall=0.2)),
    "gate-candidates": Route("the luckiest of 30 just past the margin", _picked),
    "gate-auc": Route("just past the margin, 600 rows", partial(_areas, rate=0.5, gated=True)),
    "gate-auc-rare": Route("the same, with a rare class", partial(_areas, rate=0.1, gated=True)),
    "compare-auc": Route("2 close models, 600 rows", partial(_areas, rate=0.3, gated=False)),
    "compare-brier": Route("2 equal models, 300 rows", _brier),
    "gate-judge": Route("a judge that favours the challenger", _judged),
    "gate-weighted": Route("past the margin only with weights", partial(_weighted, declared=False)),
    "gate-shares": Route("past the margin only with shares", partial(_weighted, declared=True)),
    "gate-interval": Route("a hair from the margin, 600 losses", _shown_interval),
    "gate-gaps-pass": Route("a better baseline with gaps", _gaps_pass),
    "gate-gaps-worse": Route("an equal challenger with gaps", _gaps_worse),
    "gate-gaps-common": Route("a challenger whose failures are gaps", _common_items),
    "compare-gaps-best": Route("3 models, the best with most gaps", _gaps_best),
    "compare-gaps-intervals": Route("gaps that hide one kind of answer", _gaps_intervals),
    "compare-gaps-differences": Route(
        "gaps that hide one kind of answer", partial(_gaps_intervals, differences=True)
    ),
    "compare-gaps-samples": Route("2 equal models, one with lost samples", _lost_samples),
    "worst-gaps": Route("every error is missing", Edge(_gaps_hide_errors)),
    "compare-file-slices": Route(
        "40 questions in 10 languages, by language", partial(_languages, by="lang")
    ),
    "compare-file-questions": Route("40 questions in 10 languages", partial(_languages, by=None)),
    "compare-file-users": Route("a long table of 40 users' 400 items", _users_in_a_long_table),
    "compare-file-epochs": Route("two files of 40 prompts with 10 epochs", _epochs_in_two_files),
    "compare-file-samples-twice": Route("every sample listed twice", _samples_twice),
    "compare-file-amount": Route(
        "1 cost in 200 is $50, and no --range", partial(_rare_large_value, column="cost_usd")
    ),
    "compare-file-range": Route(
        "1 value in 200 is 50, and no --range", partial(_rare_large_value, column="value")
    ),
}
