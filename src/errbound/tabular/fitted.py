"""What a fit leaves behind, beside its certificate and any preprocessor."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Array, Ints
from errbound.data import frames
from errbound.data.records import Record, as_records
from errbound.data.rungs import Rung
from errbound.data.sample import InputRows
from errbound.data.schema import Schema
from errbound.data.sparse_rows import to_sparse
from errbound.data.state import State, digest, require
from errbound.errors import InputError
from errbound.goals.least_loss import LeastLoss
from errbound.goals.rules import LikelyClasses
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.evidence.goal_fold import GoalFold, IntervalFold
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.period import Period
from errbound.guarantee.weighted import WeightedMean
from errbound.metrics.evaluation import Certificates
from errbound.report.views import LadderView
from errbound.tabular.columns import read_by_schema, read_records
from errbound.tabular.criteria.scoring import CRITERIA
from errbound.tabular.families import TITLES
from errbound.tabular.fold_model import Core, FoldModel, codes_in
from errbound.tabular.learners import logarithm
from errbound.tabular.learners.regression import Regression
from errbound.tabular.learners.sparse_encoding import Encoded
from errbound.tabular.monitoring.events import Reference
from errbound.tabular.monitoring.new_rows import NewRows
from errbound.tabular.raw_rows import from_records, require_form
from errbound.tabular.reasons.background import Background

Segments = dict[str, dict[str, Certificate]]  # by column, and then by its value

_DAMAGED = "the model's account of its folds is damaged; get a fresh copy"
_INTERVAL_FIGURES = {"coverage", "width", "mae", "rmse"}


class Stretch(State, frozen=True):
    """A part of the last period, with the kept model's figures on it."""

    first: float
    last: float
    units: int
    figures: dict[str, float]


class Ranking(State, frozen=True):
    """Estimates for the probability of one of two classes."""

    positive: str
    auc: float
    brier: float
    calibration_error: float  # the mean gap between a bin's mean probability and its rate
    mean_probability: float
    rate: float  # the class's share of the rows

    @property
    def figures(self) -> dict[str, float]:
        return {"auc": self.auc, "brier": self.brier, "calibration_error": self.calibration_error}


class Observed(State, frozen=True):
    """What the folds' models did on their own folds. None of it is certified."""

    # For each class, pooled: the rows that were predicted rightly, and all its rows.
    by_class: dict[str, tuple[int, int]] = {}  # noqa: RUF012
    by_fold: tuple[dict[str, float], ...] = ()  # a goal's or a regressor's; empty if unproven
    guessing: dict[str, float] = {}  # noqa: RUF012 (a constant's errors on a numeric target)
    by_period: tuple[Stretch, ...] = ()
    ranking: Ranking | None = None


class TableState(State, frozen=True, kw_only=True):
    """What a model's file stores of a fit."""

    core: Core
    criterion: str  # that chose the model
    ladder: tuple[Rung, ...]
    schema: Schema
    observed: Observed = Observed()
    ignored: tuple[str, ...] = ()  # columns that it was given, and did not learn from
    # For each column of segments, how many in the kept fold were paid for but are too rare to name.
    # It is empty where delta was shared equally among the segments of all columns.
    unnamed_segments: dict[str, int] = {}  # noqa: RUF012
    background: Background | None = None  # for reasons
    reference: Reference | None = None  # for a watch on shifts
    weight: str | None = None  # the name of the column of weights, if it had one
    selected: str | None = None  # the class whose rates are bounded by segment, if any are

    def __post_init__(self) -> None:
        require(self.schema.na == self.core.encoder.na, "spellings of a missing value")
        if self.background is not None:
            self.background.check(self.schema)
        if self.reference is not None:
            self.reference.check(self.schema, self.core)


class ClassifierState(TableState, frozen=True, kw_only=True, dict=True):
    classes: tuple[bool | int | float | str, ...]  # of all the rows, so maybe more than the core's
    dtype: str  # of the labels
    withheld: tuple[int, ...] = ()  # places of stand-ins in `classes`, in order of the true names

    def __post_init__(self) -> None:
        super().__post_init__()
        require(re.fullmatch(r"[<>|][biufUO]\d*", self.dtype), "type of label")
        require(set(self.core.labels) <= set(self.texts), "list of classes")
        require(set(self.withheld) <= set(range(len(self.classes))), "list of classes")

    @property
    def class_array(self) -> Array:
        dtype = np.dtype(self.dtype)
        return np.array(self.classes, dtype=str if dtype.kind == "U" else dtype)

    @cached_property
    def texts(self) -> tuple[str, ...]:
        return tuple(str(frames.text_of(value)) for value in self.class_array)

    def places(self, levels: tuple[str, ...]) -> Ints:
        """Return the place in `classes` of each class of the data that it was fitted to."""
        places = codes_in(self.texts, levels)
        unnamed = sorted(np.flatnonzero(places < 0).tolist(), key=levels.__getitem__)
        for code, place in zip(unnamed, self.withheld, strict=False):
            places[code] = place
        return places


@dataclass(frozen=True)
class FittedTable:
    """A model's state with its certificate, as the rest of this package takes it."""

    state: TableState
    certificate: Certificate
    preprocessor: Any
    estimators: tuple[Any, ...] = ()
    segments: Segments = field(default_factory=dict)
    fairness: dict[str, Certificates] = field(default_factory=dict)  # by column

    @cached_property
    def model(self) -> FoldModel:
        return FoldModel(self.preprocessor, self.state.core, self.estimators)

    @cached_property
    def schema(self) -> Schema:
        """The schema for new rows, in which a column of numbers that is never used is not read."""
        used = self.state.core.encoder.used
        columns = []
        for known in self.state.schema.columns:
            unused = known.kind == "numeric" and known.span is None and known.name not in used
            if unused or known.name in self.state.ignored:
                known = replace(known, missing=1.0)
            columns.append(known)
        return replace(self.state.schema, columns=tuple(columns))

    def digest(self) -> str:
        return digest(self.state.core)

    def encode(self, X: Any, new_rows: NewRows) -> Encoded:
        """Read and encode new rows, from any source, and count what is unusual in them."""
        rows = self.read(X)
        x = self.model.encode(rows)
        new_rows.add(rows)
        return x

    def read(self, X: Any) -> InputRows:
        """Return new rows, from any source, in the form that the model takes."""
        encoder = self.state.core.encoder
        records = as_records(X)
        if records is None:
            rows = read_by_schema(self.schema, X, self.model.takes_raw)
        elif self.model.takes_raw:
            rows = self._raw_rows(X, records)
        else:
            rows = read_records(self.schema, records, encoder.used)
        if self.preprocessor is not None and isinstance(rows, list | tuple):
            return InputRows(raw=rows)  # it may not take an array of objects
        if self.model.takes_raw:
            return InputRows(raw=frames.as_rows(rows))
        if encoder.sparse:
            return InputRows(matrix=to_sparse(rows, encoder.na, encoder.sparse.width))
        return InputRows(table=frames.require_finite(rows))

    def _raw_rows(self, X: Any, records: Sequence[Record]) -> Any:
        """Return dicts in the form that the user's steps were fitted to, which may be dicts."""
        form = self.schema.raw
        one_row_of_a_table = isinstance(X, Mapping) and self.schema.columns
        if (form is None or form.obstacle) and not one_row_of_a_table:
            return records
        require_form(self.schema, self.model, "a dict")
        return from_records(self.schema, records)

    def new_rows(self) -> NewRows:
        return NewRows(self.state.reference, self.state.core)

    @cached_property
    def evidence(self) -> BestFold | AllRows:
        raise NotImplementedError

    @cached_property
    def figures(self) -> dict[str, float]:
        """Estimates by name, which are no bounds."""
        raise NotImplementedError

    @property
    def held_out(self) -> bool:
        return isinstance(self.evidence, BestFold)

    @property
    def max_weight(self) -> float | None:
        """The declared limit of the weights, if the claim is weighted."""
        kept = self.evidence.kept if isinstance(self.evidence, GoalFold) else None
        tally = kept.tallies[0] if isinstance(kept, Mean) else None
        return tally.max_weight if isinstance(tally, WeightedMean) else None

    @property
    def period(self) -> Period | None:
        if isinstance(self.evidence, BestFold) and self.evidence.period:
            return self.evidence.period
        return None

    @property
    def cap(self) -> float | None:
        """The cap on each row's error, if the capped error was certified."""
        return None

    @cached_property
    def fold(self) -> int:
        evidence = self.evidence
        return evidence.winner(self.certificate.delta) if isinstance(evidence, BestFold) else 0

    @property
    def rungs(self) -> list[Rung]:
        """The rungs of the kept fold."""
        return [rung for rung in self.state.ladder if rung.fold == self.fold]

    def ladder_view(self) -> LadderView:
        criterion = CRITERIA.get(self.state.criterion)
        unit = "error" if criterion and criterion.unit == "error" else "bits a label"
        scored = [
            rung
            for rung in self.rungs
            if rung.score is not None and rung.family != logarithm.FAMILY
        ]
        return LadderView(scored, self.state.criterion, unit, TITLES)


@dataclass(frozen=True)
class FittedClassifier(FittedTable):
    state: ClassifierState

    @cached_property
    def evidence(self) -> BestFold | AllRows:
        evidence = evidence_of(self.certificate)
        if not isinstance(evidence, BestFold | AllRows):
            raise InputError("the certificate is not of a kind that a classifier can have; refit")
        return evidence

    @property
    def estimated_error(self) -> float | None:
        if self.state.core.decision:
            return self.figures.get("error")
        return self.evidence.estimate if isinstance(self.evidence, BestFold) else None

    @cached_property
    def figures(self) -> dict[str, float]:
        """A goal's estimates. A target's are the kept fold's, since each has its own threshold."""
        decision = self.state.core.decision
        by_fold = self.state.observed.by_fold
        if decision is None:
            return {}
        if len(by_fold) != len(self.certificate.delta_split):
            raise InputError(_DAMAGED)
        if not isinstance(decision.goal, LeastLoss):
            return by_fold[self.fold]
        return {name: float(np.mean([f[name] for f in by_fold])) for name in by_fold[self.fold]}

    @property
    def recalls(self) -> dict[str, float]:
        """Each class's recall on held-out rows, pooled over the folds."""
        counts = self.state.observed.by_class.items()
        return {name: right / rows for name, (right, rows) in counts if rows}

    @property
    def set_rule(self) -> LikelyClasses | None:
        decision = self.state.core.decision
        return decision.rule if decision and isinstance(decision.rule, LikelyClasses) else None


@dataclass(frozen=True)
class FittedRegressor(FittedTable):
    @property
    def rule(self) -> Regression:
        rule = self.state.core.rule
        if not isinstance(rule, Regression):
            raise InputError("the regressor's file holds a classifier; get a fresh copy")
        return rule

    @cached_property
    def evidence(self) -> IntervalFold:
        evidence = evidence_of(self.certificate)
        if not isinstance(evidence, IntervalFold):
            raise InputError("the certificate is not of a kind that a regressor can have; refit")
        return evidence

    @property
    def cap(self) -> float | None:
        kept = self.evidence.kept
        return kept.tallies[0].span[1] if isinstance(kept, Mean) else None

    @cached_property
    def figures(self) -> dict[str, float]:
        """Estimates: the errors pooled over the folds, and the kept fold's intervals."""
        by_fold = self.state.observed.by_fold
        guessing = self.state.observed.guessing
        sizes = self.evidence.sizes
        complete = all(set(fold) >= _INTERVAL_FIGURES for fold in by_fold)
        if not complete or len(by_fold) != len(sizes) or not {"mae", "rmse"} <= set(guessing):
            raise InputError(_DAMAGED)
        shares = np.array(sizes) / sum(sizes)
        figures = dict(by_fold[self.fold])
        for name in ("mae", "capped_mae", "predicted_mean", "true_mean"):
            if all(name in fold for fold in by_fold):
                figures[name] = float(shares @ [fold[name] for fold in by_fold])
        figures["rmse"] = math.hypot(*(np.sqrt(shares) * [fold["rmse"] for fold in by_fold]))
        ratio = min(figures["rmse"] / (guessing["rmse"] or math.inf), 1e150)
        figures["r2"] = 1 - ratio**2
        # A ratio says nothing where values of both signs leave a total that could as well be 0.
        noise = 3 * guessing["rmse"] / math.sqrt(sum(sizes))
        if abs(figures.get("true_mean", 0)) > (0 if self.rule.transform.limits[0] >= 0 else noise):
            figures["total_ratio"] = figures["predicted_mean"] / figures["true_mean"]
        return figures
