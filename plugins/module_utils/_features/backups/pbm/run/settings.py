"""Gives PBM its settings, and takes back those that its storage refuses."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ....._base.data import Json
from ....._base.errors import Failure, Transient
from ....._engine.cluster_run import ClusterRun
from ....._model.spec import Backup
from ....._mongodb.server import Server
from ...run.jobs import Jobs
from ..log import ResyncRaced
from ..plan import (
    config_stamp,
    is_configured,
)
from . import collections


def home_primary(run: ClusterRun) -> Server:
    return run.servers.primary(run.look(), run.cluster.home)


def configure(run: ClusterRun, backup: Backup, config: Json, resync: bool = False) -> None:
    """A resync renews the credentials kept with each backup, and marks one that lacks a file as failed."""
    jobs, seen = Jobs(run, backup), run.persist(lambda: collections.state(home_primary(run), run.cluster))
    # Not for the oplog's switch alone: it also makes PBM forget its restores, across which no oplog may be saved.
    resync = resync or not is_configured(run.look(), backup, run.record(), seen, storage_only=True)
    working = run.record().backup_config
    # Until it is known to work, so that the next run does not take a failed attempt for done.
    run.note(backup_config="unknown")

    def load() -> None:
        if not resynced(run, lambda: jobs.run("configure", config=config)) and resync:
            resynced(run, lambda: jobs.run("resync"))

    try:
        run.persist(load)  # Here, where the working settings are still known.
    except Failure as failure:
        if seen.config and working not in ("", "unknown", "source"):
            raise Failure(f"{failure}\n{_put_back(run, jobs, seen.config, working)}") from failure
        raise
    run.note(backup_config=config_stamp(backup))


def _put_back(run: ClusterRun, jobs: Jobs, config: Json, stamp: str) -> str:
    """So that backups and the saving of the oplog go on. It says how that went."""
    try:
        run.persist(lambda: collections.replace_config(home_primary(run), config))
        resynced(run, lambda: jobs.run("resync"))
    except Failure:
        return "PBM's earlier settings do not work either, so no backup is being taken."
    run.note(backup_config=stamp)
    return "PBM's earlier settings are back, and its backups go on."


def resynced(run: ClusterRun, command: Callable[[], object], primary: Callable[[], Server] | None = None) -> bool:
    """Runs a command of PBM's, and waits for the resync that it starts, if it starts one."""
    server = primary or partial(home_primary, run)
    before = run.persist(lambda: collections.last_resync(server()))
    command()
    started = run.persist(lambda: collections.last_resync(server()))
    if started != before:
        try:
            run.wait(lambda: collections.resync_obstacle(server(), started), "PBM")
        except ResyncRaced as race:  # The step is taken again.
            raise Transient("PBM saved a piece of the oplog while it was reading its storage") from race
    return started != before
