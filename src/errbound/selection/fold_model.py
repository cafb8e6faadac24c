"""One fold's model: everything that stands between a raw row and its label."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from errbound import frames
from errbound.arrays import Bools, Floats, Ints
from errbound.learners.classical.feature_maps import Landmarks
from errbound.learners.classical.single import Single
from errbound.learners.encoding import Encoder
from errbound.learners.kernel_machine import Kernel
from errbound.learners.mixture import Mixture
from errbound.selection.preprocessing import transform
from errbound.state import State, require
from errbound.table import Categories, Kind, Schema

_BLOCK = 50_000  # rows predicted at once


class Core(State, frozen=True):
    """The part of a fold's model that errbound fitted, and that the model digest covers."""

    columns: tuple[tuple[str, Kind], ...]  # of the table it reads, after any preprocessor
    labels: tuple[str, ...]  # the classes in its training rows, sorted as text
    encoder: Encoder
    rule: Mixture | Single

    def __post_init__(self) -> None:
        require(self.labels and len(set(self.labels)) == len(self.labels), "list of classes")
        require(self.columns and self.encoder.reads(dict(self.columns)), "list of columns")
        self.rule.check(self.encoder.layout, len(self.labels))

    @property
    def rows_held(self) -> int:
        """How many rows of the data can be read back from it, at least."""
        if isinstance(self.rule, Single):
            basis = self.rule.predictor.basis
            return len(basis.rows) if isinstance(basis, Landmarks) else 0
        members = [member.predictor for member in self.rule.members]
        return max((len(m.centres) for m in members if isinstance(m, Kernel)), default=0)


@dataclass(frozen=True)
class FoldModel:
    preprocessor: Any  # fitted, or None
    core: Core

    def encode(self, X: Any, by_name: bool = True) -> Floats:
        return encode(X, self.preprocessor, dict(self.core.columns), self.core.encoder, by_name)

    def probabilities(self, x: Floats) -> Floats:
        """Return an array of shape (rows, len(core.labels)), for encoded rows."""
        return np.vstack([self.core.rule.probabilities(block) for block in _blocks(x)])

    def predict(self, x: Floats) -> Categories:
        """Return the likeliest labels of encoded rows. A tie goes to the first as text."""
        codes = [self.core.rule.decide(block) for block in _blocks(x)]
        return Categories(np.concatenate(codes), self.core.labels)

    def wrong(self, X: Any, labels: Categories) -> Bools:
        """Tell which rows it gets wrong, among them all whose label it never saw."""
        guess = self.predict(self.encode(X))
        wrong: Bools = codes_in(labels.levels, guess.levels)[guess.codes] != labels.codes
        return wrong


def _blocks(x: Floats) -> list[Floats]:
    return np.split(x, range(_BLOCK, len(x), _BLOCK))


def encode(
    X: Any, preprocessor: Any, schema: Schema, encoder: Encoder, by_name: bool = True
) -> Floats:
    if preprocessor is not None:
        X, by_name = transform(preprocessor, X), True
    return encoder(frames.require_finite(frames.to_table(X, schema, by_name)))


def codes_in(levels: tuple[str, ...], texts: tuple[str, ...]) -> Ints:
    """Return the place of each text among `levels`, or -1."""
    place = {level: code for code, level in enumerate(levels)}
    return np.array([place.get(text, -1) for text in texts])
