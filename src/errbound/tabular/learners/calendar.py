"""Where a date falls in the week, the year and the day."""

import numpy as np

from errbound.data.graph import Tensor
from errbound.data.state import State
from errbound.data.table import Categories, Column

_HOUR, _DAY, _FARTHEST = 3600, 86_400, 1e15  # seconds
_THURSDAY = 3  # days from a Monday to 1 January 1970


class Calendar(State, frozen=True):
    """A column of dates, in UTC. Monday and January are 1, and hours run from 0."""

    column: str

    @property
    def names(self) -> list[str]:
        return [f"{part} of {self.column}" for part in ("weekday", "month", "hour")]

    def __call__(self, values: Column) -> dict[str, Column]:
        assert not isinstance(values, Categories)
        seconds = np.floor(np.clip(np.nan_to_num(values), -_FARTHEST, _FARTHEST)).astype(np.int64)
        months = seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
        parts = ((seconds // _DAY + _THURSDAY) % 7 + 1, months % 12 + 1, seconds % _DAY // _HOUR)
        return {
            name: np.where(np.isnan(values), np.nan, part)
            for name, part in zip(self.names, parts, strict=True)
        }

    def to_graph(self, values: Tensor) -> dict[str, Tensor]:
        gaps = values.is_nan()
        seconds = values.unless(gaps, 0).clip(-_FARTHEST, _FARTHEST).apply("Floor")
        days = (seconds / _DAY).apply("Floor").astype(np.int64)
        hours = (seconds / _HOUR).apply("Floor").astype(np.int64)
        # 400 years have 146,097 days and four have 1,461. Day 0 here is 1 March of the year 0.
        in_century = (days * 4 + (4 * 719_468 + 3)) % 146_097 / 4
        in_year = (in_century * 4 + 3) % 1461 / 4
        from_march = (in_year * 5 + 2) / 153
        parts = ((days + _THURSDAY) % 7 + 1, (from_march + 2) % 12 + 1, hours % 24)
        return {
            name: part.astype(np.float64).unless(gaps, np.nan)
            for name, part in zip(self.names, parts, strict=True)
        }
