"""What a hold-out can be asked: a requirement on one model, or a gate against a baseline.

A question is first rehearsed on stand-ins for the results. That refuses bad options for free, and
it words the claim, so that no word of the claim depends on the sealed results.
"""

import hashlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee.certificate import UNBOUNDED, Certificate
from errbound.guarantee.evidence.mean import iid_assumptions
from errbound.io.outcomes import NumberColumn, read_numbers
from errbound.io.results import ResultsFile
from errbound.io.tables.cells import Cells, Reading
from errbound.io.tables.dataset import Dataset
from errbound.metrics import Column, Metric
from errbound.metrics.classification import LabelMetric
from errbound.metrics.evaluation import Certificates
from errbound.metrics.measures import require_no_amount
from errbound.metrics.pass_at import pass_rates
from errbound.report.certificates import is_within
from errbound.results.comparison import compare
from errbound.results.files.certifying import certify_results
from errbound.results.files.comparing import range_of
from errbound.results.files.grouping import require_unpooled_models
from errbound.results.files.layout import find_layout, spelt_as_in, stem_of
from errbound.results.files.of_metrics import metrics_of
from errbound.results.files.request import ComparisonRequest, Request, as_stored
from errbound.results.files.rows import RowReader
from errbound.results.gate import Gate, read_baseline
from errbound.results.holdout.matching import Matched, Matching, NamedResults, SealedItems
from errbound.wording import listed, quoted

_ITEM = "sealed item"
_UNIT = "sealed unit"
_ABOUT_MATCHING = {"item", "where", "filter", "group", "independent", "categorical", "ignore"}
_FOR_BOTH = _ABOUT_MATCHING | {"truth", "binary", "range", "unit", "by", "overall"}
_FOR_BOTH |= {"missing", "pass_at", "bound", "seed", "reading"}
_FOR_ONE_MODEL = _FOR_BOTH | {"prediction", "loss", "score", "metric", "positive", "classes"}
_FOR_ONE_MODEL |= {"costs", "cap", "quantile", "overall_only", "shares", "weight", "max_weight"}
_FOR_A_GATE = _FOR_BOTH | {"losses", "scores", "baseline", "margin", "model", "value", "tasks"}
_STAND_IN_SLICES = ("a slice", "another slice")  # unlike any classes, which would change the claim
_COPIED_FIELDS = ("measure", "assumed_range")


class Question(NamedTuple):
    """A question on results that are matched to the sealed items, and not yet read."""

    fields: dict[str, Any]  # of the evidence that "proven" would come with
    assumptions: list[str]
    sliced: bool
    fingerprint: str  # of the question and the results; it is as secret as they are
    test: Callable[[float], bool]  # at a level. It may raise, for a reason that must stay unseen


@contextmanager
def unheard() -> Iterator[None]:
    """Drop the notices about sealed results, each of which would be an answer."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def fingerprint_of(terms: Mapping[str, Any], results: Sequence[Matched]) -> str:
    """Hash what is asked and the sealed items' results, but not how their rows were found."""
    terms = {name: value for name, value in terms.items() if name not in _ABOUT_MATCHING}
    whole = [terms, [matched.texts() for matched in results]]
    return hashlib.sha256(msgspec.json.encode(whole, order="sorted")).hexdigest()


def open_assumptions(certificate: Certificate, models: int = 1) -> list[str]:
    """Return a certificate's assumptions, but for those that the hold-out's price replaces."""
    replaced = set()
    for grouped, rows in ((True, "rows"), (False, "rows"), (False, "items")):
        replaced.update(iid_assumptions(grouped, models, rows)[1:3])
    return [line for line in certificate.assumptions if line not in replaced]


def _require_only(source: Mapping[str, Any], allowed: set[str]) -> None:
    for name in source:
        if name not in allowed:
            option = "--" + name.replace("_", "-")
            raise InputError(
                f"{option} does not go with a hold-out, which proves one fixed claim at a look; "
                "drop it, or use it on the open part"
            )


def _matching(request: Request | ComparisonRequest, by: str | None) -> Matching:
    return Matching(
        item=request.item,
        by=by,
        missing=request.missing,
        of_samples=request.pass_at is not None,
        finds_groups=not request.independent,
        categorical=request.categorical,
    )


def _about_units(sealed: SealedItems, results: Sequence[Matched]) -> dict[str, Any]:
    """Return the fields that say what was counted. They follow from the items' names alone."""
    fields: dict[str, Any] = {"n": sealed.plan.sealed_units, "unit": "row"}
    repeats = any(len(matched.item_of_row) > len(sealed.names) for matched in results)
    if sealed.is_grouped or repeats:
        fields["unit"] = "group"
    if sealed.plan.group is not None:
        fields["group_column"] = sealed.plan.group
    elif repeats and sealed.plan.sealed_units == len(sealed.names):
        fields["group_column"] = sealed.plan.item
    return fields


def _cycled(texts: Sequence[str], rows: int, run: int = 1) -> pl.Series:
    """Repeat some texts in turn, each `run` times."""
    return pl.Series(list(islice(cycle(np.repeat(texts, run).tolist()), rows)), dtype=pl.String)


# One model.


class OneModel:
    """One model's results on the sealed items, to be certified as `errbound certify` would."""

    def __init__(
        self, sealed: SealedItems, results: ResultsFile, request: Request, is_last: bool = False
    ) -> None:
        self.source = as_stored(request)
        _require_only(self.source, _FOR_ONE_MODEL | ({"two_sided"} if is_last else set()))
        sealed.require_own_units(request.group, request.independent)
        self._sealed = sealed
        self._metrics = metrics_of(request)
        _require_fixed_claims(self._metrics)
        sheet = NamedResults(results, sealed, _matching(request, request.by))

        if sheet.results.account.tool:
            require_unpooled_models(sheet.results, request.by, request.categorical)

        names = {}
        for flag in ("truth", "prediction", "loss", "score", "weight", "by"):
            name = self.source.get(flag)
            if name:
                is_lent = sealed.lends(name, sheet.results)
                names[flag] = name if is_lent else sheet.results.require(name)
        request = msgspec.structs.replace(request, **names)
        request = self._with_outcome(request, sheet)
        self.by: str | None = names.get("by")
        self._columns = self._columns_read(request)

        cells = sheet.results.whole(quietly=True)
        outcomes = list(self._columns)
        self.matched = sheet.match(cells, outcomes, [self.by, request.weight], str(results.path))
        self.matched.require_described([self.by, request.weight])
        spans = {name: c.span for name, c in self._columns.items() if c.kind == "outcomes"}
        sheet.require_range(cells, spans)
        self.units = _about_units(sealed, [] if request.pass_at else [self.matched])
        is_grouped = self.units["unit"] == "group"
        self._request = msgspec.structs.replace(
            request,
            item="" if request.pass_at is None else _ITEM,
            group=_UNIT if is_grouped else None,
            independent=not is_grouped,
            where=(),
            filter=None,
            categorical=(),
        )

    def _with_outcome(self, request: Request, sheet: NamedResults) -> Request:
        """Choose a log's score, and keep what the log knows of it."""
        flag = self._metrics[0].columns[0].flag
        if flag not in ("loss", "score"):
            return request
        results = sheet.results
        name = request.loss or request.score
        if name is None:
            name = results.only_metric("--loss, --score, or --truth and --prediction")
            if not request.metric and results.is_loss(name):
                flag = "loss"
            request = msgspec.structs.replace(request, **{flag: name})
            self._metrics = metrics_of(request)
        sheet.choose(name, flag == "score")
        is_mean = self._metrics[0].assumes_range
        if name in results.log.marks and is_mean:
            return msgspec.structs.replace(request, range=(0.0, 1.0), unit=request.unit or "%")
        return request

    def _columns_read(self, request: Request) -> dict[str, Column]:
        columns = [column for column in self._metrics[0].columns if column.flag != "item"]
        names = [getattr(request, column.flag) for column in columns]
        if None in names or len(set(names)) < len(names):
            needed = " and ".join(f"--{column.flag}" for column in columns)
            raise InputError(f"this metric reads {needed}; name a different column for each")
        return dict(zip(names, columns, strict=True))

    def certify(self, level: float) -> Certificates:
        """Count the sealed results. Only a look that is in the ledger may call this."""
        return self._certified(self.matched.cells, self._request, level)

    def rehearse(self, level: float, sliced: bool = True) -> Certificates:
        """Certify stand-ins, which depend on the request and on the number of rows alone."""
        request = self._request
        rows = len(self.matched.item_of_row)
        declared = [*request.classes, *(request.costs or ())]
        labels = declared or [request.positive or "1", "another class"]
        columns = {}
        for name, column in self._columns.items():
            texts = labels if column.kind in ("labels", "any") else _numbers_in(column)
            columns[name] = _cycled(list(dict.fromkeys(texts)), rows)
        if request.weight:
            columns[request.weight] = _cycled([str(request.max_weight or 1)], rows)
        if self.by and sliced:
            slices = list(request.shares or _STAND_IN_SLICES)
            place = self._sealed.units[self.matched.item_of_row] % len(slices)
            columns.setdefault(self.by, pl.Series(slices).gather(place))
        elif self.by:
            unsliced = {"by": None, "overall": None, "overall_only": False, "shares": None}
            request = msgspec.structs.replace(request, **unsliced)
        stand_ins = Cells(Reading(self.matched.cells.reading.path), columns, range(rows))
        return self._certified(stand_ins, request, level)

    def _certified(self, cells: Cells, request: Request, level: float) -> Certificates:
        places = self.matched.item_of_row
        columns = dict(cells.columns)
        if request.item:
            columns[_ITEM] = pl.Series(places).cast(pl.String)
        if request.group:
            columns[_UNIT] = pl.Series(self._sealed.units[places]).cast(pl.String)
        table = ResultsFile(Dataset.of(replace(cells, columns=columns)))
        with unheard():
            findings = certify_results(table, request, level)
        if findings.decision is not None:
            raise _finds_a_rule()
        assert isinstance(findings.certificates, Certificates)
        return findings.certificates

    def question(self, require: float, level: float) -> Question:
        """Ask whether every figure is proven to meet a requirement."""
        if len(self._metrics) > 1:
            raise InputError("a look proves one requirement; ask of one metric at a time")
        rehearsed = self.rehearse(level)
        whole = self.rehearse(level, sliced=False) if self.by else rehearsed
        main = whole.main
        require = checks.real("the requirement", require, *UNBOUNDED) + 0.0
        if not main.range[0] <= require <= main.range[1]:
            low, high = main.range
            hint = "; for 5% use 0.05" if (low, high) == (0, 1) else ""
            raise InputError(f"--require must lie from {low:g} to {high:g}, not {require:g}{hint}")

        subject = main.subject
        if len(whole) > 1:
            subject = "of each class"
        if self.by:
            subject = f"{subject} {self._slice_words()}".strip()
        fields = {
            "quantity": main.quantity,
            "subject": subject,
            "higher_is_better": main.higher_is_better,
            "range": main.range,
            "required": require,
            "source": {"certify": self.source},
            **{name: main.inputs[name] for name in _COPIED_FIELDS if name in main.inputs},
            **self.units,
        }

        def test(level: float) -> bool:
            return all(is_within(c, c.worst, require) for c in self.certify(level))

        fingerprint = fingerprint_of({**self.source, "require": require}, [self.matched])
        sliced = bool(self.by) or self._finds_classes()
        return Question(fields, open_assumptions(rehearsed.main), sliced, fingerprint, test)

    def _finds_classes(self) -> bool:
        """Tell a claim about whichever classes the sealed items turn out to have."""
        [metric] = self._metrics
        if self._request.classes or self._request.costs:
            return False
        return isinstance(metric, LabelMetric) and metric.needs_every_class

    def _slice_words(self) -> str:
        request = self._request
        if not request.overall_only:
            return f"in each sealed slice of {quoted(self.by)}"
        return _averaged_over(str(self.by), "declared" if request.shares else request.overall)


def _averaged_over(column: str, weighting: str | None) -> str:
    weights = {"size": "by their sizes", "declared": "by the declared shares"}
    how = weights.get(weighting or "equal", "equally")
    return f"over the sealed slices of {quoted(column)}, weighted {how}"


def _numbers_in(column: Column) -> list[str]:
    """Return stand-ins for a column of numbers. They are 0 and 1 only if that was declared."""
    if column.binary:
        return ["0", "1"]
    low, high = column.span
    if max(abs(low), abs(high)) > 1e150:
        low, high = max(low, 0.0), max(low, 0.0) + 1
    return [repr(low + (high - low) * share) for share in (0.75, 0.25)]


def _require_fixed_claims(metrics: Sequence[Metric]) -> None:
    for metric in metrics:
        flags = {column.flag for column in metric.columns}
        if {"truth", "score"} <= flags and getattr(metric, "positive", "") is None:
            raise InputError(
                "the sealed labels may not choose the class of high scores; name it with --positive"
            )
        if metric.name == "coverage":
            raise _finds_a_rule()
        if metric.name == "fairness" or flags & {"judge", "probabilities"}:
            raise InputError(
                f"a hold-out does not take the metric {quoted(metric.name)}; certify it on fresh "
                "items"
            )


def _finds_a_rule() -> InputError:
    return InputError(
        "this would find a rule on the sealed items, and so show them; fix the rule on the open "
        "part, and ask about its predictions"
    )


# A gate.


class _GatedModel(NamedTuple):
    matched: Matched
    column: str
    truth: str | None
    by: str | None
    path: Path


def gate_question(
    sealed: SealedItems, sources: Sequence[ResultsFile], request: ComparisonRequest, level: float
) -> Question:
    """Ask whether every challenger is proven no more than the margin worse than the baseline."""
    source = as_stored(request)
    source.pop("delta", None)
    _require_only(source, _FOR_A_GATE)
    if request.baseline is None:
        raise InputError(
            "a hold-out ranks no models, and only says whether a gate is proven; name the model "
            "to beat with --baseline"
        )
    sealed.require_own_units(request.group, request.independent)
    span = range_of(request)
    by = request.tasks or request.by
    if request.by not in (None, by):
        raise InputError("--tasks and --by both slice the items; give one")
    if request.overall and not by:
        raise InputError("--overall weighs tasks or slices; name their column with --by")

    models: dict[str, _GatedModel] = {}
    for results in sources:
        sheet = NamedResults(results, sealed, _matching(request, by))
        for name, model in _models_in(sheet, sealed, request, by, several=len(sources) > 1):
            if name in models:
                raise InputError(f"two models are called {quoted(name)}; rename one's file")
            models[name] = model
    by_path = [n for n, m in models.items() if request.baseline in (str(m.path), stem_of(m.path))]
    is_path = request.baseline not in models and len(by_path) == 1
    baseline = by_path[0] if is_path else read_baseline(request.baseline, list(models))
    models = dict(sorted(models.items()))
    models[baseline].matched.require_described([models[baseline].by])

    higher = request.scores or request.pass_at is not None
    is_binary = request.binary or request.truth is not None or request.pass_at is not None
    matched = [model.matched for model in models.values()]
    units = _about_units(sealed, [] if request.pass_at else matched)
    is_each = request.by is not None
    has_tasks = bool(request.tasks or request.overall)

    def gate(values: Mapping[str, Floats], slices: Any, level: float) -> Gate:
        keywords: dict[str, Any] = {"scores" if higher else "losses": values}
        with unheard():
            comparison = compare(
                **keywords,
                delta=level,
                groups=sealed.units if sealed.is_grouped else None,
                independent=not sealed.is_grouped,
                range=span if is_binary else request.range,
                missing=request.missing,
                baseline=baseline,
                margin=request.margin,
                by=slices if is_each else None,
                tasks=slices if has_tasks else None,
                weighting=request.overall,
                unit=request.unit or ("%" if is_binary else None),
                bound=request.bound,
                seed=request.seed,
            )
        assert comparison.gate is not None
        return comparison.gate

    def test(level: float) -> bool:
        values = {name: _item_values(m, request, span, higher) for name, m in models.items()}
        return gate(values, _item_slices(models[baseline]), level).passed

    stand_in = span[0] + (span[1] - span[0]) * (0.25 + np.arange(len(sealed.names)) % 2 / 2)
    rehearsed = gate(dict.fromkeys(models, stand_in), sealed.units % 2 if by else None, level)
    check = rehearsed.checks[0].certificate
    challengers = [name for name in models if name != baseline]
    who = listed(challengers, len(challengers))
    if len(challengers) > 1:
        who = f"each of {who}"
    subject = f"of {who} minus that of {quoted(baseline)}"
    if by:
        each = f"in each sealed slice of {quoted(by)}"
        subject += f" {each if is_each else _averaged_over(by, request.overall)}"
    quantity = "score" if higher else "loss"
    if request.pass_at is not None:
        quantity = f"pass@{request.pass_at}"
    elif request.truth is not None:
        quantity = "accuracy" if higher else "error"
    fields = {
        "quantity": quantity,
        "subject": subject,
        "higher_is_better": higher,
        "range": check.range,
        "required": 0.0 - rehearsed.margin if higher else rehearsed.margin,
        "source": {"compare": source | {"baseline": baseline}},
        **{name: check.inputs[name] for name in _COPIED_FIELDS if name in check.inputs},
        **units,
    }
    fingerprint = fingerprint_of(source | {"baseline": baseline, "models": [*models]}, matched)
    return Question(fields, open_assumptions(check, len(models)), bool(by), fingerprint, test)


def _models_in(
    sheet: NamedResults,
    sealed: SealedItems,
    request: ComparisonRequest,
    by: str | None,
    several: bool,
) -> Iterator[tuple[str, _GatedModel]]:
    """Yield each model of one file, by the rules of `errbound compare`."""
    results = sheet.results
    change = msgspec.structs.replace
    truth = request.truth
    plain = change(request, item=sheet.item, group=None, by=by, tasks=None)
    if sealed.lends(by, results):
        plain = change(plain, by=None)
    if sealed.lends(truth, results):
        plain = change(plain, truth=None)
    plain = spelt_as_in(results, plain, several)
    truth = plain.truth or truth
    by = plain.by or by
    if (results.log.item or results.account.paired_by) and not truth:
        plain = change(plain, value=plain.value or results.only_metric("--value"))
        sheet.choose(str(plain.value), request.scores or request.pass_at is not None)
    cells = results.whole(quietly=True)

    described = sealed.frame.columns
    if request.baseline not in described:  # then the items' own columns are no models
        plain = change(plain, ignore=(*plain.ignore, *described))
    shown = cells
    if truth and plain.truth is None:  # predictions are labels, whichever the true ones are
        plain = change(plain, truth=truth)
        shown = replace(cells, columns={**cells.columns, truth: cells.text(sheet.item)})
    layout = find_layout(results, shown, plain)
    spans = dict.fromkeys([] if truth else layout.values, range_of(request))
    sheet.require_range(cells, spans)

    is_of_one_model = results.log.item or (several and len(layout.values) == 1)
    for column in layout.values:
        if not (truth or request.range or request.binary or request.pass_at):
            require_no_amount(column)
        parts = {column: cells}
        if layout.model is not None:
            names = np.array(RowReader.names_in(cells, layout.model))
            parts = {str(n): cells.take(np.flatnonzero(names == n)) for n in np.unique(names)}
        elif is_of_one_model:
            parts = {results.log.model or stem_of(results.path): cells}
        for name, rows in parts.items():
            owner = f"model {quoted(name)} in {results.path}"
            matched = sheet.match(rows, [column, *filter(None, [truth])], [by], owner)
            yield name, _GatedModel(matched, column, truth, by, results.path)


def _item_values(
    model: _GatedModel, request: ComparisonRequest, span: tuple[float, float], higher: bool
) -> Floats:
    """Return a model's value on each sealed item, over all of its rows. A gap is NaN."""
    cells, places = model.matched
    if model.truth is not None:
        labels = RowReader.labels_in(cells, model.truth, model.column)
        right = labels.truth == labels.prediction
        values = np.asarray(right if higher else ~right, np.float64)
    else:
        binary = request.binary or request.pass_at is not None
        values = read_numbers(cells, NumberColumn(model.column, span, binary), gaps_allowed=True)
    means: Floats = np.clip(np.bincount(places, values) / np.bincount(places), *span)
    if request.pass_at is None:
        return means
    items = Categories(places, tuple(map(str, range(len(means)))))
    rates = pass_rates(values == 1, items, request.pass_at).values
    return np.where(np.isnan(means), np.nan, rates)


def _item_slices(model: _GatedModel) -> list[str] | None:
    if model.by is None:
        return None
    cells, places = model.matched
    pairs = dict.fromkeys(zip(places.tolist(), RowReader.names_in(cells, model.by), strict=True))
    if len(pairs) > places.max() + 1:
        raise InputError("an item is in several slices; for a gate, each must be in one")
    return [name for _, name in pairs]
