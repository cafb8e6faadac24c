"""`errbound sample`."""

import sys
from contextlib import nullcontext
from pathlib import Path

from errbound.cli import output
from errbound.cli.options import AS_FOUND, Input, Reading
from errbound.wording import counted


def sample(
    pool: Input,
    /,
    *,
    confidence: str,
    rows: int,
    seed: int | None = None,
    out: Path | None = None,
    raw: bool = False,
    read_options: Reading = AS_FOUND,
) -> int:
    """Draw the rows to label, favouring those that the model is unsure of.

    Add a column of true labels to the file, keep all its lines, and give it to certify.

    Parameters
    ----------
    pool
        A table of the model's predictions, with no labels yet; - is stdin.
    confidence
        The column with the model's chance of being right, from 0 to 1.
    rows
        How many rows to draw. A row may be drawn more than once.
    seed
        Repeats an earlier draw. By default it is picked at random.
    out
        Where to write. Without it, the CSV goes to stdout.
    raw
        Write texts such as =1+1 as they are, though a spreadsheet would run them.
    """
    from errbound.io.files import replacing
    from errbound.results.files.samples import write_sample

    output.check_output(out, [pool])
    with nullcontext(sys.stdout.buffer) if out is None else replacing(out) as file:
        drawn = write_sample(pool, confidence, rows, seed, read_options, file, raw)
    different = len(set(drawn.rows.tolist()))
    output.say(
        f"Drew {counted(rows, 'row')} of {drawn.pool_rows:,}, {different:,} of them different, "
        f"with --seed {drawn.seed}. Label every line, and give the file to certify."
    )
    return output.DONE
