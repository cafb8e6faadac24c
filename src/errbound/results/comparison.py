"""Comparing models on the same items.

There are three statements, and each is false with probability at most delta on its own:

1. Every model's interval, at delta / M each. They hold together, so they cover the leader.
2. Every model's difference from the leader, and every model's ranks. The leader is known only
   afterwards, so all M (M - 1) / 2 pairs are paid for, and the intervals hold together.
3. The set of models that may be the best. Its argument is in `pairs`.

Slices have the same three, each with a delta of its own that all the slices share. A gate's
verdict is one more, and its argument is in `gate`.

The tasks of a run have fixed sizes and different means, so their items together are not draws from
one distribution. Their overall figures are those of `evidence.overall`, as for one model.

Gaps are filled against each claim, as in `evidence.gaps`: a model is proven better than another
only if it is so with its own gaps at their worst and the other's at their best.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from errbound.alignment import require_aligned
from errbound.data import frames, vectors
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence import mean
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.graded import Histogram
from errbound.guarantee.provenance import with_scope
from errbound.guarantee.slices import slice_assumptions, slice_words, slices_of, straddles
from errbound.guarantee.tally import Ones
from errbound.metrics.evaluation import caveats, read_averaging
from errbound.metrics.measures import (
    measured,
    names_amount,
    require_no_amount,
    with_range,
    with_unit,
)
from errbound.metrics.values import BINARY_HINT, looks_binary, losses_or_scores, quantity_of
from errbound.results import gate, pairs
from errbound.results.frame_units import FrameUnits, frame_units, set_aside_notice, split_labels
from errbound.results.pairs import Difference, PairedDifferences, has_gaps, mean_of
from errbound.results.score_matrix import ScoreMatrix, read_score_matrix
from errbound.results.standings import Comparison, Standing
from errbound.results.unit_matrix import UnitMatrix
from errbound.wording import counted, quoted


def compare(
    losses_by_model: Mapping[str, Any] | Any = None,
    delta: float = 0.05,
    groups: Any = None,
    *,
    scores: Mapping[str, Any] | Any = None,
    binary: bool = False,
    range: Span | None = None,
    missing: str | None = None,
    baseline: Any = None,
    margin: float = 0.0,
    by: Any = None,
    tasks: Any = None,
    weighting: str | None = None,
    unit: str | None = None,
    bound: str = "gaffke",
    seed: int = 0,
    independent: bool = False,
    categorical: str | Sequence[str] = (),
) -> Comparison:
    """Compare two or more models that were all fixed before the items were seen.

    Parameters
    ----------
    losses_by_model, scores
        One or the other. A mapping from names to vectors, a data frame with a column for each
        model, or an array of shape (items, models). A frame's columns of words or identifiers are
        set aside.
    delta
        The chance of a false verdict.
    groups
        Labels of shape (items,) that tie items together. Each group counts once. By default, a
        frame's column that names a source of rows and repeats, or its index if that repeats.
    binary
        Declares that only 0 and 1 could occur, as a Boolean array does.
    range
        The least and greatest value that could occur, known beforehand. Without it, 0 to 1 is
        assumed and the claims say so, unless every value is 0 or 1. An amount must declare it.
    missing
        What to do about gaps. "worst" fills them against each claim, which then holds whatever
        they hid. "common" keeps only the items that every model has, and the claims are for those.
    baseline
        A model's name. The result's `gate` then passes only if every other model is proven no more
        than `margin` worse.
    margin
        In the units of the values, so 0.02 is two points of accuracy.
    by
        Each item's slice, of shape (items,). The models are also compared in each slice, and a gate
        must pass in each.
    tasks
        Like `by`, for slices whose sizes were fixed beforehand, as in a benchmark suite. A gate
        judges their average, and fails if any is proven more than `margin` worse. If they are `by`
        as well, it must pass in each.
    weighting
        Of the tasks, as in `certify_run`: "equal" (the default) or "size".
    unit
        What the values are written in, such as "ms" or "$".
    bound
        The theorem for graded values and groups, as in `certify`.
    seed
        Keys the shuffle of a theorem that has one, as in `certify`.
    independent
        Declares that the items are independent draws, so that no group is looked for.
    categorical
        A frame's columns that are plain categories, and never the group.

    Returns
    -------
    Comparison
        The verdict, each model's `standings` and, with a baseline, the `gate`. It is false if there
        is a gate that did not pass.

    Examples
    --------
    >>> from errbound import compare
    >>> losses = {"old": [True] * 20 + [False] * 80, "new": [False] * 100}
    >>> print(compare(losses))
    'new' is better than 'old', with 95% confidence.
    >>> print(compare(losses, baseline="old", margin=0.02).gate)
    Passed: 'new' is no more than 2 points worse than 'old', with 95% confidence.
    """
    require_aligned(
        losses_by_model=losses_by_model, scores=scores, groups=groups, by=by, tasks=tasks
    )
    if by is not None and tasks is not None and not np.array_equal(by, tasks):
        raise InputError(
            "the tasks are the slices; leave out by=, or to gate each, pass them to it"
        )
    if weighting is not None and tasks is None:
        raise InputError("a weighting is of tasks; pass tasks=, with each item's task")
    higher_is_better, given = losses_or_scores(losses_by_model, scores)
    options = with_unit(BoundOptions.checked(delta, 1, True, bound, seed), unit)
    options, span = with_range(options, range, binary)
    categorical = [categorical] if isinstance(categorical, str) else list(categorical)
    given, labels = split_labels(given, span, categorical)
    if groups is not None and independent:
        raise InputError("groups= ties items together and independent=True unties them; drop one")
    units, slices = FrameUnits(groups), tasks if by is None else by
    if groups is None and not independent:
        units = frame_units(given, labels, by, tasks, categorical)
    if units.kept is not None:
        if slices is not None:
            slices = vectors.as_vector(slices, "by")[units.kept]
        given = {name: vectors.as_vector(given[name], str(name))[units.kept] for name in given}
    matrix = read_score_matrix(given, units.groups, span, binary, higher_is_better, missing, slices)
    notices = (*set_aside_notice(labels), *units.notices, *matrix.notices)
    matrix = matrix._replace(notices=notices, units_found=units.found)
    require_range(matrix, options, matrix.names)
    if isinstance(given, Mapping):
        require_range(
            matrix, options, [frames.series_name(values) or "" for values in given.values()]
        )
    if tasks is not None and matrix.by is not None:
        shared = straddles(matrix.groups, matrix.by)
        matrix = matrix._replace(averaging=read_averaging(weighting or "equal", shared))
    return compare_matrix(matrix, options, baseline, margin, each=by is not None)


def require_range(matrix: ScoreMatrix, options: BoundOptions, columns: Sequence[str]) -> None:
    """Refuse to assume the range of amounts.

    The `columns` of values may be named after models, so one name alone, such as "vit-s", does
    not tell. They are amounts if all of them say so.
    """
    assumed = measured(options, matrix.values, matrix.span).assumed_range
    if assumed and all(map(names_amount, columns)):
        require_no_amount(columns[0])


def compare_matrix(
    matrix: ScoreMatrix,
    options: BoundOptions,
    baseline: Any,
    margin: float,
    scope: str = "",
    each: bool = True,
) -> Comparison:
    """Compare the models in a matrix, overall and in each slice, and gate them on a `baseline`.

    `scope` says which rows of a file were kept. A gate judges `each` slice, or else the whole.
    """
    margin = gate.read_margin(margin, matrix.span, baseline is not None)
    baseline = None if baseline is None else gate.read_baseline(baseline, matrix.names)
    grouped = matrix.groups is not None
    notices = matrix.notices
    if options.bound != "gaffke" and not grouped and looks_binary(matrix.values, matrix.span):
        notices = (*notices, BINARY_HINT)
    scope = f"{scope} {matrix.scope}".strip()
    options = measured(replace(options, candidates=len(matrix.names)), matrix.values, matrix.span)
    if options.bound != "betting":
        options = replace(options, seed=0)
    assumptions = [
        *mean.iid_assumptions(grouped, options.candidates, "items" if matrix.quantity else "rows"),
        *matrix.assumptions,
        *slice_assumptions(matrix.by, matrix.groups),
    ]

    rows_of = {} if matrix.by is None else slices_of(matrix.by)
    parts = {
        name: _units(matrix, rows_of[name], options).ranked(options)
        for name in sorted(rows_of, key=str)
    }
    whole = _whole(matrix, options).ranked(options)
    overall = f"{pooled_words(len(parts), grouped)} {scope}".strip()
    if matrix.averaging is not None:
        assumed, remarks = caveats(matrix.averaging)
        assumptions += assumed
        notices = (*notices, *remarks)
        overall = f"{matrix.averaging.words(len(whole.sizes))} {scope}".strip()
    context = {"assumptions": assumptions, "data_digest": _digest(whole)}
    result = _compare_units(whole, options, 1, overall, notices, **context)
    slices = {}
    for name, units in parts.items():
        in_slice = f"{slice_words(name)} {scope}".strip()
        slices[str(name)] = _compare_units(units, options, len(parts), in_slice, (), **context)
    if baseline is None:
        return replace(result, slices=slices)

    guards: tuple[gate.Guard, ...] = ()
    if not (parts and each):
        guards = gate.gate_guards(parts, baseline, margin, options, scope, **context)
        parts = {None: whole}
        scope = overall
    checks = gate.gate_checks(parts, baseline, margin, options, scope, bool(guards), **context)
    words = gate.narrowing(scope, result.certificate)
    judged = gate.Gate(baseline, margin, options.delta, checks, words, guards)
    return replace(result, slices=slices, gate=judged)


def _digest(units: UnitMatrix) -> str:
    at_best = () if units.at_best is None else units.at_best
    return provenance.digest(*units.values, *at_best)


def pooled_words(slices: int, grouped: bool) -> str:
    """Say how an overall figure weighs its slices. A sentence says so of groups in any case."""
    weights = "" if grouped else " with items weighted equally"
    return f"over {counted(slices, 'slice')}{weights}" if slices else ""


def _units(matrix: ScoreMatrix, rows: Any, options: BoundOptions) -> UnitMatrix:
    higher = matrix.higher_is_better
    quantity = matrix.quantity or quantity_of(matrix.values, higher)
    items = UnitMatrix(
        matrix.names,
        matrix.values[:, rows],
        matrix.span,
        higher,
        quantity,
        at_best=None if matrix.at_best is None else matrix.at_best[:, rows],
        units_found=matrix.units_found,
    )
    groups = None if matrix.groups is None else matrix.groups.codes[rows]
    return items.by_group(groups, options)


def _whole(matrix: ScoreMatrix, options: BoundOptions) -> UnitMatrix:
    if matrix.averaging is None or matrix.by is None:
        return _units(matrix, slice(None), options)
    tasks = np.array([matrix.tasks.get(name, name) for name in matrix.by.levels])
    codes = np.unique(tasks, return_inverse=True)[1][matrix.by.codes]
    each = [_units(matrix, codes == code, options) for code in np.unique(codes)]
    return UnitMatrix.of_tasks(each, matrix.averaging)


def _compare_units(
    units: UnitMatrix,
    options: BoundOptions,
    slices: int,
    scope: str,
    notices: tuple[str, ...],
    **context: Any,
) -> Comparison:
    of_models, of_differences = evidence_on(units, options, slices)
    certificates = [
        with_scope(evidence.issue(options.delta, notices=notices, **context), scope)
        for evidence in of_models
    ]
    differences = [
        with_scope(evidence.issue(options.delta, **context), scope) for evidence in of_differences
    ]
    comparison = rank_models(units.names, certificates, differences, units, options)
    return replace(comparison, notices=notices)


def evidence_on(
    units: UnitMatrix, options: BoundOptions, slices: int
) -> tuple[list[mean.Mean | AcrossGaps], list[Difference]]:
    """Return the evidence on each of the ranked models, and on its difference from the first."""
    models = len(units.names)
    intervals = [
        units.interval(model, options, subject=f"of {quoted(name)}", figures=slices)
        for model, name in enumerate(units.names)
    ]
    paid = models * (models - 1) // 2 * slices
    differences = [pairs.difference(units, model, 0, options, paid) for model in range(1, models)]
    return intervals, differences


def rank_models(
    names: Sequence[str],
    certificates: Sequence[Certificate],
    differences: Sequence[Certificate],
    units: UnitMatrix | None,
    options: BoundOptions,
) -> Comparison:
    """Find each model's ranks, and which may be the best. Issuing and verifying both call this.

    Two models need no `units`, as their difference holds all that is tested.
    """
    models = len(names)
    slices = mean_of(certificates[0]).figures
    leads = [
        PairedDifferences.of(cast(Difference, evidence_of(difference)), first=False)
        for difference in differences
    ]
    if models == 2:
        units = None

    def beaten(_: int, nats: float) -> Any:
        return np.array([leads[0].proves_better(options.delta, nats)])

    tests = beaten if units is None else pairs.pairwise_tests(units, options)
    places = pairs.places(tests, models, slices, leads[0].method == "signs")
    standings = tuple(
        Standing(name, certificate, difference, place.may_be_best, place.ranks)
        for name, certificate, difference, place in zip(
            names, certificates, [None, *differences], places, strict=True
        )
    )
    undecided = [lead for lead, place in zip(leads, places[1:], strict=True) if place.may_be_best]
    more_items = None
    if undecided:
        more_items = undecided[0].more_units(options.delta, pairs.set_nats(models, slices))
    p_value = None
    if models == 2 and all(map(_of_outcomes, certificates)):
        p_value = leads[0].sign_test()
    return Comparison(standings, more_items, p_value, (), units=units)


def _of_outcomes(certificate: Certificate) -> bool:
    """Tell whether every unit is a row with a value of 0 or 1, declared so or not."""
    if has_gaps(certificate):
        return False
    tally = mean_of(certificate).tallies[0]
    if isinstance(tally, Histogram) and tally.scaled_mean is None and certificate.unit == "row":
        return looks_binary(tally.unpack()[0], tally.span)
    return isinstance(tally, Ones)
