"""Restores a backup into a throwaway cluster, which shows whether it restores, and what it holds."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from ...._base.errors import Refusal
from ...._engine.cluster_run import ClusterRun
from ...._model.spec import Backup, Store
from ...._model.steps import Step
from ...._mongodb import contents, inspect
from ..manifests.throwaway import DRILL, THROWAWAY_USER
from ..plan.catalog import Catalog, Entry, choose, renamed_replsets
from ..plan.contents import Collection, Contents, read_contents, size_of
from ..plan.restore import UseThrowaway, restore_arguments, restored_title
from ..plan.room import loads, shortages
from ..plan.store import place_of
from ..spec.restore import Restore
from .drivers import driver_of
from .room import disk_of
from .throwaway import Throwaway, throwaway_cluster


@dataclass(frozen=True)
class Trial:
    throwaway: Throwaway
    entry: Entry
    recorded: Contents | None
    found: Contents
    seconds: float  # Of the restore alone.


def chosen(run: ClusterRun, backup: Backup, request: Restore, catalog: Catalog) -> Entry:
    own_since = "" if request.source else run.record().own_since
    entry = choose(catalog, request, place_of(request.source or backup.store), own_since)
    renamed_replsets(entry, [component.name for component in run.cluster.replsets])
    run.task.result["backup"] = entry.name
    newer = [other.name for other in catalog.entries if other.name > entry.name]
    if newer and not (request.name or request.time):
        run.task.warnings.append(f"Newer than backup {entry.name}, but not whole: {', '.join(newer)}.")
    return entry


def recorded_contents(
    run: ClusterRun, backup: Backup, store: Store, name: str, checking: Step, verify: Callable[[], list[str]]
) -> Contents | None:
    """On a volume, they are what `verify` returns once the checksums have held."""
    lines = run.ask(checking, verify) if store.is_volume else driver_of(run, backup).recorded(store, name)
    return read_contents(lines, [component.name for component in run.cluster.replsets])


@contextmanager
def trial(run: ClusterRun, backup: Backup, request: Restore, task: str) -> Iterator[Trial]:
    driver, store = driver_of(run, backup), request.source or backup.store
    # If the latest turns out to be damaged, an older one must not take its place unasked.
    if not request.source and (known := driver.known_catalog(backup, insist=task != DRILL)):
        request = replace(request, name=chosen(run, backup, request, known).name)
    with throwaway_cluster(run, backup, task, store, driver.throwaway_files(store), bool(request.moves)) as throwaway:
        reading = UseThrowaway(f"read the backups in {place_of(store)} from there")
        catalog = run.ask(reading, lambda: driver.open_in(throwaway, backup, request))
        entry = chosen(run, backup, request, catalog)
        for newer in catalog.entries if task == DRILL and not (request.name or request.time) else ():
            if newer.name > entry.name and newer.problem:
                raise Refusal(f"Backup {newer.name}, the latest, is not whole: {newer.problem}.")
        checking = UseThrowaway(f"check the checksums of backup {entry.name}")
        verify = partial(throwaway.run, "verify", entry.name)
        recorded = recorded_contents(run, backup, store, entry.name, checking, verify)
        if "room" not in request.skip and not driver.selects(request):
            _require_room(run, throwaway, entry, recorded)
        arguments = [*restore_arguments(run.cluster, entry, request, recorded), *driver.selects(request)]
        started = time.monotonic()
        restoring = UseThrowaway(f"restore {restored_title(entry.name, request)} there")
        run.do(restoring, partial(throwaway.restore, arguments, 0 if driver.selects(request) else size_of(recorded)))
        seconds = time.monotonic() - started
        found = run.ask(UseThrowaway("measure what came back"), lambda: _measure(run, throwaway))
        yield Trial(throwaway, entry, recorded, found, seconds)


def _require_room(run: ClusterRun, throwaway: Throwaway, entry: Entry, recorded: Contents | None) -> None:
    shards = [component.name for component in run.cluster.shards]
    disks = [run.persist(disk_of, throwaway.members[name], f"Its replset {name}", name, ()) for name in shards]
    if short := shortages(disks, loads(recorded, shards, entry.size)):
        advice = "Its volumes are as large as the members' own, or as mongodb_backup.throwaway.size."
        raise Refusal("\n".join([f"Backup {entry.name} does not fit the throwaway cluster.", *short, advice]))


def _measure(run: ClusterRun, throwaway: Throwaway) -> Contents:
    found = []
    for component in run.cluster.shards:
        member = throwaway.members[component.name]
        member.run({"fsync": 1}, seconds=600)  # Sizes on disk are those of the last checkpoint.
        for database in inspect.databases(member):
            found += [Collection(component.name, **one) for one in contents.describe(member, database)]
    return Contents(found, [user for user in contents.users(throwaway.home) if user != f"{THROWAWAY_USER}@admin"])
