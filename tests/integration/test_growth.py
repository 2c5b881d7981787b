"""Volumes grow, beside a writer."""

import re

import pytest

from integration.harness import IMAGE, eventually, lab_only, long, replset

pytestmark = lab_only
PODS = {"db-rs0-0", "db-rs0-1", "db-rs0-2"}


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site()
    site.run()
    return site


@pytest.fixture
def two_gibibytes(site):
    with site.arranged():
        site.rs0["storage"]["size"] = "2Gi"


def gibibytes(site, pod, path="/data/db"):
    return round(int(site.kubectl("exec", pod, "--", "df", "--output=size", "-BM", path).split()[1][:-1]) / 1024)


def template_size(site, name="db-rs0"):
    return site.get("statefulset", name)["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"]


def resize(site, behaviour, *pods):
    annotation = f"lab.invalid/resize={behaviour}" if behaviour else "lab.invalid/resize-"
    site.kubectl("annotate", "--overwrite", *(f"pvc/mongod-data-{pod}" for pod in pods), annotation)


def test_one_number_grows_every_volume_and_restarts_no_pod(site):
    uids = site.uids()
    with site.edited():
        site.rs0["storage"] = {"size": "1024Mi", "class": "standard"}
        assert site.run().changed == 0
    site.rs0["storage"]["size"] = "2Gi"
    with site.writer():
        site.run(allow_disruption="none")
    assert {gibibytes(site, pod) for pod in PODS} == {2}
    assert (site.uids(), template_size(site)) == (uids, "2Gi")
    assert site.run().changed == 0


@pytest.mark.usefixtures("two_gibibytes")
def test_a_shrink_a_new_class_and_a_quota_for_only_some_are_refused(site):
    site.create("ResourceQuota", "disks", spec={"hard": {"requests.storage": "8Gi"}})
    eventually(lambda: site.get("resourcequota", "disks")["status"].get("used"))
    for storage, message in [
        ({"size": "1Gi"}, "have 2Gi and cannot shrink to 1Gi"),
        ({"size": "2Gi", "class": "fixed"}, "have the class standard and cannot move to fixed"),
        ({"size": "3Gi"}, "ResourceQuota disks has 2Gi of requests.storage left"),
    ]:
        with site.edited():
            site.rs0["storage"] = storage
            assert message in site.refused()
    site.kubectl("delete", "resourcequota", "disks")


@pytest.mark.usefixtures("two_gibibytes")
def test_a_drivers_failure_is_reported_and_can_be_retried_smaller(site):
    resize(site, "fail", "db-rs0-1")
    site.rs0["storage"]["size"] = "4Gi"
    with site.writer():
        output = site.fails()
        assert "Claim mongod-data-db-rs0-1 did not grow to 4Gi" in output and "Event VolumeResizeFailed" in output
        assert template_size(site) == "2Gi"
        site.rs0["storage"]["size"] = "2500Mi"
        process = site.start()
        claim = "mongod-data-db-rs0-1"
        eventually(lambda: site.get("pvc", claim)["spec"]["resources"]["requests"]["storage"] == "2500Mi")
        resize(site, "round-up", "db-rs0-1")
        site.finish(process)
    assert site.get("pvc", claim)["status"]["capacity"]["storage"] == "3Gi"
    assert site.run().changed == 0


@long
def test_a_growth_killed_at_any_step_is_finished_by_the_next_run(site):
    uids = site.uids()
    site.rs0["storage"]["size"] = "5Gi"
    # The finalizer holds the run between the orphan-delete and the recreate.
    site.patch("statefulset", "db-rs0", {"metadata": {"finalizers": ["test.invalid/hold"]}})
    with site.writer():
        site.kill_at("grow claim mongod-data-db-rs0-1")
        site.expire_lock()
        resize(site, "fail", "db-rs0-2")  # Holds the next run in its wait.
        site.rs0["storage"]["size"] = "6Gi"
        site.kill_at("wait for mongod-data")
        site.expire_lock()
        resize(site, None, "db-rs0-2")
        with site.start() as process:
            eventually(lambda: site.get("statefulset", "db-rs0")["metadata"].get("deletionTimestamp"))
            eventually(lambda: "orphan" not in site.get("statefulset", "db-rs0")["metadata"]["finalizers"])
            process.kill()
        site.expire_lock()
        site.patch("statefulset", "db-rs0", {"metadata": {"finalizers": None}})
        assert site.all("statefulset") == {}
        assert "would finish recreating StatefulSet db-rs0" in site.run("--check").steps
        site.run(only="users")
    site.patch("statefulset", "db-rs0", {"metadata": {"finalizers": None}})
    assert (site.uids(), template_size(site)) == (uids, "6Gi")
    assert "db-rs0-saved-statefulset" not in site.all("configmap")
    site.rs0 |= {"size": 4, "overrides": {3: {"votes": 0}}}
    assert site.run().named("restart") == []
    assert {gibibytes(site, pod) for pod in site.all("pod")} == {6}


@long
def test_on_an_offline_class_members_restart_one_by_one(fresh):
    fresh.rs0["storage"]["class"] = "offline"
    fresh.run()
    primary, term = fresh.primary(), fresh.term()
    fresh.rs0["storage"]["size"] = "2Gi"
    # The resizer leaves this attempt's error on the claim after the next one has worked.
    resize(fresh, "fail", "db-rs0-1")
    assert "Claim mongod-data-db-rs0-1 did not grow" in fresh.fails()
    resize(fresh, None, "db-rs0-1")
    stale = {"ControllerResizeError", "FileSystemResizePending"}
    eventually(
        lambda: stale <= {item["type"] for item in fresh.get("pvc", "mongod-data-db-rs0-1")["status"]["conditions"]}
    )
    with fresh.writer():
        restarted = fresh.run().named("restart")
    assert (sorted(restarted), restarted[-1], fresh.term()) == (sorted(PODS), primary, term + 1)
    assert ({gibibytes(fresh, pod) for pod in PODS}, template_size(fresh)) == ({2}, "2Gi")


@long
def test_a_restart_that_the_approved_plan_lacks_needs_a_new_plan(fresh):
    def approved():
        return re.search(r"plan (\w+): ", fresh.run("--check").output)[1]

    fresh.variables["allow_unsafe"] = True
    fresh.rs0 = replset(size=1, storage={"size": "1Gi", "class": "offline"})
    fresh.run()
    fresh.rs0["storage"]["size"], uids = "2Gi", fresh.uids()
    assert "restarts that the plan in mongodb_plan_id did not have: plan again" in fresh.fails(plan_id=approved())
    assert fresh.replaced_since(uids) == set()
    fresh.run(plan_id=approved())
    assert gibibytes(fresh, "db-rs0-0") == 2


@long
def test_a_set_with_an_arbiter_takes_its_second_member_recovers_from_a_full_disk_and_autoscales(fresh):
    def crashes_on_a_full_disk():
        """It takes more than one filling, since each start frees a journal file."""
        fresh.kubectl("exec", "db-rs0-1", "--", "bash", "-c", fill, check=False)
        down = "running" not in fresh.get("pod", "db-rs0-1")["status"]["containerStatuses"][0]["state"]
        return down and "No space left on device" in fresh.kubectl("logs", "db-rs0-1", check=False)

    probe = "bash /etc/operatorless/files/ready.sh 27017 tls"
    fill = f"{probe} || exit; rm -f /data/db/journal/WiredTigerPreplog.*; cat /dev/zero >>/data/db/ballast; kill 1"
    fresh.variables |= {"allow_unsafe": True, "replsets": [replset(size=1, arbiter={})]}
    fresh.run()
    fresh.rs0["size"] = 2
    fresh.run()
    members = fresh.members()
    assert [member["votes"] for member in members.values()] == [1, 1, 1]

    eventually(crashes_on_a_full_disk, 180)
    fresh.rs0["storage"] = {"size": "2Gi"}
    fresh.run(only="storage")
    assert (gibibytes(fresh, "db-rs0-1"), fresh.info()["healthy"]) == (2, True)

    fresh.rs0["storage"]["autoscale"] = {"threshold": 95, "step": "2Gi", "max": "3Gi"}
    assert fresh.run(only="storage").changed == 0
    fresh.rs0["storage"]["autoscale"]["threshold"] = 30
    fresh.run(only="storage")
    assert [gibibytes(fresh, pod) for pod in ("db-rs0-0", "db-rs0-1", "db-rs0-arbiter-0")] == [3, 3, 1]
    assert fresh.members() == members
    assert fresh.run().changed == 0


@long
def test_the_module_grows_a_statefulset_that_is_not_ours(fresh):
    def claim(name, storage_class):
        request = {"requests": {"storage": "1Gi"}}
        spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": storage_class, "resources": request}
        return {"metadata": {"name": name}, "spec": spec}

    def grow(template, *arguments, **options):
        volume = {"statefulset": "web", "claim_template": template, "size": "2Gi"}
        return fresh.module("pvc_expansion", {"namespace": fresh.namespace, "volumes": [volume], **options}, *arguments)

    classes = {"data": "standard", "cache": "offline", "logs": "fixed"}
    mounts = [{"name": name, "mountPath": f"/{name}"} for name in classes]
    container = {"name": "web", "image": IMAGE, "command": ["sleep", "infinity"], "volumeMounts": mounts}
    spec = {
        "replicas": 2,
        "selector": {"matchLabels": {"app": "web"}},
        "template": {
            "metadata": {"labels": {"app": "web"}},
            "spec": {"containers": [container], "terminationGracePeriodSeconds": 0},
        },
        "volumeClaimTemplates": [claim(*pair) for pair in classes.items()],
    }
    fresh.create_namespace().create("StatefulSet", "web", "apps/v1", spec=spec)
    eventually(lambda: len(fresh.ready()) == 2)
    fresh.kubectl("scale", "statefulset", "web", "--replicas=1")
    eventually(lambda: len(fresh.all("pod")) == 1)
    uids, before = fresh.uids(), fresh.versions()

    assert "It has: data, cache, logs" in grow("nonesuch")["msg"]
    assert "StorageClass fixed does not have allowVolumeExpansion" in grow("logs")["msg"]
    fresh.kubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")
    assert "storageclass that provisions the pvc must support resize" in grow("logs", impersonate_user="editor")["msg"]
    assert "2Gi" in grow("data", "--check", "--diff")["diff"][0]["after"]
    assert fresh.versions() == before

    assert grow("data", impersonate_user="editor")["restart_needed"] == []
    assert (gibibytes(fresh, "web-0", "/data"), template_size(fresh, "web")) == (2, "2Gi")
    assert fresh.get("pvc", "data-web-1")["spec"]["resources"]["requests"]["storage"] == "2Gi"
    assert not grow("data")["changed"]
    assert grow("cache", timeout=6)["restart_needed"] == ["web-0"]
    assert fresh.uids() == uids
