"""Backups of a replica set with Percona Backup for MongoDB."""

import json
from datetime import datetime

import pytest

from integration.harness import eventually, long, replset, with_pbm
from integration.shop import (
    FINGERPRINT,
    assert_stocked,
    await_window,
    failed_restore,
    listed,
    moment,
    restore,
    states,
    stock,
    take,
)

pytestmark = [with_pbm, long]
IMAGE = "lab.invalid/pbm:2"
SHARED = {"size": "1Gi", "class": "shared"}
HOOK = {"script": "echo 'hook: agent'"}


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site(replsets=[replset(size=2, arbiter={}, hidden={"votes": 0})], allow_unsafe=True)
    site.run()
    stock(site)
    site.variables["backup"] = {"image": IMAGE, "storage": {"volume": {"size": "1Gi"}}, "pitr": {"interval": 5}}
    assert "no member was changed" in site.fails()
    site.variables["backup"] |= {"storage": {"volume": SHARED}, "hook_script": HOOK}
    site.run()
    site.when = None
    return site


def pbm(site, *arguments):
    """PBM's own command, with the agent's credentials."""
    uri = "mongodb://$MONGODB_USER:$(</etc/operatorless/access/password)@localhost/?$MONGODB_OPTIONS"
    script = f'PBM_MONGODB_URI="{uri}" pbm "$@" --out json'
    return json.loads(
        site.kubectl("exec", "db-rs0-0", "-c", "backup-agent", "--", "bash", "-c", script, "-", *arguments)
    )


def write_diary(site):
    """Writes on both sides of a moment, and waits until that moment can be restored."""
    site.mongo("rs0", {"insert": "notes", "documents": [{"_id": "before"}]}, "diary")
    site.when = moment()
    site.mongo("rs0", {"insert": "notes", "documents": [{"_id": "after"}]}, "diary")
    site.mongo("rs0", {"insert": "notes", "documents": [{"_id": "after"}]}, "newer")
    await_window(site, site.when)


def test_agents_run_beside_every_member_but_the_arbiter_and_cannot_write_to_the_data(site):
    members = {name: pod for name, pod in site.all("pod").items() if name.startswith("db-rs0-")}
    with_agent = {name for name, pod in members.items() if len(pod["spec"]["containers"]) == 2}
    assert with_agent == {"db-rs0-0", "db-rs0-1", "db-rs0-hidden-0"}
    assert "hook: agent" in site.kubectl("logs", "db-rs0-hidden-0", "-c", "backup-agent")
    (user,) = site.mongo("rs0", {"usersInfo": "operatorless-backup", "showPrivileges": True})["users"]
    writable = [
        item["resource"] for item in user["inheritedPrivileges"] if {"remove", "anyAction"} & {*item["actions"]}
    ]
    assert writable and all(resource.get("db") == "admin" for resource in writable)
    before = site.versions()
    assert site.run().changed == 0
    assert site.versions() == before


def test_a_dropped_database_comes_back(site):
    name = take(site)
    site.mongo("rs0", {"dropDatabase": 1}, "shop")
    restore(site, restore_from=name)
    assert_stocked(site)
    assert site.run().changed == 0


def test_a_point_in_time_holds_the_writes_before_it_and_none_after(site):
    write_diary(site)
    ours, theirs = listed(site), pbm(site, "list")
    assert [backup["name"] for backup in ours["backups"]] == [backup["name"] for backup in theirs["snapshots"]]
    starts = [datetime.fromisoformat(window["from"]).timestamp() for window in ours["windows"]]
    assert starts == sorted(found["range"]["start"] for found in theirs["pitr"]["ranges"])
    output = site.refused(playbook="restore", confirm="db", restore_time="2099-01-01T00:00:00Z")
    assert "outside the saved range" in output and ours["windows"][0]["from"] in output
    restore(site, restore_time=site.when)
    assert site.documents("rs0", "diary", "notes") == [{"_id": "before"}]
    assert site.documents("rs0", "newer", "notes") == []
    assert_stocked(site)


def test_a_backup_that_lacks_a_file_or_is_damaged_is_refused(site):
    older, newest = take(site), take(site)
    site.on_volume(
        "db-backups", f"cd {site.namespace}/db; rm {newest}/rs0/shop.orders*; truncate -s 99 {older}/rs0/shop.orders*"
    )
    assert f"Backup {newest} is not whole" in failed_restore(site, restore_from="latest")
    assert f"Backup {older} is damaged" in failed_restore(site, restore_from=older)
    assert_stocked(site)
    assert site.run().changed == 0


def test_after_a_backup_whose_agent_was_killed_the_next_one_completes(site):
    known = states(site).keys()
    with site.start(playbook="backup") as killed:
        lock = eventually(lambda: site.documents("rs0", "admin", "pbmLock"))[0]
        pod = lock["node"].partition(".")[0]
        script = "for name in /proc/*/comm; do [[ $(<$name) != pbm-agent ]] || kill -KILL $(cut -d/ -f3 <<<$name); done"
        site.kubectl("exec", pod, "-c", "backup-agent", "--", "bash", "-c", script)
        killed.kill()
    site.expire_lock()
    name = take(site)
    assert pod in site.ready()
    assert {state for other, state in states(site).items() if other not in {*known, name}} == {"failed"}
    assert listed(site)["latest"] == name


def test_a_failing_hook_fails_the_run_and_leaves_the_members_ready(site):
    with site.edited():
        site.variables["backup"]["hook_script"] = {"script": "echo no licence; exit 3"}
        output = site.fails()
    assert "no licence" in output and "status 3" in output
    assert len(site.ready()) == 4
    site.run()


def test_another_namespace_restores_a_point_in_time_from_the_volume_alone(site, fresh):
    if not site.when:
        take(site)  # The newest one may have been damaged.
        write_diary(site)
    del site.variables["backup"]
    site.run()
    assert [name for name in site.all("cronjob,configmap,secret,pvc") if "backup" in name or "agent" in name] == [
        "db-backups"
    ]
    assert all(len(site.get("pod", name)["spec"]["containers"]) == 1 for name in site.ready())
    fresh.create_namespace().take_volume(site, "db-backups")
    fresh.name, fresh.rs0 = "copy", replset(name="other", size=1)
    fresh.variables["backup"] = {"image": IMAGE, "storage": {"volume": {"claim_name": "db-backups"}}}
    fresh.variables["backup"]["schedules"] = [{"name": "often", "schedule": "* * * * *", "keep": 1}]
    fresh.run()
    before = fresh.on_volume("db-backups", FINGERPRINT.format(site.namespace))
    restore(fresh, restore_time=site.when, restore_source=f"{site.namespace}/db")
    assert fresh.documents("other", "diary", "notes") == [{"_id": "before"}]
    assert fresh.probe()["with_secret"] == "hello"
    assert fresh.run().changed == 0
    first = eventually(lambda: listed(fresh)["latest"], 150)
    eventually(lambda: first not in states(fresh), 200)
    assert listed(fresh)["latest"] > first
    assert fresh.on_volume("db-backups", FINGERPRINT.format(site.namespace)) == before
