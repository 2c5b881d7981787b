"""Lists pods for Debian's Prometheus, which is built without Kubernetes discovery, with the labels of that."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lab.api import Api, ApiError, Object


def label_name(text: str) -> str:
    return re.sub(r"\W", "_", text)


@contextmanager
def following(namespace: str, file: Path) -> Iterator[None]:
    """Keeps a file for `file_sd_configs` up to date."""
    api, stopped, draft = Api(), threading.Event(), file.with_suffix(".new")

    def write() -> None:
        pods = api.get(f"/api/v1/namespaces/{namespace}/pods")["items"]
        draft.write_text(json.dumps([target for pod in pods for target in _targets(pod)]))
        draft.replace(file)

    def follow() -> None:
        while not stopped.wait(1):
            with suppress(ApiError):
                write()

    write()
    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _targets(pod: Object) -> Iterator[Object]:
    """One for each port of each container, and one for a container with none."""
    metadata, address = pod["metadata"], pod["status"].get("podIP")
    facts = {"namespace": metadata["namespace"], "pod_name": metadata["name"], "pod_phase": pod["status"]["phase"]}
    facts |= {f"pod_label_{label_name(key)}": value for key, value in metadata.get("labels", {}).items()}
    for container in pod["spec"]["containers"] if address else ():
        for port in container.get("ports") or [{}]:
            own = {"pod_container_name": container["name"], "pod_container_port_name": port.get("name", "")}
            yield {
                "targets": [f"{address}:{port['containerPort']}" if port else address],
                "labels": {f"__meta_kubernetes_{key}": value for key, value in (facts | own).items()},
            }
