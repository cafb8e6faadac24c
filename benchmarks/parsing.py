"""Parsing beside NLTK's ViterbiParser, and parse reranking, on the CRAFT treebank.

FOLDER holds train.ptb.gz, test.ptb.gz and documents.csv.
"""

import argparse
import math
import time
import warnings
from pathlib import Path

import numpy as np

from errbound import CertifiedReranker, choose_grammar, read_treebank
from errbound.guarantee.evidence.language import certify_parses
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.language.grammar.scoring import ParseScores
from errbound.language.parsing.assessment import number_documents
from errbound.language.parsing.training import as_lists, jackknife, propose, vocabulary
from errbound.rerank.learning import train
from errbound.rerank.method import TRAINERS, choose_method

WORDS, K, FOLDS = 40, 50, 10


def for_nltk(grammar, words):
    """Return the same rules, with only this sentence's words, which spares NLTK the lexicon."""
    from nltk import CFG, Nonterminal, ProbabilisticProduction, ViterbiParser

    counts = grammar.counts
    totals = np.bincount(counts.rules[:, 0], counts.rule_counts)
    rules = [
        ProbabilisticProduction(
            Nonterminal(parent), [Nonterminal(s) for s in right if s >= 0], prob=n / totals[parent]
        )
        for (parent, *right), n in zip(counts.rules.tolist(), counts.rule_counts, strict=True)
    ]
    distinct, first = sorted(set(words)), len(counts.phrase_labels) + counts.states
    chances = grammar.lexicon.probabilities(grammar.lexicon.terminals_of(distinct))
    rules += [
        ProbabilisticProduction(Nonterminal(first + tag), [distinct[word]], prob=chances[word, tag])
        for word, tag in np.argwhere(chances).tolist()
    ]
    return ViterbiParser(CFG(Nonterminal(0), rules), max_time=None)


def show_speed(grammar, trees):
    print(
        "| words | NLTK | errbound | ratio | difference in log probability |\n|---|---|---|---|---|"
    )
    grammar.k_best(trees[0].words[:5], 1)
    for length in (10, 15):
        words = next(tree.words for tree in trees if len(tree.words) == length)
        parser, start = for_nltk(grammar, words), time.process_time()
        [peer] = parser.parse(words)
        slow, start = time.process_time() - start, time.process_time()
        for _ in range(100):
            [(_, score)] = grammar.k_best(words, 1)
        quick = (time.process_time() - start) / 100
        print(
            f"| {length} | {slow:.1f} s | {1000 * quick:.1f} ms | {slow / quick:,.0f} "
            f"| {abs(score - math.log(peer.prob())):.0e} |",
            flush=True,
        )


def show_reranking(grammar, training, test, jobs, methods):
    start, units = time.perf_counter(), number_documents(training.documents, len(training.trees))
    batches, order = jackknife(grammar, training.trees, units, K, FOLDS, jobs)
    keys = vocabulary(batches)
    lists = as_lists(batches, keys, "f1", units[order])
    print(f"\n{lists}, jackknifed in {time.perf_counter() - start:.0f} s on {jobs} cores\n")
    short = [place for place, tree in enumerate(test.trees) if len(tree.words) <= WORDS]
    documents = number_documents([test.documents[place] for place in short], len(short))
    batches = propose(grammar, [test.trees[place] for place in short], K, jobs)
    fresh = as_lists(batches, keys, "f1", documents + units.max() + 1)
    counts = np.concatenate([batch.counts for batch in batches])
    del batches

    def scores(winners):
        return ParseScores(counts[fresh.starts[:-1] + winners])

    base, oracle = scores(0), scores(fresh.first_highest(-fresh.losses))
    print(f"{len(short):,} test sentences in {documents.max() + 1} documents\n")
    print("| parser | F1 | error removed | wrong heads | training |\n|---|---|---|---|---|")
    found = {"grammar": (base, ""), f"{K}-best oracle": (oracle, "")}
    for method in methods:
        start = time.process_time()
        model, _ = train(lists, choose_method(method))
        found[method] = scores(model.winners(fresh)), f"{time.process_time() - start:.0f} s"
    for name, (own, took) in found.items():
        removed = (own.f1 - base.f1) / (1 - base.f1)
        print(
            f"| {name} | {100 * own.f1:.1f} | {removed:.0%} | {own.dependency_error:.1%} | {took} |"
        )
    losses, terms = found[methods[0]][0].losses(), BoundOptions.checked(0.05, 1, False)
    print(f"\nMean loss: {base.losses().mean():.1%} before, {losses.mean():.1%} by {methods[0]}.")
    for unit in (documents, None):
        print(*certify_parses(losses, base.losses(), unit, "1 - F1", terms), sep="\n", flush=True)
    return lists, fresh


def show_all_rows(lists, fresh):
    """The training lists are only the pilot. What is counted comes from the one fixed grammar."""
    print("\n| bound | unit | certificate | loss on the counted lists |\n|---|---|---|---|")
    for _ in ("documents", "sentences"):
        for criterion in ("occam", "margin", "sampled"):
            model = CertifiedReranker(method="perceptron", criterion=criterion, all_rows=True)
            found = model.fit(lists, fresh).certificate_
            print(
                f"| {found.theorem} | {found.n:,} {found.unit}s | {found.upper:.1%} "
                f"| {found.observed:.1%} |",
                flush=True,
            )
        lists.groups = fresh.groups = None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["speed", "reranking"])
    parser.add_argument("--methods", nargs="+", default=sorted(TRAINERS, key="loglinear".__ne__))
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    training, test = (
        read_treebank(args.folder / f"{split}.ptb.gz", args.folder / "documents.csv")
        for split in ("train", "test")
    )
    print(grammar := choose_grammar(training.trees, max_words=WORDS).grammar, end="\n\n")
    if args.only in (None, "speed"):
        show_speed(grammar, test.trees)
    if args.only in (None, "reranking"):
        show_all_rows(*show_reranking(grammar, training, test, args.jobs, args.methods))


if __name__ == "__main__":
    main()
