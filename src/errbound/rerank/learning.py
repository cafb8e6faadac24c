"""The whole learner on some lists: the features' scales, the ladder and the chosen rung."""

import numpy as np

from errbound.data.candidates import CandidateLists
from errbound.data.rungs import Rung
from errbound.guarantee.holdout import Subset
from errbound.guarantee.split import Part, Shuffle, pilot_size
from errbound.rerank.bound_search import search_by_bound
from errbound.rerank.design import Design
from errbound.rerank.ladder import Learned, search_out_of_sample
from errbound.rerank.method import BOUNDS, RerankMethod
from errbound.rerank.model import Linear
from errbound.rerank.space import Space, fit_space
from errbound.workers import one_thread


def learn(
    training: Subset[CandidateLists], method: RerankMethod, seed: int, fold: int = 0
) -> tuple[Space, Learned]:
    """Fit the features' scales and the weights to one fold's training lists."""
    lists = training.rows()
    space, design = _lay_out(lists, Part(np.arange(len(lists)), training.starts))
    exact = is_exact(lists)
    del lists  # a copy, which would otherwise add to the trainer's peak of memory
    return space, _search(design, exact, method, seed, fold)


def _lay_out(lists: CandidateLists, training: Part) -> tuple[Space, Design]:
    space = fit_space(lists, training.rows)
    return space, space.design((lists, training))


def _search(design: Design, exact: bool, method: RerankMethod, seed: int, fold: int = 0) -> Learned:
    with one_thread():
        if method.criterion not in BOUNDS:
            return search_out_of_sample(method, design, fold)
        pilot = pilot_size(design.units, method.centred)
        return search_by_bound(method, design, pilot, exact, seed, fold).learned


def train(lists: CandidateLists, method: RerankMethod, seed: int = 0) -> tuple[Linear, list[Rung]]:
    """Return a model of all the lists, with no certificate, and the rungs that were tried."""
    space, design = _lay_out(lists, Shuffle(lists.unit_of_list, [seed]).whole())
    learned = _search(design, is_exact(lists), method, seed)
    return space.model(learned.weights, learned.sharpness), learned.rungs


def is_exact(lists: CandidateLists) -> bool:
    """Tell whether each unit's loss is declared to be 0 or 1."""
    return lists.binary and lists.unit == "list"
