"""Gathers a bundle for a support case. Whatever cannot be had is noted, and stops nothing."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from bson import json_util

from ..._base.data import Json, dig, name_of
from ..._base.errors import Failure
from ..._base.threads import side_by_side
from ..._engine.run import Run
from ..._model.cluster import Cluster
from ..._model.component import Part
from ..._model.history import read_history
from ..._model.kubernetes import meta, pods
from ..._model.kubernetes.nodes import lost_node
from ..._model.reports import State
from ..._mongodb.server import Server
from ..._mongodb.servers import Servers
from .plan import Censor, concerns, presentable, referenced_secrets

_LISTED = (
    *("StatefulSet", "Pod", "PersistentVolumeClaim", "Service", "ConfigMap", "PodDisruptionBudget"),
    *("CronJob", "Job", "Deployment"),
)
_OF_THE_NAMESPACE = ("ResourceQuota", "LimitRange")
_OF_ANY_SERVER = ("hello", "buildInfo", "hostInfo", "getCmdLineOpts", "serverStatus")
_OF_A_MEMBER = ("replSetGetStatus", "replSetGetConfig")
_OF_THE_CONFIG = ("shards", "databases", "settings", "mongos")


class Bundle:
    def __init__(self, run: Run, name: str) -> None:
        self._run, self._name, self.objects = run, name, run.look()
        self.gaps: list[str] = []
        self._documents: dict[str, Any] = {}
        self._logs: dict[str, str] = {}
        self._found: list[Json] = []

    @contextmanager
    def trying(self, what: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.gaps.append(f"{what}: {failure}")

    def add(self, path: str, document: Any) -> None:
        self._documents[path] = document

    def add_objects(self, named: Iterable[tuple[str, str]]) -> None:
        for kind in (*_LISTED, *_OF_THE_NAMESPACE):
            with self.trying(f"{kind} objects"):
                self._found += self.objects.select(kind, meta.owner_labels(self._name) if kind in _LISTED else None)
        wanted = {*named, *(("Secret", name) for live in self._found for name in referenced_secrets(live))}
        for pod in self._of("Pod"):
            claims = (dig(volume, "persistentVolumeClaim", "claimName") for volume in pod["spec"].get("volumes", []))
            wanted |= {("PersistentVolumeClaim", claim) for claim in claims if claim}
            wanted |= {("Node", node)} if (node := pod["spec"].get("nodeName")) else set()
        for kind, name in sorted(wanted - {(live["kind"], name_of(live)) for live in self._found}):
            with self.trying(f"{kind} {name}"):
                self._found += filter(None, [self.objects.get(kind, name)])
        for live in self._found:
            self.add(f"objects/{live['kind']}/{name_of(live)}.json", presentable(live))

    def add_trail(self) -> None:
        with self.trying("the history"):
            now = self._run.kube.now()
            self.add("history.json", read_history(self.objects, self._name, now))
        with self.trying("Events"):
            events = [one for one in self._run.kube.select("Event") if concerns(one, self._found, self._name)]
            events.sort(key=lambda one: one.get("lastTimestamp") or one.get("eventTime") or "")
            self.add("events.json", list(map(presentable, events)))

    def add_logs(self, lines: int) -> None:
        def read(place: tuple[str, str, bool]) -> None:
            pod, container, previous = place
            with self.trying(f"the {'previous ' * previous}log of {container} in {pod}"):
                path = f"logs/{pod}/{container}{'.previous' * previous}.log"
                self._logs[path] = self._run.kube.log(pod, container, lines, previous)

        places = []
        for pod in self._of("Pod"):
            if lost_node(self.objects, pod):
                self.gaps.append(f"the logs of {name_of(pod)}: its node does not report to Kubernetes")
                continue
            for status in pods.statuses(pod):
                has_run = bool(dig(status, "lastState", "terminated"))
                if has_run or "waiting" not in status["state"]:
                    places += [(name_of(pod), status["name"], previous) for previous in sorted({False, has_run})]
        side_by_side(read, places)

    def add_servers(self, cluster: Cluster) -> None:
        with self.trying("MongoDB's own status"), closing(Servers(self._run.kube, cluster)) as servers:
            reports = servers.reports(self.objects, cluster.components)
            for component in cluster.components:
                running = {name_of(pod): pod for pod in servers.running(self.objects, component)}
                for name in sorted({*running, *(pod for group in component.groups for pod in group.pods)}):
                    with self.trying(f"the status of {name}"):
                        if name not in running or reports[component.name][name].state is State.SILENT:
                            raise Failure(reports[component.name][name].detail if name in running else "it is down")
                        leads = component.part is Part.CONFIG_SERVER
                        leads &= reports[component.name][name].state is State.PRIMARY
                        self._add_server(servers.managing(component, running[name]), component.is_replset, leads)

    def files(self) -> dict[str, str]:
        censor = Censor(self._of("Secret"))
        texts = self._logs | ({"missing.txt": "".join(f"{gap}\n" for gap in self.gaps)} if self.gaps else {})
        return {path: censor.text(text) for path, text in texts.items()} | {
            path: json.dumps(censor.values(document), indent=2, ensure_ascii=False) + "\n"
            for path, document in self._documents.items()
        }

    def _add_server(self, server: Server, is_member: bool, leads_config: bool) -> None:
        def add(name: str, answer: object) -> None:
            self.add(f"mongodb/{server.pod}/{name}.json", json.loads(json_util.dumps(answer)))

        for command in _OF_ANY_SERVER + _OF_A_MEMBER * is_member:
            with self.trying(f"{command} on {server.pod}"):
                reply = server.run({command: 1}, seconds=15)
                # Its signature is made with the cluster's own key.
                add(command, {key: value for key, value in reply.items() if key != "$clusterTime"})
        for collection in _OF_THE_CONFIG * leads_config:
            add(f"config.{collection}", server.find("config", collection))

    def _of(self, kind: str) -> list[Json]:
        return [live for live in self._found if live["kind"] == kind]
