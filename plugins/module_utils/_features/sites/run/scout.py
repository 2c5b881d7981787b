"""Looks at the replica sets that are to be joined, from a pod that stands where our members will."""

from __future__ import annotations

import re
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from ...._base.data import Json, dig, name_of
from ...._base.errors import Failure, InputError, Transient
from ...._engine.cluster_run import ClusterRun
from ...._engine.diagnosis import explain_pod
from ...._kubernetes import writes
from ...._kubernetes.routes import Relay
from ...._kubernetes.streams import read_in
from ...._kubernetes.tunnel import Tunnel
from ...._model.component import Part
from ...._model.kubernetes import pods
from ...._model.kubernetes.objects import require_not_anothers
from ...._model.kubernetes.secrets import keys_in, secret_value
from ...._model.reports import Report, current_primary
from ...._model.sites import Join
from ...._mongodb import inspect
from ...._mongodb.external import ask_external
from ...._mongodb.server import CommandError, Disconnected, Login, LoginRefused, Server
from ...._mongodb.servers import present, trusting
from ...members.manifests.job import JOB_CONTAINER
from ...storage.plan.fitness import require_fit
from ..manifests import VERSION, scout_job
from ..plan.joining import KEY_PATH, Sighting, given_keyfile, sight, trust_secret, unjoined


def scout(run: ClusterRun, join: Join) -> dict[str, Sighting]:
    cluster, seen, shards = run.cluster, {}, dict[str, list[str]]()
    with _standing(run) as pod, ExitStack() as opened:
        ask, said = _Asker(run, join, pod, opened), read_in(run.kube, pod, JOB_CONTAINER, ["bash", "-c", VERSION])
        if not (version := re.search(r"db version v(\S+)", said)):
            raise InputError("mongodb_image", f"its mongod does not say its version: {said[:200]}")
        due = unjoined(run.look(), cluster)
        for component in (one for one in cluster.replsets if one in due or one is cluster.home):
            seeds = tuple(shards.get(component.set_name, component.join_seeds))
            reports = ask_external(replace(component, join_seeds=seeds), {}, ask.report)
            seen[component.name] = sight(component, reports)
            primary = ask.servers[current_primary(reports) or ""]
            _require_same_role(primary, component.set_name, component.part, cluster.sharded)
            if component in due:
                require_fit(cluster, component, inspect.stock(primary), version[1])
            if component.part is Part.CONFIG_SERVER:
                shards = inspect.shard_seeds(primary)
                if shards.keys() != {one.set_name for one in cluster.shards}:
                    raise InputError(
                        "mongodb_replsets", f"list the shards that there are, by name or set_name: {', '.join(shards)}."
                    )
    return seen


def _require_same_role(primary: Server, name: str, part: Part, sharded: bool) -> None:
    role = dig(primary.run({"getCmdLineOpts": 1}), "parsed", "sharding", "clusterRole", default="")
    if role != ("configsvr" if part is Part.CONFIG_SERVER else "shardsvr" if sharded else ""):
        what = {"configsvr": "the config servers of a sharded cluster", "shardsvr": "a shard"}.get(role, "not sharded")
        raise InputError("mongodb_join", f"{name} is {what}, and the inventory says otherwise.")


class _Asker:
    def __init__(self, run: ClusterRun, join: Join, pod: str, opened: ExitStack) -> None:
        objects, self._run, self._pod, self._opened = run.look(), run, pod, opened
        self._login = Login("__system", "local", keys_in(given_keyfile(objects, join))[0], join.keyfile_secret)
        self._tls: ssl.SSLContext | None = None
        if name := trust_secret(objects, run.cluster):
            live = objects.get("Secret", name)
            self._tls = trusting(secret_value(live, "ca.crt"))
            if run.cluster.tls.secret_name:
                present(self._tls, "\n".join(secret_value(live, key) for key in ("tls.key", "tls.crt")))
        self.servers: dict[str, Server] = {}

    def report(self, address: str) -> Report:
        route = Relay(self._run.kube, self._pod, JOB_CONTAINER, address)
        try:
            tunnel = self._opened.enter_context(closing(Tunnel(route, self._tls, route.hostname)))
            self.servers[address] = self._opened.enter_context(closing(Server(address, tunnel.port, self._login)))
            return inspect.member_report(self.servers[address], thorough=False)
        except LoginRefused as error:
            raise InputError(
                KEY_PATH,
                f"{address} does not accept the key in Secret {self._login.secret}. It must be the content of that "
                "member's security.keyFile. A set that runs without a keyfile needs one first.",
            ) from error
        except Disconnected:
            asks = "another certificate" if self._tls else "TLS"
            return Report(detail=f"it takes connections and answers no command, as a server does that requires {asks}")
        except CommandError as error:
            return Report(detail=f"it is no member of a replica set ({error})")
        except Transient as error:
            return Report(detail=str(error))


@contextmanager
def _standing(run: ClusterRun) -> Iterator[str]:
    """One that a killed run left may have another image."""
    name = name_of(wanted := scout_job(run.cluster))

    def remove(live: Json) -> None:
        require_not_anothers(live, run.cluster.name)
        writes.delete(run.kube, "Job", name, {"uid": live["metadata"]["uid"]})

    def pod() -> Json | None:
        return next(iter(run.kube.select("Pod", {"batch.kubernetes.io/controller-uid": job["metadata"]["uid"]})), None)

    def obstacle() -> str:
        if (found := pod()) and (pods.is_failing(found) or found["status"]["phase"] == "Failed"):
            raise Failure("\n".join([f"Job {name} failed: {pods.situation(found)}", *explain_pod(run.kube, found)]))
        return "" if found and pods.server_runs(found) else pods.situation(found) or "it is starting"

    if left := run.kube.get("Job", name):
        remove(left)
    job = writes.create(run.kube, wanted)
    try:
        run.wait(obstacle, f"the pod of Job {name}")
        yield name_of(pod() or job)
    finally:
        remove(job)
