"""Checks on the lists of a fit, and counting copied lists once."""

from copy import copy
from typing import Any

import numpy as np

from errbound.arrays import Array, Ints
from errbound.data.candidates import CandidateLists
from errbound.data.repeats import copies_across, distinct_rows, find_copies
from errbound.data.row_hashes import bits, hash_candidates, run_sums, scramble
from errbound.data.table import Categories, Column
from errbound.errors import InputError
from errbound.guarantee.split import LEAST_UNITS
from errbound.wording import counted, quoted

_IF_INDEPENDENT = "If they are independent draws, pass --independent (independent=True)"


def require_lists(given: Any) -> CandidateLists:
    if not isinstance(given, CandidateLists):
        raise InputError(
            f"a reranker takes CandidateLists, not {type(given).__name__}; build them with "
            "errbound.CandidateLists, or read a file with errbound.read_lists"
        )
    return given


def require_learnable(lists: CandidateLists, certifying: CandidateLists | None) -> None:
    """Refuse lists that are too few, or certifying lists that do not go with them."""
    require_lists(lists).known_losses()
    if lists.units < LEAST_UNITS:
        raise InputError(
            f"too few {lists.unit}s: {counted(lists.units, lists.unit)}, where training needs at "
            f"least {LEAST_UNITS}; collect more"
        )
    if certifying is None:
        return
    require_lists(certifying).known_losses()
    if certifying is lists or certifying.digest() == lists.digest():
        raise InputError("the certifying lists are the training lists; give others, or none")
    for what in ("base", "groups", "names"):
        if (getattr(lists, what) is None) != (getattr(certifying, what) is None):
            raise InputError(
                f"only one of the training and the certifying lists has {quoted(what)}; give it "
                "to both or to neither"
            )
    shared = set(lists.groups or ()) & set(certifying.groups or ())
    if shared:
        raise InputError(
            f"the group {quoted(min(shared))} is among both the training and the certifying "
            "lists; keep each group on one side"
        )


def has_copies(lists: CandidateLists) -> bool:
    """Tell whether lists of different units are equal more often than chance explains."""
    columns, places = _outline(lists)
    return find_copies(columns, lists.unit_of_list[places]) is not None


def without_copies(lists: CandidateLists) -> CandidateLists:
    """Drop each list with a choice that equals one of an earlier unit. Recounts rest on this."""
    columns, places = _outline(lists)
    kept = np.ones(len(lists), bool)
    kept[places] = False
    kept[places[distinct_rows(columns, lists.unit_of_list[places], ())]] = True
    return lists.take(kept)


def copied_lists_notice(lists: int, distinct: int) -> str:
    return (
        f"Counted copies once: {lists - distinct:,} of {counted(lists, 'list')} equal an earlier "
        f"one in every feature and loss, more than chance explains. {_IF_INDEPENDENT}."
    )


def require_no_shared_copies(lists: CandidateLists, certifying: CandidateLists) -> None:
    """Refuse certifying lists that are copies of training lists.

    The certifying lists that are left would be those with few copies, which are no sample.
    """
    columns, places = _outline(lists, certifying)
    units = np.append(lists.unit_of_list, lists.units + certifying.unit_of_list)[places]
    shared = copies_across(columns, units, places >= len(lists))
    if shared:
        raise InputError(
            f"{shared:,} of the {len(certifying):,} certifying lists are also training lists, more "
            "than chance explains; remove them from the training lists, or give all the lists as "
            f"one sample. {_IF_INDEPENDENT}"
        )


def _outline(*samples: CandidateLists) -> tuple[dict[str, Column], Ints]:
    """Return a row for each list with a choice, and the lists' places.

    It has the least, the greatest and the other hashes of the candidates, and then their losses.
    Those stand apart, since equal candidates with other losses show that lists recur by chance.
    """
    hashes = np.concatenate([_feature_hashes(lists) for lists in samples])
    losses = np.concatenate([lists.known_losses() for lists in samples])
    sizes = np.concatenate([lists.sizes for lists in samples])
    starts = np.append(0, np.cumsum(sizes))
    owners = np.repeat(np.arange(len(sizes)), sizes)
    order = np.lexsort((losses, hashes, owners))  # so that the candidates' order does not count
    hashes = hashes[order]
    ranks = np.arange(len(order)) - starts[owners]
    places = np.flatnonzero(sizes > 1)
    low, high = hashes[starts[places]], hashes[starts[places + 1] - 1]
    parts = {
        "least": low,
        "greatest": high,
        "others": run_sums(hashes, starts)[places] - low - high,
        "losses": run_sums(scramble(bits(losses[order]) + scramble(ranks)), starts)[places],
    }
    columns: dict[str, Column] = {}
    for name, cells in parts.items():
        # A hash of candidates is spelt as a long text, and one of losses as a word.
        spelling = "x" if name == "losses" else "032x"
        values, codes = np.unique(cells, return_inverse=True)
        columns[name] = Categories(
            codes, tuple(format(value, spelling) for value in values.tolist())
        )
    return columns, places


def _feature_hashes(lists: CandidateLists) -> Array:
    blind = copy(lists)
    blind.losses = np.zeros_like(lists.known_losses())
    return hash_candidates(blind)
