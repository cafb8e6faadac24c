"""The words that qualify a comparison's sentences, taken from one of its certificates."""

from errbound.guarantee.certificate import IF_IN_RANGE, Certificate
from errbound.wording import confidence, quoted


def narrowing(scope: str, certificate: Certificate) -> str:
    """Say which items a claim is for, in words that follow a sentence's last word."""
    words = f" {scope}" if scope else ""
    if "distinct" in certificate.inputs:
        words += " on distinct rows"
    if certificate.unit == "group":
        words += ", averaged over groups"
        if "group_column" in certificate.inputs:
            words += f" of {quoted(certificate.inputs['group_column'])}"
    return words


def sureness(certificate: Certificate, delta: float) -> str:
    """Return the words that end a claim."""
    words = f"with {confidence(delta)} confidence"
    return f"{words}, {IF_IN_RANGE}" if certificate.inputs.get("assumed_range") else words


def range_caveat(certificate: Certificate) -> str:
    """Return a sentence to follow a verdict that decides nothing, if the range was assumed."""
    return f" The bounds hold {IF_IN_RANGE}." if certificate.inputs.get("assumed_range") else ""
