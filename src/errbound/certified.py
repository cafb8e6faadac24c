"""What `save`, `load`, `verify` and reports need of a model, whatever its kind."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.io.tables.options import ReadOptions
from errbound.report.blocks import Report

if TYPE_CHECKING:
    from errbound.io.archive import Archive


class Check(NamedTuple):
    passed: bool
    text: str  # what was found


class DataFile(NamedTuple):
    """The file that certified a model, with what the user says of it."""

    path: Path
    options: ReadOptions
    target: str | None = None
    group: str | None = None
    references: Sequence[Path] = ()
    query: Path | None = None
    groups: Path | None = None
    more: Sequence[Path] = ()  # the other files of a run
    qrels: Path | None = None


class WeightedTarget(NamedTuple):
    """The `y` of a recount, for a model whose claim is weighted."""

    y: Any
    sample_weight: Any


class Certified:
    """A fitted model has `certificate_`, which is None if only scoring it can give one."""

    kind: ClassVar[str]  # its key in the table of kinds, and in its file
    certificate_: Certificate | None

    def digest(self) -> str:
        """Hash all that errbound fitted."""
        raise NotImplementedError

    def to_archive(self) -> "Archive":
        """Return its file's content. The kind and errbound's version are added to it."""
        raise NotImplementedError

    @classmethod
    def from_archive(cls, archive: "Archive", trusted: Sequence[str]) -> Self:
        """Undo `to_archive`. A KeyError, TypeError or ValueError means a damaged file."""
        raise NotImplementedError

    @classmethod
    def for_checking(cls, archive: "Archive") -> Self:
        """Read as much of a file as `check` needs, which is none of the user's own code."""
        return cls.from_archive(archive, ())

    def disclosure(self) -> str | None:
        """Say what its file holds of the training data, if that would surprise."""
        return None

    def check(self) -> Iterator[Check]:
        """Check it against its certificate, without data. The first check is of its digest."""
        if self.certificate_ is not None:
            yield same_model(self.digest(), [self.certificate_])

    def recount(self, X: Any, y: Any, groups: Any) -> Iterator[Check]:
        """Count its losses again. The first check is that this is the data that certified it."""
        raise NotImplementedError

    def read_data(self, file: DataFile) -> tuple[Any, Any, Any]:
        """Return the arguments of `recount`."""
        raise NotImplementedError

    def describe(self, X: Any = None, y: Any = None, groups: Any = None) -> Report:
        """Return what a report says of it, and of the data that certified it if that is given."""
        raise NotImplementedError


def same_model(digest: str, certificates: Sequence[Certificate], but: str = "") -> Check:
    """Check that certificates are for the model with this digest. `but` names what it omits."""
    if all(certificate.model_digest == digest for certificate in certificates):
        return Check(True, f"the model's digest is the one in the record{but}")
    return Check(False, "the model is not the one that the certificate is for")


def as_recorded(finding: str, value: float, stated: float) -> Check:
    """Check that a recounted `value`, which `finding` puts into words, is the one stated."""
    ending = "as recorded" if value == stated else f"and the record says {stated:,.10g}"
    return Check(value == stated, f"{finding}, {ending}")


def require_no_data(*data: Any) -> None:
    if any(part is not None for part in data):
        raise InputError(
            "X and y go with a classifier; for certificates pass truth= and prediction="
        )
