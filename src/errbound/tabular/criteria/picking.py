"""Picking one classical rung by a criterion: within a fold, or on all rows by its bound."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from errbound.data.rungs import Rung, Stopwatch
from errbound.tabular.criteria.scoring import CRITERIA, LadderTask, Verdict
from errbound.tabular.families import CLASSICAL
from errbound.tabular.fitting.method import Method
from errbound.tabular.learners.budget import Budget
from errbound.tabular.learners.classical.rows import EncodedRows
from errbound.tabular.learners.classical.single import Single, alone
from errbound.tabular.learners.ladder import describe_failure
from errbound.tabular.learners.training_set import TrainingSet


class ScoredFamily(NamedTuple):
    """One family's rungs, and the best of them."""

    rungs: list[Rung]
    best: Verdict | None
    trimmed: bool = False  # by the time limit


def rows_of(training_set: TrainingSet) -> EncodedRows:
    return EncodedRows(
        training_set.x,
        training_set.y,
        training_set.starts,
        training_set.layout,
        training_set.classes,
    )


def score_family(
    fold: int,
    family: str,
    method: Method,
    rows: EncodedRows,
    pilot: EncodedRows | None = None,
    seconds: float = math.inf,
) -> ScoredFamily:
    """Score one ladder. If it fails, it is listed and puts nothing forward."""
    watch, rungs, best = Stopwatch(), dict[str, Rung](), None
    budget = Budget(seconds)
    rows = rows.between(0, rows.units)  # with its own store of features, for this thread
    try:
        plan = CLASSICAL[family].plan(pilot or rows, rows.units)
        pilot = pilot and pilot.between(0, pilot.units)
        task = LadderTask(plan, rows, method.delta, method.grouped, len(method.families), pilot)
        for verdict in CRITERIA[method.criterion].score(task):
            name, fit, penalty = verdict.name, float(verdict.fit), float(verdict.penalty)
            total = fit + penalty
            if not np.isfinite(total):
                raise FloatingPointError(f"{name} has no finite score")
            rung = Rung(
                fold, family, name, total, len(rows.y), watch.lap(), fit=fit, penalty=penalty
            )
            if name not in rungs or total < (rungs[name].score or 0):  # a short ladder repeats
                rungs[name] = rung
            if best is None or total < best.fit + best.penalty:
                best = verdict
            if budget.is_spent():  # the rungs left untried stay paid for
                break
        if best is not None:
            best.predictor.check(rows.layout, rows.classes)
    except Exception as error:
        title, why = CLASSICAL[family].title, describe_failure(error)
        rungs[title], best = Rung(fold, family, title, None, 0, watch.lap(), failure=why), None
    return ScoredFamily(list(rungs.values()), best, budget.trimmed)


def pick(
    families: Sequence[ScoredFamily], rows: EncodedRows
) -> tuple[Verdict | None, Single | None, list[Rung]]:
    """Return the lowest verdict, its model, and all the rungs with that one marked."""
    offers = [(family.best, family) for family in families if family.best is not None]
    best, home = min(offers, key=lambda pair: pair[0].fit + pair[0].penalty, default=(None, None))
    rungs = [
        dataclasses.replace(rung, weight=1.0)
        if best and family is home and rung.name == best.name
        else rung
        for family in families
        for rung in family.rungs
    ]
    return best, alone(best.predictor, rows) if best else None, rungs
