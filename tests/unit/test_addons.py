"""Companion workloads and their revisions."""

import pytest

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._features.revisions.plan import plan_refresh, plan_revisions, unavailable
from plugins.module_utils._features.revisions.spec import parse_addon
from unit.namespace import OURS, Namespace, cluster, deployed, plan, replset, resource, texts

AVAILABLE = {"type": "Available", "status": "True"}
UP = {"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1, "conditions": [AVAILABLE]}


def active(name="v1", **options):
    return {"name": name, "state": "active", "image": f"ui:{name}", **options}


def inactive(name="v1", **options):
    return active(name, **options) | {"state": "inactive"}


def steps(namespace, *revisions):
    addon = parse_addon({"name": "ui", "labels": None, "revisions": list(revisions)}, "workloads[0]")
    return plan_revisions(namespace, "db", [addon], None)


def brought_up(*revisions, beside=()):
    namespace = Namespace(*beside)
    namespace.carry_out(steps(namespace, *revisions))
    for name in namespace.names("Deployment"):
        namespace.patch("Deployment", name, {"status": UP})
    return namespace


def pod_spec(namespace, name="ui-v1"):
    return namespace.get("Deployment", name)["spec"]["template"]["spec"]


def heads(found):
    return [text.partition(":")[0] for text in texts(found)]


def addon(*revisions, name="ui", **options):
    return {"addons": [{"name": name, "revisions": list(revisions) or [active()], **options}]}


def test_the_old_revision_goes_before_the_new_one_comes_and_the_service_stays():
    namespace = brought_up(active(port=80))
    for old, new in (("v1", "v2"), ("v2", "v1")):
        found = steps(namespace, active(new, port=80), inactive(old, port=80))
        assert heads(found) == [
            f"delete ServiceAccount ui-{old}",
            f"delete Deployment ui-{old}",
            f"create ServiceAccount ui-{new}",
            f"create Deployment ui-{new}",
            "update Service ui",
            f"wait for Deployment ui-{new} to be available",
        ]
        template = namespace.carry_out(found).get("Deployment", f"ui-{new}")["spec"]["template"]
        assert namespace.get("Service", "ui")["spec"]["selector"].items() <= template["metadata"]["labels"].items()


def test_a_change_killed_after_any_write_leaves_exactly_the_rest():
    namespace, revisions = brought_up(active(port=80)), [active("v2")]
    remaining = steps(namespace, *revisions)
    assert heads(remaining)[:3] == ["delete Service ui", "delete ServiceAccount ui-v1", "delete Deployment ui-v1"]
    while remaining[1:]:
        namespace.carry_out([remaining.pop(0)])
        assert texts(steps(namespace, *revisions)) == texts(remaining)


def test_what_is_absent_or_in_place_needs_nothing():
    assert steps(Namespace(), inactive(port=80)) == []
    assert steps(brought_up(active(port=80)), active(port=80), inactive("v0")) == []


@pytest.mark.parametrize("state", ["active", "inactive"])
def test_a_revision_with_no_workload_does_nothing(state):
    assert steps(Namespace(), {"name": "v1", "state": state}) == []


@pytest.mark.parametrize(
    ("options", "ports"),
    [({}, []), ({"port": 80}, [80]), ({"tls_secret": "tls"}, [9443]), ({"port": 80, "tls_secret": "tls"}, [80])],
)
def test_a_service_comes_only_with_a_port_or_a_tls_secret(options, ports):
    namespace = brought_up(active(**options), beside=[resource("Secret", "tls")])
    assert [service["spec"]["ports"][0]["port"] for service in namespace.select("Service")] == ports


def test_pull_secrets_are_its_own_and_then_the_named_accounts():
    account = resource("ServiceAccount", "puller", imagePullSecrets=[{"name": "b"}, {"name": "c"}])
    namespace = brought_up(active(image_pull_secrets="a,b", pull_secrets_from="puller"), beside=[account])
    for holder in (pod_spec(namespace), namespace.get("ServiceAccount", "ui-v1")):
        assert holder["imagePullSecrets"] == [{"name": name} for name in "abc"]


def runtime(text):
    return resource("ConfigMap", "runtime", data={"pod.yaml": text})


def test_a_runtime_config_overrides_the_pod_spec_and_an_edit_replaces_the_pods():
    text = """
        nodeSelector: {disk: ssd}
        containers:
          - {name: main, readinessProbe: null, env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}
          - {name: proxy, image: proxy}
    """
    revision = active(port=80, env={"A": "1", "B": "2"}, node_selector={"os": "linux"}, runtime_config_ref="runtime")
    namespace = brought_up(revision, beside=[runtime(text)])
    main, proxy = pod_spec(namespace)["containers"]
    assert pod_spec(namespace)["nodeSelector"] == {"os": "linux", "disk": "ssd"}
    assert [sorted(entry) for entry in main["env"]] == [["name", "valueFrom"], ["name", "value"]]
    assert (main["image"], proxy["image"], "readinessProbe" in main) == ("ui:v1", "proxy", False)
    assert texts(steps(namespace.add(runtime("{}")), revision))[0] == "update Deployment ui-v1: its pods need replacing"


@pytest.mark.parametrize(
    ("options", "beside", "says"),
    [
        ({"tls_secret": "tls"}, [], "no Secret tls"),
        ({"pull_secrets_from": "puller"}, [], "no ServiceAccount puller"),
        ({"runtime_config_ref": "runtime"}, [], "no ConfigMap runtime"),
        ({"runtime_config_ref": "runtime"}, [runtime("a: [")], "not YAML"),
        ({"runtime_config_ref": "runtime"}, [runtime("containers: [{image: a}]")], "name"),
    ],
)
def test_a_bad_reference_fails_before_the_old_revision_goes(options, beside, says):
    with pytest.raises(InputError, match=rf"^workloads\[0\].revisions\[1\].*{says}"):
        steps(brought_up(active(), beside=beside), inactive(), active("v2", **options))


def test_objects_of_others_are_neither_taken_nor_deleted():
    for labels, says in (({}, "belongs to someone else"), (OURS, "is no part of ui")):
        namespace = Namespace(resource("Service", "ui", labels), resource("Deployment", "ui-v0", labels))
        assert steps(namespace, inactive("v0", port=80)) == []
        with pytest.raises(Refusal, match=f"Service ui exists and {says}"):
            steps(namespace, active(port=80))


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        ({}, ""),
        ({"conditions": []}, "not all of its pods are current and available"),
        ({"replicas": 2}, "not all of its pods are current and available"),
        ({"updatedReplicas": 0}, "not all of its pods are current and available"),
        ({"observedGeneration": 1}, "Kubernetes has yet to take it in"),
        ({"conditions": [AVAILABLE | {"status": "False", "message": "Too few."}]}, "Too few"),
        (
            {
                "replicas": 0,
                "conditions": [AVAILABLE, {"type": "ReplicaFailure", "status": "True", "message": "Quota"}],
            },
            "Quota",
        ),
    ],
)
def test_a_deployment_is_waited_for_until_it_is_truly_available(status, reason):
    patch = {"metadata": {"generation": 2}, "status": {"observedGeneration": 2} | status}
    namespace = brought_up(active()).patch("Deployment", "ui-v1", patch)
    assert unavailable(namespace.get("Deployment", "ui-v1")) == reason
    assert texts(steps(namespace, active())) == ["wait for Deployment ui-v1 to be available"] * bool(reason)


def test_a_changed_secret_replaces_the_pods_once():
    namespace = brought_up(active(tls_secret="tls"), beside=[resource("Secret", "tls")])
    assert plan_refresh(namespace, "db") == []
    refresh = plan_refresh(namespace.patch("Secret", "tls", {"metadata": {"resourceVersion": "2"}}), "db")
    assert heads(refresh)[0] == "replace the pods of Deployment ui-v1"
    assert steps(namespace.carry_out(refresh), active(tls_secret="tls")) == []


def test_a_secret_that_a_runtime_config_mounts_is_not_taken_for_a_changed_one():
    text = "volumes: [{name: secret-extra, secret: {secretName: extra}}]"
    assert plan_refresh(brought_up(active(runtime_config_ref="runtime"), beside=[runtime(text)]), "db") == []


TWO_APPS = {"users": [{"name": "app", "db": db, "roles": ["read"]} for db in ("a", "b")]}


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        (addon(active(), active("v2")), "v1 and v2 are active"),
        (addon(active(), inactive()), "'v1' is listed twice"),
        (addon({"name": "v1", "state": "active", "port": 80}), "'image' is required"),
        (addon(active("v" * 60)), r"revisions\[0\].name"),
        (addon(name="rs0"), "collides .* db-rs0"),
        (addon(name="mongodb"), "collides with the members' account"),
        (addon(name="rs0-1") | replset(expose=True), "collides .* db-rs0-1"),
        ({"addons": addon()["addons"] + addon(name="ui-v1")["addons"]}, "collides .* db-ui-v1"),
        (addon(user="ap") | TWO_APPS, "has no 'ap'.*app"),
        (addon(user="app") | TWO_APPS, "DB.app"),
    ],
)
def test_what_cannot_work_is_refused(variables, says):
    with pytest.raises(InputError, match=rf"^mongodb_addons\[.*{says}"):
        cluster(**variables)


def test_an_addon_gets_its_users_secret():
    namespace = deployed(**addon(user="b.app"), **TWO_APPS)
    spec, secret = pod_spec(namespace, "db-ui-v1"), cluster(**TWO_APPS).users[1].secret
    (main,), reference = spec["containers"], {"name": secret, "key": "connectionStringStandard"}
    assert main["env"] == [{"name": "MONGODB_URI", "valueFrom": {"secretKeyRef": reference}}]
    (volume,) = [mount["name"] for mount in main["volumeMounts"] if mount["mountPath"] == "/etc/mongodb"]
    assert {"name": volume, "secret": {"secretName": secret}} in spec["volumes"]


def test_the_module_does_with_the_roles_input_what_the_plan_showed():
    namespace = deployed()
    made = plan(namespace, cluster(**addon(active(port=80, env={"A": "1"}, image_pull_secrets="a"), user="monitor")))
    given = made.inputs["addons"]
    addons = [parse_addon(entry, "workloads[0]") for entry in given["workloads"]]
    assert plan_revisions(namespace, "db", addons, given["prune"]) == made.stages["addons"] != []


def test_an_unlisted_addon_goes_and_a_workload_that_the_module_was_given_stays():
    namespace = deployed(**addon(active(port=80)))
    namespace.carry_out(steps(namespace, active()))
    assert heads(plan(namespace, cluster()).stages["addons"]) == [
        "delete Service db-ui",
        "delete ServiceAccount db-ui-v1",
        "delete Deployment db-ui-v1",
    ]
