"""Empties a shard, for as long as that makes progress."""

from __future__ import annotations

import time
from contextlib import suppress

from ...._base.data import Json, counted
from ...._base.errors import Failure, Stale, Transient
from ...._base.quantity import duration
from ...._engine.cluster_run import ClusterRun
from ...._engine.deadlines import Deadline
from ...._model.component import Component
from ...._model.progress import how_far
from ...._mongodb import contents, sharding
from ...._mongodb.server import Server
from ..plan import MEND_FIRST, unready_members

# MongoDB takes this long over moving any collection, however small.
_SHORTEST_MOVE_SECONDS = 300


def drain(run: ClusterRun, shard: str) -> None:
    seen: set[str] = set()
    targets: dict[str, str] = {}
    deadline, obstacle, first = Deadline(run.timeout), "", _held_bytes(run, shard)
    while not deadline.expired:
        try:
            router = run.servers.router(run.look())
            status = sharding.drain(router, shard)
            if status["state"] == "completed":
                return
            if "remaining" in status:  # The reply that starts the draining counts nothing.
                report = f"shard {shard} still holds {_holdings(status)}{sharding.move_progress(router)}"
                if report not in seen:
                    seen.add(report)
                    run.say(report)
                    obstacle = ""
                    deadline.extend()
                deadline.seconds = run.timeout + (_SHORTEST_MOVE_SECONDS if status.get("collectionsToMove") else 0)
                if first is not None and deadline.news_is_due() and (held := _held_bytes(run, shard)) is not None:
                    waits = _SHORTEST_MOVE_SECONDS * status["remaining"].get("collectionsToMove", 0)
                    moved = how_far(first - held, first, deadline.elapsed, waits) or "what little it had"
                    run.say(f"the drain of shard {shard} has taken {duration(deadline.elapsed)}: moved {moved}")
                _move_next(run, router, status, targets)
        except Stale:
            raise
        except Transient as error:
            obstacle = f" The last answer: {error}."
        time.sleep(1)
    raise Failure(
        f"Shard {shard} made no progress for {deadline.seconds} s, and goes on draining.{obstacle} "
        + _advice(run, shard)
    )


def _component(run: ClusterRun, shard: str) -> Component:
    return next(one for one in run.cluster.components if one.set_name == shard)


def _advice(run: ClusterRun, shard: str) -> str:
    usual = "for jumbo chunks, zones that only it serves, and the balancer's window. Then run again."
    if unready := unready_members(run.look(), run.cluster, _component(run, shard)):
        return f"These pods are not ready: {', '.join(unready)}. {MEND_FIRST} If that is not the cause, look {usual}"
    return f"Look {usual}"


def _held_bytes(run: ClusterRun, shard: str) -> int | None:
    with suppress(Failure):
        objects, component = run.look(), _component(run, shard)
        orphaned = sharding.orphaned_bytes(run.servers.router(objects), shard)
        return contents.data_size(run.servers.primary(objects, component)) - orphaned
    return None


def _holdings(status: Json) -> str:
    collections = status["remaining"].get("collectionsToMove", 0)
    return (
        f"{counted(status['remaining']['chunks'], 'chunk')}, {counted(collections, 'unsharded collection')} "
        f"and {counted(status['remaining']['dbs'], 'database')}"
    )


def _move_next(run: ClusterRun, router: Server, status: Json, targets: dict[str, str]) -> None:
    """Collections first: they move online, which they would not along with their database."""
    collections = status.get("collectionsToMove", [])
    databases = [] if status["remaining"]["chunks"] else status.get("dbsToMove", [])
    for name in (collections or databases)[:1]:
        # Asking again for the same target joins a move that outlasted the last request.
        if name not in targets:
            targets[name] = _emptiest(run, router)
            run.say(f"move {'collection' if collections else 'database'} {name} to shard {targets[name]}")
        (sharding.move_collection if collections else sharding.move_primary)(router, name, targets[name])


def _emptiest(run: ClusterRun, router: Server) -> str:
    sizes = {component.set_name: 0 for component in run.cluster.shards}
    for database in router.run({"listDatabases": 1}, seconds=60)["databases"]:
        for shard in sizes.keys() & database["shards"].keys():
            sizes[shard] += database["shards"][shard]
    return min(sizes, key=sizes.__getitem__)
