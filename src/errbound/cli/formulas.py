"""The functions of `errbound.bounds` as the calculator sees them: arguments in, and a claim out.

A new export needs nothing here: its name, signature and docstring are read. It certifies if
it takes `delta` and its name ends in _upper, _bound or _lower. The tables hold the exceptions.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from inspect import Parameter
from pathlib import Path
from typing import Any, Literal

from errbound import bounds
from errbound.errors import InputError
from errbound.io.text import read_text
from errbound.wording import confidence, quoted, suggestion

# Why a figure is no certificate, by the end of the name. The first that fits is used.
_NO_CERTIFICATE = {
    "vapnik_penalty_printed": "it has ln(1/(4 delta)) where the theorem has ln(4/delta); "
    "use vapnik_upper",
    "vapnik_penalty": "it lacks the training error and the theorem's 1/n; use vapnik_upper",
    "margin_vc": "a radius and margin from the sample describe no class fixed beforehand",
    "erm_excess": "it bounds the distance to the best of the class, not the error",
    "sign_test_p": "it is a p-value, and says nothing of how large a difference is",
    "_penalty": "it is a term to add to the observed loss",
    "_loss": "it only describes the sample",
    "_objective": "it is a score for fitting",
    "": "on its own it claims nothing about a true error",
}
# Bounds that can also fail in a way that their `delta` does not count.
_FURTHER_RISK = {
    "transfer_upper": "the delta of the base bound",
    "monte_carlo_upper": "the delta of the draws",
}
_RANDOMISED = "It holds for the randomised predictor, not for its mean weights."
_WARNINGS = {
    "betting_upper": "It is void if the losses are sorted, or shuffled more than once.",
    "linear_gibbs_upper": _RANDOMISED,
    "pac_bayes_kl_upper": _RANDOMISED,
}
_ROUNDED_DOWN = ("_lower", "_margins", "split_delta")
DELTA = 0.05
_MOST_NUMBERS = 10**7


@dataclass(frozen=True)
class Formula:
    """One function of `errbound.bounds`, under its public name."""

    name: str
    function: Callable[..., Any]

    @property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.function).parameters)

    @property
    def paragraphs(self) -> list[str]:
        """The docstring up to its parameters. The first paragraph is a summary."""
        text = (inspect.getdoc(self.function) or self.name).split("Parameters\n---")[0]
        return [" ".join(part.split()) for part in text.strip().split("\n\n")]

    @property
    def certifies(self) -> bool:
        return "delta" in self.parameters and self.name.endswith(("_upper", "_bound", "_lower"))

    @property
    def outward(self) -> Literal["up", "down"]:
        return "down" if self.name.endswith(_ROUNDED_DOWN) else "up"

    def meets(self, value: float, required: float) -> bool:
        """Tell whether an upper bound is at most `required`, or a lower bound at least that."""
        if self.outward == "up":
            return value <= required
        return value >= required

    def claim(self, delta: float) -> str:
        """Say what the figure is worth."""
        if not self.certifies:
            why = next(why for end, why in _NO_CERTIFICATE.items() if self.name.endswith(end))
            return f"This is no certificate: {why}."
        side = "an upper" if self.outward == "up" else "a lower"
        less = f" less {_FURTHER_RISK[self.name]}" if self.name in _FURTHER_RISK else ""
        claim = (
            f"This is {side} bound with {confidence(delta)} confidence{less}, "
            "if the rows are independent and every choice made after seeing them is corrected for."
        )
        if self.name in _WARNINGS:
            claim += f" {_WARNINGS[self.name]}"
        return claim


def formulas() -> dict[str, Formula]:
    """Return every public function of `errbound.bounds`, by name."""
    exports = ((name, getattr(bounds, name)) for name in sorted(bounds.__all__))
    return {name: Formula(name, export) for name, export in exports if inspect.isfunction(export)}


def find(name: str) -> Formula:
    known = formulas()
    formula = known.get(name.replace("-", "_"))
    if formula is None:
        hint = suggestion(name, list(known))
        hint = f"{hint} " if hint.endswith("?") else ""
        raise InputError(f"no bound is called {quoted(name)}; {hint}`errbound bound` lists them")
    return formula


def usage(formula: Formula) -> str:
    """Return the formula's name and its arguments, as they are typed."""
    words = []
    for name, parameter in formula.parameters.items():
        word = name.upper()
        if parameter.kind is Parameter.KEYWORD_ONLY:
            word = _flag(name) if _is_switch(parameter) else f"{_flag(name)} X"
        words.append(word if _default(parameter) is Parameter.empty else f"[{word}]")
    return " ".join([formula.name, *words])


def bind(formula: Formula, words: Sequence[str], delta: float | None) -> dict[str, object]:
    """Give each flag its argument, then fill the others in the function's own order.

    A position never skips delta, lest a forgotten argument be read as a smaller price.
    """
    parameters = formula.parameters
    if delta is not None:
        words = [f"--delta={delta!r}", *words]
    texts, unnamed = _take_flags(formula, words)
    places = [
        name
        for name, parameter in parameters.items()
        if name not in texts and parameter.kind is not Parameter.KEYWORD_ONLY
    ]
    if len(unnamed) > len(places):
        raise InputError(f"{quoted(unnamed[len(places)])} is one too many; give {usage(formula)}")
    texts |= zip(places, unnamed, strict=False)
    arguments = {}
    for name, parameter in parameters.items():
        if name in texts:
            arguments[name] = _read(parameter, texts[name])
        else:
            arguments[name] = _default(parameter)
    missing = [_flag(name) for name, value in arguments.items() if value is Parameter.empty]
    if missing:
        raise InputError(f"{formula.name} needs {', '.join(missing)}; give {usage(formula)}")
    return arguments


def _take_flags(formula: Formula, words: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """Return the text given to each flag, by parameter, and the words that follow no flag."""
    parameters = formula.parameters
    rest = iter(words)
    texts: dict[str, str] = {}
    unnamed = []
    for word in rest:
        if not word.startswith("--"):
            unnamed.append(word)
            continue
        flag, equals, text = word.partition("=")
        name = flag[2:].replace("-", "_")
        if name not in parameters:
            hint = suggestion(flag, [_flag(known) for known in parameters])
            raise InputError(f"unknown option: {formula.name} takes no {quoted(flag)}; {hint}")
        if name in texts:
            raise InputError(f"{flag} is given twice; keep one")
        if not equals:
            text = "true" if _is_switch(parameters[name]) else next(rest, "")
        texts[name] = text
    return texts, unnamed


def _read(parameter: Parameter, text: str) -> object:
    """Convert an argument's text to the type that its parameter is annotated with."""
    name = parameter.name
    kinds = _kinds(parameter)
    if "None" in kinds and text.lower() == "none":
        return None
    if _is_switch(parameter):
        if text.lower() not in ("true", "false"):
            raise InputError(f"{name} must be true or false, not {quoted(text)}")
        return text.lower() == "true"
    if kinds <= {"int", "float", "None"}:
        return _number(name, text)
    return _array(name, text)


def _number(name: str, text: str) -> float:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    raise InputError(f"{name} needs a number such as 1000, 0.05 or 1e-6, not {quoted(text)}")


def _array(name: str, text: str) -> list[float] | list[list[float]]:
    """Read 1,2,3 as a list, 1,2;3,4 as rows, 0x99 as 99 zeros, and @FILE as that file's text."""
    if text.startswith("@"):
        text = read_text(Path(text[1:]))[0]
    rows = []
    total = 0
    for line in re.split(r"[;\n]", text):
        row: list[float] = []
        for item in line.replace(",", " ").split():
            value, times, repeats = item.partition("x")
            if times and not re.fullmatch("[0-9]{1,12}", repeats):
                raise InputError(f"{name} cannot hold {quoted(item)}; write 99 zeros as 0x99")
            copies = int(repeats or 1)
            total += copies
            if total > _MOST_NUMBERS:
                raise InputError(f"{name} has over {_MOST_NUMBERS:,} numbers; use errbound.bounds")
            row += [_number(name, value)] * copies
        if row:
            rows.append(row)
    if not rows:
        raise InputError(f"{name} needs a list of numbers, such as 1,2,3 or @FILE")
    if ";" not in text and (len(rows) == 1 or total == len(rows)):
        return [number for row in rows for number in row]
    return rows


def _default(parameter: Parameter) -> object:
    """Return the value of an argument that is left out, or `Parameter.empty` if it is needed."""
    if parameter.default is not Parameter.empty:
        return parameter.default
    if parameter.name == "delta":
        return DELTA
    return None if "None" in _kinds(parameter) else Parameter.empty


def _kinds(parameter: Parameter) -> set[str]:
    """Return the names of the types in a parameter's annotation."""
    return set(inspect.formatannotation(parameter.annotation).strip("'").split(" | "))


def _is_switch(parameter: Parameter) -> bool:
    return _kinds(parameter) == {"bool"}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
