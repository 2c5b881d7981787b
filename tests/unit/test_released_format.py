"""What the released version writes for a pod. Any difference restarts every user's members at their next deploy."""

import pytest

from plugins.module_utils._data import annotation, name_of
from plugins.module_utils._manifests import meta
from unit.namespace import EVERY_KIND, deployed, replset

HOOK = {"hook_script": {"script": "echo started"}}
INVENTORIES = {
    "every kind": {**replset(**EVERY_KIND["replsets"][0]), "member_defaults": HOOK},
    "sharded": {"replsets": [{"name": "rs0"}, {"name": "rs1"}]},
    "no TLS": {"tls": {"mode": "disabled"}},
}
# By StatefulSet: its pod template's stamp, and the ConfigMaps that it mounts.
RELEASED = {
    "every kind": {
        "db-rs0": ["47914200f6", "db-rs0-config-17af1ff780", "db-rs0-mongod-hookscript-5be3cbd595"],
        "db-rs0-hidden": ["a2e76ccb78", "db-rs0-hidden-config-17af1ff780", "db-rs0-hidden-hookscript-5be3cbd595"],
        "db-rs0-nv": ["7146f73aca", "db-rs0-nv-config-17af1ff780", "db-rs0-nonvoting-hookscript-5be3cbd595"],
        "db-rs0-arbiter": ["de18f95426", "db-rs0-arbiter-config-17af1ff780", "db-rs0-arbiter-hookscript-5be3cbd595"],
    },
    "sharded": {
        "db-cfg": ["eea39342b9", "db-cfg-config-e8f8e4fed0"],
        "db-rs0": ["09bee8eb68", "db-rs0-config-ff8ff75a97"],
        "db-rs1": ["32e856041c", "db-rs1-config-b997c7d1ae"],
        "db-mongos": ["7da9a8625a", "db-mongos-config-276d6d6690"],
    },
    "no TLS": {
        "db-rs0": ["eef5b21490", "db-rs0-config-d9729d8e8f"],
    },
}


def written(variables):
    found = {}
    for statefulset in deployed(**variables).select("StatefulSet"):
        template = statefulset["spec"]["template"]
        mounted = [volume["configMap"]["name"] for volume in template["spec"]["volumes"] if "configMap" in volume]
        found[name_of(statefulset)] = [annotation(template, meta.TEMPLATE), *mounted]
    return found


@pytest.mark.parametrize("name", INVENTORIES)
def test_a_newer_collection_restarts_no_member(name):
    assert written(INVENTORIES[name]) == RELEASED[name]
