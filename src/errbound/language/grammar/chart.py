"""CKY: the best log probability of each symbol over each span. Nothing possible is pruned.

The chart is a column for each end of span, and a column is a row of starts for each symbol. A
finished state over k:j is pushed to all spans i:j at once, which is a sum of two rows.

As in Earley's parser, a symbol is built from k only if it is wanted there: the words before k
can lead to it, and it can start with the word at k. Every symbol of every parse is wanted where
it starts. A symbol gets a row only once it is wanted somewhere.

To avoid branches, lists are written at their end and grow only if the entry is to be kept.
Unsigned indices spare the test for a negative one.
"""

from typing import NamedTuple

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.compiled import compiled
from errbound.language.grammar.counts import RuleCounts

GRAIN = 2.0**-32
NEVER = -np.inf


class RuleTables(NamedTuple):
    """The rules laid out for the parser: by parent and child, and again by child.

    Each array of `starts` has the first rule of each symbol.
    """

    phrases: int
    first_tag: int
    label: Ints
    openers: Ints  # the tags that a symbol can start with: a bit for each label, modulo 64
    parent: Ints
    child: Ints
    state: Ints
    score: Floats
    parent_starts: Ints
    phrasal_stops: Ints  # where a parent's rules with a phrase for their child end
    binary: Ints  # rows of (parent, state, the state's openers)
    binary_score: Floats
    binary_starts: Ints
    unary: Ints  # the parents, but for rules from a state to a phrase
    unary_score: Floats
    unary_starts: Ints


def log_scores(probabilities: Floats) -> Floats:
    """Round log probabilities to multiples of 2^-32.

    Their sums are then exact, so ties do not depend on the order of adding.
    """
    scores = np.full(probabilities.shape, NEVER)
    possible = probabilities > 0
    scores[possible] = np.rint(np.log(probabilities[possible]) / GRAIN) * GRAIN
    return scores


def tables_of(counts: RuleCounts) -> RuleTables:
    parent, child, state = (np.ascontiguousarray(column) for column in counts.rules.T)
    phrases = len(counts.phrase_labels)
    first_tag = phrases + counts.states
    label = np.concatenate([counts.phrase_labels, np.full(counts.states, -1), counts.tag_labels])
    score = log_scores(counts.rule_counts / np.bincount(parent, counts.rule_counts)[parent])
    chain = (state < 0) & (child < phrases) & (parent < phrases)
    score[chain] = np.minimum(score[chain], -GRAIN)  # so that going round a cycle always costs
    closing = (state < 0) & (child < phrases) & ~chain
    symbols = np.arange(len(label) + 1)
    starts = np.searchsorted(parent, symbols)

    def by_child(chosen: Array, rows: Ints) -> tuple[Ints, Floats, Ints]:
        rules = np.flatnonzero(chosen)
        rules = rules[np.argsort(child[rules], kind="stable")]
        return rows[rules], score[rules], np.searchsorted(child[rules], symbols)

    openers = np.zeros(len(label), np.int64)
    openers[first_tag:] = 1 << (counts.tag_labels.astype(np.int64) % 64)
    while np.any(openers[child] & ~openers[parent]):
        np.bitwise_or.at(openers, parent, openers[child])

    binary_rows = np.column_stack([parent, state, openers[state]])
    binary, binary_score, binary_starts = by_child(state >= 0, binary_rows)
    unary, unary_score, unary_starts = by_child((state < 0) & ~closing, parent.astype(np.uint32))
    return RuleTables(
        phrases=phrases,
        first_tag=first_tag,
        label=label.astype(np.int32),
        openers=openers,
        parent=parent,
        child=child,
        state=state,
        score=score,
        parent_starts=starts,
        phrasal_stops=starts[:-1] + np.bincount(parent[child < phrases], minlength=len(label)),
        binary=binary,
        binary_score=binary_score,
        binary_starts=binary_starts,
        unary=unary,
        unary_score=unary_score,
        unary_starts=unary_starts,
    )


class Chart(NamedTuple):
    """Symbol s over i:j is at `offset[j] + row[s] * j + i`, if 0 <= row[s] < rows[j]."""

    values: Floats
    offset: Ints
    rows: Ints
    row: Ints
    tags: Floats  # of shape (words, tags)


class _Plan(NamedTuple):
    """What can be done at each boundary k between words. All but `places` are indexed by k first.

    A step is a parent's row and a state's, and adds its gain. Steps come in runs: (end of the
    steps, the child's place in the chart, its first start, its last). Run 0 has the rules whose
    child is the tag before k. Then comes a run for each phrase that ends at k. In the last run a
    step is a state's row and a phrase that closes it.
    """

    wanted: Array  # by symbol
    places: Ints  # for each symbol, a bit for each k where it is wanted, modulo 64
    phrases: Ints  # those wanted
    steps: Ints
    gains: Floats
    runs: Ints
    sizes: Ints  # how many phrases are wanted, and the number of the last run


def workspace(tables: RuleTables, words: int) -> Floats:
    """Return room for the chart of any sentence up to this length. Most is never touched."""
    return np.empty(tables.first_tag * words * (words + 1) // 2)


@compiled
def fill(tables: RuleTables, tags: Floats, values: Floats) -> Chart:
    """Fill a chart in the workspace `values`, given each word's log probability under each tag."""
    words = len(tags)
    phrases = tables.phrases
    offset = np.zeros(words + 2, np.int64)
    rows = np.zeros(words + 1, np.int64)
    row = np.full(tables.first_tag, -1, np.int64)
    row[0] = 0
    rows[0] = 1
    chart = Chart(values, offset, rows, row, tags)
    plan = _Plan(
        wanted=np.zeros((words, tables.first_tag), np.bool_),
        places=np.zeros(tables.first_tag, np.int64),
        phrases=np.empty((words, phrases), np.uint32),
        steps=np.empty((words, len(tables.parent) + 1, 2), np.uint32),
        gains=np.empty((words, len(tables.parent) + 1)),
        runs=np.zeros((words, phrases + 2, 4), np.int64),
        sizes=np.zeros((words, 2), np.int64),
    )
    cell = np.empty(phrases)
    stack = np.empty(tables.first_tag + 1, np.uint32)
    stacked = np.zeros(phrases, np.bool_)
    for end in range(1, words + 1):
        _prepare(tables, chart, plan, end - 1, stack)
        offset[end + 1] = offset[end] + rows[end] * end
        values[offset[end] : offset[end + 1]] = NEVER
        _tag_unaries(tables, chart, end, plan.wanted[end - 1])
        for k in range(end - 1, -1, -1):
            wanted_phrases = plan.phrases[k, : plan.sizes[k, 0]]
            _close(tables, chart, k, end, wanted_phrases, plan.wanted[k], cell, stack, stacked)
            _push(values, offset[end], k, end, cell, plan)
    return chart


@compiled
def _continue(tables: RuleTables, chart: Chart, plan: _Plan, k: int, word: int) -> int:
    """List the binary rules whose child ends at k, want their states, and return the last run."""
    values = chart.values
    row = chart.row
    tags = chart.tags
    places = plan.places
    steps = plan.steps[k]
    gains = plan.gains[k]
    runs = plan.runs[k]
    wanted = plan.wanted
    rules = tables.binary
    scores = tables.binary_score
    binary_starts = tables.binary_starts
    size = np.uint64(0)
    run = 1
    column = chart.offset[k]
    for turn in range(tags.shape[1] + tables.phrases):
        gain = 0.0
        place = 0
        low, high = k, 0
        starts = 0  # a bit for each place where the child can start, modulo 64
        if turn < tags.shape[1]:
            child = tables.first_tag + turn
            gain = tags[k - 1, turn]
            if gain > NEVER:
                starts = 1 << (k - 1) % 64
        else:
            child = turn - tags.shape[1]
            place = column + row[child] * k
            if row[child] >= 0:
                for start in range(k):
                    if wanted[start, child] & (values[place + start] > NEVER):
                        low, high = min(low, start), start
                        starts |= 1 << start % 64
        if starts:
            for at in range(np.uint64(binary_starts[child]), np.uint64(binary_starts[child + 1])):
                parent = np.uint64(rules[at, 0])
                steps[size, 0] = parent
                steps[size, 1] = rules[at, 1]
                gains[size] = gain + scores[at]
                size += np.uint64((places[parent] & starts != 0) & (rules[at, 2] & word != 0))
        if turn < tags.shape[1]:
            runs[0, 0] = size
        elif np.int64(size) > runs[run - 1, 0]:
            runs[run, 0] = size
            runs[run, 1] = place
            runs[run, 2] = low
            runs[run, 3] = high
            run += 1
    for step in range(size):
        wanted[k, steps[step, 1]] = True
    return run


@compiled
def _prepare(tables: RuleTables, chart: Chart, plan: _Plan, k: int, stack: Ints) -> None:
    """Plan boundary k, once every span that ends there is finished."""
    row = chart.row
    wanted = plan.wanted[k]
    places = plan.places
    wanted_phrases = plan.phrases[k]
    steps = plan.steps[k]
    gains = plan.gains[k]
    runs = plan.runs[k]
    tags = chart.tags[k]
    openers = tables.openers
    children = tables.child
    states = tables.state
    scores = tables.score
    starts = tables.parent_starts
    stops = tables.phrasal_stops
    word = 0
    for tag in range(len(tags)):
        if tags[tag] > NEVER:
            word |= openers[tables.first_tag + tag]
    last = _continue(tables, chart, plan, k, word) if k else 1
    wanted[0] = k == 0
    n_binary = np.uint64(runs[last - 1, 0])
    n_queued = np.uint64(0)
    n_done = np.uint64(0)
    for symbol in range(tables.first_tag):
        stack[n_queued] = symbol
        n_queued += np.uint64(wanted[symbol])
    size = n_binary
    n_rows = chart.rows[k]
    phrases = 0
    while n_done < n_queued:
        symbol = stack[n_done]
        n_done += np.uint64(1)
        places[symbol] |= 1 << k % 64
        if row[symbol] < 0:
            row[symbol] = n_rows
            n_rows += 1
        if symbol < tables.phrases:
            wanted_phrases[phrases] = symbol
            phrases += 1
        for rule in range(np.uint64(starts[symbol]), np.uint64(stops[symbol])):
            child = np.uint32(children[rule])
            opens = openers[child] & word != 0
            stack[n_queued] = child
            n_queued += np.uint64(opens & ~wanted[child])
            wanted[child] |= opens
            steps[size, 0] = row[symbol]
            steps[size, 1] = child
            gains[size] = scores[rule]
            size += np.uint64(opens & (symbol >= tables.phrases) & (states[rule] < 0))
    for step in range(n_binary):
        steps[step, 0] = row[steps[step, 0]]
        steps[step, 1] = row[steps[step, 1]]
    runs[last, 0] = size
    chart.rows[k + 1] = n_rows
    plan.sizes[k, 0] = phrases
    plan.sizes[k, 1] = last


@compiled
def _tag_unaries(tables: RuleTables, chart: Chart, end: int, wanted: Array) -> None:
    """Apply the unary rules whose child is a tag of the word before `end`."""
    values = chart.values
    row = chart.row
    tags = chart.tags[end - 1]
    rules = tables.unary
    scores = tables.unary_score
    starts = tables.unary_starts[tables.first_tag :]
    here = chart.offset[end] + end - 1
    for tag in range(len(tags)):
        if tags[tag] > NEVER:
            for at in range(starts[tag], starts[tag + 1]):
                if wanted[rules[at]]:
                    place = here + row[rules[at]] * end
                    values[place] = max(values[place], tags[tag] + scores[at])


@compiled
def _close(
    tables: RuleTables,
    chart: Chart,
    k: int,
    end: int,
    phrases: Ints,
    wanted: Array,
    cell: Floats,
    stack: Ints,
    stacked: Array,
) -> None:
    """Apply the unary rules between phrases until none helps, and copy the phrases to `cell`."""
    values = chart.values
    row = chart.row
    here = chart.offset[end] + k
    size = 0
    parents = tables.unary
    scores = tables.unary_score
    starts = tables.unary_starts
    for phrase in phrases:
        cell[phrase] = values[np.uint64(here + row[phrase] * end)]
        stack[size] = phrase
        stacked[phrase] = (cell[phrase] > NEVER) & (starts[phrase] < starts[phrase + 1])
        size += stacked[phrase]
    while size:
        size -= 1
        child = stack[size]
        stacked[child] = False
        for at in range(np.uint64(starts[child]), np.uint64(starts[child + 1])):
            parent = parents[at]
            value = cell[child] + scores[at]
            if wanted[parent] & (value > cell[parent]):
                cell[parent] = value
                values[here + row[parent] * end] = value
                if not stacked[parent]:
                    stack[size] = parent
                    stacked[parent] = True
                    size += 1


@compiled
def _push(values: Floats, column: int, k: int, end: int, cell: Floats, plan: _Plan) -> None:
    """Finish the states that start at k, and extend each by every child that ends there."""
    steps = plan.steps[k]
    gains = plan.gains[k]
    runs = plan.runs[k]
    last = plan.sizes[k, 1]
    here = np.uint64(column + k)
    stride = np.uint64(end)
    for step in range(np.uint64(runs[last - 1, 0]), np.uint64(runs[last, 0])):
        place = here + steps[step, 0] * stride
        values[place] = max(values[place], cell[steps[step, 1]] + gains[step])
    for step in range(np.uint64(runs[0, 0])):
        place = here + steps[step, 0] * stride - np.uint64(1)
        values[place] = max(values[place], values[here + steps[step, 1] * stride] + gains[step])
    for run in range(1, last):
        source = np.uint64(runs[run, 1])
        low, stop = np.uint64(runs[run, 2]), np.uint64(runs[run, 3] + 1)
        for step in range(np.uint64(runs[run - 1, 0]), np.uint64(runs[run, 0])):
            gain = values[here + steps[step, 1] * stride] + gains[step]
            if gain > NEVER:
                target = np.uint64(column) + steps[step, 0] * stride
                for i in range(low, stop):
                    values[target + i] = max(values[target + i], values[source + i] + gain)
