"""From files of results to a comparison, which records how they were read."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from errbound.arrays import Floats
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError, Notice
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.io.legacy import by_earlier_rules
from errbound.io.results import ResultsFile
from errbound.io.run import TASK, Run
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.metrics import AUC
from errbound.metrics.evaluation import no_tasks_to_declare, read_averaging
from errbound.metrics.measures import with_range, with_unit
from errbound.metrics.pass_at import FIXED_SAMPLES
from errbound.results import matrices
from errbound.results.files.compared_columns import judged_of, range_of_metric
from errbound.results.files.layout import metric_of, open_models, require_no_battles
from errbound.results.files.leaderboard import Leaderboard, read_leaderboard
from errbound.results.files.of_metrics import UNJUDGED
from errbound.results.files.request import ComparisonRequest, as_stored
from errbound.results.ranking import ScoreMatrix, compare_matrix, read_score_matrix, require_range
from errbound.results.reading import Results, naming_keywords
from errbound.results.standings import Comparison, Pooling
from errbound.wording import quoted

_EITHER_FLAG = "pass --losses if lower is, or --scores if higher is"
_EITHER_KEYWORD = "pass the results as scores= if higher is, or as losses= if lower is"


@dataclass(frozen=True, repr=False)
class FileComparison(Comparison):
    """A comparison of files. Its `source` is the `ComparisonRequest` that makes it again."""

    source: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "source": dict(self.source)}


def compare_files(
    paths: Sequence[Path],
    request: ComparisonRequest,
    recorded: Evidence | None = None,
    *,
    read_options: ReadOptions = AS_FOUND,
    qrels: Path | None = None,
    gaps_at_worst: bool = False,
) -> FileComparison:
    """Compare the models in some files, logs or folders.

    To recount a record, give its `source` as the request, and the leader's evidence as `recorded`.
    The units are then those that the request names, and none is looked for. `read_options` take
    the place of those in the request, for files that were saved again. `gaps_at_worst` is only for
    recounting a record whose gaps got the worst value in every claim.
    """
    if not paths:
        raise InputError("there is nothing to compare; give one or more files of results")
    if request.qrels and qrels is None:
        raise InputError("this is for TREC runs; pass their judgements with --qrels")
    if qrels is not None and not request.qrels:
        raise InputError("this is not for TREC runs; drop --qrels")
    if read_options == AS_FOUND:
        read_options = msgspec.convert(request.reading or {}, ReadOptions)
    if _lacks_direction(request) and len(paths) == 1 and paths[0].is_file():
        # No direction would help a table of battles, so that is said first.
        require_no_battles(open_models(paths, request, read_options)[0], request)
    if request.qrels and recorded is None:
        request = msgspec.structs.replace(request, double_precision=True)
    if recorded is not None and not request.whole:
        read_options = by_earlier_rules(read_options)
    can_reopen = all(path.is_file() or path.is_dir() for path in paths)
    if _lacks_direction(request) and can_reopen:
        request = _with_direction(paths, request, read_options, _EITHER_FLAG)
    checked, options = _check(request)
    sources = open_models(paths, checked, read_options, qrels)
    if request.tasks not in (None, TASK) and any(isinstance(source, Run) for source in sources):
        raise InputError("a run's tasks are its files; drop --tasks, or to split them pass --by")
    leaderboard = read_leaderboard(sources, checked, recorded=recorded is not None)
    if recorded is None and any(isinstance(s, Run) or s.account.tool for s in sources):
        overall = request.overall or (None if request.shares else _weighting_of(sources))
        request = msgspec.structs.replace(request, whole=True, overall=overall)
        checked = msgspec.structs.replace(checked, overall=overall)
    baseline = leaderboard.model_named(request.baseline)
    try:
        matrix, options = _matrix_of(leaderboard, checked, options, sources[0])
        if gaps_at_worst:
            matrix = matrix._replace(at_best=None)
        result = compare_matrix(
            matrix,
            options,
            baseline,
            request.margin,
            leaderboard.scope,
            each=request.by is not None,
            candidates=request.candidates,
            allow_undecided=request.allow_undecided,
            aimed=recorded is None or request.aimed,
        )
    except InputError:
        for notice in leaderboard.notices:  # which may explain the error
            warnings.warn(notice, Notice, stacklevel=2)
        raise
    stored = msgspec.structs.replace(
        request,
        baseline=baseline,
        aimed=result.gate is not None and result.gate.is_aimed,
        units=leaderboard.units,
        names=tuple(leaderboard.values) if leaderboard.named_by_path else (),
    )
    kept = f"{leaderboard.scope} {matrix.scope}".strip()
    pooling = Pooling(_noun(leaderboard, request), kept)
    result = replace(result, notices=(*leaderboard.notices, *result.notices), pooling=pooling)
    return FileComparison(**vars(result), source=as_stored(stored))


@naming_keywords(group="groups", overall="weighting", weight="sample_weight")
def compare_results(results: Sequence[Results], request: ComparisonRequest) -> FileComparison:
    """Compare what `read_results` gave. The request need not say which way is better."""
    first = results[0]
    if not all(first._is_read_like(other) for other in results):
        raise InputError(
            "these results were read with different options; read them alike, or for models in "
            "one table, read it whole and name their column with model="
        )
    paths = [path for each in results for path in each._unchanged_paths()]
    if 1 < len(results) < len(paths):
        raise InputError(
            "some of these results are of several files; give each model one file or folder, or "
            "read all the logs at once"
        )
    request = msgspec.structs.replace(
        request,
        where=first.where,
        filter=first.filter,
        qrels=first.qrels is not None,
        reading=first.read_options.declared() or None,
    )
    if _lacks_direction(request):
        request = _with_direction(paths, request, first.read_options, _EITHER_KEYWORD)
    return compare_files(paths, request, qrels=first.qrels)


def _lacks_direction(request: ComparisonRequest) -> bool:
    is_implied = request.truth is not None or request.pass_at is not None or request.qrels
    return not (request.losses or request.scores or is_implied)


def _weighting_of(sources: Sequence[ResultsFile]) -> str | None:
    """Return how the runs' logs weigh their tasks, if they say."""
    stated = {}
    for run in sources:
        if isinstance(run, Run):
            name = next(iter(run.parts.values())).chosen
            weighting = run.weighting(name) if name else None
            if weighting:
                stated[weighting] = run.path
    if len(stated) > 1:
        each = " and ".join(f"{quoted(weighting)} in {path}" for weighting, path in stated.items())
        raise InputError(f"the tasks' weights are {each}; choose one with --overall")
    return next(iter(stated), None)


def _with_direction(
    paths: Sequence[Path], request: ComparisonRequest, read_options: ReadOptions, cure: str
) -> ComparisonRequest:
    """Find the direction of results that came without one. A wrong guess would turn the verdict."""
    files: list[ResultsFile] = []
    for source in open_models(paths, request, read_options):
        files += source.parts.values() if isinstance(source, Run) else [source]
    ways = {}
    for file in files:
        require_no_battles(file, request)
        if not file.account.tool:
            raise InputError(f"{file.path} does not say which way is better; {cure}")
        name = file.require(request.value) if request.value else file.only_metric("--value")
        way = file.higher_is_better(name)
        if way is None:
            raise InputError(f"{file.path} does not say which way {quoted(name)} is better; {cure}")
        ways[way] = file.path
    if len(ways) > 1:
        raise InputError(
            f"higher is better in {ways[True]} and lower in {ways[False]}; compare the tasks of "
            "each kind apart"
        )
    return msgspec.structs.replace(request, scores=True in ways, losses=False in ways)


def _matrix_of(
    leaderboard: Leaderboard, request: ComparisonRequest, options: BoundOptions, first: ResultsFile
) -> tuple[ScoreMatrix, BoundOptions]:
    matrix, options = _read_matrix(leaderboard, request, options)
    if request.weight is not None:
        weights = _agreed(leaderboard, request.weight)
        matrix = matrices.with_weights(matrix, weights, request.max_weight, options)
    require_range(matrix, options, leaderboard.columns)
    matrix = matrix._replace(tasks=leaderboard.tasks, units_found=leaderboard.units_found)
    if request.qrels:
        assumptions = (*matrix.assumptions, UNJUDGED)
        matrix = matrix._replace(quantity=first.log.metrics[0], assumptions=assumptions)
    elif request.pass_at is not None:
        assumptions = (*matrix.assumptions, FIXED_SAMPLES)
        matrix = matrix._replace(quantity=f"pass@{request.pass_at}", assumptions=assumptions)
    weighting = request.shares or request.overall
    if weighting and leaderboard.slices is None:
        raise InputError("--overall weighs tasks or slices; give runs of several tasks, or --by")
    if weighting or leaderboard.tasks or request.tasks:
        noun = _noun(leaderboard, request)
        averaging = read_averaging(weighting or "equal", leaderboard.shared, noun)
        matrix = matrix._replace(averaging=averaging)
    elif request.independent_tasks:
        raise no_tasks_to_declare()
    return matrix, options


def _noun(leaderboard: Leaderboard, request: ComparisonRequest) -> Literal["task", "slice"]:
    return "task" if leaderboard.tasks or request.tasks else "slice"


def _read_matrix(
    leaderboard: Leaderboard, request: ComparisonRequest, options: BoundOptions
) -> tuple[ScoreMatrix, BoundOptions]:
    values = leaderboard.values
    rest = leaderboard.groups, leaderboard.slices, request.missing, options
    if request.judge is not None:
        return matrices.judged_matrix(values, leaderboard.beside, judged_of(request), *rest)
    metric = metric_of(request)
    if metric is not None:
        meaning = matrices.one_meaning(leaderboard.meanings)
        matrix, options = matrices.metric_matrix(values, meaning, *rest)
        if isinstance(metric, AUC):
            is_positive = _agreed(leaderboard, str(request.truth)) == 1
            matrix = matrices.in_blocks(matrix, is_positive, options)
        return matrix, options
    matrix = read_score_matrix(
        values,
        leaderboard.groups,
        request.span,
        binary=request.binary and request.pass_at is None,
        higher_is_better=request.scores,
        missing=request.missing,
        by=leaderboard.slices,
        ceilings=None if request.pass_at is None else leaderboard.ceilings,
    )
    return matrix, options


def _agreed(leaderboard: Leaderboard, column: str) -> Floats:
    """Return a column that describes the items, and so must be the same for every model."""
    table = np.array(list(leaderboard.beside.values()))
    greatest = np.nanmax(table, axis=0)
    if np.any(np.nanmin(table, axis=0) != greatest):
        raise InputError(
            f"the items do not match, as the models differ in their {quoted(column)}; compare "
            "results on the same items"
        )
    return np.asarray(greatest)


def range_of(request: ComparisonRequest) -> Span:
    """Return the range of the compared values, and refuse options that do not go together."""
    if _lacks_direction(request):  # the logs may say, and the range is the same
        request = msgspec.structs.replace(request, scores=True)
    checked, _ = _check(request)
    metric = metric_of(checked)
    return checked.span if metric is None else range_of_metric(metric)


def _check(request: ComparisonRequest) -> tuple[ComparisonRequest, BoundOptions]:
    """Return the request with all that it implies, and the options of its bounds."""
    request = _with_implied_options(request)
    options = BoundOptions.checked(request.delta, 1, True, request.bound, request.seed)
    options, span = with_range(with_unit(options, request.unit), request.range, request.binary)
    return msgspec.structs.replace(request, range=span), options


def _with_implied_options(request: ComparisonRequest) -> ComparisonRequest:
    """Fill in what --truth, --pass-at and --qrels imply, and refuse what contradicts them."""
    change = msgspec.structs.replace
    _require_partners(request)
    if request.tasks is not None:
        if request.by not in (None, request.tasks):
            raise InputError(
                "the tasks are the slices; drop --by, or to gate each give it the same"
            )
        request = change(request, by=request.tasks)
    if metric_of(request) is not None:  # which says which way is better
        request = change(request, losses=False, scores=True, binary=True)
    elif request.truth is not None:
        request = change(request, losses=request.losses or not request.scores, binary=True)
    if request.pass_at is not None:
        if (request.losses and request.truth is None) or request.range not in (None, UNIT):
            raise InputError("pass@k is a score from 0 to 1; drop --losses and --range")
        request = change(request, losses=False, scores=True, binary=True, unit=request.unit or "%")
    if request.qrels:
        if _has_options_for_tables(request):
            raise InputError("--qrels scores each topic from 0 to 1; drop the options for tables")
        request = change(request, scores=True, range=(0.0, 1.0), unit=request.unit or "")
    elif request.metric is not None and request.truth is None:
        raise InputError(
            "--metric needs true labels with --truth, or is for TREC runs with --qrels; for a "
            "column, pass --value"
        )
    elif request.relevance_level is not None:
        raise InputError("--relevance-level is for TREC runs; pass their judgements with --qrels")
    if request.group is not None and request.independent:
        raise InputError("--group ties items together and --independent unties them; drop one")
    if request.losses == request.scores:
        raise InputError("say which way is better: --losses if lower is, or --scores if higher is")
    return request


def _require_partners(request: ComparisonRequest) -> None:
    """Refuse an option without the one that it belongs to, and ways to read that conflict."""
    partners = {
        "positive": "metric",
        "cap": "metric",
        "probabilities": "metric",
        "max_weight": "weight",
        "judge_range": "judge",
        "judge_weight": "judge",
    }
    for option, partner in partners.items():
        if getattr(request, option) is not None and getattr(request, partner) is None:
            raise InputError(f"--{option.replace('_', '-')} goes with --{partner}; give that")
    conflicts = {
        "judge": ("truth", "weight", "pass_at"),
        "weight": ("pass_at",),
        "probabilities": ("value",),
    }
    if request.truth is not None:
        conflicts["metric"] = ("range", "pass_at")
    for option, others in conflicts.items():
        for other in others:
            if getattr(request, option) is not None and getattr(request, other) is not None:
                raise InputError(
                    f"--{option} does not go with --{other.replace('_', '-')}; drop one"
                )
    if request.weight is not None and isinstance(metric_of(request), AUC):
        raise InputError("the AUC takes no weights; drop --weight")


def _has_options_for_tables(request: ComparisonRequest) -> bool:
    if request.losses or request.binary or request.ignore or request.where or request.tasks:
        return True
    others = (*request.named_columns, request.missing, request.pass_at, request.filter)
    return request.span != UNIT or any(option is not None for option in others)
