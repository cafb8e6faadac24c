from decimal import Decimal

from errbound.bounds.candidate_margins import monte_carlo_upper


def test_reference_value():
    exact = Decimal("0.077935998613992052415")
    got = Decimal(monte_carlo_upper(0.05, 1_000_000, 50, 10_000, 0.04, 0.01))
    assert Decimal("-1e-15") * exact <= got - exact <= Decimal("1e-11") * exact
