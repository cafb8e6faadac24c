import pytest

from errbound import InputError, codes


def test_reference_value():
    found = codes.interpolate(
        counts=[1, 30, 200], totals=[4, 1000, 100000], weights=[0.5, 0.3, 0.2]
    )
    assert found == pytest.approx(0.1344, rel=1e-15)


@pytest.mark.parametrize("weights", [[0.5, 0.3, 0.2], [1, 0, 0]])
def test_an_unseen_context_passes_its_weight_on(weights):
    words = [[0, 1, 5], [0, 3, 2], [0, 0, 3]]
    assert sum(codes.interpolate(word, [0, 4, 10], weights) for word in words) == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1], [2, 3], [1]), "differ in length"),
        (([3], [2], [1]), "above its total"),
        (([1, 1], [2, 2], [0.5, 0.6]), "sum to 1.1"),
        (([1, 1], [2, 2], [1.5, -0.5]), "from 0 to 1"),
        (([0], [0], [1]), "every total is 0"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(InputError, match=cause):
        codes.interpolate(*arguments)
