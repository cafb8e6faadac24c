"""From the user's options to a criterion, its families and the columns with a role."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.data.schema import ColumnSchema
from errbound.data.table import Table, find_columns
from errbound.errors import InputError
from errbound.goals.decision import AnyGoal
from errbound.guarantee.period import Period
from errbound.guarantee.split import MOST_FOLDS, fold_sizes
from errbound.tabular.criteria.scoring import CRITERIA
from errbound.tabular.families import CLASSICAL, FAMILIES, Problem, families_for
from errbound.tabular.learners.monotone import MonotoneColumns
from errbound.tabular.learners.regression import Prediction
from errbound.tabular.user_steps import Visible
from errbound.wording import listed, quoted, suggestion

# For ranking, the further training rows of one fold gain more than the best of three does.
_RANKING_ONE_FOLD_FROM = 3000  # units

Names = str | Iterable[str] | None


class Method(NamedTuple):
    """All that a search needs to know, apart from the rows and the seed."""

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
    monotone: MonotoneColumns | None = None
    ranking: bool = False  # whether to fit for the order of the probabilities, with two classes
    ignored: tuple[str, ...] = ()  # columns that the learner is not given
    shuffle_seed: int | None = None  # if it is not the learners' seed
    prediction: Prediction = "mean"  # of a numeric target
    coverage: float = 0.9  # of its intervals
    positive: str | None = None  # the class whose probability is described, if one is
    weighted: bool = False  # whether the claim is
    visible: Visible | None = None  # the raw columns that the user's steps are given, if not all
    from_strings: tuple[ColumnSchema, ...] = ()  # raw columns that the families read as numbers

    @property
    def takes_raw(self) -> bool:
        """Whether a preprocessor or the user's estimators are to get X as it was given."""
        return self.preprocessor is not None or bool(self.estimators)

    def seed_to_shuffle(self, seed: int) -> int:
        return seed if self.shuffle_seed is None else self.shuffle_seed

    def with_folds_for(self, units: int) -> "Method":
        """Settle the number of folds, if the user left it open and the usual one is not wanted."""
        if self.ranking and self.folds is None and units >= _RANKING_ONE_FOLD_FROM:
            return self._replace(folds=1)
        return self

    def sizes(self, units: int) -> list[int]:
        """Return the number of units in each fold."""
        return [self.period.units] if self.period else fold_sizes(units, self.folds)


class Declared(NamedTuple):
    """The columns of X that the options name, by their own names."""

    time: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    finds_text: bool = True  # whether other columns may be recognised as text


def find_declared(
    table: Table | None, text: list[str | int] | bool, roles: Mapping[str, Any]
) -> Declared:
    """Look up the columns of `text`, and of `roles`: time, by, ignore, categorical, numeric."""
    named = {role: find_columns(table, as_names(keys) or (), role) for role, keys in roles.items()}
    asked = text if isinstance(text, list) else []
    columns = list(table.read_as.values()) if table else []
    texts = []
    for place, column in enumerate(columns):
        keys = {column.name, place, place - len(columns)}
        if column.type == "text" or keys.intersection(asked):
            texts.append(column.name)
    return Declared(**named, text=tuple(texts), finds_text=text is not False)


def read_folds(folds: Any) -> int | None:
    return None if folds is None else checks.count("folds", folds, low=1, high=MOST_FOLDS)


def as_names(names: Names | int) -> list[str] | None:
    """Return an option that is one name or several as a list."""
    if names is None:
        return None
    if isinstance(names, Iterable) and not isinstance(names, str):
        return [str(name) for name in names]
    return [str(names)]


def _read_families(
    family: Names, exclude: Names, monotone: bool
) -> tuple[list[str] | None, list[str]]:
    """Return the families that are wanted, or None for all, and those that are not."""
    wanted = as_names(family)
    unwanted = as_names(exclude) or []
    known = [*FAMILIES, *CLASSICAL]
    for name in (wanted or []) + unwanted:
        if name not in known:
            raise InputError(f"there is no family {quoted(name)}; {suggestion(name, known)}")
    if not monotone:
        return wanted, unwanted
    obedient = [name for name in FAMILIES if FAMILIES[name].monotone]
    for name in wanted or ():
        if name not in obedient:
            raise InputError(
                f"the family {quoted(name)} cannot be kept monotone; use {listed(obedient)}"
            )
    return obedient if wanted is None else wanted, unwanted


def _offered(problem: Problem, wanted: list[str] | None, ranking: bool = False) -> tuple[str, ...]:
    """Return the default learner's families. The unusual ones must be named, or be for ranking."""
    return families_for(problem, only_usual=wanted is None and not ranking)


def _kept(
    offered: Sequence[str], wanted: list[str] | None, unwanted: list[str], optional: bool
) -> list[str]:
    chosen = [n for n in offered if (wanted is None or n in wanted) and n not in unwanted]
    if not (chosen or optional):
        raise InputError(
            f"no family is left to try; keep at least one of {listed(wanted or offered)}"
        )
    return chosen


def regression_method(
    family: Names, exclude: Names, optional: bool = False, *, monotone: bool = False
) -> Method:
    wanted, unwanted = _read_families(family, exclude, monotone)
    offered = _offered("regression", wanted)
    others = [name for name in wanted or () if name not in offered]
    if others:
        raise InputError(
            f"the family {quoted(others[0])} predicts classes; for a numeric target choose among "
            f"{listed(offered)}"
        )
    return Method("auto", _kept(offered, wanted, unwanted, optional))


def choose_method(
    criterion: str,
    family: Names,
    exclude: Names,
    all_rows: bool,
    optional: bool = False,
    *,
    ranking: bool = False,
    monotone: bool = False,
) -> Method:
    """Return a classifier's method. The families are `optional` beside the user's estimators."""
    if monotone and (all_rows or criterion != "auto"):
        raise InputError(
            "the classical families cannot be kept monotone; fit without all_rows or a criterion"
        )
    wanted, unwanted = _read_families(family, exclude, monotone)
    ranking = ranking or monotone
    known = ["auto", *CRITERIA]
    if criterion not in known:
        raise InputError(
            f"there is no criterion {quoted(criterion)}; {suggestion(str(criterion), known)}"
        )
    if "kernel" in unwanted:  # these are kernels too
        unwanted += ["polynomial", "rbf"]
    families_of = {name: c.certifies if all_rows else c.families for name, c in CRITERIA.items()}
    where = " on all rows" if all_rows else ""
    if all_rows and criterion != "auto" and not families_of[criterion]:
        raise InputError(
            f"{criterion} is a score and no bound, so it cannot certify on all rows; the criteria "
            f"that can are {listed(name for name in families_of if families_of[name])}"
        )
    if criterion == "auto":
        if not all_rows:
            families_of["auto"] = _offered("classification", wanted, ranking)
        order = ("occam", "margin", "vc") if all_rows else ("auto", "prequential")
        suitable = [name for name in order if set(wanted or ()) <= set(families_of[name])]
        if not suitable:
            choices = "; or ".join(listed(families_of[name]) for name in order)
            raise InputError(
                f"no criterion takes {listed(wanted or ())}{where}; choose among {choices}"
            )
        criterion = suitable[0]
    for name in wanted or ():
        if name not in families_of[criterion]:
            others = [other for other in families_of if name in families_of[other]]
            if not others and not all_rows:
                others = ["auto"]
            instead = f", and {quoted(name)} takes {listed(others)}" if others else ""
            raise InputError(
                f"the criterion {quoted(criterion)} does not go with the family {quoted(name)}"
                f"{where}; it takes {listed(families_of[criterion])}{instead}"
            )
    families = _kept(families_of[criterion], wanted, unwanted, optional)
    return Method(criterion, families, ranking=ranking and criterion == "auto")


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


def require_weighable(method: Method, weights: Floats | None) -> None:
    if weights is not None and weights.min() < weights.max() and method.criterion != "auto":
        raise InputError(
            "the classical families count each row once, so they cannot take weights; fit without "
            "all_rows, a criterion or a classical family"
        )


def require_applicable(method: Method, classes: int) -> None:
    if "additive" in method.families and classes > 2 and not method.ranking:
        raise InputError("the family 'additive' is for two classes or a number; try 'discriminant'")
    if method.criterion == "vc" and method.grouped:
        raise InputError(
            "the VC bound counts rows, so it cannot take groups; use 'occam' or 'margin'"
        )
    if method.criterion == "margin" and method.families == ["stumps"] and classes > 2:
        raise InputError("the margin bound for stumps is for two classes; use 'occam', or 'rbf'")
