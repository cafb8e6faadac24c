"""Knowing a hold-out's sealed items, so that `select` shows no score on them."""

import os
import weakref
from pathlib import Path
from typing import Any

from errbound.errors import InputError
from errbound.results.holdout.ledger import SEALED, SEALED_LINES, HoldoutLedger, is_holdout
from errbound.wording import counted

_FOLDER_OF: dict[int, Path] = {}  # by the identity of each list or frame of sealed items


class SealedList(list[Any]):
    """A list of items that does not show them, as at a prompt or in a traceback."""

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'sealed item')}>"


def guarded(items: Any, folder: Path) -> Any:
    """Return a list or a frame of sealed items that `require_unsealed` will know."""
    if isinstance(items, list):
        items = SealedList(items)
    _FOLDER_OF[id(items)] = folder
    weakref.finalize(items, _FOLDER_OF.pop, id(items), None)
    return items


def require_unsealed(items: Any) -> None:
    """Refuse the sealed file of a hold-out that is still in use, or its `sealed_items`."""
    folder = _FOLDER_OF.get(id(items))
    if isinstance(items, str | os.PathLike):
        path = Path(os.path.realpath(items))
        if path.name in (SEALED, SEALED_LINES):
            folder = path.parent
    if folder is None or not is_holdout(folder):
        return
    ledger = HoldoutLedger(folder)
    if ledger.can_open:
        raise InputError(
            "these items are sealed, and select would show their scores without paying for a "
            f"look; select on {ledger.plan.open_file} (open_items), then run the winner on the "
            "sealed items yourself, and ask compare or certify with --holdout (Holdout.check)"
        )
