"""A cluster's verdict, and when it fails a run."""

import json
from datetime import timedelta

import pytest

from plugins.module_utils._cluster.plan.deploy import plan_cluster
from plugins.module_utils._features.status.plan.health import alarm, judge, unknown
from plugins.module_utils._features.status.report.page import page
from plugins.module_utils._features.status.report.text import table
from plugins.module_utils._features.tls.manifests.certificates import validity
from plugins.module_utils._model.kubernetes.secrets import secret_value
from plugins.module_utils._model.reports import Observed, Peer, Report, State
from plugins.module_utils._mongodb.external import hearsay
from unit.namespace import NOW, Namespace, cluster, replset, resource, storage_class
from unit.sample_fleet import fleet
from unit.scene import PODS, Scene

NOT_READY = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
PINNED = {"default_write_concern": {"w": "majority"}}


def verdict(status):
    return status["state"], status["problems"], status["drift"]


def test_a_cluster_as_listed_is_ok_and_has_the_documented_form():
    scene = Scene()
    scene.report("db-rs0-1", applied=93, disk_used=0.5, version="8.0.23")
    status, sample = scene.judged(), fleet()[0]
    assert (verdict(status), status["warnings"], status["unchecked"]) == (("ok", [], []), [], [])
    (found,) = status["replsets"].values()
    assert (found["primary"], found["oplog_window"]) == ("db-rs0-0", 7200)
    assert [(item["lag"], item["disk_used"]) for item in found["members"]] == [(0, None), (7, 50), (0, None)]
    assert (status.keys(), found.keys()) == (sample.keys(), sample["replsets"]["rs0"].keys())
    assert found["members"][0].keys() == sample["replsets"]["rs0"]["members"][0].keys()
    assert secret_value(scene.namespace.get("Secret", "db-admin-connection"), "password") not in json.dumps(status)


def test_a_deleted_budget_and_a_changed_priority_are_drift_whatever_the_run_is_limited_to():
    scene = Scene()
    del scene.namespace.items["PodDisruptionBudget", "db-rs0"]
    scene.reports["rs0"]["db-rs0-0"].config["members"][0]["priority"] = 5
    state, problems, (budget, priority) = verdict(scene.judged(cluster(only="users")))
    assert (state, problems, budget) == ("drifted", [], "create PodDisruptionBudget db-rs0")
    assert "db-rs0-0" in priority


def test_what_deploy_would_refuse_is_drift():
    scene = Scene()
    scene.namespace.add(resource("Service", "db-rs0"))
    (drift,) = scene.judged()["drift"]
    assert drift.startswith("deploy would refuse: Service db-rs0 exists")


def test_a_silent_member_is_unhealthy_and_no_drift():
    scene = Scene()
    scene.reports["rs0"]["db-rs0-2"] = Report(detail="connection refused")
    assert verdict(scene.judged()) == ("unhealthy", ["db-rs0-2: connection refused"], [])


@pytest.mark.parametrize(("variables", "name"), [({}, "rs0"), ({"mongos": {}}, "cfg"), (PINNED, "rs0")])
def test_a_set_without_a_primary_is_unhealthy_and_what_it_cannot_tell_is_no_drift(variables, name):
    scene = Scene(**variables)
    scene.reports[name][f"db-{name}-0"] = scene.reports[name][f"db-{name}-1"]
    assert verdict(scene.judged()) == ("unhealthy", [f"db-{name} has no primary"], [])


@pytest.mark.parametrize("observer", [False, True])
def test_what_only_an_unreachable_primary_knows_is_unchecked_and_no_drift(observer):
    scene = Scene(**PINNED, **replset(size=2, external=[{"host": "vm:27017"}]))
    ours = scene.reports["rs0"]
    config = ours["db-rs0-0"].config
    config["members"].append(config["members"][0] | {"host": "vm:27017"})
    for pod, report in ours.items():
        scene.report(pod, state=State.SECONDARY, peers=report.peers | {"vm:27017": Peer(State.PRIMARY, "", 100)})
    ours |= hearsay(scene.spec.home, ours)
    status = scene.judged(cannot_read_secrets=observer)
    assert verdict(status) == ("ok", [], [])
    assert status["unchecked"] == ["Secrets", "users and roles"] * observer + ["settings on the primary"]


def test_a_write_concern_that_the_primary_lacks_is_drift():
    (drift,) = Scene(**PINNED).judged()["drift"]
    assert drift.startswith("pin the default write concern")


def test_an_unhealthy_cluster_can_have_drifted_too():
    scene = Scene()
    scene.namespace.patch("Pod", "db-rs0-1", NOT_READY)
    del scene.accounts["rs0"].users["admin.monitor"]
    status = scene.judged()
    assert verdict(status) == ("unhealthy", ["db-rs0-1: it is not ready"], ["create user monitor on db-rs0"])
    assert (status["healthy"], status["drifted"]) == (False, True)


def test_a_set_that_was_scaled_to_nothing_by_hand_is_unhealthy():
    scene = Scene()
    scene.stop()
    assert verdict(scene.judged())[:2] == ("unhealthy", ["db-rs0 has no primary"])


def test_a_router_that_is_not_ready_is_unhealthy_and_shows_in_the_table_and_page():
    scene = Scene(mongos={})
    assert verdict(scene.judged()) == ("ok", [], [])
    scene.namespace.patch("Pod", "db-mongos-1", NOT_READY)
    status = scene.judged()
    assert status["problems"] == ["db-mongos-1: it is not ready"]
    assert "db-mongos-1  not ready" in table(status)
    assert "<title>db-mongos-1: not ready</title>" in page([status], NOW)


def test_members_that_the_inventory_adds_are_drift_and_no_illness():
    scene = Scene(mongos={})
    scene.reports["rs1"] = {}
    status = scene.judged(cluster(mongos={"size": 3}, replsets=[{"name": "rs0", "size": 5}, {"name": "rs1"}]))
    assert (status["state"], status["problems"]) == ("drifted", [])


def test_an_addon_that_is_not_available_is_unhealthy():
    status = Scene(addons=[{"name": "ui", "revisions": [{"name": "v1", "state": "active", "image": "ui"}]}]).judged()
    assert verdict(status) == ("unhealthy", ["add-on db-ui-v1: not all of its pods are current and available"], [])
    assert status["addons"] == [{"name": "db-ui-v1", "available": False}]


def test_a_cluster_that_was_never_deployed_is_unhealthy():
    status = judge(cluster(), Observed(Namespace(storage_class()), NOW, {"rs0": {}}, {}, None), {}, plan_cluster)
    assert (status["state"], status["problems"], status["drifted"]) == ("unhealthy", ["it is not deployed"], True)


def test_a_paused_cluster_has_drifted_until_it_has_stopped():
    scene, paused = Scene(), cluster(paused=True)
    assert scene.judged(paused)["state"] == "drifted"
    scene.stop()
    assert verdict(scene.judged(paused)) == ("paused", [], [])


def test_an_account_that_reads_no_secret_sees_no_drift_in_them_and_says_so():
    scene = Scene()
    for name in scene.namespace.names("Secret"):
        del scene.namespace.items["Secret", name]
    status = scene.judged(cannot_read_secrets=True)
    assert (status["state"], status["unchecked"]) == ("ok", ["Secrets", "users and roles"])
    assert scene.judged()["drifted"]


@pytest.mark.parametrize(
    ("nodes", "zones", "shared"),
    [("aaab", "xxxy", "node a"), ("abcd", "xxxy", "zone x"), ("abca", "xyzx", ""), ("abca", "", "")],
)
def test_voters_that_share_a_place_are_warned_of(nodes, zones, shared):
    scene = Scene(**replset(hidden={}))
    for pod, node in zip([*PODS, "db-rs0-hidden-0"], nodes, strict=True):
        scene.namespace.patch("Pod", pod, {"spec": {"nodeName": node}})
    for node, zone in zip(nodes, zones, strict=False):
        scene.namespace.add(resource("Node", node, {"topology.kubernetes.io/zone": zone}))
    assert scene.judged()["warnings"] == [f"All voters of db-rs0 are in the {shared}."] * bool(shared)


def test_a_full_volume_and_the_end_of_the_served_certificate_are_warned_of():
    scene = Scene()
    certificate = secret_value(scene.namespace.get("Secret", "db-ssl"), "tls.crt")
    scene.report("db-rs0-1", disk_used=0.84, certificate=certificate)
    scene.report("db-rs0-2", disk_used=0.85)
    far, near, past = (scene.judged(now=validity(certificate)[1] - timedelta(days)) for days in (30, 29, -0.01))
    assert (far["certificate_days"], far["warnings"]) == (30, ["The volume of db-rs0-2 is at least 85% full."])
    assert (near["healthy"], near["warnings"][1:]) == (True, ["The certificate expires within 30 days."])
    assert past["problems"] == ["its certificate has expired"]


@pytest.mark.parametrize(
    ("state", "problem", "drift", "failing"),
    [
        ("ok", "", [], []),
        ("paused", "", [], []),
        ("drifted", "", ["why"], ["drift", "drift unhealthy"]),
        ("unhealthy", "why", [], ["unhealthy", "drift unhealthy"]),
        ("unhealthy", "why", ["why"], ["drift", "unhealthy", "drift unhealthy"]),
        ("unreachable", "why", [], ["drift", "unhealthy", "drift unhealthy"]),
        ("invalid", "why", [], ["", "drift", "unhealthy", "drift unhealthy"]),
    ],
)
def test_what_fails_a_run(state, problem, drift, failing):
    status = unknown("db", "shop", state, problem) | {"drift": drift}
    alarms = {asked: alarm(status, asked.split()) for asked in ("", "drift", "unhealthy", "drift unhealthy")}
    assert [asked for asked, text in alarms.items() if text] == failing
    assert all(alarms[asked].startswith("db ") and alarms[asked].endswith(": why") for asked in failing)


def test_a_member_that_somebody_added_from_elsewhere_is_drift_and_no_error():
    scene = Scene()
    config = scene.reports["rs0"][PODS[0]].config
    stranger = config["members"][0] | {"host": "elsewhere.example.com:27017"}
    for pod in PODS:
        scene.report(pod, config=config | {"members": [*config["members"], stranger]})
    state, problems, (drift,) = verdict(scene.judged())
    assert (state, problems) == ("drifted", []) and stranger["host"] in drift
