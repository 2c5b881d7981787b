"""Turns each form that Atlas or its operator ever took into the one that the API takes today."""

from __future__ import annotations

import copy
from collections.abc import Callable

from .._base.data import Json, dig, merged, without_nulls
from .._base.errors import InputError
from .fields import snake_case
from .hardware import rank
from .model import NODE_KINDS, regions_of

Warn = Callable[[str], None]

_LEGACY_COUNTS = dict(zip(NODE_KINDS, ("electableNodes", "readOnlyNodes", "analyticsNodes"), strict=True))
_SHARED_PROVIDERS = ("TENANT", "FLEX", "SERVERLESS")
_SHARED_SIZES = ("M0", "M2", "M5", "FLEX")
_FLEX_FIELDS = ("name", "tags", "terminationProtectionEnabled", "paused")
_RETIRED = (
    "backupOptions",
    "serverlessBackupOptions",
    "mongoDBVersion",
    "providerSettings.diskTypeName",
    "providerSettings.encryptEBSVolume",
    "autoScaling.autoIndexingEnabled",
)


def without_retired(given: Json, retired: tuple[str, ...], path: str, warn: Warn) -> Json:
    for name in retired:
        *parents, key = name.split(".")
        if key in dig(given, *parents, default={}):
            warn(f"{path}.{snake_case(name)} is left out: Atlas no longer takes it.")
            given = without_nulls(merged(given, {parents[0]: {key: None}} if parents else {key: None}))
    return given


def modernise(given: Json, path: str, warn: Warn) -> Json:
    """A Flex deployment has `providerSettings`. Any other has one entry of `replicationSpecs` for each shard."""
    cluster = copy.deepcopy(without_retired(given, _RETIRED, path, warn))
    if "providerBackupEnabled" in cluster:
        if cluster.get("backupEnabled") and not cluster["providerBackupEnabled"]:
            problem = "it would turn backups off, though backup_enabled is true. Keep one of the two."
            raise InputError(f"{path}.provider_backup_enabled", problem)
        cluster["backupEnabled"] = cluster.pop("providerBackupEnabled")
    if "providerSettings" in cluster:
        cluster = _from_legacy(cluster, path)
    for key in ("numShards", "autoScaling"):
        if key in cluster:
            raise InputError(f"{path}.{snake_case(key)}", "it goes with provider_settings, or in replication_specs.")
    if "replicationSpecs" not in cluster:
        if "diskSizeGB" in cluster:
            raise InputError(f"{path}.disk_size_gb", "it needs provider_settings or replication_specs beside it.")
        return cluster
    for index, entry in enumerate(cluster["replicationSpecs"]):
        if "regionsConfig" in entry or "regionConfigs" not in entry:
            problem = (
                "'region_configs' is required. 'regions_config' is the legacy form, which needs provider_settings."
            )
            raise InputError(f"{path}.replication_specs[{index}]", problem)
    if any(map(_is_shared, regions_of(cluster))):
        return _shared(cluster, path, warn)
    disk, shards = cluster.pop("diskSizeGB", None), []
    for index, entry in enumerate(cluster["replicationSpecs"]):
        count = entry.pop("numShards", 1)
        entry["regionConfigs"] = _dedicated(entry["regionConfigs"], disk, f"{path}.replication_specs[{index}]")
        shards += [entry] * count
    cluster["replicationSpecs"] = shards
    _check_cluster(cluster, path)
    return cluster


def uncounted_zones(given: Json) -> frozenset[str | None]:
    """The zones that have one shard only because nothing says how many."""
    entries = [] if "numShards" in given else given.get("replicationSpecs", [{}])
    names = [entry.get("zoneName") for entry in entries]
    return frozenset(
        name for name, entry in zip(names, entries, strict=True) if names.count(name) == 1 and "numShards" not in entry
    )


def _from_legacy(cluster: Json, path: str) -> Json:
    settings, scaling = cluster.pop("providerSettings"), cluster.pop("autoScaling", {})
    where, provider = f"{path}.provider_settings", settings.get("providerName")
    if provider is None and "backingProviderName" not in settings:
        raise InputError(where, "'provider_name' is required.")
    if "instanceSizeName" not in settings and provider not in ("FLEX", "SERVERLESS", None):
        raise InputError(where, "'instance_size_name' is required.")
    hardware = {
        "instanceSize": settings.get("instanceSizeName", "FLEX"),
        "diskIOPS": settings.get("diskIOPS"),
        "ebsVolumeType": settings.get("volumeType"),
    }
    # The operator dropped autoscaling unless both halves were given. Here either half counts.
    compute = dig(settings, "autoScaling", "compute", default={}) | scaling.get("compute", {})
    disk = {"enabled": scaling["diskGBEnabled"]} if "diskGBEnabled" in scaling else None
    common = {
        "providerName": provider or "FLEX",
        "backingProviderName": settings.get("backingProviderName"),
        "autoScaling": {"compute": compute or None, "diskGB": disk} if compute or disk else None,
    }
    shards, entries = cluster.pop("numShards", 1), []
    kind = cluster.setdefault("clusterType", "REPLICASET")
    for index, entry in enumerate(cluster.get("replicationSpecs", [{}])):
        if "regionConfigs" in entry:
            raise InputError(
                f"{path}.replication_specs[{index}]", "give region_configs or provider_settings, not both."
            )
        if not entry.get("regionsConfig") and "regionName" not in settings:
            raise InputError(where, "'region_name' is required.")
        regions = entry.get("regionsConfig") or {settings["regionName"]: {"electableNodes": 3, "priority": 7}}
        configs = [
            common
            | {"regionName": name, "priority": region.get("priority")}
            | {"electableSpecs": hardware | {"nodeCount": 0}}
            | {nodes: hardware | {"nodeCount": region[key]} for nodes, key in _LEGACY_COUNTS.items() if key in region}
            for name, region in sorted(regions.items())
        ]
        zone = entry.get("zoneName", "Zone 1" if kind == "GEOSHARDED" else None)
        entries.append({"zoneName": zone, "numShards": entry.get("numShards", shards), "regionConfigs": configs})
    return cluster | {"replicationSpecs": without_nulls(entries)}


def _is_shared(region: Json) -> bool:
    sizes = {dig(region, kind, "instanceSize") for kind in NODE_KINDS}
    return region["providerName"] in _SHARED_PROVIDERS or not sizes.isdisjoint(_SHARED_SIZES)


def _shared(cluster: Json, path: str, warn: Warn) -> Json:
    (region, *others), entry = regions_of(cluster), cluster["replicationSpecs"][0]
    if others or entry.get("numShards", 1) > 1 or cluster.get("clusterType", "REPLICASET") != "REPLICASET":
        raise InputError(path, "a free or Flex deployment is one replica set in one region.")
    provider, size = region["providerName"], dig(region, "electableSpecs", "instanceSize")
    size = size or ("FLEX" if provider in ("FLEX", "SERVERLESS") else None)
    if size not in _SHARED_SIZES:
        raise InputError(path, f"with the provider {provider}, the instance size is one of {', '.join(_SHARED_SIZES)}.")
    cloud = region.get("backingProviderName") if provider in _SHARED_PROVIDERS else provider
    if cloud is None:
        raise InputError(path, f"the provider {provider} needs backing_provider_name: AWS, AZURE or GCP.")
    extras = [kind for kind in NODE_KINDS[1:] if dig(region, kind, "nodeCount")]
    if extras or any(dig(region, "autoScaling", part, "enabled") for part in ("compute", "diskGB")):
        raise InputError(path, "a free or Flex deployment has no autoscaling, and no read-only or analytics nodes.")
    place = {"backingProviderName": cloud, "regionName": region["regionName"]}
    rest = {key: value for key, value in cluster.items() if key not in ("replicationSpecs", "clusterType")}
    if size == "M0":
        free = place | {"providerName": "TENANT", "priority": 7, "electableSpecs": {"instanceSize": size}}
        return rest | {"replicationSpecs": [{"regionConfigs": [free]}]}
    if provider == "SERVERLESS" or size != "FLEX":
        dropped = ", ".join(sorted(snake_case(key) for key in rest if key not in _FLEX_FIELDS))
        old = "serverless instances" if provider == "SERVERLESS" else f"{size} clusters"
        warn(f"Atlas has retired {old}, so this is a Flex deployment." + f" Left out: {dropped}." * bool(dropped))
        rest = {key: value for key, value in rest.items() if key in _FLEX_FIELDS}
    return rest | {"providerSettings": place}


def _dedicated(regions: list[Json], disk: float | None, path: str) -> list[Json]:
    seen = set()
    for region in regions:
        name = region["regionName"]
        if (region["providerName"], name) in seen:
            raise InputError(path, f"the region {name} is listed twice.")
        seen.add((region["providerName"], name))
        region.pop("backingProviderName", None)
        for kind in region.keys() & NODE_KINDS:
            if disk is not None:
                region[kind].setdefault("diskSizeGB", disk)
        for key in region.keys() & {"autoScaling", "analyticsAutoScaling"}:
            low, high = (dig(region, key, "compute", end) for end in ("minInstanceSize", "maxInstanceSize"))
            if low and high and rank(low) > rank(high):
                raise InputError(path, f"in {name}, min_instance_size {low} is above max_instance_size {high}.")
    nodes = [region[kind] for region in regions for kind in NODE_KINDS[:2] if kind in region]
    sizes = {item["instanceSize"] for item in nodes if "instanceSize" in item and item.get("nodeCount") != 0}
    if len(sizes) > 1:
        raise InputError(path, f"electable and read-only nodes need one size, but have {' and '.join(sorted(sizes))}.")
    for item in nodes if sizes else []:
        item["instanceSize"] = min(sizes)
    return regions


def _check_cluster(cluster: Json, path: str) -> None:
    scalings = [region["autoScaling"] for region in regions_of(cluster) if "autoScaling" in region]
    if any(scaling != scalings[0] for scaling in scalings):
        raise InputError(f"{path}.replication_specs", "auto_scaling must be the same in every region.")
    for region in regions_of(cluster) if scalings else []:
        region["autoScaling"] = scalings[0]
    shards, kind = cluster["replicationSpecs"], cluster.get("clusterType")
    if kind == "REPLICASET" and len(shards) > 1:
        raise InputError(f"{path}.cluster_type", f"a REPLICASET cannot have {len(shards)} shards. Set it to SHARDED.")
    if kind == "SHARDED" and len({shard.get("zoneName") for shard in shards}) > 1:
        raise InputError(f"{path}.cluster_type", "only a GEOSHARDED cluster has more than one zone.")
