"""Small made-up jobs that run every compiled loop, so that no real job has to compile one."""

import warnings
from collections.abc import Callable

import numpy as np

from errbound.data.candidates import CandidateLists
from errbound.data.tree import Tree
from errbound.errors import InputError, Notice
from errbound.wording import quoted, suggestion

_ROWS, _MANY_ROWS = 120, 4000
_TREES = (
    "(S (NP (N dogs)) (VP (V saw) (NP (NP (N cats)) (PP (P near) (NP (N trees))))))",
    "(S (NP (N cats)) (VP (VP (V saw) (NP (N trees))) (PP (P near) (NP (N dogs)))))",
    "(S (NP (N dogs)) (VP (V bark)))",
)


def _tables() -> None:
    from errbound.tabular.classifier import CertifiedClassifier
    from errbound.tabular.families import families_for
    from errbound.tabular.regressor import CertifiedRegressor

    X = np.random.default_rng(0).normal(size=(_ROWS, 4))
    y = X[:, 0] + X[:, 1] * X[:, 2]
    # One family at a time, since a mixture predicts only with the members that it keeps.
    for family in families_for("classification"):
        CertifiedClassifier(family=family, folds=1).fit(X, y > 0)
    # Boosting has loops of its own for more classes, and the scout for long tables.
    many = np.random.default_rng(0).normal(size=(_MANY_ROWS, 1))
    CertifiedClassifier(folds=1).fit(many, np.digitize(many[:, 0], [-1, 1]))
    for family in families_for("regression"):
        CertifiedRegressor(family=family, folds=1).fit(X, y)
    # The trees have loops for weights, and for monotone columns.
    weights = 1 + np.arange(_ROWS) % 3
    CertifiedRegressor(family="forest", folds=1).fit(X, y, sample_weight=weights)
    CertifiedClassifier(monotonic_cst={0: 1}, folds=1).fit(X, y > 0, sample_weight=weights)


def _lists() -> None:
    from errbound.rerank.reranker import CertifiedReranker

    features = np.random.default_rng(0).normal(size=(3 * _ROWS, 4))
    lists = CandidateLists(features, np.arange(0, len(features) + 1, 3), features[:, 0] > 0)
    for method in ("loglinear", "perceptron", "boosting", "maxmargin"):
        CertifiedReranker(method=method).fit(lists).predict(lists)
    for criterion in ("margin", "sampled"):
        CertifiedReranker(criterion=criterion, all_rows=True).fit(lists)


def _grammars() -> None:
    from errbound.language.parsing.training import train_parser

    # Each copy has a word of its own, since a repeated sentence cannot certify.
    texts = [text.replace("dogs", f"dogs{copy}") for copy in range(10) for text in _TREES]
    train_parser([Tree.from_text(text) for text in texts], k=3, folds=2)


def _alarms() -> None:
    from errbound.results.monitor import Monitor

    Monitor(require=0.5, detect_change=True).update(np.zeros(3))


JOBS: dict[str, Callable[[], None]] = {
    "fit": _tables,
    "rerank": _lists,
    "pcfg": _grammars,
    "monitor": _alarms,
}


def compile_loops(*commands: str) -> None:
    """Compile the hot loops and keep them on disk, as when building an image.

    They serve this kind of processor, and are kept in NUMBA_CACHE_DIR if that is set.

    Parameters
    ----------
    *commands
        What to compile for: "fit" (with predicting), "rerank", "pcfg" or "monitor". The default is
        all of them.

    Examples
    --------
    >>> from errbound import compile_loops
    >>> compile_loops("monitor")
    """
    from errbound.compiled import is_kept

    for name in commands:
        if name not in JOBS:
            hint = suggestion(str(name), list(JOBS))
            raise InputError(f"there is nothing to compile for {quoted(name)}; {hint}")
    if not is_kept():
        raise InputError("nowhere to keep the loops; set NUMBA_CACHE_DIR to a writable folder")
    for name in commands or JOBS:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Notice)  # about made-up rows
            JOBS[name]()
