"""A date with a month's name is read whole or refused, never completed by a guess."""

import datetime

import pytest

from psych_envs import InputError
from psych_envs.records.cells import read_date


@pytest.mark.parametrize(
    "cell", ["5-6 March 2024", "March 5-6", "32 March 24", "Mon March 2024", "5 March 202"]
)
def test_a_range_or_a_part_of_a_date_is_refused(cell):
    with pytest.raises(InputError, match="not a date"):
        read_date(cell, None)


def test_a_short_year_does_not_depend_on_today():
    assert read_date("5 March 75", None) == datetime.date(1975, 3, 5).toordinal()
