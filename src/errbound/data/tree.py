"""A phrase-structure tree, kept flat so that nothing recurses on it, and its Penn brackets.

Brackets are cleaned as they are read. Empty elements go, with every node that covers nothing else.
Function tags and co-indices are cut from labels. The outermost node is ROOT, whether it was
unlabelled, TOP, S1 or missing. A space inside a word becomes an underscore.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from errbound.errors import InputError
from errbound.wording import counted, quoted

_TOKEN = re.compile(r"[^\s()]+", re.ASCII)
ROOT = "ROOT"
DEEPEST = 1000
EMPTY = "-NONE-"
_ROOTS = frozenset({"", ROOT, "TOP", "S1"})
_BETWEEN = re.compile(r"(?:\s+|(?:#|;;|\*x\*).*)*+", re.ASCII)  # space and comments
_PART = re.compile(  # an opening with its label and any word and closing; a closing; a stray word
    r"\(\s*+([^\s()]*+)(?:\s++([^\s()]++(?: [^\s()]++)*+)\s*+\))?|(\))|[^\s()]+", re.ASCII
)
_CATEGORY = re.compile(r"-[^-]+-|.[^-=|]*")


@dataclass(frozen=True, slots=True)
class Tree:
    """The nodes in preorder, with their numbers of children. One with none is a word's tag.

    Build one with `from_text`, or with `node` and `leaf`.

    Parameters
    ----------
    labels
        Each node's label.
    arities
        Each node's number of children.
    words
        The words, from left to right.

    Examples
    --------
    >>> from errbound import Tree
    >>> print(Tree.node("S", [Tree.leaf("NNS", "dogs"), Tree.leaf("VBP", "bark")]).rooted())
    (ROOT (S (NNS dogs) (VBP bark)))
    """

    labels: tuple[str, ...]
    arities: tuple[int, ...]
    words: tuple[str, ...]

    @staticmethod
    def leaf(tag: str, word: str) -> "Tree":
        return Tree((checked_label(tag),), (0,), as_words([word]))

    @staticmethod
    def node(label: str, children: Iterable["Tree"]) -> "Tree":
        parts = as_trees(children)
        if not parts:
            raise InputError(f"the node {quoted(label)} has no children; give it at least one")
        labels = [checked_label(label)]
        arities = [len(parts)]
        words: list[str] = []
        for part in parts:
            labels += part.labels
            arities += part.arities
            words += part.words
        return Tree(tuple(labels), tuple(arities), tuple(words))

    @staticmethod
    def from_text(text: str) -> "Tree":
        """Read one tree in Penn brackets, cleaned and rooted as a treebank's are."""
        trees = [tree for tree in read_brackets(text, "the text") if tree is not None]
        if len(trees) != 1:
            raise InputError(f"the text holds {counted(len(trees), 'tree')}; give exactly one")
        return trees[0]

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(name for name, size in zip(self.labels, self.arities, strict=True) if not size)

    def rooted(self) -> "Tree":
        """Return the tree under a node labelled ROOT, adding one if need be."""
        if self.labels[0] == ROOT and self.arities[0]:
            return self
        return Tree((ROOT, *self.labels), (1, *self.arities), self.words)

    def __str__(self) -> str:
        parts = []
        waiting: list[int] = []  # for each open node, the children still to come
        words = iter(self.words)
        for label, arity in zip(self.labels, self.arities, strict=True):
            if arity:
                parts.append(f"({label}")
                waiting.append(arity)
                continue
            depth = len(waiting)
            while waiting and waiting[-1] == 1:
                waiting.pop()
            if waiting:
                waiting[-1] -= 1
            parts.append(f"({label} {next(words)})" + ")" * (depth - len(waiting)))
        return " ".join(parts)

    def __repr__(self) -> str:
        return f"<Tree {self}>"


def read_brackets(text: str, source: str) -> Iterator[Tree | None]:
    """Yield each tree, or None for one that has only empty elements."""
    spellings: dict[str, str] = {}  # so that equal words share one string
    place = _skip(text, 0)
    while place < len(text):
        try:
            tree, place = _tree(text, place, spellings)
        except _Fault as fault:
            where, cause = fault.args
            line = text.count("\n", 0, where) + 1
            raise InputError(f"{source}, line {line}: {cause}") from None
        yield tree
        place = _skip(text, place)


def is_token(text: object) -> bool:
    """Tell whether `text` can stand in brackets as a word or a label."""
    return isinstance(text, str) and _TOKEN.fullmatch(text) is not None


def composed(word: str) -> str:
    """Return the form in which words are compared, however their accents were typed."""
    return word if word.isascii() else unicodedata.normalize("NFC", word)


def checked_label(label: str) -> str:
    if not is_token(label):
        raise InputError(f"{quoted(label)} is no label; use text without spaces or round brackets")
    return label


def as_words(sentence: Sequence[str] | str) -> tuple[str, ...]:
    """Return a sentence's words, with round brackets spelt as treebanks spell them.

    Text is split at white space, and no further.
    """
    try:
        given = re.findall(r"\S+", sentence, re.ASCII) if isinstance(sentence, str) else sentence
        words = tuple(word.replace("(", "-LRB-").replace(")", "-RRB-") for word in given)
    except (AttributeError, TypeError):
        raise InputError(f"{quoted(sentence)} is no sentence; give a list of words") from None
    if not words:
        raise InputError("a sentence has no words; leave it out")
    for word in words:
        if not is_token(word):
            raise InputError(f"the word {quoted(word)} is empty or holds a space; split or join it")
    return words


def as_trees(trees: Iterable[Tree]) -> list[Tree]:
    """Check a list of trees."""
    given = list(trees) if isinstance(trees, Iterable) else [trees]
    for tree in given:
        if not isinstance(tree, Tree):
            raise InputError(f"{quoted(tree)} is not a Tree; read it with Tree.from_text")
    if isinstance(trees, Tree):
        raise InputError("give a list of trees, even if there is only one")
    return given


@lru_cache(maxsize=4096)
def category(label: str) -> str:
    """Cut function tags and co-indices.

    >>> category("NP-SBJ-1=2"), category("-LRB-"), category("ADVP|PRT")
    ('NP', '-LRB-', 'ADVP')
    """
    match = _CATEGORY.match(label)
    return match[0] if match else label


class _Fault(Exception):
    """A place in the text, and what is wrong there."""


def _skip(text: str, place: int) -> int:
    """Return the first place from `place` on that is neither space nor comment."""
    match = _BETWEEN.match(text, place)
    return match.end() if match else place


def _tree(text: str, start: int, spellings: dict[str, str]) -> tuple[Tree | None, int]:
    """Read the tree at `start`, and return it with the place where it ends."""
    labels: list[str] = []
    arities: list[int] = []
    words: list[str] = []
    unclosed: list[int] = []  # the nodes whose brackets are open
    just_opened = False
    for part in _PART.finditer(text, start):
        label, word, closing = part.groups()
        if word is not None:
            if label != EMPTY:
                labels.append(category(label))
                arities.append(0)
                word = word.replace(" ", "_")
                words.append(spellings.setdefault(word, word))
                if unclosed:
                    arities[unclosed[-1]] += 1
        elif label is not None:
            if unclosed and label in _ROOTS:
                _check_inner_root(text, start, part, len(unclosed))
            if len(unclosed) == DEEPEST:
                raise _Fault(
                    start,
                    f"the tree that starts here is more than {DEEPEST:,} brackets deep; "
                    "look for a missing ')', or split the tree",
                )
            labels.append(ROOT if not unclosed and label in _ROOTS else category(label))
            unclosed.append(len(arities))
            arities.append(0)
        elif closing is None:
            raise _Fault(part.start(), _stray(part[0], inside=bool(unclosed)))
        elif not unclosed:
            raise _Fault(part.start(), "unbalanced brackets: a ')' closes nothing; remove it")
        elif just_opened:
            raise _Fault(part.start(), "a bracket holds no word; write a word as (TAG word)")
        else:
            closed = unclosed.pop()
            if arities[closed] == 0:  # it covered only empty elements
                del labels[-1], arities[-1]
            elif unclosed:
                arities[unclosed[-1]] += 1
        just_opened = label is not None and word is None
        if not unclosed:
            if not words:
                return None, part.end()
            return Tree(tuple(labels), tuple(arities), tuple(words)).rooted(), part.end()
    raise _Fault(start, _left_open(len(unclosed)))


def _check_inner_root(text: str, start: int, part: re.Match[str], depth: int) -> None:
    """Refuse a root inside a tree, if it has no label or starts a line as the next tree's would."""
    if text[part.start() - 1] == "\n":
        raise _Fault(start, _left_open(depth))
    if not part[1]:
        raise _Fault(part.start(), "a bracket inside a tree has no label; give it one")


def _left_open(depth: int) -> str:
    return (
        f"unbalanced brackets: the tree that starts here leaves {counted(depth, 'bracket')} "
        "open; add the missing ')'"
    )


def _stray(word: str, inside: bool) -> str:
    if inside:
        return f"the word {quoted(word)} has no bracket of its own; write each as (TAG word)"
    return f"{quoted(word)} is outside any tree; give Penn brackets, such as (S (NN word) ...)"
