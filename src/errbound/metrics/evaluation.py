"""From metrics and checked columns to certificates that hold together.

This is the one loop over slices. The number of claims is fixed before any is bounded, and delta is
shared equally among them: see `guarantee.slices` and `guarantee.evidence.mean`.
"""

import dataclasses
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.data.spelling import canonical, loosely, respellings
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.breakdown import NATURAL_SHARES, OWN_RATES, WHOLE_LIST
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.mean import BoundOptions, Mean, iid_assumptions
from errbound.guarantee.evidence.overall import Averaging
from errbound.guarantee.slices import slice_words, slices_of
from errbound.guarantee.weighted import RowWeights
from errbound.metrics.base import Data, Figure, Metric, Slice
from errbound.report.blocks import Report
from errbound.report.certificates import joint_report, main_of, record_of
from errbound.report.notebook import Displayed
from errbound.report.text import as_text
from errbound.wording import counted, listed, quoted, suggestion

# Several metrics may each assume some of these. Certificates list them last, in this order.
_ABOUT_CLASSES = (WHOLE_LIST, NATURAL_SHARES, OWN_RATES)
_SHARED = (
    "Some items or groups occur in several {0}s, so the {0}s are not independent. The overall "
    "bound is the average of their own bounds, which is wider. If only the ids recur, and no "
    "question or translation of one does, pass --independent-tasks (independent_tasks=True)."
)


class Key(NamedTuple):
    """What one of several certificates is about.

    Attributes
    ----------
    metric
        The metric's name, such as "recall".
    label
        The class, for a metric of one class. For "fairness", the rate, gap or ratio.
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
        Any averages over slices, or gaps between them, come first. Then there is one for each
        slice, metric and class.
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
        """The overall figure or the largest gap if there is one, and otherwise the weakest."""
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
    unweighted: bool | UnsetType = UNSET  # the model was trained with weights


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
    unnamed: Collection[str] = (),
    noun: str = "slices",
    n_slices: int = 0,
) -> Certificates:
    """Certify metrics that read the same columns, in every slice of the data.

    `notices` are about the data as a whole. A caller whose rows are part of a larger sample, as a
    model's held-out rows are, gives the `basis` of that sample. If further claims share delta with
    these, `n_claims` is the number of equal shares in all. It can only raise the count. Slices that
    are `unnamed` are paid for, and then left out. `noun` is what a gap between slices calls them.
    A gap covers `n_slices`, if there are more than those that get bounds.
    """
    for metric in metrics:
        data = metric.prepare(data, options)
    if basis is None:
        basis = Basis(_assumptions(metrics, data, options), _digest(metrics[0], data), notices)
    figures = dict(_count(metrics, data, options, name_slice, n_claims))
    figures = {key: figure for key, figure in figures.items() if key.slice not in unnamed}
    if overall is not None and _can_average(figures, overall):
        assert n_claims == 1, "an overall figure shares delta anew, among these claims alone"
        return _with_overall(figures, overall, options, basis, name_slice)
    figures = dict(_contrasts(metrics, figures, noun, n_slices)) | figures
    issued = []
    for key, figure in figures.items():
        words = "" if key.slice is None else name_slice(key.slice)
        issued.append(_issue(figure, words, options.delta, basis))
    return Certificates(tuple(issued), tuple(figures))


def _digest(metric: Metric, data: Data) -> str:
    digest = metric.digest(data)
    if data.weights is None:
        return digest
    return provenance.digest(np.frombuffer(digest.encode(), np.uint8), data.weights.values)


def _contrasts(
    metrics: Sequence[Metric], figures: dict[Key, Figure], noun: str, n_slices: int
) -> Iterator[tuple[Key, Figure]]:
    bounded = len({key.slice for key in figures})
    words = f"across {max(bounded, n_slices):,} {noun}"
    for metric, name in zip(metrics, _distinct_names(metrics), strict=True):
        of_metric = [figure for key, figure in figures.items() if key.metric == name]
        for figure in metric.contrasts(of_metric, words):
            if n_slices > bounded:
                figure = Figure(
                    replace(figure.evidence, unbounded=n_slices - bounded), figure.label
                )
            yield Key(name, figure.label), figure


def _assumptions(metrics: Sequence[Metric], data: Data, options: BoundOptions) -> list[str]:
    lines = _once(line for metric in metrics for line in metric.assumptions(data, options))
    general = [line for line in lines if line not in _ABOUT_CLASSES]
    if data.weights is not None and data.weights.pool is not None:
        drawn = iid_assumptions(grouped=False)[0]  # as `sample` did, from the pool
        general = [line for line in general if line != drawn]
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
        weights = None if data.weights is None else data.weights.take(rows)
        part = Slice(rows, name_slice(slice_name), options, n_claims, data.groups, weights)
        for metric, name, count, its_options in zip(metrics, names, counts, settled, strict=True):
            if its_options != part.options:
                part = dataclasses.replace(part, options=its_options)
            figures = list(metric.figures(data, part))
            if weights is not None:
                figures = [_as_weighted(figure, name) for figure in figures]
            labels = {figure.label for figure in figures}
            paid = all(figure.evidence.together >= n_claims for figure in figures)
            if not paid or not count == len(figures) == len(labels):
                raise InputError(
                    f"the metric {quoted(name)} makes other claims than it counts; give each its "
                    "own label, count them in `count`, and share delta by `part.n_claims`"
                )
            for figure in figures:
                yield Key(name, figure.label, slice_name), figure


def _as_weighted(figure: Figure, metric: str) -> Figure:
    """Refuse a figure that ignored the weights. What guessing scores is known only without them."""
    if not figure.evidence.is_weighted:
        raise InputError(f"the metric {quoted(metric)} takes no weights; drop them")
    return figure._replace(guessing=None)


def read_row_weights(weights: Floats, max_weight: Any) -> RowWeights:
    """Check weights against the declared limit."""
    most = read_max_weight(max_weight)
    faulty = ~((weights >= 0) & (weights <= most))
    if faulty.any():
        place = int(faulty.argmax())
        raise InputError(
            f"the weight at position {place} is {weights[place]:g}, outside 0 to {most:g}; correct "
            "it, or declare the true limit with --max-weight (max_weight=)"
        )
    if not weights.any():
        raise InputError("every weight is zero, so there is no weighted mean; correct them")
    return RowWeights(weights, most)


def read_max_weight(max_weight: Any) -> float:
    if max_weight is None:
        raise InputError(
            "a weighted claim needs the most that a weight could be, since one heavy row that no "
            "sample holds could decide it; declare that with --max-weight (max_weight=)"
        )
    most = checks.real("the greatest weight", max_weight, 0, 1e150)
    if most < 1e-150:
        raise InputError("the greatest weight must be above 0; give the most that one could be")
    return most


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
        unweighted=UNSET if figure.evidence.is_weighted else basis.unweighted,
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
    options: BoundOptions,
    basis: Basis,
    name_slice: Callable[[str | None], str],
) -> Certificates:
    """Return the average of each metric and then the slices, with delta shared among them all."""
    delta = options.delta
    is_weighted = any(figure.evidence.is_weighted for figure in figures.values())
    if is_weighted and overall.averaging.weighting == "size":
        raise InputError(
            f"with weights, a {overall.averaging.noun}'s size is not its share of the population; "
            "give those shares to --overall (overall=), or certify the rows as a whole"
        )
    shares = shares_of(list(_once(str(key.slice) for key in figures)), overall.averaging)
    means: dict[str, list[Mean]] = {}
    for key, figure in figures.items():
        assert isinstance(figure.evidence, Mean)
        if shares is None or key.slice in shares:
            if not figure.evidence.tallies[0].n:
                raise InputError(f"every weight {name_slice(key.slice)} is zero; leave it out")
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
        if shares is not None:
            average = replace(average, shares=tuple(shares.values()))
        if options.bound == "gaffke":
            average = average.with_seed(options.seed)
        with_caveats = basis._replace(assumptions=[*basis.assumptions, *assumed])
        words = overall.averaging.words(len(parts))
        issued[Key(name)] = _issue(Figure(average), words, delta, with_caveats)
    for key, figure in shown.items():
        figure = figure._replace(evidence=replace(figure.evidence, figures=n_claims))
        issued[key] = _issue(figure, name_slice(key.slice), delta, basis)
    return Certificates(tuple(issued.values()), tuple(issued))


def read_averaging(weighting: Any, shared: bool, noun: str = "task") -> Averaging:
    """`shared` says that items or groups occur in several slices."""
    if hasattr(weighting, "items"):
        return Averaging("declared", not shared, noun, read_shares(weighting))
    if weighting not in ("equal", "size"):
        raise InputError(
            f"there is no weighting {quoted(weighting)}; choose equal or size, or give each "
            f"{noun}'s share of the population"
        )
    return Averaging(weighting, not shared, noun)


def no_tasks_to_declare() -> InputError:
    return InputError(
        "--independent-tasks is for an average over tasks; ask for one with --overall, or drop it"
    )


def read_shares(shares: Any) -> dict[str, float]:
    """Check the slices' shares of the population. They may be counts, or on any other scale."""
    from errbound.data.frames import text_of

    if not hasattr(shares, "items"):
        raise InputError("overall is 'equal', 'size', or a mapping from each slice to its share")
    checked = {
        str(text_of(name)): checks.real(f"the share of {quoted(name)}", share, 0, 1e150)
        for name, share in shares.items()
    }
    if len(checked) < len(shares) or not any(checked.values()):
        raise InputError("the shares must name each slice once, and not all be 0; correct them")
    return checked


def shares_of(slices: Sequence[str], averaging: Averaging) -> dict[str, float] | None:
    """Return the declared shares that are above 0, in the order of the slices that occur."""
    if averaging.shares is None:
        return None
    shares = dict(averaging.shares)
    for key in (canonical, loosely):
        spelling = respellings(list(shares), slices, key)
        renamed = {spelling.get(name, name): share for name, share in shares.items()}
        if len(renamed) == len(shares):
            shares = renamed
    noun = averaging.noun
    lacking = [name for name in slices if name not in shares]
    if lacking:
        raise InputError(
            f"the shares lack {counted(len(lacking), noun)} ({listed(lacking)}); give each one, "
            "with 0 for any that is not in the population"
        )
    absent = [name for name, share in shares.items() if share and name not in slices]
    if absent:
        raise InputError(
            f"no row is in the {noun} {quoted(absent[0])}, which has a share, so the overall "
            "figure cannot cover it; add its rows, or take it out of the shares"
        )
    return {name: shares[name] for name in slices if shares[name]}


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
