"""Status, add-ons, monitoring and access from outside, on one replica set."""

import random
import re

import pytest

from integration.harness import IMAGE, kubectl, lab_only, long, replset
from integration.package import ROOT
from integration.stranding import strand
from lab.network import NODES

pytestmark = lab_only
FIRST_PORT = random.randrange(30100, 32700)
# In place of the exporter, which no package offers.
SLEEPER = ["bash", "-c", "trap exit TERM; sleep infinity & wait", "-"]


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site(users=[{"name": "reader", "roles": ["read@app"]}]).confined()
    site.observer = site.account("observe")
    site.rs0["expose"] = {"type": "NodePort", "host": "db.example.test", "node_port": FIRST_PORT}
    site.create("ConfigMap", "tuning", data={"pod.yaml": "containers: [{name: main, env: [{name: TUNED, value: x}]}]"})
    site.run()
    return site


def test_status_tells_the_states_apart_and_one_cluster_hides_no_other(site, tmp_path):
    unreachable = {"clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}], "users": []}
    unreachable |= {"contexts": [{"name": "c", "context": {"cluster": "c"}}], "current-context": "c"}
    fleet = {"away": {"mongodb_kubeconfig": unreachable}, "db": {}, "typo": {"mongodb_replset": []}, "unborn": {}}
    kubectl("apply", "-f", str(ROOT / "rbac/nodes.yml"))
    kubectl("create", "clusterrolebinding", site.namespace, "--clusterrole=mongodb-nodes", "--user=deploy")
    before = site.versions()
    try:
        output, found = site.status(fails=True, hosts=fleet, report=tmp_path / "fleet.html")
    finally:
        kubectl("delete", "clusterrolebinding", site.namespace)
    assert site.versions() == before
    states = {host: facts["state"] for host, facts in found.items()}
    assert states == {"away": "unreachable", "db": "ok", "typo": "invalid", "unborn": "unhealthy"}
    assert re.findall(r"^(\w+) .* failed=1", output, re.M) == ["typo"]
    assert re.search(r"db-rs0-1 +secondary +0 s +8\.0\.\d+ +\d+% of 1Gi +node-(.) in zone-\1", output)
    (warning,) = found["db"]["warnings"]
    assert warning.startswith("There is no memory limit on db-rs0-0, db-rs0-1, db-rs0-2")
    assert found["db"]["certificate_days"] > 3000 and found["db"]["replsets"]["rs0"]["oplog_window"] > 0
    page = (tmp_path / "fleet.html").read_text()
    assert "db-rs0-2" in page and not [value for value in site.secret_values() if value in output + page]


def test_an_observer_sees_a_deleted_budget_and_a_changed_priority_and_deploy_mends_them(site):
    site.kubectl("delete", "pdb", "db-rs0")
    config = site.mongo("rs0", {"replSetGetConfig": 1})["config"]
    config["members"][2]["priority"], config["version"] = 0.5, config["version"] + 1
    site.mongo("rs0", {"replSetReconfig": config})
    facts = site.status(fails=True, env=site.observer, fail_on="drift")[1]["db"]
    assert facts["drift"] == ["create PodDisruptionBudget db-rs0", "set priority of db-rs0-2 to 1"]
    assert (facts["state"], facts["healthy"], facts["unchecked"]) == ("drifted", True, ["Secrets", "users and roles"])
    refusal = site.refused(env=site.observer)
    assert "create, delete, patch on leases" in refusal and "delete on pods;" in refusal
    site.run()
    assert site.status(env=site.observer, fail_on="drift,unhealthy")[1]["db"]["state"] == "ok"


def test_a_client_without_cluster_dns_verifies_tls_and_follows_a_failover(site, tmp_path):
    (hosts := tmp_path / "hosts").write_text(f"{NODES['node-a'].address} db.example.test\n")
    script = f'mount --bind {hosts} /etc/hosts && mount --bind /dev/null /etc/resolv.conf && exec "$@"'
    site.client_prefix, secret = ["sh", "-c", script, "-"], site.secret("db-admin-connection")
    try:
        assert site.login() == "ServerSelectionTimeoutError"
        with site.writer(secret=secret | {"connectionStringStandard": secret["connectionStringExternal"]}):
            assert site.run(playbook="switchover").named("step down")
    finally:
        site.client_prefix = []
    assert site.login() == ["root@admin"]


def revisions(active):
    serve = "openssl s_server -nocert -quiet -accept 8443 -cipher aNULL@SECLEVEL=0 -no_tls1_3 -www & wait"
    good = {"image": IMAGE, "port": 8443, "command": ["bash", "-c", f"trap exit TERM; {serve}"]}
    # It lives long enough for Kubernetes to call it available.
    broken = {"image": IMAGE, "command": ["bash", "-c", "sleep 5; echo the licence has run out; exit 3"]}
    listed = {"v1": good, "v2": good | {"runtime_config_ref": {"name": "tuning"}}, "v3": broken}
    found = [{"name": name, "state": "active" if name == active else "inactive", **listed[name]} for name in listed]
    return [{"name": "board", "user": "reader", "revisions": found}]


@pytest.fixture
def add_on(site):
    with site.arranged():
        site.variables["addons"] = revisions("v1")


def test_an_add_on_goes_from_one_revision_to_the_next_and_back_and_a_broken_one_says_why(site):
    def activate(name):
        site.variables["addons"] = revisions(name)
        site.run()
        assert (
            [*site.all("deployment")] == [found for found in site.all("sa") if "board" in found] == [f"db-board-{name}"]
        )
        return site.kubectl("exec", "service/db-board", "--", "env")

    uri = site.secret("db-reader-connection")["connectionStringStandard"]
    assert f"MONGODB_URI={uri}" in activate("v1")
    address = site.get("service", "db-board")["spec"]["clusterIP"]
    assert {"TUNED=x", f"MONGODB_URI={uri}"} <= set(activate("v2").splitlines())
    assert site.get("service", "db-board")["spec"]["clusterIP"] == address
    site.variables["addons"] = revisions("v3")
    failure = site.fails()
    assert "Deployment does not have minimum availability" in failure and "the licence has run out" in failure
    assert "db-board" not in site.all("service")
    assert "TUNED" not in activate("v1")
    assert site.run().changed == 0


@long
@pytest.mark.usefixtures("add_on")
def test_exporters_and_add_ons_get_a_rotated_password(site):
    for kind in ("PodMonitor", "PrometheusRule"):
        site.define(kind, "monitoring.coreos.com")
    site.variables["monitoring"] = {"image": IMAGE, "command": SLEEPER}
    site.run()
    assert [*site.all("podmonitor")] == [*site.all("prometheusrule")] == ["db-mongodb"]
    assert site.status(env=site.observer)[1]["db"]["state"] == "ok"
    site.kill_at("restart db-rs0", playbook="rotate", rotate="passwords")
    site.expire_lock()
    site.run()
    for pod in site.members():
        password = site.kubectl("exec", pod, "-c", "metrics", "--", "printenv", "MONGODB_PASSWORD")
        assert password.strip() == site.secret("db-monitor-connection")["password"]
    assert (
        "replace the pods of Deployment db-board-v1"
        in site.run(playbook="rotate", rotate="passwords", rotate_users="reader").output
    )
    uri = site.kubectl("exec", "service/db-board", "--", "printenv", "MONGODB_URI")
    assert uri.strip() == site.secret("db-reader-connection")["connectionStringStandard"]
    assert site.run().changed == 0
    del site.variables["monitoring"]
    site.run()
    assert site.all("podmonitor,prometheusrule") == {}


@long
def test_members_that_join_an_exposed_set_get_outside_addresses_and_an_observer_sees_an_arbiter(site):
    site.rs0 |= {"size": 4, "arbiter": {"expose": False}}
    site.run()
    horizons = {pod: member["horizons"]["operatorless"] for pod, member in site.members().items()}
    assert horizons["db-rs0-3"] == f"db.example.test:{FIRST_PORT + 3}"
    facts = site.status(env=site.observer)[1]["db"]
    assert facts["state"] == "ok" and facts["replsets"]["rs0"]["members"][-1]["state"] == "arbiter"


@pytest.mark.usefixtures("add_on")
def test_what_leaves_the_inventory_leaves_the_cluster(site):
    site.rs0 = replset()
    del site.variables["addons"]
    site.run()
    assert [*site.all("service,deployment")] == ["db-rs0"]
    assert not [member for member in site.members().values() if "horizons" in member]
    assert "connectionStringExternal" not in site.secret("db-admin-connection")


def test_a_member_that_is_down_is_unhealthy_and_no_drift(site):
    down = min(site.members().keys() - {site.primary()})
    strand(site, down)
    facts = site.status(fails=True, fail_on="unhealthy")[1]["db"]
    assert (facts["problems"], facts["drifted"]) == ([f"{down}: there is no such pod"], False)
