"""Certificates from counts, losses or scores. The argument is in `evidence.mean` and `tally`."""

import hashlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from errbound.alignment import require_aligned
from errbound.arrays import Array
from errbound.bounds import checks
from errbound.data import vectors
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.betting_order import is_sorted
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence import mean
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.histogram import HistogramBuilder
from errbound.guarantee.slices import slice_assumptions, slice_words, slices_of
from errbound.guarantee.tally import Ones
from errbound.results.measures import measured, with_range_of, with_unit

BINARY_HINT = (
    "Every value is 0 or 1. If no other value could occur, declare it with --binary "
    "(binary=True) to get the exact binomial bound. Decide once: do not keep the better of the two."
)


def certify(
    losses: Any = None,
    delta: float = 0.05,
    groups: Any = None,
    *,
    scores: Any = None,
    binary: bool = False,
    range: Span | None = None,
    two_sided: bool = False,
    candidates: int = 1,
    bound: str = "gaffke",
    seed: int = 0,
    unit: str | None = None,
) -> Certificate:
    """Bound a model's true mean loss from above, or its true mean score from below.

    Parameters
    ----------
    losses, scores
        One or the other, of shape (rows,), on rows that the model has not seen.
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie rows together. Each group counts once.
    binary
        Declares that only 0 and 1 could occur, as a Boolean array does.
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows.
    bound
        The theorem for graded values and groups: "gaffke", which ignores order and seed; or
        "betting", "mixture" or "bentkus", whose proofs are older.
    seed
        With the values, keys the shuffle before betting. With that bound, keeping the best of
        several seeds, or of several orders of the rows, voids the claim.
    unit
        What the values are written in, such as "ms", "$" or "%". Without it, only outcomes of 0 or
        1 are written as percentages.

    Returns
    -------
    Certificate
        The bound is its `upper` for losses, and its `lower` for scores.

    Examples
    --------
    >>> from errbound import certify
    >>> print(certify([True] * 3 + [False] * 97))
    True error is at most 7.58%, with 95% confidence.
    """
    require_aligned(losses=losses, scores=scores, groups=groups)
    terms = with_unit(BoundOptions.checked(delta, candidates, two_sided, bound, seed), unit)
    terms, span = with_range_of(terms, range, binary, directed(losses, scores)[1])
    return certify_values(losses, scores, terms, groups, None, binary, span)[None]


def certify_slices(
    losses: Any = None,
    by: Any = None,
    delta: float = 0.05,
    groups: Any = None,
    *,
    scores: Any = None,
    binary: bool = False,
    range: Span | None = None,
    two_sided: bool = False,
    candidates: int = 1,
    bound: str = "gaffke",
    seed: int = 0,
    unit: str | None = None,
) -> dict[str, Certificate]:
    """Bound a model's true mean loss or score in each slice, such as a language or a region.

    Parameters
    ----------
    losses, scores
        One or the other, of shape (rows,), on rows that the model has not seen.
    by
        Each row's slice, of shape (rows,).
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie together the rows of one patient, user or document. Each
        group counts once.
    binary
        Declares that only 0 and 1 could occur, as a Boolean array does.
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows.
    bound
        The theorem for graded values and groups, as in `certify`.
    seed
        Keys the shuffle of a theorem that has one, as in `certify`.
    unit
        What the values are written in, such as "ms" or "$".

    Returns
    -------
    dict[str, Certificate]
        One for each value of `by`. They hold together.

    Examples
    --------
    >>> from errbound import certify_slices
    >>> found = certify_slices([True] * 4 + [False] * 196, by=["en", "fr"] * 100)
    >>> round(found["fr"].upper, 3)
    0.07
    """
    require_aligned(losses=losses, scores=scores, by=by, groups=groups)
    if by is None:
        raise InputError("certify_slices needs by=, with each row's slice")
    terms = with_unit(BoundOptions.checked(delta, candidates, two_sided, bound, seed), unit)
    terms, span = with_range_of(terms, range, binary, directed(losses, scores)[1])
    found = certify_values(losses, scores, terms, groups, by, binary, span)
    return {str(name): certificate for name, certificate in found.items()}


def certify_counts(
    errors: int, rows: int, delta: float = 0.05, *, two_sided: bool = False, candidates: int = 1
) -> Certificate:
    """Bound the true error of a model that made `errors` on `rows` independent rows.

    Parameters
    ----------
    errors
        How many rows the model got wrong.
    rows
        How many it was tested on. It must not have seen them.
    delta
        The chance of a false certificate.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows.

    Returns
    -------
    Certificate
        The exact binomial bound is its `upper`.

    Examples
    --------
    >>> from errbound import certify_counts
    >>> print(certify_counts(errors=3, rows=100))
    True error is at most 7.58%, with 95% confidence.
    """
    terms = BoundOptions.checked(delta, candidates, two_sided)
    count = Ones(*checks.errors_of(errors, checks.count("rows", rows, low=1)))
    assumptions = mean.vouched(False, terms.candidates)
    return terms.mean("error", [count], grouped=False).issue(terms.delta, assumptions)


def certify_values(
    losses: Any,
    scores: Any,
    terms: BoundOptions,
    groups: Any,
    by: Any,
    binary: bool,
    span: Span,
    notices: Sequence[str] = (),
) -> dict[str | None, Certificate]:
    name, given = directed(losses, scores)
    span = vectors.read_span(span, binary)
    values = vectors.read_values(given, name, span, binary)
    groups = vectors.optional_names(groups, "groups", len(values))
    by = vectors.optional_names(by, "by", len(values))
    if terms.bound == "gaffke" and values.dtype != bool and groups is None and by is None:
        return {None: ValueStream(span).add(values).certify(name == "scores", terms, notices)}
    grouped, parts, terms = groups is not None, slices_of(by), measured(terms, values, span)
    assumptions = [*mean.vouched(grouped, terms.candidates), *slice_assumptions(by, groups)]
    notices = (*notices, *([] if grouped else hints(values, span, terms)))
    digest, found = provenance.digest(values, groups, by), {}
    for part, rows in parts.items():
        evidence = terms.mean(
            quantity_of(values, name == "scores"),
            [terms.tally(values[rows], groups.codes[rows] if grouped else None, span)],
            higher_is_better=name == "scores",
            grouped=grouped,
            subject=slice_words(part),
            figures=len(parts),
        )
        found[part] = evidence.issue(terms.delta, assumptions, notices=notices, data_digest=digest)
    return found


class ValueStream:
    """Bounds checked graded values of independent rows, holding one batch at a time."""

    def __init__(self, span: Span) -> None:
        self._histogram, self._hasher = HistogramBuilder(span), hashlib.sha256(b"values")

    def add(self, batch: Array) -> Self:
        self._histogram.add(batch)
        provenance.update(self._hasher, batch, "<f8")
        return self

    def certify(self, higher: bool, terms: BoundOptions, notices: Sequence[str]) -> Certificate:
        quantity, digest = "score" if higher else "loss", f"sha256:{self._hasher.hexdigest()}"
        counts = self._histogram.finish()
        seen = counts.unpack()[0] if counts.scaled_mean is None else np.empty(0)
        terms = measured(terms, seen, counts.span)
        evidence = terms.mean(quantity, [counts], False, higher_is_better=higher)
        assumptions = mean.vouched(False, terms.candidates)
        return evidence.issue(terms.delta, assumptions, notices=tuple(notices), data_digest=digest)


def directed(losses: Any, scores: Any) -> tuple[str, Any]:
    """Return which of the two was given, by name, and its values."""
    if (losses is None) == (scores is None):
        raise InputError(
            "give either losses, where lower is better, or scores=, where higher is better"
        )
    return ("losses", losses) if scores is None else ("scores", scores)


def quantity_of(values: Array, higher_is_better: bool) -> str:
    return "score" if higher_is_better else "error" if values.dtype == bool else "loss"


def looks_binary(values: Array, span: Span) -> bool:
    """Tell whether values that were not declared binary could have been."""
    return values.dtype != bool and span == UNIT and bool(np.all((values == 0) | (values == 1)))


def hints(values: Array, span: Span, terms: BoundOptions) -> list[str]:
    found = [BINARY_HINT] if terms.bound != "gaffke" and looks_binary(values, span) else []
    if values.dtype != bool and terms.bound == "betting" and is_sorted(values):
        found.append(
            "The values are sorted, so the bound is widened to one that ignores their order."
        )
    return found
