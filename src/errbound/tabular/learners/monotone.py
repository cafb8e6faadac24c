"""The columns in which a model is monotone, as the model stores them."""

import numpy as np

from errbound.arrays import Ints
from errbound.data.state import State, require
from errbound.data.table import Kinds
from errbound.tabular.learners.encoding import Encoder


class MonotoneColumns(State, frozen=True):
    """With the other columns fixed, the output never falls as an `increasing` column rises.

    Nor does it rise with a `decreasing` one. The output is the probability of the class `label`, or
    the predicted number. A missing value stands outside its column's order.
    """

    increasing: tuple[str, ...]
    decreasing: tuple[str, ...]
    label: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.increasing + self.decreasing

    def check(self, kinds: Kinds, numeric: bool) -> None:
        require(all(kinds.get(name) == "numeric" for name in self.columns), "monotone columns")
        require((self.label is None) == numeric, "class of the monotone columns")

    def signs(self, label: str | None) -> dict[str, int]:
        """Return each column's direction for the probability of `label`, or for the number."""
        sign = 1 if label == self.label else -1
        return dict.fromkeys(self.increasing, sign) | dict.fromkeys(self.decreasing, -sign)

    def directions(self, encoder: Encoder, labels: tuple[str, ...]) -> Ints:
        """Return `TrainingSet.directions`."""
        signs = self.signs(labels[-1] if labels else None)
        directions = np.zeros(encoder.layout.width, np.int64)
        for place, number in enumerate(encoder.numbers):
            directions[place] = signs.get(number.column, 0)
        return directions
