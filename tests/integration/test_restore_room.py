"""Restores that need more room than a member has, or has yet."""

import time

import pytest

from integration.harness import lab_only, long, replset, with_pbm
from integration.shop import count, failed_restore, load, restore, take, with_backups

pytestmark = [long, lab_only]
KINDS = ["mongodump", *(pytest.param(kind, marks=with_pbm) for kind in ("pbm", "minio"))]
UNIQUE = {"createIndexes": "things", "indexes": [{"key": {"n": 1}, "name": "by_n", "unique": True}]}


def deployed(site, kind, size):
    site.rs0 = replset(size=1, storage={"size": size})
    with_backups(site.create_namespace(), kind).run()
    return site


@pytest.mark.parametrize("kind", KINDS)
def test_a_backup_whose_index_could_not_be_built_is_refused_until_the_volume_has_grown(fresh, kind):
    deployed(fresh, kind, "1Gi").mongo("rs0", UNIQUE, "bulk")
    load(fresh, 100)
    take(fresh)
    output = failed_restore(fresh, restore_from="latest")
    assert "db-rs0-0 needs" in output and "at least 2Gi" in output and "No data was touched" in output
    assert count(fresh) == 1000
    assert "A restore would not fit" in fresh.fails(playbook="drill")
    fresh.rs0["storage"]["size"] = "2Gi"
    fresh.run()
    fresh.mongo("rs0", {"delete": "things", "deletes": [{"q": {}, "limit": 1}]}, "bulk")
    restore(fresh, restore_from="latest")
    assert count(fresh) == 1000


@pytest.mark.parametrize("kind", KINDS)
def test_a_backup_of_a_larger_cluster_is_refused_with_the_size_that_it_needs(fresh, new_site, kind):
    source = deployed(new_site(), kind, "3Gi")
    load(source, 300)
    take(source)
    if kind == "minio":
        source.remove()
        deployed(fresh, kind, "900Mi")
    else:
        fresh.rs0 = replset(size=1, storage={"size": "500Mi" if kind == "mongodump" else "900Mi"})
        with_backups(fresh.create_namespace(), kind).take_volume(source, "db-backups")
        fresh.variables["backup"]["storage"] = {"volume": {"claim_name": "db-backups"}}
        fresh.run()
    fresh.keep(1)
    asked = {"restore_from": "latest", "restore_source": f"{source.namespace}/db"}
    output = failed_restore(fresh, **asked)
    assert "That takes a volume of at least 2Gi" in output and "No data was touched" in output
    assert "does not fit" in fresh.fails(playbook="drill", **asked)
    assert fresh.documents("rs0", "app", "kept") == [{"_id": 1}]


def test_a_restore_that_fits_only_in_place_of_the_data_waits_until_that_is_freed(fresh):
    deployed(fresh, "mongodump", "2Gi")
    load(fresh, 200)
    take(fresh)
    # Five minutes, unless it is set.
    fresh.mongo("rs0", {"setParameter": 1, "minSnapshotHistoryWindowInSeconds": 20})
    for _ in range(2):  # The second lets go of the journal.
        fresh.mongo("rs0", {"fsync": 1})
        time.sleep(3)
    disk = fresh.mongo("rs0", {"dbStats": 1, "scale": 1024**2})
    ballast = int(disk["fsTotalSize"] - disk["fsUsedSize"]) - 560  # The restore needs about 640.
    fresh.kubectl("exec", "db-rs0-0", "--", "dd", "if=/dev/zero", "of=/data/db/ballast", "bs=1M", f"count={ballast}")
    output = restore(fresh, restore_from="latest", restore_skip="way_back").output
    assert "to free the space of dropped collections" in output
    assert count(fresh) == 2000


@with_pbm
def test_a_member_too_small_for_pbm_is_named_at_once(fresh):
    fresh.rs0 = replset(size=1, storage={"size": "500Mi"})
    output = with_backups(fresh, "pbm").fails()
    assert "500 MB free" in output and "Gave up" not in output
