"""Plans made while part of a cluster is gone, silent, or left out of the run."""

from collections import defaultdict

import pytest

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.deploy import plan_cluster, todo
from plugins.module_utils._features.members.plan import routers
from plugins.module_utils._features.members.plan.replset import next_step
from plugins.module_utils._features.members.plan.rollout import is_nearly_mended
from plugins.module_utils._features.members.plan.steps import forecast
from plugins.module_utils._features.members.plan.view import Goal, MemberState, View
from plugins.module_utils._model.kubernetes.compare import differences
from plugins.module_utils._model.member import MemberConfig
from plugins.module_utils._model.reports import Observed, Sharding, State
from plugins.module_utils._model.steps import Apply
from unit.namespace import NOW, Namespace, answering, claim, cluster, plan, replset, running, storage_class, texts

SHARDED = {"replsets": [{"name": "rs0"}, {"name": "rs1"}], "image": "mongo:7.0"}


def test_a_recreated_statefulset_covers_the_pods_that_outlived_it():
    namespace = running(**replset(size=5, hidden={}))
    del namespace.items["StatefulSet", "db-rs0"]
    steps = plan(namespace, cluster(**replset(size=3, hidden={}))).steps
    (created,) = (step for step in steps if isinstance(step, Apply) and step.text == "create StatefulSet db-rs0")
    assert created.wanted["spec"]["replicas"] == 5


def test_with_no_config_server_to_ask_the_plan_still_shows_what_cannot_be_undone():
    wanted = {"replsets": [{"name": "rs0"}, {"name": "rs1", "state": "absent"}], "image": "mongo:8.0"}
    made = plan(running(**SHARDED), cluster(**wanted, feature_compatibility_version="8.0"))
    assert texts(step for step in made.steps if step.irreversible) == [
        "drain shard rs1 and remove it",
        "raise the feature compatibility version to 8.0",
    ]
    assert {"pause", "resume"} <= set(todo(made))


@pytest.mark.parametrize(
    ("only", "says"),
    [
        ("mongos", "^mongodb_image: it must reach db-cfg before db-mongos"),
        ("config_server,replsets,version", "^mongodb_feature_compatibility_version: .* until db-mongos runs"),
    ],
)
def test_an_upgrade_cannot_skip_a_part(only, says):
    wanted = SHARDED | {"image": "mongo:8.0", "feature_compatibility_version": "8.0", "only": only}
    with pytest.raises(InputError, match=says):
        plan(running(**SHARDED), cluster(**wanted))


def test_a_bound_plan_allows_restarts_for_growth_only_once_it_shows_them():
    namespace = running(**replset(storage={"size": "1Gi"})).add(claim("mongod-data-db-rs0-0"))
    wanted = cluster(**replset(storage={"size": "2Gi"}), plan_id="bound", only="storage")
    assert not plan(namespace, wanted).inputs["storage"]["may_restart"]
    pending = {"type": "FileSystemResizePending", "status": "True", "lastTransitionTime": "2029-12-31T23:00:00Z"}
    made = plan(namespace.add(claim("mongod-data-db-rs0-0", "2Gi", "1Gi", conditions=[pending])), wanted)
    assert made.inputs["storage"]["may_restart"]
    assert sum(step.restarts for step in made.steps) == 1


def test_a_port_that_someone_else_added_is_no_drift():
    ours, theirs = {"name": "mongodb", "port": 27017}, {"name": "metrics", "port": 9216, "protocol": "TCP"}
    assert differences({"ports": [ours]}, {"ports": [theirs, ours | {"protocol": "TCP"}]}) == []
    assert differences({"ports": [ours]}, {"ports": [theirs]}) == ["ports[27017]"]


def test_the_primary_steps_down_only_once_all_voters_hear_each_other():
    configs = dict.fromkeys(("db-0", "db-1", "db-2"), MemberConfig())
    well = {"ready": True, "caught_up": True, "seen_by_primary": True}
    members = {
        "db-0": MemberState("db-0", state=State.PRIMARY, restart="it is outdated", **well),
        "db-1": MemberState("db-1", state=State.SECONDARY, seen_by_all=False, **well),
        "db-2": MemberState("db-2", state=State.SECONDARY, **well),
    }
    steps = forecast(next_step, Goal("db", {"db": 3}, configs), View({"db": 3}, members, configs, recorded_id="set"))
    assert texts(steps)[:2] == ["wait for db-1 to be heard by every voter", "step down db-0: it must restart"]


def test_a_crashed_canary_that_the_primary_still_vouches_for_is_waited_for_and_then_mended():
    configs = dict.fromkeys(("db-0", "db-1", "db-2"), MemberConfig())
    well = {"ready": True, "caught_up": True, "seen_by_primary": True}
    members = {
        "db-0": MemberState("db-0", state=State.PRIMARY, **well),
        "db-1": MemberState("db-1", state=State.SECONDARY, **well),
    }

    def step(canary):
        view = View({"db": 3}, members | {"db-2": canary}, configs, recorded_id="set")
        return next_step(Goal("db", {"db": 3}, configs, reshape=False), view).text, is_nearly_mended(canary)

    assert step(MemberState("db-2", restart="it is outdated", seen_by_primary=True)) == (
        "wait for db-2 to answer",
        True,
    )
    assert step(MemberState("db-2", restart="it is outdated")) == ("restart db-2: it is outdated", False)
    assert step(MemberState("db-2", seen_by_primary=True)) == ("wait for db-2 to be ready", False)


def test_new_routers_wait_for_the_restarted_one():
    outdated = MemberState("db-0", state=State.ROUTER, ready=True, restart="it is outdated")
    steps = forecast(routers.next_step, Goal("db", {"db": 3}), View({"db": 1}, {"db-0": outdated}))
    assert texts(steps)[:3] == ["restart db-0: it is outdated", "wait for db-0 to be ready", "scale db from 1 to 3"]


def test_a_deploy_refuses_while_the_recovery_of_a_majority_is_unfinished():
    namespace = running().patch("ConfigMap", "db-mongodb-record", {"data": {"fencing.rs0": ""}})
    with pytest.raises(Refusal, match="recovery of a majority is unfinished"):
        plan(namespace, cluster())


def test_a_run_that_leaves_the_members_out_deletes_no_service_that_exposes_them():
    namespace = running(**replset(expose=True))

    def deleted(**limits):
        return [text for text in texts(plan(namespace, cluster(**limits)).steps) if text.startswith("delete Service")]

    assert len(deleted()) == 3
    assert deleted(only="users") == deleted(only="storage") == []


@pytest.mark.parametrize("destroyed", [False, True], ids=["paused", "destroyed"])
def test_a_stopped_shard_is_started_before_it_is_drained(destroyed):
    def shards(state, draining):
        spec = cluster(image="mongo:7.0", allow_unsafe=True, replsets=[{"name": "rs0"}, second | {"state": state}])
        observed = Observed(namespace, NOW, defaultdict(dict), {}, Sharding({"rs0": False, "rs1": draining}))
        return plan_cluster(spec, observed).stages["shards"]

    second = {"name": "rs1", "size": 2, "arbiter": {}}  # A killed stop has left its arbiter running.
    namespace = running(image="mongo:7.0", allow_unsafe=True, replsets=[{"name": "rs0"}, second])
    namespace.patch("StatefulSet", "db-rs1", {"spec": {"replicas": 0}})
    if destroyed:
        del namespace.items["StatefulSet", "db-rs1"]
    with pytest.raises(InputError, match="shard rs1 is stopped, and must run to be drained"):
        shards("absent", draining=False)
    assert shards("present", draining=True) == []


def test_a_shard_that_fails_halfway_through_its_drain_can_be_mended():
    def planned(state):
        spec = cluster(image="mongo:7.0", replsets=[{"name": "rs0"}, {"name": "rs1", "size": 1, "state": state}])
        sharding = Sharding({"rs0": False, "rs1": True})
        return plan_cluster(spec, Observed(namespace, NOW, defaultdict(dict), {}, sharding))

    namespace = running(image="mongo:7.0", replsets=[{"name": "rs0"}, {"name": "rs1", "size": 1}])
    with pytest.raises(InputError, match="Set state: absent to finish"):
        planned("present")
    crashing = {"name": "mongod", "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "restartCount": 3}
    statuses = [*namespace.get("Pod", "db-rs1-0")["status"]["containerStatuses"], crashing | {"name": "sidecar"}]
    namespace.patch("Pod", "db-rs1-0", {"status": {"conditions": [], "containerStatuses": statuses}})
    assert "drain shard rs1 and remove it" in texts(planned("absent").steps)
    namespace.patch("Pod", "db-rs1-0", {"status": {"conditions": [], "containerStatuses": [crashing]}})
    with pytest.raises(InputError, match="shard rs1 is failing, and must run to be drained"):
        planned("absent")
    warning = "Shard rs1 goes on draining. Once it is back, set state: absent again."
    assert warning in planned("present").warnings
    del namespace.items["Pod", "db-rs1-0"]
    assert warning in planned("present").warnings


@pytest.mark.parametrize("primary", [None, "db-rs0-0"])
def test_a_plan_says_when_it_has_no_primary_to_ask(primary):
    spec = cluster()
    made = plan(running(), spec, {"rs0": answering(spec.home, spec.home.configs, primary)})
    assert [note.partition(",")[0] for note in made.notes] == ["there is no primary to ask in db-rs0"] * (not primary)
    assert plan(Namespace(storage_class()), spec).notes == []
