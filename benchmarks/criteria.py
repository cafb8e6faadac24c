"""Each criterion beside 5-fold cross-validation, choosing a rung of the same ladder.

The ladder is fitted to 1,500 rows of each table, and up to 5,000 spare rows give each rung's
true error. Times include fitting the ladder, which every method needs once.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from trials import describe_machine, read_tables, warm_up

from errbound.data.sample import read_sample
from errbound.guarantee.holdout import Subset
from errbound.guarantee.split import Part
from errbound.tabular.criteria.picking import rows_of
from errbound.tabular.criteria.scoring import CRITERIA, LadderTask
from errbound.tabular.families import CLASSICAL
from errbound.tabular.fitting.learner import prepare
from errbound.tabular.fitting.method import Method
from errbound.tabular.fitting.on_all_rows import counted_rows
from errbound.tabular.learners.classical.rows import EncodedRows, LadderPlan

ROWS, SPARE, PEER = 1500, 5000, "5-fold CV"


def errors(predictors: Iterable[object], rows: EncodedRows) -> np.ndarray:
    """Return each one's error, evaluating a repeated rung once."""
    found, last = [], None
    for predictor in predictors:
        same = predictor is last
        found.append(
            found[-1] if same else np.mean(rows.scores(predictor).argmax(axis=1) != rows.y)
        )
        last = predictor
    return np.array(found)


def cross_validate(plan: LadderPlan, rows: EncodedRows) -> object:
    total = np.zeros(plan.size)
    for low, high in pairwise(np.linspace(0, rows.units, 6).astype(int)):
        kept = np.r_[:low, high : rows.units]
        rest = EncodedRows(
            rows.x[kept], rows.y[kept], np.arange(len(kept) + 1), rows.layout, rows.classes
        )
        total += errors((step.predictor for step in plan.fit(rest)), rows.between(low, high))
    return list(plan.fit(rows))[total.argmin()].predictor


def run(table: pd.DataFrame, seed: int) -> dict[tuple[str, str], tuple[float, float]]:
    """Return the points of error above the best rung, and the time, by family and method."""
    warm_up()
    table = table.sample(min(len(table), ROWS + SPARE), random_state=seed)
    sample = read_sample(table.drop(columns="target"), table["target"], None, keep_raw=False)
    training = Subset(sample, Part(np.arange(ROWS), np.arange(ROWS + 1)))
    fold = prepare(training, Method("prequential", [*CLASSICAL]), seed)
    spare = Part(np.arange(ROWS, len(table)), np.arange(len(table) - ROWS + 1))
    truth = counted_rows(Subset(sample, spare), None, fold.kinds, fold.encoder, fold.labels)
    results = {}
    with threadpool_limits(1):
        for family, (_, make_plan) in CLASSICAL.items():
            plan, picks = make_plan(rows_of(fold.training_set), ROWS), {}
            for method in (PEER, *(name for name, c in CRITERIA.items() if family in c.families)):
                rows, start = rows_of(fold.training_set), time.process_time()
                if method == PEER:
                    picks[method] = cross_validate(plan, rows), time.process_time() - start
                elif verdicts := list(
                    CRITERIA[method].score(LadderTask(plan, rows, 0.05, False, 1))
                ):
                    best = min(verdicts, key=lambda verdict: verdict.fit + verdict.penalty)
                    picks[method] = best.predictor, time.process_time() - start
            least = errors((step.predictor for step in plan.fit(rows)), truth).min()
            for method, (predictor, seconds) in picks.items():
                excess = 100 * (errors([predictor], truth)[0] - least)
                results[family, method] = excess, seconds / picks[PEER][1]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV files whose label is the column `target`")
    parser.add_argument("--tables", nargs="+", help="names of the tables to use (default: all)")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--jobs", type=int, default=1, help="samples measured at once")
    args = parser.parse_args()
    tables = [t for t in read_tables(args.folder, args.tables).values() if len(t) >= ROWS + 300]
    cells = defaultdict(list)
    for results in Parallel(args.jobs)(delayed(run)(t, s) for t in tables for s in args.seeds):
        for key, value in results.items():
            cells[key].append(value)
    print(f"{describe_machine()}; {len(tables)} tables, seeds {args.seeds}\n")
    print("Points of true error above the best rung (and CPU time as a share of CV's):\n")
    print(f"| criterion | {' | '.join(CLASSICAL)} | mean |\n" + "|---" * (len(CLASSICAL) + 2) + "|")
    for method in (PEER, *CRITERIA):
        means = {f: np.mean(cells[f, method], axis=0) for f in CLASSICAL if cells[f, method]}
        means["mean"] = np.mean(list(means.values()), axis=0)
        row = (
            "{:.2f} ({:.2f})".format(*means[f]) if f in means else "" for f in (*CLASSICAL, "mean")
        )
        print(f"| {method} | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
