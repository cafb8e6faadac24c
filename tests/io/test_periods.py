"""A column of times is read as dates, as plain numbers, or not at all."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errbound import InputError
from errbound.io.tables.cells import Cells, Reading, text_columns
from errbound.io.tables.columns import read_known, read_times, schema_of
from errbound.io.tables.options import ReadOptions

MONTHS = [datetime(2019 + n // 12, n % 12 + 1, 1, tzinfo=UTC) for n in range(40)]
DAYS = [MONTHS[0] + timedelta(days=11 * n) for n in range(90)]
WEEKS = [datetime(2019, 12, 30, tzinfo=UTC) + timedelta(weeks=n) for n in range(90)]
HOURS = [day + timedelta(hours=7, minutes=5) for day in DAYS]


def cells_of(texts, **options):
    (column,) = text_columns([list(map(str, texts))])
    return Cells(Reading(Path("f"), ReadOptions(**options)), {"t": column}, range(len(texts)))


def spelt(moments, form):
    return [m.strftime(form.replace("%q", str((m.month + 2) // 3))) for m in moments]


def require_dates(texts, moments, **options):
    cells = cells_of(texts, **options)
    times, kind = read_times(cells, "t")
    expected = [moment.timestamp() for moment in moments]
    assert (kind, times.tolist()) == ("date", expected)
    known = schema_of(cells, "t", times, kind)
    assert read_known(cells_of(texts[:1]), "t", known).tolist() == expected[:1]


@pytest.mark.parametrize(
    ("moments", "forms"),
    [
        (MONTHS, ["%m.%Y", "%m,%Y", "%m/%Y", "%b %Y", "%B %Y", "%Y-%m", "%Y%m", "%m%Y", "%Y.%m"]),
        (MONTHS, ["%YM%m", "%Y %b", "%b-%Y", "%Y/%m"]),
        (MONTHS[::3], ["%YQ%q", "%Y-Q%q", "Q%q %Y", "%qQ%y", "Q%q'%y"]),
        (WEEKS, ["%G-W%V", "%GW%V", "W%V %G", "%V.%G", "%V%G"]),
        (DAYS, ["%Y%m%d", "%d%m%Y", "%m%d%Y", "%d%b%Y"]),
        (HOURS, ["%Y%m%d%H%M", "%Y%m%dT%H%M%SZ", "%d%m%Y%H%M%S"]),
    ],
)
def test_periods_and_run_together_dates(moments, forms):
    for form in forms:
        texts = spelt(moments, form)
        require_dates(texts, moments)
        numbers = pd.to_numeric(pd.Series(texts), errors="coerce")
        if numbers.notna().all():  # as a data frame has them, without their outer zeros
            require_dates(numbers.tolist(), moments)


@pytest.mark.parametrize(
    ("moments", "form", "order"),
    [
        (MONTHS, "%d%m%Y", "dmy"),
        (DAYS, "%d%m%y", "dmy"),
        (DAYS, "%m%d%y", "mdy"),
        (MONTHS, "%m%y", "dmy"),
        (MONTHS, "%m.%y", "dmy"),
        (MONTHS, "%b-%y", "mdy"),
        (MONTHS, "%m/%y", "mdy"),
    ],
)
def test_a_doubt_is_refused_until_the_order_is_declared(moments, form, order):
    texts = spelt(moments, form)
    with pytest.raises(InputError, match="--dates"):
        read_times(cells_of(texts), "t")
    require_dates(texts, moments, dates=order)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([*spelt(DAYS, "%d%m%Y"), "31022020"], "is not a date as ddmmyyyy"),
        ([*spelt(MONTHS, "%m.%Y"), "99.9999"], "is not a date as mm.yyyy"),
        ([2023.1, 2023.2, 2023.9, 2023.11, 2023.12], "January or October"),
        ([f"2023.{week}" for week in range(1, 53)], "are one number"),
        (["Jan", "Feb"], "is not a date"),
    ],
)
def test_a_slip_never_leaves_dates_to_sort_as_numbers(texts, cause):
    with pytest.raises(InputError, match=cause):
        read_times(cells_of(texts), "t")


@pytest.mark.parametrize(
    "numbers",
    [
        range(1990, 2030),
        range(1, 53),
        range(1, 400),
        range(160, 176),
        range(100, 1300, 100),
        range(11_950, 12_050),
        range(41_000, 41_300),
        range(1_700_000_000, 1_710_000_000, 86_400),
        range(1_700_000_000_000, 1_700_000_300_000, 1000),
        [202_301 + week for week in range(52)],
        np.arange(2000, 2010, 0.25),
        np.arange(2000, 2010, 0.1).round(1),
        (2000 + np.arange(60) / 12).round(3),
        np.arange(1, 12, 0.5),
        np.arange(1, 12, 0.1).round(1),
        np.random.default_rng(0).uniform(1, 12, 300).round(4),
        np.random.default_rng(0).uniform(1, 12, 300).round(2),
    ],
)
def test_plain_numbers_stay_numbers(numbers):
    times, kind = read_times(cells_of(numbers), "t")
    assert (kind, times.tolist()) == ("numeric", list(numbers))


@pytest.mark.parametrize("form", ["%d.%m", "%d,%m", "%d%m"])
@pytest.mark.parametrize("through", [str, lambda text: float(text.replace(",", "."))])
def test_days_with_no_year_are_refused(form, through):
    days = [datetime(2024, 1, 25, tzinfo=UTC) + timedelta(days=n) for n in range(14)]
    with pytest.raises(InputError, match="no year"):
        read_times(cells_of([*map(through, spelt(days, form))]), "t")


@pytest.mark.parametrize("texts", [spelt(MONTHS, "%y%m"), [1.5, 14.2, 30.7, 22.1]])
def test_numbers_that_are_no_days_stay_numbers(texts):
    assert read_times(cells_of(texts), "t")[0].tolist() == list(map(float, texts))


@pytest.mark.parametrize("form", ["%m.%d", "%m%d"])
def test_months_and_days_across_a_new_year_are_refused(form):
    days = [datetime(2023, 12, 20, tzinfo=UTC) + timedelta(days=n) for n in range(30)]
    with pytest.raises(InputError, match="no year"):
        read_times(cells_of(spelt(days, form)), "t")
