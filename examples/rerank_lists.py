"""Train a reranker on candidate lists, and certify how often its top candidate is wrong."""

from errbound import CertifiedReranker
from errbound.simulate import PlantedLists

source = PlantedLists(weights=[3, -2, 1, 0], candidates=5)
X, y = source.sample(900)
# The proposer's own ranking knows only the first feature.
model = CertifiedReranker().fit(source.as_lists(X, y, base=X[:, :, 0].ravel()))
print(model.certificate_)
print(model.gain_)

truth = source.expected_loss(lambda X: model.predict(source.as_lists(X, base=X[:, :, 0].ravel())))
print(f"The true loss is {truth}, and the least possible is {source.bayes_error}.")
