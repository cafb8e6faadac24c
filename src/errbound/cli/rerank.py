"""`errbound rerank`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cyclopts import App

from errbound.cli import output, reporting
from errbound.cli.options import (
    Delta,
    Encoding,
    Independent,
    Input,
    Json,
    ModelGate,
    ModelOut,
    Query,
)
from errbound.errors import InputError
from errbound.wording import counted

if TYPE_CHECKING:
    from errbound.rerank.files import ListFile

rerank = App(name="rerank", help="Train, certify and apply rerankers over candidate lists.")


@rerank.command
def train(
    lists: Input,
    /,
    *,
    out: ModelOut = None,
    report: reporting.Option = None,
    method: str = "loglinear",
    criterion: str = "auto",
    setting: float | None = None,
    all_rows: bool = False,
    prior: str = "fitted",
    format: str | None = None,
    range: tuple[float, float] | None = None,
    base: str | None = None,
    query: Query = None,
    groups: Path | None = None,
    references: list[Path] | None = None,
    metric: str = "bleu",
    tokenize: str = "13a",
    lowercase: bool = False,
    certify_on: Path | None = None,
    certify_groups: Path | None = None,
    certify_references: list[Path] | None = None,
    independent: Independent = False,
    encoding: Encoding = None,
    delta: Delta = 0.05,
    require: ModelGate = None,
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
    ladder: bool = False,
    json: Json = False,
) -> int:
    """Learn to pick from candidate lists, and certify the top candidate's true loss.

    Parameters
    ----------
    lists
        SVMlight or LETOR lines, JSON Lines, or a Moses n-best list; gzipped or not.
    method
        loglinear, perceptron, boosting or maxmargin.
    criterion
        What chooses the setting: prequential, heldback, or one of the bounds occam, margin and
        sampled. auto is prequential, or with --all-rows margin.
    setting
        Fix the hyperparameter: the epochs, the rounds, or the strength of the prior.
    all_rows
        Hold out no fold. The bound that chose the model is its certificate.
    prior
        Of the margin bounds: fitted on half the lists, or zero.
    format
        svmlight, jsonl or moses, if the first line misleads.
    range
        The lowest and highest grade that could occur, for a graded loss. Without it a candidate
        of its list's top grade loses 0, and any other 1.
    base
        The feature that is the proposer's own score, higher being better.
    groups
        A file with each list's group, such as its document, on a line. Each group counts once.
    references
        The reference translations of an n-best list, one on a line. May be repeated.
    metric
        What scores a translation: bleu, chrf or ter.
    tokenize
        How bleu splits words: 13a, none, intl, zh or char.
    lowercase
        Ignore case when scoring translations.
    certify_on
        Other lists, to certify on. Then all of the first file trains.
    certify_groups
        The groups of those lists.
    certify_references
        The references of those lists. May be repeated.
    seed
        Seeds the folds. Keeping the best of several voids the certificate.
    jobs
        How many folds to fit at once; -1 is all. The model does not depend on it.
    scheduler
        The address of a Dask scheduler, to fit the folds on its workers.
    ladder
        Also list every setting that the kept model was chosen from, and its margins.
    """
    from msgspec.structs import asdict as fields

    from errbound.models import save
    from errbound.report.text import as_text
    from errbound.rerank.files import read_list_file
    from errbound.rerank.files.reading import ListOptions, Origin, SideFiles
    from errbound.rerank.method import choose_method
    from errbound.rerank.reporting import census, describe_ladder, describe_lists
    from errbound.rerank.reranker import CertifiedReranker
    from errbound.workers import on_cluster

    choose_method(method, criterion, setting, all_rows=all_rows, prior=prior, delta=delta)
    output.check_requirement(require)
    reading = ListOptions(format, range, base, metric, tokenize, lowercase)
    sources = [(lists, SideFiles(references or (), query, groups))]
    if certify_on is not None:
        sources.append((certify_on, SideFiles(certify_references or (), None, certify_groups)))
    elif certify_groups or certify_references:
        raise InputError("--certify-groups and --certify-references go with --certify-on; add it")
    inputs = [p for path, sides in sources for p in (path, *sides.paths)]
    output.check_output(out, inputs)
    reporting.check(report, inputs, out)
    files = [read_list_file(path, reading, sides, encoding=encoding) for path, sides in sources]
    for file in files:
        output.check_output(out, file.source.sides.paths)
        reporting.check(report, file.source.sides.paths)
        _tell(file)
    with on_cluster(scheduler, jobs) as workers, output.progress_bar("Fitting") as progress:
        model = CertifiedReranker(
            delta,
            seed,
            workers,
            method=method,
            criterion=criterion,
            setting=setting,
            all_rows=all_rows,
            prior=prior,
            independent=independent,
        )
        certifying = None if certify_on is None else files[1].lists
        model.fit(files[0].lists, certifying, progress=progress)
    model.set_params(n_jobs=jobs).note_file(
        Origin.of(reading, sources[-1][1]), files[-1].source.notices
    )
    for file in files:
        output.say(describe_lists(file.lists, file.source.content.path, file.format))

    met = output.meets(model.certificate_, require)
    stored = met and out is not None
    if met and out is not None:
        save(model, out)
    metrics = model.state_.own
    record = {
        "certificate": model.certificate_.to_dict(),
        "gain": None if model.gain_ is None else model.gain_.to_dict(),
        **{f"{name}_loss": loss for name, loss in fields(model.losses_).items()},
        "metrics": {name: fields(pair) for name, pair in model.metrics_.items()},
        "no_relevant": metrics.no_relevant if metrics and not metrics.loss else None,
        **census(files[-1].lists),
        "method": method,
        "criterion": model.criterion_,
        "fold": model.fold_,
        "margins": fields(model.margins_),
        "ladder": [asdict(rung) for rung in model.ladder_],
        "model": str(out) if stored else None,
    }
    text = as_text(model.describe())
    if ladder:
        text += f"\n\n{describe_ladder(model.fitted_)}"
    output.deliver(record, text, json, None)
    reporting.write(
        report, model, data=certify_on or lists, out=out if stored else None, require=require
    )
    return output.stored_or_not(out, met)


@rerank.command
def apply(
    model: Path,
    lists: Input,
    /,
    *,
    out: Path | None = None,
    write: Literal["winners", "texts", "lists"] = "winners",
    format: str | None = None,
    query: Query = None,
    raw: bool = False,
    encoding: Encoding = None,
) -> int:
    """Pick the top candidate of each list, or reorder the lists.

    Parameters
    ----------
    model
        A file from `errbound rerank train --out`.
    lists
        Lists with the same features. Their losses are not needed, and SVMlight grades are ignored.
    out
        Where to write. Without it, the output goes to stdout.
    write
        winners is a CSV of each list's name and its winner's place (from 0), score and text. texts
        is the winners' texts, one on a line. lists is the file's own lines, best first.
    format
        svmlight, jsonl or moses, if the first line misleads.
    raw
        In the CSV, write texts such as =1+1 as they are, though a spreadsheet would run them.
    """
    from errbound.io.files import replacing
    from errbound.models import load
    from errbound.rerank.files import read_list_file, writing
    from errbound.rerank.files.reading import ListOptions, SideFiles

    output.check_output(out, [model, lists, query])
    reranker = load(model, kind="reranker")
    reading = ListOptions(format, base=reranker.origin_.reading.base)
    file = read_list_file(lists, reading, SideFiles(query=query), judged=False, encoding=encoding)
    output.check_output(out, file.source.sides.paths)
    _tell(file)
    if write == "winners":
        winners = reranker.predict(file.lists)
        scores = reranker.state_.core.model.scores(file.lists)
        content = writing.winners_csv(file.lists, winners, scores.values, raw)
    else:
        if write == "texts":
            lines = writing.winning_texts(file.lists, reranker.predict(file.lists))
        else:
            lines = writing.reordered_lines(file, reranker.rank(file.lists))
        content = "".join(f"{line}\n" for line in lines).encode()
    if out is None:
        sys.stdout.buffer.write(content)
    else:
        with replacing(out) as target:
            target.write(content)
        output.say(f"Reranked {counted(len(file.lists), 'list')} into {output.named(out)}.")
    return output.DONE


def _tell(file: "ListFile") -> None:
    output.tell_guesses(file.source.content.path, file.source.guesses)
    output.notify(file.source.notices)
