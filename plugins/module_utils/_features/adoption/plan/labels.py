"""Gives pods our labels, with no Service or policy losing sight of them for a moment.

Where a former label has the key of one of ours, the pods get a copy under another key, and selectors move to that.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy

from ...._base.data import MANAGER, Json, dig, without_nulls
from ...._model.kubernetes import meta

Labels = Mapping[str, str]
# They would stop being true.
_DROPPED = ("helm.sh/chart", "app.kubernetes.io/version")


def labels_of(live: Json | None) -> dict[str, str]:
    return dict(dig(live, "metadata", "labels", default={}))


def clashes(pairs: Iterable[tuple[Labels, Labels]], services: Iterable[Labels], shared: Labels) -> list[str]:
    """Each pair has a group's former labels, and its selector of ours. Our Jobs and add-ons have the `shared` too."""
    changing = {key for theirs, ours in pairs for key in ours if theirs.get(key, ours[key]) != ours[key]}
    return sorted(changing | {key for selector in services if selector.items() <= shared.items() for key in selector})


def copy_key(key: str) -> str:
    return f"former.{MANAGER}/{key.rpartition('/')[2]}"


def copies(labels: Labels, clashing: Collection[str]) -> dict[str, str]:
    return {copy_key(key): value for key, value in labels.items() if key in clashing}


def kept(labels: Labels, clashing: Collection[str], selected: Collection[str]) -> dict[str, str]:
    """What the pods keep for good. `selected` are the keys that some selector uses."""
    dropped = {*clashing, meta.MANAGED_BY, meta.INSTANCE, *(key for key in _DROPPED if key not in selected)}
    return {key: value for key, value in labels.items() if key not in dropped} | copies(labels, clashing)


def selects(selector: Json | None, labels: Labels) -> bool:
    def holds(term: Json) -> bool:
        found = labels.get(term["key"]) in term["values"] if "values" in term else term["key"] in labels
        return found == (term["operator"] in ("In", "Exists"))

    plain = dig(selector, "matchLabels", default={}).items() <= labels.items()
    return selector is not None and plain and all(map(holds, selector.get("matchExpressions", [])))


def keys_in(selector: Json | None) -> set[str]:
    terms = dig(selector, "matchExpressions", default=[])
    return {*dig(selector, "matchLabels", default={}), *(term["key"] for term in terms)}


def moved(selector: Json, clashing: Collection[str]) -> Json:
    def key_for(key: str) -> str:
        return copy_key(key) if key in clashing else key

    plain = {key_for(key): value for key, value in selector.get("matchLabels", {}).items()}
    terms = [term | {"key": key_for(term["key"])} for term in selector.get("matchExpressions", [])]
    result: Json = without_nulls({"matchLabels": plain or None, "matchExpressions": terms or None})
    return result


def selector_of(live: Json) -> Json | None:
    """Of a Service, a budget or a policy."""
    if live["kind"] == "Service":
        return {"matchLabels": plain} if (plain := live["spec"].get("selector")) else None
    found: Json | None = live["spec"].get("podSelector" if live["kind"] == "NetworkPolicy" else "selector")
    return found


def peers_of(policy: Json) -> list[list[Json]]:
    directions = (("ingress", "from"), ("egress", "to"))
    return [rule.get(side, []) for direction, side in directions for rule in policy["spec"].get(direction, [])]


def moved_spec(live: Json, clashing: Collection[str], pods: Collection[Labels], ports: Mapping[str, int]) -> Json:
    """The fields of a Service or a policy that must change. `ports` are the former servers', by name."""

    def concerns(selector: Json | None) -> bool:
        return any(selects(selector, labels) for labels in pods) and bool(keys_in(selector) & set(clashing))

    own = selector_of(live) or {}
    own = moved(own, clashing) if concerns(own) else own
    if live["kind"] == "Service":
        targets = [one | {"targetPort": ports.get(one["targetPort"], one["targetPort"])} for one in _ports(live)]
        return {"selector": own["matchLabels"]} | ({"ports": targets} if targets else {})
    spec: Json = deepcopy(live["spec"]) | {"podSelector": own}
    for peers in peers_of({"spec": spec}):  # Peers add up, and one may also stand for other pods.
        added = [peer for peer in peers if concerns(peer.get("podSelector"))]
        peers += [peer | {"podSelector": moved(peer["podSelector"], clashing)} for peer in added]
    for port in (one for way in ("ingress", "egress") for rule in spec.get(way, []) for one in rule.get("ports", [])):
        if port.get("port") in ports and any(selects(selector_of(live), labels) for labels in pods):
            port["port"] = ports[port["port"]]
    return spec


def _ports(service: Json) -> list[Json]:
    return [{"targetPort": one["port"]} | one for one in service["spec"].get("ports", [])]
