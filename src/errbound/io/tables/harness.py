"""The samples that lm-evaluation-harness logs, one JSON object for each document and filter.

Its totals are in another file, with the same time in its name. They give the model, each metric's
direction and figure, and the groups of tasks.
"""

import json
import math
import re
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from errbound.data.spelling import name_words
from errbound.errors import InputError
from errbound.io.content import Content
from errbound.io.tables.account import (
    Account,
    Answers,
    LogTable,
    TaskGroup,
    digest_of,
    model_with,
    objects_in,
    reproduces,
    unreproduced,
    with_account,
)
from errbound.io.tables.cells import Reading, join
from errbound.io.tables.dataset import Dataset, Log, LoggedMetric
from errbound.io.text import read_document
from errbound.wording import quoted

TOOL = "lm-evaluation-harness"

_SIGNS = {"resps", "filtered_resps", "filter", "metrics"}
_FIELDS = _SIGNS | {"doc_id", "doc", "target", "arguments"}
_FIELDS |= {"doc_hash", "prompt_hash", "target_hash"}
_USUAL = ("exact_match", "acc", "acc_norm", "f1")  # sought in a log that does not list its metrics
_MARKS = (*_USUAL, "acc_bytes", "acc_mutual_info", "acc_all")
_ABOUT = {"perplexity": ", which is each document's log-likelihood"}
_ARGUMENTS = ("num_fewshot",)  # of a task
_GOOD = {"acc", "accuracy", "match", "em", "f1", "pass", "correct"}  # words in a score's name
_NAME = re.compile(r"samples_(.+?)(?:_(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?).*)?\.jsonl.*")


def is_sample(entry: Mapping[str, Any]) -> bool:
    return "doc_id" in entry and not _SIGNS.isdisjoint(entry)


def harness_log(first: Mapping[str, Any], names: Collection[str], nested: Collection[str]) -> Log:
    """`names` are the plain columns of all lines, and `nested` the keys that hold more.

    A metric of the whole corpus, such as F1, BLEU or word perplexity, is logged as a pair.
    """
    declared = first.get("metrics")
    listed = declared if isinstance(declared, list) else _USUAL
    held = tuple(name for name in map(str, listed) if name in names)
    others = [name for name in names if name.partition(".")[0] not in _FIELDS]
    return Log(
        item="doc_id",
        fingerprint="doc_hash" if "doc_hash" in names else None,
        metrics=held,
        marks=_MARKS,
        others=tuple(name for name in others if name not in held),
        unusable=tuple(name for name in nested if name not in _FIELDS and name not in names),
        about_items="doc.",
        describe=lambda name, _: LoggedMetric(_ABOUT.get(name, "")),
    )


def is_totals(whole: Any) -> bool:
    return isinstance(whole, dict) and {"results", "configs"} <= set(whole)


def read_totals(path: Path) -> Mapping[str, Any] | None:
    """Return the totals in a file, or None if it holds other JSON."""
    try:
        whole = json.loads(read_document(Content(path), None))
    except (ValueError, RecursionError):
        raise InputError(f"{path} is cut or damaged JSON; get a fresh copy") from None
    return whole if is_totals(whole) else None


def accounted(samples: Dataset) -> LogTable:
    """Add to a task's samples what the totals beside them say."""
    log = samples.log
    doubtful = [name for name in log.metrics if _GOOD.isdisjoint(name_words(name))]
    account = Account(
        TOOL,
        higher_is_better=dict.fromkeys(doubtful),
        answers=partial(_answers, samples.reading),
    )
    for task, path in _totals_beside(samples.path):
        totals = read_totals(path)
        try:
            if totals and task in totals["results"]:
                account = _by_totals(account, samples, task, path, totals)
                break
        except (KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{path} is damaged ({error!r}); get a fresh copy") from None
    marks = [name for name in log.marks if account.higher_is_better.get(name) is not False]
    return with_account(samples, log._replace(marks=tuple(marks)), account)


def _totals_beside(samples: Path) -> list[tuple[str, Path]]:
    """Return the files that may hold the totals, each with the task to look for in it."""
    candidates = []
    for path in dict.fromkeys([samples, samples.resolve()]):
        match = _NAME.fullmatch(path.name)
        if not match:
            continue
        task, time = match.groups()
        files = sorted(path.parent.glob(f"*_{time}.json*")) if time else []
        files += sorted(path.parent.glob("results.json*"))
        names = r"(?!\.|~\$).*\.json(\.(gz|bz2|xz|zst))?"
        candidates += [(task, file) for file in files if re.fullmatch(names, file.name)]
    return candidates


def _by_totals(
    account: Account, samples: Dataset, task: str, path: Path, totals: Mapping[str, Any]
) -> Account:
    config = totals["configs"].get(task) or {}
    listed = [entry for entry in config.get("metric_list") or [] if isinstance(entry, dict)]
    stated = {str(entry.get("metric")): entry.get("higher_is_better") for entry in listed}
    stated |= (totals.get("higher_is_better") or {}).get(task) or {}
    directions = {name: way for name, way in stated.items() if isinstance(way, bool)}
    # The harness reports exp(-mean) of these, which falls as they rise.
    exponents = {str(e.get("metric")) for e in listed if e.get("aggregation") == "perplexity"}
    exponents |= {"perplexity"} - {e.get("metric") for e in listed if e.get("aggregation")}
    directions |= {name: not directions[name] for name in exponents if name in directions}
    figures = _figures(totals, task)
    return replace(
        account,
        model=_model(totals),
        higher_is_better={**account.higher_is_better, **directions},
        arguments={name: str(config[name]) for name in _ARGUMENTS if name in config},
        totals=path,
        groups=_groups(totals, task),
        check=partial(_check, samples, path, figures, _least_size(totals, task), exponents),
    )


def _figures(totals: Mapping[str, Any], name: str) -> dict[str, float]:
    """Return the figures of a task or a group, by "METRIC,FILTER"."""
    stated = totals["results"].get(name) or (totals.get("groups") or {}).get(name) or {}
    return {
        key: value
        for key, value in stated.items()
        if "," in key and "_stderr," not in key and isinstance(value, int | float)
    }


def _size(totals: Mapping[str, Any], task: str) -> int:
    counts = (totals.get("n-samples") or {}).get(task) or {}
    return int(totals["results"][task].get("sample_len") or counts.get("effective") or 0)


def _least_size(totals: Mapping[str, Any], task: str) -> int:
    """With no "sample_len", the count leaves --samples out of account, so only a limit is sure."""
    is_sure = "sample_len" in totals["results"][task] or (totals.get("config") or {}).get("limit")
    return _size(totals, task) if is_sure else 0


def _model(totals: Mapping[str, Any]) -> str | None:
    """Its "model_name" will not do, since that is random if no argument names the model."""
    config = totals.get("config") or {}
    arguments = config.get("model_args") or {}
    if isinstance(arguments, str):
        pairs = (argument.partition("=") for argument in arguments.split(","))
        arguments = {key.strip(): value.strip() for key, _, value in pairs}
    if not config.get("model"):
        return str(totals["model_name"]) if totals.get("model_name") else None
    return model_with(str(config["model"]), arguments)


def _groups(totals: Mapping[str, Any], task: str) -> tuple[TaskGroup, ...]:
    """Return the groups that hold a task. A group's figure is over its tasks at any depth."""
    members = totals.get("group_subtasks") or {}

    def tasks_in(name: str) -> set[str]:
        below = members.get(name)
        return {task for member in below for task in tasks_in(member)} if below else {name}

    groups = []
    for name in members:
        tasks = tasks_in(name)
        if task in tasks and len(tasks) > 1:
            figures = _figures(totals, name).items()
            weightings = {key: _weighting(totals, tasks, key, value) for key, value in figures}
            groups.append(TaskGroup(name, frozenset(tasks), weightings))
    return tuple(groups)


def _weighting(
    totals: Mapping[str, Any], tasks: Collection[str], key: str, stated: float
) -> str | None:
    """The totals do not record weight_by_size, so it is whichever gives the group's figure."""
    having = [task for task in tasks if key in totals["results"].get(task, ())]
    values = [totals["results"][task][key] for task in having]
    sizes = [_size(totals, task) for task in having]
    if not having:
        return None
    figures = {"equal": statistics.fmean(values)}
    if all(sizes) and len(set(sizes)) > 1:
        figures = {"size": statistics.fmean(values, sizes), **figures}  # the harness's default
    nearest = min(figures, key=lambda weighting: round(abs(figures[weighting] - stated), 12))
    return nearest if reproduces(figures[nearest], stated) else None


def _check(
    samples: Dataset,
    totals: Path,
    figures: Mapping[str, float],
    least_size: int,
    exponents: Collection[str],
    name: str,
    filter: str | None,
) -> None:
    """Refuse samples that are fewer than the totals count, or do not give their figure."""
    wanted = [name, "filter"] if filter else [name]
    cells = join(samples.reading, wanted, list(samples.source(wanted, ())))
    texts = cells.text(name).filter(cells.text("filter") == filter) if filter else cells.text(name)
    if len(texts) < least_size:
        raise InputError(
            f"{samples.path} holds {len(texts):,} of the {least_size:,} documents that {totals} "
            "counts; get a fresh copy"
        )
    keys = [key for key in figures if key.partition(",")[0] == name]
    if filter:
        keys = [key for key in keys if key == f"{name},{filter}"]
    texts = texts.str.to_lowercase().replace({"true": "1", "false": "0"})
    values: Sequence[float] = texts.cast(pl.Float64, strict=False).drop_nulls().to_list()
    if not keys or not values:
        return
    mean = statistics.fmean(values)
    stated = [figures[key] for key in keys]
    if name in exponents:
        stated = [-math.log(figure) if figure > 0 else math.nan for figure in stated]
    if not any(reproduces(mean, figure) for figure in stated):
        cause = f"the task aggregates it in another way, or {quoted(samples.path.name)} was changed"
        raise unreproduced(totals, name, stated[0], mean, cause)


def _answers(reading: Reading) -> Answers:
    answers: dict[str, dict[str, str]] = {"document": {}, "target": {}, "choices": {}}
    for sample in objects_in(reading):
        item = str(sample.get("doc_id"))
        if "doc" in sample and "doc_hash" not in sample:
            answers["document"][item] = digest_of(sample["doc"])
        if "target" in sample:
            answers["target"][item] = digest_of(str(sample["target"]).strip())
        choices = _choices(sample.get("arguments"))
        if choices:
            answers["choices"][item] = digest_of(choices)
    return answers


def _choices(arguments: Any) -> list[str]:
    """Return the continuations whose likelihood was asked for. A chat template changes spaces."""
    requests = arguments.values() if isinstance(arguments, dict) else arguments or []
    choices = []
    for request in requests:
        parts = list(request.values()) if isinstance(request, dict) else request
        if isinstance(parts, list) and len(parts) > 1 and isinstance(parts[1], str):
            choices.append(parts[1].strip())
    # What follows the prompt of a generation is its settings, which some versions write as text.
    return [choice for choice in dict.fromkeys(choices) if not choice.startswith("{'")]
