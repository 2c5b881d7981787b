"""Plans rotations: which may begin, and the phases that follow a rollout."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime

from ...._base.data import dig
from ...._base.errors import InputError, Refusal
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes.objects import Objects, ensure, foresee
from ...._model.kubernetes.pods import component_pods, component_statefulsets, tls_secret
from ...._model.record import read_record
from ...._model.reports import Reports
from ...._model.rights import on
from ...._model.steps import Expected, Step, stepping_down
from ...._model.unfinished import TlsMove
from ...members.manifests.files import group_files
from ...members.plan.external import require_no_sites
from ...members.plan.requests import restarting
from ...members.plan.survey import Request, plan_members, survey
from ...monitoring.plan.exporters import exporter_restarts, plan_exporter_deadline, plan_exporters_done
from ...tls.manifests.certificates import new_ca
from ...tls.plan.certificates import Material, is_changing_ca
from . import keyfile
from .credentials import ca_secret


def check_rotation(objects: Objects, cluster: Cluster, begin: set[str]) -> None:
    tls = cluster.tls
    if begin & {"keyfile", "ca"}:
        require_no_sites(cluster, "mongodb_rotate", "a new key or CA")
    if "passwords" in begin and not cluster.leads and cluster.first_site:
        first = cluster.first_site.host
        raise InputError(
            "mongodb_rotate", f"only {first} can, since it keeps the users. Once it has, deploy this site to copy them."
        )
    if "passwords" in begin and read_record(objects, cluster).follows:
        raise InputError("mongodb_rotate", "this site has only now become the first. Deploy it before you rotate.")
    if begin & {"certificates", "ca"} and not tls.enabled:
        raise InputError("mongodb_rotate", "the cluster runs without TLS, so it has no certificate.")
    if "ca" in begin and tls.secret_name:
        raise InputError(
            "mongodb_rotate",
            f"the CA is not ours to replace. Put the new one in Secret {tls.secret_name}, and deploy.",
        )
    if "keyfile" in begin and cluster.uses_x509:
        raise InputError("mongodb_rotate", "with x509, members log in by their certificate. Rotate certificates.")
    if "keyfile" in begin and any(
        component.absent and component_pods(objects, cluster, component) for component in cluster.components
    ):
        raise InputError("mongodb_replsets", "a shard is still to be removed. Run deploy first.")
    if "keyfile" in begin or keyfile.changed_at(objects.get("Secret", cluster.keyfile_secret)):
        require_started(objects, cluster, cluster.present)
    if begin and cluster.tls_is_moving:
        raise InputError("mongodb_tls", "it has changes that are not rolled out. Run deploy first.")


def require_started(objects: Objects, cluster: Cluster, components: Iterable[Component]) -> None:
    """A rotation of the keyfile restarts them all."""
    for component in components:
        if not any(live["spec"]["replicas"] for live in component_statefulsets(objects, cluster, component).values()):
            raise Refusal(f"{component.service} is stopped. Run the deploy playbook first, with every part.")


def plan_new_ca(objects: Objects, cluster: Cluster, now: datetime) -> list[Step]:
    if is_changing_ca(objects, cluster, Material.of(objects.get("Secret", cluster.ca_secret)).trust):
        return []
    return [*ensure(objects, cluster.name, ca_secret(cluster, new_ca(cluster, now)))]


def plan_settling(objects: Objects, cluster: Cluster, rolled: bool = False) -> list[Step]:
    """`rolled` says that earlier steps will have brought every pod to its template."""
    if not cluster.tls_is_moving:
        return []
    files = {
        group_files(cluster, component, group)["name"] for component in cluster.present for group in component.groups
    }
    templates = [
        live["spec"]["template"] for live in objects.owned("StatefulSet", cluster.name) if live["spec"]["replicas"]
    ]
    for pod in (
        ()
        if rolled
        else (
            *templates,
            *(pod for component in cluster.components for pod in component_pods(objects, cluster, component).values()),
        )
    ):
        mounted = {dig(volume, "configMap", "name") for volume in pod["spec"]["volumes"]}
        if not mounted & files or tls_secret(pod) not in ("", cluster.tls_secret):
            return []
    record, text = read_record(objects, cluster), f"record that every server runs with {cluster.tls.mode}"
    return record.end(text, record.find(TlsMove), tls_mode=cluster.tls.mode, tls_secret=cluster.tls_secret)


def stale_restarts(objects: Objects, cluster: Cluster) -> Request:
    reasons = {pod["metadata"]["uid"]: "its keyfile changed" for pod in keyfile.stale_pods(objects, cluster)}
    return restarting(objects, cluster, reasons)


def forecast_keyfile(
    objects: Objects, cluster: Cluster, reports: dict[str, Reports], now: datetime, begin: bool
) -> list[Step]:
    """The rest of a rotation, supposing that all goes well."""
    steps: list[Step] = []
    while keyfile.changed_at(objects.get("Secret", cluster.keyfile_secret)) or (begin and not steps):
        request = stale_restarts(objects, cluster)
        # After a phase that is still to come, also pods that have yet to start are stale.
        if request.restarts or steps:
            steps += _restarts(objects, cluster, reports, request)
        steps.append(keyfile.next_phase(objects, cluster, now))
        objects = foresee(objects, steps[-1:])
    return steps


def forecast_exporters(objects: Objects, cluster: Cluster, reports: dict[str, Reports], now: datetime) -> list[Step]:
    steps = plan_exporter_deadline(objects, cluster, now)
    objects = foresee(objects, steps)
    if (request := exporter_restarts(objects, cluster)).restarts:
        steps += _restarts(objects, cluster, reports, request)
    return steps + plan_exporters_done(objects, cluster)


def _restarts(objects: Objects, cluster: Cluster, reports: dict[str, Reports], request: Request) -> list[Step]:
    steps: list[Step] = []
    added: list[Step] = []  # Those that earlier steps add will have started by then too.
    for component in cluster.present:
        view = survey(objects, cluster, component, reports[component.name], request, [])
        pods = [pod for group in component.groups for pod in group.pods if pod not in view.pods]
        added += [Expected(f"restart {pod} too, once it exists", on("Pod", "delete", pod), restarts=1) for pod in pods]
        if view.pods:
            steps += plan_members(cluster, component, view, request)
        elif component.is_replset and len(pods) > 1:
            text = f"step down the primary of {component.service}, once it has one"
            added.append(Expected(text, [stepping_down(component.name)], elections=1))
    return steps + added
