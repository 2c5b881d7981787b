"""What is found, what is refused, and that taking can be undone from every step."""

import base64
import gzip
import json
import random
from pathlib import Path

import pytest
import yaml

from integration.lookalikes import K8S, budget, chart_labels, manifest, pod_template, policy, service, statefulset
from plugins.module_utils._base.data import merged, name_of, without_nulls
from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.adoption import Taking, plan_holding, plan_withdrawal
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.adoption.plan import helm, labels, owners
from plugins.module_utils._features.adoption.plan.back import plan_release
from plugins.module_utils._features.adoption.plan.former import read_former
from plugins.module_utils._features.adoption.plan.frozen import check_frozen, frozen_facts
from plugins.module_utils._features.adoption.plan.sighting import ENCRYPTION_KEY, flag_options, modern
from plugins.module_utils._features.adoption.plan.steps import PutBack
from plugins.module_utils._features.adoption.plan.variables import as_host_vars
from plugins.module_utils._features.adoption.spec import parse_source
from plugins.module_utils._features.members.manifests.files import group_files
from plugins.module_utils._model.kubernetes.secrets import encoded, secret_value
from unit.adoptees import Adoptee
from unit.namespace import NOW, Namespace, cluster, plan, resource, storage_class, texts

SAMPLES = Path(__file__).parents[3] / "shared/adoption/samples"
MARK = {"metadata": {"annotations": {owners.HELM_RELEASE: "shop"}}}
OURS = {"metadata": {"namespace": "mongodb"}}


def release(documents):
    text = "".join(f"---\n# Source: shop/templates/a.yaml\n{yaml.safe_dump(one)}" for one in documents)
    packed = base64.b64encode(gzip.compress(json.dumps({"name": "shop", "manifest": text}).encode())).decode()
    made = resource("Secret", "sh.helm.release.v1.shop.v1", {"owner": "helm", "name": "shop", "version": "1"})
    return merged(made, {"metadata": {"resourceVersion": "1"}, "data": encoded({"release": packed})})


def listed_by_helm(namespace):
    stored = secret_value(helm.revisions(namespace, "shop")[0], "release")
    text = json.loads(gzip.decompress(base64.b64decode(stored)))["manifest"]
    return sorted((one["kind"], name_of(one)) for one in yaml.safe_load_all(text))


def charted(**options):
    data, arbiter = chart_labels("mongodb"), chart_labels("arbiter")
    templates = [pod_template(one, "mongodb", [], 1001, {"datadir": "/data"}) for one in (data, arbiter)]
    made = [service("members", data), service("arbiters", arbiter), service("clients", data, headless=False)]
    made += [budget("mongo", data), policy("mongo", data, 27017), manifest("ConfigMap", "their-app")]
    made += [statefulset("mongo", "members", 4, templates[0], ["datadir"])]
    made += [statefulset("mongo-arbiter", "arbiters", 1, templates[1])]
    return Adoptee("helm/shop", [*(merged(one, MARK) for one in made), release(made)], **options)


def taking(adoptee, name="db", **variables):
    found = adoptee.describe(name)
    asked = parse_cluster(found.variables | variables, found.cluster.layout)
    return Taking(adoptee.namespace, found, found.cluster, asked), asked


def carry_out(namespace, steps):
    for step in steps:
        namespace.add(step.wanted) if isinstance(step, PutBack) else namespace.carry_out([step])
    return namespace


def their_view(namespace):
    """What a former owner sees."""
    return {
        key: (item["metadata"].get("labels", {}), item["metadata"].get("annotations") or {}, item.get("spec"))
        for key, item in namespace.items.items()
    }


@pytest.mark.parametrize("name", ["db", "shop"])
def test_back_from_any_step_leaves_all_as_it_was_and_no_service_ever_loses_a_pod(name):
    adoptee = charted()
    before, by_helm = their_view(adoptee.namespace), listed_by_helm(adoptee.namespace)

    def endpoints(namespace):
        chosen = [*namespace.select("Service"), *namespace.select("NetworkPolicy")]
        pods = namespace.select("Pod")
        return [
            [name_of(p) for p in pods if labels.selects(labels.selector_of(one), labels.labels_of(p))] for one in chosen
        ]

    expected, (plan_of, spec) = endpoints(adoptee.namespace), taking(adoptee, name)
    saved = carry_out(adoptee.namespace.fork(), plan_of.saving(adoptee.namespace))
    former = read_former(saved, spec)
    steps = plan_holding(saved, spec, former, NOW).steps
    assert len(steps) > 20
    for count in range(len(steps) + 1):
        namespace = carry_out(saved.fork(), steps[:count])
        assert endpoints(namespace) == expected
        assert texts(plan_holding(namespace, spec, former, NOW).steps)[:1] in (
            texts(steps[count : count + 1]),
            texts(steps[-3:-2]),
        )
        if count == len(steps):
            assert listed_by_helm(namespace) == [("ConfigMap", "their-app")]
        while back := plan_release(namespace, spec, former).steps:
            assert endpoints(carry_out(namespace, back[:1])) == expected
        carry_out(namespace, plan_withdrawal(namespace, spec, former))
        assert their_view(namespace) == before and listed_by_helm(namespace) == by_helm


def test_the_plan_restarts_each_member_once_and_the_primary_last():
    adoptee = charted()
    steps = taking(adoptee)[0].forecast(adoptee.namespace, NOW)
    restarts = [text.split()[1] for text in texts(steps) if text.startswith("restart")]
    assert (len(restarts), restarts[-1], sum(step.elections for step in steps)) == (5, "mongo-0:", 1)
    assert not [text for text in texts(steps) if text.startswith(("initiate", "set ", "add ", "remove ", "scale"))]


def test_an_adopted_member_is_given_its_folder_and_does_not_start_on_an_empty_one():
    spec = charted().describe().cluster
    data, arbiter = spec.home.groups
    assert spec.layout.data_mount == {"name": "datadir", "mountPath": "/data/db", "subPath": "db"}
    assert "! -e /data/db/WiredTiger" in group_files(spec, spec.home, data)["data"]["start.sh"]
    assert arbiter.storage is None and spec.home.address("mongo-arbiter-0").startswith("mongo-arbiter-0.arbiters.")


def sidecar(adoptee):
    live = adoptee.namespace.get("StatefulSet", "mongo")
    live["spec"]["template"]["spec"]["containers"].append({"name": "s", "image": "cvallance/mongo-k8s-sidecar"})


def patched(kind, name, patch):
    return lambda adoptee: adoptee.namespace.patch(kind, name, patch)


STRANGER = merged(resource("Pod", "web", chart_labels("mongodb")), {"status": {"podIP": "192.0.2.9"}})
OBSTACLES = {
    "6.0, and 7.0 is the oldest": lambda one: setattr(one, "version", "6.0.5"),
    "has no primary": lambda one: one.states.update({"mongo-0": one.states["mongo-1"]}),
    "mongo-1 does not serve": lambda one: one.states.update({"mongo-1": type(one.states["mongo-1"]).SYNCING}),
    "mongo-2 is not ready": patched("Pod", "mongo-2", {"status": {"conditions": []}}),
    "Finish that rollout first": patched("StatefulSet", "mongo", {"status": {"updateRevision": "mongo-2"}}),
    "in /data/db, which is on no claim": lambda one: one.image_volumes.append("/data/db"),
    "no Secret in this namespace records": lambda one: one.namespace.items.pop(
        ("Secret", "sh.helm.release.v1.shop.v1")
    ),
    "PodDisruptionBudget all selects web": lambda one: one.namespace.add(
        STRANGER, budget("all", {f"{K8S}instance": "shop"})
    ),
    "in /elsewhere, which is on no claim": lambda one: one.options.update({"storage.dbPath": "/elsewhere"}),
    "reconfigures the replica set": sidecar,
    "has the member vm.example:27017": lambda one: one.members.update(
        vm=one.members["mongo-1"] | {"host": "vm.example:27017"}
    ),
    "is delayed": lambda one: one.members["mongo-1"].update(secondaryDelaySecs=60),
    "will not have that file": lambda one: one.options.update({"auditLog.path": "/logs/audit"}),
    "halfway between": lambda one: one.options.update({"security.clusterAuthMode": "sendX509"}),
    "is not headless": patched("Service", "members", {"spec": {"clusterIP": "192.0.2.7"}}),
    "selects web along with": lambda one: one.namespace.add(STRANGER),
    "being deleted or resized": patched(
        "PersistentVolumeClaim", "datadir-mongo-1", {"metadata": {"deletionTimestamp": "x"}}
    ),
    "Take the database out of Flux": patched(
        "StatefulSet", "mongo", {"metadata": {"labels": {"helm.toolkit.fluxcd.io/name": "x"}}}
    ),
}


@pytest.mark.parametrize("said", OBSTACLES)
def test_what_cannot_be_adopted_safely_is_named(said):
    adoptee = charted()
    assert adoptee.describe().obstacles == []
    OBSTACLES[said](adoptee)
    assert said in " ".join(adoptee.describe().obstacles)


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"image": "mongo:8.2"}, "run MongoDB 8.0"),
        ({"image": "registry.example/ours:1"}, "or have a name that says so"),
        ({"feature_compatibility_version": "8.2"}, "it is 8.0"),
        ({"encryption": True}, "mongodb_encryption: the key is null"),
        ({"tls": {"mode": "allowTLS"}}, 'the mode is "disabled"'),
        ({"users": [{"name": "root", "adopt": True}]}, "would be replaced"),
        ({"replsets": [{"name": "rs0", "size": 4, "arbiter": {}}]}, "runAsUser of mongo is 1001"),
        ({"replsets": [{"name": "rs0", "size": 3}]}, "the StatefulSets"),
    ],
)
def test_what_would_close_the_way_back_is_refused(variables, said):
    found = charted().describe()
    frozen = json.loads(json.dumps(frozen_facts(found.survey, found.cluster)))
    harmless = {"image": "mirror.example/mongo:8.0.99", "monitoring": True, "users": [{"name": "app"}]}
    check_frozen(parse_cluster(found.variables | harmless, found.cluster.layout), frozen, "")
    with pytest.raises(InputError, match=said):
        check_frozen(parse_cluster(found.variables | variables, found.cluster.layout), frozen, "")


def operator(namespace, watch, replicas=1):
    env = {"name": "WATCH_NAMESPACE"} | (watch if isinstance(watch, dict) else {"value": watch})
    container = {"name": "manager", "command": ["percona-server-mongodb-operator"], "env": [env]}
    spec = {"replicas": replicas, "selector": {"matchLabels": {}}, "template": {"spec": {"containers": [container]}}}
    return merged(resource("Deployment", "op", spec=spec), {"metadata": {"namespace": namespace}})


OWN = {"valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}


@pytest.mark.parametrize(
    ("everywhere", "said"),
    [
        ([operator("ops", "")], "kubectl -n ops scale deployment op --replicas=0"),
        ([operator("ops", "a, mongodb")], "kubectl -n ops scale"),
        ([operator("mongodb", OWN)], "kubectl -n mongodb scale"),
        ([operator("ops", OWN), operator("ops", "a,b"), operator("ops", "", replicas=0)], None),
        (None, "may not look for it"),
    ],
)
def test_only_an_operator_that_watches_the_namespace_must_be_stopped(everywhere, said):
    found = owners.operator_obstacles(Namespace(), merged(resource("PerconaServerMongoDB", "db"), OURS), everywhere)
    assert [said in text for text in found] == [True] if said else found == []


@pytest.mark.parametrize("seed", range(20))
def test_a_selector_that_has_moved_selects_the_same_pods(seed):
    chance, keys = random.Random(seed), [f"{K8S}component", f"{K8S}instance", "app"]
    for _ in range(50):
        theirs = {key: chance.choice("ab") for key in chance.sample(keys, 2)}
        ours = {f"{K8S}component": "mongod", f"{K8S}instance": chance.choice("ab")}
        terms = [{"key": chance.choice(list(theirs)), "operator": chance.choice(["In", "NotIn"]), "values": ["a"]}]
        selector = {"matchLabels": {chance.choice(list(theirs)): "a"}, "matchExpressions": terms[: chance.randrange(2)]}
        clashing = labels.clashes([(theirs, ours)], [], {})
        after = labels.kept(theirs, clashing, keys) | ours
        assert labels.selects(labels.moved(selector, clashing), after) == labels.selects(selector, theirs)


def test_a_service_does_not_come_to_select_our_jobs():
    adoptee = charted()
    adoptee.namespace.add(service("all", {f"{K8S}name": "mongodb", f"{K8S}instance": "shop"}))
    assert {f"{K8S}name", f"{K8S}instance"} <= set(adoptee.describe("shop").clashing)


def test_a_clients_own_policy_follows_and_is_no_obstacle():
    adoptee, web = charted(), {f"{K8S}component": "web"}
    rules = {
        "podSelector": {"matchLabels": web},
        "egress": [{"to": [{"podSelector": {"matchLabels": chart_labels("mongodb")}}]}],
    }
    adoptee.namespace.add(manifest("NetworkPolicy", "web", spec=rules), merged(STRANGER, {"metadata": {"labels": web}}))
    assert adoptee.describe().obstacles == []
    plan_of, spec = taking(adoptee)
    saved = carry_out(adoptee.namespace, plan_of.saving(adoptee.namespace))
    after = carry_out(saved, plan_holding(saved, spec, read_former(saved, spec), NOW).steps)
    (peers,) = labels.peers_of(after.get("NetworkPolicy", "web"))
    assert [labels.selects(peer["podSelector"], labels.labels_of(after.get("Pod", "mongo-0"))) for peer in peers] == [
        False,
        True,
    ]


def test_encrypted_data_keeps_its_key_and_no_member_is_refilled():
    key = base64.b64encode(bytes(32)).decode()
    adoptee = charted(
        **{"security.enableEncryption": True, ENCRYPTION_KEY: "/etc/key", "security.relaxPermChecks": True}
    )
    adoptee.files[ENCRYPTION_KEY] = f"{key}\n"
    assert "Put it in one now" in adoptee.describe().obstacles[0]
    adoptee.namespace.add(resource("Secret", "theirs", data=encoded({"the-key": key})))
    found = adoptee.describe()
    assert found.variables["encryption"] == {"key_secret_ref": {"name": "theirs", "key": "the-key"}}
    assert key not in as_host_vars(found.variables) and "configuration" not in found.variables["replsets"][0]
    steps = taking(adoptee, allow_unsafe=True)[0].forecast(adoptee.namespace, NOW)  # For the name of the lab's image.
    assert (sum(step.restarts for step in steps), any(step.irreversible for step in steps)) == (5, False)


def test_flags_and_old_names_are_read_as_the_server_does():
    arguments = ["--sslMode=requireSSL", "-f", "/a b.conf", "--tlsAllowInvalidCertificates", "--port", "1", "--auth"]
    tls = {"mode": "requireTLS", "allowInvalidCertificates": True}
    assert modern(flag_options(arguments)) == {"config": "/a b.conf", "net": {"port": "1", "tls": tls}}
    assert modern({"net": {"ssl": {"PEMKeyFile": "/x"}}}) == {"net": {"tls": {"certificateKeyFile": "/x"}}}


@pytest.mark.parametrize("typed", ["percona/db", " psmdb/db\n", "perconaservermongodb.psmdb.percona.com/db"])
def test_a_source_can_be_pasted_from_kubectl(typed):
    assert str(parse_source(typed)) == "percona/db"


@pytest.mark.parametrize("typed", [None, "db", "helm/", "deployment/db"])
def test_a_source_that_is_none_is_refused_with_the_forms(typed):
    with pytest.raises(InputError, match="helm/RELEASE"):
        parse_source(typed)


def test_text_that_ansible_would_render_is_tagged():
    assert as_host_vars({"labels": {"a": "{{ b }}"}}) == "---\nmongodb_labels:\n  a: !unsafe '{{ b }}'\n"


def test_deploy_beside_a_hand_written_statefulset_of_our_name_points_to_adopt():
    with pytest.raises(Refusal, match="the adopt playbook can take it over"):
        plan(Namespace(storage_class(), resource("StatefulSet", "db-rs0", spec={"template": {}})), cluster())


def test_deploy_makes_no_empty_database_beside_one_that_is_still_to_be_adopted():
    with pytest.raises(InputError, match="statefulset/mongo is not adopted"):
        plan(Namespace(storage_class()), cluster(adopt_from="statefulset/mongo"))


def test_each_setting_that_would_change_is_named_without_its_value():
    options = {"net.maxIncomingConnections": 500, "setParameter.cursorTimeoutMillis": 9, "systemLog.verbosity": 1}
    adoptee = charted(**options)
    assert not [text for text in taking(adoptee)[0].warnings if "other settings" in text]
    (replset,) = adoptee.describe("db").variables["replsets"]
    stale = {"setParameter": {"cursorTimeoutMillis": 7}, "systemLog": {"verbosity": "1"}}
    configuration = {key: value for key, value in replset["configuration"].items() if key != "net"} | stale
    warnings = taking(adoptee, replsets=[replset | {"configuration": configuration}])[0].warnings
    assert [text for text in warnings if ": net.maxIncomingConnections, setParameter.cursorTimeoutMillis. To" in text]


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs the samples of Bitnami's chart")
@pytest.mark.parametrize("file", ["replicaset.yaml", "replicaset-14.13.0.yaml"])
def test_bitnamis_real_manifests_can_be_adopted(file):
    documents = [merged(one, MARK) for one in yaml.safe_load_all((SAMPLES / "bitnami" / file).read_text()) if one]
    adoptee = Adoptee("helm/shop", without_nulls(documents), **{"storage.dbPath": "/bitnami/mongodb/data/db"})
    adoptee.namespace.add(release(documents))
    found = adoptee.describe("shop")
    assert found.obstacles == [] and found.cluster.layout.data_folder == "data/db"
    assert (found.variables["image"], found.variables["allow_unsafe"]) == ("docker.io/library/mongo:8.0.13", True)
    assert any("too few are left to acknowledge" in text for text in found.changes(found.cluster))
    assert sum(step.restarts for step in taking(adoptee, "shop")[0].forecast(adoptee.namespace, NOW)) == 3
