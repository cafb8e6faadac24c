"""`errbound predict`."""

import sys
from pathlib import Path

from errbound.cli import output
from errbound.wording import counted, listed


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    probabilities: bool = False,
    raw: bool = False,
) -> int:
    """Write a CSV with a column `prediction`, one row for each row of the data, in order.

    Parameters
    ----------
    model
        A file from `errbound fit --out`.
    data
        A CSV or TSV file. Columns are matched by name, and others are passed over.
    out
        Where to write. Without it, the CSV goes to stdout.
    probabilities
        Add a column for each class. The certificate is not about these.
    raw
        Write labels such as =1+1 as they are, though a spreadsheet would run them.
    """
    import numpy as np

    from errbound.cli.stored import features_for
    from errbound.io.delimited import read_cells
    from errbound.io.files import replacing, require_writable
    from errbound.io.model_file import load
    from errbound.io.predictions import as_formula_safe, to_csv
    from errbound.table import Categories

    if out is not None:
        require_writable(out, inputs=[model, data])
    classifier, cells = load(model, kind="classifier"), read_cells(data)
    table = features_for(classifier, cells, classifier._fitted.source)
    for guess in cells.guesses:
        output.say(f"Notice: {data}: {guess}.")

    fold_model, x = classifier._model(), classifier._encode(table)
    guesses = fold_model.predict(x)
    shown = guesses.levels if raw else tuple(map(as_formula_safe, guesses.levels))
    if changed := [a for a, b in zip(guesses.levels, shown, strict=True) if a != b]:
        output.say(f"Notice: {listed(changed)} get a leading apostrophe to stay text; see --raw.")
    shares = {}
    if probabilities:
        shares = {label: np.zeros(len(x)) for label in classifier._fitted.texts}
        shares |= zip(guesses.levels, fold_model.probabilities(x).T, strict=True)
    content = to_csv(Categories(guesses.codes, shown), shares)
    if out is None:
        sys.stdout.buffer.write(content)
    else:
        with replacing(out) as file:
            file.write(content)
        output.say(f"Wrote {counted(len(table), 'prediction')} to {out}.")
    return output.DONE
