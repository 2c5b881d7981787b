"""What a run must know of a backup engine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from ...._engine.cluster_run import ClusterRun
from ...._model.kubernetes.objects import Objects
from ...._model.reports import BackupReport
from ...._model.spec import Backup, Store
from ...._model.steps import Step
from ...._mongodb.server import Server
from ..plan.catalog import Catalog
from ..plan.health import Standing
from ..spec.restore import Restore
from .gauges import BackupGauge
from .jobs import Jobs
from .throwaway import Throwaway


class Driver(ABC):
    """The defaults suit an engine whose Jobs do all the work, and that keeps nothing in MongoDB."""

    steps: tuple[type[Step], ...] = ()  # Those of its own plans.

    def __init__(self, run: ClusterRun) -> None:
        self.run = run

    def observe(self, primary: Callable[[], Server]) -> BackupReport:
        """`primary` is that of the cluster's home set."""
        return BackupReport()

    def perform(self, step: Step) -> None:
        raise TypeError(f"not a step of this engine: {step.text}")

    def require_ready(self, objects: Objects, backup: Backup) -> None:  # noqa: B027
        """Refuses a backup that would not go where the inventory says."""

    def require_restores(self) -> None:  # noqa: B027
        """Refuses a restore that its programs could not carry out."""

    @abstractmethod
    def running(self, objects: Objects) -> str:
        """The backup or restore that it is doing now, whoever started it, and whatever the inventory says."""

    @abstractmethod
    def catalog(self, backup: Backup) -> Catalog | None:
        """The cluster's own backups. None in check mode, if that takes a Job."""

    def known_catalog(self, backup: Backup, insist: bool = True) -> Catalog | None:
        """The same, if it can be had without any write. Unless it is to `insist`, it waits for no primary."""
        return None

    def standing(self, backup: Backup) -> Standing | None:
        """For `status`, which writes nothing."""
        return None

    @abstractmethod
    def open(self, backup: Backup, request: Restore) -> Catalog:
        """Readies the storage that a restore reads."""

    @abstractmethod
    def verify(self, backup: Backup, request: Restore, name: str) -> list[str]:
        """Checks the checksums of a backup on a volume, and returns the record of its contents."""

    def recorded(self, store: Store, name: str) -> list[str]:
        """That record, for a backup in object storage."""
        return []

    def throwaway_files(self, store: Store) -> dict[str, str]:
        return {}

    @abstractmethod
    def open_in(self, throwaway: Throwaway, backup: Backup, request: Restore) -> Catalog:
        """Readies the storage for a restore there, and writes nothing to it."""

    def selects(self, request: Restore) -> list[str]:
        """The options that spare a throwaway cluster the databases that were not asked for, if it has any."""
        return []

    @abstractmethod
    def dumped(self, output: str) -> Iterable[tuple[str, str]]:
        """Each replica set and namespace that the running backup has finished. `output` is the end of its Job's."""

    def take_way_back(self, backup: Backup, prunes: bool) -> list[str]:
        """Its name, and then those of the ways back that it knows to be left."""
        return Jobs(self.run, backup).run(
            "way_back", "prune" if prunes else "keep", gauge=BackupGauge(self.run, self.dumped)
        )

    @abstractmethod
    def start_restore(self, backup: Backup, request: Restore, job: str, arguments: list[str]) -> None: ...

    def after_restore(self, backup: Backup, request: Restore) -> None:  # noqa: B027
        """Goes back to the cluster's own storage."""

    def take(self, backup: Backup, first: bool = False) -> str | None:
        """Its name. With `first`, nothing if the storage holds one to go on from."""
        name = Jobs(self.run, backup).run("backup", gauge=BackupGauge(self.run, self.dumped))[0]
        self.run.note(backup_taken=name)
        self.run.say(f"backup {name} is done")
        return name
