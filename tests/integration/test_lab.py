"""The lab keeps the promises that other tests rely on."""

import json
import os
import secrets
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

import pytest

HOME = Path(__file__).resolve().parents[2] / ".lab"
KUBECONFIG = (HOME / "state/kubeconfig").resolve()
BIN = HOME / "tools/bin"

pytestmark = pytest.mark.skipif(
    not KUBECONFIG.exists() or Path(os.environ.get("KUBECONFIG", KUBECONFIG)).resolve() != KUBECONFIG,
    reason="the tests are not running against the lab",
)


def kubectl(*arguments: str, stdin: str = "") -> str:
    command = [str(BIN / "kubectl"), f"--kubeconfig={KUBECONFIG}", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


class Workload:
    """A pod named `pod`, with a claim of 512Mi named `data`."""

    def __init__(self, namespace: str) -> None:
        self.namespace = namespace

    def kubectl(self, *arguments: str, stdin: str = "") -> str:
        return kubectl(f"--namespace={self.namespace}", *arguments, stdin=stdin)

    def create(self, storage_class: str) -> None:
        self.claim(storage_class, "ReadWriteOnce")
        self.start_pod()

    def claim(self, storage_class: str, mode: str) -> None:
        request = {"requests": {"storage": "512Mi"}}
        claim = {"storageClassName": storage_class, "accessModes": [mode], "resources": request}
        self._create("PersistentVolumeClaim", "data", claim)

    def start_pod(self, name: str = "pod", node: str = "") -> None:
        self.add_pod(name, node)
        self.kubectl("wait", "--for=condition=Ready", "--timeout=90s", f"pod/{name}")

    def add_pod(self, name: str, node: str) -> None:
        container = {
            "name": "main",
            "image": "lab.invalid/mongo:8.0",
            "command": ["sleep", "infinity"],
            "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        }
        volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
        pod = {"containers": [container], "volumes": [volume], "terminationGracePeriodSeconds": 1}
        self._create("Pod", name, pod | {"nodeSelector": {"kubernetes.io/hostname": node} if node else {}})

    def request(self, size: str) -> None:
        patch = {"spec": {"resources": {"requests": {"storage": size}}}}
        self.kubectl("patch", "pvc/data", "--patch", json.dumps(patch))

    def status(self) -> Any:
        return json.loads(self.kubectl("get", "pvc/data", "--output=json"))["status"]

    def wait_for_stage(self, stage: str) -> None:
        eventually(lambda: self.status().get("allocatedResourceStatuses") == {"storage": stage})

    def wait_for_capacity(self, size: str) -> None:
        eventually(lambda: self.status()["capacity"] == {"storage": size})

    def mounted_mib(self) -> int:
        return int(self.kubectl("exec", "pod", "--", "df", "-m", "--output=size", "/data").split()[-1])

    def warnings(self, name: str) -> str:
        return self.kubectl("get", "events", f"--field-selector=involvedObject.name={name},type=Warning")

    def _create(self, kind: str, name: str, spec: object) -> None:
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        self.kubectl("create", "--filename=-", stdin=json.dumps(manifest))


@pytest.fixture
def workload() -> Iterator[Workload]:
    namespace = f"lab-{secrets.token_hex(4)}"
    kubectl("create", "namespace", namespace)
    eventually(lambda: kubectl(f"--namespace={namespace}", "get", "serviceaccounts", "--output=name"))
    yield Workload(namespace)
    kubectl("delete", "namespace", namespace, "--wait=false")


def test_api_server_refuses_anonymous_requests() -> None:
    server = kubectl("config", "view", "--output=jsonpath={.clusters[0].cluster.server}")
    tls = ssl.create_default_context(cafile=HOME / "state/config/ca.crt")
    with closing(HTTPSConnection(server.removeprefix("https://"), context=tls, timeout=30)) as connection:
        connection.request("GET", "/version")
        assert connection.getresponse().status == 401


@pytest.mark.parametrize("domain", ["cluster.local", "other.test"])
def test_exec_resolves_cluster_names(domain: str) -> None:
    command = [str(BIN / "lab"), "exec", "--", "getent", "hosts", f"kubernetes.default.svc.{domain}"]
    assert subprocess.check_output(command, text=True, timeout=30).startswith("10.96.0.1 ")


def test_exec_passes_on_arguments_input_folder_and_status(tmp_path: Path) -> None:
    script = 'cat; pwd; echo "$@"; exit 7'
    command = [str(BIN / "lab"), "exec", "--", "sh", "-c", script, "sh", "--", "--help"]
    done = subprocess.run(command, input="in\n", cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert (done.returncode, done.stdout) == (7, f"in\n{tmp_path}\n-- --help\n")


def test_dns_goes_on_denying_a_name_that_it_has_denied(workload: Workload) -> None:
    def resolves(service: str) -> bool:
        name = f"{service}.{workload.namespace}.svc.cluster.local"
        command = [str(BIN / "lab"), "exec", "--", "getent", "ahostsv4", name]
        return subprocess.run(command, capture_output=True, timeout=30).returncode == 0

    assert not resolves("early")
    for service in ("early", "late"):
        workload.kubectl("create", "service", "clusterip", service, "--tcp=80")
    eventually(lambda: resolves("late"))
    assert not resolves("early")
    eventually(lambda: resolves("early"))


def test_the_default_class_waits_for_a_pod_and_ties_the_volume_to_its_node(workload: Workload) -> None:
    workload.claim("standard", "ReadWriteOnce")
    eventually(lambda: "WaitForFirstConsumer" in workload.kubectl("describe", "pvc/data"))
    workload.start_pod(node="node-b")
    workload.add_pod("elsewhere", "node-c")
    eventually(lambda: "PersistentVolume's node affinity" in workload.warnings("elsewhere"))
    assert "GLIBC_TUNABLES=glibc.pthread.rseq=0" in workload.kubectl("exec", "pod", "--", "env").splitlines()


def test_the_default_class_refuses_to_share_a_volume(workload: Workload) -> None:
    workload.claim("standard", "ReadWriteMany")
    workload.add_pod("pod", "")
    eventually(lambda: "ProvisioningFailed" in workload.warnings("data"))
    assert workload.status()["phase"] == "Pending"


def test_the_shared_class_serves_two_nodes(workload: Workload) -> None:
    workload.claim("shared", "ReadWriteMany")
    workload.start_pod("one", "node-a")
    workload.start_pod("two", "node-c")
    workload.kubectl("exec", "one", "--", "touch", "/data/hello")
    assert "hello" in workload.kubectl("exec", "two", "--", "ls", "/data")


def test_online_growth_can_fail_round_up_and_repeat(workload: Workload) -> None:
    workload.create("standard")
    workload.kubectl("annotate", "pvc/data", "lab.invalid/resize=fail")
    workload.request("600Mi")
    workload.wait_for_stage("ControllerResizeInfeasible")

    workload.kubectl("annotate", "--overwrite", "pvc/data", "lab.invalid/resize=round-up")
    workload.wait_for_capacity("1Gi")
    workload.kubectl("annotate", "pvc/data", "lab.invalid/resize-")
    workload.request("1500Mi")
    workload.wait_for_capacity("1500Mi")
    assert 1400 < workload.mounted_mib() <= 1500


def test_offline_growth_waits_for_a_new_pod(workload: Workload) -> None:
    workload.create("offline")
    workload.request("1Gi")
    workload.wait_for_stage("NodeResizePending")
    workload.kubectl("annotate", "pod/pod", "sync=now")
    time.sleep(1)
    assert workload.status()["capacity"] == {"storage": "512Mi"}
    assert workload.mounted_mib() <= 512

    workload.kubectl("delete", "pod/pod")
    workload.start_pod()
    workload.wait_for_capacity("1Gi")
    assert workload.mounted_mib() > 900
