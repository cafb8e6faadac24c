"""The width of an interval from `sample`, beside a uniform sample's, on CIFAR-10's test set.

python benchmarks/sampled_labels.py DATA
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from errbound import evaluate, sample

TRIALS = 300


def main(data):
    table = pd.read_csv(Path(data, "predictions", "cifar10_test_predictions.csv.gz"))
    confidence = table[[f"p{label}" for label in range(10)]].max(axis=1).clip(0, 1).to_numpy()
    is_wrong = (table.label != table.prediction).to_numpy()
    error = is_wrong.mean()
    rng = np.random.default_rng(0)
    print("| labels | width, points | uniform | ratio | false |\n|---|---|---|---|---|")
    for rows in (100, 300, 1000):
        widths = []
        false = 0
        for seed in range(TRIALS):
            drawn = sample(confidence, rows, seed=seed)
            ours = evaluate("loss", is_wrong[drawn.rows], sample_weight=drawn, two_sided=True)
            uniform = evaluate("loss", rng.choice(is_wrong, rows), two_sided=True)
            widths.append([each.upper - each.lower for each in (ours, uniform)])
            false += not ours.lower <= error <= ours.upper
        width, plain = 100 * np.mean(widths, axis=0)
        print(
            f"| {rows:,} | {width:.1f} | {plain:.1f} | {width / plain:.2f} | {false / TRIALS:.1%} |"
        )


if __name__ == "__main__":
    main(sys.argv[1])
