"""Moves of volumes, and a replica set that becomes sharded."""

from dataclasses import replace

import pytest

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.deploy import plan_cluster
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._features.volumes.plan.recreation import Recreate
from plugins.module_utils._model.kubernetes import meta
from plugins.module_utils._model.member import SUSPENDED_TAG
from plugins.module_utils._model.reports import Observed, Report, State, Stock
from plugins.module_utils._model.steps import Restart, Wait
from unit.namespace import NOW, OURS, claim, cluster, replset, resource, storage_class, texts
from unit.scene import Scene

GIB = 1024**3
SMALLER, ROOMY = {"storage": {"size": "5Gi"}}, Stock("8.0", GIB, None)


def scene_with_claims(**options):
    scene = Scene(**replset(**options))
    scene.namespace.add(storage_class("fast", default=False))
    for pod in scene.reports["rs0"]:
        made = claim(f"mongod-data-{pod}", "10Gi", labels=OURS)
        scene.namespace.add(made | {"metadata": made["metadata"] | {"annotations": {meta.SET_ID: "rs0"}}})
    return scene


def planned(scene, stock=ROOMY, **variables):
    spec = as_recorded(scene.namespace, cluster(**{"confirm": "db"} | variables))
    reports = {component.name: {} for component in spec.components} | scene.reports
    return plan_cluster(spec, Observed(scene.namespace, NOW, reports, scene.accounts, None, stocks={"rs0": stock}))


def wiped(plan):
    return [step.pod for step in plan.steps if isinstance(step, Restart) and step.wipe]


@pytest.mark.parametrize("storage", [{"size": "5Gi"}, {"class": "fast"}, {"size": "20Gi"}])
def test_one_volume_goes_at_a_time_and_the_primarys_last(storage):
    scene = scene_with_claims()
    scene.namespace.add(storage_class(expands=False))
    with pytest.raises(InputError, match="-e mongodb_confirm=db"):
        planned(scene, **replset(storage=storage), confirm="another")
    plan = planned(scene, **replset(storage=storage))
    assert wiped(plan) == ["db-rs0-2", "db-rs0-1", "db-rs0-0"] and not plan.stages["storage"]
    assert isinstance(plan.steps[1], Recreate) and plan.steps[-1].text.endswith("have moved")
    kinds = [
        (type(step), step.pod if step.restarts else step.pods[0])
        for step in plan.steps
        if isinstance(step, Restart | Wait)
    ]
    assert kinds == [(kind, pod) for pod in wiped(plan) for kind in (Restart, Wait)]


@pytest.mark.parametrize(
    ("before", "after", "stock", "complaint"),
    [
        ({"size": 1}, {"size": 1}, ROOMY, "no second member"),
        ({"size": 1}, {"size": 3}, ROOMY, "no second member"),
        ({"size": 5}, {"size": 3}, ROOMY, "delete pvc mongod-data-db-rs0-3 mongod-data-db-rs0-4"),
        ({}, {}, Stock("8.0", 4 * GIB, None), "a member needs 6205 MiB"),
        ({}, {}, Stock("8.0", GIB, 60), "holds only 60 s of writes"),
    ],
)
def test_what_would_lose_data_or_not_end_is_refused(before, after, stock, complaint):
    with pytest.raises((InputError, Refusal), match=complaint):
        planned(scene_with_claims(**before), stock, **replset(**after | SMALLER))


def test_a_member_whose_vote_is_suspended_still_counts_as_one_that_can_become_primary():
    shape = {"size": 2, "hidden": {"size": 1, "votes": 1}}
    scene = scene_with_claims(**shape)
    config = scene.reports["rs0"]["db-rs0-0"].config
    config["members"][1] |= {"votes": 0, "priority": 0, "tags": {SUSPENDED_TAG: "1.0"}}
    assert wiped(planned(scene, **replset(**shape, **SMALLER)))[0] == "db-rs0-1"


def test_a_killed_shrink_goes_on_and_waits_for_a_member_with_no_vote_that_is_still_copying():
    scene, wanted = scene_with_claims(nonvoting={}), replset(nonvoting={}, **SMALLER)
    scene.namespace.carry_out(planned(scene, **wanted).steps[:3])
    scene.namespace.add(claim("mongod-data-db-rs0-nv-0", "5Gi", labels=OURS))
    scene.report("db-rs0-nv-0", state=State.SYNCING)
    with pytest.raises(InputError, match="halfway through a move"):
        planned(scene, **wanted, confirm=None)
    plan = planned(scene, **wanted)
    before_any_wipe = texts(plan.steps[: next(n for n, step in enumerate(plan.steps) if step.restarts)])
    assert "wait for db-rs0-nv-0 to have the data" in before_any_wipe and len(wiped(plan)) == 3


def test_a_move_that_cannot_be_checked_or_that_a_quota_would_stop_is_refused():
    scene = scene_with_claims()
    with pytest.raises(Refusal, match="how much data there is"):
        planned(scene, None, **replset(**SMALLER))
    hard = {"fast.storageclass.storage.k8s.io/requests.storage": "25Gi"}
    scene.namespace.add(resource("ResourceQuota", "disks", spec={"hard": hard}))
    with pytest.raises(Refusal, match="moving all the claims needs 30Gi"):
        planned(scene, **replset(storage={"class": "fast"}))


def test_a_move_is_given_up_by_naming_the_earlier_class_however_full_the_volumes_are():
    scene, full = scene_with_claims(), Stock("8.0", 9 * GIB, None)
    scene.namespace.carry_out(planned(scene, full, **replset(storage={"class": "fast"})).steps[:2])
    scene.namespace.add(claim("mongod-data-db-rs0-2", "10Gi", storage_class="fast", labels=OURS))
    with pytest.raises(InputError, match="halfway between fast and standard"):
        planned(scene, full)
    assert wiped(planned(scene, full, **replset(storage={"class": "standard"}))) == ["db-rs0-2"]


@pytest.mark.parametrize("variables", [replset(**SMALLER), {"mongos": {}}])
def test_neither_begins_outside_the_window(variables):
    plan = planned(scene_with_claims(), **variables, maintenance_window={"schedule": "0 3 * * *", "duration": "1h"})
    assert plan.deferred and plan.steps == []


def test_no_volume_goes_while_there_is_no_primary():
    scene = scene_with_claims()
    scene.report("db-rs0-0", state=State.SECONDARY)
    plan = planned(scene, **replset(**SMALLER))
    assert wiped(plan) == [] and "only once it has a primary" in plan.warnings[-1]
    assert not any(text.endswith("have moved") for text in texts(plan.steps))


def test_a_claim_that_was_grown_by_hand_is_no_reason_to_move():
    scene = scene_with_claims()
    scene.namespace.patch("PersistentVolumeClaim", "mongod-data-db-rs0-1", {"spec": claim("", "50Gi")["spec"]})
    assert planned(scene).steps == []


def test_clients_are_sent_to_the_routers_only_after_the_set_is_their_shard():
    steps = texts(planned(Scene(), mongos={}).steps)
    order = ["record that db becomes sharded", "initiate db-cfg", "restart db-rs0-0", "copy the users", "add db-rs0 as"]
    places = [next(n for n, text in enumerate(steps) if text.startswith(start)) for start in order]
    secrets = [n for n, text in enumerate(steps) if text.startswith("update Secret db-admin-connection")]
    assert places == sorted(places) and len(secrets) == 1 and secrets[0] > places[-1]
    assert sum("as shard" in text for text in steps) == 1


@pytest.mark.parametrize(
    ("variables", "report", "complaint"),
    [
        ({"replsets": [{"name": "rs0"}, {"name": "rs1"}]}, {}, "only with that one shard"),
        ({"network_policy": True}, {}, "shuts clients out of the shard"),
        ({"only": "config_server"}, {}, "a deploy of every part"),
        ({"image": "mongo:8.0.99"}, {}, "Roll it out first"),
        ({}, {"version": "8.0.1", "compatibility": {"version": "7.0"}}, "would raise it to their own"),
        ({"default_write_concern": 2}, {"write_concern": {"w": 1}}, "must join with the one that it has"),
    ],
)
def test_a_conversion_that_would_hurt_is_refused(variables, report, complaint):
    scene = Scene()
    scene.reports["rs0"]["db-rs0-0"] = replace(scene.reports["rs0"].get("db-rs0-0", Report()), **report)
    with pytest.raises(InputError, match=complaint):
        planned(scene, mongos={}, **variables)


def test_a_lower_size_is_refused_with_advice_that_fits_how_far_the_move_is():
    scene, lower = scene_with_claims(size=5), replset(size=3, storage={"class": "fast"})
    with pytest.raises(InputError, match="Deploy the lower size first"):
        planned(scene, **lower)
    scene.namespace.patch("ConfigMap", "db-mongodb-record", {"data": {"volumes-moving": "db-rs0"}})
    with pytest.raises(InputError, match="Raise the size until the move has ended"):
        planned(scene, **lower)


def destroyed():
    scene = scene_with_claims()
    scene.stop()
    del scene.namespace.items["StatefulSet", "db-rs0"]
    for name in scene.namespace.names("PersistentVolumeClaim"):
        scene.namespace.patch("PersistentVolumeClaim", name, {"metadata": {"labels": {meta.PART_OF: "db"}}})
    return scene


def test_volumes_that_a_destroy_has_left_grow_at_once_if_they_can():
    scene, larger = destroyed(), replset(storage={"size": "20Gi"})
    grown = [text for text in texts(planned(scene, **larger).steps) if text.startswith("grow")]
    assert grown == [f"grow claim mongod-data-db-rs0-{ordinal} from 10Gi to 20Gi" for ordinal in range(3)]
    scene.namespace.add(storage_class(expands=False))
    assert planned(scene, **larger).stages["storage"] == []
    del scene.namespace.items["StorageClass", "standard"]
    assert planned(scene, **larger).stages["storage"] == []


def test_volumes_that_a_destroy_has_left_are_said_to_have_another_class():
    scene = destroyed()
    assert (
        "db-rs0-0, db-rs0-1, db-rs0-2 have another" in planned(scene, **replset(storage={"class": "fast"})).warnings[0]
    )
    assert planned(scene, **replset(storage={"class": "standard"})).warnings == []
