"""The live namespace, read on demand and at most once."""

from __future__ import annotations

from collections.abc import Mapping
from http import HTTPStatus

from .._base.data import Json, by_name, name_of
from .._base.errors import Failure
from .._model.kubernetes import meta
from .._model.kubernetes.objects import Frozen
from .._model.rights import EXEC
from .client import ApiError, Kube
from .permissions import lacking
from .writes import patch

# Read by name, so that no run needs the right to list them.
_NEVER_LISTED = (
    *("Secret", "ServiceAccount", "Namespace", "Node", "Lease", "ControllerRevision", "Job"),
    *("Certificate", "CertificateRequest", "PodMonitor", "PrometheusRule", "NetworkPolicy"),
    *("PerconaServerMongoDB", "MongoDBCommunity"),
)


class Snapshot(Frozen):
    def __init__(self, kube: Kube, owner: str | None) -> None:
        super().__init__()
        self._kube, self._owner = kube, owner
        self._lists: dict[tuple[str, frozenset[tuple[str, str]]], dict[str, Json]] = {}
        self._singles: dict[tuple[str, str], Json | None] = {}
        self._forbidden: set[tuple[str, str]] = set()

    def get(self, kind: str, name: str) -> Json | None:
        # One list finds all that is ours, however many shards there are.
        if (
            self._owner
            and kind not in _NEVER_LISTED
            and (ours := self._list(kind, meta.owner_labels(self._owner)).get(name))
        ):
            return ours
        if (kind, name) not in self._singles:
            self._singles[kind, name] = self._kube.get(kind, name)
        return self._singles[kind, name]

    def select(self, kind: str, labels: Mapping[str, str] | None = None) -> list[Json]:
        return list(self._list(kind, labels or {}).values())

    def select_if_allowed(self, kind: str, labels: Mapping[str, str] | None = None) -> list[Json] | None:
        try:
            return self.select(kind, labels)
        except ApiError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                return None
            raise

    def may_read(self, kind: str, name: str) -> bool:
        try:
            if (kind, name) not in self._forbidden:
                self.get(kind, name)
        except ApiError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
            self._forbidden.add((kind, name))
        return (kind, name) not in self._forbidden

    def may_exec(self) -> bool:
        return not lacking(self._kube, EXEC)

    def is_fixed_in_size(self, claim: Json, size: int) -> bool:
        if self.select_if_allowed("StorageClass") is not None:
            return super().is_fixed_in_size(claim, size)
        grown = {"spec": {"resources": {"requests": {"storage": str(size)}}}}
        try:
            patch(self._kube, claim["kind"], name_of(claim), grown, rehearse=True)
        except ApiError as error:
            return "must support resize" in str(error)
        return False

    def kubelet_answers(self, pod: Json) -> bool:
        try:
            self._kube.log(name_of(pod), pod["spec"]["containers"][0]["name"], 1)
        except Failure as error:
            return isinstance(error, ApiError) and error.status < HTTPStatus.INTERNAL_SERVER_ERROR
        return True

    def serves(self, kind: str) -> bool:
        try:
            found = self._kube.call("GET", f"{self._kube.access.server}/apis/{meta.API_VERSIONS[kind]}")
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return False
            raise
        return any(resource["kind"] == kind for resource in found["resources"])

    def _list(self, kind: str, labels: Mapping[str, str]) -> dict[str, Json]:
        key = (kind, frozenset(labels.items()))
        if key not in self._lists:
            self._lists[key] = by_name(self._kube.select(kind, labels))
        return self._lists[key]
