"""The exact k best parses, read off a filled chart.

An item is a symbol over a span, and its options are the ways to build it, ranked by regret: how
far each falls short of the best. A derivation is the ranks taken at its items in preorder, and
its regret is their sum. Lowering its last positive rank by one gives its one predecessor, which
is at least as good. So taking derivations best first, and offering the successors of each,
lists them in order and none twice (Lawler's method). Unary cycles need no special care.
"""

from typing import Any

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import compiled
from errbound.language.grammar.chart import NEVER, Chart, RuleTables

_int64: Any = np.int64  # a compiled list holds one type, and `int` keeps 32 bits as they are
_LONG = 1 << 15  # more than the words of any sentence


@compiled
def k_best(tables: RuleTables, chart: Chart, k: int) -> tuple[Floats, Ints, Ints, Ints]:
    """Return the scores, and the trees' labels, arities and sizes. Ties go to the first found."""
    words = len(chart.tags)
    top = chart.values[chart.offset[words]]
    # Derivation d is offer d: its regret, and its predecessor with the position that was raised.
    regrets = np.zeros(k)
    offers = np.zeros((k, 2), np.int64)
    offered = int(top > NEVER)
    done = 0
    ranks = [0][:0]
    rank_starts = np.zeros(k + 1, np.int64)
    labels = [0][:0]
    arities = [0][:0]
    sizes = np.zeros(k, np.int64)
    known = {-1: (0, 0)}  # for each item met, where its options lie in `options`
    options = [(0.0, 0, 0)][:0]  # regret, rule, split
    spare_regrets = np.empty(k)
    spare = np.empty((k, 2), np.int64)
    pending = [(0, 0, 0, 0)][:0]  # symbol, start, end, the node that it belongs under
    while done < offered:
        source = offers[done, 0]
        raised = offers[done, 1]
        pending.append((0, 0, words, -1))
        position = 0
        first_node = len(labels)
        while len(pending):
            symbol, start, end, above = pending.pop()
            if tables.label[symbol] >= 0:
                if above >= 0:
                    arities[above] += 1
                above = len(labels)
                labels.append(_int64(tables.label[symbol]))
                arities.append(0)
            if symbol >= tables.first_tag:
                continue
            item = (symbol * _LONG + start) * _LONG + end
            if item not in known:
                slack = regrets[k - 1] - regrets[done] if offered == k else np.inf
                # A later derivation is no better than this one, so it has no more slack.
                n_options = _rank(tables, chart, symbol, start, end, slack, spare_regrets, spare)
                known[item] = len(options), len(options) + n_options
                for at in range(n_options):
                    options.append((spare_regrets[at], spare[at, 0], spare[at, 1]))
            option, stop = known[item]
            rank = 0
            if done and position <= raised:
                rank = ranks[rank_starts[source] + position] + (position == raised)
            ranks.append(rank)
            option += rank
            if position >= raised and option + 1 < stop:
                regret = regrets[done] + options[option + 1][0] - options[option][0]
                offered = _insert(regrets, offers, offered, regret, done, position)
            position += 1
            _, rule, split = options[option]
            if tables.state[rule] >= 0:
                pending.append((_int64(tables.state[rule]), split, end, above))
            pending.append((_int64(tables.child[rule]), start, split, above))
        sizes[done] = len(labels) - first_node
        done += 1
        rank_starts[done] = len(ranks)
    return top - regrets[:done], _array(labels), _array(arities), sizes[:done]


@compiled
def _array(numbers: Any) -> Ints:
    array = np.empty(len(numbers), np.int32)
    for place in range(len(numbers)):
        array[place] = numbers[place]
    return array


@compiled
def _insert(keys: Floats, rows: Ints, size: int, key: float, first: int, second: int) -> int:
    """Insert after any equals into a sorted table that drops its last row when it is full."""
    if size == len(keys):
        if key >= keys[size - 1]:
            return size
        size -= 1
    place = size
    while place and keys[place - 1] > key:
        keys[place] = keys[place - 1]
        rows[place, 0], rows[place, 1] = rows[place - 1, 0], rows[place - 1, 1]
        place -= 1
    keys[place] = key
    rows[place, 0] = first
    rows[place, 1] = second
    return size + 1


@compiled
def _rank(
    tables: RuleTables,
    chart: Chart,
    symbol: int,
    start: int,
    end: int,
    slack: float,
    regrets: Floats,
    options: Ints,
) -> int:
    """Find an item's best options (rule, split) with a regret of at most `slack`."""
    values = chart.values
    offset = chart.offset
    row = chart.row
    column = offset[end]
    size = 0
    top = values[column + row[symbol] * end + start]
    for rule in range(tables.parent_starts[symbol], tables.parent_starts[symbol + 1]):
        child = tables.child[rule]
        state = tables.state[rule]
        low, high = (end, end) if state < 0 else (start + 1, end - 1)
        if state >= 0 and not 0 <= row[state] < chart.rows[end]:
            continue
        if child >= tables.first_tag:
            high = min(high, start + 1)
        elif not 0 <= row[child] < chart.rows[start + 1]:
            continue
        for split in range(low, high + 1):
            value = 0.0 if state < 0 else values[column + row[state] * end + split]
            if child >= tables.first_tag:
                value += chart.tags[start, child - tables.first_tag]
            else:
                value += values[offset[split] + row[child] * split + start]
            regret = top - value - tables.score[rule]
            if value > NEVER and regret <= slack:
                size = _insert(regrets, options, size, regret, rule, split)
    return size
