"""The regressor's means beside LightGBM's, and its intervals and time beside another checkout's.

Each split leaves a quarter of a table untouched. Every method gets all the other rows. A simulated
table's errors are measured against its known means.
"""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from beside_release import use_source
from threadpoolctl import threadpool_limits
from trials import describe_machine

REAL = {  # the folder and the target
    "medical_expenses": ("business", "med"),
    "doctor_visits": ("business", "visits"),
    "insurance": ("regression", "target"),
    "concrete": ("regression", "target"),
    "energy": ("regression", "target"),
    "ames": ("regression", "target"),
}
SIMULATED = ("log-normal", "zero-inflated", "Pareto", "signed", "normal")
SIMULATED_ROWS = 2400


class Split(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray  # for a simulated table, the true means


def simulate(name: str, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Return the columns, the target and its true means."""
    rows = SIMULATED_ROWS
    x, noise = rng.normal(size=(rows, 6)), rng.normal(size=rows)
    signal = 0.6 * x[:, 0] + 0.5 * np.tanh(x[:, 1] * x[:, 2]) + 0.5 * (x[:, 3] > 0)
    size = np.exp(signal)
    if name == "log-normal":
        spread = np.where(x[:, 4] > 0, 1.3, 0.6)
        y, means = size * np.exp(spread * noise), size * np.exp(spread**2 / 2)
    elif name == "zero-inflated":
        chance = 1 / (1 + np.exp(1.2 - x[:, 4]))
        y, means = size * rng.exponential(size=rows) * (rng.random(rows) < chance), size * chance
    elif name == "Pareto":
        y, means = size * (1 + rng.pareto(2, rows)), 2 * size
    elif name == "signed":
        y, means = 2 * signal - np.exp(1.2 * noise), 2 * signal - np.exp(0.72)
    else:
        y, means = signal + noise / 2, signal
    return pd.DataFrame(x, columns=list("abcdef")), y, means


def draw(name: str, data: Path, seed: int) -> Split:
    rng = np.random.default_rng(seed)
    if name in REAL:
        folder, target = REAL[name]
        X = pd.read_csv(data / folder / f"{name}.csv.gz").sample(frac=1, random_state=rng)
        y = truth = X.pop(target).to_numpy(float)
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    else:
        X, y, truth = simulate(name, rng)
    rows = len(y) * 3 // 4
    return Split(X[:rows], y[:rows], X[rows:], truth[rows:])


def figures(split: Split, predicted: np.ndarray) -> dict[str, float]:
    errors = predicted - split.y_test
    return {
        "rmse": np.mean(errors**2) ** 0.5,
        "mae": np.abs(errors).mean(),
        "predicted": predicted.mean(),
        "true": split.y_test.mean(),
        "z": errors.mean() / errors.std() * len(errors) ** 0.5,
    }


def certified(split: Split, seed: int, **options: Any) -> dict[str, float]:
    from errbound import CertifiedRegressor

    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        start = time.process_time()
        model = CertifiedRegressor(random_state=seed, **options).fit(split.X, split.y)
        seconds = time.process_time() - start
        width = np.ptp(model.predict_interval(split.X_test), axis=1).mean()
        return figures(split, model.predict(split.X_test)) | {"width": width, "seconds": seconds}


def lightgbm(split: Split, objective: str, stopped: bool) -> dict[str, float]:
    """Fit at the defaults, or for the number of rounds that 5-fold cross-validation finds best."""
    import lightgbm as lgb

    settings: dict[str, Any] = {"objective": objective, "num_threads": 1, "verbose": -1}
    rounds = 100
    if stopped:
        settings |= {"learning_rate": 0.05, "num_leaves": 12, "feature_fraction": 0.8}
        stop = [lgb.early_stopping(30, verbose=False)]
        rows = lgb.Dataset(split.X, split.y)
        losses = lgb.cv(settings, rows, 1000, nfold=5, stratified=False, callbacks=stop)
        rounds = len(next(iter(losses.values())))
    model = lgb.train(settings, lgb.Dataset(split.X, split.y), rounds)
    return figures(split, model.predict(split.X_test))


def peers(split: Split) -> dict[str, dict[str, float]]:
    objectives = ["tweedie", "poisson"] if split.y.min() >= 0 else ["l2"]
    results = {f"default {name}": lightgbm(split, name, False) for name in objectives}
    return results | {f"stopped {name}": lightgbm(split, name, True) for name in objectives}


def show(name: str, runs: pd.DataFrame) -> None:
    """Print a table's row. A peer's RMSE is that of its better loss, over all the splits."""
    means = runs.groupby("method").mean()
    ours, theirs = means.loc["ours"], means.loc["theirs"]
    scores = runs.z[runs.method == "ours"]
    within = f"{np.sum(scores.abs() <= 2)} of {len(scores)}" if name in REAL else ""
    cells = [name, f"{ours.predicted / ours.true:.3f}", within]
    cells.append(f"{theirs.predicted / theirs.true:.3f}")
    for kind in ("default", "stopped"):
        cells.append(f"{ours.rmse / means.rmse.filter(like=kind).min():.3f}")
    cells += [f"{ours[figure] / theirs[figure]:.3f}" for figure in ("rmse", "width", "seconds")]
    print(f"| {' | '.join(cells)} |", flush=True)


def show_median(name: str, runs: pd.DataFrame) -> None:
    means = runs.groupby("method").mean().mae
    cells = [f"{means['ours'] / means[rival]:.3f}" for rival in ("stopped l1", "theirs")]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the folders business and regression")
    parser.add_argument("other", type=Path, help="the src folder of the other checkout")
    parser.add_argument("--tables", nargs="+", help="names of the tables to use (default: all)")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--median", action="store_true", help="measure medians by their MAE")
    args = parser.parse_args()
    print(f"{describe_machine()}; {args.splits} splits\n")
    if args.median:
        heads = ["table", "MAE over LightGBM's", "over the other's"]
    else:
        heads = ["table", "total", "within 2 SE", "the other's total", "RMSE over LightGBM's"]
        heads += ["over tuned LightGBM's", "over the other's", "width", "CPU time"]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")

    options = {"prediction": "median"} if args.median else {}
    use_source(Path(__file__).resolve().parents[1] / "src")
    with ProcessPoolExecutor(1, get_context("spawn"), use_source, (args.other.resolve(),)) as other:
        for name in args.tables or [*REAL, *([] if args.median else SIMULATED)]:
            runs = []
            for seed in range(args.splits):
                split = draw(name, args.data, seed)
                if args.median:
                    results = {"stopped l1": lightgbm(split, "l1", True)}
                else:
                    results = peers(split)
                results["ours"] = certified(split, seed, **options)
                results["theirs"] = other.submit(certified, split, seed).result()
                runs += [{"method": method, **one} for method, one in results.items()]
            (show_median if args.median else show)(name, pd.DataFrame(runs))


if __name__ == "__main__":
    main()
