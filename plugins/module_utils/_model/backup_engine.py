"""What every plan must know of a backup engine. What a run must know is in the engine's driver."""

from __future__ import annotations

from abc import ABC, abstractmethod

from .._base.data import Json
from .cluster import Cluster
from .kubernetes.objects import Objects
from .record import Record
from .reports import BackupReport
from .spec import Backup, Store
from .steps import Step


class BackupEngine(ABC):
    name: str
    script: str  # What its Jobs run.
    # Agents beside the members do the work, and mount the storage. A Job then only asks them.
    has_agents: bool

    @abstractmethod
    def default_image(self, cluster: Cluster) -> str: ...

    @abstractmethod
    def check(self, cluster: Cluster, backup: Backup) -> None:
        """Refuses settings that it cannot serve."""

    @abstractmethod
    def check_restore(self, source: Store | None, to_a_time: bool, may_write_there: bool) -> None:
        """Refuses a restore that it cannot do. `source` is a storage other than the cluster's own."""

    @abstractmethod
    def rights(self, cluster: Cluster, restoring: bool) -> tuple[list[str], list[Json]]:
        """The built-in roles and the privileges of its user."""

    @abstractmethod
    def plan(
        self, objects: Objects, cluster: Cluster, backup: Backup, seen: BackupReport, restarts: bool
    ) -> list[Step]:
        """Sets it going, once the members run. `restarts` says that earlier steps will have replaced or added some."""

    @abstractmethod
    def plan_removal(self, record: Record) -> list[Step]:
        """Clears what it has left in a cluster that no longer uses it."""
