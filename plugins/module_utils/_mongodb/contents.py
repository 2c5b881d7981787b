"""What a server holds, how much room it has, and the commands that replace a part of it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import suppress

from .._base.data import Json, dig
from . import inspect
from .server import CommandError, Server

_MAJORITY = {"writeConcern": {"w": "majority"}}
_BUCKETS = "system.buckets."
_RESERVE = "indexBuildMinAvailableDiskSpaceMB"


def names(server: Server, database: str) -> list[str]:
    return [info["name"] for info in server.collections(database) if not info["name"].startswith("system.")]


def _holder(name: str, kind: str) -> str:
    return _BUCKETS + name if kind == "timeseries" else name


def describe(server: Server, database: str) -> Iterator[Json]:
    """As a backup records each collection."""
    for info in server.collections(database):
        name, kind = info["name"], info["type"]
        if name.startswith("system."):
            continue
        found = {"db": database, "name": name, "kind": kind, "validated": "validator" in info["options"]}
        if kind != "view":
            stats = server.run({"collStats": _holder(name, kind)}, database, 60)
            indexes = server.run({"listIndexes": name}, database, 60)["cursor"]["firstBatch"]
            found |= {
                "capped": bool(info["options"].get("capped")),
                "count": server.run({"count": _holder(name, kind)}, database, 60)["n"],
                "size": int(stats["size"]),
                "stored": int(stats["storageSize"]),
                "indexed": int(stats["totalIndexSize"]),
                "indexes": [
                    {"name": one["name"], "fields": list(one["key"]), "unique": bool(one.get("unique"))}
                    for one in indexes
                ],
            }
        yield found


def faults(server: Server, database: str, name: str, seconds: float) -> list[str]:
    """It locks the collection. A document that breaks a validator is only a warning to it."""
    reply = server.run({"validate": name, "full": True}, database, seconds)
    return [] if reply["valid"] else list(reply["errors"]) or ["it is not valid"]


def users(primary: Server) -> list[str]:
    return sorted(
        f"{one['user']}@{one['db']}" for one in primary.find("admin", "system.users", projection=["user", "db"])
    )


def sizes(server: Server) -> dict[str, int]:
    """On disk, by database."""
    return {one["name"]: int(one["sizeOnDisk"]) for one in server.run({"listDatabases": 1}, seconds=60)["databases"]}


def data_size(server: Server) -> int:
    """Of the applications' documents, uncompressed."""
    return sum(int(server.run({"dbStats": 1}, name, 15).get("dataSize", 0)) for name in inspect.databases(server))


def collection_sizes(server: Server) -> Iterator[tuple[str, int, int]]:
    """Each namespace that holds documents, with their count and their uncompressed size."""
    for database in inspect.databases(server):
        for info in server.collections(database):
            if info["type"] == "collection":
                stats = server.run({"collStats": info["name"]}, database, 15)
                count = stats.get("count", dig(stats, "timeseries", "bucketCount", default=0))
                yield f"{database}.{info['name']}", int(count), int(stats.get("size", 0))


def cursors(server: Server, user: str) -> dict[str, int]:
    """How many documents this user of `admin` has read from each namespace that it has open."""
    session = {"lsid.uid": hashlib.sha256(f"{user}@admin".encode()).digest()}
    found = server.operations(session | {"cursor.nDocsReturned": {"$exists": True}}, idleCursors=True)
    return {one.get("ns", ""): int(one["cursor"]["nDocsReturned"]) for one in found}


def space(server: Server) -> Json:
    disk, oplog = server.run({"dbStats": 1}, "local", 30), server.run({"collStats": "oplog.rs"}, "local", 30)
    engine = server.run({"serverStatus": 1, "metrics": 0, "wiredTiger": 0}, seconds=30)["storageEngine"]
    reserve = 0
    with suppress(CommandError):  # Early releases of 7.0 ask for none.
        reserve = server.run({"getParameter": 1, _RESERVE: 1})[_RESERVE]
    return {
        "total": int(disk["fsTotalSize"]),
        "free": int(disk["fsTotalSize"] - disk["fsUsedSize"]),
        "oplog_growth": max(0, int(oplog["maxSize"] - oplog["size"])),
        "reserve": reserve * 1024**2,
        "dropping": bool(dig(engine, "dropPendingIdents")),
    }


def work_done(server: Server) -> int | None:
    """A count of the operations on applications' data. None while an index is being built."""
    if server.operations({"active": True, "command.createIndexes": {"$exists": True}}):
        return None
    totals = server.run({"top": 1}, seconds=30)["totals"]
    ours = ("admin.", "config.", "local.", "note")
    return sum(int(usage["total"]["count"]) for name, usage in totals.items() if name and not name.startswith(ours))


def waive_reserve(server: Server) -> None:
    with suppress(CommandError):
        server.run({"setParameter": 1, _RESERVE: 0})


def drop_collection(server: Server, database: str, name: str, seconds: float) -> None:
    server.run({"drop": name, **_MAJORITY}, database, seconds)


def insert(primary: Server, database: str, collection: str, documents: list[Json]) -> None:
    for start in range(0, len(documents), 500):
        reply = primary.run(
            {"insert": collection, "documents": documents[start : start + 500], **_MAJORITY}, database, 60
        )
        for error in reply.get("writeErrors", []):
            raise CommandError(f"{primary.pod} refused a write to {database}.{collection}", error["code"])
