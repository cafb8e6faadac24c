import numpy as np
import onnxruntime
import pandas as pd
import pytest

import errbound


class Shipped:
    """An exported file, as a user with onnxruntime has it."""

    def __init__(self, path, certificate):
        self.path = path
        self.certificate = certificate
        self.session = onnxruntime.InferenceSession(path)
        self.inputs = [given.name for given in self.session.get_inputs()]
        self.outputs = [output.name for output in self.session.get_outputs()]

    def run(self, X):
        feed = {}
        for given in self.session.get_inputs():
            column = X[given.name]
            if given.type == "tensor(string)":
                texts = ["" if pd.isna(value) else str(value) for value in column]
                feed[given.name] = np.array(texts, object)
            elif column.dtype.kind == "M":
                since = column.to_numpy("datetime64[s]") - np.datetime64(0, "s")
                feed[given.name] = since / np.timedelta64(1, "s")
            else:
                feed[given.name] = column.to_numpy(float)
        return dict(zip(self.outputs, self.session.run(None, feed), strict=True))


@pytest.fixture
def ship(tmp_path):
    def call(model, X, y, **options):
        path = tmp_path / "model.onnx"
        return Shipped(path, errbound.export(model, X, y, path, **options))

    return call


@pytest.fixture(scope="session")
def visits(patients):
    """Make `patients` with a date, a target of three classes and a skewed amount."""

    def make(rows, seed=0):
        X, y = patients(rows, seed)
        rng = np.random.default_rng(seed + 100)
        hours = pd.to_timedelta(rng.integers(0, 20_000, rows), "h")
        X["seen"] = (pd.Timestamp("2023-01-01") + hours).where(rng.random(rows) > 0.05)
        weekend = X["seen"].dt.day_of_week > 4
        amount = np.exp(X["age"] / 15 + weekend + rng.normal(0, 0.3, rows))
        return X, y, y.mask(weekend, 'away, "é"'), amount.rename("amount")

    return make
