"""A classical model written out for a person, in the columns' own units."""

import math

from errbound.learners.classical.additive import Additive
from errbound.learners.classical.feature_maps import Monomials
from errbound.learners.classical.grid import Grid
from errbound.learners.classical.hyperplanes import Hyperplanes
from errbound.learners.classical.single import Single
from errbound.learners.classical.tree import DecisionTree, Leaf
from errbound.learners.encoding import Encoder, Gap
from errbound.report.text import printable
from errbound.selection.fold_model import Core
from errbound.wording import counted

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


def _level(encoder: Encoder, category: int, code: int) -> str:
    part = encoder.categories[category]
    if isinstance(part, Gap):
        return "missing" if code else "present"
    if code == 0:
        return "rare or unseen"
    return "missing" if part.levels[code - 1] is None else repr(part.levels[code - 1])


def _question(encoder: Encoder, grid: Grid, feature: int, places: tuple[int, ...]) -> str:
    if feature >= grid.numeric:
        category = feature - grid.numeric
        levels = " or ".join(_level(encoder, category, code) for code in places)
        return f"{encoder.categories[category].column} is {levels}"
    number, edge = encoder.numbers[feature], float(grid.edges[feature][places[0]])
    gap = " or missing" if edge < 0 and Gap(number.column) in encoder.categories else ""
    return f"{number.column} > {_rounded(number.median, number.spread * edge)}{gap}"


def _rounded(base: float, offset: float) -> str:
    """Write base + offset with the digits that single precision gives the offset."""
    extra = math.log10(abs(base)) - math.log10(abs(offset)) if base and offset else 0
    return f"{base + offset:.{min(17, 6 + max(0, int(extra)))}g}"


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
            depth += bool(lines) and not otherwise
            question = _question(core.encoder, tree.basis, node.feature, node.places)
            lines.append(f"{'  ' * depth}{'elif' if otherwise else 'if'} {question}:")
            waiting += [(depth, True), (depth, False)]
    return lines


def _sum(model: Additive, core: Core) -> list[str]:
    grid, labels = model.basis, core.labels
    two = len(labels) == 2
    lines = (
        [f"{labels[1]!r} if the sum is above 0, else {labels[0]!r}:"]
        if two
        else ["the class with the highest sum:"]
    )
    for output in range(two, len(labels)):
        lines += [] if two else [f"{labels[output]!r}"]
        lines.append(f"  {model.bias[output]:+5}")
        for term in sorted(model.terms, key=lambda term: -abs(term.weight)):
            if term.output != output:
                continue
            if model.stumps or term.feature >= grid.numeric:
                value = f"if {_question(core.encoder, grid, term.feature, (term.place,))}"
            else:
                number = core.encoder.numbers[term.feature]
                mean = _rounded(number.median, number.spread * grid.means[term.feature])
                shift = f"+ {mean[1:]}" if mean[0] == "-" else f"- {mean}"
                spread = number.spread * grid.spreads[term.feature]
                value = f"* ({number.column} {shift}) / {spread:.4g}"
            lines.append(f"  {term.weight:+5} {value}")
    return lines


def _hyperplanes(model: Hyperplanes, core: Core) -> list[str]:
    basis, encoder = model.basis, core.encoder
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
        f"{core.labels[1]!r} if the sum is above 0, else {core.labels[0]!r}; z standardises:",
        *(
            f"  {w / largest:+.4f} {' '.join(names[f] for f in factors if f)}".rstrip()
            for w, factors in terms
        ),
    ]
