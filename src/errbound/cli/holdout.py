"""`errbound holdout`, and the --holdout option of `certify` and `compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import App

from errbound.cli import output, reporting
from errbound.cli.options import (
    AS_FOUND,
    Categorical,
    Filter,
    Independent,
    Input,
    Json,
    Range,
    Reading,
    RecordOut,
    Several,
    Unit,
    Where,
)
from errbound.errors import InputError

if TYPE_CHECKING:
    from errbound.results.files.request import ComparisonRequest, Request

holdout = App(name="holdout", help="Seal a test set, so that it can be used again.")


@holdout.command(sort_key=0)
def create(
    data: Input,
    /,
    *,
    out: Path,
    looks: int = 20,
    share: float = 0.5,
    delta: float = 0.05,
    item: str | None = None,
    group: str | None = None,
    independent: Independent = False,
    categorical: Categorical = None,
    seed: int = 0,
    json: Json = False,
    read_options: Reading = AS_FOUND,
) -> int:
    """Split items into an open part, to work on, and a sealed part, which a ledger guards.

    Then `certify --holdout` and `compare --holdout` say only whether a claim is proven on the
    sealed part, and stay valid however the models were shaped by the earlier answers.

    Parameters
    ----------
    data
        Items that no model has been tuned on: a table, JSON lines, or a .txt file with one on each
        line; - is stdin.
    out
        The folder to make.
    looks
        How many questions the sealed part will answer.
    share
        The share of the items, or of their groups, that is sealed.
    delta
        The chance that any of its answers is ever false. It cannot be changed later.
    item
        The column that names the items. Without one of a usual name, a column id is added.
    group
        A column that ties items together. Each group lies in one part, and counts once.
    seed
        Keys the split.
    """
    from errbound.results.holdout.items import read_items
    from errbound.results.holdout.sealing import Sealing, seal

    options = Sealing(looks, share, delta, seed, item, group, independent, categorical or ())
    parts = seal(read_items(data, read_options), out, options)
    if parts.added_ids is not None:
        added = "No column names the items, so 'id' was added."
        output.notify([f"{added} Keep it in the results, and give fit --ignore id."])
    output.say(
        f"Work on {out / parts.plan.open_file}. Run models on {out / parts.plan.sealed_file}, and "
        "read none of it. Put the original away, since it has the sealed items too."
    )
    return status(out, json=json)


@holdout.command(sort_key=1)
def status(folder: Path, /, *, json: Json = False) -> int:
    """Show the looks that are left, and what the next can prove. It costs no look.

    Parameters
    ----------
    folder
        The hold-out.
    """
    from errbound.results.holdout.answers import status_of, status_report
    from errbound.results.holdout.ledger import HoldoutLedger

    ledger = HoldoutLedger(folder)
    output.deliver(status_of(ledger), output.text_of(status_report(ledger)), json, None)
    return output.DONE


@holdout.command(name="open", sort_key=2)
def open_sealed(
    folder: Path,
    file: Input,
    /,
    *,
    score: str | None = None,
    loss: str | None = None,
    truth: str | None = None,
    prediction: str | None = None,
    metric: Several = None,
    positive: str | None = None,
    classes: Several = None,
    costs: Path | None = None,
    binary: bool = False,
    range: Range = None,
    unit: Unit = None,
    missing: Literal["worst"] | None = None,
    cap: float | None = None,
    quantile: float | None = None,
    pass_at: int | None = None,
    weight: str | None = None,
    max_weight: float | None = None,
    by: str | None = None,
    overall: Literal["equal", "size"] | None = None,
    item: str | None = None,
    categorical: Categorical = None,
    where: Where = None,
    filter: Filter = None,
    two_sided: bool = False,
    require: float | None = None,
    out: RecordOut = None,
    report: reporting.Option = None,
    json: Json = False,
    markdown: bool = False,
    read_options: Reading = AS_FOUND,
) -> int:
    """Certify one model in full on the sealed part, and retire the hold-out.

    The bound pays for all the earlier answers. The options are those of `errbound certify`.

    Parameters
    ----------
    folder
        The hold-out.
    file
        The model's results on the sealed items, as a table or a log.
    score
        A column in which higher is better.
    loss
        A column in which lower is better.
    truth
        The column of true labels or numbers, in the file or in sealed.csv.
    prediction
        The column of predicted labels or numbers.
    metric
        As in `certify`. May be repeated.
    positive
        The one class to report on.
    classes
        Every class there is, one for each use of the option.
    costs
        A table of costs, with a row for each true label and a column for each predicted one.
    binary
        Declare that the loss or score can only be 0 or 1.
    missing
        Count a missing loss or score as the worst value.
    cap
        For predicted numbers: the most that one row's error counts for.
    quantile
        Bound this quantile in place of the mean.
    pass_at
        Certify pass@K, from a row for each sample of each item.
    weight
        A column of weights.
    max_weight
        The most that a weight could be, known beforehand.
    by
        A column of slices, in the file or in sealed.csv.
    overall
        Also bound the average over the slices.
    item
        The file's column that names the items, if it is not called as in sealed.csv.
    two_sided
        Bound both sides.
    require
        Exit with status 3 unless every loss is proven at most this, or every score at least.
    markdown
        Print a summary in Markdown, for a pull request.
    """
    given: dict[str, Any] = dict(locals())
    from errbound.io.costs import read_costs
    from errbound.results.files.request import Request
    from errbound.results.holdout import looking

    output.check_format(json, markdown)
    output.check_output(out, [file, costs])
    reporting.check(report, [file, costs], out)
    _require_outside(folder, out, report)
    given["costs"] = costs and read_costs(costs, read_options)
    given["reading"] = read_options.declared() or None
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in given.items()
        if name in Request.__struct_fields__ and value is not None
    }
    asking = looking.Asking([file], Request(bound="gaffke", **fields))
    certificates = looking.open_sealed(
        folder, asking, lambda rehearsed: output.check_gate(rehearsed, require)
    )
    text = output.text_of(certificates.describe(), markdown, require)
    output.deliver(certificates.to_dict(), text, json, out)
    reporting.write(report, certificates, data=file, out=out, require=require)
    output.say(f"The hold-out in {folder} is retired.")
    return output.gate(certificates, require)


def answer(
    folder: Path,
    files: Sequence[Path],
    request: "Request | ComparisonRequest",
    delta: float,
    require: float | None,
    out: Path | None,
    report: Path | None,
    json: bool,
    markdown: bool,
) -> int:
    """Ask a hold-out for `certify` or `compare`, which have checked their outputs, and show it."""
    from errbound.results.holdout import looking

    _require_outside(folder, out, report)
    result = looking.check(folder, looking.Asking(files, request, require), delta)
    output.deliver(result.to_dict(), output.text_of(result.describe(), markdown), json, out)
    reporting.write(report, result, data=files[0] if len(files) == 1 else None, out=out)
    return output.DONE if result else output.NOT_MET


def _require_outside(folder: Path, *outputs: Path | None) -> None:
    from errbound.results.holdout import ledger

    kept = {(folder / name).resolve() for name in ledger.FILES}
    for path in filter(None, outputs):
        if path.resolve() in kept:
            raise InputError(f"{path} is a part of the hold-out; name another output")
