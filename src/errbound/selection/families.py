"""The table of model families."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from errbound.errors import InputError
from errbound.learners import bayes, boosting, forest, kernel
from errbound.learners.ladder import Candidate, Ladder
from errbound.learners.study import Study
from errbound.wording import listed, quoted, suggestion


class Family(NamedTuple):
    title: str
    climb: Callable[[Study, Ladder], list[Candidate]]


FAMILIES = {
    "kernel": Family("kernel ridge", kernel.climb),
    "forest": Family("randomised trees", forest.climb),
    "boosting": Family("gradient boosting", boosting.climb),
    "bayes": Family("naive Bayes", bayes.climb),
}

Names = str | Iterable[str] | None


def as_names(names: Names) -> list[str] | None:
    if names is None:
        return None
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(name) for name in names] if several else [str(names)]


def choose_families(family: Names, exclude: Names) -> list[str]:
    """Return the families to try, always in the table's order."""
    wanted, unwanted = as_names(family), as_names(exclude) or []
    for name in (wanted or []) + unwanted:
        if name not in FAMILIES:
            raise InputError(f"there is no family {quoted(name)}; {suggestion(name, [*FAMILIES])}")
    chosen = [n for n in FAMILIES if (wanted is None or n in wanted) and n not in unwanted]
    if not chosen:
        raise InputError(f"no family is left to try; keep at least one of {listed(FAMILIES)}")
    return chosen
