"""Asks a server about itself."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .._base.data import Json, dig
from .._model.progress import how_far
from .._model.reports import Accounts, Peer, Report, Sharding, State, Stock
from .._model.spec import Account, grant_key
from .server import CommandError, Server

_NOT_A_MEMBER, _NOT_INITIATED = 93, 94
_IN_MAINTENANCE = "in maintenance mode until db.adminCommand({replSetMaintenance: false}) is run on it"
_STATES = {1: State.PRIMARY, 2: State.SECONDARY, 7: State.ARBITER, 10: State.REMOVED}


def router_report(server: Server) -> Report:
    server.run({"hello": 1})
    return Report(State.ROUTER, "mongos")


def arbiter_report(server: Server) -> Report | None:
    """Without a login, since an arbiter has no users."""
    hello = server.run({"hello": 1})
    return Report(State.ARBITER, "ARBITER", uptime=float("inf")) if hello.get("arbiterOnly") else None


def oplog_window(server: Server) -> float:
    oldest, newest = (
        server.find("local", "oplog.rs", projection=["ts"], sort=[("$natural", order)], limit=1)[0]["ts"].time
        for order in (1, -1)
    )
    return float(newest - oldest)


def oplog_megabytes(server: Server) -> int:
    return int(server.run({"collStats": "oplog.rs"}, "local")["maxSize"]) // 1024**2


def oplog_retention(server: Server) -> float:
    return float(dig(server.run({"serverStatus": 1}), "oplogTruncation", "oplogMinRetentionHours", default=0))


def parameters(server: Server, names: Iterable[str]) -> Json:
    """Those that it knows, each with its value and when it can be set."""
    return server.run({"getParameter": {"showDetails": True}, **dict.fromkeys(names, 1)})


def profiler(server: Server, database: str) -> Json:
    return server.run({"profile": -1}, database)


def stock(primary: Server) -> Stock:
    names = ["admin", "config", *databases(primary)]
    sizes = [primary.run({"dbStats": 1, "freeStorage": 1}, name, seconds=60) for name in names]
    oplog = primary.run({"collStats": "oplog.rs"}, "local")
    return Stock(
        primary.run({"getParameter": 1, "featureCompatibilityVersion": 1})["featureCompatibilityVersion"]["version"],
        sum(int(found["totalSize"] - found.get("totalFreeStorageSize", 0)) for found in sizes),
        oplog_window(primary) if oplog["size"] > 0.9 * oplog["maxSize"] else None,
    )


def can_follow(member: Server, primary: Server) -> bool:
    """Whether the member's last write is one that the primary still has."""
    last = member.find("local", "oplog.rs", projection=["ts", "t"], sort=[("$natural", -1)], limit=1)
    return not last or bool(primary.find("local", "oplog.rs", last[0], projection=["ts"], limit=1))


def shard_seeds(config_server: Server) -> dict[str, list[str]]:
    """By each shard's name."""
    return {
        shard["_id"]: shard["host"].partition("/")[2].split(",") for shard in config_server.find("config", "shards")
    }


def member_report(server: Server, thorough: bool, asks_encryption: bool = False) -> Report:
    """`thorough` adds what only a plan needs: versions, disk use, and where that is asked, encryption."""
    report = _replication(server)
    if not thorough:
        return report
    build = server.run({"buildInfo": 1})
    community = "enterprise" not in build.get("modules", ()) and "psmdbVersion" not in build
    report = replace(report, version=build["version"], community=community)
    if asks_encryption:
        started = server.run({"getCmdLineOpts": 1})
        configured = dig(started, "parsed", "security", "enableEncryption")
        report = replace(report, encrypted=bool(configured or "--enableEncryption" in started["argv"]))
    if report.state not in (State.PRIMARY, State.SECONDARY):
        return report
    parameters = server.run({"getParameter": 1, "featureCompatibilityVersion": 1})
    disk = server.run({"dbStats": 1}, "local")
    return replace(
        report,
        compatibility=parameters["featureCompatibilityVersion"],
        disk_used=disk["fsUsedSize"] / disk["fsTotalSize"],
    )


def standalone_report(server: Server) -> Report:
    compatibility = server.run({"getParameter": 1, "featureCompatibilityVersion": 1})["featureCompatibilityVersion"]
    return Report(State.EMPTY, "a standalone", server.run({"buildInfo": 1})["version"], compatibility)


def _replication(server: Server) -> Report:
    try:
        status = server.run({"replSetGetStatus": 1})
    except CommandError as error:
        if error.code not in (_NOT_A_MEMBER, _NOT_INITIATED):
            raise
        # A member that has yet to load its config also says that it is not initiated.
        stored = next(iter(server.find("local", "system.replset")), None)
        state = State.REMOVED if error.code == _NOT_A_MEMBER else State.SYNCING if stored else State.EMPTY
        return Report(state, str(state), config=stored, set_id=_set_id(stored))
    config = server.run({"replSetGetConfig": 1})["config"]
    me = next(member for member in status["members"] if member.get("self"))
    state, sync = _STATES.get(status["myState"], State.SYNCING), status.get("initialSyncStatus", {})
    # It counts the requests for the mode, and a member that is too stale makes one itself.
    in_maintenance = me.get("maintenanceMode", 0) > bool(status.get("tooStale"))
    return Report(
        state=state,
        detail=_IN_MAINTENANCE if in_maintenance else me["stateStr"],
        config=config,
        set_id=_set_id(config),
        term=status["term"],
        applied=me["optimeDate"].timestamp() if "optimeDate" in me else 0,
        source=status.get("syncSourceHost", ""),
        healthy_peers=frozenset(
            member["name"] for member in status["members"] if member["health"] and member["state"] in (1, 2, 7)
        ),
        reachable_peers=frozenset(member["name"] for member in status["members"] if member["health"]),
        heard={
            member["name"]: (status["date"] - member["lastHeartbeat"]).total_seconds()
            for member in status["members"]
            if "lastHeartbeat" in member
        },
        uptime=me["uptime"],
        too_stale=bool(status.get("tooStale")),
        in_maintenance=in_maintenance,
        copied=sync.get("approxTotalBytesCopied", 0) + sync.get("appliedOps", 0),
        progress=_initial_sync(sync),
        write_concern=_write_concern(server) if state is State.PRIMARY else None,
        address=me["name"],
        peers={member["name"]: _peer(member) for member in status["members"] if member is not me},
    )


def _initial_sync(status: Json) -> str:
    done, total = status.get("approxTotalBytesCopied", 0), status.get("approxTotalDataSize", 0)
    if done >= total:
        return "its data is copied, and its indexes and the oplog follow" if total else ""
    return f"copied {how_far(done, total, status.get('totalInitialSyncElapsedMillis', 0) / 1000)}"


def _peer(member: Json) -> Peer:
    if not member["health"]:
        # A timeout's message goes on to quote the whole request.
        cause = member.get("lastHeartbeatMessage", "").rpartition(":: caused by :: ")[2].partition(", deadline was")[0]
        return Peer(State.SILENT, "it does not answer heartbeats" + (f" ({cause})" if cause else ""), 0)
    applied = member["optimeDate"].timestamp() if "optimeDate" in member else 0
    return Peer(_STATES.get(member["state"], State.SYNCING), member["stateStr"], applied)


def _set_id(config: Json | None) -> str:
    return str(dig(config, "settings", "replicaSetId", default=""))


def _write_concern(server: Server) -> Json | None:
    """The default that was set, as against the implicit one."""
    stored = server.find("config", "settings", {"_id": "ReadWriteConcernDefaults"})
    concern = dig(stored[0], "defaultWriteConcern") if stored else None
    return {key: value for key, value in concern.items() if key != "provenance"} if concern else None


def accounts(primary: Server, users: Iterable[Account], roles: Iterable[Account]) -> Accounts:
    """These, and the roles that they are granted."""

    def read(collection: str, keys: list[str]) -> dict[str, Json]:
        return {found["_id"]: found for found in primary.find("admin", collection, {"_id": {"$in": keys}})}

    granted = [grant_key(grant) for account in (*users, *roles) for grant in account.roles]
    return Accounts(
        read("system.users", [user.key for user in users]),
        read("system.roles", [*granted, *(role.key for role in roles)]),
    )


def databases(server: Server) -> list[str]:
    """The applications' own."""
    names = (found["name"] for found in server.run({"listDatabases": 1, "nameOnly": True}, seconds=30)["databases"])
    return sorted(name for name in names if name not in ("admin", "config", "local"))


def sharding(config_primary: Server) -> Sharding:
    balancer = next(iter(config_primary.find("config", "settings", {"_id": "balancer"})), {})
    return Sharding(
        draining={shard["_id"]: shard.get("draining", False) for shard in config_primary.find("config", "shards")},
        balancing=not balancer.get("stopped") and balancer.get("mode") != "off",
        window=balancer.get("activeWindow", {}),
    )
