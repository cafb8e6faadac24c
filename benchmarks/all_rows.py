"""Certificates on whole tables with no fold held out, beside guessing."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from trials import describe_machine, read_tables

from errbound import CertifiedClassifier


def coin_flips(criterion: str, trials: int, seed: int) -> int:
    """Count the claims under 50% for coin-flip labels, with two columns that name each row."""
    rng, claims = np.random.default_rng(seed), 0
    for _ in range(trials):
        columns = [[f"u{i}" for i in range(300)], rng.permutation(300), *rng.normal(size=(3, 300))]
        model = CertifiedClassifier(criterion=criterion, all_rows=True, random_state=seed)
        model.fit(np.array(columns, dtype=object).T, rng.integers(2, size=300))
        claims += model.certificate_.upper < 0.5
    return claims


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV files whose label is the column `target`")
    parser.add_argument("--tables", nargs="+", help="names of the tables to use (default: all)")
    parser.add_argument("--criteria", nargs="+", default=["occam", "vc", "margin"])
    parser.add_argument("--trials", type=int, default=100, help="of coin flips, for each criterion")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    tables, criteria = read_tables(args.folder, args.tables), args.criteria
    print(f"{describe_machine()}; seed {args.seed}\n")
    print(f"| table | rows | guessing | {' | '.join(criteria)} | {criteria[0]}'s model |")
    print("|---" * (len(criteria) + 4) + "|")
    wins, seconds = np.zeros(len(criteria), int), np.zeros(len(criteria))
    for name, table in tables.items():
        X, y, models = table.drop(columns="target"), table["target"], []
        for place, criterion in enumerate(criteria):
            start = time.process_time()
            model = CertifiedClassifier(criterion=criterion, all_rows=True, random_state=args.seed)
            models.append(model.fit(X, y))
            seconds[place] += time.process_time() - start
        wins += [not model.certificate_.no_better_than_guessing for model in models]
        uppers = " | ".join(f"{np.ceil(m.certificate_.upper * 1000) / 10:.1f}%" for m in models)
        rung, guessing = (
            max(models[0].ladder_, key=lambda r: r.weight),
            models[0].certificate_.guessing,
        )
        print(
            f"| {name} | {len(y):,} | {guessing:.1%} | {uppers} | {rung.family}, {rung.name} |",
            flush=True,
        )
    for criterion, won, spent in zip(criteria, wins, seconds, strict=True):
        print(
            f"\n{criterion}: beats guessing on {won} of {len(tables)} tables; {spent:.0f} s of CPU."
        )
        if args.trials:
            claims = coin_flips(criterion, args.trials, args.seed)
            print(f"On coin flips, {claims} of {args.trials} claims were under 50%.")


if __name__ == "__main__":
    main()
