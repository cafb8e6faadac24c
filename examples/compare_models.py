"""Tell which of three models may be the best, from their errors on the same rows."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import errbound

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
models = {"naive Bayes": GaussianNB(), "neighbours": KNeighborsClassifier(3), "SVM": SVC()}
wrong = {name: model.fit(X, y).predict(X_test) != y_test for name, model in models.items()}

comparison = errbound.compare(wrong)
print(comparison)
for standing in comparison.standings:
    print(f"  {standing.name}: error {standing.certificate.bounds_in_words}")
