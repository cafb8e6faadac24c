"""Choose a classifier, certify it, store it, and check the stored certificate."""

import tempfile
from pathlib import Path

from sklearn.datasets import load_breast_cancer

import errbound

X, y = load_breast_cancer(return_X_y=True)
model = errbound.CertifiedClassifier().fit(X, y)
print(model.certificate_)
print(f"The estimate, which is no certificate, is {model.estimated_error_:.1%}.")

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "tumours.errbound"
    errbound.save(model, path)
    stored = errbound.load(path)
verification = errbound.verify(stored, X, y)
print("The stored certificate", "verifies." if verification else "does not verify.")
print("The first rows are predicted as", stored.predict(X[:3]).tolist())
