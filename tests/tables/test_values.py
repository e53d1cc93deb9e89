from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopsage.errors import HopsageError
from hopsage.tables.values import as_numbers, as_times, holds_numbers, holds_times


def column(*values):
    return pa.chunked_array([pa.array(values)])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1.5", "-2e3", None], [1.5, -2000, np.nan]),
        ([" 1.5 ", "N/A", "", "#DIV/0!", "+2"], [1.5, np.nan, np.nan, np.nan, 2]),
        (["1,5", "1.234,5", "1.000"], [1.5, 1234.5, 1000]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1\xa0234,5", "\N{MINUS SIGN}3 €"], [1234.5, -3]),
        (["1.234", " 2.500"], [1.234, 2.5]),
        ([True, False, None], [1, 0, np.nan]),
        ([Decimal("1.25")], [1.25]),
        ([2**62], [2.0**62]),
        ([None], [np.nan]),
        (["NA"], [np.nan]),
    ],
)
def test_numbers_are_read_as_people_write_them(values, expected):
    np.testing.assert_array_equal(as_numbers(column(*values), "x"), expected)


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_grouping_gives_the_same_numbers(cents, marks):
    text = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    assert as_numbers(column(*text), "x").tolist() == [value / 100 for value in cents]


def test_an_ambiguous_comma_needs_the_decimal_mark():
    prices = column("12", "1,234")
    with pytest.raises(HopsageError, match=r"row 2: '1,234'.*--decimal"):
        as_numbers(prices, "price")
    assert as_numbers(prices, "price", ",").tolist() == [12, 1.234]
    assert as_numbers(prices, "price", ".").tolist() == [12, 1234]


def test_a_bad_value_is_named_with_its_column_and_row():
    with pytest.raises(HopsageError, match="'price', row 3: 'free' is not a number"):
        as_numbers(column("1", None, "free"), "price")
    with pytest.raises(HopsageError, match="'when', row 2: 'May' is not a date"):
        as_times(column("2024-01-01", "May"), "when")
    with pytest.raises(HopsageError, match="not numbers"):
        as_numbers(column([1]), "price")


@pytest.mark.parametrize(
    "value",
    [
        *["2024-04-23 08:26", "2024-04-23T10:26:00+02:00", "2024-04-23T08:26:00.000000000Z", "2024/04/23 08:26"],
        *["23.04.2024 08:26", "4/23/24 8:26 AM", " 23 April 2024 08:26 ", "Tue, 23 Apr 2024 08:26:00 GMT"],
        *["1713860760", "1713860760000", 1713860760.0, 1713860760 * 10**6, 1713860760 * 10**9],
        datetime(2024, 4, 23, 8, 26, tzinfo=UTC),
    ],
)
def test_every_spelling_gives_the_same_time(value):
    assert as_times(column(value, None), "t").tolist() == [datetime(2024, 4, 23, 8, 26), None]


@pytest.mark.parametrize("value", [date(2024, 4, 23), 20240423, "20240423", "23-Apr-24"])
def test_a_day_is_its_midnight(value):
    assert as_times(column(value), "t").tolist() == [datetime(2024, 4, 23)]


def test_small_numbers_keep_their_order():
    assert np.argsort(as_times(column(2, 0, 10, 1), "t")).tolist() == [1, 3, 0, 2]


def test_the_whole_column_decides_between_day_and_month():
    assert as_times(column("03/04/2024", "13/04/2024"), "t")[0] == np.datetime64("2024-04-03")
    assert as_times(column("03/04/2024", "03/14/2024"), "t")[0] == np.datetime64("2024-03-04")
    assert as_times(column("03/04/2024"), "t", "dmy")[0] == np.datetime64("2024-04-03")
    with pytest.raises(HopsageError, match=r"03/04/2024.*--date-order"):
        as_times(column("03/04/2024"), "t")
    with pytest.raises(HopsageError, match="row 2"):
        as_times(column("13/04/2024", "04/13/2024"), "t")


@pytest.mark.parametrize(
    ("values", "numbers", "times"),
    [
        (["1", "2,5", "NA"], True, False),
        (["20240403"], True, False),
        (["2024.1", "2023.5"], True, False),
        (["007", "8"], False, False),
        (["1"] * 100 + ["x"], False, False),
        (["1 2 3"], False, False),
        (["", None], False, False),
        (["2024-04-03", ""], False, True),
        (["03/04/2024"], False, True),
        (["May", "June"], False, False),
        (["Mars Attacks! (1996)"], False, False),
    ],
)
def test_a_text_column_is_judged_as_a_whole(values, numbers, times):
    for text in (column(*values), column(*values).dictionary_encode()):
        assert (holds_numbers(text), holds_times(text)) == (numbers, times)
