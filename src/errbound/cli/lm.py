"""`errbound lm`."""

from pathlib import Path
from typing import Literal

from cyclopts import App

from errbound.cli import output
from errbound.cli.options import BettingSeed, Bound, Delta, Json, RecordOut
from errbound.errors import InputError

lm = App(name="lm", help="Train and score n-gram language models.")


@lm.command(sort_key=0)
def train(
    text: Path,
    /,
    *,
    valid: Path | None = None,
    out: Path | None = None,
    arpa: Path | None = None,
    order: int | None = None,
    max_order: int = 6,
    weights: Literal["bucketed", "fixed"] = "bucketed",
    min_count: int = 2,
    seed: int = 0,
    json: Json = False,
) -> int:
    """Count n-grams, and interpolate them with weights fitted on held-out text.

    Parameters
    ----------
    text
        One sentence a line, with words parted by white space. It may be gzipped.
    valid
        Other text, to fit the weights and choose the order. Without it a part is split off.
    out
        Where to store the model.
    arpa
        Where to write the model in the ARPA format too.
    order
        The length of the longest n-gram. Without it the order is chosen by code length.
    max_order
        The highest order that may be chosen.
    weights
        A weight for each bucket of context counts, or one fixed weight for each length.
    min_count
        Words seen less often than this become the unknown symbol.
    seed
        Seeds the choice of the part that is split off.
    """
    from errbound.language.ngram import reporting
    from errbound.language.ngram.files import read_corpus, write_arpa
    from errbound.language.ngram.model import NgramModel, Options
    from errbound.models import save
    from errbound.report.text import as_text

    model = NgramModel(
        order, max_order=max_order, weights=weights, min_count=min_count, random_state=seed
    )
    Options.checked(**model.get_params())
    written = _check_outputs([out, arpa], [text, valid])
    corpus = read_corpus(text)
    model.fit(corpus, None if valid is None else read_corpus(valid))
    if out is not None:
        save(model, out)
    if arpa is not None:
        write_arpa(model, arpa)
    if json:
        if not written:
            output.say("Nothing was stored; --out MODEL keeps the model.")
        output.print_json(reporting.training_record(model, corpus))
    else:
        print(as_text(reporting.training_report(model, corpus, valid, written)))
    return output.DONE


@lm.command(sort_key=1)
def score(
    model: Path,
    text: Path,
    /,
    *,
    unit: Literal["sentence", "document"] | None = None,
    candidates: int = 1,
    bound: Bound = "gaffke",
    seed: BettingSeed = 0,
    delta: Delta = 0.05,
    require: float | None = None,
    sentences: Path | None = None,
    out: RecordOut = None,
    json: Json = False,
) -> int:
    """Report perplexity on a text, and certify next-word error if the text is fresh.

    Parameters
    ----------
    model
        A file from `errbound lm train --out`.
    text
        One sentence a line, prepared like the training text. An empty line ends a document.
    unit
        What was drawn independently. By default the document, if the text has several.
    candidates
        How many models this one was picked from, on this text. All must be fixed beforehand.
    require
        Exit with status 3 unless next-word error is proven at most this.
    sentences
        Where to write each sentence's bits and error, as CSV.
    """
    from errbound.guarantee.evidence.mean import BoundOptions
    from errbound.language.ngram import reporting
    from errbound.language.ngram.assessment import assess
    from errbound.language.ngram.files import read_corpus, write_sentence_scores
    from errbound.models import load
    from errbound.report.text import as_text

    options = BoundOptions.checked(delta, candidates, two_sided=False, bound=bound, seed=seed)
    output.check_requirement(require)
    _check_outputs([out, sentences], [model, text])
    fitted = load(model, kind="ngram")
    corpus = read_corpus(text)
    assessment = assess(fitted, corpus, options, unit)
    certificate = assessment.certificate
    if certificate is None:
        advice = "Its scores are too optimistic; score fresh text."
        output.notify([f"No certificate: {assessment.refusal}. {advice}"])
    else:
        output.notify(certificate.notices)
    if sentences is not None:
        write_sentence_scores(corpus, assessment.scores, sentences)
    record = reporting.scoring_record(assessment, corpus)
    output.deliver(record, as_text(reporting.scoring_report(assessment, corpus)), json, out)
    return output.gate([certificate], require)


@lm.command(sort_key=2)
def export(model: Path, /, *, arpa: Path) -> int:
    """Write a stored model in the ARPA format, which KenLM reads.

    Parameters
    ----------
    model
        A file from `errbound lm train --out`.
    arpa
        The file to write. A name that ends in .gz is compressed.
    """
    from errbound.language.ngram.files import write_arpa
    from errbound.models import load

    output.check_output(arpa, [model])
    write_arpa(load(model, kind="ngram"), arpa)
    output.say(f"Wrote {arpa}.")
    return output.DONE


def _check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> list[Path]:
    """Return the files that will be written."""
    named = [path for path in outputs if path is not None]
    for path in named:
        output.check_output(path, inputs)
    if len({path.resolve() for path in named}) < len(named):
        raise InputError(f"{named[0]} is named for two outputs; give each its own file")
    return named
