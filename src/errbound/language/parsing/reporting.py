"""What `errbound pcfg` says, as a report and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.language import Claims
from errbound.language.grammar.ladder import GrammarChoice
from errbound.language.grammar.scoring import ParseScores
from errbound.report.blocks import Block, Bullets, Facts, Report, Section, TableBlock
from errbound.report.certificates import certified_on
from errbound.wording import confidence, counted

_CRITERIA = {"description": "description length", "likelihood": "held-out likelihood"}
_FIGURES = {
    "precision": "Bracket precision",
    "recall": "Bracket recall",
    "f1": "Bracket F1",
    "exact_match": "Exact matches",
    "dependency_error": "Wrong heads",
    "tag_error": "Wrong tags",
}


def choice_record(choice: GrammarChoice) -> dict[str, Any]:
    grammar = choice.grammar
    return {
        "vertical": grammar.vertical,
        "horizontal": grammar.horizontal,
        "rules": len(grammar.counts.rules),
        "words": len(grammar.counts.words),
        "max_words": grammar.max_words,
        "criterion": choice.criterion,
        "ladder": [asdict(rung) for rung in choice.ladder],
    }


def grammar_in_words(choice: GrammarChoice) -> str:
    grammar = choice.grammar
    orders = f"vertical order {grammar.vertical}, horizontal order {_order(grammar.horizontal)}"
    chosen = f", chosen by {_CRITERIA[choice.criterion]}" if len(choice.ladder) > 1 else ""
    return f"{counted(len(grammar.counts.rules), 'rule')} ({orders}{chosen})"


def choice_report(choice: GrammarChoice, trees: int) -> Report:
    chosen = choice.grammar.vertical, choice.grammar.horizontal
    rows = []
    for rung in choice.ladder:
        mark = "chosen" if (rung.vertical, rung.horizontal) == chosen else ""
        orders = str(rung.vertical), _order(rung.horizontal)
        rows.append((*orders, f"{rung.rules:,}", f"{rung.bits:.3f}", mark))
    headline = f"From {counted(trees, 'tree')}, a grammar of {grammar_in_words(choice)}."
    opening: list[Block] = [
        TableBlock(("vertical", "horizontal", "rules", "bits a word", ""), rows, numeric=True),
        "Bits are no certificate. For one, run `errbound pcfg score` on fresh trees.",
    ]
    return Report("Grammar", headline, opening=opening)


def scores_record(
    columns: dict[str, ParseScores], claims: Claims | None, by_sentence: Claims | None
) -> dict[str, Any]:
    """The first column's figures are at the top, and the others under their names."""
    (_, main_scores), *others = columns.items()
    record: dict[str, Any] = {**main_scores.to_dict(), "certificate": None}
    record |= {name: scores.to_dict() for name, scores in others}
    for name, claim in _named(claims):
        record["certificate" if name == "loss" else name] = claim.to_dict()
    if by_sentence is not None:
        bounds = {name: claim.worst for name, claim in _named(by_sentence)}
        record["if_sentences_were_independent"] = bounds
    return record


def scores_report(
    columns: dict[str, ParseScores],
    claims: Claims | None,
    more: Sequence[tuple[str, str]] = (),
) -> Report:
    main_scores = next(iter(columns.values()))
    sentences = counted(len(main_scores.counts), "sentence")
    rows = []
    for name, title in _FIGURES.items():
        rows.append((title, *(f"{getattr(scores, name):.2%}" for scores in columns.values())))
    observed = Section(
        f"Observed on {sentences}, pooled as by evalb and not certified",
        [TableBlock(("", *columns), rows, numeric=True)],
        "summary",
    )
    if claims is None:
        headline = f"Bracket F1 is {main_scores.f1:.2%} on trees that the parser has seen."
        return Report("Parser", headline, sections=[observed])
    loss = claims.loss
    figures = [("Observed loss", loss.figure(loss.observed)), certified_on(loss), *more]
    sections = [observed]
    if claims.gain is not None and claims.helps is not None:
        title = f"Against the grammar alone, each with {confidence(loss.delta)} confidence"
        gains = Bullets([_claim(claims.gain), _claim(claims.helps)])
        sections.append(Section(title, [gains], "summary"))
    return Report("Parser", str(loss), [loss], loss.notices, [Facts(figures)], sections)


def _named(claims: Claims | None) -> list[tuple[str, Certificate]]:
    parts = {} if claims is None else claims._asdict()
    return [(name, claim) for name, claim in parts.items() if claim is not None]


def _claim(claim: Certificate) -> str:
    seen = claim.figure(claim.observed)
    unproven = ", which proves no gain" if claim.quantity == "gain" and claim.lower <= 0 else ""
    return (
        f"The {claim.quantity} {claim.subject} is {claim.bounds_in_words}{unproven}. Seen: {seen}."
    )


def _order(horizontal: int | None) -> str:
    return "all" if horizontal is None else str(horizontal)
