"""`errbound verify`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from errbound.cli import output
from errbound.cli.options import AS_FOUND, Input, Json, Reading, Several
from errbound.report.blocks import Block, Bullets, Report
from errbound.report.text import as_text

if TYPE_CHECKING:
    from errbound.verification import Verification


def verify(
    file: Path,
    data: Input | None = None,
    /,
    *more: Path,
    target: str | None = None,
    group: str | None = None,
    references: list[Path] | None = None,
    query: Path | None = None,
    groups: Path | None = None,
    qrels: Path | None = None,
    holdout: Path | None = None,
    trust: Several = None,
    require: float | None = None,
    json: Json = False,
    read_options: Reading = AS_FOUND,
) -> int:
    """Recompute a certificate's bound and, given the data, recount the model's errors.

    Parameters
    ----------
    file
        A model file, an exported one, a command's JSON, a report or a monitor's state.
        Every certificate in it is checked, and so are a comparison's verdict and a report's text.
    data
        The table, lists or text that certified the model, or the results that were certified or
        compared, or a selection's cache. Without it the check is arithmetic only.
    more
        The other files of a run or of a comparison.
    target
        The column of labels, if the model does not know its name.
    group
        The column of groups, if the model does not know its name.
    references
        For a reranker, the n-best list's references, if they are not beside it. May be repeated.
    query
        For a reranker, the file of list sizes, if it is not beside the lists.
    groups
        For a reranker, the file of groups, if it is not beside the lists.
    qrels
        For a TREC run, its judgements.
    holdout
        For a sealed hold-out's certificate, its folder, if that is not where it was.
    trust
        A class or function that the model's preprocessor or estimators may import and run in a
        recount. The refusal lists them. May be repeated.
    require
        Also exit with status 3 if the bound is worse than this.
    """
    from errbound import verification

    result = verification.verify(
        file,
        None if data is None else [data, *more],
        groups=None if data is None else groups,
        target=target,
        group=group,
        references=references or (),
        query=query,
        qrels=qrels,
        trusted=trust or (),
        holdout=holdout,
        **asdict(read_options),
    )
    gated = result.gated
    output.check_gate(gated, require)
    if json:
        output.print_json(result.to_dict())
    else:
        print(_describe(result))
    status = output.gate(gated, require) if result else output.NOT_MET
    if require is not None and status == output.DONE:
        for certificate in gated:
            output.say(f"Met: {output.beside_limit(certificate, require, met=True)}.")
    return status


def _describe(result: "Verification") -> str:
    headline = f"Verified ({result.scope}): {_claim(result)}" if result else "Verification failed."
    lists: list[Block] = [
        Bullets(result.faults, "Wrong:"),
        Bullets(result.checked, "Checked:"),
        Bullets(result.not_checked, "Not checked:"),
        Bullets(result.certificate.notices, "Notices in the record:"),
    ]
    return as_text(Report("Verification", headline, opening=lists))


def _claim(result: "Verification") -> str:
    from errbound.guarantee.claims import kind_of
    from errbound.guarantee.evidence.change import Change
    from errbound.guarantee.evidence.shift import Breach, Shift

    if kind_of(result.certificate) in (Shift, Breach):
        from errbound.tabular.monitoring.report import alarm_headline

        return alarm_headline(result.certificate)
    if kind_of(result.certificate) is Change:
        from errbound.results.monitor_report import change_headline

        return change_headline(result.certificate)
    if result.verdict or not result.others:
        return result.verdict or str(result.certificate)
    return f"all {1 + len(result.others):,} certificates. The main one: {result.certificate}"
