"""Structural risk minimisation on 50 points in the plane, over polynomials of four degrees.

Prints fit, penalty and bound for each degree, and draws the boundaries.

    python examples/polynomial_srm.py [PICTURE.png]
"""

import math
import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.svm import SVC

from errbound import bounds, simulate

ROWS, DEGREES, DELTA = 50, (1, 2, 4, 8), 0.05

# The true boundary is a shallow parabola, and one label in twenty is flipped.
source = simulate.PolynomialBoundary([-0.1, 0.5, 0.3], noise=0.05)
X, y = source.sample(ROWS)
across, up = np.meshgrid(np.linspace(-1, 1, 150), np.linspace(-1, 1, 150))
figure, axes = plt.subplots(1, len(DEGREES), figsize=(12, 3.4), layout="constrained")

print("degree  VC dimension  training error  Vapnik's penalty    sum  certificate  fresh error")
certificates = {}
for degree, ax in zip(DEGREES, axes, strict=True):
    # Nothing is scaled by the sample, so each class of models is fixed beforehand.
    model = SVC(kernel="poly", degree=degree, gamma=1, coef0=1, C=100).fit(X, y)
    errors, dimension = int(np.sum(model.predict(X) != y)), bounds.poly_kernel_vc(2, degree)
    penalty = bounds.vapnik_penalty(ROWS, dimension, DELTA)
    # Only this figure is a certificate: it pays for the choice among the four degrees.
    upper = bounds.vc_hypergeometric_upper(errors, ROWS, dimension, None, DELTA / len(DEGREES))
    certificates[degree] = math.ceil(upper * 1000) / 1000
    print(
        f"{degree:6}  {dimension:12}  {errors / ROWS:14.2f}  {penalty:16.4f}  "
        f"{errors / ROWS + penalty:5.3f}  {certificates[degree]:11.3f}  "
        f"{source.expected_loss(model, draws=20_000).value:11.3f}"
    )
    scores = model.decision_function(np.c_[across.ravel(), up.ravel()]).reshape(across.shape)
    ax.contour(across, up, scores, levels=[0], colors="black")
    ax.scatter(*X[y == 1].T, marker="o")
    ax.scatter(*X[y == 0].T, marker="x")
    ax.set(title=f"degree {degree}: error at most {certificates[degree]:.1%}", xticks=[], yticks=[])

best = min(certificates, key=certificates.get)
print(f"\nDegree {best} wins: true error is at most {certificates[best]:.1%}, with 95% confidence.")
figure.savefig(picture := sys.argv[1] if len(sys.argv) > 1 else "polynomial_srm.png")
print(f"The boundaries are in {picture}.")
