"""From metrics and checked columns to certificates that hold together.

This is the one loop over slices. The number of claims is fixed before any is bounded, and delta is
shared equally among them: see `guarantee.slices` and `guarantee.evidence.mean`.
"""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args, overload

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from errbound.errors import InputError
from errbound.guarantee.breakdown import NATURAL_SHARES, OWN_RATES, WHOLE_LIST
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.overall import Averaging, Weighting
from errbound.guarantee.slices import slice_words, slices_of
from errbound.metrics.base import Data, Figure, Metric, Slice
from errbound.report.blocks import Report
from errbound.report.certificates import joint_report, main_of, record_of
from errbound.report.notebook import Displayed
from errbound.report.text import as_text
from errbound.wording import listed, quoted, suggestion

# Several metrics may each assume some of these. Certificates list them last, in this order.
_ABOUT_CLASSES = (WHOLE_LIST, NATURAL_SHARES, OWN_RATES)
_SHARED = (
    "Some items or groups occur in several {0}s, so the {0}s are not independent. The overall "
    "bound is the average of their own bounds, which is wider."
)


class Key(NamedTuple):
    """What one of several certificates is about.

    Attributes
    ----------
    metric
        The metric's name, such as "recall".
    label
        The class, for a metric of one class.
    slice
        The slice. It is None for all the rows, and for the average over slices.

    Examples
    --------
    >>> from errbound import evaluate
    >>> evaluate("recall", ["a", "b"] * 50, ["a", "b"] * 50, positive="a").keys
    (Key(metric='recall', label='a', slice=None),)
    """

    metric: str
    label: str | None = None
    slice: str | None = None


@dataclass(frozen=True, repr=False)
class Certificates(Sequence[Certificate], Displayed):
    """Certificates that hold together: the chance that any is false is at most their `delta`.

    Index it by position, by a slice's name, by a class or metric, or by a `Key`. A name that
    several certificates share gives those, as `Certificates`.

    Attributes
    ----------
    certificates
        Any averages over slices come first. Then there is one for each slice, metric and class.
    keys
        What each is about.

    Examples
    --------
    >>> from errbound import evaluate
    >>> results = evaluate("loss", [True] * 4 + [False] * 196, by=["en", "fr"] * 100)
    >>> round(results["fr"].upper, 3), len(results)
    (0.07, 2)
    """

    certificates: tuple[Certificate, ...]
    keys: tuple[Key, ...]

    @classmethod
    def of(cls, certificate: Certificate) -> "Certificates":
        """Return one certificate as a sequence."""
        return cls((certificate,), (Key(certificate.quantity),))

    @property
    def main(self) -> Certificate:
        """The overall figure if there is one, and otherwise the weakest."""
        return main_of(self.certificates)

    @property
    def lower(self) -> float:
        """The lower bound of `main`."""
        return self.main.lower

    @property
    def upper(self) -> float:
        """The upper bound of `main`."""
        return self.main.upper

    @property
    def notices(self) -> tuple[str, ...]:
        return _once(notice for certificate in self for notice in certificate.notices)

    def __len__(self) -> int:
        return len(self.certificates)

    @overload
    def __getitem__(self, index: int | Key) -> Certificate: ...
    @overload
    def __getitem__(self, index: slice) -> "Certificates": ...
    @overload
    def __getitem__(self, index: str) -> Any: ...

    def __getitem__(self, index: int | slice | str | Key) -> Any:
        if isinstance(index, slice):
            return Certificates(self.certificates[index], self.keys[index])
        if isinstance(index, str):
            return self._named(index)
        if isinstance(index, tuple):
            return dict(zip(self.keys, self, strict=True))[Key(*index)]
        return self.certificates[index]

    def _named(self, name: str) -> "Certificate | Certificates":
        for part in ("slice", "label", "metric"):
            places = [place for place, key in enumerate(self.keys) if getattr(key, part) == name]
            if len(places) == 1:
                return self.certificates[places[0]]
            if places:
                certificates = tuple(self.certificates[place] for place in places)
                return Certificates(certificates, tuple(self.keys[place] for place in places))
        names = _once(part for key in self.keys for part in reversed(key) if part is not None)
        raise KeyError(f"no certificate is about {quoted(name)}; {suggestion(name, names)}")

    def map(self, change: Callable[[Certificate], Certificate]) -> "Certificates":
        """Return the certificates with the same change made to each."""
        return Certificates(tuple(map(change, self)), self.keys)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, as `errbound certify --json` prints it."""
        return record_of(self.certificates)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_markdown(self) -> str:
        """Return a summary for a pull request, as `errbound certify --markdown` prints it."""
        from errbound.report.markdown import as_markdown

        return as_markdown(self.describe())

    def describe(self) -> Report:
        return joint_report(self.certificates)

    def __str__(self) -> str:
        return str(self.main) if len(self) == 1 else as_text(self.describe())

    def __repr__(self) -> str:
        main = self.main
        return f"<Certificates ({len(self):,}): {main.title} is {main.bounds_in_words}>"


class OverallRequest(NamedTuple):
    """The request for an average over the slices."""

    averaging: Averaging
    alone: bool = False  # the slices get no bounds, so that it has all of delta
    optional: bool = False  # it is left out where there is nothing to average


class Basis(NamedTuple):
    """What all the certificates of one evaluation share."""

    assumptions: Sequence[str]
    data_digest: str | None
    notices: Sequence[str] = ()
    model_digest: str | None = None
    scope: str | UnsetType = UNSET  # these three say which rows a claim is for; see `Evidence`
    group_column: str | UnsetType = UNSET
    distinct: tuple[str, ...] | UnsetType = UNSET


def certify_data(
    metrics: Sequence[Metric],
    data: Data,
    options: BoundOptions,
    *,
    overall: OverallRequest | None = None,
    notices: Sequence[str] = (),
    basis: Basis | None = None,
    name_slice: Callable[[str | None], str] = slice_words,
    n_claims: int = 1,
) -> Certificates:
    """Certify metrics that read the same columns, in every slice of the data.

    `notices` are about the data as a whole. A caller whose rows are part of a larger sample, as a
    model's held-out rows are, gives the `basis` of that sample. If further claims share delta with
    these, `n_claims` is the number of equal shares in all. It can only raise the count.
    """
    for metric in metrics:
        data = metric.prepare(data, options)
    if basis is None:
        basis = Basis(_assumptions(metrics, data, options), metrics[0].digest(data), notices)
    figures = dict(_count(metrics, data, options, name_slice, n_claims))
    if overall is not None and _can_average(figures, overall):
        assert n_claims == 1, "an overall figure shares delta anew, among these claims alone"
        return _with_overall(figures, overall, options.delta, basis, name_slice)
    issued = [
        _issue(each, name_slice(key.slice), options.delta, basis) for key, each in figures.items()
    ]
    return Certificates(tuple(issued), tuple(figures))


def _assumptions(metrics: Sequence[Metric], data: Data, options: BoundOptions) -> list[str]:
    lines = _once(line for metric in metrics for line in metric.assumptions(data, options))
    general = [line for line in lines if line not in _ABOUT_CLASSES]
    return general + [line for line in _ABOUT_CLASSES if line in lines]


def _count(
    metrics: Sequence[Metric],
    data: Data,
    options: BoundOptions,
    name_slice: Callable[[str | None], str],
    least_claims: int,
) -> Iterator[tuple[Key, Figure]]:
    slices = slices_of(data.by)
    counts = [metric.count(data) for metric in metrics]
    n_claims = max(len(slices) * sum(counts), least_claims)
    names = _distinct_names(metrics)
    settled = [_settled(metric, data, options) for metric in metrics]
    for slice_name, rows in slices.items():
        for metric, name, count, its_options in zip(metrics, names, counts, settled, strict=True):
            part = Slice(rows, name_slice(slice_name), its_options, n_claims, data.groups)
            figures = list(metric.figures(data, part))
            labels = {figure.label for figure in figures}
            paid = all(figure.evidence.together >= n_claims for figure in figures)
            if not paid or not count == len(figures) == len(labels):
                raise InputError(
                    f"the metric {quoted(name)} makes other claims than it pays for; give each its "
                    "own label, count them in `count`, and share delta by `part.n_claims`"
                )
            for figure in figures:
                yield Key(name, figure.label, slice_name), figure


def _settled(metric: Metric, data: Data, options: BoundOptions) -> BoundOptions:
    """Return the options for one metric. Another's assumed range is not its own."""
    assumed_range = options.assumed_range and metric.assumes_range
    return metric.settle(data, dataclasses.replace(options, assumed_range=assumed_range))


def _distinct_names(metrics: Sequence[Metric]) -> list[str]:
    """Tell apart two metrics of one kind, such as two quantiles, by their options."""
    names = [metric.name for metric in metrics]
    return [
        name if names.count(name) == 1 else repr(m) for name, m in zip(names, metrics, strict=True)
    ]


def _issue(figure: Figure, words: str, delta: float, basis: Basis) -> Certificate:
    subject = f"{getattr(figure.evidence, 'subject', '')} {words}".strip()
    evidence = replace(
        figure.evidence,
        subject=subject,
        scope=basis.scope,
        group_column=basis.group_column,
        distinct=basis.distinct,
    )
    return evidence.issue(
        delta,
        basis.assumptions,
        guessing=figure.guessing,
        notices=_once([*basis.notices, *figure.notices]),
        model_digest=basis.model_digest,
        data_digest=basis.data_digest,
    )


def _once(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(lines))


def _can_average(figures: dict[Key, Figure], overall: OverallRequest) -> bool:
    """Tell whether each figure is a plain mean over the whole of a slice, or refuse."""
    are_means = all(
        type(figure.evidence) is Mean
        and len(figure.evidence.tallies) == 1
        and key.slice is not None
        and key.label is None
        for key, figure in figures.items()
    )
    if overall.optional:
        return are_means and len(figures) > 1
    if not are_means:
        raise InputError(
            "an overall figure is an average of the slices' means, such as their errors or "
            "scores; give a run or --by, and a metric of that kind"
        )
    return True


def _with_overall(
    figures: dict[Key, Figure],
    overall: OverallRequest,
    delta: float,
    basis: Basis,
    name_slice: Callable[[str | None], str],
) -> Certificates:
    """Return the average of each metric and then the slices, with delta shared among them all."""
    means: dict[str, list[Mean]] = {}
    for key, figure in figures.items():
        assert isinstance(figure.evidence, Mean)
        means.setdefault(key.metric, []).append(figure.evidence)
    shown = {} if overall.alone else figures
    n_claims = len(means) + len(shown)
    assumed, remarks = caveats(overall.averaging)
    of_slices = [notice for figure in figures.values() for notice in figure.notices]
    basis = basis._replace(notices=[*basis.notices, *of_slices, *remarks])

    issued = {}
    for name, parts in means.items():
        tallies = [part.tallies[0] for part in parts]
        average = overall.averaging.of(parts[0], tallies, figures=n_claims, estimates=UNSET)
        with_caveats = basis._replace(assumptions=[*basis.assumptions, *assumed])
        words = overall.averaging.words(len(parts))
        issued[Key(name)] = _issue(Figure(average), words, delta, with_caveats)
    for key, figure in shown.items():
        figure = figure._replace(evidence=replace(figure.evidence, figures=n_claims))
        issued[key] = _issue(figure, name_slice(key.slice), delta, basis)
    return Certificates(tuple(issued.values()), tuple(issued))


def read_averaging(weighting: Any, shared: bool, noun: str = "task") -> Averaging:
    """`shared` says that items or groups occur in several slices."""
    if weighting not in get_args(Weighting):
        raise InputError(f"there is no weighting {quoted(weighting)}; choose equal or size")
    return Averaging(weighting, not shared, noun)


def caveats(averaging: Averaging) -> tuple[list[str], list[str]]:
    """Return what an average assumes, and the notices that go with it."""
    noun = averaging.noun
    fixed = (
        f"The overall figure is for these {noun}s, with these weights, which were set beforehand."
    )
    if not averaging.independent:
        return [fixed], [_SHARED.format(noun)]
    return [fixed, f"The {noun}s' items were drawn independently of each other's."], []


def require_alike(metrics: Sequence[Metric]) -> None:
    """Refuse metrics that cannot be counted from the same columns."""
    if len({metric.columns for metric in metrics}) > 1:
        names = listed(metric.name for metric in metrics)
        raise InputError(f"{names} read different columns; certify each on its own")
