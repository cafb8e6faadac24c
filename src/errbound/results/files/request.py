"""What `errbound certify` and `errbound compare` are asked of files, as their records store it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import msgspec

from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate

if TYPE_CHECKING:
    from errbound.report.blocks import Report


class Request(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The options of `errbound certify` for a file. Each certificate records them.

    It also records what was found in place of an option that was left out, such as the group. So
    a recount reads the file as it was read then, and finds nothing anew.

    This is a stored format: a field that is added needs a default that changes nothing.
    """

    truth: str | None = None
    prediction: str | None = None
    loss: str | None = None
    score: str | None = None
    binary: bool = False
    range: tuple[float, float] | None = None
    group: str | None = None
    by: str | None = None
    item: str | None = None
    where: tuple[str, ...] = ()
    filter: str | None = None
    missing: str | None = None
    metric: tuple[str, ...] = ()
    positive: str | None = None
    classes: tuple[str, ...] = ()
    costs: dict[str, dict[str, float]] | None = None
    target_recall: float | None = None
    target_fpr: float | None = None
    two_sided: bool = False
    candidates: int = 1
    bound: str | None = None  # a record that names none was made with "betting"
    seed: int = 0
    unit: str | None = None
    overall: str | None = None
    overall_only: bool = False
    pass_at: int | None = None
    quantile: float | None = None
    judge: str | None = None
    judge_range: tuple[float, float] | None = None
    judge_weight: float | None = None
    qrels: bool = False  # the file is a TREC run, and its judgements come beside it
    cap: float | None = None
    coverage: float | None = None
    target_precision: float | None = None
    target_error: float | None = None
    confidence: str | None = None
    probabilities: str | None = None  # what each class's column has before its label
    reading: dict[str, Any] | None = None  # what was declared of how to read the file
    independent: bool = False
    categorical: tuple[str, ...] = ()
    # In a run, what was found in each task: its group's column, or copies.
    task_groups: dict[str, str] | None = None
    copied_tasks: tuple[str, ...] = ()
    edges: bool = False  # a threshold stands at the edge of the scores' rounding step
    whole: bool = False  # a run or a log was read whole, by its own account; see `io.legacy`
    relevance_level: int | None = None  # the least grade that is relevant to a topic
    double_precision: bool = False  # in which a TREC run's scores are compared
    shares: dict[str, float] | None = None  # of the population, for the overall figure
    weight: str | None = None
    max_weight: float | None = None
    pool_rows: int | None = None  # if the file is a sample from a pool
    independent_tasks: bool = False  # each has items and groups of its own, whatever their ids

    @property
    def label_columns(self) -> list[str]:
        return [name for name in (self.truth, self.prediction) if name]


class TableUnits(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The independent units that were found in one compared file, or in one task of a run."""

    group: str | None = None
    across_tasks: bool = False  # whether the group's values mean the same in every task
    distinct: tuple[str, ...] | None = None  # copies count once, apart from these columns


class ComparisonRequest(
    msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True
):
    """The options of `errbound compare`. A comparison's JSON records them as its `source`.

    This is a stored format: a field that is added needs a default that changes nothing.
    """

    losses: bool = False
    scores: bool = False
    baseline: str | None = None
    margin: float = 0.0
    by: str | None = None
    overall: str | None = None
    binary: bool = False
    range: tuple[float, float] | None = None
    unit: str | None = None
    missing: str | None = None
    item: str | None = None
    model: str | None = None
    value: str | None = None
    truth: str | None = None  # if given, the results are predicted labels, or what `metric` reads
    group: str | None = None
    independent: bool = False
    categorical: tuple[str, ...] = ()
    pass_at: int | None = None  # if given, an item has a row for each sample
    qrels: bool = False  # each file is a TREC run, and the judgements come beside them
    metric: str | None = None  # of such runs, or of the models' outputs and the truth
    ignore: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    filter: str | None = None
    bound: str = "gaffke"
    seed: int = 0
    delta: float = 0.05
    reading: dict[str, Any] | None = None  # the read options that were declared
    # What was found: the units of each file or task, in order, unless all are plain rows;
    units: tuple[TableUnits, ...] = ()
    # and the models' names, in order, if it took the files' paths to tell them apart.
    names: tuple[str, ...] = ()
    whole: bool = False  # as in `Request`
    relevance_level: int | None = None  # the least grade that is relevant to a topic
    double_precision: bool = False  # in which TREC runs' scores are compared
    tasks: str | None = None  # a column of slices whose sizes were fixed
    shares: dict[str, float] | None = None  # of the population, for the overall figures
    positive: str | None = None
    cap: float | None = None
    probabilities: str | None = None  # what each class's column has before its label
    weight: str | None = None
    max_weight: float | None = None
    judge: str | None = None
    judge_range: tuple[float, float] | None = None
    judge_weight: float | None = None
    candidates: int = 1
    allow_undecided: bool = False
    aimed: bool = False  # the gate's bets on the tasks' average were aimed at its margin
    independent_tasks: bool = False  # each has items and groups of its own, whatever their ids

    @property
    def span(self) -> tuple[float, float]:
        return self.range or (0.0, 1.0)

    @property
    def named_columns(self) -> tuple[str | None, ...]:
        roles = self.item, self.model, self.value, self.truth, self.group, self.by
        return *roles, self.weight, self.judge


def as_stored(request: Request | ComparisonRequest) -> dict[str, Any]:
    """Return a request as its JSON holds it, with NumPy's numbers as plain ones."""
    return msgspec.json.decode(msgspec.json.encode(request, enc_hook=_plain), type=dict[str, Any])


def _plain(number: Any) -> Any:
    if not hasattr(number, "item"):
        raise InputError(f"a {type(number).__name__} is no option's value; give a number or text")
    return number.item()


class DescribedRule(Protocol):
    """A rule that was fixed on the scores, and certified."""

    def facts(self) -> list[tuple[str, str]]: ...

    def describe(self) -> "Report": ...

    def _replace(self, *, certificate: Certificate) -> "DescribedRule": ...


class Findings(NamedTuple):
    certificates: Sequence[Certificate]
    decision: DescribedRule | None = None
    record: Mapping[str, Any] = {}  # what the JSON form says of the decision
    labels: Mapping[str, Any] = {}  # what `certify_predictions` was given, if it was called
