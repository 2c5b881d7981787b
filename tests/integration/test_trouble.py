"""A member in trouble is named with its cause, and the advice works."""

import json
import re
import time

import pytest

from integration import lookalikes
from integration.harness import Site, eventually, lab_only, long, replset
from integration.shop import load

pytestmark = [lab_only, long, pytest.mark.timeout(1500)]


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site(replsets=[replset(configuration={"replication": {"oplogSizeMB": 10}})]).confined()
    site.run()
    return site


def follow(site, advice):
    found = re.search(r"run the resync playbook with mongodb_members=(\S+) and mongodb_confirm=(\w+)", advice)
    site.run(playbook="resync", members=found[1], confirm=found[2])
    return found[1].split(",")


def problems(site):
    return " ".join(site.status()[1]["db"]["problems"])


def test_members_that_return_after_the_oplog_has_rolled_over(site):
    site.rs0["size"] = 1
    site.run()
    last = site.mongo("rs0", {"hello": 1})["lastWrite"]["opTime"]

    def rolled_over():
        time.sleep(5)  # The oplog is cut only after a checkpoint. To write at full speed until then fills the volume.
        load(site, 4)
        site.mongo("rs0", {"dropDatabase": 1}, "bulk")
        site.mongo("rs0", {"fsync": 1})
        with site.server("rs0") as primary:
            return primary.find("local", "oplog.rs", projection=["ts"], limit=1)[0]["ts"] > last["ts"]

    eventually(rolled_over, 300)
    site.rs0["size"] = 3
    output = site.fails(timeout=600)
    assert "too stale" in output and "raise mongodb_timeout" not in output and "too stale" in problems(site)
    assert follow(site, output) == ["db-rs0-1", "db-rs0-2"]
    site.run()
    assert site.status()[1]["db"]["state"] == "ok"


def test_a_member_whose_files_are_damaged(site):
    site.run()
    pod = min(site.ready() - {site.primary()})
    damage = "for file in /data/db/{WiredTiger,_mdb_catalog}.wt; do head -c 8192 /dev/urandom >$file; done"
    site.kubectl("exec", pod, "--", "bash", "-c", damage)
    site.kubectl("delete", "pod", pod, "--grace-period=1")
    eventually(lambda: "exitCode" in str(site.all("pod").get(pod)) and "deletionTimestamp" not in str(site.all("pod")))
    for _look in range(3):
        found = problems(site)
        assert "exited with status" in found and f"{pod} last said" in found and "portforward" not in found
    assert f"mongodb_members={pod}" in found
    output = site.fails()
    assert "nothing to change" not in output and "Output of container mongod" in output
    assert follow(site, output) == [pod] and site.run().changed == 0


def test_a_pod_that_a_finalizer_holds_and_a_primary_that_is_locked(site):
    site.run()
    pod = min(site.ready() - {site.primary()})
    site.patch("pod", pod, {"metadata": {"finalizers": ["example.com/keep"]}})
    output = site.fails(playbook="restart", members=pod, timeout=40)
    assert "the finalizer example.com/keep keeps it" in output
    command = re.search(r"run: kubectl -n \S+ (patch pod .*) -p '(.*)'", problems(site))
    site.kubectl(*command[1].split(), "-p", command[2])
    site.run()

    primary = site.primary()
    site.mongo(primary, {"fsync": 1, "lock": True})
    try:
        assert f"{primary} cannot run replSetStepDown, because somebody has locked it" in site.fails(
            playbook="switchover"
        )
    finally:
        site.mongo(primary, {"fsyncUnlock": 1})
    site.run(playbook="switchover")


def test_objects_that_were_copied_to_another_namespace(site, tmp_path):
    site.run()
    copy = Site(tmp_path, replsets=site.variables["replsets"], deletion_protection=False).create_namespace()
    try:
        items = json.loads(site.kubectl("get", "secret,configmap,serviceaccount,statefulset", "-o", "json"))["items"]
        ours = [one for one in items if "app.kubernetes.io/instance" in one["metadata"].get("labels", {})]
        kept = ("name", "labels", "annotations")
        lookalikes.apply(copy, [one | {"metadata": {k: one["metadata"].get(k) for k in kept}} for one in ours])
        eventually(lambda: len(copy.all("pod")) == 3)
        for playbook in ("deploy", "restart", "backup"):
            assert f"were copied from the namespace {site.namespace}" in copy.fails(playbook=playbook)
        assert "were copied from" in problems(copy)
        copy.run(playbook="destroy", confirm="db", destroy_volumes=True)
        assert not copy.all("statefulset,pvc")
    finally:
        copy.remove()


def test_a_deploy_beside_a_hand_written_statefulset_of_our_name(fresh):
    site, labels = fresh.create_namespace(), {"app": "mongo"}
    command = lookalikes.mongod("/data/db", None)
    template = lookalikes.pod_template(labels, "mongod", command, 999, {"mongod-data": "/data/db"})
    lookalikes.apply(
        site, [lookalikes.key_secret(), lookalikes.statefulset("db-rs0", "db-rs0", 1, template, ["mongod-data"])]
    )
    eventually(site.ready)
    output = site.refused()
    assert "the adopt playbook can take it over" in output and "recover" not in output
