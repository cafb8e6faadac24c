"""`errbound verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from errbound.certificate import Certificate, certificates_in
from errbound.cli import output
from errbound.errors import InputError
from errbound.report.text import bullets, printable

if TYPE_CHECKING:
    from errbound.workflows.verification import Verification


def verify(
    file: Path,
    data: Path | None = None,
    /,
    *,
    target: str | None = None,
    group: str | None = None,
    require: float | None = None,
    json: bool = False,
) -> int:
    """Recompute a certificate's bound and, given the data, recount the model's errors.

    Parameters
    ----------
    file
        A model file, or a command's JSON. Every certificate in it is checked.
    data
        The table, lists or text that certified the model, or the results that were certified.
        Without it the check is arithmetic only.
    target
        The column of labels, if the model does not know its name.
    group
        The column of groups, if the model does not know its name.
    require
        Also exit with status 3 if the bound is worse than this.
    json
        Print one JSON object.
    """
    from errbound.workflows.verification import NOT_CHECKED

    result, certificates = _check(file, data, target, group)
    # Each figure of `certify` must meet a gate. Of a comparison, only the leader must.
    gated = [c for c in certificates if "source" in c.inputs] or certificates[:1]
    output.check_gate(gated, require)
    scope = "recounted" if result.recounted else "arithmetic only"
    unchecked = [*([] if result.recounted else ["that the counts are true"]), *NOT_CHECKED]
    if len(certificates) > 1:
        unchecked.append("any verdict or figure in the file that is not a certificate")
    if json:
        output.print_json(
            {
                "verified": bool(result),
                "scope": scope,
                "checked": result.checked,
                "faults": result.faults,
                "not_checked": unchecked,
                "certificate": result.certificate.to_dict(),
            }
        )
    else:
        headline = f"Verified ({scope}): {result.certificate}" if result else "Verification failed."
        lines = [
            *bullets("Wrong:", result.faults),
            *bullets("Checked:", result.checked),
            *bullets("Not checked:", unchecked),
            *bullets("Notices in the record:", result.certificate.notices),
        ]
        print(printable(headline), *lines, sep="\n")
    return output.gate(gated, require) if result else output.NOT_MET


def _check(
    file: Path, data: Path | None, target: str | None, group: str | None
) -> tuple["Verification", list[Certificate]]:
    """Return the result, and every certificate in the file."""
    from errbound.io.archive import looks_like_archive
    from errbound.io.files import read_bytes
    from errbound.workflows.records import verify_records

    if looks_like_archive(content := read_bytes(file)):
        result = _check_model(file, data, target, group)
        return result, [result.certificate]
    if not content.lstrip().startswith(b"{"):
        raise InputError(
            f"{file} is not an errbound model file or certificate; `errbound fit` makes them"
        )
    certificates = certificates_in(content)
    return verify_records(certificates, data), certificates


def _check_model(
    file: Path, data: Path | None, target: str | None, group: str | None
) -> "Verification":
    from errbound.io.model_file import kind_of, load_unchecked
    from errbound.workflows import verification

    model = load_unchecked(file)
    if data is None:
        return verification.verify(model)
    if (kind := kind_of(model)) == "classifier":
        return verification.verify(model, *_read_table(model, data, target, group))
    if target or group:
        raise InputError(f"--target and --group are for a classifier, and {file} holds a {kind}")
    return verification.verify(model, verification.checker_for(model).read_data(model, data))


def _read_table(model: Any, data: Path, target: str | None, group: str | None) -> tuple[Any, ...]:
    from errbound.cli.stored import features_for
    from errbound.io.delimited import read_cells
    from errbound.io.tables import read_roles
    from errbound.selection.fitted import Source

    stored, cells = model._fitted.source, read_cells(data)
    source = Source(target or stored.target, group or stored.group, stored.na)
    labels, groups = read_roles(cells, source)
    return features_for(model, cells, source), labels, groups
