"""What a fit leaves behind, beside its certificate and any preprocessor."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Array, Ints
from errbound.data.frames import text_of
from errbound.data.rungs import Rung
from errbound.data.schema import Schema
from errbound.data.state import State, digest, require
from errbound.errors import InputError
from errbound.goals.least_loss import LeastLoss
from errbound.goals.rules import LikelyClasses
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.period import Period
from errbound.report.views import LadderView
from errbound.tabular.columns import read_rows
from errbound.tabular.criteria.scoring import CRITERIA
from errbound.tabular.families import TITLES
from errbound.tabular.fold_model import Core, FoldModel, codes_in
from errbound.tabular.learners import logarithm
from errbound.tabular.learners.sparse_encoding import Encoded
from errbound.tabular.new_rows import NewRows
from errbound.tabular.observed import Observed

Segments = dict[str, dict[str, Certificate]]  # by column, and then by its value


class TableState(State, frozen=True, kw_only=True):
    core: Core
    criterion: str  # that chose the model
    ladder: tuple[Rung, ...]
    schema: Schema
    observed: Observed = Observed()
    ignored: tuple[str, ...] = ()  # columns that it was given, and did not learn from
    # For each column of segments, how many in the kept fold were paid for but are too rare to name.
    # It is empty where delta was shared equally among the segments of all columns.
    unnamed_segments: dict[str, int] = {}  # noqa: RUF012

    def __post_init__(self) -> None:
        require(self.schema.na == self.core.encoder.na, "spellings of a missing value")


class ClassifierState(TableState, frozen=True, kw_only=True):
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

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(str(text_of(value)) for value in self.class_array)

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

    @property
    def model(self) -> FoldModel:
        return FoldModel(self.preprocessor, self.state.core, self.estimators)

    @cached_property
    def schema(self) -> Schema:
        """The schema for new rows, in which a column of numbers that is never used is not read."""
        schema, used = self.state.schema, self.state.core.encoder.used
        columns = (
            replace(known, missing=1.0)
            if known.name in self.state.ignored
            or (known.kind == "numeric" and known.span is None and known.name not in used)
            else known
            for known in schema.columns
        )
        return replace(schema, columns=tuple(columns))

    def digest(self) -> str:
        return digest(self.state.core)

    def encode(self, X: Any, seen: NewRows) -> Encoded:
        """Read and encode new rows, from any source, and count what is unusual in them."""
        rows = read_rows(self.schema, X, self.model.takes_raw)
        seen.add(rows, x := self.model.encode(rows))
        return x

    def new_rows(self) -> NewRows:
        plain = not self.model.takes_raw
        return NewRows(self.schema if plain else Schema(), self.state.core.encoder)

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
    def period(self) -> Period | None:
        return self.evidence.period or None if isinstance(self.evidence, BestFold) else None

    @property
    def cap(self) -> float | None:
        """On each row's error, if that is what was certified."""
        return None

    @cached_property
    def fold(self) -> int:
        evidence = self.evidence
        return evidence.winner(self.certificate.delta) if isinstance(evidence, BestFold) else 0

    @property
    def rungs(self) -> list[Rung]:
        """Those of the kept fold."""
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
        if not isinstance(found := evidence_of(self.certificate), BestFold | AllRows):
            raise InputError("the certificate is not of a kind that a classifier can have; refit")
        return found

    @property
    def estimated_error(self) -> float | None:
        if self.state.core.decision:
            return self.figures.get("error")
        return self.evidence.estimate if isinstance(self.evidence, BestFold) else None

    @cached_property
    def figures(self) -> dict[str, float]:
        """A goal's estimates. A target's are the kept fold's, since each has its own threshold."""
        decision, by_fold = self.state.core.decision, self.state.observed.by_fold
        if decision is None:
            return {}
        if len(by_fold) != len(self.certificate.delta_split):
            raise InputError("the model's account of its folds is damaged; get a fresh copy")
        if not isinstance(decision.goal, LeastLoss):
            return by_fold[self.fold]
        return {name: float(np.mean([f[name] for f in by_fold])) for name in by_fold[self.fold]}

    @property
    def recalls(self) -> dict[str, float]:
        """Each class's share of held-out rows that were found, pooled over the folds."""
        counts = self.state.observed.by_class.items()
        return {name: found / rows for name, (found, rows) in counts if rows}

    @property
    def set_rule(self) -> LikelyClasses | None:
        decision = self.state.core.decision
        return decision.rule if decision and isinstance(decision.rule, LikelyClasses) else None
