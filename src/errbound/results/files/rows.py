"""Reading the columns that a request names."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msgspec import UNSET

from errbound.arrays import Array
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.slices import straddles
from errbound.io.outcomes import (
    Columns,
    NumberColumn,
    count_distinct,
    merged,
    read_columns,
    refuse_repeats,
)
from errbound.io.results import ResultsFile
from errbound.io.run import GROUP, Run
from errbound.metrics.values import ValueStream
from errbound.results.files.grouping import (
    KnownColumns,
    Units,
    count_copies_once,
    counters_of,
    require_distinct_samples,
    require_one_model,
    sampled_item,
    settle_units,
)
from errbound.results.files.request import Request
from errbound.wording import listed, quoted


def outcome_of(results: ResultsFile, request: Request, gaps_allowed: bool = False) -> str:
    """Settle on the column of losses or scores, and return its name."""
    if request.loss and request.score:
        raise InputError("give --loss or --score, not both")
    if request.missing not in (None, "worst"):
        raise InputError("one model's gaps can only count as the worst value; pass --missing worst")
    name = request.loss or request.score
    name = name or results.only_metric("--loss, --score, or --truth and --prediction")
    results.choose(name, not request.loss, gaps_allowed or request.missing is not None)
    return name


def roles_of(results: ResultsFile, request: Request) -> KnownColumns:
    named = (request.truth, request.prediction, request.loss, request.score, request.judge)
    outcomes = [name for name in (*named, request.confidence) if name]
    if request.probabilities is not None:
        outcomes += [name for name in results.names if name.startswith(request.probabilities)]
    categorical = [results.require(name) for name in request.categorical]
    return KnownColumns(outcomes, request.by, request.item, categorical=categorical)


def find_units(
    results: ResultsFile, request: Request, of_samples: bool
) -> tuple[dict[str, Any], Units]:
    """Return the fields of the request that are settled by the file, and the units they make.

    In a file `of_samples`, as pass@k reads, an item has several rows.
    """
    roles, settled = roles_of(results, request), dict[str, Any]()
    if of_samples:
        require_one_model(results, roles)
        item = request.item or results.log.item or request.group
        if not item:
            item = sampled_item(results, roles)
            settled["item"] = item
        if item:
            require_distinct_samples(results, roles, item)
            repeats = [item, *counters_of(results, roles)]
            roles = replace(roles, item=item, categorical=[*roles.categorical, *repeats])
    if request.group or request.independent:
        return settled, Units()

    units = settle_units(results, roles)
    if units.group and roles.item and of_samples:
        groups, items = count_distinct(results, [[units.group], [roles.item]])
        if groups.distinct == items.distinct:  # it is another name for the items
            units = Units()
    if units.group:
        settled["group"] = units.group
    if units.task_groups:
        settled |= {"group": GROUP, "task_groups": dict(units.task_groups)}
    settled["copied_tasks"] = units.copied_tasks
    if units.name is None and results.log.epoch:
        units = units._replace(group="id")  # `read_rows` ties a sample's epochs
    return settled, units


def recorded_units(evidence: Evidence) -> Units:
    """Return the units as a certificate names them. Its source says how to read them."""
    distinct = None if evidence.distinct is UNSET else evidence.distinct
    return Units(evidence.group_column or None, distinct=distinct)


def apply_units(results: ResultsFile, request: Request, units: Units) -> None:
    tasks = [*(request.task_groups or ()), *request.copied_tasks]
    if tasks and not (isinstance(results, Run) and set(tasks) <= set(results.parts)):
        raise InputError(f"the certificate is for a run with the tasks {listed(tasks)}; give that")
    if request.task_groups and isinstance(results, Run):
        results.tie(request.task_groups)
    if units.distinct is not None:
        count_copies_once(results, units.distinct, request.copied_tasks)


def read_column(results: ResultsFile, column: NumberColumn) -> Array:
    """Read one more column of numbers, for the same rows as `read_rows`."""
    return read_columns(results, column, []).values


def read_rows(
    results: ResultsFile,
    request: Request,
    outcome: NumberColumn | None,
    stream: ValueStream | None = None,
    labels: Sequence[str] | None = None,
) -> tuple[Columns, Categories | None, Categories | None]:
    """Return the columns, the groups and the slices, once no item is found to be listed twice.

    `labels` are columns of the same labels, by default the truth and the prediction. With no names
    to read beside it, the outcome goes to `stream`.
    """
    if labels is None:
        labels = [name for name in (request.truth, request.prediction) if name]
    epoch = None if results.log.epoch in results.where else results.log.epoch
    sample = results.log.item if epoch else None
    if request.independent:
        sample = None
    group, item = request.group or sample, request.item
    repeats_allowed = group or request.independent  # in a group, repeats are paid for
    if item is None and (results.log.item or not repeats_allowed):
        item = results.item
    names = [n for n in (*labels, group, request.by, sample) if n]
    if item:
        cure = "remove the repeat, tie repeats together with --group, or select rows with --where"
        cure += "" if request.item else ' (--item "" if that column does not name items)'
        counters = counters_of(results, roles_of(results, request)) if request.group else []
        key = filter(None, (item, epoch, request.by, *counters))
        refuse_repeats(results, list(dict.fromkeys(key)), cure)
    columns = read_columns(results, outcome, names, stream.add if stream and not names else None)
    for alike in (labels, [request.group], [request.by]):
        spellings = {name: columns.names[name] for name in alike if name}
        if spellings:
            columns.names.update(merged(results.dataset.reading, spellings))
    if sample and group and straddles(columns.names[sample], columns.names[group]):
        raise InputError(f"a sample's epochs differ in {quoted(group)}; group by something else")
    return columns, columns.names.get(group or ""), columns.names.get(request.by or "")


def slices_overlap(results: ResultsFile, request: Request) -> bool:
    """Tell whether a group or an item occurs in several slices.

    The files of a run number their items alike, so there it is the questions that are compared.
    """
    item = results.log.fingerprint if isinstance(results, Run) else results.item
    ties = [
        name for name in (request.group, item if request.item is None else request.item) if name
    ]
    found = read_columns(results, None, [*dict.fromkeys([*ties, str(request.by)])]).names
    found |= merged(results.dataset.reading, {str(request.by): found[str(request.by)]})
    if request.group:
        found |= merged(results.dataset.reading, {request.group: found[request.group]})
    return any(
        straddles(found[name], found[str(request.by)]) for name in ties if name != request.by
    )
