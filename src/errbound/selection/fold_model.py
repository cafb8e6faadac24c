"""One fold's model: everything that stands between a raw row and its label."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from errbound import frames
from errbound.arrays import Bools, Floats, Ints
from errbound.learners.encoding import Encoder
from errbound.learners.mixture import Mixture
from errbound.selection.preprocessing import transform
from errbound.state import State, require
from errbound.table import Categories, Kind

_BLOCK = 50_000  # rows predicted at once


class Core(State, frozen=True):
    """The part of a fold's model that errbound fitted, and that the model digest covers."""

    columns: tuple[tuple[str, Kind], ...]  # of the table it reads, after any preprocessor
    labels: tuple[str, ...]  # the classes in its training rows, sorted as text
    encoder: Encoder
    mixture: Mixture

    def __post_init__(self) -> None:
        require(self.labels and len(set(self.labels)) == len(self.labels), "list of classes")
        require(self.columns and self.encoder.reads(dict(self.columns)), "list of columns")
        self.mixture.check(self.encoder.layout, len(self.labels))


@dataclass(frozen=True)
class FoldModel:
    preprocessor: Any  # fitted, or None
    core: Core

    def probabilities(self, X: Any, by_name: bool = True) -> Floats:
        """Return an array of shape (rows, len(core.labels))."""
        if self.preprocessor is not None:
            X = transform(self.preprocessor, X)
        table = frames.require_finite(frames.to_table(X, dict(self.core.columns), by_name))
        x = self.core.encoder(table)
        blocks = np.split(x, range(_BLOCK, len(x), _BLOCK))
        return np.vstack([self.core.mixture.probabilities(block) for block in blocks])

    def predict(self, X: Any, by_name: bool = True) -> Categories:
        """Return the likeliest labels. A tie goes to the first as text."""
        return Categories(self.probabilities(X, by_name).argmax(axis=1), self.core.labels)

    def wrong(self, X: Any, labels: Categories) -> Bools:
        """Tell which rows it gets wrong, among them all whose label it never saw."""
        guess = self.predict(X)
        wrong: Bools = codes_in(labels.levels, guess.levels)[guess.codes] != labels.codes
        return wrong


def codes_in(levels: tuple[str, ...], texts: tuple[str, ...]) -> Ints:
    """Return the place of each text among `levels`, or -1."""
    place = {level: code for code, level in enumerate(levels)}
    return np.array([place.get(text, -1) for text in texts])
