"""Which volumes a resync wipes, and which members a switchover may choose."""

import pytest

from plugins.module_utils._base.data import merged
from plugins.module_utils._base.errors import InputError
from plugins.module_utils._features.members.plan.requests import request_for
from plugins.module_utils._features.members.plan.survey import plan_members, survey
from plugins.module_utils._model.kubernetes import meta
from plugins.module_utils._model.reports import State
from unit.namespace import answering, claim, cluster, replset, storage_class, texts
from unit.scene import PODS, Scene

MARKED = {"metadata": {"annotations": {meta.SET_ID: "rs0"}}}
STORAGE = {"size": "1Gi", "class": "standard"}


@pytest.fixture
def scene():
    scene = Scene(**replset(storage=STORAGE))
    scene.namespace.add(
        *(merged(claim(f"mongod-data-{pod}"), MARKED) for pod in PODS), storage_class("fast", default=False)
    )
    return scene


def resync(scene, pods=PODS[2], **storage):
    spec, options = (
        cluster(**replset(storage=STORAGE | storage)),
        {"action": "resync", "pods": pods, "confirm": "db"},
    )
    request = request_for(scene.namespace, spec, spec.replsets, scene.reports, options)
    view = survey(scene.namespace, spec, spec.home, scene.reports["rs0"], request, [])
    return texts(plan_members(spec, spec.home, view, request))


@pytest.mark.parametrize("edit", [{"class": "fast"}, {"size": "2Gi"}, {"size": "500Mi"}], ids=str)
def test_a_volume_that_would_come_back_unlike_the_inventory_is_not_wiped(scene, edit):
    first, second = resync(scene)[:2]
    assert first.startswith("suspend the vote of db-rs0-2") and second.startswith("delete the volume of db-rs0-2")
    with pytest.raises(InputError, match=r"storage: a refilled member of db-rs0 would get 1Gi of class standard"):
        resync(scene, **edit)


def test_a_member_that_is_still_being_refilled_is_waited_for(scene):
    scene.report(PODS[2], state=State.SYNCING, detail="STARTUP2")
    assert resync(scene)[0] == "wait for db-rs0-2 to be ready"
    scene.report(PODS[2], detail="RECOVERING")
    assert resync(scene)[0].startswith("delete the volume")


@pytest.mark.parametrize("state", [State.EMPTY, State.SYNCING, State.SECONDARY])
def test_an_unfinished_resync_of_all_goes_on_with_the_members_that_it_has_not_reached(scene, state):
    scene.namespace.add(claim("mongod-data-db-rs0-2"))
    scene.report(PODS[2], state=state)
    assert [text.split()[4] for text in resync(scene, None) if text.startswith("delete")] == ["db-rs0-1", "db-rs0-0"]


def test_a_claim_that_a_scale_down_left_is_no_members(scene):
    del scene.namespace.items["Pod", PODS[2]]
    scene.report(PODS[2], state=State.SILENT)
    assert resync(scene)  # It only lacks its pod.
    scene.reports["rs0"] = answering(cluster(**replset(size=1)).home, PODS[:1], PODS[0])
    with pytest.raises(InputError, match="no member with a volume 'db-rs0-2'"):
        resync(scene)


def test_a_switchover_with_no_member_to_go_to_says_so(scene):
    spec, options = cluster(**replset(size=1)), {"action": "switchover", "pods": None}
    with pytest.raises(InputError, match=r"db-rs0 has no second member that can become primary\.$"):
        request_for(scene.namespace, spec, spec.replsets, scene.reports, options)
