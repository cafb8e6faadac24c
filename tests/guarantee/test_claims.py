"""Every kind of evidence is in the table, is audited, and has a stored record."""

import importlib
import pkgutil
import re
from pathlib import Path

import numpy as np

from errbound import Certificate
from errbound.audit import ROUTES
from errbound.guarantee import evidence
from errbound.guarantee.claims import EVIDENCE, kind_of

RECORDS = Path(__file__).parents[1] / "fixtures" / "certificates"


def test_each_file_has_a_kind_and_the_table_has_them_all():
    files = {f"{evidence.__name__}.{m.name}" for m in pkgutil.iter_modules(evidence.__path__)}
    for name in files:
        importlib.import_module(name)

    def below(kind):
        return {found for child in kind.__subclasses__() for found in (child, *below(child))}

    assert set(EVIDENCE.values()) == below(evidence.Evidence)
    assert {kind.__module__ for kind in EVIDENCE.values()} == files


def test_each_kind_has_an_audit_case():
    def kinds(found):
        if isinstance(found, list | tuple):
            return {kind for part in found for kind in kinds(part)}
        return {kind_of(found)} if isinstance(found, Certificate) else set()

    rng = np.random.default_rng(0)
    audited = kinds([route.trial(rng, 0.05) for route in ROUTES.values() if route.valid])
    assert set(EVIDENCE.values()) - audited == set()


def test_each_kind_has_a_stored_record():
    texts = "".join(path.read_text("utf-8") for path in RECORDS.glob("*.json"))
    assert set(EVIDENCE) - set(re.findall(r'"route": ?"(.*?)"', texts)) == set()
