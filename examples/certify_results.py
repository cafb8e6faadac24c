"""Certify a model that was trained elsewhere, from its results on rows that it has not seen."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

import errbound

data = load_breast_cancer()
labels = data.target_names[data.target]
# The split is not stratified, so the test rows are an independent sample.
X, X_test, y, y_test = train_test_split(data.data, labels, test_size=0.5, random_state=0)
model = GaussianNB().fit(X, y)

# The three claims hold together, with 95% confidence in all.
certificates = errbound.certify_predictions(
    y_test, model.predict(X_test), metric=["error", "recall", "precision"], positive="malignant"
)
print(*certificates, sep="\n")

# This is a further claim, with a delta of its own.
scores = model.predict_log_proba(X_test) @ [-1, 1]
found = errbound.certify_threshold(y_test, scores, positive="malignant", recall=0.95)
print(found.certificate)
