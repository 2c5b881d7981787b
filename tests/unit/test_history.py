"""The log of runs: its bounds, and what its readers are told."""

import json
import random
from datetime import timedelta

import pytest

from plugins.module_utils._base.data import without_nulls
from plugins.module_utils._model import history
from plugins.module_utils._model.history import Entry, data_patch, entries_in, next_number, read_history
from plugins.module_utils._model.progress import how_far
from unit.namespace import NOW, OURS, Namespace, resource

THEN = "2030-01-01T00:00:00Z"


def stored(*entries, labels=OURS):
    live = resource("ConfigMap", "db-mongodb-history", labels, data={})
    for entry in entries:
        live["data"] = without_nulls(live["data"] | data_patch(live, f"run{entry.number}", entry))
    return live


def lease(holder, age):
    spec = {
        "holderIdentity": holder,
        "leaseDurationSeconds": 15,
        "renewTime": (NOW - timedelta(seconds=age)).isoformat(),
    }
    return resource("Lease", "db-mongodb-lock", OURS, spec=spec)


@pytest.mark.parametrize("seed", range(3))
def test_it_keeps_the_newest_and_stays_small_whatever_the_runs_say(seed):
    rng, live = random.Random(seed), stored()
    for number in range(1, 100):
        entry = Entry(next_number(live), THEN).with_error("é" * rng.randrange(5000) + "\nthe pod's own words")
        for _module in range(rng.randrange(1, 4)):
            entry = entry.with_steps(["x" * rng.randrange(3000)] * rng.randrange(50))
            live["data"] = without_nulls(live["data"] | data_patch(live, f"run{number}", entry))
    assert [entry.number for entry in entries_in(live).values()] == list(range(99, 69, -1))
    assert len(text := json.dumps(live, ensure_ascii=False).encode()) < 60_000 and b"own words" not in text


def test_entries_that_were_spoilt_or_come_from_a_later_release_stop_nothing():
    live = stored(Entry(1, THEN))
    live["data"] |= {"a": "notes", "b": "[]", "c": '{"number": "x", "started": ""}', "d": "{}"}
    for name, junk in (("outcome", 5), ("lock", 5), ("number", 1e999), ("started", "2030-01-01"), ("user", ["a"])):
        live["data"][name] = json.dumps({"number": 2, "started": THEN, name: junk})
    live["data"]["later"] = json.dumps({"number": 2, "started": THEN, "mood": "fine"})
    assert list(entries_in(live)) == ["later", "run1"]
    assert [key for key, value in data_patch(live, "new", Entry(3, THEN)).items() if value is None] != []


class Forbidding(Namespace):
    def may_read(self, kind, name):
        return kind != "Lease"


@pytest.mark.parametrize(
    ("namespace", "outcome"),
    [
        (Namespace(lease("us", 14)), "running"),
        (Namespace(lease("us", 16)), "interrupted"),
        (Namespace(lease("the next run", 1)), "interrupted"),
        (Namespace(), "interrupted"),
        (Forbidding(), "unfinished"),
    ],
)
def test_the_lock_tells_whether_a_run_that_has_not_ended_is_alive(namespace, outcome):
    namespace.add(stored(Entry(1, THEN, outcome="failed"), Entry(2, THEN, lock="db-mongodb-lock", holder="us")))
    assert [run["outcome"] for run in read_history(namespace, "db", NOW)] == [outcome, "failed"]


def test_a_config_map_of_somebody_elses_is_not_read():
    assert read_history(Namespace(stored(Entry(1, THEN), labels={})), "db", NOW) == []


def test_a_name_is_one_short_line_of_text():
    assert [history.as_name(name) for name in ("jos\udce9", "a\nb", "é" * 5000, None)] == ["jos?", "a?b", "é" * 100, ""]


def test_a_run_in_words():
    (run,) = read_history(Namespace(stored(Entry(1, THEN, outcome="succeeded", job="7", host="pod-1"))), "db", NOW)
    assert (history.who(run), history.what(run)) == ("a module by somebody in AWX job 7", "succeeded")


@pytest.mark.parametrize(
    ("done", "total", "seconds", "more", "words"),
    [
        (2**30, 2**32, 100, 0, "25% of 4.0 GiB, about 5 min left"),
        (2**30, 2**32, 100, 300, "25% of 4.0 GiB, about 10 min left"),
        (999, 1000, 1, 0, "99% of 1000 B, about 1 s left"),
        (-5, 1000, 30, 0, "0% of 1000 B"),
        (9, 1000, 30, 0, "0% of 1000 B"),
        (2000, 1000, 30, 0, "100% of 1000 B"),
        (0, 0, 30, 0, ""),
    ],
)
def test_how_far_long_work_is(done, total, seconds, more, words):
    assert how_far(done, total, seconds, more) == words
