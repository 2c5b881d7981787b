"""MongoDB's own mongodump and mongorestore, as plans see them."""

from __future__ import annotations

from ...._base.data import Json
from ...._base.errors import InputError
from ...._model.backup_engine import BackupEngine
from ...._model.cluster import Cluster
from ...._model.kubernetes.objects import Objects
from ...._model.record import Record
from ...._model.reports import BackupReport
from ...._model.spec import Backup, Store
from ...._model.steps import Step
from .script import SCRIPT


class Mongodump(BackupEngine):
    name, script, has_agents = "mongodump", SCRIPT, False

    def default_image(self, cluster: Cluster) -> str:
        return cluster.image

    def check(self, cluster: Cluster, backup: Backup) -> None:
        if cluster.sharded:
            raise InputError(
                "mongodb_backup.engine", "mongodump cannot back up shards at one moment. Use the engine pbm."
            )
        if not backup.store.is_volume:
            raise InputError(backup.store.path, "mongodump writes to a volume only. Use one, or the engine pbm.")
        if backup.pitr_seconds:
            raise InputError("mongodb_backup.pitr", "mongodump has no point-in-time recovery. Use the engine pbm.")

    def check_restore(self, source: Store | None, to_a_time: bool, may_write_there: bool) -> None:
        if to_a_time:
            raise InputError(
                "mongodb_restore_time", "mongodump has no point-in-time recovery. That needs the engine pbm."
            )
        if source and not source.is_volume:
            raise InputError(source.path, "mongodump reads from a volume only. That storage needs the engine pbm.")

    def rights(self, cluster: Cluster, restoring: bool) -> tuple[list[str], list[Json]]:
        return ["backup"], []

    def plan(
        self, objects: Objects, cluster: Cluster, backup: Backup, seen: BackupReport, restarts: bool
    ) -> list[Step]:
        return []

    def plan_removal(self, record: Record) -> list[Step]:
        return []
