"""A grammar's rule counts: from a treebank, from written rules, or checked from a file.

A treebank is counted with parent annotation and horizontal markovisation.

A phrase emits its children from left to right. After each it stops, or moves to a state that
remembers the last `horizontal` of them. So every rule is `parent -> child` or
`parent -> child state`, every tree has exactly one derivation, and with no limit on the memory
a tree's probability is the one that the unbinarised treebank grammar gives it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.bounds import checks
from errbound.data.tree import ROOT, Tree, as_trees, as_words, checked_label, composed, is_token
from errbound.errors import InputError
from errbound.language.grammar.forest import FlatTrees
from errbound.wording import quoted

LIGHTEST, HEAVIEST = 1e-100, 1e15


class RuleCounts(NamedTuple):
    """All that defines a grammar. Symbols are the phrases (the root first), states, then tags."""

    labels: tuple[str, ...]
    words: tuple[str, ...]
    phrase_labels: Ints
    states: int
    tag_labels: Ints
    rules: Ints  # rows of (parent, child, state or -1), sorted
    rule_counts: Floats
    entries: Ints  # rows of (word, tag), with tags numbered from 0
    entry_counts: Floats


class Symbols(NamedTuple):
    """For each node: its symbol, and the phrase or state that emitted it (-1 for a root)."""

    symbol: Ints
    source: Ints
    phrases: int
    states: int
    tags: int


class PreparedTrees:
    """Trees prepared once for counting under any annotation."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        trees = [tree.rooted() for tree in as_trees(trees)]
        if not trees:
            raise InputError("there are no trees to count; give at least one")
        self.forest = FlatTrees.of(trees)
        self.links = self.forest.links()
        tokens = [composed(word) for tree in trees for word in tree.words]
        self.words = tuple(sorted(set(tokens)))
        number = {word: place for place, word in enumerate(self.words)}
        self.tokens = np.fromiter(map(number.__getitem__, tokens), np.int64, len(tokens))
        self.is_tag = self.forest.arity == 0

    def symbols(self, vertical: int, horizontal: int | None) -> Symbols:
        """A phrase knows `vertical` - 1 of its ancestors, and a tag at most its parent."""
        parent = self.links.parent
        is_tag = self.is_tag
        kinds = 2 * len(self.forest.names) + 1
        kind = np.where(parent < 0, 0, 1 + 2 * self.forest.label.astype(np.int64) + is_tag)
        symbol = np.empty(len(kind), np.int64)

        def refine(ids: Ints, nodes: Ints, link: Ints, steps: int) -> Ints:
            """Split the ids by the kinds of node met in following a link from `nodes`."""
            active = np.arange(len(ids))
            ids = numbered(ids)
            for _ in range(steps):
                nodes = link[nodes]
                linked = nodes >= 0
                active = active[linked]
                nodes = nodes[linked]
                if not len(active):
                    break
                ids[active] = ids.max() + 1 + numbered(ids[active] * kinds + kind[nodes])
            return numbered(ids)

        inner = np.flatnonzero(~is_tag)
        tags = np.flatnonzero(is_tag)
        symbol[inner] = refine(kind[inner], inner, parent, vertical - 1)
        phrases = int(symbol[inner].max()) + 1
        later = np.flatnonzero(self.links.before >= 0)
        memory = len(kind) if horizontal is None else horizontal
        state = refine(symbol[parent[later]], later, self.links.before, memory)
        states = int(state.max(initial=-1)) + 1
        tag = refine(kind[tags], tags, parent, min(vertical - 1, 1))
        symbol[tags] = phrases + states + tag
        source = np.where(parent < 0, -1, symbol[parent])
        source[later] = phrases + state
        return Symbols(symbol, source, phrases, states, int(tag.max()) + 1)

    def counts(self, vertical: int, horizontal: int | None) -> RuleCounts:
        """Count the rules and the words under these orders of markovisation."""
        symbol, source, phrases, states, tags = self.symbols(vertical, horizontal)
        first_tag = phrases + states
        size = phrases + states + tags
        label = np.zeros(size, np.int32)
        label[symbol] = self.forest.label
        nodes = np.flatnonzero(source >= 0)
        after = self.links.after[nodes]
        keys = (source[nodes] * size + symbol[nodes]) * 2 + (after >= 0)
        _, sample, rule_counts = np.unique(keys, return_index=True, return_counts=True)
        nodes = nodes[sample]
        after = after[sample]
        rules = np.column_stack(
            [source[nodes], symbol[nodes], np.where(after < 0, -1, source[after])]
        )
        pairs, entry_counts = np.unique(
            self.tokens * tags + symbol[self.is_tag] - first_tag, return_counts=True
        )
        return RuleCounts(
            labels=self.forest.names,
            words=self.words,
            phrase_labels=label[:phrases],
            states=states,
            tag_labels=label[first_tag:],
            rules=rules.astype(np.int32),
            rule_counts=rule_counts.astype(np.float64),
            entries=np.column_stack(np.divmod(pairs, tags)).astype(np.int32),
            entry_counts=entry_counts.astype(np.float64),
        )


def numbered(keys: Ints) -> Ints:
    """Number the distinct keys, which are not negative, from 0 in rising order."""
    if keys.max(initial=0) > 8 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    return np.asarray((np.cumsum(np.bincount(keys) > 0) - 1)[keys])


def counts_of_rules(
    rules: Mapping[tuple[str, Sequence[str]], float],
    lexicon: Mapping[tuple[str, str], float],
    start: str,
) -> RuleCounts:
    """Turn the weights of rules and words that someone wrote down into counts."""
    tags = {checked_label(tag) for tag, _ in lexicon}
    phrases = {checked_label(left) for left, _ in rules}
    both = sorted(tags & phrases)
    if both:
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
    symbols = [(name,) for name in labels[:inner]] + states + [(name,) for name in labels[inner:]]
    number = {symbol: place for place, symbol in enumerate(symbols)}
    steps: dict[tuple[int, int, int], float] = {}
    for (left, right), weight in rules.items():
        for end, child in enumerate(right):
            state = number[(left, *right[: end + 1])] if end + 1 < len(right) else -1
            step = number[(left, *right[:end])], number[(child,)], state
            steps[step] = steps.get(step, 0) + _weight(weight)
    spellings = [composed(word) for word in as_words([word for _, word in lexicon])]
    words = {word: place for place, word in enumerate(sorted(set(spellings)))}
    entries = [
        (words[word], number[(tag,)] - inner - len(states))
        for word, (tag, _) in zip(spellings, lexicon, strict=True)
    ]
    return RuleCounts(
        labels=labels,
        words=tuple(words),
        phrase_labels=np.arange(inner, dtype=np.int32),
        states=len(states),
        tag_labels=np.arange(inner, len(labels), dtype=np.int32),
        rules=np.array(sorted(steps), np.int32),
        rule_counts=np.array([steps[step] for step in sorted(steps)]),
        entries=np.array(entries, np.int32),
        entry_counts=np.array([_weight(weight) for weight in lexicon.values()]),
    )


def _weight(weight: float) -> float:
    return checks.real("a rule's weight", weight, LIGHTEST, 1e9)


def check_counts(counts: RuleCounts) -> None:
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
    phrases = len(counts.phrase_labels)
    tags = len(counts.tag_labels)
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
