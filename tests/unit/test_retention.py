"""Retention: the schedules' rules, run by the Jobs' own bash function."""

import random
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from plugins.module_utils._base.data import stamp
from plugins.module_utils._features.backups.manifests.jobs import retention
from plugins.module_utils._features.backups.manifests.scripts import RETENTION
from plugins.module_utils._model.spec import Schedule

MINUTELY, HOURLY, NIGHTLY, WEEKLY, MONTHLY = "*/5 * * * *", "0 * * * *", "30 2 * * *", "0 4 * * SUN", "0 5 1 * *"
START = datetime(2030, 1, 10, 2, 30, tzinfo=UTC)
SCRIPT = f'set -euo pipefail\nshopt -s nullglob\n{RETENTION}find_expired $1\necho "${{expired[@]}}"'


def rules(*keeps):
    return retention([Schedule("db-backup", cron, "Etc/UTC", keep) for cron, keep in keeps])


def kept(moments, *keeps):
    names = "".join(f"{stamp(moment)}\n" for moment in moments)
    command = ["bash", "-c", SCRIPT, "-", rules(*keeps)]
    expired = subprocess.run(command, input=names, text=True, capture_output=True, check=True).stdout.split()
    return sorted(moment for moment in moments if stamp(moment) not in expired)


def nights(*days):
    return [START + timedelta(days=day) for day in days]


@pytest.mark.parametrize(
    ("cron", "period"),
    [
        (MINUTELY, "%FT%R"),
        ("0,30 2 * * *", "%FT%R"),
        ("0 */6 * * *", "%FT%H"),
        (NIGHTLY, "%F"),
        ("0 2 * * 1-5", "%F"),
        ("0 2 1 * 0", "%F"),
        (WEEKLY, "%G-%V"),
        (MONTHLY, "%Y-%m"),
    ],
)
def test_a_schedules_period_is_the_longest_in_which_it_fires_once(cron, period):
    assert rules((cron, 3)) == f"3:{period}"


@pytest.mark.parametrize("keeps", [[], [(NIGHTLY, None)], [(NIGHTLY, 1), (WEEKLY, None)]])
def test_with_no_limit_everything_stays(keeps):
    assert kept(nights(0, 50, 100), *keeps) == nights(0, 50, 100)


def test_an_empty_storage_is_no_error():
    assert kept([], (NIGHTLY, 1)) == []


def test_nights_with_no_good_backup_do_not_count():
    assert kept(nights(0, 1, 2, 90), (NIGHTLY, 3)) == nights(1, 2, 90)


def test_backups_on_demand_push_no_nightly_one_out():
    extra = [START + timedelta(days=2, hours=hour) for hour in range(1, 5)]
    assert kept(nights(0, 1, 2) + extra, (NIGHTLY, 2)) == nights(1, 2) + extra


def test_of_two_schedules_with_one_period_the_larger_limit_counts():
    assert kept(nights(0, 1, 2, 3), (NIGHTLY, 1), ("0 14 * * *", 3)) == nights(1, 2, 3)


@pytest.mark.parametrize("seed", range(12))
def test_the_newest_always_stays_and_a_second_pruning_takes_nothing(seed):
    rng = random.Random(seed)
    crons = rng.choices([MINUTELY, HOURLY, NIGHTLY, WEEKLY, MONTHLY], k=rng.randint(1, 2))
    keeps = [(cron, rng.randint(1, 3)) for cron in crons]
    moments = [START - timedelta(seconds=ago) for ago in sorted({int(10 ** rng.uniform(1, 7.5)) for _ in range(10)})]
    rng.shuffle(moments)
    left = kept(moments, *keeps)
    assert left[-1] == max(moments)
    assert kept(left, *keeps) == left


def test_through_a_year_nightly_and_weekly_keep_the_last_week_and_one_of_each_week_before():
    """Pruning on some days only, since each name costs a process. The last days cross New Year."""
    pruned_on, taken, stored = {*random.Random(0).sample(range(365), 4), 357, 364}, [], []
    for day, night in enumerate(nights(*range(365))):
        new = [night, night.replace(hour=4, minute=0)] if night.isoweekday() == 7 else [night]
        taken, stored = taken + new, stored + new
        if day in pruned_on:
            stored = kept(stored, (WEEKLY, 4), (NIGHTLY, 7))
            recent = [moment for moment in taken if moment >= night - timedelta(days=6)]
            mondays = [moment for moment in taken if moment.isoweekday() == 1]
            assert stored == sorted({*recent, *[START, *mondays][-4:]})
