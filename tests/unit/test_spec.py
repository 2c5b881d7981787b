"""Defaults, inheritance, and input as people type it."""

import re
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.members.spec.votes import vote_warnings
from plugins.module_utils._model.component import Part, Storage
from plugins.module_utils._model.images import DEFAULT_IMAGE
from plugins.module_utils._model.member import MemberConfig
from plugins.plugin_utils._inventory import Inventory
from unit.namespace import EVERY_KIND, Namespace, cluster, plan, replset, storage_class

REFERENCE = (Path(__file__).parents[2] / "docs/reference/inventory.md").read_text()


def groups(**given):
    return {group.statefulset: group for component in cluster(**given).components for group in component.groups}


def every_kind(defaults=None, **options):
    return groups(**EVERY_KIND | replset(**EVERY_KIND["replsets"][0] | options), member_defaults=defaults)


def test_a_name_alone_gives_three_members_with_tls():
    spec = cluster()
    ((group,),) = [component.groups for component in spec.components]
    assert (spec.namespace, spec.image, spec.tls.mode, spec.sharded) == ("mongodb", DEFAULT_IMAGE, "requireTLS", False)
    assert (group.statefulset, group.configs, group.storage) == (
        "db-rs0",
        (MemberConfig(),) * 3,
        Storage("10Gi", None, None),
    )
    assert spec.limits.only == set(Part)


@pytest.mark.parametrize("given", [{"mongos": {}}, {"config_server": {}}, {"replsets": [{"name": "a"}, {"name": "b"}]}])
def test_routers_config_servers_or_a_second_replset_make_it_sharded(given):
    spec = cluster(**given)
    assert (spec.sharded, spec.home.service, spec.entrance.service) == (True, "db-cfg", "db-mongos")


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ({"timeout": " 60 ", "allow_unsafe": "Yes"}, {"timeout": 60, "allow_unsafe": True}),
        ({"namespace": "", "image": None, "only": "", "plan_id": " ", "allow_unsafe": "off"}, {}),
        ({"paused": "off", "backup": {}, "users": [], "monitoring": "False"}, {}),
        ({"namespace": 2030}, {"namespace": "2030"}),
        ({"only": "storage, users"}, {"only": ["users", "storage"]}),
        ({"image_pull_secrets": "a,b"}, {"image_pull_secrets": [{"name": "a"}, "b"]}),
        ({"feature_compatibility_version": 8.0}, {"feature_compatibility_version": "8.0"}),
        ({"default_write_concern": " 2"}, {"default_write_concern": {"w": 2, "wtimeout": "0"}}),
        ({"labels": {"a": 1, "b": True}}, {"labels": {"a": "1", "b": "true"}}),
        ({"tls": {"extraNames": "DB.example ::0001"}}, {"tls": {"extra_names": ["db.example", "::1"]}}),
        (replset(size="5", priority=2.0, storage=None), replset(size=5, priority=2)),
        (replset(overrides={0: {"priority": "2"}}), replset(overrides={"0": {"priority": 2}})),
        (replset(nodeSelector={"diskType": "ssd"}), replset(node_selector={"diskType": "ssd"})),
        (replset(env=[{"name": "A", "value": 1}]), replset(env=[{"name": "A", "value": "1"}])),
        (
            replset(hookScript={"script": "\ufeff#!/bin/sh\r\nls\r\n"}),
            replset(hook_script={"script": "#!/bin/sh\nls\n"}),
        ),
        (replset(configuration="\ufeffnet:\r\n  port: '2000'\r\n"), replset(configuration={"net": {"port": 2000}})),
        (replset(configuration={"systemLog.quiet": True}), replset(configuration={"systemLog": {"quiet": True}})),
        (replset(configuration="# nothing\n", arbiter={"size": "0"}), {}),
        (
            replset(storage={"autoscale": {"threshold": "80%", "step": " 1Gi", "max": "20Gi"}}),
            replset(storage={"autoscale": {"step": "1Gi", "max": "20Gi"}}),
        ),
    ],
)
def test_input_as_people_type_it_equals_the_clean_form(typed, clean):
    assert cluster(**typed) == cluster(**clean)


def test_each_kind_has_its_own_config():
    found = every_kind(priority=5, tags={"dc": "a"})
    assert {name: group.configs[:1] for name, group in found.items()} == {
        "db-cfg": (MemberConfig(),),
        "db-rs0": (MemberConfig(priority=5, tags={"dc": "a"}),),
        "db-rs0-hidden": (MemberConfig(votes=0, priority=0, hidden=True, tags={"dc": "a"}),),
        "db-rs0-nv": (MemberConfig(votes=0, priority=0, tags={"dc": "a"}),),
        "db-rs0-arbiter": (MemberConfig(priority=0, arbiter=True),),
        "db-mongos": (),
    }


def test_a_member_whose_vote_is_overridden_loses_its_priority():
    configs = groups(**replset(size=4, priority=2, overrides={3: {"votes": 0}}))["db-rs0"].configs
    assert [(config.votes, config.priority) for config in configs] == [(1, 2), (1, 2), (1, 2), (0, 0)]


def test_mappings_merge_and_lists_are_replaced_from_defaults_to_replset_to_subgroup():
    found = every_kind(
        {"labels": {"a": "1", "b": "1", "c": "1"}, "tolerations": [{"key": "a"}]},
        labels={"b": "2", "c": "2"},
        hidden={"labels": {"c": "3"}, "tolerations": [{"key": "b"}]},
    )
    assert found["db-rs0-hidden"].pod == {"labels": {"a": "1", "b": "2", "c": "3"}, "tolerations": [{"key": "b"}]}
    assert found["db-rs0-nv"].pod == {"labels": {"a": "1", "b": "2", "c": "2"}, "tolerations": [{"key": "a"}]}
    assert found["db-mongos"].pod["labels"] == {"a": "1", "b": "1", "c": "1"}


def test_subgroups_inherit_neither_size_nor_hook_and_an_arbiter_only_the_class():
    found = every_kind({"size": 5}, hook_script={"script": "ls"}, storage={"size": "50Gi", "class": "fast"})
    assert [group.size for group in found.values()] == [5, 4, 1, 1, 1, 5]
    assert [name for name, group in found.items() if group.hook.script] == ["db-rs0"]
    assert found["db-rs0-hidden"].storage == Storage("50Gi", "fast", None)
    assert found["db-rs0-arbiter"].storage == Storage("1Gi", "fast", None)


def test_routers_take_only_the_defaults_that_they_can():
    configuration = {"storage.directoryPerDB": True, "operationProfiling": {"mode": "all", "slowOpThresholdMs": 5}}
    routers = every_kind({"storage": {"size": "5Gi"}, "priority": 2, "configuration": configuration})["db-mongos"]
    assert (routers.storage, routers.configuration) == (None, {"operationProfiling": {"slowOpThresholdMs": 5}})


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (None, ("", "shared", 9)),
        ({"timeout": 5}, ("", "shared", 5)),
        ({"script": "ls"}, ("ls", "", 9)),
        ({"script": " \n"}, ("", "", 9)),
        ({"script": "ls", "config_map_ref": {"name": "own"}}, ("", "own", 9)),
    ],
)
def test_a_groups_hook_replaces_the_default_one_and_the_timeout_merges(own, expected):
    defaults = {"hook_script": {"config_map_ref": {"name": "shared"}, "timeout": 9}}
    hook = groups(**replset(hook_script=own), member_defaults=defaults)["db-rs0"].hook
    assert (hook.script, hook.reference, hook.timeout) == expected


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL), ids=["replset", "sharded"])
def test_the_references_examples_plan_without_a_warning(example):
    group = yaml.safe_load(example)["mongodb"]
    ((host, own),) = group["hosts"].items()
    spec = parse_cluster(Inventory({"inventory_hostname": host, **group.get("vars", {}), **own}, lambda x: x).spec())
    assert vote_warnings(spec) == []
    assert f"create StatefulSet {host}-rs0" in [step.text for step in plan(Namespace(storage_class()), spec).steps]


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        (replset(hidden={"secondary_delay_secs": 60, "votes": 1}), "would hold up majority writes"),
        ({"config_server": {"hidden": {"secondary_delay_secs": 60}}}, "no delayed config server"),
        (replset(hidden={"secondary_delay_secs": 60}) | {"default_write_concern": 4}, "has data on 3 only"),
    ],
)
def test_a_delayed_member_is_refused_where_something_would_wait_for_it(variables, complaint):
    with pytest.raises(InputError, match=complaint):
        cluster(**variables)


def test_a_delayed_member_has_no_backup_agent():
    spec = cluster(**replset(hidden={"secondary_delay_secs": 60}), backup={"storage": {"s3": {"bucket": "b"}}})
    assert spec.agent_pods == ("db-rs0-0", "db-rs0-1", "db-rs0-2")
