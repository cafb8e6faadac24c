"""What a watch on a model saves between runs."""

import zlib
from pathlib import Path
from typing import Any, Literal

import msgspec

from errbound.guarantee.graded import Count
from errbound.io.ledger import LedgerState, SeenBatch
from errbound.io.state_file import not_a_state
from errbound.tabular.monitoring.streams import SeenGroups, Stream
from errbound.tabular.monitoring.watch import ModelWatch, WatchSide


class SavedSide(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The shifts or the certified limit, with the ledger of their rows."""

    rows: Count = 0
    repeats: Count = 0
    streams: dict[int, Stream] = {}
    groups: bytes = b""
    digest: str = ""  # of those rows, unless some were appended
    batches: tuple[SeenBatch, ...] = ()
    remembered: LedgerState | None = None


class WatchState(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: Literal["errbound model monitor"]
    version: Literal[1]
    options: dict[str, Any]  # that may not change on resuming
    certificate: dict[str, Any]  # the first alarm, or else a claim of nothing
    certificates: list[dict[str, Any]] = []  # the other alarms
    slices: list[str] = []
    appended: bool = False
    shifts: SavedSide
    limit: SavedSide


def restore(watch: ModelWatch, saved: WatchState, path: Path) -> None:
    """Give a new watch what a state holds, once its tests are found to be that watch's own."""
    watch.slices = list(saved.slices)
    try:
        for side, stored in ((watch.shifts, saved.shifts), (watch.limit, saved.limit)):
            _restore_side(watch, side, stored)
    except (ValueError, LookupError, zlib.error) as error:
        raise not_a_state(path, error) from None


def _restore_side(watch: ModelWatch, side: WatchSide, stored: SavedSide) -> None:
    side.rows = stored.rows
    side.repeats = stored.repeats
    side.groups = SeenGroups(stored.groups)
    for number, stream in stored.streams.items():
        if not stream.continues(watch.new_stream(side, number), watch.delta):
            raise ValueError("its tests are not those of this model")
        side.streams[number] = stream
