"""Choose a scikit-learn model's settings by code length, then certify it on rows kept out."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

import errbound

X, X_test, y, y_test = train_test_split(
    *load_digits(return_X_y=True), test_size=0.6, random_state=0
)
search = errbound.ComplexitySearch(SVC(C=10), {"gamma": [1e-5, 1e-3, 1e-1]}).fit(X, y)
print(f"The shortest code, {-search.best_score_:.2f} bits a label, is for {search.best_params_}.")

certificate = errbound.certify_estimator(search, X_test, y_test)
print(certificate)
