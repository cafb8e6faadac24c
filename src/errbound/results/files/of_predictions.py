"""The routes from the truth beside a model's predicted labels, numbers or ranking."""

import re
import warnings
from typing import Any

import msgspec
import numpy as np

from errbound.data.table import Categories
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import UNBOUNDED
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.io.outcomes import NumberColumn
from errbound.io.results import Results
from errbound.io.tables.labels import as_spelt
from errbound.results.auc import GROUPED_AUC, certify_ranking
from errbound.results.files.request import Findings, Request
from errbound.results.files.rows import read_column, read_rows
from errbound.results.metrics import certify_predictions
from errbound.results.regression import certify_numbers
from errbound.results.regression_losses import NUMBERS

_MEASUREMENTS = (
    "The predictions look like measurements, and are compared as labels. For a regression model, "
    "pass --cap X or --coverage 0.9."
)


def labels(results: Results, request: Request, terms: BoundOptions) -> Findings:
    true, said = _pair(request)
    columns, groups, by = read_rows(results, request, None)
    truth, exact = columns.names[true], results.dataset.reading.form.exact_labels
    if _are_measurements(truth, columns.names[said]):
        warnings.warn(_MEASUREMENTS, Notice, stacklevel=2)
    given: dict[str, Any] = {
        "truth": truth,
        "prediction": columns.names[said],
        "groups": groups,
        "by": by,
        "classes": [as_spelt(name, truth, exact) for name in request.classes] or None,
    }
    positive = request.positive and as_spelt(request.positive, truth, exact)
    shared = ("delta", "candidates", "two_sided", "bound", "seed")
    options = {name: getattr(terms, name) for name in shared}
    options |= {"metric": request.metric, "costs": request.costs, "unit": request.unit}
    certificates = certify_predictions(**given, positive=positive, **options)
    return Findings(certificates, labels=given)


def numbers(results: Results, request: Request, terms: BoundOptions) -> Findings:
    true, said = _pair(request)
    if len(request.metric) > 1:
        raise InputError("one cap serves one metric; certify each on its own")
    unnamed = msgspec.structs.replace(request, truth=None, prediction=None)
    columns, groups, by = read_rows(results, unnamed, NumberColumn(true, NUMBERS))
    predicted = read_column(results, NumberColumn(said, NUMBERS))
    asked = next(iter(request.metric), None), request.cap, request.coverage
    return Findings(certify_numbers(columns.values, predicted, *asked, terms, groups, by))


def auc(results: Results, request: Request, terms: BoundOptions) -> Findings:
    if not request.truth or not request.score or len(request.metric) > 1:
        raise InputError("AUC is certified on its own, from --truth and --score; pass just those")
    columns, groups, by = read_rows(results, request, NumberColumn(request.score, UNBOUNDED))
    if groups is not None and not _once_in_each_slice(groups, by):
        raise InputError(GROUPED_AUC)
    truth, exact = columns.names[request.truth], results.dataset.reading.form.exact_labels
    positive = request.positive and as_spelt(request.positive, truth, exact)
    return Findings(certify_ranking(truth, columns.values, positive, terms, by))


def _once_in_each_slice(groups: Categories, by: Categories | None) -> bool:
    """Tell groups that only tie slices together, so that the rows of each are independent."""
    return by is not None and np.unique([groups.codes, by.codes], axis=1).shape[1] == len(by)


def _pair(request: Request) -> tuple[str, str]:
    if not request.truth or not request.prediction or request.truth == request.prediction:
        raise InputError("--truth and --prediction go together; name a different column for each")
    return request.truth, request.prediction


def _are_measurements(truth: Categories, prediction: Categories) -> bool:
    """Tell many fractional predictions, nearly none of which is a true label."""
    strays = set(prediction.levels) - set(truth.levels)
    fractions = sum(bool(re.fullmatch(r"-?\d*[.,]\d+(e[-+]?\d+)?", text)) for text in strays)
    return fractions >= max(10, 0.9 * len(prediction.levels))
