"""Debian's Prometheus, in the control plane's network, where it reaches every pod."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from lab import inside, tools
from lab.api import Object
from lab.shell import LabError, wait_for


class Prometheus:
    def __init__(self, port: int) -> None:
        self._port = port

    def get(self, path: str, **parameters: str) -> Any:
        """The data that its HTTP API has at /api/v1/`path`."""
        status, body = self._request(f"/api/v1/{path}?{urlencode(parameters)}")
        if status != 200:
            raise LabError(f"Prometheus answered {status} for {path}: {body}")
        return json.loads(body)["data"]

    def is_ready(self) -> bool:
        try:
            return self._request("/-/ready")[0] == 200
        except OSError:
            return False

    def _request(self, path: str) -> tuple[int, str]:
        def ask() -> tuple[int, str]:
            with closing(HTTPConnection("127.0.0.1", self._port, timeout=30)) as connection:
                connection.request("GET", path)
                response = connection.getresponse()
                return response.status, response.read().decode()

        return inside.call(ask)


@contextmanager
def running(folder: Path, configuration: Object, rules: Object) -> Iterator[Prometheus]:
    """Its files, data and log are in `folder`."""
    (folder / "rules.yml").write_text(json.dumps(rules))
    (folder / "prometheus.yml").write_text(json.dumps(configuration | {"rule_files": ["rules.yml"]}))
    port, log = inside.free_port(), folder / "prometheus.log"
    command = [
        str(tools.prometheus()),
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    with inside.background(command, log) as process:
        server = Prometheus(port)
        wait_for("Prometheus", lambda: process.poll() is not None or server.is_ready(), timeout=60)
        if process.poll() is not None:
            raise LabError(f"Prometheus did not start: {log.read_text().strip()}")
        yield server
