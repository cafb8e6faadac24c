"""`ModelMonitor`: a watch on a fitted model, for rows from Python or from a file."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from errbound.alignment import require_aligned
from errbound.arrays import Array, Bools, Ints
from errbound.data import frames
from errbound.data.spelling import folded, respellings, trimmed
from errbound.data.table import Column, Table
from errbound.data.target import read_numbers, read_vector
from errbound.data.vectors import as_numbers
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import Certificate
from errbound.io.tables.labels import spelling_key
from errbound.report.blocks import Report
from errbound.report.notebook import Displayed
from errbound.tabular.files.table_file import TableFile
from errbound.tabular.fitted import FittedTable
from errbound.tabular.monitoring.events import TOLERANCE, Outputs
from errbound.tabular.monitoring.losses import RowLosses, require_watchable, row_losses
from errbound.tabular.monitoring.reading import (
    as_frame,
    as_names,
    coarsest,
    group_hashes,
    read_rows,
)
from errbound.tabular.monitoring.report import watch_record, watch_report
from errbound.tabular.monitoring.run import FeedRequest, watch_feed
from errbound.tabular.monitoring.watch import Alarm, ModelWatch
from errbound.wording import counted, one_line, quoted

if TYPE_CHECKING:
    from errbound.io.files import PathLike

_MOST_KNOWN = 2**22  # rows that wait for labels, which are known again by a byte each


class ModelMonitor(Displayed):
    """Watches a fitted model in use: for a shift in its rows, and for a breach of its certificate.

    Without labels, an alarm proves that the rate of an input, a score or a decision has moved from
    the certified population's by more than `tolerance`. It does not prove a loss of accuracy. With
    labels, an alarm can also prove that the certified quantity is worse than its bound.

    Parameters
    ----------
    model
        A fitted `CertifiedClassifier` or `CertifiedRegressor`.
    delta
        The chance of ever raising a false alarm, however long it runs.
    tolerance
        The move in a rate that is of no interest: 0.05 is five percentage points.
    by
        A column whose slices are also watched, each against its own certifying rows.
    ignore
        Inputs that are expected to move, and are not watched.
    group
        The column that ties rows together, of which each value counts by its first row. By default
        it is the model's, or one with a name such as "user_id".
    independent
        Declares that the rows are independent draws, even if such a column repeats.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, ModelMonitor
    >>> X, y = make_blobs(1800, random_state=0)
    >>> model = CertifiedClassifier(family="bayes").fit(X[:900], y[:900])
    >>> monitor = ModelMonitor(model)
    >>> monitor.update(X[900:]).alarm
    False
    >>> monitor.update(X[900:] * [1, 100]).alarms[0].column
    'x1'
    """

    def __init__(
        self,
        model: Any,
        delta: float = 0.05,
        *,
        tolerance: float = TOLERANCE,
        by: str | None = None,
        ignore: str | Iterable[str] | None = None,
        group: str | None = None,
        independent: bool = False,
    ) -> None:
        fitted = fitted_table(model)
        if not isinstance(by, str | None) or not isinstance(group, str | None):
            raise InputError("by and group name columns; give the rows' groups to update")
        ignored = [ignore] if isinstance(ignore, str) else list(map(str, ignore or ()))
        independent = are_independent(model, group, independent)
        self._watch = ModelWatch(fitted, delta, tolerance, by, ignored, independent)
        self._group = group
        self._known = bytearray()  # the first of the rows that wait
        self._from_file = False
        self._is_saved = False
        self._told: set[str] = set()

    def __repr__(self) -> str:
        return one_line(self, f"{counted(self.n, 'row')}, {counted(len(self.alarms), 'alarm')}")

    @property
    def n(self) -> int:
        """The number of rows so far."""
        return self._watch.shifts.rows

    @property
    def waiting(self) -> int:
        """The rows whose labels do not count yet, from the first that has none."""
        return self._watch.waiting

    @property
    def alarm(self) -> bool:
        """Whether anything is proven. An alarm stays, whatever rows follow."""
        return self._watch.rings

    @property
    def alarms(self) -> list[Alarm]:
        """One for each thing that moved: the certified limit first, and then in order of proof."""
        return [alarm for alarm, _, _ in self._watch.alarms()]

    @property
    def certificate(self) -> Certificate:
        """The first alarm's certificate or, while there is none, one that claims nothing."""
        return self._watch.certificates()[0]

    def describe(self) -> Report:
        return watch_report(self._watch)

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with `--json`."""
        return watch_record(self._watch)

    def update(
        self, X: Any, y: Any = None, groups: Any = None, *, sample_weight: Any = None
    ) -> Self:
        """Take new rows, in the order in which they happened. It cannot recognise old ones.

        Parameters
        ----------
        X
            Rows as `predict` takes them, with any columns of `by` and `group`.
        y
            Their labels, with gaps for those that have not come. They count up to the first gap,
            and only if no earlier row waits. Give the rest to `add_labels`.
        groups
            Each row's group, if X has no column for it.
        sample_weight
            The rows' weights, if the certificate is weighted and X has no column for them.

        Returns
        -------
        self
        """
        watch = self._watch
        watch.require_rates(watch.has_labels or y is not None)
        table, outputs, slices, hashes = self._read(X, y, groups, sample_weight)
        losses = None if y is None else self._losses(X, outputs, y, sample_weight, len(slices))
        is_their_turn = watch.limit.rows == watch.shifts.rows
        happened = watch.happened(table, outputs, len(slices))
        if len(self._known) == self.waiting:
            self._known += self._marks(happened)[: _MOST_KNOWN - self.waiting]
        watch.take_events(happened, slices, hashes)
        if losses is not None and is_their_turn:
            self._take_labelled(losses, slices, hashes)
        elif losses is not None:
            watch.notices["waiting"] = (
                "Labels count in the order of their rows, and earlier rows have none yet. Give "
                "those to add_labels, and then these."
            )
        return self._settled()

    def add_labels(self, X: Any, y: Any, groups: Any = None, *, sample_weight: Any = None) -> Self:
        """Take labels that came late, for rows that `update` has had.

        Parameters
        ----------
        X
            The rows that wait, in their order and from the first: `rows[-monitor.waiting:]`.
            Other rows are refused.
        y
            Their labels. They count up to the first gap.
        groups, sample_weight
            As for `update`.

        Returns
        -------
        self
        """
        table, outputs, slices, hashes = self._read(X, y, groups, sample_weight)
        if len(slices) > self.waiting:
            raise InputError(
                f"there are {counted(len(slices), 'row')}, and {self.waiting:,} wait for labels; "
                "give only those, and new rows to update"
            )
        marks = self._marks(self._watch.happened(table, outputs, len(slices)))
        if not self._known.startswith(marks[: len(self._known)]):
            raise InputError(
                "these are not the rows that wait, in their order. Those whose labels come first "
                f"are no fair sample; give the last {counted(self.waiting, 'row')} as update had "
                "them, with a gap for each label that has not come"
            )
        self._take_labelled(self._losses(X, outputs, y, sample_weight, len(slices)), slices, hashes)
        return self._settled()

    def watch(
        self,
        table: TableFile,
        truth: str | None = None,
        *,
        weight: str | None = None,
        item: str | None = None,
        where: Iterable[str] = (),
        state: "PathLike | None" = None,
        append: bool = False,
        all_new: bool = False,
    ) -> Self:
        """Take the rows of a file in their order, as `errbound monitor --model` does.

        Parameters
        ----------
        table
            A file, from `read_table`.
        truth
            The column of labels, which are empty while they have not come. With ids, a batch
            that has no labels yet needs none.
        weight
            The column of weights of a weighted certificate, if it is not named as in the fit.
        item
            The column of ids, by which each row counts once. "" for none.
        where
            Conditions of the form COLUMN=VALUE, which select the rows.
        state
            A file to resume from and save to, which the command can use too. The table must start
            with the rows that it has consumed, and those are not counted again.
        append
            The table is a later batch. Rows that the state has seen are passed over.
        all_new
            With `append`, declares that no row was seen before, however alike they look.

        Returns
        -------
        self
            If the rows are refused, it is unchanged.
        """
        if not isinstance(table, TableFile):
            raise InputError("watch takes what read_table returns; for a data frame, call update")
        request = FeedRequest(
            truth=truth,
            weight=weight,
            group=self._group,
            item=item,
            where=[where] if isinstance(where, str) else list(where),
            read_options=table.read_options,
            state=None if state is None else Path(state),
            append=append,
            all_new=all_new,
        )
        if self.n and not (self._is_saved and state):
            raise InputError(
                "this monitor has taken rows that could be lost or counted twice; start a new "
                "one, and pass state= each time to carry on from earlier rows"
            )
        old = self._watch
        fresh = ModelWatch(
            old.fitted, old.delta, old.tolerance, old.by, old.ignore, old.independent
        )
        watch_feed(fresh, table.path, request)
        self._watch = fresh
        self._from_file = True
        self._is_saved = state is not None
        self._told.clear()
        self._announce()
        return self

    def _read(
        self, X: Any, y: Any, groups: Any, sample_weight: Any
    ) -> tuple[Table | None, Outputs, Ints, Array | None]:
        """Return the rows' table, the model's answers, and each row's slice and group."""
        if self._from_file or isinstance(X, TableFile):
            raise InputError(
                "a monitor takes files by watch or rows by update; keep to one of them"
            )
        require_aligned(X=X, y=y, groups=groups, sample_weight=sample_weight)
        watch = self._watch
        rows = read_rows(watch.fitted, X, watch.notices)
        outputs = watch.answer(rows)
        X = as_frame(watch.fitted.schema, X)
        by = as_names(_column(X, watch.by, "the slices; add it")) if watch.by else None
        hashes = self._group_hashes(X, groups, len(rows))
        return rows.table, outputs, watch.slice_numbers(by, len(rows)), hashes

    def _group_hashes(self, X: Any, groups: Any, rows: int) -> Array | None:
        watch = self._watch
        name = watch.group or self._group
        if groups is not None:
            if watch.independent and watch.fitted.certificate.unit == "group":
                raise InputError("groups tie rows together and independent denies it; give one")
            name = name or frames.series_name(groups) or "group"
            column, _ = read_vector(groups, "groups", rows)
            column = column.renamed(trimmed)
        elif watch.independent:
            return None
        else:
            if name is None and watch.fitted.certificate.unit == "group":
                name = watch.fitted.state.schema.group or "group"
            if name is None:
                sources = watch.sources_among(list(_columns(X)))
                name = coarsest({source: as_names(_column(X, source, "")) for source in sources})
            if name is None:
                return None
            purpose = "the groups; add it, or pass groups= or independent=True"
            column = as_names(_column(X, name, purpose))
        watch.group = name
        return group_hashes(column.renamed(lambda text: spelling_key(text, exact=True)))

    def _losses(self, X: Any, outputs: Outputs, y: Any, sample_weight: Any, rows: int) -> RowLosses:
        watch = self._watch
        fitted = watch.fitted
        require_watchable(fitted)
        truth: Column
        if fitted.state.core.numeric:
            truth = read_numbers(y, rows)
        else:
            truth = watch.as_labels(read_vector(y, "y", rows)[0].renamed(trimmed))
        if sample_weight is not None and fitted.max_weight is None:
            raise InputError("the model's certificate is not weighted; drop sample_weight")
        if sample_weight is None and fitted.max_weight is not None:
            sample_weight = _columns(as_frame(fitted.schema, X)).get(fitted.state.weight or "")
        weights = None
        if sample_weight is not None:
            _, given = read_vector(sample_weight, "sample_weight", rows)
            weights = as_numbers(given, "sample_weight").astype(float)
        losses = row_losses(fitted, outputs, truth, weights)
        watch.has_labels = True
        return losses

    def _marks(self, happened: Bools) -> bytes:
        """Return a byte for each row, by which it is known again."""
        totals = self._watch.fingerprints(happened, with_answers=True)
        return (totals % 251).astype(np.uint8).tobytes()

    def _take_labelled(self, losses: RowLosses, slices: Ints, hashes: Array | None) -> None:
        gaps = np.isnan(losses.values)
        ready = slice(int(gaps.argmax()) if gaps.any() else len(gaps))
        groups = None if hashes is None else hashes[ready]
        self._watch.take_losses(losses.take(ready), slices[ready], groups)
        del self._known[ready]

    def _settled(self) -> Self:
        self._watch.waiting = self._watch.shifts.rows - self._watch.limit.rows
        self._announce()
        return self

    def _announce(self) -> None:
        """Say each notice once."""
        for topic, notice in self._watch.notices_by_topic().items():
            if topic not in self._told:
                self._told.add(topic)
                warnings.warn(notice, Notice, stacklevel=4)


def fitted_table(model: Any) -> FittedTable:
    fitted = getattr(model, "fitted_", None) if hasattr(model, "state_") else None
    if not isinstance(fitted, FittedTable):
        raise InputError(
            "only a fitted classifier or regressor of errbound's can be watched as a model; for "
            "its file, call errbound.load, and for any other model, monitor its losses"
        )
    return fitted


def are_independent(model: Any, group: str | None, declared: bool) -> bool:
    """Tell whether rows count one by one. What a fit was told holds for the rows after it."""
    if group and declared:
        raise InputError("--group ties rows together and --independent denies it; give one")
    as_fitted = bool(model.independent) and model.certificate_.unit == "row"
    return bool(declared) or (as_fitted and not group)


def _columns(X: Any) -> dict[str, Any]:
    X = frames.as_rows(X)
    if frames.is_sparse(X) or len(getattr(X, "shape", (0, 0))) != 2:
        return {}
    given = frames.split(X)
    return dict(zip(frames.column_names(X) or frames.unnamed(len(given)), given, strict=True))


def _column(X: Any, name: str, purpose: str) -> Any:
    columns = _columns(X)
    spelling = respellings([name], columns, folded).get(name, name)
    if spelling not in columns:
        raise InputError(f"X has no column {quoted(name)} for {purpose}")
    return columns[spelling]
