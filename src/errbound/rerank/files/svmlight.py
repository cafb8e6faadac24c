"""SVMlight and LETOR lines: `GRADE qid:ID INDEX:VALUE ... # text`, or a .query file for qid."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from errbound.arrays import Floats, Ints
from errbound.data.candidates import LARGEST
from errbound.errors import InputError
from errbound.rerank.files.reading import ListSource, ParsedLists, as_ints, not_a_number, number_in
from errbound.wording import counted, quoted

_BATCH = 2**23  # characters of features that are converted together


def parse(source: ListSource) -> ParsedLists:
    lines = list[int]()
    grades = list[float]()
    owners = list[int]()
    comments = list[str]()
    ids = dict[str, int]()
    bodies = list[str]()
    batches = []
    held = 0
    for number, line in source.lines():
        data, _, comment = line.partition("#")
        fields = data.split(None, 1)
        if not fields:
            continue
        grade = number_in(fields[0])
        if grade is None:
            raise source.fault(number, not_a_number("the grade", fields[0]))
        body = fields[1] if len(fields) > 1 else ""
        named = body.startswith("qid:")
        if named:
            query, *rest = body.split(None, 1)
            if query == "qid:":
                raise source.fault(number, "qid: has no value; write it as qid:7")
            owners.append(ids.setdefault(query[4:], len(ids)))
            body = rest[0] if rest else ""
        expected_owners = len(lines) + 1 if named else 0
        if len(owners) != expected_owners:
            raise source.fault(number, "some lines have a qid: and some do not; give one to each")
        lines.append(number)
        grades.append(grade)
        comments.append(comment.strip())
        bodies.append(body)
        held += len(body)
        if held > _BATCH:
            batches.append(_features(source, bodies, lines[-len(bodies) :]))
            bodies = []
            held = 0
    if not lines:
        raise InputError(
            f"{source.content.path} holds only comments; check that it is the right file"
        )
    if bodies:
        batches.append(_features(source, bodies, lines[-len(bodies) :]))
    if ids and source.sides.query:
        raise InputError(f"{source.content.path} has qid: on its lines; leave out --query")
    if ids:
        names = list(ids)
        places = as_ints(owners)
    else:
        sizes = _sizes(source, len(lines))
        names = list(map(str, range(len(sizes))))
        places = np.repeat(np.arange(len(sizes)), sizes)
    counts, columns, values = map(np.concatenate, zip(*batches, strict=True))
    del batches
    used = pl.Series(columns).unique().sort().to_numpy()
    indices = np.searchsorted(used, columns).astype(np.int32)
    ends = np.append(0, np.cumsum(counts))
    matrix = sparse.csr_array((values, indices, ends), shape=(len(lines), len(used)))
    texts = comments if any(comments) else None
    features = tuple(map(str, used.tolist()))
    return ParsedLists(
        matrix, features, as_ints(lines), places, names, np.array(grades), "grade", texts=texts
    )


def _features(source: ListSource, bodies: list[str], lines: list[int]) -> tuple[Ints, Ints, Floats]:
    """Return how many features each line has, then all their indices and values."""
    texts = pl.DataFrame({"token": bodies}, schema={"token": pl.String}).with_row_index("row")
    spaced = pl.col("token").str.replace_all("\t", " ", literal=True).str.split(" ")
    halves = pl.col("token").str.splitn(":", 2).struct
    table = (
        texts.with_columns(spaced)
        .explode("token")
        .filter(pl.col("token") != "")
        .with_columns(
            index=halves[0].cast(pl.UInt32, strict=False),
            value=halves[1].cast(pl.Float64, strict=False),
        )
    )
    sound = pl.col("index").is_not_null() & (pl.col("value").abs() <= LARGEST).fill_null(False)
    unsound = table.filter(~sound)
    if len(unsound):
        row, token, index, _ = unsound.row(0)
        if index is not None and ":" in token:
            cause = not_a_number(f"feature {index}", token.partition(":")[2])
        else:
            cause = f"{quoted(token)} is not INDEX:VALUE with a whole index below 2^32; mend it"
        raise source.fault(lines[row], cause)
    rows, columns = table["row"].to_numpy(), table["index"].to_numpy()
    keys = rows.astype(np.int64) << 32 | columns
    if np.any(keys[1:] <= keys[:-1]):
        keys = np.sort(keys)
        repeated = keys[1:][keys[1:] == keys[:-1]]
        if len(repeated):
            key = int(repeated[0])
            raise source.fault(lines[key >> 32], f"feature {key % 2**32} is given twice; keep one")
    return np.bincount(rows, minlength=len(bodies)), columns, table["value"].to_numpy()


def _sizes(source: ListSource, candidates: int) -> Ints:
    """Read the lists' sizes from the file named, or else from NAME.query beside the lists."""
    path = source.content.path
    bare = path.with_suffix("") if path.suffix in (".gz", ".bz2", ".xz") else path
    beside = (Path(f"{name}.query") for name in (path, bare))
    query = source.sides.query or next(filter(Path.is_file, beside), None)
    if query is None:
        raise InputError(
            f"{path} has no qid: on its lines and there is no {bare}.query; name the file of "
            "list sizes with --query"
        )
    source.sides = source.sides._replace(query=query)
    sizes = []
    for number, line in enumerate(source.side_lines(query), 1):
        text = line.strip()
        if text:
            if not (text.isascii() and text.isdigit() and len(text) < 12):
                raise InputError(
                    f"{query}, line {number:,}: {quoted(text)} is not a list's size; mend it"
                )
            sizes.append(int(text))
    if sum(sizes) != candidates:
        raise InputError(
            f"the sizes in {query} add up to {sum(sizes):,}, and {path} has "
            f"{counted(candidates, 'candidate')}; use the .query file that belongs to it"
        )
    return as_ints(sizes)
