"""The commands that change a sharded cluster, mostly through a router."""

from __future__ import annotations

from collections.abc import Sequence

from .._base.data import Json
from .server import CommandError, Server, TransientCommandError

_SHARD_NOT_FOUND, _OPERATION_FAILED = 70, 96


def add_shard(router: Server, name: str, seeds: Sequence[str]) -> None:
    try:
        router.run({"addShard": f"{name}/{','.join(seeds)}", "name": name}, seconds=60)
    except CommandError as error:
        # This is how the config servers report a shard that they could not talk to.
        if error.code == _OPERATION_FAILED and "failed to run command" in str(error):
            raise TransientCommandError(str(error), error.code) from error
        raise


def copy_default_concerns(shard: Server, config_primary: Server) -> None:
    """A replica set that has a default write concern can join only a cluster that has the same."""
    for stored in shard.find("config", "settings", {"_id": "ReadWriteConcernDefaults"}):
        concerns = {key: stored[key] for key in ("defaultReadConcern", "defaultWriteConcern") if stored.get(key)}
        if concerns:
            config_primary.run({"setDefaultRWConcern": 1, **concerns, "writeConcern": {"w": "majority"}}, seconds=30)


def set_balancer(router: Server, on: bool) -> None:
    router.run({"balancerStart" if on else "balancerStop": 1}, seconds=60)


def set_window(router: Server, window: Json) -> None:
    change = {"$set" if window else "$unset": {"activeWindow": window}}
    update = {"q": {"_id": "balancer"}, "u": change, "upsert": True}
    reply = router.run({"update": "settings", "updates": [update], "writeConcern": {"w": "majority"}}, "config", 30)
    for error in reply.get("writeErrors", []):
        raise TransientCommandError(f"the balancer's window was not set: {error['errmsg']}", error["code"])


def drain(router: Server, shard: str) -> Json:
    """Starts the draining or reports on it, and removes the shard once it holds nothing."""
    try:
        return router.run({"removeShard": shard}, seconds=60)
    except CommandError as error:
        if error.code == _SHARD_NOT_FOUND:
            return {"state": "completed"}
        raise


def move_collection(router: Server, namespace: str, shard: str) -> None:
    """Like `move_primary`, it goes on in the cluster after the request has timed out."""
    router.run({"moveCollection": namespace, "toShard": shard}, seconds=20)


def move_primary(router: Server, database: str, shard: str) -> None:
    router.run({"movePrimary": database, "to": shard}, seconds=20)


def sharding_of(config_primary: Server, namespace: str) -> tuple[Json, list[Json]] | None:
    """The options that would shard a collection as it is, and the ranges of its zones."""
    for found in config_primary.find("config", "collections", {"_id": namespace, "unsplittable": {"$ne": True}}):
        options = {"key": found["key"], "unique": found.get("unique", False), "collation": {"locale": "simple"}}
        return options, config_primary.find("config", "tags", {"ns": namespace})
    return None


def shard_collection(router: Server, namespace: str, options: Json, seconds: float) -> None:
    router.run({"shardCollection": namespace, **options}, seconds=seconds)


def set_zone(router: Server, namespace: str, zone: Json) -> None:
    router.run(
        {"updateZoneKeyRange": namespace, "min": zone["min"], "max": zone["max"], "zone": zone["tag"]}, seconds=60
    )


def orphaned_bytes(router: Server, shard: str) -> int:
    """Of chunks that have left it, and that it has yet to delete."""
    found = router.report("$shardedDataDistribution", {}, {})
    return sum(
        int(one.get("orphanedSizeBytes", 0)) for entry in found for one in entry["shards"] if one["shardName"] == shard
    )


def move_progress(router: Server) -> str:
    moves = router.operations({"approxBytesCopied": {"$exists": True}})
    return "".join(f"; {move['approxBytesCopied']} bytes of {move['ns']} are copied" for move in moves)
