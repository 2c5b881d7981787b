"""A cluster's Secrets."""

from __future__ import annotations

import base64
from datetime import datetime, timedelta

from ..._base.data import Json, dig
from ..._base.generated import generated
from ..cluster import Cluster
from . import meta


def secret(cluster: Cluster, name: str, values: dict[str, str], kind: str = "Opaque") -> Json:
    return meta.resource("Secret", name, meta.cluster_labels(cluster), type=kind, data=encoded(values))


def encoded(values: dict[str, str]) -> dict[str, str]:
    return {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}


def secret_value(live: Json | None, key: str) -> str:
    return base64.b64decode(dig(live, "data", key, default="")).decode(errors="replace")


def settled_at(now: datetime) -> str:
    """When a new pod is sure to see a Secret written now, given our clock's error and the kubelets' delay."""
    return generated((now + timedelta(seconds=3)).replace(microsecond=0).isoformat(), "the time")


def keys_of(cluster: Cluster, live: Json | None) -> list[str]:
    """Every member accepts the first. A second is the one that is being brought in."""
    return keys_in(secret_value(live, cluster.layout.keyfile_key))


def keys_in(text: str) -> list[str]:
    keys = text.split("- ")[1:] if text.startswith("- ") else [text]
    return ["".join(key.split()) for key in keys]
