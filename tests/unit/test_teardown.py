"""Pausing a cluster, and destroying it."""

import pytest

from plugins.module_utils._base.data import merged, name_of
from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.plan.teardown import plan_destroy, plan_stray_history
from plugins.module_utils._features.accounts.plan.passwords import plan_passwords
from plugins.module_utils._model.steps import Delete, Scale, Wait
from unit.namespace import EVERY_KIND, NOW, OURS, Namespace, claim, cluster, plan, resource, running

BACKUP = {"storage": {"volume": {"size": "1Gi"}}, "schedules": [{"name": "nightly", "schedule": "@daily"}]}
VARIABLES = EVERY_KIND | {"backup": BACKUP, "member_defaults": {"hook_script": {"script": "true"}}}
SPEC, CLAIM, RECORD = cluster(**VARIABLES), "PersistentVolumeClaim", ("ConfigMap", "db-mongodb-record")
BESIDE = {("StorageClass", "standard"), (CLAIM, "db-backups")}


@pytest.fixture
def namespace():
    """With data claims, and the Secret of a user that is no longer listed."""
    made = running(**VARIABLES)
    made.carry_out(plan_passwords(made, cluster(**VARIABLES, users=[{"name": "app"}]), NOW))
    for pod in made.names("Pod"):
        spec = made.get("StatefulSet", pod.rpartition("-")[0])["spec"]
        for template in spec.get("volumeClaimTemplates", []):
            labels = template["metadata"].get("labels", {}) | spec["selector"]["matchLabels"]
            made.add(claim(f"mongod-data-{pod}", labels=labels))
    return made


def destroyed(namespace, volumes):
    """What is left, but for the pods, which Kubernetes removes."""
    return {key for key in namespace.carry_out(plan_destroy(namespace, SPEC, volumes)).items if key[0] != "Pod"}


def of_kind(namespace, *kinds):
    return {key for key in namespace.items if key[0] in kinds}


def test_a_pause_stops_schedules_then_routers_then_shards_then_config_servers(namespace):
    suspension, *steps = plan(namespace, cluster(**VARIABLES, paused=True)).steps
    assert suspension.text == "suspend CronJob db-backup-nightly"
    assert [step.text if isinstance(step, Scale) else type(step) for step in steps] == [
        *("stop db-mongos", Wait),
        *("stop db-rs0", "stop db-rs0-hidden", "stop db-rs0-nv", "stop db-rs0-arbiter", Wait),
        *("stop db-cfg", Wait),
    ]


def test_a_stopped_cluster_stays_so_and_starts_only_with_its_image():
    stopped = running(image="mongo:7.0").patch("StatefulSet", "db-rs0", {"spec": {"replicas": 0}})
    stopped = Namespace(*(item for item in stopped.items.values() if item["kind"] != "Pod"))
    assert plan(stopped, cluster(image="mongo:7.0", paused=True)).steps == []
    with pytest.raises(InputError, match=r"^mongodb_image: the cluster was stopped with mongo:7.0"):
        plan(stopped, cluster(image="mongo:8.0"))


def test_volumes_stay_with_the_secrets_and_the_record_that_open_them(namespace):
    expected = of_kind(namespace, "Secret", CLAIM) | BESIDE | {RECORD}
    assert not any(step.irreversible for step in plan_destroy(namespace, SPEC, False))
    assert destroyed(namespace, False) == expected


def test_only_backups_outlast_the_volumes_wherever_a_run_is_killed(namespace):
    steps = plan_destroy(namespace, SPEC, True)
    assert {step.live["kind"] for step in steps if step.irreversible} == {CLAIM, "Secret"}
    secrets = of_kind(namespace, "Secret")
    for step in steps:
        namespace.carry_out([step])
        assert of_kind(namespace, CLAIM) <= BESIDE or of_kind(namespace, "Secret") == secrets, step.text
        assert destroyed(namespace.fork(), True) == BESIDE, step.text


def test_nothing_is_deleted_before_every_pod_has_stopped(namespace):
    deletes = [isinstance(step, Delete) for step in plan_destroy(namespace, SPEC, True)]
    assert deletes == sorted(deletes) and not deletes[0]


def test_what_is_not_the_clusters_stays(namespace):
    labels = namespace.get(*RECORD)["metadata"]["labels"]
    controlled = {"metadata": {"ownerReferences": [{"controller": True, "kind": "Other", "name": "other"}]}}
    others = [
        resource("Secret", "db-monitor-connection"),
        resource("ServiceAccount", "db-mongodb"),
        resource("Secret", "own-certificate", labels),
        resource("ConfigMap", "made-by-a-general-module", OURS),
        resource("Service", "db-two-rs0", labels | {"app.kubernetes.io/instance": "db-two"}),
        claim("mongod-data-db-two-rs0-0", labels=labels | {"app.kubernetes.io/instance": "db-two"}),
        merged(resource("Service", "db-copy", labels), controlled),
    ]
    assert destroyed(namespace.add(*others), True) == BESIDE | {(item["kind"], name_of(item)) for item in others}


def test_a_volume_that_is_not_ours_to_delete_keeps_the_secrets(namespace):
    expected = of_kind(namespace, "Secret") | BESIDE | {RECORD, (CLAIM, "mongod-data-db-rs0-0")}
    assert destroyed(namespace.add(claim("mongod-data-db-rs0-0")), True) == expected


def test_the_history_of_a_running_cluster_that_has_lost_its_record_is_not_stray():
    history = resource("ConfigMap", "db-mongodb-history", OURS)
    namespace = running().add(history)
    del namespace.items["ConfigMap", "db-mongodb-record"]
    assert plan_stray_history(namespace, cluster()) == []
    del namespace.items["StatefulSet", "db-rs0"]
    assert [step.live for step in plan_stray_history(namespace, cluster())] == [
        namespace.get("ConfigMap", name_of(history))
    ]
