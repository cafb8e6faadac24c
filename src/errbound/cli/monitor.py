"""`errbound monitor`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from errbound.cli import output, reporting
from errbound.cli.options import (
    AS_FOUND,
    Filter,
    Independent,
    Input,
    Item,
    Range,
    Reading,
    Several,
    Unit,
    Where,
)
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate

if TYPE_CHECKING:
    from errbound.results.files.watch import Watch
    from errbound.results.monitor import Monitor
    from errbound.tabular.monitoring.run import FeedRequest
    from errbound.tabular.monitoring.watch import ModelWatch


def monitor(
    file: Input | None = None,
    /,
    *,
    model: Path | None = None,
    tolerance: float | None = None,
    by: str | None = None,
    ignore: Several = None,
    group: str | None = None,
    weight: str | None = None,
    trust: Several = None,
    report: reporting.Option = None,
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
    all_new: bool = False,
    every: int | None = None,
    delta: float = 0.05,
    require: float | None = None,
    detect_change: bool = False,
    json: bool = False,
    read_options: Reading = AS_FOUND,
) -> int:
    """Watch a model's rows for a shift, or bound its loss as results arrive. Look at any time.

    Parameters
    ----------
    file
        The rows or results, in the order of arrival. Without it, or with -, stdin is read.
    model
        A file from `errbound fit --out`. Exit with status 3 once an input, a score or a decision
        is proven to have shifted or, with --truth, the certified limit to be broken.
    tolerance
        The move in a rate that is of no interest. By default 0.05, or five percentage points.
    by
        A column whose slices are also watched for a shift.
    ignore
        An input that is expected to move, and is not watched. May be repeated.
    group
        A column that ties rows together, such as a customer. Each counts by its first row.
    weight
        The column of weights of a weighted certificate, if it is not named as in the fit.
    trust
        A class or function that the model's own steps may import and run. May be repeated.
    loss
        A column in which lower is better. With no column, stdin holds one loss a line.
    score
        A column in which higher is better.
    truth
        A column of true labels, empty until they come. Without --model, a row is an error if its
        prediction differs.
    prediction
        A column of predicted labels.
    binary
        Declare that the values can only be 0 or 1.
    state
        A file to resume from and save to. Without --append, the input must start with the rows
        already consumed.
    append
        The input is a later batch, as after a log is rotated. Rows seen before are passed over.
    all_new
        With --append, declare that no row of the batch was seen before, however alike they look.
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
    path = None if str(file) == "-" else file
    if model is not None:
        from errbound.tabular.monitoring.run import FeedRequest

        of_results = {
            "--loss": loss,
            "--score": score,
            "--prediction": prediction,
            "--binary": binary or None,
            "--range": range,
            "--unit": unit,
            "--filter": filter,
            "--every": every,
            "--require": require,
            "--detect-change": detect_change or None,
        }
        _refuse(of_results, "is for a column of results, and --model gives its own; drop one")
        feed = FeedRequest(
            truth,
            weight,
            group,
            item,
            where or (),
            read_options,
            state,
            append,
            all_new,
        )
        _check_files(model, path, state, report)
        on_model = _new_watch(
            model, trust or [], delta, tolerance, by, ignore or [], group, independent
        )
        return _watch_model(on_model, path, feed, report, json)
    of_model = {
        "--tolerance": tolerance,
        "--by": by,
        "--ignore": ignore,
        "--group": group,
        "--weight": weight,
        "--trust": trust,
        "--report": report,
    }
    _refuse(of_model, "is for watching a model; name its file with --model")

    from errbound.io.state_file import require_state_file
    from errbound.results.files.request import Request
    from errbound.results.files.watch import require_one_outcome, watch_file
    from errbound.results.monitor import monitor_for

    request = Request(
        loss=loss,
        score=score,
        truth=truth,
        prediction=prediction,
        range=range,
        item=item,
        independent=independent,
        where=tuple(where or ()),
        filter=filter,
        reading=read_options.declared() or None,
    )
    require_one_outcome(request)
    output.check_requirement(require, range or (0, 1))
    if state is not None:
        require_state_file(state, path)
    watched = monitor_for(
        state,
        delta,
        range,
        scores=bool(score),
        binary=binary or bool(truth),
        require=require,
        detect_change=detect_change,
        unit=unit,
    )
    drift_told: list[str] = []
    look = _looker(detect_change, drift_told)
    watch = watch_file(
        watched, path, request, state, append=append, all_new=all_new, every=every, look=look
    )
    return _conclude(watch, watched, state, json, bool(drift_told))


def _refuse(options: Mapping[str, object], why: str) -> None:
    for flag, value in options.items():
        if value is not None:
            raise InputError(f"{flag} {why}")


def _check_files(model: Path, path: Path | None, state: Path | None, report: Path | None) -> None:
    from errbound.io.state_file import require_state_file

    reporting.check(report, [model, path, state])
    if state is not None:
        require_state_file(state, model)
    if report and state and report.resolve() == state.resolve():
        raise InputError(f"--report and --state both name {report}; give each a file of its own")


def _new_watch(
    model: Path,
    trust: list[str],
    delta: float,
    tolerance: float | None,
    by: str | None,
    ignore: list[str],
    group: str | None,
    independent: bool,
) -> "ModelWatch":
    from errbound.models import load
    from errbound.tabular.monitoring.events import TOLERANCE
    from errbound.tabular.monitoring.monitor import are_independent, fitted_table
    from errbound.tabular.monitoring.watch import ModelWatch

    estimator = load(model, trusted=trust)
    fitted = fitted_table(estimator)
    tolerance = TOLERANCE if tolerance is None else tolerance
    independent = are_independent(estimator, group, independent)
    return ModelWatch(fitted, delta, tolerance, by, ignore, independent)


def _watch_model(
    watch: "ModelWatch", path: Path | None, request: "FeedRequest", report: Path | None, json: bool
) -> int:
    from errbound.tabular.monitoring.report import watch_record, watch_report
    from errbound.tabular.monitoring.run import watch_feed

    outcome = watch_feed(watch, path, request)
    new = watch.shifts.rows - outcome.resumed
    more = []
    if outcome.resumed:
        more.append(("New rows", f"{new:,}, after {outcome.resumed:,} in {request.state}"))
    record = watch_record(watch) | {"new_rows": new, "half_written": outcome.half_written}
    output.deliver(record, output.text_of(watch_report(watch, more)), json, None)
    reporting.write(report, watch_report(watch), data=path)
    if not watch.rings:
        return output.DONE
    first, _, _ = watch.alarms()[0]
    what = (
        f"the certified {first.what} is proven broken"
        if first.kind == "limit"
        else "a shift is proven"
    )
    output.say(f"Not met: {what} at row {first.row:,}.")
    return output.NOT_MET


def _looker(detect_change: bool, told: list[str]) -> Callable[[Certificate], None]:
    """Return what --every does. It tells of drift as soon as it sees it, and notes it in `told`."""
    from errbound.metrics.values import BINARY_HINT
    from errbound.results.monitor_report import describe_look

    def look(certificate: Certificate) -> None:
        output.say(describe_look(certificate, detect_change))
        if not told:
            told.extend(notice for notice in certificate.notices if notice != BINARY_HINT)
            output.notify(told)

    return look


def _conclude(
    watch: "Watch", watched: "Monitor", state: Path | None, json: bool, drift_told: bool
) -> int:
    from errbound.metrics.values import BINARY_HINT
    from errbound.report.text import as_text
    from errbound.results.monitor_report import beyond_limit, monitor_report

    certificate = watch.certificate
    output.notify(watch.notices)
    output.notify(n for n in certificate.notices if n == BINARY_HINT or not drift_told)
    new = certificate.n - watch.resumed
    more = [("New rows", f"{new:,}, after {watch.resumed:,} in {state}")] if watch.resumed else []
    if watch.waiting:
        more.append(("Waiting rows", f"{watch.waiting:,}"))
    record: dict[str, object] = {
        "certificate": certificate.to_dict(),
        "alarm": watched.alarm,
        "rows": certificate.n,
        "new_rows": new,
        "waiting_rows": watch.waiting,
        "half_written": watch.half_written,
    }
    if watched.detect_change:
        onset = watched.estimated_change
        record["estimated_change"] = None if onset is None else onset._asdict()
    output.deliver(record, as_text(monitor_report(watched, certificate, more)), json, None)
    if not watched.alarm or watched.require is None:
        return output.DONE
    what = certificate.quantity
    row = f"at row {certificate.n:,}"
    if watched.detect_change:
        breach = f"{row}, some row's expected {what} is proven {beyond_limit(certificate)}"
    else:
        side = "below" if watched.scores else "above"
        breach = f"the {what} is proven {side} {certificate.figure(watched.require)} {row}"
    output.say(f"Not met: {breach}.")
    return output.NOT_MET
