"""Bad input gets one error, which starts with the variable."""

import copy
import random
from datetime import date

import pytest

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._cluster.spec.cluster import FIELDS
from plugins.module_utils._cluster.spec.variables import PERCONA_VARIABLES, SPEC_VARIABLES, reject_near_misses
from plugins.module_utils._features.members.spec.group import group_fields
from plugins.module_utils._features.members.spec.votes import vote_warnings
from plugins.module_utils._model.component import Kind
from plugins.plugin_utils._inventory import plain
from unit.namespace import EVERY_KIND, Namespace, cluster, deployed, plan, replset, storage_class

RS = "mongodb_replsets[0]"


def error(variables):
    with pytest.raises(InputError) as raised:
        plan(Namespace(storage_class()), cluster(**variables))
    return str(raised.value)


def shards(*names):
    return {"replsets": [{"name": name} for name in names]}


@pytest.mark.parametrize(
    ("variables", "path", "says"),
    [
        ({"replset": []}, "mongodb_replset", "Did you mean 'replsets'?"),
        ({"name": None}, "mongodb_name", "needs a name"),
        ({"name": "Orders"}, "mongodb_name", "lower-case"),
        ({"name": "db.example.com"}, "mongodb_name", "inner hyphens"),
        ({"name": "1db"}, "mongodb_name", "starting with a letter"),
        ({"namespace": "my_shop"}, "mongodb_namespace", "'my_shop' is not valid"),
        ({"name": "d" * 49}, RS, "53 characters"),
        ({"name": "d" * 42, **replset(hidden={})}, f"{RS}.hidden", "Shorten mongodb_name"),
        ({"cluster_domain": ".".join(["d" * 60] * 4)}, "mongodb_cluster_domain", "too long for DNS"),
        (shards("rs0", "rs0"), "mongodb_replsets[1].name", f"collides with {RS}"),
        (shards("rs0", "rs0-nv"), "mongodb_replsets[1].name", "db-rs0-nv"),
        (shards("cfg", "rs0"), f"{RS}.name", "collides with mongodb_config_server"),
        (shards("mongos", "rs0"), f"{RS}.name", "collides with mongodb_mongos"),
        (shards("config", "rs0"), f"{RS}.name", "keeps the shard name"),
        (shards(), "mongodb_replsets", "at least one"),
        (replset(state="absent"), "mongodb_replsets", "at least one"),
        ({"replsets": {"name": "rs0"}}, "mongodb_replsets", "expected a list, but found a mapping"),
        ({"replsets": [{"size": 3}]}, RS, "'name' is required"),
        ({"image": "mongo 8.0"}, "mongodb_image", "no space"),
        ({"image": "mongö:8.0"}, "mongodb_image", "not valid"),
        ({"allow_unsafe": "maybe"}, "mongodb_allow_unsafe", "true or false"),
        ({"only": "storage,user"}, "mongodb_only[1]", "Did you mean 'users'?"),
        ({"labels": {"version": 1.10}}, "mongodb_labels.version", "quotes"),
        ({"labels": {"team": "a b"}}, "mongodb_labels.team", "not valid"),
        ({"labels": {"app.kubernetes.io/name": "x"}}, "mongodb_labels.app.kubernetes.io/name", "sets this"),
        ({"labels": {"operatorless.mongodb/hook": "x"}}, "mongodb_labels.operatorless.mongodb/hook", "sets this"),
        ({"allow_disruption": "NONE"}, "mongodb_allow_disruption", "Did you mean 'none'?"),
        ({"tls": {"mode": "require"}}, "mongodb_tls.mode", "Did you mean 'requireTLS'?"),
        ({"tls": {"mode": "disabled", "secret_name": "own"}}, "mongodb_tls", "no effect"),
        ({"tls": {"secret_name": "own", "extra_names": "a.example"}}, "mongodb_tls.extra_names", "cannot be added"),
        ({"tls": {"issuer_ref": {"kind": "Issuer"}}}, "mongodb_tls.issuer_ref", "'name' is required"),
        ({"default_write_concern": 4}, "mongodb_default_write_concern", "no write can be acknowledged"),
        ({"default_write_concern": 5, **EVERY_KIND, **shards("a")}, "mongodb_default_write_concern", "db-a"),
        ({"member_defaults": {"size": 0}}, "mongodb_member_defaults.size", "from 1 to 50"),
        ({"config_server": {"arbiter": {}}}, "mongodb_config_server.arbiter", "no arbiter"),
        ({"mongos": {"storage": {"size": "1Gi"}}}, "mongodb_mongos.storage", "stores no data"),
        ({"mongos": {"priority": 1}}, "mongodb_mongos.priority", "not a member"),
        ({"mongos": {"configuration": "storage: {a: 1}"}}, "mongodb_mongos.configuration.storage", "does not have"),
        *(({key: True}, f"mongodb_{key}", "variable of the host") for key in PERCONA_VARIABLES),
    ],
)
def test_a_bad_variable_is_named(variables, path, says):
    message = error(variables)
    assert message.startswith(f"{path}: ")
    assert says in message


@pytest.mark.parametrize(
    ("options", "path", "says"),
    [
        ({"sise": 3}, ".sise", "Did you mean 'size'?"),
        ({"hook_script": {"scirpt": "x"}}, ".hook_script.scirpt", "Did you mean 'script'?"),
        ({"node_selector": {}, "nodeSelector": {}}, "", "the same option"),
        ({"size": 2.5}, ".size", "whole number"),
        ({"size": True}, ".size", "whole number"),
        ({"storage": {"size": "10GB"}}, ".storage.size", "Write 10Gi (powers of 1024) or 10G"),
        ({"storage": {"size": "10 gi"}}, ".storage.size", "Write 10Gi"),
        ({"storage": {"size": 10}}, ".storage.size", "means 10 bytes"),
        ({"storage": {"class": "standrd"}}, ".storage.class", "Did you mean 'standard'?"),
        ({"storage": {"autoscale": {"step": "1Gi"}}}, ".storage.autoscale", "'max' is required"),
        ({"storage": {"autoscale": {"step": "1Gi", "max": "5Gi"}}}, ".storage.autoscale.max", "less than the size"),
        ({"resources": {"limits": {"memory": "512m"}}}, ".resources.limits.memory", "Give a unit"),
        ({"resources": {"limits": {"cpus": 1}}}, ".resources.limits.cpus", "Did you mean 'cpu'?"),
        ({"resources": {"limits": {"cpu": "500m"}, "requests": {"cpu": 1}}}, ".resources", "over its limit"),
        ({"size": 9}, "", "9 voters"),
        ({"size": 7, "hidden": {"votes": 1}}, "", "8 voters"),
        ({"nonvoting": {"size": 48}}, "", "51 members"),
        ({"arbiter": {"size": 2}}, ".arbiter.size", "one arbiter"),
        ({"priority": 0}, "", "no member can become primary"),
        ({"overrides": {3: {"priority": 2}}}, ".overrides.3", "0 to 2"),
        ({"overrides": {0: {"votes": 0, "priority": 2}}}, "", "a priority but no vote"),
        ({"hidden": {"priority": 1}}, ".hidden.priority", "cannot become primary"),
        ({"hidden": {"overrides": {0: {"priority": 1}}}}, ".hidden.overrides.0.priority", "cannot become primary"),
        ({"nonvoting": {"votes": 1}}, ".nonvoting.votes", "no vote"),
        ({"arbiter": {"tags": {"a": "b"}}}, ".arbiter.tags", "no tags"),
        (
            {"arbiter": {"storage": {"autoscale": {"step": "1Gi", "max": "5Gi"}}}},
            ".arbiter.storage.autoscale",
            "stores no data",
        ),
        ({"expose": {"type": "Ingress"}}, ".expose.type", "LoadBalancer"),
        ({"runtime_class_name": "gvisor"}, ".runtime_class_name", "port-forward"),
        ({"termination_grace_period_seconds": 2}, ".termination_grace_period_seconds", "no time"),
        ({"sidecars": [{"name": "mongod"}]}, ".sidecars", "already has"),
        ({"sidecars": [{"name": "a", "env": ["A=b"]}]}, ".sidecars[0].env[0]", "expected a mapping"),
        ({"volumes": [{"name": "mongod-data"}]}, ".volumes", "already has"),
        ({"volume_mounts": [{"name": "a", "mountPath": "/data/db"}]}, ".volume_mounts", "already has"),
        ({"volume_mounts": [{"name": "a", "mount_path": "/a"}]}, ".volume_mounts[0]", "'mountPath' is required"),
        ({"affinity": {"podAntiAffinity": []}}, ".affinity.podAntiAffinity", "expected a mapping"),
        ({"hook_script": {"script": "#" * (2**20 + 1)}}, ".hook_script.script", "at most 1048576"),
        ({"hook_script": {"script": "true\necho caf\udce9"}}, ".hook_script.script", "line 2 is not UTF-8"),
        ({"hook_script": {"config_map_ref": {"name": []}}}, ".hook_script.config_map_ref.name", "expected text"),
        ({"hook_script": {"config_map_ref": {"name": "x"}}}, ".hook_script.config_map_ref.name", "no ConfigMap x"),
        ({"hidden": {"configuration": {"net.port": 2000}}}, ".hidden.configuration.net.port", "share one port"),
    ],
)
def test_a_bad_group_option_is_named(options, path, says):
    message = error(replset(**options))
    assert message.startswith(f"{RS}{path}: ")
    assert says in message


@pytest.mark.parametrize(
    ("configuration", "path", "says"),
    [
        ({"net": {"bindIp": "::"}}, ".net.bindIp", "cannot be given"),
        ({"net.tls": {"mode": "disabled"}}, ".net.tls.mode", "use mongodb_tls.mode"),
        ("security:\n  authorization: disabled", ".security.authorization", "always on"),
        ({"setParameter.enableLocalhostAuthBypass": False}, ".setParameter.enableLocalhostAuthBypass", "always off"),
        ({"storage": {"dbPath": "/x"}}, ".storage.dbPath", "claim"),
        ({"net": {"port": 80}}, ".net.port", "from 1024"),
        ({"operation_profiling": {"mode": "all"}}, ".operation_profiling", "Did you mean 'operationProfiling'?"),
        ({"storage.wiredTiger.engineConfig": 1}, ".storage.wiredTiger.engineConfig", "expected a mapping"),
        ("net:\n\tport: 2000", "", "not YAML at line 2"),
        ("port=2000", "", "expected a mapping"),
        ("a: {b: 2030-13-45}", "", "plain settings"),
        ("2030-01-01: {}", "", "plain settings"),
        ("&a {b: *a}", "", "plain settings"),
    ],
)
def test_a_bad_server_setting_is_named(configuration, path, says):
    message = error(replset(configuration=configuration))
    assert message.startswith(f"{RS}.configuration{path}: ")
    assert says in message


@pytest.mark.parametrize(
    ("options", "risk"),
    [
        ({"size": 4}, "even number"),
        ({"size": 2, "arbiter": {}}, "majority write"),
        ({"priority": 0, "overrides": {0: {"priority": 1}}}, "only one member can become primary"),
    ],
)
def test_an_unsafe_layout_is_refused_until_allowed_and_then_warns(options, risk):
    assert risk in error(replset(**options))
    (warning,) = vote_warnings(cluster(**replset(**options), allow_unsafe=True))
    assert risk in warning


def test_a_single_member_only_warns():
    assert "single voting member" in vote_warnings(cluster(**replset(size=1)))[0]
    assert vote_warnings(cluster(**EVERY_KIND)) == []


def test_a_value_of_the_wrong_type_is_not_quoted():
    assert "hunter2" not in error({"tls": "hunter2"})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("replset", "replsets"),
        ("replica_sets", "replsets"),
        ("configServer", "config_server"),
        ("namepsace", "namespace"),
        ("tsl", "tls"),
        ("imag", "image"),
        ("kube_config", "kubeconfig"),
        ("member_default", "member_defaults"),
        ("backups", "backup"),
    ],
)
def test_a_variable_that_nearly_matches_ours_is_refused(written, meant):
    with pytest.raises(InputError, match=f"^mongodb_{written}: .* 'mongodb_{meant}'"):
        reject_near_misses([f"mongodb_{written}"])


def test_other_variables_are_the_users_own():
    own = ["user", "password", "port", "host", "uri", "url", "version", "database", "config", "ttl", "ssl", "mongosh"]
    names = [f"mongodb_{key}" for key in (*own, "image_tag", "team", *SPEC_VARIABLES)]
    assert reject_near_misses([*names, "replset"]) is None


def test_every_variable_that_is_read_has_a_parser():
    assert set(SPEC_VARIABLES) == set(FIELDS)


JUNK = [
    *(None, True, False, 0, -1, 7, 10**30, 0.5, float("inf"), float("nan"), date(2030, 1, 1)),
    *("", " ", "x", "0", "²", "é", "\udce9", "\0", "a: [", "a.b", "9" * 5000),
    *([], [None], [[]], [1], ["x"], [{}], [{"name": []}], [{"name": "x"}]),
    *({}, {1: 2}, {None: None}, {"": {}}, {"name": "x"}, {"x": {"y": []}}),
]
CONTAINER = {"image": "x", "env": [{"name": "A", "value": "b"}], "volumeMounts": [{"name": "v", "mountPath": "/v"}]}
GROUP = {
    **dict.fromkeys(group_fields(Kind.DATA).keys() - {"overrides"}),
    "storage": {"size": "1Gi", "class": "standard", "autoscale": {"threshold": 80, "step": "1Gi", "max": "9Gi"}},
    "hook_script": {"script": "true", "timeout": 5, "config_map_ref": {"name": ""}},
    "configuration": {"net": {"port": 2000, "tls": {}}, "storage": {"wiredTiger": {"engineConfig": {"a": 1}}}},
    "resources": {"requests": {"cpu": 1}, "limits": {"cpu": 2, "memory": "1Gi"}},
    "env": [{"name": "A", "value": "b"}],
    "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1}]}},
    "sidecars": [{"name": "side", **CONTAINER}],
    "volumes": [{"name": "v", "configMap": {"name": "v"}}],
    "volume_mounts": [{"name": "v", "mountPath": "/v"}],
    "labels": {"a": "b"},
    "tags": {"a": "b"},
}
FULL = {
    **dict.fromkeys(FIELDS),
    "name": "db",
    "tls": {"mode": "requireTLS", "extra_names": ["a.example"], "secret_name": None},
    "default_write_concern": {"w": 1, "j": True, "wtimeout": 0},
    "image_pull_secrets": [{"name": "pull"}],
    "member_defaults": GROUP,
    "backup": {
        **dict.fromkeys(("enabled", "engine", "type", "image", "timeout", "env")),
        "storage": {"volume": {"size": "1Gi", "class": "standard", "access_mode": None, "source": None}},
        "hook_script": {"script": "true"},
        "schedules": [{"name": "nightly", "schedule": "@daily", "time_zone": None, "keep": 7}],
        "pitr": {"interval": 60},
    },
    **replset(**GROUP, state="present", overrides={"0": {"priority": 2}}, hidden={"size": 1, "votes": 0}),
}


def places(value, path=()):
    keys = sorted(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


def spoilt(path, junk):
    variables = holder = plain(FULL)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = copy.deepcopy(junk)
    return plain(variables)


def failure(namespace, variables):
    try:
        plan(namespace, as_recorded(namespace, cluster(**variables)))
    except (InputError, Refusal) as raised:
        return raised
    return None


@pytest.mark.parametrize("seed", range(2))
def test_junk_anywhere_is_accepted_or_named(seed):
    rng = random.Random(seed)
    for path in places(FULL):
        raised = failure(Namespace(storage_class()), spoilt(path, rng.choice(JUNK)))
        named = isinstance(raised, InputError) and str(raised).startswith("mongodb_")
        assert raised is None or named or "is to run as ServiceAccount" in str(raised), path


def test_junk_anywhere_can_be_compared_with_a_live_cluster():
    rng, namespace = random.Random(3), deployed(**FULL)
    for path in places(FULL):
        raised = failure(namespace, spoilt(path, rng.choice(JUNK)))
        assert raised is None or str(raised).startswith(("mongodb_", "StatefulSet db-", "PersistentVolumeClaim db-")), (
            path
        )


@pytest.mark.parametrize(
    "variables",
    [{"timeout": {"password": "hunter2"}}, {"paused": ["hunter2"]}, replset(storage={"size": {"a": "hunter2"}})],
)
def test_a_mapping_or_list_in_the_wrong_place_is_not_quoted(variables):
    with pytest.raises(InputError, match=r"but found a (mapping|list)\.$"):
        cluster(**variables)


@pytest.mark.parametrize(
    "variables",
    [
        *({"member_defaults": {"configuration": f"security.ldap.bind.queryPassword: {c}hunter2"}} for c in "*!"),
        {"member_defaults": {"configuration": "net.tls.clusterPassword: !hunter2!x y"}},
        {"encryption": "hunter2"},
    ],
)
def test_a_secret_that_is_written_wrongly_is_not_quoted(variables):
    with pytest.raises(InputError, match=r"in quotes|a mapping") as raised:
        cluster(**variables)
    assert "hunter2" not in str(raised.value)


def test_an_option_that_is_set_with_a_dot_is_refused():
    with pytest.raises(InputError, match="Set it within mongodb_tls"):
        reject_near_misses(["mongodb_tls.member_auth"])
