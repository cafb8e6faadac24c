"""From files of results to a comparison, which records how they were read."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError, Notice
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.metrics.measures import with_range, with_unit
from errbound.results.files.layout import LeaderboardOptions
from errbound.results.files.leaderboard import compare_leaderboard, read_leaderboard
from errbound.results.files.request import ComparisonRequest
from errbound.results.standings import Comparison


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
) -> FileComparison:
    """Compare the models in some files, logs or folders.

    To recount a record, give its `source` as the request, and the leader's evidence as `recorded`.
    The units are then those that the request names, and none is looked for. `read_options` take
    the place of those in the request, for files that were saved again.
    """
    if not paths:
        raise InputError("there is nothing to compare; give one or more files of results")
    if request.qrels and qrels is None:
        raise InputError("this is for TREC runs; pass their judgements with --qrels")
    if qrels is not None and not request.qrels:
        raise InputError("this is not for TREC runs; drop --qrels")
    if read_options == AS_FOUND:
        read_options = msgspec.convert(request.reading or {}, ReadOptions)
    implied = _with_implied_options(request)
    options, span = _bound_options(implied)
    layout = LeaderboardOptions(
        item=implied.item,
        model=implied.model,
        value=implied.value,
        truth=implied.truth,
        group=implied.group,
        ignore=implied.ignore,
        where=implied.where,
        filter=implied.filter,
        higher_is_better=implied.scores,
        span=span,
        binary=implied.binary,
        gaps_allowed=implied.missing is not None,
        form=read_options,
        by=implied.by,
        pass_at=implied.pass_at,
        qrels=qrels,
        metric=implied.metric,
        independent=implied.independent,
        categorical=implied.categorical,
    )
    board = read_leaderboard(paths, layout, None if recorded is None else request)
    try:
        result = compare_leaderboard(
            board,
            layout,
            options,
            request.missing,
            request.overall,
            request.baseline,
            request.margin,
        )
    except InputError:
        for notice in board.notices:  # which may explain the error
            warnings.warn(notice, Notice, stacklevel=2)
        raise
    stored = msgspec.structs.replace(
        request,
        baseline=board.model_named(request.baseline),
        units=board.units,
        names=tuple(board.values) if board.named_by_path else (),
    )
    result = replace(result, notices=(*board.notices, *result.notices))
    return FileComparison(**vars(result), source=msgspec.json.decode(msgspec.json.encode(stored)))


def range_of(request: ComparisonRequest) -> Span:
    """Return the range of the compared values, and refuse options that do not go together."""
    return _bound_options(_with_implied_options(request))[1]


def _with_implied_options(request: ComparisonRequest) -> ComparisonRequest:
    """Fill in what --truth, --pass-at and --qrels imply, and refuse what contradicts them."""
    change = msgspec.structs.replace
    if request.truth is not None:
        request = change(request, losses=request.losses or not request.scores, binary=True)
    if request.pass_at is not None:
        if (request.losses and request.truth is None) or request.range not in (None, UNIT):
            raise InputError("pass@k is a score from 0 to 1; drop --losses and --range")
        request = change(request, losses=False, scores=True, binary=True, unit=request.unit or "%")
    if request.qrels:
        if _has_options_for_tables(request):
            raise InputError("--qrels scores each topic from 0 to 1; drop the options for tables")
        request = change(request, scores=True, range=(0.0, 1.0), unit=request.unit or "")
    elif request.metric is not None:
        raise InputError("--metric is for TREC runs with --qrels; for a column, pass --value")
    if request.group is not None and request.independent:
        raise InputError("--group ties items together and --independent unties them; drop one")
    if request.losses == request.scores:
        raise InputError("say which way is better: --losses if lower is, or --scores if higher is")
    return request


def _has_options_for_tables(request: ComparisonRequest) -> bool:
    if request.losses or request.binary or request.ignore or request.where:
        return True
    columns = (request.item, request.model, request.value, request.truth, request.group, request.by)
    others = (request.missing, request.pass_at, request.filter)
    return request.range not in (None, UNIT) or any(o is not None for o in (*columns, *others))


def _bound_options(request: ComparisonRequest) -> tuple[BoundOptions, Span]:
    options = BoundOptions.checked(request.delta, 1, True, request.bound, request.seed)
    return with_range(with_unit(options, request.unit), request.range, request.binary)
