"""One replica set on a platform that rewrites what it is given."""

import json
import time

import pytest

from integration import webhook
from integration.firewall import dropping
from integration.harness import IMAGE, kubectl, lab_only
from integration.platforms import admission

pytestmark = lab_only
PORT = 27111


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site(image="mongo:8.0", image_pull_secrets="mirror").create_namespace()
    site.env = site.account("deploy")
    site.rs0 |= {"configuration": {"net": {"port": PORT}}, "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}}}
    site.rs0["tolerations"] = [{"key": "dedicated", "operator": "Exists"}]
    site.rs0["pod_security_context"] = dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"))
    with admission(site):
        yield site


def test_a_toleration_from_admission_is_no_drift_and_ours_can_still_be_removed(site):
    ours = [{"key": key, "operator": "Exists"} for key in "ab"]

    def apply(tolerations):
        pod = {"containers": [{"name": "web", "image": IMAGE}]} | ({"tolerations": tolerations} if tolerations else {})
        template = {"metadata": {"labels": {"app": "web"}}, "spec": pod}
        entry = {"name": "web", "spec": {"replicas": 0, "template": template}}
        result = site.module("statefulset", {"namespace": site.namespace, "owner": "web", "statefulsets": [entry]})
        return result["changed"], site.get("statefulset", "web")["spec"]["template"]["spec"]["tolerations"]

    added = webhook.TOLERATION
    assert apply(ours) == (True, [added, *ours])
    assert apply(ours) == (False, [added, *ours])
    site.patch("statefulset", "web", {"spec": {"template": {"spec": {"tolerations": [*ours, {"operator": "Exists"}]}}}})
    assert apply(ours) == (True, [added, *ours])
    assert apply(ours[:1]) == (True, [added, ours[0]])
    assert apply([]) == (True, [added])


def test_every_missing_right_is_listed_before_the_first_write(site):
    rules = site.get("role", "mongodb-deploy")["rules"]
    fewer = [
        rule | {"verbs": ["get", "list"]} if rule["apiGroups"] in (["policy"], ["apps"]) else rule for rule in rules
    ]
    site.patch("role", "mongodb-deploy", {"rules": [rule for rule in fewer if "pods/exec" not in rule["resources"]]})
    assert "lacks: create on poddisruptionbudgets; get on pods/portforward; create on statefulsets." in site.refused()
    site.patch("role", "mongodb-deploy", {"rules": rules})


def test_the_set_forms_beside_an_injected_proxy_though_peers_are_unreachable_at_first(site):
    with dropping(f"tcp dport {PORT}"):
        run = site.start()
        assert any(print(line, end="") or "with no vote" in line for line in run.stdout)
        time.sleep(12)
        assert run.poll() is None
    site.finish(run)
    assert [member["votes"] for member in site.members().values()] == [1, 1, 1]
    pod = site.get("pod", "db-rs0-0")["spec"]
    assert (pod["containers"][0]["name"], pod["imagePullSecrets"]) == ("istio-proxy", [{"name": "mirror"}])
    assert int(site.kubectl("exec", "db-rs0-0", "--", "id", "-u")) == webhook.ASSIGNED_ID


def test_a_server_answers_over_ipv6_where_its_pod_has_it_and_starts_where_not(site):
    def dial(pod):
        return site.kubectl("exec", pod, "--", "bash", "-c", f": </dev/tcp/::1/{PORT} && echo open", check=False)

    site.deploy_once()
    assert dial("db-rs0-0") == "open\n" != dial(webhook.WITHOUT_IPV6)
    assert webhook.WITHOUT_IPV6 in site.ready()


def test_what_admission_rewrites_is_no_drift_but_an_edit_by_hand_is(site):
    site.deploy_once()
    server = site.get("statefulset", "db-rs0")["spec"]["template"]["spec"]["containers"][0]
    assert (server["image"], server["resources"]) == (IMAGE, {"requests": {"cpu": "7m"}})
    plan = site.module("cluster_plan", {})
    assert (plan["steps"], plan["images"]) == ([], ["mongo:8.0"])
    with site.edited():
        site.rs0["resources"]["requests"]["cpu"] = "20m"
        assert "would update StatefulSet db-rs0: its pods need replacing" in site.run("--check").steps
    kubectl("delete", "mutatingwebhookconfiguration", site.namespace)
    edit = [{"op": "replace", "path": "/spec/template/spec/containers/0/resources/requests/cpu", "value": "9m"}]
    site.kubectl("patch", "statefulset", "db-rs0", "--type=json", "-p", json.dumps(edit))
    assert "would update StatefulSet db-rs0: its pods need replacing" in site.run("--check").steps
