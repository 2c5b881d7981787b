"""Cron schedules are read as a CronJob reads them."""

import random

import pytest

from plugins.module_utils._base.cron import cron, firings
from plugins.module_utils._base.errors import InputError

RANGES = {"minute": (0, 59), "hour": (0, 23), "day": (1, 31), "month": (1, 12), "weekday": (0, 6)}


def counts(schedule):
    return [matched for matched, _possible in firings(cron(schedule, "schedule")).values()]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("@hourly", [1, 24, 31, 12, 7]),
        ("@weekly", [1, 1, 31, 12, 1]),
        ("@yearly", [1, 1, 1, 1, 7]),
        ("*/15 9-17 ? JAN-mar,dec Mon-Fri", [4, 9, 31, 4, 5]),
        ("50/5 0,0,00 */2 * sun", [2, 1, 16, 12, 1]),
    ],
)
def test_macros_names_ranges_and_steps_are_counted(schedule, expected):
    assert counts(schedule) == expected


def test_a_list_matches_what_any_of_its_ranges_does():
    rng = random.Random(1)
    for _ in range(100):
        fields, expected = [], []
        for low, high in RANGES.values():
            parts = [(*sorted(rng.choices(range(low, high + 1), k=2)), rng.randint(1, 9)) for _ in range(3)]
            fields.append(",".join(f"{first}-{last}/{step}" for first, last, step in parts))
            expected.append(sum(any(a <= n <= b and (n - a) % step == 0 for a, b, step in parts) for n in range(60)))
        assert counts(" ".join(fields)) == expected, fields


@pytest.mark.parametrize("name", RANGES)
def test_a_field_that_is_malformed_or_out_of_range_is_named(name):
    low, high = RANGES[name]
    for field in (low - 1, high + 1, f"{high}-{low}", "*/0", "1,", "1-", "L", "²", "*-3", "january", "1/2/3"):
        with pytest.raises(InputError, match=f"^schedule: .* is no {name}. Use {low} to {high}"):
            cron(" ".join(str(field) if other == name else "*" for other in RANGES), "schedule")


@pytest.mark.parametrize("schedule", ["0 0 1 janfeb *", "0 0 1 1jan *", "0 0 1 */feb *", "0 0 * * sunmon"])
def test_a_name_is_a_whole_value_and_never_a_digit_or_a_step(schedule):
    with pytest.raises(InputError, match=r"is no (month|weekday)"):
        cron(schedule, "schedule")


@pytest.mark.parametrize("schedule", ["", "@reboot", "* * * *", "TZ=UTC 0 0 * * *"])
def test_anything_but_five_fields_is_refused(schedule):
    with pytest.raises(InputError, match="Give five fields"):
        cron(schedule, "schedule")
