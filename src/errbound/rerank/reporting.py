"""The report of a fitted reranker, and what `errbound rerank train` says of its lists."""

from typing import Any

import numpy as np

from errbound.data.candidates import CandidateLists
from errbound.guarantee.evidence.held_out_lists import HeldOutLists
from errbound.report.blocks import Beside, Block, Picture, Report, Section, TableBlock, plot
from errbound.report.certificates import at_a_glance
from errbound.report.text import chance, facts
from errbound.rerank.fitted import FittedReranker
from errbound.rerank.method import BOUNDS, CRITERIA
from errbound.wording import confidence, counted, held_out, percent

_MOST_WEIGHTS = 200
_WITHOUT_CHOICE = {
    "empty": "empty",
    "single": "with one candidate",
    "equal_losses": "with equal losses",
}


def census(lists: CandidateLists) -> dict[str, Any]:
    """Count the lists, and those whose loss no model can change."""
    losses = lists.known_losses()
    sizes = lists.sizes
    least = lists.oracle_losses()
    most = lists.losses_of(lists.first_highest(losses))
    return {
        "lists": len(lists),
        "candidates": len(losses),
        "features": lists.features.shape[1],
        "binary": lists.binary,
        "empty": int(np.sum(sizes == 0)),
        "single": int(np.sum(sizes == 1)),
        "equal_losses": int(np.sum((sizes > 1) & (least == most))),
    }


def describe_lists(lists: CandidateLists, name: object, file_format: str) -> str:
    counts = census(lists)
    sizes = [counted(counts[f"{noun}s"], noun) for noun in ("list", "candidate", "feature")]
    losses = "0 or 1" if lists.binary else "graded"
    sentence = f"Read {name} as {file_format}: {', '.join(sizes)}; losses are {losses}."
    fixed = [f"{counts[key]:,} {words}" for key, words in _WITHOUT_CHOICE.items() if counts[key]]
    if fixed:
        sentence += f" Lists that count but offer no choice: {', '.join(fixed)}."
    return sentence


def reranker_report(model: FittedReranker) -> Report:
    certificate = model.certificate
    return Report(
        "Certified reranker",
        str(certificate),
        [certificate] if model.gain is None else [certificate, model.gain],
        certificate.notices,
        [*_meaning_of_loss(model), at_a_glance(certificate, _facts(model))],
        [
            Section("The model", _weights(model)),
            Section("Why this model", _why(model), "appendix"),
            Section("Margins", _margins(model), "appendix"),
        ],
        spending=_spending(model),
        needs_model=True,
    )


def _facts(model: FittedReranker) -> list[tuple[str, str]]:
    certificate = model.certificate
    losses = model.state.losses
    gain = model.gain
    units = counted(certificate.n, certificate.unit)
    if gain is None:
        where = "optimistic: these lists trained it too"
        counted_on = f"all {units} outside the pilot"
    else:
        folds = len(certificate.delta_split)
        where = held_out(folds) if folds > 1 else "on the held-out lists"
        split = HeldOutLists.of(certificate).split
        counted_on = f"{units} held out" if split.apart else f"{units} held out of {split.units:,}"
    rows = [
        ("Base loss", f"{percent(losses.base)} (the ranking that the lists came with)"),
        ("Reranked loss", f"{percent(losses.reranked)} ({where})"),
        ("Oracle loss", f"{percent(losses.oracle)} (each list's best candidate)"),
    ]
    if gain is not None:
        bound = f"{gain.bounds_in_words}, with {confidence(gain.delta)} confidence of its own"
        if gain.lower <= 0:
            bound += "; no gain is shown"
        rows.append(("Gain over base", bound))
        rows.append(("Observed gain", f"{gain.figure(gain.observed)} on the {units} of that bound"))
    metrics = model.state.own
    if metrics is not None:
        digits = 1 if metrics.loss else 3  # a corpus's score runs to 100, and a search metric to 1
        for name, pair in metrics.figures.items():
            change = f"{pair.reranked:.{digits}f}, from {pair.base:.{digits}f}"
            rows.append((name[0].upper() + name[1:], f"{change} (an estimate)"))
    rows.append(("Certified on", counted_on))
    rows.append(("Theorem", certificate.theorem))
    rows.append(("Chosen", _choice(model)))
    return rows


def _choice(model: FittedReranker) -> str:
    [chosen] = (rung for rung in model.rungs if rung.weight)
    how = "as set"
    if chosen.score is not None:
        tried = counted(len(model.rungs), "setting")
        how = f"from {tried} tried, by {CRITERIA[model.state.criterion]}"
    weights = len(model.weights)
    if model.state.core.model.base_weight:
        weights += 1
    return f"{chosen.family}, {chosen.name} ({how}); {counted(weights, 'weight')}"


def _meaning_of_loss(model: FittedReranker) -> list[str]:
    """Say what the loss means, where a reader might take it for the field's own metric."""
    metrics = model.state.own
    if metrics is None:
        return []
    if metrics.loss:
        return [
            f"The loss is {metrics.loss}. The corpus's score is another figure, and has no bound."
        ]
    if not metrics.no_relevant:
        return []
    barren = f"{metrics.no_relevant:,} of {counted(metrics.lists, 'query', 'queries')}"
    sentence = f"For {barren} no document is relevant."
    if not metrics.counted_right:
        return [f"{sentence} They count as failures, in the loss and in P@1."]
    which = (
        "them"
        if metrics.counted_right == metrics.no_relevant
        else f"{metrics.counted_right:,} of them"
    )
    return [
        f"{sentence} The loss counts {which} as successes, since any pick has the top grade. P@1 "
        f"counts them as failures, and is estimated at {percent(metrics.figures['P@1'].reranked)}."
    ]


def _why(model: FittedReranker) -> list[Block]:
    rungs = model.ladder_view().rungs
    if not rungs:
        return ["Its setting was fixed beforehand, so there was nothing to choose."]
    words = (
        f"The trainer was run at {counted(len(rungs), 'setting')}, and each was scored "
        f"by {CRITERIA[model.state.criterion]}. The lowest won. "
    )
    if model.state.criterion in BOUNDS:
        words += "Fit is the loss on the training lists, and the penalty what the bound adds. "
    words += "These scores only choose: they are no certificates."
    return [
        Beside([Picture(plot("ladder", model), "Each setting, from the simplest.", 3.2), words])
    ]


def _margins(model: FittedReranker) -> list[Block]:
    curve = model.state.margins
    words = (
        "A list's margin is how far its best candidate scores above the highest worse one. The "
        "curve is the share of the certifying lists whose margin is below gamma. Candidates differ "
        f"by at most R = {curve.radius:.4g}, a list has at most N = {curve.rivals:,} worse ones, "
        f"and the weights' length is |W| = {curve.norm:.4g}."
    )
    caption = "This describes the sample, and is no bound."
    return [Beside([Picture(plot("margin_loss", curve), caption, 2.6), words])]


def _weights(model: FittedReranker) -> list[Block]:
    rows = [(name, f"{weight:.4g}") for name, weight in model.weights.items()]
    words = (
        "A candidate's score is the sum of its features times these weights, and the highest "
        "wins. Those with the most effect come first."
    )
    if len(rows) > _MOST_WEIGHTS:
        words += f" These are {_MOST_WEIGHTS} of {len(rows):,}."
    rows = rows[:_MOST_WEIGHTS]
    base_weight = model.state.core.model.base_weight
    if base_weight:
        rows.insert(0, ("(the base score)", f"{base_weight:.4g}"))
    return [words, TableBlock(("feature", "weight"), rows, most=12)]


def _spending(model: FittedReranker) -> list[Block]:
    """Without a gain, the usual account will do."""
    gain = model.gain
    if gain is None:
        return []
    main = model.certificate
    rows = [(share.purpose, chance(share.delta)) for share in main.delta_split]
    totals = [
        ("the claim at the top, in all", chance(main.delta)),
        ("the gain over the base ranking", chance(gain.delta)),
    ]
    words = (
        "Delta is the chance of a false claim. The gain has one of its own, so the chance that "
        f"either it or the claim is false is at most {chance(main.delta, gain.delta)}."
    )
    return [
        words,
        TableBlock(("spent on", "delta"), rows + totals, [False] * len(rows) + [True] * 2),
    ]


def describe_ladder(model: FittedReranker) -> str:
    """List the settings that the kept model was chosen from, and its margins, for `--ladder`."""
    criterion = CRITERIA[model.state.criterion]
    if model.state.criterion == "prequential":
        criterion += " in bits a list"
    if model.state.criterion in BOUNDS:
        criterion += ", as the search estimated it"
    settings = []
    for rung in model.rungs:
        score = "-" if rung.score is None else f"{rung.score:.4f}"
        settings.append((rung.name, f"{score}  chosen" if rung.weight else score))

    curve = model.state.margins
    last = len(curve.gammas) - 1
    places = sorted({round(share * last) for share in (0, 0.05, 0.125, 0.25, 0.5, 1)})
    margins = [(f"gamma = {curve.gammas[k]:.3g}", percent(curve.losses[k])) for k in places]
    sizes = f"R = {curve.radius:.4g}, N = {curve.rivals:,}, |W| = {curve.norm:.4g}"
    return "\n".join(
        [
            f"Settings tried, by {criterion} (no certificates):",
            *facts(settings),
            "",
            f"Margin loss on the certifying lists ({sizes}):",
            *facts(margins),
        ]
    )
