"""What a platform imposes: Roles, admission's rewrites, private registries and IPv6."""

from pathlib import Path

import pytest
import yaml

from plugins.module_utils._base.data import MANAGER, merged
from plugins.module_utils._cluster.manifests.group import images
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._features.tls.plan.certificates import Reload
from plugins.module_utils._kubernetes.client import plural
from plugins.module_utils._model import rights
from plugins.module_utils._model.images import DEFAULT_EXPORTER_IMAGE, DEFAULT_PBM_IMAGE
from plugins.module_utils._model.kubernetes import meta
from plugins.module_utils._model.kubernetes.admission import without_rewrites
from plugins.module_utils._model.steps import Apply, Delete, Patch, Wait, Write
from unit.namespace import Namespace, cluster, deployed, plan, replset, resource, storage_class

RECORD = "db-mongodb-record"
BACKUP = {"storage": {"volume": {"size": "2Gi"}}, "schedules": [{"name": "nightly", "schedule": "@daily"}]}
REVISIONS = [{"name": "v1", "state": "inactive", "image": "app:1"}, {"name": "v2", "state": "active", "image": "app:2"}]
EVERYTHING = {"image": "mongo:8.0", "backup": BACKUP, "monitoring": True}
EVERYTHING["addons"] = [{"name": "app", "revisions": REVISIONS}]
SERVER = "spec.template.spec.containers[mongod]"


def granted(role):
    rules = yaml.safe_load((Path(__file__).parents[2] / f"rbac/{role}.yml").read_text())["rules"]
    return {
        (verb, group, name)
        for rule in rules
        for verb in rule["verbs"]
        for group in rule["apiGroups"]
        for name in rule["resources"]
    }


def spelled(right):
    kind, slash, subresource = right.kind.partition("/")
    return right.verb, meta.API_VERSIONS[kind].rpartition("/")[0], plural(kind) + slash + subresource


def test_the_role_for_deploying_grants_what_a_deploy_asks_for():
    spec = cluster(**EVERYTHING)
    needed = rights.to_deploy(spec) + rights.EXEC + rights.for_steps(plan(Namespace(storage_class()), spec).steps)
    assert set(map(spelled, needed)) - granted("deploy") == set()


def test_the_role_for_observing_grants_what_status_asks_for_and_no_write():
    found = granted("observe")
    assert set(map(spelled, rights.WATCHING)) - found == set()
    assert {right for right in found if right[0] not in ("get", "list")} == {("create", "", "pods/portforward")}


def test_each_step_needs_the_right_to_its_own_write():
    service = resource("Service", "db")
    assert rights.for_steps([Apply("", resource("Namespace", "mongodb"), None), Wait("", ())]) == []
    steps = [Apply("", service, None), Apply("", service, service), Patch("", "Secret", "key", {})]
    assert rights.for_steps([*steps, Delete("", service), Reload("", None, "", "")]) == [
        Write("create", "Service", "db"),
        Write("patch", "Service", "db"),
        Write("patch", "Secret", "key"),
        Write("delete", "Service", "db"),
        Write("get", "Pod/exec"),
    ]


@pytest.mark.parametrize(
    ("manager", "others", "is_drift"),
    [
        (MANAGER, [], False),
        (MANAGER, [f"{SERVER}.command"], False),
        ("kubectl-edit", [], True),
        (MANAGER, [f"spec.template.metadata.annotations.{meta.TEMPLATE}"], True),
    ],
    ids=["admission", "beside other drift", "an edit by hand", "the inventory changed"],
)
def test_an_image_or_resources_that_differ_are_drift_unless_admission_rewrote_them(manager, others, is_drift):
    server = {'k:{"name":"mongod"}': {"f:image": {}, "f:command": {}, "f:resources": {"f:requests": {"f:cpu": {}}}}}
    fields = {"f:spec": {"f:template": {"f:spec": {"f:containers": server}}}}
    live = resource("StatefulSet", "db-rs0", spec={"template": {"spec": {}}})
    live = merged(live, {"metadata": {"managedFields": [{"manager": manager, "fieldsV1": fields}]}})
    rewritten = [f"{SERVER}.image", f"{SERVER}.resources.requests.cpu"]
    assert without_rewrites(rewritten + others, live) == rewritten * is_drift + others


def test_every_image_that_a_pod_pulls_is_listed_once():
    extras = {"sidecars": [{"name": "a", "image": "side:1"}], "init_containers": [{"name": "b", "image": "init:1"}]}
    expected = ["mongo:8.0", "app:2", "side:1", "init:1", DEFAULT_PBM_IMAGE, DEFAULT_EXPORTER_IMAGE]
    assert images(cluster(**EVERYTHING, **replset(**extras))) == sorted(expected)
    assert images(cluster(image="mongo:8.0", backup=BACKUP | {"engine": "mongodump"})) == ["mongo:8.0"]


def deploy(namespace, **variables):
    """What the config files say of IPv6 afterwards."""
    namespace.carry_out(plan(namespace, as_recorded(namespace, cluster(**variables))).steps)
    files = [live["data"].get("mongod.conf") for live in namespace.select("ConfigMap")]
    return {yaml.safe_load(text)["net"].get("ipv6") for text in files if text}


@pytest.mark.parametrize("new", [True, False], ids=["new", "released"])
def test_only_a_new_cluster_listens_on_ipv6_and_a_lost_record_changes_nothing(new):
    namespace = Namespace(storage_class()) if new else deployed()
    for _run in ("first", "with the record lost"):
        assert deploy(namespace) == {new or None}
        assert ("ipv6" in namespace.items.pop(("ConfigMap", RECORD))["data"]) is new


def test_a_released_cluster_can_opt_in_to_ipv6():
    assert True in deploy(deployed(), **replset(configuration={"net.ipv6": True}))
