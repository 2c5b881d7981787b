"""What released versions write for a pod. Any difference restarts every user's members at their next deploy."""

import pytest

from plugins.module_utils._base.data import annotation, name_of
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._model.kubernetes import meta
from unit.namespace import EVERY_KIND, cluster, deployed, first_generation, of_generation, plan, replset, running

HOOK = {"hook_script": {"script": "echo started"}}
INVENTORIES = {
    "every kind": {**replset(**EVERY_KIND["replsets"][0]), "member_defaults": HOOK},
    "sharded": {"replsets": [{"name": "rs0"}, {"name": "rs1"}]},
    "no TLS": {"tls": {"mode": "disabled"}},
}
# By StatefulSet: its pod template's stamp, and the ConfigMaps that it mounts.
FIRST = {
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
SECOND = {
    "every kind": {
        "db-rs0": ["ad2a35d570", "db-rs0-config-dea7d7d2ac", "db-rs0-mongod-hookscript-5be3cbd595"],
        "db-rs0-hidden": ["0eba7483dc", "db-rs0-hidden-config-dea7d7d2ac", "db-rs0-hidden-hookscript-5be3cbd595"],
        "db-rs0-nv": ["16dbd3942a", "db-rs0-nv-config-dea7d7d2ac", "db-rs0-nonvoting-hookscript-5be3cbd595"],
        "db-rs0-arbiter": ["dc382a5985", "db-rs0-arbiter-config-dea7d7d2ac", "db-rs0-arbiter-hookscript-5be3cbd595"],
    },
    "sharded": {
        "db-cfg": ["445cf902b3", "db-cfg-config-ee3e66bdba"],
        "db-rs0": ["2b618a515d", "db-rs0-config-ef7d636241"],
        "db-rs1": ["e69c34a259", "db-rs1-config-a6051f8706"],
        "db-mongos": ["f950bfc62a", "db-mongos-config-dc53b1072b"],
    },
    "no TLS": {
        "db-rs0": ["6a79473eb3", "db-rs0-config-bccc5bd3c2"],
    },
}
THIRD = {
    "every kind": {
        "db-rs0": "c801e212cf",
        "db-rs0-hidden": "b8290fa46e",
        "db-rs0-nv": "fbec4563cd",
        "db-rs0-arbiter": "600949d0ed",
    },
    "sharded": {"db-cfg": "da28467113", "db-rs0": "bf804a1ba9", "db-rs1": "db0d2f3ada", "db-mongos": "105bd02e58"},
    "no TLS": {"db-rs0": "64399e9e23"},
}


def written(namespace):
    found = {}
    for statefulset in namespace.select("StatefulSet"):
        template = statefulset["spec"]["template"]
        mounted = [volume["configMap"]["name"] for volume in template["spec"]["volumes"] if "configMap" in volume]
        found[name_of(statefulset)] = [annotation(template, meta.TEMPLATE), *mounted]
    return found


@pytest.mark.parametrize("name", INVENTORIES)
def test_a_newer_collection_restarts_no_member_of_the_first_generation(name):
    namespace = first_generation(**INVENTORIES[name])
    namespace.carry_out(plan(namespace, as_recorded(namespace, cluster(**INVENTORIES[name]))).steps)
    assert written(namespace) == FIRST[name]


@pytest.mark.parametrize("name", INVENTORIES)
def test_a_newer_collection_restarts_no_member_of_the_second_generation(name):
    variables = {"image": "mongo:8.0.38", **INVENTORIES[name]}
    namespace = of_generation(running(**variables), 2, **variables)
    namespace.carry_out(plan(namespace, as_recorded(namespace, cluster(**variables))).steps)
    assert written(namespace) == SECOND[name]


@pytest.mark.parametrize("name", INVENTORIES)
def test_a_newer_collection_restarts_no_member_of_the_third_generation(name):
    assert {
        key: found[0] for key, found in written(deployed(image="mongo:8.0.38", **INVENTORIES[name])).items()
    } == THIRD[name]
