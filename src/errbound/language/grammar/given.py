"""A grammar from rules that someone wrote down, and the checks on counts from outside."""

from collections.abc import Mapping, Sequence

import numpy as np

from errbound.arrays import Array
from errbound.bounds import checks
from errbound.data.tree import ROOT, as_words, checked_label, composed, is_token
from errbound.errors import InputError
from errbound.language.grammar.counts import RuleCounts
from errbound.wording import quoted

LIGHTEST, HEAVIEST = 1e-100, 1e15


def counts_of_rules(
    rules: Mapping[tuple[str, Sequence[str]], float],
    lexicon: Mapping[tuple[str, str], float],
    start: str,
) -> RuleCounts:
    tags = {checked_label(tag) for tag, _ in lexicon}
    phrases = {checked_label(left) for left, _ in rules}
    if both := sorted(tags & phrases):
        raise InputError(f"{quoted(both[0])} is both a tag and a phrase; rename one of them")
    if start != ROOT:
        if ROOT in phrases | tags:
            raise InputError(f"{ROOT} is kept for the top of the tree; make it the start symbol")
        rules = {(ROOT, (start,)): 1.0, **rules}
    elif ROOT not in phrases:
        raise InputError(f"no rule expands the start symbol {ROOT}; name another as `start`")
    for left, right in rules:
        if isinstance(right, str) or not right:
            raise InputError(f"a rule of {quoted(left)} needs a tuple of one or more children")
        for name in right:
            if name not in phrases and name not in tags:
                raise InputError(f"no rule or word expands {quoted(name)}; add one")
    if not tags:
        raise InputError("the lexicon is empty; give each tag its words")
    labels = (ROOT, *sorted(phrases - {ROOT}), *sorted(tags))
    states = sorted({(left, *right[:end]) for left, right in rules for end in range(1, len(right))})
    inner = len(labels) - len(tags)
    symbols = [(name,) for name in labels[:inner]], states, [(name,) for name in labels[inner:]]
    number = {key: place for place, key in enumerate(key for part in symbols for key in part)}
    steps: dict[tuple[int, int, int], float] = {}
    for (left, right), weight in rules.items():
        for end, child in enumerate(right):
            state = number[(left, *right[: end + 1])] if end + 1 < len(right) else -1
            step = number[(left, *right[:end])], number[(child,)], state
            steps[step] = steps.get(step, 0) + _weight(weight)
    spelt = [composed(word) for word in as_words([word for _, word in lexicon])]
    words = {word: place for place, word in enumerate(sorted(set(spelt)))}
    entries = [
        (words[word], number[(tag,)] - inner - len(states))
        for word, (tag, _) in zip(spelt, lexicon, strict=True)
    ]
    return RuleCounts(
        labels,
        tuple(words),
        np.arange(inner, dtype=np.int32),
        len(states),
        np.arange(inner, len(labels), dtype=np.int32),
        np.array(sorted(steps), np.int32),
        np.array([steps[step] for step in sorted(steps)]),
        np.array(entries, np.int32),
        np.array([_weight(weight) for weight in lexicon.values()]),
    )


def _weight(weight: float) -> float:
    return checks.real("a rule's weight", weight, LIGHTEST, 1e9)


def check(counts: RuleCounts) -> None:
    """Raise a ValueError unless compiled code can index with these counts."""
    for texts in (counts.labels, counts.words):
        if not all(map(is_token, texts)) or len(set(texts)) < len(texts):
            raise ValueError("its words or labels are malformed")
    for labels in (counts.phrase_labels, counts.tag_labels):
        _check_table(labels, (), np.int32)
        _check_range(labels, 0, len(counts.labels) - 1)
    if counts.labels[counts.phrase_labels[0]] != ROOT:
        raise ValueError("its first symbol is not the root")
    for table, width, weights in (
        (counts.rules, 3, counts.rule_counts),
        (counts.entries, 2, counts.entry_counts),
    ):
        _check_table(table, (width,), np.int32)
        _check_table(weights, (), np.float64)
        _check_range(weights, LIGHTEST, HEAVIEST)
        if len(weights) != len(table):
            raise ValueError("its counts do not match its rules")
    phrases, tags = len(counts.phrase_labels), len(counts.tag_labels)
    first_tag = phrases + counts.states
    parent, child, state = counts.rules.T
    _check_range(np.array([counts.states]), 0, len(parent))
    _check_range(parent, 0, first_tag - 1)
    _check_range(child, 0, first_tag + tags - 1)
    _check_range(state[state != -1], phrases, first_tag - 1)
    if np.any((child >= phrases) & (child < first_tag)):
        raise ValueError("its rules are out of shape")
    if not np.array_equal(np.unique(counts.rules, axis=0), counts.rules):
        raise ValueError("its rules are repeated or out of order")
    for column, size in zip(counts.entries.T, (len(counts.words), tags), strict=True):
        if not np.array_equal(np.unique(column), np.arange(size)):
            raise ValueError("its lexicon does not match its words and tags")


def _check_table(table: Array, row: tuple[int, ...], dtype: type) -> None:
    if table.dtype != dtype or table.ndim == 0 or table.shape[1:] != row or not len(table):
        raise ValueError("an array has the wrong shape or type")


def _check_range(values: Array, low: float, high: float) -> None:
    if not np.all((values >= low) & (values <= high)):
        raise ValueError("a number is out of range")
