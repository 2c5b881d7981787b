"""Finds the backup that a whole restore asks for, and proves that it is whole and fits. No data is touched here."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...._base.errors import Refusal, Transient
from ...._engine.cluster_run import ClusterRun
from ...._model.reports import current_primary
from ...._model.spec import Backup
from ...._model.versions import series
from ..manifests.throwaway import REHEARSAL
from ..plan.catalog import Entry
from ..plan.contents import Contents, trimmed
from ..plan.restore import doubt
from ..plan.room import Load, loads
from ..plan.store import RunJob, place_of
from ..spec.restore import Restore
from .drivers import driver_of
from .room import require_room
from .trial import chosen, recorded_contents, trial


@dataclass(frozen=True)
class Checked:
    entry: Entry
    contents: Contents | None
    loads: dict[str, Load]  # Empty if the check of room was skipped.


def known_entry(run: ClusterRun, backup: Backup, request: Restore) -> Entry | None:
    """What can be told without a Job, and so before any write."""
    driver = driver_of(run, backup)
    if not request.moves:  # A part is restored by the throwaway cluster's own agents.
        driver.require_restores()
    if request.source or not (catalog := driver.known_catalog(backup)):
        return None
    entry = chosen(run, backup, request, catalog)
    require_compatible(run, entry.name, entry.compatibility)
    return entry


def check(run: ClusterRun, backup: Backup, request: Restore) -> Checked:
    driver, store = driver_of(run, backup), request.source or backup.store
    # If the latest turns out to be damaged, an older one must not take its place unasked.
    if known := known_entry(run, backup, request):
        request = replace(request, name=known.name)
    reading = RunJob(f"read the backups in {place_of(store)}", ("list", place_of(store)))
    entry = chosen(run, backup, request, run.ask(reading, lambda: driver.open(backup, request)))
    checking = RunJob(f"check the checksums of backup {entry.name}", ("verify", entry.name))
    contents = recorded_contents(
        run, backup, store, entry.name, checking, lambda: driver.verify(backup, request, entry.name)
    )
    require_compatible(run, entry.name, entry.compatibility or (contents.compatibility if contents else ""))
    run.task.warnings += trimmed(contents, ())
    reason = doubt(store, request, contents)
    if reason and "rehearsal" not in request.skip:
        _fitting(run, request, entry, contents)  # What is known already spares a long rehearsal.
        run.say(f"rehearse the restore, because {reason}")
        with trial(run, backup, replace(request, name=entry.name), REHEARSAL) as tried:
            contents = tried.found
    elif reason:
        run.task.warnings.append(f"The rehearsal is skipped, and the restore may fail after the drop: {reason}.")
    return Checked(entry, contents, _fitting(run, request, entry, contents))


def _fitting(run: ClusterRun, request: Restore, entry: Entry, contents: Contents | None) -> dict[str, Load]:
    if "room" in request.skip:
        return {}
    needed = loads(contents, [component.name for component in run.cluster.shards], entry.size)
    require_room(run, needed, None)
    return needed


def require_compatible(run: ClusterRun, backup: str, compatibility: str) -> None:
    if compatibility and series(compatibility) > series(present := run.persist(_compatibility, run)):
        raise Refusal(
            f"Backup {backup} has the feature compatibility version {compatibility}, and the cluster "
            f"only {present}. Upgrade the cluster first."
        )


def _compatibility(run: ClusterRun) -> str:
    home = run.cluster.home
    reports = run.servers.reports(run.look(), [home], thorough=True)[home.name]
    if not (primary := current_primary(reports)):
        raise Transient(f"{home.service} has no primary")
    return str(reports[primary].compatibility["version"])
