"""Finds the backup that a restore asks for, and proves it whole. No data is touched here."""

from __future__ import annotations

from dataclasses import replace

from ...._base.errors import Refusal, Transient
from ...._engine.cluster_run import ClusterRun
from ...._model.reports import current_primary
from ...._model.spec import Backup
from ...._model.versions import series
from ..plan.catalog import Catalog, Entry, choose, renamed_replsets
from ..plan.store import RunJob, place_of
from ..spec.restore import Restore
from .drivers import driver_of


def known_entry(run: ClusterRun, backup: Backup, request: Restore) -> Entry | None:
    """What can be told without a Job, and so before any write."""
    catalog = None if request.source else driver_of(run, backup).known_catalog(backup)
    return _choose(run, backup, request, catalog) if catalog else None


def checked_entry(run: ClusterRun, backup: Backup, request: Restore) -> Entry:
    driver, store = driver_of(run, backup), request.source or backup.store
    # If the latest turns out to be damaged, an older one must not take its place unasked.
    if known := known_entry(run, backup, request):
        request = replace(request, name=known.name)
    opened: list[Catalog] = []
    reading = RunJob(f"read the backups in {place_of(store)}", ("list", place_of(store)))
    run.do(reading, lambda: opened.append(driver.open(backup, request)))
    entry = _choose(run, backup, request, opened[-1])
    if not (request.name or request.time) and (newer := [e.name for e in opened[-1].entries if e.name > entry.name]):
        run.task.warnings.append(f"Newer than backup {entry.name}, but not whole: {', '.join(newer)}.")
    if store.is_volume:
        checking = RunJob(f"check the checksums of backup {entry.name}", ("verify", entry.name))
        run.do(checking, lambda: driver.verify(backup, request, entry.name))
    return entry


def _choose(run: ClusterRun, backup: Backup, request: Restore, catalog: Catalog) -> Entry:
    own_since = "" if request.source else run.record().own_since
    entry = choose(catalog, request, place_of(request.source or backup.store), own_since)
    renamed_replsets(entry, [component.name for component in run.cluster.replsets])
    present = run.persist(_compatibility, run)
    if entry.compatibility and series(entry.compatibility) > series(present):
        raise Refusal(
            f"Backup {entry.name} has the feature compatibility version {entry.compatibility}, and the cluster "
            f"only {present}. Upgrade the cluster first."
        )
    return entry


def _compatibility(run: ClusterRun) -> str:
    home = run.cluster.home
    reports = run.servers.reports(run.look(), [home], thorough=True)[home.name]
    if not (primary := current_primary(reports)):
        raise Transient(f"{home.service} has no primary")
    return str(reports[primary].compatibility["version"])
