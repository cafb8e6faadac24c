"""A costs file is read like any table, and its corner says which way it runs."""

import pandas as pd
import pytest

from errbound import InputError, evaluate, metrics
from errbound.io.costs import read_costs
from errbound.io.tables.options import ReadOptions

COSTS = {"sick": {"sick": 0, "well": 100}, "well": {"sick": 1, "well": 0}}
BY_TRUTH = "{},sick,well\nsick,0,100\nwell,1,0\n"
BY_PREDICTION = "{},sick,well\nsick,0,1\nwell,100,0\n"


def read(tmp_path, text, **options):
    path = tmp_path / "costs.csv"
    path.write_text(text, "utf-8")
    return read_costs(path, ReadOptions(**options))


@pytest.mark.parametrize(
    "text",
    [
        *map(BY_TRUTH.format, ["truth", "", "y_true", "Actual \\ Predicted", "predicted →"]),
        *map(BY_PREDICTION.format, ["predicted", "y_pred", "Predicted label", "pred/true"]),
        BY_PREDICTION.format("columns: actual"),
        "truth,Sick,Well\nsick,0,100\nwell,1,0\n",
        "well,sick,truth,note\n100,0,sick,dear\n0,1,well,\n",
        "truth,sick,well,Total\nsick,0,100,100\nwell,1,0,1\nTotal,1,100,101\n",
        "sep=,\n" + BY_TRUTH.format("truth"),
        "Costs of 2026\n\n" + BY_TRUTH.format("truth"),
        "\ntruth,sick,well,,\nsick,0,100,,\n,,,,\n\nwell,1,0,,\n,,,,\n",
        "truth;sick;well\nsick;0,0;100,0\nwell;1,0;0,0\n",
        ",truth,sick,well\n0,sick,0,100\n1,well,1,0\n",
        "predicted,sick,well\ntruth,,\nsick,0,100\nwell,1,0\n",
        ",Actual,\n" + BY_PREDICTION.format(""),
        ",true,true\n" + BY_PREDICTION.format("predicted"),
        ",predicted,predicted\n" + BY_TRUTH.format("truth"),
        "Cost matrix (rows: predicted)\n\n" + BY_PREDICTION.format(""),
        "Costs of wrong predictions\n" + BY_TRUTH.format("truth"),
        ",,Predicted,\n,,sick,well\nActual,sick,0,100\n,well,1,0\n",
        ",,Actual,\n,,sick,well\nPredicted,sick,0,1\n,well,100,0\n",
        "truth,sick,well\nunit,EUR,EUR\nsick,0,100\nwell,1,0\n",
        "truth,sick,well\n,($),($)\nsick,0,100\nwell,1,0\n",
        "truth,sick,well\nsick, $-  ,$100\nwell,$1,-\n",
        "pred,truth,cost\nwell,sick,100\nsick,well,1\nsick,sick,0\nwell,well,0\n",
    ],
)
def test_the_same_costs_however_they_are_saved(tmp_path, text):
    assert read(tmp_path, text) == COSTS


def test_costs_in_other_formats(tmp_path):
    frame = pd.DataFrame(COSTS).rename_axis("predicted").reset_index()
    frame.to_parquet(tmp_path / "c.parquet")
    frame.to_json(tmp_path / "c.jsonl", orient="records", lines=True)
    frame.to_excel(tmp_path / "c.xlsx", index=False, engine="xlsxwriter")
    for name in ("c.parquet", "c.jsonl", "c.xlsx"):
        assert read_costs(tmp_path / name) == COSTS


@pytest.mark.parametrize("top", ["truth", "", "Costs\ntruth"])
def test_labels_may_be_numbers(tmp_path, top):
    costs = read(tmp_path, f"{top},0,1\n0,0,5\n1,2,0\n")
    assert costs == {"0": {"0": 0, "1": 5}, "1": {"0": 2, "1": 0}}


def test_a_class_called_average_is_no_total(tmp_path):
    labels = ["poor", "good", "great", "average"]
    rows = [f"{label},1,2,3,4" for label in labels]
    assert list(read(tmp_path, "\n".join([",".join(["truth", *labels]), *rows]))) == labels


def test_a_corner_in_doubt_is_refused_only_where_it_matters(tmp_path):
    with pytest.raises(InputError, match="write truth there"):
        read(tmp_path, BY_TRUTH.format("predicted vs actual"))
    assert read(tmp_path, "predicted vs actual,a,b\na,0,1\nb,1,0\n")["a"] == {"a": 0, "b": 1}


def test_the_decimal_mark_settles_a_doubt(tmp_path):
    text = 'truth,a,b\na,0,"1,000"\nb,1,0\n'
    with pytest.raises(InputError, match="--decimal"):
        read(tmp_path, text)
    assert read(tmp_path, text, decimal="point")["a"]["b"] == 1000


def test_costs_match_the_datas_labels_in_any_case():
    capitals = {t.title(): {p.upper(): cost for p, cost in row.items()} for t, row in COSTS.items()}
    titled = {t.title(): {p.title(): cost for p, cost in row.items()} for t, row in COSTS.items()}
    columns = ["sick", "well"] * 20, ["well"] * 40
    assert evaluate(metrics.Cost(titled), *columns).main.observed == 50
    with pytest.raises(InputError, match="no cost"):
        evaluate(metrics.Cost(capitals), *columns)


@pytest.mark.parametrize(
    "text", [",Actual,\n" + BY_TRUTH.format("truth"), "Actual,,\n" + BY_TRUTH.format("")]
)
def test_headings_that_leave_a_doubt_are_refused(tmp_path, text):
    with pytest.raises(InputError, match="which way the costs run"):
        read(tmp_path, text)


def test_a_fault_names_no_flag_of_the_data(tmp_path):
    with pytest.raises(InputError, match=r"mend the line, or remove it$"):
        read(tmp_path, BY_TRUTH.format("truth") + "in euros\n")
