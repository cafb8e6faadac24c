"""The results that promptfoo writes, one JSON object for each test, prompt and provider."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from errbound.errors import InputError
from errbound.io.tables.account import (
    Account,
    Answers,
    LogTable,
    digest_of,
    objects_in,
    with_account,
)
from errbound.io.tables.cells import Cells, Reading, join
from errbound.io.tables.dataset import Dataset, Log
from errbound.io.tables.objects import flat, to_cells

TEST = "test case"  # a column that is added: equal for the repeats of one test
_MODEL_COLUMNS = ("provider.label", "provider.id", "promptIdx")
_MODEL = "model"  # a column that is added: the provider, with the prompt's index if it has several
_REPEAT = "repeat"  # likewise, if a model takes some test more than once
_ERROR = "2"  # the "failureReason" of a call that gave no answer


def is_result(entry: Mapping[str, Any]) -> bool:
    return "testIdx" in entry and "promptIdx" in entry


def test_of(entry: Mapping[str, Any]) -> str:
    """Name a result's test by its variables, since --repeat gives each repeat a new index.

    Variables that start with two underscores are promptfoo's own, and change between repeats.
    """
    case = entry.get("testCase")
    variables = case.get("vars") if isinstance(case, dict) else None
    variables = variables or entry.get("vars")
    if isinstance(variables, dict):
        variables = {name: value for name, value in variables.items() if name[:2] != "__"}
    text = json.dumps(variables or case or entry["testIdx"], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def promptfoo_log(names: Collection[str]) -> Log:
    models = tuple(name for name in _MODEL_COLUMNS if name in names)
    return Log(clusters=(TEST,), model_columns=models, about_items="vars.")


def is_document(whole: Mapping[str, Any]) -> bool:
    """Tell the file that `promptfoo eval -o FILE.json` writes."""
    summary = _summary(whole)
    entries = summary.get("results")
    if not isinstance(entries, list):
        return False
    lists_results = any(isinstance(entry, dict) and is_result(entry) for entry in entries[:1])
    return lists_results or {"stats", "version", "timestamp"} <= set(summary)


def _summary(whole: Mapping[str, Any]) -> Mapping[str, Any]:
    inner = whole.get("results")
    return inner if isinstance(inner, dict) else whole


def read_document(reading: Reading, whole: Mapping[str, Any]) -> LogTable:
    summary = _summary(whole)
    entries = summary["results"]
    if not entries or not all(isinstance(entry, dict) and is_result(entry) for entry in entries):
        raise InputError(
            f"{reading.path} lists no results with a testIdx and a promptIdx; run it with a "
            "recent promptfoo"
        )
    stats = summary["stats"] if isinstance(summary.get("stats"), dict) else {}
    counts = [stats.get(name, 0) for name in ("successes", "failures", "errors")]
    passed = sum(entry.get("success") is True for entry in entries)
    are_stated = "successes" in stats and all(isinstance(count, int) for count in counts)
    if are_stated and (counts[0], sum(counts)) != (passed, len(entries)):
        raise InputError(
            f"{reading.path} states that {counts[0]:,} of {sum(counts):,} results passed, and "
            f"lists {passed:,} of {len(entries):,}; export the whole evaluation again"
        )
    reading.noun = "result"
    records = [flat(entry) | {TEST: test_of(entry)} for entry in entries]
    return _table(to_cells(reading, records, range(1, len(records) + 1)), lambda: entries)


def accounted(results: Dataset) -> LogTable:
    """Add to the rows of a JSON Lines file what is known of promptfoo's columns."""
    cells = join(results.reading, results.names, list(results.source(results.names, ())))
    table = _table(cells, partial(objects_in, results.reading))
    table.unusable = results.unusable
    return table


def _table(cells: Cells, entries: Callable[[], Iterable[Mapping[str, Any]]]) -> LogTable:
    frame = pl.DataFrame({name: cells.text(name) for name in cells.columns})

    def column(name: str) -> pl.Expr:
        return pl.col(name) if name in cells.columns else pl.lit(None, pl.String)

    frame = frame.with_columns(
        pl.coalesce(column("provider.label"), column("provider.id"), pl.lit("prompt")).alias(_MODEL)
    )
    prompt = pl.col("promptIdx")
    numbered = pl.when(prompt.n_unique().over(_MODEL) > 1).then(pl.col(_MODEL) + " #" + prompt)
    frame = frame.with_columns(numbered.otherwise(pl.col(_MODEL)).alias(_MODEL))
    repeat = pl.col("testIdx").cast(pl.Int64, strict=False).rank("dense").over(_MODEL, TEST)
    if frame.select((repeat > 1).any()).item():
        frame = frame.with_columns(repeat.cast(pl.String).alias(_REPEAT))

    # A call that failed, or was answered from the cache, is logged as fast and free.
    amounts = [n for n in cells.columns if n in ("latencyMs", "cost") or n[:11] == "tokenUsage."]
    failed = column("failureReason").eq_missing(_ERROR)
    unmeasured = failed | column("response.cached").eq_missing("True")
    frame = frame.with_columns(pl.when(~unmeasured).then(pl.col(n)).alias(n) for n in amounts)

    scores = [n for n in cells.columns if n == "score" or n.startswith("namedScores.")]
    log = promptfoo_log(cells.columns)._replace(
        metrics=("success",) if "success" in cells.columns else (),
        others=tuple(scores),
        model_columns=(_MODEL,),
    )
    account = Account(
        "promptfoo",
        higher_is_better={"success": True, "score": True} | dict.fromkeys(amounts, False),
        answers=lambda: _answers(entries()),
        paired_by=TEST,
        model_column=_MODEL,
    )
    return with_account(Dataset.of(replace(cells, columns=frame.to_dict())), log, account)


def _answers(entries: Iterable[Mapping[str, Any]]) -> Answers:
    assertions: dict[str, set[str]] = {}
    for entry in entries:
        case = entry.get("testCase")
        if is_result(entry) and isinstance(case, dict):
            digest = digest_of([case.get("assert") or [], case.get("threshold")])
            assertions.setdefault(test_of(entry), set()).add(digest)
    return {"assertions": {test: " ".join(sorted(each)) for test, each in assertions.items()}}
