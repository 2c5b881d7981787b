"""Who a kubeconfig makes us to a real API server. No pod is started."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from integration.harness import kubectl
from integration.proxy import current_kubeconfig
from plugins.module_utils._base import gate
from plugins.module_utils._kubernetes.access import resolve
from plugins.module_utils._kubernetes.client import Kube

VERSION = "client.authentication.k8s.io/v1"


@pytest.fixture(scope="module")
def site(new_site):
    return new_site().create_namespace()


def logging_in(user):
    config = current_kubeconfig()
    config["users"][0]["user"] = user
    return config


def plugin(script):
    return {"exec": {"apiVersion": VERSION, "command": "sh", "args": ["-c", script], "interactiveMode": "Never"}}


def test_a_kubeconfigs_impersonation_gives_the_identity_that_kubectl_gets(site):
    config = current_kubeconfig()
    config["users"][0]["user"] |= {"as": "Łucja", "as-uid": "7", "as-groups": ["a", "b"]}
    config["users"][0]["user"]["as-user-extra"] = {"example.test/scope": ["x", "y"]}
    (path := site.folder / "kubeconfig").write_text(json.dumps(config))
    kube = Kube(resolve({"kubeconfig": str(path)}), site.namespace)
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    with gate.opened(lambda: None):
        ours = kube.call("POST", f"{kube.access.server}/apis/{review['apiVersion']}/selfsubjectreviews", body=review)
    assert ours["status"] == json.loads(kubectl("--kubeconfig", str(path), "auth", "whoami", "-o", "json"))["status"]
    assert 'User \\"Łucja\\" cannot' in site.refused(env={"KUBECONFIG": str(path)})


def test_a_plugin_logs_in_once_for_a_task(site):
    site.account("deploy")
    site.kubectl("create", "rolebinding", "ci", "--role=mongodb-deploy", f"--serviceaccount={site.namespace}:default")
    status = {"token": site.kubectl("create", "token", "default").strip()}
    soon = datetime.now(UTC) + timedelta(minutes=4)
    status["expirationTimestamp"] = soon.isoformat()
    answer, runs = site.folder / "answer", site.folder / "runs"
    answer.write_text(json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": status}))
    result = site.module("cluster_plan", {"kubeconfig": logging_in(plugin(f"echo run >> {runs}; cat {answer}"))})
    assert any("create StatefulSet db-rs0" in step for step in result["steps"])
    assert runs.read_text() == "run\n"


def test_a_plugin_that_fails_is_quoted(site):
    with site.edited():
        site.variables["kubeconfig"] = logging_in(plugin("echo Your session has ended. >&2; exit 1"))
        assert "exec plugin sh exited with status 1. It said: Your session has ended." in site.refused()
