"""A grammar that proposes its k best parses, and a linear model that picks one."""

import dataclasses
import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np

from errbound.arrays import Floats, Ints
from errbound.certified import Check, DataFile, require_no_data
from errbound.data.candidates import LARGEST
from errbound.data.tree import as_trees
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.language import ParseMean
from errbound.io.archive import Archive
from errbound.language.grammar.features import list_features
from errbound.language.grammar.model import ARRAYS, Grammar
from errbound.language.grammar.parser import Parser, Parses, Words
from errbound.language.grammar.treebank import read_treebank
from errbound.language.parsing.assessment import data_digest, number_documents, score_parser
from errbound.language.parsing.legacy import loss_in_subject
from errbound.report.blocks import Report
from errbound.report.certificates import certificate_report
from errbound.wording import counted

MOST_CANDIDATES = 1000


class _ParserHeader(msgspec.Struct):
    k: Annotated[int, msgspec.Meta(ge=1, le=MOST_CANDIDATES)]
    base_weight: Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]
    loss: Literal["f1", "dependencies"]
    certificate: dict[str, Any] | None


class RerankingParser(Parser):
    """Made by `errbound.train_parser`. It parses as a Grammar does.

    Attributes
    ----------
    grammar, k : the proposer, and how many parses it proposes.
    keys, weights : the features' sorted hashes, and their weights.
    base_weight : that of the grammar's log probability. A tie goes to the grammar's favourite.
    loss : what it was trained to lower: "f1" for 1 - F1, or "dependencies".
    certificate_ : the bound on that loss.
    certified_units : for each tree of the treebank that certified it, its unit, or -1 if none.
    """

    kind = "parser"

    def __init__(
        self, grammar: Grammar, k: int, keys: Ints, weights: Floats, base_weight: float, loss: str
    ) -> None:
        self.grammar = grammar
        self.k = k
        self.loss = loss
        self.keys = keys
        self.weights = weights
        self.base_weight = float(base_weight)
        self.max_words = grammar.max_words
        self.seen = grammar.seen
        self.certificate_: Certificate | None = None
        self.certified_units: Ints = np.zeros(0, np.int64)

    def __repr__(self) -> str:
        return f"<RerankingParser: {self.k}-best, {counted(len(self.keys), 'weight')}>"

    def digest(self) -> str:
        header = json.dumps([self.grammar.digest(), self.k, self.base_weight]).encode()
        arrays = self.keys.astype("<i8").tobytes() + self.weights.astype("<f8").tobytes()
        return f"sha256:{hashlib.sha256(header + arrays).hexdigest()}"

    def pick(self, sentences: Sequence[Words]) -> tuple[Parses, Ints]:
        parses = self.grammar.candidates(sentences, self.k)
        scores = list_features(parses, sentences).matrix(self.keys) @ self.weights
        scores += self.base_weight * parses.behind()
        return parses, parses.first_highest(scores)

    def to_archive(self) -> Archive:
        manifest, arrays, _ = self.grammar.to_archive()
        certificate = None if self.certificate_ is None else self.certificate_.to_dict()
        manifest["reranker"] = {
            "k": self.k,
            "base_weight": self.base_weight,
            "loss": self.loss,
            "certificate": certificate,
        }
        return Archive(manifest, [*arrays, self.keys, self.weights, self.certified_units], {})

    @classmethod
    def from_archive(cls, archive: Archive, trusted: Sequence[str]) -> Self:
        header = msgspec.convert(archive.manifest["reranker"], _ParserHeader)
        keys, weights, units = archive.arrays[ARRAYS:]
        for array, dtype in ((keys, np.int64), (weights, np.float64), (units, np.int64)):
            if array.ndim != 1 or array.dtype != dtype:
                raise ValueError("an array has the wrong shape or type")
        ordered = len(keys) == len(weights) and np.all(keys[1:] > keys[:-1])
        if not ordered or not np.all(np.abs(weights) <= LARGEST):
            raise ValueError("its weights are malformed")
        grammar = Grammar.from_archive(archive, trusted)
        parser = cls(grammar, header.k, keys, weights, header.base_weight, header.loss)
        parser.certified_units = units
        if header.certificate is not None:
            parser.certificate_ = Certificate.from_dict(header.certificate)
        return parser

    def recount(self, X: Any, y: Any, groups: Any) -> Iterator[Check]:
        """`X` is the test trees or, if some were set apart, the whole treebank."""
        if y is not None or groups is not None:
            raise InputError("a parser is recounted from its trees alone; leave out y and groups")
        assert self.certificate_ is not None
        stated = ParseMean.of(self.certificate_)
        trees = as_trees(X)
        units = self.certified_units
        if len(trees) != len(units) or not np.any(units >= 0):
            had = f"and the one that certified the parser had {len(units):,}"
            yield Check(False, f"the treebank has {counted(len(trees), 'tree')}, {had}")
            return
        trees = [tree for tree, unit in zip(trees, units, strict=True) if unit >= 0]
        documents = units[units >= 0].tolist() if stated.unit == "group" else None
        digest = data_digest(trees, number_documents(documents, len(trees)))
        if digest != self.certificate_.data_digest:
            yield Check(False, "these are not the trees that certified the parser")
            return
        yield Check(True, "the trees' digest is the one in the record")
        fresh = score_parser(self, trees, documents, **stated.tallies[0].options).certificate
        if fresh is not None and _losses_in(ParseMean.of(fresh)) == _losses_in(stated):
            yield Check(
                True, f"parsing {counted(len(trees), 'sentence')} again gives the same losses"
            )
        else:
            yield Check(
                False, "parsing the trees again gives other losses than those in the record"
            )

    def read_data(self, file: DataFile) -> tuple[Any, Any, Any]:
        return read_treebank(file.path, encoding=file.options.encoding).trees, None, None

    def describe(self, X: Any = None, y: Any = None, groups: Any = None) -> Report:
        require_no_data(X, y, groups)
        assert self.certificate_ is not None
        return dataclasses.replace(certificate_report(self.certificate_), needs_model=True)


def _losses_in(evidence: ParseMean) -> object:
    """Return what a recount must give again."""
    loss = evidence.loss or loss_in_subject(evidence)
    return evidence.quantity, loss, evidence.higher_is_better, evidence.tallies
