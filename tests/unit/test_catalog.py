"""Which moments a storage's backups cover, and which backup a restore takes."""

import random
from datetime import UTC, datetime

import pytest

from plugins.module_utils._base.data import utc_time
from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._features.backups.plan.catalog import (
    Catalog,
    Entry,
    choose,
    describe,
    listing,
    renamed_replsets,
)
from plugins.module_utils._features.backups.spec.restore import Restore


def entry(time, state="done", replsets=("rs0",), **fields):
    return Entry(utc_time(time), state, 2048, time if state == "done" else None, replsets=replsets, **fields)


def chosen(catalog, name=None, time=None):
    moment = None if time is None else datetime.fromtimestamp(time, UTC)
    return choose(catalog, Restore(name and utc_time(name), moment, None), "the storage")


CATALOG = Catalog(
    [entry(30), entry(10), entry(40, "failed", problem="disk full"), entry(45, kind="physical"), entry(50, "running")],
    {"rs0": [(30, 35), (15, 20), (10, 15)]},
)


def test_the_latest_is_the_newest_whole_logical_backup():
    assert chosen(CATALOG).name == describe(CATALOG)["latest"] == utc_time(30)
    assert chosen(CATALOG, name=10).name == utc_time(10)


def test_a_listing_shows_each_backup_from_the_oldest_and_then_the_windows():
    lines = listing(describe(CATALOG))
    assert [line.split()[1] for line in lines[:5]] == ["done", "done", "failed", "done", "running"]
    assert lines[0].endswith(f"data as of {utc_time(10)}") and lines[2].endswith("disk full")
    assert lines[5:] == [
        f"restorable to any second from {utc_time(a)} to {utc_time(b)}" for a, b in [(11, 20), (31, 35)]
    ]


def test_an_empty_storage_says_so():
    assert listing(describe(Catalog([]))) == ["There is no backup."]
    with pytest.raises(Refusal, match="no finished backup in the storage"):
        chosen(Catalog([entry(1, "failed")]))


@pytest.mark.parametrize(
    ("asked", "error", "says"),
    [
        ({"name": 31}, InputError, f"^mongodb_restore_from: .* Did you mean '{utc_time(30)}'"),
        ({"name": 40}, Refusal, "not whole: disk full"),
        ({"name": 45}, Refusal, "is physical"),
        ({"name": 50}, Refusal, "its state is running"),
        ({"time": 25}, InputError, f"^mongodb_restore_time: .* to {utc_time(20)}, and from {utc_time(31)}"),
        ({"name": 10, "time": 33}, InputError, rf"covers from {utc_time(11)} to {utc_time(20)}\."),
    ],
)
def test_what_cannot_be_restored_is_refused(asked, error, says):
    with pytest.raises(error, match=says):
        chosen(CATALOG, **asked)


def test_only_a_lone_replset_may_have_another_name():
    sharded = entry(1, replsets=("cfg", "rs0"))
    assert renamed_replsets(entry(1), ["other"]) == {"other": "rs0"}
    assert renamed_replsets(entry(1), ["rs0"]) == renamed_replsets(sharded, ["rs0", "cfg"]) == {}
    for backup, replsets in [(sharded, ["cfg", "rs1"]), (sharded, ["rs0"]), (entry(1), ["cfg", "rs0"])]:
        with pytest.raises(Refusal, match="same layout"):
            renamed_replsets(backup, replsets)


def random_catalog(rng):
    replsets = ("cfg", "rs0", "rs1")[: rng.randint(1, 3)]
    states, kinds = ["done"] * 3 + ["failed", "running"], ["logical"] * 5 + ["physical"]
    times = rng.sample(range(1, 30), rng.randint(0, 5))
    starts = {name: rng.choices(range(30), k=rng.randint(0, 12)) for name in replsets}
    return Catalog(
        [entry(time, rng.choice(states), replsets, kind=rng.choice(kinds)) for time in times],
        {name: [(start, start + rng.randint(0, 9)) for start in found] for name, found in starts.items() if found},
    )


def leads_to(catalog, base, moment):
    """Whether every replica set has saved each second's way from the backup to the moment."""
    if (base.state, base.kind) != ("done", "logical") or moment <= base.time:
        return False
    return all(
        any(start <= second < end for start, end in catalog.oplog.get(name, []))
        for name in base.replsets
        for second in range(base.time, moment)
    )


@pytest.mark.parametrize("seed", range(3))
def test_windows_and_choices_agree_with_a_walk_through_every_second(seed):
    rng = random.Random(seed)
    for _ in range(50):
        catalog, covered = random_catalog(rng), []
        for moment in range(40):
            if bases := [base for base in catalog.entries if leads_to(catalog, base, moment)]:
                covered.append(moment)
                assert chosen(catalog, time=moment) == max(bases, key=lambda base: base.time)
            else:
                with pytest.raises((InputError, Refusal)):
                    chosen(catalog, time=moment)
        starts, ends = ([moment for moment in covered if moment + side not in covered] for side in (-1, 1))
        assert catalog.windows == list(zip(starts, ends, strict=True))
