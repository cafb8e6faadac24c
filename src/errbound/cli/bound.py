"""`errbound bound`."""

import math
import textwrap
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from errbound.cli import output
from errbound.cli.options import Json
from errbound.errors import InputError
from errbound.report.text import bullets, facts
from errbound.wording import counted

if TYPE_CHECKING:
    from errbound.cli.formulas import Formula

_DIGITS = 6
_MOST_BITS = 10_000  # Python refuses to print integers that are much longer


def bound(
    name: str | None = None,
    /,
    *values: Annotated[str, Parameter(allow_leading_hyphen=True)],
    delta: float | None = None,
    require: float | None = None,
    json: Json = False,
) -> int:
    """Work out a bound from numbers, or list the bounds.

    Parameters
    ----------
    name
        The bound. Without it, all are listed; without values, it is explained.
    values
        Its arguments, in order or as flags: 5 100, or --errors 5 --n 100. A list is 1,2,3 or
        @FILE, and 0x99 stands for 99 zeros.
    delta
        The chance that the bound is false; 0.05 if not given.
    require
        Exit with status 3 if an upper bound is above this share, or a lower bound below it.
    """
    from errbound.cli.formulas import DELTA, bind, find, formulas

    output.check_requirement(require)
    if name is None:
        if values or require is not None:
            raise InputError("name a bound first; `errbound bound` lists them")
        return _list(list(formulas().values()), json)
    formula = find(name)
    if not values and require is None:
        return _explain(formula, json)
    if require is not None and not formula.certifies:
        raise InputError(f"{formula.name} is no certificate, so it cannot meet --require")
    arguments: dict[str, Any] = bind(formula, values, delta)
    value = _evaluate(formula, arguments)
    shown = _rounded(value, formula)
    claim = formula.claim(arguments.get("delta", DELTA))
    if json:
        figure = {"value": value, "rounded": shown, "claim": claim, "arguments": arguments}
        output.print_json(_plain(_record(formula) | figure))
    else:
        print(f"{formula.name} is {shown}. {claim}", "", sep="\n")
        print(*facts([(key, _echo(given)) for key, given in arguments.items()]), sep="\n")
        print(*bullets("About it:", formula.paragraphs), sep="\n")
    if require is None or formula.meets(value, require):
        return output.DONE
    output.say(f"Not met: the bound is {shown}, and {require} is required.")
    return output.NOT_MET


def _evaluate(formula: "Formula", arguments: dict[str, Any]) -> Any:
    """Call the formula, and return its result as plain Python numbers."""
    try:
        value = formula.function(**arguments)
    except OverflowError:
        raise InputError(f"a number is too large for {formula.name}; give a smaller one") from None
    except TypeError:
        if not any(isinstance(a, list) and isinstance(a[0], list) for a in arguments.values()):
            raise
        raise InputError(f"{formula.name} takes flat lists such as 1,2,3, not rows") from None
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        raise InputError(
            f"the result is above 2^{_MOST_BITS}, too long to print; use errbound.bounds"
        )
    return value.tolist() if hasattr(value, "tolist") else value


def _list(formulas: list["Formula"], json: bool) -> int:
    if json:
        output.print_json({"bounds": [_record(formula) for formula in formulas]})
        return output.DONE
    print("Give `errbound bound NAME` its arguments, in order or as flags, or none to read more.")
    for certifies, title in [(True, "Bounds:"), (False, "Other figures, which certify nothing:")]:
        print("", title, sep="\n")
        for formula in formulas:
            if formula.certifies == certifies:
                print(f"  {_record(formula)['usage']}")
                print(textwrap.indent(textwrap.fill(formula.paragraphs[0], 94), " " * 6))
    return output.DONE


def _explain(formula: "Formula", json: bool) -> int:
    record = _record(formula)
    if json:
        output.print_json(record)
    else:
        paragraphs = formula.paragraphs
        if not formula.certifies:
            paragraphs = [*paragraphs, formula.claim(delta=0)]
        about = bullets("About it:", paragraphs)
        print(f"errbound bound {record['usage']}", *about, sep="\n")
    return output.DONE


def _record(formula: "Formula") -> dict[str, Any]:
    """Describe a formula for JSON."""
    from errbound.cli.formulas import usage

    return {
        "name": formula.name,
        "usage": usage(formula),
        "certifies": formula.certifies,
        "about": formula.paragraphs,
    }


def _rounded(value: Any, formula: "Formula") -> str:
    """Write a result to six digits, rounded outward."""
    if isinstance(value, list | tuple):
        return ", ".join(_rounded(item, formula) for item in value)
    if not isinstance(value, float) or not math.isfinite(value):
        return str(value)
    context = Context(_DIGITS, ROUND_CEILING if formula.outward == "up" else ROUND_FLOOR)
    rounded = context.normalize(Decimal(value))
    return f"{rounded:f}" if -7 < rounded.adjusted() < _DIGITS else f"{rounded:e}"


def _echo(argument: object) -> str:
    """Say what an argument was, or for a list how long it was."""
    if isinstance(argument, list):
        return counted(len(argument), "row" if isinstance(argument[0], list) else "number")
    return "not given" if argument is None else str(argument).lower()


def _plain(value: Any) -> Any:
    """Return `value` with infinities and NaN as text, since JSON has neither."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
