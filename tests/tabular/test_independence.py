"""A source of rows becomes the group, and copies count once, unless the user vouches otherwise."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, InputError, Notice, goals
from errbound.cli import run
from errbound.tabular.fitting import independence

PATIENT = np.random.default_rng(0).permutation(np.arange(360) % 60)
IDS = {
    "codes": [f"P{n}" for n in PATIENT],
    "numbers": PATIENT,
    "long numbers": PATIENT + 10**18,
    "padded": [f"{n:04}" for n in PATIENT],
    "a stray word": [str(n) if n else "walk-in" for n in PATIENT],
    "dates": [f"{n % 12 + 1:02}/{n // 12 + 1:02}/2024" for n in PATIENT],
    "sentences": [f"the one who came in as number {n}" for n in PATIENT],
    "cases": [f"{'Pp'[row % 2]}{n}" for row, n in enumerate(PATIENT)],
    "decimals": [f"{n}{['', '.0'][row % 2]}" for row, n in enumerate(PATIENT)],
}


def visits():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(60, 2))[PATIENT] + rng.normal(0, 0.1, (360, 2)))
    X = X.round(4).set_axis(["a", "b"], axis=1)
    return X, pd.Series(np.where(X["a"] + rng.normal(size=60)[PATIENT] > 0, "yes", "no"), name="y")


def bayes(**options):
    return CertifiedClassifier(family="bayes", **options)


def command(*words):
    return run([str(word) for word in words])


def fit_file(table, folder, *options):
    data, model = folder / "data.csv", folder / "model"
    table.to_csv(data, index=False)
    assert (
        command("fit", data, "--target=y", "--family=bayes", "--jobs=1", "--out", model, *options)
        == 0
    )
    assert command("verify", model, data) == 0
    return errbound.load(model)


def counts(model):
    return model.certificate_.unit, model.certificate_.inputs["units"], model.certificate_.upper


@pytest.mark.parametrize("kind", IDS)
def test_the_command_and_python_do_as_if_the_group_was_named(kind, tmp_path):
    features, y = visits()
    X = features.assign(patient_id=IDS[kind])
    named = bayes().fit(features, y, PATIENT)
    with pytest.warns(Notice, match="Grouped by 'patient_id'.*360 rows count as 60 groups"):
        in_python = bayes().fit(X, y)
    for model in (in_python, fit_file(X.assign(y=y), tmp_path)):
        assert counts(model) == counts(named)
        assert "averaged over groups of 'patient_id'" in str(model.certificate_)
        assert np.array_equal(model.predict_proba(features), named.predict_proba(features))
        assert np.array_equal(model.predict(X), named.predict(features))
        found = errbound.verify(model, X, y)
        assert (found.faults, found.recounted) == ((), True)
        assert not any("Identifier" in notice for notice in model.certificate_.notices)
    errbound.save(in_python, tmp_path / "python")
    assert command("verify", tmp_path / "python", tmp_path / "data.csv") == 0
    features.to_csv(tmp_path / "new.csv", index=False)
    assert command("predict", tmp_path / "model", tmp_path / "new.csv") == 0


NUMBERS = make_column_transformer(("passthrough", ["a", "b"]))


@pytest.mark.parametrize(
    "options",
    [
        {"family": "bayes", "goal": goals.BalancedError()},
        {"family": "tree", "all_rows": True},
        {"family": "bayes", "time": "day", "by": "ward"},
        {"family": "bayes", "time": "patient_id"},
        {"family": "bayes", "ignore": "patient_id"},
        {"family": "bayes", "preprocessor": NUMBERS},
        {"family": [], "estimators": [make_pipeline(NUMBERS, LogisticRegression())]},
    ],
)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_every_route_groups_and_drops_copies(options, frame, tmp_path):
    X, y = visits()
    X = X.assign(patient_id=PATIENT, day=PATIENT // 2, ward=PATIENT % 2)
    again = X[PATIENT < 20].assign(patient_id=lambda part: part["patient_id"] + 100)
    X, y = frame(pd.concat([X, again]).to_dict("list")), np.append(y, y[PATIENT < 20])
    model = CertifiedClassifier(**options).fit(X, y)
    assert counts(model)[:2] == ("group", 60)
    segments = model.segments_.get("ward", {}).values()
    classes = [] if model.all_rows else errbound.certify_classes(model, X, y).certificates
    for certificate in (model.certificate_, *segments, *classes):
        assert "on distinct rows" in str(certificate)
        assert "groups of 'patient_id'" in str(certificate)
    found = errbound.verify(model, X, y)
    assert (found.faults, found.recounted) == ((), True)
    assert "Margins" in [section.title for section in model.describe(X, y).sections]


def test_a_regressor_is_grouped_and_then_may_have_too_few(tmp_path, capsys):
    X, _ = visits()
    X = X.assign(patient_id=PATIENT)
    model = CertifiedRegressor(family="ridge", coverage=0.6).fit(X, y := X.pop("a"))
    assert counts(model)[:2] == ("group", 60)
    assert errbound.verify(model, X, y).recounted
    X.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    assert command("fit", tmp_path / "data.csv", "--target=y", "--family=ridge", "--jobs=1") == 2
    assert "too few groups to prove a coverage" in capsys.readouterr().err


def test_an_index_or_an_unnamed_column_of_addresses_ties_rows():
    X, y = visits()
    indexed = X.set_axis(pd.Index(PATIENT, name="user_id"))
    addresses = np.c_[X.to_numpy(object), [f"p{n}@clinic.example" for n in PATIENT]]
    for rows in (indexed, addresses):
        model = bayes().fit(rows, y.to_numpy())
        assert counts(model) == counts(bayes().fit(X, y, PATIENT))
        assert errbound.verify(model, rows, y.to_numpy()).recounted


@pytest.mark.parametrize(
    ("options", "unit"),
    [
        (["--ignore=patient_id"], "group"),
        (["--by=patient_id"], "group"),
        (["--all-rows", "--family=tree"], "group"),
        (["--independent"], "row"),
        (["--categorical=patient_id"], "row"),
        (["--categorical=patient_id", "--ignore=patient_id"], "row"),
    ],
)
def test_the_options_of_the_command(options, unit, tmp_path):
    X, y = visits()
    X = X.assign(patient_id=PATIENT)
    X.assign(y=y).to_csv(data := tmp_path / "data.csv", index=False)
    family = [] if "--all-rows" in options else ["--family=bayes"]
    files = ["--out", tmp_path / "model", "--report", tmp_path / "page.html"]
    assert command("fit", data, "--target=y", "--jobs=1", *family, *options, *files) == 0
    assert command("verify", tmp_path / "model", data) == 0
    model = errbound.load(tmp_path / "model")
    assert (model.certificate_.unit, model.independent) == (unit, "--independent" in options)
    assert errbound.verify(model, X, y).recounted


def test_the_queries_of_a_wide_sparse_file_are_groups(tmp_path):
    rng = np.random.default_rng(0)
    lines = [f"{n % 2} qid:{n} {rng.integers(1, 5000)}:1 5000:{rng.random()}" for n in PATIENT]
    (data := tmp_path / "data.svm").write_text("\n".join(lines))
    assert command("fit", data, "--family=bayes", "--jobs=1", "--out", tmp_path / "model") == 0
    assert counts(errbound.load(tmp_path / "model"))[:2] == ("group", 60)
    assert command("verify", tmp_path / "model", data) == 0


@pytest.mark.parametrize("key", ["patient_id", 2])
def test_a_declared_category_is_learnt_from_as_one(key, tmp_path):
    X, y = visits()
    X = X.assign(patient_id=PATIENT)
    errbound.save(bayes(categorical=key).fit(X, y), tmp_path / "model")
    model = errbound.load(tmp_path / "model")
    assert (model.certificate_.unit, model.categorical) == ("row", key)
    assert dict(model.state_.core.columns)["patient_id"] == "categorical"
    assert not any("Identifier" in notice for notice in model.certificate_.notices)
    assert errbound.verify(model, X, y).recounted


def test_a_text_that_is_the_group_is_learnt_from():
    X, y = visits()
    X = X.assign(
        prompt=[f"the one who came in as number {row // 2}" for row in range(360)], id=range(360)
    )
    for rows, text in ((X, None), (X, "prompt"), (X[["id", "prompt"]], None)):
        model = bayes(text=text).fit(rows, y)
        assert (model.certificate_.unit, model.state_.ignored) == ("group", ())
        assert model.state_.schema.shown_as["prompt"] == "text"
        assert errbound.verify(model, rows, y).recounted
    for options in ({"text": False}, {"ignore": "prompt"}):
        model = bayes(**options).fit(X, y)
        assert (model.certificate_.unit, model.state_.ignored) == ("group", ("prompt",))


@pytest.mark.parametrize("repeats", [2, 8])
def test_the_words_of_a_repeated_question_predict_new_questions(repeats, tmp_path):
    rng = np.random.default_rng(0)
    words = ["how", "can", "my", "old", "new", "card", "bill", "plan", "be", "sent", "paid"]
    topics = rng.choice(["refund", "upgrade"], 150)
    questions = [" ".join([*rng.choice(words, 5), topic]) for topic in topics]
    table = pd.DataFrame({"question": questions, "y": topics}).loc[np.repeat(range(150), repeats)]
    table.assign(length=rng.normal(size=len(table))).to_csv(data := tmp_path / "d.csv", index=False)
    out = tmp_path / "model"
    options = ["--target=y", "--family=discriminant", "--jobs=1"]
    assert command("fit", data, *options, "--out", out) == 0
    certificate = errbound.load(out).certificate_
    assert certificate.unit == "group"
    assert certificate.upper < 0.2
    assert command("verify", out, data) == 0


def test_only_labelled_rows_need_a_group():
    X, y = visits()
    X = X.assign(patient_id=np.where(PATIENT == 0, np.nan, PATIENT))
    with pytest.raises(InputError, match="missing in 6 rows"):
        bayes().fit(X, y)
    model = bayes().fit(X, y.mask(PATIENT == 0))
    assert counts(model)[:2] == ("group", 59)
    assert errbound.verify(model, X, y.mask(PATIENT == 0)).recounted


def test_refusals():
    X, y = visits()
    with pytest.raises(InputError, match="only 5 groups"):
        bayes().fit(X.assign(patient_id=PATIENT % 5), y)
    with pytest.raises(InputError, match="True or False"):
        bayes(independent="no").fit(X, y)
    with pytest.raises(InputError, match="no column 'c' for categorical"):
        bayes(categorical="c").fit(X, y)
    with pytest.raises(InputError, match="groups of 'patient_id', which X lacks"):
        errbound.verify(bayes().fit(X.assign(patient_id=PATIENT), y), X, y)


def test_a_recount_follows_the_record_and_finds_nothing_anew(monkeypatch):
    X, y = visits()
    X, y = pd.concat([X.assign(patient_id=PATIENT)] * 2), pd.concat([y] * 2)
    models = [bayes().fit(X, y), bayes(independent=True).fit(X, y)]
    assert [counts(model)[:2] for model in models] == [("group", 60), ("row", 720)]
    monkeypatch.delattr(independence, "find_group")
    monkeypatch.delattr(independence, "find_copies")
    assert all(errbound.verify(model, X, y).recounted for model in models)
    assert not errbound.verify(models[0], X.assign(patient_id=np.arange(720) % 60), y)
    inputs = {**models[0].certificate_.inputs, "group_column": "a"}
    models[0].certificate_ = replace(models[0].certificate_, inputs=inputs)
    assert "another column of groups" in errbound.verify(models[0]).faults[0]


@pytest.mark.parametrize("options", [[], ["--ignore=row"]])
def test_copies_count_once_even_behind_an_identifier(patients, options, tmp_path):
    once, labels = patients(150)
    X, y = pd.concat([once, once], ignore_index=True), np.tile(labels, 2)
    with pytest.warns(Notice, match="Counted copies once: 150 of 300 rows"):
        assert counts(bayes().fit(X, y)) == counts(bayes().fit(once, labels))
    X = X.assign(row=range(300))
    in_python = bayes(ignore="row" if options else None).fit(X, y)
    for model in (in_python, fit_file(X.assign(y=y), tmp_path, *options)):
        assert counts(model)[:2] == ("row", 150)
        assert "True error on distinct rows is" in str(model.certificate_)
        assert errbound.verify(model, X, y).recounted
    inputs = dict(model.certificate_.inputs)
    del inputs["distinct"]
    model.certificate_ = replace(model.certificate_, inputs=inputs)
    assert not errbound.verify(model, X, y)


def test_equal_labels_beside_a_counter_are_no_copies():
    X = np.c_[np.arange(300), np.ones(300)]
    assert counts(bayes().fit(X, np.arange(300) % 3))[:2] == ("row", 300)


def test_copies_within_a_group_stay(patients):
    X, y = (pd.concat([part, part]) for part in patients(100))
    assert "distinct" not in str(bayes().fit(X, y, X.index).certificate_)


def test_copies_of_raw_text_count_once():
    from sklearn.feature_extraction.text import CountVectorizer

    texts, y = [f"text w{n % 100}" for n in range(200)], np.arange(200) % 2
    model = bayes(preprocessor=CountVectorizer()).fit(texts, y)
    assert counts(model)[:2] == ("row", 100)
    assert errbound.verify(model, texts, y).recounted
