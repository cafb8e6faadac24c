"""`errbound monitor`."""

import io
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, cast

from errbound.cli import output
from errbound.cli.options import (
    AS_FOUND,
    Filter,
    Independent,
    Input,
    Item,
    Range,
    Reading,
    Unit,
    Where,
)
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.io.files import is_stream
from errbound.io.tables.options import ReadOptions

if TYPE_CHECKING:
    from errbound.io.results import ResultsFile
    from errbound.results.files.watch import Watch


def monitor(
    file: Input | None = None,
    /,
    *,
    loss: str | None = None,
    score: str | None = None,
    truth: str | None = None,
    prediction: str | None = None,
    binary: bool = False,
    range: Range = None,
    unit: Unit = None,
    item: Item = None,
    independent: Independent = False,
    where: Where = None,
    filter: Filter = None,
    state: Path | None = None,
    append: bool = False,
    every: int | None = None,
    delta: float = 0.05,
    require: float | None = None,
    detect_change: bool = False,
    json: bool = False,
    form: Reading = AS_FOUND,
) -> int:
    """Bound a model's loss as its results arrive. The bound may be looked at after every row.

    Parameters
    ----------
    file
        The results, in the order of arrival. Without it, or with -, they are read from stdin.
    loss
        A column in which lower is better. With no column, stdin holds one loss a line.
    score
        A column in which higher is better.
    truth
        A column of true labels. A row is an error if its prediction differs.
    prediction
        A column of predicted labels.
    binary
        Declare that the values can only be 0 or 1.
    state
        A file to resume from and save to. The input must start with the rows already consumed.
    append
        The input holds only rows that the state has not seen, as after a log is rotated.
    every
        Write the bounds to stderr after every so many rows.
    delta
        The chance that the bounds are ever false.
    require
        Stop with status 3 once the loss is proven above this, or the score below it.
    detect_change
        Watch for any stretch of rows that breaks --require, and not for the mean of them all.
        The rows need not be independent.
    json
        Print one JSON object at the end.
    """
    from errbound.bounds import checks
    from errbound.io.live import BARE
    from errbound.results.files.monitor_rows import WatchedColumns
    from errbound.results.files.monitor_state import has_unit_range, locked
    from errbound.results.files.watch import Appending, Watch
    from errbound.results.monitor import Monitor

    if loss and score:
        raise InputError("give --loss or --score, not both")
    if bool(truth) != bool(prediction):
        raise InputError("--truth and --prediction go together; name a column for each")
    if truth and (loss or score or range not in (None, (0, 1))):
        raise InputError("--truth and --prediction give errors; drop --loss, --score and --range")
    if append and state is None:
        raise InputError("--append adds to a saved state; name it with --state")
    if every is not None:
        checks.count("--every", every, low=1)
    file, column = None if str(file) == "-" else file, loss or score or truth
    output.check_requirement(require, range or (0, 1))
    if state is not None and is_stream(state) and not state.is_dir():
        raise InputError(f"a state is read as well as written, so cannot be {state}; name a file")
    output.check_output(state, [file])
    # A state that has its range fixed goes on with it, and its claim then states that range.
    inherits_range = range is None and state is not None and has_unit_range(state)
    fresh = Monitor(
        delta,
        scores=bool(score),
        binary=binary or bool(truth),
        range=(0, 1) if inherits_range else range,
        require=require,
        detect_change=detect_change,
        unit=unit,
    )
    if inherits_range:
        fresh.assumes_range = not fresh.binary
    with ExitStack() as stack:
        if state is not None:
            stack.enter_context(locked(state))
        results = _open(file, stack, column, where or [], filter, form)
        asked = WatchedColumns(column or BARE, prediction, item, independent, inherits_range)
        watch = (Appending if append else Watch)(results, asked, fresh, state)
        watch.run(every, _looker(detect_change))
    results.dataset.reading.announce()
    return _conclude(watch, state, json)


def _looker(detect_change: bool) -> Callable[[Certificate], None]:
    """Return what --every does. It tells of drift once, as soon as it sees it."""
    from errbound.metrics.values import BINARY_HINT
    from errbound.results.monitor_report import describe_look

    told: list[str] = []

    def look(certificate: Certificate) -> None:
        output.say(describe_look(certificate, detect_change))
        if not told:
            told.extend(notice for notice in certificate.notices if notice != BINARY_HINT)
            output.notify(told)

    return look


def _conclude(watch: "Watch", state: Path | None, json: bool) -> int:
    from errbound.results.monitor_report import beyond_limit, monitor_report

    certificate, watched = watch.certificate, watch.monitor
    output.notify([*watch.notices, *certificate.notices])
    new = certificate.n - watch.resumed
    more = [("New rows", f"{new:,}, after {watch.resumed:,} in {state}")] if watch.resumed else []
    record: dict[str, object] = {
        "certificate": certificate.to_dict(),
        "alarm": watched.alarm,
        "rows": certificate.n,
        "new_rows": new,
    }
    if watched.detect_change:
        record["estimated_change"] = (onset := watched.estimated_change) and onset._asdict()
    output.deliver(record, output.text_of(monitor_report(watched, certificate, more)), json, None)
    if not watched.alarm or watched.require is None:
        return output.DONE
    what, row = certificate.quantity, f"at row {certificate.n:,}"
    if watched.detect_change:
        breach = f"{row}, some row's expected {what} is proven {beyond_limit(certificate)}"
    else:
        side = "below" if watched.scores else "above"
        breach = f"the {what} is proven {side} {certificate.figure(watched.require)} {row}"
    output.say(f"Not met: {breach}.")
    return output.NOT_MET


def _open(
    file: Path | None,
    stack: ExitStack,
    column: str | None,
    where: list[str],
    filter: str | None,
    form: ReadOptions,
) -> "ResultsFile":
    from errbound.io.live import open_live
    from errbound.io.results import open_results, select

    if file is not None and not (file.is_fifo() or file.is_char_device()):
        if column is None:
            raise InputError(
                f"say which column of {file} to watch, with --loss or --score, or with --truth "
                "and --prediction"
            )
        return open_results(file, where, filter, form, [column])
    if file is None and sys.stdin is None:
        raise InputError("stdin is closed; pipe the results in, or name a file")
    stream = sys.stdin.buffer if file is None else stack.enter_context(file.open("rb"))
    dataset = open_live(file or Path("stdin"), cast(io.BufferedIOBase, stream), form, column)
    return select(dataset, [*where, *([] if filter is None else [f"filter={filter}"])])
