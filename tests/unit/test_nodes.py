"""Where pods go, and what is said and refused when a node is lost."""

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._features.members.plan.requests import request_for
from plugins.module_utils._features.members.plan.survey import Request, survey
from plugins.module_utils._model.kubernetes.placement import NODE, ZONE
from plugins.module_utils._model.reports import Report
from unit.namespace import claim, deployed, replset, resource
from unit.scene import PODS, Scene

LOST = "db-rs0-2"
PREFERRED, REQUIRED = (f"{word}DuringSchedulingIgnoredDuringExecution" for word in ("preferred", "required"))
OUT_OF_SERVICE = {"spec": {"taints": [{"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}]}}


def repulsion(statefulset="db-rs0", **options):
    pod = deployed(**replset(**options)).get("StatefulSet", statefulset)["spec"]["template"]["spec"]
    return pod.get("affinity", {}).get("podAntiAffinity", {})


def test_members_prefer_other_nodes_and_zones_and_so_fit_a_single_node():
    rules = repulsion()
    assert rules.keys() == {PREFERRED}
    assert {term["podAffinityTerm"]["topologyKey"] for term in rules[PREFERRED]} == {NODE, ZONE}


def test_required_is_for_nodes_and_never_for_zones():
    assert [term["topologyKey"] for term in repulsion(anti_affinity="required")[REQUIRED]] == [NODE]
    assert repulsion(anti_affinity="none") == {}


def test_a_voter_minds_other_voters_more_than_it_minds_a_hidden_member():
    def strongest(statefulset):
        return max(repulsion(statefulset, hidden={})[PREFERRED], key=lambda term: term["weight"])

    voter, hidden = strongest("db-rs0"), strongest("db-rs0-hidden")
    assert voter["weight"] > hidden["weight"]
    (left_out,) = voter["podAffinityTerm"]["labelSelector"]["matchExpressions"]
    assert (left_out["operator"], left_out["values"]) == ("NotIn", ["hidden", "nonvoting"])


def losing(node_ready="Unknown", reason=None, heard=False, may_read_nodes=True):
    """The node controller marks the pods of a silent node as not ready, with no reason."""
    scene = Scene()
    scene.namespace.may_read = lambda kind, name: may_read_nodes or kind != "Node"
    scene.namespace.add(resource("Node", "n2", status={"conditions": [{"type": "Ready", "status": node_ready}]}))
    scene.namespace.add(*(claim(f"mongod-data-{pod}") for pod in PODS))
    status = {"conditions": [{"type": "Ready", "status": "False", "reason": reason}]}
    scene.namespace.patch("Pod", LOST, {"spec": {"nodeName": "n2"}, "status": status})
    scene.reports["rs0"][LOST] = Report(detail="timed out")
    if not heard:
        peers = frozenset(map(scene.spec.home.address, PODS[:2]))
        for pod in PODS[:2]:
            scene.report(pod, healthy_peers=peers, reachable_peers=peers)
    return scene


def is_down(scene):
    return survey(scene.namespace, scene.spec, scene.spec.home, scene.reports["rs0"], Request(), []).member(LOST).down


def resync(scene):
    options = {"action": "resync", "pods": [LOST], "confirm": "db"}
    return request_for(scene.namespace, scene.spec, [scene.spec.home], scene.reports, options).wipes


@pytest.mark.parametrize("may_read_nodes", [True, False])
def test_a_member_on_a_silent_node_is_named_with_the_way_out_and_is_not_taken_for_dead(may_read_nodes):
    scene = losing(may_read_nodes=may_read_nodes)
    (problem,) = scene.judged()["problems"]
    assert "its node n2 does not report" in problem and "kubectl delete node n2" in problem
    assert problem.endswith(f"run the resync playbook with mongodb_members={LOST} and mongodb_confirm=db.")
    assert not is_down(scene)
    with pytest.raises(Refusal, match="may only be cut off"):
        resync(scene)


@pytest.mark.parametrize("may_read_nodes", [True, False])
def test_a_member_that_fails_on_a_working_node_is_down(may_read_nodes):
    scene = losing("True", "ContainersNotReady", may_read_nodes=may_read_nodes)
    assert scene.judged()["problems"] == [f"{LOST}: timed out"]
    assert is_down(scene) and resync(scene)


def test_without_the_right_to_read_nodes_a_member_that_was_unready_before_the_loss_is_spared_too():
    silent, evicted = (losing(reason="ContainersNotReady", may_read_nodes=False) for _ in range(2))
    silent.namespace.kubelet_answers = lambda pod: False
    mark = {"type": "DisruptionTarget", "status": "True", "reason": "DeletionByTaintManager"}
    evicted.namespace.get("Pod", LOST)["status"]["conditions"].append(mark)
    assert not is_down(evicted)
    for scene in (silent, evicted):
        with pytest.raises(Refusal, match="may only be cut off"):
            resync(scene)


def test_a_member_that_only_kubernetes_has_lost_gets_no_advice_to_remove_its_node():
    (problem,) = losing(heard=True).judged()["problems"]
    assert "the primary still hears it" in problem and "delete" not in problem


def test_resync_goes_ahead_once_a_person_has_declared_the_node_dead():
    tainted, deleted = losing(), losing()
    tainted.namespace.patch("Node", "n2", OUT_OF_SERVICE)
    del deleted.namespace.items["Node", "n2"]
    assert resync(tainted) == resync(deleted) == {f"uid-mongod-data-{LOST}"}


@pytest.mark.parametrize(
    "words", ["had volume node affinity conflict", "didn't match PersistentVolume's node affinity"]
)
def test_a_pod_that_waits_for_its_volumes_node_says_which(words):
    scene, chosen = losing(), {"metadata": {"annotations": {"volume.kubernetes.io/selected-node": "n2"}}}
    waiting = {"type": "PodScheduled", "status": "False", "message": f"0/2 nodes are available: 2 node(s) {words}."}
    status = {"phase": "Pending", "conditions": [waiting], "containerStatuses": None}
    scene.namespace.patch("Pod", LOST, {"spec": {"nodeName": None}, "status": status})
    scene.namespace.patch("PersistentVolumeClaim", f"mongod-data-{LOST}", chosen)
    (problem,) = scene.judged()["problems"]
    assert "its volume is tied to node n2" in problem and f"mongodb_members={LOST}" in problem
    assert resync(scene)
