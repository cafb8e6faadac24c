"""What `lm train` and `lm score` say, as a report and as JSON."""

from pathlib import Path
from typing import Any

from errbound.language.ngram.assessment import TextAssessment
from errbound.language.ngram.corpus import SYMBOLS, Corpus
from errbound.language.ngram.model import NgramModel
from errbound.report.blocks import Block, Facts, Report, TableBlock
from errbound.report.certificates import certified_on
from errbound.wording import counted, percent


def training_record(model: NgramModel, text: Corpus) -> dict[str, Any]:
    ladder = [
        {
            "order": rung.order,
            "weights": rung.weights,
            "code_bits": rung.bits,
            "bits_per_word": rung.bits_per_word,
            "perplexity": rung.perplexity,
        }
        for rung in model.ladder_
    ]
    chosen = next(rung for rung in model.ladder_ if rung.order == model.order_)
    return {
        "order": model.order_,
        "sentences": len(text),
        "words": len(text.codes),
        "vocabulary": len(model.vocabulary_) - len(SYMBOLS),
        "ngrams": [len(grams.keys) for grams in model.state_.levels],
        "held_out_tokens": chosen.tokens,
        "held_out_perplexity": chosen.perplexity,
        "ladder": ladder,
        "weights": [
            [{"from_count": start, "weight": weight} for start, weight in level.items()]
            for level in model.weights_
        ],
    }


def training_report(
    model: NgramModel, text: Corpus, valid: Path | None, written: list[Path]
) -> Report:
    record = training_record(model, text)
    chosen = model.order is None
    how = ", chosen by code length," if chosen else ""
    headline = (
        f"A model of order {model.order_}{how} has perplexity "
        f"{record['held_out_perplexity']:,.1f} on the text that fitted its weights."
    )
    source = f"of {valid}" if valid else "split off, and counted afterwards"
    rare = f"; those seen under {model.min_count} times are <unk>" if model.min_count > 1 else ""
    rows = [
        ("Counted", f"{counted(record['words'], 'word')} in {counted(len(text), 'sentence')}"),
        ("Vocabulary", counted(record["vocabulary"], "word") + rare),
        ("Weights", f"{model.weights}, on {counted(record['held_out_tokens'], 'token')} {source}"),
        ("Stored", " and ".join(map(str, written)) or "nothing; --out MODEL keeps the model"),
    ]
    orders = []
    for rung in model.ladder_:
        sizes = (str(rung.order), f"{rung.weights:,}", f"{rung.bits:,.0f}")
        mark = "chosen" if chosen and rung.order == model.order_ else ""
        orders.append((*sizes, f"{rung.bits_per_word:.3f}", f"{rung.perplexity:,.1f}", mark))
    heads = ("order", "weights", "code length", "bits per word", "perplexity", "")
    opening: list[Block] = [
        Facts(rows),
        TableBlock(heads, orders, numeric=True),
        "This is no certificate. `errbound lm score` gives one, on fresh text.",
    ]
    return Report("Language model", headline, opening=opening)


def scoring_record(assessment: TextAssessment, text: Corpus) -> dict[str, Any]:
    scores, certificate, refusal = assessment
    record: dict[str, Any] = {
        "perplexity": scores.perplexity,
        "bits_per_word": scores.bits_per_word,
        "bits": float(scores.bits.sum()),
        "token_error": float(scores.wrong.mean()),
        "tokens": len(scores.bits),
        "unknown": int(scores.unknown.sum()),
        "sentences": len(text),
        "documents": text.document_count,
    }
    if certificate is None:
        return record | {"not_certified": refusal}
    return record | {"certificate": certificate.to_dict()}


def scoring_report(assessment: TextAssessment, text: Corpus) -> Report:
    scores, certificate, refusal = assessment
    headline = f"Perplexity is {scores.perplexity:,.1f} ({scores.bits_per_word:.3f} bits per word)."
    words = f"{counted(len(text.codes), 'word')} and {counted(len(text), 'sentence end')}"
    error = f"{percent(float(scores.wrong.mean()))} of all tokens"
    rows = [
        ("Scored", words),
        ("Unknown", f"{percent(scores.unknown.sum() / len(text.codes))} of the words"),
    ]
    if certificate is None:
        rows += [("Observed error", error), ("Not certified", str(refusal))]
        return Report("Language model", headline, opening=[Facts(rows)])
    mean = f"{percent(certificate.observed)} of the average {certificate.unit}"
    rows += [("Observed error", f"{mean}; {error}"), certified_on(certificate)]
    opening: list[Block] = [str(certificate), Facts(rows)]
    return Report("Language model", headline, [certificate], certificate.notices, opening)
