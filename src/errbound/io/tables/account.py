"""What an evaluation log says of itself, beyond what its columns are."""

import hashlib
import json
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from errbound.errors import InputError
from errbound.io import limits
from errbound.io.content import Content
from errbound.io.tables.cells import Reading
from errbound.io.tables.dataset import Dataset, Log
from errbound.io.text import to_blocks
from errbound.wording import quoted

# The arguments that say which weights a model has. The rest, such as a batch size, may vary.
_WEIGHTS = (
    *("pretrained", "model", "model_path", "path", "engine", "peft", "delta", "lora_local_path"),
    *("revision", "subfolder", "gguf_file", "checkpoint", "load_in_4bit", "load_in_8bit"),
    "quantization",
)

# For each aspect, such as "target", a digest of it for each item.
Answers = Mapping[str, Mapping[str, str]]


class Attempt(NamedTuple):
    """One try at a task. A retry has the `task_id` of the try that it takes up."""

    task_id: str
    eval_id: str
    created: float  # in seconds
    is_whole: bool = False  # it finished, and no sample ended in an error

    def retries(self, other: "Attempt") -> bool:
        is_later = self.created > other.created
        if self.created == other.created:  # times are to the second
            is_later = self.is_whole and self.eval_id != other.eval_id
        return self.task_id == other.task_id and is_later and not other.is_whole


class UnfinishedError(InputError):
    """A log that is no fair sample, unless a retry of its `attempt` takes its place."""

    attempt: Attempt | None = None


class TaskGroup(NamedTuple):
    """Some tasks for which a log states one figure."""

    name: str
    tasks: frozenset[str]
    weightings: Mapping[str, str | None]  # by "METRIC,FILTER"; None if none gives its figure


@dataclass(frozen=True)
class Account:
    """A log's account of itself. A plain table has an empty one."""

    tool: str = ""
    model: str | None = None  # with the arguments that choose its weights
    higher_is_better: Mapping[str, bool | None] = field(default_factory=dict)  # None if in doubt
    arguments: Mapping[str, str] = field(default_factory=dict)  # of the task
    attempt: Attempt | None = None
    totals: Path | None = None  # the file that states its figures, if that is another
    groups: tuple[TaskGroup, ...] = ()  # that the task is in
    check: Callable[[str, str | None], None] | None = None  # refuses a score, under a filter
    answers: Callable[[], Answers] = dict
    paired_by: str | None = None  # the column that names the items, if the log's ids do not
    model_column: str | None = None  # if it can hold several models


@dataclass
class LogTable(Dataset):
    """An open log, with its account."""

    account: Account = field(default_factory=Account)


def with_account(dataset: Dataset, log: Log, account: Account) -> LogTable:
    return LogTable(
        dataset.reading,
        dataset.names,
        dataset.source,
        log,
        unusable=dataset.unusable,
        account=account,
    )


def model_with(name: str, arguments: Mapping[str, Any]) -> str:
    """Name a model with those of its arguments that choose its weights."""
    chosen = [f"{key}={arguments[key]}" for key in _WEIGHTS if arguments.get(key)]
    chosen = [argument for argument in chosen if argument != "revision=main"]
    return f"{name} ({', '.join(chosen)})" if chosen else name


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def reproduces(figure: float, stated: float) -> bool:
    """Tell whether a figure is the one that a log states, perhaps to four places."""
    return math.isclose(figure, stated, rel_tol=1e-4, abs_tol=1e-4)


def unreproduced(path: Path, score: str, stated: float, figure: float, cause: str) -> InputError:
    return InputError(
        f"{path} states {stated:.4g} for {quoted(score)}, and the mean of its samples is "
        f"{figure:.4g}: {cause}. To certify that mean anyway, save the samples as a table, with "
        "read_results(LOG).to_polars()"
    )


def objects_in(reading: Reading) -> Iterator[Mapping[str, Any]]:
    """Yield the objects of a JSON table that has been read once. A pipe has none left."""
    if not reading.path.is_file():
        return
    chunks = Content(reading.path).chunks()
    blocks = to_blocks(
        reading.path, chunks, [], reading.read_options.encoding, limits.DOCUMENT_BYTES
    )
    if reading.noun == "entry":
        yield from json.loads(b"".join(blocks))
        return
    for block in blocks:
        yield from (json.loads(line) for line in block.split(b"\n") if line.strip())
