"""Backups as a part of a cluster's health."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from plugins.module_utils._base.cron import next_firing
from plugins.module_utils._base.data import stamp
from plugins.module_utils._features.backups.pbm.versions import restore_obstacle
from plugins.module_utils._features.backups.plan.catalog import Catalog, Entry
from plugins.module_utils._features.backups.plan.drills import plan_result
from plugins.module_utils._features.backups.plan.health import Standing, backup_health
from plugins.module_utils._features.status.report.page import page
from plugins.module_utils._features.status.report.text import table
from plugins.module_utils._model.kubernetes.meta import owner_labels
from plugins.module_utils._model.record import read_record
from plugins.module_utils._model.unfinished import DataRestore, PartRestore
from unit.namespace import NOW, cluster, deployed, resource
from unit.scene import Scene

NIGHTLY = {"storage": {"s3": {"bucket": "b"}}, "schedules": [{"name": "nightly", "schedule": "0 2 * * *"}]}
VOLUME = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}


def at(day, hour, minute=0):
    return datetime(2026, 3, day, hour, minute, tzinfo=UTC)


def scheduled(backup=NIGHTLY, **status):
    namespace = deployed(backup=backup)
    status = {"lastScheduleTime": stamp(at(1, 2)), "lastSuccessfulTime": stamp(at(1, 2, 30))} | status
    namespace.patch("CronJob", "db-backup-nightly", {"status": status})
    return namespace


def problems(namespace, now, seen=None, backup=NIGHTLY, **variables):
    return backup_health(namespace, cluster(backup=backup, **variables), now, seen)[1]


def job_pod(phase, **terminated):
    labels = owner_labels("db") | {"batch.kubernetes.io/job-name": "db-backup-nightly-29540280"}
    statuses = [{"name": "backup-agent", "state": {"terminated": terminated} if terminated else {}}]
    return resource(
        "Pod", "db-backup-nightly-29540280-x", labels, status={"phase": phase, "containerStatuses": statuses}
    )


def test_a_backup_is_overdue_an_hour_after_its_time_unless_it_runs_or_the_cluster_is_paused():
    namespace = scheduled()
    assert problems(namespace, at(2, 2, 59)) == []
    assert problems(namespace, at(2, 3, 1)) == ["a backup is overdue since 2026-03-02T02:00:00Z from db-backup-nightly"]
    assert problems(namespace, at(2, 3, 1), paused=True) == []
    assert problems(namespace.fork().add(job_pod("Pending")), at(2, 3, 1)) != []
    assert problems(namespace.add(job_pod("Running")), at(2, 3, 1)) == []


def test_a_new_schedule_owes_no_backup_from_before_it_was_made():
    namespace = scheduled()
    namespace.patch("CronJob", "db-backup-nightly", {"metadata": {"creationTimestamp": stamp(at(9, 12))}})
    assert (problems(namespace, at(10, 2)), len(problems(namespace, at(10, 4)))) == ([], 1)


def test_a_failed_backup_shows_with_its_last_words_until_a_later_one_is_done():
    namespace = scheduled(lastScheduleTime=stamp(at(2, 2)))
    assert problems(namespace, at(2, 2, 9)) == [
        "the backup that db-backup-nightly began at 2026-03-02T02:00:00Z did not succeed"
    ]
    namespace.add(job_pod("Failed", exitCode=1, finishedAt=stamp(at(2, 2, 5)), message="no space\nleft"))
    assert problems(namespace, at(2, 2, 9)) == [
        "the backup of db-backup-nightly failed at 2026-03-02T02:05:00Z: no space left"
    ]
    namespace.patch("ConfigMap", "db-mongodb-record", {"data": {"backup-taken": stamp(at(2, 2, 8))}})
    assert problems(namespace, at(2, 2, 9)) == []


def test_what_pbm_knows_shows_with_the_storages_answer():
    backup, start = NIGHTLY | {"pitr": {"interval": 60}}, int(at(1, 2).timestamp())
    good = Entry(stamp(at(1, 2)), "done", 1, start, replsets=("rs0",))
    catalog = Catalog([good], {"rs0": [(start, start + 3600)]})
    facts, found = backup_health(scheduled(backup), cluster(backup=backup), at(1, 3, 4), Standing(catalog))
    assert (found, facts["last_backup"]) == ([], good.name)
    assert facts["backup_windows"] == [{"from": "2026-03-01T02:00:01Z", "to": "2026-03-01T03:00:00Z"}]
    catalog.entries.append(Entry(stamp(at(1, 3)), "failed", 0, None, "403"))
    assert problems(scheduled(backup), at(1, 3, 5), Standing(catalog, "Forbidden", "no upload"), backup) == [
        "the backup storage fails: Forbidden",
        "backup 2026-03-01T03:00:00Z failed: 403",
        "the oplog has not been saved since 2026-03-01T03:00:00Z: no upload",
    ]


@pytest.mark.parametrize(
    ("versions", "oldest"),
    [
        ([], None),
        (["2.14.0", "2.15.0", "3.0.0", "2.100.1", "", "dev"], None),
        (["2.15.0", "2.13.0"], "2.13"),
        (["2.12.0-1", "v2.9.1"], "2.9"),
    ],
)
def test_an_agent_that_is_too_old_to_restore_is_a_problem(versions, oldest):
    seen = Standing(Catalog([], {}), restore_obstacle=restore_obstacle(versions))
    found = problems(scheduled(NIGHTLY), at(1, 1), seen)
    assert [problem.partition(",")[0] for problem in found] == ([f"an agent runs PBM {oldest}"] if oldest else [])


@pytest.mark.parametrize(
    "operation", [DataRestore("replacing", "hash", "job", "NAME", "BEFORE"), PartRestore(("shop.orders",), "BEFORE")]
)
def test_an_unfinished_restore_is_unhealthy_and_names_the_way_back(operation):
    scene = Scene(backup=VOLUME)
    scene.namespace.carry_out(read_record(scene.namespace, scene.spec).enter("", operation))
    status = scene.judged()
    (problem,) = status["problems"]
    assert status["state"] == "unhealthy" and "mongodb_restore_from=BEFORE" in problem


def test_the_last_drill_of_the_clusters_own_backups_counts_and_a_hundred_are_kept():
    scene = Scene(backup=VOLUME)

    def drill(number, passed, own=True):
        started = stamp(NOW + timedelta(hours=number))
        result = {"started": started, "passed": passed, "restore_seconds": 4.2, "problems": ["it is damaged"]}
        scene.namespace.carry_out(plan_result(scene.namespace, scene.spec, result, own))

    assert "last drill: none yet" in table(scene.judged())
    drill(0, passed=False)
    assert scene.judged()["problems"] == [f"the drill of {stamp(NOW)} failed: it is damaged"]
    for number in range(1, 105):
        drill(number, passed=True)
    drill(105, passed=False, own=False)
    status = scene.judged()
    assert (status["state"], status["last_drill"]["started"]) == ("ok", stamp(NOW + timedelta(hours=104)))
    assert "passed, with a restore of 4 s" in page([status], NOW)
    assert sum("-drill-" in name for name in scene.namespace.names("ConfigMap")) == 100


@pytest.mark.parametrize(
    ("line", "zone", "expected"),
    [
        ("30 2 * * *", "Europe/Berlin", "2026-03-30T00:30:00Z"),  # The 29th has no half past two.
        ("0 0 13 * fri", None, "2026-04-03T00:00:00Z"),
        ("0 0 */10 * 0", None, "2026-03-29T00:00:00Z"),
        ("0 0 29 2 *", "Etc/UTC", "2028-02-29T00:00:00Z"),
        ("@monthly", "Asia/Kolkata", "2026-03-31T18:30:00Z"),
        ("0 0 30 2 *", None, None),
        ("0 0 * * *", "Europe/Atlantis", None),
    ],
)
def test_the_next_firing_is_the_cronjobs(line, zone, expected):
    found = next_firing(line, zone, at(28, 12))
    assert (found and stamp(found)) == expected


@pytest.mark.parametrize("seed", range(30))
def test_the_next_firing_is_the_first_minute_that_matches(seed):
    chance, zone = random.Random(seed), "America/Sao_Paulo"
    minute, step, weekday = chance.randrange(60), chance.randint(1, 23), chance.randrange(7)
    after = at(1, 0) + timedelta(minutes=chance.randrange(500_000))
    later = ((after + timedelta(minutes=n)).astimezone(ZoneInfo(zone)) for n in range(1, 11_000))
    expected = next(t for t in later if (t.minute, t.hour % step, t.isoweekday() % 7) == (minute, 0, weekday))
    assert next_firing(f"{minute} */{step} * * {weekday}", zone, after) == expected
