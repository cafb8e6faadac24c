"""`errbound select`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from errbound.cli import output, reporting
from errbound.cli.options import (
    AS_FOUND,
    Categorical,
    Delta,
    Independent,
    Input,
    Json,
    Range,
    Reading,
    RecordOut,
    Unit,
    in_panels,
)
from errbound.errors import InputError


@in_panels(
    {
        "What to choose from": "candidate require",
        "Release gate": "baseline margin",
        "Calls": "cache revision keep_scores concurrency retries timeout",
        "Values": "losses scores binary range unit",
        "Groups": "group independent categorical",
        "The certificate": "delta seed",
        "Output": "out report json markdown all",
    }
)
def select(
    items: Input,
    /,
    *command: str,
    candidate: Annotated[list[str], Parameter(consume_multiple=True, json_list=False)],
    baseline: str | None = None,
    margin: float = 0.0,
    cache: Path | None = None,
    revision: str | None = None,
    keep_scores: bool = False,
    concurrency: int = 1,
    retries: int = 2,
    timeout: float | None = None,
    losses: bool = False,
    scores: bool = False,
    binary: bool = False,
    range: Range = None,
    unit: Unit = None,
    group: str | None = None,
    independent: Independent = False,
    categorical: Categorical = None,
    delta: Delta = 0.05,
    seed: int = 0,
    require: float | None = None,
    all: bool = False,
    out: RecordOut = None,
    report: reporting.Option = None,
    json: Json = False,
    markdown: bool = False,
    read_options: Reading = AS_FOUND,
) -> int:
    """Run an evaluation, drop candidates as they fall behind, and certify the winner's score.

    Parameters
    ----------
    items
        A table or JSON lines with an item in each row, or a .txt file with one on each line.
    command
        After --, the program that scores, run without a shell. It reads JSON lines with id,
        candidate and item, and for each writes one with that id and the score.
    candidate
        The names of the prompts, models or checkpoints. May be repeated.
    baseline
        Gate against this candidate, and stop as soon as that is decided. Exit with status 3 unless
        every other is proven no more than --margin worse.
    margin
        How much worse than the baseline is allowed, in the scores' units: 0.02 for two points.
    cache
        A file that keeps each score at once, so that a run can resume and no call is repeated.
    revision
        Any label for the way of scoring. Change it when that changes, and no older score is used.
    keep_scores
        Use the cached scores although the command was edited, as when that only mended a crash.
    concurrency
        How many processes of the command may run at once.
    retries
        How many more times a call that fails is tried, before the run stops.
    timeout
        End a process that has given no answer for so many seconds, as a failed call.
    losses
        Lower values are better.
    scores
        Higher values are better, which is the default.
    binary
        Declare that the values can only be 0 or 1, and refuse any other.
    group
        A field that ties items together. Each group counts once. By default, one that names a
        source of items and repeats, such as question_id.
    seed
        Keys the order of the items. Keeping the best of several voids a gate, so one that is in the
        cache keeps its first.
    require
        Exit with status 3 unless the winner's score is proven at least this, or its loss at most.
    all
        List every candidate.
    markdown
        Print a summary in Markdown, for a pull request.
    """
    output.check_format(json, markdown)
    if not command:
        raise InputError("name the program that scores after --, as in -- python score.py")
    if losses and scores:
        raise InputError("the values are either --losses or --scores; drop one")
    if require is not None and baseline is not None:
        raise InputError(
            "a gate stops early and bounds only a difference, so --require has no score to judge; "
            "run that without --baseline, on the same --cache"
        )

    from dataclasses import replace

    from errbound.data.vectors import UNIT, read_span
    from errbound.results.selection import running

    output.check_requirement(require, read_span(range or UNIT))
    inputs = [items, *map(Path, [*candidate, *command, *filter(None, [baseline])])]
    _check_outputs(inputs, cache, out, report)
    result = running.select(
        command,
        candidate,
        items,
        baseline,
        margin,
        cache,
        losses=losses,
        binary=binary,
        range=range,
        unit=unit,
        groups=group,
        independent=independent,
        categorical=categorical or (),
        delta=delta,
        seed=seed,
        concurrency=concurrency,
        retries=retries,
        timeout=timeout,
        revision=revision,
        keep_scores=keep_scores,
        progress=True,
        **read_options.declared(),
    )
    summary = result.describe(all)
    if not markdown:  # they were told before the first call
        summary = replace(summary, notices=())
    text = output.text_of(summary, markdown, require)
    output.deliver(result.to_dict() if json or out else {}, text, json, out)
    reporting.write(report, result, data=items, out=out, require=require)
    return output.gate([result.certificate], require) if result else output.NOT_MET


def _check_outputs(
    inputs: list[Path], cache: Path | None, out: Path | None, report: Path | None
) -> None:
    """Find out before the first call whether the results can be kept, and would harm nothing."""
    from os.path import realpath

    for flag, path in {"--out": out, "--report": report}.items():
        if cache and path and realpath(cache) == realpath(path):
            raise InputError(f"--cache and {flag} both name {path}; give each a file of its own")
    output.check_output(out, inputs)
    reporting.check(report, inputs, out)
