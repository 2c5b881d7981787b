"""When a cluster takes the newest pod template, and what `status` says until then."""

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._cluster.plan.generations import plan_newest, unchanged_statefulsets
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._features.accounts.plan.builtin import builtin_users
from plugins.module_utils._features.status.plan.advice import advice
from plugins.module_utils._model.images import DEFAULT_IMAGES
from plugins.module_utils._model.kubernetes import meta
from unit.namespace import cluster, first_generation, replset, running, start

HIDDEN = replset(hidden={})
REFUSED = {"terminated": {"exitCode": 1, "message": '{"s":"F","id":12257600,"msg":"MongoDB cannot start"}'}}


def generations(namespace, **variables):
    spec = as_recorded(namespace, cluster(**variables))
    return {group.statefulset: spec.generation(group) for component in spec.components for group in component.groups}


def warnings(namespace, about, **variables):
    status = {"certificate_days": None, "replsets": {}}
    return [line for line in advice(namespace, as_recorded(namespace, cluster(**variables)), status) if about in line]


@pytest.mark.parametrize(
    ("change", "data", "hidden"),
    [
        ({}, 1, 1),
        ({"size": 5}, 1, 1),
        ({"storage": {"size": "900Gi"}}, 1, 1),
        ({"overrides": {1: {"priority": 3}}}, 1, 1),
        ({"hidden": {"env": {"A": "b"}}}, 1, 3),
        ({"configuration": "operationProfiling.mode: slowOp"}, 3, 3),
    ],
)
def test_a_group_takes_the_newest_template_only_when_its_pods_restart_anyway(change, data, hidden):
    found = generations(first_generation(**HIDDEN), **replset(**{"hidden": {}} | change))
    assert found == {"db-rs0": data, "db-rs0-hidden": hidden}


def test_a_new_group_of_an_old_cluster_has_the_newest_template():
    assert generations(first_generation(), **HIDDEN) == {"db-rs0": 1, "db-rs0-hidden": 3}


def test_pods_that_outlived_their_statefulset_keep_their_generation():
    namespace = first_generation()
    del namespace.items["StatefulSet", "db-rs0"]
    assert generations(namespace) == {"db-rs0": 1}


@pytest.mark.parametrize(("ready", "expected"), [("False", 3), ("True", 1)])
def test_a_member_that_refuses_its_kernel_brings_the_newest_template(ready, expected):
    server = {"name": "mongod", "restartCount": 2, "state": {}, "lastState": REFUSED}
    status = {"conditions": [{"type": "Ready", "status": ready}], "containerStatuses": [server]}
    assert generations(first_generation().patch("Pod", "db-rs0-1", {"status": status})) == {"db-rs0": expected}


def test_a_template_from_a_later_release_is_never_turned_back():
    later = {"spec": {"template": {"metadata": {"annotations": {meta.GENERATION: "4"}}}}}
    with pytest.raises(Refusal, match=r"generation 4.* Upgrade the collection"):
        generations(running().patch("StatefulSet", "db-rs0", later))


def test_restart_brings_the_newest_template_but_no_change_of_the_inventory():
    namespace, variables = first_generation(**HIDDEN), replset(hidden={"env": {"NOT": "deployed"}})
    spec = as_recorded(namespace, cluster(**variables))
    older = unchanged_statefulsets(namespace, spec, list(spec.components))
    assert older == ["db-rs0"]
    namespace.carry_out(plan_newest(namespace, spec, older))
    assert generations(namespace, **HIDDEN) == {"db-rs0": 3, "db-rs0-hidden": 1}


def test_restart_leaves_a_template_that_was_edited_by_hand_or_whose_hook_is_missing():
    edited, spec = first_generation(), as_recorded(first_generation(), cluster())
    edited.get("StatefulSet", "db-rs0")["spec"]["template"]["spec"]["containers"][0]["image"] = "mongo:8.2.1"
    assert unchanged_statefulsets(edited, spec, list(spec.components)) == []
    spec = as_recorded(first_generation(), cluster(**replset(hook_script={"config_map_ref": {"name": "absent"}})))
    assert unchanged_statefulsets(first_generation(), spec, list(spec.components)) == []


def test_a_restart_that_follows_a_killed_one_deletes_the_earlier_files():
    namespace, spec = first_generation(), as_recorded(first_generation(), cluster())
    namespace.carry_out(plan_newest(namespace, spec, ["db-rs0"]))
    for pod in namespace.names("Pod"):
        start(namespace, pod)
    (step,) = plan_newest(namespace, spec, unchanged_statefulsets(namespace, spec, list(spec.components)))
    assert step.text.startswith("delete ConfigMap db-rs0-config-")


def test_a_paused_cluster_is_not_told_to_restart_and_starts_again_on_the_newest_template():
    namespace = first_generation().patch("StatefulSet", "db-rs0", {"spec": {"replicas": 0}})
    for pod in namespace.names("Pod"):
        del namespace.items["Pod", pod]
    assert warnings(namespace, "restart", paused=True) == []
    assert generations(namespace) == {"db-rs0": 3}


def test_an_upgrade_alone_changes_no_users_rights():
    variables = {"mongos": {}, "monitoring": True}
    spec = as_recorded(first_generation(**variables), cluster(**variables))
    (monitor,) = (user for user in builtin_users(spec, spec.replsets[-1]) if user.name == "monitor")
    assert "directShardOperations" not in [role["role"] for role in monitor.roles]


def test_status_says_what_is_to_gain_until_the_last_pod_has_it():
    namespace = first_generation()
    namespace.carry_out(plan_newest(namespace, as_recorded(namespace, cluster()), ["db-rs0"]))
    for pod in namespace.names("Pod"):
        (warning,) = warnings(namespace, "earlier generation")
        assert "db-rs0" in warning and "restart playbook" in warning
        start(namespace, pod)
    assert warnings(namespace, "generation") == warnings(namespace, "Linux") == []


@pytest.mark.parametrize(
    ("variables", "warned"),
    [
        ({}, True),
        ({"image": "example/own:1"}, True),
        ({"image": "mongo:7.0"}, False),
        (replset(env={"GLIBC_TUNABLES": "glibc.pthread.rseq=1"}), False),
        (replset(env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}), True),
    ],
)
def test_status_warns_where_the_first_generation_would_not_start_on_a_new_kernel(variables, warned):
    assert len(warnings(first_generation(**variables), "would not start", **variables)) == warned


def test_status_notes_an_older_default_image_unless_the_inventory_chose_it():
    (warning,) = warnings(first_generation(), "stays on")
    assert "stays on mongo:8.0.23" in warning and DEFAULT_IMAGES["mongodb_image"] in warning
    assert warnings(first_generation(), "stays on", image="mongo:8.0.23") == warnings(running(), "stays on") == []


def test_a_cluster_that_lost_its_record_stays_on_the_former_default_image():
    namespace = first_generation()
    del namespace.items["ConfigMap", "db-mongodb-record"]
    assert as_recorded(namespace, cluster()).image == "mongo:8.0.23"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"size": 2, "arbiter": {}}, "db-rs0-0, db-rs0-1,"),
        ({"size": 7}, "db-rs0-3 and 3 more,"),
        ({"resources": {"limits": {"memory": "2Gi"}}}, None),
        ({"configuration": "storage.wiredTiger.engineConfig.cacheSizeGB: 1"}, None),
    ],
)
def test_status_warns_of_members_that_size_their_cache_for_the_whole_node(options, named):
    variables = replset(**options) | {"allow_unsafe": True}
    found = warnings(running(**variables), "memory limit", **variables)
    assert [f"{named} so each" in line for line in found] == [True] * bool(named)
