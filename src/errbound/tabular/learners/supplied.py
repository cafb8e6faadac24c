"""The place in a mixture of one of the user's estimators, which is stored apart from it."""

import numpy as np

from errbound.arrays import Floats
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.encoding import Layout


class Supplied(State, frozen=True, tag="Supplied"):
    place: int  # in the user's list
    centre: Floats | None = None  # (classes,): taken off its scores, if the classes were weighted

    def check(self, layout: Layout, outputs: int) -> None:
        require(self.place >= 0, "place of an estimator")
        if self.centre is not None:
            require_array(self.centre, np.float64, [outputs], "centre of an estimator's scores")

    def scores(self, x: Floats) -> Floats:
        """`x` is `Forms.supplied`."""
        scores = x[:, self.place]
        return scores if self.centre is None else scores - self.centre
