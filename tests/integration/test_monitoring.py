"""Percona's exporter, Prometheus and each alert, on a replica set."""

import time

import pytest

from integration.harness import eventually, long, replset
from integration.monitor import MONITORING, define_kinds, monitoring, with_exporter

pytestmark = [with_exporter, long]
HIDDEN = "db-rs0-hidden-0"
MEMBERS = {"db-rs0-0", "db-rs0-1", HIDDEN}


@pytest.fixture(scope="module")
def site(new_site):
    members = replset(size=2, hidden={}, arbiter={}, configuration={"replication.oplogSizeMB": 8})
    # An idle primary writes every 10 s, so a healthy secondary can seem that far behind.
    site = new_site(replsets=[members], allow_unsafe=True, monitoring=MONITORING | {"lag_seconds": 15}).confined()
    define_kinds(site)
    site.run()
    return site


@pytest.fixture(scope="module")
def monitor(site, tmp_path_factory):
    with monitoring(site, tmp_path_factory.mktemp("prometheus")) as monitor:
        monitor.await_quiet(MEMBERS)
        yield monitor


def labels(site, alert, severity="warning", **more):
    ours = {"namespace": site.namespace, "app_kubernetes_io_instance": "db"}
    return {"alertname": alert, "severity": severity, **ours, **more}


def test_every_member_with_data_is_scraped_and_no_alert_even_begins(site, monitor):
    with site.writer():
        for _second in range(20):
            assert monitor.alerts() == []
            time.sleep(1)
    assert monitor.by("pod", "up") == dict.fromkeys(MEMBERS, 1)
    states = monitor.by("pod", "mongodb_mongod_replset_my_state")
    assert states == dict.fromkeys(MEMBERS, 2) | {site.primary(): 1}
    assert monitor.overruled_labels() == []
    assert site.run().changed == 0


def test_a_secondary_that_falls_behind_is_named_once(site, monitor):
    host = site.members()[HIDDEN]["host"]
    with site.server(HIDDEN) as hidden, site.writer():
        hidden.run({"fsync": 1, "lock": True}, seconds=60)
        try:
            (alert,) = eventually(lambda: monitor.firing("MongoDBReplicationLag"))
            assert {item["labels"].get("name") for item in monitor.alerts()} == {host}
        finally:
            hidden.run({"fsyncUnlock": 1})
    assert alert["labels"] == labels(site, "MongoDBReplicationLag", name=host)
    assert alert["annotations"] == {"summary": f"{host} is more than 15 s behind its primary."}
    monitor.await_quiet(MEMBERS)


def test_a_volume_that_fills_is_named(site, monitor):
    stats = site.mongo(HIDDEN, {"dbStats": 1})
    size = int(stats["fsTotalSize"] * 0.87 - stats["fsUsedSize"])
    mounts = site.get("pod", HIDDEN)["spec"]["containers"][0]["volumeMounts"]
    (file,) = (f"{mount['mountPath']}/filler" for mount in mounts if mount["name"] == "mongod-data")
    site.kubectl("exec", HIDDEN, "--", "dd", "if=/dev/zero", f"of={file}", "bs=1M", f"count={size >> 20}")
    try:
        (alert,) = eventually(lambda: monitor.firing("MongoDBDiskFilling"))
    finally:
        site.kubectl("exec", HIDDEN, "--", "rm", file)
    assert alert["labels"] == labels(site, "MongoDBDiskFilling", pod=HIDDEN)
    monitor.await_quiet(MEMBERS)


def test_a_set_of_secondaries_alerts_until_it_elects_a_primary(site, monitor):
    primary = site.primary()
    (other,) = MEMBERS - {primary, HIDDEN}
    site.mongo(other, {"replSetFreeze": 300})
    site.mongo(primary, {"replSetStepDown": 300, "force": True})
    try:
        (alert,) = eventually(lambda: monitor.firing("MongoDBNoPrimary"))
        assert monitor.by("pod", "mongodb_mongod_replset_my_state") == dict.fromkeys(MEMBERS, 2)
    finally:
        for pod in (primary, other):
            site.mongo(pod, {"replSetFreeze": 0})
    assert alert["labels"] == labels(site, "MongoDBNoPrimary", "critical", app_kubernetes_io_replset="rs0")
    monitor.await_quiet(MEMBERS)


def fresh_logins(monitor):
    """Each scrape makes a new connection."""
    since = time.time()
    return eventually(
        lambda: set(monitor.by("pod", f"timestamp(mongodb_up) > {since} and mongodb_up == 1")) == MEMBERS, 30
    )


def test_exporters_trust_a_new_ca_with_no_restart(site, monitor):
    uids, old = site.uids(), site.secret("db-monitor-connection")["ca.crt"]
    site.run(playbook="rotate", rotate="ca")
    assert old not in site.secret("db-monitor-connection")["ca.crt"]
    fresh_logins(monitor)
    assert site.replaced_since(uids) == set()


def test_metrics_go_on_after_the_monitor_password_is_rotated(site, monitor):
    old = site.secret("db-monitor-connection")
    site.run(playbook="rotate", rotate="passwords", rotate_users="monitor")
    assert site.login(secret=old) == 18
    fresh_logins(monitor)
    monitor.await_quiet(MEMBERS)


def test_an_oplog_that_rolls_over_alerts_on_every_member(site, monitor):
    def rolled_over():
        site.mongo("rs0", {"insert": "bulk", "documents": [{"text": "x" * 2**20}]}, "app")
        return {alert["labels"]["pod"] for alert in monitor.firing("MongoDBShortOplogWindow")} == MEMBERS

    eventually(rolled_over, 180)  # MongoDB drops entries only after a checkpoint, which comes once a minute.
    found = sorted((alert["labels"] for alert in monitor.alerts()), key=lambda item: item.get("pod", ""))
    assert found == [labels(site, "MongoDBShortOplogWindow", pod=pod) for pod in sorted(MEMBERS)]
