"""The n-gram model: its options, what fitting learns, and the scores that it gives a text."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, Self

import numpy as np
from msgspec.structs import asdict

from errbound.arrays import Bools, Floats, Ints
from errbound.bounds import checks
from errbound.certified import Certified
from errbound.data import state
from errbound.data.state import State, require
from errbound.errors import InputError, Notice
from errbound.io.archive import Archive
from errbound.language.ngram import training
from errbound.language.ngram.corpus import (
    END,
    RESERVED,
    START,
    SYMBOLS,
    UNKNOWN,
    Corpus,
    Text,
    as_corpus,
    word_numbers,
)
from errbound.language.ngram.counts import Grams, Match, count_grams
from errbound.language.ngram.seen import SeenSentences
from errbound.language.ngram.tables import BackoffTables
from errbound.language.ngram.training import Buckets, OrderRung
from errbound.wording import percent, quoted

Weights = Literal["bucketed", "fixed"]
MOST_ORDER = 100


class Options(State, frozen=True):
    """The parameters of `NgramModel`, checked."""

    order: int | None
    max_order: int
    weights: Weights
    min_count: int
    random_state: int

    @classmethod
    def checked(
        cls, order: int | None, max_order: int, weights: Weights, min_count: int, random_state: int
    ) -> "Options":
        if weights not in ("bucketed", "fixed"):
            raise InputError(f"there are no weights {quoted(weights)}; choose bucketed or fixed")
        if order is not None:
            order = checks.count("the order", order, 1, MOST_ORDER)
        return cls(
            order=order,
            max_order=checks.count("the highest order", max_order, 1, MOST_ORDER),
            weights=weights,
            min_count=checks.count("the least count of a word", min_count, low=1),
            random_state=checks.count("the seed", random_state, high=2**53),
        )

    @property
    def orders(self) -> range:
        """The orders to choose from."""
        if self.order:
            return range(self.order, self.order + 1)
        return range(1, self.max_order + 1)


class NgramState(State, frozen=True):
    """All that fitting learns. These fields are the model's file format.

    `BackoffTables` checks that the levels and their buckets fit together.
    """

    options: Options
    vocabulary: tuple[str, ...]
    levels: tuple[Grams, ...]
    buckets: tuple[Buckets, ...]
    ladder: tuple[OrderRung, ...]
    seen: SeenSentences

    def __post_init__(self) -> None:
        symbols = self.vocabulary[: len(SYMBOLS)]
        words = list(self.vocabulary[len(SYMBOLS) :])
        require(symbols == SYMBOLS and words == sorted(set(words) - RESERVED), "vocabulary")
        require(" ".join(words).encode().decode().split() == words, "vocabulary")  # valid Unicode
        require(len(self.levels) <= MOST_ORDER, "order")
        require(any(rung.order == len(self.levels) for rung in self.ladder), "ladder")


@dataclass(frozen=True, eq=False)
class TokenScores:
    """Arrays with an entry for each token of a text: each word, and each end of a sentence.

    Attributes
    ----------
    bits : minus the base-2 logarithm of its probability.
    tokens, guesses : the token and the model's first guess for it, as places in `vocabulary_`.
    sentence : the number of its sentence, from 0.
    """

    bits: Floats
    tokens: Ints
    guesses: Ints
    sentence: Ints

    @property
    def unknown(self) -> Bools:
        return np.equal(self.tokens, UNKNOWN)

    @property
    def wrong(self) -> Bools:
        """Guessing the unknown symbol names no word, so it is never right."""
        return np.not_equal(self.guesses, self.tokens) | self.unknown

    @property
    def bits_per_word(self) -> float:
        return float(self.bits.mean())

    @property
    def perplexity(self) -> float:
        return float(2 ** min(self.bits_per_word, 1023))

    @property
    def sentence_bits(self) -> Floats:
        return np.bincount(self.sentence, self.bits)


class NgramModel(Certified):
    """Maximum-likelihood n-grams, linearly interpolated.

    A text is a list of sentences or an open file. A sentence is a string, split at white space,
    or a list of words. An empty one ends a document.

    Parameters
    ----------
    order
        The length of the longest n-gram. By default it is chosen by code length.
    max_order
        The highest order that may be chosen.
    weights
        "bucketed" by how often the context was seen, or "fixed": one for each length.
    min_count
        Words seen less often become the unknown symbol.
    random_state
        Seeds the choice of held-out sentences, when `fit` is given none.

    Attributes
    ----------
    order_
        The order in use.
    vocabulary_
        <unk>, <s> and </s>, then the words in alphabetical order.
    ladder_
        Each order that was tried, with its code length on the held-out text.
    weights_
        For each length of n-gram, the weights by the least count of their buckets.

    Examples
    --------
    >>> from errbound import NgramModel
    >>> model = NgramModel(order=2).fit(["the cat sat", "the cat ran", "a dog sat"] * 9)
    >>> model.predict("the")
    'cat'
    """

    kind = "ngram"
    certificate_ = None  # only fresh text can certify it: see `certify_next_word`

    def __init__(
        self,
        order: int | None = None,
        *,
        max_order: int = 6,
        weights: Weights = "bucketed",
        min_count: int = 2,
        random_state: int = 0,
    ) -> None:
        self.order = order
        self.max_order = max_order
        self.weights = weights
        self.min_count = min_count
        self.random_state = random_state

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"NgramModel({parameters})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Options.__struct_fields__}

    def fit(self, text: Text, valid: Text | None = None) -> Self:
        """Count `text`, and fit the weights and the order on `valid`.

        Without `valid`, a part of `text` is held out for that, and is counted afterwards.
        """
        options = Options.checked(**self.get_params())
        orders = options.orders
        bucketed = options.weights == "bucketed"
        corpus = as_corpus(text)
        valid_corpus = None if valid is None else as_corpus(valid, "the held-out text")
        vocabulary = corpus.vocabulary(options.min_count)
        numbers = word_numbers(vocabulary)
        size = len(vocabulary)
        tokens = corpus.stream(numbers)
        if valid_corpus is None:
            held = np.repeat(training.split_off(corpus, options.random_state), corpus.lengths + 2)
            levels, buckets, ladder = training.train(
                tokens[~held], tokens[held], size, orders, bucketed
            )
            del levels  # before counting anew, to save memory
            levels = tuple(islice(count_grams(tokens, size), len(buckets)))
        else:
            held_out = valid_corpus.stream(numbers)
            levels, buckets, ladder = training.train(tokens, held_out, size, orders, bucketed)
        seen = SeenSentences.of(corpus, valid_corpus)
        self._adopt(NgramState(options, vocabulary, levels, buckets, ladder, seen))
        for notice in _notices(corpus, valid_corpus, levels[0]):
            warnings.warn(notice, Notice, stacklevel=2)
        return self

    def evaluate(self, text: Text) -> TokenScores:
        """Return the code length of each token, and whether the model would have guessed it."""
        self._require_fitted()
        corpus = as_corpus(text)
        matches = self._tables.matches(corpus.stream(self._numbers))
        return TokenScores(
            bits=self._tables.bits(matches),
            tokens=matches[0].grams,
            guesses=self._tables.guesses(matches),
            sentence=np.repeat(np.arange(len(corpus)), corpus.lengths + 1),
        )

    def perplexity(self, text: Text) -> float:
        """Return 2 to the bits per token. Ends of sentences and unknown words count."""
        return self.evaluate(text).perplexity

    def predict(self, context: str | Sequence[str] = ()) -> str:
        """Return the likeliest token after these first words of a sentence."""
        matches = self._after(context)
        return self.vocabulary_[int(self._tables.guesses(matches)[-1])]

    def predict_proba(self, context: str | Sequence[str] = ()) -> Floats:
        """Return the probability of each of `vocabulary_` after these first words."""
        contexts = [match.contexts[-1] for match in self._after(context)]
        return self._tables.distribution(contexts)

    def probability(self, word: str, context: str | Sequence[str] = ()) -> float:
        """Return one entry of `predict_proba`. An unknown word gets that of <unk>."""
        probabilities = self.predict_proba(context)
        number = SYMBOLS.index(word) if word in SYMBOLS else self._numbers.get(word, UNKNOWN)
        return float(probabilities[number])

    def digest(self) -> str:
        return state.digest(self.state_)

    def to_archive(self) -> Archive:
        """Only the counts and weights are stored. The rest is derived from them."""
        values, arrays = state.flatten(self.state_)
        return Archive({"fitted": values}, arrays, {})

    @classmethod
    def from_archive(cls, archive: Archive, trusted: Sequence[str]) -> Self:
        fitted = state.restore(archive.manifest["fitted"], archive.arrays, NgramState)
        model = cls(**asdict(fitted.options))
        model._adopt(fitted)
        return model

    @property
    def state_(self) -> NgramState:
        return self._require_fitted()

    def _require_fitted(self) -> NgramState:
        if not hasattr(self, "_tables"):
            raise InputError("this NgramModel is not fitted; call fit first")
        return self._fitted

    def _adopt(self, fitted: NgramState) -> None:
        self._tables: BackoffTables = BackoffTables(
            fitted.levels, fitted.buckets, len(fitted.vocabulary)
        )
        self._fitted: NgramState = fitted
        self._numbers = word_numbers(fitted.vocabulary)
        self.order_ = len(fitted.levels)
        self.vocabulary_ = fitted.vocabulary
        self.ladder_ = fitted.ladder
        self.weights_ = tuple(
            dict(zip(level.starts.tolist(), level.weights.tolist(), strict=True))
            for level in fitted.buckets
        )

    def _after(self, context: str | Sequence[str]) -> list[Match]:
        """Match a sentence whose last token stands in the place to be predicted."""
        self._require_fitted()
        words = context.split() if isinstance(context, str) else list(context)
        if words[:1] == [SYMBOLS[START]]:
            del words[0]
        known = [self._numbers.get(word, UNKNOWN) for word in words]
        return self._tables.matches(np.array([START, *known, END][-self.order_ :]))


def _notices(corpus: Corpus, valid: Corpus | None, unigrams: Grams) -> list[str]:
    notices = []
    unknown = unigrams.counts[UNKNOWN] / len(corpus.codes)
    if unknown > 0.25:
        notices.append(
            f"{percent(unknown)} of the words became the unknown symbol, which makes perplexity "
            "look low. Give more text, part the words with spaces, or lower --min-count."
        )
    if valid is not None and SeenSentences.of(corpus).reuse(valid):
        notices.append(
            "The held-out text repeats the training text, so long contexts get too much "
            "weight. Give other text, or none: a part is then split off."
        )
    return notices
