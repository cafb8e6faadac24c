"""The tables of trainers and criteria, and the way to them from the user's options."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.errors import InputError
from errbound.rerank import boosting, loglinear, maxmargin, perceptron
from errbound.rerank.design import Design
from errbound.wording import counted, listed, quoted, suggestion


class Trainer(NamedTuple):
    """A way to train the weights. It fits a ladder of rising complexity along one path."""

    settings: Callable[[Design], Sequence[float]]
    path: Callable[[Design, Sequence[float]], Iterator[Floats]]
    counts: str | None  # what a setting is a number of, unless it is the prior's strength

    def name(self, setting: float) -> str:
        return counted(int(setting), self.counts) if self.counts else f"C = {setting:g}"

    def fit(self, design: Design, setting: float) -> Floats:
        """Return the weights at one setting, reached by way of the simpler rungs."""
        if self.counts:
            simpler = [other for other in self.settings(design) if other < setting]
        else:  # a stronger prior is the simpler
            simpler = [other for other in self.settings(design) if other > setting]
        for weights in self.path(design, [*simpler, setting]):  # noqa: B007
            pass
        return weights


TRAINERS = {
    "perceptron": Trainer(perceptron.settings, perceptron.path, "epoch"),
    "boosting": Trainer(boosting.settings, boosting.path, "round"),
    "loglinear": Trainer(loglinear.settings, loglinear.path, None),
    "maxmargin": Trainer(maxmargin.settings, maxmargin.path, None),
}


CRITERIA = {
    "heldback": "the loss on held-back lists",
    "prequential": "prequential code length",
    "occam": "the sparse Occam bound",
    "margin": "the margin bound",
    "sampled": "the sampled margin bound",
}
BOUNDS = ("occam", "margin", "sampled")


class RerankMethod(NamedTuple):
    """A fit's checked options: the trainer's name, and what chooses its rung."""

    name: str
    criterion: str
    setting: float | None
    centred: bool  # the margin bounds' prior is fitted to a pilot
    delta: float

    @property
    def trainer(self) -> Trainer:
        return TRAINERS[self.name]


def choose_method(
    name: str,
    criterion: str = "auto",
    setting: float | None = None,
    *,
    all_rows: bool = False,
    prior: str = "fitted",
    delta: float = 0.05,
) -> RerankMethod:
    """Check the options of a fit, and resolve the criterion "auto"."""
    for what, given, known in (
        ("method", name, [*TRAINERS]),
        ("criterion", criterion, ["auto", *CRITERIA]),
        ("prior", prior, ["fitted", "zero"]),
    ):
        if given not in known:
            raise InputError(f"there is no {what} {quoted(given)}; {suggestion(str(given), known)}")
    if criterion == "auto":
        criterion = "margin" if all_rows else "prequential"
    if all_rows and criterion not in BOUNDS:
        raise InputError(
            f"{criterion} is a score and no bound, so it cannot certify on all rows; the criteria "
            f"that can are {listed(BOUNDS)}"
        )
    noun = TRAINERS[name].counts
    if setting is not None and noun:
        setting = checks.count(f"the setting (the number of {noun}s)", setting, 1, 10**8)
    elif setting is not None:
        setting = checks.real("the setting (the prior's strength)", setting, 1e-9, 1e12)
    centred = prior == "fitted" and criterion in ("margin", "sampled")
    return RerankMethod(name, criterion, setting, centred, checks.delta(delta))
