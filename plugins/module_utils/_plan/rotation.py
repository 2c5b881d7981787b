"""Plans the end of what a rollout has made possible: a move of the TLS mode, and the keyfile's next phase."""

from __future__ import annotations

from datetime import datetime

from .._data import dig
from .._manifests.files import group_files
from .._spec.model import Cluster
from . import keyfile
from .monitoring import exporter_restarts, plan_exporter_deadline, plan_exporters_done
from .objects import Objects, foresee
from .pods import tls_secret
from .record import read_record
from .reports import Reports
from .requests import restarting
from .steps import Step
from .survey import Request, plan_members, survey, unit_pods


def plan_settling(objects: Objects, cluster: Cluster, rolled: bool = False) -> list[Step]:
    """`rolled` says that earlier steps will have brought every pod to its template."""
    if not (cluster.tls.former_modes or cluster.tls.former_secret):
        return []
    files = {group_files(cluster, unit, group)["name"] for unit in cluster.present for group in unit.groups}
    templates = [
        live["spec"]["template"] for live in objects.owned("StatefulSet", cluster.name) if live["spec"]["replicas"]
    ]
    for pod in (
        ()
        if rolled
        else (*templates, *(pod for unit in cluster.units for pod in unit_pods(objects, cluster, unit).values()))
    ):
        mounted = {dig(volume, "configMap", "name") for volume in pod["spec"]["volumes"]}
        if not mounted & files or tls_secret(pod) not in ("", cluster.tls_secret):
            return []
    settled = {"tls-mode": cluster.tls.mode, "tls-mode-next": None, "tls-secret": cluster.tls_secret}
    return read_record(objects, cluster).ensure(f"record that every server runs with {cluster.tls.mode}", settled)


def stale_restarts(objects: Objects, cluster: Cluster) -> Request:
    reasons = {pod["metadata"]["uid"]: "its keyfile changed" for pod in keyfile.stale_pods(objects, cluster)}
    return restarting(objects, cluster, reasons)


def forecast_keyfile(
    objects: Objects, cluster: Cluster, reports: dict[str, Reports], now: datetime, begin: bool
) -> list[Step]:
    """The rest of a rotation, supposing that all goes well."""
    steps: list[Step] = []
    while keyfile.changed_at(objects.get("Secret", cluster.keyfile_secret)) or (begin and not steps):
        steps += _restarts(objects, cluster, reports, stale_restarts(objects, cluster))
        steps.append(keyfile.next_phase(objects, cluster, now))
        objects = foresee(objects, steps[-1:])
    return steps


def forecast_exporters(objects: Objects, cluster: Cluster, reports: dict[str, Reports], now: datetime) -> list[Step]:
    steps = plan_exporter_deadline(objects, cluster, now)
    objects = foresee(objects, steps)
    steps += _restarts(objects, cluster, reports, exporter_restarts(objects, cluster))
    return steps + plan_exporters_done(objects, cluster)


def _restarts(objects: Objects, cluster: Cluster, reports: dict[str, Reports], request: Request) -> list[Step]:
    views = [
        (unit, survey(objects, cluster, unit, reports[unit.name], request, []))
        for unit in cluster.present
        if request.restarts
    ]
    return [step for unit, view in views for step in plan_members(cluster, unit, view, request)]
