"""Claims that never had a volume, and the volume that PBM's agents would share."""

from contextlib import nullcontext

import pytest

from plugins.module_utils._base.data import merged
from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._features.backups.plan.backups import require_deployed
from plugins.module_utils._features.backups.plan.volume import ProveVolume, plan_backup_volume
from plugins.module_utils._features.volumes.plan.recreation import Recreate
from plugins.module_utils._features.volumes.plan.unbound import DropClaim
from plugins.module_utils._model.kubernetes import meta
from plugins.module_utils._model.kubernetes.claims import resize_error
from plugins.module_utils._model.kubernetes.classes import default_class
from plugins.module_utils._model.record import read_record
from unit.namespace import Namespace, claim, cluster, plan, replset, resource, running, storage_class, texts

CLAIM, PODS = "PersistentVolumeClaim", ["db-rs0-0", "db-rs0-1", "db-rs0-2"]
PENDING = {"status": {"phase": "Pending"}}
BETA = "storageclass.beta.kubernetes.io/is-default-class"


def stored(name="standard", size="1Gi"):
    return replset(storage={"size": size, "class": name})


def waiting(last=None):
    """A first deploy whose claims are all Pending, or all but the `last`, which has these changes."""
    namespace = running(**stored()).add(storage_class("fast", default=False))
    (template,) = namespace.get("StatefulSet", "db-rs0")["spec"]["volumeClaimTemplates"]
    labels = namespace.get("Pod", PODS[0])["metadata"]["labels"]
    for pod in PODS:
        namespace.add(resource(CLAIM, f"mongod-data-{pod}", labels, spec=template["spec"]) | PENDING)
    return namespace.patch(CLAIM, f"mongod-data-{PODS[-1]}", last or {})


def replacing(namespace, **variables):
    return [step for step in plan(namespace, cluster(**variables)).steps if isinstance(step, Recreate | DropClaim)]


@pytest.mark.parametrize("wanted", [stored("fast"), stored(size="500Mi"), stored(size="2Gi")])
def test_claims_that_never_had_a_volume_are_replaced_after_their_template(wanted):
    assert [type(step) for step in replacing(waiting(), **wanted)] == [Recreate] + [DropClaim] * 3


def test_claims_that_only_wait_for_their_pods_are_left_alone():
    assert replacing(waiting(), **stored()) == []


@pytest.mark.parametrize(
    "last",
    [
        {"status": {"phase": "Bound"}, "spec": {"volumeName": "pv"}},
        {"status": {"phase": "Lost"}},
        {"spec": {"volumeName": "chosen"}},
        {"spec": {"dataSource": {"kind": "VolumeSnapshot", "name": "monday"}}},
        {"spec": {"selector": {"matchLabels": {"disk": "old"}}}},
        {"metadata": {"labels": None}},
        {"metadata": {"annotations": {meta.SET_ID: "rs0"}}},
    ],
)
def test_one_claim_that_may_have_data_or_is_not_ours_refuses_another_class(last):
    with pytest.raises(InputError, match="cannot move to fast"):
        replacing(waiting(last), **stored("fast"))


def crowded(last=None):
    """A first deploy whose last pod fits on no node."""
    unschedulable = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
    namespace = waiting(last).patch("Pod", PODS[-1], {"status": {"phase": "Pending", **unschedulable}})
    return namespace.patch("ConfigMap", "db-mongodb-record", {"data": {"id.rs0": None}})


def shrinking(namespace):
    return texts(plan(namespace, cluster(**replset(size=1, storage={"size": "1Gi", "class": "standard"}))).steps)


def test_a_first_deploy_that_did_not_fit_sheds_its_surplus_before_it_waits_for_anyone():
    steps = shrinking(crowded())
    assert steps.index("scale db-rs0 from 3 to 1") < steps.index("wait for db-rs0-0 to start")
    assert "record the replica set's ID on the claims of db-rs0-0" in steps


def test_a_surplus_claim_with_a_volume_is_not_taken_for_empty():
    with pytest.raises(Refusal, match="mongod-data-db-rs0-2 may hold an earlier replica set"):
        shrinking(crowded({"status": {"phase": "Bound"}, "spec": {"volumeName": "pv"}}))


def test_a_set_that_was_initiated_waits_for_its_surplus_which_may_hold_the_only_copy():
    steps = shrinking(crowded().patch("ConfigMap", "db-mongodb-record", {"data": {"id.rs0": "rs0"}}))
    assert steps.index(f"wait for {', '.join(PODS)} to start") < steps.index("scale db-rs0 from 3 to 1")


def test_the_beta_annotation_marks_a_default_class_and_the_newest_default_wins():
    def marked(name, year):
        metadata = {"annotations": {BETA: "true"}, "creationTimestamp": f"{year}-01-01T00:00:00Z"}
        return merged(resource("StorageClass", name), {"metadata": metadata})

    assert plan(Namespace(marked("gp2", 2019)), cluster()).steps
    assert default_class(Namespace(marked("gp2", 2019), marked("gp3", 2024))) == "gp3"


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        ("NodeResizePending", ""),
        ("NodeResizeInProgress", ""),
        ("NodeResizeInfeasible", "NodeResizeInfeasible"),
        ("ControllerResizeInProgress", "ControllerResizeError: rate exceeded"),
    ],
)
def test_a_controllers_error_counts_only_while_the_controller_has_the_claim(stage, expected):
    error = {"type": "ControllerResizeError", "status": "True", "message": "rate exceeded"}
    assert resize_error(claim("data", conditions=[error], allocatedResourceStatuses={"storage": stage})) == expected


def with_pbm(namespace, **volume):
    return as_recorded(namespace, cluster(backup={"storage": {"volume": {"size": "1Gi", **volume}}}))


def test_pbms_volume_is_tried_before_any_member_mounts_it_and_not_afterwards():
    namespace = running()
    steps = plan(namespace, with_pbm(namespace)).steps
    (tried,) = (index for index, step in enumerate(steps) if isinstance(step, ProveVolume))
    assert tried < min(index for index, step in enumerate(steps) if "StatefulSet" in step.text)
    namespace.carry_out(steps).patch(CLAIM, "db-backups", {"status": {"phase": "Bound"}})
    assert plan_backup_volume(namespace, with_pbm(namespace)) == []


def test_a_backup_claim_that_never_bound_gives_way_to_another_class():
    namespace = running().add(storage_class("nfs", default=False))
    namespace.carry_out(plan_backup_volume(namespace, with_pbm(namespace))).patch(CLAIM, "db-backups", PENDING)
    drop, create, probe = plan_backup_volume(namespace, with_pbm(namespace, **{"class": "nfs"}))
    assert (type(drop), create.wanted["spec"]["storageClassName"], type(probe)) == (DropClaim, "nfs", ProveVolume)


def test_a_volume_for_one_node_serves_pbm_only_where_the_members_share_a_node():
    namespace = running()
    for pod in PODS:
        namespace.patch("Pod", pod, {"spec": {"nodeName": "laptop"}})
    spec = with_pbm(namespace, access_mode="ReadWriteOnce")
    assert isinstance(plan_backup_volume(namespace, spec)[-1], ProveVolume)
    with pytest.raises(InputError, match="serves one node at a time"):
        plan_backup_volume(namespace.patch("Pod", PODS[0], {"spec": {"nodeName": "other"}}), spec)


@pytest.mark.parametrize(
    ("options", "may_read_nodes", "refused"),
    [
        ({}, True, True),
        ({"node_selector": {"os": "linux"}}, True, True),
        ({"anti_affinity": "required"}, False, True),
        ({"node_selector": {"host": "a"}}, True, False),
        ({"size": 1}, True, False),
    ],
)
def test_a_first_deploy_refuses_that_volume_where_the_members_will_spread(options, may_read_nodes, refused):
    nodes = [resource("Node", name, {"os": "linux", "host": name}) for name in "abc"]
    namespace = Namespace(storage_class(), *nodes, forbidden=() if may_read_nodes else ["Node"])
    backup = {"storage": {"volume": {"size": "1Gi", "access_mode": "ReadWriteOnce"}}}
    with pytest.raises(InputError, match="serves one node at a time") if refused else nullcontext():
        steps = plan_backup_volume(namespace, as_recorded(namespace, cluster(backup=backup, **replset(**options))))
        assert isinstance(steps[-1], ProveVolume)


def test_a_new_default_class_stops_no_dump_to_a_claim_that_waits_for_its_first():
    backup = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}
    namespace, spec = running(backup=backup), cluster(backup=backup)
    namespace.patch(CLAIM, "db-backups", PENDING | {"spec": {"storageClassName": "former"}})
    assert isinstance(plan_backup_volume(namespace, spec)[0], DropClaim)
    assert require_deployed(namespace, spec, read_record(namespace, spec)) is spec.backup
