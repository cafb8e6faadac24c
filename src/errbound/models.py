"""The table of model kinds, and saving and loading through it."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import msgspec

from errbound.certified import Certified, Check, same_model
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import Certificate
from errbound.io.archive import Archive, damaged, read_archive, write_archive
from errbound.io.files import PathLike
from errbound.wording import quoted, suggestion

if TYPE_CHECKING:
    from errbound.tabular.fitted import FittedTable


class Kind(NamedTuple):
    model: Callable[[], type[Certified]]  # imports the class, so that no kind waits for another
    noun: str
    maker: str  # the command that writes such a file
    command: str  # that uses it
    options: tuple[str, ...] = ()  # of `DataFile`, that it reads


def _classifier() -> type[Certified]:
    from errbound.tabular.classifier import CertifiedClassifier

    return CertifiedClassifier


def _regressor() -> type[Certified]:
    from errbound.tabular.regressor import CertifiedRegressor

    return CertifiedRegressor


def _reranker() -> type[Certified]:
    from errbound.rerank.reranker import CertifiedReranker

    return CertifiedReranker


def _ngram() -> type[Certified]:
    from errbound.language.ngram.model import NgramModel

    return NgramModel


def _grammar() -> type[Certified]:
    from errbound.language.grammar.model import Grammar

    return Grammar


def _parser() -> type[Certified]:
    from errbound.language.parsing.parser import RerankingParser

    return RerankingParser


KINDS = {
    "classifier": Kind(_classifier, "a classifier", "fit", "predict", ("target", "group")),
    "regressor": Kind(_regressor, "a regressor", "fit", "predict", ("target", "group")),
    "reranker": Kind(
        _reranker, "a reranker", "rerank train", "rerank apply", ("references", "query", "groups")
    ),
    "ngram": Kind(_ngram, "an n-gram model", "lm train", "lm score"),
    "grammar": Kind(_grammar, "a grammar", "pcfg train", "pcfg parse"),
    "parser": Kind(_parser, "a reranking parser", "pcfg rerank", "pcfg parse"),
}


def is_fitted_model(model: object) -> TypeGuard[Certified]:
    return isinstance(model, Certified) and hasattr(model, "certificate_")


def save(model: Any, path: PathLike) -> None:
    """Write a fitted model and any certificate to one file, completely or not at all.

    Warns with a `Notice` if the file may hold training rows, as your own estimators can.

    Parameters
    ----------
    model
        A fitted classifier, regressor, reranker, language model or parser of errbound's.
    path
        The file to write, by custom NAME.errbound.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, load, save
    >>> X, y = make_blobs(150, random_state=0)
    >>> model = CertifiedClassifier(family="bayes").fit(X, y)
    >>> with TemporaryDirectory() as folder:
    ...     save(model, Path(folder, "model.errbound"))
    ...     load(Path(folder, "model.errbound")).certificate_.upper == model.certificate_.upper
    True
    """
    from importlib.metadata import version

    if not is_fitted_model(model):
        *others, last = (kind.model().__name__ for kind in KINDS.values())
        raise InputError(
            f"save takes a fitted {', '.join(others)} or {last}, then a path; call fit first"
        )
    manifest, arrays, parts = model.to_archive()
    held = model.disclosure()
    if held:
        warnings.warn(f"{Path(path)} holds {held}", Notice, stacklevel=2)
    written_by = {"errbound": version("errbound"), **manifest.get("written_by", {})}
    manifest = {"kind": model.kind, **manifest, "written_by": written_by}
    write_archive(Path(path), Archive(manifest, arrays, parts))


def load(path: PathLike, *, trusted: Sequence[str] = (), kind: str | None = None) -> Any:
    """Read a model that `save` or a command wrote. It predicts as it did when it was saved.

    Parameters
    ----------
    path
        The model file.
    trusted
        The names of any functions and classes of your own that its preprocessor or estimators
        use, and of other libraries' models. The refusal lists them.
    kind
        Such as "classifier" or "ngram". A model of any other kind is then refused.

    Returns
    -------
    model
        The fitted model, of the class that was saved.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from errbound import NgramModel, load, save
    >>> model = NgramModel(order=2).fit(["the cat sat", "the cat ran", "a dog sat"] * 9)
    >>> with TemporaryDirectory() as folder:
    ...     save(model, Path(folder, "words.errbound"))
    ...     load(Path(folder, "words.errbound"), kind="ngram").predict("the")
    'cat'
    """
    model = load_unchecked(Path(path), trusted, kind)
    _require_certified(Path(path), model.check())
    return model


def load_to_predict(path: Path, trusted: Sequence[str] = ()) -> "FittedTable":
    """Read a classifier or a regressor as `load` does, but leave out the estimator around it."""
    from errbound.tabular.files.stored import restore

    archive, kind = _open(path, "classifier", ["regressor"])
    with _as_damage(path):
        fitted, _ = restore(archive, trusted, numeric=kind == "regressor")
    _require_certified(path, [same_model(fitted.digest(), [fitted.certificate])])
    return fitted


def load_unchecked(path: Path, trusted: Sequence[str] = (), kind: str | None = None) -> Certified:
    """Read a well-formed model, certified or not."""
    archive, stored_kind = _open(path, kind)
    with _as_damage(path):
        return KINDS[stored_kind].model().from_archive(archive, trusted)


def load_to_check(path: Path) -> Certified:
    """Read a model for its arithmetic alone. A preprocessor and estimators stay in the file."""
    archive, stored_kind = _open(path, None)
    with _as_damage(path):
        return KINDS[stored_kind].model().for_checking(archive)


def _require_certified(path: Path, checks: Iterable[Check]) -> None:
    if not all(check.passed for check in islice(checks, 1)):
        raise damaged(path, "the model is not the one that its certificate is for")


def _open(path: Path, kind: str | None, others: Sequence[str] = ()) -> tuple[Archive, str]:
    """Return a file's content and its kind. `others` are kinds that will do for `kind`."""
    if kind is not None and kind not in KINDS:
        raise InputError(f"there is no kind {quoted(kind)}; {suggestion(str(kind), list(KINDS))}")
    archive = read_archive(path, KINDS[kind or "classifier"].maker)
    stored_kind = str(archive.manifest.get("kind"))
    if stored_kind not in KINDS:
        raise InputError(
            f"{path} holds a model of unknown kind {quoted(stored_kind)}; upgrade errbound"
        )
    if kind is not None and stored_kind not in (kind, *others):
        held = KINDS[stored_kind]
        wanted = KINDS[kind]
        raise InputError(
            f"{path} holds {held.noun}, not {wanted.noun}; use `errbound {held.command}`"
        )
    return archive, stored_kind


@contextmanager
def _as_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (msgspec.ValidationError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise damaged(path, error) from None


def certificate_of(model: Certified) -> Certificate:
    """Return a fitted model's certificate, or say how to get one if it holds none."""
    if model.certificate_ is None:
        kind = KINDS[model.kind]
        raise InputError(
            f"{kind.noun} holds no certificate; `errbound {kind.command.split()[0]} score --json` "
            "gives one on fresh data, which can be verified"
        )
    return model.certificate_
