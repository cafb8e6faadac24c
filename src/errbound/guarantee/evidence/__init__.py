"""What a certificate rests on. Each kind has a class here, and a line in `guarantee.claims`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import msgspec
from msgspec import UNSET, UnsetType

from errbound.bounds import checks
from errbound.guarantee.certificate import ASSUMED_RANGE, Certificate, Claim
from errbound.guarantee.projection import Projection
from errbound.guarantee.slices import segment_words


class Evidence(
    msgspec.Struct, frozen=True, kw_only=True, tag_field="route", forbid_unknown_fields=True
):
    """All that a claim is computed from, apart from delta. A certificate stores it as `inputs`.

    The tag and the fields are the file format, so a field that is added needs a default.
    """

    scope: str | UnsetType = UNSET  # words that say which rows the claim is for
    source: dict[str, Any] | UnsetType = UNSET  # how a file was read, so that it can be recounted
    measure: str | UnsetType = UNSET  # the values' unit; "" if they are not known to be shares
    estimates: dict[str, float] | UnsetType = UNSET  # in that unit; no bound depends on them
    group_column: str | UnsetType = UNSET  # the column that was found to tie rows together
    # Set if copies of a row counted once. It names the identifiers in which copies may differ.
    distinct: tuple[str, ...] | UnsetType = UNSET
    assumed_range: bool | UnsetType = UNSET  # the values were taken to lie in 0 to 1, unasked
    segment: tuple[str, str] | UnsetType = UNSET  # the column and the value that the rows have
    full_names: tuple[str, ...] | UnsetType = UNSET  # its class and slice, if one is shown cut
    unweighted: bool | UnsetType = UNSET  # weights steered the training, and not this count

    @property
    def together(self) -> int:
        """How many figures were paid for, so that they hold together."""
        return int(getattr(self, "figures", 1))

    @property
    def averages_classes(self) -> bool:
        """Whether the claim is for an average over classes, and not for a mean over rows."""
        return False

    @property
    def is_weighted(self) -> bool:
        return False

    @property
    def assumes(self) -> tuple[str, ...]:
        """What its theorem assumes, beyond what the caller lists."""
        return ()

    def claim(self, delta: float) -> Claim:
        """Return what follows, or raise ValueError. Issuing and verifying use nothing else."""
        raise NotImplementedError

    def premises(self) -> Sequence[Certificate]:
        """Return the certificates that `claim` takes as true, which must verify as well."""
        return ()

    def project(self, delta: float) -> Projection | None:
        """Forecast the bound with more labels, if more of the same would move it."""
        return None

    def issue(self, delta: float, assumptions: Sequence[str] = (), **context: Any) -> Certificate:
        """Return the certificate. `context` gives its notices, digests and guessing error."""
        claim = self.claim(checks.delta(delta))
        if self.segment:
            claim = replace(
                claim, subject=f"{claim.subject} {segment_words(*self.segment)}".strip()
            )
        if self.unweighted:
            claim = replace(claim, subject=f"{claim.subject} (unweighted)".strip())
        if self.scope:
            claim = replace(claim, subject=f"{claim.subject} {self.scope}".strip())
        if self.assumed_range and ASSUMED_RANGE not in assumptions:
            assumptions = (*assumptions, ASSUMED_RANGE)
        assumptions = (*assumptions, *(line for line in self.assumes if line not in assumptions))
        inputs = msgspec.to_builtins(self)
        return Certificate(**vars(claim), assumptions=tuple(assumptions), inputs=inputs, **context)

    @classmethod
    def of(cls, certificate: Certificate) -> Self:
        """Read a certificate that is known to rest on this kind."""
        return msgspec.convert(certificate.inputs, cls)
