"""Backs up what a restore is about to replace."""

from __future__ import annotations

from ...._base.errors import Failure
from ...._engine.cluster_run import ClusterRun
from ...._model.spec import Backup
from ..plan.way_back import way_back_step
from ..spec.restore import Restore
from ..spec.store import way_back_store
from .drivers import driver_of


def take_way_back(run: ClusterRun, backup: Backup, request: Restore) -> str:
    """Its name."""
    # The one that is being restored may be the oldest.
    prunes = request.source is None or request.source.folder != way_back_store(backup.store).folder

    def take() -> str:
        name, *left = driver_of(run, backup).take_way_back(backup, prunes)
        run.note(ways_back=tuple(sorted({name, *left, *(() if prunes else run.record().ways_back)})))
        return name

    try:
        name = run.ask(way_back_step(backup), take)
    except Failure as failure:
        raise Failure(f"{failure}\nTo restore with no way back, set mongodb_restore_skip=way_back.") from failure
    run.say(f"the way back is backup {name}")
    return name
