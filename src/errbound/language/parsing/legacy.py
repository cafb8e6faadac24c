"""Reading the certificates of parsers that earlier releases stored."""

from errbound.guarantee.evidence.language import ParseMean


def loss_in_subject(evidence: ParseMean) -> str:
    """Return the loss's name, with which such a subject opens in brackets."""
    return evidence.subject.partition(")")[0].removeprefix("(").removesuffix(", per sentence")
