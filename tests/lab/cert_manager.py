"""cert-manager's controller and webhook, as processes in the control plane's network."""

import base64
import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lab import inside, paths, tools
from lab.api import Api, ApiError, Object
from lab.shell import LabError, run, wait_for

VARIABLE = "LAB_CERT_MANAGER_DIR"
GROUP = "cert-manager.io"
# Where a ClusterIssuer's Secrets are: the controller's own default.
CLUSTER_NAMESPACE = "kube-system"

_KINDS = {
    GROUP: ("certificates", "certificaterequests", "issuers", "clusterissuers"),
    f"acme.{GROUP}": ("orders", "challenges"),
}
_ADMISSION = "/apis/admissionregistration.k8s.io/v1"


@contextmanager
def absent() -> Iterator[None]:
    """Its kinds belong to the whole cluster, so those who define them take turns, and begin and end with none."""
    with (paths.STATE / "cert-manager.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _remove()
        try:
            yield
        finally:
            _remove()


@contextmanager
def running() -> Iterator[None]:
    definitions = (f"crds/{group}_{kind}.yaml" for group, kinds in _KINDS.items() for kind in kinds)
    files = tools.brought(VARIABLE, "controller", "webhook", *definitions)
    if not files:
        raise LabError(f"set {VARIABLE} to the folder that holds cert-manager.")
    controller, webhook, *manifests = files
    with absent(), ExitStack() as programs:
        api, port = Api(), inside.free_port()
        sources = [f"--filename={manifest}" for manifest in manifests]
        _kubectl("create", *sources)
        _kubectl("wait", "--for=condition=Established", *sources)
        _register(api, port)
        programs.enter_context(inside.background(_webhook(webhook, port), paths.LOGS / "cert-manager-webhook.log"))
        wait_for(f"cert-manager's webhook (logs: {paths.LOGS})", lambda: _validates(api), timeout=60)
        programs.enter_context(inside.background(_controller(controller), paths.LOGS / "cert-manager.log"))
        yield


def _controller(program: Path) -> list[str | Path]:
    return [
        program,
        f"--kubeconfig={paths.KUBECONFIG}",
        "--leader-elect=false",
        # By default, a ClusterIssuer may ask a cloud's metadata service for credentials.
        "--cluster-issuer-ambient-credentials=false",
        "--metrics-listen-address=127.0.0.1:0",
        "--internal-healthz-listen-address=127.0.0.1:0",
    ]


def _webhook(program: Path, port: int) -> list[str | Path]:
    return [
        program,
        f"--kubeconfig={paths.KUBECONFIG}",
        f"--secure-port={port}",
        f"--healthz-port={inside.free_port()}",
        "--metrics-listen-address=0",
        f"--tls-cert-file={paths.CONFIG / 'server.crt'}",
        f"--tls-private-key-file={paths.CONFIG / 'server.key'}",
    ]


def _register(api: Api, port: int) -> None:
    authority = base64.b64encode((paths.CONFIG / "ca.crt").read_bytes()).decode()
    for kind, path, resources, operations in (
        ("validating", "validate", ["*/*"], ["CREATE", "UPDATE"]),
        ("mutating", "mutate", ["certificaterequests"], ["CREATE"]),
    ):
        hook = {
            "name": f"webhook.{GROUP}",
            "clientConfig": {"url": f"https://127.0.0.1:{port}/{path}", "caBundle": authority},
            "rules": [
                {"apiGroups": [*_KINDS], "apiVersions": ["v1"], "resources": resources, "operations": operations}
            ],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        api.send("POST", f"{_ADMISSION}/{kind}webhookconfigurations", {"metadata": {"name": GROUP}, "webhooks": [hook]})


def _validates(api: Api) -> bool:
    """Only the webhook objects to an issuer of no type."""
    issuer: Object = {"apiVersion": f"{GROUP}/v1", "kind": "ClusterIssuer", "metadata": {"name": "probe"}, "spec": {}}
    try:
        api.send("POST", f"/apis/{GROUP}/v1/clusterissuers?dryRun=All", issuer)
    except ApiError as error:
        return "denied the request" in str(error)
    return False


def _remove() -> None:
    hooks = [f"{kind}webhookconfiguration/{GROUP}" for kind in ("validating", "mutating")]
    definitions = [f"crd/{kind}.{group}" for group, kinds in _KINDS.items() for kind in kinds]
    _kubectl("delete", "--ignore-not-found", *hooks, *definitions)


def _kubectl(*words: str) -> None:
    run(paths.USER_BIN / "kubectl", f"--kubeconfig={paths.KUBECONFIG}", *words, timeout=120)
