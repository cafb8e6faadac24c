"""Making a hold-out: the items' independent units are split into an open and a sealed part."""

import hashlib
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from errbound.arrays import Array, Ints
from errbound.bounds import checks
from errbound.bounds.looks import MOST_LOOKS
from errbound.data import frames, grouping, repeats
from errbound.data.row_hashes import hash_texts
from errbound.data.spelling import trimmed
from errbound.data.table import Categories, Table
from errbound.errors import InputError, Notice
from errbound.guarantee import keys
from errbound.guarantee.split import LEAST_UNITS
from errbound.io.files import replacing
from errbound.io.outcomes import merged, read_texts
from errbound.io.state_file import locked
from errbound.results.files.grouping import read_all
from errbound.results.holdout import ledger
from errbound.results.holdout.items import Texts, WrittenItems, as_lines
from errbound.results.holdout.ledger import HoldoutLedger, Plan
from errbound.wording import counted

_ADDED_ITEM = "id"
# The sealed part stays out of diffs, and two branches that each took looks always conflict.
_FOR_GIT = {
    ".gitattributes": (
        f"*.csv -text\n{ledger.SEALED} -diff\n{ledger.SEALED_LINES} -diff\n"
        f"{ledger.DIGESTS} binary\n{ledger.LEDGER} -merge\n"
    ),
    ".gitignore": ".*.lock\n",
}


class Sealing(NamedTuple):
    """The options of `errbound holdout create`."""

    looks: int
    share: float
    delta: float
    seed: int
    item: str | None
    group: str | None
    independent: bool
    categorical: Sequence[str]


class Parts(NamedTuple):
    open_rows: Ints
    sealed_rows: Ints
    added_ids: list[str] | None  # of every row, if no column named the items
    plan: Plan


def seal(items: WrittenItems, folder: Path, options: Sealing) -> Parts:
    """Write both parts and the ledger. The rows of each part keep their order."""
    looks = checks.count("the number of looks", options.looks, low=1, high=MOST_LOOKS)
    delta = checks.delta(options.delta)
    seed = checks.count("the seed", options.seed, high=2**53)
    share = checks.real("the sealed share", options.share, 0, 1)
    if options.group and options.independent:
        raise InputError("--group ties items together and --independent unties them; drop one")
    _require_unused(folder)
    table = items.table
    item = table.require(options.item) if options.item else table.item
    unit_of_row, group = _find_units(items, item, options)

    hashes = _row_hashes(items.written)
    described = {name: cells for name, cells in items.written.items() if name != item}
    seed, _ = keys.shuffle_seed(unit_of_row, _row_hashes(described or items.written), seed)
    shuffle = keys.shuffle(unit_of_row, hashes, seed)
    fold = shuffle.split([_sealed_size(shuffle.units, share)])[0]
    open_rows = np.sort(fold.training.rows)
    sealed_rows = np.sort(fold.certifying.rows)

    written = items.written
    added_ids = None
    if item is None:
        item = _ADDED_ITEM
        added_ids = _new_ids(len(unit_of_row), shuffle.keys[0])
        written = {item: list(added_ids), **written}
    frame = pl.DataFrame(written, schema=dict.fromkeys(written, pl.String))
    open_text = frame[open_rows].write_csv(separator=items.delimiter).encode()
    sealed_text = frame[sealed_rows].write_csv(separator=items.delimiter).encode()
    files = {ledger.OPEN: open_text, ledger.SEALED: sealed_text}
    lines_digest = ""
    if items.values is not None:
        files[ledger.OPEN_LINES] = as_lines(taken(items.values, open_rows, added_ids))
        files[ledger.SEALED_LINES] = as_lines(taken(items.values, sealed_rows, added_ids))
        lines_digest = ledger.digest_of(files[ledger.SEALED_LINES])
    sealed_units = np.unique(unit_of_row[sealed_rows], return_inverse=True)[1]
    is_tied = shuffle.units < len(unit_of_row)
    plan = Plan(
        looks=looks,
        delta=delta,
        seed=seed,
        item=item,
        group=group,
        open_rows=len(open_rows),
        sealed_rows=len(sealed_rows),
        sealed_units=int(sealed_units.max()) + 1,
        sealed_digest=ledger.digest_of(sealed_text),
        delimiter=items.delimiter,
        form=items.form,
        json_columns=items.json_columns,
        unit_of_row=tuple(sealed_units.tolist()) if is_tied else (),
        inner_columns=items.inner_columns,
        lines_digest=lines_digest,
    )
    _write(folder, plan, files)
    return Parts(open_rows, sealed_rows, added_ids, plan)


def taken(items: Any, rows: Ints, added_ids: list[str] | None) -> Any:
    """Return some of the user's own objects, with the ids that they were given, if any."""
    ids = None if added_ids is None else [added_ids[row] for row in rows]
    if isinstance(items, list):
        some = [items[row] for row in rows]
        return some if ids is None else [{"id": n, **t} for n, t in zip(ids, some, strict=True)]
    part = frames.take_rows(items, rows)
    if ids is None:
        return part
    if hasattr(part, "iloc"):
        part = part.copy()
        part.insert(0, "id", ids)
        return part
    return part.select(pl.Series("id", ids), pl.all())


def _require_unused(folder: Path) -> None:
    if (folder / ledger.LEDGER).exists():
        raise InputError(
            f"{folder} is a hold-out already, and a new ledger would forget its looks; go on with "
            "it (in Python, errbound.Holdout(folder)), or seal fresh items in another folder"
        )
    for name in ledger.FILES:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists, and would be replaced; name another folder")


def _write(folder: Path, plan: Plan, parts: dict[str, bytes]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make {folder}: {error.strerror}; name another folder") from None
    with locked(folder / ledger.LEDGER, "command", "folder"):
        _require_unused(folder)
        for_git = {name: text for name, text in _FOR_GIT.items() if not (folder / name).exists()}
        for name, content in (parts | {name: t.encode() for name, t in for_git.items()}).items():
            with replacing(folder / name) as file:
                file.write(content)
        HoldoutLedger.start(folder, plan)


def _sealed_size(units: int, share: float) -> int:
    size = round(share * units)
    if not LEAST_UNITS <= size < units:
        raise InputError(
            f"a share of {share:g} would seal {size:,} of {counted(units, 'independent item')}, "
            f"and a hold-out needs at least {LEAST_UNITS} sealed and one open; change --share, or "
            "collect more"
        )
    return size


def _row_hashes(written: Texts) -> Array:
    return hash_texts(map(repr, zip(*written.values(), strict=True)))


def _new_ids(rows: int, key: int) -> list[str]:
    """Name the rows. Their numbers would not do: in a sorted table, they give the label away."""
    return ["r" + hashlib.sha256(f"{key} {row}".encode()).hexdigest()[:15] for row in range(rows)]


def _find_units(items: WrittenItems, item: str | None, options: Sealing) -> tuple[Ints, str | None]:
    """Number the independent units, and name the column of groups.

    Rows are one unit if they share a group or an item's name, or are copies of each other.
    """
    table = items.table
    cells = table.whole(quietly=True)
    columns = read_all(table)
    units = np.arange(len(cells))
    if item is not None:
        names = Categories.of(map(trimmed, cells.text(item).to_list()))
        if names.codes.min() < 0:
            place = cells.place(item, int(names.codes.argmin()))
            raise InputError(f"{place}: the item has no name; fill it in")
        units = _joined(units, names.codes)
        columns[item] = names

    group = options.group and table.require(options.group)
    if not group and not options.independent:
        plain = {table.require(name) for name in options.categorical}
        group = grouping.find_group({n: c for n, c in columns.items() if n not in plain})
    if group:
        units = _joined(
            units, merged(cells.reading, {group: read_texts(cells, group)})[group].codes
        )
        if not options.group:
            notice = grouping.grouping_notice(group, len(units), int(units.max()) + 1)
            warnings.warn(notice, Notice, stacklevel=2)
    if options.independent:
        return units, None

    identifiers = grouping.find_identifiers(Table(columns))
    if item is not None and item not in identifiers:
        identifiers.append(item)
    aside = repeats.find_copies(columns, units, identifiers)
    if aside is not None:
        kept = repeats.distinct_rows(columns, units, aside)
        original = repeats.first_equal(columns, aside)
        original[kept] = kept
        units = _joined(units, original)
        notice = (
            f"{len(units) - len(kept):,} of {counted(len(units), 'row')} equal an earlier one, "
            "more than chance explains, so each stays with its original and they count as one "
            "group. If they are independent draws, pass --independent (independent=True)."
        )
        warnings.warn(notice, Notice, stacklevel=2)
    return units, group or None


def _joined(first: Ints, second: Ints) -> Ints:
    """Number the sets of rows that are linked by sharing a number in either column."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offset = int(first.max()) + 1
    nodes = offset + int(second.max()) + 1
    links = coo_array((np.ones(len(first)), (first, offset + second.astype(int))), (nodes, nodes))
    _, component = connected_components(links, directed=False)
    return np.unique(component[first], return_inverse=True)[1]
