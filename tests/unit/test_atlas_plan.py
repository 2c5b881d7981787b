"""Atlas's pure planners, with the stand-in's rules but none of its HTTP."""

import copy
import random

import pytest
from pymongo.uri_parser import parse_uri

from atlas_stand_in.state import Cluster
from plugins.module_utils._atlas.calls import Part
from plugins.module_utils._atlas.model import Observed
from plugins.module_utils._atlas.plan import plan_deployment
from plugins.module_utils._atlas.secrets import plan_secrets
from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._model.kubernetes.secrets import secret_value
from unit.atlas import AUTOSCALING, layout, region, simple, spec
from unit.namespace import Namespace, texts

PROJECT = "a" * 24
DISK_ONLY = {"disk_gb": {"enabled": True}}


def plan(wanted, cluster):
    seen = (
        Observed(copy.deepcopy(cluster.described), process_args=dict(cluster.process_args)) if cluster else Observed()
    )
    return plan_deployment(wanted, seen)


def converge(wanted, cluster=None):
    """After each step, a fresh plan must be the rest of the first, as it would be after a killed run."""
    steps = plan(wanted, cluster)
    while steps:
        step, *rest = steps
        if step.method == "POST":
            cluster = Cluster.create(step.body, flex=False)
        elif step.part is Part.PROCESS_ARGS:
            cluster.require_editable()
            cluster.process_args |= step.body
        else:
            cluster.update(step.body)
        cluster.settle()
        steps = plan(wanted, cluster)
        assert [(item.part, item.body) for item in steps] == [(item.part, item.body) for item in rest]
    return cluster


def random_options(dice):
    size, disk = dice.choice(["M10", "M30", "M50"]), dice.choice([None, 20, 80])
    off = {"compute": {"enabled": False}, "disk_gb": {"enabled": False}}
    scaling = dice.choice([None, AUTOSCALING, DISK_ONLY, off])
    counts = dice.choice([[3], [5], [3, 2], [2, 2, 1]])
    names = dice.sample(["EU_WEST_1", "EU_WEST_2", "US_EAST_1"], len(counts))
    regions = [
        region(size, name, count, priority=7 - index, auto_scaling=scaling)
        | {"read_only_specs": dice.choice([None, {"node_count": 0}, {"node_count": 2}])}
        | {"analytics_specs": dice.choice([None, {"node_count": 0}, {"node_count": 1, "instance_size": "M20"}])}
        for index, (name, count) in enumerate(zip(names, counts, strict=True))
    ]
    dice.shuffle(regions)
    fields = {"cluster_type": "SHARDED", "disk_size_gb": disk, "tags": dice.choice([None, {}, {"a": size}])}
    return {
        "deployment": layout(*regions, shards=dice.randint(1, 3), **fields),
        "paused": dice.random() < 0.3,
        "process_args": dice.choice([None, {"oplog_size_mb": dice.randint(990, 999)}]),
    }


@pytest.mark.parametrize("seed", range(20))
def test_any_spec_is_reached_from_any_other_by_calls_that_atlas_takes(seed):
    dice, cluster = random.Random(seed), None
    for _turn in range(10):
        wanted = spec(**random_options(dice))
        cluster = converge(wanted, cluster)
        asked, live = (
            [
                {item["regionName"]: item["electableSpecs"]["nodeCount"] for item in shard["regionConfigs"]}
                for shard in side["replicationSpecs"]
            ]
            for side in (wanted.cluster, cluster.described)
        )
        assert (live, cluster.described["paused"]) == (asked, wanted.paused)
        if cluster.regions[0]["autoScaling"]["compute"]["enabled"]:
            cluster.autoscale(dice.choice(["M10", "M20", "M40"]), dice.choice([10.0, 200.0]))
            assert plan(wanted, cluster) == []


@pytest.mark.parametrize(
    ("before", "after", "declared", "expected"),
    [
        (AUTOSCALING, None, ("M10", 20), ("M30", 75)),
        (AUTOSCALING, {"compute": {"max_instance_size": "M20"}}, ("M10", 20), ("M20", 75)),
        (AUTOSCALING, {"compute": {"min_instance_size": "M40"}}, ("M10", 20), ("M40", 75)),
        (AUTOSCALING, {"compute": {"min_instance_size": "R40", "max_instance_size": "R60"}}, ("R50", 20), ("R50", 75)),
        (AUTOSCALING, {"compute": {"enabled": False}, "disk_gb": {"enabled": False}}, ("M10", 20), ("M10", 20)),
        (DISK_ONLY, None, ("M10", 20), ("M30", 75)),
        (DISK_ONLY, None, ("M50", 100), ("M50", 100)),
        (None, AUTOSCALING, ("M20", 100), ("M20", 100)),
        (None, None, ("M10", 20), ("M10", 20)),
    ],
)
def test_who_decides_the_size(before, after, declared, expected):
    cluster = converge(spec(deployment=layout(region(disk=20, auto_scaling=before))))
    cluster.autoscale("M30", 75.0)
    converge(spec(deployment=layout(region(declared[0], disk=declared[1], auto_scaling=after))), cluster)
    nodes = cluster.regions[0]["electableSpecs"]
    assert (nodes["instanceSize"], nodes["diskSizeGB"]) == expected


def test_a_cluster_that_gains_a_zone_keeps_its_data_where_it_is():
    cluster = converge(spec(deployment=layout(region("M30"), cluster_type="SHARDED")))
    first = cluster.described["replicationSpecs"][0]["id"]
    places = {"US": "US_EAST_1", "EU": "EU_WEST_1"}
    zones = [{"zone_name": zone, "region_configs": [region("M30", name)]} for zone, name in places.items()]
    live = converge(spec(deployment={"replication_specs": zones}), cluster).described
    assert live["clusterType"] == "GEOSHARDED"
    assert {shard["zoneName"]: shard["id"] == first for shard in live["replicationSpecs"]} == {"EU": True, "US": False}


def test_a_busy_cluster_is_waited_for_before_it_is_edited():
    cluster = converge(spec(deployment=simple()))
    cluster.described["stateName"] = "REPAIRING"
    wait, edit = texts(plan(spec(deployment=simple("M20")), cluster))
    assert (wait, edit.split()[0]) == ("wait for orders: it is REPAIRING", "update")


def secret_steps(namespace, strings, project=PROJECT, **options):
    return plan_secrets(spec(**options), project, strings, namespace, namespace.select("Secret"))


def test_a_connection_secret_has_every_address_with_the_login_escaped():
    endpoint = {"connectionString": "mongodb://link", "srvShardOptimizedConnectionString": "mongodb+srv://shard"}
    strings = {"standard": "mongodb://a:1,b:1/?ssl=true", "private": "mongodb://peer", "privateEndpoint": [endpoint]}
    user = {"username": "a@b", "password": "p:/?#%@ ü\\1", "secret_name": "app"}
    (step,) = secret_steps(Namespace(), strings, connection_secrets=[user])
    data = {key.removeprefix("connectionString"): secret_value(step.wanted, key) for key in step.wanted["data"]}
    parsed = parse_uri(data["Standard"])
    assert (parsed["username"], parsed["password"], len(parsed["nodelist"])) == ("a@b", user["password"], 2)
    hosts = {key: value.rpartition("@")[2] for key, value in data.items() if key.startswith("Private") and value}
    assert hosts == {"Private": "peer", "Private1": "link", "PrivateShard1": "shard"}
    assert data["PrivateSrv"] == ""


def test_a_namesake_in_another_project_cannot_take_a_secret():
    users = {"connection_secrets": [{"username": "app", "password": "x"}]}
    namespace = Namespace().carry_out(secret_steps(Namespace(), {}, **users))
    assert (namespace.names("Secret"), secret_steps(namespace, {}, **users)) == (["orders-app-connection"], [])
    with pytest.raises(Refusal, match="belongs to someone else"):
        secret_steps(namespace, {}, "b" * 24, **users)
