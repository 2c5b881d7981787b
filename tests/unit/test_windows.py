"""When a maintenance window is open, and what a plan holds back outside it."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.plan.deploy import plan_cluster
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._model.plan import disturbs
from plugins.module_utils._model.reports import Observed, Report, Sharding
from plugins.module_utils._model.steps import changes
from plugins.module_utils._model.windows import is_closed, next_opening, spelt
from unit.namespace import NOW, cluster, replset, texts
from unit.scene import PODS, Scene

CLOSED = {"maintenance_window": {"schedule": "0 3 * * *", "duration": "1h"}}
HOOK = {"hook_script": {"script": "echo new"}}


def windows(schedule, duration, zone="Europe/Berlin"):
    return cluster(maintenance_window={"schedule": schedule, "duration": duration, "time_zone": zone}).limits.windows


def open_minutes(window, day):
    """Of two days, in UTC."""
    start = datetime.fromisoformat(day).replace(tzinfo=UTC)
    moments = (start + timedelta(minutes=minute) for minute in range(0, 2880, 5))
    found = [f"{moment:%d %H:%M}" for moment in moments if not is_closed(window, moment)]
    return (found[0], found[-1], 5 * len(found)) if found else None


@pytest.mark.parametrize(
    ("schedule", "day", "expected"),
    [
        ("0 23 * * sat", "2030-01-05", ("05 22:00", "06 01:55", 240)),
        ("0 23 * * sat", "2030-03-30", ("30 22:00", "31 01:55", 240)),  # The clocks go forward.
        ("0 23 * * sat", "2030-10-26", ("26 21:00", "27 00:55", 240)),  # And back.
        ("0 23 * * sat", "2030-07-06", ("06 21:00", "07 00:55", 240)),
        ("30 2 * * sun", "2030-03-30", None),
        ("30 2 * * sun", "2030-10-26", ("27 00:30", "27 04:25", 240)),
    ],
)
def test_it_lasts_its_duration_across_midnight_and_a_change_of_the_clocks(schedule, day, expected):
    assert open_minutes(windows(schedule, "4h"), day) == expected


@pytest.mark.parametrize("seed", range(20))
def test_it_is_closed_until_the_next_opening_and_open_then(seed):
    rng = random.Random(seed)
    zone = rng.choice(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata", "UTC"])
    window = windows(
        f"{rng.randrange(60)} {rng.randrange(24)} * * {rng.choice('*06')}", f"{rng.randint(1, 600)}m", zone
    )
    for _trial in range(50):
        now = NOW + timedelta(seconds=rng.randrange(365 * 86400))
        opening = next_opening(window, now).astimezone(UTC)
        assert opening > now and not is_closed(window, opening)
        assert not is_closed(window, now) or is_closed(window, now + (opening - now) * rng.random())


def test_the_first_of_several_opens_next_and_is_given_in_its_own_zone():
    both = windows("0 9 * * *", "1h") + windows("0 9 * * *", "1h", "Asia/Kolkata")
    assert spelt(next_opening(both, NOW)) == "Tue 2030-01-01 09:00 IST"
    assert not is_closed(both, datetime(2030, 1, 1, 9, 30, tzinfo=ZoneInfo("Europe/Berlin")))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"duration": 4}, "Give it a unit"),
        ({"time_zone": "Berlin"}, "is no time zone"),
        ({"schedule": "0 0 31 2 *"}, "would never open"),
        ({"schedule": "23:00"}, "not a cron schedule"),
    ],
)
def test_a_bad_one_is_named(options, complaint):
    with pytest.raises(InputError, match=complaint):
        cluster(maintenance_window=[CLOSED["maintenance_window"] | options])


def planned(scene, **variables):
    spec = as_recorded(scene.namespace, cluster(**CLOSED | variables))
    reports = {component.name: {} for component in spec.components} | scene.reports
    sharding = Sharding(dict.fromkeys(scene.reports.keys() - {"cfg", "mongos"}, False))
    return plan_cluster(spec, Observed(scene.namespace, NOW, reports, scene.accounts, sharding))


@pytest.mark.parametrize(
    ("before", "after", "waits"),
    [
        ({}, replset(**HOOK), "restart db-rs0-2: its hook changed"),
        ({}, replset(size=1), "remove db-rs0-2 from the replica set"),
        ({}, replset(overrides={1: {"priority": 2}}), "set priority of db-rs0-1 to 2"),
        ({}, {"paused": True}, "stop db-rs0"),
        ({}, {"tls": {"member_auth": "x509"}}, "move the members' login to sendKeyFile: restart 3 servers"),
        ({"mongos": {}}, {"mongos": {"size": 1}}, "scale db-mongos from 2 to 1"),
        (
            {"replsets": [{"name": "rs0"}, {"name": "rs1"}]},
            {"replsets": [{"name": "rs0"}, {"name": "rs1", "state": "absent"}]},
            "delete StatefulSet db-rs1: it is no longer wanted",
        ),
    ],
)
def test_what_disturbs_clients_waits(before, after, waits):
    plan = planned(Scene(**before), **after)
    assert waits in plan.deferred and not any(map(disturbs, plan.steps))
    assert not [text for text in texts(plan.steps) if text.startswith(("delete", "update StatefulSet", "stop"))]


def test_new_members_and_users_do_not_wait_behind_a_rollout():
    plan = planned(Scene(), **replset(size=5, **HOOK), users=[{"name": "shop", "roles": ["read@app"]}])
    assert {"give db-rs0-4 its vote", "create user shop on db-rs0"} <= {*texts(plan.steps)}
    assert not any(step.restarts for step in plan.steps)


@pytest.mark.parametrize(("image", "mended"), [("mongo:7.0.99", True), ("mongo:8.0", False)])
def test_a_member_that_is_down_gets_the_new_template_unless_that_is_of_another_release(image, mended):
    scene = Scene(image="mongo:7.0")
    peers = frozenset(map(scene.spec.home.address, PODS[:2]))
    for pod in PODS[:2]:
        scene.report(pod, version="7.0.1", healthy_peers=peers, reachable_peers=peers)
    scene.reports["rs0"]["db-rs0-2"] = Report()
    scene.namespace.patch("Pod", "db-rs0-2", {"status": {"conditions": []}})
    plan = planned(scene, image=image)
    assert [step.pod for step in plan.steps if step.restarts] == ["db-rs0-2"] * mended
    assert "restart db-rs0-1: its image changed" in plan.deferred


def test_nothing_waits_within_it_and_status_tells_what_waits_from_drift():
    scene = Scene()
    spec = cluster(**CLOSED, **replset(**HOOK))
    scene.namespace.carry_out(changes(planned(scene, **replset(**HOOK)).steps))
    outside, inside = scene.judged(spec), scene.judged(spec, now=NOW + timedelta(hours=3))
    assert (outside["state"], outside["drift"], outside["deferred_until"]) == (
        "deferred",
        [],
        "2030-01-01T03:00:00+00:00",
    )
    assert (inside["state"], inside["deferred"]) == ("drifted", []) and {*outside["deferred"]} <= {*inside["drift"]}
    assert scene.judged(replace(spec, limits=cluster().limits))["state"] == "drifted"
