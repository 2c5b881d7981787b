"""Restores and drills, under each engine and storage."""

import json
import re

import pytest

from integration import awkward
from integration.harness import eventually, long, replset, with_pbm
from integration.shop import (
    FINGERPRINT,
    assert_stocked,
    failed_restore,
    health,
    in_storage,
    listed,
    load,
    restore,
    stock,
    take,
    throwaways,
    with_backups,
)

KINDS = ["mongodump", *(pytest.param(kind, marks=[with_pbm, long]) for kind in ("pbm", "minio"))]


@pytest.fixture(scope="module", params=KINDS)
def site(request, new_site):
    site = with_backups(new_site(replsets=[replset(size=1, storage={"size": "2Gi"})]).confined(), request.param)
    site.run()
    stock(site)
    load(site, 1)
    with site.server("rs0") as server:
        awkward.build(server, seed=len(request.param))
    site.backup, site.original = take(site), picture(site, "shop", "bulk", *awkward.DATABASES)
    yield site
    site.remove()


def picture(site, *databases):
    with site.server("rs0") as server:
        return awkward.picture(server, *databases)


def assert_original(site):
    assert picture(site, "shop", "bulk", *awkward.DATABASES) == site.original


def users(site):
    return {user["user"] for user in site.documents("rs0", "admin", "system.users")}


def test_awkward_databases_come_back_identical_and_the_way_back_undoes_it(site):
    site.mongo("rs0", {"dropDatabase": 1}, "odd")
    site.mongo("rs0", {"insert": "later", "documents": [{"_id": 1}]}, "afterwards")
    before = picture(site)
    outcome = restore(site, restore_from=site.backup)
    assert ("rehearse the restore" in outcome.output) == (site.kind == "minio")
    assert picture(site) == site.original
    listing = listed(site)
    way_back = listing["ways_back"][-1]
    assert way_back > listing["latest"] and way_back not in [backup["name"] for backup in listing["backups"]]
    restore(site, restore_from=way_back, restore_skip="way_back")
    assert picture(site) == before
    assert listed(site)["ways_back"] == listing["ways_back"]
    restore(site, restore_from=site.backup, restore_namespaces="odd")
    assert_original(site)
    assert site.documents("rs0", "afterwards", "later") == [{"_id": 1}]
    assert throwaways(site) == []
    assert site.run().changed == 0


def test_a_collection_that_is_dropped_under_a_writer_comes_back_alone(site):
    uids = site.uids()
    with site.writer():
        site.mongo("rs0", {"drop": "orders"}, "shop")
        site.mongo("rs0", {"insert": "newer", "documents": [{"_id": 1}]}, "shop")
        outcome = restore(site, restore_from=site.backup, restore_namespaces="shop.orders", allow_disruption="none")
    assert_stocked(site)
    assert site.documents("rs0", "shop", "newer") == [{"_id": 1}]
    assert "way back" not in outcome.output and site.replaced_since(uids) == set()
    site.mongo("rs0", {"drop": "newer"}, "shop")


@long
def test_a_part_goes_beside_the_live_one_under_a_name_that_is_free(site):
    asked = {"playbook": "restore", "confirm": "db", "restore_from": site.backup}
    assert "the cluster has a database shop" in site.refused(**asked, restore_namespaces="odd", restore_as="shop")
    assert "Did you mean 'shop.orders'" in site.fails(**asked, restore_namespaces="shop.order")
    site.run(**asked, restore_namespaces="Ünï-códe", restore_as="beside")
    assert picture(site, "beside") == {
        ("beside", name): found for (database, name), found in site.original.items() if database == "Ünï-códe"
    }
    site.run(**asked, restore_namespaces="odd.readings", restore_as="beside.old")
    assert picture(site, "beside")["beside", "old"] == site.original["odd", "readings"]
    assert_original(site)
    site.mongo("rs0", {"dropDatabase": 1}, "beside")


@long
def test_a_copy_that_was_killed_is_given_up_by_dropping_it(site):
    asked = {"restore_from": site.backup, "restore_namespaces": "shop.orders"}
    site.kill_at("copy collection", playbook="restore", confirm="db", **asked, restore_as="first")
    site.expire_lock()
    site.kubectl("delete", "job", "--all", "--cascade=foreground")
    site.mongo("rs0", {"drop": "first"}, "shop")
    restore(site, **asked, restore_as="second")
    assert not any("unfinished" in line for line in health(site)["problems"])
    site.mongo("rs0", {"drop": "second"}, "shop")


def test_a_variable_that_might_have_limited_a_restore_is_not_ignored(site):
    output = site.refused(playbook="restore", confirm="db", restore_from="latest", restore_collection="shop.orders")
    assert "mongodb_restore_collection: unknown variable" in output


@long
def test_the_last_three_ways_back_are_kept_and_push_no_backup_out(site):
    before = listed(site)["backups"]
    asked = {"name": site.backup, "skip": "rehearsal", "confirm": "db"}
    taken = [site.module("restore", asked)["way_back"] for _ in range(4)]
    listing = listed(site)
    assert (listing["ways_back"], listing["backups"]) == (taken[1:], before)
    assert {name.removesuffix(".pbm.json") for name in in_storage(site, "ls db.way-back").split()} == {*taken[1:]}


@long
def test_the_users_that_come_along_are_named_and_can_be_left_behind(site):
    site.mongo("rs0", {"createUser": "boss", "pwd": "production", "roles": ["root"]})
    backup = take(site)
    site.mongo("rs0", {"dropUser": "boss"})
    site.mongo("rs0", {"createRole": "looking", "privileges": [], "roles": ["read"]}, "shop")
    site.mongo("rs0", {"createUser": "tester", "pwd": "staging", "roles": ["looking"]}, "shop")
    before = [site.documents("rs0", "admin", name) for name in ("system.users", "system.roles")]
    restore(site, restore_from=backup, restore_users="false", restore_skip="way_back")
    assert [site.documents("rs0", "admin", name) for name in ("system.users", "system.roles")] == before
    assert "operatorlessKept" not in str(site.mongo("rs0", {"listCollections": 1}))
    output = restore(site, restore_from=backup, restore_skip="way_back").output
    assert "These users come along, with their passwords: boss@admin\n" in output
    assert users(site) >= {"boss"} and "tester" not in users(site)


def test_a_drill_proves_a_backup_and_leaves_only_its_result(site):
    files, data = in_storage(site, FINGERPRINT.format("db")), picture(site)
    assert "would restore the latest backup" in site.run("--check", playbook="drill").output
    output = site.run(playbook="drill", restore_from=site.backup, env={"ANSIBLE_SHOW_CUSTOM_STATS": "1"}).output
    result = json.loads(re.search(r"RUN: (.*)", output)[1])["mongodb_drills"]["db"]
    assert (result["passed"], result["compared"], result["backup"]) == (True, True, site.backup)
    assert result["collections"] == len(site.original) and 0 < result["restore_seconds"] < result["seconds"]
    assert throwaways(site) == []
    assert (in_storage(site, FINGERPRINT.format("db")), picture(site)) == (files, data)
    status = health(site)
    assert (status["state"], status["last_drill"]) == ("ok", result)


@long
def test_a_killed_drill_goes_away_by_itself(site):
    site.kill_at("read the backups", playbook="drill")
    assert throwaways(site)
    eventually(lambda: not throwaways(site), 240)


@long
def test_a_drill_notices_that_a_backup_is_not_what_it_recorded(site):
    name = take(site)
    if site.kind == "minio":
        (kept,) = [found for found in site.documents("rs0", "admin", "operatorlessContents") if found["name"] == name]
        change = {"q": {"name": name}, "u": {"$set": {"text": kept["text"].replace('"count":200,', '"count":201,')}}}
        site.mongo("rs0", {"update": "operatorlessContents", "updates": [change]})
    else:
        edit = """text=$(<contents.jsonl); echo "${text/'"count":200,'/'"count":201,'}" >contents.jsonl"""
        in_storage(site, f'cd db/{name}; {edit}; sums=$(grep -v contents SHA256SUMS); echo "$sums" >SHA256SUMS')
    assert "shop.orders has 200 documents, and had 201" in site.fails(playbook="drill")


@long
def test_a_capped_collection_above_its_limit_is_named_and_comes_back_as_an_insert_would_leave_it(site):
    def ids(name):
        return sorted(found["_id"] for found in site.documents("rs0", "logs", name))

    for name in ("many", "large", "full"):
        site.mongo("rs0", {"create": name, "capped": True, "size": 4096, "max": 50}, "logs")
        site.mongo("rs0", {"insert": name, "documents": [{"_id": n} for n in range(50)]}, "logs")
    site.mongo("rs0", {"collMod": "many", "cappedMax": 10}, "logs")
    grown = {"q": {}, "u": {"$set": {"pad": "x" * 1000}}, "multi": True}
    site.mongo("rs0", {"update": "large", "updates": [grown]}, "logs")
    site.mongo("rs0", {"create": "lone", "capped": True, "size": 4096}, "logs")
    site.mongo("rs0", {"insert": "lone", "documents": [{"_id": 0}]}, "logs")
    site.mongo("rs0", {"update": "lone", "updates": [{"q": {}, "u": {"$set": {"pad": "x" * 5000}}}]}, "logs")
    name = take(site)
    site.mongo("rs0", {"insert": "many", "documents": [{"_id": 50}]}, "logs")
    assert ids("many") == list(range(41, 51))

    def named(output):
        return set(re.findall(r"logs\.(\w+) [^\n\\]*?was above its limit", output))

    assert named(site.fails(playbook="drill")) == {"many", "large"}
    assert named(restore(site, restore_from=name, restore_namespaces="logs.many").output) == {"many"}
    assert named(restore(site, restore_from=name).output) == {"many", "large"}
    assert (ids("many"), ids("large"), ids("full")) == (list(range(40, 50)), list(range(46, 50)), list(range(50)))
    assert ids("lone") == [0]
    site.mongo("rs0", {"dropDatabase": 1}, "logs")


@long
@pytest.mark.parametrize("damage", ["changed", "truncated"])
def test_a_damaged_backup_is_refused_with_the_data_intact_and_fails_a_drill(site, damage):
    name, data = take(site), picture(site)
    file = {"mongodump": "dump.archive.gz", "pbm": "rs0/bulk.things.s2", "minio": "rs0/bulk.things.s2/*/part.1"}
    harm = "printf harm | dd bs=1 seek=500000 conv=notrunc of=$1" if damage == "changed" else "truncate -s 500000 $1"
    in_storage(site, f"set -- db/{name}/{file[site.kind]}; test -f $1; {harm}")
    assert "No data was touched" in failed_restore(site, restore_from=name, timeout=60)
    assert picture(site) == data
    assert "The drill failed" in site.fails(playbook="drill", restore_from=name, timeout=60)
    status = health(site)
    assert status["state"] == "unhealthy" and any("the drill of" in line for line in status["problems"])
    assert throwaways(site) == []


@long
def test_a_part_that_was_killed_goes_on_with_its_backup_and_not_with_one_of_the_half_that_it_left(site):
    restore(site, restore_from=site.backup, restore_skip="way_back")
    good, asked = take(site), {"restore_from": "latest", "restore_namespaces": "shop.orders"}
    site.kill_at("copy collection", playbook="restore", confirm="db", **asked)
    site.expire_lock()
    site.kubectl("delete", "job", "--all", "--cascade=foreground")
    site.mongo("rs0", {"drop": "orders"}, "shop")
    site.mongo("rs0", {"insert": "orders", "documents": [{"_id": 0}]}, "shop")
    assert take(site) > good
    restore(site, **asked)
    assert_stocked(site)


WHOLE = [
    "read the backups",
    "back up the present data",
    "record that a restore has begun",
    "drop database shop",
    "replace all data",
    "put back the users",
    "drop the copy",
]
PART = ["start the throwaway", "record that a restore has begun", "copy database shop", "record that the restore has"]


@long
@pytest.mark.parametrize(("step", "part"), [*((step, "") for step in WHOLE), *((step, "shop") for step in PART)])
def test_one_rerun_finishes_a_restore_that_was_killed(site, step, part):
    site.mongo("rs0", {"delete": "orders", "deletes": [{"q": {}, "limit": 1}]}, "shop")
    site.mongo("rs0", {"createUser": "kept", "pwd": "staging", "roles": []})
    asked = {"restore_from": site.backup, "restore_namespaces": part, "restore_users": "false"}
    site.kill_at(step, playbook="restore", confirm="db", **asked)
    site.expire_lock()
    if step in ("replace all data", "copy database shop"):
        way_back = listed(site)["ways_back"][-1]
        output = site.fails(playbook="status", fail_on="drift,unhealthy")
        assert "is unfinished" in output and f"mongodb_restore_from={way_back}" in output
    restore(site, **asked)
    assert_original(site)
    site.mongo("rs0", {"dropUser": "kept"})
    assert not any("unfinished" in line for line in health(site)["problems"]) and throwaways(site) == []
    assert len(listed(site)["ways_back"]) <= 3
    assert site.run().changed == 0
