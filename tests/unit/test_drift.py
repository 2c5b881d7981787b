"""Comparing our fields with live objects, and the plans for single objects and workloads."""

import pytest

from plugins.module_utils._base.data import MANAGER, merged
from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._features.statefulsets.manifests import build_workload
from plugins.module_utils._features.statefulsets.plan import plan_workloads
from plugins.module_utils._model.kubernetes.compare import differences, shaped_like
from plugins.module_utils._model.kubernetes.objects import ensure
from unit.namespace import OURS, Namespace, resource, texts

SERVICE = resource("Service", "web", OURS, spec={"clusterIP": "None", "publishNotReadyAddresses": True})
POD = {"serviceAccountName": "web", "containers": [{"name": "web", "image": "web:1"}]}
SPEC = {"replicas": 2, "podManagementPolicy": "Parallel", "template": {"metadata": {"labels": {"a": "b"}}, "spec": POD}}


@pytest.mark.parametrize(
    ("wanted", "live", "paths"),
    [
        ({"a": {"b": 1}}, {"a": {"b": 1, "defaulted": 2}}, []),
        ({"a": {"b": 1}}, {"a": {"b": 2}}, ["a.b"]),
        ({"a": {"b": 1}}, {}, ["a"]),
        ({"readOnly": False, "args": [], "value": ""}, {}, []),
        ({"automountServiceAccountToken": False}, {}, ["automountServiceAccountToken"]),
        ({"limits": {"cpu": 0.5, "memory": "1024Mi"}}, {"limits": {"cpu": "500m", "memory": "1Gi"}}, []),
        ({"limits": {"cpu": "0.3333"}}, {"limits": {"cpu": "334m"}}, []),
        ({"limits": {"memory": "1G"}}, {"limits": {"memory": "1Gi"}}, ["limits.memory"]),
        ({"value": "1024Mi"}, {"value": "1Gi"}, ["value"]),
        ({"containers": [{"name": "a"}]}, {"containers": [{"name": "injected"}, {"name": "a"}]}, []),
        ({"env": [{"name": "A", "value": "1"}]}, {"env": [{"name": "A", "value": "2"}]}, ["env[A].value"]),
        ({"env": [{"name": "A"}]}, {"env": [{"name": "B"}]}, ["env[A]"]),
        ({"command": ["a"]}, {"command": ["a", "b"]}, ["command"]),
    ],
)
def test_only_our_own_fields_can_drift(wanted, live, paths):
    assert differences(wanted, live) == paths


def test_a_diff_leaves_out_what_others_added():
    live = {"status": {}, "containers": [{"name": "injected"}, {"name": "a", "image": "old", "tty": False}]}
    wanted = {"containers": [{"name": "a", "image": "new"}]}
    assert shaped_like(live, wanted) == {"containers": [{"name": "a", "image": "old"}]}


def holding(wanted):
    return Namespace().carry_out(ensure(Namespace(), "db", wanted))


def test_an_object_is_written_again_only_for_drift_or_a_dropped_field():
    namespace = holding(SERVICE).patch("Service", "web", {"metadata": {"labels": {"theirs": "x"}}})
    assert ensure(namespace, "db", SERVICE) == []
    fewer = SERVICE | {"spec": {"clusterIP": "None"}}
    assert texts(ensure(namespace, "db", fewer)) == ["update Service web: fields no longer set"]
    namespace.patch("Service", "web", {"spec": {"publishNotReadyAddresses": False}})
    assert texts(ensure(namespace, "db", SERVICE)) == ["update Service web: publishNotReadyAddresses"]


@pytest.mark.parametrize(
    ("patch", "says"),
    [
        ({"metadata": {"labels": {"app.kubernetes.io/instance": "other"}}}, "someone else .*instance=other"),
        ({"metadata": {"ownerReferences": [{"kind": "Operator", "name": "x", "controller": True}]}}, "Operator x"),
        ({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}, "being deleted"),
        ({"spec": {"clusterIP": "10.0.0.1"}}, "spec.clusterIP cannot be changed"),
    ],
)
def test_an_object_that_cannot_be_ours_is_refused(patch, says):
    with pytest.raises(Refusal, match=f"Service web.*{says}"):
        ensure(holding(SERVICE).patch("Service", "web", patch), "db", SERVICE)


def test_a_secrets_stamp_says_nothing_of_its_values():
    stamps = [holding(resource("Secret", "s", OURS, data={"key": value})).get("Secret", "s") for value in "ab"]
    assert stamps[0]["metadata"] == stamps[1]["metadata"]


def steps(namespace, *entries):
    entries = [merged({"name": "web", "spec": SPEC}, entry) for entry in entries or [{}]]
    return plan_workloads(namespace, "db", [build_workload("db", entry, "statefulsets[0]") for entry in entries])


def running(*entries):
    return Namespace().carry_out(steps(Namespace(), *entries))


def test_a_workloads_companions_come_first():
    assert texts(steps(Namespace())) == ["create ServiceAccount web", "create Service web", "create StatefulSet web"]


@pytest.mark.parametrize(
    ("entry", "new_pods"),
    [
        ({}, []),
        ({"spec": {"replicas": 5}, "hold_replicas": True}, []),
        ({"spec": {"replicas": 5}}, [False]),
        ({"annotations": {"a": "b"}}, [False]),
        ({"spec": {"template": {"spec": {"containers": [{"name": "web", "image": "web:2"}]}}}}, [True]),
        ({"spec": {"template": {"spec": {"containers": [{"name": "web"}]}}}}, [True]),
    ],
)
def test_only_a_template_change_needs_new_pods(entry, new_pods):
    assert [step.new_pods for step in steps(running(), entry)] == new_pods


A, B, ADDED = ({"key": key, "operator": "Exists"} for key in ("a", "b", "added"))
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def placed(*tolerations, terms=(A,)):
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": list(terms)}]}}}
    pod = {"affinity": affinity} | ({"tolerations": list(tolerations)} if tolerations else {})
    return {"spec": {"template": {"spec": pod}}}


@pytest.mark.parametrize(
    ("stored", "manager", "wanted", "new_pods"),
    [
        pytest.param(placed(A, B, ADDED), MANAGER, placed(A, B), [], id="appended"),
        pytest.param(placed(ADDED, B, A), MANAGER, placed(A, B), [], id="put first"),
        pytest.param(placed(B, A), MANAGER, placed(A, B), [], id="sorted"),
        pytest.param(placed(A, B, terms=(A, ADDED)), MANAGER, placed(A, B), [], id="affinity"),
        pytest.param(placed(A, B, ADDED), "kubectl-edit", placed(A, B), [True], id="added by hand"),
        pytest.param(placed(A, B, terms=(B,)), "kubectl-edit", placed(A, B), [True], id="affinity by hand"),
        pytest.param(placed(A, B, ADDED), MANAGER, placed(A), [True], id="one left the inventory"),
        pytest.param(placed(A, B, ADDED), MANAGER, placed(), [True], id="all left the inventory"),
    ],
)
def test_what_admission_adds_to_placement_is_no_drift(stored, manager, wanted, new_pods):
    pod = {"f:tolerations": {}, "f:affinity": {"f:nodeAffinity": {f"f:{REQUIRED}": {}}}}
    owners = [{"manager": manager, "fieldsV1": {"f:spec": {"f:template": {"f:spec": pod}}}}]
    namespace = running(placed(A, B)).patch("StatefulSet", "web", stored | {"metadata": {"managedFields": owners}})
    assert [step.new_pods for step in steps(namespace, wanted)] == new_pods


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("serviceName", "other"),
        ("podManagementPolicy", None),
        ("selector", {"matchLabels": {"a": "c"}}),
        ("volumeClaimTemplates", [{"metadata": {"name": "data"}}]),
    ],
)
def test_an_immutable_field_in_the_way_is_named(field, value):
    with pytest.raises(Refusal, match=f"spec.{field} cannot be changed"):
        steps(running(), {"spec": {field: value}})


def test_an_account_that_is_not_ours_to_create_must_exist():
    with pytest.raises(Refusal, match="ServiceAccount web, which does not exist"):
        steps(Namespace(), {"service_account": {"create": False}})


def test_removal_keeps_what_another_statefulset_shares():
    namespace = running({}, {"name": "worker"})
    namespace.carry_out(steps(namespace, {"state": "absent"}))
    assert sorted(namespace.items) == [("Service", "worker"), ("ServiceAccount", "web"), ("StatefulSet", "worker")]
