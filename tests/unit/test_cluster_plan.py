"""The whole plan, a cluster's identity, its shards, and pruning."""

import pytest

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.deploy import todo
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._cluster.plan.prune import plan_prune
from plugins.module_utils._features.sharding.plan import plan_pause, plan_resume, plan_shards
from plugins.module_utils._model.plan import check_disruption
from plugins.module_utils._model.record import Record
from plugins.module_utils._model.reports import Sharding
from plugins.module_utils._model.steps import Apply, Step
from unit.namespace import EVERY_KIND, Namespace, claim, cluster, deployed, plan, pod, replset, storage_class, texts

RECORD = "db-mongodb-record"
TWO_SHARDS = {"replsets": [{"name": "rs0"}, {"name": "rs1"}]}
ONE_ABSENT = {"replsets": [{"name": "rs0"}, {"name": "rs1", "state": "absent"}]}


def first_plan(**variables):
    return plan(Namespace(storage_class()), cluster(**variables))


def writes(made):
    return [step for step in made.steps if isinstance(step, Apply)]


def test_a_first_deploy_goes_from_credentials_through_config_servers_and_shards_to_routers():
    order = [
        f"record the cluster's identity in ConfigMap {RECORD}",
        "create Secret db-mongodb-keyfile",
        *(f"create StatefulSet db-{name}" for name in ("cfg", "rs0", "rs1", "mongos")),
        "add db-rs0 as shard rs0",
    ]
    assert [text for text in texts(first_plan(**TWO_SHARDS).steps) if text in order] == order


def test_a_first_deploy_killed_after_any_write_leaves_exactly_the_rest():
    namespace, spec = Namespace(storage_class()), cluster(**EVERY_KIND)
    remaining = writes(plan(namespace, spec))
    while remaining:
        namespace.carry_out([remaining.pop(0)])
        assert texts(writes(plan(namespace, spec))) == texts(remaining)


def test_only_limits_the_plan_to_its_parts():
    assert first_plan(**TWO_SHARDS, only="storage").steps == []
    busy = todo(first_plan(**TWO_SHARDS, only="config_server"))
    assert busy == ["credentials", "config_server_statefulsets", "config_server_members", "config_server"]


@pytest.mark.parametrize(("allowed", "excess"), [("none", "restart; step down"), ("restart", "step down")])
def test_more_disruption_than_allowed_is_refused(allowed, excess):
    with pytest.raises(Refusal, match=f"needs to: {excess}"):
        check_disruption([Step("write"), Step("restart", restarts=1), Step("step down", elections=1)], allowed)


@pytest.mark.parametrize(
    ("before", "after", "says"),
    [
        ({}, {"mongos": {}}, "mongodb_mongos: the layout .* 'replica set' and cannot become 'sharded'"),
        ({"mongos": {}}, {}, "^mongodb_mongos: .* cannot become a replica set"),
        ({}, {"replsets": [{"name": "main"}]}, "^mongodb_replsets: .* 'rs0' .* cannot be renamed"),
        (TWO_SHARDS, {"mongos": {}}, "^mongodb_replsets: .* 'rs1' .* state: absent"),
        ({}, replset(configuration={"net.port": 2000}), r"configuration.net.port: .* '27017' and cannot become '2000'"),
        ({}, {"cluster_domain": "example"}, "^mongodb_cluster_domain: "),
        ({}, {"tls": {"mode": "disabled"}}, "^mongodb_tls.mode: "),
    ],
)
def test_a_change_of_identity_is_refused(before, after, says):
    with pytest.raises(InputError, match=says):
        as_recorded(deployed(**before), cluster(**after))


def recording(namespace, data):
    return namespace.patch("ConfigMap", RECORD, {"data": data})


def test_a_cluster_keeps_the_default_image_that_it_was_made_with():
    namespace = recording(deployed(), {"default-image": "mongo:8.0.1"})
    assert as_recorded(namespace, cluster()).image == "mongo:8.0.1"
    assert as_recorded(namespace, cluster(image="mongo:8.0.9")).image == "mongo:8.0.9"


def test_a_newer_format_is_refused():
    with pytest.raises(Refusal, match=r"format 2.* Upgrade the collection"):
        as_recorded(recording(deployed(), {"format": "2"}), cluster())


def test_a_removed_shards_name_is_not_used_again():
    with pytest.raises(InputError, match="shard 'rs1' was removed"):
        as_recorded(recording(deployed(**TWO_SHARDS), {"removed.rs1": "true"}), cluster(**TWO_SHARDS))


@pytest.mark.parametrize(
    ("variables", "draining", "expected"),
    [
        (TWO_SHARDS, {"rs0": False, "rs1": False}, []),
        (TWO_SHARDS, {"rs0": False}, ["add db-rs1 as shard rs1"]),
        (
            ONE_ABSENT,
            {"rs1": False},
            ["add db-rs0 as shard rs0", "drain shard rs1 and remove it", "record that rs1 is no shard"],
        ),
        (ONE_ABSENT, {"rs0": False}, ["record that rs1 is no shard"]),
    ],
)
def test_shards_are_added_before_any_is_drained(variables, draining, expected):
    record = Record.of(RECORD, {"port.rs1": "27017"})
    assert texts(plan_shards(cluster(**variables), record, Sharding(draining))) == expected


@pytest.mark.parametrize(
    ("variables", "sharding", "says"),
    [
        (TWO_SHARDS, Sharding({"rs9": False}), "'rs9' that is not listed"),
        (TWO_SHARDS, Sharding({"rs1": True}), "cannot take back"),
        (ONE_ABSENT, Sharding({"rs1": False}, balancing=False), "balancer is off"),
    ],
)
def test_a_shard_change_that_cannot_work_is_refused(variables, sharding, says):
    with pytest.raises((InputError, Refusal), match=says):
        plan_shards(cluster(**variables), Record.of(RECORD, {}), sharding)


def test_the_balancer_is_left_as_it_was_found():
    blank = Record.of(RECORD, {})
    assert plan_pause(blank, Sharding(balancing=False)) + plan_resume(blank) == []
    note, stop = plan_pause(blank, Sharding())
    start, forget = plan_resume(Record.of(RECORD, note.patch["data"]))
    assert (stop.on, start.on, forget.patch) == (False, True, {"data": {"balancer": None}})


def pruned(namespace, variables):
    steps = plan_prune(namespace, cluster(**variables))
    return sorted(step.live["kind"] for step in steps)


def test_a_dropped_group_is_pruned_only_once_it_has_no_members():
    namespace = deployed(**replset(hidden={}))
    assert pruned(namespace, {}) == []
    namespace.patch("StatefulSet", "db-rs0-hidden", {"spec": {"replicas": 0}})
    assert pruned(namespace, {}) == ["ConfigMap", "StatefulSet"]


def test_an_absent_shard_is_pruned_only_once_drained_and_its_claims_stay():
    namespace = deployed(**TWO_SHARDS).add(claim("mongod-data-db-rs1-0"))
    assert pruned(namespace, ONE_ABSENT) == []
    recording(namespace, {"removed.rs1": "true"})
    assert pruned(namespace, ONE_ABSENT) == ["ConfigMap", "PodDisruptionBudget", "Service", "StatefulSet"]


def test_a_dropped_hook_is_pruned_only_once_no_pod_mounts_it():
    namespace = deployed(**replset(hook_script={"script": "ls"}))
    (hook,) = [name for name in namespace.names("ConfigMap") if "hookscript" in name]
    namespace.add(pod("db-rs0-0", hook)).carry_out(writes(plan(namespace, cluster())))
    assert pruned(namespace, {}) == []
    assert pruned(namespace.add(pod("db-rs0-0")), {}) == ["ConfigMap"]
