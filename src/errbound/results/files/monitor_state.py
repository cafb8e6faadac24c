"""What a monitor saves between runs."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.graded import Count
from errbound.io.ledger import LedgerState, SeenBatch
from errbound.io.state_file import load_state

Ticks = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class MonitorState(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: Literal["errbound monitor"]
    version: Literal[1]
    options: dict[str, Any]  # that may not change on resuming
    rows: Count
    digest: str
    certificate: dict[str, Any]
    # One for the first run and its resumptions, and one for each --append that brought news.
    batches: tuple[SeenBatch, ...] = ()
    marks: tuple[tuple[Count, Ticks], ...] = ()  # of `RecentRows`
    plain_digest: str = ""  # like `digest`, but the same however the ids are spelt
    remembered: LedgerState | None = None


def read_state(path: Path) -> MonitorState | None:
    return load_state(path, MonitorState)


def has_unit_range(state: MonitorState | None) -> bool:
    """Tell whether a state was started on the range 0 to 1, with no check for an amount."""
    if state is None or state.options.get("range") != [0, 1]:
        return False
    return evidence_of(Certificate.from_dict(state.certificate)).assumed_range is msgspec.UNSET
