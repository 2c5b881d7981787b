"""The exporter beside each server, and the Prometheus operator's objects. test_alerts.py runs the rules."""

from datetime import timedelta

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._cluster.manifests.group import images
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._features.accounts.plan.builtin import builtin_users
from plugins.module_utils._features.accounts.plan.passwords import plan_new_passwords
from plugins.module_utils._features.accounts.plan.rotation import forecast_exporters
from plugins.module_utils._features.monitoring.plan.exporters import exporter_restarts, plan_exporter_deadline
from plugins.module_utils._features.monitoring.plan.prometheus import live_objects, plan_monitoring
from plugins.module_utils._model.steps import Restart
from unit.namespace import (
    EVERY_KIND,
    NOW,
    Namespace,
    answering,
    cluster,
    deployed,
    plan,
    replset,
    running,
    start,
    texts,
)

RECORD = "db-mongodb-record"
ON = {"monitoring": True}


def exporters(namespace):
    return {
        name: container
        for name in namespace.names("StatefulSet")
        for container in namespace.get("StatefulSet", name)["spec"]["template"]["spec"]["containers"]
        if container["name"] == "metrics"
    }


def environment(container):
    return {entry["name"]: entry.get("value") or entry["valueFrom"] for entry in container["env"]}


def test_every_server_but_an_arbiter_gets_an_exporter_with_flags_that_its_source_has():
    found = {name: container["args"] for name, container in exporters(deployed(**EVERY_KIND, **ON)).items()}
    router = ["--compatible-mode", "--collector.diagnosticdata"]
    member = [*router, "--collector.replicasetstatus", "--collector.dbstats"]
    assert found == {"db-mongos": router} | dict.fromkeys(("db-cfg", "db-rs0", "db-rs0-hidden", "db-rs0-nv"), member)
    assert exporters(deployed(monitoring={"enabled": False, "interval": 5})) == {}


def test_the_exporter_logs_in_as_monitor_and_never_keeps_its_member_from_serving():
    namespace = deployed(**ON, **replset(configuration={"net.port": 2000}))
    exporter, pod = exporters(namespace)["db-rs0"], namespace.get("StatefulSet", "db-rs0")["spec"]["template"]["spec"]
    (mount,), env = exporter["volumeMounts"], environment(exporter)
    assert env["MONGODB_URI"] == (
        "mongodb://$(POD_NAME).db-rs0.mongodb.svc.cluster.local:2000/"
        f"?authSource=admin&tls=true&tlsCAFile={mount['mountPath']}/ca.crt"
    )
    assert list(env).index("POD_NAME") < list(env).index("MONGODB_URI")  # Kubernetes expands only earlier ones.
    reference = {"name": "db-monitor-connection", "key": "password", "optional": True}
    assert (env["MONGODB_USER"], env["MONGODB_PASSWORD"]) == ("monitor", {"secretKeyRef": reference})
    assert [volume["secret"]["optional"] for volume in pod["volumes"] if volume["name"] == mount["name"]] == [True]
    assert [key for key in exporter if key.endswith("Probe")] == []
    (endpoint,) = namespace.get("PodMonitor", "db-mongodb")["spec"]["podMetricsEndpoints"]
    assert exporter["ports"] == [{"name": endpoint["port"], "containerPort": 9216}]


def test_options_reach_the_exporter_and_the_objects():
    options = {"image": "mine:1", "extra_args": ["--collector.fcv"], "labels": {"release": "p"}, "interval": "10"}
    namespace = deployed(monitoring=options, tls={"mode": "disabled"})
    exporter = exporters(namespace)["db-rs0"]
    assert (exporter["image"], exporter["args"][-1]) == ("mine:1", "--collector.fcv")
    assert environment(exporter)["MONGODB_URI"].endswith("/?authSource=admin")
    (monitor,), (_rule,) = (namespace.select(kind, {"release": "p"}) for kind in ("PodMonitor", "PrometheusRule"))
    assert monitor["spec"]["podMetricsEndpoints"][0]["interval"] == "10s"


def test_the_exporter_is_left_time_to_answer():
    (endpoint,) = deployed(monitoring={"interval": 1}).get("PodMonitor", "db-mongodb")["spec"]["podMetricsEndpoints"]
    assert endpoint["interval"] == "2s"


@pytest.mark.parametrize(
    ("variables", "sets"),
    [(ON, {"rs0"}), (ON | {"image": "mine:1"}, {"rs0"}), (ON | {"image": "mongo:7.0.1"}, set()), ({}, set())],
)
def test_monitor_may_ask_a_shard_directly_only_where_an_exporter_must(variables, sets):
    spec, direct = cluster(mongos={}, **variables), {"role": "directShardOperations", "db": "admin"}
    found = {
        component.name for component in spec.replsets for user in builtin_users(spec, component) if direct in user.roles
    }
    assert found == sets


def test_a_cluster_keeps_the_default_exporter_that_it_began_with():
    namespace = deployed(**ON).patch("ConfigMap", RECORD, {"data": {"default-exporter-image": "old:1"}})
    assert "old:1" in images(as_recorded(namespace, cluster(**ON)))
    assert {"mine:1", "old:1"} & {*images(as_recorded(namespace, cluster(monitoring={"image": "mine:1"})))} == {
        "mine:1"
    }
    assert plan_monitoring(namespace, cluster(**ON)) == []


def test_a_kind_that_the_api_server_lacks_is_left_out():
    class WithoutRules(Namespace):
        def serves(self, kind):
            return kind != "PrometheusRule"

    steps = plan_monitoring(WithoutRules(*deployed().items.values()), cluster(**ON))
    assert texts(steps) == ["record that monitoring is on", "create PodMonitor db-mongodb"]
    found = live_objects(WithoutRules(*deployed(**ON).items.values()), cluster(**ON))
    assert [live["kind"] for live in found] == ["PodMonitor"]


def test_the_alerts_alone_are_refused_until_the_pods_have_exporters():
    alone = cluster(**ON, only="monitoring")
    with pytest.raises(Refusal, match="db-rs0 have no exporter yet"):
        plan(running(), alone)
    assert plan(running(**ON), alone).stages["monitoring"] == []


def test_turning_it_off_deletes_the_objects_before_the_note_of_them():
    namespace = deployed(**ON)
    steps = plan_monitoring(namespace, cluster())
    assert texts(steps) == [
        *(f"delete {kind} db-mongodb: monitoring is off" for kind in ("PodMonitor", "PrometheusRule")),
        "record that monitoring is off",
    ]
    assert plan_monitoring(namespace.carry_out(steps), cluster()) == []


def test_only_a_new_monitor_password_under_running_exporters_is_noted_and_the_note_comes_first():
    note, namespace = "note that the exporters must restart", running(**ON)
    assert texts(plan_new_passwords(namespace, cluster(**ON), ["monitor"], NOW))[0] == note
    assert note not in texts(plan_new_passwords(namespace, cluster(**ON), ["admin"], NOW))
    assert note not in texts(plan_new_passwords(running(), cluster(**ON), ["monitor"], NOW))


def test_each_pod_with_the_old_password_restarts_once_and_the_primary_last():
    variables = ON | replset(size=4, arbiter={})
    namespace, spec = running(**variables), cluster(**variables)
    reports = {"rs0": answering(spec.home, list(spec.home.configs), "db-rs0-0")}
    assert forecast_exporters(namespace, spec, reports, NOW) == []
    namespace.carry_out(plan_new_passwords(namespace, spec, ["monitor"], NOW))
    steps = forecast_exporters(namespace, spec, reports, NOW)
    *secondaries, last = [step.pod for step in steps if isinstance(step, Restart)]
    assert (sorted(secondaries), last) == (["db-rs0-1", "db-rs0-2", "db-rs0-3"], "db-rs0-0")
    assert steps[-1].patch == {"data": {"exporters": None}}

    # A run that was killed after one restart.
    later = NOW + timedelta(minutes=1)
    start(namespace.carry_out(steps[:1]), "db-rs0-3", later)
    assert plan_exporter_deadline(namespace, spec, later) == []
    assert sorted(exporter_restarts(namespace, spec).restarts) == [f"uid-db-rs0-{n}" for n in range(3)]
