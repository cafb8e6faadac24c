"""Parameters that several commands share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from cyclopts import Group as Panel, Parameter

from errbound.cli import output
from errbound.io.tables.options import AS_FOUND as AS_FOUND, ReadOptions

Command = TypeVar("Command", bound=Callable[..., Any])
Several = Annotated[list[str] | None, Parameter(json_list=False)]
Input = Path  # or - for stdin
Encoding = Annotated[
    str | None,
    Parameter(help="The text's encoding, if it is not UTF-8, UTF-16 or Windows-1252."),
]
Reading = Annotated[ReadOptions, Parameter(name="*", group="Reading the file", json_list=False)]
Json = Annotated[bool, Parameter(help="Print one JSON object.")]
Delta = Annotated[
    float, Parameter(help="The chance of a false certificate: 0.05 is 95% confidence.")
]
RecordOut = Annotated[
    Path | None, Parameter(help="Where to store the JSON, which `errbound verify` rechecks.")
]
ModelOut = Annotated[
    Path | None, Parameter(help="Where to store the model. Without it, nothing is stored.")
]
BettingSeed = Annotated[
    int,
    Parameter(
        help="Seeds the shuffle of --bound betting. Keeping the best of several voids the claim."
    ),
]
Sealed = Annotated[
    Path | None,
    Parameter(
        help="A folder from `errbound holdout create`. Spend one of its looks to learn only "
        "whether the claim is proven on its sealed items."
    ),
]
Where = Annotated[Several, Parameter(help="Keep only the rows with COLUMN=VALUE. May be repeated.")]
Filter = Annotated[
    str | None, Parameter(help="The filter to read from an lm-evaluation-harness log.")
]
Item = Annotated[
    str | None,
    Parameter(
        help='The column that names the items, none of which may be listed twice. "" for none.'
    ),
]
Group = Annotated[
    str | None,
    Parameter(help="A column that ties rows together, such as a patient. Each group counts once."),
]
Independent = Annotated[
    bool,
    Parameter(
        help="Declare that the rows are independent draws, even if an id repeats or rows are equal."
    ),
]
IndependentTasks = Annotated[
    bool,
    Parameter(help="Declare that each task has items and groups of its own, even if ids recur."),
]
Categorical = Annotated[
    Several,
    Parameter(help="A column that is a plain category, and never the group. May be repeated."),
]
Range = Annotated[
    tuple[float, float] | None,
    Parameter(help="The least and greatest value that could occur. Without it, 0 1 is assumed."),
]
Unit = Annotated[
    str | None,
    Parameter(help="What the values are in, such as ms, $ or %. It changes only how they print."),
]
Query = Annotated[
    Path | None,
    Parameter(help="The file of list sizes, for lines without qid. By default NAME.query."),
]
ModelGate = Annotated[
    float | None,
    Parameter(help="Exit with status 3, and store nothing, if the bound is worse than this."),
]
LossGate = Annotated[
    float | None, Parameter(help="Exit with status 3 unless the loss is proven at most this.")
]
RequireGap = Annotated[
    float | None,
    Parameter(
        help="Exit with status 3 unless the segments of --by are proven to differ by at most this "
        "in selection rate, recall and false-positive rate."
    ),
]
Bound = Annotated[
    str,
    Parameter(
        help="The theorem for graded values: gaffke, or the older betting, mixture or bentkus."
    ),
]


def in_panels(panels: Mapping[str, str]) -> Callable[[Command], Command]:
    """Sort a command's options into the panels of its help, given as title and parameter names."""

    def sort_options(command: Command) -> Command:
        if not output.may_show_help:
            return command
        hints = command.__annotations__
        for place, (title, names) in enumerate(panels.items()):
            in_panel = Parameter(group=Panel(title, sort_key=place))
            for name in names.split():
                hints[name] = Annotated[hints[name], in_panel]
        return command

    return sort_options
