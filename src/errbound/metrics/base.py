"""What a metric is, and what it is handed: checked columns, a slice at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple

import msgspec
import numpy as np

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.data import vectors
from errbound.data.labels import Labels, read_labels
from errbound.data.table import Categories
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.certificate import UNBOUNDED
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import BoundOptions, Mean, iid_assumptions
from errbound.guarantee.slices import Rows, codes_in, slice_assumptions
from errbound.guarantee.tally import Tally
from errbound.guarantee.weighted import RowWeights

# The options of `evaluate` that a metric may take, beyond delta, candidates and slices.
BASIC_OPTIONS = frozenset({"groups", "two_sided"})
MEAN_OPTIONS = BASIC_OPTIONS | {"bound", "seed", "overall"}
ROW_OPTIONS = MEAN_OPTIONS | {"sample_weight"}  # for a mean of a value that each row has


@dataclass(frozen=True)
class ClassScores:
    """Scores of shape (rows, classes), and the names of their columns if they have any."""

    values: Floats
    names: tuple[str, ...] | None

    def __len__(self) -> int:
        return len(self.values)


def read_class_scores(given: Any, name: str, rows: int | None) -> ClassScores:
    from errbound.data import frames

    if np.ndim(given) != 2 or np.shape(given)[1] < 2:
        raise InputError(f"{name} must have a row for each label and a column for each class")
    table = frames.as_rows(given)
    columns = [
        vectors.read_values(vectors.as_numbers(column, name, rows) + 0.0, name, UNBOUNDED, False)
        for column in frames.split(table)
    ]
    names = frames.column_names(table) if frames.has_text_names(table) else None
    return ClassScores(np.column_stack(columns), None if names is None else tuple(names))


class Column(NamedTuple):
    """A column that a metric reads.

    Attributes
    ----------
    name
        What messages call it in Python.
    flag
        The option of `errbound certify` that names it: truth, prediction, score, loss, judge,
        item or probabilities.
    kind
        "labels" are read as text, "numbers" as doubles, and "outcomes" as doubles unless they are
        Booleans. A column of kind "any" is left as it was given. A "table" has a score for each
        class, and is read as `ClassScores`.
    span
        The least and greatest number that it may hold.
    binary
        Whether it may hold only 0 and 1. It is then read as Booleans.
    gaps
        Whether a missing number is refused, may count as the worst value if the user asks, or is
        kept as NaN.
    slack
        A number that is outside `span` by at most this share of its width is moved inside.

    Examples
    --------
    >>> from errbound.metrics import Column
    >>> Column("scores", "score", "numbers", span=(0, 10)).gaps
    'refused'
    """

    name: str
    flag: str
    kind: Literal["labels", "numbers", "outcomes", "any", "table"]
    span: Span = UNIT
    binary: bool = False
    gaps: Literal["refused", "worst", "kept"] = "refused"
    slack: float = 0.0

    def read(self, given: Any, rows: int | None) -> Array | Categories | ClassScores:
        """Check what a caller passed for this column."""
        if self.kind == "table":
            return read_class_scores(given, self.name, rows)
        if self.kind == "labels":
            return vectors.read_names(given, self.name, rows)
        if self.kind == "any":
            values = vectors.as_vector(given, self.name, rows)
            if values.dtype == object and all(isinstance(value, Real) for value in values):
                return np.array(values.tolist())
            return values
        numbers = vectors.as_numbers(given, self.name, rows)
        if self.kind == "numbers":
            numbers = self.clipped(numbers + 0.0)
        if self.gaps != "kept":
            return vectors.read_values(numbers, self.name, self.span, self.binary)
        missing = np.isnan(numbers)
        filled = np.where(missing, self.span[0], numbers)
        return np.where(
            missing, np.nan, vectors.read_values(filled, self.name, self.span, self.binary)
        )

    def clipped(self, numbers: Array) -> Array:
        if not self.slack:
            return numbers
        inside = np.clip(numbers, *self.span)
        near = np.abs(numbers - inside) <= self.slack * (self.span[1] - self.span[0])
        return np.where(near, inside, numbers)


TRUE_LABELS = Column("truth", "truth", "labels")
PREDICTED_LABELS = Column("prediction", "prediction", "labels")


@dataclass(frozen=True)
class Data:
    """Checked columns of equal length, in the order of the metric's `columns`.

    Attributes
    ----------
    columns
        Each is an array, or for labels a `Categories` with `codes` and `levels`.
    groups
        The labels that tie rows together, if any.
    by
        Each row's slice, if there are slices.
    classes
        Every class there is, if that was declared.
    weights
        Each row's weight and the most that one can be, if the claims are to be weighted.

    Examples
    --------
    >>> import numpy as np
    >>> from errbound.metrics import Data
    >>> Data((np.zeros(3),)).groups is None
    True
    """

    columns: tuple[Any, ...]
    groups: Categories | None = None
    by: Categories | None = None
    classes: Sequence[Any] | None = None
    weights: RowWeights | None = None

    @cached_property
    def computed(self) -> dict[Any, Array]:
        """Where a metric may keep what is dear to compute for each slice anew."""
        return {}

    @cached_property
    def labels(self) -> Labels:
        """The first two columns as true and predicted labels, on one list of classes."""
        if isinstance(self.columns[0], Labels):
            return self.columns[0]
        return read_labels(self.columns[0], self.columns[1], self.classes)


@dataclass(frozen=True)
class Slice:
    """The rows that some claims are about: one slice, or without slices all the rows.

    Attributes
    ----------
    rows
        Indexes each column of the data.
    words
        Such as "in slice 'fr'", for messages. It is empty without slices.
    options
        What the user declared: delta, the candidates, the sides and the theorem.
    n_claims
        How many claims share delta, over all slices and metrics.
    all_groups
        The groups of all the rows. `groups` has those of the slice.
    weights
        The weights of its rows, if the claims are to be weighted. `tally` applies them.

    Examples
    --------
    >>> import numpy as np
    >>> from errbound.metrics import Slice
    >>> Slice(np.arange(4)).tally(np.array([True, False, False, False]))
    Ones(ones=1, n=4)
    """

    rows: Rows
    words: str = ""
    options: BoundOptions = field(default_factory=BoundOptions)
    n_claims: int = 1
    all_groups: Categories | None = None
    weights: RowWeights | None = None

    @cached_property
    def groups(self) -> Ints | None:
        """The group of each of its rows, numbered from 0."""
        return codes_in(self.all_groups, self.rows)

    def tally(
        self, values: Array, mask: Bools | None = None, span: Span = UNIT, roundings: int = 0
    ) -> Tally:
        """Sum up a value for each of its rows, or for those inside a `mask`.

        `roundings` is how many floating-point operations may have rounded each value.
        """
        return self.options.tally(
            values, self.groups, span, weights=self.weights, mask=mask, roundings=roundings
        )

    def mean(self, quantity: str, tallies: Sequence[Tally], **fields: Any) -> Mean:
        """Return the evidence on the average of some tallies' means."""
        grouped = self.all_groups is not None
        return self.options.mean(quantity, tallies, grouped, figures=self.n_claims, **fields)


class Figure(NamedTuple):
    """The evidence for one claim, and what is shown beside it.

    Attributes
    ----------
    evidence
        Its `subject` leaves out the slice, which `evaluate` adds.
    label
        The class that the claim is about, if it is about one.
    guessing
        What a constant answer scores, where that is a rival.
    notices
        Signs in these rows that the user can act on.

    Examples
    --------
    >>> import numpy as np
    >>> from errbound.metrics import Figure, Slice
    >>> part = Slice(np.arange(2))
    >>> Figure(part.mean("error", [part.tally(np.array([True, False]))])).label is None
    True
    """

    evidence: Evidence
    label: str | None = None
    guessing: float | None = None
    notices: tuple[str, ...] = ()


class Metric(msgspec.Struct, frozen=True):
    """Turns columns into evidence. `evaluate` does the rest: checks, slices, delta and digest.

    A subclass's fields are its options. It sets `names` and `columns`, and defines `figures`. For
    the mean of a value that each row has, `make_metric` is quicker.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> class Silence(metrics.Metric, frozen=True):
    ...     names = ("silence",)
    ...     columns = (metrics.Column("prediction", "prediction", "labels"),)
    ...
    ...     def figures(self, data, part):
    ...         answers = data.columns[0][part.rows]
    ...         silent = answers.codes == answers.levels.index("-")
    ...         yield metrics.Figure(part.mean("share of silence", [part.tally(silent)]))
    >>> print(evaluate(Silence(), ["-"] * 3 + ["yes"] * 97).main)
    True share of silence is at most 7.58%, with 95% confidence.
    """

    names: ClassVar[tuple[str, ...]] = ()  # that find it; the first is its own
    accepts: ClassVar[frozenset[str]] = MEAN_OPTIONS  # or also "unit", "classes", "sample_weight"
    flags: ClassVar[dict[str, str]] = {}  # the command's option for a field, if its name differs
    rows_are: ClassVar[str] = "rows"  # what the independent draws are called

    @property
    def name(self) -> str:
        return self.names[0] if self.names else type(self).__name__

    @property
    def columns(self) -> tuple[Column, ...]:
        raise NotImplementedError

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        """Yield the evidence for each claim about one slice."""
        raise NotImplementedError

    def contrasts(self, figures: Sequence[Figure], words: str) -> Iterator[Figure]:
        """Yield claims that follow from its figures in all slices, and cost no further delta."""
        yield from ()

    def count(self, data: Data) -> int:
        """Return how many claims it makes in each slice. Delta is shared before any is bounded."""
        return 1

    def assumptions(self, data: Data, options: BoundOptions) -> list[str]:
        """Return what the claims assume. A subclass adds its own to these."""
        independence = iid_assumptions(data.groups is not None, options.candidates, self.rows_are)
        return [*independence, *slice_assumptions(data.by, data.groups)]

    def digest(self, data: Data) -> str:
        """Hash what the claims were counted from. Certificates store this."""
        return provenance.digest(*data.columns, data.groups, data.by)

    @property
    def assumes_range(self) -> bool:
        """Whether its bound rests on its first column lying in 0 to 1, which nobody declared."""
        return False

    def prepare(self, data: Data, options: BoundOptions) -> Data:
        """Return the data in the form that its other methods take."""
        return data

    def settle(self, data: Data, options: BoundOptions) -> BoundOptions:
        """Return the options once the whole of the data has been seen, or refuse them."""
        return options


def outcome_column(higher_is_better: bool, **fields: Any) -> Column:
    """Return a column of scores or of losses."""
    if higher_is_better:
        return Column("scores", "score", **fields)
    return Column("losses", "loss", **fields)
