"""Many trees as a few arrays, with the links between their nodes and the head of each phrase."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from errbound.arrays import Array, Ints
from errbound.compiled import compiled
from errbound.data.tree import Tree
from errbound.errors import InputError

PUNCTUATION = frozenset({",", ":", ".", "``", "''"})  # the tags that evalb leaves out
_NEVER_HEADS = PUNCTUATION | {"-LRB-", "-RRB-", "HYPH"}

# Searches for a head, by priority: from the left (<) or right (>), for any of some labels.
# The last one's direction also serves when none succeeds.
_NOUN = ">NN,NNS,NNP,NNPS,NX,NML,POS,JJR <NP >$,ADJP,PRN >CD >JJ,JJS,RB,QP"
_SEARCHES = {
    "ADJP": "<NNS <QP <NN <$ <JJ <VBN <VBG <ADJP <JJR <ADVP <NP,NML <JJS <DT <FW <RBR,RBS,RB",
    "ADVP": ">RB >RBR >RBS >FW >ADVP >TO >CD >JJR >JJ >IN >NP >JJS >NN",
    "CONJP": ">CC >RB >IN",
    "LST": ">LS",
    "NAC": "<NN,NNS,NNP,NNPS <NP,NAC <CD,QP <PRP <VBG <JJ,JJS,JJR,ADJP",
    "NML": _NOUN,
    "NP": _NOUN,
    "NX": _NOUN,
    "PP": ">IN >TO >VBG >VBN >RP >FW >SYM <PP",
    "PRT": ">RP",
    "QP": "<$ <IN <NNS <NN <JJ <RB <DT <CD <QP <JJR,JJS",
    "RRC": ">VP >NP >ADVP >ADJP >PP",
    "S": "<TO <IN <VP <S <SBAR <ADJP <UCP <NP",
    "SBAR": "<WHNP,WHPP,WHADVP,WHADJP <IN <DT <S,SQ,SINV <SBAR <FRAG",
    "SBARQ": "<SQ <S <SINV <SBARQ <FRAG",
    "SINV": "<VBZ,VBD,VBP,VB <MD <VP <S <SINV <ADJP <NP",
    "SQ": "<VBZ,VBD,VBP,VB <MD <VP <SQ",
    "VP": "<TO <VBD,VBN,MD,VBZ,VB,VBG,VBP <VP <ADJP <NN,NNS <NP",
    "WHADJP": "<WRB <JJ <ADJP",
    "WHADVP": ">WRB",
    "WHNP": "<WDT,WP,WP$ <WHADJP <WHPP <WHNP",
    "WHPP": ">IN >TO >FW",
}


class FlatTrees(NamedTuple):
    """Tree t is the nodes `starts[t]:starts[t + 1]`, in preorder. `label` indexes `names`."""

    names: tuple[str, ...]
    label: Ints
    arity: Ints
    starts: Ints

    @staticmethod
    def of(trees: Sequence[Tree], names: Sequence[str] = ()) -> "FlatTrees":
        """Labels that `names` lacks are numbered after them, in sorted order."""
        for tree in trees:
            if len(tree.labels) != len(tree.arities) or tree.arities.count(0) != len(tree.words):
                raise _malformed()
        labels = list(chain.from_iterable(tree.labels for tree in trees))
        names = (*names, *sorted(set(labels).difference(names)))
        number = {name: place for place, name in enumerate(names)}
        forest = FlatTrees(
            names,
            np.fromiter(map(number.__getitem__, labels), np.int32, len(labels)),
            np.fromiter(chain.from_iterable(tree.arities for tree in trees), np.int32, len(labels)),
            np.cumsum([0, *(len(tree.labels) for tree in trees)]),
        )
        if not _well_formed(forest.arity, forest.starts):
            raise _malformed()
        return forest

    def tree(self, place: int, words: tuple[str, ...]) -> Tree:
        nodes = slice(self.starts[place], self.starts[place + 1])
        labels = tuple(map(self.names.__getitem__, self.label[nodes].tolist()))
        return Tree(labels, tuple(self.arity[nodes].tolist()), words)

    def links(self) -> "Links":
        return Links(*_links(self.arity))


class Links(NamedTuple):
    """Each node's parent and neighbouring siblings, or -1, and the words `first:stop` under it.

    Words are counted from the start of the node's own tree.
    """

    parent: Ints
    before: Ints
    after: Ints
    first: Ints
    stop: Ints


def _malformed() -> InputError:
    return InputError("a Tree's parts do not fit together; build it with from_text, node or leaf")


@compiled
def _well_formed(arity: Ints, starts: Ints) -> bool:
    for tree in range(len(starts) - 1):
        wanted = 1
        for node in range(starts[tree], starts[tree + 1]):
            if wanted == 0 or arity[node] < 0:
                return False
            wanted += arity[node] - 1
        if wanted:
            return False
    return True


@compiled
def _links(arity: Ints) -> Ints:
    links = np.full((5, len(arity)), -1, np.int32)
    parent, before, after, first, stop = links[0], links[1], links[2], links[3], links[4]
    waiting = arity.copy()
    above = -1
    previous = -1
    word = 0
    for node in range(len(arity)):
        if above < 0:
            previous = -1
            word = 0
        parent[node] = above
        before[node] = previous
        first[node] = word
        if previous >= 0:
            after[previous] = node
        if arity[node]:
            above = node
            previous = -1
            continue
        word += 1
        stop[node] = word
        previous = node
        while above >= 0 and waiting[above] == 1:
            stop[above] = word
            previous = above
            above = parent[above]
        if above >= 0:
            waiting[above] -= 1
    return links


@lru_cache(maxsize=8)
def _priorities(names: tuple[str, ...]) -> tuple[Ints, Ints]:
    """Return each label's row, and in it each child's rank: the least wins, and the last if odd."""
    table = np.empty((len(_SEARCHES) + 1, len(names)), np.int64)
    for row, text in zip(table, [*_SEARCHES.values(), "<"], strict=True):
        searches = text.split()
        ranks = {
            label: 2 * turn + (search[0] == ">")
            for turn, search in enumerate(searches)
            for label in search[1:].split(",")
        }
        rest = 2 * len(searches) + (searches[-1][0] == ">")
        row[:] = [ranks.get(name, rest + 2 * (name in _NEVER_HEADS)) for name in names]
    rows = {label: row for row, label in enumerate(_SEARCHES)}
    return np.array([rows.get(name, len(rows)) for name in names]), table


def find_heads(forest: FlatTrees, links: Links) -> tuple[Ints, Ints]:
    """Return each node's head child (-1 for a tag), and the tag node of its head word.

    The table is in the manner of Magerman and Collins, and knows the Penn Treebank's labels. In
    any other phrase the first child that is not punctuation is the head.
    """
    rows, table = _priorities(forest.names)
    return _heads(forest.label, forest.arity, links.after, rows, table)


@compiled
def _heads(label: Ints, arity: Ints, after: Ints, rows: Ints, table: Array) -> tuple[Ints, Ints]:
    head = np.full(len(label), -1, np.int32)
    leaf = np.arange(len(label)).astype(np.int32)
    for node in range(len(label) - 1, -1, -1):
        if arity[node]:
            child = node + 1
            least = 1 << 30
            while child >= 0:
                rank = table[rows[label[node]], label[child]]
                if rank < least or (rank == least and rank % 2):
                    head[node] = child
                    least = rank
                child = after[child]
            leaf[node] = leaf[head[node]]
    return head, leaf
