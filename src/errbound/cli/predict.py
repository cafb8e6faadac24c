"""`errbound predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path

from errbound.cli import output
from errbound.cli.options import AS_FOUND, Input, Reading, Several
from errbound.errors import InputError
from errbound.wording import counted


def predict(
    model: Path,
    data: Input,
    /,
    *,
    out: Path | None = None,
    keep: Several = None,
    probabilities: bool = False,
    reasons: int | None = None,
    label: str | None = None,
    raw: bool = False,
    trust: Several = None,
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
    reasons
        Add this many columns that most move each row's probability or number: reason_1 with its
        Shapley value effect_1, and so on. The certificate is not about these.
    label
        The class that the reasons are for. By default it is the goal's positive class, or else
        the second of two, or else each row's predicted class.
    raw
        Write texts such as =1+1 as they are, though a spreadsheet would run them.
    trust
        A class or function that the model's preprocessor or estimators may import and run. The
        refusal lists them. May be repeated.
    """
    from errbound.bounds import checks
    from errbound.io.files import replacing
    from errbound.models import load_to_predict
    from errbound.tabular.files.features import Features, write_predictions
    from errbound.tabular.reasons.explanation import Explainer, output_name

    if reasons is not None:
        checks.count("--reasons", reasons, low=1)
    elif label is not None:
        raise InputError("--label names the class that reasons are for; add --reasons K")
    output.check_output(out, [model, data])
    fitted = load_to_predict(model, trust or ())
    explainer = Explainer(fitted, label) if reasons else None
    features = Features(
        fitted.schema, fitted.model, data, read_options, keep_empty=True, copying=bool(keep)
    )
    with nullcontext(sys.stdout.buffer) if out is None else replacing(out) as file:
        rows = write_predictions(
            fitted, features, file, keep or (), probabilities, raw, explainer, reasons or 0
        )
    output.tell_guesses(data, features.guesses())
    if explainer:
        output.say(f"The effects are on {output_name(fitted, explainer.place)}.")
    if out is not None:
        output.say(f"Wrote {counted(rows, 'prediction')} to {output.named(out)}.")
    return output.DONE
