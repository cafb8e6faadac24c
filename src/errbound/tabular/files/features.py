"""Applying a fitted model to a file: reading it by the schema, and writing the predictions.

Both go a batch at a time, so that the file need not fit in memory.
"""

import json
import warnings
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
import polars as pl

from errbound.arrays import Bools
from errbound.data import frames
from errbound.data.schema import ColumnSchema, FileLayout, RawColumn, Schema, SparseLayout
from errbound.data.spelling import other_names
from errbound.data.table import Categories, Table, empty_column
from errbound.errors import InputError, Notice
from errbound.io.encodings import Remembered
from errbound.io.predictions import as_cell, as_cells, as_formula_safe, to_csv
from errbound.io.tables.cells import Cells, ForModel
from errbound.io.tables.columns import categories, present, read_known, require_one_order
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.opening import is_unnamed, open_table, read_whole
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.tabular import raw_rows
from errbound.tabular.files import training
from errbound.tabular.files.training import FileSource, Labelled
from errbound.tabular.fitted import FittedClassifier, FittedTable
from errbound.tabular.fold_model import FoldModel
from errbound.tabular.learners.sparse_encoding import Encoded
from errbound.tabular.reasons.explanation import Explainer, Explanation
from errbound.wording import counted, listed, quoted

_EXPLAINED_AT_ONCE = 500  # rows, so that the output starts soon and keeps coming


class Features:
    """Reads a file's rows as a model's features. With `keep_empty`, a row of empty cells counts.

    With `copying`, its cells are also kept as they are written. A model with a preprocessor or the
    user's estimators gets the kind of frame or array that those were fitted to.
    """

    def __init__(
        self,
        schema: Schema,
        model: FoldModel,
        path: Path,
        read_options: ReadOptions = AS_FOUND,
        keep_empty: bool = False,
        copying: bool = False,
    ) -> None:
        self._form = None
        self._wide = model.core.encoder.sparse
        if model.takes_raw:
            self._form = raw_rows.require_form(schema, model, "a file")
            self._wide = None
            schema = raw_rows.reading_schema(schema)
        self._schema = schema
        self._file = schema.file or FileLayout()
        self._encoder = model.core.encoder
        self._numeric = model.core.numeric
        first = first_options(schema)
        names = () if schema.names == "none" else tuple(schema.features)
        options: dict[str, Any] = read_options.declared() | {
            "na": (*schema.na, *read_options.na),
            "exact_labels": read_options.exact_labels or first.exact_labels,
            "encoding": read_options.encoding or (first.encoding and Remembered(first.encoding)),
            "copying": copying or model.takes_raw,
        }
        self.dataset = self._open(path, ForModel(**options, names=names, keep_empty=keep_empty))
        self.dataset.reading.na_seen |= set(schema.na)
        self.dataset.reading.first_mark = self._file.decimal

    def _open(self, path: Path, options: ForModel) -> Dataset:
        return open_table(path, options, options.names)

    def guesses(self) -> list[str]:
        return self.dataset.reading.said()

    def find(self, name: str, purpose: str) -> str:
        """Look up a column. In a file with no header, it may go by its name in the first file."""
        known = self._file.columns
        dataset = self.dataset
        if dataset.headless and name in known and len(known) == len(dataset.names):
            return dataset.names[known.index(name)]
        return dataset.require(name, purpose)

    def batches(self, kept: Sequence[str] = ()) -> Iterator[tuple[Any, Cells]]:
        """Yield the features of a few rows at a time, and cells among which are those `kept`."""
        rows = self.dataset.sparse
        wide = self._wide
        if rows and wide:
            layout = self._sparse_layout()
            for entries in rows.entries():
                matrix = rows.matrix(entries, layout.first, wide.width, layout.without)
                yield matrix, rows.columns(entries, kept)
            return
        columns = self._columns(kept)
        wanted, plain_numbers = self._wanted(columns, kept)
        for cells in self.dataset.source(wanted, plain_numbers):
            yield self._table(cells, columns), cells

    def whole(self, kept: Sequence[str] = ()) -> tuple[Any, Cells]:
        """Return the features of all rows, and cells among which are those `kept`."""
        dataset = self.dataset
        wide = self._wide
        if dataset.sparse and wide:
            return training.read_matrix(dataset, self._sparse_layout(), wide.width, kept)
        columns = self._columns(kept)
        training.require_room(dataset, len(columns))
        wanted, plain_numbers = self._wanted(columns, kept)
        cells = read_whole(dataset, wanted, plain_numbers)
        return self._table(cells, columns), cells

    def labelled(
        self, target: str | None, group: str | None, weight: str | None = None
    ) -> Labelled:
        """Return all rows, with their labels and groups. With `copying`, it has their spellings."""
        dataset = self.dataset
        target = target or self._schema.target
        if not target and not dataset.target:
            raise InputError("the model does not know its target's name; pass --target")
        if target and dataset.headless:
            target = self.find(target, "for the target")
        target = training.find_target(dataset, target)
        group = group or self._schema.group
        if group:
            group = self.find(group, "for the groups")
        if weight:
            weight = self.find(weight, "for the weights")
        kept = [name for name in (target, group, weight) if name]
        table, cells = self.whole(kept)
        labels, groups = training.read_target_and_groups(cells, target, group, self._numeric)
        source = FileSource(target, group, self._schema.file)
        weights = training.read_weight_column(cells, weight)
        written = {}
        if dataset.reading.copying:
            for known, name in self._columns(kept):
                if name and known.kind == "categorical":
                    written[known.name] = Categories.of(cells.verbatim(name))
        guesses = self.guesses()
        return Labelled(table, labels, groups, source, guesses, weights=weights, written=written)

    def _sparse_layout(self) -> SparseLayout:
        rows = self.dataset.sparse
        layout = self._file.sparse
        assert rows is not None
        if layout is None:
            return SparseLayout(rows.first)
        if layout.names != training.digest_of(rows.names):
            raise InputError(
                f"{self.dataset.path} declares other columns than the model's file did; give the "
                "same attributes in the same order"
            )
        if rows.first < layout.first and not rows.names:
            raise InputError(
                f"{self.dataset.path} counts its features from 0, and the model's file did from 1; "
                "number them alike"
            )
        return layout

    def _columns(self, roles: Sequence[str]) -> list[tuple[ColumnSchema, str | None]]:
        """Return each feature with its column in the file, or None if it is not to be read."""
        schema = self._schema
        wide = self._wide
        if wide:
            numbers = tuple(ColumnSchema(name, "quantity") for name in frames.unnamed(wide.width))
            schema = msgspec.structs.replace(schema, columns=numbers)
        pairs = zip(schema.columns, self._names(schema, roles), strict=True)
        return [(known, None if known.empty else name) for known, name in pairs]

    def _wanted(
        self, columns: Sequence[tuple[ColumnSchema, str | None]], kept: Sequence[str]
    ) -> tuple[list[str], list[str]]:
        """Return the columns to read, and those of them whose spelling cannot matter."""
        wanted = list(dict.fromkeys([*kept, *(name for _, name in columns if name)]))
        plain = [
            name
            for known, name in columns
            if name and name not in kept and known.kind == "numeric" and known.type != "date"
            if known.decimal != "," and known.unit != "%"
        ]
        return wanted or self.dataset.names[:1], plain

    def _table(self, cells: Cells, columns: Sequence[tuple[ColumnSchema, str | None]]) -> Any:
        table = Table({})
        for place, (known, name) in enumerate(columns):
            if name and self._form and known.kind == "categorical":
                table.columns[known.name] = _as_written(cells, name, self._form.columns[place])
            elif name:
                table.columns[known.name] = read_known(cells, name, known)
            else:
                table.columns[known.name] = empty_column(known.kind, len(cells))
        require_one_order(cells.reading)
        if self._form:
            return raw_rows.rebuilt(self._form, table)
        if self._schema.verbatim and self._schema.columns:
            return self._encoder.respelt(table)
        return table

    def _match(self, feature: str) -> str | None:
        for spelling in (feature, *other_names(feature)):
            name = self.dataset.find(spelling)
            if name:
                return name
        return None

    def _names(self, schema: Schema, roles: Sequence[str]) -> Sequence[str | None]:
        """Return the file's name for each feature.

        A model that was fitted to a bare array takes the columns in their order.
        """
        dataset = self.dataset
        named = schema.names != "none"
        if dataset.headless and named and not schema.numbered:
            return self._by_position(schema, roles)
        matches = [self._match(name) for name in schema.features]
        if schema.numbered and (dataset.headless or dataset.sparse):
            matches = [None] * len(matches)
        pairs = zip(schema.columns, matches, strict=True)
        absent = [known.name for known, name in pairs if not name and not known.empty]
        if not absent:
            return matches
        if named and (any(matches) or not schema.numbered):
            if len(absent) == 1:
                dataset.require(absent[0], "that the model needs")
            raise InputError(
                f"{dataset.path} lacks the columns {listed(absent)}; the model needs them"
            )
        if dataset.sparse and not dataset.sparse.names:
            return [str(dataset.sparse.first + place) for place in range(len(matches))]
        names = [n for n in dataset.names if n not in (*roles, schema.target, schema.group)]
        if len(names) < len(matches):  # a column that is kept may be a feature too
            names = [n for n in dataset.names if n not in (schema.target, schema.group)]
        if len(names) != len(matches):
            raise InputError(
                f"the model was fitted to {len(matches)} columns without names, and {dataset.path} "
                f"has {len(names)}; give just those, in the same order"
            )
        return names

    def _by_position(self, schema: Schema, roles: Sequence[str]) -> list[str]:
        dataset = self.dataset
        for names in (dataset.names, [name for name in dataset.names if name not in roles]):
            places = schema.places(len(names))
            if places is not None:
                if not all(map(is_unnamed, schema.features)):
                    dataset.reading.guess("took the columns in the order of the model's first file")
                return [names[place] for place in places]
        raise InputError(
            f"{dataset.path} has no header and {counted(len(dataset.names), 'column')}, where the "
            f"model reads {len(schema.columns):,}; add a header, or give just those in their order"
        )


def _as_written(cells: Cells, name: str, raw: RawColumn) -> Categories:
    """Return a column's texts for the user's steps, which trimmed none in training."""
    texts = categories(cells.verbatim(name))
    if cells.reading.delimited:
        texts = raw_rows.from_delimited(name, raw, texts)
    declared = present(cells, name).is_null() & cells.columns[name].is_not_null()  # by --na
    return Categories(np.where(declared.to_numpy(), -1, texts.codes), texts.levels)


def read_new_rows(model: FittedTable, path: Path, read_options: ReadOptions) -> Any:
    """Return all the features of a file, read as `errbound predict` reads them."""
    features = Features(model.schema, model.model, path, read_options, keep_empty=True)
    table, _ = features.whole()
    features.dataset.reading.announce()
    return table


def first_options(schema: Schema) -> ReadOptions:
    """Return the options with which a model's first file was read."""
    try:
        options = msgspec.convert(schema.file.options if schema.file else {}, ReadOptions)
        options.check()
    except (msgspec.MsgspecError, InputError) as error:
        raise InputError(f"the model's note on its columns is damaged ({error}); refit") from None
    return options


def write_predictions(
    model: FittedTable,
    features: Features,
    file: BinaryIO,
    keep: Sequence[str],
    probabilities: bool,
    raw: bool,
    explainer: Explainer | None = None,
    reasons: int = 0,
) -> int:
    """Write CSV, and return the number of rows. A fault in the first batch writes nothing.

    With an `explainer`, each row also gets so many `reasons`.
    """
    kept = list(dict.fromkeys(features.find(name, "for --keep") for name in keep))
    names = column_names(model, probabilities)
    if explainer:
        for rank in range(1, min(reasons, len(explainer.names)) + 1):
            names += [f"reason_{rank}", f"effect_{rank}"]
    taken = [name for name in kept if name in names]
    if taken:
        raise InputError(f"--keep {quoted(taken[0])} would give two columns that name; rename it")
    terminal = file.isatty()
    header = [as_cell(name, raw, terminal) for name in (*kept, *names)]
    new_rows = model.new_rows()
    rows = 0
    guarded: dict[str, None] = {}  # some of the texts that a spreadsheet would have run
    for batch, kept_columns in _batches(features, kept, _EXPLAINED_AT_ONCE if explainer else None):
        if not frames.count_rows(batch):
            continue
        x = model.encode(batch, new_rows)
        columns = [*kept_columns, *_answers(model, x, probabilities)]
        if explainer:
            columns += _reasons(explainer.explain(batch), reasons)
        for place, column in enumerate(columns):
            if column.dtype == pl.String:
                columns[place] = as_cells(column, raw, terminal)
                changed = column.filter(columns[place] != column).unique(maintain_order=True)
                if not raw and len(guarded) < 100:
                    guarded |= {t: None for t in changed[:100] if as_formula_safe(t) != t}
        file.write(to_csv(dict(zip(header, columns, strict=True)), header=not rows))
        rows += len(x)
    if not rows:
        file.write(to_csv({name: pl.Series(dtype=pl.String) for name in header}))
    new_rows.announce()
    if guarded:
        texts = listed(list(guarded)[:6])
        if len(guarded) > 6:
            texts += " and others"
        message = f"{texts} get a leading apostrophe to stay text; see --raw."
        warnings.warn(message, Notice, stacklevel=2)
    return rows


def _batches(
    features: Features, kept: Sequence[str], most: int | None
) -> Iterator[tuple[Any, list[pl.Series]]]:
    """Yield the features of a batch of at `most` so many rows, with its kept columns."""
    for batch, cells in features.batches(kept):
        columns = [cells.as_written(name) for name in kept]
        if most is None:
            yield batch, columns
            continue
        for start in range(0, len(cells), most):
            rows = np.arange(start, min(start + most, len(cells)))
            yield frames.take_rows(batch, rows), [column.slice(start, most) for column in columns]


def column_names(model: FittedTable, probabilities: bool) -> list[str]:
    """Return the names of the columns that a model's answers are written in."""
    if not isinstance(model, FittedClassifier):
        if probabilities:
            raise InputError("a regressor has intervals and no classes; drop --probabilities")
        return ["prediction", "lower", "upper"]
    names = ["prediction"]
    if model.set_rule:
        names.append("set")
    if probabilities:
        names += [f"probability_{label}" for label in model.state.texts]
    return names


def _answers(model: FittedTable, x: Encoded, probabilities: bool) -> list[pl.Series]:
    """Return the columns that `column_names` names."""
    if not isinstance(model, FittedClassifier):
        return [pl.Series(column) for column in model.model.intervals(x)]
    predicted = model.model.predict(x)
    # An abstention is an empty text, which is written in quotes, so that its line is never blank.
    columns = [pl.Series([*predicted.levels, ""], dtype=pl.String).gather(predicted.codes)]
    if model.set_rule:
        sets = model.set_rule.sets(model.model.probabilities(x))
        columns.append(_as_lists(sets, predicted.levels))
    if probabilities:
        shares = dict(zip(model.state.core.labels, model.model.probabilities(x).T, strict=True))
        columns += [pl.Series(shares.get(label, np.zeros(len(x)))) for label in model.state.texts]
    return columns


def _reasons(explanation: Explanation, count: int) -> list[pl.Series]:
    """Return a column of names and one of effects, for each of the leading reasons."""
    names, effects = explanation.leading(count)
    columns = []
    for rank in range(names.shape[1]):
        columns.append(pl.Series(names[:, rank].tolist(), dtype=pl.String))
        columns.append(pl.Series(effects[:, rank], nan_to_null=True))
    return columns


def _as_lists(sets: Bools, labels: Sequence[str]) -> pl.Series:
    """Write each set as a JSON list, which no label can be mistaken in."""
    packed = np.packbits(sets, axis=1).copy(order="C")
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    texts = [json.dumps([*compress(labels, row)], ensure_ascii=False) for row in sets[first]]
    return pl.Series(texts, dtype=pl.String).gather(kind)
