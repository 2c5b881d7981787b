"""One replica set, from its first plan to the loss of its pods."""

import threading
import time

import pytest

from integration.harness import eventually, kubectl, lab_only, long, replset
from integration.proxy import current_kubeconfig
from plugins.module_utils._base.errors import Transient

PODS = {"db-rs0-0", "db-rs0-1", "db-rs0-2"}
HOOK = '#!/usr/bin/env bash\r\necho "hook: on $HOSTNAME"\r\necho "GREETING=it\'s \\$1" >>"$HOOK_ENV_FILE"\r\n'


@pytest.fixture(scope="module")
def site(new_site):
    limits = {"requests": {"cpu": "10m"}, "limits": {"memory": "1Gi"}}
    site = new_site(replsets=[replset(hook_script={"script": HOOK}, resources=limits)])
    site.create_namespace("pod-security.kubernetes.io/enforce=restricted")
    site.variables["kubeconfig"] = current_kubeconfig()
    site.first_run = site.run("-vvv", "--diff")
    return site


def test_check_mode_lists_the_steps_and_stores_nothing(fresh):
    outcome = fresh.run("--check", "--diff")
    assert outcome.changed == 1
    assert {"would create StatefulSet db-rs0", "would initiate db-rs0 on db-rs0-0"} <= set(outcome.steps)
    assert "+kind: StatefulSet" in outcome.output
    assert fresh.namespace not in kubectl("get", "namespaces")


def test_a_run_prints_its_steps_and_how_to_connect(site):
    assert "initiate db-rs0 on db-rs0-0" in site.first_run.steps
    assert "Secret db-admin-connection holds" in site.first_run.output
    assert site.ready() == PODS
    assert site.all("lease") == {}


def test_no_secret_shows_however_verbose(site):
    user = site.variables["kubeconfig"]["users"][0]["user"]
    hidden = [value for value in user.values() if isinstance(value, str)]
    for name, key in [("admin-connection", "password"), ("mongodb-keyfile", "mongodb-key"), ("ca-cert", "tls.key")]:
        hidden += [site.secret(f"db-{name}")[key].splitlines()[-2:][0], site.get("secret", f"db-{name}")["data"][key]]
    far_away = site.play("-vvv", tasks=[{"operatorless.mongodb.cluster_plan": {}, "async": 60, "poll": 1}]).output
    stored = site.kubectl("get", "statefulset,pod,configmap,service,pvc", "-o", "json")
    assert '"apiVersion"' in stored and "nothing to change" in far_away
    assert [value for value in hidden if value in site.first_run.output + far_away + stored] == []


@lab_only
def test_a_client_needs_the_secret_and_nothing_else(site):
    unauthorised = 13
    assert site.probe() == {
        "with_secret": "hello",
        "status": 1,
        "anonymous": unauthorised,
        "without_tls": "ServerSelectionTimeoutError",
    }
    monitor = site.probe("monitor")
    assert (monitor["status"], monitor["with_secret"]) == (1, unauthorised)


def test_the_hook_runs_alike_on_every_pod_and_passes_variables_on(site):
    for pod in PODS:
        assert site.lines(pod, "hook:") == [f"hook: on {pod}"]
        assert "GREETING=it's $1\0" in site.kubectl("exec", pod, "--", "cat", "/proc/1/environ")


def test_the_cache_and_the_oplog_fit_their_limits(site):
    assert site.mongo("rs0", {"serverStatus": 1})["wiredTiger"]["cache"]["maximum bytes configured"] <= 512 * 1024**2
    assert site.mongo("rs0", {"collStats": "oplog.rs"}, "local")["maxSize"] <= 300 * 1024**2


def test_a_second_run_writes_nothing(site):
    before = site.versions()
    assert site.run().changed == 0
    assert site.versions() == before


def test_cluster_info_needs_no_inventory(site):
    state = site.module("cluster_info", {"name": "db", "namespace": site.namespace})
    members = state["replsets"]["rs0"]["members"]
    assert (state["healthy"], state["sharded"]) == (True, False)
    assert sorted(member["state"] for member in members) == ["primary", "secondary", "secondary"]
    assert site.module("cluster_info", {"name": "other"})["exists"] is False


def test_drift_is_seen_and_mended(site):
    site.kubectl("delete", "pdb", "db-rs0")
    site.patch("service", "db-rs0", {"spec": {"publishNotReadyAddresses": False}})
    site.mongo("rs0", {"updateUser": "monitor", "pwd": "by hand"})
    before, uids = site.versions(), site.uids()
    assert len(site.run("--check").named("would")) == 3
    assert site.versions() == before
    site.run()
    assert site.get("pdb", "db-rs0")["spec"]["minAvailable"] == 2
    assert site.get("service", "db-rs0")["spec"]["publishNotReadyAddresses"]
    assert site.run().changed == 0
    assert site.replaced_since(uids) == set()


def test_a_change_of_identity_is_refused(site):
    for edit, message in [
        ({"replsets": [replset(name="renamed")]}, "has a replset 'rs0' that is not listed"),
        ({"mongos": {}}, "is 'replica set' and cannot become 'sharded'"),
    ]:
        with site.edited():
            site.variables |= edit
            assert message in site.refused()


def test_large_replies_cross_the_tunnel_and_a_killed_pod_causes_no_hang(site):
    text = "x" * 12_000_000
    with site.server("rs0") as server:
        server.run({"insert": "large", "documents": [{"text": text}]}, "app", seconds=60)
        assert server.run({"find": "large"}, "app", seconds=60)["cursor"]["firstBatch"][0]["text"] == text
        server.run({"drop": "large"}, "app")
    victim = min(PODS - {site.primary()})
    with site.server(victim) as server:
        topology = server.run({"hello": 1})["topologyVersion"]
        threading.Timer(1, site.kubectl, ["delete", "pod", victim, "--wait=false"]).start()
        started = time.monotonic()
        with pytest.raises(Transient):
            while True:
                waiting = {"hello": 1, "topologyVersion": topology, "maxAwaitTimeMS": 300_000}
                topology = server.run(waiting, seconds=300)["topologyVersion"]
        assert time.monotonic() - started < 290


def documents(site, target):
    return site.mongo(target, {"count": "kept", "$readPreference": {"mode": "nearest"}}, "app")["n"]


def test_the_cluster_heals_by_itself_after_losing_every_pod(site):
    eventually(lambda: site.ready() == PODS)
    site.mongo("rs0", {"insert": "kept", "documents": [{}], "writeConcern": {"w": 3}}, "app")
    site.delete_pods("--all")
    eventually(lambda: site.ready() == PODS and site.agree_on_a_primary())
    assert documents(site, "rs0") == 1


def test_pod_0_with_an_empty_disk_rejoins_instead_of_founding_a_set(site):
    def set_id(pod):
        return str(site.mongo(pod, {"replSetGetConfig": 1})["config"]["settings"]["replicaSetId"])

    site.mongo("rs0", {"insert": "kept", "documents": [{}], "writeConcern": {"w": 3}}, "app")
    original, count = set_id("db-rs0-0"), documents(site, "rs0")
    site.kubectl("delete", "pvc/mongod-data-db-rs0-0", "pod/db-rs0-0")
    assert site.run().named("initiate") == []
    assert {set_id(pod) for pod in PODS} == {original}
    assert documents(site, "db-rs0-0") == count


@long
def test_a_paused_set_has_held_its_last_election_when_its_deploy_ends(fresh):
    fresh.run()
    fresh.run(paused="true")
    fresh.run()
    term = fresh.term()
    assert fresh.agree_on_a_primary()
    time.sleep(12)  # An election timeout, with its random share.
    assert fresh.term() == term


def test_lost_credentials_are_not_replaced_over_data(site):
    site.kubectl("delete", "secret", "db-monitor-connection")
    assert "new credentials are never generated over existing data" in site.refused()
