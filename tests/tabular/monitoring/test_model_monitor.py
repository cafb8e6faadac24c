"""A watch on a model, from Python and from the command."""

import copy
import json
import shutil
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import StandardScaler

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, InputError, ModelMonitor, goals
from errbound.guarantee.claims import evidence_of
from errbound.tabular.monitoring.events import EventCounts

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")
FIXTURES = Path(__file__).parents[2] / "fixtures"
RECALL = goals.Recall(0.8, "bad")


def loans(rows, seed):
    rng = np.random.default_rng(seed)
    region = rng.choice(["north", "south"], rows)
    rate = rng.normal(10, 3, rows).round(2) + 4 * (region == "south")
    X = pd.DataFrame({"rate": rate, "income": rng.normal(50, 9, rows).round(1), "region": region})
    return X, pd.Series(np.where(rate + rng.normal(0, 2, rows) > 15, "bad", "good"), name="label")


@cache
def fitted(goal=RECALL, **options):
    return CertifiedClassifier(family="bayes", goal=goal, **options).fit(*loans(3000, 0))


def broken(rows=1500, start=1000):
    X, y = loans(rows, 1)
    X.loc[start:, "rate"] /= 100
    return X, y


def csv(X, y=None, ids=True):
    frame = X if y is None else X.assign(label=y)
    return frame.to_csv(index=ids, index_label="id")


@pytest.fixture
def watch(command):
    errbound.save(fitted(), "m")
    return lambda line, **files: command(f"monitor {line} --model m", **files)


def moved(monitor):
    return {(alarm.kind, alarm.column) for alarm in monitor.alarms}


def test_it_names_what_moved_from_what_to_what_and_since_when():
    X, _ = broken()
    monitor = ModelMonitor(fitted())
    assert not monitor.update(X[:1000]).alarm
    monitor.update(X[1000:])
    assert moved(monitor) == {("input", "rate"), ("score", None), ("decision", None)}
    first = next(alarm for alarm in monitor.alarms if alarm.column)
    assert (first.certified < 0.05, first.observed > 0.8) == (True, True)
    assert abs(first.since - 1001) < 10 < first.row - 1000 < 40
    assert all(errbound.verify(alarm.certificate) for alarm in monitor.alarms)
    assert monitor.alarms == ModelMonitor(fitted()).update(X).alarms


def test_a_move_within_the_tolerance_is_no_alarm():
    X, _ = loans(6000, 2)
    X.loc[::7, "income"] = np.nan
    assert moved(ModelMonitor(fitted()).update(X)) == {("input", "income")}
    assert not ModelMonitor(fitted(), tolerance=0.15).update(X).alarm
    assert not ModelMonitor(fitted(), ignore="income").update(X).alarm


def test_all_the_shares_add_up_to_at_most_delta():
    X, y = loans(400, 2)
    watch = ModelMonitor(fitted(by="region"), by="region").update(X, y)._watch
    streams = [*watch.shifts.streams.values(), *watch.limit.streams.values()]
    tests = [test for stream in streams for test in stream.tests]
    assert len(streams) == 6
    assert 0.4 < sum(1 / test.figures for test in tests) <= 1
    paid = {t.choices // (t.certified_units if "predicts" in t.event else 1) for t in tests[:-3]}
    assert paid == {3}


def test_a_limit_that_is_too_near_does_not_verify():
    record = ModelMonitor(fitted()).update(broken()[0]).certificate.to_dict()
    record["inputs"]["tolerance"] = 0.2
    assert not errbound.verify(errbound.Certificate.from_dict(record))


def test_a_count_that_few_units_make_is_not_stored():
    happened = np.arange(100) < np.array([0, 1, 4, 5, 95, 96, 99, 100])[:, None]
    counts = EventCounts.of(happened)
    assert counts.counts == (0, 1, 1, 5, 95, 99, 99, 100)
    for place, true in enumerate(happened.sum(axis=1)):
        assert counts.span(place)[0] <= true <= counts.span(place)[1]


COSTS = {"good": {"good": 0, "bad": 1}, "bad": {"good": 5, "bad": 0}}


@pytest.mark.parametrize(
    "goal",
    [
        None,
        RECALL,
        goals.Precision(0.7, "bad"),
        goals.FalsePositiveRate(0.1, "bad"),
        goals.Cost(COSTS),
        goals.Sets(0.95),
        goals.Abstain(0.05),
        goals.Brier(),
    ],
    ids=lambda goal: type(goal).__name__,
)
def test_labels_watch_what_was_certified(goal):
    model = CertifiedClassifier(family="bayes", goal=goal, folds=1).fit(*loans(2000, 0))
    X, y = loans(3000, 3)
    monitor = ModelMonitor(model).update(X, y)
    assert not monitor.alarm
    assert monitor.to_dict()["observed"] == pytest.approx(model.certificate_.observed, abs=0.08)
    (alarm,) = monitor.update(X, y[::-1].to_numpy()).alarms
    assert (alarm.kind, alarm.what) == ("limit", model.certificate_.quantity)
    assert (alarm.certified, alarm.row > 3000) == (model.certificate_.worst, True)
    assert errbound.verify(alarm.certificate)


@pytest.mark.parametrize("cap", [None, 10])
def test_a_regressors_coverage_or_capped_error_is_watched(cap):
    X, _ = loans(2500, 0)
    y = X.rate * 2 + np.random.default_rng(0).normal(size=len(X))
    model = CertifiedRegressor(family="ridge", cap=cap, folds=1).fit(X[:1500], y[:1500])
    monitor = ModelMonitor(model).update(X[1500:], y[1500:])
    assert not monitor.alarm
    assert moved(monitor.update(X[1500:], y[1500:] + 5)) == {("limit", None)}
    assert ("score", None) in moved(ModelMonitor(model).update(broken()[0]))


def test_a_weighted_limit_is_broken_by_heavy_rows_alone():
    X, y = loans(3000, 0)
    weights = np.resize([0.05, 0.05, 4], len(X))
    model = CertifiedClassifier(family="bayes", max_weight=4).fit(X, y, sample_weight=weights)
    for heavy in (False, True):
        labels = y.where((weights == 4) != heavy, y[::-1].to_numpy())
        assert ModelMonitor(model).update(X, labels, sample_weight=weights).alarm == heavy
    with pytest.raises(InputError, match="weighted mean"):
        ModelMonitor(model).update(X, y)


@pytest.mark.parametrize("goal", [goals.AUC(), goals.BalancedError()])
def test_what_is_no_mean_of_rows_is_refused_by_name(goal):
    model = CertifiedClassifier(family="bayes", goal=goal).fit(*loans(600, 0))
    with pytest.raises(InputError, match=f"for the {model.certificate_.quantity}"):
        ModelMonitor(model).update(*broken())
    assert ModelMonitor(model).update(broken()[0]).alarm


def test_labels_count_in_the_order_of_their_rows():
    X, y = loans(1000, 3)
    quick = y.where((y == "bad") | (y.index < 100))
    monitor = ModelMonitor(fitted(None)).update(X, quick)
    waiting = monitor.waiting
    assert (monitor.alarm, waiting) == (False, 1000 - quick.isna().argmax())
    assert monitor.add_labels(X[-waiting:], y[-waiting:]).waiting == 0
    assert monitor.certificate == ModelMonitor(fitted(None)).update(X, y).certificate


def test_a_customer_counts_once(watch):
    X, _ = loans(200, 4)
    X = X.assign(customer_id=range(200)).loc[np.repeat(range(200), 40)].reset_index(drop=True)
    assert not ModelMonitor(fitted()).update(X).alarm
    assert ModelMonitor(fitted(), independent=True).update(X).alarm
    watch("f --state s --append", f=csv(X[:4020]))
    ran = watch("f --state s --append --json", f=csv(X[4020:]))
    assert (ran.status, ran.json["repeated_group_rows"]) == (0, 7800)
    assert "first row of each 'customer_id'" in ran.err


@pytest.mark.parametrize("dated", [True, False])
def test_time_that_moves_on_is_no_shift(dated):
    X, y = loans(6000, 5)
    hours = np.arange(6000)
    X["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h") if dated else hours
    model = CertifiedClassifier(family="kernel", time="when").fit(X[:1200], y[:1200])
    assert not ModelMonitor(model).update(X[2000:]).alarm
    assert ("score", None) in moved(ModelMonitor(model).update(X[:500].assign(rate=0.1)))
    with warnings.catch_warnings(action="error"):
        model.predict(X[2000:])


def test_each_slice_is_compared_with_its_own_certifying_rows():
    X, _ = loans(4000, 6)
    assert not ModelMonitor(fitted(), by="region").update(X).alarm
    X["server"] = np.where(X.index % 40, "a", "b")
    X.loc[X.server == "b", "income"] = np.nan
    (alarm,) = ModelMonitor(fitted(), by="server").update(X).alarms
    assert (alarm.slice, alarm.column, alarm.since, alarm.row % 40) == ("b", "income", 1, 1)
    with pytest.raises(InputError, match="fit it with --by 'rate'"):
        ModelMonitor(fitted(), by="rate")


def test_dicts_are_rows():
    X = broken(60, 30)[0].assign(user_id=range(60))
    monitor = ModelMonitor(fitted(), by="region").update(X[:1].to_dict("records")[0])
    alarms = monitor.update(X[1:].to_dict("records")).alarms
    assert [alarm.row for alarm in alarms] == [
        alarm.row for alarm in ModelMonitor(fitted(), by="region").update(X).alarms
    ]
    assert alarms


def test_a_preprocessors_inputs_are_watched(command):
    scaler = make_column_transformer((StandardScaler(), ["rate", "income"]))
    model = CertifiedClassifier(family="bayes", preprocessor=scaler).fit(*loans(900, 0))
    X, _ = broken()
    assert not ModelMonitor(model).update(X[:1000]).alarm
    monitor = ModelMonitor(model).update(X)
    assert ("input", "rate") in moved(monitor)
    errbound.save(model, "m")
    ran = command("monitor f --model m --json", f=csv(X))
    assert [alarm["row"] for alarm in ran.json["alarms"]] == [alarm.row for alarm in monitor.alarms]


@pytest.mark.parametrize("cell", ["oops", "inf", "12%", None])
def test_what_cannot_be_read_is_news(watch, cell):
    X, _ = loans(600, 7)
    X = X.drop(columns="income") if cell is None else X.assign(income=cell)
    ran = watch("f --json", f=csv(X))
    assert (ran.status, "'income'" in ran.err) == (3, True)
    assert ran.json["alarms"][0]["what"].startswith("'income' is")
    assert ("input", "income") in moved(ModelMonitor(fitted()).update(X))


def test_one_bad_cell_is_a_notice_and_another_table_is_refused(watch):
    X = loans(600, 7)[0].astype({"income": object})
    X.loc[5, "income"] = "oops"
    ran = watch("f", f=csv(X))
    assert (ran.status, "line 7" in ran.err) == (0, True)
    assert not ModelMonitor(fitted()).update(X).alarm
    assert watch("f", f="a,b\n1,2\n").status == 2


@pytest.mark.parametrize("ids", [True, False])
def test_batches_and_a_growing_log_give_what_one_pass_does(watch, ids):
    X, y = broken()
    whole = watch("f --truth label --json", f=csv(X, y, ids)).json["alarms"]
    assert (whole[0]["kind"], whole[0]["what"]) == ("limit", "recall")
    for start, end in ((0, 700), (600, 1010), (600, 1010), (1010, 1500)):
        part = csv(X[start:end], y[start:end], ids)
        appended = watch("f --truth label --state a --append --json", f=part)
        grown = watch("f --truth label --state g --json", f=csv(X[:end], y[:end], ids))
        assert appended.json["rows"] == grown.json["rows"] == end
    for ran in (appended, grown):
        assert [(a["what"], a["row"]) for a in ran.json["alarms"]] == [
            (a["what"], a["row"]) for a in whole
        ]
    before = Path("g").read_bytes()
    assert (
        "starts with other rows"
        in watch("f --truth label --state g", f=csv(*loans(1500, 9), ids)).err
    )
    assert "was started with tolerance" in watch("f --truth label --state g --tolerance 0.1").err
    assert Path("g").read_bytes() == before
    assert errbound.verify(Path("g"))


def test_rows_that_wait_count_for_the_shift_alone(watch):
    X, y = broken()
    line = "f --truth label --state s --append --json"
    early = watch(line, f=csv(X, y.where(y.index != 10))).json
    assert (early["rows"], early["labelled_rows"], early["waiting_rows"]) == (1500, 10, 1490)
    assert "limit" not in {alarm["kind"] for alarm in early["alarms"]}
    late = watch(line, f=csv(X[10:11], y[10:11])).json
    assert (late["rows"], late["labelled_rows"], late["alarms"][0]["kind"]) == (1500, 1500, "limit")
    assert late["delta_if_unchanged"] == pytest.approx(0.1)
    both = csv(X, y.where(y.index != 10)) + csv(X[10:11], y[10:11]).partition("\n")[2]
    assert watch("f --truth label --json", f=both).json["alarms"][0] == late["alarms"][0]


@pytest.mark.parametrize("extra", [{}, {"customer_id": np.arange(1500) // 2}])
def test_labels_may_begin_at_a_later_run_and_skip_batches(watch, extra):
    X, y = broken()
    X = X.assign(**extra)
    whole = watch("f --truth label --json", f=csv(X, y)).json

    def run(rows, labelled):
        truth = "--truth label" if labelled else ""
        text = csv(X.loc[rows], y if labelled else None)
        ran = watch(f"f --state s --append --json {truth}", f=text).json
        return ran, (ran["rows"], ran["labelled_rows"], ran["waiting_rows"])

    assert run(X.index[:400], False)[1] == (400, 0, 0)
    assert run(X.index[400:800], False)[1] == (800, 0, 0)
    quick = X.index[:800][y[:800] == "bad"]
    assert run(quick[quick > 0], True)[1] == (800, 0, 800)
    assert run(X.index[:300][::-1], True)[1][1] >= 300
    ran, (rows, labelled, waiting) = run(X.index[800:], False)
    assert (rows, labelled + waiting) == (1500, 1500)
    assert "limit" not in {alarm["kind"] for alarm in ran["alarms"]}
    ran, counts = run(X.index[300:], True)
    assert counts == (1500, 1500, 0)
    assert whole["alarms"][0]["kind"] == "limit"
    for key in ("what", "row", "since"):
        assert [a[key] for a in ran["alarms"]] == [a[key] for a in whole["alarms"]]
    assert ran["observed"] == pytest.approx(whole["observed"])
    renamed = csv(X.assign(other=y))
    assert "with truth = 'label'" in watch("f --state s --append --truth other", f=renamed).err


@pytest.mark.parametrize("ids", [True, False])
def test_a_growing_log_may_gain_its_labels(watch, ids):
    X, y = broken()
    watch("f --state s", f=csv(X[:900], ids=ids))
    ran = watch("f --state s --truth label --json", f=csv(X, y, ids)).json
    assert (ran["new_rows"], ran["labelled_rows"], ran["alarms"][0]["kind"]) == (600, 1500, "limit")


@pytest.mark.parametrize("ids", [True, False])
def test_first_labels_are_refused_if_earlier_rows_cannot_be_told_apart(watch, ids):
    for seed in (1, 2):
        X, y = loans(200, seed)
        watch("f --state s --append --all-new", f=csv(X, ids=ids))
    before = Path("s").read_bytes()
    ran = watch("f --state s --append --truth label", f=csv(X, y, ids))
    assert (ran.status, "--item" in ran.err) == (2, True)
    assert Path("s").read_bytes() == before


def test_rows_that_wait_without_ids_are_told_of_item(watch):
    X, y = loans(200, 1)
    line = "f --state s --append --truth label"
    assert "--item" in watch(line, f=csv(X, y.where(y.index < 50), ids=False)).err


@pytest.mark.parametrize("ignore", [None, "loan_id"])
def test_labels_without_their_rows_are_refused_and_raise_no_alarm(command, ignore):
    X, y = loans(900, 0)
    X["loan_id"] = X.index
    errbound.save(CertifiedClassifier(family="bayes", ignore=ignore).fit(X, y), "m")
    ran = command("monitor f --model m --truth label", f=csv(X[["loan_id"]], y, ids=False))
    assert (ran.status, "Join late labels" in ran.err) == (2, True)


def test_a_path_for_a_model_gets_the_cure():
    with pytest.raises(InputError, match=r"errbound\.load"):
        ModelMonitor("model.errbound")


@pytest.mark.parametrize("rows", [1000, 1500])
def test_the_report_and_the_json_verify(watch, command, rows):
    X, y = broken()
    ran = watch("- --json --report r.html", stdin=csv(X[:rows]))
    assert ran.status == (3 if rows > 1000 else 0)
    assert Path("r.html").read_text("utf-8").count("<figure") == len(ran.json["alarms"])
    for name in ("r.html", "j"):
        verified = command(f"verify {name}", j=ran.out)
        assert (verified.status, "larm" in verified.out) == (0, True), verified.out
    monitor = ModelMonitor(fitted()).watch(errbound.read_table(_written(X[:rows], y)), "label")
    errbound.write_report(monitor, "p.html")
    assert errbound.verify(Path("p.html"))


def _written(X, y):
    Path("t.csv").write_text(csv(X, y))
    return "t.csv"


def test_it_says_that_a_shift_is_no_loss_of_accuracy(watch):
    ran = watch("f", f=csv(broken()[0]))
    assert "no loss of accuracy" in " ".join(ran.out.split())
    assert "--require is for a column of results" in watch("f --require 0.1").err


def test_a_model_without_rates_gets_the_cure_and_can_watch_its_limit(command):
    line = f"monitor {FIXTURES / 'patients.csv'} --model {FIXTURES / 'mixture.errbound'}"
    ran = command(line)
    assert (ran.status, "fit it again" in ran.err) == (2, True)
    target = errbound.load(FIXTURES / "mixture.errbound").state_.schema.target
    assert command(f"{line} --truth {target} --independent --json").json["labelled_rows"] > 0


def test_a_stored_state_resumes(command):
    shutil.copytree(FIXTURES / "shift", ".", dirs_exist_ok=True)
    stored = json.loads(Path("state.json").read_text("utf-8"))
    assert evidence_of(errbound.Certificate.from_dict(stored["certificate"])).n > 0
    line = "monitor f --model model.errbound --truth label --state state.json --append --json"
    ran = command(line, f=csv(*broken(600, 300)))
    assert (ran.status, ran.json["rows"], ran.json["new_rows"]) == (3, 600, 400)


def test_predict_speaks_of_a_shifted_batch_in_any_order():
    X, _ = loans(3000, 8)
    with warnings.catch_warnings(action="error"):
        fitted().predict(X.sort_values("rate"))
        fitted().predict(X[:1].assign(rate=900))
    with pytest.warns(errbound.Notice, match=r"'rate' is below [\d.]+ in 100% of them"):
        fitted().predict(X[:30].assign(rate=0.1))


@pytest.mark.parametrize("name", ["flag", "body_mass_index"])
def test_a_flag_and_a_measurement_named_like_a_key_are_watched(name):
    X, y = loans(3000, 0)
    rng = np.random.default_rng(1)
    X["flag"] = (rng.random(3000) < 0.35).astype(int)
    X["body_mass_index"] = rng.normal(25, 4, 3000).round(1)
    model = CertifiedClassifier(family="bayes", folds=1).fit(X[:2000], y[:2000])
    assert not ModelMonitor(model).update(X[2000:]).alarm
    for stuck in (0, 1):
        assert ("input", name) in moved(
            ModelMonitor(model).update(X[2000:].assign(**{name: stuck}))
        )


def test_labels_for_other_rows_than_those_that_wait_are_refused():
    X, y = loans(1000, 3)
    monitor = ModelMonitor(fitted(None)).update(X[:100], y[:100]).update(X[100:])
    quick = (y == "bad") & (y.index >= 100)
    with pytest.raises(InputError, match="not the rows that wait"):
        monitor.add_labels(X[quick], y[quick])
    monitor.add_labels(X[100:400], y[100:400])
    with pytest.raises(InputError, match="the last 600 rows"):
        monitor.add_labels(X[100:400], y[100:400])
    assert (monitor.add_labels(X[400:], y[400:]).waiting, monitor.alarm) == (0, False)


def visits(patients, seed):
    X, y = loans(4 * patients, seed)
    return X.assign(patient_id=X.index // 4, nth=X.index % 4), y


def test_single_rows_are_not_compared_with_the_first_rows_of_groups():
    data = visits(900, 0)
    model = CertifiedClassifier(family="bayes", folds=1).fit(*data)
    X, _ = visits(500, 1)
    with warnings.catch_warnings(action="error"):
        model.predict(X)
    assert not ModelMonitor(model).update(X).alarm
    assert not ModelMonitor(model, independent=True, by="region").update(X).alarm
    assert moved(ModelMonitor(model, independent=True).update(X.assign(nth=0))) >= {
        ("input", "nth")
    }
    assert errbound.verify(model, *data)


def test_an_alarm_names_copies_if_the_fit_dropped_some():
    X, y = loans(1500, 0)
    rng = np.random.default_rng(1)
    X[["a", "b", "c", "d"]] = rng.normal(size=(1500, 4))
    rows = rng.permutation([*range(1500), *X.index[X.rate > 14].repeat(3)])
    X, y = X.iloc[rows].reset_index(drop=True), y.to_numpy()[rows]
    model = CertifiedClassifier(family="bayes", folds=1).fit(X, y)
    with pytest.warns(errbound.Notice, match="counts every copy"):
        assert ModelMonitor(model).update(X).alarm


@pytest.mark.parametrize("edit", ["whole", "slices", "folds", "own_threshold"])
def test_a_recount_covers_the_stored_rates(edit):
    model = copy.copy(fitted())
    assert errbound.verify(model, *loans(3000, 0))
    stored = model.state_.reference
    other = stored.slices["region"]["north"]
    edits = {
        "whole": other,
        "slices": {"region": {"north": other, "south": other}},
        "folds": 1,
        "own_threshold": False,
    }
    model.state_ = replace(model.state_, reference=replace(stored, **{edit: edits[edit]}))
    assert not errbound.verify(model, *loans(3000, 0))


def test_old_rows_further_down_a_batch_are_refused(watch):
    X, _ = loans(200, 1)
    watch("f --state s --append", f=csv(X[:100], ids=False))
    ran = watch("f --state s --append", f=csv(X[::-1], ids=False))
    assert (ran.status, "in another place" in ran.err) == (2, True)


def test_an_index_that_starts_again_hides_no_overlap(watch):
    X = loans(150, 1)[0].assign(ts=range(150))
    for start in (0, 50):
        batch = X[start : start + 100].reset_index(drop=True)
        ran = watch("f --state s --append --json", f=batch.to_csv())
    assert ran.json["rows"] == 150
