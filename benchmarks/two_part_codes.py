"""The two-part search beside rounding scikit-learn's logistic fit, on 1,000 rows of each table.

Rounding gets the same code for its weights, and the best of its precisions. The peer for the
kernel model is an SVC with the same kernel. Rows that are cut off give the true error.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from complexity_search import encoded
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from trials import describe_machine, read_tables

from errbound import codes
from errbound.codes.weight_code import weight_bits

ROWS, LEAST_SPARE = 1000, 800


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def rounded_bits(coefficients: np.ndarray, features: np.ndarray, y: np.ndarray) -> float:
    lengths = []
    for precision in range(-2, 7):
        steps = np.rint(coefficients * 2.0**precision).astype(int)
        logits = features @ steps.T / 2.0**precision
        shares = softmax(logits * [0, 1] if len(steps) == 1 else logits, axis=1)
        lengths.append(weight_bits(steps, steps.size, precision)[0] + codes.label_bits(shares, y))
    return min(lengths)


def figures(table: pd.DataFrame) -> dict[str, float]:
    X, labels = table.drop(columns="target").to_numpy(float), pd.factorize(table["target"])[0]
    features, y, truth = np.column_stack([X, np.ones(len(X))]), labels[:ROWS], labels[ROWS:]
    seen, spare = features[:ROWS], features[ROWS:]
    code, seconds = timed(codes.two_part_logistic, seen, y)
    peer, peer_seconds = timed(LogisticRegression(fit_intercept=False, max_iter=999).fit, seen, y)
    message = codes.encode_logistic(seen, y, code)

    distances = euclidean_distances(X, X[:ROWS], squared=True)
    gram, across = np.split(np.exp(-distances / distances[:ROWS].mean()) + 1, [ROWS])
    kernel, kernel_seconds = timed(codes.two_part_kernel_logistic, gram, y)
    svc, svc_seconds = timed(SVC(kernel="precomputed").fit, gram, y)
    return {
        "logistic: bits over rounding's": code.bits / rounded_bits(peer.coef_, seen, y),
        "logistic: bytes beyond the stated length": len(message) - code.bits / 8,
        "logistic: points of true error above the peer": 100
        * (peer.score(spare, truth) - np.mean((spare @ code.weights).argmax(1) == truth)),
        "logistic: CPU time over the peer's": seconds / peer_seconds,
        "kernel: points of true error above the peer": 100
        * (svc.score(across, truth) - np.mean((across @ kernel.coefficients).argmax(1) == truth)),
        "kernel: CPU time over the peer's": kernel_seconds / svc_seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV files whose label is the column `target`")
    tables = read_tables(parser.parse_args().folder).values()
    with threadpool_limits(1):
        results = pd.DataFrame(
            figures(encoded(table, seed=0)) for table in tables if len(table) >= ROWS + LEAST_SPARE
        )
    print(f"{describe_machine()}; {len(results)} tables\n")
    print("| figure | median | least | most |\n|---|---|---|---|")
    for name, column in results.items():
        print(f"| {name} | {column.median():.2f} | {column.min():.2f} | {column.max():.2f} |")


if __name__ == "__main__":
    main()
