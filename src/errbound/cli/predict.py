"""`errbound predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path

from errbound.cli import output
from errbound.cli.options import AS_FOUND, Input, Reading, Several
from errbound.wording import counted


def predict(
    model: Path,
    data: Input,
    /,
    *,
    out: Path | None = None,
    keep: Several = None,
    probabilities: bool = False,
    raw: bool = False,
    read_options: Reading = AS_FOUND,
) -> int:
    """Write a CSV with a column `prediction`, one row for each row of the data, in order.

    A regressor adds `lower` and `upper`, the ends of each row's interval.

    Parameters
    ----------
    model
        A file from `errbound fit --out`.
    data
        A table of any size; - is stdin. Columns are matched by name, and others are passed over.
    out
        Where to write. Without it, the CSV goes to stdout.
    keep
        A column to copy into the output, such as an identifier. May be repeated.
    probabilities
        Add a column for each class. The certificate is not about these.
    raw
        Write texts such as =1+1 as they are, though a spreadsheet would run them.
    """
    from errbound.io.files import replacing
    from errbound.models import load_to_predict
    from errbound.tabular.files.features import Features, write_predictions

    output.check_output(out, [model, data])
    fitted = load_to_predict(model)
    features = Features(fitted.schema, fitted.model, data, read_options, keep_empty=True)
    with nullcontext(sys.stdout.buffer) if out is None else replacing(out) as file:
        rows = write_predictions(fitted, features, file, keep or (), probabilities, raw)
    output.tell_guesses(data, features.guesses())
    if out is not None:
        output.say(f"Wrote {counted(rows, 'prediction')} to {output.named(out)}.")
    return output.DONE
