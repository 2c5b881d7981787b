"""A small Kubernetes client for the lab's own needs."""

import base64
import json
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from typing import Any

from lab import paths
from lab.shell import LabError

Object = dict[str, Any]


class ApiError(LabError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Api:
    def __init__(self, folder: str = "") -> None:
        config = json.loads((paths.CONFIG / folder / "kubeconfig").read_text())
        cluster = config["clusters"][0]["cluster"]
        # The port is the same on the host's loopback and on the control plane's.
        self._address = f"127.0.0.1:{cluster['server'].rpartition(':')[2]}"
        self._token = config["users"][0]["user"]["token"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self._tls = ssl.create_default_context(cadata=authority)

    def is_ready(self) -> bool:
        try:
            with self._request("GET", "/readyz"):
                return True
        except ApiError:
            return False

    def get(self, path: str) -> Object:
        """The object, or an empty one if it does not exist."""
        try:
            return self.send("GET", path)
        except ApiError as error:
            if error.status == 404:
                return {}
            raise

    def send(self, method: str, path: str, body: Object | None = None) -> Object:
        with self._request(method, path, body) as response:
            answer: Object = json.load(response)
        return answer

    def watch(self, path: str, version: str) -> Iterator[Object]:
        """Each object that changes after `version`. With no version, all that exist come first."""
        with self._request("GET", f"{path}?watch=true&resourceVersion={version}", timeout=None) as response:
            for line in response:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["message"])
                yield event["object"]

    @contextmanager
    def _request(
        self, method: str, path: str, body: Object | None = None, timeout: float | None = 15
    ) -> Iterator[HTTPResponse]:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
            "User-Agent": "lab",
        }
        try:
            with closing(HTTPSConnection(self._address, timeout=timeout, context=self._tls)) as connection:
                connection.request(method, path, None if body is None else json.dumps(body), headers)
                response = connection.getresponse()
                if response.status >= 300:
                    raise ApiError(f"{method} {path}: {response.read().decode()}", response.status)
                yield response
        except (OSError, HTTPException) as error:
            raise ApiError(f"{method} {path}: {error}") from error
