"""Further bounds on the fold that certified a model: by class, and by segment.

They have a delta of their own, apart from that of the certificate they accompany, and each of the
K folds gets delta / K of it. By the union bound they hold together for every fold, and so for the
winner, however it was picked. A threshold that was found on the fold is paid for as well: see
`SelectionPenalty`.

**By class.** A fold's list of classes comes from its training rows, so it is fixed before the fold
is seen, and so is the list of figures: each class's recall and precision. A figure is a mean over
the rows inside a mask, bounded as in `evidence.mean` at an equal share of delta / K. Folds may
have different lists, and each still spends delta / K in all.

**By segment.** A fold divides its part equally among the columns. A column shares its part among
its segments that occur in the fold (see `slices`). That argument is given one column's values, so
another column's number of segments, which may go with the losses, must have no say. A
segment's part is shared equally between the certified quantity and any rates of a class.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.labels import Labels
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.wording import counted, one_line

MOST_CLASSES = 2000  # the matrix has a cell for each pair
METRICS = ("recall", "precision")
NATURAL_SHARES = "The rows were not sampled by label: classes have their natural shares."
WHOLE_LIST = "The classes that occur among the true labels are all there are."
OWN_RATES = (
    "A class's rate is the average of the groups' own rates, among groups that have such rows. "
    "It is not the rate over pooled rows."
)


@dataclass(frozen=True)
class Breakdown:
    """Counts by class and, where they can be had, certificates that hold together.

    Attributes
    ----------
    classes
        The labels, as text.
    counts
        Of shape (classes, classes): the rows of each true class that got each prediction. They are
        no bounds, and they flatter a model that won a choice on these rows.
    recall, precision
        A lower bound for each class that was paid for.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, certify_classes
    >>> X, y = make_blobs(150, random_state=0)
    >>> model = CertifiedClassifier(family="bayes").fit(X, y)
    >>> certify_classes(model, X, y).counts.shape
    (3, 3)
    """

    classes: tuple[str, ...]
    counts: Ints
    recall: dict[str, Certificate] = field(default_factory=dict)
    precision: dict[str, Certificate] = field(default_factory=dict)

    def __repr__(self) -> str:
        classes = counted(len(self.classes), "class", "classes")
        rows = counted(int(self.counts.sum()), "row")
        return one_line(self, f"{classes}, {rows}, {counted(len(self.certificates), 'bound')}")

    @property
    def certificates(self) -> list[Certificate]:
        return [*self.recall.values(), *self.precision.values()]


def count_classes(labels: Labels, certificates: Sequence[Certificate] = ()) -> Breakdown:
    """Return the confusion matrix. `certificates` has each recall, and then each precision."""
    size = len(labels.names)
    if size > MOST_CLASSES:
        raise InputError(
            f"a confusion matrix takes up to {MOST_CLASSES:,} labels, and there are {size:,}; "
            "use certify_predictions for the classes that matter"
        )
    cells = labels.truth.astype(np.int64) * size + labels.prediction
    paid = [labels.names[code] for code in labels.classes] if certificates else []
    return Breakdown(
        labels.names,
        np.bincount(cells, minlength=size**2).reshape(size, size),
        dict(zip(paid, certificates[: len(paid)], strict=True)),
        dict(zip(paid, certificates[len(paid) :], strict=True)),
    )


class SelectionPenalty(NamedTuple):
    """What a further bound on the same fold pays for a threshold that was found on that fold.

    One from a list that other rows fixed is paid for as one of that list. Any other is the score
    of one of the fold's n units' rows. Given unit u, its s rows give s fixed thresholds, and the
    other units are still independent draws. So a bound on those others at delta / (n s) holds for
    every unit and row at once.
    """

    choices: int
    rows: Ints  # that may be counted

    @classmethod
    def for_list(cls, choices: int, rows: int) -> Self:
        """Pay for one of so many thresholds that other rows fixed. Every row may be counted."""
        return cls(choices, np.arange(rows))

    @classmethod
    def for_score(cls, scores: Floats, threshold: float, groups: Ints | None) -> Self:
        """Pay for a threshold that is one of the rows' scores, and leave out the unit that set it.

        The nearest score is taken, since its last bit may vary by machine.
        """
        units = np.arange(len(scores)) if groups is None else groups
        setter = units == units[np.abs(scores - threshold).argmin()]
        return cls((int(units.max()) + 1) * int(setter.sum()), np.flatnonzero(~setter))
