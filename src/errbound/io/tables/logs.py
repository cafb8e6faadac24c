"""Inspect's evaluation logs, as a table with a row for each epoch of each sample."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from errbound.data.spelling import trimmed
from errbound.errors import InputError
from errbound.io import zipped
from errbound.io.content import Content
from errbound.io.legacy import EarlierRules
from errbound.io.tables import harness, promptfoo
from errbound.io.tables.account import (
    Account,
    Answers,
    Attempt,
    LogTable,
    UnfinishedError,
    digest_of,
    model_with,
    with_account,
)
from errbound.io.tables.cells import Reading
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.inspect_scores import InspectScores, SampleEpoch, score_columns
from errbound.io.tables.numbers import GAPS
from errbound.io.tables.objects import Record, as_name, as_text, flat
from errbound.wording import quoted

# A large sample is a folder, with its transcript in entries of their own.
_IN_FOLDER = re.compile(r"(.*_epoch_\d+/)(.*)")
_TIMES = ("total_time", "working_time")  # in seconds
_USAGE = ("input_tokens", "output_tokens", "total_tokens", "reasoning_tokens", "total_cost")
# Inspect's metrics that describe the scores, and are no figure of merit.
_SPREADS = {"std", "var", "ci", "ci_wilson", "bootstrap_std", "frequency", "krippendorff_alpha"}


def is_document(whole: Mapping[str, Any]) -> bool:
    """Tell a log of a whole run from one row."""
    is_inspects = "status" in whole and isinstance(whole.get("eval"), dict)
    return is_inspects or harness.is_totals(whole) or promptfoo.is_document(whole)


def accounted(dataset: Dataset) -> Dataset:
    """Return a table, with its account of itself if its rows are those of a known log."""
    if isinstance(dataset, LogTable) or isinstance(dataset.reading.read_options, EarlierRules):
        return dataset
    if dataset.log.item == "doc_id":
        return harness.accounted(dataset)
    if promptfoo.TEST in dataset.log.clusters:
        return promptfoo.accounted(dataset)
    return dataset


def read_document(reading: Reading, whole: Mapping[str, Any]) -> Dataset:
    if promptfoo.is_document(whole):
        return promptfoo.read_document(reading, whole)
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

        def entry(name: str) -> Any:
            return json.loads(zipped.read_entry(bundle, name)) if name in names else None

        if "header.json" not in names:
            raise _unfinished(
                entry("_journal/start.json"),
                f"{reading.path} is not a finished Inspect log; give one, or a table as CSV or "
                "Parquet",
            )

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
    is_earlier = isinstance(reading.read_options, EarlierRules)
    try:
        if header["status"] != "success":
            raise _unfinished(
                header,
                f"{reading.path} has status {quoted(header['status'])}, and the samples that "
                "finished are no fair sample; complete the run with `inspect eval-retry`",
            )
        samples = [*map(_sample, entries)]
        names = {sample.id: str(sample.id) for sample in samples}
        if not is_earlier:
            names = _names_of(names)
        samples = [sample._replace(id=names[sample.id]) for sample in samples]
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
            {} if any(sample.edited for sample in samples) else _reduced(reductions, names),
            _stated(results, is_earlier),
            binding=not is_earlier,
        )
        table = run.table(model and str(model), config.get("epochs") not in (None, 1))
        table.log = table.log._replace(
            task=as_text(header["eval"].get("task")),
            clusters=_clusters(header, table.names),
            about_items="metadata.",
        )
        if is_earlier:
            return table
        return with_account(table, table.log, _account(header, samples, table))
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{reading.path} is not a whole Inspect log ({error!r}); get a fresh copy"
        ) from None


def _attempt(header: Any, is_whole: bool = False) -> Attempt | None:
    about = header.get("eval") if isinstance(header, dict) else None
    if not isinstance(about, dict) or not about.get("task_id"):
        return None
    try:
        created = datetime.fromisoformat(about["created"]).timestamp()
    except (KeyError, TypeError, ValueError):
        created = 0.0
    eval_id = about.get("eval_id") or about.get("run_id") or header.get("status")
    return Attempt(str(about["task_id"]), str(eval_id), created, is_whole)


def _unfinished(header: Any, message: str) -> UnfinishedError:
    error = UnfinishedError(message)
    error.attempt = _attempt(header)
    return error


def _account(header: Any, samples: Sequence[SampleEpoch], table: Dataset) -> Account:
    about = header["eval"]
    scores = (*table.log.metrics, *table.log.others)
    amounts = [name for name in (*_TIMES, *_USAGE) if name not in scores]
    arguments = about.get("task_args") or {}

    def answers() -> Answers:
        return {
            "target": {sample.id: sample.target for sample in samples},
            "choices": {sample.id: sample.choices for sample in samples},
        }

    return Account(
        "Inspect",
        table.log.model and model_with(table.log.model, about.get("model_args") or {}),
        higher_is_better=dict.fromkeys(amounts, False),
        arguments={
            name: value if isinstance(value, str) else json.dumps(value, sort_keys=True)
            for name, value in arguments.items()
        },
        attempt=_attempt(header, is_whole=not any(sample.failed for sample in samples)),
        answers=answers,
    )


def _names_of(ids: Collection[Any]) -> dict[Any, str]:
    """Spell each id so that no reading of cells can take it for another, or for a gap.

    Text is put in quotes if it might be: "1.0", " a", "NA", and "1" beside the number 1.
    """
    numbers = {str(each) for each in ids if not isinstance(each, str)}
    names = {}
    for each in ids:
        text = str(each)
        is_altered = trimmed(text) != text or text.lower() in GAPS or text.startswith('"')
        is_doubtful = is_altered or (isinstance(each, str) and text in numbers)
        names[each] = json.dumps(each) if is_doubtful else text
    return names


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
        raise _unfinished(
            header,
            f"{invalid or 'some'} of the {len(samples)} samples in {path} are marked invalid, and "
            "the rest are no fair sample; run them again with `inspect eval-retry`",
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
        raise _unfinished(header, f"{path} holds {held} of its {promised} samples; log them all")


def _sample(sample: Mapping[str, Any]) -> SampleEpoch:
    question = sample.get("input")
    target = sample.get("target")
    scores = sample.get("scores") or {}
    if isinstance(question, list):  # messages carry random ids
        question = [message.get("content") for message in question]
    fields = flat({"metadata": sample.get("metadata") or {}})
    fields["fingerprint"] = hashlib.sha256(json.dumps(question).encode()).hexdigest()
    return SampleEpoch(
        sample["id"],
        int(sample.get("epoch", 1)),
        fields | _amounts(sample),
        score_columns({name: score["value"] for name, score in scores.items()}),
        failed=bool(sample.get("error")),
        invalid=sample.get("invalidation") is not None,
        edited=any(score.get("history") for score in scores.values()),
        target=digest_of([target] if isinstance(target, str) else target),
        choices=digest_of(sample.get("choices") or []),
    )


def _amounts(sample: Mapping[str, Any]) -> Record:
    """Return a sample's times, and its usage summed over the models that it called."""
    amounts = {name: sample.get(name) for name in _TIMES}
    usages = (sample.get("model_usage") or {}).values()
    for name in _USAGE:
        parts = [usage.get(name) for usage in usages]
        given = [part for part in parts if part is not None]
        is_unpriced = name == "total_cost" and len(given) < len(parts)
        if given and not is_unpriced:
            amounts[name] = sum(given)
    return {name: as_text(value) for name, value in amounts.items() if value is not None}


def _reducers(config: Mapping[str, Any], results: Mapping[str, Any]) -> list[str]:
    """Return the reducers' names. With none at all, Inspect takes the mean of every epoch."""
    named = config.get("epochs_reducer") or []
    used = [score.get("reducer") for score in results.get("scores") or []]
    names = [*([named] if isinstance(named, str) else named), *filter(None, used)]
    return [*dict.fromkeys(name.removeprefix("inspect_ai/") for name in names)] or ["mean"]


def _reduced(reductions: Any, names: Mapping[Any, str]) -> dict[tuple[str, str, str], Any]:
    """Return the scores as Inspect reduced them, by column, reducer and sample."""
    names = {str(each): name for each, name in names.items()} | dict(names)
    reduced = {}
    for part in reductions:
        reducer = (part.get("reducer") or "mean").removeprefix("inspect_ai/")
        for score in part["samples"]:
            sample = names.get(score.get("sample_id"), str(score.get("sample_id")))
            for column, value in score_columns({part["scorer"]: score["value"]}).items():
                reduced[column, reducer, sample] = value
    return reduced


def _stated(results: Mapping[str, Any], means_only: bool) -> dict[tuple[str, str], list[float]]:
    """Return the log's own figures, by column and reducer. One of each should be the mean."""
    stated: dict[tuple[str, str], list[float]] = {}
    for score in results.get("scores") or []:
        name = score.get("name")
        metrics = score.get("metrics") or {}
        column = name if score.get("scorer", name) == name else f"{score['scorer']}.{name}"
        chosen = [metrics[key] for key in ("accuracy", "mean") if metrics.get(key)][:1]
        if not chosen and not means_only:
            chosen = [metric for key, metric in metrics.items() if _is_figure(key, metric)]
        values = [metric.get("value") for metric in chosen]
        figures = [float(value) for value in values if isinstance(value, int | float)]
        key = (column, (score.get("reducer") or "mean").removeprefix("inspect_ai/"))
        # Beside a figure that names its reducer, one that names none is of unreduced epochs.
        if figures and (score.get("reducer") or key not in stated):
            stated[key] = figures
    return stated


def _is_figure(key: str, metric: Mapping[str, Any]) -> bool:
    """Tell a metric of all the samples from a spread, and from that of some group of them."""
    kind = str(metric.get("group") or key)
    params = metric.get("params") or {}
    if "group_key" in params:
        inner = params.get("metric")
        kind = str(inner.get("name")).rpartition("/")[2] if isinstance(inner, dict) else ""
        if metric.get("name", key) != params.get("all_label", "all"):
            return False
    return kind not in _SPREADS and "stderr" not in kind
