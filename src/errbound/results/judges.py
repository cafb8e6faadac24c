"""Certificates from a judge and a few true labels. The argument is with their evidence."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import asdict

from errbound.alignment import require_aligned
from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.data import vectors
from errbound.data.table import Categories
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.judged import Judged
from errbound.guarantee.evidence.mean import BoundOptions, vouched
from errbound.guarantee.slices import slice_assumptions, slice_words, slices_of
from errbound.results.judge_blocks import Dealt, deal, unit_means
from errbound.results.measures import measured, with_range_of, with_unit
from errbound.results.values import directed

AT_RANDOM = (
    "The labelled {0}s were picked at random from all the {0}s, with no regard to their content or "
    "to the judge's scores.",
    "The judge was fixed without these labels, and scored each {0} on its own, labelled or not.",
    "The {0}s stand as drawn, or shuffled; or, if sorted, the seed was picked at random. No other "
    "order or seed was tried.",
)
JUDGE_SLACK = 1e-3  # of the range. Any fixed function of a judge is a judge, so clipping is safe


class Judge(NamedTuple):
    """A judge's checked scores, and what was declared of them."""

    values: Floats
    span: Span
    weight: float | None = None


def certify_judged(
    scores: Any = None,
    judge: Any = None,
    delta: float = 0.05,
    groups: Any = None,
    *,
    losses: Any = None,
    range: Span | None = None,
    judge_range: Span | None = None,
    weight: float | None = None,
    two_sided: bool = False,
    candidates: int = 1,
    seed: int = 0,
    unit: str | None = None,
) -> Certificate:
    """Bound the true mean of scores that are known on a random few rows, with a judge's help.

    It holds however biased the judge is. `estimates` has the judge's own mean and its bias, and
    a notice says if the judge did not help.

    Parameters
    ----------
    scores, losses
        One or the other: true values of shape (rows,), with NaN or None elsewhere.
    judge
        The judge's value for every row, in the same direction.
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie rows together. A group is labelled wholly or not at all.
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    judge_range
        The judge's own scale, if that is not `range`.
    weight
        The judge's weight, from 0 to 1, fixed beforehand. By default it is at most a half.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows.
    seed
        Keys the dealing of rows. Keeping the best of several seeds or orders voids the claim.
    unit
        What the values are written in, such as "ms" or "$".

    Returns
    -------
    Certificate
        A bound on the mean that full labelling would give.

    Examples
    --------
    >>> import numpy as np
    >>> from errbound import certify_judged
    >>> judge = np.tile([0.0, 1.0], 1000)
    >>> found = certify_judged(np.where(np.arange(2000) < 100, judge, np.nan), judge)
    >>> found.n, found.estimates["judge's bias"], round(found.lower, 2)
    (100, 0.0, 0.44)
    """
    if judge is None:
        raise InputError("certify_judged needs judge=, with the judge's value for every row")
    require_aligned(scores=scores, losses=losses, judge=judge, groups=groups)
    name, given = directed(losses, scores)
    terms = with_unit(BoundOptions.checked(delta, candidates, two_sided, seed=seed), unit)
    terms, span = with_range_of(terms, range, False, given)
    labels = vectors.as_numbers(given, name) + 0.0
    known = vectors.read_values(np.where(np.isnan(labels), span[0], labels), name, span, False)
    scale = span if judge_range is None else vectors.read_span(judge_range)
    said = clipped(vectors.as_numbers(judge, "judge", len(labels)) + 0.0, scale)
    found = certify_with_judge(
        np.where(np.isnan(labels), np.nan, known),
        Judge(vectors.read_values(said, "judge", scale, False), scale, weight),
        name == "scores",
        span,
        terms,
        vectors.optional_names(groups, "groups", len(labels)),
        None,
    )
    return found[0]


def clipped(values: Floats, span: Span) -> Floats:
    """Move a judge's values that are just outside `span`, as rounded probabilities are, into it."""
    inside = np.clip(values, *span)
    return np.where(np.abs(values - inside) <= JUDGE_SLACK * (span[1] - span[0]), inside, values)


def certify_with_judge(
    labels: Floats,
    judge: Judge,
    higher: bool,
    span: Span,
    terms: BoundOptions,
    groups: Categories | None,
    by: Categories | None,
) -> list[Certificate]:
    """Return a certificate for each slice. `labels` has NaN for the unlabelled rows."""
    if judge.weight is not None:
        checks.real("the judge's weight", judge.weight, 0, 1)
    grouped, parts, noun = groups is not None, slices_of(by), "row" if groups is None else "group"
    assumptions = [*vouched(grouped, terms.candidates), *slice_assumptions(by, groups)]
    assumptions += [line.format(noun) for line in AT_RANDOM]
    digest = provenance.digest(np.isnan(labels), np.nan_to_num(labels), judge.values, groups, by)
    terms, found = measured(terms, labels[~np.isnan(labels)], span), []
    share = (judge.values - judge.span[0]) / (judge.span[1] - judge.span[0])
    said = judge.values if judge.span == span else span[0] + share * (span[1] - span[0])
    for name, rows in parts.items():
        where = slice_words(name)
        dealt = deal(*unit_means(labels, np.clip(said, *span), groups, rows), terms.seed)
        if not len(dealt.true):
            raise InputError(f"no row {where}".strip() + " has a true label; label a random few")
        about = {"higher_is_better": higher, "subject": where, "figures": len(parts)}
        alone = terms.tally(dealt.true.clip(*span), span=span)
        plain = terms.mean("score" if higher else "loss", [alone], grouped, **about)
        weight = dealt.weight(judge.weight)
        fields: dict[str, Any] = {
            "tallies": (dealt.corrected(weight, span),),
            "estimates": dealt.estimates(),
        }
        evidence = Judged(
            **asdict(plain) | fields, span=span, weight=weight, unlabelled=len(dealt.rest)
        )
        issued = evidence.issue(terms.delta, assumptions, data_digest=digest)
        notices = _advice(dealt, weight, issued, plain.issue(terms.delta))
        found.append(
            replace(issued, notices=tuple(n.format(f" {where}".rstrip()) for n in notices))
        )
    return found


def _advice(dealt: Dealt, weight: float, found: Certificate, alone: Certificate) -> Iterator[str]:
    """Yield notices, each with a place for the slice. They change no bound."""
    from scipy.stats import ks_2samp

    if len(dealt.rest) < len(dealt.true):
        yield (
            "The judge did not help{}: that takes at least as many unlabelled "
            f"{found.unit}s as labelled ones. The bound is from the labels alone."
        )
    elif weight and _margin(found) >= _margin(alone) > 0:
        yield (
            f"The judge did not help{{}}: the margin is {_margin(found) / _margin(alone):.2f} "
            "times that of the labels alone. Keep this result, since to pick the better of the two "
            "voids it. Next time, label more, or use a better judge or none."
        )
    if weight and ks_2samp(dealt.judged, dealt.rest, method="asymp").pvalue < 1e-3:
        yield (
            f"The judge scores the labelled {found.unit}s{{}} unlike the rest, as it hardly would "
            "if they had been picked at random. If they were not, the claim is void."
        )


def _margin(found: Certificate) -> float:
    return found.upper - found.lower if found.sides == "both" else abs(found.worst - found.observed)
