"""Runs a job as AWX does, and keeps what awx.awx's modules send to a controller."""

import base64
import json
import os
import secrets
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import ansible_runner
import yaml

from integration.harness import Site
from integration.proxy import current_kubeconfig

Json = dict[str, Any]


class Unsafe(yaml.SafeDumper):
    """AWX tags every string of a launch, keys too."""


Unsafe.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text))


@dataclass
class Job:
    status: str
    events: list[Json]

    @property
    def output(self) -> str:
        return "\n".join(event["stdout"] for event in self.events if event.get("stdout"))

    @property
    def stats(self) -> Json:
        return next(event["event_data"] for event in self.events if event["event"] == "playbook_on_stats")

    @property
    def artifacts(self) -> Json:
        return self.stats["artifact_data"]


def bearer_token(site: Site) -> dict[str, str]:
    """What AWX's Kubernetes credential injects, for an account that has only the Role for deploying."""
    site.kubectl("create", "serviceaccount", "awx")
    site.account("deploy")
    site.kubectl("create", "rolebinding", "awx", "--role=mongodb-deploy", f"--serviceaccount={site.namespace}:awx")
    cluster, ca = current_kubeconfig()["clusters"][0]["cluster"], site.folder / "ca.crt"
    ca.write_bytes(base64.b64decode(cluster["certificate-authority-data"]))
    return {
        "K8S_AUTH_HOST": cluster["server"],
        "K8S_AUTH_API_KEY": site.kubectl("create", "token", "awx").strip(),
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": str(ca),
    }


class Launcher:
    """Launches the example's job templates, with the collection that is installed in `collections`."""

    def __init__(self, site: Site, collections: Path) -> None:
        self.site, self.credential = site, bearer_token(site)
        self._collections = collections
        self._project = collections / "ansible_collections/operatorless/mongodb/examples/awx"
        self.templates = yaml.safe_load((self._project / "vars/templates.yml").read_text())["awx_templates"]

    def launch(self, name: str, answers: Json | None = None, *, hosts: Json | None = None, check: bool = False) -> Job:
        template, folder = self.templates[name], self.site.folder / f"job-{secrets.token_hex(3)}"
        shutil.copytree(self._project, folder / "project")
        for part in ("env", "inventory"):
            (folder / part).mkdir()
        variables = {f"mongodb_{key}": value for key, value in self.site.variables.items()}
        inventory = {"mongodb": {"vars": variables, "hosts": hosts or {self.site.name: {}}}}
        (folder / "inventory/hosts.json").write_text(json.dumps(inventory))
        unanswered = {question["variable"]: question.get("default", "") for question in template.get("survey", [])}
        (folder / "env/extravars").write_text(yaml.dump(unanswered | (answers or {}), Dumper=Unsafe))
        (folder / "env/cmdline").write_text(
            "--diff --check" if check or template.get("job_type") == "check" else "--diff"
        )
        with folder.with_suffix(".sent").open("wb") as payload:
            ansible_runner.run(
                streamer="transmit",
                _output=payload,
                private_data_dir=str(folder),
                playbook=f"playbooks/{name}.yml",
                envvars=self.credential | {"ANSIBLE_COLLECTIONS_PATH": str(self._collections)},
                timeout=300,
            )
        return _work(folder)


def _work(folder: Path) -> Job:
    """The job's container has none of our environment, and no kubeconfig."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", "ANSIBLE_NOCOLOR": "1"}
    command = [sys.executable, "-m", "ansible_runner", "worker", f"--private-data-dir={folder / 'worker'}"]
    job = Job("", [])
    with (
        folder.with_suffix(".sent").open("rb") as payload,
        subprocess.Popen(command, stdin=payload, stdout=subprocess.PIPE, env=env) as worker,
    ):
        for line in worker.stdout:
            message = json.loads(line) if line.startswith(b"{") else {}
            job.status = message.get("status", job.status)
            if "event" in message:
                job.events.append(message | {"received": time.monotonic()})
    print(job.output)
    return job


class Controller(HTTPServer):
    """As much of AWX's API as the modules need to create things and find them again. It validates nothing."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.objects: list[Json] = []
        # By URL: a survey, or a list of associated objects.
        self.attached: Json = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def add(self, kind: str, /, **fields: Any) -> Json:
        url = f"/api/v2/{kind}/{len(self.objects) + 1}/"
        record = {"id": len(self.objects) + 1, "endpoint": kind, "type": kind.removesuffix("s"), "url": url}
        record |= {"related": {"survey_spec": f"{url}survey_spec/"}, "summary_fields": {}, "scm_revision": ""}
        self.objects.append(fields | record)
        return self.objects[-1]

    def find(self, kind: str, /, **fields: Any) -> list[Json]:
        kinds = ("job_templates", "workflow_job_templates") if kind == "unified_job_templates" else (kind,)
        wanted = {key: str(value) for key, value in fields.items()}.items()
        return [
            item for item in self.objects if item["endpoint"] in kinds and all(str(item.get(k)) == v for k, v in wanted)
        ]

    def linked(self, owner: Json, relation: str) -> list[Json]:
        return self.attached.setdefault(f"{owner['url']}{relation}/", [])

    def answer(self, method: str, path: str, query: Json, body: Json) -> tuple[int, Json]:
        kind, *rest = path.removeprefix("/api/v2/").strip("/").split("/")
        owner = self.objects[int(rest[0]) - 1] if rest else {}
        match method, rest[1:]:
            case "GET", [] if not rest:
                return 200, _page(self.find(kind, **query))
            case "POST", [] if not rest:
                return 201, self.add(kind, **body)
            case _, []:
                owner.update(body)
                return 200, owner
            case _, ["survey_spec"]:
                return 200, self.attached.setdefault(path, body) if body else self.attached.get(path, {})
            case "POST", ["create_approval_template"]:
                approval = self.add("workflow_approval_templates", **body)
                owner["unified_job_template"], owner["related"]["unified_job_template"] = (
                    approval["id"],
                    approval["url"],
                )
                return 201, approval
            case "POST", [relation]:
                self.linked(owner, relation).append(self.objects[body["id"] - 1])
                return 204, {}
        return 200, _page(self.linked(owner, rest[1]))


def _page(results: list[Json]) -> Json:
    return {"count": len(results), "next": None, "results": results}


class _Handler(BaseHTTPRequestHandler):
    server: Controller

    def do_GET(self) -> None:
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.answer(self.command, url.path, dict(parse_qsl(url.query)), json.loads(body or "{}"))
        self.send_response(status)
        self.send_header("X-API-Product-Name", "AWX")
        self.end_headers()
        self.wfile.write(b"" if status == 204 else json.dumps(reply).encode())

    do_POST = do_PATCH = do_GET
