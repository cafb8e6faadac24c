"""From several models' values on the same items to their comparison.

`guarantee.comparison` says why its statements hold.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.bounds import checks
from errbound.data import frames, grouping, vectors
from errbound.data.table import Categories
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.comparison import Beaten, Difference, PairedDifferences, places, set_nats
from errbound.guarantee.evidence import mean
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.judged import Judged
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.overall import Averaging
from errbound.guarantee.graded import Histogram
from errbound.guarantee.provenance import with_scope
from errbound.guarantee.slices import Rows, slice_assumptions, slice_words, slices_of
from errbound.guarantee.tally import Ones
from errbound.guarantee.weighted import RowWeights
from errbound.metrics.evaluation import caveats, shares_of
from errbound.metrics.measures import (
    measured,
    names_amount,
    require_no_amount,
)
from errbound.metrics.values import BINARY_HINT, looks_binary, quantity_of
from errbound.results import gate, pairs
from errbound.results.pairs import has_gaps, mean_of
from errbound.results.standings import Comparison, Standing
from errbound.results.unit_matrix import UnitMatrix
from errbound.wording import counted, listed, quoted

_RATINGS = 11  # as from 0 to 10, which a model called "prompt" may have been given
_MOST_IN_PAIRS = 10  # models that a gate also ranks in pairs, which its verdict never needs


class ScoreMatrix(NamedTuple):
    """Each model's value on each item, checked, with its gaps dealt with as declared."""

    names: list[str]
    values: Array  # (models, items), Boolean or inside the range, with each gap at its worst
    span: Span
    higher_is_better: bool
    groups: Categories | None
    by: Categories | None
    notices: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    quantity: str | None = None  # if it has a name of its own
    averaging: Averaging | None = None  # if the slices' sizes were fixed, and not drawn
    tasks: Mapping[str, str] = {}  # of each slice that is only a part of one
    at_best: Array | None = None  # the values with each gap at its best, if there are gaps
    scope: str = ""  # words that say which items were kept, if not all
    units_found: Mapping[str, Any] = {}  # the fields of the evidence that say how
    kept: Rows = slice(None)  # which of the items that were given are here
    roundings: int = 0  # that a value may have suffered
    weights: RowWeights | None = None
    # Forms the units of some rows, if they are neither those items nor their groups.
    form_units: Callable[[UnitMatrix, Rows], UnitMatrix] | None = None


def read_score_matrix(
    given: Any,
    groups: Any,
    span: Span,
    binary: bool,
    higher_is_better: bool,
    missing: str | None,
    by: Any,
    ceilings: Mapping[str, Floats] | None = None,
) -> ScoreMatrix:
    """Check the values that were `given` for each model.

    `ceilings` are the most that each score could be, for scores that are known only in part.
    """
    if missing not in (None, "worst", "common"):
        raise InputError(f"missing must be 'worst' or 'common', not {quoted(missing)}")
    names, columns = model_columns(given)
    items = len(vectors.as_vector(columns[0], f"model {quoted(names[0])}"))
    columns = [
        vectors.as_numbers(column, f"model {quoted(name)}", items)
        for name, column in zip(names, columns, strict=True)
    ]
    values = np.array(columns)  # Boolean only if every column is
    gaps = np.zeros(values.shape, bool) if values.dtype == bool else np.isnan(values)
    if gaps.any() and missing is None:
        model, item = np.argwhere(gaps)[0]
        raise InputError(
            f"model {quoted(names[model])}, position {item}: the value is missing or NaN; fill it "
            "in, or pass missing='worst' or missing='common'"
        )
    worst, best = span if higher_is_better else span[::-1]
    if gaps.any():
        values[gaps] = worst
    values = np.array(
        [
            vectors.read_values(row, f"model {quoted(name)}", span, binary)
            for name, row in zip(names, values, strict=True)
        ]
    )
    groups = vectors.optional_names(groups, "groups", items)
    by = vectors.optional_names(by, "by", items)
    matrix = ScoreMatrix(names, values, span, higher_is_better, groups, by)
    at_best = values.copy() if ceilings is None else np.array(list(ceilings.values()))
    at_best[gaps] = best
    gaps = at_best != values
    if not gaps.any():
        return matrix
    if missing == "common":
        return _common(matrix, np.flatnonzero(~gaps.any(axis=0)))
    notice = (
        f"Filled {counted(int(gaps.sum()), 'gap')} against each claim, so that it holds whatever "
        "they hid."
    )
    return matrix._replace(at_best=at_best, notices=(notice,))


def _common(matrix: ScoreMatrix, kept: Ints) -> ScoreMatrix:
    """Keep the items that every model has. A model may have failed on the rest, so say so."""
    groups = matrix.groups
    by = matrix.by
    if len(kept) == 0:
        raise InputError("no item has a value from every model; check that the items match")
    lost = [] if by is None else np.setdiff1d(by.codes, by.codes[kept]).tolist()
    if by is not None and lost:
        raise InputError(
            f"no item in slice {quoted(by.levels[lost[0]])} has a value from every model, so it "
            "would go unjudged; complete it, or leave it out"
        )
    left_out = matrix.values.shape[1] - len(kept)
    return matrix._replace(
        values=matrix.values[:, kept],
        kept=kept,
        groups=None if groups is None else groups[kept],
        by=None if by is None else by[kept],
        notices=(f"Left out {counted(left_out, 'item')} that some model lacks.",),
        assumptions=("The claims cover only items of the kind that every model has a value for.",),
        scope="on items that every model has a result for",
    )


def numbers_sources(name: str, values: Floats, span: Span) -> bool:
    """Tell a column such as "userId" or "session" that numbers the sources of rows from a model."""
    if grouping.names_identifier(name):
        return True
    known = values[np.isfinite(values)]
    if np.any(known % 1) or not grouping.may_be_source(name, []):
        return False
    if grouping.names_source(name) and len(np.unique(known)) > _RATINGS:
        return True
    return bool(np.any(known > span[1]))


def model_columns(given: Any) -> tuple[list[str], list[Any]]:
    """Return the models' names, and what was given for each."""
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        keys = list(given if isinstance(given, Mapping) else given.columns)
        columns = [given[key] for key in keys]
    else:
        array = frames.to_array(given)
        if array.ndim != 2 or isinstance(given, list | tuple):  # a list could be either way round
            raise InputError(
                "give a mapping from each model's name to its values, a data frame, or a NumPy "
                "array of shape (items, models)"
            )
        keys = list(range(array.shape[1]))
        columns = list(array.T)
    names = [str(key) for key in keys]
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise InputError(f"several models are named {listed(repeated)}; rename them")
    if len(names) < 2:
        raise InputError(f"a comparison needs two models, not {len(names)}; for one, use certify")
    return names, columns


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
    *,
    candidates: int = 1,
    allow_undecided: bool = False,
    aimed: bool = True,
) -> Comparison:
    """Compare the models in a matrix, overall and in each slice, and gate them on a `baseline`.

    `scope` says which rows of a file were kept. A gate judges `each` slice, or else the whole.
    It is not `aimed` only to recount a record whose bets on the tasks' average were not.
    """
    if allow_undecided and baseline is None:
        raise InputError("only a gate can be undecided; name a baseline with --baseline")
    _require_averageable(matrix)
    tried = checks.count("candidates", candidates, low=1)
    if baseline is not None:
        tried += 1
    tried = max(tried, len(matrix.names))
    aim_seed = options.seed if aimed and options.bound == "gaffke" else None
    margin = gate.read_margin(margin, matrix.span, baseline is not None)
    baseline = None if baseline is None else gate.read_baseline(baseline, matrix.names)
    grouped = matrix.groups is not None
    is_weighted = matrix.weights is not None
    notices = matrix.notices
    if options.bound != "gaffke" and not grouped and looks_binary(matrix.values, matrix.span):
        notices = (*notices, BINARY_HINT)
    scope = f"{scope} {matrix.scope}".strip()
    options = replace(options, candidates=tried)
    if matrix.form_units is None:
        options = measured(options, matrix.values, matrix.span)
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
    overall = f"{pooled_words(len(parts), grouped or is_weighted)} {scope}".strip()
    if matrix.averaging is not None:
        assumed, remarks = caveats(matrix.averaging)
        assumptions += assumed
        notices = (*notices, *remarks)
        overall = f"{matrix.averaging.words(len(whole.sizes))} {scope}".strip()
    context = {"assumptions": assumptions, "data_digest": _digest(whole)}
    all_pairs = baseline is None or len(matrix.names) <= _MOST_IN_PAIRS
    result = _compare_units(whole, options, 1, overall, notices, all_pairs, **context)
    slices = {}
    for name, units in parts.items():
        in_slice = f"{slice_words(name)} {scope}".strip()
        slices[str(name)] = _compare_units(
            units, options, len(parts), in_slice, (), all_pairs, **context
        )
    if baseline is None:
        return replace(result, slices=slices)

    guards: tuple[gate.Guard, ...] = ()
    if not (parts and each):
        guards = gate.gate_guards(parts, baseline, margin, options, scope, **context)
        parts = {None: whole}
        scope = overall
    gate_checks = gate.gate_checks(
        parts, baseline, margin, options, scope, bool(guards), aim_seed, **context
    )
    words = gate.narrowing(scope, result.certificate)
    judged = gate.Gate(
        baseline, margin, options.delta, gate_checks, words, guards, bool(allow_undecided)
    )
    return replace(result, slices=slices, gate=judged)


def _require_averageable(matrix: ScoreMatrix) -> None:
    if matrix.averaging is None:
        return
    if matrix.weights is not None:
        raise InputError(
            "items' weights do not go with an average over tasks; give the tasks' shares, or "
            "compare each task on its own"
        )
    if matrix.form_units is not None and matrix.averaging.weighting == "size":
        raise InputError(
            "these units are not the tasks' items; weigh the tasks equally or by shares"
        )


def _digest(units: UnitMatrix) -> str:
    at_best = () if units.at_best is None else units.at_best
    weights = () if units.weights is None else (units.weights.values,)
    return provenance.digest(*units.values, *at_best, *weights)


def pooled_words(slices: int, is_said: bool) -> str:
    """Say how an overall figure weighs its slices, unless it `is_said` of groups or weights."""
    weights = "" if is_said else " with items weighted equally"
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
        roundings=matrix.roundings,
        weights=None if matrix.weights is None else matrix.weights.take(rows),
    )
    if matrix.form_units is not None:
        return matrix.form_units(items, rows)
    groups = None if matrix.groups is None else matrix.groups.codes[rows]
    return items.by_group(groups, options)


def _whole(matrix: ScoreMatrix, options: BoundOptions) -> UnitMatrix:
    if matrix.averaging is None or matrix.by is None:
        return _units(matrix, slice(None), options)
    tasks = np.array([matrix.tasks.get(name, name) for name in matrix.by.levels])
    names, places = np.unique(tasks, return_inverse=True)
    codes = places[matrix.by.codes]
    rows_of = {str(names[code]): np.flatnonzero(codes == code) for code in np.unique(codes)}
    shares = shares_of(list(rows_of), matrix.averaging) or {}
    each = [_units(matrix, rows_of[name], options) for name in shares or rows_of]
    if each[0].correction is not None:
        raise InputError(
            "a judge does not go with an average over tasks; compare each task on its own, or "
            "take them as slices of one table, with --by (by=)"
        )
    return UnitMatrix.of_tasks(each, matrix.averaging, list(shares.values()))


def _compare_units(
    units: UnitMatrix,
    options: BoundOptions,
    slices: int,
    scope: str,
    notices: tuple[str, ...],
    all_pairs: bool,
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
    comparison = rank_models(units.names, certificates, differences, units, options, all_pairs)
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
    paid = math.comb(options.candidates, 2) * slices
    differences = [pairs.difference(units, model, 0, options, paid) for model in range(1, models)]
    return intervals, differences


def rank_models(
    names: Sequence[str],
    certificates: Sequence[Certificate],
    differences: Sequence[Certificate],
    units: UnitMatrix | None,
    options: BoundOptions,
    all_pairs: bool = True,
) -> Comparison:
    """Find each model's ranks, and which may be the best. Issuing and verifying both call this.

    Two models need no `units`, as their difference holds all that is tested. Without `all_pairs`,
    each model is tested against the leader alone. Those are some of the same tests at the same
    levels, so they can only prove less.
    """
    models = len(names)
    slices = mean_of(certificates[0]).figures
    leads = [
        PairedDifferences.of(cast(Difference, evidence_of(difference)), first=False)
        for difference in differences
    ]
    if models == 2:
        units = None

    def by_the_leader(model: int, nats: float) -> Bools:
        proven = np.zeros(model, bool)
        proven[0] = leads[model - 1].proves_better(options.delta, nats)
        return proven

    tests: Beaten = by_the_leader
    if units is not None and all_pairs:
        tests = pairs.pairwise_tests(units, options)
    model_places = places(tests, models, slices, leads[0].method == "signs", options.candidates)
    standings = tuple(
        Standing(name, certificate, difference, place.may_be_best, place.ranks)
        for name, certificate, difference, place in zip(
            names, certificates, [None, *differences], model_places, strict=True
        )
    )
    undecided = [
        lead for lead, place in zip(leads, model_places[1:], strict=True) if place.may_be_best
    ]
    more_items = None
    if undecided:
        more_items = undecided[0].more_units(
            options.delta, set_nats(models, slices, options.candidates)
        )
    p_value = None
    if models == 2 and all(map(_of_outcomes, certificates)):
        p_value = leads[0].sign_test()
    return Comparison(standings, more_items, p_value, (), units=units, all_pairs=all_pairs)


def _of_outcomes(certificate: Certificate) -> bool:
    """Tell whether every unit is a row with a value of 0 or 1, declared so or not."""
    if has_gaps(certificate) or isinstance(evidence_of(certificate), Judged):
        return False
    tally = mean_of(certificate).tallies[0]
    if isinstance(tally, Histogram) and tally.scaled_mean is None and certificate.unit == "row":
        return looks_binary(tally.unpack()[0], tally.span)
    return isinstance(tally, Ones)
