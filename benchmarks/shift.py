"""The watch on a model: its delays, its false alarms beside two usual tests, and its memory.

    python benchmarks/shift.py lending_club.csv [--runs N] [--streams N] [--rows N ...]

Rows are drawn with replacement from the table, so it is the population: the model is fitted to one
draw, and an unshifted stream is another. Delta is 5%. Nothing here is a timing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import errbound

BEFORE = 2000
STREAM = 20_000
WINDOW = 1000
STREAMS_A_FIT = 10


def drawn(table: pd.DataFrame, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    return table.iloc[rng.integers(len(table), size=rows)].reset_index(drop=True)


def fit(table: pd.DataFrame, rng: np.random.Generator, family: str | None):
    sample = drawn(table, len(table), rng)
    goal = errbound.goals.Recall(0.7, "bad")
    model = errbound.CertifiedClassifier(goal=goal, family=family, independent=True)
    return model.fit(sample.drop(columns="Class"), sample["Class"]), sample


def delays(table: pd.DataFrame, runs: int, family: str | None) -> None:
    rng = np.random.default_rng(0)
    model, _ = fit(table, rng, family)
    grade = table["sub_grade"].str[0]

    def gaps(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(int_rate=rows["int_rate"].mask(rng.random(len(rows)) < 0.8))

    faults = {
        "`int_rate` as a fraction": (table, lambda rows: rows.assign(int_rate=rows.int_rate / 100)),
        "`int_rate` 80% missing": (table, gaps),
        "only grades D to G": (table[grade >= "D"], lambda rows: rows),
        "only grades A and B": (table[grade <= "B"], lambda rows: rows),
    }
    print("| fault | median delay | 95% within | median error of the estimated start |")
    print("|---|---|---|---|")
    for name, (population, spoil) in faults.items():
        waits = []
        misses = []
        for _ in range(runs):
            monitor = errbound.ModelMonitor(model).update(drawn(table, BEFORE, rng))
            assert not monitor.alarm
            first = monitor.update(spoil(drawn(population, 1000, rng))).alarms[0]
            waits.append(first.row - BEFORE)
            misses.append(abs(first.since - BEFORE - 1))
        figures = np.median(waits), np.quantile(waits, 0.95), np.median(misses)
        print(f"| {name} |", *(f"{figure:,.0f} |" for figure in figures))


def psi(expected: np.ndarray, window: np.ndarray) -> float:
    """The population stability index, on the deciles of the training rows."""
    edges = np.unique(np.quantile(expected, np.arange(1, 10) / 10))
    shares = [
        np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1) / len(values)
        for values in (expected, window)
    ]
    before, after = np.maximum(shares, 1e-4)
    return float((after - before) @ np.log(after / before))


def peers(sample: pd.DataFrame, stream: pd.DataFrame) -> dict[str, bool]:
    """Tell which usual rules alarm on any numeric column in any window."""
    columns = sample.select_dtypes("number").columns
    least_p = 1.0
    most_psi = {WINDOW: 0.0, WINDOW // 5: 0.0}
    for name in columns:
        expected = np.sort(sample[name].to_numpy())
        values = stream[name].to_numpy()
        for window in values.reshape(-1, WINDOW):
            least_p = min(least_p, stats.ks_2samp(expected, window, method="asymp").pvalue)
        for size, most in most_psi.items():
            if most <= 0.2:
                most_psi[size] = max(most, *(psi(expected, w) for w in values.reshape(-1, size)))
    rules = {
        f"Kolmogorov-Smirnov at 5%, windows of {WINDOW:,}": least_p < 0.05,
        "the same, with Bonferroni's correction for the columns": least_p < 0.05 / len(columns),
    }
    return rules | {f"PSI above 0.2, windows of {n:,}": most > 0.2 for n, most in most_psi.items()}


def false_alarms(table: pd.DataFrame, streams: int, family: str | None) -> None:
    rng = np.random.default_rng(1)
    rung: dict[str, int] = {}
    for number in range(streams):
        if number % STREAMS_A_FIT == 0:
            model, sample = fit(table, rng, family)
        stream = drawn(table, STREAM, rng)
        alarms = {
            "errbound": errbound.ModelMonitor(model).update(stream).alarm,
            "errbound, `--tolerance 0`": errbound.ModelMonitor(model, tolerance=0)
            .update(stream)
            .alarm,
        }
        for rule, alarm in (alarms | peers(sample, stream)).items():
            rung[rule] = rung.get(rule, 0) + bool(alarm)
    print(f"| rule | false alarms in {streams} streams of {STREAM:,} rows |\n|---|---|")
    for rule, count in rung.items():
        print(f"| {rule} | {count} |")


def memory(table: pd.DataFrame, sizes: list[int]) -> None:
    """Give the command a file of numbered rows of three inputs, with labels and a state."""
    rng = np.random.default_rng(2)
    table = table[["int_rate", "annual_inc", "term", "Class"]]
    model, _ = fit(table, rng, "bayes")
    with tempfile.TemporaryDirectory() as folder:
        errbound.save(model, Path(folder, "model"))
        for rows in sizes:
            state = Path(folder, f"{rows}.json")
            feed = Path(folder, "feed.csv")
            with feed.open("w") as file:
                for start in range(0, rows, 100_000):
                    part = drawn(table, min(100_000, rows - start), rng)
                    part.index += start
                    part.to_csv(file, header=not start, index_label="id")
            line = ["monitor", feed, "--model", Path(folder, "model"), "--truth", "Class"]
            command = [sys.executable, "-m", "errbound", *line, "--state", state]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            size = state.stat().st_size / 1e6
            peak = usage.ru_maxrss / 1024
            print(f"{rows:,} rows: a peak of {peak:.0f} MiB, a state of {size:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--rows", type=int, nargs="*", default=[1_000_000, 3_000_000, 10_000_000])
    parser.add_argument("--family", help="one family in place of the default learner")
    options = parser.parse_args()
    warnings.simplefilter("ignore", errbound.Notice)
    table = pd.read_csv(options.table)
    if options.runs:
        delays(table, options.runs, options.family)
    if options.streams:
        false_alarms(table, options.streams, options.family)
    if options.rows:
        memory(table, options.rows)


if __name__ == "__main__":
    main()
