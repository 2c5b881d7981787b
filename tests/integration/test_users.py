"""Users and roles on a replica set, and the end of its life."""

import pytest

from integration.commands import run_examples
from integration.harness import lab_only, replset

pytestmark = lab_only
AWKWARD = "p@ss/w\u00f6rd:?#% \u2168{x"
REPORTER = {"name": "reporter", "db": "shop", "roles": ["read"]}
REPORTER["privileges"] = [{"resource": {"cluster": True}, "actions": ["serverStatus"]}]


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site(replsets=[replset(size=1)], roles=[REPORTER | {"db": "admin"}]).confined()
    site.create("Secret", "from-file", stringData={"password": "correct horse\n"})
    site.variables["users"] = [
        {"name": "app_rw", "db": "app", "roles": ["readWrite"]},
        {"name": "app-rw", "roles": ["readWrite@app", "reporter"], "password": AWKWARD},
        {"name": "App", "roles": [{"role": "read", "db": "app"}], "password_secret_ref": {"name": "from-file"}},
    ]
    site.quietly()
    return site


def secret_of(site, user):
    (found,) = [site.secret(name) for name in site.all("secret") if site.secret(name).get("username") == user]
    return found


def test_similar_names_get_a_secret_each_that_a_driver_can_use(site):
    assert site.login(secret=secret_of(site, "app_rw")) == ["readWrite@app"]
    assert site.login("app-rw") == ["read@admin", "readWrite@app", "reporter@admin"]
    assert site.login(secret=secret_of(site, "App")) == ["read@app"]
    assert secret_of(site, "App")["password"] == "correct horse"
    before = site.versions()
    assert site.run().changed == 0
    assert site.versions() == before


def test_commands_need_no_password_and_change_only_once(site):
    assert run_examples(site, sharded=False) == [[True, True], [False, False]]
    create = {"command": {"createUser": "once", "pwd": "correct horse", "roles": []}}
    assert site.module("command", create, "--check")["changed"]
    assert not site.mongo("rs0", {"usersInfo": "once"})["users"]
    documents = [{"_id": number, "at": {"$date": "2030-01-01T00:00:00Z"}} for number in range(1200)]
    insert = {"database": "store", "command": {"insert": "many", "documents": documents}}
    assert site.module("command", insert)["reply"]["n"] == 1200
    assert "E11000 duplicate key" in site.module("command", insert)["msg"]
    too_many = {"update": "many", "updates": [{"q": {"_id": 0}, "u": documents[0]}], "writeConcern": {"w": 9}}
    unmet = site.module("command", {"database": "store", "command": too_many})["msg"]
    assert "write concern: Not enough data-bearing nodes (code 100). It may have taken" in unmet
    copy = {"aggregate": "many", "pipeline": [{"$out": "copied"}]}
    unmet = site.module("command", {"database": "store", "command": copy | {"writeConcern": {"w": 9}}})["msg"]
    assert "aggregate on db-rs0-0 did not meet its write concern" in unmet
    copied = site.module("command", {"database": "store", "command": copy})
    assert (copied["changed"], copied["reply"], copied["documents"]) == (True, {"ok": 1}, [])
    assert len(site.documents("rs0", "store", "copied")) == 1200
    assert "sorted the keys" in site.module("command", {"command": {"filter": {}, "find": "many"}})["msg"]
    found = site.module(
        "command", {"database": "store", "command": '{"find": "many"}', "target": "db-rs0-0"}, "--check"
    )
    assert (found["documents"], found["changed"]) == (documents, False)


def test_a_new_password_changes_once_and_the_old_one_stops_working(site):
    old = secret_of(site, "app-rw")
    site.variables["users"][1]["password"] = "another secret"
    assert site.quietly(only="users").named("correct the password of user") == ["app-rw"]
    assert site.login(secret=old) == 18
    assert site.login("app-rw") != 18
    assert site.run().changed == 0


def test_changes_by_hand_are_put_back_and_other_users_are_left_alone(site):
    site.mongo("rs0", {"updateUser": "app_rw", "pwd": "by hand", "roles": ["dbOwner"]}, "app")
    site.mongo("rs0", {"updateRole": "reporter", "privileges": []})
    site.mongo("rs0", {"createUser": "theirs", "pwd": "their own", "roles": []})
    with site.edited():
        site.variables["users"].append({"name": "theirs"})
        assert "set adopt: true" in site.refused()
        site.variables["users"][-1] = {"name": "new", "roles": ["readwrite@app"]}
        assert "Did you mean 'readWrite'" in site.refused()
    site.variables["users"][2]["state"] = "absent"
    site.variables["users"].append({"name": "theirs", "state": "absent"})
    steps = site.run().steps
    assert "correct the privileges of role reporter on db-rs0" in steps
    assert site.login(secret=secret_of(site, "app_rw")) == ["readWrite@app"]
    names = {user["user"] for user in site.documents("rs0", "admin", "system.users")}
    assert names == {"admin", "monitor", "app_rw", "app-rw", "theirs"}
    assert len([name for name in site.all("secret") if name.endswith("connection")]) == 4


def test_lost_secrets_are_not_replaced_until_recover_is_confirmed(site):
    site.keep(1)
    old = secret_of(site, "admin")
    site.kubectl("delete", "secret", "--selector", "app.kubernetes.io/instance=db")
    assert "mongodb_recover=credentials" in site.refused()
    assert "mongodb_confirm" in site.refused(playbook="recover", recover="credentials")
    site.kill_at("delete Pod", playbook="recover", recover="credentials", confirm="db")
    site.expire_lock()
    site.quietly(playbook="recover", recover="credentials", confirm="db")
    assert site.login(secret=secret_of(site, "app_rw")) == ["readWrite@app"]
    assert site.login(secret=old | {"ca.crt": secret_of(site, "admin")["ca.crt"]}) == 18
    assert site.documents("rs0", "app", "kept") == [{"_id": 1}]
    assert site.run().changed == 0


def test_a_paused_cluster_has_no_pods_and_comes_back_with_its_data(site):
    site.keep(1)
    site.run(paused="true")
    assert site.all("pod") == {}
    assert site.run(paused="true").changed == 0
    for options in ({"playbook": "backup"}, {"playbook": "restore"}, {"playbook": "rotate", "rotate": "passwords"}):
        assert "db-rs0 is stopped" in site.refused(**options)
    assert "there is no primary to ask in db-rs0" in site.run().output
    assert site.documents("rs0", "app", "kept") == [{"_id": 1}]


def test_destroy_takes_only_the_confirmed_cluster_and_deploy_brings_its_data_back(site):
    site.keep(1)
    fleet = {"db": {}, "other": {"mongodb_users": [], "mongodb_roles": []}}
    site.run("--limit=other", hosts=fleet)
    site.create("ConfigMap", "db-theirs", metadata={"labels": {"app.kubernetes.io/instance": "db"}})
    assert "mongodb_deletion_protection" in site.refused(playbook="destroy", hosts=fleet, confirm="db")
    site.variables["deletion_protection"] = False
    assert "To go ahead" in site.refused(playbook="destroy", hosts=fleet, confirm="bd")
    others = {key: version for key, version in site.versions().items() if "other" in key[1]}
    site.quietly(playbook="destroy", hosts=fleet, confirm="db")
    left = site.versions()
    assert others.items() <= left.items()
    ours = {key for key in left.keys() - others.keys() if key[0] != "Secret" and "db" in key[1]}
    assert ours == {
        ("ConfigMap", "db-theirs"),
        ("ConfigMap", "db-mongodb-history"),
        ("ConfigMap", "db-mongodb-record"),
        ("PersistentVolumeClaim", "mongod-data-db-rs0-0"),
    }
    site.run()
    assert site.documents("rs0", "app", "kept") == [{"_id": 1}]
    assert site.login(secret=secret_of(site, "app_rw")) == ["readWrite@app"]
    site.run(playbook="destroy", hosts=fleet, confirm="db,other", destroy_volumes="true")
    assert {name for _kind, name in site.versions()} == {"db-theirs", "from-file", "default", "kube-root-ca.crt"}
