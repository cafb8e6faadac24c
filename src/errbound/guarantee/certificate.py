"""The Certificate record and its JSON form."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from decimal import Context, Decimal
from typing import Any, ClassVar, Literal, NoReturn, Self

import msgspec

from errbound.errors import InputError
from errbound.wording import (
    ROUNDING,
    Direction,
    confidence,
    in_unit,
    one_line,
    percent,
    quoted,
)

Sides = Literal["upper", "lower", "both"]
FORMAT, VERSION = "errbound certificate", 1
UNBOUNDED = (-sys.float_info.max, sys.float_info.max)  # JSON has no infinity
ASSUMED_RANGE = "No value can lie outside 0 to 1. If one can, declare the range."
IF_IN_RANGE = "if every possible value lies in 0 to 1"
# As evaluation logs and tables name their items.
_ITEM_COLUMNS = (
    "id",
    "doc_id",
    "item",
    "item_id",
    "question",
    "question_id",
    "problem",
    "problem_id",
)


class _Frozen(dict[str, Any]):
    """A dictionary that cannot be changed and, unlike a mapping proxy, can be copied."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a certificate cannot be changed")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return _Frozen, (dict(self),)


def _freeze(value: Any) -> Any:
    if isinstance(value, Mapping):
        return _Frozen({key: _freeze(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return tuple(map(_freeze, value))
    return value


def _holds_ratio(stored: object) -> bool:
    """Tell whether stored evidence has a ratio of means among its tallies, at any depth."""
    if isinstance(stored, Mapping):
        is_ratio = stored.get("kind") in ("ratio", "weighted")
        return is_ratio or any(map(_holds_ratio, stored.values()))
    return isinstance(stored, tuple) and any(map(_holds_ratio, stored))


@dataclass(frozen=True)
class Share:
    """A part of delta, and the bound that it was spent on."""

    purpose: str
    delta: float


@dataclass(frozen=True, kw_only=True)
class Claim:
    """The fields of a Certificate that follow from its evidence."""

    quantity: str
    subject: str = ""
    lower: float = 0.0
    upper: float = 1.0
    sides: Sides = "upper"
    range: tuple[float, float] = (0.0, 1.0)
    higher_is_better: bool = False
    delta: float
    delta_split: tuple[Share, ...]
    n: int
    unit: str
    observed: float
    theorem: str
    predictor: Literal["deterministic", "randomised"] = "deterministic"


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """The claim that a true `quantity` lies between `lower` and `upper`.

    Whatever the distribution, at most a share `delta` of samples lead to a false claim,
    provided that the `assumptions` hold. It is not a posterior probability.

    Attributes
    ----------
    quantity
        What is bounded, such as "error".
    lower, upper
        The bounds. A side that is not claimed is the end of the range.
    delta
        The chance of a false claim.
    n, unit
        How many independent units certified it, and whether they are rows or groups.
    observed
        The mean over those units. It is optimistic for a model that won a choice on them.
    theorem
        The name of the result that gives the bound.
    predictor
        Whether the claim is for a deterministic or a randomised predictor.
    delta_split
        How delta was spent.
    assumptions
        What the claim takes to be true of the data. Nothing here can check it.
    inputs
        The numbers from which the bound can be recomputed.
    guessing
        The sample error of always guessing the commonest class, where there is one.
    notices
        Signs in the data that an assumption may fail.
    model_digest, data_digest
        Hashes that tie the claim to a model and a sample.
    sides
        Which of the bounds are claimed.
    range
        The least and the greatest value that the quantity could have.
    higher_is_better
        True of a score or a recall, false of an error or a loss.
    subject
        Words that narrow the quantity, such as "of class 'sick'".

    Examples
    --------
    >>> from errbound import Certificate, certify_counts
    >>> certificate = certify_counts(errors=3, rows=100)
    >>> certificate.observed, round(certificate.upper, 4)
    (0.03, 0.0757)
    >>> Certificate.from_json(certificate.to_json()).upper == certificate.upper
    True
    """

    quantity: str
    lower: float
    upper: float
    delta: float
    n: int
    unit: str
    observed: float
    theorem: str
    predictor: Literal["deterministic", "randomised"]
    delta_split: tuple[Share, ...]
    assumptions: tuple[str, ...]
    inputs: Mapping[str, Any]
    guessing: float | None = None
    notices: tuple[str, ...] = ()
    model_digest: str | None = None
    data_digest: str | None = None
    sides: Sides = "upper"
    range: tuple[float, float] = (0.0, 1.0)
    higher_is_better: bool = False
    subject: str = ""
    # Reports lie above this layer, so `report.certificates` says how a notebook shows one.
    _as_notebook: ClassVar[Callable[["Certificate"], str] | None] = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", _freeze(self.inputs))

    def __repr__(self) -> str:
        return one_line(self, str(self))

    @property
    def worst(self) -> float:
        """The bound on the bad side: the upper one for a loss, the lower one for a score."""
        return self.lower if self.higher_is_better else self.upper

    @property
    def no_better_than_guessing(self) -> bool:
        if self.higher_is_better:
            return self.lower <= (self.range[0] if self.guessing is None else self.guessing)
        return self.upper >= (self.range[1] if self.guessing is None else self.guessing)

    @property
    def route(self) -> str:
        """The stored name of the kind of evidence that it rests on."""
        return str(self.inputs.get("route"))

    @property
    def scope(self) -> str:
        """The end of the subject, which says which rows the claim is for. It is "" for all."""
        return str(self.inputs.get("scope", ""))

    @property
    def group_column(self) -> str | None:
        """The column that was found to tie rows together, if the user named none."""
        column = self.inputs.get("group_column")
        return None if column is None else str(column)

    @property
    def groups_are_items(self) -> bool:
        """Whether each group is one item, whose rows are its epochs or repeats."""
        return self.unit == "group" and (self.group_column or "").casefold() in _ITEM_COLUMNS

    @property
    def on_distinct_rows(self) -> bool:
        """Whether copies of a row counted once."""
        return "distinct" in self.inputs

    @property
    def assumed_range(self) -> bool:
        """Whether the values were taken to lie in 0 to 1, as no range was declared."""
        return bool(self.inputs.get("assumed_range"))

    @property
    def on_last_period(self) -> bool:
        """Whether the claim is for the last period of data that were split in time."""
        return "period" in self.inputs

    @property
    def required(self) -> float | None:
        """The requirement, if that is all that it claims, as a sealed hold-out's answer does."""
        required: float | None = self.inputs.get("required")
        return required

    @property
    def measure(self) -> str:
        """The quantity's unit, such as "ms". It is "" if none was declared."""
        return str(self.inputs.get("measure", ""))

    @property
    def is_share(self) -> bool:
        """Whether it is written as a percentage. A cost from 0 to 1 is not."""
        usual = "" if self.quantity == "cost" else "%"
        return self.range in ((0, 1), (-1, 1)) and self.inputs.get("measure", usual) == "%"

    @property
    def estimates(self) -> Mapping[str, float]:
        """Figures that are shown beside the claim, by name. They are not certified."""
        stored = self.inputs.get("estimates")
        if not isinstance(stored, Mapping):
            return {}
        return {
            name: value for name, value in stored.items() if name and isinstance(value, int | float)
        }

    def figure(self, value: float, direction: Direction = "nearest") -> str:
        """Write a value of the quantity: as a percentage if it is a share, or else in full."""
        # A requirement is a decimal that the user wrote, so 0.7 is not rounded down to 69.9%.
        exact = Decimal(repr(float(value)) if value == self.required else value)
        if self.is_share:
            return percent(exact, direction)
        low, high = map(Decimal, self.range)
        offset = max(abs(low), abs(high)).adjusted() - (high - low).adjusted()
        rounded = Context(4 + max(offset, 0), ROUNDING[direction]).plus(exact)
        text = f"{rounded:f}" if abs(rounded.adjusted()) < 12 else f"{rounded:g}"
        return in_unit(text, self.measure)

    @property
    def bounds_in_words(self) -> str:
        lower = self.figure(self.lower, "down")
        upper = self.figure(self.upper, "up")
        if self.sides == "both":
            return f"between {lower} and {upper}"
        return f"at most {upper}" if self.sides == "upper" else f"at least {lower}"

    @property
    def condition(self) -> str:
        """The clause that ends a claim whose range was assumed and not declared, or else ""."""
        return f", {IF_IN_RANGE}" if self.assumed_range else ""

    @property
    def title(self) -> str:
        """What is bounded, with all that narrows it."""
        words = [self.quantity, self.subject]
        if self.on_distinct_rows:
            words.append("on distinct rows")
        if self.unit == "group":
            groups = "groups"
            if self.groups_are_items:
                groups = "items"
            elif self.group_column is not None:
                groups += f" of {quoted(self.group_column)}"
            if self.quantity in ("F1", "root mean squared error") or _holds_ratio(self.inputs):
                words.append(f"with {groups} weighted equally")  # it is no mean of their figures
            else:
                words.append(f"averaged over {groups}")
        return " ".join(filter(None, words))

    def __str__(self) -> str:
        sure = f"with {confidence(self.delta)} confidence{self.condition}"
        claim = f"True {self.title} is {self.bounds_in_words}, {sure}."
        if self.on_last_period:
            period = self.inputs["period"]
            states_end = isinstance(period, Mapping) and "end" in period  # in the subject
            if self.unit == "group" and not states_end:
                claim += " It covers their rows only up to the last time in the data."
            claim += " No bound reaches the future."
        if self.guessing is not None and self.no_better_than_guessing:
            guess = f"{self.figure(self.guessing)} {self.quantity}"
            return f"{claim} That is not proven better than guessing ({guess})."
        if (self.lower, self.upper) == self.range:
            return f"{claim} That rules nothing out."
        return claim

    def estimated(self) -> list[tuple[str, str]]:
        return [
            (name[0].upper() + name[1:], f"{self.figure(value)} (an estimate)")
            for name, value in self.estimates.items()
        ]

    def _repr_html_(self) -> str | None:
        render = Certificate._as_notebook
        return None if render is None else render(self)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        html = self._repr_html_()
        return {} if html is None else {"text/html": html}

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form as plain dictionaries and lists."""
        return msgspec.json.decode(self.to_json(), type=dict[str, Any])

    def to_json(self) -> str:
        record = {"format": FORMAT, "version": VERSION, **asdict(self)}
        return msgspec.json.format(msgspec.json.encode(record)).decode()

    @classmethod
    def from_dict(cls, record: object) -> Self:
        """Read the JSON form. This checks its shape; `errbound.verify` checks its claim."""
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise InputError("this is not an errbound certificate; a command's --json gives one")
        if record.get("version") != VERSION:
            raise InputError(
                f"this certificate has format version {record.get('version')!r}, and this "
                f"errbound reads version {VERSION}; upgrade errbound"
            )
        try:
            return msgspec.convert(record, cls)
        except msgspec.ValidationError as error:
            raise InputError(f"the certificate is damaged ({error}); get a fresh copy") from None

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read a certificate, alone or under the key "certificate" of a command's output."""
        try:
            record = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise InputError(f"the certificate is not JSON ({error}); get a fresh copy") from None
        if isinstance(record, dict) and record.get("certificate", record) is None:
            raise InputError(
                "this result claims nothing, as when a hold-out says 'not proven'; give one that "
                "holds a certificate"
            )
        return cls.from_dict(
            record.get("certificate", record) if isinstance(record, dict) else None
        )


def certificates_in(text: str | bytes) -> list[Certificate]:
    """Read every distinct certificate in a command's output, with the main one first."""
    certificates = {Certificate.from_json(text): None}
    pending = [msgspec.json.decode(text)]
    for item in pending:
        if isinstance(item, list):
            pending.extend(item)
        elif isinstance(item, dict) and item.get("format") == FORMAT:
            certificates[Certificate.from_dict(item)] = None
        elif isinstance(item, dict):
            pending.extend(item.values())
    return list(certificates)
