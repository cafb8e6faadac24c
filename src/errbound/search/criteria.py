"""Scoring one candidate of a search by one criterion."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from errbound import bounds
from errbound.arrays import Floats, Ints
from errbound.bounds import checks
from errbound.bounds.rounding import SLACK
from errbound.bounds.vc import vc_hypergeometric_upper
from errbound.codes.calibrated import calibration_nats, guess_nats, mixture_bits, residual_nats
from errbound.data.responses import class_scores, places
from errbound.search.rows import BlockPlan, SearchData, require_probabilities

# The outputs alone would favour models that know when they are wrong over those that err less.
_GUESS_SHARE = 0.75


@dataclass
class CandidateResult:
    """What became of a candidate. Scores are higher for the better; lists go split by split."""

    score: float = math.nan
    scores: list[float] = field(default_factory=list)
    train_scores: list[float] = field(default_factory=list)
    fit_times: list[float] = field(default_factory=list)
    score_times: list[float] = field(default_factory=list)
    terms: dict[str, float] = field(default_factory=dict)  # the criterion's own columns
    model: Any = None  # the one that was scored, if it was fitted to all rows
    failure: str | None = None
    is_type_error: bool = False  # the failure was a TypeError
    tie: float = 0.0  # the code's bits a row, where a scorer gives the score

    @classmethod
    def failed(cls, error: Exception) -> Self:
        return cls(failure=one_line(error), is_type_error=type(error) is TypeError)

    @property
    def standing(self) -> tuple[float, float]:
        """A key whose least wins. Of equal scores, such as bounds of 1, the simpler model does."""
        simpler = self.terms.get("complexity", self.tie)
        return (math.inf, 0) if self.failure else (-self.score, simpler)


@dataclass(frozen=True)
class Scoring:
    """What every candidate is scored with."""

    rows: SearchData
    plan: BlockPlan | None
    response: str
    delta: float
    candidates: int
    train_scores: bool
    scorer: Any = None  # the user's, which then ranks the candidates in place of their code


class _Coded(NamedTuple):
    """A block's errors, and its nats under each calibration of the guesses and of the outputs.

    For a numeric target, `errors` is the sum of the absolute errors.
    """

    errors: float
    by_guesses: Floats
    by_outputs: Floats


def prequential(scoring: Scoring, candidate: Any, _: object) -> CandidateResult:
    """Code each block with a model fitted to the rows before it."""
    assert scoring.plan is not None
    rows = scoring.rows
    result = CandidateResult()
    blocks = []
    rated = []
    for past, block in scoring.plan.splits:
        start = time.perf_counter()
        model = rows.fit(candidate, past)
        fitted = time.perf_counter()
        inputs = rows.inputs(model, block, past)
        blocks.append(_code(scoring, model, inputs, block))
        if scoring.scorer:
            rated.append(float(scoring.scorer(model, inputs, rows.y[block])))
        result.fit_times.append(fitted - start)
        result.score_times.append(time.perf_counter() - fitted)
        if scoring.train_scores and scoring.scorer:
            inputs = rows.inputs(model, past, past)
            result.train_scores.append(float(scoring.scorer(model, inputs, rows.y[past])))
        elif scoring.train_scores:
            seen = _code(scoring, model, rows.inputs(model, past, past), past)
            result.train_scores.append(-_bits(scoring, [seen])[0] / len(past))
    bits = _bits(scoring, blocks)
    sizes = np.array([len(block) for _, block in scoring.plan.splits])
    result.score = float(-bits.sum() / sizes.sum())
    result.scores = list(-bits / sizes)
    error = sum(block.errors for block in blocks) / sizes.sum()
    result.terms = {"bits": scoring.plan.opening_bits + bits.sum(), "error": error}
    if scoring.scorer:
        result.tie = -result.score
        result.score = float(np.mean(rated))
        result.scores = rated
    return result


def _code(scoring: Scoring, model: Any, inputs: Any, some: Ints) -> _Coded:
    rows = scoring.rows
    weights = None if rows.weights is None else rows.weights[some]
    if rows.spread:
        residuals = rows.residuals(model, inputs, some)
        nats = residual_nats(residuals / rows.spread, weights)
        return _Coded(float(np.abs(residuals).sum()), nats, nats)
    outputs, method = class_scores(model, inputs, rows.classes, scoring.response)
    if method != "predict_proba":
        require_probabilities(model, inputs)
    labels = rows.labels[some]
    wrong = outputs.argmax(axis=1) != labels
    by_guesses = by_outputs = guess_nats(wrong, len(rows.classes), weights)
    if method != "predict":
        by_outputs = calibration_nats(outputs, labels, method == "predict_proba", weights)
    return _Coded(int(wrong.sum()), by_guesses, by_outputs)


def _bits(scoring: Scoring, blocks: list[_Coded]) -> Floats:
    """Return each block's bits. A weighted mean of two code lengths is one too (Hölder)."""
    by_guesses = mixture_bits([block.by_guesses for block in blocks])
    by_outputs = mixture_bits([block.by_outputs for block in blocks])
    share = _GUESS_SHARE if scoring.response == "auto" else 0
    return np.asarray(share * by_guesses + (1 - share) * by_outputs)


def vc(scoring: Scoring, candidate: Any, dimension: Any) -> CandidateResult:
    """Put the errors on all rows and the stated dimension into the hypergeometric VC bound."""
    dimension = checks.count("vc_dimension", dimension)

    def total(model: Any, wrong: Any) -> dict[str, float]:
        n = len(wrong)
        nats = bounds.union_nats(scoring.candidates)
        errors = int(wrong.sum())
        upper = vc_hypergeometric_upper(errors, n, dimension, None, scoring.delta, nats=nats)
        return {"complexity": dimension, "fit": errors / n, "total": upper}

    return _on_all_rows(scoring, candidate, total)


def occam(scoring: Scoring, candidate: Any, bits: Any) -> CandidateResult:
    """Put the errors on all rows and the stated bits into the Occam bound, in kl form by groups."""

    def total(model: Any, wrong: Any) -> dict[str, float]:
        length = _model_bits(bits, model)
        sizes = np.bincount(scoring.rows.unit_of_row)
        nats = length * math.log(2) * (1 + SLACK) + bounds.union_nats(scoring.candidates)
        n = len(sizes)
        if n == len(wrong):
            error = wrong.mean()
            upper = bounds.occam_upper(int(wrong.sum()), n, scoring.delta, nats)
        else:
            errors = np.bincount(scoring.rows.unit_of_row[wrong], minlength=n)
            error = bounds.group_total(errors.tolist(), sizes.tolist()) / n
            upper = bounds.occam_kl_upper(math.nextafter(error, 1), n, scoring.delta, nats)
        return {"complexity": length, "fit": error, "total": upper}

    return _on_all_rows(scoring, candidate, total)


def mdl(scoring: Scoring, candidate: Any, bits: Any) -> CandidateResult:
    """Add the stated bits to those for the labels under the model fitted to all rows."""
    rows = scoring.rows

    def total(model: Any, wrong: Any) -> dict[str, float]:
        length = _model_bits(bits, model)
        n = len(wrong)
        data = _bits(scoring, [_code(scoring, model, rows.X, np.arange(n))])[0]
        both = length + data
        return {"complexity": length, "fit": data / n, "total": both / n, "bits": both}

    return _on_all_rows(scoring, candidate, total)


def _model_bits(bits: Any, model: Any) -> float:
    return checks.real("model_bits", bits(model) if callable(bits) else bits, 0, 1e300)


def _on_all_rows(
    scoring: Scoring, candidate: Any, total: Callable[[Any, Any], dict[str, float]]
) -> CandidateResult:
    """Fit a candidate to all rows. `total` takes it and its errors, and returns the terms."""
    rows = scoring.rows
    start = time.perf_counter()
    model = rows.fit(candidate)
    fitted = time.perf_counter()
    require_probabilities(model, rows.X)
    if rows.spread:
        wrong = np.abs(rows.residuals(model, rows.X, np.arange(len(rows.y))))
    else:
        wrong = places(rows.classes, model.predict(rows.X)).reshape(len(rows.labels)) != rows.labels
    terms = total(model, wrong)
    terms |= {"penalty": terms["total"] - terms["fit"], "error": wrong.mean()}
    score = -float(terms["total"])
    return CandidateResult(
        score=score,
        scores=[score],
        train_scores=[-terms["fit"]],
        fit_times=[fitted - start],
        score_times=[time.perf_counter() - fitted],
        terms=terms,
        model=model,
    )


class SearchCriterion(NamedTuple):
    score: Callable[[Scoring, Any, Any], CandidateResult]
    argument: str | None  # the search's argument that states a candidate's complexity


CRITERIA = {
    "prequential": SearchCriterion(prequential, None),
    "vc": SearchCriterion(vc, "vc_dimension"),
    "occam": SearchCriterion(occam, "model_bits"),
    "mdl": SearchCriterion(mdl, "model_bits"),
}


def score_candidate(
    criterion: str, scoring: Scoring, candidate: Any, stated: Any, strict: bool
) -> CandidateResult:
    """Score a candidate. Unless `strict`, an error is recorded as its failure."""
    try:
        result = CRITERIA[criterion].score(scoring, candidate, stated)
        if not math.isfinite(result.score):
            raise ValueError(f"its score is {result.score}")
    except Exception as error:
        if strict:
            raise
        return CandidateResult.failed(error)
    return result


def one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"
