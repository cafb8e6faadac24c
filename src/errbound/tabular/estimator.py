"""What the classifier and the regressor share: the way from rows to a certificate, and the file."""

import dataclasses
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from msgspec import UNSET, structs
from sklearn.utils.validation import check_is_fitted

from errbound.alignment import require_aligned
from errbound.bounds import checks
from errbound.certified import Certified, Check, DataFile, same_model
from errbound.data import frames, state
from errbound.data.free_text import read_text_option, with_text
from errbound.data.rungs import Rung
from errbound.data.sample import Sample, read_sample
from errbound.data.sparse_rows import stays_sparse
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence import best_fold
from errbound.guarantee.keys import drawn_seed_notice, shuffle_seed
from errbound.guarantee.split import LEAST_UNITS, MOST_FOLDS
from errbound.io.archive import Archive
from errbound.options import seconds_of, seed_of, stored_options
from errbound.report.notebook import Displayed
from errbound.report.views import LadderView
from errbound.tabular.columns import fit_schema
from errbound.tabular.files.preprocessor import dumps
from errbound.tabular.fitted import FittedTable, Segments, TableState
from errbound.tabular.fitting.declared import find_declared, stored_roles, with_roles
from errbound.tabular.fitting.disclosure import disclosure, without_rare_names
from errbound.tabular.fitting.in_time import claimed, period_notices, stretches
from errbound.tabular.fitting.independence import Units, grouped_by_source, with_copies_once
from errbound.tabular.fitting.method import Method, Names, as_names, require_compatible
from errbound.tabular.fitting.notices import find_notices
from errbound.tabular.fitting.own_estimators import VOUCHED, read_estimators
from errbound.tabular.fitting.preparation import Choice
from errbound.tabular.fitting.preprocessing import require_refittable
from errbound.tabular.fitting.sources import Sources, sources_in
from errbound.tabular.fold_model import Core
from errbound.tabular.learners.sparse_encoding import Encoded
from errbound.tabular.roles import Declared, with_categories
from errbound.tabular.segments import (
    certify_segments,
    check_segments,
    rare_segment_notices,
    segments_from_dict,
    segments_to_dict,
)
from errbound.tabular.stored import ESTIMATORS, PREPROCESSOR, restore
from errbound.wording import counted
from errbound.workers import Progress, require_jobs

F = TypeVar("F", bound=FittedTable)


class TableEstimator(Certified, Displayed, Generic[F]):
    """A subclass takes the options below, and says how its kind of target is certified."""

    delta: float
    random_state: Any
    n_jobs: int | None
    preprocessor: Any
    family: Names
    exclude: Names
    na_values: Any
    time_limit: float | None
    folds: int | None
    text: Any
    estimators: Any
    time: str | int | None
    by: Names | int
    ignore: Names | int
    categorical: Names | int
    independent: bool

    state_: Any  # of `_state_type`
    certificate_: Certificate
    segments_: Segments
    _numeric: ClassVar[bool]  # whether the target is
    _fitted_type: type[F]
    _state_type: ClassVar[type[TableState]]

    def _method(self, optional: bool) -> Method:
        """Check its own options, and return the criterion and the families, maybe `optional`."""
        raise NotImplementedError

    def _search(
        self, sample: Sample, method: Method, seed: int, progress: Progress | None
    ) -> tuple[Choice, list[str]]:
        """Return the model with its evidence, and any notices."""
        raise NotImplementedError

    def _guessing(self, sample: Sample, core: Core) -> float | None:
        """Return what a constant answer scores on the certified quantity, where that is a rival."""
        raise NotImplementedError

    def _vouched(self, core: Core) -> tuple[str, ...]:
        """Return what the user vouches for, beyond what every fit assumes."""
        raise NotImplementedError

    def _own_parameters(self) -> dict[str, Any]:
        """Return the options that are not shared, as its file stores them."""
        raise NotImplementedError

    def _own_state(self, sample: Sample) -> dict[str, Any]:
        """Return the fields that `_state_type` adds."""
        return {}

    def fit(self, X: Any, y: Any, groups: Any = None, *, progress: Progress | None = None) -> Self:
        """Choose a model and certify it.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns)
            Numbers, categories, dates, text and gaps; or anything that `preprocessor` or
            `estimators` take.
        y : array of shape (n_rows,)
            Class labels, or for a regressor numbers. Rows where it is missing are left out,
            with a notice.
        groups : array of shape (n_rows,), optional
            Rows that are not independent share a group, which then counts as one unit. By default
            it is a column of X that names a source of rows and repeats, such as "patient_id".
        progress : callable, optional
            Called with the steps done and the steps in all.
        """
        delta, seed = checks.delta(self.delta), seed_of(self.random_state)
        estimators = read_estimators(self.estimators, self._numeric)
        method = self._method(bool(estimators))._replace(delta=delta, folds=read_folds(self.folds))
        method = method._replace(text=read_text_option(self.text), estimators=estimators)
        require_compatible(method := method._replace(preprocessor=self.preprocessor))
        require_jobs(self.n_jobs)
        if preprocessed := self.preprocessor is not None:
            require_refittable(self.preprocessor)
        method = method._replace(seconds=seconds_of(self.time_limit), n_jobs=self.n_jobs)

        units, declared = self._read_units(X, y, groups, method)
        sample = units.sample
        _announce(units.notices)  # at once, since they explain any refusal that follows
        _require_enough(sample)
        method = with_roles(method, sample, declared, self._holds_out)
        ignored = tuple(dict.fromkeys([*method.ignored, *units.unlearnt]))
        method = method._replace(grouped=sample.unit == "group", ignored=ignored)
        remarks = list(rare_segment_notices(sample, declared.by))
        if method.period is None:  # or else the times say which rows certify
            drawn, seed = shuffle_seed(sample.unit_of_row, sample.row_hashes, seed)
            method = method._replace(shuffle_seed=drawn)
            if drawn != seed:
                remarks.append(drawn_seed_notice(drawn))

        (model, rungs, evidence, trimmed, observed), own = self._search(
            sample, method, seed, progress
        )
        if not method.families and rungs and all(rung.failure for rung in rungs):
            raise InputError(f"every estimator failed; {rungs[0].name} with {rungs[0].failure}")
        if sample.table is not None:
            texts = [text.column for text in model.core.encoder.texts]
            sample = dataclasses.replace(sample, table=with_text(sample.table, texts))
        remarks += [_skipped(rung) for rung in rungs if rung.failure] + own
        if trimmed:
            remarks.append("The time limit trimmed the search; another run may differ.")
        vouched = best_fold.assumptions(
            sample.unit, sample.unlabelled > 0, preprocessed, method.period
        )
        if period := method.period:
            remarks += period_notices(model, sample, period)
            observed = structs.replace(observed, by_period=stretches(model, sample, period))
        if units.group is not None:
            evidence = structs.replace(evidence, group_column=units.group)
        if units.distinct is not None:
            evidence = structs.replace(evidence, distinct=units.distinct)
        passed_over = ignored if units.group is None else (*ignored, units.group)
        notices = [*find_notices(sample, passed_over, bool(period)), *dict.fromkeys(remarks)]
        certificate = evidence.issue(
            delta,
            (*vouched, *[VOUCHED] * bool(estimators), *self._vouched(model.core)),
            guessing=self._guessing(claimed(sample, period), model.core),
            notices=(*units.notices, *notices),
            model_digest=state.digest(model.core),
            data_digest=sample.digest(),
        )
        schema = fit_schema(sample, X, y, groups)
        if units.group is not None:
            schema = structs.replace(schema, group=units.group)
        fitted = self._state_type(
            core=model.core,
            criterion=method.criterion,
            ladder=tuple(rungs),
            schema=schema,
            observed=observed,
            ignored=method.ignored,
            **self._own_state(sample),
        )
        fitted = without_rare_names(fitted, sample)
        self._adopt(fitted, certificate, model.preprocessor)
        self.estimators_ = list(model.estimators)
        self.segments_, unnamed = certify_segments(self.fitted_, sample, declared.by)
        self.state_ = structs.replace(fitted, unnamed_segments=unnamed)
        causes = {_skipped(rung): rung.failure for rung in rungs if rung.failure}
        _announce(f"{line} {causes[line]}" if line in causes else line for line in notices)
        return self

    def _read_units(self, X: Any, y: Any, groups: Any, method: Method) -> tuple[Units, Declared]:
        """Read the rows, and unless the user vouches for them, make their units independent."""
        if not isinstance(self.independent, bool | np.bool_):
            raise InputError(f"independent must be True or False, not {self.independent!r}")
        raw = method.preprocessor is not None or bool(method.estimators)
        na, rows = tuple(as_names(self.na_values) or ()), X
        if not raw:
            if method.criterion != "auto" and stays_sparse(X):
                rows = frames.to_table(X)  # the classical families are dense
            require_aligned(X=X, y=y, groups=groups)  # while X has its index
            rows = with_categories(rows, self.categorical)
        sources = None
        if isinstance(groups, Sources):
            sources, groups = groups, None
        sample = read_sample(rows, y, groups, raw, na, numeric=self._numeric)
        _require_enough(sample)
        declared = find_declared(sample.table, method.text, **self._roles)
        if declared.ignore and raw:
            raise InputError(
                "a preprocessor or your estimators see all of X; drop ignored columns there"
            )
        units = Units(sample)
        if self.independent:
            return units, declared
        if groups is None:
            sources = sources or sources_in(X, sample.table, na, declared.categorical)
            units = grouped_by_source(sample, sources, declared, raw)
        return with_copies_once(units, declared), declared

    @property
    def _roles(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("time", "by", "ignore", "categorical")}

    def _adopt(self, fitted: Any, certificate: Certificate, preprocessor: Any) -> None:
        """Take on a fitted state, from `fit` or from a file."""
        self.state_, self.certificate_, self.preprocessor_ = fitted, certificate, preprocessor
        self.ladder_ = list(fitted.ladder)
        self.segments_ = {}
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if fitted.schema.width is not None:
            self.n_features_in_ = fitted.schema.width
        if fitted.schema.names == "text":
            self.feature_names_in_ = np.array(fitted.schema.features, dtype=object)

    @property
    def fitted_(self) -> F:
        check_is_fitted(self)
        return self._fitted_type(
            self.state_,
            self.certificate_,
            self.preprocessor_,
            tuple(self.estimators_),
            self.segments_,
        )

    @property
    def estimates_(self) -> dict[str, float]:
        return dict(self.fitted_.figures)

    @property
    def fold_(self) -> int:
        return self.fitted_.fold

    @property
    def periods_(self) -> list[dict[str, Any]]:
        period = self.fitted_.period
        return [
            {"period": period.span(part.first, part.last), "n": part.units, **part.figures}
            for part in self.state_.observed.by_period
            if period
        ]

    @property
    def _holds_out(self) -> bool:
        return True

    def _encode(self, X: Any) -> Encoded:
        fitted = self.fitted_
        x = fitted.encode(X, seen := fitted.new_rows())
        seen.announce(stacklevel=3)
        return x

    def ladder_view(self) -> LadderView:
        return self.fitted_.ladder_view()

    def digest(self) -> str:
        return state.digest(self.state_.core)

    def to_archive(self) -> Archive:
        values, arrays = state.flatten(self.state_)
        seconds, preprocessed = seconds_of(self.time_limit), self.preprocessor_ is not None
        names = {"family": self.family, "exclude": self.exclude}
        parameters = stored_options(self) | {
            **self._own_parameters(),
            "na_values": as_names(self.na_values),
            **({} if self.folds is None else {"folds": read_folds(self.folds)}),
            **({} if self.text is None else {"text": read_text_option(self.text)}),
            **stored_roles(**self._roles),
            **({"independent": True} if self.independent else {}),
            "time_limit": None if math.isinf(seconds) else seconds,
            **{key: v if isinstance(v, str) else as_names(v) for key, v in names.items()},
        }
        manifest = {
            "written_by": {"scikit-learn": version("scikit-learn")},
            "parameters": parameters,
            "certificate": self.certificate_.to_dict(),
            "fitted": values,
            "preprocessor": preprocessed,
            **({"segments": segments_to_dict(self.segments_)} if self.segments_ else {}),
        }
        parts = {}
        if preprocessed:
            parts[PREPROCESSOR] = dumps([self.preprocessor, self.preprocessor_], "preprocessor")
        if self.estimators_:
            manifest["estimators"] = True
            given = list(read_estimators(self.estimators, self._numeric))
            parts[ESTIMATORS] = dumps([given, self.estimators_], "estimators")
        return Archive(manifest, arrays, parts)

    @classmethod
    def from_archive(cls, archive: Archive, trusted: Sequence[str]) -> Self:
        manifest = archive.manifest
        fitted, given = restore(archive, trusted, cls._numeric)
        model = cls(**manifest["parameters"], **given)
        model._adopt(fitted.state, fitted.certificate, fitted.preprocessor)
        model.estimators_ = list(fitted.estimators)
        model.segments_ = segments_from_dict(manifest.get("segments", {}))
        return model

    def disclosure(self) -> str | None:
        return disclosure(self.state_.core, self.preprocessor_ is not None)

    def check(self) -> Iterator[Check]:
        apart = ["preprocessor"] * (self.preprocessor_ is not None)
        apart += ["estimators"] * bool(self.state_.core.supplied)
        but = f"; only a recount checks its {' and '.join(apart)}" * bool(apart)
        yield same_model(self.digest(), [self.certificate_], but)
        found = self.fitted_.evidence.group_column
        if found is not UNSET and found != self.state_.schema.group:
            yield Check(False, "the record names another column of groups than the model does")
        yield from check_segments(self.fitted_)

    def read_data(self, file: DataFile) -> tuple[Any, Any, Any]:
        from errbound.tabular.files.certified_data import read_certified

        return read_certified(self.fitted_, file)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


def read_folds(folds: Any) -> int | None:
    return None if folds is None else checks.count("folds", folds, low=1, high=MOST_FOLDS)


def _skipped(rung: Rung) -> str:
    """The cause is left out of what is stored, since it may quote a cell."""
    return f"Skipped {rung.name}, which failed."


def _announce(notices: Iterable[str]) -> None:
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=3)


def _require_enough(sample: Sample) -> None:
    if sample.units < LEAST_UNITS:
        found = counted(sample.units, f"labelled {sample.unit}")
        raise InputError(
            f"too few {sample.unit}s: {found} (n_samples = {sample.units}), where training and "
            f"certifying need at least {LEAST_UNITS}; collect more"
        )
