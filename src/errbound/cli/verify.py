"""`errbound verify`."""

from pathlib import Path
from typing import TYPE_CHECKING

from errbound.certificate import Certificate
from errbound.cli import output
from errbound.errors import InputError
from errbound.report.text import bullets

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
        A model file, or a certificate as JSON.
    data
        The table that the model was fitted to. Without it the check is arithmetic only.
    target
        The column of labels, if the model does not know its name.
    group
        The column of groups, if the model does not know its name.
    require
        Also exit with status 3 if the bound is above this share.
    json
        Print one JSON object.
    """
    from errbound.workflows.verification import NOT_CHECKED

    output.check_requirement(require)
    result = _check(file, data, target, group)
    scope = "recounted" if result.recounted else "arithmetic only"
    unchecked = NOT_CHECKED if result.recounted else ("that the counts are true", *NOT_CHECKED)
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
            *bullets("Notices from the fit:", result.certificate.notices),
        ]
        print(headline, *lines, sep="\n")
    return output.DONE if result and output.meets(result.certificate, require) else output.NOT_MET


def _check(file: Path, data: Path | None, target: str | None, group: str | None) -> "Verification":
    from errbound.io.archive import looks_like_archive
    from errbound.io.files import read_bytes
    from errbound.workflows import verification

    if not looks_like_archive(content := read_bytes(file)):
        if not content.lstrip().startswith(b"{"):
            raise InputError(
                f"{file} is not an errbound model file or certificate; `errbound fit` makes them"
            )
        return verification.verify(Certificate.from_json(content), data)

    from errbound.cli.stored import features_for
    from errbound.io.delimited import read_cells
    from errbound.io.model_file import load_unchecked
    from errbound.io.tables import read_roles
    from errbound.selection.fitted import Source

    model = load_unchecked(file)
    if data is None:
        return verification.verify(model)
    stored, cells = model._fitted.source, read_cells(data)
    source = Source(target or stored.target, group or stored.group, stored.na)
    labels, groups = read_roles(cells, source)
    return verification.verify(model, features_for(model, cells, source), labels, groups)
