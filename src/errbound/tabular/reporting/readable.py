"""A classical model written out for a person, in the columns' own units.

The text is the whole model: following it gives what `predict` gives. A goal's rule is applied to
each leaf of a tree, and becomes cutoffs on a sum for two classes. The link from sums or counts to
probabilities follows, then the rule on those probabilities, and how each column is read.
"""

import math
from collections.abc import Callable, Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Floats
from errbound.goals.rules import (
    ABSTAINED,
    LARGEST,
    Cutoff,
    IfConfident,
    LeastCost,
    LikelyClasses,
    Reweighted,
)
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
_STEPS, _REACH = 64, 6  # of a standard score, as `Grid` rounds and clips it
_SCORE_DIGITS = 9  # of its mean and scale, which is more than the model's single floats have
_POLYNOMIAL_STEPS = 10**6  # in its largest weight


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
        return f"{number.column} {_above(number, grid.edges[feature][places[0]])}"
    category = feature - grid.numeric
    part = encoder.categories[category]
    if isinstance(part, Gap) or 0 not in places:
        return f"{part.column} is {' or '.join(_level(encoder, category, c) for c in places)}"
    others = [_level(encoder, category, code) for code in range(part.size) if code not in places]
    return f"{part.column} is none of {', '.join(others)}"


def _above(number: Number, edge: np.float32) -> str:
    """Compare with the shortest number that the model cannot tell from its own threshold.

    Rows often have that very number, so the sign says on which side the model puts it.
    """
    exact = number.median + number.spread * float(edge)
    for digits in range(1, 18):
        short = float(f"{exact:.{digits}g}")
        if abs((short - number.median) / number.spread - float(edge)) <= 2 * np.spacing(abs(edge)):
            break
    (encoded,) = number(np.array([short])).astype(np.float32)
    return f"{'>=' if encoded > edge else '>'} {_in_full(short)}"


def _in_full(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def _score(number: Number, mean: float, spread: float, note: str) -> str:
    """Define a column's standard score, given in the encoder's units."""
    centre = number.median + number.spread * mean
    scale = number.spread * spread
    digits = _SCORE_DIGITS + int(max(0, math.log10(abs(centre) / scale)) if centre and scale else 0)
    shift = f"{'-' if centre >= 0 else '+'} {abs(centre):.{min(digits, 17)}g}"
    return f"z({number.column}) = ({number.column} {shift}) / {scale:.{_SCORE_DIGITS}g}, {note}"


def _reading(encoder: Encoder, features: Iterable[int]) -> list[str]:
    """Say how these features are read: dates, texts and gaps."""
    numbers = [encoder.numbers[f] for f in sorted(set(features)) if f < len(encoder.numbers)]
    used = {number.column for number in numbers}
    lines = []
    never_missing = set()
    for date in encoder.dates:
        if date.column in used:
            lines.append(f"{date.column} is in seconds since 1970, in UTC")
        if used.intersection(date.names):
            lines.append(f"in {date.column}, Monday and January are 1, and hours are in UTC")
    for text in encoder.texts:
        never_missing.update(text.names)
        if used.intersection(text.names):
            lines.append(f"in {text.column}, whole words count in any case; a gap is an empty text")
    if encoder.na:
        lines.append(f"these values are missing too: {', '.join(map(repr, encoder.na))}")
    for number in numbers:
        if number.column not in never_missing:
            lines.append(f"a missing {number.column} counts as {_in_full(number.median)}")
    return lines


def _decided(scores: Floats, core: Core) -> tuple[int, str]:
    """Return the class that the model gives a row with these scores, and its answer in words."""
    from scipy import special

    assert isinstance(core.rule, Single)
    if core.decision is None:
        best = int(scores.argmax())
        return best, repr(core.labels[best])
    rule = core.decision.rule
    probabilities = special.softmax(core.rule.sharpness * scores[None], axis=1)
    chosen = int(rule.decide(probabilities)[0])
    if chosen == ABSTAINED:
        return int(scores.argmax()), "no answer"
    if not isinstance(rule, LikelyClasses):
        return chosen, repr(core.labels[chosen])
    members = [core.labels[place] for place in np.flatnonzero(rule.sets(probabilities)[0])]
    return chosen, f"{core.labels[chosen]!r} of the set {members!r}"


def _cutoffs(answer_at: Callable[[int], str], reach: int, steps: int) -> list[str]:
    """Return the heading of a sum for two classes: the answer above each cutoff, highest first.

    The sum is a whole number of parts, `steps` to 1, and at most `reach` parts from 0. Each answer
    holds on one stretch of it, whose end is found by bisection.
    """
    lines = []
    top = reach
    while answer_at(top) != answer_at(-reach):
        answer = answer_at(top)
        low, high = -reach, top
        while high - low > 1:
            middle = (low + high) // 2
            if answer_at(middle) == answer:
                high = middle
            else:
                low = middle
        lines.append(f"{answer} if the sum is above {_in_full(low / steps)},")
        top = low
    if not lines:
        return [f"always {answer_at(top)}, whatever the sum:"]
    lines.append(f"{answer_at(top)}:")
    if len(lines) == 2:
        return [" else ".join(lines)]
    return [lines[0], *(f"else {line}" for line in lines[1:])]


def _logistic_link(label: str, slope: float) -> str:
    return f"p({label!r}) = 1 / (1 + exp(-{_in_full(slope)} * sum))"


def _goal_lines(core: Core) -> list[str]:
    """Return the goal's rule on the probabilities, with all of its numbers."""
    if core.decision is None:
        return []
    rule = core.decision.rule
    labels = core.labels
    if isinstance(rule, Cutoff | IfConfident | LikelyClasses):
        strict = isinstance(rule, Cutoff) and rule.strict
        rule = replace(rule, threshold=_clear_of_ties(rule.threshold, strict))
    lines = [f"the goal: {rule.words(labels, 'p')}"]
    if isinstance(rule, Cutoff) and len(labels) > 2:
        lines[0] += ", and else the likeliest other class"
    elif isinstance(rule, LeastCost):
        for label, costs in zip(labels, rule.costs.T, strict=True):
            pairs = zip(costs, labels, strict=True)
            terms = [f"{_in_full(cost)} * p({true!r})" for cost, true in pairs if cost]
            lines.append(f"  expected cost of {label!r} = {' + '.join(terms) or 0}")
    elif isinstance(rule, Reweighted):
        for label, share in zip(labels, rule.shares, strict=True):
            lines.append(f"  share of {label!r} = {_in_full(share)}")
    return lines


def _clear_of_ties(threshold: float, strict: bool) -> float:
    """Move a threshold in its twelfth digit, away from the rows whose probability equals it.

    A threshold is some row's own probability, which many rows may share. A reader's arithmetic
    differs from the model's in the last digit, and must not put those rows on the other side.
    """
    if threshold == LARGEST or float(f"{threshold:.6g}") == threshold:
        return threshold
    margin = abs(threshold) * 1e-13
    if strict:
        return float(Context(12, ROUND_CEILING).create_decimal(threshold + margin))
    return float(Context(12, ROUND_FLOOR).create_decimal(threshold - margin))


def _tree(tree: DecisionTree, core: Core) -> list[str]:
    classes = len(core.labels)
    lines: list[str] = []
    waiting = [(0, False)]  # depth, and whether the node is the branch for no
    for node in tree.nodes:
        depth, otherwise = waiting.pop()
        if isinstance(node, Leaf):
            chosen, answer = _decided(np.log(np.array(node.counts, float) + 1 / classes), core)
            outcome = f"{answer} ({node.counts[chosen]:,} of {sum(node.counts):,})"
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
    lines.append(f"p(class) = (its rows in the leaf + 1/{classes}) / (all rows in the leaf + 1)")
    used = [node.feature for node in tree.nodes if not isinstance(node, Leaf)]
    return [*lines, *_goal_lines(core), *_reading(core.encoder, used)]


def _sum(model: Additive, core: Core) -> list[str]:
    assert isinstance(core.rule, Single)
    grid = model.basis
    labels = core.labels
    used = sorted({term.feature for term in model.terms if term.feature < grid.numeric})
    if len(labels) == 2:
        steps = _STEPS if used and not model.stumps else 1
        largest = abs(model.bias[1]) + _REACH * sum(abs(term.weight) for term in model.terms)

        def answer_at(parts: int) -> str:
            return _decided(np.array([0, parts / steps]), core)[1]

        lines = _cutoffs(answer_at, (largest + 1) * steps, steps)
        lines += _terms(model, core.encoder, 1)
        lines.append(_logistic_link(labels[1], core.rule.sharpness))
    else:
        lines = ["the class with the highest sum, or the first of equals:"]
        if core.decision:
            lines = ["the answer of the goal below, or the first of equals, from these sums:"]
        for output, label in enumerate(labels):
            lines += [repr(label), *_terms(model, core.encoder, output)]
        slope = _in_full(core.rule.sharpness)
        lines.append(f"p(class) = exp({slope} * its sum) / the total of that over the classes")
    lines += _goal_lines(core)
    if not model.stumps:
        note = f"within -{_REACH} and {_REACH}, to the nearest 1/{_STEPS}"
        for feature in used:
            number = core.encoder.numbers[feature]
            lines.append(_score(number, grid.means[feature], grid.spreads[feature], note))
    return lines + _reading(core.encoder, used)


def _terms(model: Additive, encoder: Encoder, output: int) -> list[str]:
    """Return one class's bias, and then its terms from the weightiest down."""
    lines = [f"  {model.bias[output]:+5}"]
    for term in sorted(model.terms, key=lambda term: -abs(term.weight)):
        if term.output != output:
            continue
        if model.stumps or term.feature >= model.basis.numeric:
            value = f"if {_question(encoder, model.basis, term.feature, (term.place,))}"
        else:
            value = f"* z({encoder.numbers[term.feature].column})"
        lines.append(f"  {term.weight:+5} {value}")
    return lines


def _hyperplanes(model: Hyperplanes, core: Core) -> list[str]:
    assert isinstance(core.rule, Single)
    basis = model.basis
    encoder = core.encoder
    if not isinstance(basis, Monomials) or basis.size > _MOST_MONOMIALS or len(core.labels) != 2:
        weights = counted(basis.size, "weight")
        return [
            f"{weights} a class on a kernel's features: too many to read",
            "for a readable model, fit with --family linear, stumps or tree",
        ]
    names = ["", *(f"z({number.column})" for number in encoder.numbers)]
    for category, part in enumerate(encoder.categories):
        names += [
            f"[{part.column} is {_level(encoder, category, code)}]" for code in range(part.size)
        ]
    width = max(encoder.layout.width, 1)
    leads = (model.weights[:, 1] - model.weights[:, 0]).astype(float)
    terms = [
        (lead * weight / width ** (np.count_nonzero(factors) / 2), factors)
        for lead, (factors, weight) in zip(leads, basis.powers(), strict=True)
    ]
    largest = max(abs(weight) for weight, _ in terms) or 1

    def answer_at(parts: int) -> str:
        return _decided(np.array([0, largest * parts / _POLYNOMIAL_STEPS]), core)[1]

    reach = math.ceil((np.linalg.norm(leads) / largest + 1) * _POLYNOMIAL_STEPS)
    lines = _cutoffs(answer_at, reach, _POLYNOMIAL_STEPS)
    for weight, factors in terms:
        product = " ".join(names[factor] for factor in factors if factor)
        lines.append(f"  {weight / largest:+.6f} {product}".rstrip())
    squares = f"{len(encoder.categories)} + the total of each z squared"
    lines.append(f"  all divided by (1 + ({squares}) / {width}) ^ {basis.degree / 2:g}")
    lines.append(_logistic_link(core.labels[1], core.rule.sharpness * largest))
    lines += _goal_lines(core)
    for number, knots in zip(encoder.numbers, basis.inputs.knots, strict=True):
        spread = np.ptp(knots[0]) / np.ptp(knots[1])
        lines.append(_score(number, knots[0].mean(), spread, f"within -{_REACH} and {_REACH}"))
    lines.append(
        "the model rounds its terms, so a sum within about 0.0001 of a cutoff may go either way"
    )
    return lines + _reading(encoder, range(len(encoder.numbers)))
