"""A bound for each task of a run and one for their average. The argument is with its evidence."""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from msgspec import UNSET
from msgspec.structs import replace

from errbound.alignment import require_aligned
from errbound.data import vectors
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee.certificate import ASSUMED_RANGE, Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.overall import Averaging, Weighting
from errbound.guarantee.slices import straddles
from errbound.report.blocks import Story
from errbound.report.stories import joint_story
from errbound.results.measures import with_range_of, with_unit
from errbound.results.values import certify_values, directed
from errbound.wording import quoted

_IN_SLICE = "in slice "
_SHARED = (
    "Some items or groups occur in several {0}s, so the {0}s are not independent. The overall "
    "bound is the average of their own bounds, which is wider."
)


class CertifiedRun(NamedTuple):
    """The result of `certify_run`: certificates that hold together.

    Attributes
    ----------
    overall
        For the weighted average.
    tasks
        For each task, by name.

    Examples
    --------
    >>> from errbound import certify_run
    >>> list(certify_run(scores=[True] * 90 + [False] * 10, tasks=["a", "b"] * 50).tasks)
    ['a', 'b']
    """

    overall: Certificate
    tasks: dict[str, Certificate]

    def describe(self) -> Story:
        return joint_story([self.overall, *self.tasks.values()])


def certify_run(
    losses: Any = None,
    tasks: Any = None,
    delta: float = 0.05,
    groups: Any = None,
    *,
    scores: Any = None,
    weighting: str = "equal",
    overall_only: bool = False,
    binary: bool = False,
    range: Span | None = None,
    two_sided: bool = False,
    candidates: int = 1,
    unit: str | None = None,
) -> CertifiedRun:
    """Bound each task's true mean, and a weighted average of them.

    Parameters
    ----------
    losses, scores
        One or the other, of shape (rows,).
    tasks
        Each row's task, of shape (rows,). Their sizes may have been fixed.
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie rows together. Give an item that several tasks share one
        group.
    weighting
        "equal" counts each task alike, and "size" in proportion to its units.
    overall_only
        Spend all of delta on the average, and leave `tasks` empty.
    binary
        Declares that only 0 and 1 could occur, as a Boolean array does.
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows.
    unit
        What the values are written in, such as "ms" or "$".

    Returns
    -------
    CertifiedRun
        The `overall` certificate, and one for each of the `tasks`.

    Examples
    --------
    >>> from errbound import certify_run
    >>> print(certify_run(scores=[True] * 90 + [False] * 10, tasks=["a", "b"] * 50).overall)
    True score over 2 tasks of equal weight is at least 79.3%, with 95% confidence.
    """
    if tasks is None:
        raise InputError("certify_run needs tasks=, with each row's task")
    require_aligned(losses=losses, scores=scores, tasks=tasks, groups=groups)
    terms = with_unit(BoundOptions.checked(delta, candidates, two_sided), unit)
    rows = len(vectors.as_vector(*reversed(directed(losses, scores))))
    by, names = (
        vectors.read_names(tasks, "tasks", rows),
        vectors.optional_names(groups, "groups", rows),
    )
    terms, span = with_range_of(terms, range, binary, directed(losses, scores)[1])
    each = certify_values(losses, scores, terms, names, by, binary, span)
    how = read_averaging(weighting, straddles(names, by))
    overall, *rest = with_overall([*each.values()], how, overall_only)
    return CertifiedRun(overall, dict(zip(map(str, each), rest, strict=False)))


def can_average(certificates: Sequence[Certificate]) -> bool:
    """Tell whether each is a plain mean over the whole of a slice."""
    return all(
        type(found) is Mean
        and len(found.tallies) == 1
        and _IN_SLICE in found.subject
        and not found.subject.startswith("of class ")
        for found in map(evidence_of, certificates)
    )


def read_averaging(weighting: Any, shared: bool, noun: str = "task") -> Averaging:
    """`shared` says that items or groups occur in several slices."""
    if weighting not in get_args(Weighting):
        raise InputError(f"there is no weighting {quoted(weighting)}; choose equal or size")
    return Averaging(weighting, not shared, noun)


def caveats(how: Averaging) -> tuple[list[str], list[str]]:
    """Return what the user vouches for in an average, and the notices that go with it."""
    fixed = (
        f"The overall figure is for these {how.noun}s, with these weights, which were set "
        "beforehand."
    )
    if not how.independent:
        return [fixed], [_SHARED.format(how.noun)]
    return [fixed, f"The {how.noun}s' items were drawn independently of each other's."], []


def with_overall(slices: Sequence[Certificate], how: Averaging, alone: bool) -> list[Certificate]:
    """Return the average of each quantity and then, unless it is wanted `alone`, the slices.

    Delta is shared afresh among those.
    """
    parts, first = [Mean.of(certificate) for certificate in slices], slices[0]
    quantities = dict.fromkeys(part.quantity for part in parts)
    figures = len(quantities) + (0 if alone else len(parts))
    vouched, said = caveats(how)
    notices = (*dict.fromkeys(notice for one in slices for notice in one.notices), *said)
    context = {"notices": notices, "data_digest": first.data_digest}
    shared = [line for line in first.assumptions if line != ASSUMED_RANGE]
    found = []
    for quantity in quantities:
        own = [part for part in parts if part.quantity == quantity]
        subject = own[0].subject.partition(_IN_SLICE)[0] + how.words(len(own))
        tallies = [part.tallies[0] for part in own]
        average = how.of(own[0], tallies, subject=subject, figures=figures, estimates=UNSET)
        found.append(average.issue(first.delta, [*shared, *vouched], **context))
    for part, old in () if alone else zip(parts, slices, strict=True):
        again = replace(part, figures=figures)
        found.append(again.issue(old.delta, old.assumptions, guessing=old.guessing, **context))
    return found
