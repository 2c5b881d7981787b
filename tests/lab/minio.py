"""A MinIO server in the lab, as S3 storage for backups. It serves TLS under the lab's own authority."""

import contextlib
import hashlib

from lab import network, paths
from lab.api import Api, ApiError, Object
from lab.shell import LabError, wait_for

NAMESPACE = "/api/v1/namespaces/lab"
BUCKET = "backups"


def start() -> dict[str, str]:
    """Does nothing if it runs. Returns what a client needs."""
    if not (paths.IMAGES / "minio.tar").exists():
        raise LabError("the lab has no PBM and no MinIO. Set LAB_PBM_DIR, and start it afresh.")
    api = Api()
    key = hashlib.sha256((paths.CONFIG / "tokens.csv").read_bytes()).hexdigest()[:32]
    files = {"public.crt": "server.crt", "private.key": "server.key"}
    certificates = {name: (paths.CONFIG / source).read_text() for name, source in files.items()}
    _create(api, "/api/v1/namespaces", "lab", {})
    wait_for("a service account", lambda: api.get(f"{NAMESPACE}/serviceaccounts/default"))
    _create(api, f"{NAMESPACE}/secrets", "minio", {"stringData": certificates})
    _create(api, f"{NAMESPACE}/services", "minio", {"spec": {"selector": {"app": "minio"}, "ports": [{"port": 9000}]}})
    _create(api, f"{NAMESPACE}/pods", "minio", {"spec": _pod(key)})
    wait_for("MinIO", lambda: api.get(f"{NAMESPACE}/endpoints/minio").get("subsets", [{}])[0].get("addresses"))
    return {
        "endpoint_url": f"https://{network.MINIO_NAME}:9000",
        "bucket": BUCKET,
        "AWS_ACCESS_KEY_ID": "lab",
        "AWS_SECRET_ACCESS_KEY": key,
        "ca.crt": (paths.CONFIG / "ca.crt").read_text(),
    }


def _create(api: Api, path: str, name: str, body: Object) -> None:
    with contextlib.suppress(ApiError):  # It exists; any other cause shows in the wait.
        api.send("POST", path, {"metadata": {"name": name, "labels": {"app": "minio"}}, **body})


def _pod(key: str) -> Object:
    env = {"MINIO_ROOT_USER": "lab", "MINIO_ROOT_PASSWORD": key, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    container = {
        "name": "minio",
        "image": "lab.invalid/minio:1",
        "command": ["bash", "-c", f"mkdir -p /data/{BUCKET} && exec minio server --certs-dir /certs /data"],
        "env": [{"name": name, "value": value} for name, value in env.items()],
        "readinessProbe": {"tcpSocket": {"port": 9000}, "periodSeconds": 2},
        "volumeMounts": [{"name": name, "mountPath": f"/{name}"} for name in ("data", "certs")],
    }
    volumes = [{"name": "data", "emptyDir": {}}, {"name": "certs", "secret": {"secretName": "minio"}}]
    return {"containers": [container], "volumes": volumes}
