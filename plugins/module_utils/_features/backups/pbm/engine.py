"""Percona Backup for MongoDB, as plans see it."""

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
from .plan import ForgetPbm, plan_agents
from .script import SCRIPT


class Pbm(BackupEngine):
    name, script, has_agents = "pbm", SCRIPT, True

    def default_image(self, cluster: Cluster) -> str:
        return cluster.default_image("mongodb_backup.image")

    def check(self, cluster: Cluster, backup: Backup) -> None:
        """It serves every layout and storage."""

    def check_restore(self, source: Store | None, to_a_time: bool, may_write_there: bool) -> None:
        if source and to_a_time and not source.is_volume and not may_write_there:
            raise InputError(
                "mongodb_restore_source",
                "PBM cannot read the oplog in another object storage without rewriting the file .pbm.init there. It "
                "changes no backup. Set rewrite_marker: true to allow that, or restore a backup by its name.",
            )

    def rights(self, cluster: Cluster, restoring: bool) -> tuple[list[str], list[Json]]:
        """It can write to the data only for as long as a restore lasts."""
        roles = ["backup", "clusterMonitor", "readWrite", *(["restore"] if restoring else [])]
        privileges: list[Json] = []
        if cluster.sharded:  # To read each shard by itself, and to stop the balancer.
            roles.append("directShardOperations")
            privileges.append({"resource": {"cluster": True}, "actions": ["internal"]})
        if restoring:  # To replay the oplog.
            privileges.append({"resource": {"anyResource": True}, "actions": ["anyAction"]})
        return roles, privileges

    def plan(
        self, objects: Objects, cluster: Cluster, backup: Backup, seen: BackupReport, restarts: bool
    ) -> list[Step]:
        return plan_agents(objects, cluster, backup, seen, restarts)

    def plan_removal(self, record: Record) -> list[Step]:
        forget = ForgetPbm("clear PBM's settings and credentials from MongoDB; its backups stay in their storage")
        return [forget, *record.note("record that PBM is off", backup_config="")] if record.backup_config else []
