"""Lays the shards that are asked for over those that exist.

Atlas replaces `replicationSpecs` as a whole, so a request has to repeat what the user left unset, and what
autoscaling chose.
"""

from __future__ import annotations

import re

from .._base.data import Json, dig, merged, without_nulls
from .._base.errors import InputError
from .model import DEPLOYMENT_PATH, NODE_KINDS

_PATH = f"{DEPLOYMENT_PATH}.replication_specs"
_SCALINGS = ("autoScaling", "analyticsAutoScaling")
_PLACE = ("providerName", "backingProviderName", "regionName", "priority")
_SIZES = ("instanceSize", "diskSizeGB", "diskIOPS", "ebsVolumeType")


def rank(size: str) -> int:
    return int(re.findall("[0-9]+", size)[0])


def writable(shards: list[Json]) -> list[Json]:
    """Without what Atlas derives, so that two that mean the same are equal."""
    return [_shard(shard, [_writable_region(region) for region in shard["regionConfigs"]]) for shard in shards]


def overlay(wanted: list[Json], live: list[Json], autoscaling: bool = True) -> list[Json]:
    """With `autoscaling` false, the sizes are those declared, whatever Atlas has made of them."""
    existing, unclaimed = writable(live), list(range(len(live)))
    kept: dict[int, Json] = {}
    added = []
    zones = {shard.get("zoneName") for shard in wanted}
    for shard in wanted:
        own = [index for index in unclaimed if existing[index].get("zoneName") == shard.get("zoneName")]
        # A zone that the spec no longer names is being renamed. Among several, only where it is, or data would move.
        renamed = [
            index
            for index in unclaimed
            if existing[index].get("zoneName") not in zones
            and (len(zones) == 1 or _places(existing[index]) & _places(shard))
        ]
        index = next(iter(own or renamed), None)
        if index is None:
            peers = [item for item in existing if item.get("zoneName") == shard.get("zoneName")] or existing or [{}]
            added.append(_laid_over(shard, peers[-1] | {"id": None}, autoscaling))
        else:
            unclaimed.remove(index)
            kept[index] = _laid_over(shard, existing[index], autoscaling)
    return [kept[index] for index in sorted(kept)] + added


def _places(shard: Json) -> set[tuple[str, str]]:
    return {(region["providerName"], region["regionName"]) for region in shard["regionConfigs"]}


def _shard(shard: Json, regions: list[Json]) -> Json:
    # Atlas wants the regions by falling priority.
    ordered = sorted(regions, key=lambda item: (-item.get("priority", 0), item["providerName"], item["regionName"]))
    return {key: shard[key] for key in ("id", "zoneName") if shard.get(key)} | {"regionConfigs": ordered}


def _writable_region(region: Json) -> Json:
    result = {key: region[key] for key in _PLACE if key in region}
    for kind in NODE_KINDS:
        if dig(region, kind, "nodeCount"):
            result[kind] = {key: region[kind][key] for key in ("nodeCount", *_SIZES) if key in region[kind]}
    for key in _SCALINGS:
        if region.get(key):
            compute = region[key].get("compute", {})
            unused: Json = {} if compute.get("scaleDownEnabled") else {"minInstanceSize": None}
            if compute and not compute.get("enabled"):
                unused = {"enabled": False, "scaleDownEnabled": False, "minInstanceSize": None, "maxInstanceSize": None}
            result[key] = without_nulls({"compute": compute | unused or None, "diskGB": region[key].get("diskGB")})
    return result


def _laid_over(wanted: Json, live: Json, autoscaling: bool) -> Json:
    existing = {(region["providerName"], region["regionName"]): region for region in live.get("regionConfigs", [])}
    # A new region must match the others, as autoscaling has left them.
    first: Json = next(iter(existing.values()), {})
    regions = [
        _region(region, existing.get((region["providerName"], region["regionName"]), {}), first, autoscaling)
        for region in wanted["regionConfigs"]
    ]
    taken = {region["priority"] for region in regions if "priority" in region}
    free = (priority for priority in range(7, 0, -1) if priority not in taken)
    for region in regions:
        if "priority" not in region:
            region["priority"] = next(free, 0) if "electableSpecs" in region else 0
    if not any("electableSpecs" in region for region in regions):
        raise InputError(_PATH, "each shard needs a region with electable nodes.")
    return _shard(live | wanted, regions)


def _region(wanted: Json, live: Json, first: Json, autoscaling: bool) -> Json:
    before = live or {key: first[key] for key in _SCALINGS if key in first}
    region = merged(before, wanted)
    for key in _SCALINGS:
        compute = dig(region, key, "compute", default={})
        for switch, end in (("enabled", "max"), ("scaleDownEnabled", "min")):
            if compute.get("enabled") and compute.get(switch) and f"{end}InstanceSize" not in compute:
                raise InputError(_PATH, f"compute autoscaling in {region['regionName']} needs {end}_instance_size.")
    # Electable and read-only nodes share a size, and all nodes share a disk size.
    base = {key: value for kind in NODE_KINDS[1::-1] for key, value in wanted.get(kind, {}).items() if key in _SIZES}
    for kind in region.keys() & NODE_KINDS:
        analytics = kind == "analyticsSpecs"
        asked = {key: base[key] for key in base if not analytics or key == "diskSizeGB"} | wanted.get(kind, {})
        peer = first.get(kind) or first.get("electableSpecs", {})
        alike = _SIZES if first.get("providerName") == region["providerName"] else _SIZES[:2]
        current = live.get(kind) or {key: peer[key] for key in alike if key in peer}
        nodes = current | asked
        if "nodeCount" not in nodes and kind == "electableSpecs":
            nodes["nodeCount"] = 3
        if nodes.get("nodeCount") != 0:
            for key, name in (("nodeCount", "node_count"), ("instanceSize", "instance_size")):
                if key not in nodes:
                    raise InputError(_PATH, f"the {kind[:-5]} nodes in {region['regionName']} need {name}.")
            scaling = _SCALINGS[analytics and _SCALINGS[1] in region]
            if autoscaling:
                # Where these nodes are new to the whole shard, autoscaling has chosen no size for them yet.
                sized = not analytics or kind in live or kind in first
                chosen = current if sized else {key: current[key] for key in current if key != "instanceSize"}
                nodes = _autoscaled(nodes, chosen, before.get(scaling, {}), region.get(scaling, {}))
            resized = any(nodes.get(key) != current.get(key) for key in _SIZES if key != "diskIOPS")
            if resized and "diskIOPS" not in asked and nodes.get("ebsVolumeType") != "PROVISIONED":
                nodes.pop("diskIOPS", None)
        region[kind] = nodes
    if not any(dig(region, kind, "nodeCount") for kind in NODE_KINDS):
        raise InputError(_PATH, f"the region {region['regionName']} has no nodes. Give it electable_specs.")
    return _writable_region(region)


def _autoscaled(nodes: Json, current: Json, before: Json, after: Json) -> Json:
    compute, disk = (dig(before, part, "enabled") and dig(after, part, "enabled") for part in ("compute", "diskGB"))
    nodes, size = dict(nodes), current.get("instanceSize", "")
    bounds = after["compute"] if dig(after, "compute", "enabled") else {}
    same_class = size and _family(size) == _family(bounds.get("maxInstanceSize") or nodes["instanceSize"])
    if compute:
        nodes |= {key: current[key] for key in ("diskSizeGB", "diskIOPS") if key in current}
        nodes |= {"instanceSize": size} if same_class else {}
    elif disk:
        # A growing disk can take the tier up with it, but nothing comes down. So more than there is, is meant.
        nodes |= {key: max(nodes[key], current[key]) for key in ("diskSizeGB", "diskIOPS") if key in current}
        nodes |= {"instanceSize": max(nodes["instanceSize"], size, key=rank)} if same_class else {}
    if "minInstanceSize" in bounds and bounds.get("scaleDownEnabled"):
        nodes["instanceSize"] = max(nodes["instanceSize"], bounds["minInstanceSize"], key=rank)
    if "maxInstanceSize" in bounds:
        nodes["instanceSize"] = min(nodes["instanceSize"], bounds["maxInstanceSize"], key=rank)
    return nodes


def _family(size: str) -> str:
    return re.sub("[0-9]+", "", size, count=1)
