"""Finds the backup that a restore asks for, and proves it whole. No data is touched here."""

from __future__ import annotations

from dataclasses import replace

from ...._base.errors import Refusal, Transient
from ...._engine.cluster_run import ClusterRun
from ...._engine.waiting import wait_until_clear
from ...._model.record import read_record
from ...._model.reports import current_primary
from ...._model.spec import Backup, Component, Store
from ...._model.versions import series
from ...._mongodb.server import Server
from ..manifests.jobs import own_folder
from ..plan.backups import place_of
from ..plan.catalog import Catalog, Entry, choose, renamed_replsets
from ..plan.pbm import config_stamp, storage_config
from ..spec.restore import Restore
from .backups import ask_pbm, await_agents, configure, home_primary, read_catalog, resynced
from .jobs import Jobs
from .pbm_collections import catalog, forget, slicers


def known_entry(run: ClusterRun, backup: Backup, request: Restore) -> Entry | None:
    """What can be told without a Job, and so before any write."""
    # After a killed restore, PBM's list may be another storage's.
    listed = read_record(run.look(), run.cluster).data.get("backup-config") == config_stamp(backup)
    if request.source or not backup.uses_pbm or not listed:
        return None
    return _choose(run, backup, request, read_catalog(run, backup))


def checked_entry(run: ClusterRun, backup: Backup, request: Restore) -> Entry:
    source = request.source
    # If the latest turns out to be damaged, an older one must not take its place unasked.
    if known := known_entry(run, backup, request):
        request = replace(request, name=known.name)
    run.do(f"read the backups in {place_of(source or backup.store)}")
    if backup.uses_pbm:
        # A logical restore is the primaries' work.
        await_agents(run, [run.persist(_primary_pod, run, component) for component in run.cluster.replsets])
        configure(run, backup, slicing=False, resync=source is None)
    if backup.uses_pbm and source:
        catalog = _open_source(run, backup, source, with_oplog=request.time is not None)
    else:
        catalog = read_catalog(run, backup, source)
    entry = _choose(run, backup, request, catalog)
    if not (request.name or request.time) and (newer := [e.name for e in catalog.entries if e.name > entry.name]):
        run.task.warnings.append(f"Newer than backup {entry.name}, but not whole: {', '.join(newer)}.")
    if (source or backup.store).is_volume:
        run.do(f"check the checksums of backup {entry.name}")
        if backup.uses_pbm:
            Jobs(run, backup).run("verify", entry.name, _import_folder(backup) if source else own_folder(backup))
        else:
            Jobs(run, backup).run("verify", entry.name, source=source)
    return entry


def _primary_pod(run: ClusterRun, component: Component) -> str:
    return run.servers.primary(run.look(), component).pod


def _import_folder(backup: Backup) -> str:
    return f"{own_folder(backup)}.import"


def _open_source(run: ClusterRun, backup: Backup, source: Store, with_oplog: bool) -> Catalog:
    wait_until_clear(run, lambda: slicers(home_primary(run)), "PBM to stop saving the oplog")
    imported = {"type": "filesystem", "filesystem": {"path": _import_folder(backup)}}
    config = {"storage": imported if source.is_volume else storage_config(run.look(), source)}
    run.note({"backup-config": "source"})
    # PBM knows a backup by its time alone, which clusters on one schedule share.
    ask_pbm(run, lambda primary: _forget_backups(run, primary))
    command = "open_as_main" if with_oplog else "open_as_profile"
    resynced(run, lambda: Jobs(run, backup).run(command, source=source, config=config))
    return ask_pbm(run, lambda primary: catalog(primary, None if with_oplog else "source"))


def _forget_backups(run: ClusterRun, primary: Server) -> None:
    run.require_lock()
    forget(primary, "pbmBackups")


def _choose(run: ClusterRun, backup: Backup, request: Restore, catalog: Catalog) -> Entry:
    cluster = run.cluster
    own_since = "" if request.source else read_record(run.look(), cluster).own_since
    entry = choose(catalog, request, place_of(request.source or backup.store), own_since)
    renamed_replsets(entry, [component.name for component in cluster.replsets])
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
