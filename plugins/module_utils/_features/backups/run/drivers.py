"""The driver of each engine."""

from __future__ import annotations

from ...._engine.cluster_run import ClusterRun
from ...._model.spec import Backup
from ..mongodump.engine import Mongodump
from ..mongodump.run import MongodumpDriver
from ..pbm.engine import Pbm
from ..pbm.run.driver import PbmDriver
from .driver import Driver

DRIVERS: dict[str, type[Driver]] = {Pbm.name: PbmDriver, Mongodump.name: MongodumpDriver}


def driver_of(run: ClusterRun, backup: Backup) -> Driver:
    return DRIVERS[backup.engine.name](run)
