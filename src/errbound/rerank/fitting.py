"""The two ways to a reranker's certificate: held-out lists, or a bound on the training lists."""

import math
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from msgspec import UNSET

from errbound.arrays import Floats, Ints
from errbound.data.candidates import CandidateLists
from errbound.data.vectors import UNIT
from errbound.guarantee.evidence.all_lists import AllLists
from errbound.guarantee.evidence.held_out_lists import (
    Disagreements,
    HeldOutLists,
    ListFold,
    ListGain,
)
from errbound.guarantee.holdout import Subset, best_of_folds, lowest
from errbound.guarantee.keys import shuffle_lists
from errbound.guarantee.split import PLAN, Fold, Part, Shuffle
from errbound.guarantee.tally import Graded, Tally, tally
from errbound.rerank.bound_search import search_by_bound
from errbound.rerank.charges import ScaledModel, measured
from errbound.rerank.fitted import Losses, RerankerCore, RerankerState, margin_curve
from errbound.rerank.ladder import Learned
from errbound.rerank.learning import is_exact, learn
from errbound.rerank.method import RerankMethod
from errbound.rerank.model import Linear
from errbound.rerank.own_metrics import own_metrics
from errbound.rerank.space import Space, fit_space
from errbound.workers import Progress, Task, Work, one_thread

_BOUNDS: dict[int, Graded] = {1: "betting", 2: "gaffke"}  # by plan


class Job(NamedTuple):
    """All that one fit is given."""

    lists: CandidateLists
    certifying: CandidateLists | None
    method: RerankMethod
    seed: int  # of the shuffle; the certificate records it
    learner_seed: int  # the same, unless the shuffle's was drawn at random
    n_jobs: int | None
    progress: Progress

    @property
    def sample(self) -> CandidateLists:
        """The lists that the certificate's units come from."""
        return self.lists if self.certifying is None else self.certifying

    def apart(self) -> Fold:
        """Return the one fold of training lists and certifying lists that were given apart."""
        training = shuffle_of(self.lists, self.seed, apart=True).whole()
        certifying = shuffle_of(self.sample, self.seed, apart=True).whole()
        return Fold(training, certifying)


class RerankOutcome(NamedTuple):
    fitted: RerankerState
    evidence: HeldOutLists | AllLists
    gain: ListGain | None


def shuffle_of(lists: CandidateLists, seed: int, apart: bool, plan: int = PLAN) -> Shuffle:
    """Return the shuffle of some lists' units.

    Lists that were given apart are all used, so their order decides nothing that is claimed.
    """
    return Shuffle(lists.unit_of_list, [seed]) if apart else shuffle_lists(lists, seed, plan)


def hold_out(job: Job) -> RerankOutcome:
    """Train a model for each fold, and keep the one with the lowest bound on its own fold."""
    sample = job.sample
    apart = job.certifying is not None
    folds = [job.apart()] if apart else shuffle_lists(sample, job.seed).folds()
    unit_means = []

    def train_fold(training: Subset[CandidateLists], fold: int) -> Work[tuple[Space, Learned]]:
        task = Task(learn, (training, job.method, job.learner_seed, fold))
        return Work([task], itemgetter(0))

    def assess(fit: tuple[Space, Learned], held_out: Subset[CandidateLists]) -> Tally:
        lists = held_out.rows()
        losses = _model(*fit).losses(lists)
        unit_means.append(_unit_means(lists, losses, Part(np.arange(len(lists)), held_out.starts)))
        return tally_losses(lists, losses, job.seed)

    fits, tallies, kept = best_of_folds(
        sample,
        folds,
        train_fold,
        assess,
        lambda tallies: lowest(tallies, job.method.delta),
        training=job.lists,
        n_jobs=job.n_jobs,
        progress=job.progress,
    )
    models = [_model(space, learned) for space, learned in fits]
    space, learned = fits[kept]
    part = folds[kept].certifying
    certifying = sample.take(part.rows)
    gains = tally_gains(certifying, models[kept].losses(certifying), job.seed)
    pooled = _mean_losses(np.concatenate(unit_means))
    held_out_rows = [fold.certifying.rows for fold in folds]
    fitted = RerankerState(
        core=RerankerCore(models[kept]),
        criterion=job.method.criterion,
        fold=kept,
        ladder=tuple(rung for _, of_fold in fits for rung in of_fold.rungs),
        losses=pooled,
        margins=margin_curve(space.design((sample, part)), learned.weights),
        own=own_metrics(sample, list(zip(held_out_rows, models, strict=True))),
    )
    split = ListFold(seed=job.seed, unit=sample.unit, units=sample.units, apart=apart, fold=kept)
    evidence = HeldOutLists(
        split=split, losses=tallies[kept], pooled=pooled.reranked if len(folds) > 1 else UNSET
    )
    return RerankOutcome(fitted, evidence, ListGain(split=split, gains=gains))


def _model(space: Space, learned: Learned) -> Linear:
    return space.model(learned.weights, learned.sharpness)


def tally_losses(lists: CandidateLists, losses: Floats, seed: int, plan: int = PLAN) -> Tally:
    values = losses > 0 if is_exact(lists) else losses
    return tally(values, UNIT, _groups(lists), _BOUNDS[plan], seed)


def tally_gains(
    lists: CandidateLists, losses: Floats, seed: int, plan: int = PLAN
) -> Disagreements | Tally:
    """Tally how much less the model loses than the base ranking."""
    base = lists.base_losses()
    if is_exact(lists) and plan == 1:
        return Disagreements(len(base), int(np.sum(base > losses)), int(np.sum(losses > base)))
    return tally(base - losses, (-1.0, 1.0), _groups(lists), _BOUNDS[plan], seed, roundings=1)


def _groups(lists: CandidateLists) -> Ints | None:
    return None if lists.groups is None else lists.unit_of_list


def on_all_lists(job: Job) -> RerankOutcome:
    """Keep the model with the lowest bound, and measure it once more for the certificate."""
    sample = job.sample
    method = job.method
    apart = job.certifying is not None
    if apart:
        pilot, part = job.apart()
    else:
        pilot, part = shuffle_lists(sample, job.seed).pilot(method.centred)
    job.progress(0, 1)
    space = fit_space(job.lists, pilot.rows)
    pilot_units = len(pilot.starts) - 1
    design = space.design((job.lists, pilot), (sample, part))
    counted = design.between(pilot_units, design.units)
    with one_thread():
        learned, terms, direction = search_by_bound(
            method, design, pilot_units, is_exact(sample), job.learner_seed
        )
        basis = ScaledModel(space, learned.weights, direction)
        terms = measured(terms, basis, counted, job.seed)
    model = _model(space, learned)
    evidence = AllLists(
        seed=job.seed,
        unit=sample.unit,
        units=sample.units,
        apart=apart,
        centred=method.centred,
        binary=sample.binary,
        loss=total_loss(model, sample, part),
        terms=terms,
    )
    fitted = RerankerState(
        core=RerankerCore(model, basis),
        criterion=method.criterion,
        fold=0,
        ladder=tuple(learned.rungs),
        losses=_mean_losses(_unit_means(sample, model.losses(sample), part)),
        margins=margin_curve(counted, learned.weights),
        own=own_metrics(sample, [(part.rows, model)]),
    )
    job.progress(1, 1)
    return RerankOutcome(fitted, evidence, None)


def total_loss(model: Linear, lists: CandidateLists, part: Part) -> float:
    """Return the sum of the units' losses, which is exact for a count and otherwise rounded up."""
    sizes = np.diff(part.starts)
    total = math.fsum(np.add.reduceat(model.losses(lists)[part.rows], part.starts[:-1]) / sizes)
    if is_exact(lists):
        return total
    rounded_up = total * (1 + (int(sizes.max()) + 2) * 2.0**-52)
    return min(rounded_up, float(len(sizes)))


def _mean_losses(unit_means: Floats) -> Losses:
    base, reranked, oracle = unit_means.mean(axis=0).tolist()
    return Losses(base, reranked, oracle)


def _unit_means(lists: CandidateLists, reranked: Floats, part: Part) -> Floats:
    """Return the base, reranked and oracle loss of each unit."""
    table = np.column_stack([lists.base_losses(), reranked, lists.oracle_losses()])[part.rows]
    return np.asarray(np.add.reduceat(table, part.starts[:-1]) / np.diff(part.starts)[:, None])
