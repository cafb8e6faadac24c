"""Joining several models' results, from one file or many, by matching their items."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Floats
from errbound.data.grouping import grouping_notice
from errbound.data.repeats import copies_notice
from errbound.errors import InputError
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.io.results import ResultsFile
from errbound.metrics.evaluation import read_averaging
from errbound.metrics.pass_at import FIXED_SAMPLES
from errbound.results.comparison import compare_matrix, require_range
from errbound.results.files.entries import (
    GAPS,
    Gathered,
    Item,
    ModelEntry,
    gather,
    stem_of,
)
from errbound.results.files.layout import LeaderboardOptions
from errbound.results.files.model_files import open_models
from errbound.results.files.of_metrics import UNJUDGED
from errbound.results.files.request import ComparisonRequest, TableUnits
from errbound.results.score_matrix import read_score_matrix
from errbound.results.standings import Comparison
from errbound.wording import quoted


class Leaderboard(NamedTuple):
    values: dict[str, Floats]  # with NaN for a gap
    groups: list[str] | None
    notices: list[str]
    slices: list[str] | None = None
    scope: str = ""
    paths: Mapping[str, Path] = {}  # where each model was read
    tasks: Mapping[str, str] = {}  # of each slice, if it joins several tasks of a run
    shared: bool = False  # an item or a group occurs in several tasks, or else slices
    quantity: str | None = None  # if the values were computed here
    assumptions: tuple[str, ...] = ()  # of that computation
    ceilings: dict[str, Floats] | None = None  # of pass@k, with each missing sample right
    columns: tuple[str, ...] = ()  # that the values were read from
    units_found: Mapping[str, Any] = {}  # as fields of the evidence
    units: tuple[TableUnits, ...] = ()  # as a request records them
    named_by_path: bool = False  # some models are told apart only by their files' paths

    def model_named(self, name: str | None) -> str | None:
        """Return the model that is called `name`, or else the only one in that file or folder."""
        if name is None or name in self.values:
            return name
        found = [m for m, path in self.paths.items() if path == Path(name) or stem_of(path) == name]
        return found[0] if len(found) == 1 else name


def read_leaderboard(
    paths: Sequence[Path], layout: LeaderboardOptions, recorded: ComparisonRequest | None = None
) -> Leaderboard:
    sources = open_models(paths, layout)
    reading = gather(sources, layout, None if recorded is None else recorded.units)
    entries = reading.entries
    names = _distinct_names(entries, () if recorded is None else recorded.names)
    units = tuple(TableUnits(s.found_group, s.across_tasks, s.distinct) for s in reading.sheets)
    if len(reading.named) > 1:
        raise InputError("only some of the files name their items; add that column to the others")
    if reading.named == {False} and len(paths) > 1:
        if len({len(entry.items) for entry in entries}) > 1:
            raise InputError("the files differ in length and do not name their items; pass --item")
        reading.notices.append("No column names the items, so rows are matched by position.")

    items = list(dict.fromkeys(item for entry in entries for item in entry.items))
    place, values = {item: place for place, item in enumerate(items)}, {}
    ceilings = {}
    for name, entry in zip(names, entries, strict=True):
        if len(entry.items) < len(items) and not layout.gaps_allowed:
            item = min(set(items) - set(entry.items), key=place.__getitem__)
            which = quoted(item.name) + (f" in epoch {item.epoch}" if reading.epochs else "")
            which += f" of {quoted(part)}" if (part := item.task or item.part) else ""
            raise InputError(
                f"the items do not match: model {quoted(name)} in {entry.path} lacks item {which} "
                f"({len(items) - len(entry.items):,} in all); {GAPS}"
            )
        places = [place[item] for item in entry.items]
        values[name], ceilings[name] = np.full((2, len(items)), np.nan)
        values[name][places], ceilings[name][places] = entry.values, entry.ceilings
    slices, run = _slices(items), len({item.task for item in items}) > 1
    groups = _groups(reading, items)
    units_found = _units_found(reading, groups)
    return Leaderboard(
        values,
        groups,
        list(dict.fromkeys(reading.notices)),
        slices,
        " and ".join(dict.fromkeys(filter(None, reading.scopes))),
        {name: entry.path for name, entry in zip(values, entries, strict=True)},
        {name: item.task for name, item in zip(slices or (), items, strict=False) if run},
        _overlap(reading, items, run, sources[0].log.fingerprint is not None),
        *_computed(layout, sources[0]),
        None if layout.pass_at is None else ceilings,
        tuple(name for sheet in reading.sheets for name in sheet.columns.columns),
        units_found,
        () if set(units) == {TableUnits()} else units,
        names != [entry.name for entry in entries],
    )


def compare_leaderboard(
    board: Leaderboard,
    layout: LeaderboardOptions,
    terms: BoundOptions,
    missing: str | None = None,
    overall: str | None = None,
    baseline: str | None = None,
    margin: float = 0.0,
) -> Comparison:
    """Compare the models that were read. The last four arguments are the command's options."""
    matrix = read_score_matrix(
        board.values,
        board.groups,
        layout.span,
        layout.binary and layout.pass_at is None,
        layout.higher_is_better,
        missing,
        board.slices,
        board.ceilings,
    )
    require_range(matrix, terms, board.columns)
    matrix = matrix._replace(
        tasks=board.tasks,
        quantity=board.quantity,
        assumptions=(*matrix.assumptions, *board.assumptions),
        units_found=board.units_found,
    )
    if overall and board.slices is None:
        raise InputError("--overall weighs tasks or slices; give runs of several tasks, or --by")
    if overall or board.tasks:
        noun = "task" if board.tasks else "slice"
        matrix = matrix._replace(averaging=read_averaging(overall or "equal", board.shared, noun))
    each = layout.by is not None
    return compare_matrix(matrix, terms, board.model_named(baseline), margin, board.scope, each)


def _computed(layout: LeaderboardOptions, first: ResultsFile) -> tuple[str | None, tuple[str, ...]]:
    if layout.qrels is not None:
        return first.log.metrics[0], (UNJUDGED,)
    if layout.pass_at is None:
        return None, ()
    return f"pass@{layout.pass_at}", (FIXED_SAMPLES,)


def _groups(reading: Gathered, items: list[Item]) -> list[str] | None:
    """An item that no file puts in a group is one of its own, with all its epochs."""
    layout = reading.layout
    if not reading.groups:
        return None
    samples = [item._replace(epoch="") for item in items]
    groups = [reading.groups.get(sample, repr(sample)) for sample in samples]
    if layout.group is None and len(set(groups)) == len(groups):  # only samples repeated
        return None
    return groups


def _units_found(reading: Gathered, groups: list[str] | None) -> dict[str, Any]:
    """Return what the claims must say of units that the user did not name, and give notice."""
    sheets, found = reading.sheets, dict[str, Any]()
    columns = dict.fromkeys(sheet.found_group for sheet in sheets if sheet.found_group)
    if columns and groups is not None:
        found["group_column"] = name = " or ".join(columns)
        reading.notices.append(grouping_notice(name, len(groups), len(set(groups))))
    for sheet in sheets:
        if sheet.distinct is not None and sheet.results.kept is not None:
            found["distinct"] = sheet.distinct
            reading.notices.append(copies_notice(len(sheet.results.kept), len(sheet.cells)))
    return found


def _slices(items: list[Item]) -> list[str] | None:
    several = len({item.task for item in items}) > 1  # a slice never pools tasks of fixed sizes
    slices = ["/".join(filter(None, (item.task * several, item.part))) for item in items]
    return slices if all(slices) else None


def _overlap(reading: Gathered, items: list[Item], run: bool, asked: bool) -> bool:
    """Tie items as `certify` does. A run numbers them alike, but may say what was `asked`."""
    samples = {item._replace(epoch="") for item in items}
    ties = [reading.groups, reading.fingerprints if run and asked else {}]
    named = reading.layout.item or (not run and reading.named == {True})
    if named and not reading.layout.independent:
        ties.append({sample: sample.name for sample in samples})
    seen = [{(tie[s], s.task if run else s.part) for s in samples if s in tie} for tie in ties]
    return any(len(pairs) > len(dict(pairs)) for pairs in seen)


def _distinct_names(entries: Sequence[ModelEntry], recorded: Sequence[str]) -> list[str]:
    """Tell models of one name apart by their files, and failing that by number.

    The files may have moved since a record was made, so its names stand if only the paths differ.
    """
    names = [entry.name for entry in entries]
    if len(recorded) == len(names):
        pairs = zip(recorded, names, strict=True)
        if all(old == new or old.startswith(f"{new} (") for old, new in pairs):
            return list(recorded)
    names = [f"{e.name} ({e.path})" if names.count(e.name) > 1 else e.name for e in entries]
    return [f"{name} #{n + 1}" if names.count(name) > 1 else name for n, name in enumerate(names)]
