"""Backups of a sharded cluster to S3, with Percona Backup for MongoDB and MinIO."""

import re

import pytest

from integration import shop
from integration.harness import kubectl, long, replset, with_pbm
from integration.shop import FINGERPRINT, S3_KEYS, assert_stocked, failed_restore, listed, restore, stock, take

pytestmark = [with_pbm, long]


@pytest.fixture(scope="module")
def minio():
    return shop.minio()


def sharded(new_site, minio, name, own_keys=True):
    s3 = {"bucket": minio["bucket"], "endpoint_url": minio["endpoint_url"], "prefix": "tests", "ca_secret": "s3"}
    # Without keys of its own PBM asks its environment, which is where a pod's identity is put as well.
    access = {"storage": {"s3": s3 | {"credentials_secret": "keys"}}}
    access = access if own_keys else {"storage": {"s3": s3}, "env_from": [{"secretRef": {"name": "keys"}}]}
    site = new_site(
        name=name,
        replsets=[replset(size=1), replset(name="rs1", size=1)],
        config_server={"size": 1, "storage": {"size": "1Gi"}},
        mongos={"size": 1},
        backup={"image": "lab.invalid/pbm:2", **access},
    ).create_namespace("pod-security.kubernetes.io/enforce=restricted")
    site.create("Secret", "s3", stringData={"ca.crt": minio["ca.crt"]})
    site.create("Secret", "keys", stringData={key: minio[key] for key in S3_KEYS})
    return site


@pytest.fixture(scope="module")
def site(new_site, minio):
    site = sharded(new_site, minio, "db")
    assert minio["AWS_SECRET_ACCESS_KEY"] not in site.run("-vvv", "--diff").output
    stock(site, "mongos")
    with site.server("mongos") as router:
        router.run({"shardCollection": "bank.accounts", "key": {"_id": "hashed"}}, seconds=60)
        router.run({"insert": "accounts", "documents": [{"_id": n, "balance": 0} for n in range(40)]}, "bank", 60)
    return site


@pytest.fixture(scope="module")
def backup(site):
    """The name of one that was taken under transactions across shards."""
    with site.writer("transfer"):
        return take(site)


def assert_consistent(site):
    balances = [account["balance"] for account in site.documents("mongos", "bank", "accounts")]
    assert (len(balances), sum(balances), any(balances)) == (40, 0, True)
    assert all(site.documents(shard, "bank", "accounts") for shard in ("rs0", "rs1"))
    assert_stocked(site, "mongos")
    assert site.mongo("mongos", {"balancerStatus": 1})["mode"] != "off"
    assert site.probe()["with_secret"] == "hello"
    assert site.run().changed == 0


def test_a_backup_taken_under_transactions_across_shards_restores_to_a_consistent_state(site, backup):
    site.mongo("mongos", {"dropDatabase": 1}, "shop")
    restore(site, restore_from=backup)
    assert_consistent(site)


def test_one_rerun_finishes_a_restore_that_was_killed_with_the_routers_stopped(site, backup):
    asked = {"restore_from": backup, "restore_skip": "way_back,rehearsal"}
    site.kill_at("record that the data is restored", playbook="restore", confirm="db", **asked)
    site.expire_lock()
    restore(site, **asked)
    assert_consistent(site)


def test_a_restore_that_would_stop_the_routers_keeps_to_the_allowed_disruption(site, backup):
    output = site.refused(playbook="restore", restore_from=backup, confirm="db", allow_disruption="none")
    assert "the plan needs to: stop db-mongos" in output


def test_a_plan_for_one_endpoint_approves_no_other(site):
    with site.edited():
        site.variables["backup"]["pitr"] = {"interval": 60}
        approved = re.search(r"plan (\w+): ", site.run("--check").output)[1]
        site.variables["backup"]["storage"]["s3"]["endpoint_url"] = "https://elsewhere.invalid"
        assert "mongodb_plan_id: the plan is now" in site.refused(plan_id=approved)


@pytest.mark.usefixtures("backup")
def test_wrong_keys_fail_the_run_with_the_storages_answer(site, minio):
    site.create("Secret", "wrong", stringData=dict.fromkeys(S3_KEYS, "mistaken"))
    with site.edited():
        site.variables["backup"]["storage"]["s3"]["credentials_secret"] = "wrong"
        output = site.fails()
    assert "403" in output and "PBM's earlier settings are back" in output
    assert take(site)
    site.run()
    assert listed(site)["latest"]


def test_a_drill_and_the_return_of_a_sharded_collection_stop_no_router(site, backup):
    uids, accounts = site.uids(), site.documents("mongos", "bank", "accounts")
    drilled = site.module("drill", {"name": backup})["drill"]
    assert (drilled["problems"], drilled["compared"]) == ([], True)
    assert site.documents("mongos", "bank", "accounts") == accounts
    site.mongo("mongos", {"drop": "accounts"}, "bank")
    with site.writer():
        restore(site, restore_from=backup, restore_namespaces="bank.accounts", allow_disruption="none")
    balances = [account["balance"] for account in site.documents("mongos", "bank", "accounts")]
    assert (len(balances), sum(balances), any(balances)) == (40, 0, True)
    keys = {found["_id"]: found["key"] for found in site.documents("cfg", "config", "collections")}
    assert keys["bank.accounts"] == {"_id": "hashed"}
    assert site.replaced_since(uids) == set()


@pytest.mark.usefixtures("backup")
def test_another_namespace_restores_from_the_bucket_alone_and_writes_nothing_there(site, new_site, minio):
    def fingerprint():
        script = FINGERPRINT.format(f"/data/{minio['bucket']}/tests/{site.namespace}")
        return kubectl("--namespace", "lab", "exec", "minio", "--", "bash", "-c", script)

    site.remove()
    target = sharded(new_site, minio, "copy", own_keys=False)
    target.run()
    before = fingerprint()
    assert "There is no finished backup in folder nowhere/db" in failed_restore(
        target, restore_from="latest", restore_source="nowhere/db"
    )
    target.mongo("mongos", {"createUser": "tester", "pwd": "staging", "roles": []})
    restore(target, restore_from="latest", restore_source=f"{site.namespace}/db", restore_users="false")
    assert target.mongo("mongos", {"usersInfo": "tester"})["users"]
    assert_consistent(target)
    assert listed(target)["backups"] == []
    assert fingerprint() == before
