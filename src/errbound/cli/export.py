"""`errbound export`."""

from pathlib import Path

from errbound.cli import output
from errbound.cli.options import AS_FOUND, Input, Json, Reading


def export(
    model: Path,
    data: Input,
    /,
    *,
    out: Path,
    target: str | None = None,
    group: str | None = None,
    json: Json = False,
    read_options: Reading = AS_FOUND,
) -> int:
    """Write one ONNX file that runs with onnxruntime alone, and certify that very file.

    It has an input for each column that the model reads, and outputs named as predict's columns.
    This needs the extra onnx.

    Parameters
    ----------
    model
        A file from `errbound fit --out`.
    data
        The table that the model was fitted to. The file is run on its certifying rows.
    out
        Where to write, such as model.onnx.
    target
        The column of labels, if the model does not know its name.
    group
        The column of groups, if the model does not know its name.
    """
    from errbound.models import load
    from errbound.tabular.export import exporting
    from errbound.tabular.files.table_file import TableFile

    output.check_output(out, [model, data])
    exporting.require_no_user_steps(model)
    file = TableFile(data, read_options)
    certificate = exporting.export(load(model), file, target, out, groups=group)
    if json:
        output.print_json({"certificate": certificate.to_dict()})
    else:
        print(certificate)
    output.say(f"Wrote {output.named(out)}. This certificate is from its own run, and is in it.")
    return output.DONE
