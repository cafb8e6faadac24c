"""A certificate from two counts. It reads no column, so it loads no metric and starts quickly."""

import errbound.report.certificates  # noqa: F401 (so that a notebook can show the result)
from errbound.bounds import checks
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.mean import BoundOptions, iid_assumptions
from errbound.guarantee.tally import Ones


def certify_counts(
    errors: int, rows: int, delta: float = 0.05, *, two_sided: bool = False, candidates: int = 1
) -> Certificate:
    """Bound the true error of a model that made `errors` on `rows` independent rows.

    Parameters
    ----------
    errors
        How many rows the model got wrong.
    rows
        How many it was tested on. It must not have seen them.
    delta
        The chance of a false certificate.
    two_sided
        Bound both sides, with half of delta each.
    candidates
        How many models this one was picked from, on these rows. All must be fixed beforehand.

    Returns
    -------
    Certificate
        The exact binomial bound is its `upper`.

    Examples
    --------
    >>> from errbound import certify_counts
    >>> print(certify_counts(errors=3, rows=100))
    True error is at most 7.58%, with 95% confidence.
    """
    options = BoundOptions.checked(delta, candidates, two_sided)
    count = Ones(*checks.errors_of(errors, checks.count("rows", rows, low=1)))
    evidence = options.mean("error", [count], grouped=False)
    return evidence.issue(options.delta, iid_assumptions(False, options.candidates))
