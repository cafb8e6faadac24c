"""What the classifier and the regressor share: the way from rows to a certificate, and the file."""

import math
import operator
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any, ClassVar, Generic, Self, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import UNSET, structs
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from errbound.bounds import checks
from errbound.certified import Certified, Check, DataFile, same_model
from errbound.data import frames, state
from errbound.data.free_text import read_text_option, with_text
from errbound.data.labels import find_class
from errbound.data.rungs import Rung
from errbound.data.sample import Sample, read_sample
from errbound.errors import InputError, Notice
from errbound.guarantee.breakdown import NATURAL_SHARES
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence import best_fold
from errbound.guarantee.keys import drawn_seed_notice, shuffle_seed
from errbound.guarantee.split import LEAST_UNITS
from errbound.io.archive import Archive
from errbound.metrics.evaluation import Certificates
from errbound.options import seconds_of, seed_of, stored_options
from errbound.report.notebook import Displayed
from errbound.report.views import LadderView
from errbound.tabular.columns import fit_schema
from errbound.tabular.files.stored import (
    BACKGROUND_DIGEST,
    ESTIMATORS,
    PREPROCESSOR,
    disclosure,
    dumps,
    restore,
    without_cause,
    without_rare_names,
)
from errbound.tabular.files.table_file import TableFile
from errbound.tabular.fitted import FittedTable, Segments, TableState
from errbound.tabular.fitting.constraints import read_monotone
from errbound.tabular.fitting.in_time import claimed, last_period, period_notices, stretches
from errbound.tabular.fitting.independence import (
    IndependentUnits,
    Sources,
    find_sources,
    grouped_by_source,
    with_copies_once,
)
from errbound.tabular.fitting.learner import Choice
from errbound.tabular.fitting.method import (
    Declared,
    Method,
    Names,
    as_names,
    find_declared,
    read_folds,
    require_compatible,
    require_weighable,
)
from errbound.tabular.fitting.notices import find_notices
from errbound.tabular.fitting.weights import with_max_weight
from errbound.tabular.fold_model import Core
from errbound.tabular.frame_columns import find_typed_strings, type_columns, type_times
from errbound.tabular.learners.sparse_encoding import Encoded
from errbound.tabular.monitoring.reference import count_reference
from errbound.tabular.raw_rows import with_raw_form
from errbound.tabular.reasons.background import summarise
from errbound.tabular.reasons.explanation import Explainer, Explanation
from errbound.tabular.segments import (
    certify_segments,
    check_segments,
    fairness_from_dict,
    fairness_to_dict,
    rare_segment_notices,
    require_few_segments,
    segments_from_dict,
    segments_to_dict,
)
from errbound.tabular.user_steps import (
    ESTIMATORS_ASSUMPTION,
    Visible,
    read_estimators,
    require_refittable,
    with_class_weights,
)
from errbound.tabular.verifying.certifying_rows import kept_fold
from errbound.tabular.verifying.recount import read_certified
from errbound.wording import counted
from errbound.workers import Progress, require_jobs

F = TypeVar("F", bound=FittedTable)

# Each estimator's `fitted_`, with the attributes that it was made from. It is kept beside the
# estimator, so that predicting changes no attribute, and no pickle or copy takes it along.
_PREPARED: WeakKeyDictionary[Any, tuple[list[Any], Any]] = WeakKeyDictionary()
_FITTED_FROM = ("state_", "certificate_", "preprocessor_", "segments_", "fairness_")


class TableEstimator(Certified, Displayed, Generic[F]):
    """The base of both estimators. A subclass says how its kind of target is certified."""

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
    numeric: Names | int
    independent: bool
    monotonic_cst: Any
    max_weight: float | None

    state_: Any  # of `_state_type`
    certificate_: Certificate
    segments_: Segments
    fairness_: dict[str, Certificates]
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

    def _own_assumptions(self, core: Core) -> tuple[str, ...]:
        """Return what its certificate assumes, beyond what every fit does."""
        raise NotImplementedError

    def _own_parameters(self) -> dict[str, Any]:
        """Return the options that are not shared, as its file stores them."""
        raise NotImplementedError

    def _own_state(self, sample: Sample) -> dict[str, Any]:
        """Return the fields that `_state_type` adds."""
        return {}

    @property
    def _named_class(self) -> Any:
        """The class that the user called positive, if any."""
        return None

    def _positive_among(self, classes: Sequence[str]) -> str | None:
        """Return the class that was named, or else the second of two."""
        if self._named_class is not None:
            return classes[find_class(self._named_class, classes)]
        return classes[1] if len(classes) == 2 else None

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        sample_weight: Any = None,
        progress: Progress | None = None,
    ) -> Self:
        """Choose a model and certify it.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns)
            Numbers, categories, dates, text and gaps; or anything that `preprocessor` or
            `estimators` take. Or a file from `read_table`, and the other arguments then name its
            columns.
        y : array of shape (n_rows,)
            Class labels, or for a regressor numbers. Rows where it is missing are left out,
            with a notice.
        groups : array of shape (n_rows,), optional
            Rows that are not independent share a group, which then counts as one unit. By default
            it is a column of X that names a source of rows and repeats, such as "patient_id".
        sample_weight : array of shape (n_rows,), optional
            Steers the training, as for undersampled classes or exposures. The claim is weighted
            only if `max_weight` is declared, and it says which.
        progress : callable, optional
            Called with the steps done and the steps in all.
        """
        method = self._read_options()
        if isinstance(X, TableFile):
            return self._fit_file(X, y, groups, sample_weight, method, progress)
        seed = seed_of(self.random_state)

        units, declared = self._read_units(X, y, groups, sample_weight, method)
        sample = units.sample
        _announce(units.notices)  # at once, since they explain any refusal that follows
        _require_enough(sample)

        method = self._with_columns(method, units, declared)
        monotone = read_monotone(self.monotonic_cst, sample, method, self._named_class)
        method = method._replace(monotone=monotone)
        require_weighable(method, sample.weights)
        if method.estimators and not self._numeric:
            estimators = with_class_weights(method.estimators, sample.classes)
            method = method._replace(estimators=estimators)
        notices = list(rare_segment_notices(sample, declared.by))
        if method.period is None:  # or else the times say which rows certify
            hashes = sample.hashes_without_identifiers(method.ignored)
            drawn, seed = shuffle_seed(sample.unit_of_row, hashes, seed)
            method = method._replace(shuffle_seed=drawn)
            if drawn != seed:
                notices.append(drawn_seed_notice(drawn))

        choice, search_notices = self._search(sample, method, seed, progress)
        model = choice.model
        _require_some_estimator(choice.rungs, method)
        if sample.table is not None:
            texts = [text.column for text in model.core.encoder.texts]
            sample = sample.with_table(with_text(sample.table, texts))

        causes = {_skipped(rung): rung.failure for rung in choice.rungs if rung.failure}
        notices += [*causes, *search_notices]
        if choice.trimmed:
            notices.append("The time limit trimmed the search; another run may differ.")
        observed = choice.observed
        if method.period:
            notices += period_notices(model, sample, method.period)
            observed = structs.replace(observed, by_period=stretches(model, sample, method.period))
        passed_over = method.ignored if units.group is None else (*method.ignored, units.group)
        data_notices = find_notices(sample, passed_over, in_time=bool(method.period))
        notices = [*data_notices, *dict.fromkeys(notices)]

        certificate = self._issue(choice, units, method, notices)

        schema = with_raw_form(fit_schema(sample, X, y, groups), model, sample)
        if units.group is not None:
            schema = structs.replace(schema, group=units.group)
        fitted = self._state_type(
            core=model.core,
            criterion=method.criterion,
            ladder=tuple(map(without_cause, choice.rungs)),
            schema=schema,
            observed=observed,
            ignored=method.ignored,
            weight=frames.series_name(sample_weight),
            selected=choice.selected if declared.by else None,
            **self._own_state(sample),
        )
        self._adopt(without_rare_names(fitted, sample), certificate, model.preprocessor)
        self.estimators_ = list(model.estimators)
        self.segments_, self.fairness_, unnamed = certify_segments(
            self.fitted_, sample, declared.by
        )
        fold = kept_fold(self.fitted_, units.sample)
        self.state_ = structs.replace(
            self.state_,
            unnamed_segments=unnamed,
            background=summarise(model, units.sample, fold.training),
            reference=count_reference(self.fitted_, sample, fold, declared.by, choice.selected),
        )
        _announce(f"{line} {causes[line]}" if line in causes else line for line in notices)
        return self

    def _fit_file(
        self,
        file: TableFile,
        y: Any,
        groups: Any,
        weight: Any,
        method: Method,
        progress: Progress | None,
    ) -> Self:
        """Read a file and fit to it, as `errbound fit` does."""
        from errbound.tabular.files.training import fit_with_source, parameters_for, read_for_python

        if method.takes_raw:
            raise InputError("a preprocessor or your estimators need X as a data frame or an array")
        named = self._named_columns(method)
        na = as_names(self.na_values) or []
        data = read_for_python(
            file, y, groups, weight, named, na, bool(self.independent), self._numeric
        )
        fitted = clone(self).set_params(**parameters_for(data))
        if isinstance(method.text, list):  # the table has those columns as text
            fitted.set_params(text=None)
        fit_with_source(fitted, data, progress)
        self._adopt(fitted.state_, fitted.certificate_, None)
        self.estimators_ = fitted.estimators_
        self.segments_ = fitted.segments_
        self.fairness_ = fitted.fairness_
        return self

    def _read_options(self) -> Method:
        """Check all the options that do not depend on the rows."""
        delta = checks.delta(self.delta)
        estimators = read_estimators(self.estimators, self._numeric)
        method = self._method(optional=bool(estimators))._replace(
            delta=delta,
            folds=read_folds(self.folds),
            text=read_text_option(self.text),
            estimators=estimators,
            preprocessor=self.preprocessor,
        )
        require_compatible(method)
        require_jobs(self.n_jobs)
        if self.preprocessor is not None:
            require_refittable(self.preprocessor)
        if not isinstance(self.independent, bool | np.bool_):
            raise InputError(f"independent must be True or False, not {self.independent!r}")
        return method._replace(seconds=seconds_of(self.time_limit), n_jobs=self.n_jobs)

    def _read_units(
        self, X: Any, y: Any, groups: Any, sample_weight: Any, method: Method
    ) -> tuple[IndependentUnits, Declared]:
        """Read the rows, and make their units independent unless the user says that they are.

        This is the one place where a fit converts X. All later steps take the `Sample`.
        """
        sources = None
        if isinstance(groups, Sources):
            sources = groups
            groups = None
        na = tuple(as_names(self.na_values) or ())
        typing_rule = type_times if method.takes_raw else type_columns
        sample = read_sample(
            X,
            y,
            groups,
            keep_raw=method.takes_raw,
            na=na,
            numeric=self._numeric,
            type_columns=partial(typing_rule, na=na, roles=self._named_columns(method)),
            dense=method.criterion != "auto",  # as the classical families are
            sample_weight=sample_weight,
        )
        sample = with_max_weight(sample, self.max_weight)
        _require_enough(sample)
        declared = find_declared(sample.table, method.text, self._roles)
        units = IndependentUnits(sample)
        if self.independent:
            return units, declared
        if groups is None:
            sources = sources or find_sources(X, sample, skip=declared.categorical)
            units = grouped_by_source(sample, sources, declared)
        return with_copies_once(units, declared), declared

    def _named_columns(self, method: Method) -> dict[str, list[str]]:
        """Return the columns that each option names, as the user gave them."""
        texts = list(map(str, method.text)) if isinstance(method.text, list) else None
        options = self._roles | {"text": texts}
        return {option: as_names(columns) or [] for option, columns in options.items()}

    def _with_columns(self, method: Method, units: IndependentUnits, declared: Declared) -> Method:
        """Add what depends on the columns: the groups, those not to learn from, and the period."""
        sample = units.sample
        if not self._holds_out and (declared.time or declared.by or declared.ignore):
            raise InputError("time, by and ignore need held-out rows; fit without all_rows")
        require_few_segments(sample, declared.by)
        ignored = tuple(dict.fromkeys([*declared.ignore, *units.unlearnt]))
        method = method._replace(grouped=sample.unit == "group", ignored=ignored)
        method = method._replace(weighted=sample.max_weight is not None)
        if ignored and method.takes_raw:
            assert sample.table is not None
            method = method._replace(visible=Visible.without(list(sample.table.columns), ignored))
        if method.takes_raw and method.families and sample.table is not None:
            roles = self._named_columns(method)
            may_be_unused = method.preprocessor is not None
            from_strings = find_typed_strings(sample.X.raw, sample.na, roles, quietly=may_be_unused)
            method = method._replace(from_strings=from_strings)
        if not declared.time:
            return method
        if len(declared.time) > 1:
            raise InputError("time takes one column; join the date and the hour into one")
        if method.folds not in (None, 1):
            raise InputError(
                "with a time there is one fold, the last period; drop the number of folds"
            )
        assert sample.table is not None
        (column,) = declared.time
        dated = sample.table.read_as[column].type == "date"
        return method._replace(period=last_period(sample, column, dated))

    def _issue(
        self, choice: Choice, units: IndependentUnits, method: Method, notices: Sequence[str]
    ) -> Certificate:
        """Turn the search's evidence into a certificate, with its assumptions and digests."""
        sample = units.sample
        core = choice.model.core
        evidence = choice.evidence
        if units.group is not None:
            evidence = structs.replace(evidence, group_column=units.group)
        if units.distinct is not None:
            evidence = structs.replace(evidence, distinct=units.distinct)
        if sample.weights is not None and not method.weighted:
            evidence = structs.replace(evidence, unweighted=True)
        preprocessed = method.preprocessor is not None
        assumptions = list(
            best_fold.assumptions(sample.unit, sample.unlabelled > 0, preprocessed, method.period)
        )
        if method.estimators:
            assumptions.append(ESTIMATORS_ASSUMPTION)
        assumptions += self._own_assumptions(core)
        if method.weighted and NATURAL_SHARES in assumptions:  # weights may undo sampling by label
            assumptions.remove(NATURAL_SHARES)
        return evidence.issue(
            method.delta,
            assumptions,
            guessing=self._guessing(claimed(sample, method.period), core),
            notices=(*units.notices, *notices),
            model_digest=state.digest(core),
            data_digest=sample.digest(),
        )

    @property
    def _roles(self) -> dict[str, Any]:
        roles = ("time", "by", "ignore", "categorical", "numeric")
        return {name: getattr(self, name) for name in roles}

    def _adopt(self, fitted: Any, certificate: Certificate, preprocessor: Any) -> None:
        """Take on a fitted state, from `fit` or from a file."""
        self.state_ = fitted
        self.certificate_ = certificate
        self.preprocessor_ = preprocessor
        self.ladder_ = list(fitted.ladder)
        self.segments_ = {}
        self.fairness_ = {}
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if fitted.schema.width is not None:
            self.n_features_in_ = fitted.schema.width
        if fitted.schema.names == "text":
            self.feature_names_in_ = np.array(fitted.schema.features, dtype=object)

    @property
    def fitted_(self) -> F:
        attributes = [getattr(self, name, None) for name in _FITTED_FROM]
        attributes += getattr(self, "estimators_", ())
        made_from, prepared = _PREPARED.get(self, ([], None))
        if len(made_from) == len(attributes) and all(map(operator.is_, made_from, attributes)):
            return cast(F, prepared)
        check_is_fitted(self)
        fitted = self._fitted_type(
            self.state_,
            self.certificate_,
            self.preprocessor_,
            tuple(self.estimators_),
            self.segments_,
            self.fairness_,
        )
        _PREPARED[self] = (attributes, fitted)
        return fitted

    @property
    def estimates_(self) -> dict[str, float]:
        ranking = self.state_.observed.ranking
        return self.fitted_.figures | ({} if ranking is None else ranking.figures)

    @property
    def fold_(self) -> int:
        return self.fitted_.fold

    @property
    def periods_(self) -> list[dict[str, Any]]:
        period = self.fitted_.period
        if period is None:
            return []
        return [
            {"period": period.span(part.first, part.last), "n": part.units, **part.figures}
            for part in self.state_.observed.by_period
        ]

    @property
    def _holds_out(self) -> bool:
        return True

    def _rows_of(self, X: Any) -> Any:
        """Return the rows of a file from `read_table`, and any other X as it is."""
        if not isinstance(X, TableFile):
            return X
        from errbound.tabular.files.features import read_new_rows

        return read_new_rows(self.fitted_, X.path, X.read_options)

    def _encode(self, X: Any) -> Encoded:
        fitted = self.fitted_
        new_rows = fitted.new_rows()
        x = fitted.encode(self._rows_of(X), new_rows)
        new_rows.announce(stacklevel=3)
        return x

    def explain(self, X: Any, *, label: Any = None, background: Any = None) -> Explanation:
        """Return what each column adds to each row's output, as Shapley values.

        The output is a class's probability, or a regressor's prediction. A row's values are the
        same in any batch. They describe the model, and are no certificate.

        Parameters
        ----------
        X : array, data frame, dict or list of dicts
            Rows as `predict` takes them.
        label : one of `classes_`, optional
            The class whose probability is explained. By default it is the goal's positive class,
            or else the second of two classes, or else each row's predicted class.
        background : array or data frame, optional
            The rows to compare with, of which up to 1,000 are used. By default it is the model's
            own summary of its training rows.
        """
        if label is None:
            label = self._named_class
        explainer = Explainer(self.fitted_, label, self._rows_of(background))
        X = self._rows_of(X)
        self._encode(X)  # for the notices on unusual rows
        return explainer.explain(X)

    def ladder_view(self) -> LadderView:
        return self.fitted_.ladder_view()

    def digest(self) -> str:
        return state.digest(self.state_.core)

    def _stored_parameters(self) -> dict[str, Any]:
        """Return the options as its file stores them. Some are left out while they are unset."""
        parameters = stored_options(self) | self._own_parameters()
        parameters["na_values"] = as_names(self.na_values)
        if self.folds is not None:
            parameters["folds"] = read_folds(self.folds)
        if self.text is not None:
            parameters["text"] = read_text_option(self.text)
        for role, columns in self._roles.items():
            if columns is not None:
                parameters[role] = columns if isinstance(columns, str | int) else as_names(columns)
        if self.max_weight is not None:
            parameters["max_weight"] = float(self.max_weight)
        if self.independent:
            parameters["independent"] = True
        monotone = self.state_.core.monotone
        if monotone:
            label = None if self._numeric else self._positive_among(self.state_.texts)
            parameters["monotonic_cst"] = monotone.signs(label)
        seconds = seconds_of(self.time_limit)
        parameters["time_limit"] = None if math.isinf(seconds) else seconds
        for option, names in (("family", self.family), ("exclude", self.exclude)):
            parameters[option] = names if isinstance(names, str) else as_names(names)
        return parameters

    def to_archive(self) -> Archive:
        values, arrays = state.flatten(self.state_)
        preprocessed = self.preprocessor_ is not None
        manifest = {
            "written_by": {"scikit-learn": version("scikit-learn")},
            "parameters": self._stored_parameters(),
            "certificate": self.certificate_.to_dict(),
            "fitted": values,
            "preprocessor": preprocessed,
        }
        if self.state_.background is not None:  # which the model's digest leaves out
            manifest[BACKGROUND_DIGEST] = state.digest(self.state_.background)
        if self.segments_:
            manifest["segments"] = segments_to_dict(self.segments_)
        if self.fairness_:
            manifest["fairness"] = fairness_to_dict(self.fairness_)
        parts = {}
        if preprocessed:
            parts[PREPROCESSOR] = dumps([self.preprocessor, self.preprocessor_], "preprocessor")
        if self.estimators_:
            manifest["estimators"] = True
            given = list(read_estimators(self.estimators, self._numeric))
            parts[ESTIMATORS] = dumps([given, self.estimators_], "estimators")
        return Archive(manifest, arrays, parts)

    @classmethod
    def for_checking(cls, archive: Archive) -> Self:
        return cls.from_archive(archive, None)

    @classmethod
    def from_archive(cls, archive: Archive, trusted: Sequence[str] | None) -> Self:
        manifest = archive.manifest
        fitted, given = restore(archive, trusted, cls._numeric)
        model = cls(**manifest["parameters"], **given)
        model._adopt(fitted.state, fitted.certificate, fitted.preprocessor)
        model.estimators_ = list(fitted.estimators)
        model.segments_ = segments_from_dict(manifest.get("segments", {}))
        model.fairness_ = fairness_from_dict(manifest.get("fairness", {}))
        return model

    def disclosure(self) -> str | None:
        return disclosure(self.state_.core, self.preprocessor_ is not None)

    def check(self) -> Iterator[Check]:
        unhashed_parts = []
        if self.preprocessor_ is not None:
            unhashed_parts.append("preprocessor")
        if self.state_.core.supplied:
            unhashed_parts.append("estimators")
        caveat = ""
        if unhashed_parts:
            caveat = f"; only a recount checks its {' and '.join(unhashed_parts)}"
        yield same_model(self.digest(), [self.certificate_], caveat)
        group_column = self.fitted_.evidence.group_column
        if group_column is not UNSET and group_column != self.state_.schema.group:
            yield Check(False, "the record names another column of groups than the model does")
        yield from check_segments(self.fitted_)

    def read_data(self, file: DataFile) -> tuple[Any, Any, Any]:
        return read_certified(self.fitted_, file)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


def _require_some_estimator(rungs: Sequence[Rung], method: Method) -> None:
    if not method.families and rungs and all(rung.failure for rung in rungs):
        raise InputError(f"every estimator failed; {rungs[0].name} with {rungs[0].failure}")


def _skipped(rung: Rung) -> str:
    """Return the notice as it is stored: without the cause, which may quote a cell."""
    return f"Skipped {rung.name}, which failed."


def _announce(notices: Iterable[str]) -> None:
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=3)


def _require_enough(sample: Sample) -> None:
    if sample.units < LEAST_UNITS:
        count = counted(sample.units, f"labelled {sample.unit}")
        raise InputError(
            f"too few {sample.unit}s: {count} (n_samples = {sample.units}), where training and "
            f"certifying need at least {LEAST_UNITS}; collect more"
        )
