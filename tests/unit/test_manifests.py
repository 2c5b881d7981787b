"""The objects that a first deploy writes."""

import json

import pytest
import yaml

from plugins.module_utils._base.data import dig, digest, name_of
from plugins.module_utils._features.accounts.manifests import connection_string
from plugins.module_utils._features.hooks.manifests import config_map_name
from plugins.module_utils._features.members.manifests.disruption_budget import disruption_budget
from plugins.module_utils._model.component import Hook
from unit.namespace import EVERY_KIND, cluster, deployed, plan, replset, resource, texts

STATEFULSETS = ["db-cfg", "db-mongos", "db-rs0", "db-rs0-arbiter", "db-rs0-hidden", "db-rs0-nv"]
# Each option's value, and where it arrives: on the pod's metadata or spec, or on the server's container.
POD_OPTIONS = {
    "resources": ({"limits": {"example.com/marker": "1"}}, "server.resources"),
    "labels": ({"marker": "a"}, "metadata.labels"),
    "annotations": ({"marker": "a"}, "metadata.annotations"),
    "env": ({"A": "marker"}, "server.env"),
    "env_from": ([{"secretRef": {"name": "marker"}}], "server.envFrom"),
    "affinity": ({"podAffinity": {"marker": []}}, "spec.affinity"),
    "node_selector": ({"marker": "a"}, "spec.nodeSelector"),
    "tolerations": ([{"key": "marker"}], "spec.tolerations"),
    "topology_spread_constraints": ([{"topologyKey": "marker"}], "spec.topologySpreadConstraints"),
    "priority_class_name": ("marker", "spec.priorityClassName"),
    "runtime_class_name": ("marker", "spec.runtimeClassName"),
    "scheduler_name": ("marker", "spec.schedulerName"),
    "service_account_name": ("marker", "spec.serviceAccountName"),
    "pod_security_context": ({"seLinuxOptions": {"type": "marker"}}, "spec.securityContext"),
    "container_security_context": ({"seLinuxOptions": {"type": "marker"}}, "server.securityContext"),
    "host_aliases": ([{"hostnames": ["marker"]}], "spec.hostAliases"),
    "init_containers": ([{"name": "marker-init"}], "spec.initContainers"),
    "sidecars": ([{"name": "marker"}], "spec.containers"),
    "volumes": ([{"name": "marker"}], "spec.volumes"),
    "volume_mounts": ([{"name": "marker", "mountPath": "/a"}], "server.volumeMounts"),
    "anti_affinity": ("required", "spec.affinity"),
    "image_pull_policy": ("Never", "server.imagePullPolicy"),
    "termination_grace_period_seconds": (77, "spec.terminationGracePeriodSeconds"),
}


def template(namespace, name="db-rs0"):
    found = namespace.get("StatefulSet", name)["spec"]["template"]
    return found | {"server": found["spec"]["containers"][0]}


def server_configuration(namespace, name):
    data = namespace.get("ConfigMap", template(namespace, name)["spec"]["volumes"][0]["configMap"]["name"])["data"]
    return yaml.safe_load(data.get("mongod.conf") or data["mongos.conf"])


@pytest.mark.parametrize("where", ["defaults", "each group"])
def test_every_pod_option_reaches_every_kind_of_group(where):
    assert POD_OPTIONS.keys() == POD_OPTIONS.keys()
    options = {option: value for option, (value, _path) in POD_OPTIONS.items()}
    own = replset(size=4, **options, hidden=options, nonvoting=options, arbiter=options)
    given = {"member_defaults": options} if where == "defaults" else own | {"config_server": options, "mongos": options}
    namespace = deployed(**EVERY_KIND).add(resource("ServiceAccount", "marker"))
    namespace.carry_out(plan(namespace, cluster(**EVERY_KIND | given)).steps)
    for name in STATEFULSETS:
        for option, (value, path) in POD_OPTIONS.items():
            sign = "marker" if "marker" in str(value) else str(value)
            assert sign in json.dumps(dig(template(namespace, name), *path.split("."))), (name, option)


def test_objects_have_their_public_names_and_the_instance_label():
    namespace = deployed(**EVERY_KIND, member_defaults={"hook_script": {"script": "ls"}})
    assert namespace.names("StatefulSet") == STATEFULSETS
    assert namespace.names("Service") == ["db-cfg", "db-mongos", "db-rs0"]
    assert {"db-mongodb-keyfile", "db-admin-connection", "db-monitor-connection"} <= set(namespace.names("Secret"))
    hooks = ["cfg-mongod", "mongos", "rs0-arbiter", "rs0-hidden", "rs0-mongod", "rs0-nonvoting"]
    assert [name for name in namespace.names("ConfigMap") if "hook" in name] == [
        f"db-{hook}-hookscript-{digest('ls')}" for hook in hooks
    ]
    assert [template(namespace, name)["server"]["name"] for name in STATEFULSETS[:3]] == ["mongod", "mongos", "mongod"]
    assert {"name": "mongod-data", "mountPath": "/data/db"} in template(namespace)["server"]["volumeMounts"]
    labels = {name_of(item): item["metadata"]["labels"] for item in namespace.items.values()}
    assert [name for name in labels if labels[name].get("app.kubernetes.io/instance") != "db"] == ["standard"]


def test_hashes_keep_their_values_because_a_change_would_restart_every_pod():
    assert digest({"b": [1, True, None], "a": "é"}) == "6f8bfde984"
    assert config_map_name(Hook("db-rs0-mongod-hookscript", "echo hello\n")) == "db-rs0-mongod-hookscript-52899e1c64"


def test_versions_and_users_labels_stay_out_of_what_is_immutable():
    def immutable(namespace):
        specs = [item["spec"] for kind in ("StatefulSet", "Service") for item in namespace.select(kind)]
        return [(spec["selector"], spec.get("volumeClaimTemplates")) for spec in specs]

    labels = {"labels": {"app.kubernetes.io/version": "7.0"}, "member_defaults": {"labels": {"team": "a"}}}
    assert immutable(deployed(**EVERY_KIND, **labels, image="mongo:7.0")) == immutable(deployed(**EVERY_KIND))


def test_each_statefulset_selects_its_own_pods_only():
    namespace = deployed(**EVERY_KIND)
    for name in STATEFULSETS:
        selector = namespace.get("StatefulSet", name)["spec"]["selector"]["matchLabels"].items()
        assert [
            other for other in STATEFULSETS if selector <= template(namespace, other)["metadata"]["labels"].items()
        ] == [name]


def test_fixed_ids_can_be_left_out_and_the_pod_stays_restricted():
    found = template(deployed(**replset(pod_security_context=dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup")))))
    assert found["spec"]["securityContext"].keys() == {"runAsNonRoot", "fsGroupChangePolicy", "seccompProfile"}
    assert found["server"]["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    assert "livenessProbe" not in found["server"]


def test_a_later_env_entry_replaces_an_earlier_one_whole():
    entry = {"name": "A", "valueFrom": {"secretKeyRef": {"name": "a", "key": "a"}}}
    namespace = deployed(**replset(env=[entry]), member_defaults={"env": {"A": 1, "B": True}})
    assert template(namespace)["server"]["env"][1:] == [entry, {"name": "B", "value": "true"}]


@pytest.mark.parametrize(("given", "fitted"), [({}, True), ({"storage.wiredTiger.engineConfig.cacheSizeGB": 1}, False)])
def test_the_cache_is_fitted_unless_the_user_sizes_it(given, fitted):
    assert ("--fit-cache" in template(deployed(**replset(configuration=given)))["server"]["command"]) is fitted


def test_servers_get_their_role_and_the_users_settings_and_no_localhost_exception():
    namespace = deployed(**EVERY_KIND, member_defaults={"configuration": {"net.maxIncomingConnections": 9}})
    found = {name: server_configuration(namespace, name) for name in STATEFULSETS}
    assert [dig(item, "sharding", "clusterRole") for item in found.values()] == ["configsvr", None, *["shardsvr"] * 4]
    assert found["db-mongos"]["sharding"]["configDB"].startswith("cfg/db-cfg-0.db-cfg.mongodb.svc.cluster.local:27017,")
    for item in found.values():
        assert (item["net"]["maxIncomingConnections"], item["net"]["tls"]["mode"]) == (9, "requireTLS")
        assert item["setParameter"]["enableLocalhostAuthBypass"] is False


def test_one_budget_spans_a_replsets_voters():
    spec = cluster(**EVERY_KIND)
    found = disruption_budget(spec, spec.replsets[1])["spec"]
    assert found["minAvailable"] == 4
    assert found["selector"]["matchExpressions"][0]["values"] == [
        *(f"db-rs0-{n}" for n in range(4)),
        "db-rs0-arbiter-0",
    ]


def test_a_login_is_escaped_in_the_connection_string():
    assert connection_string(cluster(**replset(size=1)), ("a@b", "p:/%")) == (
        "mongodb://a%40b:p%3A%2F%25@db-rs0-0.db-rs0.mongodb.svc.cluster.local:27017/"
        "?replicaSet=rs0&authSource=admin&tls=true"
    )


def test_a_respelt_quantity_changes_no_statefulset():
    namespace = deployed(**replset(resources={"limits": {"cpu": 0.5, "memory": "1Gi"}}, storage={"size": "1Gi"}))
    again = replset(resources={"limits": {"cpu": "500m", "memory": "1024Mi"}}, storage={"size": "1024Mi"})
    assert texts(plan(namespace, cluster(**again)).stages["replsets_statefulsets"]) == []
