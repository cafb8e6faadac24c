"""The table of trainers. Each fits a ladder of rising complexity along one path."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from errbound.arrays import Floats
from errbound.rerank import boosting, loglinear, maxmargin, perceptron
from errbound.rerank.design import Design
from errbound.wording import counted


class Trainer(NamedTuple):
    settings: Callable[[Design], Sequence[float]]
    path: Callable[[Design, Sequence[float]], Iterator[Floats]]
    counts: str | None  # what a setting is a number of, unless it is the prior's strength

    def name(self, setting: float) -> str:
        return counted(int(setting), self.counts) if self.counts else f"C = {setting:g}"

    def fit(self, design: Design, setting: float) -> Floats:
        """Return the weights at one setting, reached by way of the simpler rungs."""
        sign = 1 if self.counts else -1
        simpler = [other for other in self.settings(design) if sign * other < sign * setting]
        for weights in self.path(design, [*simpler, setting]):  # noqa: B007
            pass
        return weights


TRAINERS = {
    "perceptron": Trainer(perceptron.settings, perceptron.path, "epoch"),
    "boosting": Trainer(boosting.settings, boosting.path, "round"),
    "loglinear": Trainer(loglinear.settings, loglinear.path, None),
    "maxmargin": Trainer(maxmargin.settings, maxmargin.path, None),
}
