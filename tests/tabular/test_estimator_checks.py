from sklearn.utils.estimator_checks import parametrize_with_checks

from errbound import CertifiedClassifier, CertifiedRegressor


def unlike_repeats(estimator):
    reason = "copies of a row are not independent draws, so a weight is not a repeat"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [CertifiedClassifier(), CertifiedRegressor()], expected_failed_checks=unlike_repeats
)
def test_scikit_learn_check(estimator, check):
    check(estimator)
