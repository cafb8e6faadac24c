"""Inspect's evaluation logs, as a table with a row for each epoch of each sample."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from errbound.errors import InputError
from errbound.io import zipped
from errbound.io.content import Content
from errbound.io.tables.cells import Reading
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.inspect_scores import InspectScores, SampleEpoch, score_columns
from errbound.io.tables.objects import as_name, as_text, flat
from errbound.wording import quoted

# A large sample is a folder, with its transcript in entries of their own.
_IN_FOLDER = re.compile(r"(.*_epoch_\d+/)(.*)")


def is_document(whole: Mapping[str, Any]) -> bool:
    """Tell a log of a whole run from one row."""
    is_inspects = "status" in whole and isinstance(whole.get("eval"), dict)
    return is_inspects or {"results", "configs"} <= set(whole)


def read_document(reading: Reading, whole: Mapping[str, Any]) -> Dataset:
    if "eval" not in whole:
        raise InputError(
            f"{reading.path} holds only totals; give the file that --log_samples writes"
        )
    return _inspect(reading, whole, whole.get("samples") or [], whole.get("reductions"))


def read_eval(reading: Reading, content: Content) -> Dataset:
    """Read Inspect's zipped form, one sample at a time."""
    with zipped.opened(content) as bundle:
        # A sample that was run again is appended under its old name, and the last one counts.
        names = dict.fromkeys(bundle.namelist())
        if "header.json" not in names:
            raise InputError(
                f"{reading.path} is not a finished Inspect log; give one, or a table as CSV or "
                "Parquet"
            )

        def entry(name: str) -> Any:
            return json.loads(zipped.read_entry(bundle, name)) if name in names else None

        def samples() -> Iterator[Any]:
            for name in names:
                if not (name.startswith("samples/") and name.endswith(".json")):
                    continue
                match = _IN_FOLDER.fullmatch(name)
                if not match:
                    yield entry(name)
                elif match[2] == "sample.json":
                    yield entry(name) | {"metadata": entry(f"{match[1]}metadata.json")}

        return _inspect(reading, entry("header.json"), samples(), entry("reductions.json"))


def _inspect(reading: Reading, header: Any, entries: Iterable[Any], reductions: Any) -> Dataset:
    reading.noun = "sample"
    try:
        if header["status"] != "success":
            raise InputError(
                f"{reading.path} has status {quoted(header['status'])}, and the samples that "
                "finished are no fair sample; complete the run with `inspect eval-retry`"
            )
        samples = [*map(_sample, entries)]
        results = header.get("results") or {}
        _require_all(reading, header, samples)
        # The log's own order can be that of finishing, which depends on the results.
        samples.sort(key=lambda sample: (len(sample.id), sample.id, str(sample.epoch)))
        config = header["eval"].get("config") or {}
        model = header["eval"].get("model")
        reductions = reductions or results.get("sample_reductions") or []
        run = InspectScores(
            reading,
            samples,
            _reducers(config, results),
            {} if any(sample.edited for sample in samples) else _reduced(reductions),
            _stated(results),
        )
        table = run.table(model and str(model), config.get("epochs") not in (None, 1))
        table.log = table.log._replace(
            task=as_text(header["eval"].get("task")),
            clusters=_clusters(header, table.names),
            about_items="metadata.",
        )
        return table
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{reading.path} is not a whole Inspect log ({error!r}); get a fresh copy"
        ) from None


def _clusters(header: Any, names: Collection[str]) -> tuple[str, ...]:
    """Return the columns by which any of the log's metrics clusters its standard error."""
    keys = []
    pending = [header["eval"].get("scorers"), header["eval"].get("metrics")]
    pending.append((header.get("results") or {}).get("scores"))
    for part in pending:
        if isinstance(part, list):
            pending += part
        elif isinstance(part, dict):
            pending += part.values()
            keys += [(part.get(name) or {}).get("cluster") for name in ("options", "params")]
    columns = [as_name(f"metadata.{key}") for key in keys if isinstance(key, str)]
    return tuple(name for name in dict.fromkeys(columns) if name in names)


def _require_all(reading: Reading, header: Any, samples: list[SampleEpoch]) -> None:
    path = reading.path
    results = header.get("results") or {}
    invalid = sum(sample.invalid for sample in samples)
    if invalid or header.get("invalidated"):
        raise InputError(
            f"{invalid or 'some'} of the {len(samples)} samples in {path} are marked invalid, and "
            "the rest are no fair sample; run them again with `inspect eval-retry`"
        )
    if (results.get("early_stopping") or {}).get("early_stops"):
        raise InputError(
            f"{path} stopped some samples early, going by their results; run it without early "
            "stopping"
        )
    promised = results.get("total_samples", 0)
    logged = results.get("logged_samples")
    held = len(samples) if logged is None else min(logged, len(samples))
    if held < max(promised, 1):
        raise InputError(f"{path} holds {held} of its {promised} samples; log them all")


def _sample(sample: Mapping[str, Any]) -> SampleEpoch:
    question = sample.get("input")
    scores = sample.get("scores") or {}
    if isinstance(question, list):  # messages carry random ids
        question = [message.get("content") for message in question]
    fields = flat({"metadata": sample.get("metadata") or {}})
    fields["fingerprint"] = hashlib.sha256(json.dumps(question).encode()).hexdigest()
    return SampleEpoch(
        str(sample["id"]),
        int(sample.get("epoch", 1)),
        fields,
        score_columns({name: score["value"] for name, score in scores.items()}),
        failed=bool(sample.get("error")),
        invalid=sample.get("invalidation") is not None,
        edited=any(score.get("history") for score in scores.values()),
    )


def _reducers(config: Mapping[str, Any], results: Mapping[str, Any]) -> list[str]:
    """Return the reducers' names. With none at all, Inspect takes the mean of every epoch."""
    named = config.get("epochs_reducer") or []
    used = [score.get("reducer") for score in results.get("scores") or []]
    names = [*([named] if isinstance(named, str) else named), *filter(None, used)]
    return [*dict.fromkeys(name.removeprefix("inspect_ai/") for name in names)] or ["mean"]


def _reduced(reductions: Any) -> dict[tuple[str, str, str], Any]:
    """Return the scores as Inspect reduced them, by column, reducer and sample."""
    return {
        (name, part.get("reducer") or "mean", str(score.get("sample_id"))): value
        for part in reductions
        for score in part["samples"]
        for name, value in score_columns({part["scorer"]: score["value"]}).items()
    }


def _stated(results: Mapping[str, Any]) -> dict[tuple[str, str], float]:
    """Return the log's own mean scores, by column and reducer."""
    means = {}
    for score in results.get("scores") or []:
        name = score.get("name")
        metrics = score.get("metrics") or {}
        column = name if score.get("scorer", name) == name else f"{score['scorer']}.{name}"
        value = (metrics.get("accuracy") or metrics.get("mean") or {}).get("value")
        if isinstance(value, int | float):
            means[column, score.get("reducer") or "mean"] = float(value)
    return means
