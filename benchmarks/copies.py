"""How often copies are found in independent rows, and missed where they were planted.

python benchmarks/copies.py [TRIALS] [FOLDER OF TABLES]
"""

import runpy
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

CASES = runpy.run_path(str(Path(__file__).parents[1] / "tests/data/test_repeats.py"))
SIZES = (100, 400, 2000)


def report(name: str, draw, trials: int, ways: list[str]) -> None:
    """Print in how many tables of each size copies were found. Every other one has fresh ids."""
    rng, start, cells = np.random.default_rng(1), time.process_time(), []
    for way in ["none", *ways]:
        counts = []
        for rows in SIZES:
            hits = 0
            for trial in range(trials):
                frame = draw(rng, rows)
                if way != "none":
                    frame = CASES["copied"](frame, way, rng)
                hits += CASES["found"](frame, ids=trial % 2 == 1) is not None
            counts.append(str(hits))
        cells.append(f"{way} {'/'.join(counts)}".ljust(len(way) + 9))
    print(f"{name:24}", *cells, f"{time.process_time() - start:.1f}s", flush=True)


def main() -> None:
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    print(f"Found in {trials} tables each of {SIZES} rows")
    if len(sys.argv) > 2:
        for path in sorted(Path(sys.argv[2]).glob("*.csv*")):
            whole = pd.read_csv(path)

            def sample(rng, rows, whole=whole):
                return whole.iloc[rng.permutation(len(whole))[:rows]]

            name = f"{path.name.split('.')[0]} ({whole.duplicated().sum()} equal)"
            report(name, sample, trials, CASES["WAYS"])
        return
    for kind in CASES["FINE"] + CASES["COARSE"]:
        ways = CASES["WAYS"] if kind in CASES["FINE"] else ["twice"]
        report(kind, lambda rng, rows, kind=kind: CASES["table"](kind, rng, rows), trials, ways)


if __name__ == "__main__":
    main()
