"""From the user's options to a criterion and its families, or to the reason why not."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from errbound.errors import InputError
from errbound.goals.decision import AnyGoal
from errbound.guarantee.period import Period
from errbound.guarantee.split import fold_sizes
from errbound.tabular.criteria.scoring import CRITERIA
from errbound.tabular.families import CLASSICAL, FAMILIES, families_for
from errbound.wording import listed, quoted, suggestion

Names = str | Iterable[str] | None


class Method(NamedTuple):
    criterion: str  # "auto" for the default learner
    families: list[str]  # in the tables' order
    delta: float = 0.05
    grouped: bool = False
    seconds: float = math.inf  # for the whole search
    preprocessor: Any = None
    n_jobs: int | None = None
    goal: AnyGoal | None = None
    folds: int | None = None
    text: list[str | int] | bool = True  # the declared columns, or whether to recognise any
    estimators: tuple[Any, ...] = ()
    period: Period | None = None  # which is then the one fold
    ignored: tuple[str, ...] = ()  # columns that the learner is not given
    shuffle_seed: int | None = None  # if it is not the learners' seed

    def seed_to_shuffle(self, seed: int) -> int:
        return seed if self.shuffle_seed is None else self.shuffle_seed

    def sizes(self, units: int) -> list[int]:
        return [self.period.units] if self.period else fold_sizes(units, self.folds)


def as_names(names: Names) -> list[str] | None:
    if names is None:
        return None
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(name) for name in names] if several else [str(names)]


def _named(family: Names, exclude: Names) -> tuple[list[str] | None, list[str]]:
    wanted, unwanted = as_names(family), as_names(exclude) or []
    for name in (wanted or []) + unwanted:
        if name not in (known := [*FAMILIES, *CLASSICAL]):
            raise InputError(f"there is no family {quoted(name)}; {suggestion(name, known)}")
    return wanted, unwanted


def _kept(
    offered: Sequence[str], wanted: list[str] | None, unwanted: list[str], optional: bool
) -> list[str]:
    chosen = [n for n in offered if (wanted is None or n in wanted) and n not in unwanted]
    if not (chosen or optional):
        raise InputError(f"no family is left to try; keep at least one of {listed(offered)}")
    return chosen


def regression_method(family: Names, exclude: Names, optional: bool = False) -> Method:
    wanted, unwanted = _named(family, exclude)
    offered = families_for("regression")
    if others := [name for name in wanted or () if name not in offered]:
        raise InputError(
            f"the family {quoted(others[0])} predicts classes; for a numeric target choose among "
            f"{listed(offered)}"
        )
    return Method("auto", _kept(offered, wanted, unwanted, optional))


def choose_method(
    criterion: str, family: Names, exclude: Names, all_rows: bool, optional: bool = False
) -> Method:
    """The families are `optional` beside the user's own estimators."""
    wanted, unwanted = _named(family, exclude)
    if criterion not in (known := ["auto", *CRITERIA]):
        raise InputError(
            f"there is no criterion {quoted(criterion)}; {suggestion(str(criterion), known)}"
        )
    if "kernel" in unwanted:  # the usual reason is that they hold rows, as these do
        unwanted += ["polynomial", "rbf"]
    pairs = {name: c.certifies if all_rows else c.families for name, c in CRITERIA.items()}
    if all_rows and criterion != "auto" and not pairs[criterion]:
        raise InputError(
            f"{criterion} is a score and no bound, so it cannot certify on all rows; the criteria "
            f"that can are {listed(name for name in pairs if pairs[name])}"
        )
    if criterion == "auto":
        pairs |= {} if all_rows else {"auto": families_for("classification")}
        order = ("occam", "margin", "vc") if all_rows else ("auto", "prequential")
        if not (fitting := [c for c in order if set(wanted or ()) <= set(pairs[c])]):
            groups = "; or ".join(listed(pairs[c]) for c in order)
            where = " on all rows" if all_rows else ""
            raise InputError(
                f"no criterion takes {listed(wanted or ())}{where}; choose among {groups}"
            )
        criterion = fitting[0]
    for name in wanted or ():
        if name not in pairs[criterion]:
            others = [c for c in pairs if name in pairs[c]] or ["auto"] * (not all_rows)
            raise InputError(
                f"the criterion {quoted(criterion)} does not go with the family {quoted(name)}"
                f"{' on all rows' if all_rows else ''}; it takes {listed(pairs[criterion])}"
                + (f", and {quoted(name)} takes {listed(others)}" if others else "")
            )
    return Method(criterion, _kept(pairs[criterion], wanted, unwanted, optional))


def require_compatible(method: Method) -> None:
    if method.estimators and method.criterion != "auto":
        raise InputError(
            "estimators are mixed by out-of-sample code length; fit without all_rows, a criterion "
            "or a classical family"
        )
    if method.preprocessor is not None and not method.families:
        raise InputError(
            "the preprocessor serves only errbound's families, and estimators get the raw rows; "
            "put it in a pipeline with each of them"
        )


def require_applicable(method: Method, classes: int) -> None:
    if method.criterion == "vc" and method.grouped:
        raise InputError(
            "the VC bound counts rows, so it cannot take groups; use 'occam' or 'margin'"
        )
    if method.criterion == "margin" and method.families == ["stumps"] and classes > 2:
        raise InputError("the margin bound for stumps is for two classes; use 'occam', or 'rbf'")
