"""Whether cert-manager has issued what the inventory asks for, and what it says if not."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timedelta

from ...._base.data import Json, dig
from ...._base.errors import InputError
from ...._model.cluster import Cluster
from ...._model.kubernetes.objects import Objects, ensure
from ...._model.kubernetes.secrets import secret_value
from ..manifests.certificates import certificate_request, fingerprints, validity
from .certificates import users_goal

_GROUP = "cert-manager.io"
_SHORTEST_SECONDS = 3600
_DEFAULT_SECONDS = 90 * 86400
_BACKDATING = timedelta(minutes=65)  # Some issuers begin a certificate's life an hour early.


def check_issuing(objects: Objects, cluster: Cluster) -> None:
    if not objects.serves("Certificate"):
        raise InputError("mongodb_tls.issuer_ref", "the Kubernetes cluster has no cert-manager. Install it first.")
    if cluster.tls.seconds and cluster.tls.seconds < _SHORTEST_SECONDS:
        raise InputError("mongodb_tls.duration", "cert-manager issues no certificate for less than 1h.")


def wanted_certificate(objects: Objects, cluster: Cluster) -> Json:
    """cert-manager reissues for a new duration only if the old one was set too, so its default is spelled out."""
    # The subject stays after a return to the keyfile, which would otherwise take one more certificate.
    as_member = cluster.uses_x509 or _is_members(objects.get("Certificate", cluster.plain_name), cluster)
    plain = certificate_request(cluster, as_member)
    external = (cluster.tls.issuer or {}).get("group", _GROUP) != _GROUP  # Those have defaults of their own.
    if cluster.tls.seconds or external or not ensure(objects, cluster.name, plain):
        return plain
    return certificate_request(replace(cluster, tls=replace(cluster.tls, seconds=_DEFAULT_SECONDS)), as_member)


def _is_members(live: Json | None, cluster: Cluster) -> bool:
    return bool(dig(live, "spec", "subject") == certificate_request(cluster, as_member=True)["spec"]["subject"])


def duration_warnings(objects: Objects, cluster: Cluster, now: datetime) -> list[str]:
    """For a certificate that was not issued for the inventory's duration, when no new one is coming."""
    if not (cluster.tls.issuer and cluster.tls.seconds):
        return []
    live = objects.get("Certificate", cluster.plain_name)
    issued = secret_value(objects.get("Secret", cluster.tls.secret_name or ""), "tls.crt")
    if not live or not fingerprints(issued) or ("duration" in live["spec"] and unissued(objects, cluster, now)):
        return []
    start, end = validity(issued)
    if abs(end - start - timedelta(seconds=cluster.tls.seconds)) <= _BACKDATING:
        return []
    return [
        f"The certificate ends at {end:%Y-%m-%d %H:%M} UTC, which does not match mongodb_tls.duration. "
        "cert-manager may apply a newly set duration only when it renews. Once the setting is deployed, run "
        f"`cmctl renew {cluster.plain_name} -n {cluster.namespace}` and deploy again. "
        "If this warning stays, the issuer overrides the duration."
    ]


def unissued(objects: Objects, cluster: Cluster, now: datetime) -> str:
    """What is still lacking. A usable Secret is not enough: it may be from before a new name, issuer or duration."""
    live = objects.get("Certificate", cluster.plain_name)
    if live is None or ensure(objects, cluster.name, wanted_certificate(objects, cluster)):
        return f"Certificate {cluster.plain_name} is not as the inventory says"
    ready = _condition(live, "Ready")
    if not ready or ready.get("observedGeneration") != live["metadata"].get("generation"):
        return f"cert-manager has not looked at Certificate {cluster.plain_name} yet"
    if ready["status"] != "True":
        issuing = _condition(live, "Issuing")
        latest = issuing if issuing.get("status") == "False" else ready  # The first is for an attempt that failed.
        return f"Certificate {cluster.plain_name} is not ready: {_message(latest)}"
    try:
        users_goal(objects, cluster, now)
    except InputError as error:
        return str(error).removesuffix(" Create it first.").rstrip(".")
    return ""


def issuing_advice(objects: Objects, cluster: Cluster) -> str:
    """Only the CertificateRequest says that an issuer is missing or not ready."""
    revision = dig(objects.get("Certificate", cluster.plain_name), "status", "revision", default=0)
    name, issuer = f"{cluster.plain_name}-{revision + 1}", cluster.tls.issuer or {}
    if not objects.may_read("CertificateRequest", name):
        said = f"CertificateRequest {name} may say why, but this account may not get it. "
    elif ready := _condition(objects.get("CertificateRequest", name), "Ready"):
        said = f"CertificateRequest {name} says: {_message(ready)}. "
    else:
        said = ""
    kind = issuer.get("kind", "Issuer")
    place = f" in namespace {cluster.namespace}" if kind == "Issuer" else ""
    return f"{said}Check that cert-manager runs, and that {kind} {issuer['name']} exists{place} and is ready."


def _condition(live: Json | None, kind: str) -> Json:
    return next((item for item in dig(live, "status", "conditions", default=[]) if item["type"] == kind), {})


def _message(condition: Json) -> str:
    return str(condition.get("message", "")).rstrip(".")
