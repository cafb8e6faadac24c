"""Reports: what they say, that they need nothing else, and that users' text stays text."""

import base64
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

import errbound
from errbound import CertifiedClassifier, InputError, goals
from errbound.guarantee.claims import evidence_of

NASTY = "</script><img src=x onerror=a>$\\frac{[red]"
TAGS = {"html", "head", "meta", "title", "style", "body", "main", "header", "section", "footer"}
TAGS |= {"h1", "h2", "p", "div", "ul", "li", "dl", "dt", "dd", "strong", "pre", "code", "bdi"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td", "details", "summary", "figure", "figcaption"}
TAGS |= {"h3"}


class Page(HTMLParser):
    """It fails on any element that could run or fetch something."""

    def __init__(self, html):
        super().__init__()
        self.words, self.drawn, self.headings, self.inside = "", "", [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.inside, given = tag, dict(attributes)
        if tag == "img":
            kind, data = given["src"].split(",")
            assert (kind, set(given)) == ("data:image/svg+xml;base64", {"src", "alt"})
            self.drawn += " ".join(ElementTree.fromstring(base64.b64decode(data)).itertext())
        else:
            assert tag in TAGS or (tag, given.get("type")) == ("script", "application/json")

    def handle_data(self, data):
        if self.inside in ("h1", "h2", "h3") and data.strip():
            self.headings.append(data)
        self.words += data * (self.inside not in ("style", "script"))


def page(name="r.html"):
    return Page(Path(name).read_text("utf-8"))


@pytest.fixture
def table(patients):
    X, y = patients(150)
    return X.rename(columns={"age": NASTY}).assign(y=y.replace("sick", NASTY)).to_csv(index=False)


@pytest.mark.parametrize(
    ("options", "sections"),
    [
        ("--family bayes", {"Why this fold", "Class by class", "What more labels might do"}),
        ("--criterion mdl --family tree", {"The model", "Why this fold"}),
        ("--all-rows --criterion margin --family stumps", {"The model", "Margins"}),
    ],
)
def test_fit(command, table, options, sections):
    said = command(f"fit a --target y --out m --report r.html {options}", a=table).out
    found = page()
    assert found.headings[0] == said.splitlines()[0]
    assert {"Why this model", "How delta was spent", *sections} <= set(found.headings)
    appendix = found.headings[found.headings.index("Appendix") :]
    assert {"Why this model", "Margins", "How delta was spent"} <= set(appendix)
    assert NASTY in found.words
    assert "</script>" in found.drawn
    assert ("model bits" in found.drawn) == ("mdl" in options)
    assert "errbound verify m a" in found.words
    assert command("verify r.html").out.startswith("Verified (arithmetic only)")


def test_certify_and_a_page_whose_record_was_edited(command):
    rows = pd.DataFrame({"t": [NASTY, "b"] * 20, "p": [NASTY, "b", "b", "b"] * 10})
    line = "certify a --truth t --prediction p --report r.html --require 0.01"
    assert command(line, a=rows.to_csv(index=False)).status == 3
    assert "Class by class" in page().headings
    assert "is not met" in page().words
    assert command("verify r.html a --require 0.9").out.startswith("Verified (recounted)")
    edited = Path("r.html").read_text("utf-8").replace('"ones":10,', '"ones":1,')
    assert command("verify e", e=edited).status == 3


def test_compare(command):
    scores = pd.DataFrame({NASTY: [1] * 40, "b": [1] * 39 + [0], "c": [0] * 40})
    said = command("compare a --scores --binary --report r.html", a=scores.to_csv(index=False))
    assert page().headings[:2] == [said.out.splitlines()[0], "How models are ruled out"]
    assert all(words in page().drawn for words in ("may be the best", "ruled out"))


@pytest.mark.parametrize("options", ["", "--all-rows --criterion occam"])
def test_rerank(command, options):
    lists = "".join(f"{k == 0:d} qid:{q} 1:{-k + q % 3 / 9}\n" for q in range(40) for k in (1, 0))
    command(f"rerank train a --report r.html {options}", a=lists)
    assert {"Why this model", "Margins", "The model"} <= set(page().headings)
    assert ("gain over the base ranking" in page().words) == (not options)
    assert command("verify r.html").status == 0


def test_a_report_harms_no_other_file(command, table):
    assert "is an input" in command("fit a --target y --report a", a=table).err
    assert "both name" in command("fit a --target y --out m --report m").err


def test_certificates_from_separate_calls_do_not_share_a_page(tmp_path):
    apart = [errbound.certify_counts(errors, 100) for errors in (1, 2)]
    with pytest.raises(InputError, match="not issued together"):
        errbound.write_report(apart, tmp_path / "r.html")


def test_bounds_by_class_pay_for_the_folds_and_for_each_other(fitted, patients):
    found = errbound.certify_classes(fitted, *patients(240))
    right, rows = np.diag(found.counts), found.counts.sum(axis=1)
    assert (rows.sum(), 1 - right.sum() / 80) == (80, pytest.approx(fitted.certificate_.observed))
    for side, totals in ((found.recall, rows), (found.precision, found.counts.sum(axis=0))):
        exact = stats.beta.ppf(0.05 / 3 / 4, right, totals - right + 1)
        assert [side[name].lower for name in found.classes] == pytest.approx(exact)
    with pytest.raises(InputError, match="data differs"):
        errbound.certify_classes(fitted, *patients(240, seed=1))


@pytest.mark.parametrize(("goal", "left_out"), [(None, 0), (goals.Recall(0.5, "sick"), 1)])
def test_a_report_says_when_the_thresholds_row_is_not_counted(patients, tmp_path, goal, left_out):
    X, y = patients(240)
    model = CertifiedClassifier(family="bayes", goal=goal).fit(X, y)
    found = errbound.certify_classes(model, X, y)
    assert sum(found.recall[name].n for name in found.classes) == 80 - left_out
    errbound.write_report(model, tmp_path / "r.html", X=X, y=y)
    assert page(tmp_path / "r.html").words.count("that row is not counted") == left_out


def test_a_projection_is_the_bound_at_the_same_rate():
    forecast = project(errbound.certify_counts(5, 100))
    assert forecast.units[2] == 400
    assert forecast.bounds[2] == pytest.approx(stats.beta.isf(0.05, 21, 380))


def test_notebooks_show_the_claim(fitted, patients):
    comparison = errbound.compare({NASTY: [0.1, 0.2], "b": [0.3, 0.1]})
    for subject in (fitted, fitted.certificate_, comparison):
        claim = str(getattr(subject, "certificate_", subject))
        assert claim in Page(subject._repr_mimebundle_()["text/html"]).words
    X, y = patients(60)
    search = errbound.ComplexitySearch(DecisionTreeClassifier(), {"max_depth": [1, 2]})
    assert "no certificate" in Page(search.fit(X[["age"]], y)._repr_html_()).words
    assert "CertifiedClassifier" in CertifiedClassifier()._repr_html_()


def project(certificate):
    return evidence_of(certificate).project(certificate.delta)


def test_a_page_shows_one_bound_for_a_quantity(patients, tmp_path):
    X, y = patients(240)
    model = CertifiedClassifier(family="bayes", goal=goals.Recall(0.5, "sick")).fit(X, y)
    errbound.write_report(model, tmp_path / "r.html", X=X, y=y)
    words = page(tmp_path / "r.html").words
    recalls = errbound.certify_classes(model, X, y).recall
    assert recalls["well"].bounds_in_words in words
    sick = recalls["sick"]
    assert f"sick{sick.n}{sick.figure(sick.observed)}see the top" in words
    assert words.count("see the top") == 1


def test_certificates_share_a_page_if_their_shares_of_delta_sum_to_at_most_one(tmp_path):
    rows = np.arange(240)
    halves = errbound.certify_slices(rows % 7 == 0, rows % 2)
    quarters = errbound.certify_slices(rows % 7 == 0, rows % 4 + 2)
    digest = halves["0"].data_digest
    quarters = [replace(certificate, data_digest=digest) for certificate in quarters.values()]
    errbound.write_report([halves["0"], *quarters[:2]], tmp_path / "r.html")
    assert "All 3 bounds hold together" in page(tmp_path / "r.html").words
    assert errbound.verify(tmp_path / "r.html")
    with pytest.raises(InputError, match="not issued together"):
        errbound.write_report([halves["0"], *quarters[:3]], tmp_path / "r.html")


def test_a_gate_does_not_project_the_leaders_own_bound(command, tmp_path):
    rows = "".join(f"{n % 9 == 0:d},{n % 5 == 0:d}\n" for n in range(200))
    command("compare f --losses --baseline a --report r", f="a,b\n" + rows)
    page = (tmp_path / "r").read_text("utf-8")
    assert "Each model on its own" in page
    assert "What more labels might do" not in page
