"""Plans what Atlas keeps beside a cluster: process options, the backup schedule and global writes."""

from __future__ import annotations

from .._base.data import Json, dig
from .._base.errors import InputError, Refusal
from .calls import Call, Part, update
from .compare import among, changes
from .model import DEPLOYMENT_PATH, Deployment, Observed

_ITEM_FIELDS = ("frequencyType", "frequencyInterval", "retentionValue", "retentionUnit")
_KEY_FIELDS = ("customShardKey", "isCustomShardKeyHashed", "isShardKeyUnique")


def plan_settings(spec: Deployment, seen: Observed, cluster: Json) -> list[Call]:
    """`cluster` is as the steps before these will have left it."""
    known = {shard.get("zoneName"): shard.get("zoneId") for shard in dig(seen.cluster, "replicationSpecs", default=[])}
    # A zone that is still to be made has no ID, and by the time of the call it will have been planned again.
    zones = {shard.get("zoneName"): known.get(shard.get("zoneName")) for shard in cluster.get("replicationSpecs", [])}
    for option, value in (("custom_zone_mapping", spec.zone_mapping), ("managed_namespaces", spec.managed_namespaces)):
        if value and cluster.get("clusterType") != "GEOSHARDED":
            raise InputError(f"{DEPLOYMENT_PATH}.{option}", "it needs the cluster_type GEOSHARDED.")
    return [
        *_process_args(spec, seen.process_args),
        *_backup(spec, seen.backup, zones),
        *_zone_mapping(spec, seen.global_writes.get("customZoneMapping", {}), zones),
        *_managed_namespaces(spec, seen.global_writes.get("managedNamespaces", [])),
    ]


def _process_args(spec: Deployment, live: Json) -> list[Call]:
    before, after = (
        {key: sorted(value) if isinstance(value, list) else value for key, value in side.items()}
        for side in (among(live, spec.process_args), spec.process_args)
    )
    # Of options that were never read, even a false one has to be sent.
    before = before if live else dict.fromkeys(after, "(default)")
    return update(f"the process options of {spec.name}", Part.PROCESS_ARGS, before, after, spec.process_args)


def _zone_id(zones: Json, name: str | None, path: str) -> str | None:
    if name is not None and name not in zones:
        named = ", ".join(filter(None, zones)) or "none has a name"
        raise InputError(path, f"the cluster has no zone '{name}'. Its zones: {named}.")
    found: str | None = zones[name] if name else next(iter(zones.values()))
    return found


def _backup(spec: Deployment, live: Json, zones: Json) -> list[Call]:
    if not spec.backup:
        return []
    body = {key: value for key, value in spec.backup.items() if key not in ("policy", "copySettings")}
    after = {key: value for key, value in body.items() if key != "updateSnapshots"}
    before = among(live, after)
    policy: Json = next(iter(live.get("policies", [])), {"policyItems": []})
    items = policy["policyItems"]
    if "policy" in spec.backup:
        scheduled = [item for item in items if item["frequencyType"] != "ondemand"]
        before["policy"], after["policy"] = _policy_in_words(scheduled), _policy_in_words(spec.backup["policy"])
        # With its ID an item keeps its snapshots, to which update_snapshots can then apply a new retention.
        ids = {(item["frequencyType"], item["frequencyInterval"]): {"id": item.get("id")} for item in scheduled}
        items = [item for item in items if item not in scheduled] + [
            item | ids.pop((item["frequencyType"], item["frequencyInterval"]), {}) for item in spec.backup["policy"]
        ]
    body["policies"] = [policy | {"policyItems": items}]
    if "copySettings" in spec.backup:
        existing = {_copy_key(copy): copy for copy in live.get("copySettings", [])}
        copies = [
            {key: value for key, value in copy.items() if key != "zoneName"}
            | {"zoneId": _zone_id(zones, copy.get("zoneName"), "mongodb_atlas_backup.copy_settings")}
            for copy in spec.backup["copySettings"]
        ]
        body["copySettings"] = [existing.get(_copy_key(copy), {}) | copy for copy in copies]
        before["copySettings"], after["copySettings"] = (
            [copy | {"frequencies": sorted(copy.get("frequencies", []))} for copy in sorted(side, key=_copy_key)]
            for side in (existing.values(), body["copySettings"])
        )
    return update(f"the backup schedule of {spec.name}", Part.BACKUP, before, after, body)


def _copy_key(copy: Json) -> tuple[str, ...]:
    return tuple(str(copy.get(key)) for key in ("zoneId", "cloudProvider", "regionName"))


def _policy_in_words(items: list[Json]) -> str:
    return (
        " + ".join(sorted("{}/{} kept {} {}".format(*(item[key] for key in _ITEM_FIELDS)) for item in items))
        or "(none)"
    )


def _zone_mapping(spec: Deployment, live: Json, zones: Json) -> list[Call]:
    wanted, path = spec.zone_mapping, f"{DEPLOYMENT_PATH}.custom_zone_mapping"
    if wanted is None:
        return []
    for zone in wanted.values():
        _zone_id(zones, zone, path)
    names = {zone_id: name for name, zone_id in zones.items()}
    before = {location: names.get(zone_id, zone_id) for location, zone_id in live.items()}
    steps = []
    # Atlas can add a location or move it, but can only remove them all.
    if stale := sorted(before.keys() - wanted.keys()):
        text = f"clear the zone mapping of {spec.name}, to remove {', '.join(stale)}"
        steps, before = [Call(text, "DELETE", Part.ZONE_MAPPING, before=before)], {}
    if found := changes(before, wanted):
        body = {"customZoneMappings": [{"location": location, "zone": zone} for location, zone in wanted.items()]}
        text = f"map locations to the zones of {spec.name}: {', '.join(found)}"
        steps.append(Call(text, "POST", Part.ZONE_MAPPING, body, before=before, after=wanted))
    return steps


def _managed_namespaces(spec: Deployment, live: list[Json]) -> list[Call]:
    if spec.managed_namespaces is None:
        return []
    existing = {f"{item['db']}.{item['collection']}": item for item in live}
    wanted = {f"{item['db']}.{item['collection']}": item for item in spec.managed_namespaces}
    steps = []
    for name, item in existing.items():
        if name not in wanted:
            query = {"db": item["db"], "collection": item["collection"]}
            steps.append(
                Call(f"stop managing {name} on {spec.name}", "DELETE", Part.MANAGED_NAMESPACES, None, query, item)
            )
    for name, item in wanted.items():
        key = {field: item[field] for field in _KEY_FIELDS if field in item}
        if name not in existing:
            text = f"shard {name} on {spec.name} by location and {item['customShardKey']}"
            steps.append(Call(text, "POST", Part.MANAGED_NAMESPACES, item, after=item, irreversible=True))
        elif found := changes(among(existing[name], key), key):
            raise Refusal(f"Atlas cannot change the shard key of {name}: {', '.join(found)}.")
    return steps
