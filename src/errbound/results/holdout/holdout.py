"""`Holdout`: a sealed hold-out in Python."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from errbound.alignment import require_aligned
from errbound.data import frames, vectors
from errbound.data.spelling import trimmed
from errbound.errors import InputError
from errbound.io.files import PathLike
from errbound.io.results import ResultsFile
from errbound.io.tables.options import from_keywords
from errbound.metrics.evaluation import Certificates
from errbound.report.blocks import Report
from errbound.report.notebook import Displayed
from errbound.report.text import as_text
from errbound.results.files.request import ComparisonRequest, Request
from errbound.results.holdout import looking
from errbound.results.holdout.answers import Answer, status_of, status_report
from errbound.results.holdout.guard import guarded
from errbound.results.holdout.items import as_items, as_objects, read_items, table_of
from errbound.results.holdout.ledger import HoldoutLedger
from errbound.results.holdout.matching import SealedItems
from errbound.results.holdout.sealing import Sealing, seal, taken
from errbound.results.reading import Results, as_names, label_text, naming_keywords
from errbound.wording import counted, quoted, suggestion

_NAME = "sealed item"  # the column that names the items


class Holdout(Displayed):
    """Items in an open part to work on, and a sealed part that can be asked about many times.

    The sealed part says only whether a claim is proven. All its answers hold together, however
    each model was shaped by the earlier ones. Run models on `sealed_items`, but never look at
    those items or at their results.

    Parameters
    ----------
    folder
        One that `Holdout.create` or `errbound holdout create` made.

    Examples
    --------
    >>> import tempfile
    >>> from errbound import Holdout
    >>> folder = tempfile.TemporaryDirectory()
    >>> sealed = Holdout.create(range(1000), folder.name, looks=20)
    >>> scores = [item % 10 > 0 for item in sealed.sealed_items]
    >>> print(sealed.check(scores=scores, require=0.8))
    Proven: true score is at least 80.0%, with 95% confidence.
    >>> sealed.looks_left
    19
    >>> folder.cleanup()
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).absolute()
        HoldoutLedger(self.folder)

    @classmethod
    @naming_keywords()
    def create(
        cls,
        items: Any,
        folder: PathLike,
        looks: int = 20,
        *,
        share: float = 0.5,
        delta: float = 0.05,
        item: str | None = None,
        group: str | None = None,
        independent: bool = False,
        categorical: str | Sequence[str] = (),
        seed: int = 0,
        **read_options: Any,
    ) -> Self:
        """Split some items, and write the open part, the sealed part and the ledger.

        Parameters
        ----------
        items
            A list of plain values or of dictionaries, a data frame, or the path of a table, of JSON
            lines, or of a .txt file with an item on each line.
        folder
            Where to write. It may not be a hold-out already.
        looks
            How many questions the sealed part will answer.
        share
            The share of the items, or of their groups, that is sealed.
        delta
            The chance that any of its answers is ever false.
        item
            The column that names the items. By default it is one with a usual name, such as "id".
            If there is none, "id" is added.
        group
            A column that ties items together. A group lies in one part, and counts once. By
            default it is one that names a source of rows and repeats.
        independent
            Declares that the items are independent draws, so no group or copy is looked for.
        categorical
            Columns that are plain categories, and never the group.
        seed
            Keys the split.
        **read_options
            How to read a file, as in `read_table`.
        """
        options = Sealing(
            looks, share, delta, seed, item, group, independent, as_names(categorical)
        )
        if isinstance(items, str | os.PathLike):
            table = read_items(Path(items), from_keywords(read_options, "Holdout.create"))
            seal(table, Path(folder), options)
            return cls(folder)
        if read_options:
            raise InputError(f"{min(read_options)}= is no option for items in Python; drop it")
        if isinstance(items, Mapping) or not hasattr(items, "__iter__"):
            raise InputError("give the items as a list, a data frame or the path of a table")
        if not hasattr(items, "columns"):
            items = list(items)
        parts = seal(as_items(items), Path(folder), options)
        holdout = cls(folder)
        holdout.open_items = taken(items, parts.open_rows, parts.added_ids)
        sealed_items = taken(items, parts.sealed_rows, parts.added_ids)
        holdout.sealed_items = guarded(sealed_items, holdout.folder)
        return holdout

    @cached_property
    def open_items(self) -> Any:
        """The items to work on, as they were given. A table's are dictionaries."""
        plan = HoldoutLedger(self.folder).plan
        return as_objects((self.folder / plan.open_file).read_bytes(), plan)

    @cached_property
    def sealed_items(self) -> Any:
        """The items to run models on, and not to look at."""
        ledger = HoldoutLedger(self.folder)
        return guarded(as_objects(ledger.sealed_as_given, ledger.plan), self.folder)

    @property
    def looks_left(self) -> int:
        return HoldoutLedger(self.folder).looks_left

    def status(self) -> dict[str, Any]:
        """Return the looks left and what the next can prove, as `holdout status --json` does."""
        return status_of(HoldoutLedger(self.folder))

    @naming_keywords(score="scores", loss="losses")
    def check(
        self,
        results: Any = None,
        *,
        scores: Any = None,
        losses: Any = None,
        require: float | None = None,
        baseline: Any = None,
        margin: float = 0.0,
        **options: Any,
    ) -> Answer:
        """Spend a look to learn whether a requirement, or a gate, is proven.

        Parameters
        ----------
        results
            A file, a list of files, or what `read_results` returns. `scores` or `losses` then
            names its column, or for a gate is True.
        scores, losses
            One of them: a value for each of `sealed_items` in order, or a mapping from the items'
            names to their values. A pandas series is a mapping if its index holds those names;
            numbers are names if the index is called as the column of items is. For a gate, a
            mapping from each model's name to such values, or what `read_results` returns.
        require
            The score to be proven at least, or the loss at most.
        baseline
            A model's name. The gate is proven if every other is no more than `margin` worse.
        margin
            In the units of the values.
        **options
            Those of `errbound certify`, or for a gate of `errbound compare`, such as `range`,
            `metric`, `truth`, `prediction`, `by` and `missing`. One that names a column takes its
            values too, or the name of a column of the items.

        Returns
        -------
        Answer
            It is true if the claim was proven, and then has a `certificate`.
        """
        if baseline is None:
            if margin:
                raise InputError("a margin is measured from a baseline; name one with baseline=")
            asking = self._of_one_model(results, scores, losses, options)
        else:
            options |= {"baseline": str(baseline), "margin": margin}
            asking = self._of_a_gate(results, scores, losses, options)
        return looking.check(self.folder, asking._replace(require=require))

    @naming_keywords(score="scores", loss="losses")
    def open(
        self, results: Any = None, *, scores: Any = None, losses: Any = None, **options: Any
    ) -> Certificates:
        """Certify one model in full, at the price of the next look, and retire the hold-out.

        Parameters
        ----------
        results, scores, losses, **options
            As in `check`.

        Returns
        -------
        Certificates
            At the hold-out's confidence.
        """
        asking = self._of_one_model(results, scores, losses, options)
        return looking.open_sealed(self.folder, asking)

    def describe(self) -> Report:
        return status_report(HoldoutLedger(self.folder))

    def __str__(self) -> str:
        return as_text(self.describe())

    def __repr__(self) -> str:
        return f"<Holdout in {self.folder.name}: {self.describe().headline}>"

    def _of_one_model(
        self, results: Any, scores: Any, losses: Any, options: dict[str, Any]
    ) -> looking.Asking:
        options = {"bound": "gaffke", "score": scores, "loss": losses} | options
        if results is not None:
            return _of_files(results, options, Request)
        columns = _take_columns(options, ("score", "loss", "prediction", "truth"))
        if not columns and not any(options.get(name) for name in ("score", "loss", "prediction")):
            raise InputError("give the results on the sealed items, as scores= or losses=")
        is_mean = not any(options.get(name) for name in ("metric", "quantile", "range"))
        if is_mean and any(_are_booleans(columns.get(name)) for name in ("score", "loss")):
            options.setdefault("binary", True)
        columns |= _take_columns(options, ("by", "weight"))
        return looking.Asking(self._table(columns), _as_request(options, Request))

    def _of_a_gate(
        self, results: Any, scores: Any, losses: Any, options: dict[str, Any]
    ) -> looking.Asking:
        options |= {"scores": scores is not None, "losses": losses is not None}
        given = losses if scores is None else scores
        if results is None and _are_opened(given):
            results = given
        if results is not None:
            if isinstance(given, str):
                options["value"] = given
            return _of_files(results, options, ComparisonRequest)
        if hasattr(given, "columns"):
            given = self._models_in(given)
        if not isinstance(given, Mapping):
            raise InputError("a gate takes scores= or losses= as a mapping from models' names")
        if all(map(_are_booleans, given.values())) and not options.get("range"):
            options.setdefault("binary", True)
        described = _take_columns(options, ("truth", "by", "tasks"))
        # A long table leaves no doubt about which columns are models.
        parts = []
        for name, values in given.items():
            texts = self._texts({"value": values, **described})
            parts.append(texts | {"model": [str(name)] * len(texts["value"])})
        joined = {name: [text for part in parts for text in part[name]] for name in parts[0]}
        options |= {"model": "model", "value": "value", "item": _NAME}
        request = _as_request(options, ComparisonRequest)
        return looking.Asking(table_of(joined, "the results"), request)

    def _models_in(self, frame: Any) -> dict[str, Any]:
        """Return a frame's columns, by the items' names if one of them holds those."""
        item = HoldoutLedger(self.folder).plan.item
        models = {name: frame[name] for name in frame.columns if name != item}
        if item not in frame.columns:
            return models
        names = frame[item].to_list()
        if len(set(names)) < len(names):
            raise InputError(f"{quoted(item)} repeats; give each item one row, or pass a file")
        return {name: dict(zip(names, c.to_list(), strict=True)) for name, c in models.items()}

    def _table(self, columns: Mapping[str, Any]) -> ResultsFile:
        texts = self._texts(columns)
        item = HoldoutLedger(self.folder).plan.item
        return table_of(
            {item if name == _NAME else name: t for name, t in texts.items()}, "the results"
        )

    def _texts(self, columns: Mapping[str, Any]) -> dict[str, list[str | None]]:
        """Write the columns as a file would hold them, beside the names of their items."""
        sealed = SealedItems(HoldoutLedger(self.folder))
        by_name = {name: _by_name(values, sealed) for name, values in columns.items()}
        require_aligned(**{name: columns[name] for name in columns if by_name[name] is None})
        mappings = [mapping for mapping in by_name.values() if mapping is not None]
        rows = [
            row
            for row, name in enumerate(sealed.name_of_row)
            if all(name in mapping for mapping in mappings)
        ]
        names = [sealed.name_of_row[row] for row in rows]
        texts: dict[str, list[str | None]] = {_NAME: list(names)}
        for column, mapping in by_name.items():
            if mapping is None:
                in_order = _in_order(columns[column], column, len(sealed.name_of_row))
                values = [in_order[row] for row in rows]
            else:
                values = [mapping[name] for name in names]
            texts[column] = [_as_text(value, column) for value in values]
        return texts


def _take_columns(options: dict[str, Any], flags: Sequence[str]) -> dict[str, Any]:
    """Take out the options that hold a column's values, and leave its name in their place."""
    columns = {}
    for flag in flags:
        if options.get(flag) is not None and not isinstance(options[flag], str):
            columns[flag] = options[flag]
            options[flag] = flag
    return columns


def _are_booleans(values: Any) -> bool:
    """Tell Booleans, whose type declares them binary. A gap among them must change no word."""
    if values is None:
        return False
    values = list(values.values()) if isinstance(values, Mapping) else values
    given = np.array(values, object) if isinstance(values, list) else frames.to_array(values)
    kinds = {type(value) for value in given.ravel() if not frames.is_missing(value)}
    return kinds <= {bool, np.bool_}


def _by_name(values: Any, sealed: SealedItems) -> dict[str | None, Any] | None:
    """Return a mapping, or a pandas series whose index names items, by their names."""
    is_series = hasattr(values, "iloc")
    if not (is_series or isinstance(values, Mapping)):
        return None
    by_name = {trimmed(frames.text_of(name)): value for name, value in values.items()}
    if is_series and not _names_items(values.index, set(by_name), sealed):
        return None
    if is_series and len(by_name) < len(values):
        if [trimmed(frames.text_of(name)) for name in values.index] == sealed.name_of_row:
            return None
        raise InputError("the series' index repeats; give each item one value, or pass a file")
    if len(sealed.names) < len(sealed.name_of_row):
        raise InputError("the items' names repeat; give a value for each of sealed_items, in order")
    if not any(name in by_name for name in sealed.names):
        raise InputError(
            "no key of these results names a sealed item; run the model on sealed_items, or for "
            "several models, name one with baseline="
        )
    return by_name


def _names_items(index: Any, labels: set[str | None], sealed: SealedItems) -> bool:
    """Tell an index of the items' names from one of row numbers, which may look the same."""
    if index.name == sealed.plan.item or labels == set(sealed.names):
        return True
    if index.dtype.kind in "iuf":
        return index.name is not None and labels >= set(sealed.names)
    return not labels.isdisjoint(sealed.names) or not labels.isdisjoint(sealed.open_names())


def _in_order(values: Any, column: str, rows: int) -> list[Any]:
    vector = vectors.as_vector(values, column)
    if len(vector) != rows:
        raise InputError(
            f"there are {counted(len(vector), 'value')} for {counted(rows, 'sealed item')}; give "
            "one for each of sealed_items in order, or a mapping from the items' names"
        )
    return list(vector.tolist())


def _as_text(value: Any, column: str) -> str | None:
    if isinstance(value, bool | np.bool_) and column in ("score", "loss"):
        return str(int(value))
    return frames.text_of(value.item() if isinstance(value, np.generic) else value)


def _are_opened(given: Any) -> bool:
    """Tell what `read_results` returns, or a list of those, as `compare` takes them."""
    if isinstance(given, list | tuple):
        return any(isinstance(each, Results) for each in given)
    return isinstance(given, Results)


def _of_files(results: Any, options: dict[str, Any], kind: Any) -> looking.Asking:
    given = list(results) if isinstance(results, list | tuple) else [results]
    if given and all(isinstance(each, Results) for each in given):
        first = given[0]
        if not all(first._is_read_like(other) for other in given):
            raise InputError("these results were read with different options; read them alike")
        reading = first.read_options.declared() or None
        options = {"where": first.where, "filter": first.filter, "reading": reading} | options
        given = [path for each in given for path in each._unchanged_paths()]
    if not all(isinstance(each, str | os.PathLike) for each in given):
        raise InputError(
            "results are files, or from read_results; pass values as scores= or losses="
        )
    return looking.Asking([Path(each) for each in given], _as_request(options, kind))


def _as_request(options: Mapping[str, Any], kind: Any) -> Any:
    fields = {name: value for name, value in options.items() if value is not None}
    for name, value in fields.items():
        if name == "delta":
            raise InputError("a hold-out's delta was fixed when it was made; drop delta=")
        if name not in kind.__struct_fields__:
            hint = suggestion(name, kind.__struct_fields__)
            raise InputError(f"a hold-out takes no {name}= here; {hint}")
        if name == "positive":
            fields[name] = label_text(value)
        elif name == "classes":
            fields[name] = list(map(label_text, value))
        elif name in ("where", "categorical", "ignore") or (name == "metric" and kind is Request):
            fields[name] = as_names(value)
    try:
        plain = msgspec.to_builtins(fields, enc_hook=lambda value: value.tolist(), str_keys=True)
        return msgspec.convert(plain, kind)
    except (msgspec.ValidationError, AttributeError, TypeError) as error:
        raise InputError(f"an option is wrong ({error}); correct it") from None
