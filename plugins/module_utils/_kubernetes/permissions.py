"""Asks the API server who the account is, and which rights it lacks."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

from .._base.data import dig
from .._model.kubernetes.meta import API_VERSIONS
from .._model.steps import Write
from .client import ApiError, Kube, plural


def account_name(kube: Kube) -> str:
    """Nothing before Kubernetes 1.28."""
    url = f"{kube.access.server}/apis/authentication.k8s.io/v1/selfsubjectreviews"
    try:
        return str(dig(kube.call("POST", url, body={}), "status", "userInfo", "username", default=""))
    except ApiError:
        return ""


def lacking(kube: Kube, rights: Collection[Write]) -> str:
    """In words, or nothing."""

    @cache
    def allowed(right: Write) -> bool:
        kind, _slash, subresource = right.kind.partition("/")
        attributes = {"namespace": kube.namespace, "verb": right.verb, "name": right.name, "subresource": subresource}
        attributes |= {"group": API_VERSIONS[kind].rpartition("/")[0], "resource": plural(kind)}
        url = f"{kube.access.server}/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        try:
            return bool(kube.call("POST", url, body={"spec": {"resourceAttributes": attributes}})["status"]["allowed"])
        except ApiError:  # An account that may not ask finds out by trying.
            return True

    missing: dict[str, set[str]] = {}
    for right in rights:
        if not (allowed(right._replace(name="")) or allowed(right)):
            kind, slash, subresource = right.kind.partition("/")
            missing.setdefault(plural(kind) + slash + subresource, set()).add(right.verb)
    listed = "; ".join(f"{', '.join(sorted(verbs))} on {resource}" for resource, verbs in sorted(missing.items()))
    advice = "The collection's rbac folder has Roles that hold what is needed."
    return listed and f"In namespace {kube.namespace}, the account lacks: {listed}. {advice}"
