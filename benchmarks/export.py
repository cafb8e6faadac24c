"""Exported models: do their decisions equal the model's, and how long does one row take?

Each table's model is fitted to a sample with the default options, less any free text. Its file then
answers every row of the table, as pandas read it, in an interpreter with only onnxruntime and
NumPy. A regressor's row agrees if its prediction and both ends do, to a millionth of its interval.

One row is timed beside LightGBM's booster on an array, with its default 100 trees fitted to the
same sample. Both have one thread, and take turns. The time is CPU time, and includes Python's call.
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
from trials import describe_machine, read_tables

import errbound

# Each table in business/ that is not all text: its target, whether that is a number, and its text.
BUSINESS = {
    "bike_by_hour": ("cnt", True, []),
    "card_default": ("default", False, []),
    "doctor_visits": ("visits", True, []),
    "lending_club": ("Class", False, []),
    "medical_expenses": ("med", True, []),
    "mortgages": ("deny", False, []),
    "titanic": ("Survived", False, ["Name"]),
}
SERVE = """
import importlib.util, sys, numpy as np, onnxruntime
assert importlib.util.find_spec("errbound") is None, "this interpreter has errbound"
session = onnxruntime.InferenceSession(sys.argv[1] + "/model.onnx")
rows = np.load(sys.argv[1] + "/rows.npz")
names = [output.name for output in session.get_outputs()][:3]
feed = {given.name: rows[f"arr_{place}"] for place, given in enumerate(session.get_inputs())}
answers = [a.astype(str) if a.dtype == object else a for a in session.run(names, feed)]
np.savez(sys.argv[1] + "/answers.npz", **dict(zip(names, answers)))
"""


def tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series, bool]]:
    """Yield each table's name, columns and target, and whether that is a number."""
    for part in ("tabular", "large", "regression"):
        for name, table in read_tables(folder / part).items():
            yield name, table.drop(columns="target"), table["target"], part == "regression"
    for name, table in read_tables(folder / "business", list(BUSINESS)).items():
        target, numeric, texts = BUSINESS[name]
        if "dteday" in table:
            table["dteday"] = pd.to_datetime(table["dteday"], format="%m/%d/%Y")
        yield name, table.drop(columns=[target, *texts]), table[target], numeric


def feed_of(session: onnxruntime.InferenceSession, X: pd.DataFrame) -> dict[str, np.ndarray]:
    feed = {}
    for given in session.get_inputs():
        column = X[given.name]
        if given.type == "tensor(string)":
            feed[given.name] = column.astype(object).fillna("").to_numpy(str)
        elif column.dtype.kind == "M":
            feed[given.name] = (column - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        else:
            feed[given.name] = column.to_numpy(float)
    return feed


def agreeing(model, X: pd.DataFrame, answers) -> np.ndarray:
    if isinstance(model, errbound.CertifiedClassifier):
        return answers["prediction"] == model.predict(X).astype(str)
    expected = np.column_stack([model.predict(X), model.predict_interval(X)])
    given = np.column_stack([answers[name] for name in ("prediction", "lower", "upper")])
    return np.abs(given - expected).max(axis=1) <= 1e-6 * (expected[:, 2] - expected[:, 1])


def microseconds(*calls: Callable[[int], object]) -> list[float]:
    """Return each call's median time for a row, over seven turns of 100 rows."""
    turns = np.empty((7, len(calls)))
    for turn, place in np.ndindex(turns.shape):
        start = time.process_time()
        for row in range(100):
            calls[place](row)
        turns[turn, place] = (time.process_time() - start) * 1e4
    return np.median(turns, axis=0).tolist()


def time_one_row(session, feed, X: pd.DataFrame, y: pd.Series, numeric: bool) -> list[float]:
    codes = X.apply(lambda c: c if c.dtype.kind in "iufb" else pd.factorize(c, sort=True)[0])
    array = codes.to_numpy(float)
    peer = lightgbm.LGBMRegressor if numeric else lightgbm.LGBMClassifier
    booster = peer(n_jobs=1, verbose=-1).fit(array, y).booster_
    texts = {name: a.astype(object) if a.dtype.kind == "U" else a for name, a in feed.items()}
    feeds = [{name: a[row : row + 1] for name, a in texts.items()} for row in range(100)]
    return microseconds(
        lambda row: session.run(None, feeds[row]),
        lambda row: booster.predict(array[row : row + 1], num_threads=1),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with tabular/, large/, regression/, business/")
    parser.add_argument("python", help="an interpreter with only onnxruntime and NumPy")
    parser.add_argument("--rows", type=int, default=10_000, help="the most to fit to")
    parser.add_argument("--answered", type=int, help="the most to answer; by default all")
    parser.add_argument("--tables", nargs="+")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    print(f"{describe_machine()}, onnxruntime {onnxruntime.__version__}\n")
    print("| table | rows | that differ | same certificate | MB | µs a row | LightGBM's | ratio |")
    print("|---|---|---|---|---|---|---|---|")
    shares, ratios, rows = [], [], 0
    for name, X, y, numeric in tables(args.folder):
        if args.tables and name not in args.tables:
            continue
        order = np.random.default_rng(0).permutation(len(X))[: args.answered]
        X, y = X.iloc[order], y.iloc[order]
        sample = X.iloc[: args.rows], y.iloc[: args.rows]
        kind = errbound.CertifiedRegressor if numeric else errbound.CertifiedClassifier
        model = kind(text=False, n_jobs=1).fit(*sample)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            same = errbound.export(model, *sample, path).inputs == model.certificate_.inputs
            session = onnxruntime.InferenceSession(path, options)
            feed = feed_of(session, X)
            np.savez(Path(folder, "rows.npz"), *feed.values())
            subprocess.run([args.python, "-I", "-c", SERVE, folder], check=True)
            with np.load(Path(folder, "answers.npz")) as answers:
                agrees = agreeing(model, X, answers)
            size = path.stat().st_size / 1e6
        ours, peer = time_one_row(session, feed, *sample, numeric)
        shares.append(agrees.mean())
        ratios.append(ours / peer)
        rows += len(X)
        print(
            f"| {name} | {len(X):,} | {np.sum(~agrees):,} | {'yes' if same else 'no'} "
            f"| {size:.1f} | {ours:.0f} | {peer:.0f} | {ours / peer:.1f} |",
            flush=True,
        )
    print(f"\n{len(shares)} tables, {rows:,} rows. The least agreement is {min(shares):.4%}.")
    print(f"The ratio has a median of {np.median(ratios):.1f}, and is at most {max(ratios):.1f}.")


if __name__ == "__main__":
    main()
