"""What a model hands to the plots, which know nothing else of it."""

from collections.abc import Mapping
from typing import NamedTuple

from errbound.arrays import Array, Bools, Floats
from errbound.data.rungs import Rung


class LadderView(NamedTuple):
    """The rungs with a score that the kept model was chosen from."""

    rungs: list[Rung]
    criterion: str  # "auto" if they were mixed
    unit: str  # of the scores: a share, unless it starts with "bits"
    titles: Mapping[str, str] = {}  # of the families, if there can be several


class IntervalView(NamedTuple):
    """A regressor's answers on some rows, beside their true values."""

    truth: Floats
    prediction: Floats
    lower: Floats
    upper: Floats

    @property
    def covered(self) -> Bools:
        return (self.lower <= self.truth) & (self.truth <= self.upper)


class Series(NamedTuple):
    """Estimates of one quantity, each with its own name."""

    values: Mapping[str, float]
    name: str
    shares: bool = False


class Curve(NamedTuple):
    """Estimates of one quantity against a share, and the point at which the model works."""

    x: Floats
    y: Floats
    across: str
    up: str
    chosen: tuple[float, float] | None = None
    shares: bool = True  # whether y is


class Dependence(NamedTuple):
    """A model's mean output at some values of one column."""

    column: str
    values: Array  # rising numbers or dates; or categories as objects, with None for a gap
    lines: Mapping[str, Floats]  # by the name of the one output, or of each class
    shares: bool  # whether the outputs are probabilities


class RaceView(NamedTuple):
    """Each candidate's mean after every unit that it was scored on."""

    means: Mapping[str, Floats]
    winner: str
    planned: int
    quantity: str
    units: str  # what they are called
    shares: bool


class Margins(NamedTuple):
    values: Floats  # below 0 where a rival leads
    wrong: Bools  # a margin of 0 may go either way
    measure: str
