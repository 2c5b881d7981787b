"""Plans rotations: which may begin, and the phases that follow a rollout."""

from __future__ import annotations

from datetime import datetime

from .._data import dig
from .._errors import InputError
from .._manifests.certificates import new_authority
from .._manifests.files import group_files
from .._spec.model import Cluster
from . import keyfile
from .certificates import Material, is_changing_authority
from .credentials import authority_secret
from .exporters import exporter_restarts, plan_exporter_deadline, plan_exporters_done
from .objects import Objects, ensure, foresee
from .pods import tls_secret, unit_pods
from .record import read_record
from .reports import Reports
from .requests import restarting
from .steps import Step
from .survey import Request, plan_members, survey


def check_rotation(objects: Objects, cluster: Cluster, begin: set[str]) -> None:
    tls = cluster.tls
    if begin & {"certificates", "ca"} and not tls.enabled:
        raise InputError("mongodb_rotate", "the cluster runs without TLS, so it has no certificate.")
    if "ca" in begin and tls.secret_name:
        raise InputError(
            "mongodb_rotate",
            f"the authority is not ours to replace. Put the new one in Secret {tls.secret_name}, and deploy.",
        )
    if "keyfile" in begin and any(unit.absent and unit_pods(objects, cluster, unit) for unit in cluster.units):
        raise InputError("mongodb_replsets", "a shard is still to be removed. Run deploy first.")
    if begin and (tls.former_modes or tls.former_secret):
        raise InputError("mongodb_tls", "it has changes that are not rolled out. Run deploy first.")


def plan_new_authority(objects: Objects, cluster: Cluster, now: datetime) -> list[Step]:
    if is_changing_authority(objects, cluster, Material.of(objects.get("Secret", cluster.ca_secret)).trust):
        return []
    return [*ensure(objects, cluster.name, authority_secret(cluster, new_authority(cluster, now)))]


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
