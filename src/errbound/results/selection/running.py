"""`select`: from candidates, items and a way to score them to a plan, its calls and the result."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import closing
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

from errbound.alignment import require_aligned
from errbound.bounds import checks
from errbound.data.vectors import Span, read_span
from errbound.errors import InputError
from errbound.io.files import PathLike
from errbound.io.tables.options import from_keywords
from errbound.metrics.measures import read_unit
from errbound.results.gate import read_baseline
from errbound.results.holdout.guard import require_unsealed
from errbound.results.reading import as_names
from errbound.results.selection.cache import Cache
from errbound.results.selection.calls import Caller, FunctionCaller, is_async
from errbound.results.selection.command import CommandCaller, read_command
from errbound.results.selection.content import Opaque, content_digest, files_digest, numbered
from errbound.results.selection.history import begin_run
from errbound.results.selection.items import read_items, settle_items
from errbound.results.selection.progress import Meter
from errbound.results.selection.race import SelectionPlan, decide
from errbound.results.selection.result import Selection
from errbound.results.selection.scorers import command_digest, function_digest
from errbound.wording import quoted

_ASYNC_CALLS = 8
_MOST_AT_ONCE = 1024


def select(
    score: Callable[[Any, Any], Any] | Sequence[PathLike],
    candidates: Iterable[Any] | Mapping[Any, Any],
    items: Any,
    baseline: Any = None,
    margin: float = 0.0,
    cache: PathLike | None = None,
    *,
    losses: bool = False,
    binary: bool = False,
    range: Span | None = None,
    unit: str | None = None,
    groups: Any = None,
    independent: bool = False,
    categorical: str | Sequence[str] = (),
    delta: float = 0.05,
    seed: int = 0,
    concurrency: int | None = None,
    retries: int = 2,
    timeout: float | None = None,
    revision: str | None = None,
    keep_scores: bool = False,
    progress: bool | None = None,
    **read_options: Any,
) -> Selection:
    """Run an evaluation, drop candidates as they fall behind, and certify the winner's score.

    The certificate is the one that scoring every candidate on every item would have given the
    winner. With a `baseline` it is a gate, which stops as soon as it can decide.

    Parameters
    ----------
    score
        A function, plain or async, that returns a number for `score(candidate, item)`. Or a
        command as a list of words, which reads and writes JSON lines as for `errbound select`.
    candidates
        A list of prompts, models or any other objects, or a mapping from names to them. All were
        fixed before the items were seen.
    items
        A list of any objects; or a data frame or the path of a file, whose rows are dictionaries.
    baseline
        A candidate, or its name in a mapping. The gate passes only if every other candidate is
        proven no more than `margin` worse.
    margin
        In the units of the scores, so 0.02 is two points of accuracy.
    cache
        A file that keeps each score as it returns, by the content of its candidate and item. A run
        that is repeated or resumed takes its scores from there. Other candidates that it has scored
        on these items are paid for too.
    losses
        Declares that lower values are better.
    binary
        Declares that only 0 and 1 could occur, as returning Booleans does.
    range
        The least and greatest value that could occur. Without it, 0 to 1 is assumed. Any other
        value is refused.
    unit
        What the values are written in, such as "ms" or "$".
    groups
        Labels of shape (items,), or the name of a field, that tie items together. Each group counts
        once. By default, a field that names a source of items and repeats.
    independent
        Declares that the items are independent draws, so that no group is looked for and each copy
        of an item counts.
    categorical
        Fields that are plain categories, and never the group.
    delta
        The chance of a false certificate or verdict.
    seed
        Keys the order of the items. Keeping the best of several voids a gate, so one that is in the
        cache keeps its first.
    concurrency
        The most calls at once: by default 8 for an async function, and otherwise 1. A plain
        function then runs in threads, and a command in so many processes. It changes no result.
    retries
        How many more times a call that raises is tried. After that the run stops with `InputError`.
    timeout
        The seconds after which an async call, or a command that gives no answer, has failed.
    revision
        Any label for the way of scoring. Change it when that changes, and no older score is used.
    keep_scores
        Declares that an edit of the function or command changed no score, as when it mended a
        crash. Without this or a new `revision`, a cache that it filled before the edit is refused.
    progress
        Whether to show progress on stderr. By default, in a terminal or a notebook.
    **read_options
        How to read a file of items, as in `read_results`.

    Returns
    -------
    Selection
        The `best` candidate, its `certificate`, the `calls` made and, with a baseline, the `gate`.
        It is false if there is a gate that did not pass.

    Examples
    --------
    >>> from errbound import select
    >>> def is_right(skill, item):
    ...     return item % 10 < skill
    >>> models = {"small": 3, "medium": 6, "large": 9}
    >>> print(select(is_right, models, range(500)))
    Selected 'large' from 3 candidates. True score is at least 86.7%, with 95% confidence.
    >>> print(select(is_right, {"old": 6, "new": 9}, range(500), baseline="old", margin=0.02))
    Passed: 'new' is no more than 2 points worse than 'old', with 95% confidence.
    """
    calling = _calling(score, concurrency, retries, timeout)
    entrants = _read_candidates(candidates, baseline)
    if cache is not None and not isinstance(cache, str | os.PathLike):
        raise InputError(f"the cache must name a file, not a {type(cache).__name__}; give a path")
    if not isinstance(groups, str):
        require_aligned(items=items, groups=groups)
    require_unsealed(items)
    values = read_items(items, from_keywords(read_options, "select"))
    sample = settle_items(values, groups, independent, as_names(categorical), cache is not None)
    plan = SelectionPlan(
        names=entrants.names,
        candidates=entrants.names if cache is None else _keys_of(entrants, revision),
        baseline=entrants.baseline,
        margin=checks.real("the margin", margin, 0) + 0.0,
        delta=checks.delta(delta),
        seed=checks.count("the seed", seed, high=2**53),
        losses=bool(losses),
        binary=bool(binary),
        range=None if range is None else read_span(range),
        unit=read_unit(unit),
        group_column=sample.group_column,
        distinct=sample.distinct,
        groups=None if sample.groups is None else tuple(sample.groups.codes.tolist()),
        items=sample.keys,
    )
    plan.check()

    path = None if cache is None else Path(cache)
    with Cache.opened(path) as kept, closing(Meter(progress, len(plan.items))) as meter:
        scorer = function_digest(score) if callable(score) else command_digest(read_command(score))
        plan, on_history, on_cache = begin_run(plan, kept, scorer, keep_scores)
        shared = {"candidates": entrants.objects, "items": sample.values, **calling}
        caller: Caller
        if callable(score):
            caller = FunctionCaller(function=score, plan=plan, cache=kept, meter=meter, **shared)
        else:
            command = read_command(score)
            caller = CommandCaller(command=command, plan=plan, cache=kept, meter=meter, **shared)
        on_claim = [*sample.notices, *on_history]
        meter.notify([*on_claim, *on_cache])
        try:
            decision = decide(plan, caller.fetch, on_claim, sample.groups)
        except BaseException as stop:
            if path is None and kept.scores:
                _rescue(caller, entrants, revision, stop)
            raise
        kept.end_run()
    return Selection(
        best=entrants.labels[decision.winner],
        certificate=decision.certificate,
        calls=meter.calls,
        cached=sum(map(len, decision.board.scores)) - meter.calls,
        gate=decision.gate,
        notices=(*decision.certificate.notices, *on_cache, *caller.notices),
        name=plan.names[decision.winner],
        board=decision.board,
    )


def _calling(
    score: Any, concurrency: int | None, retries: int, timeout: float | None
) -> dict[str, Any]:
    """Check the way of scoring, and return the options of its `Caller`."""
    if not callable(score) and not isinstance(score, list | tuple):
        raise InputError(
            f"score cannot be a {type(score).__name__}; give a function of a candidate and an "
            'item, or a command as a list of words, such as ["python", "score.py"]'
        )
    awaits = callable(score) and is_async(score)
    if timeout is not None:
        timeout = checks.real("the timeout", timeout, 0.001)
        if callable(score) and not awaits:
            raise InputError(
                "a plain function cannot be stopped from outside; set the timeout inside it, or "
                "make it async"
            )
    if concurrency is None:
        concurrency = _ASYNC_CALLS if awaits else 1
    return {
        "concurrency": checks.count("concurrency", concurrency, 1, _MOST_AT_ONCE),
        "retries": checks.count("retries", retries),
        "timeout": timeout,
    }


class _Entrants(NamedTuple):
    labels: list[Any]  # by which the user knows them
    objects: list[Any]  # as the scorer gets them
    names: tuple[str, ...]
    baseline: str | None


def _read_candidates(given: Any, baseline: Any) -> _Entrants:
    """A baseline that is not in a list of candidates joins it."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(
            f"the candidates cannot be a {type(given).__name__}; give a list of them, or a mapping "
            "from names to them"
        )
    labels = sorted(given, key=str) if isinstance(given, Set) else list(given)
    if not labels:
        raise InputError("there are no candidates; give at least one")
    if isinstance(given, Mapping):
        objects = list(given.values())
        names = [str(label) for label in labels]
        baseline_name = None if baseline is None else read_baseline(baseline, names)
    else:
        if baseline is not None and not any(_is_same(baseline, label) for label in labels):
            labels.insert(0, baseline)
        objects = labels
        names = _names_of(labels)
        baseline_name = None
        if baseline is not None:
            baseline_name = names[[_is_same(baseline, label) for label in labels].index(True)]
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"the candidate {quoted(name)} is listed {times} times; list it once")
    return _Entrants(labels, objects, tuple(names), baseline_name)


def _is_same(first: Any, second: Any) -> bool:
    try:
        return first is second or bool(first == second)
    except (TypeError, ValueError):  # as for arrays
        return False


def _names_of(candidates: Sequence[Any]) -> list[str]:
    """Name texts, numbers and paths by themselves. Another object's `repr` could hold a secret."""
    given_names = [getattr(candidate, "__name__", None) for candidate in candidates]
    names = []
    for place, (candidate, name) in enumerate(zip(candidates, given_names, strict=True)):
        if isinstance(candidate, str | Number | os.PathLike):
            names.append(str(candidate))
        elif isinstance(name, str) and given_names.count(name) == 1:
            names.append(name)
        else:
            names.append(f"candidate {place}")
    return names


def _keys_of(entrants: _Entrants, revision: str | None) -> tuple[str, ...]:
    """Key each candidate by its content. A text that names a file or a folder has their content."""
    digests = []
    for name, candidate in zip(entrants.names, entrants.objects, strict=True):
        files = files_digest(Path(candidate)) if isinstance(candidate, str) else None
        try:
            digests.append(content_digest([candidate, files, revision and str(revision)]))
        except Opaque:
            raise InputError(
                f"the content of {quoted(name)}, a {type(candidate).__name__}, cannot be read, so "
                "a cache could not tell if it changed; give its settings as the candidate, and "
                "keep any client inside the function"
            ) from None
    return numbered(digests)


def _rescue(caller: Caller, entrants: _Entrants, revision: str | None, stop: BaseException) -> None:
    """Keep what a run without a cache has paid for, if it can be keyed, and say where it is."""
    try:
        content_digest(caller.items)
        key_of = dict(zip(entrants.names, _keys_of(entrants, revision), strict=True))
        path = caller.cache.rescued(key_of)
    except (Opaque, InputError, OSError):
        return
    words = f"The scores so far are in {path}; to resume, pass that as --cache (cache=)."
    if isinstance(stop, InputError):
        stop.args = (f"{stop}. {words}",)
    else:
        caller.meter.relay(words)
