"""The results of a search, as the `cv_results_` of `GridSearchCV`, and as a report."""

import re
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from errbound.report.blocks import Report, TableBlock
from errbound.search.criteria import CandidateResult
from errbound.wording import counted, shortened

_MOST_SHOWN = 10
_MOST_LISTED = 200


def precedence(grid: list[dict[str, Any]], results: list[CandidateResult]) -> Callable[[int], Any]:
    """Return a key that puts the winner's place first. Ties go by the parameters, not the place."""

    def ordinal(value: Any) -> tuple[int, Any]:
        if isinstance(value, Real) and value == value:
            return 0, value
        return 1, re.sub(r" at 0x\w+", "", repr(value))

    def key(place: int) -> Any:
        params = sorted((name, ordinal(value)) for name, value in grid[place].items())
        return results[place].standing, params

    return key


def results_table(
    grid: list[dict[str, Any]],
    results: list[CandidateResult],
    error_score: float,
    train_scores: bool,
) -> dict[str, Any]:
    """Return `cv_results_`. A failed candidate ranks last, and never shows a better score."""
    sound = next(result for result in results if not result.failure)
    if error_score >= min(min(t.scores + t.train_scores) for t in results if not t.failure):
        error_score = -np.inf  # scores are negative, so the usual 0 would look best
    splits = len(sound.scores)
    table = dict[str, Any]()

    def by_split(name: str, missing: float) -> Any:
        return np.array([[missing] * splits if t.failure else getattr(t, name) for t in results])

    for name in ("fit_time", "score_time"):
        times = by_split(f"{name}s", np.nan)
        table |= {f"mean_{name}": times.mean(axis=1), f"std_{name}": times.std(axis=1)}
    for name in dict.fromkeys(name for params in grid for name in params):
        table[f"param_{name}"] = _parameter_column(grid, name)
    table["params"] = grid
    sides = {"test": "scores"}
    if train_scores:
        sides["train"] = "train_scores"
    for side, name in sides.items():
        scores = by_split(name, error_score)
        table |= {f"split{i}_{side}_score": scores[:, i] for i in range(splits)}
        with np.errstate(invalid="ignore"):  # error_score may be infinite
            table[f"mean_{side}_score"] = scores.mean(axis=1)
            table[f"std_{side}_score"] = scores.std(axis=1)
    table["mean_test_score"] = np.array([error_score if t.failure else t.score for t in results])
    standings = sorted(result.standing for result in results)
    ranks = {standing: rank for rank, standing in reversed(list(enumerate(standings, 1)))}
    table["rank_test_score"] = np.array([ranks[t.standing] for t in results], dtype=np.int32)
    for name in sound.terms:
        table[name] = np.array([result.terms.get(name, np.nan) for result in results], dtype=float)
    table["failure"] = [result.failure for result in results]
    return table


def _parameter_column(grid: list[dict[str, Any]], name: str) -> Any:
    """Return a parameter's values, masked where a candidate does not set it."""
    values = [params[name] for params in grid if name in params]
    numeric = all(isinstance(value, int | float | np.number) for value in values)
    blank = np.zeros(len(grid), dtype=np.array(values).dtype if numeric else object)
    column: Any = np.ma.MaskedArray(blank, mask=np.ones(len(grid), dtype=bool))
    for place, params in enumerate(grid):
        if name in params:
            column.data[place] = params[name]
            column.mask[place] = False
    return column


def search_report(table: dict[str, Any], best: int, criterion: Any, by_scoring: bool) -> Report:
    """Report the results' `table`, in which `best` is the winner's place. It has no certificate."""
    parts = [name for name in ("fit", "penalty") if name in table]
    order = np.argsort(table["rank_test_score"], kind="stable")[:_MOST_LISTED]
    rows = []
    for place in order:
        score = table["mean_test_score"][place]
        if table["failure"][place]:
            cells = [*("" for _ in parts), "failed"]
        else:
            cells = [f"{table[name][place]:.4f}" for name in parts]
            cells.append(f"{score if by_scoring else -score:.4f}")
        rows.append((_settings(table["params"][place]), *cells))
    if by_scoring:
        order_words = "By scoring; higher is better."
        total = "score"
    else:
        order_words = f"By the criterion {criterion!r}; lower is better."
        total = "bits a row"
    heads = ("parameters", *parts, "sum" if parts else total)
    listing = TableBlock(heads, rows, [place == best for place in order], _MOST_SHOWN)
    candidates = counted(len(table["params"]), "candidate")
    headline = f"Chose {_settings(table['params'][best])} from {candidates}."
    return Report(
        "Search", headline, opening=[f"{order_words} A score is no certificate.", listing]
    )


def _settings(parameters: dict[str, Any]) -> str:
    plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in parameters.items()}
    pairs = [f"{name}={shortened(' '.join(repr(v).split()), 60)}" for name, v in plain.items()]
    return ", ".join(pairs) or "the defaults"
