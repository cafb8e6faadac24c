"""The certificate for the difference between two models' rates of 0-1 outcomes on shared rows.

Each side is `paired_upper`, once with the models exchanged, at an equal share of delta over both
sides of all the `pairs` that could have been reported. So the pair may be picked by its results.
"""

from errbound.bounds import paired_upper
from errbound.guarantee.certificate import Claim
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import shares, union_words
from errbound.guarantee.graded import Count
from errbound.guarantee.tally import Positive


class PairedOutcomes(Evidence, frozen=True, kw_only=True, tag="paired outcomes"):
    quantity: str
    subject: str
    higher_is_better: bool
    pairs: Positive
    n: Positive
    only_first: Count  # rows where the first has a 1 and the second a 0
    only_second: Count

    def claim(self, delta: float) -> Claim:
        split = shares(delta, ["lower", "upper"], self.pairs)
        level = split[0].delta
        return Claim(
            quantity=self.quantity,
            subject=self.subject,
            lower=0.0 - paired_upper(self.only_second, self.only_first, self.n, level),
            upper=paired_upper(self.only_first, self.only_second, self.n, level),
            sides="both",
            range=(-1.0, 1.0),
            higher_is_better=self.higher_is_better,
            delta=delta,
            n=self.n,
            unit="row",
            observed=(self.only_first - self.only_second) / self.n,
            theorem="paired exact binomial bound" + union_words(pairs=self.pairs),
            delta_split=split,
        )
