"""`errbound pcfg`: training a grammar, parsing, scoring and reranking."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from errbound.cli import output
from errbound.cli.options import (
    BettingSeed,
    Bound,
    Delta,
    Encoding,
    Input,
    Json,
    LossGate,
    RecordOut,
)
from errbound.errors import InputError
from errbound.wording import counted, quoted

if TYPE_CHECKING:
    from errbound.language.grammar.parser import Parser
    from errbound.language.grammar.treebank import Treebank
    from errbound.language.parsing.assessment import ParserAssessment

Vertical = Annotated[
    int | None,
    Parameter(help="Fix the vertical order: 1 is plain, 2 adds the parent, 3 the grandparent."),
]
Horizontal = Annotated[
    str | None,
    Parameter(help="Fix how many earlier siblings a child depends on: a number, or all."),
]
MaxWords = Annotated[
    int, Parameter(help="Longer sentences get a flat tree. The time is cubic in the length.")
]
Jobs = Annotated[int, Parameter(help="How many cores to parse on. -1 is all.")]
Scheduler = Annotated[
    str | None, Parameter(help="The address of a Dask scheduler whose workers are to parse.")
]

pcfg = App(name="pcfg", help="Train grammars, parse with them, and certify the parses.")


@pcfg.command(sort_key=0)
def train(
    treebank: Input,
    /,
    *,
    valid: Path | None = None,
    out: Path | None = None,
    criterion: Literal["description", "likelihood"] | None = None,
    vertical: Vertical = None,
    horizontal: Horizontal = None,
    max_words: MaxWords = 100,
    encoding: Encoding = None,
    json: Json = False,
) -> int:
    """Estimate a grammar by relative frequency, and choose how much context its rules get.

    Parameters
    ----------
    treebank
        Trees in Penn brackets: a file, or a folder of them.
    valid
        Other trees, whose likelihood chooses the orders. They are not counted in the grammar.
    out
        Where to store the grammar.
    criterion
        What chooses the orders: description length, or with --valid held-out likelihood.
    """
    from errbound.language.grammar.ladder import choose_grammar
    from errbound.language.parsing import reporting
    from errbound.models import save
    from errbound.report.text import as_text

    output.check_output(out, [treebank, valid])
    ladder = _orders(vertical, horizontal)
    trees = _read_trees(treebank, None, encoding).trees
    held_out = None if valid is None else _read_trees(valid, None, encoding).trees
    with output.progress_bar("Choosing a grammar") as progress:
        choice = choose_grammar(
            trees, held_out, criterion=criterion, max_words=max_words, progress=progress, **ladder
        )
    if out is None:
        output.say("Nothing was stored; pass --out MODEL to keep the grammar.")
    else:
        save(choice.grammar, out)
    record = {"trees": len(trees), **reporting.choice_record(choice)}
    output.deliver(record, as_text(reporting.choice_report(choice, len(trees))), json, None)
    return output.DONE


@pcfg.command(sort_key=1)
def parse(
    model: Path,
    text: Input,
    /,
    *,
    out: Path | None = None,
    k: int | None = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    encoding: Encoding = None,
) -> int:
    """Write a tree for every sentence, one a line.

    Parameters
    ----------
    model
        A file from `pcfg train` or `pcfg rerank`.
    text
        One sentence a line, with spaces between words and punctuation as in the treebank.
    out
        Where to write the trees, in place of stdout.
    k
        Write the grammar's k likeliest trees with their log probabilities, as JSON lines.
    """
    from errbound.io.files import replacing
    from errbound.language.grammar.model import Grammar
    from errbound.language.grammar.treebank import as_lines, k_best_lines, words_by_line
    from errbound.workers import on_cluster

    output.check_output(out, [model, text])
    parser = _load(model)
    if k is not None and not isinstance(parser, Grammar):
        raise InputError(
            f"--k lists a grammar's parses, and {model} is a reranking parser; omit it"
        )
    lines = words_by_line(text, encoding)
    sentences = [words for words in lines if words]
    with on_cluster(scheduler, jobs) as workers, output.progress_bar("Parsing") as progress:
        if k is not None and isinstance(parser, Grammar):
            lists = parser.k_best_lists(sentences, k, n_jobs=workers, progress=progress)
            numbers = [number for number, words in enumerate(lines, 1) if words]
            chunks = k_best_lines(numbers, lists)
        else:
            trees = iter(parser.parse(sentences, n_jobs=workers, progress=progress))
            chunks = as_lines(next(trees) if words else None for words in lines)
        if out is None:
            sys.stdout.flush()
            sys.stdout.buffer.writelines(chunks)
        else:
            with replacing(out) as file:
                file.writelines(chunks)
    return output.DONE


@pcfg.command(sort_key=2)
def score(
    model: Path,
    treebank: Input,
    /,
    *,
    documents: Path | None = None,
    loss: Literal["f1", "dependencies"] | None = None,
    candidates: int = 1,
    bound: Bound = "gaffke",
    seed: BettingSeed = 0,
    delta: Delta = 0.05,
    require: LossGate = None,
    out: RecordOut = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    encoding: Encoding = None,
    json: Json = False,
) -> int:
    """Score a parser against true trees, and bound its loss on new text.

    Parameters
    ----------
    model
        A file from `pcfg train` or `pcfg rerank`, or any parser's trees for the same words.
    treebank
        True trees that had no part in making the parser: a file, or a folder of documents.
    documents
        A table that divides the file into documents, with the columns document and trees.
    loss
        What is bounded: 1 - F1, or the share of wrong heads. By default f1, or a reranker's own.
    candidates
        How many parsers this one was picked from, on these trees. All must be fixed beforehand.
    """
    from errbound.language.parsing.assessment import score_parser
    from errbound.workers import on_cluster

    output.check_requirement(require)
    output.check_output(out, [model, treebank, documents])
    parser = _load(model) if _is_model(model) else _read_trees(model, None, encoding).trees
    truth = _read_trees(treebank, documents, encoding)
    with on_cluster(scheduler, jobs) as workers, output.progress_bar("Parsing") as progress:
        assessment = score_parser(
            parser,
            truth.trees,
            truth.documents,
            loss=loss,
            delta=delta,
            candidates=candidates,
            bound=bound,
            seed=seed,
            n_jobs=workers,
            progress=progress,
        )
    return _conclude(assessment, {}, (), require, json, out)


@pcfg.command(sort_key=3)
def rerank(
    treebank: Input,
    /,
    *,
    test: Path | None = None,
    documents: Path | None = None,
    out: Path | None = None,
    method: Literal["loglinear", "perceptron", "boosting", "maxmargin"] = "loglinear",
    setting: float | None = None,
    loss: Literal["f1", "dependencies"] = "f1",
    k: int = 50,
    folds: int = 10,
    vertical: Vertical = None,
    horizontal: Horizontal = None,
    max_words: MaxWords = 100,
    seed: int = 0,
    delta: Delta = 0.05,
    require: LossGate = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    encoding: Encoding = None,
    json: Json = False,
) -> int:
    """Go from a treebank to a grammar with a reranker of its parses, and certify the two.

    Parameters
    ----------
    treebank
        Trees in Penn brackets: a file, or a folder in which each file is a document.
    test
        Other trees, to certify on. Without them a quarter of the documents is set apart.
    documents
        A table that divides the files into documents, with the columns document and trees.
        With --test it needs a column split too, which names each file up to its first full stop.
    out
        Where to store the parser, for `pcfg parse`, `pcfg score` and `verify`.
    method
        How the reranker is trained.
    setting
        Fix the epochs, the rounds or the prior's strength, in place of searching.
    loss
        What is lowered and bounded: 1 - F1, or the share of wrong heads.
    k
        How many parses the grammar proposes for a sentence.
    folds
        Each of this many parts of the treebank is parsed by a grammar of the others.
    seed
        Seeds every random choice. Keeping the best of several voids the certificate.
    """
    from errbound.language.parsing import reporting
    from errbound.language.parsing.training import train_parser
    from errbound.models import save
    from errbound.workers import on_cluster

    output.check_requirement(require)
    output.check_output(out, [treebank, test, documents])
    ladder = _orders(vertical, horizontal)
    training = _read_trees(treebank, documents, encoding)
    certifying = None if test is None else _read_trees(test, documents, encoding)
    with on_cluster(scheduler, jobs) as workers:
        trained = train_parser(
            training.trees,
            training.documents,
            test=None if certifying is None else certifying.trees,
            test_documents=None if certifying is None else certifying.documents,
            max_words=max_words,
            k=k,
            folds=folds,
            method=method,
            setting=setting,
            loss=loss,
            delta=delta,
            seed=seed,
            n_jobs=workers,
            stages=output.progress_bar,
            **ladder,
        )
    if out is None:
        output.say("Nothing was stored; pass --out MODEL to keep the parser.")
    else:
        save(trained.parser, out)
    weights = len(trained.parser.keys)
    sizes = {"lists": trained.lists, "features": trained.features, "weights": weights}
    record = {
        "choice": reporting.choice_record(trained.choice),
        "reranker": {"method": method, "setting": trained.setting, "k": k, **sizes},
    }
    learned = f"{counted(weights, 'weight')} from {counted(trained.lists, 'list')}"
    facts = [
        ("Grammar", reporting.grammar_in_words(trained.choice)),
        ("Reranker", f"{learned} ({method}, {trained.setting})"),
    ]
    return _conclude(trained.assessment, record, facts, require, json, None)


def _is_model(path: Path) -> bool:
    from errbound.io.archive import looks_like_archive
    from errbound.io.content import Content

    return path.is_file() and looks_like_archive(Content(path).start(4))


def _load(path: Path) -> "Parser":
    from errbound.language.grammar.parser import Parser
    from errbound.models import KINDS, load

    if path.is_file() and not _is_model(path):
        raise InputError(f"{path} is not a model file; `errbound pcfg train --out` makes one")
    model = load(path)
    if not isinstance(model, Parser):
        held = KINDS[model.kind]
        raise InputError(f"{path} holds {held.noun}, not a grammar; use `errbound {held.command}`")
    return model


def _orders(vertical: int | None, horizontal: str | None) -> dict[str, Any]:
    """Return the options of `choose_grammar` that fix these orders."""
    fixed: dict[str, Any] = {} if vertical is None else {"vertical": [vertical]}
    if horizontal is None:
        return fixed
    if horizontal != "all" and not (horizontal.isdecimal() and len(horizontal) < 9):
        raise InputError(f"--horizontal cannot be {quoted(horizontal)}; give a number, or all")
    return fixed | {"horizontal": [None if horizontal == "all" else int(horizontal)]}


def _read_trees(path: Path, documents: Path | None, encoding: str | None) -> "Treebank":
    from errbound.language.grammar.treebank import read_treebank

    treebank = read_treebank(path, documents, encoding)
    output.tell_guesses(path, treebank.notes)
    return treebank


def _conclude(
    assessment: "ParserAssessment",
    record: dict[str, Any],
    facts: Sequence[tuple[str, str]],
    require: float | None,
    as_json: bool,
    out: Path | None,
) -> int:
    """Show an assessment with these additions, and return the exit status."""
    from errbound.language.parsing import reporting
    from errbound.report.text import as_text

    columns = assessment.columns
    output.notify(assessment.notices)
    scores = reporting.scores_record(columns, assessment.claims, assessment.by_sentence)
    report = reporting.scores_report(columns, assessment.claims, facts)
    output.deliver({**scores, "loss": assessment.loss, **record}, as_text(report), as_json, out)
    return output.gate([assessment.certificate], require)
