"""The reranker as a user meets it, and the perturbations that its certificates rest on."""

import numpy as np
import pytest
from msgspec import UNSET
from msgspec.structs import replace
from scipy import sparse, stats

import errbound
from errbound import CandidateLists, CertifiedReranker, InputError, Notice
from errbound.data import state
from errbound.guarantee.evidence import all_lists
from errbound.guarantee.evidence.held_out_lists import HeldOutLists
from errbound.guarantee.keys import shuffle_lists
from errbound.rerank import fitting
from errbound.rerank.method import TRAINERS
from errbound.rerank.model import Linear
from errbound.rerank.sample import has_copies
from errbound.simulate import PlantedLists

SOURCE = PlantedLists([9, -6, 3, 0], candidates=4)
ALL_ROWS = [{"all_rows": True, "criterion": name} for name in ("occam", "margin", "sampled")]


def planted(count, seed=0, **options):
    X, y = SOURCE.sample(count, seed)
    return SOURCE.as_lists(X, y, base=X[:, :, 0].ravel(), **options)


def true_loss(model):
    pick = lambda X: model.predict(SOURCE.as_lists(X, base=X[:, :, 0].ravel()))  # noqa: E731
    return SOURCE.expected_loss(pick).value


@pytest.mark.parametrize("criterion", ["heldback", "prequential", "occam", "margin"])
@pytest.mark.parametrize("method", TRAINERS)
def test_each_trainer_learns_by_each_criterion(method, criterion):
    model = CertifiedReranker(method=method, criterion=criterion).fit(planted(300))
    assert true_loss(model) < SOURCE.bayes_error.value + 0.08
    assert model.gain_.lower > 0
    assert model.losses_.oracle == 0 < model.losses_.reranked < model.losses_.base


@pytest.mark.parametrize("options", [{}, *ALL_ROWS, {"all_rows": True, "prior": "zero"}], ids=str)
def test_a_stored_model_picks_the_same_and_is_recounted(options, tmp_path):
    lists = planted(400)
    errbound.save(model := CertifiedReranker(**options).fit(lists), tmp_path / "model")
    loaded, fresh = errbound.load(tmp_path / "model"), planted(50, seed=1)
    assert true_loss(model) < model.certificate_.upper < model.certificate_.guessing
    assert np.array_equal(loaded.predict_proba(fresh), model.predict_proba(fresh))
    found = errbound.verify(loaded, lists)
    assert (found.recounted, found.faults) == (True, ())
    assert errbound.verify(loaded, planted(400, seed=2)).faults


@pytest.mark.parametrize("options", ALL_ROWS, ids=str)
def test_a_record_that_understates_its_terms_fails_though_its_arithmetic_holds(options):
    model = CertifiedReranker(**options).fit(lists := planted(200))
    stated, counts = model.certificate_, all_lists.AllLists.of(model.certificate_)
    name = "nonzero" if options["criterion"] == "occam" else "charge"
    context = {"model_digest": stated.model_digest, "data_digest": stated.data_digest}
    model.certificate_ = replace(counts, terms=replace(counts.terms, **{name: 0})).issue(
        stated.delta,
        stated.assumptions,
        guessing=stated.guessing,
        **context,
    )
    assert errbound.verify(model.certificate_)
    assert not errbound.verify(model, lists)


def test_the_held_out_bound_is_the_binomial_one_at_a_third_of_delta():
    certificate = CertifiedReranker().fit(planted(300)).certificate_
    errors = round(certificate.observed * 100)
    exact = stats.beta.isf(0.05 / 3, errors + 1, 100 - errors)
    assert (certificate.n, certificate.upper) == (100, pytest.approx(exact))


def spoilt(lists, positions):
    """Give these lists other scales, losses and base scores, and a feature of their own."""
    rows = np.isin(np.repeat(np.arange(len(lists)), lists.sizes), positions)
    noise = np.random.default_rng(0).normal(0, 1e3, len(rows)) * rows
    X = np.c_[lists.features.toarray() + noise[:, None], noise]
    losses = np.where(rows, noise > 0, lists.losses > 0)
    return CandidateLists(X, lists.starts, losses, base=lists.base + noise, groups=lists.groups)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("method", TRAINERS)
def test_a_folds_lists_change_nothing_in_its_model(fixed_split, monkeypatch, method, grouped):
    models, learn = [], fitting.learn

    def watched(*arguments):
        space, learned = learn(*arguments)
        models.append(state.digest(space.model(learned.weights, learned.sharpness)))
        return space, learned

    monkeypatch.setattr(fitting, "learn", watched)
    lists = planted(120, groups=np.arange(120) % 30 if grouped else None)
    CertifiedReranker(method=method, independent=True).fit(lists)
    CertifiedReranker(method=method, independent=True).fit(
        spoilt(lists, shuffle_lists(lists, 0).folds()[1].certifying.rows)
    )
    assert [old == new for old, new in zip(models[:3], models[3:], strict=True)] == [
        False,
        True,
        False,
    ]


def test_the_counted_lists_change_neither_the_prior_nor_the_scales(fixed_split):
    lists = planted(120)
    changed = spoilt(lists, shuffle_lists(lists, 0).pilot(centred=True).certifying.rows)
    one, other = (
        CertifiedReranker(all_rows=True, independent=True).fit(x).state_.core.basis
        for x in (lists, changed)
    )
    assert state.digest(one.space) == state.digest(other.space)
    assert np.array_equal(one.direction, other.direction)


def test_a_tie_never_favours_the_model():
    for place in range(3):
        wrong = np.tile(np.arange(3) != place, 30)
        lists = CandidateLists(np.ones((90, 1)), np.arange(0, 91, 3), wrong)
        for options in ({}, *ALL_ROWS):
            assert CertifiedReranker(**options).fit(lists).certificate_.upper == 1
    nearly = CandidateLists([[0.1, 0.2, 0], [0, 0, 0.3]], [0, 2], [0, 1])  # 0.1 + 0.2 > 0.3
    assert Linear(("0", "1", "2"), np.ones(3), 0.0, 1.0).losses(nearly).tolist() == [1]


def test_empty_single_and_hopeless_lists_all_count():
    kinds = [[], [0.0], [0.31], [1.0, 1.0], [0.74, 0.0, 0.0]] * 12
    features = [[{"good": 1 - loss} for loss in losses] for losses in kinds]
    lists = CandidateLists.from_features(features, kinds)
    model = CertifiedReranker().fit(lists)
    assert model.list_losses(lists)[:5].tolist() == [1, 0, 0.31, 1, 0]
    assert model.predict(lists)[:5].tolist() == [-1, 0, 0, 0, 1]
    assert model.losses_.reranked == pytest.approx(2.31 / 5)
    assert model.certificate_.n == 20


def test_lists_from_functions_and_features_by_name():
    def build(inputs, extra=()):
        def features(x, y):
            return {"gap": abs(y - x / 2), **dict.fromkeys(extra, y)}

        return CandidateLists.from_functions(inputs, range, features, lambda x, y: y != x // 2)

    model = CertifiedReranker().fit(build(range(2, 80, 2)))
    assert model.predict(build([6, 100], extra=["a new one"])).tolist() == [3, 50]
    with pytest.warns(Notice, match="none of the model's features"):
        model.predict(CandidateLists.from_features([[["other"], []]]))


def test_workers_do_not_change_the_model():
    one, two = (CertifiedReranker(n_jobs=jobs).fit(planted(90)) for jobs in (1, 2))
    assert one.certificate_ == two.certificate_


def distinct(count):
    X = np.random.default_rng(0).normal(size=(count, 4, 4))
    return SOURCE.as_lists(X, X[:, :, 0].argmax(axis=1))


def test_lists_that_recur_with_other_losses_are_no_copies():
    noisy = PlantedLists([1, -1], candidates=4, lists=500)
    assert not any(has_copies(noisy.as_lists(*noisy.sample(300, seed))) for seed in range(20))


def test_certifying_lists_that_copy_training_lists_are_refused():
    lists = distinct(60)
    with pytest.raises(InputError, match="30 of the 30 certifying lists are also training"):
        CertifiedReranker().fit(lists, lists.take(np.s_[:30]))
    assert CertifiedReranker(independent=True).fit(lists, lists.take(np.s_[:30])).certificate_.n
    twice = lists.take(np.r_[:30, :30])
    assert not CertifiedReranker().fit(twice, lists.take(np.s_[30:])).certificate_.notices


@pytest.mark.parametrize("all_rows", [False, True])
@pytest.mark.parametrize("apart", [False, True])
def test_copied_lists_count_once_and_are_recounted_so(all_rows, apart, tmp_path):
    lists = distinct(120)
    first = [lists.take(np.s_[60:])] if apart else []
    once, copied = lists.take(np.s_[:60]), lists.take(np.r_[:60, :20, :5])
    with pytest.warns(Notice, match="25 of 85 lists"):
        model = CertifiedReranker(all_rows=all_rows).fit(*first, copied)
    clean = CertifiedReranker(all_rows=all_rows).fit(*first, once).certificate_
    assert (model.certificate_.n, model.certificate_.upper) == (clean.n, clean.upper)
    assert "distinct" in str(model.certificate_)
    errbound.save(model, tmp_path / "m")
    assert errbound.verify(errbound.load(tmp_path / "m"), copied)
    assert not errbound.verify(model, once)
    vouched = CertifiedReranker(all_rows=all_rows, independent=True).fit(*first, copied)
    assert vouched.certificate_.n > clean.n
    errbound.save(vouched, tmp_path / "v")
    assert errbound.load(tmp_path / "v").independent
    assert errbound.verify(vouched, copied)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: CertifiedReranker(method="boost").fit(planted(20)), "did you mean 'boosting'"),
        (
            lambda: CertifiedReranker(all_rows=True, criterion="heldback").fit(planted(20)),
            "no bound",
        ),
        (lambda: CertifiedReranker().fit(planted(9)), "too few lists"),
        (lambda: CertifiedReranker().fit(planted(20), planted(20)), "are the training lists"),
        (lambda: CertifiedReranker().fit(np.ones((3, 3))), "takes CandidateLists"),
        (lambda: CandidateLists(np.ones((2, 1)), [0, 3]), "starts must"),
        (lambda: CandidateLists(np.ones((2, 1)), [0, 2], [0, 2]), "losses, row 1"),
        (lambda: CandidateLists(sparse.csr_array([[np.nan]]), [0, 1]), "features, row 0"),
        (lambda: CandidateLists([[1]], [0, 1], [0.5], binary=True), "must be 0 or 1"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_the_projection_starts_from_the_pooled_loss():
    model = CertifiedReranker(method="perceptron", setting=3).fit(planted(300))
    evidence = HeldOutLists.of(model.certificate_)
    assert evidence.project(0.05).rate == model.losses_.reranked > model.certificate_.observed
    assert replace(evidence, pooled=UNSET).project(0.05) is None


def test_the_projection_of_lists_given_apart_starts_from_their_own_loss():
    model = CertifiedReranker(method="perceptron", setting=3).fit(planted(100), planted(100, 1))
    assert HeldOutLists.of(model.certificate_).project(0.05).rate == model.certificate_.observed


@pytest.mark.parametrize("options", [{}, {"all_rows": True, "criterion": "sampled"}], ids=str)
def test_few_different_lists_get_a_drawn_seed_that_verifies_and_repeats_the_run(options):
    first_wrong = np.arange(360) < 40
    losses = np.c_[first_wrong, ~first_wrong].ravel()
    lists = CandidateLists(np.tile([[1.0], [0.0]], (360, 1)), np.arange(0, 721, 2), losses)
    with pytest.warns(Notice, match="drawn at random"):
        model = CertifiedReranker(**options).fit(lists)
    inputs = model.certificate_.inputs
    seed = inputs.get("split", inputs)["seed"]
    assert seed >= 2**52
    assert f"--seed {seed} " in model.certificate_.notices[0]
    verification = errbound.verify(model, lists)
    assert (verification.faults, verification.recounted) == ((), True)
    with pytest.warns(Notice, match="drawn at random"):
        again = CertifiedReranker(random_state=seed, **options).fit(lists)
    assert again.certificate_ == model.certificate_
