"""What speaks against a certificate, or shows that the servers have not loaded it."""

from __future__ import annotations

from datetime import datetime

from ...._base.errors import InputError
from ...._model.cluster import Cluster
from ...._model.kubernetes.objects import Objects, require_secret
from ...._model.kubernetes.pods import (
    CLUSTER_TLS_VOLUME,
    cluster_auth_mode,
    component_pods,
    requires_certificate,
    tls_secret,
)
from ...._model.reports import Reports
from ..manifests.certificates import (
    defect,
    fingerprints,
    server_names_of,
    validity,
)
from ..manifests.subjects import meant_subject, membership, subject_of
from .certificates import Material, mounted, served


def check_membership(objects: Objects, cluster: Cluster, goal: Material, running: bool) -> None:
    """With x509, the O, OU and DC of a certificate are all that tells a member from a client."""
    if not cluster.uses_x509:
        return
    wanted, held = membership(subject_of(goal.pair.certificate)), mounted(objects, cluster).pair.certificate
    if not wanted:
        raise InputError(
            "mongodb_tls.member_auth",
            f"x509 needs an O, OU or DC in the subject of the certificate in Secret {cluster.tls.secret_name}.",
        )
    if running and cluster.sends_x509 and fingerprints(held) and (present := membership(subject_of(held))) != wanted:
        raise InputError(
            "mongodb_tls",
            f"members know each other by {', '.join(sorted(present))}, and the new certificate has "
            f"{', '.join(sorted(wanted))}. Keep the subject, or first deploy the old one with member_auth: keyfile.",
        )
    for user in cluster.users:
        if user.is_external and not user.absent and (name := meant_subject(user.name)) and membership(name) == wanted:
            raise InputError(
                f"{user.path}.name", "it has the O, OU and DC of the members, and so would have every right."
            )


def check_cluster_secret(objects: Objects, cluster: Cluster, goal: Material, now: datetime) -> None:
    """Pods mount it as it is, and members that do not share its CA cannot log in to each other."""
    path, name = "mongodb_tls.cluster_secret_name", cluster.tls.cluster_secret_name
    running = [pod for one in cluster.components for pod in component_pods(objects, cluster, one).values()]
    mounted_now = {tls_secret(pod, CLUSTER_TLS_VOLUME) for pod in running}
    if running and name not in mounted_now:
        insisting = [pod for pod in running if cluster_auth_mode(pod) != "keyFile" or requires_certificate(pod)]
        if insisting:
            raise InputError(
                path, "first deploy member_auth: keyfile and client_certificates: optional, and then change this."
            )
    if not name:
        return
    held = Material.of(require_secret(objects, name, ("tls.crt", "tls.key", "ca.crt"), path))
    if problem := defect(held.pair, held.trust, [], now, serving=False):
        raise InputError(path, f"the certificate in Secret {name} cannot be used: {problem}.")
    if cluster.uses_x509 and len({frozenset(membership(subject_of(one.pair.certificate))) for one in (held, goal)}) > 1:
        raise InputError(path, f"the certificate in Secret {name} must have the O, OU and DC of the served one.")


def require_copy_in_date(objects: Objects, cluster: Cluster, reports: Reports, now: datetime) -> None:
    """Before a change of CA, which serves the deployed copy until all trust the new one."""
    shown = [report.certificate for report in reports.values() if report.certificate]
    nothing_to_lose = shown and all(validity(certificate)[1] < now for certificate in shown)
    if cluster.tls.auto_reload is not None and has_expired(objects, cluster, now) and not nothing_to_lose:
        raise InputError(
            "mongodb_tls",
            "the CA is being replaced, and the certificate of the last deploy has expired since. First deploy a "
            "current certificate of the old CA, and then the new CA. If there is none, pause the cluster and start it.",
        )


def unloaded(objects: Objects, cluster: Cluster, reports: Reports) -> list[str]:
    """A warning for an account that may not exec, whose deploys go on all the same."""
    held = fingerprints(mounted(objects, cluster).pair.certificate)[:1] if cluster.tls.enabled else []
    stale = [pod for pod, found in served(objects, cluster, reports).items() if found and held and [found] != held]
    if not stale or objects.may_exec():
        return []
    return [f"A new certificate waits for {', '.join(stale)}. Run the restart playbook, or grant get on pods/exec."]


def refused_renewal(objects: Objects, cluster: Cluster, now: datetime) -> list[str]:
    """Why the servers do not load what the Secret holds by themselves, if they are meant to."""
    held, deployed = Material.of(objects.get("Secret", cluster.current_tls_secret)), mounted(objects, cluster)
    if cluster.tls.auto_reload is None or not fingerprints(deployed.pair.certificate):
        return []
    problem = defect(held.pair, deployed.trust, server_names_of(deployed.pair.certificate), now)
    if not problem and len({frozenset(membership(subject_of(one.pair.certificate))) for one in (held, deployed)}) > 1:
        problem = "its O, OU and DC are not those of the deployed one"
    return [f"the certificate in Secret {cluster.tls.secret_name} is not loaded: {problem}"] if problem else []


def has_expired(objects: Objects, cluster: Cluster, now: datetime) -> bool:
    held = mounted(objects, cluster).pair.certificate if cluster.tls.enabled else ""
    return bool(fingerprints(held)) and validity(held)[1] < now
