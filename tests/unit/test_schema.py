"""The JSON Schemas take all that a run takes, and catch the usual slips."""

import json
import random
from functools import cache

import pytest
from jsonschema import Draft7Validator
from referencing import Registry, Resource

from generate_schema import FOLDER, files
from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.spec.cluster import FIELDS, parse_cluster
from plugins.plugin_utils._inventory import Inventory, plain
from unit import test_spec
from unit.examples import FRAGMENTS, INVENTORIES
from unit.namespace import replset
from unit.test_bad_input import FULL, JUNK, places, spoilt

VAULTED = "$ANSIBLE_VAULT;1.1;AES256\n6162\n"
(TYPED_FORMS,) = (mark.args[1] for mark in test_spec.test_input_as_people_type_it_equals_the_clean_form.pytestmark)
# The defaults take the same options as a replset.
PLACES = [path for path in places(FULL) if path[0] != "member_defaults"]


@cache
def validator(name):
    schemas = {path.name: json.loads(path.read_text()) for path in FOLDER.glob("*.json")}
    registry = Registry().with_resources((file, Resource.from_contents(schema)) for file, schema in schemas.items())
    return Draft7Validator(schemas[name], registry=registry)


def faults(document, name="variables.json"):
    return [f"{error.json_path}: {error.message}" for error in validator(name).iter_errors(plain(document))]


def prefixed(variables):
    return {f"mongodb_{key}": value for key, value in variables.items()}


def parsed(variables):
    return parse_cluster(Inventory({"inventory_hostname": "db", **prefixed(variables)}, lambda value: value).spec())


def alone(path, value):
    """A variable with this value at that place, and no other option in a replset, which is slow to check."""
    whole = spoilt(path, value)[path[0]]
    if path[0] == "replsets" and len(path) > 2:
        return [{"name": "rs0", path[2]: whole[0][path[2]]}]
    return whole


def test_the_schemas_are_current():
    stale = [path.name for path, content in files().items() if path.read_text() != content]
    assert stale == [], "run: python -m tests.generate_schema"


def test_they_are_schemas():
    for path in FOLDER.glob("*.json"):
        Draft7Validator.check_schema(json.loads(path.read_text()))


def test_every_example_passes():
    found = [(name, faults(document, "inventory.json")) for name, document in INVENTORIES]
    found += [(name, faults(variables)) for name, variables in FRAGMENTS]
    assert [(name, errors) for name, errors in found if errors] == []


@pytest.mark.parametrize(
    "variables",
    [
        *(typed for typed, _clean in TYPED_FORMS),
        {"replsets": [{"Name": "rs0", "SIZE": "3", "hook_Script": {"configMapRef": {"name": ""}}}]},
        {"backup": {"storage": {"s3": {"bucket": "b", "endpointURL": "x", "insecure_skip_tls_verify": "yes"}}}},
        {"backup": {"storage": {"gcs": {"bucket": "b", "chunkSize": 1, "credentialsSecret": "s"}}, "pitr": "on"}},
        {"users": [{"name": "zoë", "roles": "read@a, read@b"}, {"name": 7, "roles": [{"role": "read", "db": "a"}]}]},
        {"roles": [{"name": "r", "privileges": [{"resource": {"anyResource": "true"}, "actions": "find"}]}]},
        replset(resources={"limits": {"cpu": 0.5, "memory": 2**30, "example.com/gpu": 1, "hugepages-2Mi": "2Mi"}}),
        {"team": {"any": ["thing"]}, "user": "mine", "image_tag": 8},
        {"confirm": "a, b", "members": ["db-rs0-0"], "rotate": "ca,keyfile", "destroy_volumes": "Yes", "serial": "25%"},
        {"restore_source": {"namespace": "shop"}, "restore_from": "latest", "recover": "", "fail_on": ["drift"]},
    ],
)
def test_what_a_run_accepts_passes(variables):
    parsed(variables)
    assert faults(prefixed(variables)) == []


def test_junk_that_a_run_accepts_passes():
    rng, accepted = random.Random(0), 0
    for path in PLACES:
        for junk in rng.sample(JUNK, 3):
            value = alone(path, junk)
            try:
                FIELDS[path[0]](value, "")
            except InputError:
                continue
            accepted += 1
            assert faults(prefixed({path[0]: value})) == []
    assert accepted > 50


def test_any_value_may_be_a_template_or_vaulted():
    for index, path in enumerate(PLACES):
        later = ("{{ elsewhere }}", VAULTED, "{% if big %}5{% else %}3{% endif %}")[index % 3]
        assert faults(prefixed({path[0]: alone(path, later)})) == []


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({"namepsace": "shop"}, "namepsace"),
        ({"configServer": {}}, "configServer"),
        ({"replsets": {"name": "rs0"}}, "replsets"),
        ({"replsets": [{"size": 3}]}, "replsets[0]"),
        (replset(sise=3), "replsets[0]"),
        (replset(hookscript={}), "replsets[0]"),
        (replset(hookScript={"scirpt": "ls"}), "replsets[0].hookScript"),
        (replset(size=51), "replsets[0].size"),
        (replset(size="three"), "replsets[0].size"),
        (replset(storage={"size": "10GB"}), "replsets[0].storage.size"),
        (replset(storage={"size": 10}), "replsets[0].storage.size"),
        (replset(resources={"limits": {"cpus": 1}}), "replsets[0].resources.limits"),
        (replset(hidden={"priority": 1}), "replsets[0].hidden.priority"),
        ({"labels": {"version": 1.1}}, "labels.version"),
        ({"tls": {"mode": "require"}}, "tls.mode"),
        ({"only": "storage,user"}, "only"),
        ({"paused": "maybe"}, "paused"),
        ({"users": [{"name": "a", "pasword": "b"}]}, "users[0]"),
        ({"backup": {"storage": {"s3": {"bucket": "b", "regoin": "x"}}}}, "backup"),
    ],
)
def test_a_slip_that_a_run_refuses_is_marked(variables, place):
    with pytest.raises(InputError):
        parsed(variables)
    (fault,) = faults(prefixed(variables))
    assert fault.startswith(f"$.mongodb_{place}: ")


@pytest.mark.parametrize("wrong", [{"rotate": "pasword"}, {"recover": "all"}, {"percona_cr": ["cr.yaml"]}])
def test_a_slip_in_a_runs_variable_is_marked(wrong):
    assert len(faults(prefixed(wrong))) == 1


def test_an_inventory_is_checked_at_every_level():
    slip = {"mongodb_tls": {"mod": "disabled"}}
    ours = {"vars": slip, "host": {}, "children": {"eu": {"hosts": {"a": slip, "b": None}}}}
    inventory = {"anchors": {"size": 3}, "web": {"hosts": "www"}, "all": {"children": {"mongodb": ours}}}
    assert sorted(fault.partition(":")[0] for fault in faults(inventory, "inventory.json")) == [
        "$.all.children.mongodb",
        "$.all.children.mongodb.children.eu.hosts.a.mongodb_tls",
        "$.all.children.mongodb.vars.mongodb_tls",
    ]
