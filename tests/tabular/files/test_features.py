"""A model reads a new file as it read its first, or says why it cannot."""

import io
import sys
from pathlib import Path

import pandas as pd
import pytest

import errbound

FIT = "fit train --target label --family bayes --out m"
LOW, HIGH = range(11, 31), range(71, 91)


def table(low, high, name="x", delimiter=","):
    rows = [(name, "label"), *((x, "low") for x in low), *((x, "high") for x in high)]
    return "".join(f"{x}{delimiter}{label}\n" for x, label in rows)


def spelt(form, **options):
    return table(map(form.format, LOW), map(form.format, HIGH), **options)


RIGHT = ["prediction", *["low"] * 20, *["high"] * 20]
THOUSANDS = table([f"1.{n}0" for n in LOW], [f"9.{n}0" for n in HIGH], delimiter="\t")
GERMAN = table([f"1,{n}5" for n in LOW], [f"9,{n}" for n in HIGH], delimiter=";")
CITIES = table([" Oslo"] * 20, [" New York"] * 20, "city")
DAYS = table([f"{n - 10}/01/2026" for n in LOW], [f"{n - 70}/11/2026" for n in HIGH])
TWO = "x,city,label\n" + "".join(f"{n},Oslo,low\n{n + 60},Rome,high\n" for n in LOW)


@pytest.mark.parametrize(
    ("train", "options"),
    [
        (THOUSANDS, "--decimal comma"),
        (THOUSANDS, "--decimal point"),
        (table(["Москва"] * 20, ["Казань"] * 20).encode("cp1251"), "--encoding cp1251"),
        (table(["東京"] * 20, ["大阪"] * 20).encode("shift_jis"), "--encoding shift_jis"),
        (table(["東京"] * 20, ["大阪"] * 20).encode("iso2022_jp"), "--encoding iso2022_jp"),
        (table(["ب"] * 20, ["ت"] * 20).encode("cp720"), "--encoding cp720"),
        (table(["01/02/03", "01/02/04"] * 10, ["05/02/01", "05/02/02"] * 10), "--dates ymd"),
        (table(["01.02.2026", "01.03.2026"] * 10, ["09.01.2026"] * 20), "--dates mdy"),
    ],
)
def test_what_fit_was_told_holds(command, train, options):
    assert command(f"{FIT} {options}", train=train).status == 0
    ran = command("predict m train")
    assert ran.out.split() == RIGHT
    assert "unlike" not in ran.err
    assert command("verify m train").out.startswith("Verified (recounted)")
    if "encoding" in options:
        copy = train.decode(options.split()[1])
        assert command("predict m copy", copy=copy).out.split() == RIGHT
        assert command("verify m copy").out.startswith("Verified (recounted)")


@pytest.mark.parametrize(
    ("train", "options", "new"),
    [
        (THOUSANDS, "--decimal comma", "x\n1200\n9500\n"),
        (THOUSANDS, "--decimal comma", "x\n1200.5\n9500.25\n"),
        (THOUSANDS, "--decimal comma", 'x,z\n"1,200",0.5\n"9,500",0.25\n'),
        (GERMAN, "", "x\n1.205\n9.805\n"),
        (GERMAN, "", "x;z\n1,205;a\n9,805;b\n"),
        (GERMAN, "", '{"x": 1.205}\n{"x": 9.805}\n'),
        (spelt("{}%"), "", "x\n0.2\n0.8\n"),
        (spelt("0.{}"), "", "x\n20%\n80%\n"),
        (spelt("${}"), "", "x\n20 USD\n80\n"),
        (DAYS, "", "x\n11/01/2026\n01/11/2026\n"),
        (DAYS, "", "x\n01/15/2026\n11/01/2026\n"),
        (table(["FALSE"] * 20, ["TRUE"] * 20), "", "x\n0\nYes\n"),
        (DAYS, "", "x\n2026-01\n2026-11\n"),
        (CITIES, "", "city\nOSLO\nnew\xa0York\n"),
        (table(["007"] * 20, ["012"] * 20), "", "x\n7\n12.0\n"),
    ],
)
def test_a_file_that_is_plainly_in_some_form_is_read(command, train, options, new):
    command(f"{FIT} {options}", train=train)
    assert command("predict m new", new=new).out.split() == ["prediction", "low", "high"]


@pytest.mark.parametrize(
    ("train", "new", "cure"),
    [
        (spelt("{}%"), "x\n5\n10\n90\n", "write the % sign"),
        (spelt("{}%"), "x\n0.5\n0.7\n1.5\n", "write the % sign"),
        (spelt("{}%"), "x\n1\n", "write the % sign"),
        (spelt("{}"), "x\n20%\n", "plain numbers"),
        (spelt("{}00"), "x\n7.500\n", "--decimal"),
        (spelt("${}"), "x\n€20\n", "convert it"),
        (spelt("{}.5"), 'x,z\n"20,125",a\n', "--decimal"),
        (table(["1,5"] * 20, ["20000,5"] * 20, delimiter=";"), "x\n9.125\n", "--decimal"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(command, train, new, cure):
    command(FIT, train=train)
    ran = command("predict m new", new=new)
    assert (ran.status, ran.out) == (2, "")
    assert "column 'x'" in ran.err
    assert cure in ran.err


def test_one_column_of_dates_casts_doubt_on_another(command):
    rows = "".join(f"{n}/01/2026,{n}/02/2026,{n % 2}\n" for n in range(1, 29))
    command(FIT, train="a,b,label\n" + rows)
    assert "--dates mdy" in command("predict m new", new="a,b\n01/02/2026,02/20/2026\n").err


@pytest.mark.parametrize(
    "new",
    [
        "x,city\n12,Oslo\n,\n80,Rome\n",
        "x,city\n,\n12,Oslo\n\n,\n",
        'x,city\n"",""\n , \n,\n',
        ",\n12,Oslo\n80,Rome\n",
        '{"x": 12, "city": "Oslo"}\n{}\n{"x": null}\n',
    ],
)
def test_a_row_of_gaps_gets_its_prediction(command, new):
    command(FIT, train=TWO)
    assert len(command("predict m new", new=new).out.split()) == 4


def test_kept_columns_stay_as_written(command):
    command(FIT, train=TWO)
    new = 'id,x,city\n007,12.50,Oslo\n"=a,b",80,Rome\n,1.2e1,Oslo\n'
    ran = command("predict m new --keep ID --keep x", new=new)
    assert ran.out == 'id,x,prediction\n007,12.50,low\n"\'=a,b",80,high\n,1.2e1,low\n'
    assert "apostrophe" in ran.err
    assert '\n"=a,b",high' in command("predict m new --keep id --raw").out
    assert "no column 'key' for --keep" in command("predict m new --keep key").err
    clash = new.replace("id", "prediction")
    assert "two columns" in command("predict m new --keep prediction", new=clash).err
    assert command("predict m new --keep id", new="id,x,city\n").out == "id,prediction\n"


@pytest.mark.parametrize(
    ("train", "new", "notice"),
    [
        (TWO, "x,city\n12,OSLO\n", "such as 'OSLO' to 'Oslo'"),
        (TWO, "x,city\n12,Oslo\n,\n", "rows of empty cells are predicted too, first on line 3"),
        (TWO, "x,city\n" + ",Oslo\n,Rome\n" * 40, "'x' is missing in 100% of them, against 0%"),
        (TWO, "x,city\n" + "12,\n80,\n" * 40, "'city' is missing in 100%"),
        (TWO, "x,city\n" + "12,Bonn\n80,Bern\n" * 40, "'city' is a new or rare category in 100%"),
        (TWO, "x,city\n" + "7000,Oslo\n8000,Rome\n" * 40, "'x' is above"),
    ],
)
def test_unlike_rows_get_a_notice(command, train, new, notice):
    command(FIT, train=train)
    assert "Notice: " not in command("predict m train").err.replace("Notice: train", "")
    assert notice in command("predict m new", new=new).err


def test_a_column_that_was_empty_is_not_read(command):
    command(FIT, train=TWO.replace("Oslo", "").replace("Rome", ""))
    for new in ("x,city\n12,Oslo\n", "x\n12\n"):
        assert command("predict m new", new=new)[1:] == ("prediction\nlow\n", "")
        assert errbound.load("m").predict(pd.read_csv("new")).tolist() == ["low"]


def test_a_terminal_is_shown_escape_codes_as_text(command, monkeypatch):
    from errbound.cli import run

    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    command(FIT, train=TWO.replace("low", "\x1b[31mred").replace("Rome", "\x1b[2J"))
    assert "\x1b[31mred" in command("predict m train").out
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen := Terminal()))
    assert run(["predict", "m", "train", "--probabilities", "--keep", "city"]) == 0
    assert b"\x1b" not in screen.getvalue()
    assert b"\\x1b[31mred" in screen.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CITIES,
        DAYS,
        spelt("{}%"),
        spelt("${}"),
        table(["007"] * 20, ["012"] * 20),
        table(["None"] * 20, ["Gas"] * 20),
        table(["TRUE"] * 20, ["FALSE"] * 20),
        spelt("{}", name=" x "),
        table([*LOW[1:], "?"], [*HIGH, *HIGH]),
        "," + "".join(f"{n},{row}\n" for n, row in enumerate(TWO.split(), -1))[3:],
    ],
)
@pytest.mark.parametrize("labels", [("low", "high"), ("0", "1"), ("true", "FALSE"), (" a", " b")])
def test_the_command_and_pandas_read_each_others_rows(command, text, labels):
    command(FIT, train=text.replace("low", labels[0]).replace("high", labels[1]))
    frame = pd.read_csv("train")
    X, y = frame.drop(columns="label"), frame["label"]
    model = errbound.load("m")
    assert model.predict(X).tolist() == command("predict m train").out.split()[1:]
    assert model.score(X, y) > 0.95
    assert errbound.verify(model, X, y).recounted

    errbound.save(model := errbound.CertifiedClassifier(family="bayes").fit(X, y), "p")
    assert list(map(str, model.predict(X))) == command("predict p train").out.splitlines()[1:]
    assert command("verify p train").out.startswith("Verified (recounted)")


def test_what_pandas_has_already_lost_is_refused(command):
    command(f"{FIT} --decimal comma", train=THOUSANDS)
    with pytest.raises(errbound.InputError, match="thousands="):
        errbound.load("m").predict(pd.read_csv("train", sep="\t"))
    as_text = pd.read_csv("train", sep="\t", dtype=str)
    assert errbound.load("m").predict(as_text).tolist() == RIGHT[1:]
    command(FIT, train=table(["007"] * 20, ["7"] * 20))
    with pytest.raises(errbound.InputError, match="dtype=str"):
        errbound.load("m").predict(pd.read_csv("train"))


def test_columns_named_by_numbers_are_found_in_a_file(command):
    X = pd.DataFrame({0: [*LOW, *HIGH], 1: [*HIGH, *LOW]})
    errbound.save(errbound.CertifiedClassifier(family="bayes").fit(X, RIGHT[1:]), "m")
    for options in ({}, {"columns": [1, 0]}, {"header": False}):
        X.to_csv("new", index=False, **options)
        assert command("predict m new").out.split() == RIGHT


def test_a_file_with_no_header_read_by_pandas(command):
    command(FIT.replace("label", "2"), train="".join(f"{n},low,1\n{n + 60},high,2\n" for n in LOW))
    frame = pd.read_csv(Path("train"), header=None)
    for X in (frame, frame[[2, 0]], frame.drop(columns=1).to_numpy()):
        assert errbound.load("m").predict(X).tolist() == ["low", "high"] * 20


def test_a_single_column_keeps_its_gaps(command):
    command(FIT, train=GERMAN)
    ran = command("predict m new", new='x\n1,2\n\n""\nNA\n9,8\n\n')
    found = ran.out.split()[1:]
    assert (len(found), found[0], found[-1]) == (5, "low", "high")
    assert "blank lines at the end" in ran.err


@pytest.mark.parametrize("clock", [False, True])
def test_times_from_parquet_are_read_from_text_too(command, clock):
    times = pd.Series(pd.to_timedelta([*LOW, *HIGH], "min"))
    frame = pd.DataFrame({"x": (pd.Timestamp(0) + times).dt.time if clock else times})
    frame.assign(label=RIGHT[1:]).to_parquet("train")
    command(FIT)
    expected = command("predict m train --probabilities").out
    assert command("predict m new --probabilities", new=frame.to_csv(index=False)).out == expected
    assert {"low", "high"} <= {line.partition(",")[0] for line in expected.split()}
    assert errbound.verify(errbound.load("m"), frame, RIGHT[1:]).recounted
