"""Checking a reranker's evidence against the stored model and its lists."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict

from errbound.certified import Check, as_recorded
from errbound.data import state
from errbound.data.candidates import CandidateLists
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults, kind_of
from errbound.guarantee.evidence.all_lists import AllLists
from errbound.guarantee.evidence.held_out_lists import HeldOutLists, ListGain
from errbound.guarantee.split import Part
from errbound.rerank.charges import ScaledModel, measured, priced
from errbound.rerank.fitted import FittedReranker
from errbound.rerank.fitting import shuffle_of, tally_gains, tally_losses, total_loss
from errbound.rerank.sample import without_copies
from errbound.rerank.space import fit_space


def check(model: FittedReranker) -> Iterator[Check]:
    """Check all that needs no lists."""
    basis = model.state.core.basis
    if kind_of(model.certificate) is not (HeldOutLists if basis is None else AllLists):
        yield Check(False, "the certificate is not of the kind that this model can have")
    elif basis is not None:
        yield from _check_complexity(model, basis, None)
    elif model.gain is not None:
        yield from _check_gain(model.gain, HeldOutLists.of(model.certificate))


def _check_gain(gain: Certificate, loss: HeldOutLists) -> Iterator[Check]:
    if kind_of(gain) is not ListGain:
        yield Check(False, "the record of the gain is of another kind")
        return
    faults = arithmetic_faults(gain)
    if faults:
        yield from (Check(False, f"for the gain, {fault}") for fault in faults)
    elif ListGain.of(gain).split != loss.split:
        yield Check(False, "the gain and the loss were counted on different lists")
    elif ListGain.of(gain).distinct != loss.distinct:
        yield Check(False, "the gain and the loss differ on whether copies counted once")
    else:
        yield Check(True, f"the gain of {gain.bounds_in_words} follows from its record too")


def recount(model: FittedReranker, lists: CandidateLists) -> Iterator[Check]:
    """Count the model's losses on the lists again, and compare them with the record."""
    basis = model.state.core.basis
    certificate = model.certificate
    evidence = HeldOutLists.of(certificate) if basis is None else AllLists.of(certificate)
    record = evidence.split if isinstance(evidence, HeldOutLists) else evidence
    if lists.digest() != certificate.data_digest:
        hint = "; give the certifying lists alone" if record.apart else ""
        yield Check(
            False, f"the lists differ, in their values or order, from those certified on{hint}"
        )
        return
    if evidence.distinct is not UNSET:
        lists = without_copies(lists)
    if (lists.unit, lists.units) != (record.unit, record.units):
        yield Check(False, "the record does not count the units that the lists have")
        return
    yield Check(True, "the lists' digest is the one in the record")
    if basis is None:
        yield from _recount_fold(model, lists)
    else:
        yield from _recount_all(model, basis, lists)


def _recount_fold(model: FittedReranker, sample: CandidateLists) -> Iterator[Check]:
    stated = HeldOutLists.of(model.certificate)
    split = stated.split
    fold = shuffle_of(sample, split.seed, split.apart, split.plan).split(split.sizes)[split.fold]
    lists = sample.take(fold.certifying.rows)
    losses = model.state.core.model.losses(lists)
    recounted = tally_losses(lists, losses, split.seed, split.plan)
    where = f"on the {recounted.n:,} certifying {split.unit}s"
    mean = f"{recounted.mean():.6g}"
    if recounted == stated.losses:
        yield Check(True, f"the model loses {mean} {where}, as recorded")
    else:
        yield Check(False, f"the model's losses {where} (mean {mean}) are not as recorded")
    if model.gain is not None:
        same = tally_gains(lists, losses, split.seed, split.plan) == ListGain.of(model.gain).gains
        verdict = "as recorded" if same else "not as recorded"
        yield Check(same, f"its gains over the base ranking are {verdict}")


def _check_complexity(
    model: FittedReranker, basis: ScaledModel, counted: tuple[CandidateLists, Part] | None
) -> Iterator[Check]:
    """Recompute what the bound paid: the model's own terms or, given the lists, its charge."""
    evidence = AllLists.of(model.certificate)
    linear = model.state.core.model
    try:
        if state.digest(basis.space.model(basis.weights, linear.sharpness)) != state.digest(linear):
            raise ValueError("the model's weights are not the ones that the bound priced")
        if counted is None:
            terms = priced(evidence.terms, basis.weights, basis.direction)
        else:
            terms = measured(evidence.terms, basis, basis.space.design(counted), evidence.seed)
    except ValueError as error:
        yield Check(False, str(error))
        return
    names = ("features", "nonzero", "kl") if counted is None else ("charge",)
    recorded = asdict(evidence.terms)
    for name, value in asdict(terms).items():
        if name not in names:
            continue
        stated = recorded[name]
        if math.isclose(value, stated, rel_tol=1e-13):
            yield Check(True, f"the stored model has {name} = {value:.6g}, as recorded")
        else:
            yield Check(False, f"the model has {name} = {value!r}, and the record says {stated!r}")


def _recount_all(
    model: FittedReranker, basis: ScaledModel, lists: CandidateLists
) -> Iterator[Check]:
    evidence = AllLists.of(model.certificate)
    if evidence.binary != lists.binary:
        yield Check(False, "the record and the lists differ on whether the loss is binary")
        return
    shuffle = shuffle_of(lists, evidence.seed, evidence.apart, evidence.plan)
    [(pilot, part)] = shuffle.split([evidence.setting.n])
    if not evidence.apart:
        fresh = fit_space(lists, pilot.rows)
        stored = basis.space
        same = fresh.names == stored.names and np.array_equal(fresh.scales, stored.scales)
        how = "follow from the pilot slice alone" if same else "are not those of the pilot slice"
        yield Check(same, f"the features and their scales {how}")
    yield from _check_complexity(model, basis, (lists, part))
    loss = total_loss(model.state.core.model, lists, part)
    where = f"on the {evidence.setting.n:,} counted {evidence.unit}s"
    yield as_recorded(f"the model's losses add up to {loss:,.10g} {where}", loss, evidence.loss)
