"""Whether cert-manager has issued what the inventory asks for, and what it says if not."""

from __future__ import annotations

from datetime import datetime

from .._data import Json, dig
from .._errors import InputError
from .._manifests.certificates import certificate_request
from .._spec.model import Cluster
from .certificates import users_goal
from .objects import Objects, ensure

_SHORTEST_SECONDS = 3600


def check_issuing(objects: Objects, cluster: Cluster) -> None:
    if not objects.serves("Certificate"):
        raise InputError("mongodb_tls.issuer_ref", "the Kubernetes cluster has no cert-manager. Install it first.")
    if cluster.tls.seconds and cluster.tls.seconds < _SHORTEST_SECONDS:
        raise InputError("mongodb_tls.duration", "cert-manager issues no certificate for less than 1h.")


def unissued(objects: Objects, cluster: Cluster, now: datetime) -> str:
    """What is still lacking. A usable Secret is not enough: it may be from before a new name, issuer or duration."""
    live = objects.get("Certificate", cluster.plain_name)
    if live is None or ensure(objects, cluster.name, certificate_request(cluster)):
        return f"Certificate {cluster.plain_name} is not as the inventory says"
    ready = _condition(live, "Ready")
    if not ready or ready.get("observedGeneration") != live["metadata"].get("generation"):
        return f"cert-manager has not looked at Certificate {cluster.plain_name} yet"
    if ready["status"] != "True":
        issuing = _condition(live, "Issuing")
        told = issuing if issuing.get("status") == "False" else ready  # The first is for an attempt that failed.
        return f"Certificate {cluster.plain_name} is not ready: {_message(told)}"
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
