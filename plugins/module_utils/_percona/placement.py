"""Affinity and spread, whose selectors must find our pods instead of Percona's."""

from __future__ import annotations

from typing import Any

from .._base import values
from .._base.data import MANAGER, Json
from .._features.members.spec.group import group_fields
from .._model.component import Kind
from .rules import Place, Rule, section, to

_LABEL = "app.kubernetes.io/"
_HOST = "kubernetes.io/hostname"
_DOMAINS = [f"{site}.kubernetes.io/{key}" for site in ("topology", "failure-domain.beta") for key in ("zone", "region")]
_affinity = section(
    {
        "antiAffinityTopologyKey": to("key", values.text),
        "advanced": to("advanced", group_fields(Kind.DATA)["affinity"]),
    }
)


def _selector(kind: Kind, replset: str, at: Place) -> Json:
    labels = {"managed-by": MANAGER, "instance": at.name, "component": str(kind), "replset": replset}
    return {"matchLabels": {_LABEL + key: text for key, text in labels.items() if text}}


def _relabelled(value: Any, at: Place, key: str = "") -> Any:
    """`key` is the label that the value may be of: its key in matchLabels, or that of its expression."""
    if isinstance(value, dict):
        own = str(value.get("key"))
        return {name: _relabelled(item, at, own if name == "values" else name) for name, item in value.items()}
    if isinstance(value, list):
        return [_relabelled(item, at, key) for item in value]
    ours = {
        (f"{_LABEL}name", "percona-server-mongodb"): "mongodb",
        (f"{_LABEL}part-of", "percona-server-mongodb"): at.name,
        (f"{_LABEL}managed-by", "percona-server-mongodb-operator"): MANAGER,
        (f"{_LABEL}instance", at.written_name): at.name,
        (f"{_LABEL}component", "nonVoting"): str(Kind.NONVOTING),
        (f"{_LABEL}component", "cfg"): str(Kind.DATA),
    }
    return ours.get((key, value), value)


def affinity(kind: Kind, replset: str, alone: bool) -> Rule:
    """Percona keeps apart the pods of a group, and `anti_affinity` those of a replset: the same if it is `alone`."""

    def convert(value: Any, at: Place) -> Json:
        given = _affinity(value, at)
        key = given.get("key", _HOST)
        if "advanced" in given:
            return {"anti_affinity": "none", "affinity": _relabelled(given["advanced"], at)}
        if key not in ("none", _HOST, *_DOMAINS):
            (at / "antiAffinityTopologyKey").warn(f"Percona takes {_HOST} for a key that it does not know. So do we.")
            key = _HOST
        if key == "none" or (key == _HOST and alone):
            return {"anti_affinity": "none" if key == "none" else "required"}
        term = {"labelSelector": _selector(kind, replset, at), "topologyKey": key}
        rules = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
        return {"anti_affinity": "none", "affinity": {"podAntiAffinity": rules}}

    return convert


def spread(kind: Kind, replset: str) -> Rule:
    def convert(value: Any, at: Place) -> Json:
        usual = {"maxSkew": 1, "topologyKey": _HOST, "whenUnsatisfiable": "DoNotSchedule"}
        usual["labelSelector"] = _selector(kind, replset, at)
        given = values.list_of(values.native({"maxSkew": values.integer(1, 2**31 - 1)}))(value, at.path)
        return {"topology_spread_constraints": [usual | entry for entry in _relabelled(given, at)]}

    return convert
