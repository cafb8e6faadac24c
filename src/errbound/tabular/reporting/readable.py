"""A classical model written out for a person, in the columns' own units."""

import math
from collections.abc import Iterable

import numpy as np

from errbound.tabular.fold_model import Core
from errbound.tabular.learners.classical.additive import Additive
from errbound.tabular.learners.classical.feature_maps import Monomials
from errbound.tabular.learners.classical.grid import Grid
from errbound.tabular.learners.classical.hyperplanes import Hyperplanes
from errbound.tabular.learners.classical.single import Single
from errbound.tabular.learners.classical.tree import DecisionTree, Leaf
from errbound.tabular.learners.encoding import Encoder, Gap, Number
from errbound.wording import counted, printable

_MOST_MONOMIALS = 60


def describe_model(core: Core) -> list[str]:
    """Return the lines of the tree, rules or weights. A mixture has none."""
    if not isinstance(core.rule, Single):
        return []
    predictor = core.rule.predictor
    if isinstance(predictor, DecisionTree):
        lines = _tree(predictor, core)
    elif isinstance(predictor, Additive):
        lines = _sum(predictor, core)
    else:
        lines = _hyperplanes(predictor, core)
    return [printable(line) for line in lines]


def is_constant(core: Core) -> bool:
    """Tell whether a tree or a sum gives every row the same class."""
    predictor = core.rule.predictor if isinstance(core.rule, Single) else None
    if isinstance(predictor, DecisionTree):
        leaves = [node for node in predictor.nodes if isinstance(node, Leaf)]
        return len({int(np.argmax(leaf.counts)) for leaf in leaves}) == 1
    return isinstance(predictor, Additive) and not predictor.terms


def _level(encoder: Encoder, category: int, code: int) -> str:
    part = encoder.categories[category]
    if isinstance(part, Gap):
        return "missing" if code else "present"
    if code == 0:
        return "any other"
    return "missing" if part.levels[code - 1] is None else repr(part.levels[code - 1])


def _question(encoder: Encoder, grid: Grid, feature: int, places: tuple[int, ...]) -> str:
    if feature < grid.numeric:
        number = encoder.numbers[feature]
        edge = grid.edges[feature][places[0]]
        return f"{number.column} > {_threshold(number, edge)}"
    category = feature - grid.numeric
    part = encoder.categories[category]
    if isinstance(part, Gap) or 0 not in places:
        return f"{part.column} is {' or '.join(_level(encoder, category, c) for c in places)}"
    others = [_level(encoder, category, code) for code in range(part.size) if code not in places]
    return f"{part.column} is none of {', '.join(others)}"


def _threshold(number: Number, edge: np.float32) -> str:
    """Return the shortest number that the model cannot tell from its own threshold."""
    exact = number.median + number.spread * float(edge)
    for digits in range(1, 17):
        short = float(f"{exact:.{digits}g}")
        if abs((short - number.median) / number.spread - float(edge)) <= 2 * np.spacing(abs(edge)):
            return f"{short:.16g}"
    return repr(exact)


def _gaps(encoder: Encoder, features: Iterable[int]) -> list[str]:
    numbers = [encoder.numbers[f] for f in sorted(set(features)) if f < len(encoder.numbers)]
    return [f"a missing {number.column} counts as {number.median:.16g}" for number in numbers]


def _score(number: Number, mean: float, spread: float, note: str) -> str:
    """Define a column's standard score, given in the encoder's units."""
    centre = number.median + number.spread * mean
    scale = number.spread * spread
    digits = 6 + int(max(0, math.log10(abs(centre) / scale)) if centre and scale else 0)
    shift = f"{'-' if centre >= 0 else '+'} {abs(centre):.{min(digits, 17)}g}"
    return f"z({number.column}) = ({number.column} {shift}) / {scale:.6g}, {note}"


def _tree(tree: DecisionTree, core: Core) -> list[str]:
    lines: list[str] = []
    waiting = [(0, False)]  # depth, and whether the node is the branch for no
    for node in tree.nodes:
        depth, otherwise = waiting.pop()
        if isinstance(node, Leaf):
            best = max(range(len(node.counts)), key=node.counts.__getitem__)
            outcome = f"{core.labels[best]!r} ({node.counts[best]:,} of {sum(node.counts):,})"
            if otherwise:
                lines.append(f"{'  ' * depth}else: {outcome}")
            elif lines:
                lines[-1] += f" {outcome}"
            else:
                lines.append(f"always {outcome}")
        else:
            if lines and not otherwise:
                depth += 1
            question = _question(core.encoder, tree.basis, node.feature, node.places)
            lines.append(f"{'  ' * depth}{'elif' if otherwise else 'if'} {question}:")
            waiting += [(depth, True), (depth, False)]
    return lines + _gaps(core.encoder, (n.feature for n in tree.nodes if not isinstance(n, Leaf)))


def _sum(model: Additive, core: Core) -> list[str]:
    grid = model.basis
    labels = core.labels
    binary = len(labels) == 2
    if binary:
        lines = [f"{labels[1]!r} if the sum is above 0, else {labels[0]!r}:"]
    else:
        lines = ["the class with the highest sum:"]
    for output in [1] if binary else range(len(labels)):
        if not binary:
            lines.append(repr(labels[output]))
        lines.append(f"  {model.bias[output]:+5}")
        for term in sorted(model.terms, key=lambda term: -abs(term.weight)):
            if term.output != output:
                continue
            if model.stumps or term.feature >= grid.numeric:
                value = f"if {_question(core.encoder, grid, term.feature, (term.place,))}"
            else:
                value = f"* z({core.encoder.numbers[term.feature].column})"
            lines.append(f"  {term.weight:+5} {value}")
    used = sorted({term.feature for term in model.terms if term.feature < grid.numeric})
    if not model.stumps:
        note = "within -6 and 6, to the nearest 1/64"
        for feature in used:
            number = core.encoder.numbers[feature]
            lines.append(_score(number, grid.means[feature], grid.spreads[feature], note))
    return lines + _gaps(core.encoder, used)


def _hyperplanes(model: Hyperplanes, core: Core) -> list[str]:
    basis = model.basis
    encoder = core.encoder
    if not isinstance(basis, Monomials) or basis.size > _MOST_MONOMIALS or len(core.labels) != 2:
        return [f"{counted(basis.size, 'weight')} a class on a kernel's features: too many to read"]
    names = ["", *(f"z({number.column})" for number in encoder.numbers)]
    for category, part in enumerate(encoder.categories):
        names += [
            f"[{part.column} is {_level(encoder, category, code)}]" for code in range(part.size)
        ]
    scale = math.sqrt(max(encoder.layout.width, 1))
    terms = [
        (float(pair[1] - pair[0]) * weight / scale ** sum(map(bool, factors)), factors)
        for pair, (factors, weight) in zip(model.weights, basis.powers(), strict=True)
    ]
    largest = max(abs(weight) for weight, _ in terms) or 1
    return [
        f"{core.labels[1]!r} if the sum is above 0, else {core.labels[0]!r}:",
        *(
            f"  {w / largest:+.4f} {' '.join(names[f] for f in factors if f)}".rstrip()
            for w, factors in terms
        ),
        *(
            _score(number, knots[0].mean(), np.ptp(knots[0]) / np.ptp(knots[1]), "within -6 and 6")
            for number, knots in zip(encoder.numbers, basis.inputs.knots, strict=True)
        ),
        *_gaps(encoder, range(len(encoder.numbers))),
    ]
