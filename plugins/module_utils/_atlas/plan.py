"""From a deployment's spec and what Atlas shows, to the calls that bring them together."""

from __future__ import annotations

from .._base.data import Json, dig, merged
from .._base.errors import InputError, Refusal
from .._model.steps import Step, Wait
from . import hardware, limits, record
from .calls import Call, Part, update
from .compare import among, changes
from .model import DEPLOYMENT_PATH, Deployment, Observed, Tier, regions_of
from .settings import plan_settings

_PROTECTION = "terminationProtectionEnabled"


def plan_deployment(spec: Deployment, seen: Observed) -> list[Step]:
    """The first step can be taken now. The others are a forecast, and are planned again when their turn comes."""
    live = seen.cluster
    if live is None:
        return [] if spec.absent else _creation(spec, seen)
    ours = record.is_ours(live)
    if spec.absent:
        return [] if spec.keep else _deletion(spec, seen, live, ours)
    if seen.state == "DELETING":
        raise Refusal(f"{spec.name} is being deleted. Run again once it is gone, to create an empty one.")
    if not ours:
        _check_takeover(spec, seen, live, "change")
    # A paused cluster takes no tag, and the record alone is no reason to resume it.
    edits = _edits(spec, seen, live, stamp=False)
    # A spec with no layout matches any cluster, which is no ground for a claim.
    claims = ours or spec.adopt or spec.tier is not None
    if claims and (edits or not seen.paused or spec.paused is False):
        edits = _edits(spec, seen, live, stamp=True)
    steps: list[Step] = [_wait(spec, seen)] if seen.busy else []
    if seen.paused and edits and spec.paused is None:
        raise Refusal(
            f"{spec.name} is paused, so Atlas would refuse to {edits[0].text}. "
            "Set mongodb_paused to false to resume it, or to true to pause it again after the change."
        )
    resume = seen.paused and (spec.paused is False or bool(edits))
    steps += [_pausing(spec, False)] if resume else []
    return steps + edits + ([_pausing(spec, True)] if spec.paused and (resume or not seen.paused) else [])


def left_to_autoscaling(spec: Deployment, seen: Observed) -> list[str]:
    """What the spec would change, were it not for autoscaling."""
    if seen.cluster is None or spec.absent or not (seen.tier is spec.tier is Tier.DEDICATED):
        return []
    shards = spec.cluster["replicationSpecs"], seen.cluster["replicationSpecs"]
    declared, kept = ({"replicationSpecs": hardware.overlay(*shards, autoscaling=on)} for on in (False, True))
    return [change for change in changes(declared, kept) if "(none)" not in change]


def _wait(spec: Deployment, seen: Observed) -> Wait:
    return Wait(f"wait for {spec.name}: {seen.busy}", pods=())


def _part(tier: Tier | None) -> Part:
    return Part.FLEX if tier is Tier.FLEX else Part.CLUSTER


def _pausing(spec: Deployment, paused: bool) -> Call:
    # Atlas takes this field only on its own.
    body = {"paused": paused}
    text = f"{'pause' if paused else 'resume'} {spec.name}"
    return Call(text, "PATCH", Part.CLUSTER, body, before={"paused": not paused}, after=body, restarts=int(paused))


def _listed(tags: dict[str, str]) -> list[Json]:
    return [{"key": key, "value": value} for key, value in tags.items()]


def _target(spec: Deployment, live: Json) -> Json:
    """The fields that the user set, complete enough to send."""
    target = dict(spec.cluster)
    if "replicationSpecs" in target:
        shards = target["replicationSpecs"] = hardware.overlay(
            target["replicationSpecs"], live.get("replicationSpecs", [])
        )
        zones = {shard.get("zoneName") for shard in shards}
        least = "GEOSHARDED" if len(zones) > 1 else "SHARDED" if len(shards) > 1 else "REPLICASET"
        order = ("REPLICASET", "SHARDED", "GEOSHARDED")
        target.setdefault("clusterType", max(least, live.get("clusterType", least), key=order.index))
    return target


def _creation(spec: Deployment, seen: Observed) -> list[Step]:
    if spec.tier is None:
        raise InputError(
            DEPLOYMENT_PATH,
            f"the project has no deployment {spec.name}. To create it, give provider_settings or replication_specs.",
        )
    target = _target(spec, {}) if spec.tier is Tier.DEDICATED else limits.shared_fields(spec.cluster)
    target |= {"clusterType": "REPLICASET"} if spec.tier is Tier.FREE else {}
    body = {"name": spec.name, **target, "tags": _listed(record.stamped(spec.tags or {}))}
    create = Call(f"create {spec.name}: {_in_words(spec.tier, target)}", "POST", _part(spec.tier), body, after=body)
    return [create, *plan_settings(spec, seen, target), *([_pausing(spec, True)] if spec.paused else [])]


def _in_words(tier: Tier | None, cluster: Json) -> str:
    regions = regions_of(cluster) or [cluster["providerSettings"]]
    places = (f"{item.get('backingProviderName') or item['providerName']} {item['regionName']}" for item in regions)
    where = ", ".join(dict.fromkeys(places))
    if tier is not Tier.DEDICATED:
        return f"{tier} on {where}"
    sizes = dict.fromkeys(item["electableSpecs"]["instanceSize"] for item in regions if "electableSpecs" in item)
    shape = (
        "replica set" if cluster["clusterType"] == "REPLICASET" else f"{len(cluster['replicationSpecs'])}-shard cluster"
    )
    return f"{'/'.join(sizes)} {shape} on {where}"


def _edits(spec: Deployment, seen: Observed, live: Json, stamp: bool) -> list[Call]:
    tier = seen.tier or Tier.DEDICATED
    if spec.tier not in (None, tier) or (
        spec.tier in (Tier.FREE, Tier.FLEX) and _in_words(tier, spec.cluster) != _in_words(tier, live)
    ):
        raise Refusal(
            f"{spec.name} is {_in_words(tier, live)}, and the spec is of a {spec.tier} deployment"
            f"{' elsewhere' if spec.tier is tier else ''}. The collection cannot make that move. "
            "Make it in Atlas, or create a deployment under another name."
        )
    limits.check_tier(spec, tier)
    after = _target(spec, live) if tier is Tier.DEDICATED else among(spec.cluster, {_PROTECTION: None})
    before = among(live, after)
    if after.get("clusterType") == "REPLICASET" and live["clusterType"] != "REPLICASET":
        raise Refusal(f"{spec.name} is {live['clusterType']}, and Atlas cannot make a replica set of it again.")
    if "replicationSpecs" in after:
        _check_shard_removal(spec, live["replicationSpecs"], after["replicationSpecs"])
        before["replicationSpecs"] = hardware.writable(live["replicationSpecs"])
    if dig(before, "biConnector", "readPreference"):
        before = merged(before, {"biConnector": {"readPreference": before["biConnector"]["readPreference"].upper()}})
    for side in (before, after):
        if "labels" in side:
            side["labels"] = sorted(side["labels"], key=lambda label: (label["key"], label["value"]))
    tags = before["tags"] = record.tags_of(live)
    own = tags if spec.tags is None else spec.tags | among(tags, {record.KEY: None})
    after["tags"] = record.stamped(own) if stamp else own
    changed = [key for key in after if changes({key: before.get(key)}, {key: after[key]})]
    before, body = ({key: side[key] for key in changed if key in side} for side in (before, after))
    request = body | ({"tags": _listed(body["tags"])} if "tags" in body else {})
    return update(spec.name, _part(tier), before, body, request) + plan_settings(spec, seen, live | after)


def _check_shard_removal(spec: Deployment, live: list[Json], wanted: list[Json]) -> None:
    zone_after = {shard.get("id"): shard.get("zoneName") for shard in wanted}
    losing = {shard.get("zoneName") for shard in live if shard.get("id") not in zone_after}
    # By the names that the spec has for them, which may be new.
    shrunk = {zone_after.get(shard.get("id")) for shard in live if shard.get("zoneName") in losing}
    if losing and spec.uncounted_zones & (shrunk | {None}):
        raise Refusal(
            f"{spec.name} has {len(live)} shards, and would lose some only because the spec gives no number. "
            "To keep them or to remove them, set num_shards."
        )


def _check_takeover(spec: Deployment, seen: Observed, live: Json, verb: str) -> None:
    if spec.adopt:
        return
    found = [step.text for step in _edits(spec, seen, live, stamp=False)]
    found += [_pausing(spec, not seen.paused).text] if spec.paused not in (None, seen.paused) else []
    if found or (spec.absent and spec.tier is None):
        how = f"To match the spec, a run would: {'; '.join(found)}" if found else "The spec does not describe it"
        raise Refusal(
            f"{spec.name} exists, and the collection did not create it. {how}. "
            f"To {verb} it all the same, set mongodb_atlas_adopt to true."
        )


def _deletion(spec: Deployment, seen: Observed, live: Json, ours: bool) -> list[Step]:
    if seen.state == "DELETING":
        return [_wait(spec, seen)]
    if spec.protected:
        raise Refusal(f"{spec.name} is protected. To delete it and its data, set mongodb_deletion_protection to false.")
    if not ours:
        _check_takeover(spec, seen, live, "delete")
    part = _part(seen.tier)
    # Unless it is asked to keep them, Atlas deletes the snapshots too.
    query = {"retainBackups": "true"} if seen.tier is Tier.DEDICATED and live.get("backupEnabled") else None
    text = f"delete {spec.name} and its data{', but not its backups' if query else ''}"
    delete = Call(text, "DELETE", part, query=query, before={"name": spec.name}, restarts=1, irreversible=True)
    if not live.get(_PROTECTION):
        return [delete]
    if spec.cluster.get(_PROTECTION, True):
        raise Refusal(
            f"{spec.name} has Atlas's termination protection. "
            "To delete it, set termination_protection_enabled to false in mongodb_atlas_deployment."
        )
    steps: list[Step] = [_wait(spec, seen)] if seen.busy else []
    steps += [_pausing(spec, False)] if seen.paused else []
    return [*steps, *update(spec.name, part, {_PROTECTION: True}, {_PROTECTION: False}, {_PROTECTION: False}), delete]
