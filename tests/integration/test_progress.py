"""Long work says how far it is. A small share of a core makes a little data take long enough."""

import json
import re
from datetime import UTC, datetime

import pytest

from integration.harness import lab_only, long, replset, with_pbm
from integration.shop import count, load, restore, with_backups

pytestmark = [lab_only, long, pytest.mark.timeout(2400)]
HOW_FAR = r" (\d+)% of ([\d.]+) MiB, about \d+ (?:s|min) left"


def shares(output, verb, megabytes):
    found = re.findall(verb + HOW_FAR, output)
    assert found and all(0.9 < float(total) / megabytes < 1.1 for _share, total in found)
    return [int(share) for share, _total in found]


@pytest.mark.parametrize("engine", ["mongodump", pytest.param("pbm", marks=with_pbm)])
def test_a_backup_and_a_restore(fresh, engine):
    slow = {"limits": {"cpu": "50m" if engine == "mongodump" else "30m"}}
    site = with_backups(fresh, engine, resources=slow)
    site.rs0 = replset(size=1, storage={"size": "3Gi"})
    site.run()
    load(site, 20, "first")
    load(site, 230, size=5000)  # PBM's ten workers each gather 500 documents, so large ones all arrive at the end.
    site.mongo("rs0", {"create": "weather", "timeseries": {"timeField": "at"}}, "first")
    site.mongo("rs0", {"insert": "weather", "documents": [{"at": datetime.now(UTC)}]}, "first")
    read = shares(site.finish(site.start(playbook="backup"), seconds=900).output, "read", 238)
    restored = shares(restore(site, restore_from="latest", restore_skip="way_back,room").output, "restored", 238)
    assert read == sorted(read) and restored == sorted(restored) and count(site) == 46_000


def test_a_drill_and_the_restore_of_one_collection(fresh):
    site = with_backups(fresh, "mongodump", resources={"limits": {"cpu": "40m"}})
    site.rs0 = replset(size=1, storage={"size": "3Gi"})
    site.run()
    load(site, 250)
    site.run(playbook="backup")
    assert shares(site.finish(site.start(playbook="drill"), seconds=1200).output, "restored", 238)
    one = {"restore_from": "latest", "restore_namespaces": "bulk.things", "restore_as": "bulk.copy"}
    output = site.finish(site.start(playbook="restore", confirm="db", **one), seconds=1200).output
    assert all(shares(part, "restored", 238) for part in output.split("into the cluster as", 1))
    assert count(site, collection="copy") == 2500


def test_an_initial_sync(fresh):
    site = fresh
    site.rs0 = replset(size=1, storage={"size": "2Gi"})
    site.run()
    load(site, 60)
    load(site, 40, "later")
    halt = json.dumps({"mode": "alwaysOn", "data": {"nss": "later.things"}})
    pause = {"failpoint.initialSyncHangCollectionClonerAfterHandlingBatchResponse": halt}
    site.rs0["hidden"] = {"configuration": {"setParameter": {"enableTestCommands": True, **pause}}}
    assert shares(site.kill_at(" left"), "copied", 95)[-1] < 100
    assert shares(site.status()[0], "STARTUP2, copied", 95)


def test_a_drain(fresh):
    site = fresh
    shards = [replset(name=name, size=1, storage={"size": "2Gi"}) for name in ("rs0", "rs1")]
    site.variables |= {
        "replsets": shards,
        "config_server": {"size": 1, "storage": {"size": "1Gi"}},
        "mongos": {"size": 1},
    }
    site.run()
    with site.server("mongos") as router:
        router.run({"enableSharding": "bulk", "primaryShard": "rs1"}, seconds=60)
        router.run({"shardCollection": "bulk.things", "key": {"_id": 1}}, seconds=60)
        load(site, 60, target="mongos")
        for number in range(20, 600, 20):
            router.run({"split": "bulk.things", "middle": {"_id": number}}, seconds=60)
        router.run({"configureCollectionBalancing": "bulk.things", "enableAutoMerger": False}, seconds=60)
    shards[1]["state"] = "absent"
    moved = shares(site.finish(site.start(), seconds=900).output, "moved", 57)
    assert moved == sorted(moved) and count(site, target="mongos") == 600
