"""Reads what Percona Backup for MongoDB keeps in the `admin` database of a cluster's home set."""

from __future__ import annotations

from collections.abc import Sequence

from ....._base.data import Json, dig
from ....._model.cluster import Cluster
from ....._model.reports import BackupReport
from ....._mongodb import contents
from ....._mongodb.server import Server
from ...manifests.contents import CONTENTS_COLLECTION
from ...plan.catalog import Catalog, Entry, Span
from ...plan.health import Standing
from ..log import ERROR, resync_progress
from ..versions import restore_obstacle

# PBM's own limit, after which it takes an agent or an operation for dead.
_STALE_SECONDS = 30
_ENDS = {"done": "done", "error": "failed", "canceled": "failed"}
_FIELDS = "name type nss status error size fcv hb last_write_ts replsets.name"


def _alive(primary: Server, collection: str) -> list[Json]:
    found = primary.find("admin", collection)
    oldest = _oldest_heartbeat(primary) if found else 0
    return [item for item in found if item["hb"].time >= oldest]


def _oldest_heartbeat(primary: Server) -> int:
    return int(primary.run({"hello": 1})["$clusterTime"]["clusterTime"].time) - _STALE_SECONDS


def state(primary: Server, cluster: Cluster) -> BackupReport:
    configs = primary.find("admin", "pbmConfig")
    done = {"status": "done", "store.name": None}
    latest = primary.find("admin", "pbmBackups", done, projection=["replsets.name"], sort=[("name", -1)], limit=1)
    agents = {
        member.pod: dig(agent, "nodes", "e") or dig(agent, "pbms", "e") or ""
        for agent in _alive(primary, "pbmAgents")
        for component in cluster.replsets
        if (member := component.member_at(agent["n"]))
    }
    return BackupReport(
        config=next((config for config in configs if not config.get("profile")), None),
        covered=frozenset(replset["name"] for backup in latest for replset in backup["replsets"]),
        agents=agents,
    )


def absent_agents(primary: Server, wanted: int) -> str:
    well = [agent for agent in _alive(primary, "pbmAgents") if dig(agent, "nodes", "ok") and dig(agent, "pbms", "ok")]
    return f"{len(well)} of {wanted} are there" if len(well) < wanted else ""


def without_storage(primary: Server) -> str:
    """The replica sets of which no agent has reached the storage, and of which PBM would therefore pick none."""
    agents = _alive(primary, "pbmAgents")
    lacking = {agent["rs"] for agent in agents} - {agent["rs"] for agent in agents if dig(agent, "stors", "ok")}
    return ", ".join(sorted(lacking))


def standing(primary: Server) -> Standing:
    storage = next(filter(None, (dig(agent, "stors", "e") for agent in _alive(primary, "pbmAgents"))), "")
    errors = primary.find("admin", "pbmLog", {"e": "pitr", "s": {"$lte": ERROR}}, sort=[("$natural", -1)], limit=1)
    return Standing(catalog(primary), storage, errors[0]["msg"] if errors else "", outdated(primary))


def outdated(primary: Server) -> str:
    return restore_obstacle(agent.get("v", "") for agent in _alive(primary, "pbmAgents"))


def replace_config(primary: Server, config: Json) -> None:
    main = {key: value for key, value in config.items() if key != "_id"}
    update = {"q": {"profile": None}, "u": main, "upsert": True}
    primary.run({"update": "pbmConfig", "updates": [update], "writeConcern": {"w": "majority"}}, seconds=30)


def replace_records(primary: Server, records: Sequence[Json]) -> None:
    forget(primary, CONTENTS_COLLECTION)
    contents.insert(primary, "admin", CONTENTS_COLLECTION, list(records))


def copy_catalog(primary: Server, throwaway: Server) -> None:
    """With the settings that it goes with, but for the saving of the oplog."""
    (config,) = primary.find("admin", "pbmConfig", {"profile": None})
    forget(throwaway, "pbmBackups", "pbmPITRChunks")
    contents.insert(throwaway, "admin", "pbmBackups", primary.find("admin", "pbmBackups", {"status": "done"}))
    contents.insert(throwaway, "admin", "pbmPITRChunks", primary.find("admin", "pbmPITRChunks"))
    replace_config(throwaway, config | {"pitr": {"enabled": False}})


def operation(primary: Server) -> str:
    """The backup or restore that is running, whoever started it."""
    return next((lock["type"] for lock in _alive(primary, "pbmLock") if lock["type"] in ("backup", "restore")), "")


def dumped(primary: Server) -> list[tuple[str, str]]:
    """The replica sets and namespaces that the running backup has finished."""
    running = [lock["opid"] for lock in _alive(primary, "pbmLock") if lock["type"] == "backup"]
    entries = primary.find("admin", "pbmLog", {"opid": {"$in": running}, "msg": {"$regex": "^dump collection"}})
    return [(entry["rs"], entry["msg"].partition('"')[2].rpartition('"')[0]) for entry in entries]


def last_resync(primary: Server) -> str:
    commands = primary.find("admin", "pbmCmd", {"cmd": "resync"}, sort=[("$natural", -1)], limit=1)
    return str(commands[0]["_id"]) if commands else ""


def resync_obstacle(primary: Server, operation_id: str) -> str:
    obstacle = resync_progress(primary.find("admin", "pbmLog", {"opid": operation_id}))
    return obstacle or ("it is ending its resync" if _alive(primary, "pbmLock") else "")


def slicers(primary: Server) -> str:
    """The members that are saving the oplog."""
    return ", ".join(lock["node"] for lock in _alive(primary, "pbmLockOp") if lock["type"] == "pitr")


def catalog(primary: Server, profile: str | None = None) -> Catalog:
    oldest = _oldest_heartbeat(primary)
    found = primary.find("admin", "pbmBackups", {"store.name": profile}, projection=_FIELDS.split())
    oplog: dict[str, list[Span]] = {}
    for chunk in [] if profile else primary.find("admin", "pbmPITRChunks", projection=["rs", "start_ts", "end_ts"]):
        oplog.setdefault(chunk["rs"], []).append((chunk["start_ts"].time, chunk["end_ts"].time))
    return Catalog([_entry(backup, oldest) for backup in found], oplog)


def _entry(backup: Json, oldest_heartbeat: int) -> Entry:
    abandoned = backup["status"] not in _ENDS and backup["hb"].time < oldest_heartbeat
    return Entry(
        name=backup["name"],
        state="failed" if abandoned else _ENDS.get(backup["status"], "running"),
        size=backup["size"],
        time=backup["last_write_ts"].time if backup["status"] == "done" else None,
        problem="its agent stopped" if abandoned else backup.get("error", ""),
        kind="selective" if backup.get("nss") else backup["type"],
        replsets=tuple(replset["name"] for replset in backup.get("replsets") or []),
        compatibility=backup.get("fcv", ""),
    )


def forget(primary: Server, *collections: str) -> None:
    """A resync fills the lists again from the storage."""
    for collection in collections:
        primary.run(
            {"delete": collection, "deletes": [{"q": {}, "limit": 0}], "writeConcern": {"w": "majority"}}, seconds=30
        )
