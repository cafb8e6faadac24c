import copy
import warnings
import zipfile

import numpy as np
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from errbound import CertifiedClassifier, InputError, Notice, load, save
from errbound.io.archive import read_archive, write_archive
from errbound.tabular.families import families_for


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.errbound"


@pytest.mark.parametrize("family", [None, *families_for("classification")])
def test_a_loaded_model_is_the_same_model(patients, path, family):
    model = CertifiedClassifier(0.1, 3, family=family).fit(*patients(120))
    save(model, path)
    loaded, (X, _) = load(path), patients(500, seed=1)
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert (loaded.certificate_, loaded.ladder_) == (model.certificate_, model.ladder_)
    assert loaded.get_params() == model.get_params()
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(path).namelist()} == {"json", "npy"}


@pytest.mark.parametrize(
    "labels", [[False, True], np.array([3, 7], np.uint8), [1.0, 2.0], ["é", "="]]
)
def test_labels_keep_their_type(path, labels):
    X = np.arange(30.0)[:, None]
    model = CertifiedClassifier(family="bayes").fit(X, np.repeat(labels, 15))
    save(model, path)
    np.testing.assert_array_equal(load(path).predict(X), model.predict(X), strict=True)


def test_saving_a_kernel_needs_no_notice(patients, path):
    model = CertifiedClassifier(family="kernel").fit(*patients(120))
    with warnings.catch_warnings(action="error", category=Notice):
        save(model, path)


def test_a_preprocessor_is_stored(patients, path):
    columns = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), ["ward"]),
    )
    X, y = patients(120)
    model = CertifiedClassifier(preprocessor=make_pipeline(columns, SelectKBest(k=3))).fit(X, y)
    save(model, path)
    assert np.array_equal(load(path).predict_proba(X), model.predict_proba(X))


def test_foreign_code_is_loaded_only_on_request_and_a_lambda_not_at_all(path):
    X, y = np.arange(30.0)[:, None], np.repeat([0, 1], 15)
    save(CertifiedClassifier(preprocessor=FunctionTransformer(copy.copy)).fit(X, y), path)
    with pytest.raises(InputError, match=r"trusted=\['copy.copy'\]"):
        load(path)
    with pytest.raises(InputError, match="cannot be stored"):
        save(CertifiedClassifier(preprocessor=FunctionTransformer(lambda x: x)).fit(X, y), path)
    assert load(path, trusted=["copy.copy"]).score(X, y) > 0.9


def test_cut_and_flipped_files_are_refused_or_unharmed(fitted, path):
    save(fitted, path)
    data, rng = path.read_bytes(), np.random.default_rng(0)
    for size in (0, 1, 100, len(data) // 2, len(data) - 1):
        path.write_bytes(data[:size])
        with pytest.raises(InputError, match="model file"):
            load(path)
    for place in rng.integers(len(data), size=100):
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :])
        try:
            loaded = load(path)
        except InputError:
            continue
        assert loaded.certificate_ == fitted.certificate_


def test_a_change_to_any_array_is_refused(fitted, path):
    save(fitted, path)
    archive = read_archive(path)
    for place, array in enumerate(archive.arrays):
        for changed in (array + 1, array[:-1]):
            arrays = [*archive.arrays[:place], changed, *archive.arrays[place + 1 :]]
            write_archive(path, archive._replace(arrays=arrays))
            with pytest.raises(InputError, match="damaged"):
                load(path)


def test_a_tree_that_points_outside_itself_is_refused_before_its_digest(patients, path):
    save(CertifiedClassifier(family="forest").fit(*patients(60)), path)
    archive = read_archive(path)
    link = archive.manifest["fitted"]["core"]["rule"]["members"][0]["predictor"]["trees"]["link"]
    archive.arrays[link][0] = 10**9
    write_archive(path, archive)
    with pytest.raises(InputError, match="invalid tree links"):
        load(path)


def test_newer_and_foreign_files_say_so(fitted, path):
    save(fitted, path)
    archive = read_archive(path)
    write_archive(path, archive._replace(manifest=archive.manifest | {"version": 99}))
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        load(path)
    with zipfile.ZipFile(path, "w") as bundle:
        bundle.writestr("other.txt", "")
    with pytest.raises(InputError, match="not an errbound model"):
        load(path)
