"""Choose an n-gram model by code length, and certify its guess at the next word."""

from errbound import NgramModel, certify_next_word
from errbound.simulate import SourceGrammar

source = SourceGrammar(
    {("S", ("NP", "V", "NP")): 3, ("S", ("NP", "V")): 1, ("NP", ("D", "N")): 1},
    {("D", "the"): 4, ("D", "a"): 1, ("N", "dog"): 3, ("N", "cat"): 1, ("V", "sees"): 1},
)
training, fresh = ([" ".join(words) for words in source.sample(500, seed)[0]] for seed in (0, 1))

model = NgramModel(order=None).fit(training)
print("After 'the dog' comes", repr(model.predict(["the", "dog"])))
print(f"Perplexity on fresh text is {model.evaluate(fresh).perplexity:.2f}.")
certificate = certify_next_word(model, fresh)
print(certificate)
