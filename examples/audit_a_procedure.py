"""Audit two ways to certify the best of 20 columns: one forgets to pay for the choice."""

from functools import partial

import numpy as np

import errbound
from errbound import simulate

# Each column alone tells the classes apart equally well.
source = simulate.GaussianMixture([[-0.1] * 20, [0.1] * 20])


def best_column(X, y, candidates):
    wrong = (X > 0) != y[:, None]
    best = np.argmin(wrong.sum(axis=0))
    return (lambda X: X[:, best] > 0), errbound.certify(wrong[:, best], candidates=candidates)


findings = {}
for name, candidates in (("unpaid", 1), ("paid", 20)):
    procedure = partial(best_column, candidates=candidates)
    findings[name] = simulate.audit(procedure, source, rows=100, trials=40)
    print(f"{name}: {findings[name]}")
