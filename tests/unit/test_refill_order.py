"""A member whose claim is being deleted holds no lasting copy of the data."""

from dataclasses import replace

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._cluster.plan.teardown import plan_destroy
from plugins.module_utils._features.members.plan.replset import next_step
from plugins.module_utils._features.members.plan.steps import forecast
from plugins.module_utils._features.members.plan.view import Goal, MemberState, View
from plugins.module_utils._features.recovery.plan.credentials import plan_restart
from plugins.module_utils._model.member import MemberConfig
from plugins.module_utils._model.reports import State
from plugins.module_utils._model.steps import Restart, Wait
from unit.namespace import OURS, claim, cluster, plan, replset, running, texts

PODS = PRIMARY, SECOND, THIRD = ("db-rs0-0", "db-rs0-1", "db-rs0-2")
CONFIGS = dict.fromkeys(PODS, MemberConfig())
RESYNC = Goal("db-rs0", {"db-rs0": 3}, CONFIGS, reshape=False)
MOVE = replace(RESYNC, reshape=True, keeps_copies=True)
DUE, LOSING = {"restart": "a resync", "wipe": "its claim's UID"}, {"losing_claim": True}
DOWN = {"state": State.SILENT, "ready": False, "seen_by_primary": False}


def view_of(*traits):
    serving = {"state": State.SECONDARY, "ready": True, "caught_up": True, "seen_by_primary": True}
    members = {
        pod: MemberState(pod, pod, f"mongod-data-{pod}", **serving | {"state": state} | own)
        for pod, state, own in zip(PODS, (State.PRIMARY, State.SECONDARY, State.SECONDARY), traits, strict=True)
    }
    return View(RESYNC.replicas, members, CONFIGS, "an ID")


def refilled(goal, view):
    return [step.pod for step in forecast(next_step, goal, view) if isinstance(step, Restart) and step.wipe]


@pytest.mark.parametrize("goal", [RESYNC, MOVE])
def test_it_is_refilled_first_even_if_it_is_the_primary(goal):
    assert refilled(goal, view_of(DUE, DUE, DUE))[-1] == PRIMARY
    assert refilled(goal, view_of(DUE | LOSING, DUE, DUE))[0] == PRIMARY


@pytest.mark.parametrize("goal", [RESYNC, MOVE])
def test_a_member_that_is_down_loses_its_volume_only_beside_a_lasting_copy(goal):
    assert isinstance(next_step(goal, view_of(DUE | LOSING, DUE | DOWN, DUE | LOSING)), Wait)
    assert refilled(goal, view_of(DUE | LOSING, DUE | DOWN, DUE)) == [SECOND, PRIMARY, THIRD]


def test_a_set_does_not_shrink_to_it():
    goal = Goal("db-rs0", {"db-rs0": 1}, {PRIMARY: MemberConfig()})
    with pytest.raises(Refusal, match=f"resync playbook with mongodb_members={PRIMARY}"):
        next_step(goal, view_of(LOSING, {}, {}))


def with_deleted_claims(*pods):
    namespace = running()
    for pod in PODS:
        namespace.add(claim(f"mongod-data-{pod}", "10Gi", labels=OURS)).patch("Pod", pod, {"spec": {"nodeName": "a"}})
    for pod in pods:
        namespace.patch("PersistentVolumeClaim", f"mongod-data-{pod}", {"metadata": {"deletionTimestamp": "now"}})
    return namespace


def test_it_is_not_stopped_unless_the_volumes_are_to_go():
    namespace, advice = with_deleted_claims(SECOND), f"resync playbook with mongodb_members={SECOND}"
    with pytest.raises(Refusal, match=advice):
        plan(namespace, cluster(paused=True))
    with pytest.raises(Refusal, match=advice):
        plan_destroy(namespace, cluster(), volumes=False)
    assert "stop db-rs0" in texts(plan_destroy(namespace, cluster(), volumes=True))


def test_a_recovery_of_credentials_tells_of_it_and_needs_a_lasting_copy():
    one, every = with_deleted_claims(SECOND), with_deleted_claims(*PODS)
    for namespace in (one, every):
        del namespace.items["Secret", "db-mongodb-keyfile"]
    assert [step.irreversible for step in plan_restart(one, cluster())] == [True, False, False]
    with pytest.raises(Refusal, match="could lose all its data"):
        plan_restart(every, cluster())


@pytest.mark.parametrize("third", ["going", "gone", "lost", "syncing"])
@pytest.mark.parametrize("size", [3, 5])
def test_a_member_with_no_claim_or_an_empty_one_is_no_lasting_copy(third, size):
    namespace = with_deleted_claims(*PODS)
    del namespace.items["Secret", "db-mongodb-keyfile"]
    if third != "going":
        del namespace.items["PersistentVolumeClaim", f"mongod-data-{THIRD}"]
    if third in ("lost", "syncing"):
        namespace.add(claim(f"mongod-data-{THIRD}", "10Gi", labels=OURS, phase="Lost" if third == "lost" else "Bound"))
    if third == "syncing":
        namespace.patch("Pod", THIRD, {"status": {"conditions": []}})
    with pytest.raises(Refusal, match="could lose all its data"):
        plan_restart(namespace, cluster(**replset(size=size)))


def test_the_only_member_is_told_to_get_company_first():
    view = view_of(DUE | LOSING, {}, {})
    alone = Goal("db-rs0", {"db-rs0": 1}, {PRIMARY: MemberConfig()}, reshape=False)
    view = replace(view, replicas=alone.replicas, members={PRIMARY: view.members[PRIMARY]}, configs=alone.configs)
    with pytest.raises(Refusal, match="Raise the size and deploy"):
        next_step(alone, view)


def test_a_resync_of_a_sound_member_is_refused_and_one_of_a_broken_member_is_not():
    with pytest.raises(Refusal, match=f"First run the resync playbook with mongodb_members={PRIMARY}"):
        next_step(RESYNC, view_of(LOSING, DUE, {}))
    assert refilled(RESYNC, view_of(LOSING, DUE | DOWN, {})) == [SECOND]


def test_if_every_claim_is_going_they_are_refilled_one_by_one():
    assert refilled(RESYNC, view_of(LOSING, DUE | LOSING, LOSING)) == [SECOND]
    assert refilled(RESYNC, view_of(*[DUE | LOSING] * 3)) == [THIRD, SECOND, PRIMARY]


def test_a_pod_that_has_yet_to_join_keeps_its_volume_while_a_member_is_down():
    view = view_of({}, DOWN, DUE | {"state": State.EMPTY, "seen_by_primary": False})
    assert not isinstance(next_step(MOVE, replace(view, configs={pod: CONFIGS[pod] for pod in PODS[:2]})), Restart)
