"""A replica set becomes sharded in place."""

import pytest

from integration.harness import lab_only, long, replset, with_pbm
from integration.shop import assert_stocked, restore, stock, take, with_backups

pytestmark = [lab_only, long, pytest.mark.timeout(2400)]


@pytest.mark.parametrize("killed", [False, True], ids=["whole", "killed"])
def test_it_keeps_its_data_its_users_and_its_clients(fresh, killed):
    site = fresh.confined()
    site.variables |= {"users": [{"name": "shop", "roles": ["readWrite@app"]}], "default_write_concern": "majority"}
    site.run()
    site.keep("kept")
    site.mongo("rs0", {"createRole": "looking", "privileges": [], "roles": [{"role": "read", "db": "app"}]})
    site.mongo("rs0", {"createUser": "byhand", "pwd": "their-own", "roles": ["looking"]})
    accounts = [{"_id": number, "balance": 0} for number in range(40)]
    site.mongo("rs0", {"insert": "accounts", "documents": accounts}, "bank")
    before = site.secret("db-shop-connection")

    del site.variables["default_write_concern"]
    site.variables |= {"config_server": {"size": 1, "storage": {"size": "1Gi"}}, "mongos": {"size": 1}}
    assert "-e mongodb_confirm=db" in site.refused()
    assert "is still a replica set" in site.refused(playbook="restart", confirm="db")
    planned = site.run("--check", confirm="db")
    assert "every client must connect to" in " ".join(planned.output.split())
    with site.writer(secret=before), site.writer("transfer"):
        for step in ("becomes sharded", "initiate", "restart db-rs0", "copy the users", "as shard") * killed:
            site.kill_at(step, confirm="db")
            site.expire_lock()
            assert site.secret("db-shop-connection") == before
        done = site.finish(site.start(**{} if killed else {"confirm": "db"}), seconds=900)
    if not killed:
        would = {step.removeprefix("would ") for step in planned.steps}
        assert {step for step in done.steps if not step.startswith(("wait ", "still "))} == would

    after = site.secret("db-shop-connection")
    assert "db-mongos" in after["connectionStringStandard"] and after["password"] == before["password"]
    theirs = after["connectionStringStandard"].replace(f"shop:{after['password']}", "byhand:their-own")
    assert site.login(secret=after | {"connectionStringStandard": theirs}) == ["looking@admin", "read@app"]
    assert site.documents("mongos", "app", "kept") == [{"_id": "kept"}]
    assert site.mongo("mongos", {"getDefaultRWConcern": 1})["defaultWriteConcernSource"] == "global"
    assert site.run().changed == 0 and site.status()[1]["db"]["state"] == "ok"

    site.variables["replsets"].append(replset(name="rs1", size=1))
    with site.writer(user="shop"):
        assert "With a second shard" in site.run().output
        site.mongo("mongos", {"shardCollection": "app.more", "key": {"_id": "hashed"}})


@with_pbm
def test_backups_go_on_beside_a_delayed_member_and_after_the_conversion(fresh):
    site = with_backups(fresh.confined(), "pbm")
    site.rs0 = replset(size=1, hidden={"secondary_delay_secs": 3600})
    site.run()
    stock(site)
    take(site)
    site.variables |= {"config_server": {"size": 1, "storage": {"size": "1Gi"}}, "mongos": {"size": 1}}
    assert "Earlier backups restore only" in " ".join(site.finish(site.start(confirm="db"), seconds=900).output.split())
    name = take(site)  # At once: the agents are new, and the shard's last write changed their role.
    assert site.run().changed == 0
    site.mongo("mongos", {"dropDatabase": 1}, "shop")
    restore(site, restore_from=name, restore_skip="rehearsal")
    assert_stocked(site, "mongos")
    assert site.status()[1]["db"]["state"] == "ok"
