"""What a Percona file's fields become."""

import copy
import random
import re

import pytest

from plugins.module_utils._base.data import dig
from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.manifests.pod import pod_template
from plugins.module_utils._cluster.spec.variables import PERCONA_VARIABLES
from plugins.module_utils._percona.resource import SPEC
from unit.namespace import Namespace, plan, storage_class, texts
from unit.percona_files import (
    PLAIN,
    ROOT,
    TASK,
    backup,
    claim,
    converted,
    groups,
    imported,
    refusal,
    resource,
    rich,
    sample,
    script,
    sharding,
)

ON = {"enabled": True, "size": 1}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def templates(cluster):
    return {
        group.statefulset.removeprefix(f"{cluster.name}-"): pod_template(cluster, component, group, "files", {})
        for component in cluster.components
        for group in component.groups
    }


def repelled(cluster):
    """For each group, the groups whose pods may not share its nodes."""
    pods = templates(cluster)
    return {
        name: {
            other
            for term in dig(pod, "spec", "affinity", "podAntiAffinity", REQUIRED, default=[])
            for other in pods
            if term["labelSelector"]["matchLabels"].items() <= pods[other]["metadata"]["labels"].items()
        }
        for name, pod in pods.items()
    }


def votes(cluster):
    return [config.votes for config in cluster.replsets[-1].configs.values()]


def test_perconas_defaults_are_kept():
    source = resource(backup=backup(pitr={"enabled": True}))
    del source["spec"]["replsets"][0]["name"]
    cluster, pod = imported(source), templates(imported(source))["rs0"]["spec"]
    assert converted(source).warnings == []
    assert (cluster.name, cluster.tls.mode, cluster.sharded) == ("shop", "preferTLS", False)
    assert [config.priority for config in cluster.home.configs.values()] == [2, 2, 2]
    assert (pod["terminationGracePeriodSeconds"], pod["securityContext"]["runAsUser"]) == (60, 1001)
    assert [container["imagePullPolicy"] for container in pod["containers"]] == ["Always", "Always"]
    assert (cluster.backup.store.settings["region"], cluster.backup.pitr_seconds) == ("us-east-1", 600)
    assert groups(cluster)["rs0"].configuration == {"systemLog": {"quiet": True}}
    assert "runAsUser" not in templates(imported(resource(platform="openshift")))["rs0"]["spec"]["securityContext"]


def test_all_seven_hooks_carry_over():
    cluster = imported(rich())
    hooks = {name: group.hook.script for name, group in groups(cluster).items()}
    assert "grüß" in hooks.pop("rs0") and cluster.backup.hook.script == "echo backup\n"
    named = {"cfg": "cfg", "mongos": "mongos", "rs1-hidden": "hidden", "rs1-nv": "nonvoting", "rs1-arbiter": "arbiter"}
    assert hooks == {"rs1": ""} | {name: f"echo {word}\n" for name, word in named.items()}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("export A=1", "HOOK_ENV_FILE"),
        ("if true; then unset A; fi", "HOOK_ENV_FILE"),
        ("PATH=/x:$PATH", "HOOK_ENV_FILE"),
        (". /etc/vars", "HOOK_ENV_FILE"),
        ('set -- "$@" --quiet', "arguments"),
        ("true && ulimit -n 64000", "ulimit"),
        ("[ -e /x ] || return 0", "'return'"),
        ("echo $MONGODB_REPLSET", "entrypoint"),
        ("#!/bin/sh\necho hello", "shebang"),
        ("#!/usr/bin/env bash\n# export A=1\necho export done", None),
        ('say() {\n  echo "$@"\n  return 0\n}\nsay hello', None),
        ("PATH=/x:$PATH tool", None),
    ],
)
def test_a_hook_that_relies_on_being_sourced_gets_a_warning(text, said):
    warnings = converted(resource(script(text))).warnings
    assert [said in line and "rs0.hookScript" in line for line in warnings] == ([True] if said else [])


@pytest.mark.parametrize(
    ("source", "read", "expected"),
    [
        (resource(pause="true"), lambda c: c.paused, True),
        (resource(clusterServiceDNSSuffix="svc.other.test"), lambda c: c.cluster_domain, "other.test"),
        (resource(imagePullSecrets=[{"name": "pull"}]), lambda c: c.image_pull_secrets, ("pull",)),
        (resource(defaultRWConcern={"writeConcern": "2"}), lambda c: c.default_write_concern["w"], 2),
        (resource(secrets={"ssl": "mine"}), lambda c: c.tls.secret_name, "mine"),
        (resource(secrets={"ssl": "shop-ssl"}), lambda c: c.tls.secret_name, None),
        (resource(tls={"certManagementPolicy": "userProvidedOnly"}), lambda c: c.tls.secret_name, "shop-ssl"),
        (
            resource(tls={"issuerConf": {"name": "ca"}}),
            lambda c: (c.tls.issuer, c.tls.seconds),
            ({"name": "ca"}, 7776000),
        ),
        (resource(allowUnsafeConfigurations=True), lambda c: (c.allow_unsafe, c.tls.mode), (True, "disabled")),
        (resource(sharding=sharding(enabled=False)), lambda c: c.sharded, False),
        (resource(sharding=sharding(mongos={"port": 27019})), lambda c: c.entrance.port, 27019),
        (
            resource(sharding=sharding(mongos={"port": 27019, "configuration": "net.port: 2000"})),
            lambda c: c.entrance.port,
            2000,
        ),
        (resource({"hidden": {"enabled": False, "size": 2}}), lambda c: list(groups(c)), ["rs0"]),
        (
            resource({"volumeSpec": claim("1Gi", storageClassName="ssd")}),
            lambda c: groups(c)["rs0"].storage.storage_class,
            "ssd",
        ),
        (
            resource({"hookScript": {"script": "x", "configMapRef": {"name": "own"}}}),
            lambda c: groups(c)["rs0"].hook.reference,
            "own",
        ),
        (
            resource({"storage": {"directoryPerDB": "true"}}),
            lambda c: groups(c)["rs0"].configuration["storage"],
            {"directoryPerDB": True},
        ),
        (
            resource({"replsetOverrides": {"shop-rs0-1": {"priority": 5}}}),
            lambda c: c.home.configs["shop-rs0-1"].priority,
            5,
        ),
        (
            resource(
                {
                    "expose": {"enabled": True},
                    "splitHorizons": {f"shop-rs0-{n}": {"out": f"rs0-{n}.example.com"} for n in range(3)},
                }
            ),
            lambda c: c.home.horizons["shop-rs0-2"],
            "rs0-2.example.com:27017",
        ),
        (
            resource(storageScaling={"autoscaling": {"enabled": True, "maxSize": "9Gi"}}),
            lambda c: vars(groups(c)["rs0"].storage.autoscale),
            {"threshold": 80, "step": "2Gi", "max": "9Gi"},
        ),
        (
            resource(
                roles=[{"role": "r", "db": "admin", "privileges": [{"resource": {"db": "a"}, "actions": ["find"]}]}]
            ),
            lambda c: c.roles[0].privileges,
            ({"resource": {"db": "a", "collection": ""}, "actions": ["find"]},),
        ),
        (
            resource(users=[{"name": "u", "passwordSecretRef": {"name": "s"}}]),
            lambda c: c.users[0].password_ref,
            ("s", "password"),
        ),
        (
            resource(
                backup=backup(
                    tasks=[
                        TASK | {"retention": {"count": 4}},
                        TASK | {"name": "off", "enabled": False, "type": "physical"},
                    ]
                )
            ),
            lambda c: [(item.cronjob, item.keep) for item in c.backup.schedules],
            [("shop-backup-daily", 4)],
        ),
        (
            resource(backup=backup(tasks=[TASK | {"keep": 2, "retention": {"count": 4, "deleteFromStorage": False}}])),
            lambda c: c.backup.schedules[0].keep,
            None,
        ),
    ],
)
def test_a_field_is_mapped(source, read, expected):
    assert read(imported(source)) == expected


GRAVE = {
    "spec.unmanaged": resource(unmanaged=True),
    "spec.tsl": resource(tsl={"mode": "requireTLS"}),
    "spec.secrets.vault": resource(secrets={"vault": "keys"}),
    "spec.secrets.keyFile": resource(secrets={"keyFile": "mine"}),
    "spec.defaultRWConcern.readConcern": resource(defaultRWConcern={"readConcern": "majority"}),
    "spec.roles.r.authenticationRestrictions": resource(roles=[{"role": "r", "authenticationRestrictions": [{}]}]),
    "spec.replsets.rs0.externalNodes": resource({"externalNodes": [{"host": "far.example.com"}]}),
    "spec.replsets.rs0.storage.engine": resource({"storage": {"engine": "inMemory"}}),
    "spec.replsets.rs0.volumeSpec.emptyDir": resource({"volumeSpec": {"emptyDir": {}}}),
    "spec.replsets.rs0.volumeSpec.persistentVolumeClaim.dataSource": resource(
        {"volumeSpec": claim("1Gi", dataSource={"name": "x"})}
    ),
    "spec.replsets.rs0.configuration.security.clusterAuthMode": resource(
        {"configuration": PLAIN + "  clusterAuthMode: x509"}
    ),
    "spec.backup": resource(backup={"enabled": True, "tasks": [TASK]}),
    "spec.backup.tasks.daily.type": resource(backup=backup(tasks=[TASK | {"type": "physical"}])),
    "spec.backup.tasks.daily.storageName": resource(backup=backup(tasks=[TASK | {"storageName": "other"}])),
    "spec.backup.storages.blob": resource(backup=backup(storages={"blob": {"type": "azure"}})),
    "encryption": resource({"configuration": None}),
    "spec.tls.mode": resource(allowUnsafeConfigurations=True, tls={"mode": "requireTLS"}),
    "spec.backup.enable": resource(backup={"enable": True, "tasks": [TASK]}),
    "spec.backup.pitr.Enabled": resource(backup=backup(pitr={"Enabled": True})),
    "spec.replsets.rs0.hidden.enabeld": resource({"hidden": {"enabeld": True, "size": 2}}),
}


@pytest.mark.parametrize("field", GRAVE)
def test_what_bears_on_data_or_security_is_an_error_until_it_is_ignored_by_name(field):
    assert f"\n- {field}: " in refusal(GRAVE[field], ignore="pmm")
    assert imported(GRAVE[field], ignore=f"pmm, {field}").name == "shop"


def test_encryption_is_asked_for_by_any_one_replset_and_never_reaches_the_server():
    source = resource(sharding=sharding(configsvrReplSet={"configuration": "security: {enableEncryption: true}"}))
    assert "- encryption: " in refusal(source)
    assert "security" not in groups(imported(source, ignore=["encryption"]))["cfg"].configuration


@pytest.mark.parametrize("kind", ["hidden", "nonvoting"])
def test_encryption_is_asked_for_by_a_subgroup_alone(kind):
    assert "- encryption: " in refusal(resource({kind: ON | {"configuration": "security.enableEncryption: true"}}))
    assert imported(resource({kind: ON | {"configuration": "systemLog.verbosity: 1"}})).name == "shop"


def test_the_end_of_a_name_silences_a_warning_but_waives_no_error():
    source = resource({"volumeSpec": claim("1Gi", annotations={"kms": "key"})})
    source["metadata"]["annotations"] = {"team": "shop"}
    assert "persistentVolumeClaim.annotations: " in refusal(source, ignore="annotations")
    assert "- spec.encryption: unknown" in refusal(resource(encryption=True), ignore="encryption")


def test_a_tls_mode_beside_the_file_settles_the_files_contradiction():
    assert imported(GRAVE["spec.tls.mode"], tls={"mode": "requireTLS"}).tls.mode == "requireTLS"


@pytest.mark.parametrize("setting", ["security.ldap.bind.queryPassword", "setParameter.ldapQueryPassword"])
def test_a_password_in_the_configuration_reaches_no_config_map(setting):
    source = resource({"configuration": f"{PLAIN}{setting}: hunter2"})
    field, message = f"spec.replsets.rs0.configuration.{setting}", refusal(source)
    assert f"- {field}: " in message and "hunter2" not in message
    assert "hunter2" not in str(converted(source, ignore=field))


def test_one_error_names_every_problem_and_a_bad_value_cannot_be_ignored():
    source = resource({"size": "three", "volumeSpec": claim("10GB"), "sidecarPVCs": [{}]}, unmanaged=True, tsl={})
    message = refusal(source, ignore="size,storage")
    assert len(re.findall("^- spec", message, re.M)) == 5
    assert "Write 10Gi" in message and "Did you mean 'tls'?" in message


def test_any_other_field_is_a_warning_that_can_be_silenced():
    source = resource({"livenessProbe": {"periodSeconds": 5}}, pmm={"enabled": True}, updateStrategy="OnDelete")
    named = [line.split(": ")[1] for line in converted(source).warnings]
    assert named == ["spec.replsets.rs0.livenessProbe", "spec.updateStrategy", "spec.pmm"]
    assert converted(source, ignore=["livenessProbe", "updateStrategy", "spec.pmm"]).warnings == []


@pytest.mark.parametrize(
    ("rs0", "unsafe", "expected"),
    [
        ({"hidden": ON | {"size": 2}}, False, [1, 1, 1, 1, 1]),
        ({"hidden": ON}, False, [1, 1, 1, 0]),
        ({"size": 5, "hidden": ON | {"size": 4}}, False, [1] * 7 + [0, 0]),
        ({"size": 4, "arbiter": ON, "nonvoting": ON}, False, [1, 1, 1, 1, 0, 1]),
        ({"size": 9}, False, [1] * 7 + [0, 0]),
        ({"size": 4}, True, [1, 1, 1, 0]),
        ({"size": 2, "arbiter": ON}, True, [1, 1, 1]),
    ],
)
def test_votes_are_dealt_as_percona_deals_them(rs0, unsafe, expected):
    assert votes(imported(resource(rs0, unsafeFlags={"replsetSize": unsafe}))) == expected


def test_votes_follow_the_sizes_beside_the_file_and_yield_to_votes_there():
    source = resource({"hidden": ON | {"size": 2}})
    assert votes(imported(source, replsets=[{"name": "rs0", "hidden": {"size": "1"}}])) == [1, 1, 1, 0]
    assert votes(imported(source, replsets=[{"name": "rs0", "hidden": {"votes": 0}}])) == [1, 1, 1, 0, 0]
    assert "even number" in refusal(resource({"size": 4}))


def test_each_group_repels_only_itself_until_anti_affinity_is_set():
    cluster = imported(rich(), name="renamed")
    assert repelled(cluster) == {name: {name} for name in groups(cluster)}
    assert not any(repelled(imported(rich(), member_defaults={"antiAffinity": "preferred"})).values())
    one = repelled(imported(rich(), replsets=[{"name": "rs1", "hidden": {"anti_affinity": "none"}}]))
    assert [name for name in one if not one[name]] == ["rs1-hidden"]


def test_selectors_of_perconas_labels_find_our_pods():
    theirs = {"name": "percona-server-mongodb", "part-of": "percona-server-mongodb", "instance": "shop"}
    theirs |= {"managed-by": "percona-server-mongodb-operator", "component": "nonVoting"}
    term = {"labelSelector": {"matchLabels": {f"app.kubernetes.io/{key}": value for key, value in theirs.items()}}}
    source = resource({"affinity": {"advanced": {"podAntiAffinity": {REQUIRED: [term]}}}, "nonvoting": ON})
    assert repelled(imported(source, name="renamed"))["rs0"] == {"rs0-nv"}


def test_a_subgroup_takes_from_its_replset_only_what_it_would_in_percona_or_says_so():
    own = {"resources": {"requests": {"memory": "9Gi"}}, "sidecars": [{"name": "extra"}], "nodeSelector": {"a": "b"}}
    own |= {"affinity": {"advanced": {"nodeAffinity": {"x": "y"}}}, "env": [{"name": "A", "value": "1"}]}
    source = resource(own | {"size": 4, "arbiter": ON})
    pod = templates(imported(source))["rs0-arbiter"]["spec"]
    (server,) = pod["containers"]
    assert server["resources"] == {"requests": {}} and {"name": "A", "value": "1"} in server["env"]
    assert list(pod["affinity"]) == ["podAntiAffinity"]
    assert any("rs0.arbiter: " in line and "node_selector" in line for line in converted(source).warnings)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


JUNK = [
    None,
    "",
    "x",
    "no",
    0,
    -1,
    1.5,
    True,
    [],
    [[]],
    [None],
    ["x"],
    [{}],
    {},
    {"x": 1},
    {"name": []},
    {"enabled": 1},
]


@pytest.mark.parametrize("seed", range(4))
def test_junk_in_the_file_or_beside_it_gives_a_cluster_or_a_message(seed):
    chance, outcomes = random.Random(seed), set()
    others = [*GRAVE.values(), rich(), rich(), rich(), rich()]
    for _ in range(60):
        own = {"name": "rs0", "size": 3, "env": {"A": 1}, "configuration": "net.port: 2000", "hidden": {"size": 2}}
        beside = {
            "replsets": [own | {"overrides": {"0": {"priority": 3}}}],
            "member_defaults": {"storage": {"size": "1Gi"}},
        }
        pair = [copy.deepcopy(chance.choice(others)), beside | {"backup": {"enabled": True} if seed % 2 else None}]
        holder, key = chance.choice([*places(pair[0]), *places(pair[1])])
        holder[key] = copy.deepcopy(chance.choice(JUNK))
        try:
            outcomes.add(type(imported(pair[0], **pair[1])).__name__)
        except InputError:
            outcomes.add("message")
    assert outcomes == {"Cluster", "message"}


@pytest.mark.parametrize("name", ["arbiter", "cr", "cr-minimal", "hidden-nonvoting", "sharded-backup-hooks"])
def test_perconas_own_files_need_only_their_encryption_waived(name):
    content = sample(f"{name}.yaml").read_bytes()
    assert re.findall(r"^- (\S+):", refusal(content), re.M) == ["encryption"]
    cluster = imported(content, ignore="encryption", backup=False)
    steps = texts(plan(Namespace(storage_class()), cluster).steps)
    assert all(f"create StatefulSet {group.statefulset}" in steps for group in groups(cluster).values())


def test_the_guide_names_every_top_level_field_and_both_variables():
    guide = (ROOT / "docs/reference/percona.md").read_text()
    names = [*SPEC, *(f"mongodb_{key}" for key in PERCONA_VARIABLES)]
    assert [name for name in names if not re.search(rf"`{name}[`.]", guide)] == []


@pytest.mark.parametrize(("enabled", "expected"), [(False, False), (True, None)])
def test_a_balancer_that_is_off_stays_off(enabled, expected):
    balancer = imported(resource(sharding=sharding(balancer={"enabled": enabled}))).balancer
    assert (balancer and balancer.enabled) is expected
