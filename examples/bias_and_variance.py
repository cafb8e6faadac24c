"""Split excess error into bias and variance, and watch maximum likelihood converge or not."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.tree import DecisionTreeClassifier

from errbound import simulate

source = simulate.PolynomialBoundary([-0.3, 0, 1], noise=0.1)
ladder = {
    f"{leaves} leaves": DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
    for leaves in (2, 4, 8, 16, 64)
}
splits = simulate.split_excess_error(source, ladder, rows=200, repeats=10)
print("     tree  error  Bayes  approximation  estimation")
for s in splits:
    print(
        f"{s.name:>9}  {s.loss:.3f}  {s.bayes:.3f}  {s.approximation:13.3f}  {s.estimation:10.3f}"
    )

# The classes have different variances. One model allows that, and the other does not.
source = simulate.GaussianMixture([[0, 0], [1, 0]], covariances=[1, 6])
right, wrong = (
    simulate.excess_error_curve(source, model, sizes=[30, 300, 3000], repeats=10)
    for model in (QuadraticDiscriminantAnalysis(), LinearDiscriminantAnalysis())
)
print("\nrows  right model  wrong model  (error above the Bayes rule's)")
for rows in right:
    print(f"{rows:4}  {right[rows].value:11.4f}  {wrong[rows].value:11.4f}")
