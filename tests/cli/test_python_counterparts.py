"""What the command can do, Python can: every flag has a counterpart among the public names.

A flag's counterpart is a parameter of the same name in one of its command's `CALLS`, or else it is
listed in `RENAMED`, as "name" or "name(parameter)". All are looked up in the real signatures.
"""

import inspect
import re
from dataclasses import fields
from operator import attrgetter

import pytest

import errbound
from errbound.cli import app
from errbound.io.tables.options import ReadOptions

# These say only how an answer is shown, or set the exit status.
DISPLAY = {"--json", "--markdown", "--all", "--ladder", "--list", "--raw", "--keep", "--require"}
READ_OPTIONS = [field.name for field in fields(ReadOptions)]

CALLS = {
    "fit": ["read_table", "CertifiedClassifier", "CertifiedRegressor"],
    "predict": ["read_table"],
    "export": ["read_table", "export"],
    "verify": ["verify"],
    "certify": ["read_results", "evaluate", "certify_counts"],
    "compare": ["read_results", "compare"],
    "select": ["select"],
    "sample": ["read_results", "sample"],
    "holdout create": ["Holdout.create"],
    "holdout status": ["Holdout"],
    "holdout open": ["Holdout", "read_results", "evaluate"],
    "plan": ["labels_needed", "items_needed", "rows_needed"],
    "monitor": ["read_results", "Monitor", "Monitor.watch", "ModelMonitor", "ModelMonitor.watch"],
    "rerank train": ["read_lists", "CertifiedReranker"],
    "rerank apply": ["read_lists"],
    "lm train": ["NgramModel", "NgramModel.fit"],
    "lm score": ["certify_next_word"],
    "pcfg train": ["read_treebank", "choose_grammar"],
    "pcfg parse": ["Grammar.k_best_lists"],
    "pcfg score": ["read_treebank", "score_parser"],
    "pcfg rerank": ["read_treebank", "train_parser"],
    "bound": ["bounds.binomial_upper"],
}
_GOALS = {
    "--target-recall": "goals.Recall(target)",
    "--target-precision": "goals.Precision(target)",
    "--target-fpr": "goals.FalsePositiveRate(target)",
    "--target-error": "goals.Abstain(target)",
}
_STORED_MODEL = {"--out": "save(path)", "--report": "write_report(path)"}
RENAMED = {
    "fit": {
        **_GOALS,
        **_STORED_MODEL,
        "DATA": "CertifiedClassifier.fit(X)",
        "--target": "CertifiedClassifier.fit(y)",
        "--task": "CertifiedRegressor",
        "--predict": "CertifiedRegressor(prediction)",
        "--group": "CertifiedClassifier.fit(groups)",
        "--seed": "CertifiedClassifier(random_state)",
        "--jobs": "CertifiedClassifier(n_jobs)",
        "--costs": "goals.Cost(costs)",
        "--metric": "goals.make_goal(metric)",
        "--weight": "CertifiedClassifier.fit(sample_weight)",
        "--require-gap": "metrics.Fairness",
        "--na": "CertifiedClassifier(na_values)",
        "--increasing": "CertifiedClassifier(monotonic_cst)",
        "--decreasing": "CertifiedClassifier(monotonic_cst)",
    },
    "predict": {
        "MODEL": "load(path)",
        "DATA": "CertifiedClassifier.predict(X)",
        "--out": "CertifiedClassifier.predict",
        "--probabilities": "CertifiedClassifier.predict_proba",
        "--trust": "load(trusted)",
        "--reasons": "Explanation.leading(count)",
        "--label": "CertifiedClassifier.explain(label)",
    },
    "export": {
        "DATA": "export(X)",
        "--target": "export(y)",
        "--group": "export(groups)",
        "--out": "export(path)",
    },
    "verify": {
        "FILE": "verify(subject)",
        "DATA": "verify(X)",
        "MORE": "verify(X)",
        "--trust": "verify(trusted)",
    },
    "certify": {
        **_GOALS,
        "FILE": "read_results(paths)",
        "MORE": "read_results(paths)",
        "--truth": "evaluate(columns)",
        "--prediction": "evaluate(columns)",
        "--loss": "metrics.Loss",
        "--score": "metrics.Score",
        "--binary": "metrics.Score(binary)",
        "--range": "metrics.Score(range)",
        "--group": "evaluate(groups)",
        "--positive": "metrics.Recall(positive)",
        "--costs": "metrics.Cost(costs)",
        "--weight": "evaluate(sample_weight)",
        "--require-gap": "metrics.Fairness",
        "--pass-at": "metrics.PassAt(k)",
        "--quantile": "metrics.Quantile(q)",
        "--judge": "metrics.Judged",
        "--judge-range": "metrics.Judged(judge_range)",
        "--judge-weight": "metrics.Judged(weight)",
        "--relevance-level": "certify_topics(relevance_level)",
        "--cap": "metrics.MAE(cap)",
        "--coverage": "metrics.Coverage(coverage)",
        "--confidence": "certify_goal(prediction)",
        "--probabilities": "certify_goal(scores)",
        "--out": "Certificates.to_json",
        "--report": "write_report(path)",
    },
    "compare": {
        "FILES": "read_results(paths)",
        "--group": "compare(groups)",
        "--overall": "compare(weighting)",
        "--weight": "compare(sample_weight)",
        "--out": "Comparison.to_dict",
        "--report": "write_report(path)",
    },
    "select": {
        "COMMAND": "select(score)",
        "--candidate": "select(candidates)",
        "--scores": "select(losses)",
        "--group": "select(groups)",
        "--out": "Selection.to_json",
        "--report": "write_report(path)",
    },
    "sample": {"POOL": "sample(confidence)", "--out": "PoolSample"},
    "plan": {"--vc": "rows_needed_vc(dimension)", "--rows": "bits_allowed(rows)"},
    "monitor": {
        "FILE": "read_results(paths)",
        "--loss": "Monitor.watch(columns)",
        "--score": "Monitor(scores)",
        "--trust": "load(trusted)",
        "--report": "write_report(path)",
        "--truth": "Monitor.watch(columns)",
        "--prediction": "Monitor.watch(columns)",
    },
    "rerank train": {
        **_STORED_MODEL,
        "LISTS": "read_lists(path)",
        "--range": "read_lists(grades)",
        "--certify-on": "CertifiedReranker.fit(certifying)",
        "--certify-groups": "read_lists(groups)",
        "--certify-references": "read_lists(references)",
        "--seed": "CertifiedReranker(random_state)",
        "--jobs": "CertifiedReranker(n_jobs)",
    },
    "rerank apply": {
        "MODEL": "load(path)",
        "LISTS": "CertifiedReranker.predict(lists)",
        "--out": "CertifiedReranker.predict",
        "--write": "CertifiedReranker.rank",
    },
    "lm train": {
        "--out": "save(path)",
        "--arpa": "write_arpa(path)",
        "--seed": "NgramModel(random_state)",
    },
    "lm score": {"--sentences": "NgramModel.evaluate", "--out": "Certificate.to_json"},
    "lm export": {"MODEL": "load(path)", "--arpa": "write_arpa(path)"},
    "pcfg train": {"TREEBANK": "read_treebank(path)", "--out": "save(path)"},
    "pcfg parse": {
        "MODEL": "load(path)",
        "TEXT": "Grammar.parse(sentences)",
        "--out": "Grammar.parse",
        "--jobs": "Grammar.parse(n_jobs)",
    },
    "pcfg score": {
        "MODEL": "score_parser(parser)",
        "TREEBANK": "read_treebank(path)",
        "--out": "Certificate.to_json",
        "--jobs": "score_parser(n_jobs)",
    },
    "pcfg rerank": {
        "TREEBANK": "read_treebank(path)",
        "--out": "save(path)",
        "--jobs": "train_parser(n_jobs)",
    },
    "bound": {"NAME": "bounds", "VALUES": "bounds.binomial_upper(errors)"},
}
for _command in ("certify", "compare"):
    RENAMED[_command]["--holdout"] = "Holdout.check"
RENAMED["holdout create"] = {"DATA": "Holdout.create(items)", "--out": "Holdout.create(folder)"}
RENAMED["holdout open"] = {
    "FILE": "Holdout.open(results)",
    "--score": "Holdout.open(scores)",
    "--loss": "Holdout.open(losses)",
    "--out": "Certificates.to_json",
    "--report": "write_report(path)",
    **dict.fromkeys(
        [
            "--truth",
            "--prediction",
            "--positive",
            "--costs",
            "--binary",
            "--range",
            "--cap",
            "--quantile",
            "--pass-at",
            "--weight",
        ],
        "Holdout.open(options)",
    ),
}
# In Python a cluster is chosen by `joblib.parallel_config`, and then used through `n_jobs`.
for _command in ("fit", "rerank train", "pcfg parse", "pcfg score", "pcfg rerank"):
    RENAMED[_command]["--scheduler"] = RENAMED[_command]["--jobs"]

# What Python cannot do yet. Take a flag out when it gains a counterpart, and add none.
GAPS = {
    "pcfg parse": {"--encoding"},
    "audit": {"ROUTES", "--trials", "--seconds", "--delta", "--seed", "--jobs", "--scheduler"},
    "compile": {"COMMANDS"},
}


def commands(parent=app, words=()):
    for name in parent:
        if not name.startswith("-"):
            yield from commands(parent[name], (*words, name))
    if parent.default_command is not None:
        arguments = parent.assemble_argument_collection(parse_docstring=False)
        yield " ".join(words), {a.name for a in arguments if a.show and not a.children}


FLAGS = dict(commands())


def parameters(name):
    assert name.partition(".")[0] in errbound.__all__
    names = set(inspect.signature(attrgetter(name)(errbound)).parameters)
    return names | set(READ_OPTIONS) if "read_options" in names else names


def exists(counterpart):
    name, parameter = re.fullmatch(r"([\w.]+)(?:\((\w+)\))?", counterpart).groups()
    if parameter is None:
        return name.partition(".")[0] in errbound.__all__ and attrgetter(name)(errbound) is not None
    return parameter in parameters(name)


def without_counterpart(command, flags):
    taken = {parameter for name in CALLS.get(command, ()) for parameter in parameters(name)}
    renamed = {flag for flag, name in RENAMED.get(command, {}).items() if exists(name)}
    alike = {flag for flag in flags if flag.lstrip("-").replace("-", "_").lower() in taken}
    return flags - alike - renamed - DISPLAY


@pytest.mark.parametrize("command", FLAGS)
def test_every_flag_has_a_counterpart(command):
    assert without_counterpart(command, FLAGS[command]) == GAPS.get(command, set())


def test_the_tables_name_only_real_flags():
    assert {*CALLS, *RENAMED, *GAPS} == set(FLAGS)
    for command, renamed in RENAMED.items():
        assert set(renamed) <= FLAGS[command], command


def test_a_new_flag_or_a_lost_parameter_is_caught(monkeypatch):
    assert without_counterpart("certify", FLAGS["certify"] | {"--novel"}) == {"--novel"}
    monkeypatch.setitem(RENAMED["certify"], "--group", "evaluate(group)")
    assert without_counterpart("certify", FLAGS["certify"]) == {"--group"}


def test_a_monitors_requirement_is_more_than_an_exit_status():
    assert "require" in parameters("Monitor")
