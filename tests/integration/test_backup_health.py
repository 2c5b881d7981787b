"""What can go wrong while backups are taken, and what `status` says of it."""

import json
from datetime import UTC, datetime

import pytest

from integration.harness import eventually, lab_only, long, replset, with_pbm
from integration.shop import (
    S3_KEYS,
    await_window,
    count,
    failed_restore,
    health,
    in_storage,
    listed,
    load,
    moment,
    restore,
    take,
    with_backups,
)
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.backups.manifests.jobs import oplog_check

pytestmark = [long, lab_only]
EVERY_MINUTE = {"name": "often", "schedule": "* * * * *"}
# The hook holds mongodump up once it has begun, by a reader of its archive that waits for a file.
HELD = r"""mkdir /tmp/bin; cat >/tmp/bin/mongodump <<'END'
#!/bin/bash
archive=${*: -1}; set -o pipefail
/usr/bin/mongodump "${@:1:$#-1}" --archive |
  { head -c 1; touch /tmp/begun; until [[ -e /tmp/go ]]; do sleep 0.2; done; cat; } >"${archive#*=}"
END
chmod +x /tmp/bin/*; echo "PATH=/tmp/bin:$PATH" >>"$HOOK_ENV_FILE"
"""


@pytest.fixture(scope="module")
def dumped(new_site):
    site = with_backups(new_site(replsets=[replset(size=1, hidden={"votes": 0})], allow_unsafe=True), "mongodump")
    site.run()
    return site


def problems(site):
    return "\n".join(health(site)["problems"])


def test_a_member_that_is_behind_is_not_dumped_and_the_time_is_the_datas(dumped):
    dumped.keep(*range(500), w=2)
    assert dumped.run(playbook="backup").named("dump") == ["db-rs0-hidden-0"]
    with dumped.server("db-rs0-hidden-0") as hidden:
        hidden.run({"fsync": 1, "lock": True}, seconds=60)
        dumped.keep(*range(500, 1000))
        written = dumped.mongo("rs0", {"hello": 1})["lastWrite"]["lastWriteDate"].replace(tzinfo=UTC)
        outcome = dumped.run(playbook="backup")
        hidden.run({"fsyncUnlock": 1})
    assert (outcome.named("pass over"), outcome.named("dump")) == (["db-rs0-hidden-0"], ["db-rs0-0"])
    assert datetime.fromisoformat(listed(dumped)["backups"][-1]["time"]) >= written
    dumped.mongo("rs0", {"dropDatabase": 1}, "app")
    restore(dumped, restore_from="latest", restore_skip="way_back")
    assert count(dumped, "app", "kept") == 1000


@pytest.mark.parametrize("change", ["out", "time series"])
def test_a_dump_is_tried_again_after_a_change_that_its_oplog_cannot_carry(dumped, change):
    dumped.mongo("rs0", {"dropDatabase": 1}, "bulk")
    load(dumped, 40)
    dumped.mongo("rs0", {"create": "series", "timeseries": {"timeField": "at"}}, "bulk")
    dumped.mongo("rs0", {"insert": "series", "documents": [{"at": datetime(2026, 1, 1)}]}, "bulk")
    commands = {"out": {"aggregate": "series", "pipeline": [{"$out": "copy"}], "cursor": {}}}
    with dumped.edited():
        dumped.variables["backup"]["hook_script"] = {"script": HELD}
        dumped.run()
        with dumped.start(playbook="backup") as process:
            next(line for line in process.stdout if "dump db-rs0" in line)
            (job,) = (name for name, job in dumped.all("job").items() if job["status"].get("active"))
            wait = "until [[ -e /tmp/begun ]]; do sleep 0.2; done"
            dumped.kubectl("exec", f"job/{job}", "--", "bash", "-c", wait)
            dumped.mongo("rs0", commands.get(change, {"drop": "series"}) | {"writeConcern": {"w": 2}}, "bulk")
            dumped.kubectl("exec", f"job/{job}", "--", "touch", "/tmp/go")
            assert "make attempt 2" in dumped.finish(process).output
    dumped.run()
    drilled = dumped.module("drill", {})["drill"]
    assert (drilled["problems"], drilled["compared"]) == ([], True)


def test_a_backup_without_a_record_of_its_contents_is_rehearsed_and_restored(dumped):
    dumped.keep("old")
    name = take(dumped)
    strip = "rm contents.jsonl; sha256sum dump.archive.gz finished >SHA256SUMS"
    in_storage(dumped, f"cd db/{name}; {strip}")
    dumped.mongo("rs0", {"dropDatabase": 1}, "app")
    assert "because the backup has no record of its sizes" in restore(dumped, restore_from=name).output
    assert {"_id": "old"} in dumped.documents("rs0", "app", "kept")


def test_a_schedule_that_fails_or_stops_makes_the_cluster_unhealthy_until_a_backup_succeeds(dumped):
    with dumped.edited():
        dumped.variables["backup"] |= {"schedules": [EVERY_MINUTE], "hook_script": {"script": "echo no mount; exit 3"}}
        dumped.run()
        eventually(lambda: "no mount" in problems(dumped), 180)
        del dumped.variables["backup"]["hook_script"]
        dumped.run()
        eventually(lambda: health(dumped)["state"] == "ok", 240)
        dumped.patch("cronjob", "db-backup-often", {"spec": {"suspend": True}})
        eventually(lambda: "a backup is overdue" in problems(dumped), 240)
    dumped.run()


def test_recreated_objects_do_not_make_a_cluster_a_stranger_to_its_backups(fresh):
    fresh.rs0 = replset(size=1)
    with_backups(fresh, "mongodump", schedules=[{"name": "main", "schedule": "@yearly", "keep": 2}]).run()
    take(fresh)
    record = fresh.get("configmap", "db-mongodb-record")
    record["metadata"] = {key: record["metadata"][key] for key in ("name", "labels")}
    fresh.kubectl("replace", "--force", "-f", "-", stdin=json.dumps(record))
    assert fresh.run().changed == 0
    newest = take(fresh)
    assert fresh.module("restore", {"name": "latest", "confirm": "db", "skip": "way_back"})["backup"] == newest


def check_oplog(site):
    """What the CronJob behind the alert runs."""
    cluster = parse_cluster(site.variables | {"name": site.name})
    template = oplog_check(cluster, cluster.backup, suspended=False)["spec"]["jobTemplate"]["spec"]["template"]
    site.create("Pod", "check", spec=template["spec"])
    eventually(lambda: site.get("pod", "check")["status"]["phase"] in ("Succeeded", "Failed"))
    outcome = site.get("pod", "check")["status"]["phase"], site.kubectl("logs", "check")
    site.kubectl("delete", "pod", "check")
    return outcome


@pytest.fixture(scope="module")
def sliced(new_site):
    site = new_site(replsets=[replset(size=1, storage={"size": "2Gi"})]).create_namespace()
    with_backups(site, "minio", pitr={"interval": 5}).run()
    return site


@with_pbm
def test_a_collection_comes_back_as_it_was_at_a_moment_and_the_window_stays_whole(sliced):
    sliced.keep("before")
    when = moment()
    sliced.keep("after")
    sliced.mongo("rs0", {"insert": "other", "documents": [{"_id": "after"}]}, "app")
    await_window(sliced, when)
    marker = in_storage(sliced, "stat --format %y db/.pbm.init/xl.meta")
    assert sliced.module("drill", {"time": when})["drill"]["problems"] == []
    with sliced.writer():
        restore(sliced, restore_time=when, restore_namespaces="app.kept")
    assert sliced.documents("rs0", "app", "kept") == [{"_id": "before"}]
    assert sliced.documents("rs0", "app", "other") == [{"_id": "after"}]
    assert in_storage(sliced, "stat --format %y db/.pbm.init/xl.meta") == marker
    await_window(sliced, moment())
    status = health(sliced)
    assert (status["problems"], len(status["backup_windows"])) == ([], 1)


@with_pbm
def test_an_oplog_that_would_not_replay_is_found_out_before_the_drop(sliced):
    sliced.mongo("rs0", {"create": "checked", "validator": {"x": {"$type": "int"}}}, "app")
    documents = [{"_id": 1, "x": 1}, {"_id": 2, "x": "bypassed"}]
    sliced.mongo("rs0", {"insert": "checked", "documents": documents, "bypassDocumentValidation": True}, "app")
    await_window(sliced, when := moment())
    output = failed_restore(sliced, restore_time=when)
    assert "A write to app.checked at" in output and "Value" not in output and "No data was touched" in output
    assert sliced.documents("rs0", "app", "checked") == documents
    await_window(sliced, moment())


@with_pbm
def test_a_wrong_key_is_taken_back_and_one_that_stops_working_shows_with_the_storages_answer(sliced):
    sliced.create("Secret", "wrong", stringData=dict.fromkeys(S3_KEYS, "mistaken"))
    with sliced.edited():
        sliced.variables["backup"]["storage"]["s3"]["credentials_secret"] = "wrong"
        assert "PBM's earlier settings are back" in sliced.fails()
    await_window(sliced, moment())
    assert health(sliced)["state"] == "ok" and check_oplog(sliced)[0] == "Succeeded"
    revoked = {"$set": {"storage.s3.credentials.secret-access-key": "revoked"}}
    revoked["$currentDate"] = {"epoch": {"$type": "timestamp"}}
    sliced.mongo("rs0", {"update": "pbmConfig", "updates": [{"q": {"profile": None}, "u": revoked}]})
    sliced.kubectl("delete", "pod", "db-rs0-0")  # Its agent has the old key in a client that is open.
    found = eventually(lambda: "the oplog has not been saved" in (text := problems(sliced)) and text, 300)
    assert "403" in found
    phase, log = check_oplog(sliced)
    assert phase == "Failed" and "403" in log
